/* The vectors of a band, from the records of its merges. A merge combines columns, so each strip of
 * rows goes up the whole tree by itself, in a block with a thread for each column. The matrix that
 * a merge multiplies by is never stored. The grid is strips x matrices x sides. */
#pragma once

#include "merge_tree.cuh"

struct __align__(ND_PACKET_BYTES) strip_column {
    real at[HEIGHT];
};

struct strip_room {
    strip_column columns[THREADS];
    secular_term terms[THREADS];
    deflation rotations[THREADS];
};

static_assert(sizeof(strip_room) <= SHARED_BYTES && ND_STRIP_ROWS % HEIGHT == 0);

ND_INLINE void rotate_row(strip_room &room, int row, int begin, int end) {
    for (int i = begin; i < end; i++) {
        deflation rotation = room.rotations[i];
        if (rotation.from < 0) break;
        rotation.apply(room.columns[rotation.to].at[row], room.columns[rotation.from].at[row]);
    }
}

ND_INLINE strip_column combine_columns(const strip_room &room, tree_node node, secular_root mine,
                                       real factor, bool is_left) {
    strip_column sum = {};
    if (is_left) {
        sum = room.columns[node.middle - 1];
#pragma unroll
        for (int row = 0; row < HEIGHT; row++) sum.at[row] = -sum.at[row];
    }
#pragma unroll 2
    for (int i = node.begin; i < node.end_of_values(); i++) {
        secular_term term = room.terms[i];
        if (term.weight == 0) continue;
        strip_column column = room.columns[i];
        add_multiple(sum.at, term.weight * rough_reciprocal(mine.distance_to(term.pole)),
                     column.at);
    }
    multiply(sum.at, factor);
    return sum;
}

ND_INLINE void expand_strip(const parameters &p) {
    const bool is_left = SVD && blockIdx.z == 1;
    const operand &vectors = p.operands[is_left ? ND_STRIPS_LEFT : ND_STRIPS_RIGHT];
    const merge_record *records =
        (const merge_record *)matrix_of<real>(p.operands[ND_STRIPS_RECORDS], blockIdx.y);
    strip_room &room = *dynamic_shared<strip_room>();
    const int n = order_of_band(p, vectors.columns, blockIdx.y), levels = levels_of(n);
    const int place = threadIdx.x, top = blockIdx.x * HEIGHT;
    strip_column column;
#pragma unroll
    for (int row = 0; row < HEIGHT; row++) column.at[row] = top + row == place;
    room.columns[place] = column;

    for (int depth = levels - 1; depth >= 0; depth--) {
        tree_node node(n, depth, place);
        int end = node.end_of_values();
        bool merges = place < end && node.begin < top + HEIGHT && node.end > top;
        merge_record record = {};
        if (merges) {
            record = records[depth * n + place];
            room.rotations[place] = record.rotation;
        }
        __syncthreads();
        for (int row = place - node.begin; merges && row < HEIGHT; row += end - node.begin)
            rotate_row(room, row, node.begin + is_left, end);
        __syncthreads();
        if (merges) { /* about half of the columns have only zeros in the strip */
            column = room.columns[place];
            real weight = is_left ? record.term.weight * record.term.pole : record.term.weight;
            bool is_empty = true;
#pragma unroll
            for (int row = 0; row < HEIGHT; row++) is_empty &= column.at[row] == 0;
            room.terms[place] = {record.term.pole, is_empty ? 0 : weight};
        }
        __syncthreads();
        bool changes = record.term.weight != 0;
        if (changes)
            column = combine_columns(room, node, record.root,
                                     is_left ? record.left_factor : record.factor, is_left);
        __syncthreads();
        if (changes) room.columns[place] = column;
    }
    if (place >= n) return;
    int rank = records[levels * n + place].rotation.to;
    (strip_column &)entry(matrix_of<real>(vectors, blockIdx.y), vectors, top, rank) =
        room.columns[place];
}
