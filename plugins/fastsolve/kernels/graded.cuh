/* Eigh and the SVD of graded matrices: those with rows or columns far smaller than the rest. The
 * quick kernels may lose their small values, so Jacobi's rotations solve such a matrix again, in a
 * form that squares no element at its own size. This is rare, so the loops stay rolled. */
#pragma once

#include "jacobi.cuh"
#include "lines.cuh"
#include "phases.cuh"

constexpr int GRADED_EXPONENT = SINGLE ? -20 : -40;
constexpr real LEAST_NORMAL = SINGLE ? 0x1p-126 : 0x1p-1022;

/* The group's matrix in global memory, with zeros around it. */
template <bool HERMITIAN> struct graded_matrix {
    const lines rows;
    bool is_graded = false;
    int largest = 0;

    /* The first test is on the values that were found, and allows for their rounding errors. */
    ND_INLINE graded_matrix(const lane_group &g, const operand &a, real value, bool failed)
        : rows(rows_of(g, a)) {
        int small = g.largest(magnitude(value)) - ((-GRADED_EXPONENT - 4) << FRACTION_BITS);
        bool in_doubt = g.vote(g.lane < a.columns && magnitude(value) < small) && !failed;
        if (any_in_warp(in_doubt)) is_graded = has_small_lines(g) && in_doubt;
    }

    ND_INLINE scalar at(int i, int j) const {
        if (i >= rows.count || j >= rows.length) return 0;
        bool mirrors = HERMITIAN && j > i;
        scalar x = read_global(rows.data + (long long)(mirrors ? j : i) * rows.line_stride +
                               (long long)(mirrors ? i : j) * rows.stride);
        return mirrors ? conjugate(x) : HERMITIAN && i == j ? scalar(real_part(x)) : x;
    }

    /* Whether the least row is far under the largest, or the least column is once the rows are made
     * alike, or the two together. A small element among large ones does not count. */
    ND_INLINE bool has_small_lines(const lane_group &g) {
        int row = 0, column = 0;
#pragma unroll 1
        for (int j = 0; j < rows.length; j++) row = max(row, magnitude(at(g.lane, j)));
#pragma unroll 1
        for (int i = 0; i < rows.count; i++)
            column = max(column, magnitude(at(i, g.lane) * g.from(i, scaling(row).in())));
        largest = g.largest(row);
        int rows_apart = g.largest(row ? (largest - row) >> FRACTION_BITS : 0);
        int columns_apart = g.largest(column ? BIAS - (column >> FRACTION_BITS) : 0);
        return rows_apart + columns_apart > -GRADED_EXPONENT;
    }

    /* To near overflow, which leaves the small elements the whole range. */
    ND_INLINE scaling scale() const { return scaling(largest - ((BIAS - 16) << FRACTION_BITS)); }
};

/* Calls turn(partner) for each pair of the first `count` lanes, until it returns false for all. A
 * lane that waits is its own partner. The order has the effect of going row by row, which keeps
 * more digits of a graded matrix than one where no lane waits. */
template <class F> ND_INLINE void sweep_pairs(int lane, int count, F turn) {
    bool again = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && any_in_warp(again); sweep++) {
        again = false;
#pragma unroll 1
        for (int sum = 1; sum < 2 * count - 2; sum++)
            again |= turn(lane < count && lane <= sum && sum - lane < count ? sum - lane : lane);
    }
}

/* As tangent_for, given numbers of any size. */
ND_INLINE scalar scaled_tangent(real gap, scalar product, bool is_second, bool active) {
    real in = scaling(max(magnitude(gap), magnitude(product))).in();
    return tangent_for(gap * in, product * in, square_of(product * in), is_second, active);
}

/* These two turn a line with its partner's, and leave it exactly as it was unless `active`. */
ND_INLINE void turn_registers(const lane_group &g, rotation turn, line &x, int partner,
                              bool active) {
#pragma unroll
    for (int j = 0; j < N; j++) {
        scalar turned = turn.apply(x[j], g.from(partner, x[j]));
        if (active) x[j] = turned;
    }
}

ND_INLINE void turn_tile(const lane_group &g, rotation turn, int first, int step, int count,
                         int partner, bool active) {
#pragma unroll 1
    for (int j = 0; j < count; j++) {
        scalar own = active ? g.tile[first + j * step] : 0;
        scalar turned = turn.apply(own, g.from(partner, own));
        if (active) g.tile[first + j * step] = turned;
    }
}

/* Row i of the tile is column i of the matrix. */
ND_INLINE bool clear_coupling(const lane_group &g, int n, int partner, line &vector,
                              bool is_graded) {
    bool is_pair = is_graded && partner != g.lane, is_second = partner < g.lane;
    scalar coupling = is_pair ? g.row(max(g.lane, partner))[min(g.lane, partner)] : 0;
    if (is_second) coupling = conjugate(coupling);
    real own = is_pair ? real_part(g.row(g.lane)[g.lane]) : 0, other = g.from(partner, own);
    real negligible = sqrt(fabs(own)) * sqrt(fabs(other)) * ROUNDOFF;
    bool active = part_sum(coupling) > fmax(negligible, LEAST_NORMAL);
    scalar tangent = scaled_tangent((other - own) / 2, coupling, is_second, active);
    rotation turn = rotation_for(tangent);
    if (VECTORS) turn_registers(g, turn, vector, partner, active);
    __syncwarp();
    turn_tile(g, turn, g.lane * PITCH, 1, n, partner, active);
    __syncwarp();
    turn_tile(g, {conjugate(turn.sine), conjugate(turn.half_tangent)}, g.lane, PITCH, n, partner,
              active);
    __syncwarp();
    if (is_pair) {
        g.row(g.lane)[g.lane] = real_part(fma(-tangent, coupling, scalar(own)));
        g.row(g.lane)[partner] = 0;
    }
    __syncwarp();
    return active;
}

/* If the matrix is graded, this replaces the lane's eigenvalue, its unit and its vector. */
ND_INLINE void mend_eigh(const lane_group &g, const operand &a, bool failed, real &value,
                         real &unit, line &vector) {
    const graded_matrix<true> matrix(g, a, value, failed);
    if (!any_in_warp(matrix.is_graded)) return;
    bool has_column = matrix.is_graded && g.lane < a.rows;
    __syncwarp();
#pragma unroll 1
    for (int i = 0; has_column && i < a.rows; i++)
        g.row(g.lane)[i] = matrix.at(i, g.lane) * matrix.scale().in();
    __syncwarp();
    if (VECTORS && matrix.is_graded) set_unit_vector(vector, g.lane);
    sweep_pairs(g.lane, a.rows, [&](int partner) {
        return clear_coupling(g, a.rows, partner, vector, matrix.is_graded);
    });
    if (!has_column) return;
    value = real_part(g.row(g.lane)[g.lane]);
    unit = matrix.scale().out();
}

/* Row i of the tile is column i of V. */
ND_INLINE bool make_orthogonal(const lane_group &g, int n, int partner, line &x, bool is_graded) {
    scaling scale(magnitude(x));
    product_sum<scalar> sum;
    real square = 0;
#pragma unroll
    for (int j = 0; j < N; j++) {
        scalar own = x[j] * scale.in();
        sum.add(j, own, g.from(partner, own));
        square = add_square(square, own);
    }
    real other_in = g.from(partner, scale.in());
    bool active = square_of(sum.total()) > ORTHOGONAL * (square * g.from(partner, square));

    /* The products are brought to the scale of the larger column. */
    real share = fmin(scale.in(), other_in) * scale.out();
    scalar product = sum.total() * (share * g.from(partner, share));
    square = square * share * share;
    active = active && is_graded && partner != g.lane && part_sum(product) > LEAST_NORMAL &&
             fmax(scale.in(), other_in) < ROUNDOFF / LEAST_NORMAL;
    real gap = (g.from(partner, square) - square) / 2;
    rotation turn = rotation_for(scaled_tangent(gap, product, partner < g.lane, active));
    turn_registers(g, turn, x, partner, active);
    if (VECTORS) turn_tile(g, turn, g.lane * PITCH, 1, n, partner, active);
    return active;
}

/* If the matrix is graded, this replaces the lane's orthogonal column, its length and its unit,
 * leaves V in the tile, and returns true. */
ND_INLINE bool mend_svd(const lane_group &g, const operand &a, bool failed, real &value, real &unit,
                        line &x) {
    const graded_matrix<false> matrix(g, a, value, failed);
    if (!any_in_warp(matrix.is_graded)) return false;
    __syncwarp();
    if (matrix.is_graded) {
        load_line(x, columns_of(g, a), g.lane);
        multiply(x, matrix.scale().in());
        unit = matrix.scale().out();
#pragma unroll 1
        for (int j = 0; VECTORS && g.has_line() && j < N; j++) g.row(g.lane)[j] = j == g.lane;
    }
    sweep_pairs(g.lane, a.columns, [&](int partner) {
        return make_orthogonal(g, a.columns, partner, x, matrix.is_graded);
    });
    value = length_of(x);
    return matrix.is_graded;
}

/* Stores the lane's row of V^H, and gives its column of A V the phase that goes with that. */
ND_INLINE void store_right_vector(const lane_group &g, const lines &vh, int place, line &x) {
    if (g.lane >= vh.count) return;
    const scalar *v = g.row(g.lane);
    scalar sum = 0;
#pragma unroll 1
    for (int j = 0; j < vh.length; j++) sum = fma(phase_weight(j), v[j], sum);
    scalar phase = phase_for(sum), *row = vh.data + (long long)place * vh.line_stride;
#pragma unroll 1
    for (int j = 0; g.writes && j < vh.length; j++)
        write_global(element(row, vh.stride, j), conjugate(v[j] * phase));
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = x[j] * phase;
}
