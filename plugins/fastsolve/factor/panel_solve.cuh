/* Triangular solves, and the solutions and inverses that come from factors. A block takes SIDES
 * right-hand sides, which is 1 or PANEL, with a thread for each row. */
#pragma once

#include "panels.cuh"

/* A row in a matrix that may have been reversed. */
ND_INLINE int row_in(const matrix &a, int row, bool reversed) {
    return reversed && row < a.rows ? a.rows - 1 - row : row;
}

/* These two solve with the lower triangle of `a`, in which x is zero above `start`. */
ND_INLINE void sweep(scalar (&x)[PANEL], const matrix &a, int row, bool reversed, bool unit,
                     int start) {
#pragma unroll 1
    for (int first = start; first < a.rows; first += PANEL)
        eliminate_panel(x, a, row_in(a, row, reversed), first, unit);
}

/* A panel's triangle is solved by shuffles, so the rows change threads if they are reversed. */
ND_INLINE void sweep(scalar (&side)[1], const matrix &a, int row, bool reversed, bool unit, int) {
    __shared__ __align__(16) scalar solved[THREADS];
    int n = a.rows;
    scalar x = side[0], pivot = !unit && row < n ? a(row, row) : scalar(1), own[PANEL];
    load_row(own, a, row, 0, row < n ? row : 0);
    if (reversed) {
        solved[row] = x;
        __syncthreads();
        x = solved[row_in(a, row, true)];
        __syncthreads();
    }
    divisor diagonal = divisor_for(pivot);
#pragma unroll 1
    for (int first = 0; first < n; first += PANEL) {
        int later_warps = (first & -32) + 32;
        if (row / 32 == first / 32) {
#pragma unroll
            for (int k = 0; k < PANEL - (PANEL == 32); k++) {
                if (k % 4 == 0 && first + k >= n) break;
                scalar known = from_lane(diagonal.divide(x), (first + k) % 32);
                if (row > first + k) x = fma(-own[k], known, x);
            }
            if (row >= first) solved[row] = diagonal.divide(x);
        }
        __syncthreads();
        if (row >= later_warps) {
            scalar sums[2] = {x, scalar(0)};
#pragma unroll
            for (int k = 0; k < PANEL; k++)
                sums[k % 2] = fma(-own[k], solved[first + k], sums[k % 2]);
            x = sums[0] + sums[1];
        }
        if (row >= first + PANEL)
            load_row(own, a, row, first + PANEL, row < n ? row - first - PANEL : 0);
    }
    side[0] = solved[row_in(a, row, reversed)];
    __syncthreads();
}

/* Multiplies a row of right-hand sides by 2 to its shift, and each column by what keeps it in
 * range. Returns whether `restoring` has what undoes the latter. */
ND_INLINE bool scale_sides(scalar (&x)[SIDES], int shift, int (&restoring)[SIDES]) {
    constexpr int NONE = -ROW_HAS_NAN;
    bool is_extreme = shift != 0;
#pragma unroll
    for (int j = 0; j < SIDES; j++)
        is_extreme |= !is_zero(x[j]) && shift_into(exponent_in(magnitude(x[j]))) != 0;
    if (threadIdx.x < SIDES) restoring[threadIdx.x] = NONE;
    if (!__syncthreads_or(is_extreme)) return false;
#pragma unroll
    for (int j = 0; j < SIDES; j++)
        if (!is_zero(x[j])) atomicMax(&restoring[j], exponent_in(magnitude(x[j])) + shift);
    __syncthreads();
    if (threadIdx.x < SIDES) restoring[threadIdx.x] = -shift_into(restoring[threadIdx.x]);
    __syncthreads();
#pragma unroll
    for (int j = 0; j < SIDES; j++) x[j] = wide_power(shift - restoring[j]).times(x[j]);
    return true;
}

ND_INLINE void set_number(real &x, const double *parts) { x = real(parts[0]); }
ND_INLINE void set_number(complex &x, const double *parts) { x = {real(parts[0]), real(parts[1])}; }

ND_INLINE scalar alpha_of(const parameters &p) {
    scalar alpha;
    set_number(alpha, p.numbers);
    return p.operands[6].data ? *(const scalar *)p.operands[6].data : alpha;
}

/* The matrix whose lower triangle a sweep solves with, but for its conjugation. */
ND_INLINE matrix swept(matrix factors, int kind) {
    if (kind & ND_SWEEP_TRANSPOSED) factors = factors.transposed();
    return kind & ND_SWEEP_UPPER ? factors.reversed() : factors;
}

/* Operands: the factors, their pivots (optional), B, X, the rows' shifts (optional), info
 * (optional), alpha (optional). Numbers: alpha. Integers: two sweeps, the flags.
 *
 * Without a B this inverts. It then solves for columns of the identity as they are after the
 * exchanges, which lets the first sweep start at their ones. */
ND_INLINE void solve_panels(const parameters &p) {
    __shared__ int restoring[SIDES], columns[SIDES];
    follow_earlier_launch();
    const operand &pivots = p.operands[1], &shifts = p.operands[4], &info = p.operands[5];
    matrix factors = matrix_of(p.operands[0]), solution = matrix_of(p.operands[3]);
    int n = factors.rows, row = threadIdx.x, first = blockIdx.y * SIDES, flags = p.integers[2];
    int count = count_in<SIDES>(solution, row, first);
    int source = pivots.data ? source_row(pivots, 0, n, n, row) : row;
    int shift = shifts.data && row < n ? entry_of<int>(shifts, source) : 0;
    bool inverts = !p.operands[2].data, exchanges_last = flags & ND_PANELS_EXCHANGE_LAST;
    scalar x[SIDES];
    load_row(x, matrix_of(p.operands[2]), exchanges_last ? row : source, first,
             inverts ? 0 : count);
    int code = info.data ? first_zero_pivot(factors) : 0;
    if (info.data && first == 0 && row == 0) entry_of<int>(info, 0) = code;
    if (code && flags & ND_PANELS_WRITE_NAN) {
        for (int j = 0; j < count; j++) set_nan(solution(row, first + j));
        return;
    }

    bool has_column = row >= first && row < first + SIDES, restores = false;
    if (inverts) {
#pragma unroll
        for (int j = 0; j < SIDES; j++) x[j] = real(row == first + j);
        if (has_column) columns[row - first] = source, restoring[row - first] = shift;
        restores = __syncthreads_or(has_column && shift != 0);
    } else if (flags & ND_PANELS_SCALE_SIDES) {
        restores = scale_sides(x, shift, restoring);
    } else if (flags & ND_PANELS_MULTIPLY) {
        scalar alpha = alpha_of(p);
        if (is_zero(alpha)) {
            for (int j = 0; j < count; j++) solution(row, first + j) = 0;
            return;
        }
#pragma unroll
        for (int j = 0; j < SIDES; j++) x[j] = x[j] * alpha;
    }

#pragma unroll 1
    for (int i = 0; i < 2 && p.integers[i]; i++) {
        int kind = p.integers[i];
        matrix a = swept(factors, kind);
        if (kind & ND_SWEEP_CONJUGATED) conjugate_all(x);
        sweep(x, a, row, kind & ND_SWEEP_UPPER, kind & ND_SWEEP_UNIT,
              inverts && i == 0 ? first : 0);
        if (kind & ND_SWEEP_CONJUGATED) conjugate_all(x);
    }

    if (restores) {
#pragma unroll
        for (int j = 0; j < SIDES; j++) x[j] = wide_power(restoring[j]).times(x[j]);
    }
    if (!inverts) return store_row(solution, exchanges_last ? source : row, first, count, x);
#pragma unroll
    for (int j = 0; j < SIDES; j++)
        if (j < count) solution(row, columns[j]) = x[j];
}

/* Digit i, of four bits, is the row that the exchanges bring to row i. */
ND_INLINE unsigned long long source_digits(const operand &pivots, unsigned member) {
    unsigned long long digits = 0xfedcba9876543210;
    if (!pivots.data) return digits;
#pragma unroll 4
    for (int k = 0; k < pivots.rows; k++) {
        long long pivot = start_of<long long>(pivots, member)[(long long)k * pivots.row_stride];
        int partner = pivot >= 1 && pivot <= pivots.rows ? int(pivot) - 1 : k;
        unsigned long long change = (digits >> 4 * k ^ digits >> 4 * partner) & 15;
        digits ^= change << 4 * k ^ change << 4 * partner;
    }
    return digits;
}

/* One thread's whole sweep. Returns the place from 1 of a zero that it divided by, or 0. */
ND_INLINE int sweep_alone(scalar (&x)[PANEL], const matrix &factors, int kind) {
    matrix a = swept(factors, kind);
    int zero_place = 0;
    if (kind & ND_SWEEP_CONJUGATED) conjugate_all(x);
#pragma unroll
    for (int i = 0; i < PANEL; i++) {
        if (i >= a.rows) break;
        scalar row[PANEL];
        load_row(row, a, i, 0, i + 1);
#pragma unroll
        for (int k = 0; k < i; k++) x[i] = fma(-row[k], x[k], x[i]);
        if (kind & ND_SWEEP_UNIT) continue;
        x[i] = divisor_for(row[i]).divide(x[i]);
        if (is_zero(row[i])) zero_place = kind & ND_SWEEP_UPPER ? a.rows - i : i + 1;
    }
    if (kind & ND_SWEEP_CONJUGATED) conjugate_all(x);
    return zero_place;
}

/* The same arguments, but with a B, and neither shifts nor EXCHANGE_LAST, for factors of up to
 * order
 * 16. Each thread of the grid has one right-hand side, which waits in X between the sweeps, since
 * they run in opposite directions. */
ND_INLINE void solve_tiny_triangles(const parameters &p) {
    follow_earlier_launch();
    unsigned system = blockIdx.x * THREADS + threadIdx.x, sides = p.operands[3].columns;
    unsigned member = system / sides, side = system % sides;
    if (member >= p.batch) return;
    matrix factors = matrix_of(p.operands[0], member), b = matrix_of(p.operands[2], member);
    scalar *solution = &matrix_of(p.operands[3], member)(0, side), x[PANEL] = {};
    int n = factors.rows, flags = p.integers[2], code = 0;
    unsigned long long sources = source_digits(p.operands[1], member);
    auto for_each_row = [&](bool reversed, auto act) {
#pragma unroll
        for (int i = 0; i < PANEL; i++) {
            if (i % 4 == 0 && i >= n) break;
            if (i < n) act(x[i], reversed ? n - 1 - i : i);
        }
    };
    auto in_solution = [&](int row) -> scalar & {
        return along(solution, p.operands[3].row_stride, row);
    };

    bool reversed = p.integers[0] & ND_SWEEP_UPPER;
    for_each_row(reversed,
                 [&](scalar &own, int row) { own = b(int(sources >> 4 * row & 15), side); });
    int shift = flags & ND_PANELS_SCALE_SIDES ? shift_into(exponent_in(magnitude(x))) : 0;
    scalar alpha = flags & ND_PANELS_MULTIPLY ? alpha_of(p) : scalar(1);
    multiply(x, power_of_two(shift));
    if (flags & ND_PANELS_MULTIPLY)
        for_each_row(false, [&](scalar &own, int) { own = is_zero(alpha) ? alpha : own * alpha; });
#pragma unroll 1
    for (int i = 0; i < 2 && p.integers[i] && !is_zero(alpha); i++) {
        if (i > 0) {
            for_each_row(reversed, [&](scalar &own, int row) { in_solution(row) = own; });
            reversed = !reversed;
            for_each_row(reversed, [&](scalar &own, int row) { own = in_solution(row); });
        }
        code = sweep_alone(x, factors, p.integers[i]);
    }
    multiply(x, code && flags & ND_PANELS_WRITE_NAN ? not_a_number() : power_of_two(-shift));
    for_each_row(reversed, [&](scalar &own, int row) { in_solution(row) = own; });
    if (p.operands[5].data && side == 0) *start_of<int>(p.operands[5], member) = code;
}
