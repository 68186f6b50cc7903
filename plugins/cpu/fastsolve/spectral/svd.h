/* The singular value decomposition of a matrix that is not wide, by reduction to a real bidiagonal
 * band: A is the left Q, times the band, times the adjoint of the right Q. */
#ifndef ND_SIMD_SVD_H
#define ND_SIMD_SVD_H

#include "graded.h"

typedef struct svd_work {
    reflectors left, right; /* the left ones take the place of A, and the right lack a first row */
    vscalar *spare[2];      /* as long as a column */
    band band;
} svd_work;

INLINE void take_svd_work(arena *memory, int m, int n, bool with_vectors, svd_work *work) {
    work->left = take_reflectors(memory, m, n);
    work->right = take_reflectors(memory, n - 1, n - 1);
    for (int i = 0; i < 2; i++) work->spare[i] = take_scalars(memory, m);
    take_band(memory, n, true, with_vectors, &work->band);
}

/* What step k does to the columns after k. Every pointer starts at row k or column k + 1. */
typedef struct bidiagonal_step {
    int rows;
    const vscalar *owed, *last_right; /* the last right reflection is still to take owed v^H away */
    const vscalar *left;
    vscalar left_gain;
    vscalar *row;     /* gets the conjugate of row k, from which the right reflector is made */
    vscalar *product; /* gains the later rows times that */
} bidiagonal_step;

INLINE void reduce_panel(int width, const bidiagonal_step *step, block x, int first) {
    vscalar weights[PANEL], sums[PANEL], tops[PANEL], *product = step->product;
    const vscalar *left = step->left;
    int rows = step->rows;
    x = block_from(x, 0, first);
    UNROLLED for (int j = 0; j < width; j++) weights[j] = s_conj(step->last_right[first + j]);
    update_and_project(width, x, rows, step->owed, weights, left, sums);
    UNROLLED for (int j = 0; j < width; j++) {
        weights[j] = s_mul(step->left_gain, sums[j]);
        step->row[first + j] = tops[j] = s_conj(s_sub(column_of(x, j)[0], weights[j]));
    }
    for (int i = 1; i < rows; i++) {
        vscalar v = left[i], sum = product[i];
        UNROLLED for (int j = 0; j < width; j++) {
            vscalar element = s_fnma(weights[j], v, column_of(x, j)[i]);
            column_of(x, j)[i] = element;
            sum = s_fma(element, tops[j], sum);
        }
        product[i] = sum;
    }
}

/* Each step goes through the rest of the matrix once, for the reflections on both sides. */
OUT_OF_LINE void bidiagonalise(const svd_work *work) {
    int m = work->left.rows, n = work->left.count;
    clear(work->spare[0], m);
    for (int k = 0; k < n; k++) {
        vscalar *left = column_of(work->left.vectors, k) + k, ratio;
        const vscalar *owed = work->spare[k % 2] + k;
        for (int i = 0; i < m - k; i++) left[i] = s_sub(left[i], owed[i]);
        work->band.diagonal[k] = make_reflector(left, m - k, &work->left.taus[k], &ratio);
        if (k == n - 1) return;

        bidiagonal_step step = {.rows = m - k,
                                .owed = owed,
                                .last_right =
                                    k > 0 ? column_of(work->right.vectors, k - 1) + k : owed,
                                .left = left,
                                .left_gain = s_conj(work->left.taus[k]),
                                .row = column_of(work->right.vectors, k) + k,
                                .product = work->spare[(k + 1) % 2] + k};
        block rest = block_from(work->left.vectors, k, k + 1);
        int columns = n - k - 1, j = 0;
        clear(step.product, step.rows);
        for (; j + PANEL <= columns; j += PANEL) reduce_panel(PANEL, &step, rest, j);
        for (; j < columns; j++) reduce_panel(1, &step, rest, j);

        vreal image = make_reflector(step.row, columns, &work->right.taus[k], &ratio);
        work->band.beside[k] = image;
        vscalar gain = s_mul(work->right.taus[k], ratio);
        for (int i = 1; i < step.rows; i++)
            step.product[i] = s_mul(gain, s_scale_add(rest.at[i], -image, step.product[i]));
    }
}

/* Takes the signs off the band's values, and scales them back. */
INLINE void write_singular_values(const nd_operand *to, nd_group group, const band *b,
                                  scaling scale, vreal validity) {
    for (int j = 0; j < b->order; j++)
        b->beside[j] = v_abs(b->diagonal[j]) * scale.out * (scale.out * validity);
    unpack_reals(to, group, b->beside);
}

/* Returns a matrix with room for U, and so for V. */
INLINE block take_whole_svd_work(arena *memory, const nd_call *call, svd_work *work) {
    const nd_operand *a = &call->operands[ND_SVD_A], *u = &call->operands[ND_SVD_U];
    take_svd_work(memory, (int)a->rows, (int)a->columns, is_wanted(u), work);
    return take_matrix(memory, (int)a->rows, is_wanted(u) ? (int)u->columns : 0);
}

/* Returns the lanes that may be graded. */
INLINE vmask svd_by_band(const nd_call *call, nd_group group, void *scratch) {
    const nd_operand *operands = call->operands;
    svd_work work;
    block x = take_whole_svd_work(&(arena){scratch, 0}, call, &work), a = work.left.vectors;
    int m = work.left.rows, n = work.left.count;
    pack_group(a.at, 1, a.pitch, &operands[ND_SVD_A], group);
    scaling scale;
    vmask finite = scale_matrix(a, m, n, false, &scale);
    bidiagonalise(&work);
    vreal validity =
        report_failures(&operands[ND_SVD_INFO], group, finite & diagonalise(&work.band));
    write_singular_values(&operands[ND_SVD_S], group, &work.band, scale, validity);
    vmask in_doubt = has_small_value(&work.band) & v_is_finite(validity);
    if (work.band.basis_count == 0) return in_doubt;

    vscalar *phases = work.spare[0];
    transform_back(&work.right, &work.band.bases[0], NULL, x, n, n);
    fix_phases(x, n, validity, phases);
    conjugate(x, n, n);
    unpack_group(&operands[ND_SVD_VH], group, x.at, x.pitch, 1);

    int columns = (int)operands[ND_SVD_U].columns;
    for (int j = 0; j < columns; j++)
        phases[j] =
            j < n ? s_scale(phases[j], sign_of(work.band.diagonal[j])) : s_from_real(validity);
    transform_back(&work.left, &work.band.bases[1], phases, x, m, columns);
    unpack_group(&operands[ND_SVD_U], group, x.at, 1, x.pitch);
    return in_doubt;
}

static void svd_kernel(const nd_call *call, nd_group group, void *scratch) {
    vmask in_doubt = svd_by_band(call, group, scratch);
    if (m_any(in_doubt)) mend_svd(call->operands, group, in_doubt, scratch);
}

#endif
