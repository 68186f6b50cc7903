#include "routines/substitution.h"

#include "routines/lapack_form.h"

#include <nd/plugin/blas.h>

static nd_triangle transposed(nd_triangle triangle, bool conjugate) {
    return (nd_triangle){nd_transposed(triangle.a), !triangle.upper, triangle.unit,
                         triangle.conjugate != conjugate};
}

static nd_substitution of_two(nd_operand b, nd_triangle first, nd_triangle second) {
    return (nd_substitution){
        .b = b, .alpha = {1, 0}, .triangle_count = 2, .triangles = {first, second}};
}

static nd_substitution of_getrs(const nd_call *call) {
    nd_operand b = call->operands[ND_GETRS_B];
    nd_triangle l = {.a = call->operands[ND_GETRS_LU], .unit = true}, u = {.a = l.a, .upper = true};
    nd_transposition way = nd_lapack_transposition(call);
    nd_substitution made = way == ND_AS_STORED ? of_two(b, l, u)
                                               : of_two(b, transposed(u, way == ND_ADJOINT),
                                                        transposed(l, way == ND_ADJOINT));
    made.pivots = call->operands[ND_GETRS_PIVOTS];
    made.undoes_exchanges = way != ND_AS_STORED;
    return made;
}

static nd_substitution of_potrs(const nd_call *call) {
    nd_triangle stored = {.a = call->operands[ND_POTRS_FACTOR],
                          .upper = call->flags & ND_LAPACK_UPPER};
    nd_triangle lower = stored.upper ? transposed(stored, true) : stored;
    return of_two(call->operands[ND_POTRS_B], lower, transposed(lower, true));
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
    if (call->routine == ND_LAPACK_GETRS) return of_getrs(call);
    return call->routine == ND_LAPACK_POTRS ? of_potrs(call) : of_trsm(call);
}
