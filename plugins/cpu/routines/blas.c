/* The cblas provider. No host BLAS has the half types, so they go through f32 in the workspace. */
#include "blas_tiles.h"
#include "careful.h"
#include "cpu_routines.h"
#include "long_sums.h"
#include "provider.h"
#include "routines/blas_arguments.h"
#include "scalar_half.h"

#include <string.h>

static const nd_host_symbols symbols[ND_ENTRY_COUNT] = {
    [ND_ENTRY_GEMM] = {"sgemm_", "dgemm_", "cgemm_", "zgemm_"},
    [ND_ENTRY_SYMM] = {"ssymm_", "dsymm_", "csymm_", "zsymm_"},
    [ND_ENTRY_HEMM] = {"ssymm_", "dsymm_", "chemm_", "zhemm_"},
    [ND_ENTRY_SYRK] = {"ssyrk_", "dsyrk_", "csyrk_", "zsyrk_"},
    [ND_ENTRY_HERK] = {"ssyrk_", "dsyrk_", "cherk_", "zherk_"},
    [ND_ENTRY_SYR2K] = {"ssyr2k_", "dsyr2k_", "csyr2k_", "zsyr2k_"},
    [ND_ENTRY_HER2K] = {"ssyr2k_", "dsyr2k_", "cher2k_", "zher2k_"},
    [ND_ENTRY_TRMM] = {"strmm_", "dtrmm_", "ctrmm_", "ztrmm_"},
    [ND_ENTRY_TRSM] = {"strsm_", "dtrsm_", "ctrsm_", "ztrsm_"},
    [ND_ENTRY_GEMV] = {"sgemv_", "dgemv_", "cgemv_", "zgemv_"},
    [ND_ENTRY_GER] = {"sger_", "dger_", "cgeru_", "zgeru_"},
    [ND_ENTRY_GERC] = {"sger_", "dger_", "cgerc_", "zgerc_"},
    [ND_ENTRY_HEMV] = {"ssymv_", "dsymv_", "chemv_", "zhemv_"},
    [ND_ENTRY_TRMV] = {"strmv_", "dtrmv_", "ctrmv_", "ztrmv_"},
    [ND_ENTRY_TRSV] = {"strsv_", "dtrsv_", "ctrsv_", "ztrsv_"},
    [ND_ENTRY_AXPY] = {"saxpy_", "daxpy_", "caxpy_", "zaxpy_"},
    [ND_ENTRY_SWAP] = {"sswap_", "dswap_", "cswap_", "zswap_"},
    [ND_ENTRY_ROT] = {"srot_", "drot_", "csrot_", "zdrot_"},
    [ND_ENTRY_DOT] = {"sdot_", "ddot_"},
    [ND_ENTRY_DOTC] = {"sdot_", "ddot_"},
    [ND_ENTRY_NRM2] = {"snrm2_", "dnrm2_", "scnrm2_", "dznrm2_"},
    [ND_ENTRY_ASUM] = {"sasum_", "dasum_", "scasum_", "dzasum_"},
    [ND_ENTRY_IAMAX] = {"isamax_", "idamax_", "icamax_", "izamax_"},
};

/* Fortran takes every argument by address, and after them the length of each option, which is 1. */
enum { WORDS = 15 };
#define PARAMETERS                                                                                 \
    intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,      \
        intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t
#define CALL(type, function, w)                                                                    \
    ((type(*)(PARAMETERS))(function))((w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6],      \
                                      (w)[7], (w)[8], (w)[9], (w)[10], (w)[11], (w)[12], (w)[13],  \
                                      (w)[14])

static void call_for_result(nd_host_function function, const intptr_t words[WORDS],
                            const nd_blas_form *form, void *result) {
    switch (form->c.operand->dtype) {
    case ND_F32: *(float *)result = CALL(float, function, words); break;
    case ND_F64: *(double *)result = CALL(double, function, words); break;
    default: {
        /* With a NaN in the vector, a vendor's search may end outside it. */
        int index = CALL(int, function, words);
        *(int64_t *)result = index < 1 ? 1 : nd_smaller(index, form->n);
    }
    }
}

/* OpenBLAS 0.3.21, as gcc 12 builds it, reads one step past the end of some complex vectors, where
 * nothing may be mapped. Those of a product or a solve are therefore moved to a workspace with an
 * element to spare, and those of a dot product, which is safe without increments, are made
 * contiguous. */
static void plan_for_overreads(const nd_call *call, nd_plan *plan) {
    const nd_operand *a = &call->operands[ND_BLAS_A], *c = &call->operands[ND_BLAS_C];
    if (a->dtype < ND_C64) return;
    if (call->routine == ND_BLAS_DOT) {
        plan->layouts[ND_BLAS_A] = ND_LAYOUT_ROWS;
        plan->layouts[ND_BLAS_B] = ND_LAYOUT_COLUMNS;
    }
    bool has_x = call->routine == ND_BLAS_GEMM || call->routine == ND_BLAS_SYMM ||
                 call->routine == ND_BLAS_TRMM || call->routine == ND_BLAS_TRSM;
    if (has_x && (c->rows == 1 || c->columns == 1))
        plan->workspace_bytes =
            (size_t)(a->columns + c->rows * c->columns + 1) * nd_dtype_describe(a->dtype)->bytes;
}

static void copy_vector(const nd_blas_matrix *to, const nd_blas_matrix *from) {
    int64_t bytes = (int64_t)nd_dtype_describe(from->operand->dtype)->bytes;
    for (int64_t i = 0; i < from->operand->rows * from->operand->columns; i++)
        memcpy((char *)to->operand->data + i * to->pitch * bytes,
               (char *)from->operand->data + i * from->pitch * bytes, (size_t)bytes);
}

static void call_form(const nd_host_library *library, const nd_blas_form *form, int64_t batch) {
    nd_blas_argument arguments[ND_BLAS_MAX_ARGUMENTS];
    int count = nd_blas_list_arguments(form, arguments), integers[ND_BLAS_MAX_ARGUMENTS];
    intptr_t words[WORDS];
    for (int i = count; i < WORDS; i++) words[i] = 1;
    for (int i = 0; i < count; i++) {
        const nd_blas_argument *argument = &arguments[i];
        integers[i] = (int)argument->value;
        words[i] = argument->address   ? (intptr_t)argument->address
                   : argument->letters ? (intptr_t)&argument->letters[argument->value]
                                       : (intptr_t)&integers[i];
    }
    nd_host_function function =
        library->functions[form->entry][nd_precision(form->a.operand->dtype)];
    for (int64_t matrix = 0; matrix < batch; matrix++) {
        for (int i = 0; matrix > 0 && i < count; i++)
            if (arguments[i].address) words[i] += arguments[i].value;
        if (form->entry >= ND_ENTRY_DOT)
            call_for_result(function, words, form, nd_operand_matrix(form->c.operand, matrix));
        else
            CALL(void, function, words);
    }
}

static void call_on_moved_vectors(nd_host_team team, nd_blas_form *form, char *workspace) {
    nd_blas_matrix old_y = form->c;
    nd_operand x, y = *old_y.operand;
    if (form->entry == ND_ENTRY_GEMV || form->entry == ND_ENTRY_HEMV) {
        nd_blas_matrix old_x = form->b;
        x = *old_x.operand;
        x.data = workspace;
        workspace += (size_t)(x.rows * x.columns) * nd_dtype_describe(x.dtype)->bytes;
        form->b = (nd_blas_matrix){.operand = &x, .pitch = 1};
        copy_vector(&form->b, &old_x);
    }
    y.data = workspace;
    form->c = (nd_blas_matrix){.operand = &y, .pitch = 1};
    copy_vector(&form->c, &old_y);
    nd_blas_run_in_tiles(team, call_form, form, 1);
    copy_vector(&old_y, &form->c);
}

/* OpenBLAS 0.3.21's scasum for AVX-512 gets contiguous vectors wrong, so their parts are summed as
 * real numbers: in two halves, because twice the length may not fit an int. */
static void sum_parts(const nd_host_library *library, const nd_blas_form *form, int64_t batch) {
    typedef float real_sum(const int *length, const float *x, const int *increment);
    real_sum *sasum = (real_sum *)library->functions[ND_ENTRY_ASUM][nd_precision(ND_F32)];
    const int length = (int)form->n, increment = 1;
    for (int64_t vector = 0; vector < batch; vector++) {
        const float *parts = nd_operand_matrix(form->a.operand, vector);
        parts += 2 * form->a.offset;
        *(float *)nd_operand_matrix(form->c.operand, vector) =
            sasum(&length, parts, &increment) + sasum(&length, parts + length, &increment);
    }
}

/* Fortran compilers disagree on how a function returns a complex number, so cdotu and its kin are
 * never called. CBLAS stores the result; without it, the result is a product of 1 x 1. */
static void dot_complex(const nd_host_library *library, const nd_blas_form *form, int64_t batch) {
    typedef void cblas_dot(int n, const void *x, int x_step, const void *y, int y_step, void *dot);
    nd_dtype dtype = form->a.operand->dtype;
    bool conjugates = form->entry == ND_ENTRY_DOTC;
    cblas_dot *dot = (cblas_dot *)library->complex_dots[conjugates][dtype == ND_C128];
    if (dot) {
        for (int64_t i = 0; i < batch; i++)
            dot((int)form->n, nd_operand_matrix(form->a.operand, i), 1,
                nd_operand_matrix(form->b.operand, i), 1, nd_operand_matrix(form->c.operand, i));
        return;
    }
    nd_blas_scalar zero = {{0}}, one = {.wide = {1, 0}};
    if (dtype == ND_C64) one = (nd_blas_scalar){.narrow = {1, 0}};
    nd_blas_form product = {
        ND_ENTRY_GEMM,
        .m = 1,
        .n = 1,
        .k = form->n,
        .a = {form->a.operand, conjugates ? ND_ADJOINT : ND_TRANSPOSED, form->n, 0},
        .b = {form->b.operand, ND_AS_STORED, form->n, 0},
        .c = {form->c.operand, ND_AS_STORED, 1, 0},
        .alpha = &one,
        .beta = &zero};
    call_form(library, &product, batch);
}

static void call_library(nd_host_team team, const nd_call *call, char *workspace) {
    nd_blas_form form;
    nd_blas_to_form(call, &form);
    bool has_vectors = form.entry == ND_ENTRY_GEMV || form.entry == ND_ENTRY_HEMV ||
                       form.entry == ND_ENTRY_TRMV || form.entry == ND_ENTRY_TRSV;
    if (has_vectors && form.a.operand->dtype >= ND_C64)
        call_on_moved_vectors(team, &form, workspace);
    else if (call->routine == ND_BLAS_DOT && form.a.operand->dtype >= ND_C64)
        dot_complex(team.library, &form, call->batch);
    else if (form.entry == ND_ENTRY_ASUM && form.a.operand->dtype == ND_C64 && form.a.pitch == 1)
        sum_parts(team.library, &form, call->batch);
    else
        nd_blas_run_in_tiles(team, call_form, &form, call->batch);
}

static size_t widened_bytes(const nd_operand *half) {
    return nd_align_workspace((size_t)(half->rows * half->columns) * sizeof(float));
}

/* One packed f32 matrix in the order that `half` has, so that converting reads memory in order. */
static nd_operand widened(const nd_operand *half, void *data) {
    bool by_columns = nd_column_pitch(half) != 0;
    return (nd_operand){.data = data,
                        .dtype = ND_F32,
                        .mode = half->mode,
                        .rows = half->rows,
                        .columns = half->columns,
                        .row_stride = by_columns ? 1 : half->columns,
                        .column_stride = by_columns ? half->rows : 1};
}

typedef enum direction { WIDEN, NARROW } direction;

static void convert(const nd_operand *half, int64_t index, float *wide, direction way) {
    bool by_columns = nd_column_pitch(half) != 0, brain = half->dtype == ND_BF16;
    int64_t pitch = by_columns ? nd_column_pitch(half) : nd_row_pitch(half);
    int64_t length = by_columns ? half->rows : half->columns;
    int64_t lines = by_columns ? half->columns : half->rows;
    uint16_t *matrix = nd_operand_matrix(half, index);
    for (int64_t line = 0; line < lines; line++, wide += length) {
        uint16_t *bits = matrix + line * pitch;
        if (way == WIDEN)
            for (int64_t i = 0; i < length; i++)
                wide[i] = brain ? nd_widen_bf16(bits[i]) : nd_widen_f16(bits[i]);
        else
            for (int64_t i = 0; i < length; i++)
                bits[i] = brain ? nd_narrow_bf16(wide[i]) : nd_narrow_f16(wide[i]);
    }
}

static void half_gemm_batch(nd_host_team team, const nd_call *call, char *workspace) {
    nd_call wide = *call;
    wide.batch = 1;
    for (int i = ND_GEMM_A; i <= ND_GEMM_C; i++) {
        wide.operands[i] = widened(&call->operands[i], workspace);
        workspace += widened_bytes(&call->operands[i]);
    }
    int last_read = call->beta[0] != 0 || nd_blas_has_device_factors(call) ? ND_GEMM_C : ND_GEMM_B;
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        for (int i = ND_GEMM_A; i <= last_read; i++)
            if (matrix == 0 || call->operands[i].batch_stride != 0)
                convert(&call->operands[i], matrix, wide.operands[i].data, WIDEN);
        nd_long_sums_run(call_library, team, &wide, workspace);
        convert(&call->operands[ND_GEMM_C], matrix, wide.operands[ND_GEMM_C].data, NARROW);
    }
}

static nd_status plan_blas(void *library, const nd_call *call, nd_plan *plan) {
    (void)library;
    nd_blas_ask_layouts(call, plan);
    plan_for_overreads(call, plan);
    plan->workspace_bytes += nd_long_sums_bytes(call);
    if (nd_blas_is_half(call))
        for (int i = ND_GEMM_A; i <= ND_GEMM_C; i++)
            plan->workspace_bytes += widened_bytes(&call->operands[i]);
    return ND_OK;
}

static void solve_each(nd_host_team team, const nd_call *call, char *workspace) {
    nd_call one = *call;
    one.batch = 1;
    nd_host_function gemm =
        team.library->functions[ND_ENTRY_GEMM][nd_precision(call->operands[ND_BLAS_A].dtype)];
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        if (nd_solve_if_extreme(gemm, call, matrix)) continue;
        one.operands[ND_BLAS_A] = nd_matrix_at(&call->operands[ND_BLAS_A], matrix);
        one.operands[ND_BLAS_C] = nd_matrix_at(&call->operands[ND_BLAS_C], matrix);
        call_library(team, &one, workspace);
    }
}

static bool meets_extreme_pivot(const nd_call *call) {
    if (call->routine != ND_BLAS_TRSM || call->flags & ND_BLAS_UNIT_DIAGONAL) return false;
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_operand a = nd_matrix_at(&call->operands[ND_BLAS_A], matrix);
        if (nd_has_extreme_pivot(&a)) return true;
    }
    return false;
}

static nd_status run_blas(void *library, const nd_call *call, const nd_plan *plan,
                          const nd_workspace *workspace) {
    nd_host_team team = nd_host_team_of(library, plan);
    if (nd_blas_is_half(call))
        half_gemm_batch(team, call, workspace->device);
    else if (meets_extreme_pivot(call))
        solve_each(team, call, workspace->device);
    else
        nd_long_sums_run(call_library, team, call, workspace->device);
    return ND_OK;
}

static const nd_routine_row rows[] = {ND_BLAS_ROWS(plan_blas, run_blas)};

static nd_status open_blas(const nd_services *services, void **state) {
    static const nd_host_interface interface = {"blas_library", symbols, ND_COUNT(symbols), rows,
                                                ND_COUNT(rows)};
    return nd_host_library_open(services, &interface, state);
}

const nd_provider nd_cblas_provider = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_BLAS,
    .name = "cblas",
    .family = "cpu",
    .summary = "the host's BLAS, opened by name",
    .vtable = &nd_host_library_vtable,
    .open = open_blas,
    .close = nd_host_library_close,
    .properties = nd_host_library_properties,
    .counters = nd_host_library_counters,
};
