#include "host_call.h"

#include "openblas.h"
#include "process_limits.h"
#include "provider.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/lapack.h>

enum {
    SMALL_ELEMENTS = 64 * 64,
    SMALL_GEEV_ORDER = 400, /* up to here it is mostly an iteration that takes one thread */
    /* Up to these, OpenBLAS keeps a gemm or a gemv on one thread. */
    REAL_PRODUCT_TERMS = 64 * 64 * 64,
    COMPLEX_PRODUCT_TERMS = 32 * 32 - 1,
    /* With threads, it puts half a MiB on the stack, and its LU does so at each level of recursion.
     */
    PRODUCT_STACK_BYTES = 768 << 10,
    LU_STACK_BYTES = 6 << 20,
    AMPLE_STACK_BYTES = 8 << 20
};

typedef struct host_call {
    nd_host_library *library;
    const nd_routine_row *row;
    const nd_call *call;
    const nd_plan *plan;
    const nd_workspace *workspace;
    int threads;
    nd_status status;
} host_call;

bool nd_host_call_is_small(const nd_call *call) {
    if (call->routine == ND_LAPACK_GEEV) return call->operands[0].rows <= SMALL_GEEV_ORDER;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (call->operands[i].rows * call->operands[i].columns > SMALL_ELEMENTS) return false;
    return true;
}

nd_call nd_host_call_chunk(const nd_call *call, int64_t first, int64_t size) {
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
    if (!nd_host_call_is_small(call)) return library->threads;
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

static nd_status run_on_clear_buffer(const host_call *self) {
    for (int64_t matrix = 0; matrix < self->call->batch; matrix++) {
        nd_call one = nd_host_call_chunk(self->call, matrix, 1);
        nd_openblas_clear_buffer(self->library->vendor->handle, (size_t)one.operands[0].rows);
        ND_TRY(self->row->run(self->library, &one, self->plan, self->workspace));
    }
    return ND_OK;
}

static void *run_inside(void *argument) {
    host_call *self = argument;
    nd_host_library *library = self->library;
    bool clears = reads_stale_buffer(library, self->call);
    nd_vendor_call inside = nd_vendor_enter(library->vendor, clears ? 1 : self->threads);
    nd_host_count_calls(library, 1);
    self->status = clears ? run_on_clear_buffer(self)
                          : self->row->run(library, self->call, self->plan, self->workspace);
    nd_host_count_calls(library, -1);
    nd_vendor_leave(library->vendor, inside);
    return NULL;
}

/* As the threads of Java, Rust and musl do, or any under a low `ulimit -s`. */
static bool lacks_stack(const host_call *self) {
    const nd_vendor *vendor = self->library->vendor;
    if (vendor->kind != ND_VENDOR_OPENBLAS || self->threads == ND_THREADS_ANY || self->threads == 1)
        return false;
    size_t needed = self->call->routine == ND_LAPACK_GETRF ? LU_STACK_BYTES : PRODUCT_STACK_BYTES;
    return nd_stack_bytes_left() < needed && nd_vendor_threads(vendor, self->threads) > 1;
}

nd_status nd_host_call_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                           const nd_plan *plan, const nd_workspace *workspace) {
    host_call self = {library, row, call, plan, workspace, library_threads(library, call), ND_OK};
    if (lacks_stack(&self)) {
        self.threads = nd_vendor_threads(library->vendor, self.threads);
        if (nd_run_with_stack(AMPLE_STACK_BYTES, run_inside, &self)) {
            /* A message would have stayed on that thread. */
            if (self.status <= ND_OK) return self.status;
            return library->services->fail(self.status, "a call into %s failed", library->name);
        }
        self.threads = 1;
    }
    run_inside(&self);
    return self.status;
}
