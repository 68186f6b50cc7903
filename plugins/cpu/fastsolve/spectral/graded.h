/* Eigh and the SVD of graded matrices: those with rows or columns far smaller than the rest. A band
 * keeps few digits of their small values, or none. Jacobi's rotations keep them all, so they solve
 * such a matrix again, and their results replace the first. */
#ifndef ND_SIMD_GRADED_H
#define ND_SIMD_GRADED_H

#include "bands.h"
#include "qr.h"
#include "routines/lapack_form.h"
#include "vectors.h"

enum { GRADED_EXPONENT = BY_PRECISION(-20, -40), JACOBI_SWEEPS = 60 };

/* The cheap test, on a band's sorted values. It allows for their rounding errors. */
INLINE vmask has_small_value(const band *b) {
    vreal first = v_abs(b->diagonal[0]), last = v_abs(b->diagonal[b->order - 1]), least = last;
    for (int i = 0; !b->is_bidiagonal && i < b->order - 1; i++)
        least = v_min(v_abs(b->diagonal[i]), least);
    return v_less(least, v_max(first, last) * v_power_of_two(GRADED_EXPONENT + 4));
}

typedef struct graded_work {
    int rows, columns;
    block a, v;
    vreal *values, *row_scales, *column_scales;
    vscalar *phases;
    qr_work qr; /* of A, once its columns are orthogonal */
    bool with_vectors;
    vreal unit; /* that undoes the scaling of A */
} graded_work;

/* U is absent in eigh. */
INLINE graded_work take_graded_work(arena *memory, int m, int n, bool with_vectors, int u_columns) {
    graded_work work = {.rows = m, .columns = n, .with_vectors = with_vectors};
    work.qr.q = take_reflectors(memory, m, n);
    work.qr.basis = take_matrix(memory, m, u_columns);
    work.qr.diagonal = take_reals(memory, n);
    work.a = work.qr.q.vectors;
    work.v = take_matrix(memory, n, with_vectors ? n : 0);
    work.values = take_reals(memory, n);
    work.row_scales = take_reals(memory, m);
    work.column_scales = take_reals(memory, n);
    work.phases = take_scalars(memory, n);
    return work;
}

INLINE vreal scale_to_one(vreal size) { return v_inverse_power(v_power_below(size)); }

INLINE vreal least_unless_zero(vreal least, vreal size) {
    return v_select(v_is_zero(size), least, v_min(size, least));
}

/* The lanes whose least row is far under the largest, or whose least column is once the rows are
 * made alike, or the two together. A small element among large ones does not count. */
static vmask find_graded(const graded_work *work, vreal *largest) {
    vreal least_row = v_all(REAL_MAX), least_column = v_all(1);
    *largest = v_zero();
    for (int i = 0; i < work->rows; i++) {
        vreal size = v_zero();
        for (int j = 0; j < work->columns; j++)
            size = v_max(s_largest_part(column_of(work->a, j)[i]), size);
        *largest = v_max(size, *largest);
        least_row = least_unless_zero(least_row, size);
        work->row_scales[i] = scale_to_one(size);
    }
    for (int j = 0; j < work->columns; j++) {
        vreal size = v_zero();
        for (int i = 0; i < work->rows; i++)
            size = v_max(s_largest_part(column_of(work->a, j)[i]) * work->row_scales[i], size);
        least_column = least_unless_zero(least_column, size);
    }
    return v_less(least_row * scale_to_one(*largest) * least_column,
                  v_power_of_two(GRADED_EXPONENT));
}

/* Narrows `lanes` to the graded ones, and makes the others zeros. No element is squared at its own
 * size, so the largest may be near overflow, which leaves the small ones the whole range. */
static bool start_jacobi(graded_work *work, vmask *lanes) {
    vreal largest;
    *lanes &= find_graded(work, &largest);
    if (!m_any(*lanes)) return false;
    vreal in = v_min(scale_to_one(largest) * v_power_of_two(BIAS - 16), v_power_of_two(BIAS - 1));
    work->unit = v_inverse_power(in);
    for (int j = 0; j < work->columns; j++) {
        vscalar *x = column_of(work->a, j);
        for (int i = 0; i < work->rows; i++) x[i] = s_select(*lanes, s_scale(x[i], in), s_zero());
        if (!work->with_vectors) continue;
        clear(column_of(work->v, j), work->columns);
        column_of(work->v, j)[j] = s_one();
    }
    return true;
}

/* Of the rotation that makes a Hermitian 2 x 2 diagonal. `gap` is half its second diagonal element
 * less its first. */
INLINE vscalar jacobi_tangent(vreal gap, vscalar coupling, vmask active) {
    vreal in = scale_to_one(v_max(v_abs(gap), s_largest_part(coupling)));
    gap *= in;
    coupling = s_scale(coupling, in);
    vreal root = v_copysign(v_sqrt(s_add_square(coupling, gap * gap)), gap);
    return s_select(active, s_scale(coupling, 1 / (gap + root)), s_zero());
}

/* Turns columns p and q of A and of V, in Rutishauser's form, where a small rotation makes a small
 * rounding error. */
OUT_OF_LINE void rotate_columns(const graded_work *work, int p, int q, vscalar tangent) {
    vreal secant = v_sqrt(s_add_square(tangent, v_all(1)));
    vscalar sine = s_scale(tangent, 1 / secant), half = s_scale(tangent, 1 / (1 + secant));
    for (int side = 0; side <= work->with_vectors; side++) {
        block a = side ? work->v : work->a;
        vscalar *x = column_of(a, p), *y = column_of(a, q);
        for (int i = 0, rows = side ? work->columns : work->rows; i < rows; i++) {
            vscalar first = x[i], second = y[i];
            x[i] = s_fnma(s_conj(sine), s_fma(half, first, second), first);
            y[i] = s_fma(sine, s_fnma(s_conj(half), second, first), second);
        }
    }
}

/* These two take one pair of columns, and return the lanes that they turned. */
static vmask clear_coupling(const graded_work *work, int p, int q) {
    vscalar *x = column_of(work->a, p), *y = column_of(work->a, q), coupling = y[p];
    vreal first = s_real(x[p]), second = s_real(y[q]);
    vreal negligible = v_sqrt(v_abs(first)) * v_sqrt(v_abs(second)) * (REAL_EPSILON / 2);
    vmask active = v_less(v_max(negligible, v_all(REAL_MIN)), s_largest_part(coupling));
    if (!m_any(active)) return active;
    vscalar tangent = jacobi_tangent((second - first) / 2, coupling, active);
    vreal moved = s_real(s_conj_fma(tangent, coupling, s_zero()));
    rotate_columns(work, p, q, tangent);
    x[p] = s_from_real(first - moved);
    y[q] = s_from_real(second + moved);
    y[p] = s_select(active, s_zero(), coupling);
    x[q] = s_conj(y[p]);
    for (int j = 0; j < work->columns; j++) {
        column_of(work->a, j)[p] = s_conj(x[j]);
        column_of(work->a, j)[q] = s_conj(y[j]);
    }
    return active;
}

INLINE void measure_column(const graded_work *work, int j) {
    work->column_scales[j] = scale_to_one(largest_of_column(column_of(work->a, j), work->rows));
}

static vmask make_orthogonal(const graded_work *work, int p, int q) {
    const vscalar *x = column_of(work->a, p), *y = column_of(work->a, q);
    vreal x_in = work->column_scales[p], y_in = work->column_scales[q];
    vreal x_square = v_zero(), y_square = v_zero();
    vscalar product = s_zero();
    for (int i = 0; i < work->rows; i++) {
        vscalar first = s_scale(x[i], x_in), second = s_scale(y[i], y_in);
        x_square = s_add_square(first, x_square);
        y_square = s_add_square(second, y_square);
        product = s_conj_fma(first, second, product);
    }
    /* The products are brought to the scale of the larger column. */
    vreal in = v_min(x_in, y_in);
    vreal x_share = in * v_inverse_power(x_in), y_share = in * v_inverse_power(y_in);
    vreal gap = (y_square * y_share * y_share - x_square * x_share * x_share) / 2;
    vscalar coupling = s_scale(product, x_share * y_share);
    real tolerance = (real)(work->rows + 2) * REAL_EPSILON * REAL_EPSILON;
    vmask active = v_less(x_square * y_square * tolerance, s_square(product)) &
                   v_less(v_all(REAL_MIN), s_largest_part(coupling)) &
                   v_less(v_max(x_in, y_in), v_all(REAL_EPSILON / REAL_MIN));
    if (!m_any(active)) return active;
    rotate_columns(work, p, q, jacobi_tangent(gap, coupling, active));
    measure_column(work, p);
    measure_column(work, q);
    return active;
}

/* Returns the lanes that have converged. */
static vmask sweep_pairs(const graded_work *work, vmask (*turn)(const graded_work *, int, int)) {
    vmask turned = m_none();
    for (int sweeps = 0; sweeps < JACOBI_SWEEPS + work->columns; sweeps++) {
        turned = m_none();
        for (int p = 0; p < work->columns; p++)
            for (int q = p + 1; q < work->columns; q++) turned |= turn(work, p, q);
        if (!m_any(turned)) break;
    }
    return (vmask)~turned;
}

/* Copies the first `parts` reals of each element, in these lanes alone. The pitch counts vreals. */
static void unpack_lanes(const nd_operand *to, nd_group group, vmask lanes, const vreal *from,
                         ptrdiff_t pitch, int parts) {
    for (int lane = 0; lane < group.count; lane++) {
        if (!(m_bits(lanes) >> lane & 1)) continue;
        real *matrix = (real *)to->data + (group.first + lane) * to->batch_stride * parts;
        for (int64_t j = 0; j < to->columns; j++)
            for (int64_t i = 0; i < to->rows; i++)
                for (int part = 0; part < parts; part++)
                    matrix[(i * to->row_stride + j * to->column_stride) * parts + part] =
                        from[j * pitch + i * parts + part][lane] + 0; /* never -0 */
    }
}

INLINE void unpack_matrix_lanes(const nd_operand *to, nd_group group, vmask lanes, block from) {
    unpack_lanes(to, group, lanes, (const vreal *)from.at, from.pitch * PARTS, PARTS);
}

INLINE basis as_basis(block a, int rows) {
    return (basis){.at = (vreal *)a.at, .pitch = a.pitch * PARTS, .order = rows * PARTS};
}

/* Sorts the values, and with them the columns of V and, in an SVD, those of A. */
static void sort_columns(const graded_work *work, bool is_svd) {
    int n = work->columns;
    band all = {.diagonal = work->values, .order = n, .is_bidiagonal = is_svd};
    if (is_svd) all.bases[all.basis_count++] = as_basis(work->a, work->rows);
    if (work->with_vectors) all.bases[all.basis_count++] = as_basis(work->v, n);
    sort_values(&all);
}

static void finish_jacobi(const graded_work *work, bool is_svd) {
    sort_columns(work, is_svd);
    for (int j = 0; j < work->columns; j++) work->values[j] *= work->unit;
    if (work->with_vectors) fix_phases(work->v, work->columns, v_all(1), work->phases);
}

/* `lanes` are finite. The scratch memory is that of take_graded_work. */
OUT_OF_LINE void mend_eigh(const nd_operand *operands, nd_group group, vmask lanes, void *scratch) {
    int n = (int)operands[ND_EIGH_A].rows;
    graded_work work =
        take_graded_work(&(arena){scratch, 0}, n, n, is_wanted(&operands[ND_EIGH_VECTORS]), 0);
    pack_group(work.a.at, 1, work.a.pitch, &operands[ND_EIGH_A], group);
    for (int j = 0; j < n; j++) {
        vscalar *x = column_of(work.a, j);
        for (int i = 0; i < j; i++) x[i] = s_conj(column_of(work.a, i)[j]);
        x[j] = s_from_real(s_real(x[j]));
    }
    if (!start_jacobi(&work, &lanes)) return;
    lanes &= sweep_pairs(&work, clear_coupling);
    for (int j = 0; j < n; j++) work.values[j] = s_real(column_of(work.a, j)[j]);
    finish_jacobi(&work, false);
    unpack_lanes(&operands[ND_EIGH_VALUES], group, lanes, work.values, 0, 1);
    if (work.with_vectors) unpack_matrix_lanes(&operands[ND_EIGH_VECTORS], group, lanes, work.v);
}

/* The same for the operands of an SVD. U is the Q of the orthogonal columns, and so is orthonormal
 * at any rank. */
OUT_OF_LINE void mend_svd(const nd_operand *operands, nd_group group, vmask lanes, void *scratch) {
    const nd_operand *a = &operands[ND_SVD_A], *u = &operands[ND_SVD_U];
    int m = (int)a->rows, n = (int)a->columns, u_columns = is_wanted(u) ? (int)u->columns : 0;
    graded_work work = take_graded_work(&(arena){scratch, 0}, m, n, is_wanted(u), u_columns);
    pack_group(work.a.at, 1, work.a.pitch, a, group);
    if (!start_jacobi(&work, &lanes)) return;
    /* With the large columns first, it takes far fewer sweeps. */
    for (int j = 0; j < n; j++) work.values[j] = largest_of_column(column_of(work.a, j), m);
    sort_columns(&work, true);
    for (int j = 0; j < n; j++) work.column_scales[j] = scale_to_one(work.values[j]);
    lanes &= sweep_pairs(&work, make_orthogonal);
    for (int j = 0; j < n; j++) {
        vreal out = scale_column(column_of(work.a, j), m).out;
        work.values[j] = v_sqrt(sum_of_squares(column_of(work.a, j), m)) * out * out;
    }
    finish_jacobi(&work, true);
    unpack_lanes(&operands[ND_SVD_S], group, lanes, work.values, 0, 1);
    if (!work.with_vectors) return;

    nd_operand conjugate_v = nd_transposed(operands[ND_SVD_VH]);
    conjugate(work.v, n, n);
    unpack_matrix_lanes(&conjugate_v, group, lanes, work.v);
    for (int j = 0; j < n; j++) {
        vscalar *x = column_of(work.a, j);
        for (int i = 0; i < m; i++) x[i] = s_mul(x[i], work.phases[j]);
    }
    triangulate(&work.qr.q, n, work.qr.diagonal);
    form_q(&work.qr, u_columns);
    unpack_matrix_lanes(u, group, lanes, work.qr.basis);
}

#endif
