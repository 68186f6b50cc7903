/* Least squares by the QR factorisation of A, or of its adjoint if A is wide. A matrix that may
 * have a singular value under the cut-off is solved again through its SVD. */
#ifndef ND_SIMD_LEAST_SQUARES_H
#define ND_SIMD_LEAST_SQUARES_H

#include "svd.h"

typedef struct fit_work {
    const nd_call *call;
    nd_group group;
    bool is_wide;
    int sides;
    svd_work svd;     /* its left reflectors also serve the QR factorisation */
    scaling scale;    /* of A */
    vreal *units;     /* the `out` of each column of B */
    vreal *inverses;  /* of R's diagonal, or of the singular values that are kept */
    block x, retried; /* they start as B, and have as many rows as the longer side */
    block panel;
    vreal *residuals;
} fit_work;

INLINE void take_fit_work(arena *memory, const nd_call *call, fit_work *work) {
    int m = (int)call->operands[ND_LSTSQ_A].rows, n = (int)call->operands[ND_LSTSQ_A].columns;
    int longer = larger(m, n), k = smaller(m, n);
    work->call = call;
    work->is_wide = m < n;
    work->sides = (int)call->operands[ND_LSTSQ_B].columns;
    work->units = take_reals(memory, work->sides);
    work->residuals = take_reals(memory, work->sides);
    work->inverses = take_reals(memory, k);
    work->x = take_matrix(memory, longer, work->sides);
    work->panel = take_matrix(memory, k, PANEL);
    take_svd_work(memory, longer, k, true, &work->svd);
    work->retried = take_matrix(memory, longer, work->sides);
}

/* Returns the lanes that are finite. */
OUT_OF_LINE vmask load_matrix(fit_work *work) {
    const reflectors *q = &work->svd.left;
    block a = q->vectors;
    pack_group(a.at, work->is_wide ? a.pitch : 1, work->is_wide ? 1 : a.pitch,
               &work->call->operands[ND_LSTSQ_A], work->group);
    if (work->is_wide) conjugate(a, q->rows, q->count);
    return scale_matrix(a, q->rows, q->count, false, &work->scale);
}

OUT_OF_LINE void load_sides(const fit_work *work, block x) {
    const nd_operand *b = &work->call->operands[ND_LSTSQ_B];
    int rows = (int)b->rows;
    pack_group(x.at, 1, x.pitch, b, work->group);
    for (int j = 0; j < work->sides; j++) {
        work->units[j] = scale_column(column_of(x, j), rows).out;
        clear(column_of(x, j) + rows, work->svd.left.rows - rows);
    }
}

/* Overwrites x by R^-H x, where its rows before `first` are 0. */
INLINE void solve_with_adjoint(int width, const fit_work *work, block x, int first) {
    for (int k = first; k < work->svd.left.count; k++) {
        const vscalar *r = column_of(work->svd.left.vectors, k);
        vscalar sums[PANEL];
        UNROLLED for (int j = 0; j < width; j++) sums[j] = column_of(x, j)[k];
        for (int i = first; i < k; i++) {
            UNROLLED for (int j = 0; j < width; j++) {
                sums[j] = s_fnma(s_conj(r[i]), column_of(x, j)[i], sums[j]);
            }
        }
        UNROLLED for (int j = 0; j < width; j++) {
            column_of(x, j)[k] = s_scale(sums[j], work->inverses[k]);
        }
    }
}

INLINE void solve_with_r(const fit_work *work, vscalar *x) {
    for (int k = work->svd.left.count - 1; k >= 0; k--) {
        const vscalar *r = column_of(work->svd.left.vectors, k);
        vscalar known = x[k] = s_scale(x[k], work->inverses[k]);
        for (int i = 0; i < k; i++) x[i] = s_fnma(r[i], known, x[i]);
    }
}

OUT_OF_LINE void fit_by_qr(const fit_work *work) {
    const reflectors *q = &work->svd.left;
    int k = q->count;
    triangulate(q, k, work->svd.band.diagonal);
    for (int j = 0; j < k; j++) work->inverses[j] = 1 / work->svd.band.diagonal[j];
    load_sides(work, work->x);
    if (!work->is_wide) reflect(q, true, work->x, q->rows, work->sides);
    for (int j = 0; j < work->sides; j++) {
        vscalar *x = column_of(work->x, j);
        work->residuals[j] = sum_of_squares(x + k, q->rows - k);
        if (work->is_wide)
            solve_with_adjoint(1, work, block_from(work->x, 0, j), 0);
        else
            solve_with_r(work, x);
    }
    if (work->is_wide) reflect(q, false, work->x, q->rows, work->sides);
}

/* The sum of the squares of R^-1. */
OUT_OF_LINE vreal measure_inverse(const fit_work *work) {
    int k = work->svd.left.count;
    vreal sum = v_zero();
    for (int first = 0; first < k; first += PANEL) {
        for (int j = 0; j < PANEL; j++) {
            clear(column_of(work->panel, j), k);
            if (first + j < k) column_of(work->panel, j)[first + j] = s_one();
        }
        solve_with_adjoint(PANEL, work, work->panel, first);
        for (int j = 0; j < PANEL; j++)
            sum += sum_of_squares(column_of(work->panel, j) + first, k - first);
    }
    return sum;
}

/* The lanes where the Frobenius norms of R and R^-1 prove every singular value to be over twice the
 * cut-off. A substitution on the moduli of R bounds the columns of R^-1, and mostly that will do.
 */
static vmask prove_full_rank(const fit_work *work, real rcond, vmask finite) {
    const vreal *diagonal = work->svd.band.diagonal;
    vreal *bounds = work->svd.band.beside, squares = v_zero(), bound_squares = v_zero();
    for (int k = 0; k < work->svd.left.count; k++) {
        const vscalar *r = column_of(work->svd.left.vectors, k);
        vreal sum = v_all(1), square = diagonal[k] * diagonal[k];
        for (int i = 0; i < k; i++) {
            sum = v_fma(s_part_sum(r[i]), bounds[i], sum);
            square = s_add_square(r[i], square);
        }
        bounds[k] = sum * v_abs(work->inverses[k]);
        bound_squares = v_fma(bounds[k], bounds[k], bound_squares);
        squares += square;
    }
    vreal limit = squares * (4 * rcond * rcond);
    vmask proved = v_less(limit * bound_squares, v_all(1));
    if (!m_any(finite & ~proved)) return proved;
    return proved | v_less(limit * measure_inverse(work), v_all(1));
}

/* Returns the lanes that have converged. The values are the same with vectors and without. */
static vmask decompose_matrix(fit_work *work, bool with_vectors) {
    (void)load_matrix(work);
    bidiagonalise(&work->svd);
    work->svd.band.basis_count = with_vectors ? 2 : 0;
    return diagonalise(&work->svd.band);
}

INLINE vmask is_kept(const band *b, int index, real rcond) {
    return v_less(v_abs(b->diagonal[0]) * rcond, v_abs(b->diagonal[index]));
}

/* Multiplies x by the band's pseudo-inverse, and returns the sum of the squares that this drops. */
static vreal apply_pseudo_inverse(const fit_work *work, real rcond, vscalar *x) {
    const band *b = &work->svd.band;
    const basis *from = &b->bases[!work->is_wide], *to = &b->bases[work->is_wide];
    vscalar *shares = work->panel.at;
    vreal dropped = v_zero();
    for (int j = 0; j < b->order; j++) {
        vscalar share = s_zero();
        for (int i = 0; i < b->order; i++)
            share = s_scale_add(x[i], basis_element(from, i, j), share);
        vmask kept = is_kept(b, j, rcond);
        shares[j] = s_select(kept, s_scale(share, 1 / b->diagonal[j]), s_zero());
        dropped += v_select(kept, v_zero(), s_square(share));
    }
    clear(x, b->order);
    for (int j = 0; j < b->order; j++)
        for (int i = 0; i < b->order; i++)
            x[i] = s_scale_add(shares[j], basis_element(to, i, j), x[i]);
    return dropped;
}

/* Replaces the solutions and residuals of these lanes. */
OUT_OF_LINE void fit_by_svd(const fit_work *work, real rcond, vmask lanes) {
    const reflectors *left = &work->svd.left, *right = &work->svd.right;
    int k = left->count, m = work->is_wide ? k : left->rows, n = work->is_wide ? left->rows : k;
    load_sides(work, work->retried);
    reflect(work->is_wide ? right : left, true, work->retried, m, work->sides);
    for (int j = 0; j < work->sides; j++) {
        vscalar *x = column_of(work->retried, j);
        vreal residual = sum_of_squares(x + k, m - k) + apply_pseudo_inverse(work, rcond, x);
        work->residuals[j] = v_select(lanes, residual, work->residuals[j]);
    }
    reflect(work->is_wide ? left : right, false, work->retried, n, work->sides);
    for (int j = 0; j < work->sides; j++) {
        vscalar *x = column_of(work->x, j);
        for (int i = 0; i < n; i++) x[i] = s_select(lanes, column_of(work->retried, j)[i], x[i]);
    }
}

static void write_fit(const fit_work *work, real rcond, vmask good) {
    const nd_operand *operands = work->call->operands;
    const band *b = &work->svd.band;
    vreal validity = report_failures(&operands[ND_LSTSQ_INFO], work->group, good);
    for (int j = 0; j < work->sides; j++) {
        vscalar *x = column_of(work->x, j);
        vreal unit = work->units[j] * validity, ratio = unit * work->scale.in;
        for (int i = 0; i < operands[ND_LSTSQ_X].rows; i++) x[i] = scaled(x[i], ratio);
        work->residuals[j] = work->residuals[j] * unit * unit * unit * unit;
    }
    unpack_group(&operands[ND_LSTSQ_X], work->group, work->x.at, 1, work->x.pitch);
    if (!is_wanted(&operands[ND_LSTSQ_S])) return;
    vreal rank = v_zero();
    for (int j = 0; j < b->order; j++)
        rank += v_select(good & is_kept(b, j, rcond), v_all(1), v_zero());
    unpack_integers(&operands[ND_LSTSQ_RANK], work->group, &rank);
    unpack_reals(&operands[ND_LSTSQ_RESIDUALS], work->group, work->residuals);
    write_singular_values(&operands[ND_LSTSQ_S], work->group, b, work->scale, validity);
}

static void fit_kernel(const nd_call *call, nd_group group, void *scratch) {
    fit_work work;
    take_fit_work(&(arena){scratch, 0}, call, &work);
    work.group = group;
    real rcond = (real)fmin(call->alpha[0], 1);
    vmask good = load_matrix(&work), has_full_rank;
    fit_by_qr(&work);
    if (is_wanted(&call->operands[ND_LSTSQ_S])) {
        good &= decompose_matrix(&work, false);
        has_full_rank = is_kept(&work.svd.band, work.svd.band.order - 1, rcond);
    } else {
        has_full_rank = prove_full_rank(&work, rcond, good);
    }
    vmask in_doubt = good & ~has_full_rank;
    if (m_any(in_doubt)) {
        good &= has_full_rank | decompose_matrix(&work, true);
        fit_by_svd(&work, rcond, in_doubt);
    }
    write_fit(&work, rcond, good);
}

#endif
