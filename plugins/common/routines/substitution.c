#include "routines/substitution.h"

#include "routines/lapack_form.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/solvers.h>

static nd_triangle transposed(nd_triangle triangle, bool conjugate) {
    return (nd_triangle){nd_transposed(triangle.a), !triangle.upper, triangle.unit,
                         triangle.conjugate != conjugate};
}

static nd_substitution of_two(nd_operand b, nd_triangle first, nd_triangle second) {
    return (nd_substitution){
        .b = b, .alpha = {1, 0}, .triangle_count = 2, .triangles = {first, second}};
}

static nd_substitution of_lu(nd_operand lu, nd_operand pivots, nd_operand b, nd_transposition way) {
    nd_triangle l = {.a = lu, .unit = true}, u = {.a = lu, .upper = true};
    nd_substitution made = way == ND_AS_STORED ? of_two(b, l, u)
                                               : of_two(b, transposed(u, way == ND_ADJOINT),
                                                        transposed(l, way == ND_ADJOINT));
    made.pivots = pivots;
    made.undoes_exchanges = way != ND_AS_STORED;
    return made;
}

static nd_substitution of_cholesky(nd_operand factor, bool upper, nd_operand b) {
    nd_triangle stored = {.a = factor, .upper = upper};
    nd_triangle lower = upper ? transposed(stored, true) : stored;
    return of_two(b, lower, transposed(lower, true));
}

static nd_substitution of_substitute(const nd_call *call) {
    nd_operand a = call->operands[ND_SUBSTITUTE_FACTORS], b = call->operands[ND_SUBSTITUTE_B];
    nd_operand pivots = call->operands[ND_SUBSTITUTE_PIVOTS];
    bool upper = call->flags & ND_SUBSTITUTE_UPPER;
    if (pivots.dtype) return of_lu(a, pivots, b, ND_AS_STORED);
    if (call->flags & ND_SUBSTITUTE_CHOLESKY) return of_cholesky(a, upper, b);
    nd_triangle only = {.a = a, .upper = upper, .unit = call->flags & ND_SUBSTITUTE_UNIT_DIAGONAL};
    return (nd_substitution){.b = b, .alpha = {1, 0}, .triangle_count = 1, .triangles = {only}};
}

static nd_substitution of_trsm(const nd_call *call) {
    nd_triangle a = {call->operands[ND_BLAS_A], call->flags & ND_BLAS_UPPER_TRIANGLE,
                     call->flags & ND_BLAS_UNIT_DIAGONAL, call->flags & ND_BLAS_CONJUGATE_A};
    nd_operand b = call->operands[ND_BLAS_C];
    bool right = call->flags & ND_BLAS_A_ON_RIGHT;
    return (nd_substitution){.b = right ? nd_transposed(b) : b,
                             .alpha = {call->alpha[0], call->alpha[1]},
                             .stored_alpha = call->operands[ND_BLAS_ALPHA],
                             .triangle_count = 1,
                             .triangles = {right ? transposed(a, false) : a}};
}

nd_substitution nd_substitution_of(const nd_call *call) {
    const nd_operand *x = call->operands;
    switch (call->routine) {
    case ND_LAPACK_GETRS:
        return of_lu(x[ND_GETRS_LU], x[ND_GETRS_PIVOTS], x[ND_GETRS_B],
                     nd_lapack_transposition(call));
    case ND_LAPACK_GETRI:
        return of_lu(x[ND_GETRI_A], x[ND_GETRI_PIVOTS], x[ND_GETRI_A], ND_AS_STORED);
    case ND_LAPACK_POTRS:
        return of_cholesky(x[ND_POTRS_FACTOR], call->flags & ND_LAPACK_UPPER, x[ND_POTRS_B]);
    case ND_LAPACK_SUBSTITUTE: return of_substitute(call);
    default: return of_trsm(call);
    }
}
