#include "spread.h"

#include "openblas.h"
#include "provider.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/lapack.h>
#include <stdatomic.h>

enum {
    SMALL_ELEMENTS = 64 * 64,  /* a library's own threads begin to pay about here */
    CALL_ELEMENTS = 64,        /* what a call costs by itself */
    THREAD_ELEMENTS = 1 << 14, /* what pays for waking a thread */
    MAX_THREADS = 32,          /* more only contend for OpenBLAS's lock on its buffers */
    CHUNKS_PER_THREAD = 4,
    /* Up to these, OpenBLAS keeps a gemm or a gemv on one thread. */
    REAL_PRODUCT_TERMS = 64 * 64 * 64,
    COMPLEX_PRODUCT_TERMS = 32 * 32 - 1
};

static bool is_small(const nd_call *call) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (call->operands[i].rows * call->operands[i].columns > SMALL_ELEMENTS) return false;
    return true;
}

static int thread_count(const nd_host_library *library, const nd_call *call, const nd_plan *plan) {
    if (call->batch == 1 || plan->host_workspace_bytes > 0 || !is_small(call)) return 1;
    int64_t elements = CALL_ELEMENTS;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        elements += call->operands[i].rows * call->operands[i].columns;
    int64_t wanted = call->batch / (THREAD_ELEMENTS / elements + 1);
    return wanted < 2 ? 1
                      : (int)nd_smaller(nd_smaller(wanted, MAX_THREADS), library->batch_threads);
}

void nd_spread_plan(const nd_host_library *library, const nd_call *call, nd_plan *plan) {
    size_t threads = (size_t)thread_count(library, call, plan);
    if (threads > 1) plan->workspace_bytes = nd_align_workspace(plan->workspace_bytes) * threads;
}

typedef struct spread_batch {
    const nd_routine_row *row;
    nd_host_library *library;
    const nd_call *call;
    nd_plan plan; /* of one thread */
    char *workspace;
    int64_t chunk_size;
    _Atomic nd_status status;
} spread_batch;

static nd_call chunk_of(const nd_call *call, int64_t first, int64_t size) {
    nd_call chunk = *call;
    chunk.batch = nd_smaller(size, call->batch - first);
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (chunk.operands[i].dtype != ND_DTYPE_NONE)
            chunk.operands[i].data = nd_operand_matrix(&chunk.operands[i], first);
    return chunk;
}

/* OpenBLAS hands even an 8 x 8 step of a factorisation to its threads, so small work asks for none.
 * The commonest small calls get none anyway, and so need not wait for large ones. */
static int library_threads(const nd_host_library *library, const nd_call *call) {
    if (!is_small(call)) return library->threads;
    const nd_operand *a = &call->operands[0];
    switch (call->routine) {
    case ND_BLAS_GEMM:
        return a->rows * a->columns * call->operands[ND_GEMM_B].columns <=
                       (a->dtype < ND_C64 ? REAL_PRODUCT_TERMS : COMPLEX_PRODUCT_TERMS)
                   ? ND_THREADS_ANY
                   : 1;
    case ND_LAPACK_GETRS: return call->operands[ND_GETRS_B].columns == 1 ? ND_THREADS_ANY : 1;
    case ND_LAPACK_GETRF:
    case ND_BLAS_DOT:
    case ND_BLAS_NRM2:
    case ND_BLAS_ASUM:
    case ND_BLAS_IAMAX:
    case ND_BLAS_AXPY:
    case ND_BLAS_SWAP:
    case ND_BLAS_ROT: return ND_THREADS_ANY;
    default: return 1;
    }
}

/* See nd_openblas_has_old_kernels. Its threads have buffers of their own, which cannot be cleared.
 */
static bool reads_stale_buffer(const nd_host_library *library, const nd_call *call) {
    return library->vendor->has_old_kernels && call->operands[0].dtype == ND_F32 &&
           (call->routine == ND_BLAS_SYMM || call->routine == ND_LAPACK_SYEVD);
}

static nd_status run_on_clear_buffer(nd_host_library *library, const nd_routine_row *row,
                                     const nd_call *call, const nd_plan *plan,
                                     const nd_workspace *workspace) {
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_call one = chunk_of(call, matrix, 1);
        nd_openblas_clear_buffer(library->vendor->handle, (size_t)one.operands[0].rows);
        ND_TRY(row->run(library, &one, plan, workspace));
    }
    return ND_OK;
}

static nd_status run_row(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                         const nd_plan *plan, const nd_workspace *workspace) {
    bool clears = reads_stale_buffer(library, call);
    nd_vendor_call inside =
        nd_vendor_enter(library->vendor, clears ? 1 : library_threads(library, call));
    nd_host_count_calls(library, 1);
    nd_status status = clears ? run_on_clear_buffer(library, row, call, plan, workspace)
                              : row->run(library, call, plan, workspace);
    nd_host_count_calls(library, -1);
    nd_vendor_leave(library->vendor, inside);
    return status;
}

static void run_chunk(void *shared, int slot, int64_t index) {
    spread_batch *self = shared;
    nd_call chunk = chunk_of(self->call, index * self->chunk_size, self->chunk_size);
    size_t bytes = self->plan.workspace_bytes;
    nd_workspace own = {bytes ? self->workspace + (size_t)slot * bytes : NULL, NULL};
    nd_status status = run_row(self->library, self->row, &chunk, &self->plan, &own);
    if (status != ND_OK) self->status = status;
}

static nd_status run_chunks(nd_host_library *library, const nd_routine_row *row,
                            const nd_call *call, const nd_plan *plan, const nd_workspace *workspace,
                            int threads) {
    int64_t chunk_size = (call->batch - 1) / ((int64_t)threads * CHUNKS_PER_THREAD) + 1;
    spread_batch self = {row, library, call, *plan, workspace->device, chunk_size, ND_OK};
    self.plan.workspace_bytes /= (size_t)threads;
    nd_thread_pool_run(library->pool, threads, run_chunk, &self,
                       (call->batch - 1) / chunk_size + 1);
    return self.status;
}

nd_status nd_spread_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                        const nd_plan *plan, const nd_workspace *workspace) {
    int threads = thread_count(library, call, plan);
    return threads == 1 ? run_row(library, row, call, plan, workspace)
                        : run_chunks(library, row, call, plan, workspace, threads);
}
