/* The cublas provider. */
#include "batch_arguments.h"
#include "cuda_routines.h"
#include "handles.h"
#include "preload.h"
#include "provider.h"
#include "routines/blas_arguments.h"
#include "routines/lapack_form.h"
#include "solve_guard.h"
#include "vendor.h"

#include <stdlib.h>

enum {
    /* The batched trsm puts matrices along a grid's short dimension. It beats a loop over the whole
     * device only up to this order, and with a matrix for every so many rows. */
    BATCH_LIMIT = 65535,
    BATCHED_MAX_ORDER = 512,
    BATCHED_ROWS_PER_MATRIX = 64,
    TRSM_BATCHED = ND_ENTRY_COUNT
};

_Static_assert(CUBLAS_OP_N == 0 && CUBLAS_OP_T == 1 && CUBLAS_OP_C == 2 && CUBLAS_SIDE_LEFT == 0 &&
                   CUBLAS_SIDE_RIGHT == 1 && CUBLAS_FILL_MODE_LOWER == 0 &&
                   CUBLAS_FILL_MODE_UPPER == 1 && CUBLAS_DIAG_NON_UNIT == 0 &&
                   CUBLAS_DIAG_UNIT == 1,
               "an option's value is cuBLAS's");

enum { WORDS = ND_BLAS_MAX_ARGUMENTS };
typedef cublasStatus_t entry_function(cublasHandle_t, intptr_t, intptr_t, intptr_t, intptr_t,
                                      intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,
                                      intptr_t, intptr_t, intptr_t);

typedef struct blas_functions {
    entry_function *entries[TRSM_BATCHED + 1][ND_PRECISIONS];
    ND_CUDA_POINTER(cublasSetPointerMode)
} blas_functions;
static blas_functions functions;

/* clang-format off */
#define FORM(entry, precision, name) \
    {"cublas" name "_64", offsetof(blas_functions, entries[entry][precision])}
#define FORMS(entry, s, d, c, z) \
    FORM(entry, 0, s), FORM(entry, 1, d), FORM(entry, 2, c), FORM(entry, 3, z)
#define ENTRY(entry, s, d, c, z) FORMS(ND_ENTRY_##entry, #s "_v2", #d "_v2", #c "_v2", #z "_v2")

/* In the order of the entries. */
static const nd_cuda_symbol symbols[] = {
    ENTRY(GEMM, Sgemm, Dgemm, Cgemm, Zgemm),
    ENTRY(SYMM, Ssymm, Dsymm, Csymm, Zsymm),
    ENTRY(HEMM, Ssymm, Dsymm, Chemm, Zhemm),
    ENTRY(SYRK, Ssyrk, Dsyrk, Csyrk, Zsyrk),
    ENTRY(HERK, Ssyrk, Dsyrk, Cherk, Zherk),
    ENTRY(SYR2K, Ssyr2k, Dsyr2k, Csyr2k, Zsyr2k),
    ENTRY(HER2K, Ssyr2k, Dsyr2k, Cher2k, Zher2k),
    ENTRY(TRMM, Strmm, Dtrmm, Ctrmm, Ztrmm),
    ENTRY(TRSM, Strsm, Dtrsm, Ctrsm, Ztrsm),
    ENTRY(GEMV, Sgemv, Dgemv, Cgemv, Zgemv),
    ENTRY(GER, Sger, Dger, Cgeru, Zgeru),
    ENTRY(GERC, Sger, Dger, Cgerc, Zgerc),
    ENTRY(HEMV, Ssymv, Dsymv, Chemv, Zhemv),
    ENTRY(TRMV, Strmv, Dtrmv, Ctrmv, Ztrmv),
    ENTRY(TRSV, Strsv, Dtrsv, Ctrsv, Ztrsv),
    ENTRY(AXPY, Saxpy, Daxpy, Caxpy, Zaxpy),
    ENTRY(SWAP, Sswap, Dswap, Cswap, Zswap),
    ENTRY(ROT, Srot, Drot, Csrot, Zdrot),
    ENTRY(DOT, Sdot, Ddot, Cdotu, Zdotu),
    ENTRY(DOTC, Sdot, Ddot, Cdotc, Zdotc),
    ENTRY(NRM2, Snrm2, Dnrm2, Scnrm2, Dznrm2),
    ENTRY(ASUM, Sasum, Dasum, Scasum, Dzasum),
    ENTRY(IAMAX, Isamax, Idamax, Icamax, Izamax),
    FORMS(TRSM_BATCHED, "StrsmBatched", "DtrsmBatched", "CtrsmBatched", "ZtrsmBatched"),
    ND_CUDA_SYMBOL(blas_functions, cublasSetPointerMode),
};
/* clang-format on */

static nd_cuda_library library = {"libcublas.so." ND_CUDA_TEXT(CUBLAS_VER_MAJOR), symbols,
                                  ND_COUNT(symbols), &functions, 0};

/* The table is filled first, so a handle of this provider shows that both have been done. */
static nd_status need_library(nd_cuda_handles *handles) {
    if (handles->blas) return ND_OK;
    ND_TRY(nd_cuda_library_load(handles->provider->services, &library));
    return nd_need_cublas(handles);
}

static bool is_batched_trsm(const nd_call *call) {
    const nd_operand *c = &call->operands[ND_BLAS_C];
    int64_t order = call->operands[ND_BLAS_A].rows;
    return call->routine == ND_BLAS_TRSM && call->batch > 1 && order <= BATCHED_MAX_ORDER &&
           call->batch >= order / BATCHED_ROWS_PER_MATRIX && c->rows <= BATCH_LIMIT &&
           c->columns <= BATCH_LIMIT;
}

/* A batch of dot products is one batched gemm, rather than a launch for each. */
static const nd_call *as_submitted(const nd_call *call, nd_call *spare) {
    if (call->routine != ND_BLAS_DOT || call->batch == 1) return call;
    *spare = *call;
    spare->routine = ND_BLAS_GEMM;
    spare->alpha[0] = 1;
    spare->alpha[1] = spare->beta[0] = spare->beta[1] = 0;
    return spare;
}

enum { NOTE_GUARD };

static bool needs_guard(const nd_call *call) {
    return call->routine == ND_BLAS_TRSM && !(call->flags & ND_BLAS_UNIT_DIAGONAL) &&
           !call->lacks_workspace;
}

static nd_status plan_blas(void *handles, const nd_call *call, nd_plan *plan) {
    nd_call spare;
    nd_blas_ask_layouts(as_submitted(call, &spare), plan);
    if (is_batched_trsm(call))
        plan->workspace_bytes = (size_t)nd_smaller(call->batch, BATCH_LIMIT) * 2 * sizeof(void *);
    if (needs_guard(call))
        plan->notes[NOTE_GUARD] = nd_reserve(plan, nd_solve_guard_bytes(call, call->batch));
    plan->recordable = true;
    return need_library(handles);
}

static cublasComputeType_t compute_type(const nd_cuda_handles *handles, nd_dtype dtype) {
    if (dtype == ND_F64 || dtype == ND_C128) return CUBLAS_COMPUTE_64F;
    bool single = dtype == ND_F32 || dtype == ND_C64;
    return single && handles->uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/* Takes the narrowest entry point that fits, as a caller of cuBLAS would. */
static cublasStatus_t submit_gemm(const nd_cuda_handles *handles, const nd_blas_form *form,
                                  int64_t batch) {
    const nd_operand *a = form->a.operand, *b = form->b.operand, *c = form->c.operand;
    cublasOperation_t op_a = nd_cublas_operation(form->a.transposition);
    cublasOperation_t op_b = nd_cublas_operation(form->b.transposition);
    cudaDataType type = nd_cuda_data_type(c->dtype);
    if (batch > 1)
        return nd_cublas.cublasGemmStridedBatchedEx_64(
            handles->blas, op_a, op_b, form->m, form->n, form->k, form->alpha, a->data, type,
            form->a.pitch, a->batch_stride, b->data, type, form->b.pitch, b->batch_stride,
            form->beta, c->data, type, form->c.pitch, c->batch_stride, batch,
            compute_type(handles, c->dtype), CUBLAS_GEMM_DEFAULT);
    if (c->dtype == ND_F16 || c->dtype == ND_BF16)
        return nd_cublas.cublasGemmEx_64(handles->blas, op_a, op_b, form->m, form->n, form->k,
                                         form->alpha, a->data, type, form->a.pitch, b->data, type,
                                         form->b.pitch, form->beta, c->data, type, form->c.pitch,
                                         CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    return nd_cublas.gemm[nd_precision(c->dtype)](
        handles->blas, op_a, op_b, form->m, form->n, form->k, form->alpha, a->data, form->a.pitch,
        b->data, form->b.pitch, form->beta, c->data, form->c.pitch);
}

static nd_status call_entry(const nd_cuda_handles *handles, int entry, const nd_blas_form *form,
                            const intptr_t w[WORDS]) {
    int precision = nd_precision(form->a.operand->dtype);
    cublasStatus_t code =
        functions.entries[entry][precision](handles->blas, w[0], w[1], w[2], w[3], w[4], w[5], w[6],
                                            w[7], w[8], w[9], w[10], w[11], w[12]);
    return nd_check_cublas(handles, code, symbols[entry * ND_PRECISIONS + precision].name);
}

/* Fills the words for one of the batch, and returns how many that took. */
static int list_words(const nd_blas_form *form, int64_t matrix, intptr_t words[WORDS]) {
    nd_blas_argument arguments[ND_BLAS_MAX_ARGUMENTS];
    int count = nd_blas_list_arguments(form, arguments);
    for (int i = 0; i < count; i++)
        words[i] = arguments[i].address
                       ? (intptr_t)(arguments[i].address + matrix * arguments[i].value)
                       : arguments[i].value;
    return count;
}

static nd_status submit_each(const nd_cuda_handles *handles, const nd_blas_form *form,
                             int64_t batch) {
    for (int64_t matrix = 0; matrix < batch; matrix++) {
        intptr_t words[WORDS] = {0};
        int count = list_words(form, matrix, words);
        /* Beyond BLAS's arguments, cuBLAS wants a place for a result, and for trmm's product. */
        if (form->entry >= ND_ENTRY_DOT || form->entry == ND_ENTRY_TRMM) {
            words[count] = (intptr_t)nd_operand_matrix(form->c.operand, matrix);
            words[count + 1] = form->c.pitch;
        }
        ND_TRY(call_entry(handles, (int)form->entry, form, words));
    }
    return ND_OK;
}

static nd_status list_matrices(const nd_cuda_handles *handles, const nd_operand *operand,
                               int64_t first, int count, void **list) {
    int64_t step = operand->batch_stride * (int64_t)nd_dtype_describe(operand->dtype)->bytes;
    return nd_cuda_check(
        handles->provider->services,
        nd_list_addresses(handles->stream, list, nd_operand_matrix(operand, first), step, count),
        "preparing a batch for trsm");
}

/* The arguments are trsm's, which end in A, lda, B and ldb, with lists for the two and a count. */
static nd_status submit_batched_trsm(const nd_cuda_handles *handles, const nd_blas_form *form,
                                     int64_t batch, void **lists) {
    intptr_t words[WORDS] = {0};
    int end = list_words(form, 0, words);
    for (int64_t first = 0; first < batch; first += BATCH_LIMIT) {
        int count = (int)nd_smaller(batch - first, BATCH_LIMIT);
        ND_TRY(list_matrices(handles, form->a.operand, first, count, lists));
        ND_TRY(list_matrices(handles, form->c.operand, first, count, lists + count));
        words[end - 4] = (intptr_t)lists;
        words[end - 2] = (intptr_t)(lists + count);
        words[end] = count;
        ND_TRY(call_entry(handles, TRSM_BATCHED, form, words));
    }
    return ND_OK;
}

static nd_status submit(const nd_cuda_handles *handles, const nd_call *call,
                        const nd_blas_form *form, const nd_workspace *workspace) {
    if (form->entry == ND_ENTRY_GEMM)
        return nd_check_cublas(handles, submit_gemm(handles, form, call->batch), "cuBLAS gemm");
    if (is_batched_trsm(call))
        return submit_batched_trsm(handles, form, call->batch, workspace->device);
    return submit_each(handles, form, call->batch);
}

static nd_status call_vendor(nd_cuda_handles *handles, const nd_call *call,
                             const nd_workspace *workspace) {
    ND_TRY(need_library(handles));
    ND_TRY(nd_choose_precision(handles, call));
    nd_call spare;
    nd_blas_form form;
    nd_blas_to_form(as_submitted(call, &spare), &form);
    if (form.entry < ND_ENTRY_DOT && !nd_blas_has_device_factors(call))
        return submit(handles, call, &form, workspace);

    /* Between calls a handle is in host mode, in which a result would make the host wait. */
    cublasStatus_t code = functions.cublasSetPointerMode(handles->blas, CUBLAS_POINTER_MODE_DEVICE);
    ND_TRY(nd_check_cublas(handles, code, "cublasSetPointerMode"));
    nd_status status = submit(handles, call, &form, workspace);
    code = functions.cublasSetPointerMode(handles->blas, CUBLAS_POINTER_MODE_HOST);
    return status != ND_OK ? status : nd_check_cublas(handles, code, "cublasSetPointerMode");
}

static nd_status run_blas(void *handles, const nd_call *call, const nd_plan *plan,
                          const nd_workspace *workspace) {
    if (!needs_guard(call)) return call_vendor(handles, call, workspace);
    void *guard = nd_reserved(plan, workspace, NOTE_GUARD);
    ND_TRY(nd_solve_guard_begin(handles, call, guard));
    ND_TRY(call_vendor(handles, call, workspace));
    return nd_solve_guard_end(handles, call, guard);
}

static const nd_routine_row rows[] = {ND_BLAS_ROWS(plan_blas, run_blas)};

static nd_status open_blas(const nd_services *services, void **state) {
    return nd_cuda_routines_open(services, rows, ND_COUNT(rows), state);
}

static nd_status warm_up(void *state, nd_context *context) {
    nd_cuda_handles *handles;
    ND_TRY(nd_cuda_handles_of(state, context, &handles));
    ND_TRY(need_library(handles));
    return nd_preload_cublas(handles);
}

/* Says only what is known without opening the library. */
static nd_status properties(void *state, nd_property_visitor visit, void *user) {
    (void)state;
    nd_visit_text(visit, user, "blas.vendor", "CUBLAS");
    nd_visit_integer(visit, user, "blas.threads", 0);
    return ND_OK;
}

static nd_status prepare(void *state, nd_preparation *preparation, const nd_call *call,
                         nd_plan *plan) {
    (void)preparation, (void)call, (void)plan;
    const nd_services *services = ((const nd_cuda_routines *)state)->services;
    ND_TRY(nd_cuda_library_load(services, &library));
    return nd_load_cublas(services);
}

static const nd_routine_vtable vtable = {.size = sizeof vtable,
                                         .supports = nd_cuda_routines_supports,
                                         .prepare = prepare,
                                         .plan = nd_cuda_routines_plan,
                                         .run = nd_cuda_routines_run,
                                         .warm_up = warm_up};

const nd_provider nd_cublas_provider = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_BLAS,
    .name = "cublas",
    .family = "cuda",
    .summary = "NVIDIA's cuBLAS",
    .vtable = &vtable,
    .open = open_blas,
    .close = free,
    .close_slot = nd_cuda_routines_close_slot,
    .properties = properties,
};
