#include "host_call.h"

#include "openblas.h"
#include "process_limits.h"
#include "provider.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/lapack.h>

enum {
    SMALL_ELEMENTS = 64 * 64,
    CHUNKS_PER_THREAD = 8,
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
    nd_threading threading;
    int64_t chunk_size;
    _Atomic nd_status status;
} host_call;

typedef struct team_task {
    const nd_host_library *library;
    nd_task task;
    void *argument;
} team_task;

static void run_team_task(void *shared, int slot, int64_t index) {
    const team_task *self = shared;
    int before = nd_vendor_set_own_threads(self->library->vendor, 1);
    nd_host_count_calls(self->library, 1);
    self->task(self->argument, slot, index);
    nd_host_count_calls(self->library, -1);
    nd_vendor_set_own_threads(self->library->vendor, before);
}

void nd_host_team_run(nd_host_team team, nd_task task, void *argument, int64_t count) {
    nd_thread_pool_run(team.library->pool, team.threads, run_team_task,
                       &(team_task){team.library, task, argument}, count);
}

nd_status nd_host_call_plan(nd_host_library *library, const nd_routine_row *row,
                            const nd_call *call, nd_plan *plan) {
    nd_threading threading = nd_threading_choose(library, call);
    nd_threading_keep(plan, threading);
    nd_host_count_calls(library, 1);
    nd_status status = row->plan(library, call, plan);
    nd_host_count_calls(library, -1);
    if (threading.batch > 1)
        plan->workspace_bytes = nd_align_workspace(plan->workspace_bytes) * (size_t)threading.batch;
    return status;
}

/* Up to `size` matrices of the batch, from `first` on. */
static nd_call chunk_of(const nd_call *call, int64_t first, int64_t size) {
    nd_call chunk = *call;
    chunk.batch = nd_smaller(size, call->batch - first);
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (chunk.operands[i].dtype != ND_DTYPE_NONE)
            chunk.operands[i].data = nd_operand_matrix(&chunk.operands[i], first);
    return chunk;
}

/* OpenBLAS hands even an 8 x 8 step of a factorisation to its threads, unless it is told to use
 * one. The commonest small calls get none anyway, and so need not wait for large ones. */
static int count_for_one_thread(const nd_call *call) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (call->operands[i].rows * call->operands[i].columns > SMALL_ELEMENTS) return 1;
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
        nd_call one = chunk_of(self->call, matrix, 1);
        nd_openblas_clear_buffer(self->library->vendor->handle, (size_t)one.operands[0].rows);
        ND_TRY(self->row->run(self->library, &one, self->plan, self->workspace));
    }
    return ND_OK;
}

static void run_chunk(void *shared, int slot, int64_t index) {
    host_call *self = shared;
    nd_call chunk = chunk_of(self->call, index * self->chunk_size, self->chunk_size);
    size_t bytes = self->plan->workspace_bytes / (size_t)self->threading.batch;
    nd_workspace own = {bytes ? (char *)self->workspace->device + (size_t)slot * bytes : NULL,
                        NULL};
    nd_status status = self->row->run(self->library, &chunk, self->plan, &own);
    if (status != ND_OK) self->status = status;
}

static nd_status run_in_chunks(host_call *self) {
    int64_t batch = self->call->batch, threads = self->threading.batch;
    self->chunk_size = nd_part_count(batch, threads * CHUNKS_PER_THREAD);
    nd_host_team_run((nd_host_team){self->library, (int)threads}, run_chunk, self,
                     nd_part_count(batch, self->chunk_size));
    return self->status;
}

/* Cores are reserved only inside the gate, or a call that waits there would keep them from those
 * that it waits for. */
static void *run_inside(void *argument) {
    host_call *self = argument;
    nd_host_library *library = self->library;
    nd_threading threading = self->threading;
    bool clears = reads_stale_buffer(library, self->call);
    int threads = clears ? 1 : threading.library;
    nd_vendor_call inside = nd_vendor_enter(
        library->vendor,
        (nd_gate_request){clears || threads > 1 ? threads : count_for_one_thread(self->call),
                          threading.batch * threading.matrix - 1});
    if (!threading.is_brief) nd_thread_pool_reserve_cores(library->pool, threads);
    nd_host_count_calls(library, 1);
    nd_status status = clears ? run_on_clear_buffer(self)
                       : threading.batch > 1
                           ? run_in_chunks(self)
                           : self->row->run(library, self->call, self->plan, self->workspace);
    atomic_store_explicit(&self->status, status, memory_order_relaxed);
    nd_host_count_calls(library, -1);
    if (!threading.is_brief) nd_thread_pool_release_cores(threads);
    nd_vendor_leave(library->vendor, inside);
    return NULL;
}

/* As the threads of Java, Rust and musl do, or any under a low `ulimit -s`. */
static bool lacks_stack(const host_call *self) {
    if (self->library->vendor->kind != ND_VENDOR_OPENBLAS || self->threading.library == 1)
        return false;
    size_t needed = self->call->routine == ND_LAPACK_GETRF ? LU_STACK_BYTES : PRODUCT_STACK_BYTES;
    return nd_stack_bytes_left() < needed;
}

nd_status nd_host_call_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                           const nd_plan *plan, const nd_workspace *workspace) {
    host_call self = {library, row, call, plan, workspace, nd_threading_of(plan), 0, ND_OK};
    if (lacks_stack(&self)) {
        if (nd_run_with_stack(AMPLE_STACK_BYTES, run_inside, &self)) {
            /* A message would have stayed on that thread. */
            if (self.status <= ND_OK) return self.status;
            return library->services->fail(self.status, "a call into %s failed", library->name);
        }
        self.threading.library = 1;
    }
    run_inside(&self);
    return self.status;
}
