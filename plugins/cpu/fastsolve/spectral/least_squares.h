/* Least squares by the QR factorisation of A, or of its adjoint if A is wide. The system in R is
 * solved by substitution, or through R's SVD if it may have a singular value under the cut-off. */
#ifndef ND_SIMD_LEAST_SQUARES_H
#define ND_SIMD_LEAST_SQUARES_H

#include "routines/long_fit.h"
#include "svd.h"

/* The powers of two that a right-hand side needs below overflow, for its sums. */
enum { SIDE_ROOM = 19 };

typedef struct fit_work {
    bool is_wide;
    int order, sides; /* of R, and the columns of B */
    real rcond;
    reflectors q;
    vreal *diagonal, *reciprocals; /* of R's diagonal */
    scaling scale;                 /* of A */
    block x;                       /* starts as B, and has as many rows as the longer side */
    vreal *units, *residuals;      /* for each column of B; a unit is the `out` of its scaling */
    block panel, shortest;         /* as long as R's columns */
    svd_work svd;                  /* of R */
} fit_work;

INLINE void take_fit_work(arena *memory, const nd_call *call, fit_work *work) {
    int m = (int)call->operands[ND_LSTSQ_A].rows, n = (int)call->operands[ND_LSTSQ_A].columns;
    int longer = larger(m, n), k = smaller(m, n), sides = (int)call->operands[ND_LSTSQ_B].columns;
    work->is_wide = m < n;
    work->order = k;
    work->sides = sides;
    work->rcond = (real)(call->alpha[0] < 1 ? call->alpha[0] : 1);
    work->q = take_reflectors(memory, longer, k);
    work->diagonal = take_reals(memory, k);
    work->reciprocals = take_reals(memory, k);
    work->x = take_matrix(memory, longer, sides);
    work->units = take_reals(memory, sides);
    work->residuals = take_reals(memory, sides);
    work->panel = take_matrix(memory, k, PANEL);
    work->shortest = take_matrix(memory, k, sides);
    take_svd_work(memory, k, k, true, &work->svd);
}

/* Returns the lanes whose A is finite. */
static vmask reduce_to_triangle(fit_work *work, const nd_call *call, nd_group group) {
    block a = work->q.vectors;
    int longer = work->q.rows, k = work->order;
    pack_group(a.at, work->is_wide ? a.pitch : 1, work->is_wide ? 1 : a.pitch,
               &call->operands[ND_LSTSQ_A], group);
    if (work->is_wide) conjugate(a, longer, k);
    vmask finite = scale_matrix(a, longer, k, false, &work->scale);
    triangulate(&work->q, k, work->diagonal);
    for (int j = 0; j < k; j++) work->reciprocals[j] = 1 / work->diagonal[j];
    return finite;
}

/* Brings R to about 1, so that the solution is about as large as the sides. */
static void unlift_triangle(const fit_work *work) {
    for (int j = 0; j < work->order; j++) {
        vscalar *r = column_of(work->q.vectors, j);
        for (int i = 0; i < j; i++) r[i] = s_scale(r[i], v_power_of_two(-LIFT));
        work->reciprocals[j] *= v_power_of_two(LIFT);
    }
}

/* Leaves the right-hand sides of the system in R, or in R^H, at the top of x. Each is scaled as
 * near to overflow as R's condition allows, which leaves its small elements the most room. */
static void reduce_sides(const fit_work *work, const nd_call *call, nd_group group,
                         vreal condition_square) {
    const nd_operand *b = &call->operands[ND_LSTSQ_B];
    int k = work->order, m = (int)b->rows;
    vreal condition = v_min(v_sqrt(condition_square), v_all(1 / work->rcond));
    vreal room = scaling_for(condition).out * v_power_of_two(LIFT - (BIAS - SIDE_ROOM) / 2);
    pack_group(work->x.at, 1, work->x.pitch, b, group);
    for (int j = 0; j < work->sides; j++) {
        vscalar *x = column_of(work->x, j);
        work->units[j] = scaling_for(largest_of_column(x, m)).out * room;
        vreal in = v_inverse_power(work->units[j]);
        for (int i = 0; i < m; i++) x[i] = scaled(x[i], in);
    }
    if (!work->is_wide) reflect(&work->q, true, work->x, m, work->sides);
    for (int j = 0; j < work->sides; j++) {
        vscalar *rest = column_of(work->x, j) + k;
        work->residuals[j] = v_zero();
        if (is_wanted(&call->operands[ND_LSTSQ_S])) {
            for (int i = 0; i < m - k; i++) rest[i] = scaled(rest[i], work->units[j]);
            work->residuals[j] = sum_of_squares(rest, m - k);
        }
        clear(rest, work->q.rows - m);
    }
}

/* Overwrites x by R^-H x, where its rows before `first` are 0. */
INLINE void solve_with_adjoint(int width, const fit_work *work, block x, int first) {
    for (int k = first; k < work->order; k++) {
        const vscalar *r = column_of(work->q.vectors, k);
        vscalar sums[PANEL];
        UNROLLED for (int j = 0; j < width; j++) sums[j] = column_of(x, j)[k];
        for (int i = first; i < k; i++) {
            UNROLLED for (int j = 0; j < width; j++) {
                sums[j] = s_fnma(s_conj(r[i]), column_of(x, j)[i], sums[j]);
            }
        }
        UNROLLED for (int j = 0; j < width; j++) {
            column_of(x, j)[k] = s_scale(sums[j], work->reciprocals[k]);
        }
    }
}

INLINE void solve_with_r(const fit_work *work, vscalar *x) {
    for (int k = work->order - 1; k >= 0; k--) {
        const vscalar *r = column_of(work->q.vectors, k);
        vscalar known = x[k] = s_scale(x[k], work->reciprocals[k]);
        for (int i = 0; i < k; i++) x[i] = s_fnma(r[i], known, x[i]);
    }
}

/* The sum of the squares of R^-1. */
OUT_OF_LINE vreal measure_inverse(const fit_work *work) {
    int k = work->order;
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

/* The squares of the Frobenius norms of R and, at most, of R^-1. */
typedef struct triangle_norms {
    vreal own, inverse;
} triangle_norms;

/* A substitution on the moduli of R bounds the columns of R^-1. */
static triangle_norms bound_norms(const fit_work *work) {
    vreal *bounds = (vreal *)work->panel.at;
    triangle_norms squares = {0};
    for (int k = 0; k < work->order; k++) {
        const vscalar *r = column_of(work->q.vectors, k);
        vreal sum = v_all(1), square = work->diagonal[k] * work->diagonal[k];
        for (int i = 0; i < k; i++) {
            sum = v_fma(s_part_sum(r[i]), bounds[i], sum);
            square = s_add_square(r[i], square);
        }
        bounds[k] = sum * v_abs(work->reciprocals[k]);
        squares.inverse = v_fma(bounds[k], bounds[k], squares.inverse);
        squares.own += square;
    }
    return squares;
}

/* The lanes where those norms prove every singular value to be over twice the cut-off. Mostly the
 * bound will do. */
static vmask prove_full_rank(const fit_work *work, triangle_norms squares, vmask finite) {
    vreal limit = squares.own * (4 * work->rcond * work->rcond);
    vmask proved = v_less(limit * squares.inverse, v_all(1));
    if (!m_any(finite & ~proved)) return proved;
    return proved | v_less(limit * measure_inverse(work), v_all(1));
}

/* Returns the lanes that have converged. The values are the same with vectors and without. */
OUT_OF_LINE vmask decompose_triangle(fit_work *work, bool with_vectors) {
    for (int j = 0; j < work->order; j++) {
        vscalar *copy = column_of(work->svd.left.vectors, j);
        memcpy(copy, column_of(work->q.vectors, j), (size_t)j * sizeof *copy);
        copy[j] = s_from_real(work->diagonal[j]);
        clear(copy + j + 1, work->order - j - 1);
    }
    bidiagonalise(&work->svd);
    work->svd.band.basis_count = with_vectors ? 2 : 0;
    return diagonalise(&work->svd.band);
}

INLINE vmask is_kept(const fit_work *work, int index) {
    const vreal *values = work->svd.band.diagonal;
    return v_less(v_abs(values[0]) * work->rcond, v_abs(values[index]));
}

/* Multiplies x by the pseudo-inverse of the band, brought to about 1 as R is. Returns the sum of
 * the squares that this drops, at their true size. */
static vreal apply_pseudo_inverse(const fit_work *work, vscalar *x, vreal unit) {
    const band *b = &work->svd.band;
    const basis *from = &b->bases[!work->is_wide], *to = &b->bases[work->is_wide];
    vscalar *shares = work->panel.at;
    vreal dropped = v_zero();
    for (int j = 0; j < b->order; j++) {
        vscalar share = s_zero();
        for (int i = 0; i < b->order; i++)
            share = s_scale_add(x[i], basis_element(from, i, j), share);
        vmask kept = is_kept(work, j);
        shares[j] = s_select(kept, s_scale(share, v_power_of_two(LIFT) / b->diagonal[j]), s_zero());
        dropped += v_select(kept, v_zero(), s_square(scaled(share, unit)));
    }
    clear(x, b->order);
    for (int j = 0; j < b->order; j++)
        for (int i = 0; i < b->order; i++)
            x[i] = s_scale_add(shares[j], basis_element(to, i, j), x[i]);
    return dropped;
}

/* Adds to the residuals of these lanes. */
OUT_OF_LINE void find_shortest(const fit_work *work, vmask lanes) {
    const reflectors *left = &work->svd.left, *right = &work->svd.right;
    int k = work->order;
    for (int j = 0; j < work->sides; j++)
        memcpy(column_of(work->shortest, j), column_of(work->x, j), (size_t)k * sizeof(vscalar));
    reflect(work->is_wide ? right : left, true, work->shortest, k, work->sides);
    for (int j = 0; j < work->sides; j++) {
        vreal dropped = apply_pseudo_inverse(work, column_of(work->shortest, j), work->units[j]);
        work->residuals[j] += v_select(lanes, dropped, v_zero());
    }
    reflect(work->is_wide ? left : right, false, work->shortest, k, work->sides);
}

/* By substitution, but for the lanes that take the shortest solution. */
static void solve_reduced(const fit_work *work, vmask takes_shortest) {
    for (int j = 0; j < work->sides; j++) {
        vscalar *x = column_of(work->x, j);
        if (work->is_wide)
            solve_with_adjoint(1, work, block_from(work->x, 0, j), 0);
        else
            solve_with_r(work, x);
        for (int i = 0; m_any(takes_shortest) && i < work->order; i++)
            x[i] = s_select(takes_shortest, column_of(work->shortest, j)[i], x[i]);
    }
    if (work->is_wide) reflect(&work->q, false, work->x, work->q.rows, work->sides);
}

static void write_fit(const fit_work *work, const nd_call *call, nd_group group, vmask good) {
    const nd_operand *operands = call->operands;
    vreal validity = report_failures(&operands[ND_LSTSQ_INFO], group, good);
    for (int j = 0; j < work->sides; j++) {
        vscalar *x = column_of(work->x, j);
        vreal ratio = work->units[j] * (work->scale.in * v_power_of_two(-LIFT / 2)) * validity;
        for (int i = 0; i < operands[ND_LSTSQ_X].rows; i++) x[i] = scaled(x[i], ratio);
        work->residuals[j] *= validity;
    }
    unpack_group(&operands[ND_LSTSQ_X], group, work->x.at, 1, work->x.pitch);
    if (!is_wanted(&operands[ND_LSTSQ_S])) return;
    vreal rank = v_zero();
    for (int j = 0; j < work->order; j++)
        rank += v_select(good & is_kept(work, j), v_all(1), v_zero());
    unpack_integers(&operands[ND_LSTSQ_RANK], group, &rank);
    unpack_reals(&operands[ND_LSTSQ_RESIDUALS], group, work->residuals);
    write_singular_values(&operands[ND_LSTSQ_S], group, &work->svd.band, work->scale, validity);
}

static void mend_values(const fit_work *work, const nd_call *call, nd_group group, vmask lanes,
                        void *scratch) {
    if (!m_any(lanes)) return;
    const nd_operand *a = &call->operands[ND_LSTSQ_A];
    nd_operand svd[ND_MAX_OPERANDS] = {[ND_SVD_A] = work->is_wide ? nd_transposed(*a) : *a,
                                       [ND_SVD_S] = call->operands[ND_LSTSQ_S]};
    mend_svd(svd, group, lanes, scratch);
}

static void fit_kernel(const nd_call *call, nd_group group, void *scratch) {
    fit_work work;
    take_fit_work(&(arena){scratch, 0}, call, &work);
    vmask good = reduce_to_triangle(&work, call, group), has_full_rank;
    triangle_norms squares = bound_norms(&work);
    bool wants_values = is_wanted(&call->operands[ND_LSTSQ_S]);
    if (wants_values) {
        good &= decompose_triangle(&work, false);
        has_full_rank = is_kept(&work, work.order - 1);
    } else {
        has_full_rank = prove_full_rank(&work, squares, good);
    }
    vmask in_doubt = good & ~has_full_rank;
    if (m_any(in_doubt)) {
        if (nd_fit_weighs_columns(call)) {
            nd_simd_hand_back(call); /* the core settles those in double precision */
            return;
        }
        good &= has_full_rank | decompose_triangle(&work, true);
    }
    unlift_triangle(&work);
    reduce_sides(&work, call, group, squares.own * squares.inverse);
    if (m_any(in_doubt)) find_shortest(&work, in_doubt);
    solve_reduced(&work, in_doubt);
    write_fit(&work, call, group, good);
    if (wants_values)
        mend_values(&work, call, group, good & has_small_value(&work.svd.band), scratch);
}

#endif
