/* Householder's reflectors, in LAPACK's form H = I - tau v v^H, for a matrix in each lane. */
#ifndef ND_SIMD_REFLECTORS_H
#define ND_SIMD_REFLECTORS_H

#include "workspace.h"

/* So many columns share each load of a reflector. */
enum { PANEL = 4 / PARTS };

/* The rounding errors of equal terms add up, and would make dependent columns look independent. So
 * a longer sum than this is the sum of its halves. */
enum { LONGEST_SUM = 32 };

/* Q is H(0) H(1) ... The vector of H(k) is column k from row k on, and starts with a stored 1. */
typedef struct reflectors {
    block vectors;
    vscalar *taus;
    int rows, count;
} reflectors;

/* With room for a whole matrix, whose place the reflectors take. */
INLINE reflectors take_reflectors(arena *memory, int rows, int columns) {
    block vectors = take_matrix(memory, rows, columns);
    return (reflectors){vectors, take_scalars(memory, columns), rows, smaller(rows, columns)};
}

static vreal sum_of_squares(const vscalar *x, int rows) {
    if (rows > 2 * LONGEST_SUM)
        return sum_of_squares(x, rows / 2) + sum_of_squares(x + rows / 2, rows - rows / 2);
    vreal sum = v_zero(), other = v_zero();
    for (int i = 0; i < rows; i++) {
        vreal next = s_add_square(x[i], other);
        other = sum;
        sum = next;
    }
    return sum + other;
}

/* Of all that a reflector clears. */
INLINE vreal square_of_rest(const vscalar *x, int rows) {
    vreal rest = sum_of_squares(x + 1, rows - 1);
    return ND_COMPLEX ? v_fma(s_imag(x[0]), s_imag(x[0]), rest) : rest;
}

/* Turns x into the vector of the H for which H^H x is a real number and then zeros, and returns
 * that number. The vector is `ratio` times x less the number. In the lanes that are `needless`, H
 * is the identity. */
INLINE vreal aim_reflector(vscalar *x, int rows, vreal rest, vmask needless, vscalar *tau,
                           vscalar *ratio) {
    vscalar first = x[0];
    vreal lead = s_real(first);
    x[0] = s_one();
    if (!ND_COMPLEX && rows == 1) {
        *tau = *ratio = s_zero();
        return lead;
    }
    vreal length = v_copysign(v_sqrt(v_fma(lead, lead, rest)), lead);
    vscalar head = s_make(lead + length, s_imag(first));
    vscalar factor = s_select(needless, s_zero(), s_reciprocal(head));
    for (int i = 1; i < rows; i++) x[i] = s_mul(x[i], factor);
    *ratio = factor;
    *tau = s_select(needless, s_zero(), s_make(s_real(head) / length, s_imag(head) / length));
    return v_select(needless, lead, -length);
}

/* The same, where what is too small to square counts as 0. */
OUT_OF_LINE vreal make_reflector(vscalar *x, int rows, vscalar *tau, vscalar *ratio) {
    vreal rest = rows > 1 || ND_COMPLEX ? square_of_rest(x, rows) : v_zero();
    return aim_reflector(x, rows, rest, v_less(rest, v_all(LEAST_SQUARE)), tau, ratio);
}

/* The same, but it scales such a column up. R may have nothing larger in its later rows. */
OUT_OF_LINE vreal make_exact_reflector(vscalar *x, int rows, vscalar *tau) {
    vscalar ratio;
    if (!ND_COMPLEX && rows == 1) return make_reflector(x, rows, tau, &ratio);
    vreal rest = square_of_rest(x, rows), unit = v_all(1);
    vmask needless = v_less(rest, v_all(LEAST_SQUARE));
    if (m_any(needless)) {
        vreal tail = v_max(largest_of_column(x + 1, rows - 1), v_abs(s_imag(x[0])));
        vmask faint = needless & v_less(v_all(REAL_MIN), tail);
        unit = v_select(faint, v_power_below(v_max(tail, v_abs(s_real(x[0])))), unit);
        for (int i = 0; i < rows; i++) x[i] = s_scale(x[i], v_inverse_power(unit));
        rest = square_of_rest(x, rows);
        needless &= ~faint;
    }
    return aim_reflector(x, rows, rest, needless, tau, &ratio) * unit;
}

/* One pass over some columns finishes one reflection and begins the next: column j loses
 * weights[j] times `last`, and then sums[j] is its product with `next`. */
INLINE void short_pass(int width, block x, int rows, const vscalar *last, const vscalar *weights,
                       const vscalar *next, vscalar *sums) {
    vscalar weight[PANEL], sum[PANEL], other = s_zero();
    UNROLLED for (int j = 0; j < width; j++) {
        weight[j] = weights[j];
        sum[j] = s_zero();
    }
    for (int i = 0; i < rows; i++) {
        vscalar v = last[i], u = next[i];
        UNROLLED for (int j = 0; j < width; j++) {
            vscalar element = s_fnma(v, weight[j], column_of(x, j)[i]);
            column_of(x, j)[i] = element;
            /* A lone column alternates between two sums, so as not to wait for either. */
            vscalar total = s_conj_fma(u, element, width == 1 ? other : sum[j]);
            other = sum[j];
            sum[j] = total;
        }
    }
    if (width == 1) sum[0] = s_add(sum[0], other);
    UNROLLED for (int j = 0; j < width; j++) sums[j] = sum[j];
}

OUT_OF_LINE void long_pass(int width, block x, int rows, const vscalar *last,
                           const vscalar *weights, const vscalar *next, vscalar *sums) {
    if (rows > LONGEST_SUM) {
        int half = rows / 2;
        vscalar more[PANEL];
        long_pass(width, x, half, last, weights, next, sums);
        long_pass(width, block_from(x, half, 0), rows - half, last + half, weights, next + half,
                  more);
        for (int j = 0; j < width; j++) sums[j] = s_add(sums[j], more[j]);
    } else if (width == 1) {
        short_pass(1, x, rows, last, weights, next, sums);
    } else {
        short_pass(PANEL, x, rows, last, weights, next, sums);
    }
}

/* The width is PANEL or 1. The copies let the caller's arrays stay in registers. */
INLINE void update_and_project(int width, block x, int rows, const vscalar *last,
                               const vscalar *weights, const vscalar *next, vscalar *sums) {
    if (rows <= LONGEST_SUM) {
        short_pass(width, x, rows, last, weights, next, sums);
        return;
    }
    vscalar given[PANEL] = {0}, found[PANEL];
    UNROLLED for (int j = 0; j < width; j++) given[j] = weights[j];
    long_pass(width, x, rows, last, given, next, found);
    UNROLLED for (int j = 0; j < width; j++) sums[j] = found[j];
}

INLINE void reflect_panel(int width, const reflectors *q, int first, int end, bool adjoint,
                          block x) {
    vscalar weights[PANEL], sums[PANEL];
    UNROLLED for (int j = 0; j < width; j++) weights[j] = s_zero();
    int last = adjoint ? first : end - 1, next = last;
    for (int left = end - first;; left--) {
        /* The two vectors share all their rows but the one where the longer has its 1. */
        int top = larger(last, next);
        update_and_project(width, block_from(x, top, 0), q->rows - top,
                           column_of(q->vectors, last) + top, weights,
                           column_of(q->vectors, next) + top, sums);
        vscalar tau = adjoint ? s_conj(q->taus[next]) : q->taus[next];
        UNROLLED for (int j = 0; j < width; j++) {
            vscalar *column = column_of(x, j);
            if (last < next) column[last] = s_sub(column[last], weights[j]);
            weights[j] = s_mul(tau, next < last ? s_add(sums[j], column[next]) : sums[j]);
        }
        if (left == 0) return;
        last = next;
        if (left > 1) next += adjoint ? 1 : -1;
    }
}

/* Multiplies x by H(first) ... H(end - 1), or by the adjoint of that. A panel stays in the nearest
 * cache while the reflectors stream past it. */
OUT_OF_LINE void reflect_range(const reflectors *q, int first, int end, bool adjoint, block x,
                               int columns) {
    if (first >= end) return;
    int j = 0;
    for (; j + PANEL <= columns; j += PANEL)
        reflect_panel(PANEL, q, first, end, adjoint, block_from(x, 0, j));
    for (; j < columns; j++) reflect_panel(1, q, first, end, adjoint, block_from(x, 0, j));
}

/* The same by the whole of Q, for an x of these rows. A smaller Q acts on the last of them. */
INLINE void reflect(const reflectors *q, bool adjoint, block x, int rows, int columns) {
    reflect_range(q, 0, q->count, adjoint, block_from(x, rows - q->rows, 0), columns);
}

/* The QR factorisation of `q->vectors`, which keeps what R has above its diagonal. */
OUT_OF_LINE void triangulate(const reflectors *q, int columns, vreal *diagonal) {
    for (int first = 0; first < q->count; first += PANEL) {
        int end = smaller(first + PANEL, q->count);
        reflect_range(q, 0, first, true, block_from(q->vectors, 0, first), end - first);
        for (int k = first; k < end; k++) {
            reflect_range(q, first, k, true, block_from(q->vectors, 0, k), 1);
            diagonal[k] =
                make_exact_reflector(column_of(q->vectors, k) + k, q->rows - k, &q->taus[k]);
        }
    }
    if (columns > q->count)
        reflect(q, true, block_from(q->vectors, 0, q->count), q->rows, columns - q->count);
}

#endif
