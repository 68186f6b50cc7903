/* The eigenvalues or singular values of a band by divide and conquer, with a block for each matrix
 * and a thread for each place. All nodes of a level merge at once. A merge needs only the first and
 * last rows of its children's (right) vectors, so the vectors themselves are left to strips.cuh. */
#pragma once

#include "secular.cuh"

struct merge_room {
    secular_term terms[THREADS]; /* a node's, ascending; then those that deflation leaves */
    union {
        secular_root roots[THREADS];
        real coupled_sizes[THREADS]; /* before those: 0 for a value that the merge leaves alone */
    };
    vector_ends ends[THREADS], weighted_ends[THREADS];
    real values[THREADS]; /* for the SVD, -1 at a node's last place */
    int places[THREADS];  /* of the terms */
    int counts[THREADS];  /* of the terms left, at a node's first place */
};

static_assert(sizeof(merge_room) <= SHARED_BYTES);

/* Element i beside the diagonal, or 0 if it joins two rows of a tridiagonal band too weakly to move
 * either's value. Tearing the band there would round a small value to the coupling's size. */
ND_INLINE real coupling_at(const real *diagonal, const real *beside, int i, int n) {
    if (SVD || i < 0 || i >= n - 1) return beside[i];
    real mean = sqrt(fabs(diagonal[i])) * sqrt(fabs(diagonal[i + 1]));
    return fabs(beside[i]) <= ROUNDOFF * mean ? 0 : beside[i];
}

struct merge {
    merge_room &room;
    const tree_node node;
    merge_record *const records; /* of the level, if vectors are wanted */
    const int n, place;
    real unit = 0, total = 0; /* the scale, and the sum of the squares of the weights */
    int rotations = 0;

    /* Where the band splits, one part's large values must not set the scale for another's. */
    ND_INLINE void measure_term(real diagonal, real beside) const {
        vector_ends ends = room.ends[place];
        bool is_coupled = place < node.middle ? ends.last != 0 && (SVD ? diagonal : beside) != 0
                                              : ends.first != 0 && beside != 0;
        real value = room.values[place];
        room.coupled_sizes[place] = !is_coupled ? 0 : SVD ? value : fabs(value);
    }

    ND_INLINE void list_term(real diagonal, real beside) {
        real largest = SVD ? fmax(fabs(diagonal), fabs(beside)) : fabs(beside), of_all = 0;
        int rank = rank_among(room.values, node.begin, node.end_of_values(), place, of_all);
#pragma unroll 4
        for (int i = node.begin; i < node.end_of_values(); i++)
            largest = fmax(largest, room.coupled_sizes[i]);
        scaling scale(magnitude(largest));
        unit = scale.out();
        beside *= scale.in();
        real left = SVD ? diagonal * scale.in() : sqrt(fabs(beside));
        real right = SVD ? beside : copysign(left, beside);
        total = fma(left, left, right * right);

        vector_ends ends = room.ends[place];
        bool is_left = place < node.middle;
        int slot = place < node.end_of_values() ? node.begin + rank : place;
        real value = SVD ? fmax(room.values[place], real(0)) : room.values[place];
        room.terms[slot] = {value * scale.in(), is_left ? left * ends.last : right * ends.first};
        room.places[slot] = place;
        room.ends[place] = {is_left ? ends.first : 0, is_left ? 0 : ends.last};
    }

    ND_INLINE void rotate(deflation rotation) {
        vector_ends to = room.ends[rotation.to], from = room.ends[rotation.from];
        rotation.apply(to.first, from.first);
        rotation.apply(to.last, from.last);
        room.ends[rotation.to] = to;
        room.ends[rotation.from] = from;
        if (records) records[node.begin + rotations++].rotation = rotation;
    }

    ND_INLINE void absorb(int slot, real weight, int from) {
        real own = room.terms[slot].weight, length = root(fma(own, own, weight * weight));
        real inverse = reciprocal(length);
        room.terms[slot].weight = length;
        rotate({own * inverse, weight * inverse, from, room.places[slot]});
    }

    /* The children's null vectors give the node's, and a term whose pole is 0. */
    ND_INLINE void join_null_vectors() {
        secular_term &term = room.terms[node.begin];
        real other = node.end <= n ? room.terms[node.end - 1].weight : 0;
        if (other != 0 && fma(term.weight, term.weight, other * other) >= LEAST_SQUARE)
            return absorb(node.begin, other, node.end - 1);
        rotate({copysign(real(1), term.weight), 0, node.middle - 1, node.middle - 1});
        term.weight = fabs(term.weight);
    }

    /* By one thread. Drops the terms that weigh nothing, and joins those with one pole. */
    ND_INLINE void deflate() {
        if (SVD) join_null_vectors();
        int first = node.begin + SVD, end = first;
        real length = SVD ? 1 : sqrt(total), last_pole = 0;
        for (int slot = first; slot < node.end_of_values(); slot++) {
            secular_term term = room.terms[slot];
            int from = room.places[slot];
            if (fabs(term.weight) * length <= DEFLATION_TOLERANCE) continue;
            if (SVD) term.pole = fmax(term.pole, DEFLATION_TOLERANCE);
            if (end > first && term.pole - last_pole <= DEFLATION_TOLERANCE) {
                absorb(end - 1, term.weight, from);
            } else {
                room.terms[end] = term;
                room.places[end++] = from;
                last_pole = term.pole;
            }
        }
        int count = end - node.begin;
        secular_term &term = room.terms[node.begin];
        if (count == 1) /* whose vector stays as it is */
            room.values[room.places[node.begin]] =
                unit * (SVD ? term.weight : fma(term.weight, term.weight, term.pole));
        if (SVD) term.weight = fmax(term.weight, DEFLATION_TOLERANCE);
        room.counts[node.begin] = count > 1 ? count : 0;
    }

    ND_INLINE void make_vector(int count) const {
        secular_root mine = room.roots[place];
        real scale = sqrt(fabs(mine.offset)), square = 0; /* the scale keeps the square in range */
        vector_ends ends = {};
#pragma unroll 4
        for (int i = node.begin; i < node.begin + count; i++) {
            secular_term term = room.terms[i];
            vector_ends weighted = room.weighted_ends[i];
            real inverse = scale * rough_reciprocal(mine.distance_to(term.pole));
            square = add_square(square, term.weight * inverse);
            ends = {fma(weighted.first, inverse, ends.first),
                    fma(weighted.last, inverse, ends.last)};
        }
        real factor = inverse_root(square), value = mine.value();
        int target = room.places[place];
        room.values[target] = value * unit;
        room.ends[target] = {ends.first * factor, ends.last * factor};
        if (!records) return;
        records[target].term = room.terms[place];
        records[target].root = mine;
        records[target].factor = factor * scale;
        if (SVD) records[target].left_factor = factor * scale * reciprocal(value);
    }

    ND_INLINE void run(const real *diagonal, const real *beside) {
        bool merges = place < n && !node.is_leaf();
        if (records && place < n) records[place] = {{}, {}, 0, 0, {0, 0, -1, -1}};
        int joint = node.middle - 1;
        real joint_diagonal = merges ? diagonal[joint] : 0;
        real joint_beside = merges ? coupling_at(diagonal, beside, joint, n) : 0;
        if (merges) measure_term(joint_diagonal, joint_beside);
        __syncthreads();
        if (merges) list_term(joint_diagonal, joint_beside);
        __syncthreads();
        if (merges && place == node.begin) deflate();
        __syncthreads();
        int count = merges ? room.counts[node.begin] : 0, j = place - node.begin;
        bool has_root = j < count;
        if (has_root)
            room.roots[place] = solve_secular(room.terms + node.begin, count, j,
                                              total + square_of(DEFLATION_TOLERANCE));
        __syncthreads();
        if (has_root) {
            real weight = exact_weight(room.terms + node.begin, room.roots + node.begin, count, j);
            weight = copysign(weight, room.terms[place].weight);
            vector_ends ends = room.ends[room.places[place]];
            room.terms[place].weight = weight; /* the others read only its pole meanwhile */
            room.weighted_ends[place] = {weight * ends.first, weight * ends.last};
        }
        __syncthreads();
        if (has_root) make_vector(count);
        __syncthreads();
    }
};

ND_INLINE void merge_band(const parameters &p) {
    const operand &band = p.operands[ND_MERGE_BAND], &values = p.operands[ND_MERGE_VALUES];
    const operand &kept = p.operands[ND_MERGE_RECORDS];
    const real *numbers = matrix_of<real>(band, blockIdx.x);
    const real *diagonal = &entry(numbers, band, 0, ND_BAND_DIAGONAL);
    const real *beside = &entry(numbers, band, 0, ND_BAND_BESIDE);
    merge_record *records = kept.data ? (merge_record *)matrix_of<real>(kept, blockIdx.x) : nullptr;
    merge_room &room = *dynamic_shared<merge_room>();
    const int n = order_of_band(p, band.rows, blockIdx.x);
    const int place = threadIdx.x, levels = levels_of(n);
    const bool is_leaf = p.integers[ND_WHOLE_ORDER];
    if (place < n) {
        bool is_first = place == 0 && !(is_leaf && blockIdx.x > 0);
        real before = is_first ? 0 : coupling_at(diagonal, beside, place - 1, n);
        real after = coupling_at(diagonal, beside, place, n);
        room.values[place] = SVD ? -1 : diagonal[place] - fabs(before) - fabs(after);
        room.ends[place] = {1, 1};
    }
    __syncthreads();
    for (int depth = levels - 1; depth >= 0; depth--)
        merge{room, tree_node(n, depth, place), records ? records + depth * n : nullptr, n, place}
            .run(diagonal, beside);
    if (place >= n) return;
    real largest = 0;
    int rank = rank_among(room.values, 0, n, place, largest);
    if (SVD) rank = n - 1 - rank;
    entry(matrix_of<real>(values, blockIdx.x), values, rank, 0) =
        room.values[place] * (is_leaf ? 1 : entry(numbers, band, 0, ND_BAND_UNIT));
    if (records) records[levels * n + place].rotation.to = rank;
}
