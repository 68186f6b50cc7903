/* What cuSOLVER lacks around its routines. These take `batch` matrices of any layout, in f32, f64,
 * c64 or c128, and make one launch each unless they say otherwise. */
#ifndef ND_CUDA_MATRIX_KERNELS_H
#define ND_CUDA_MATRIX_KERNELS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "routines/substitution.h"

#include <nd/plugin/lapack.h>

typedef enum nd_copy_kind { ND_COPY_ALL, ND_COPY_LOWER, ND_COPY_CONJUGATE } nd_copy_kind;

/* The source may be larger than the target. */
cudaError_t nd_copy_matrices(cudaStream_t stream, int64_t batch, nd_operand target,
                             nd_operand source, nd_copy_kind kind);

cudaError_t nd_set_identities(cudaStream_t stream, int64_t batch, nd_operand target);

/* Writes GETRF's info. */
cudaError_t nd_find_zero_pivots(cudaStream_t stream, int64_t batch, nd_operand lu, int *info);

/* GETRF with packed pivots, in shared memory, of matrices that fit there. */
bool nd_lu_fits_on_chip(int64_t rows, int64_t columns, size_t element_bytes);
cudaError_t nd_factor_lu_on_chip(cudaStream_t stream, int batch, nd_operand a, int64_t *pivots,
                                 int *info);

/* GETRF of square matrices, with at most a block for each. If `kept` has a dtype, it holds the
 * matrices and `a` the vendor's factors, and only those that cannot be trusted are made again. */
cudaError_t nd_factor_lu(cudaStream_t stream, int64_t batch, nd_operand a, nd_operand kept,
                         int64_t *pivots, int *info);

/* GEQRF, with at most a block for each matrix. */
cudaError_t nd_factor_qr(cudaStream_t stream, int64_t batch, nd_operand a, nd_operand tau);

/* ORMQR with its flags, for small matrices: a thread takes each column of c, or each row. */
cudaError_t nd_apply_reflectors(cudaStream_t stream, int64_t batch, nd_operand reflectors,
                                nd_operand tau, nd_operand c, uint32_t flags);

/* The workspace for repairing the vendor's factorisation of one matrix; see repair.cuh. */
typedef struct nd_repair_progress {
    unsigned long long tickets, finished;
    int verdict;
} nd_repair_progress;

typedef struct nd_repair {
    nd_operand kept;
    nd_repair_progress *progress;
    int *exponents; /* one for each column */
} nd_repair;

/* The vendor's routine goes between each pair, of which the second makes two launches. GEQRF sees
 * columns scaled to near 1, which leaves Q as it is. */
cudaError_t nd_before_getrf(cudaStream_t stream, nd_operand a, nd_repair repair);
cudaError_t nd_after_getrf(cudaStream_t stream, nd_operand lu, nd_repair repair, int64_t *pivots,
                           int *info);
cudaError_t nd_before_geqrf(cudaStream_t stream, nd_operand a, nd_repair repair);
cudaError_t nd_after_geqrf(cudaStream_t stream, nd_operand a, nd_operand tau, nd_repair repair);

/* The vendor's solve goes between these two. The first solves the systems that have an extreme
 * pivot into the guard, and the second puts those solutions in place of the vendor's. */
typedef struct nd_solve_guard {
    nd_operand solutions;
    int *solved; /* one for each matrix */
} nd_solve_guard;

cudaError_t nd_before_solve(cudaStream_t stream, int64_t batch, const nd_substitution *system,
                            nd_solve_guard guard);
cudaError_t nd_after_solve(cudaStream_t stream, int64_t batch, const nd_substitution *system,
                           nd_solve_guard guard);

typedef enum nd_stored_part { ND_STORED_WHOLE, ND_STORED_LOWER, ND_STORED_UPPER } nd_stored_part;

/* The source has no more columns than rows. If it is also the target, `kept` has room for a copy;
 * otherwise that has no data. */
typedef struct nd_spectral_input {
    nd_operand source, target, kept;
    nd_stored_part part;
    bool is_screened; /* whether to signal that a triangle is suspect */
} nd_spectral_input;

/* In host memory that the device writes to. The host clears it. */
typedef struct nd_spectral_signals {
    int suspect; /* some triangle has alike rows or small elements, as a hard one must */
    int failed;  /* some matrix has failed its checks */
} nd_spectral_signals;

/* What the next two functions pass to each other. */
typedef struct nd_spectral_notes {
    double *column_squares;
    int *column_exponents;
    int *exponents, *failed;      /* for each matrix */
    nd_spectral_signals *signals; /* NULL leaves the results unchecked */
} nd_spectral_notes;

/* Writes each matrix, scaled by a power of two to near 1, or zeros if it is not finite. A triangle
 * becomes a whole Hermitian matrix. `again`, it disturbs those that have failed by no more than
 * rounding, which gives them full rank. Up to two launches. */
cudaError_t nd_normalize_matrices(cudaStream_t stream, int64_t batch, nd_spectral_input input,
                                  nd_spectral_notes notes, bool again);

/* What was computed from normalised matrices of so many rows. Vectors are columns, and a set with
 * no dtype is left out. */
typedef struct nd_spectra {
    nd_operand values, vectors[2];
    int *info;
    int64_t rows;
    bool by_jacobi;
} nd_spectra;

/* Checks the results, scales the values back, and gives a matrix that was not finite NaNs and an
 * info of 1. A failed check shows in the notes, or `again` in info. Up to three launches. */
cudaError_t nd_restore_spectra(cudaStream_t stream, int64_t batch, nd_spectra results,
                               nd_spectral_notes notes, bool again);

#ifdef __cplusplus
}
#endif

#endif
