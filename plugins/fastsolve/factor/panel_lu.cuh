/* Right-looking LU with partial pivoting, in a launch for each panel. */
#pragma once

#include "determinant.cuh"
#include "panels.cuh"

/* Operands: A, its copy (optional), the rows' exponents (optional). A block takes
 * 32 rows, and its warps take turns with the tiles. */
ND_INLINE void survey_rows(const parameters &p) {
    __shared__ int largest_of[THREADS / 32][32];
    constexpr int NAN_MAGNITUDE = 0x7fffffff;
    matrix a = matrix_of(p.operands[0]), copy = matrix_of(p.operands[1]);
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = blockDim.x / 32;
    int top = blockIdx.y * 32, row = top + lane, largest = 0;
#pragma unroll 1
    for (int first = warp * PANEL; first < a.columns; first += warps * PANEL) {
        scalar x[PANEL];
        load_tile(x, a, top, first);
        if (p.operands[1].data) store_row(copy, row, first, count_in(a, row, first), x);
#pragma unroll
        for (int j = 0; j < PANEL; j++)
            largest = max(largest, isnan(part_sum(x[j])) ? NAN_MAGNITUDE : magnitude(x[j]));
    }
    if (!p.operands[2].data) return;
    largest_of[warp][lane] = largest;
    __syncthreads();
    if (warp > 0 || row >= a.rows) return;
    for (int other = 1; other < warps; other++) largest = max(largest, largest_of[other][lane]);
    entry_of<int>(p.operands[2], row) =
        largest == NAN_MAGNITUDE ? ROW_HAS_NAN : exponent_in(largest);
}

/* Turns the survey's exponents into shifts, and applies those. The quotient of two rows must not
 * underflow. Lowering the large row could lose its small columns, so the small row is raised. */
ND_INLINE void scale_rows(const matrix &a, const operand &shifts) {
    __shared__ int top;
    int row = threadIdx.x, exponent = row < a.rows ? entry_of<int>(shifts, row) : 0, shift = 0;
    bool has_number = row < a.rows && exponent != ROW_HAS_NAN;
    if (row == 0) top = SAFE_EXPONENT;
    if (__syncthreads_or(has_number && abs(exponent) > SAFE_EXPONENT)) {
        if (has_number) atomicMax(&top, min(exponent, ROOMY_EXPONENT));
        __syncthreads();
        if (has_number) shift = shift_into(exponent, top - 2 * SAFE_EXPONENT);
#pragma unroll 1
        for (int j = 0; shift != 0 && j < a.columns; j++)
            a(row, j) = wide_power(shift).times(a(row, j));
    }
    if (has_number) entry_of<int>(shifts, row) = shift;
}

/* For the whole block, whose moves make a permutation of a tile's rows. x is scratch. */
ND_INLINE void move_row(scalar (&x)[PANEL], const matrix &a, int from, int to, int tile,
                        bool exists) {
    bool moves = exists && from != to;
    if (moves) load_row(x, a, from, tile, a.columns - tile);
    __syncthreads();
    if (moves) store_row(a, to, tile, a.columns - tile, x);
}

/* What the threads of a panel tell each other. The maxima have a slot for each step. */
struct __align__(16) pivot_board {
    scalar top[PANEL]; /* the pivot's row, from the pivot on */
    int place;         /* that it came from */
    int high[PANEL + 1], low[PANEL], negated_place[PANEL];
};

constexpr int LEAST_INT = -0x7fffffff - 1;

/* A thread keeps its row throughout: an exchange only changes two places. */
struct panel_row {
    int place, rows;
    int size;      /* its magnitude in the next column, or -1 if it cannot be the pivot's row */
    int exchanged; /* the place of the pivot of the panel's column threadIdx.x */
    row_writer out;
};

/* For a whole warp. */
ND_INLINE void raise_to(int &slot, int value) {
    value = largest_in_warp(value);
    if (threadIdx.x % 32 == 0) atomicMax(&slot, value);
}

ND_INLINE void nominate(panel_row &own, int &slot, scalar x, int column) {
    own.size = own.place >= column && own.place < own.rows ? magnitude(part_sum(x)) : -1;
    raise_to(slot, own.size);
}

/* Of the rows whose high words tie, LAPACK takes the first of the largest. */
ND_INLINE bool wins_tie(bool ties, scalar x, int place, pivot_board &board, int step) {
    if (!SINGLE) {
        int low = ties ? int(__double2loint(part_sum(x)) ^ 0x80000000) : LEAST_INT;
        raise_to(board.low[step], low);
        __syncthreads();
        ties = ties && low == board.low[step];
    }
    raise_to(board.negated_place[step], ties ? -place : LEAST_INT);
    __syncthreads();
    return -place == board.negated_place[step];
}

template <int LIVE>
ND_INLINE void publish(pivot_board &board, const scalar (&x)[PANEL], int place) {
#pragma unroll
    for (int j = 0; j < LIVE; j += packet::COUNT) {
        packet some;
#pragma unroll
        for (int i = 0; i < packet::COUNT; i++) some.values[i] = x[j + i];
        *(packet *)(board.top + j) = some;
    }
    board.place = place;
}

/* The LIVE columns that have yet to be factorised are the first of x. Columns past the last row
 * find no pivot, and are written as they are. */
template <int LIVE>
ND_INLINE void factor_stages(scalar (&x)[PANEL], panel_row &own, pivot_board &board, int first,
                             int width) {
#pragma unroll 1
    for (int step = PANEL - LIVE; step < min(PANEL - LIVE + STAGE, width); step++) {
        int k = first + step;
        __syncthreads();
        bool is_pivot = own.size == max(board.high[step], 0);
        if (__syncthreads_count(is_pivot) > 1)
            is_pivot = wins_tie(is_pivot, x[0], own.place, board, step);
        if (is_pivot) publish<LIVE>(board, x, own.place);
        __syncthreads();
        int vacated = board.place;

        bool is_below = own.size >= 0 && !is_pivot && !is_zero(x[0]);
        scalar factor = fraction_of(x[0], board.top[0], SINGLE || is_below);
        if (!is_below) factor = 0;
        if (threadIdx.x == step) own.exchanged = vacated;
        own.place = is_pivot ? k : own.place == k ? vacated : own.place;
        own.out.put(is_below ? factor : x[0]);
        scalar top[LIVE];
        read_shared(top, board.top);
#pragma unroll
        for (int j = 1; j < LIVE; j++) x[j - 1] = fma(-factor, top[j], x[j]);
        nominate(own, board.high[step + 1], x[0], k + 1);
    }
    if constexpr (LIVE > STAGE) factor_stages<LIVE - STAGE>(x, own, board, first, width);
}

/* Results are written to the thread's first place, and the few rows that moved are moved after. */
ND_INLINE void factor_panel(scalar (&x)[PANEL], const matrix &a, const operand &pivots, int row,
                            int first) {
    __shared__ pivot_board shared;
    pivot_board &board = pinned(shared);
    panel_row own = {row, a.rows, -1, 0, {&a(row, first), a.column_stride, row < a.rows}};
    int width = min(PANEL, a.columns - first), column = first + threadIdx.x;
    if (int step = threadIdx.x; step < PANEL)
        board.high[step] = board.high[PANEL] = board.low[step] = board.negated_place[step] =
            LEAST_INT;
    __syncthreads();
    nominate(own, board.high[0], x[0], first);
    factor_stages<PANEL>(x, own, board, first, width);
    if (threadIdx.x < width && column < a.rows)
        entry_of<long long>(pivots, column) = own.exchanged + 1;
    move_row(x, a, row, own.place, first, row < a.rows);
}

/* Operands: A, the pivots, the rows' shifts (optional, and only at first). Integers: the first
 * column. Each tile from there on takes the exchanges and the update of the panel before that
 * column, and the first of them is then factorised. The threads have the rows from that earlier
 * panel's first on. */
ND_INLINE void lu_step(const parameters &p) {
    matrix a = matrix_of(p.operands[0]);
    const operand &pivots = p.operands[1];
    int first = p.integers[0], earlier = max(first - PANEL, 0), tile = first + blockIdx.y * PANEL;
    int row = earlier + threadIdx.x, count = count_in(a, row, tile);
    if (p.operands[2].data) scale_rows(a, p.operands[2]);
    int source = first ? source_row(pivots, earlier, min(first, a.rows), a.rows, row) : row;
    scalar x[PANEL];
    load_row(x, a, source, tile, count);
    if (first) eliminate_panel(x, a, row, earlier, true);
    if (tile == first && first < a.rows)
        factor_panel(x, a, pivots, row, first);
    else
        store_row(a, row, tile, count, x);
}

/* Operands: A, the pivots, the rows' shifts, info (optional). Each tile takes the exchanges of the
 * later panels. A matrix that had a NaN becomes all NaN, without exchanges. */
ND_INLINE void lu_finish(const parameters &p) {
    matrix a = matrix_of(p.operands[0]);
    const operand &pivots = p.operands[1], &info = p.operands[3];
    int row = threadIdx.x, tile = blockIdx.y * PANEL, code = 0;
    scalar x[PANEL];
    if (__syncthreads_or(row < a.rows && entry_of<int>(p.operands[2], row) == ROW_HAS_NAN)) {
        for (int j = 0; j < count_in(a, row, tile); j++) set_nan(a(row, tile + j));
        if (tile == 0 && row < pivots.rows) entry_of<long long>(pivots, row) = row + 1;
    } else {
        int source = source_row(pivots, tile + PANEL, pivots.rows, a.rows, row);
        move_row(x, a, source, row, tile, true);
        if (tile == 0 && info.data) code = first_zero_pivot(a);
    }
    if (tile == 0 && row == 0 && info.data) entry_of<int>(info, 0) = code;
}

/* Operands: the factors, the value, the sign, the logarithm (all three optional), the pivots, the
 * rows' shifts. A block is a warp. Fractions and exponents are gathered apart, so that no partial
 * product overflows. */
ND_INLINE void determinant_of_factors(const parameters &p) {
    matrix factors = matrix_of(p.operands[0]);
    scalar fraction = 1;
    int exponent = 0, carry;
    for (int i = threadIdx.x; i < factors.rows; i += 32) {
        scalar pivot = fraction_part(factors(i, i), carry);
        int shift = entry_of<int>(p.operands[5], i);
        if (shift == ROW_HAS_NAN) set_nan(pivot), shift = carry = 0;
        exponent += carry - shift;
        bool was_exchanged = entry_of<long long>(p.operands[4], i) != i + 1;
        fraction = fraction_part(fraction * (was_exchanged ? -pivot : pivot), carry);
        exponent += carry;
    }
    for (int bit = 16; bit > 0; bit /= 2) {
        fraction = fraction_part(fraction * from_partner(fraction, bit), carry);
        exponent += from_partner(exponent, bit) + carry;
    }
    if (threadIdx.x > 0) return;
    determinant_forms forms = determinant_from(fraction, exponent);
    if (p.operands[1].data) entry_of<scalar>(p.operands[1], 0) = forms.value;
    if (p.operands[2].data) entry_of<scalar>(p.operands[2], 0) = forms.sign;
    if (p.operands[3].data) entry_of<real>(p.operands[3], 0) = forms.logarithm;
}
