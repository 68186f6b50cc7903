/* Decides whether a matrix's solution by substitution stands. It does if |T| |T^-1|, in Frobenius's
 * norm, shows that the triangle T has no singular value near the cut-off. Otherwise the block makes
 * T's rows orthogonal by Jacobi's rotations, which gives the shortest solution at any rank.
 * Large triangles are instead gathered for the batched SVD. Number 0 is rcond.
 *
 * With ND_FIT_WEIGHS, as in the core's long fits, a singular value with the vector v is kept if it
 * passes both rcond |D v|, where D has the lengths of A's columns, and the largest one's rounding
 * error. For a wide A, its rows take the place of the columns. */
#pragma once

#include "scaled_columns.cuh"

constexpr int MOST_SWEEPS = 60, SHARED_ELEMENTS = (40 << 10) / sizeof(scalar);

/* Row i is `data + i * length`: k elements of the triangle, the sides, and perhaps row i of D. */
struct system_rows {
    scalar *data;
    int k, length;
    int lanes; /* that share a row, or a pair of them */

    ND_INLINE scalar *row(int i) const { return data + (long long)i * length; }
    ND_INLINE int lane() const { return threadIdx.x & (lanes - 1); }
};

/* An element of the system's triangle, over 2^exponent. */
ND_INLINE scalar triangle_element(const operand &r, const operand &exponents, bool wide, int i,
                                  int j, int exponent, unsigned matrix = blockIdx.y) {
    int down = wide ? j : i, across = wide ? i : j;
    if (down > across) return 0;
    return wide_power(element_of<int>(exponents, across, 0, matrix) - exponent)
        .times(element_of<scalar>(r, down, across, matrix));
}

/* The length of A's column j, over 2^exponent. */
ND_INLINE real column_length(const parameters &p, int j, int exponent) {
    wide_power scale(element_of<int>(p.operands[ND_FIT_EXPONENTS], j) - exponent);
    return real_part(scale.times(sqrt(element_of<real>(p.operands[ND_FIT_SQUARES], j))));
}

ND_INLINE scalar system_element(const parameters &p, int i, int j, int exponent) {
    const operand &r = p.operands[ND_FIT_FACTORS], &sides = p.operands[ND_FIT_SIDES];
    if (j < r.rows)
        return triangle_element(r, p.operands[ND_FIT_EXPONENTS], p.integers[ND_FIT_WIDE], i, j,
                                exponent);
    if (j - r.rows < sides.columns) return element_of<scalar>(sides, i, j - r.rows);
    return j - r.rows - sides.columns == i ? column_length(p, i, exponent) : 0;
}

ND_INLINE system_rows gather_rows(const parameters &p, int exponent) {
    __shared__ scalar on_chip[SHARED_ELEMENTS];
    const operand &rows = p.operands[ND_FIT_ROWS];
    bool fits = rows.rows * rows.columns <= SHARED_ELEMENTS;
    system_rows t = {fits ? on_chip : &element_of<scalar>(rows, 0), rows.columns, rows.rows, 32};
    while (t.lanes > 2 && t.lanes * (t.k / 2) > THREADS) t.lanes /= 2;
    for (int i = threadIdx.x / 32; i < t.k; i += THREADS / 32)
        for (int j = threadIdx.x % 32; j < t.length; j += 32)
            t.row(i)[j] = system_element(p, i, j, exponent);
    __syncthreads();
    return t;
}

/* Returns whether it turned the rows. One whose square is `negligible` counts as zero. */
ND_INLINE bool rotate_rows(const system_rows &t, scalar *a, scalar *b, bool exist,
                           real negligible) {
    real a_square = 0, b_square = 0;
    product_sum<scalar> sum;
#pragma unroll 4
    for (int j = exist ? t.lane() : t.k; j < t.k; j += t.lanes) {
        a_square = add_square(a_square, a[j]);
        b_square = add_square(b_square, b[j]);
        sum.add(0, a[j], b[j]);
    }
    a_square = sum_over_lanes(a_square, t.lanes);
    b_square = sum_over_lanes(b_square, t.lanes);
    scalar product = sum_over_lanes(sum.total(), t.lanes);
    real tolerance = ROUNDOFF * ROUNDOFF * real(max(t.k, 16));
    if (!(fmin(a_square, b_square) > negligible &&
          square_of(product) > a_square * b_square * tolerance))
        return false;
    real inverse = inverse_root(square_of(product)), zeta = (b_square - a_square) * inverse / 2;
    real tangent = copysign(reciprocal(fabs(zeta) + root(fma(zeta, zeta, real(1)))), zeta);
    real cosine = inverse_root(fma(tangent, tangent, real(1)));
    scalar sine = product * (inverse * tangent * cosine);
#pragma unroll 4
    for (int j = t.lane(); j < t.length; j += t.lanes) {
        scalar x = a[j], y = b[j];
        a[j] = fma(-conjugate(sine), y, x * cosine);
        b[j] = fma(sine, x, y * cosine);
    }
    return true;
}

/* The rows meet as in a tournament, where the last stays and the others go round. */
ND_INLINE bool orthogonalise_rows(const system_rows &t, real negligible) {
    int pairs = (t.k + 1) / 2, rounds = 2 * pairs - 1;
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        bool turned = false;
        for (int round = 0; round < rounds; round++) {
            for (int first = 0; first < pairs; first += THREADS / t.lanes) {
                int pair = first + threadIdx.x / t.lanes;
                if (__all_sync(WARP, pair >= pairs)) break;
                int a = (round + pair) % rounds;
                int b = pair == 0 ? rounds : (round + rounds - pair % rounds) % rounds;
                turned |= rotate_rows(t, t.row(a), t.row(b), pair < pairs && b < t.k, negligible);
            }
            __syncthreads();
        }
        if (!__syncthreads_or(turned)) return true;
    }
    return false;
}

/* |D v|^2 for the row of this square. A wide matrix's D has been rotated with the rows. */
ND_INLINE real weighed_square(const parameters &p, const system_rows &t, const scalar *row,
                              real square, int exponent) {
    real sum = 0, inverse = 1 / sqrt(square);
    for (int j = threadIdx.x % 32; j < t.k; j += 32)
        sum = add_square(sum, p.integers[ND_FIT_WIDE]
                                  ? row[t.length - t.k + j]
                                  : row[j] * inverse * column_length(p, j, exponent));
    return sum_over_lanes(sum);
}

/* The solution is the sum of conj(row) side / |row|^2 over the rows that are kept. Those squares,
 * and what each must pass, take the places of the inverse's. */
ND_INLINE void combine_rows(const parameters &p, const system_rows &t, int exponent) {
    const operand &squares = p.operands[ND_FIT_SQUARES], &solution = p.operands[ND_FIT_SOLUTION];
    bool weighs = p.integers[ND_FIT_WEIGHS];
    real rcond = real(p.numbers[0]), share = weighs ? ROUNDOFF : rcond, cutoff = 0;
    for (int i = threadIdx.x / 32; i < t.k; i += THREADS / 32) {
        real square = 0;
        for (int j = threadIdx.x % 32; j < t.k; j += 32) square = add_square(square, t.row(i)[j]);
        square = sum_over_lanes(square);
        real least = weighs ? weighed_square(p, t, t.row(i), square, exponent) * rcond * rcond : 0;
        if (threadIdx.x % 32 != 0) continue;
        element_of<real>(squares, i, ND_SQUARES_INVERSE) = square;
        element_of<real>(squares, i, ND_SQUARES_WEIGHED) = least;
    }
    __syncthreads();
    for (int i = 0; i < t.k; i++)
        cutoff = fmax(cutoff, element_of<real>(squares, i, ND_SQUARES_INVERSE));
    cutoff *= share * share;
    for (int index = threadIdx.x; index < t.k * solution.columns; index += THREADS) {
        int j = index % t.k, side = index / t.k;
        scalar x = 0;
        for (int i = 0; i < t.k; i++) {
            real square = element_of<real>(squares, i, ND_SQUARES_INVERSE);
            if (square > cutoff && square > element_of<real>(squares, i, ND_SQUARES_WEIGHED))
                x = fma(conjugate(t.row(i)[j]), t.row(i)[t.k + side] / square, x);
        }
        element_of<scalar>(solution, j, side) = x;
    }
}

/* Whether substitution stands. Gives |T|^2, which is not finite if A was not. Each warp finds these
 * for itself. */
ND_INLINE bool has_full_rank(const parameters &p, int largest, real &square) {
    const operand &squares = p.operands[ND_FIT_SQUARES];
    bool weighs = p.integers[ND_FIT_WEIGHS];
    real inverse = 0, weighed = 0, rcond = real(p.numbers[0]), share = weighs ? ROUNDOFF : rcond;
    for (int j = threadIdx.x % 32; j < squares.rows; j += 32) {
        real scale = relative_scale(element_of<int>(p.operands[ND_FIT_EXPONENTS], j) - largest);
        real own = element_of<real>(squares, j) * scale * scale;
        real own_inverse =
            element_of<real>(squares, j, ND_SQUARES_INVERSE) * power_of_two(-2 * LIFT);
        square += own;
        inverse += own_inverse;
        if (weighs)
            weighed += p.integers[ND_FIT_WIDE] ? own * own_inverse
                                               : element_of<real>(squares, j, ND_SQUARES_WEIGHED);
    }
    square = sum_over_lanes(square);
    real bounds[] = {square * sum_over_lanes(inverse) * share * share,
                     sum_over_lanes(weighed) * rcond * rcond};
    return bounds[0] < real(0.25) && bounds[1] < real(0.25);
}

ND_INLINE void settle_fit(const parameters &p) {
    const operand &exponents = p.operands[ND_FIT_EXPONENTS],
                  &solution = p.operands[ND_FIT_SOLUTION];
    int k = solution.rows, exponent = largest_exponent(exponents, k);
    real square = 0;
    bool stands = has_full_rank(p, exponent, square), failed = magnitude(square) >= NOT_FINITE;
    if (p.integers[ND_FIT_DEFERS]) {
        if (threadIdx.x == 0) element_of<int>(p.operands[ND_FIT_MARKS], 0) = !stands && !failed;
    } else if (!stands && !failed) {
        /* Products of two squares must be in range. */
        int shift = (LIFT - scaling(magnitude(square)).exponent) / 2;
        real each = square * power_of_two(shift) * power_of_two(shift) / real(k);
        exponent -= shift;
        system_rows t = gather_rows(p, exponent);
        failed = !orthogonalise_rows(t, each * (ROUNDOFF * ROUNDOFF));
        combine_rows(p, t, exponent);
    }
    for (int index = threadIdx.x; failed && index < k * solution.columns; index += THREADS)
        element_of<scalar>(solution, index % k, index / k) = scalar(1) * not_a_number();
    for (int side = threadIdx.x; side < solution.columns; side += THREADS)
        element_of<int>(exponents, k + side) -= exponent;
    if (threadIdx.x == 0) element_of<int>(p.operands[ND_FIT_INFO], 0) = failed;
}

/* blockIdx.y is the place in the list, and the blocks along x share the columns. */
ND_INLINE void gather_triangles(const parameters &p) {
    const operand &r = p.operands[ND_GATHER_FACTORS], &exponents = p.operands[ND_GATHER_EXPONENTS];
    int k = r.rows, matrix = element_of<int>(p.operands[ND_GATHER_LIST], blockIdx.y);
    int largest = largest_exponent(exponents, k, matrix);
    for (int j = blockIdx.x; j < k; j += gridDim.x)
        for (int i = threadIdx.x; i < k; i += THREADS)
            element_of<scalar>(p.operands[ND_GATHER_TRIANGLES], i, blockIdx.y * k + j) =
                triangle_element(r, exponents, p.integers[ND_FIT_WIDE], i, j, largest, matrix);
}

/* Calls take(j, column j of `square`^H x) in one thread for each j. */
template <class Take>
ND_INLINE void multiply_adjoint(const scalar *square, const scalar *x, int k, Take take) {
    for (int j = threadIdx.x / 32; j < k; j += THREADS / 32) {
        product_sum<scalar> sum;
        for (int i = threadIdx.x % 32; i < k; i += 32) sum.add(0, square[j * k + i], x[i]);
        scalar total = sum_over_lanes(sum.total());
        if (threadIdx.x % 32 == 0) take(j, total);
    }
}

/* blockIdx.y is the place in the list, and blockIdx.x the right-hand side. */
ND_INLINE void apply_svds(const parameters &p) {
    __shared__ scalar weights[ND_MOST_FIT_ORDER];
    const operand &values = p.operands[ND_SVDS_VALUES];
    int k = values.rows, matrix = element_of<int>(p.operands[ND_SVDS_LIST], blockIdx.y);
    const scalar *u = &element_of<scalar>(p.operands[ND_SVDS_VECTORS], 0, blockIdx.y * 2 * k);
    const real *s = &element_of<real>(values, 0, blockIdx.y);
    real cutoff = s[0] * real(p.numbers[0]);
    multiply_adjoint(u, &element_of<scalar>(p.operands[ND_SVDS_SIDES], 0, blockIdx.x, matrix), k,
                     [&](int j, scalar x) { weights[j] = s[j] > cutoff ? x / s[j] : scalar(0); });
    __syncthreads();
    bool failed = element_of<int>(p.operands[ND_SVDS_FAILURES], blockIdx.y) != 0;
    multiply_adjoint(u + k * k, weights, k, [&](int j, scalar x) {
        element_of<scalar>(p.operands[ND_SVDS_SOLUTION], j, blockIdx.x, matrix) =
            failed ? x * not_a_number() : x;
    });
    if (failed && threadIdx.x == 0) element_of<int>(p.operands[ND_SVDS_INFO], 0, 0, matrix) = 1;
}
