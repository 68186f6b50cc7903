/* Moves matrices between memory and a group's registers. Neighbouring lanes touch neighbouring
 * addresses whatever the layout: when that is not the way the lines run, the tile turns them. */
#pragma once

#include "lane_group.cuh"

/* The group's matrix of an operand, as `count` lines of `length` elements. */
struct lines {
    scalar *data;
    int line_stride, stride, count, length;

    ND_INLINE lines crosswise() const { return {data, stride, line_stride, length, count}; }

    /* The same lines from element `first` on. */
    ND_INLINE lines after(int first) const {
        return {data + (long long)first * stride, line_stride, stride, count, length - first};
    }

    ND_INLINE bool needs_turning() const { return length > 1 && abs(stride) < abs(line_stride); }
};

ND_INLINE lines rows_of(const lane_group &g, const operand &x) {
    return {(scalar *)x.data + g.matrix * x.batch_stride, x.row_stride, x.column_stride, x.rows,
            x.columns};
}

ND_INLINE lines columns_of(const lane_group &g, const operand &x) {
    return rows_of(g, x).crosswise();
}

/* Elements `first` up to `end` of one line, and zeros for the rest. */
template <int K>
ND_INLINE void load_line(scalar (&x)[K], const lines &source, int index, int first = 0,
                         int end = K) {
    scalar *at = source.data + (long long)index * source.line_stride;
    end = index < source.count ? min(end, source.length) : 0;
#pragma unroll
    for (int j = 0; j < K; j++)
        x[j] = j >= first && j < end ? read_global(element(at, source.stride, j)) : 0;
}

template <int K>
ND_INLINE void store_line(const lane_group &g, const lines &target, int index, const scalar (&x)[K],
                          int first = 0, int end = K) {
    scalar *at = target.data + (long long)index * target.line_stride;
    end = g.writes && index < target.count ? min(end, target.length) : 0;
#pragma unroll
    for (int j = 0; j < K; j++)
        if (j >= first && j < end) write_global(element(at, target.stride, j), x[j]);
}

/* With `lower`, each line ends at the diagonal. */
ND_INLINE void load(const lane_group &g, line &x, const lines &source, bool lower = false) {
    bool turn = source.needs_turning();
    load_line(x, turn ? source.crosswise() : source, g.lane, lower && turn ? g.lane : 0,
              lower && !turn ? g.lane + 1 : N);
    if (turn) g.transpose(x, g.lane);
}

/* The lower triangle of a Hermitian matrix by rows, without the diagonal's imaginary parts. */
ND_INLINE void load_hermitian(const lane_group &g, line &row, const operand &a) {
    load(g, row, rows_of(g, a), true);
#pragma unroll
    for (int j = 0; j < N; j++) row[j] = j == g.lane ? real_part(row[j]) : row[j];
}

/* `x` becomes line `place`, and is destroyed. The lanes' places are a permutation. */
ND_INLINE void store(const lane_group &g, const lines &target, int place, line &x,
                     bool lower = false) {
    bool turn = target.needs_turning();
    if (turn) g.transpose(x, place);
    store_line(g, turn ? target.crosswise() : target, turn ? g.lane : place, x,
               lower && turn ? g.lane : 0, lower && !turn ? place + 1 : N);
}

/* One element of a column, if the call wants it and the column is that long. */
template <class T>
ND_INLINE void store_element(const lane_group &g, const operand &column, int index, T value) {
    if (g.writes && column.data && index < column.rows)
        ((T *)column.data)[g.matrix * column.batch_stride + (long long)index * column.row_stride] =
            value;
}

/* The one number that an operand has for each matrix, from the first lane. */
template <class T>
ND_INLINE void store_scalar(const lane_group &g, const operand &target, T value) {
    store_element(g, target, g.lane, value);
}
