/* The general eigenproblem. After the Schur form, lane j finds value j and its vector by itself, in
 * complex arithmetic. For a real matrix that gives exactly real and exactly conjugate results,
 * since every step treats a number and its conjugate alike. */
#pragma once

#include "balancing.cuh"
#include "phases.cuh"
#include "schur.cuh"

constexpr int RESIDUAL_TOLERANCE = 4; /* times n, epsilon and the matrix's Frobenius norm */

/* The rows of a diagonal block, which has one or two. */
struct block_rows {
    int first, last;
};

ND_INLINE block_rows block_around(const square<scalar> &h, int k, int n) {
    return {k - (k > 0 && !is_zero(h[k][k - 1])), k + (k + 1 < n && !is_zero(h[k + 1][k]))};
}

/* Returns eigenvalue j, and puts its vector within its own block into x. */
ND_INLINE complex start_vector(complex *x, const square<scalar> &h, block_rows own, int j) {
    int k = own.first;
    for (int i = 0; i < k; i++) x[i] = 0;
    x[k] = 1;
    if (k == own.last) return h[j][j];
    block_spectrum block = spectrum_at(h, k);
    x[k] = block.gap;
    x[k + 1] = h[k + 1][k];
    if (j == k) return block.first;
    if (block.is_conjugate) {
        x[k] = conjugate(block.gap);
    } else if (!is_zero(block.gap) || !is_zero(h[k][k + 1])) {
        x[k] = h[k][k + 1];
        x[k + 1] = -block.gap;
    }
    return block.second;
}

/* Brings the elements of a block to about 1, and scales the others alike, up to `last`. */
ND_INLINE void rescale(complex *x, block_rows newest, int last, bool may_grow) {
    scaling scale(max(magnitude(x[newest.first]), magnitude(x[newest.last])));
    if (scale.exponent <= 0 && !may_grow) return;
    for (int i = 0; i <= last; i++) x[i] = x[i] * scale.in();
}

ND_INLINE complex inverse_of_at_least(complex pivot, real least) {
    return inverse_of(part_sum(pivot) < least ? complex(least) : pivot);
}

/* Solves with a block of order 2, less `value` on its diagonal, by complete pivoting. */
ND_INLINE void solve_block(complex *x, const square<scalar> &h, int k, complex value, real least) {
    auto at = [&](int i, int j) {
        complex element = h[k + i][k + j];
        return i == j ? element - value : element;
    };
    int row = 0, column = 0;
    for (int i = 1; i < 4; i++)
        if (part_sum(at(i / 2, i % 2)) > part_sum(at(row, column))) row = i / 2, column = i % 2;
    complex inverse = inverse_of_at_least(at(row, column), least);
    complex multiplier = at(1 - row, column) * inverse, beside = at(row, 1 - column);
    complex side = x[k + row], other_side = x[k + 1 - row] - multiplier * side;
    complex other =
        other_side * inverse_of_at_least(at(1 - row, 1 - column) - multiplier * beside, least);
    x[k + 1 - column] = other;
    x[k + column] = side * inverse - beside * inverse * other;
}

/* Solves with h less `value` for the elements before `own`, where x holds the right-hand side. No
 * pivot is less than NEGLIGIBLE, and x is kept near 1, so nothing overflows. A pivot that is raised
 * changes the matrix by no more than rounding, and gives a defective one its vectors. */
ND_INLINE void substitute(complex *x, const square<scalar> &h, block_rows own, complex value) {
    real least = fmax(EPSILON * part_sum(value), NEGLIGIBLE);
    for (block_rows rows = own; rows.first > 0;) {
        int known = rows.first;
        rows = block_around(h, known - 1, known);
        for (int i = rows.first; i < known; i++) {
            complex sum = 0;
            for (int j = known; j <= own.last; j++) sum = fma(h[i][j], x[j], sum);
            x[i] = x[i] - sum;
        }
        int k = rows.first;
        if (k == rows.last)
            x[k] = x[k] * inverse_of_at_least(complex(h[k][k]) - value, least);
        else
            solve_block(x, h, k, value, least);
        rescale(x, rows, own.last, false);
    }
}

/* Column j of `room.vectors` becomes z x with the balancing undone, of length 1 and in phase. */
ND_INLINE void finish_vector(const matrix_group &g, eig_room &room, const complex *x, int last,
                             int exponent) {
    int top = NO_EXPONENT;
    for (int i = 0; i < g.n; i++) {
        complex sum = 0;
        for (int j = 0; j <= last; j++) sum = fma(room.z[i][j], x[j], sum);
        room.vectors[i][g.lane] = sum;
        top = max(top, exponent_of(sum) + g.from(i, exponent));
    }
    real squares = 0;
    complex weighted = 0;
    for (int i = 0; i < g.n; i++) {
        complex &element = room.vectors[i][g.lane];
        element = shifted(element, g.from(i, exponent) - top);
        squares = add_square(squares, element);
        weighted = fma(phase_weight(i), element, weighted);
    }
    complex phase = square_of(weighted) > LEAST_SQUARE ? conjugate(sign_of(weighted)) : complex(1);
    complex factor = phase / sqrt(squares);
    for (int i = 0; i < g.n; i++) room.vectors[i][g.lane] = room.vectors[i][g.lane] * factor;
}

template <class T> ND_INLINE T *element_of(const operand &x, long long matrix, int i, int j) {
    return (T *)x.data + matrix * x.batch_stride + (long long)i * x.row_stride +
           (long long)j * x.column_stride;
}

ND_INLINE void write_result(const operand &x, long long matrix, int i, int j, complex value) {
    complex no_minus_zero = value + complex(0, 0);
    write_global(element_of<complex>(x, matrix, i, j), no_minus_zero);
}

/* Whether the lane's vector fails to fit the caller's matrix. `value` is in units of 2^unit. */
ND_INLINE bool has_large_residual(const matrix_group &g, eig_room &room, own_row a, complex value,
                                  int unit) {
    int top = largest_exponent(g, a);
    for (int j = 0; j < g.n && g.has_line(); j++) room.z[g.lane][j] = shifted(a[j], -top);
    g.sync();
    real misses = 0, squares = 0, tolerance = RESIDUAL_TOLERANCE * g.n * EPSILON;
    for (int i = 0; i < g.n; i++) {
        complex miss = -shifted(value, unit - top) * room.vectors[i][g.lane];
        for (int j = 0; j < g.n; j++) {
            miss = fma(room.z[i][j], room.vectors[j][g.lane], miss);
            squares = add_square(squares, room.z[i][j]);
        }
        misses = add_square(misses, miss);
    }
    return g.has_line() && misses > tolerance * tolerance * squares;
}

/* False if the matrix is not finite or did not converge. Undoing the balancing can magnify the
 * errors of a vector. Such a one is found again in a second pass, by a step of inverse iteration
 * with the matrix as it was given. */
ND_INLINE bool find_eigenpairs(const matrix_group &g, eig_room &room, const parameters &p,
                               long long matrix) {
    const operand &a = p.operands[0], &values = p.operands[1], &vectors = p.operands[2];
    own_row row = {element_of<const scalar>(a, matrix, min(g.lane, g.n - 1), 0), a.column_stride};
    int largest = 0;
    for (int j = 0; j < g.n; j++) largest = max(largest, magnitude(row[j]));
    if (g.vote(largest >= NOT_FINITE)) return false;

    placement mine = find_blocks(g, row);
    int exponent = find_exponents(g, room.sizes, row, mine.block), value_unit = 0;
    complex x[N], value = 0;
    unsigned wanted = g.vote(g.has_line());
    for (bool is_first = true; wanted; is_first = false, exponent = 0) {
        int unit = load_balanced(g, room, row, mine.place, exponent);
        reduce_to_hessenberg(g, room, vectors.data);
        if (!reduce_to_schur(g, room, vectors.data)) return false;
        block_rows own = {0, -1};
        if (is_first) {
            if (g.has_line()) {
                own = block_around(room.h, g.lane, g.n);
                value = start_vector(x, room.h, own, g.lane);
                rescale(x, own, own.last, true);
            }
            value_unit = unit;
            /* A block of one element is an eigenvalue, however small beside the others. */
            complex found = shifted(g.from(mine.place, value), unit);
            if (__popc(mine.block) == 1) found = row[min(g.lane, g.n - 1)];
            if (g.has_line()) write_result(values, matrix, mine.place, 0, found);
            if (!vectors.data) return true;
        } else if (wanted >> g.lane & 1) {
            own = {g.n, g.n - 1};
            for (int i = 0; i < g.n; i++) x[i] = phase_weight(i);
        }
        substitute(x, room.h, own, shifted(value, value_unit - unit));
        g.sync();
        finish_vector(g, room, x, own.last, exponent);
        g.sync();
        for (int j = 0; j < g.n && g.has_line(); j++)
            if (wanted >> j & 1) write_result(vectors, matrix, g.lane, j, room.vectors[g.lane][j]);
        wanted = g.vote(exponent != 0) ? g.vote(has_large_residual(g, room, row, value, unit)) : 0;
    }
    return true;
}

/* The operands are those of ND_LAPACK_EIG. */
ND_INLINE void eig(const parameters &p) {
    __shared__ eig_room rooms[THREADS / N];
    const operand &values = p.operands[1], &vectors = p.operands[2];
    matrix_group g(p.operands[0].rows);
    long long matrix = (long long)blockIdx.x * (THREADS / N) + threadIdx.x / N;
    if (matrix >= p.batch) return;
    bool found = find_eigenpairs(g, rooms[threadIdx.x / N], p, matrix);
    if (g.lane == 0) *element_of<int>(p.operands[3], matrix, 0, 0) = !found;
    if (found || !g.has_line()) return;
    complex mark = {not_a_number(), not_a_number()};
    write_result(values, matrix, g.lane, 0, mark);
    for (int j = 0; j < g.n && vectors.data; j++) write_result(vectors, matrix, g.lane, j, mark);
}
