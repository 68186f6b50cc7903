/* Householder's QR on tiles of columns, with LAPACK's reflectors I - tau v v^H. They are applied
 * one at a time, from registers, which is as fast as compact WY at these sizes and needs no T. */
#pragma once

#include "column_tile.cuh"

/* Adds gain (v^H x) v to the columns from FIRST on, in the rows from TOP on. */
template <int FIRST, int TOP>
ND_INLINE void reflect(group_reducer &group, tile &x, const packet *reflector, scalar gain,
                       bool spare_first = false) {
    column v = {};
    read_packets<TOP>(v, reflector);
    scalar products[WIDTH];
#pragma unroll
    for (int w = FIRST; w < WIDTH; w++) products[w] = dot(v, x[w], TOP);
    group.sum<FIRST>(products);
#pragma unroll
    for (int w = FIRST; w < WIDTH; w++)
        add_multiple(x[w], w == FIRST && spare_first ? scalar(0) : gain * products[w], v, TOP);
}

/* Reflectors `first`, `first + direction` and so on, from row `top` down. */
struct reflector_source {
    const operand &factors, &tau;
    int top, first, direction; /* forwards, they make Q^H */

    ND_INLINE int index_of(int step) const { return first + step * direction; }

    ND_INLINE streamed_column column_of(int step) const {
        int j = index_of(step);
        return {strip(factors, j, top), j - top + 1, factors.rows - top, j - top};
    }

    ND_INLINE scalar number_of(int step) const { return element_of<scalar>(tau, index_of(step)); }
    ND_INLINE scalar gain_for(scalar number) const {
        return -(direction > 0 ? conjugate(number) : number);
    }
};

/* Makes the reflector that clears the owner's column below row k, which is in the thread's rows
 * from TOP up to END. The column becomes R and v, and v is published whole. Returns tau. */
template <int TOP, int END>
ND_INLINE scalar make_reflector(group_reducer &group, column &x, int k, bool owns, packet *to) {
    real squares[2] = {};
    scalar sums[2] = {0, 0}; /* of the squares below row k, and row k itself */
#pragma unroll
    for (int i = TOP; i < DEPTH; i++) {
        if (i >= END || own_row(i) > k) squares[i % 2] = add_square(squares[i % 2], x[i]);
        if (i < END && own_row(i) == k) sums[1] = x[i];
    }
    sums[0] = squares[0] + squares[1];
    group.sum(sums);
    if (!owns) return 0;

    scalar first = sums[1];
    real rest = add_imaginary_square(real_part(sums[0]), first);
    bool needless = rest < LEAST_SQUARE;
    real square = needless ? 1 : add_square(rest, real_part(first));
    real inverse = copysign(inverse_root(square), real_part(first)), length = square * inverse;
    length = fma(fma(-length, length, square), inverse / 2, length);
    scalar head = first + length;
    scalar shrink = needless ? scalar(0) : conjugate(head) * reciprocal(square_of(head));
    scalar image = needless ? real_part(first) : -length;

    column v = {};
#pragma unroll
    for (int i = TOP; i < DEPTH; i++) {
        bool below = i >= END || own_row(i) > k;
        v[i] = below ? x[i] * shrink : scalar(real(own_row(i) == k));
        x[i] = below ? v[i] : own_row(i) == k ? image : x[i];
    }
    write_packets<TOP>(to, v);
    return needless ? scalar(0) : first * inverse + real(1);
}

/* Factors the tile's columns from those in slot W on, `steps` of them in all. A step takes one
 * barrier, since its reflector and the next lie in different halves of shared memory. */
template <int W = 0>
ND_INLINE void factor_tile(group_reducer &group, tile &x, int steps, const strip &tau,
                           scalar (&gains)[2]) {
    constexpr int TOP = CLUSTERED ? 0 : W * GROUPS / LANES;
    constexpr int END = ((W + 1) * GROUPS + LANES - 1) / LANES;
#pragma unroll 1
    for (int owner = 0, k = W * GROUPS; owner < GROUPS && k < steps; owner++, k++) {
        packet *reflector = shared_packets() + k % 2 * COLUMN_PACKETS;
        if (LANES > 32 || owner * LANES / 32 == threadIdx.x / 32) {
            scalar made = make_reflector<TOP, END>(group, x[W], k - rows_above(),
                                                   own_group() == owner, reflector);
            if (threadIdx.x == owner * LANES) {
                gains[k % 2] = -conjugate(made);
                if (rows_above() == 0) write_global(element(tau.data, tau.stride, k), made);
            }
        }
        __syncthreads();
        reflect<W, TOP>(group, x, reflector, gains[k % 2], own_group() <= owner);
    }
    if constexpr (W + 1 < WIDTH) factor_tile<W + 1>(group, x, steps, tau, gains);
}

ND_INLINE operand own_piece(const operand &x, int element_bytes = sizeof(scalar)) {
    return CLUSTERED ? x : piece_of(x, element_bytes);
}

ND_INLINE void scale_and_measure(const parameters &p, group_reducer &group, tile &x,
                                 int first_column) {
    operand exponents = own_piece(p.operands[ND_PANEL_EXPONENTS], sizeof(int));
    const operand &squares = p.operands[ND_PANEL_SQUARES];
    int found[WIDTH];
    real sums[WIDTH] = {};
    scale_columns(group, x, found);
    if (squares.data) {
#pragma unroll
        for (int w = 0; w < WIDTH; w++) sums[w] = square_of(x[w]);
        group.sum(sums);
    }
    if (own_lane() != 0 || rows_above() > 0) return;
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        int j = first_column + own_column(w);
        if (j < exponents.rows)
            element_of<int>(exponents, j) =
                found[w] + given_exponent(p.operands[ND_PANEL_GIVEN], j);
        if (j < squares.rows) element_of<real>(squares, j) = sums[w];
    }
}

/* After the update, the first tile's block reads it again from the row of its first reflector. */
ND_INLINE void factor_panel(const parameters &p) {
    follow_earlier_launch();
    operand factors = own_piece(p.operands[ND_PANEL_FACTORS]),
            tau = own_piece(p.operands[ND_PANEL_TAU]);
    int start = p.integers[ND_PANEL_START];
    int first_column = p.integers[ND_PANEL_COLUMN] + blockIdx.x * TILE_COLUMNS;
    bool has_panel = blockIdx.x == 0 && start < tau.rows;
    __shared__ scalar gains[2];
    group_reducer group;
    if constexpr (CLUSTERED) group.cluster.open();
#pragma unroll 1
    for (int top = p.integers[ND_PANEL_DONE];; top = start) {
        operand a = own_piece(p.operands[ND_PANEL_A]),
                sides = own_piece(p.operands[ND_PANEL_SIDES]);
        int own_top = top + rows_above();
        tile x;
        load_tile(x, start == 0 && runs_along_rows(a), [&](int j) {
            j += first_column;
            return start > 0       ? strip(factors, j, own_top)
                   : j < a.columns ? strip(a, j, own_top)
                                   : strip(sides, j - a.columns, own_top);
        });
        if (start == 0) scale_and_measure(p, group, x, first_column);
        if (top < start)
            stream_columns(
                reflector_source{factors, tau, own_top, top, 1}, start - top,
                has_columns(factors.columns - first_column),
                [&](int, const packet *v, scalar gain) { reflect<0, 0>(group, x, v, gain); });
        else if (has_panel)
            factor_tile(group, x, tau.rows - start, strip(tau, 0, start), gains);
        store_tile(x, factors, first_column, own_top);
        if (top == start || !has_panel) return;
        CLUSTERED ? sync_cluster() : __syncthreads();
    }
}

/* Reflector j changes no column of the identity before j. The longest tiles start first. */
ND_INLINE void form_q(const parameters &p) {
    const operand &factors = p.operands[ND_REFLECT_FACTORS], &tau = p.operands[ND_REFLECT_TAU];
    int first_column = (gridDim.x - 1 - blockIdx.x) * TILE_COLUMNS;
    group_reducer group;
    tile x;
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        int j = first_column + own_column(w);
        real one = p.integers[0] & ND_REFLECT_SIGNS ? diagonal_sign(factors, j) : 1;
#pragma unroll
        for (int i = 0; i < DEPTH; i++) x[w][i] = own_row(i) == j ? one : 0;
    }
    int count = min(tau.rows, first_column + TILE_COLUMNS);
    reflector_source source = {factors, tau, 0, count - 1, -1};
    bool work = has_columns(p.operands[ND_REFLECT_TARGET].columns - first_column);
    stream_columns(source, count, work, [&](int step, const packet *v, scalar gain) {
        with_quarter_of(source.index_of(step), [&](auto top) {
            if (WIDTH > 1 && source.index_of(step) >= first_column + WIDTH / 2 * GROUPS)
                reflect<WIDTH / 2, decltype(top)::value>(group, x, v, gain);
            else
                reflect<0, decltype(top)::value>(group, x, v, gain);
        });
    });
    store_tile(x, p.operands[ND_REFLECT_TARGET], first_column);
}

ND_INLINE void multiply_by_q(const parameters &p) {
    operand factors = piece_of(p.operands[ND_REFLECT_FACTORS]),
            tau = piece_of(p.operands[ND_REFLECT_TAU]);
    operand source = piece_of(p.operands[ND_REFLECT_SOURCE]);
    bool adjoint = p.integers[0] & ND_REFLECT_ADJOINT;
    bool conjugated = p.integers[0] & ND_REFLECT_CONJUGATE;
    int first_column = blockIdx.x * TILE_COLUMNS, exponents[WIDTH];
    group_reducer group;
    tile x;
    load_tile(x, runs_along_rows(source), [&](int j) { return strip(source, first_column + j); });
    scale_columns(group, x, exponents);
#pragma unroll
    for (int w = 0; w < WIDTH; w++)
        if (conjugated) conjugate_all(x[w]);
    reflector_source q = {factors, tau, 0, adjoint ? 0 : tau.rows - 1, adjoint ? 1 : -1};
    bool work = has_columns(source.columns - first_column);
    stream_columns(q, tau.rows, work, [&](int step, const packet *v, scalar gain) {
        with_quarter_of(q.index_of(step),
                        [&](auto top) { reflect<0, decltype(top)::value>(group, x, v, gain); });
    });
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        int j = first_column + own_column(w);
        wide_power scale(exponents[w] + given_exponent(p.operands[ND_REFLECT_GIVEN], j));
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            x[w][i] = scale.times(conjugated ? conjugate(x[w][i]) : x[w][i]);
    }
    store_tile(x, piece_of(p.operands[ND_REFLECT_TARGET]), first_column);
}

ND_INLINE void apply_reflectors(const parameters &p) {
    if (p.operands[ND_REFLECT_SOURCE].data)
        multiply_by_q(p);
    else
        form_q(p);
}
