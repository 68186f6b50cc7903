/* From the vectors of a band to those of the matrix that was reduced to it. */
#ifndef ND_SIMD_VECTORS_H
#define ND_SIMD_VECTORS_H

#include "reflectors.h"
#include "rotations.h"

/* The first columns of Q times the basis, which the identity extends to these rows. Each column of
 * the basis is multiplied by its factor, if there are any. */
OUT_OF_LINE void transform_back(const reflectors *q, const basis *z, const vscalar *factors,
                                block x, int rows, int columns) {
    for (int first = 0; first < columns; first += PANEL) {
        int end = smaller(first + PANEL, columns);
        for (int j = first; j < end; j++) {
            vscalar *column = column_of(x, j);
            int known = j < z->order ? z->order : 0;
            vscalar factor = factors ? factors[j] : s_one();
            for (int i = 0; i < known; i++)
                column[i] = s_scale_add(factor, basis_element(z, i, j), s_zero());
            clear(column + known, rows - known);
            if (known == 0) column[j] = factor;
        }
        reflect(q, false, block_from(x, 0, first), rows, end - first);
    }
}

/* Gives the columns of a square matrix the phases of nd/plugin/solvers.h, times `validity`. It
 * leaves the factors that this took in `phases`. */
OUT_OF_LINE void fix_phases(block x, int order, vreal validity, vscalar *phases) {
    clear(phases, order);
    for (int i = 0; i < order; i++) {
        vreal weight = v_all(1 / ((real)i + (real)M_PI));
        for (int j = 0; j < order; j++)
            phases[j] = s_scale_add(column_of(x, j)[i], weight, phases[j]);
    }
    for (int j = 0; j < order; j++) {
        vreal square = s_square(phases[j]);
        vscalar phase = ND_COMPLEX ? s_scale(s_conj(phases[j]), 1 / v_sqrt(square))
                                   : s_from_real(v_copysign(v_all(1), s_real(phases[j])));
        phase = s_scale(s_select(v_less(v_all(LEAST_SQUARE), square), phase, s_one()), validity);
        vscalar *column = column_of(x, j);
        for (int i = 0; i < order; i++) column[i] = s_fma(column[i], phase, s_zero());
        phases[j] = phase;
    }
}

#endif
