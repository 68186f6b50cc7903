/* The Hermitian eigenproblem, by reduction to a real tridiagonal band. */
#ifndef ND_SIMD_EIGH_H
#define ND_SIMD_EIGH_H

#include "graded.h"

typedef struct eigh_work {
    block a, vectors;
    vscalar *taus, *spare[2];
    band band;
} eigh_work;

INLINE void take_eigh_work(arena *memory, const nd_call *call, eigh_work *work) {
    int n = (int)call->operands[ND_EIGH_A].rows;
    bool with_vectors = is_wanted(&call->operands[ND_EIGH_VECTORS]);
    work->a = take_matrix(memory, n, n);
    work->vectors = take_matrix(memory, n, with_vectors ? n : 0);
    work->taus = take_scalars(memory, n);
    for (int i = 0; i < 2; i++) work->spare[i] = take_scalars(memory, n);
    take_band(memory, n, false, with_vectors, &work->band);
}

/* Element i of column j of A - v w^H - w v^H, given the conjugates of v[j] and w[j]. */
INLINE vscalar reflected(vscalar x, vscalar v, vscalar w, vscalar v_of_j, vscalar w_of_j) {
    return s_fnma(w, v_of_j, s_fnma(v, w_of_j, x));
}

/* One pass over the lower triangle from `first` on finishes one reflection, by taking away
 * v w^H + w v^H, and begins the next, by finding the product with u. */
INLINE void update_and_multiply(block a, int first, int n, const vscalar *v, const vscalar *w,
                                const vscalar *u, vscalar *product) {
    clear(product + first, n - first);
    for (int j = first; j < n; j++) {
        vscalar *x = column_of(a, j), v_of_j = s_conj(v[j]), w_of_j = s_conj(w[j]), u_of_j = u[j];
        vreal diagonal = s_real(reflected(x[j], v[j], w[j], v_of_j, w_of_j));
        x[j] = s_from_real(diagonal);
        vscalar sum = s_scale(u_of_j, diagonal);
        for (int i = j + 1; i < n; i++) {
            vscalar element = reflected(x[i], v[i], w[i], v_of_j, w_of_j);
            x[i] = element;
            product[i] = s_fma(element, u_of_j, product[i]);
            sum = s_conj_fma(element, u[i], sum);
        }
        product[j] = s_add(product[j], sum);
    }
}

/* Leaves reflector k in column k, below the diagonal. */
OUT_OF_LINE void tridiagonalise(const eigh_work *work, int n) {
    vscalar *w = work->spare[0];
    const vscalar *v = w;
    clear(w, n);
    for (int k = 0; k < n; k++) {
        vscalar *u = column_of(work->a, k), *product = work->spare[(k + 1) % 2], ratio;
        vscalar v_of_k = s_conj(v[k]), w_of_k = s_conj(w[k]);
        for (int i = k; i < n; i++) u[i] = reflected(u[i], v[i], w[i], v_of_k, w_of_k);
        work->band.diagonal[k] = s_real(u[k]);
        if (k == n - 1) return;
        work->band.beside[k] = make_reflector(u + k + 1, n - k - 1, &work->taus[k], &ratio);
        update_and_multiply(work->a, k + 1, n, v, w, u, product);

        vscalar tau = work->taus[k], form = s_zero();
        for (int i = k + 1; i < n; i++) form = s_conj_fma(u[i], product[i], form);
        vreal share = s_real(form) * s_square(tau) / -2;
        for (int i = k + 1; i < n; i++)
            product[i] = s_scale_add(u[i], share, s_mul(tau, product[i]));
        v = u;
        w = product;
    }
}

/* Returns the lanes that may be graded. */
INLINE vmask eigh_by_band(const nd_call *call, nd_group group, void *scratch) {
    const nd_operand *operands = call->operands;
    eigh_work work;
    take_eigh_work(&(arena){scratch, 0}, call, &work);
    int n = work.band.order;
    pack_group(work.a.at, 1, work.a.pitch, &operands[ND_EIGH_A], group);
    for (int j = 0; ND_COMPLEX && j < n; j++)
        column_of(work.a, j)[j] = s_from_real(s_real(column_of(work.a, j)[j]));
    scaling scale;
    vmask finite = scale_matrix(work.a, n, n, true, &scale);
    tridiagonalise(&work, n);
    vreal validity =
        report_failures(&operands[ND_EIGH_INFO], group, finite & diagonalise(&work.band));

    vmask in_doubt = has_small_value(&work.band) & v_is_finite(validity);
    vreal *values = work.band.diagonal;
    for (int j = 0; j < n; j++) values[j] = values[j] * scale.out * (scale.out * validity);
    unpack_reals(&operands[ND_EIGH_VALUES], group, values);
    if (work.band.basis_count == 0) return in_doubt;
    reflectors q = {block_from(work.a, 1, 0), work.taus, n - 1, n - 1};
    transform_back(&q, &work.band.bases[0], NULL, work.vectors, n, n);
    fix_phases(work.vectors, n, validity, work.spare[0]);
    unpack_group(&operands[ND_EIGH_VECTORS], group, work.vectors.at, 1, work.vectors.pitch);
    return in_doubt;
}

static void eigh_kernel(const nd_call *call, nd_group group, void *scratch) {
    vmask in_doubt = eigh_by_band(call, group, scratch);
    if (m_any(in_doubt)) mend_eigh(call->operands, group, in_doubt, scratch);
}

#endif
