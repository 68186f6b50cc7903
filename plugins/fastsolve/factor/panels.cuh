/* What the blocked factorisations share. A matrix is cut into tiles of PANEL columns, and a thread
 * keeps one row of a tile in its registers. Blocks have whole warps, and at most THREADS threads.
 * Their x is the matrix's place in the batch. */
#pragma once

#include "panel_flags.h"
#include "warp.cuh"

#ifdef ND_EMULATED

ND_INLINE scalar &along(scalar *start, int stride, int j) { return *element(start, stride, j); }

#else

/* An element in global memory, at one instruction for its address. */
ND_INLINE scalar &along(scalar *start, int stride, int j) {
    return *(scalar *)__cvta_global_to_generic(
        (size_t)element((scalar *)__cvta_generic_to_global(start), stride, j));
}

#endif

template <class T> ND_INLINE T *start_of(const operand &x, unsigned member = blockIdx.x) {
    return (T *)x.data + member * x.batch_stride;
}

template <class T> ND_INLINE T &entry_of(const operand &vector, int i) {
    return start_of<T>(vector)[(long long)i * vector.row_stride];
}

struct matrix {
    scalar *data;
    int row_stride, column_stride, rows, columns;

    ND_INLINE scalar &operator()(int i, int j) const {
        return data[(long long)i * row_stride + (long long)j * column_stride];
    }

    ND_INLINE matrix transposed() const { return {data, column_stride, row_stride, columns, rows}; }

    /* With both axes backwards, which makes an upper triangle a lower one. */
    ND_INLINE matrix reversed() const {
        return {&(*this)(rows - 1, columns - 1), -row_stride, -column_stride, rows, columns};
    }
};

ND_INLINE matrix matrix_of(const operand &x, unsigned member = blockIdx.x) {
    return {start_of<scalar>(x, member), x.row_stride, x.column_stride, x.rows, x.columns};
}

/* Elements past `count` become zeros. */
template <int K>
ND_INLINE void load_row(scalar (&x)[K], const matrix &a, int row, int first, int count) {
    scalar *start = &a(row, first);
    if (count >= K) {
#pragma unroll
        for (int j = 0; j < K; j++) x[j] = along(start, a.column_stride, j);
        return;
    }
#pragma unroll
    for (int j = 0; j < K; j++) x[j] = 0;
#pragma unroll
    for (int j = 0; j < K - 1; j++) {
        if (j % 8 == 0 && j >= count) break;
        if (j < count) x[j] = along(start, a.column_stride, j);
    }
}

template <int K>
ND_INLINE void store_row(const matrix &a, int row, int first, int count, const scalar (&x)[K]) {
    scalar *start = &a(row, first);
    if (count >= K) {
#pragma unroll
        for (int j = 0; j < K; j++) along(start, a.column_stride, j) = x[j];
        return;
    }
#pragma unroll
    for (int j = 0; j < K - 1; j++) {
        if (j % 8 == 0 && j >= count) break;
        if (j < count) along(start, a.column_stride, j) = x[j];
    }
}

/* The compiler cannot tell that what is pinned is aligned, so rows move as these. */
struct __align__(16) packet {
    static constexpr int COUNT = 16 / sizeof(scalar);
    scalar values[COUNT];
};

template <int K> ND_INLINE void read_shared(scalar (&x)[K], const scalar *source) {
#pragma unroll
    for (int j = 0; j < K; j += packet::COUNT) {
        packet some = *(const packet *)(source + j);
#pragma unroll
        for (int i = 0; i < packet::COUNT; i++) x[j + i] = some.values[i];
    }
}

/* Writes a row one element at a time. */
struct row_writer {
    scalar *next;
    int stride;
    bool writes;

    ND_INLINE void put(scalar x, bool wanted = true) {
        if (writes && wanted) *next = x;
        next += stride;
    }
};

/* How many of the K columns from `first` on the row has. */
template <int K = PANEL> ND_INLINE int count_in(const matrix &a, int row, int first) {
    return row < a.rows ? min(K, a.columns - first) : 0;
}

/* Gives a warp's lanes the rows from `top` on. A row-major tile is read along its rows, and turned
 * in shared memory 64 bytes at a time. */
ND_INLINE void load_tile(scalar (&x)[PANEL], const matrix &a, int top, int first) {
    constexpr int RUN = 64 / sizeof(scalar), RUNS = 32 / RUN;
    __shared__ scalar buffers[THREADS / 32][32][RUN + 1];
    int lane = threadIdx.x % 32, down = lane / RUN, across = lane % RUN;
    if (abs(a.row_stride) <= abs(a.column_stride))
        return load_row(x, a, top + lane, first, count_in(a, top + lane, first));
    int rows_left = a.rows - top - down;
#pragma unroll
    for (int j = 0; j < PANEL; j += RUN) {
        scalar *start = &a(top + down, first + across + j);
        int count = first + across + j < a.columns ? rows_left : 0;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            x[j + i] = i * RUNS < count ? along(start, a.row_stride, i * RUNS) : scalar(0);
    }
    auto &buffer = buffers[threadIdx.x / 32];
#pragma unroll
    for (int j = 0; j < PANEL; j += RUN) {
#pragma unroll
        for (int i = 0; i < RUN; i++) buffer[down + i * RUNS][across] = x[j + i];
        __syncwarp();
#pragma unroll
        for (int i = 0; i < RUN; i++) x[j + i] = buffer[lane][i];
        __syncwarp();
    }
}

/* In shared memory. The pitch lets lanes write a row each, 16 bytes at a time, without conflicts.
 */
struct __align__(16) square_block {
    scalar at[PANEL][PANEL + 16 / sizeof(scalar)];

    /* Takes the transpose of a square of `a`, with zeros for rows that it lacks. A triangle is what
     * is under the diagonal. For the whole thread block, with
     * several loads in flight in each thread. */
    template <bool TRIANGLE, bool CONJUGATED = !TRIANGLE>
    ND_INLINE void fill(const matrix &a, int top, int first) {
        constexpr int DEPTH = sizeof(scalar) > 8 ? 4 : 8;
        int j = threadIdx.x % PANEL, step = blockDim.x / PANEL;
        int count = top + j >= a.rows ? 0 : TRIANGLE ? j : PANEL;
        scalar *start = &a(top + j, first);
#pragma unroll 1
        for (int k = threadIdx.x / PANEL; k < PANEL; k += DEPTH * step) {
            scalar values[DEPTH] = {};
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                if (k + i * step < count) values[i] = along(start, a.column_stride, k + i * step);
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                if (k + i * step < PANEL)
                    at[k + i * step][j] = CONJUGATED ? conjugate(values[i]) : values[i];
        }
    }
};

/* A thread's row of a whole panel, which it reads a little ahead of its use. */
template <int AHEAD_BYTES> struct multipliers_with {
    static constexpr int AHEAD = AHEAD_BYTES / sizeof(scalar);
    scalar *next = nullptr;
    int stride = 0;
    scalar ahead[AHEAD] = {};

    ND_INLINE void open(const matrix &a, int row, int first) {
        next = &a(row, first);
        stride = a.column_stride;
#pragma unroll
        for (int i = 0; i < AHEAD; i++) ahead[i] = along(next, stride, i);
    }

    template <class Use> ND_INLINE void for_each(Use use) {
#pragma unroll 1
        for (int k = 0; k < PANEL; k += AHEAD) {
            /* The last turn reads its own elements again, which spares it a branch. */
            next = &along(next, stride, k + AHEAD < PANEL ? AHEAD : 0);
#pragma unroll
            for (int i = 0; i < AHEAD; i++) {
                use(k + i, ahead[i]);
                ahead[i] = along(next, stride, i);
            }
        }
    }

    /* x -= the row times `known`, if it was opened. */
    ND_INLINE void subtract_product(scalar (&x)[PANEL], const square_block &known) {
        if (!next) return;
        for_each([&](int k, scalar own) {
#pragma unroll
            for (int j = 0; j < PANEL; j++) x[j] = fma(-own, known.at[k][j], x[j]);
        });
    }

    /* The same for a whole warp, all opened or none. Real products wait for shared memory, so two
     * lanes each take every other packet of both their rows, and read half as much. */
    ND_INLINE void subtract_in_pairs(scalar (&x)[PANEL], const square_block &known) {
        if (!next) return;
        constexpr int COUNT = packet::COUNT;
        bool is_odd = threadIdx.x % 2;
        auto for_twins = [&](auto act) {
#pragma unroll
            for (int j = 0; j < PANEL; j++)
                if (j / COUNT % 2 == 0) act(j, x[j], x[j + COUNT]);
        };
        for_twins([&](int, scalar &even, scalar &odd) {
            scalar given = is_odd ? even : odd;
            even = is_odd ? odd : even;
            odd = from_partner(given, 1);
        });
        for_each([&](int k, scalar own) {
            scalar other = from_partner(own, 1);
            const packet *row = (const packet *)known.at[k] + is_odd;
            for_twins([&](int j, scalar &kept, scalar &taken) {
                scalar value = row[j / COUNT].values[j % COUNT];
                kept = fma(-own, value, kept);
                taken = fma(-other, value, taken);
            });
        });
        for_twins([&](int, scalar &even, scalar &odd) {
            scalar returned = from_partner(odd, 1);
            odd = is_odd ? even : returned;
            even = is_odd ? returned : even;
        });
    }
};

using multipliers = multipliers_with<32>;

/* Solves with the triangle of the panel of `a` from column `first`. Its threads trade their rows of
 * the tile for columns, so that each solves a system without waiting for the others, and x is lost.
 * The threads of later rows open their multipliers meanwhile. */
ND_INLINE const square_block &solve_square(scalar (&x)[PANEL], multipliers &below, const matrix &a,
                                           int row, int first, bool unit) {
    __shared__ square_block triangle, known;
    __shared__ divisor divisors[PANEL];
    int place = row - first;
    bool solves = place >= 0 && place < PANEL;
    scalar pivot = solves && !unit && row < a.rows ? a(row, row) : scalar(1);
    triangle.fill<true>(a, first, first);
    __syncthreads();
    if (solves) {
#pragma unroll
        for (int j = 0; j < PANEL; j++) known.at[place][j] = x[j];
        if (!unit) divisors[place] = divisor_for(pivot);
    }
    __syncthreads();
    if (solves) {
#pragma unroll
        for (int k = 0; k < PANEL; k++) x[k] = known.at[k][place];
#pragma unroll
        for (int k = 0; k < PANEL; k++) {
            if (!unit) x[k] = divisors[k].divide(x[k]);
            known.at[k][place] = x[k];
#pragma unroll
            for (int j = k + 1; j < PANEL; j++) x[j] = fma(-triangle.at[k][j], x[k], x[j]);
        }
    } else if (place > 0 && row < a.rows) {
        below.open(a, row, first);
    }
    __syncthreads();
    return known;
}

ND_INLINE void take_solved_row(scalar (&x)[PANEL], const square_block &known, int place) {
    if (place < 0 || place >= PANEL) return;
#pragma unroll
    for (int j = 0; j < PANEL; j++) x[j] = known.at[place][j];
}

/* One step of forward substitution on a tile, each of whose rows from `first` on belongs to one
 * thread. */
ND_INLINE void eliminate_panel(scalar (&x)[PANEL], const matrix &a, int row, int first, bool unit) {
    multipliers below;
    const square_block &known = solve_square(x, below, a, row, first, unit);
    take_solved_row(x, known, row - first);
    below.subtract_product(x, known);
}

/* The rows that those from `first` to `end` are exchanged with. A pivot that is not among the rows
 * exchanges nothing. For the whole block, once, with a thread for each exchange. */
ND_INLINE const int *list_partners(const operand &pivots, int first, int end, int rows) {
    __shared__ __align__(16) int partners[THREADS];
    int own = first + int(threadIdx.x);
    long long pivot = own < end ? entry_of<long long>(pivots, own) : 0;
    partners[threadIdx.x] = pivot >= 1 && pivot <= rows ? int(pivot) - 1 : own;
    __syncthreads();
    return partners;
}

/* The row that those exchanges bring to `row`. */
ND_INLINE int trace_row(const int *partners, int first, int end, int row) {
#pragma unroll 1
    for (int group = (end - first - 1) & -8; group >= 0; group -= 8)
#pragma unroll
        for (int i = 7; i >= 0; i--) {
            int k = first + group + i, partner = partners[group + i];
            row = row == k ? partner : row == partner ? k : row;
        }
    return row;
}

ND_INLINE int source_row(const operand &pivots, int first, int end, int rows, int row) {
    return trace_row(list_partners(pivots, first, end, rows), first, end, row);
}

/* GETRF's info. For the whole block, once, with a thread for each row. */
ND_INLINE int first_zero_pivot(const matrix &factors) {
    __shared__ int first_zero;
    int row = threadIdx.x;
    bool is_singular = row < min(factors.rows, factors.columns) && is_zero(factors(row, row));
    if (row == 0) first_zero = THREADS;
    if (!__syncthreads_or(is_singular)) return 0;
    if (is_singular) atomicMin(&first_zero, row);
    __syncthreads();
    return first_zero + 1;
}

/* A row's shift is the power of two by which it was multiplied. This stands for both that and its
 * exponent. */
constexpr int ROW_HAS_NAN = 1 << 20;

/* Between 2 to minus this and 2 to this, products, quotients and long sums stay in range. */
constexpr int SAFE_EXPONENT = SINGLE ? 50 : 480;

ND_INLINE int exponent_in(int magnitude) { return (magnitude >> FRACTION_BITS) - BIAS; }

/* What has to keep its small elements is brought this far below overflow, and no further. */
constexpr int ROOMY_EXPONENT = BIAS + 1 - 12;

/* What brings an exponent to between `bottom` and ROOMY_EXPONENT. */
ND_INLINE int shift_into(int exponent, int bottom = -SAFE_EXPONENT) {
    return min(max(exponent, bottom), ROOMY_EXPONENT) - exponent;
}

/* The quotient of two rows must not underflow. Lowering the large row could lose its small columns,
 * so the small row is raised. `top` is the largest exponent, between SAFE and ROOMY. */
ND_INLINE int row_shift(int exponent, int top) {
    return shift_into(exponent, top - 2 * SAFE_EXPONENT);
}

ND_INLINE void set_nan(real &x) { x = not_a_number(); }
ND_INLINE void set_nan(complex &x) { x = {not_a_number(), not_a_number()}; }

/* A factorisation's steps are a loop that moves the row along by one register each time, since
 * unrolled code that runs once waits for its instructions. The loop narrows after this many. */
constexpr int STAGE = PANEL / 4;
