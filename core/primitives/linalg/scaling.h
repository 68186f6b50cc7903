/* Scaling by powers of two, which keeps extreme matrices from overflow and underflow on the way to
 * a result that the dtype can hold. The factor for ordinary numbers is exactly 1. */
#ifndef ND_PRIMITIVES_SCALING_H
#define ND_PRIMITIVES_SCALING_H

#include "solver.h"

/* Factors that broadcast over the array that they were found for. */
typedef struct nd_scaling {
    const nd_array *factors; /* NULL when all are known to be 1 */
} nd_scaling;

/* Finds a factor for each right-hand side. Those are only added and divided, so large ones get a
 * little room and no more, and keep their small elements. */
nd_status nd_scaling_find_for_sides(const nd_solver *solver, const nd_array *sides,
                                    nd_scaling *scaling);

/* The same with room for the lengths of the sides, which may be long. */
nd_status nd_scaling_find_for_fit(const nd_solver *solver, const nd_array *sides,
                                  nd_scaling *scaling);

/* The same for the rows of the solver's a, before an elimination. They keep their small elements
 * too, and end near enough to each other that no multiplier underflows. The rows of the solver's b,
 * if it has one, can take the same factors without overflow. */
nd_status nd_scaling_find_for_rows(const nd_solver *solver, nd_scaling *scaling);

/* Whether a glance shows that every element is 0 where that passes, or in the safe range: the one
 * where products and quotients of two numbers, and long sums of them, stay in the dtype's. */
bool nd_is_in_safe_range(const nd_solver *solver, const nd_array *array, bool zero_passes);

/* The array times the factors, or over them. Without factors, that is the array itself. */
const nd_array *nd_scaled(nd_scaling scaling, const nd_array *array);
const nd_array *nd_unscaled(nd_scaling scaling, const nd_array *array);
nd_status nd_unscale_in_place(nd_scaling scaling, nd_array *array);

/* Replaces the solver's a by one whose matrices are each scaled into the safe range. */
nd_status nd_solver_scale(nd_solver *solver, nd_scaling *scaling);

/* The factors of whole matrices, or of their columns, to broadcast over a vector for each matrix.
 */
nd_status nd_scaling_for_vectors(nd_scaling *scaling);

#endif
