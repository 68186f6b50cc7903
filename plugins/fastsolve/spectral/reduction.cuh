/* Householder's reductions to a real tridiagonal or upper bidiagonal band, by a block for each
 * matrix. Thread i looks after row i and column i, and all threads share the passes over what is
 * left of the matrix. Until that fits into shared memory it lies in LEFT, or as a triangle in
 * RIGHT.
 *
 * A step's update waits for the next step's product, so that one pass does both. Reflector k is
 * I - gain v v^H. It is left in column k of LEFT or RIGHT, with the gain in place of v's first 1.
 */
#pragma once

#include "reflector.cuh"
#include "triangle.cuh"

constexpr int SECTOR = ND_SECTOR_BYTES / sizeof(scalar);
constexpr int MOST_COLUMN_GROUPS = 16;

/* A scaled matrix is about 2^LIFT, which leaves just room above for the squares of its columns, and
 * all the rest for those of its small elements. */
constexpr int LIFT = SINGLE ? 47 : 495;

struct reduction {
    reduction_room &room = *dynamic_shared<reduction_room>();
    const int i = threadIdx.x, rows, columns, padded_rows;
    scalar *data; /* element (i, j) is at j pitch + i - skipped */
    int pitch, skipped = 0;
    bool on_chip;
    int step = 0, turn = 0;

    ND_INLINE explicit reduction(const parameters &p)
        : rows(p.operands[ND_REDUCE_A].rows), columns(p.operands[ND_REDUCE_A].columns),
          padded_rows(p.operands[ND_REDUCE_LEFT].rows), pitch(padded_rows),
          on_chip(ALWAYS_ON_CHIP || pitch * columns <= TILE) {
        const operand &copy = p.operands[KEEPS_TRIANGLE ? ND_REDUCE_RIGHT : ND_REDUCE_LEFT];
        data = on_chip ? tile() : matrix_of<scalar>(copy, blockIdx.x);
    }

    ND_INLINE scalar *tile() const { return (scalar *)(&room + 1); }
    ND_INLINE bool is_triangle() const { return KEEPS_TRIANGLE && !on_chip; }
    ND_INLINE triangle lower() const { return {room, data, tile(), rows}; }

    ND_INLINE scalar &in_square(int row, int column) const {
        return (KEEPS_TRIANGLE ? tile() : data)[column * pitch + row - skipped];
    }

    ND_INLINE scalar &at(int row, int column) const {
        return is_triangle() ? lower().at(row, column) : in_square(row, column);
    }

    /* Whether the thread's warp still has rows. The others only help with the passes. */
    ND_INLINE bool has_rows() const { return (i | 31) >= step && (i & ~31) < rows; }

    /* Calls visit(row, column) for all elements that count, along the shorter stride. */
    template <class F> ND_INLINE void for_elements(const operand &a, bool lower, F visit) const {
        bool by_columns = abs(a.row_stride) <= abs(a.column_stride);
        unsigned length = by_columns ? rows : columns;
#pragma unroll 4
        for (unsigned index = i; index < unsigned(rows * columns); index += THREADS) {
            int line = index / length, along = index - line * length;
            int row = by_columns ? along : line, column = by_columns ? line : along;
            if (!lower || row >= column) visit(row, column);
        }
    }

    /* Scales the matrix, and takes zeros for one that is not finite. */
    ND_INLINE void load(const parameters &p, bool hermitian) {
        const operand &a = p.operands[ND_REDUCE_A], &band = p.operands[ND_REDUCE_BAND];
        const scalar *source = matrix_of<scalar>(a, blockIdx.x);
        auto read = [&](int row, int column) {
            scalar x = read_global(&entry(source, a, row, column));
            return hermitian && row == column ? scalar(real_part(x)) : x;
        };
        if (i == 0) room.largest = 0;
        if (is_triangle()) lower().clear();
        __syncthreads();
        int largest = 0;
        for_elements(a, hermitian, [&](int row, int column) {
            largest = max(largest, magnitude(read(row, column)));
        });
        largest = largest_in_warp(largest);
        if (i % 32 == 0) atomicMax(&room.largest, largest);
        __syncthreads();
        bool finite = room.largest < NOT_FINITE;
        scaling scale(room.largest - (LIFT << FRACTION_BITS));
        for_elements(a, hermitian, [&](int row, int column) {
            scalar x = finite ? read(row, column) * scale.in() : scalar(0);
            at(row, column) = x;
            if (hermitian && (!is_triangle() || triangle::has(column, row)))
                at(column, row) = conjugate(x);
        });
        for (int row = rows; row < padded_rows && i < columns; row++) at(row, i) = 0;
        if (i == 0) {
            entry(matrix_of<real>(band, blockIdx.x), band, 0, ND_BAND_UNIT) =
                finite ? scale.out() : not_a_number();
            *matrix_of<int>(p.operands[ND_REDUCE_INFO], blockIdx.x) = !finite;
        }
        __syncthreads();
    }

    ND_INLINE void begin_step(int k) {
        step = k;
        int top = k & -SECTOR, height = padded_rows - top;
        if (ALWAYS_ON_CHIP || on_chip || height * (columns - k) > TILE) return;
        for (int column = k + i / 32; column < columns; column += THREADS / 32)
#pragma unroll 4
            for (int row = top + i % 32; row < padded_rows; row += 32)
                tile()[(column - k) * height + row - top] =
                    is_triangle() && row < column ? conjugate(at(column, row)) : at(row, column);
        data = tile();
        pitch = height;
        skipped = k * height + top;
        on_chip = true;
        __syncthreads();
    }

    /* Adds up the terms, and hands round the head of thread `owner`. A barrier. */
    ND_INLINE real sum(real term, scalar &head, int owner) {
        block_sum &shared = room.sums[turn ^= 1];
        if (has_rows()) {
            term = sum_over_lanes(term);
            if (i % 32 == 0) shared.of_warp[i / 32] = term;
            if (i == owner) shared.head = head;
        }
        __syncthreads();
        if (!has_rows()) return 0;
        head = shared.head;
        real total = 0;
#pragma unroll 4
        for (int warp = step / 32; warp * 32 < rows; warp++) total += shared.of_warp[warp];
        return total;
    }

    /* Turns x, which is 0 past `end`, into the v that clears it after `head`. A barrier. */
    ND_INLINE householder reflect(scalar &x, int head, int end, const operand &kept) {
        scalar first = x;
        real tail_square = sum(i > head ? square_of(x) : 0, first, head);
        householder h;
        if (!has_rows()) return h;
        h.aim(first, tail_square);
        x = i > head ? x * h.scale : scalar(i == head);
        if (kept.data && i >= head && i < end)
            matrix_of<scalar>(kept, blockIdx.x)[step * kept.column_stride + i] =
                i == head ? h.gain : x;
        return h;
    }

    /* Updates all after the step's row and column, and returns the thread's element of that times
     * `next`. It begins and ends with a barrier. */
    ND_INLINE scalar update_and_multiply() {
        if (is_triangle()) return lower().update_and_multiply(step);
        int top = (step + 1) & -SECTOR, packets = (padded_rows - top) / PACKET;
        unsigned lanes = (packets + PHASE_LANES - 1) & -PHASE_LANES;
        int groups = min(int(THREADS / lanes), MOST_COLUMN_GROUPS);
        int group = i / lanes, lane = i - group * lanes;
        __syncthreads();
        if (group < groups && lane < packets)
            (packet &)room.partial_sums[i * PACKET] =
                update_columns(top + lane * PACKET, columns - 1 - group, groups);
        __syncthreads();
        scalar total = 0;
        if (i > step && i < rows) {
#pragma unroll 4
            for (int g = 0; g < groups; g++)
                total = total + room.partial_sums[g * lanes * PACKET + i - top];
        }
        return total;
    }

    /* From the right, where the pass before has just been, and the caches still are. */
    ND_INLINE packet update_columns(int row, int column, int stride) const {
        packet first = (packet &)room.first[row], second = (packet &)room.second[row], sums = {};
        if (column <= step) return sums;
        packet *place = (packet *)&in_square(row, column);
        int jump = -stride * (pitch / PACKET);
#pragma unroll 1
        for (; column > step; column -= LOADS_IN_FLIGHT * stride, place += LOADS_IN_FLIGHT * jump) {
            packet x[LOADS_IN_FLIGHT];
#pragma unroll
            for (int j = 0; j < LOADS_IN_FLIGHT; j++)
                if (column - j * stride > step) x[j] = place[j * jump];
#pragma unroll
            for (int j = 0; j < LOADS_IN_FLIGHT; j++) {
                if (column - j * stride <= step) break;
                column_factors factors = room.columns[column - j * stride];
                factors.update(x[j], first, second, sums);
                place[j * jump] = x[j];
            }
        }
        return sums;
    }

    /* Leaves the products of second^H with the columns after the step's in partial_sums, and in the
     * step's place that with `first`. It begins and ends with a barrier. */
    ND_INLINE void multiply_adjoint() {
        int top = step & -SECTOR, packets = (padded_rows - top) / PACKET;
        int lanes = packets > 8 * PHASE_LANES ? 32 : PHASE_LANES;
        int shift = __ffs(lanes) - 1, lane = i & (lanes - 1);
        const packet *second = (packet *)&room.second[top];
        __syncthreads();
        for (int base = step + ((i & ~31) >> shift); base < columns; base += THREADS >> shift) {
            int column = base + (i % 32 >> shift);
            product_sum<scalar> sum;
            if (column < columns) {
                const packet *x = (packet *)(column == step ? &room.first[top] : &at(top, column));
#pragma unroll 4
                for (int index = lane; index < packets; index += lanes) {
                    packet left = second[index], right = x[index];
#pragma unroll
                    for (int r = 0; r < PACKET; r++) sum.add(r, left.at[r], right.at[r]);
                }
            }
            scalar total = sum_over_lanes(sum.total(), lanes);
            if (lane == 0 && column < columns) room.partial_sums[column] = total;
        }
        __syncthreads();
    }
};

ND_INLINE void store_band(const parameters &p, int row, real diagonal, real beside) {
    const operand &band = p.operands[ND_REDUCE_BAND];
    if (row >= band.rows) return;
    entry(matrix_of<real>(band, blockIdx.x), band, row, ND_BAND_DIAGONAL) = diagonal;
    entry(matrix_of<real>(band, blockIdx.x), band, row, ND_BAND_BESIDE) = beside;
}

/* The update that waits is -v w^H - w v^H. */
ND_INLINE void tridiagonalise(const parameters &p) {
    reduction r(p);
    r.load(p, true);
    const int i = r.i, n = r.rows;
    scalar v = 0, w = 0, first_w = 0;
    real diagonal = 0, beside = 0;
    for (int k = 0;; k++) {
        r.begin_step(k);
        scalar x = i >= k && i < n ? fma(-v, conjugate(first_w), r.at(i, k)) + -w : scalar(0);
        if (i == k) diagonal = real_part(x);
        if (k == n - 1) break;
        householder h = r.reflect(x, k + 1, n, p.operands[ND_REDUCE_LEFT]);
        if (i == k) beside = h.image;
        if (r.has_rows()) {
            r.room.first[i] = -v;
            r.room.second[i] = -w;
            r.room.columns[i] = {conjugate(w), conjugate(v), x};
        }
        v = x;
        first_w = w = h.gain * r.update_and_multiply();
        real correction = r.sum(real_part(h.gain * conjugate(w) * v), first_w, k + 1) / -2;
        w = fma(correction, v, w);
        first_w = first_w + correction;
    }
    store_band(p, i, diagonal, beside);
}

/* The update that waits is -x v^H, from the right. That from the left is -u y^T. */
ND_INLINE void bidiagonalise(const parameters &p) {
    reduction r(p);
    r.load(p, false);
    const int i = r.i, m = r.rows, n = r.columns;
    scalar x = 0, v = 0;
    real diagonal = 0, beside = 0;
    for (int k = 0;; k++) {
        r.begin_step(k);
        bool has_column = i > k && i < n;
        scalar u = i >= k && i < m ? r.at(i, k) + -x : scalar(0);
        scalar row = has_column ? r.at(k, i) : scalar(0), y = 0;
        householder left = r.reflect(u, k, m, p.operands[ND_REDUCE_LEFT]);
        if (i == k) diagonal = left.image;
        if (k == n - 1) break;
        if (r.has_rows()) {
            r.room.first[i] = -x;
            r.room.second[i] = -u;
        }
        r.multiply_adjoint();
        v = conjugate(v);
        if (has_column) {
            y = -conjugate(left.gain) * fma(r.room.partial_sums[k], v, r.room.partial_sums[i]);
            row = conjugate(fma(r.room.first[k], v, row) + -y);
        }
        householder right = r.reflect(row, k + 1, n, p.operands[ND_REDUCE_RIGHT]);
        if (i == k) beside = right.image;
        if (has_column) r.room.columns[i] = {v, y, row};
        v = row;
        x = right.gain * r.update_and_multiply();
    }
    store_band(p, i, diagonal, beside);
}
