/* The Hermitian eigenproblem and the singular value decomposition. */
#include "decompositions.h"
#include "linalg/solver.h"

#include <nd/plugin/blas.h>

nd_status nd_decompose_eigh(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    nd_array *vectors = nd_invocation_output(whole, ND_EIGH_VECTORS);
    nd_array *work =
        vectors ? vectors : nd_solver_matrices(&solver, solver.dtype, solver.n, solver.n);
    nd_invocation syevd = {.arrays = {nd_fill(work, solver.a), whole->arrays[ND_EIGH_VALUES],
                                      whole->arrays[ND_EIGH_INFO]},
                           .call.flags = vectors ? 0 : ND_LAPACK_VALUES_ONLY};
    return nd_solver_invoke(&solver, ND_LAPACK_SYEVD, &syevd, 0);
}

/* The first rows of each matrix, as a further batch axis of `count` blocks. */
static nd_array *row_blocks(const nd_array *matrices, int64_t count, int64_t height) {
    if (!matrices) return NULL;
    nd_geometry blocks = nd_shape_geometry(matrices->view.shape);
    int rows = blocks.rank++ - 2;
    for (int axis = rows + 2; axis > rows; axis--) {
        blocks.extents[axis] = blocks.extents[axis - 1];
        blocks.strides[axis] = blocks.strides[axis - 1];
    }
    blocks.extents[rows] = count;
    blocks.strides[rows] *= height;
    blocks.extents[rows + 1] = height;
    return nd_array_view(matrices, &blocks, 0);
}

static nd_array *last_rows(const nd_array *matrices, int64_t count) {
    int64_t rows = nd_array_extent(matrices, -2);
    return nd_slice(matrices, -2, rows - count, rows, 1);
}

/* A sum down a long column has a rounding error that grows with its length, and that would hide
 * which columns are dependent. So each block of rows is reduced to its R, and the SVD is that of
 * those stacked, with the rows that were left over. The error then grows only with the levels. */
static nd_status svd_in_blocks(const nd_solver *solver, const nd_invocation *whole,
                               int64_t height) {
    int64_t n = solver->n, count = solver->m / height, rest = solver->m % height;
    nd_array *u = nd_invocation_output(whole, ND_SVD_U);
    nd_invocation qr = {.arrays = {row_blocks(solver->a, count, height)}};
    ND_TRY(nd_solver_invoke(solver, ND_LAPACK_QR, &qr, u ? 0 : 1 << ND_QR_Q));
    nd_array *stack = nd_solver_matrices(solver, solver->dtype, count * n + rest, n);
    ND_TRY(nd_assign(row_blocks(stack, count, n), qr.arrays[ND_QR_R]));
    ND_TRY(nd_assign(last_rows(stack, rest), last_rows(solver->a, rest)));

    nd_invocation svd = {.arrays = {stack, NULL, whole->arrays[ND_SVD_S], whole->arrays[ND_SVD_VH],
                                    whole->arrays[ND_SVD_INFO]}};
    ND_TRY(nd_solver_invoke(solver, ND_LAPACK_SVD, &svd, u ? 0 : ~0U));
    if (!u) return ND_OK;
    nd_invocation gemm = {.arrays = {qr.arrays[ND_QR_Q], row_blocks(svd.arrays[ND_SVD_U], count, n),
                                     row_blocks(u, count, height)},
                          .call.alpha = {1}};
    ND_TRY(nd_made(gemm.arrays[ND_GEMM_B]));
    ND_TRY(nd_solver_invoke(solver, ND_BLAS_GEMM, &gemm, 0));
    return nd_assign(last_rows(u, rest), last_rows(svd.arrays[ND_SVD_U], rest));
}

nd_status nd_decompose_svd(const nd_invocation *whole) {
    enum { LEAST_BLOCK_HEIGHT = 128, BLOCK_ASPECT = 8, LONG_COLUMN = 512 };
    nd_solver solver = nd_solver_of(whole);
    const nd_array *const *arrays = whole->arrays;
    int64_t height =
        solver.n > LEAST_BLOCK_HEIGHT / BLOCK_ASPECT ? BLOCK_ASPECT * solver.n : LEAST_BLOCK_HEIGHT;
    bool is_thin = !arrays[ND_SVD_U] || nd_array_extent(arrays[ND_SVD_U], -1) == solver.n;
    if (is_thin && nd_array_size(solver.a) > 0 && nd_array_rank(solver.a) < ND_MAX_RANK) {
        if (solver.m / 2 >= height) return svd_in_blocks(&solver, whole, height);
        /* A provider may take a whole batch of Rs at once, where GESVD takes matrices in turn. */
        bool is_batch = nd_array_size(solver.a) > solver.m * solver.n;
        if (is_batch && solver.m > LONG_COLUMN && solver.m / 2 >= solver.n)
            return svd_in_blocks(&solver, whole, solver.m);
    }
    nd_array *work = nd_solver_matrices(&solver, solver.dtype, solver.m, solver.n);
    nd_invocation gesvd = {.arrays = {nd_fill(work, solver.a), arrays[ND_SVD_S], arrays[ND_SVD_U],
                                      arrays[ND_SVD_VH], arrays[ND_SVD_INFO]}};
    return nd_solver_invoke(&solver, ND_LAPACK_GESVD, &gesvd, ~0U);
}
