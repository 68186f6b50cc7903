/* Right-looking LU with partial pivoting, in a launch for each panel. In the functions that are
 * CLUSTERED, the blocks of a cluster share the rows of a tile. */
#pragma once

#include "cluster.cuh"
#include "determinant.cuh"
#include "panels.cuh"

/* Operands: A, its copy (optional), the rows' exponents (optional). A block takes
 * 32 rows, and its warps take turns with the tiles. */
ND_INLINE void survey_rows(const parameters &p) {
    __shared__ int largest_of[THREADS / 32][32];
    constexpr int NAN_MAGNITUDE = 0x7fffffff;
    follow_earlier_launch();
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

/* Turns the survey's exponents into shifts, and applies those. */
ND_INLINE void scale_rows(const matrix &a, const operand &shifts) {
    __shared__ int top;
    int row = threadIdx.x, exponent = row < a.rows ? entry_of<int>(shifts, row) : 0, shift = 0;
    bool has_number = row < a.rows && exponent != ROW_HAS_NAN;
    if (row == 0) top = SAFE_EXPONENT;
    if (__syncthreads_or(has_number && abs(exponent) > SAFE_EXPONENT)) {
        if (has_number) atomicMax(&top, min(exponent, ROOMY_EXPONENT));
        __syncthreads();
        if (has_number) shift = row_shift(exponent, top);
#pragma unroll 1
        for (int j = 0; shift != 0 && j < a.columns; j++)
            a(row, j) = wide_power(shift).times(a(row, j));
    }
    if (has_number) entry_of<int>(shifts, row) = shift;
}

/* For the whole block, whose moves make a permutation of a tile's rows. x is scratch. */
template <bool CLUSTERED = false>
ND_INLINE void move_row(scalar (&x)[PANEL], const matrix &a, int from, int to, int tile,
                        bool exists) {
    bool moves = exists && from != to;
    if (moves) load_row(x, a, from, tile, a.columns - tile);
    CLUSTERED ? sync_cluster() : __syncthreads();
    if (moves) store_row(a, to, tile, a.columns - tile, x);
}

/* A row that may be the pivot's. */
struct __align__(16) candidate {
    int high, low; /* of its magnitude */
    int place;
    __align__(16) scalar top[PANEL]; /* from the pivot on */
};

/* What the threads of a panel tell each other. The maxima have a slot for each step. */
template <bool CLUSTERED> struct pivot_board {
    candidate best;
    int high[PANEL + 1], low[PANEL], negated_place[PANEL];
};

/* Each block sends its best row to all. Steps take turns with the two halves. */
template <> struct pivot_board<true> : pivot_board<false> {
    candidate offers[2][MOST_CLUSTER_BLOCKS];
    mailbox boxes[2];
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

ND_INLINE int low_word(scalar x) { return int(__double2loint(part_sum(x)) ^ 0x80000000); }

/* Of the rows whose high words tie, LAPACK takes the first of the largest. */
ND_INLINE bool wins_tie(bool ties, scalar x, int place, pivot_board<false> &board, int step) {
    if (!SINGLE) {
        int low = ties ? low_word(x) : LEAST_INT;
        raise_to(board.low[step], low);
        __syncthreads();
        ties = ties && low == board.low[step];
    }
    raise_to(board.negated_place[step], ties ? -place : LEAST_INT);
    __syncthreads();
    return -place == board.negated_place[step];
}

template <int LIVE> ND_INLINE void publish(candidate &best, const scalar (&x)[PANEL], int place) {
#pragma unroll
    for (int j = 0; j < LIVE; j += packet::COUNT) {
        packet some;
#pragma unroll
        for (int i = 0; i < packet::COUNT; i++) some.values[i] = x[j + i];
        *(packet *)(best.top + j) = some;
    }
    best.place = place;
}

/* For a whole warp, once the block's best row is published. */
template <int LIVE> ND_INLINE void send_offer(pivot_board<true> &board, int step) {
    int lane = threadIdx.x % 32;
    __syncwarp();
    if (lane > LIVE / packet::COUNT) return;
    letter own = ((const letter *)&board.best)[lane];
    letter *slot = (letter *)&board.offers[step % 2][blockIdx.z] + lane;
    for (int rank = 0; rank < gridDim.z; rank++) board.boxes[step % 2].send(rank, slot, own);
}

/* Every warp finds the best of the blocks' offers for itself. */
ND_INLINE const candidate &choose_offer(pivot_board<true> &board, int step) {
    const candidate *offers = board.offers[step % 2];
    const candidate &own = offers[min(threadIdx.x % 32, gridDim.z - 1)];
    board.boxes[step % 2].wait(step / 2);
    bool leads = threadIdx.x % 32 < gridDim.z;
    auto narrow = [&](int value) {
        leads &= largest_in_warp(leads ? value : LEAST_INT) == value;
        return __ballot_sync(WARP, leads);
    };
    unsigned leaders = narrow(own.high);
    if (leaders & (leaders - 1)) {
        if (!SINGLE) narrow(own.low);
        leaders = narrow(-own.place);
    }
    return offers[__ffs(leaders) - 1];
}

/* Gives the pivot's row to all. A cluster must have a row that can be it. */
template <int LIVE, bool CLUSTERED>
ND_INLINE const candidate &find_pivot(const scalar (&x)[PANEL], const panel_row &own,
                                      pivot_board<CLUSTERED> &board, int step, bool &is_pivot) {
    if constexpr (CLUSTERED)
        if (threadIdx.x == 0) board.boxes[step % 2].expect(gridDim.z * (1 + LIVE / packet::COUNT));
    __syncthreads();
    is_pivot = own.size == max(board.high[step], 0);
    int count = __syncthreads_count(is_pivot);
    if (count > 1) is_pivot = wins_tie(is_pivot, x[0], own.place, board, step);
    if constexpr (CLUSTERED) {
        bool offers = count ? is_pivot : threadIdx.x == 0;
        if (offers) {
            publish<LIVE>(board.best, x, own.place);
            board.best.high = own.size;
            if (!SINGLE) board.best.low = low_word(x[0]);
        }
        if (__any_sync(WARP, offers)) send_offer<LIVE>(board, step);
        const candidate &pivot = choose_offer(board, step);
        is_pivot = own.place == pivot.place;
        return pivot;
    } else {
        if (is_pivot) publish<LIVE>(board.best, x, own.place);
        __syncthreads();
        return board.best;
    }
}

/* The LIVE columns that have yet to be factorised are the first of x. Columns past the last row
 * find no pivot, and are written as they are. */
template <int LIVE, bool CLUSTERED>
ND_INLINE void factor_stages(scalar (&x)[PANEL], panel_row &own, pivot_board<CLUSTERED> &board,
                             int first, int width) {
#pragma unroll 1
    for (int step = PANEL - LIVE; step < min(PANEL - LIVE + STAGE, width); step++) {
        int k = first + step;
        bool is_pivot;
        const candidate &pivot = find_pivot<LIVE>(x, own, board, step, is_pivot);
        int vacated = pivot.place;

        bool is_below = own.size >= 0 && !is_pivot && !is_zero(x[0]);
        scalar factor = fraction_of(x[0], pivot.top[0], SINGLE || is_below);
        if (!is_below) factor = 0;
        if (threadIdx.x == step) own.exchanged = vacated;
        own.place = is_pivot ? k : own.place == k ? vacated : own.place;
        own.out.put(is_below ? factor : x[0]);
        scalar top[LIVE];
        read_shared(top, pivot.top);
#pragma unroll
        for (int j = 1; j < LIVE; j++) x[j - 1] = fma(-factor, top[j], x[j]);
        nominate(own, board.high[step + 1], x[0], k + 1);
    }
    if constexpr (LIVE > STAGE) factor_stages<LIVE - STAGE>(x, own, board, first, width);
}

/* Results are written to the thread's first place, and the few rows that moved are moved after. */
template <bool CLUSTERED>
ND_INLINE void factor_panel(scalar (&x)[PANEL], const matrix &a, const operand &pivots, int row,
                            int first) {
    __shared__ pivot_board<CLUSTERED> shared;
    pivot_board<CLUSTERED> &board = pinned(shared);
    panel_row own = {row, a.rows, -1, 0, {&a(row, first), a.column_stride, row < a.rows}};
    int width = min(PANEL, a.columns - first), column = first + threadIdx.x;
    if (int step = threadIdx.x; step < PANEL)
        board.high[step] = board.high[PANEL] = board.low[step] = board.negated_place[step] =
            LEAST_INT;
    if constexpr (CLUSTERED)
        if (threadIdx.x < 2) board.boxes[threadIdx.x].open();
    CLUSTERED ? sync_cluster() : __syncthreads();
    nominate(own, board.high[0], x[0], first);
    factor_stages<PANEL>(x, own, board, first, width);
    if (blockIdx.z == 0 && threadIdx.x < width && column < a.rows)
        entry_of<long long>(pivots, column) = own.exchanged + 1;
    move_row<CLUSTERED>(x, a, row, own.place, first, row < a.rows);
}

/* Reads the thread's row of a tile, after the exchanges and the update of the panel from `earlier`.
 * Every block of a cluster solves for the tile's top square itself. */
template <bool CLUSTERED>
ND_INLINE void update_tile(scalar (&x)[PANEL], const matrix &a, const operand &pivots, int row,
                           int tile, int earlier) {
    int end = min(earlier + PANEL, a.rows);
    const int *partners = list_partners(pivots, earlier, end, a.rows);
    auto load = [&](int target) {
        load_row(x, a, trace_row(partners, earlier, end, target), tile, count_in(a, target, tile));
    };
    bool helps = CLUSTERED && blockIdx.z > 0 && threadIdx.x < PANEL;
    int first_row = helps ? earlier + threadIdx.x : row;
    load(first_row);
    multipliers below;
    const square_block &known = solve_square(x, below, a, first_row, earlier, true);
    if (helps) load(row);
    if (helps && row < a.rows) below.open(a, row, earlier);
    take_solved_row(x, known, row - earlier);
    below.subtract_product(x, known);
}

/* Operands: A, the pivots, the rows' shifts (optional, and only at first). Integers: the first
 * column, and that where this run of launches began. Each tile from the first column on takes the
 * exchanges and the update of the panel before it, and the first of them is then factorised. The
 * threads have the rows from that earlier panel's first on. */
template <bool CLUSTERED> ND_INLINE void lu_step(const parameters &p) {
    follow_earlier_launch();
    matrix a = matrix_of(p.operands[0]);
    const operand &pivots = p.operands[1];
    int first = p.integers[0], earlier = max(first - PANEL, p.integers[1]);
    int tile = first + blockIdx.y * PANEL;
    int row = earlier + (CLUSTERED ? blockIdx.z * blockDim.x : 0) + threadIdx.x;
    if (!CLUSTERED && p.operands[2].data) scale_rows(a, p.operands[2]);
    scalar x[PANEL];
    if (earlier < first)
        update_tile<CLUSTERED>(x, a, pivots, row, tile, earlier);
    else
        load_row(x, a, row, tile, count_in(a, row, tile));
    if (tile == first && first < a.rows) return factor_panel<CLUSTERED>(x, a, pivots, row, first);
    if (CLUSTERED) sync_cluster(); /* others read these rows */
    store_row(a, row, tile, count_in(a, row, tile), x);
}

/* Operands: A, the pivots, the rows' shifts, info (optional). Each tile takes the exchanges of the
 * later panels. A matrix that had a NaN becomes all NaN, without exchanges. */
ND_INLINE void lu_finish(const parameters &p) {
    follow_earlier_launch();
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
    follow_earlier_launch();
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
