#include "scaling.h"

#include "glance.h"
#include "reduce.h"

#include <float.h>
#include <math.h>

static int safe_exponent(const nd_solver *solver) { return solver->real == ND_F32 ? 50 : 480; }

bool nd_is_in_safe_range(const nd_solver *solver, const nd_array *array, bool zero_passes) {
    double most = ldexp(1, safe_exponent(solver));
    return nd_glance_is_within(solver->name, array, 1 / most, most, zero_passes);
}

static nd_array *clamp(const nd_solver *solver, const nd_array *x, double least, double most) {
    return nd_minimum(nd_maximum(x, nd_solver_number(solver, least)),
                      nd_solver_number(solver, most));
}

static nd_status find(const nd_solver *solver, const nd_array *matrices, nd_scaled_part part,
                      int top_exponent, nd_scaling *scaling) {
    scaling->factors = NULL;
    ND_TRY(nd_made(matrices));
    if (nd_is_in_safe_range(solver, matrices, true)) return ND_OK;
    int rows = matrices->view.shape->rank - 2;
    uint32_t axes = (part & ND_SCALE_EACH_COLUMN ? 1U << rows : 0) |
                    (part & ND_SCALE_EACH_ROW ? 2U << rows : 0);
    nd_array *sizes = nd_abs(matrices);
    ND_TRY(nd_made(sizes));
    nd_array *largest = nd_reduce(solver->name, sizes, ND_REDUCE_MAX, solver->real, axes, true);
    nd_release(sizes);

    bool narrow = solver->real == ND_F32;
    nd_array *exponent = nd_floor(nd_log2(nd_minimum(
        largest,
        nd_solver_number(solver, narrow ? FLT_MAX : DBL_MAX)))); /* a modulus may overflow */
    nd_array *shift =
        nd_sub(clamp(solver, exponent, -safe_exponent(solver), top_exponent), exponent);
    nd_array *factors = nd_where(nd_less(nd_solver_number(solver, 0), largest), nd_exp2(shift),
                                 nd_solver_number(solver, 1));
    /* Or all this would be fused, and done again for each element. */
    ND_TRY(nd_eval(factors));
    scaling->factors = factors;
    return ND_OK;
}

nd_status nd_scaling_find(const nd_solver *solver, const nd_array *matrices, nd_scaled_part part,
                          nd_scaling *scaling) {
    return find(solver, matrices, part, safe_exponent(solver), scaling);
}

nd_status nd_scaling_find_for_sides(const nd_solver *solver, const nd_array *sides,
                                    nd_scaling *scaling) {
    enum { ROOM_BITS = 12 };
    int top_exponent = (solver->real == ND_F32 ? FLT_MAX_EXP : DBL_MAX_EXP) - ROOM_BITS;
    return find(solver, sides, ND_SCALE_EACH_COLUMN, top_exponent, scaling);
}

const nd_array *nd_scaled(nd_scaling scaling, const nd_array *array) {
    return scaling.factors ? nd_mul(array, scaling.factors) : array;
}

const nd_array *nd_unscaled(nd_scaling scaling, const nd_array *array) {
    return scaling.factors ? nd_div(array, scaling.factors) : array;
}

nd_status nd_solver_scale(nd_solver *solver, nd_scaling *scaling) {
    ND_TRY(nd_scaling_find(solver, solver->a, ND_SCALE_EACH_MATRIX, scaling));
    return nd_made(solver->a = nd_scaled(*scaling, solver->a));
}

nd_status nd_scaling_for_vectors(nd_scaling *scaling) {
    return scaling->factors ? nd_made(scaling->factors = nd_select(scaling->factors, -2, 0))
                            : ND_OK;
}
