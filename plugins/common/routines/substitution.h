/* GETRS, POTRS, TRSM and SUBSTITUTE in one form, for the code that stands in for a vendor's. GETRI
 * has it too, for a B that is first set to the identity.
 *
 * Vendors multiply by a pivot's reciprocal, and may form that of a complex one from its squared
 * modulus. Either can leave the dtype's range where the quotient itself would not. */
#ifndef ND_COMMON_SUBSTITUTION_H
#define ND_COMMON_SUBSTITUTION_H

#include <nd/plugin/routine.h>

/* A transposed one has its strides exchanged. */
typedef struct nd_triangle {
    nd_operand a;
    bool upper, unit, conjugate;
} nd_triangle;

/* B is scaled, has its rows exchanged, and is divided from the left by each triangle in turn. The
 * triangles share one diagonal. */
typedef struct nd_substitution {
    nd_operand b;
    double alpha[2];
    nd_operand stored_alpha; /* takes the place of `alpha` if it has a dtype */
    nd_operand pivots;       /* may have no dtype */
    bool undoes_exchanges;   /* they come last, and in reverse */
    int triangle_count;
    nd_triangle triangles[2];
} nd_substitution;

nd_substitution nd_substitution_of(const nd_call *call);

#endif
