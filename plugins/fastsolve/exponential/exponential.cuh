/* The matrix exponential, by the method of core/primitives/decompose/exponential.c. A thread keeps
 * a 2 x 2 patch of every matrix on the way, and a block takes as many matrices as it has threads
 * for. Only the two factors of a product are in shared memory. */
#pragma once

#include "scalar.cuh"

constexpr int DEGREE = SINGLE ? 12 : 16, POWERS = 4, ATTEMPTS = 6;
constexpr int MOST_NORM_EXPONENT = SINGLE ? 100 : 960, HALVINGS = SINGLE ? 24 : 200;
constexpr float LOG2_RADIUS = SINGLE ? 0.5f : -0.4f;

struct __align__(sizeof(scalar) > 4 ? 16 : 8) neighbours {
    scalar first, second;
};

struct patch {
    scalar at[2][2];
};

#define EACH_ELEMENT(i, j)                                                                         \
    _Pragma("unroll") for (int i = 0; i < 2; i++) _Pragma("unroll") for (int j = 0; j < 2; j++)

/* The threads of one matrix. Its methods must be reached by the whole block. */
struct patch_grid {
    int side, row, column;    /* in patches */
    bool has_room;            /* false for the threads that a block has left over */
    neighbours *left, *right; /* the left factor by columns, and the right one by rows */
    int *largest;

    ND_INLINE explicit patch_grid(int order) : side((order + 1) / 2) {
        __shared__ neighbours factors[2][2 * THREADS];
        __shared__ int maxima[THREADS];
        int count = side * side, member = threadIdx.x / count;
        row = threadIdx.x % count / side;
        column = threadIdx.x % side;
        has_room = member < THREADS / count;
        if (!has_room) member = 0;
        left = factors[0] + 2 * count * member;
        right = factors[1] + 2 * count * member;
        largest = maxima + member;
    }

    ND_INLINE patch multiply(const patch &a, const patch &b) const {
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 2 && has_room; k++) {
            left[(2 * column + k) * side + row] = {a.at[0][k], a.at[1][k]};
            right[(2 * row + k) * side + column] = {b.at[k][0], b.at[k][1]};
        }
        __syncthreads();
        patch c = {};
#pragma unroll 4
        for (int k = 0; k < 2 * side; k++) {
            neighbours down = left[k * side + row], across = right[k * side + column];
            c.at[0][0] = fma(down.first, across.first, c.at[0][0]);
            c.at[0][1] = fma(down.first, across.second, c.at[0][1]);
            c.at[1][0] = fma(down.second, across.first, c.at[1][0]);
            c.at[1][1] = fma(down.second, across.second, c.at[1][1]);
        }
        return c;
    }

    /* The diagonal element i of the last product's right factor, in a patch's row or column. */
    ND_INLINE scalar diagonal(int place, int i) const {
        neighbours pair = right[(2 * place + i) * side + place];
        return i ? pair.second : pair.first;
    }

    /* Of the largest column sum, too low by less than 0.09. A NaN gives more than any number. */
    ND_INLINE float log2_norm(const patch &a) const {
        __syncthreads();
        if (has_room) {
            *largest = 0;
            right[row * side + column] = {part_sum(a.at[0][0]) + part_sum(a.at[1][0]),
                                          part_sum(a.at[0][1]) + part_sum(a.at[1][1])};
        }
        __syncthreads();
        if (has_room && row == 0) {
            real sums[2] = {};
            for (int k = 0; k < side; k++) {
                sums[0] += real_part(right[k * side + column].first);
                sums[1] += real_part(right[k * side + column].second);
            }
            atomicMax(largest, magnitude(sums));
        }
        __syncthreads();
        return float(*largest) / float(1 << FRACTION_BITS) - BIAS;
    }
};

constexpr __device__ real inverse_factorial(int k) {
    double factorial = 1;
    for (int i = 2; i <= k; i++) factorial *= i;
    return real(1 / factorial);
}

/* The terms from FIRST on, over (scale A)^FIRST and without the first of them. `sum` is A^4 times
 * the same for the terms after these four. */
template <int FIRST>
ND_INLINE patch sum_polynomial(const patch_grid &grid, const patch (&powers)[POWERS], real scale,
                               patch sum) {
    constexpr real TERMS[] = {inverse_factorial(FIRST), inverse_factorial(FIRST + 1),
                              inverse_factorial(FIRST + 2), inverse_factorial(FIRST + 3)};
    EACH_ELEMENT(i, j) {
        scalar &x = sum.at[i][j];
        x = fma(TERMS[3], powers[2].at[i][j], x * scale);
        x = fma(TERMS[2], powers[1].at[i][j], x * scale);
        x = fma(TERMS[1], powers[0].at[i][j], x * scale) * scale;
        if (FIRST > 0 && i == j && grid.row == grid.column) x = x + TERMS[0];
    }
    if constexpr (FIRST == 0)
        return sum;
    else
        return sum_polynomial<FIRST - POWERS>(grid, powers, scale, grid.multiply(powers[3], sum));
}

/* Squares the identity plus `rest`, whose diagonal keeps its ones apart until it has decayed. */
ND_INLINE patch square_repeatedly(const patch_grid &grid, patch rest, int squarings) {
    real row_ones[2] = {1, 1}, column_ones[2] = {1, 1};
    bool on_diagonal = grid.row == grid.column;
    for (; __syncthreads_or(squarings > 0); squarings--) {
        patch square = grid.multiply(rest, rest);
        if (squarings <= 0) continue;
        EACH_ELEMENT(i, j)
        rest.at[i][j] = fma(row_ones[i] + column_ones[j], rest.at[i][j], square.at[i][j]);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            auto has_decayed = [&](int place) {
                return square_of(grid.diagonal(place, i) + real(1)) < real(0.5625);
            };
            if (has_decayed(grid.column)) column_ones[i] = 0;
            if (!has_decayed(grid.row)) continue;
            if (on_diagonal) rest.at[i][i] = rest.at[i][i] + row_ones[i];
            row_ones[i] = 0;
        }
    }
#pragma unroll
    for (int i = 0; i < 2 && on_diagonal; i++) rest.at[i][i] = rest.at[i][i] + row_ones[i];
    return rest;
}

/* Operands: A, X. */
ND_INLINE void exponential(const parameters &p) {
    int n = p.operands[0].rows;
    patch_grid grid(n);
    int count = grid.side * grid.side;
    long long member = (long long)blockIdx.x * (THREADS / count) + threadIdx.x / count;
    bool takes_part = grid.has_room && member < p.batch;
    auto exists = [&](int i, int j) {
        return takes_part && 2 * grid.row + i < n && 2 * grid.column + j < n;
    };
    auto element_of = [&](const operand &x, int i, int j) -> scalar & {
        return ((scalar *)x.data)[member * x.batch_stride + (2LL * grid.row + i) * x.row_stride +
                                  (2LL * grid.column + j) * x.column_stride];
    };
    patch powers[POWERS] = {};
    EACH_ELEMENT(i, j) if (exists(i, j)) powers[0].at[i][j] = element_of(p.operands[0], i, j);

    int halved = 0, halvings = 0;
    bool in_range = false;
#pragma unroll 1
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
#pragma unroll
        for (int k = 1; k < POWERS; k++) powers[k] = grid.multiply(powers[k - 1], powers[0]);
        float third = grid.log2_norm(powers[2]), fourth = grid.log2_norm(powers[3]);
        float excess = fmax(third / 3, fourth / 4) - LOG2_RADIUS;
        halvings = excess > 0 ? int(excess) + 1 : 0;
        in_range = fmax(third, fourth) < MOST_NORM_EXPONENT;
        if (__syncthreads_and(in_range)) break;
        if (in_range) continue;
        halved += HALVINGS;
        EACH_ELEMENT(i, j) powers[0].at[i][j] = powers[0].at[i][j] * power_of_two(-HALVINGS);
    }

    constexpr real LAST_TERM = inverse_factorial(DEGREE);
    patch sum;
    EACH_ELEMENT(i, j) sum.at[i][j] = powers[3].at[i][j] * LAST_TERM;
    real scale = in_range ? power_of_two(-halvings) : not_a_number();
    sum = sum_polynomial<DEGREE - POWERS>(grid, powers, scale, sum);
    sum = square_repeatedly(grid, sum, in_range ? halved + halvings : 0);
    EACH_ELEMENT(i, j) if (exists(i, j)) element_of(p.operands[1], i, j) = sum.at[i][j];
}
