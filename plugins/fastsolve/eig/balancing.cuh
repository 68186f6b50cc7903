/* The exact similarity that comes before the iteration. A permutation makes the matrix block upper
 * triangular, and powers of two give the rows and columns of each block like norms. Lane i speaks
 * for row and column i of the caller's matrix. */
#pragma once

#include "matrix_group.cuh"

constexpr int MOST_BALANCING_SWEEPS = 256;

/* A lane past the order repeats the last row. */
struct own_row {
    const scalar *start;
    long long stride;

    ND_INLINE scalar operator[](int j) const { return read_global(start + j * stride); }
};

ND_INLINE int largest_exponent(const matrix_group &g, own_row a) {
    int top = NO_EXPONENT;
    for (int j = 0; j < g.n; j++) top = max(top, exponent_of(a[j]));
    return g.largest(top);
}

struct placement {
    int place;
    unsigned block; /* a bit for each index that shares this one's diagonal block */
};

/* An index that leads to another, along elements that are not 0, reaches all that the other does.
 * So sorting by how many each reaches leaves nothing below the blocks. */
ND_INLINE placement find_blocks(const matrix_group &g, own_row a) {
    unsigned reached = 1u << g.lane;
    for (int j = 0; j < g.n && g.has_line(); j++) reached |= unsigned(!is_zero(a[j])) << j;
    for (int k = 0; k < g.n; k++) {
        unsigned theirs = g.from(k, reached);
        if (reached >> k & 1) reached |= theirs;
    }
    placement mine = {};
    for (int k = 0; k < g.n; k++) {
        unsigned theirs = g.from(k, reached);
        int more = __popc(theirs) - __popc(reached);
        mine.place += more ? more > 0 : theirs != reached ? theirs < reached : k < g.lane;
        mine.block |= unsigned(theirs == reached) << k;
    }
    return mine;
}

/* The power of two for a column with these norms, or 0 if it would gain little. Counting the
 * diagonal in both keeps a nearly triangular matrix as it is, whose vectors would suffer. */
ND_INLINE int balancing_step(real column, real row) {
    if (column == 0 || row == 0) return 0;
    int step = (magnitude(row) - magnitude(column) + (1 << FRACTION_BITS)) >> (FRACTION_BITS + 1);
    real after = column * power_of_two(step) + row * power_of_two(-step);
    return after < real(0.95) * (column + row) ? step : 0;
}

/* Element (i, j) is to be multiplied by 2 to the power of lane j's result less lane i's. */
ND_INLINE int find_exponents(const matrix_group &g, square<real> &sizes, own_row a,
                             unsigned block) {
    int top = largest_exponent(g, a), exponent = 0;
    for (int j = 0; j < g.n && g.has_line(); j++)
        sizes[g.lane][j] = block >> j & 1 ? part_sum(shifted(a[j], BIAS - 16 - top)) : 0;
    g.sync();
    bool changed = true;
    for (int sweep = 0; changed && sweep < MOST_BALANCING_SWEEPS; sweep++) {
        changed = false;
        for (int i = 0; i < g.n; i++) {
            real column = g.sum(g.has_line() ? sizes[g.lane][i] : 0);
            int step = balancing_step(column, g.sum(g.has_line() ? sizes[i][g.lane] : 0));
            if (step == 0) continue;
            changed = true;
            if (g.lane == i) exponent += step;
            if (g.lane != i && g.has_line()) {
                sizes[g.lane][i] *= power_of_two(step);
                sizes[i][g.lane] *= power_of_two(-step);
            }
            g.sync();
        }
    }
    return exponent;
}

/* Makes h the balanced matrix, with its largest element just under 1, and z the permutation.
 * Returns the exponent that the eigenvalues then lack. */
ND_INLINE int load_balanced(const matrix_group &g, eig_room &room, own_row a, int place,
                            int exponent) {
    int top = NO_EXPONENT;
    for (int j = 0; j < g.n; j++) {
        int shift = g.from(j, exponent) - exponent;
        if (g.has_line()) top = max(top, exponent_of(a[j]) + shift);
    }
    top = g.largest(top);
    g.sync();
    for (int j = 0; j < g.n; j++) {
        int shift = g.from(j, exponent) - exponent, column = g.from(j, place);
        if (!g.has_line()) continue;
        room.h[place][column] = shifted(a[j], shift - top);
        room.z[g.lane][j] = real(j == place);
    }
    g.sync();
    return top;
}
