#include "scaling.h"

#include "glance.h"
#include "reduce.h"

#include <float.h>
#include <math.h>

typedef enum part { EACH_ROW = 1, EACH_COLUMN = 2, EACH_MATRIX = 3 } part;

static int safe_exponent(const nd_solver *solver) { return solver->real == ND_F32 ? 50 : 480; }

bool nd_is_in_safe_range(const nd_solver *solver, const nd_array *array, bool zero_passes) {
    double most = ldexp(1, safe_exponent(solver));
    return nd_glance_is_within(solver->name, array, 1 / most, most, zero_passes);
}

/* What has to keep its small elements is brought this far below overflow, and no further. */
enum { ROOM_BITS = 12 };

static int roomy_exponent(const nd_solver *solver) {
    return (solver->real == ND_F32 ? FLT_MAX_EXP : DBL_MAX_EXP) - ROOM_BITS;
}

static nd_array *largest_of(const nd_solver *solver, const nd_array *matrices, part each) {
    nd_array *sizes = nd_abs(matrices);
    if (!sizes) return NULL;
    int rows = matrices->view.shape->rank - 2;
    uint32_t axes = (each & EACH_COLUMN ? 1U << rows : 0) | (each & EACH_ROW ? 2U << rows : 0);
    nd_array *largest = nd_reduce(solver->name, sizes, ND_REDUCE_MAX, solver->real, axes, true);
    nd_release(sizes);
    return largest;
}

static nd_array *at_most(const nd_solver *solver, const nd_array *x, double most) {
    return nd_minimum(x, nd_solver_number(solver, most));
}

static nd_array *exponents_of(const nd_solver *solver, const nd_array *sizes) {
    /* A modulus may have overflowed. */
    return nd_floor(nd_log2(at_most(solver, sizes, solver->real == ND_F32 ? FLT_MAX : DBL_MAX)));
}

/* A row is raised only as far as its right-hand sides can follow. That binds only if the solution
 * overflows, and keeps the infinity from spreading to all of it as NaN. */
static nd_array *within_room_of_sides(const nd_solver *solver, nd_array *shifts) {
    int rank = nd_array_rank(solver->b), extra = rank - nd_array_rank(solver->a);
    uint32_t axes = 1U << (rank - 1);
    for (int axis = 0; axis < rank - 2; axis++)
        if (axis < extra || nd_array_extent(solver->a, axis - extra) == 1) axes |= 1U << axis;
    nd_array *sizes = nd_abs(solver->b);
    if (!sizes) return NULL;
    nd_array *largest = nd_reduce(solver->name, sizes, ND_REDUCE_MAX, solver->real, axes, true);
    nd_release(sizes);
    for (; extra > 0; extra--) largest = nd_select(largest, 0, 0);
    nd_array *top = nd_solver_number(solver, roomy_exponent(solver) + ROOM_BITS - 2);
    nd_array *room =
        nd_maximum(nd_sub(top, exponents_of(solver, largest)), nd_solver_number(solver, 0));
    return nd_where(nd_less(room, shifts), room, shifts);
}

static nd_status find(const nd_solver *solver, const nd_array *matrices, part each,
                      int top_exponent, nd_scaling *scaling) {
    scaling->factors = NULL;
    ND_TRY(nd_made(matrices));
    if (nd_is_in_safe_range(solver, matrices, true)) return ND_OK;
    nd_array *largest = largest_of(solver, matrices, each);
    nd_array *bottom = nd_solver_number(solver, -safe_exponent(solver));
    if (each == EACH_ROW) {
        /* The quotient of two rows must not underflow. Lowering the large row could lose its small
         * columns, so the small row is raised. */
        nd_array *top = exponents_of(solver, largest_of(solver, largest, EACH_COLUMN));
        bottom = nd_maximum(bottom, nd_sub(at_most(solver, top, top_exponent),
                                           nd_solver_number(solver, 2 * safe_exponent(solver))));
    }
    nd_array *exponents = exponents_of(solver, largest);
    nd_array *wanted = at_most(solver, nd_maximum(exponents, bottom), top_exponent);
    nd_array *shifts = at_most(solver, nd_sub(wanted, exponents), roomy_exponent(solver));
    if (each == EACH_ROW && solver->b) shifts = within_room_of_sides(solver, shifts);
    nd_array *factors = nd_where(nd_less(nd_solver_number(solver, 0), largest), nd_exp2(shifts),
                                 nd_solver_number(solver, 1));
    /* Or all this would be fused, and done again for each element. */
    ND_TRY(nd_eval(factors));
    scaling->factors = factors;
    return ND_OK;
}

nd_status nd_scaling_find_for_rows(const nd_solver *solver, nd_scaling *scaling) {
    return find(solver, solver->a, EACH_ROW, roomy_exponent(solver), scaling);
}

nd_status nd_scaling_find_for_sides(const nd_solver *solver, const nd_array *sides,
                                    nd_scaling *scaling) {
    return find(solver, sides, EACH_COLUMN, roomy_exponent(solver), scaling);
}

nd_status nd_scaling_find_for_fit(const nd_solver *solver, const nd_array *sides,
                                  nd_scaling *scaling) {
    int length_bits = ilogb((double)solver->m + 1) / 2;
    return find(solver, sides, EACH_COLUMN, roomy_exponent(solver) - length_bits, scaling);
}

const nd_array *nd_scaled(nd_scaling scaling, const nd_array *array) {
    return scaling.factors ? nd_mul(array, scaling.factors) : array;
}

const nd_array *nd_unscaled(nd_scaling scaling, const nd_array *array) {
    return scaling.factors ? nd_div(array, scaling.factors) : array;
}

nd_status nd_unscale_in_place(nd_scaling scaling, nd_array *array) {
    if (!scaling.factors) return ND_OK;
    const nd_array *unscaled = nd_unscaled(scaling, array);
    /* A complex quotient would put NaN beside an infinite part. */
    if (nd_dtype_kind(nd_array_dtype(array)) == ND_KIND_COMPLEX)
        unscaled = nd_where(nd_isfinite(array), unscaled, array);
    return nd_assign(array, unscaled);
}

nd_status nd_solver_scale(nd_solver *solver, nd_scaling *scaling) {
    ND_TRY(find(solver, solver->a, EACH_MATRIX, safe_exponent(solver), scaling));
    return nd_made(solver->a = nd_scaled(*scaling, solver->a));
}

nd_status nd_scaling_for_vectors(nd_scaling *scaling) {
    return scaling->factors ? nd_made(scaling->factors = nd_select(scaling->factors, -2, 0))
                            : ND_OK;
}
