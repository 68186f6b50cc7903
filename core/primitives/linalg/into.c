/* The solvers' primitives on the caller's own outputs. */
#include "solver.h"

#include <inttypes.h>
#include <string.h>

typedef struct solver_row {
    const char *name;
    uint32_t routine;
    const char *places; /* a digit for each of the caller's arrays: its operand in the routine */
    uint32_t flags;
} solver_row;

static const solver_row rows[] = {
    [ND_SOLVER_LU_FACTOR] = {"lu_factor", ND_LAPACK_LU, "0123", 0},
    [ND_SOLVER_LU_SOLVE] = {"lu_solve", ND_LAPACK_SUBSTITUTE, "01324", 0},
    [ND_SOLVER_SOLVE_TRIANGULAR] = {"solve_triangular", ND_LAPACK_SUBSTITUTE, "0124",
                                    ND_SOLVER_UPPER | ND_SOLVER_UNIT_DIAGONAL},
    [ND_SOLVER_INV] = {"inv", ND_LAPACK_INV, "012", 0},
    [ND_SOLVER_CHOLESKY] = {"cholesky", ND_LAPACK_CHOLESKY, "012", ND_SOLVER_UPPER},
    [ND_SOLVER_CHOLESKY_SOLVE] = {"cholesky_solve", ND_LAPACK_SUBSTITUTE, "0124", ND_SOLVER_UPPER},
    [ND_SOLVER_QR] = {"qr", ND_LAPACK_QR, "012", 0},
    [ND_SOLVER_QR_R] = {"qr_r", ND_LAPACK_QR, "02", 0},
    [ND_SOLVER_EIGH] = {"eigh", ND_LAPACK_EIGH, "0123", ND_SOLVER_UPPER},
    [ND_SOLVER_EIGVALSH] = {"eigvalsh", ND_LAPACK_EIGH, "013", ND_SOLVER_UPPER},
    [ND_SOLVER_EIG] = {"eig", ND_LAPACK_EIG, "0123", 0},
    [ND_SOLVER_EIGVALS] = {"eigvals", ND_LAPACK_EIG, "013", 0},
    [ND_SOLVER_SVD] = {"svd", ND_LAPACK_SVD, "01234", 0},
    [ND_SOLVER_SVDVALS] = {"svdvals", ND_LAPACK_SVD, "024", 0},
    [ND_SOLVER_LSTSQ] = {"lstsq", ND_LAPACK_LSTSQ, "0126", 0},
    [ND_SOLVER_LSTSQ_EX] = {"lstsq", ND_LAPACK_LSTSQ, "0123456", 0},
    [ND_SOLVER_EXPM] = {"expm", ND_LAPACK_EXPM, "01", 0},
    [ND_SOLVER_SOLVE] = {"solve", ND_LAPACK_SOLVE, "0123", 0},
};

static nd_status place_arrays(nd_invocation *call, const solver_row *row, uint32_t flags,
                              size_t count, nd_array *const *arrays) {
    if (flags & ~row->flags)
        return nd_fail(ND_ERROR_ARGUMENT, "does not take the flags 0x%" PRIx32, flags);
    size_t wanted = strlen(row->places) - (flags & ND_SOLVER_UNIT_DIAGONAL ? 1 : 0);
    if (count != wanted)
        return nd_fail(ND_ERROR_ARGUMENT, "takes %zu arrays, not %zu", wanted, count);
    for (size_t i = 0; i < count; i++) call->arrays[row->places[i] - '0'] = arrays[i];
    return ND_OK;
}

/* The primitive takes no wide matrix, so it gets the transposed problem. */
static nd_status make_svd_tall(nd_invocation *call) {
    const nd_array **arrays = call->arrays;
    const nd_array *a = arrays[ND_SVD_A], *u = arrays[ND_SVD_U];
    if (nd_array_rank(a) < 2 || nd_array_extent(a, -2) >= nd_array_extent(a, -1)) return ND_OK;
    ND_TRY(nd_made(arrays[ND_SVD_A] = nd_matrix_transpose(a)));
    if (!u) return ND_OK;
    ND_TRY(nd_made(arrays[ND_SVD_U] = nd_matrix_transpose(arrays[ND_SVD_VH])));
    return nd_made(arrays[ND_SVD_VH] = nd_matrix_transpose(u));
}

/* The primitives read only the lower triangle, as in cholesky.c and spectral.c. */
static nd_status turn_to_lower(nd_invocation *call) {
    const nd_array **arrays = call->arrays;
    if (call->primitive->routine == ND_LAPACK_EIGH)
        return nd_made(arrays[ND_EIGH_A] = nd_adjoint(arrays[ND_EIGH_A]));
    ND_TRY(nd_made(arrays[ND_CHOLESKY_A] = nd_matrix_transpose(arrays[ND_CHOLESKY_A])));
    return nd_made(arrays[ND_CHOLESKY_L] = nd_matrix_transpose(arrays[ND_CHOLESKY_L]));
}

static bool is_packed(const nd_invocation *call, int index) {
    const nd_shape *shape = nd_invocation_shape(call, index);
    if (shape->size == 0) return true;
    nd_operand matrix = nd_invocation_matrix(call, index);
    int64_t stride = matrix.rows * matrix.columns;
    for (int axis = nd_invocation_batch_rank(call, index) - 1; axis >= 0; axis--) {
        if (shape->extents[axis] > 1 && shape->strides[axis] != stride) return false;
        stride *= shape->extents[axis];
    }
    return nd_column_pitch(&matrix) == matrix.rows || nd_row_pitch(&matrix) == matrix.columns;
}

static nd_status check(nd_invocation *call) {
    unsigned absent = 0;
    for (int i = 0; i < ND_MAX_OPERANDS; i++) absent |= call->arrays[i] ? 0 : 1U << i;
    ND_TRY(nd_invocation_check(call, absent));
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (nd_invocation_writes(call, i) && !is_packed(call, i))
            return nd_fail(ND_ERROR_ARGUMENT, "%s must be dense, with its batch in C order",
                           call->primitive->parameters[i].name);
    const nd_array *const *arrays = call->arrays;
    if (call->primitive->routine == ND_LAPACK_QR && arrays[ND_QR_Q] &&
        nd_array_extent(arrays[ND_QR_Q], -1) != nd_array_extent(arrays[ND_QR_R], -2))
        return nd_refuse_shapes(call->operation, arrays[ND_QR_Q], arrays[ND_QR_R],
                                "q must have a column for each row of r");
    return ND_OK;
}

/* Some routines give an output the batch of A, which would not fill one of a larger batch. */
static nd_status broadcast_a(nd_invocation *call) {
    int output = nd_invocation_first_output(call), rank = nd_invocation_batch_rank(call, output);
    const nd_shape *a = nd_invocation_shape(call, 0);
    int64_t extents[ND_MAX_RANK + 2];
    memcpy(extents, nd_invocation_shape(call, output)->extents, (size_t)rank * sizeof *extents);
    if (a->rank == rank + 2 && memcmp(a->extents, extents, (size_t)rank * sizeof *extents) == 0)
        return ND_OK;
    memcpy(extents + rank, a->extents + a->rank - 2, 2 * sizeof *extents);
    return nd_made(call->arrays[0] = nd_broadcast_to(call->arrays[0], rank + 2, extents));
}

static uint32_t substitution_flags(nd_solver_kind kind, uint32_t flags) {
    return (kind == ND_SOLVER_CHOLESKY_SOLVE ? ND_SUBSTITUTE_CHOLESKY : 0) |
           (flags & ND_SOLVER_UPPER ? ND_SUBSTITUTE_UPPER : 0) |
           (flags & ND_SOLVER_UNIT_DIAGONAL ? ND_SUBSTITUTE_UNIT_DIAGONAL : 0);
}

static nd_status run(nd_invocation *call, nd_solver_kind kind, uint32_t flags) {
    uint32_t routine = call->primitive->routine;
    if (routine == ND_LAPACK_SVD) ND_TRY(make_svd_tall(call));
    ND_TRY(check(call));
    if (routine == ND_LAPACK_SUBSTITUTE)
        call->call.flags = substitution_flags(kind, flags);
    else if (flags & ND_SOLVER_UPPER)
        ND_TRY(turn_to_lower(call));
    ND_TRY(broadcast_a(call));

    call->call.wants_full_precision = true;
    call->call.wants_signs = kind == ND_SOLVER_EIGH || kind == ND_SOLVER_SVD;
    call->call.wants_nan = call->primitive->failure != ND_OK && routine != ND_LAPACK_LU &&
                           !(flags & ND_SOLVER_UNIT_DIAGONAL);
    return nd_invoke(call);
}

nd_status nd_solver_into(nd_solver_kind kind, uint32_t flags, double rcond, size_t count,
                         nd_array *const *arrays) {
    static const char name[] = "solver_into";
    ND_TRY(nd_list_check(name, (const nd_array *const *)arrays, count));
    if ((size_t)kind >= ND_COUNT(rows))
        return nd_fail(ND_ERROR_ARGUMENT, "%s: %d is no kind of solver", name, (int)kind);
    const solver_row *row = &rows[kind];
    nd_invocation call = {.primitive = nd_primitive_of(row->routine), .operation = row->name};
    ND_TRY(nd_fail_in(row->name, place_arrays(&call, row, flags, count, arrays)));
    if (row->routine == ND_LAPACK_LSTSQ) {
        if (!(rcond >= 0))
            return nd_fail(ND_ERROR_ARGUMENT, "%s: rcond is negative or NaN", row->name);
        call.call.alpha[0] = rcond;
    }

    nd_runtime *rt = arrays[0]->rt;
    ND_TRY(nd_fail_in(row->name, nd_scope_begin(rt)));
    nd_queue_pause_finite_checks();
    nd_status status = run(&call, kind, flags);
    nd_queue_resume_finite_checks();
    (void)nd_scope_end(rt);
    return nd_fail_in(row->name, status);
}
