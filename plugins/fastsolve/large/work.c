#include "work.h"

#include "provider.h"

#include <math.h>
#include <nd/plugin/blas.h>
#include <nd/plugin/lapack.h>

enum { WARP_LANES = 32, MOST_TILE_BLOCKS = 1 << 20 };

static nd_operand words(void *data, int64_t count) {
    return nd_view_packed(data, ND_I32, count, 1);
}

static nd_call cholesky_call(nd_operand matrix, int *info) {
    return (nd_call){.size = sizeof(nd_call),
                     .routine = ND_LAPACK_POTRF,
                     .batch = 1,
                     .operands = {[ND_POTRF_A] = matrix, [ND_POTRF_INFO] = words(info, 1)}};
}

static nd_call eigen_call(nd_operand matrix, double *values, int *info) {
    return (nd_call){.size = sizeof(nd_call),
                     .routine = ND_LAPACK_SYEVD,
                     .batch = 1,
                     .operands = {[ND_SYEVD_A] = matrix,
                                  [ND_SYEVD_W] = nd_view_packed(values, ND_F64, matrix.rows, 1),
                                  [ND_SYEVD_INFO] = words(info, 1)}};
}

static nd_kernel_name step(const nd_large_work *work, nd_kernel_id id) {
    return (nd_kernel_name){id, work->dtype, 0};
}

nd_status nd_work_prepare(nd_launcher *launcher, nd_preparation *preparation, nd_dtype dtype,
                          int64_t n, bool with_eigenvectors) {
    nd_dtype wide = nd_work_dtype(dtype), real = dtype == wide ? ND_F64 : ND_F32;
    const nd_kernel_name names[] = {
        {ND_KERNEL_SCALED_COPY, dtype, 0}, {ND_KERNEL_SCALED_COPY, wide, 0},
        {ND_KERNEL_SCALED_COPY, real, 0},  {ND_KERNEL_SCALED_COPY, ND_F64, 0},
        {ND_KERNEL_COPY_WORDS, ND_F64, 0}, {ND_KERNEL_BALANCE, wide, 0},
        {ND_KERNEL_DIVIDE_ROWS, wide, 0},  {ND_KERNEL_UNBALANCE, wide, 0},
        {ND_KERNEL_COLUMN_SUMS, wide, 0},  {ND_KERNEL_FIX_SIGNS, wide, 0}};
    for (size_t i = 0; i < ND_COUNT(names); i++)
        ND_TRY(nd_launcher_prepare(launcher, preparation->device, names[i]));
    nd_operand square = nd_view_packed(NULL, wide, n, n);
    nd_call cholesky = cholesky_call(square, NULL), eigen = eigen_call(square, NULL, NULL);
    ND_TRY(preparation->prepare_call(preparation, &cholesky));
    if (!with_eigenvectors) return ND_OK;
    /* The SVD goes on to blocks of any smaller order, and the smallest have kernels of their own.
     */
    for (int variant = 0; variant <= nd_padded_variant(n); variant++) {
        nd_kernel_name name = {ND_KERNEL_CHOLESKY, wide, variant};
        if (nd_kernel_exists(name))
            ND_TRY(nd_launcher_prepare(launcher, preparation->device, name));
    }
    return preparation->prepare_call(preparation, &eigen);
}

nd_status nd_work_plan(nd_context *context, nd_dtype dtype, int64_t n, bool with_eigenvectors,
                       nd_plan *needs) {
    nd_operand square = nd_view_packed(NULL, nd_work_dtype(dtype), n, n);
    nd_call cholesky = cholesky_call(square, NULL), eigen = eigen_call(square, NULL, NULL);
    ND_TRY(context->plan_call(context, &cholesky, needs));
    return with_eigenvectors ? context->plan_call(context, &eigen, needs) : ND_OK;
}

nd_status nd_work_cholesky(const nd_large_work *work, nd_operand matrix) {
    nd_call call = cholesky_call(matrix, &work->device_report->cholesky_info);
    return work->context->run_call(work->context, &call, &work->lapack_needs, &work->cholesky_room);
}

nd_status nd_work_eigenvectors(const nd_large_work *work, nd_operand matrix) {
    nd_report *report = work->device_report;
    nd_call call = eigen_call(matrix, report->lists, &report->eigen_info);
    return work->context->run_call(work->context, &call, &work->lapack_needs, &work->eigen_room);
}

static nd_status launch(const nd_large_work *work, nd_kernel_launch kernel) {
    return nd_launcher_run(work->launcher, work->context, &kernel);
}

static int64_t threads_of(nd_kernel_id id) {
    return nd_kernel_form_of((nd_kernel_name){id, ND_F64, 0}).threads;
}

static nd_status copy_scaled(const nd_large_work *work, nd_operand target, nd_operand source,
                             double scale, bool conjugated) {
    int64_t tiles =
        (int64_t)nd_blocks_for(source.rows, WARP_LANES) * nd_blocks_for(source.columns, WARP_LANES);
    return launch(work, (nd_kernel_launch){
                            .name = {ND_KERNEL_SCALED_COPY, target.dtype, 0},
                            .grid = {tiles < MOST_TILE_BLOCKS ? (unsigned)tiles : MOST_TILE_BLOCKS},
                            .numbers = {scale},
                            .integers = {source.dtype != nd_work_dtype(source.dtype), conjugated},
                            .operands = {target, nd_view_read(source)}});
}

nd_status nd_work_copy(const nd_large_work *work, nd_operand target, nd_operand source) {
    return target.data == source.data ? ND_OK : copy_scaled(work, target, source, 1, false);
}

nd_status nd_work_copy_adjoint(const nd_large_work *work, nd_operand target, nd_operand source) {
    return copy_scaled(work, target, nd_view_transposed(source), 1, true);
}

nd_status nd_work_scale(const nd_large_work *work, nd_operand matrix, double scale) {
    return copy_scaled(work, matrix, matrix, scale, false);
}

static nd_status copy_words(const nd_large_work *work, nd_operand target, nd_operand source) {
    return launch(work, (nd_kernel_launch){
                            .name = {ND_KERNEL_COPY_WORDS, ND_F64, 0},
                            .grid = {nd_blocks_for(target.rows, threads_of(ND_KERNEL_COPY_WORDS))},
                            .operands = {target, nd_view_read(source)}});
}

nd_status nd_work_report_success(const nd_large_work *work, nd_operand info) {
    return copy_words(work, info, ND_NO_OPERAND);
}

static nd_status rescale_factors(const nd_large_work *work, nd_kernel_id id, nd_operand gram,
                                 double shift, nd_operand factor, nd_operand inverse) {
    return launch(work, (nd_kernel_launch){.name = step(work, id),
                                           .grid = {nd_blocks_for(gram.rows, threads_of(id)),
                                                    (unsigned)gram.columns},
                                           .numbers = {shift},
                                           .operands = {nd_view_read(gram), factor, inverse}});
}

nd_status nd_work_balance(const nd_large_work *work, nd_operand gram, double shift,
                          nd_operand factor, nd_operand inverse) {
    return rescale_factors(work, ND_KERNEL_BALANCE, gram, shift, factor, inverse);
}

nd_status nd_work_unbalance(const nd_large_work *work, nd_operand gram, nd_operand factor,
                            nd_operand inverse) {
    return rescale_factors(work, ND_KERNEL_UNBALANCE, gram, 0, factor, inverse);
}

static unsigned warp_for_each_column(nd_kernel_id id, nd_operand matrix) {
    return nd_blocks_for(matrix.columns, threads_of(id) / WARP_LANES);
}

nd_status nd_work_fix_signs(const nd_large_work *work, nd_operand vectors, nd_operand others) {
    return launch(work,
                  (nd_kernel_launch){.name = step(work, ND_KERNEL_FIX_SIGNS),
                                     .grid = {warp_for_each_column(ND_KERNEL_FIX_SIGNS, vectors)},
                                     .operands = {vectors, others}});
}

static nd_status run_blas(const nd_large_work *work, nd_call call, nd_access_mode result) {
    call.size = sizeof call;
    call.batch = 1;
    call.alpha[0] = 1;
    call.operands[ND_BLAS_A].mode = call.operands[ND_BLAS_B].mode = ND_ACCESS_READ;
    call.operands[ND_BLAS_C].mode = result;
    return work->context->run_blas(work->context, &call);
}

nd_status nd_work_multiply(const nd_large_work *work, nd_operand c, nd_operand a, nd_operand b) {
    return run_blas(work, (nd_call){.routine = ND_BLAS_GEMM, .operands = {a, b, c}},
                    ND_ACCESS_WRITE);
}

nd_status nd_work_project(const nd_large_work *work, nd_operand c, nd_operand a, nd_operand b) {
    nd_call call = {.routine = ND_BLAS_GEMM,
                    .flags = a.dtype == ND_C128 ? ND_BLAS_CONJUGATE_A : 0,
                    .operands = {nd_view_transposed(a), b, c}};
    return run_blas(work, call, ND_ACCESS_WRITE);
}

nd_status nd_work_triangular(const nd_large_work *work, uint32_t routine, uint32_t flags,
                             nd_operand c, nd_operand triangle) {
    nd_call call = {.routine = routine,
                    .flags = flags | ND_BLAS_UPPER_TRIANGLE,
                    .operands = {[ND_BLAS_A] = triangle, [ND_BLAS_C] = c}};
    return run_blas(work, call, ND_ACCESS_READ_WRITE);
}

static double *device_list(const nd_large_work *work, int list) {
    return work->device_report->lists + list * work->columns;
}

nd_status nd_work_list_diagonal(const nd_large_work *work, int list, nd_operand matrix) {
    nd_operand diagonal = nd_view_packed(matrix.data, ND_F64, matrix.rows, 1);
    diagonal.row_stride =
        (matrix.row_stride + matrix.column_stride) * (matrix.dtype == ND_C128 ? 2 : 1);
    return nd_work_copy(work, nd_view_packed(device_list(work, list), ND_F64, matrix.rows, 1),
                        diagonal);
}

nd_status nd_work_list_sums(const nd_large_work *work, int list, nd_operand matrix,
                            bool above_diagonal) {
    nd_operand sums = nd_view_packed(device_list(work, list), ND_F64, matrix.columns, 1);
    return launch(work,
                  (nd_kernel_launch){.name = step(work, ND_KERNEL_COLUMN_SUMS),
                                     .grid = {warp_for_each_column(ND_KERNEL_COLUMN_SUMS, matrix)},
                                     .integers = {above_diagonal},
                                     .operands = {sums, nd_view_read(matrix)}});
}

/* The host's workspace is pinned, so a kernel can write to it. */
nd_status nd_work_fetch_report(const nd_large_work *work) {
    size_t bytes = sizeof(nd_report) + (size_t)work->columns * ND_REPORT_LISTS * sizeof(double);
    int64_t count = (int64_t)(bytes / sizeof(int32_t));
    ND_TRY(copy_words(work, words(work->report, count), words(work->device_report, count)));
    return nd_route_wait(work->launcher, work->context);
}

nd_range nd_work_range(const nd_large_work *work, int list, int64_t count) {
    const double *numbers = nd_work_list(work, list);
    nd_range range = {INFINITY, 0};
    for (int64_t i = 0; i < count; i++) {
        double number = isnan(numbers[i]) ? INFINITY : numbers[i];
        range = (nd_range){fmin(range.least, number), fmax(range.most, number)};
    }
    return range;
}
