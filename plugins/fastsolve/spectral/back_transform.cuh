/* Turns the band's real vectors into the matrix's, with the signs of nd/linalg.h. A lane group
 * keeps WIDTH columns in registers while all reflectors pass through shared memory, the last first.
 * Columns that the source lacks start as unit vectors. The grid is column blocks x matrices. */
#pragma once

#include "packets.cuh"
#include "phases.cuh"

constexpr int SLAB = LANES * PACKET; /* the rows in one packet of each lane */
constexpr int SLABS = ORDER / SLAB;

struct reflector_stage {
    packet vectors[STAGED][SLABS][LANES];
    scalar gains[STAGED];
};

static_assert(sizeof(reflector_stage) <= SHARED_BYTES);

struct held_columns {
    packet x[WIDTH][SLABS];

    /* The slabs before that of `head` are all zeros, and are not read. */
    ND_INLINE void reflect(const packet (&vector)[SLABS][LANES], scalar gain, int head, int lane) {
        scalar products[WIDTH] = {};
        packet v[SLABS];
#pragma unroll
        for (int s = SLABS - 1; s >= 0; s--) {
            if (head >= (s + 1) * SLAB) break;
            v[s] = vector[s][lane];
#pragma unroll
            for (int r = 0; r < PACKET; r++)
#pragma unroll
                for (int c = 0; c < WIDTH; c++)
                    products[c] = fma(conjugate(v[s].at[r]), x[c][s].at[r], products[c]);
        }
#pragma unroll
        for (int c = 0; c < WIDTH; c++) products[c] = -gain * sum_over_lanes(products[c], LANES);
#pragma unroll
        for (int s = SLABS - 1; s >= 0; s--) {
            if (head >= (s + 1) * SLAB) break;
#pragma unroll
            for (int c = 0; c < WIDTH; c++) add_multiple(x[c][s].at, products[c], v[s].at);
        }
    }

    /* Calls visit(row, element) for the lane's share of a column. */
    template <class F> ND_INLINE void for_rows(int c, int lane, F visit) {
#pragma unroll
        for (int s = 0; s < SLABS; s++)
#pragma unroll
            for (int r = 0; r < PACKET; r++) visit(s * SLAB + lane * PACKET + r, x[c][s].at[r]);
    }

    ND_INLINE scalar conventional_phase(int c, int lane) {
        scalar sum = 0;
        for_rows(c, lane, [&](int row, scalar value) {
            sum = fma(rough_reciprocal(row + real(3.14159265358979323846)), value, sum);
        });
        return phase_for(sum_over_lanes(sum, LANES));
    }
};

/* Reflector k begins at row k + shift. What lies before that, or past `rows`, is not defined. */
ND_INLINE void stage_reflectors(reflector_stage &stage, const operand &reflectors, int rows,
                                int shift, int begin, int end) {
    const scalar *kept = matrix_of<scalar>(reflectors, blockIdx.y);
#pragma unroll 4
    for (int index = threadIdx.x; index < (end - begin) * SLABS * LANES; index += THREADS) {
        int slot = index / (SLABS * LANES), top = index % (SLABS * LANES) * PACKET;
        int head = begin + slot + shift;
        packet v = {};
        if (top + PACKET > head && top < rows)
            v = (const packet &)kept[(begin + slot) * reflectors.column_stride + top];
#pragma unroll
        for (int r = 0; r < PACKET; r++) {
            if (top + r == head) stage.gains[slot] = v.at[r];
            if (top + r <= head || top + r >= rows) v.at[r] = scalar(top + r == head);
        }
        ((packet *)stage.vectors)[index] = v;
    }
}

ND_INLINE void back_transform(const parameters &p) {
    const operand &source = p.operands[ND_BACK_SOURCE], &target = p.operands[ND_BACK_TARGET];
    const int kind = p.integers[0], shift = kind != ND_LEFT_VECTORS, n = source.columns;
    const int lane = threadIdx.x % LANES, thread = blockIdx.x * THREADS + threadIdx.x;
    const int first = thread / LANES * WIDTH;
    const bool warp_has_columns = (thread & ~31) / LANES * WIDTH < target.columns;
    const real *start = matrix_of<real>(source, blockIdx.y);
    held_columns held;
#pragma unroll
    for (int c = 0; c < WIDTH; c++)
        held.for_rows(c, lane, [&](int row, scalar &value) {
            int column = first + c;
            value = row < n && column < n ? read_global(start + column * source.column_stride + row)
                                          : real(row == column);
        });

    reflector_stage &stage = *dynamic_shared<reflector_stage>();
    for (int end = n - shift; end > 0; end -= STAGED) {
        int begin = max(end - STAGED, 0);
        stage_reflectors(stage, p.operands[ND_BACK_REFLECTORS], target.rows, shift, begin, end);
        __syncthreads();
#pragma unroll 1
        for (int k = end - 1; k >= begin && warp_has_columns; k--)
            held.reflect(stage.vectors[k - begin], stage.gains[k - begin], k + shift, lane);
        __syncthreads();
    }
    if (!warp_has_columns) return;

    scalar *phases = matrix_of<scalar>(p.operands[ND_BACK_PHASES], blockIdx.y);
    scalar *result = matrix_of<scalar>(target, blockIdx.y);
    bool failed = *matrix_of<int>(p.operands[ND_BACK_INFO], blockIdx.y) != 0;
#pragma unroll
    for (int c = 0; c < WIDTH; c++) {
        int column = first + c;
        scalar phase = kind != ND_LEFT_VECTORS ? held.conventional_phase(c, lane)
                       : column < n            ? phases[column]
                                               : scalar(1);
        if (column >= target.columns) continue;
        if (kind == ND_RIGHT_VECTORS && lane == 0) phases[column] = phase;
        if (failed) phase = phase * not_a_number();
        scalar *line = &entry(result, target, 0, column);
        held.for_rows(c, lane, [&](int row, scalar value) {
            value = value * phase;
            if (row < target.rows)
                *element(line, target.row_stride, row) =
                    kind == ND_RIGHT_VECTORS ? conjugate(value) : value;
        });
    }
}
