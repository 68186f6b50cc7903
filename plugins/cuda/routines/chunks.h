/* The cusolver provider's routines, as the halves of an nd_routine_row, and what they share.
 *
 * A batch runs in chunks, which take turns with one workspace. `plan` sees the whole call and
 * chooses between batched routines and one matrix at a time; `run` sees one chunk. */
#ifndef ND_CUDA_CHUNKS_H
#define ND_CUDA_CHUNKS_H

#include "batch_arguments.h"
#include "handles.h"
#include "matrix_kernels.h"
#include "provider.h"
#include "routines/lapack_form.h"
#include "vendor.h"

#include <limits.h>

typedef nd_status nd_chunk_plan(void *handles, const nd_call *call, nd_plan *plan);
typedef nd_status nd_chunk_run(void *handles, const nd_call *chunk, const nd_plan *plan,
                               const nd_workspace *workspace);

nd_chunk_plan nd_plan_getrf, nd_plan_getrs, nd_plan_getri, nd_plan_potrf, nd_plan_potrs,
    nd_plan_geqrf, nd_plan_orgqr, nd_plan_ormqr, nd_plan_gesvd, nd_plan_syevd, nd_plan_geev;
nd_chunk_run nd_run_getrf, nd_run_getrs, nd_run_getri, nd_run_potrf, nd_run_potrs, nd_run_geqrf,
    nd_run_orgqr, nd_run_ormqr, nd_run_gesvd, nd_run_syevd, nd_run_geev;

/* Whether a call of GETRF needs none of the vendor's libraries. */
bool nd_getrf_stays_on_chip(const nd_call *call);

/* Whether the host's threads would finish a call of GEEV sooner. */
bool nd_geev_suits_host(const nd_call *call);

enum {
    ND_NOTE_CHUNK,       /* matrices in a chunk, or 0 for a routine that takes only one */
    ND_NOTE_VENDOR_SIZE, /* of the vendor's workspace, which comes first, in the vendor's unit */
    ND_NOTE_LISTS,       /* this and the rest are offsets: two lists of addresses */
    ND_NOTE_INTEGERS,    /* pivots, exponents or marks */
    ND_NOTE_INFO,        /* one that can only name a bad argument, which the status does too */
    ND_NOTE_COPY,
    ND_NOTE_CHECKS, /* what checking and repairing the vendor's results takes */
    ND_FIRST_OWN_NOTE
};

enum {
    /* The batched routines put matrices, or right-hand sides, along a grid's short dimensions. */
    ND_BATCH_LIMIT = 65535,
    ND_CHUNK_BYTES = 256 << 20
};

static inline bool nd_is_batched(const nd_plan *plan) { return plan->notes[ND_NOTE_CHUNK] != 0; }

static inline int64_t nd_chunk_size(const nd_plan *plan) {
    return nd_is_batched(plan) ? (int64_t)plan->notes[ND_NOTE_CHUNK] : 1;
}

static inline size_t nd_matrix_bytes(const nd_operand *a) {
    return (size_t)(a->rows * a->columns) * nd_element_bytes(a);
}

/* Chooses batched routines, in chunks that keep copies of `bytes_each` a matrix within bounds. */
static inline void nd_plan_chunks(const nd_call *call, int64_t limit, size_t bytes_each,
                                  nd_plan *plan) {
    int64_t affordable = 1 + ND_CHUNK_BYTES / (int64_t)(bytes_each + 1);
    plan->notes[ND_NOTE_CHUNK] = (uint64_t)nd_smaller(nd_smaller(call->batch, limit), affordable);
}

/* Reserves `bytes_each` for every matrix of a chunk. */
static inline void nd_reserve_each(nd_plan *plan, int note, size_t bytes_each) {
    plan->notes[note] = nd_reserve(plan, (size_t)nd_chunk_size(plan) * bytes_each);
}

/* Call this before reserving anything else. */
static inline void nd_reserve_for_vendor(nd_plan *plan, size_t bytes) {
    plan->notes[ND_NOTE_VENDOR_SIZE] = bytes;
    nd_reserve(plan, bytes);
    plan->notes[ND_NOTE_INFO] = nd_reserve(plan, sizeof(int));
}

/* The older routines count their workspace in elements. */
static inline void nd_reserve_vendor_elements(nd_plan *plan, int count, const nd_operand *a) {
    nd_reserve_for_vendor(plan, (size_t)count * nd_element_bytes(a));
    plan->notes[ND_NOTE_VENDOR_SIZE] = (uint64_t)count;
}

static inline int nd_vendor_elements(const nd_plan *plan) {
    return (int)plan->notes[ND_NOTE_VENDOR_SIZE];
}

/* Where ND_NOTE_COPY has room for matrices like `a`. */
static inline nd_operand nd_copy_like(const nd_operand *a, const nd_plan *plan,
                                      const nd_workspace *workspace) {
    return nd_packed(nd_reserved(plan, workspace, ND_NOTE_COPY), a->dtype, a->rows, a->columns);
}

/* For GETRF or GEQRF of one matrix. */
static inline void nd_reserve_repair(nd_plan *plan, const nd_operand *a) {
    nd_reserve_each(plan, ND_NOTE_COPY, nd_matrix_bytes(a));
    nd_reserve_each(plan, ND_NOTE_CHECKS, sizeof(nd_repair_progress));
    nd_reserve_each(plan, ND_NOTE_INTEGERS, (size_t)a->columns * sizeof(int));
}

static inline nd_repair nd_repair_of(const nd_operand *a, const nd_plan *plan,
                                     const nd_workspace *workspace) {
    return (nd_repair){nd_copy_like(a, plan, workspace),
                       nd_reserved(plan, workspace, ND_NOTE_CHECKS),
                       nd_reserved(plan, workspace, ND_NOTE_INTEGERS)};
}

/* A batched routine gives each matrix one block of threads, so it beats a loop over the whole
 * device only up to some order, and with a matrix for every so many rows. */
static inline bool nd_suits_batched(const nd_operand *a, int64_t batch) {
    enum { MAX_ORDER = 512, ROWS_PER_MATRIX = 32 };
    return batch > 1 && a->rows == a->columns && a->rows <= MAX_ORDER &&
           batch >= a->rows / ROWS_PER_MATRIX && nd_column_pitch(a) <= INT_MAX &&
           nd_row_pitch(a) <= INT_MAX;
}

static inline bool nd_suits_batched_solve(const nd_operand *a, const nd_operand *b, int64_t batch) {
    return nd_suits_batched(a, batch) && b->columns <= ND_BATCH_LIMIT &&
           nd_column_pitch(b) <= INT_MAX;
}

/* The real routines do not all take CUBLAS_OP_C. */
static inline cublasOperation_t nd_adjoint_of(const nd_operand *a) {
    return nd_is_complex(a) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

static inline nd_status nd_launched(const nd_cuda_handles *handles, cudaError_t error) {
    return nd_cuda_check(handles->provider->services, error, "launching a kernel beside cuSOLVER");
}

/* Fills the list with the addresses of the chunk's matrices of `operand`. */
static inline nd_status nd_list_matrices(const nd_cuda_handles *handles, const nd_call *chunk,
                                         const nd_operand *operand, void **list) {
    int64_t step = operand->batch_stride * (int64_t)nd_element_bytes(operand);
    return nd_launched(
        handles, nd_list_addresses(handles->stream, list, operand->data, step, (int)chunk->batch));
}

/* Lists two operands, the second `chunk->batch` entries after the first. */
static inline nd_status nd_list_both(const nd_cuda_handles *handles, const nd_call *chunk,
                                     int first, int second, void **lists) {
    ND_TRY(nd_list_matrices(handles, chunk, &chunk->operands[first], lists));
    return nd_list_matrices(handles, chunk, &chunk->operands[second], lists + chunk->batch);
}

#endif
