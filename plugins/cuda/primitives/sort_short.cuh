/* Sorting lines that fit a block, and cutting longer ones down to the candidates for a top-k. */
#ifndef ND_CUDA_SORT_SHORT_CUH
#define ND_CUDA_SORT_SHORT_CUH

#include "radix.cuh"

namespace nd {

constexpr int tile_items = 16, tile_length = tile_items * tile_threads, tiny_length = 32;

/* The elements of some lines that are still in question. Equal ones are in their first order. */
struct candidates {
    int64_t first_line;
    uint32_t line_count, length;
    const uint32_t *places; /* `length` for each line, or NULL for the whole line */

    __device__ uint32_t place(uint32_t line, uint32_t i) const {
        return places ? places[size_t{line} * length + i] : i;
    }
    __device__ int64_t start(const nd_sort_lines &lines, const int64_t *strides,
                             uint32_t line) const {
        return nd_sort_line_start(&lines, strides, first_line + line);
    }
};

template <typename Word>
__device__ Word key_at(const nd_sort_lines &lines, int64_t start, uint32_t place) {
    Word bits = load_bits<Word>(lines.input, lines.order.bytes, start + place * lines.input_step);
    return nd_sort_key_of(&lines.order, bits);
}

/* A thread counts the elements that come before its own. */
template <typename Word>
__global__ void __launch_bounds__(tile_threads)
    sort_tiny_lines(const __grid_constant__ nd_sort_lines lines, candidates part) {
    __shared__ Word keys[tile_threads];
    const uint32_t lines_each = tile_threads / part.length, own = threadIdx.x % part.length;
    const uint32_t line = blockIdx.x * lines_each + threadIdx.x / part.length;
    const bool is_idle = threadIdx.x >= lines_each * part.length || line >= part.line_count;
    const int64_t start = is_idle ? 0 : part.start(lines, lines.input_strides, line);
    const uint32_t place = is_idle ? 0 : part.place(line, own);
    const Word key = keys[threadIdx.x] = key_at<Word>(lines, start, place);
    __syncthreads();
    if (is_idle) return;
    const Word *others = keys + (threadIdx.x - own);
    uint32_t rank = 0;
    for (uint32_t i = 0; i < part.length; i++) rank += i < own ? others[i] <= key : others[i] < key;
    if (rank < lines.kept)
        nd_sort_store(&lines, start, part.start(lines, lines.output_strides, line), rank, place);
}

/* A radix sort in shared memory. Where lines share a tile, a last pass takes the line for its
 * digit. The padding has the largest key and the last slots, so it stays behind. */
template <typename Word>
__global__ void __launch_bounds__(tile_threads, sizeof(Word) == 4 ? 3 : 2)
    sort_in_tiles(const __grid_constant__ nd_sort_lines lines, candidates part) {
    __shared__ Word keys[tile_length];
    __shared__ uint16_t origins[tile_length];
    __shared__ int64_t inputs[tile_length / tiny_length], outputs[tile_length / tiny_length];
    __shared__ rank_room room;
    const uint32_t length = part.length, first = blockIdx.x * (tile_length / length);
    const uint32_t line_count = min(tile_length / length, part.line_count - first);
    const uint32_t valid = line_count * length, reciprocal = ((1U << 24) - 1) / length + 1;
    auto line_of = [&](uint32_t slot) { return slot * reciprocal >> 24; }; /* exact in a tile */
    if (threadIdx.x < line_count) {
        inputs[threadIdx.x] = part.start(lines, lines.input_strides, first + threadIdx.x);
        outputs[threadIdx.x] = part.start(lines, lines.output_strides, first + threadIdx.x);
    }
    __syncthreads();

    Word key[tile_items];
    uint32_t origin[tile_items], slots[tile_items];
#pragma unroll
    for (int i = 0; i < tile_items; i++) {
        origin[i] = slot_of<tile_items>(i);
        uint32_t slot = min(origin[i], valid - 1), line = line_of(slot);
        uint32_t place = part.place(first + line, slot - line * length);
        key[i] = load_bits<Word>(lines.input, lines.order.bytes,
                                 inputs[line] + place * lines.input_step);
    }
#pragma unroll
    for (int i = 0; i < tile_items; i++)
        key[i] = origin[i] < valid ? nd_sort_key_of(&lines.order, key[i]) : ~Word{0};

    const int key_passes = lines.order.bytes, passes = key_passes + (line_count > 1);
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++) {
#pragma unroll
        for (int i = 0; i < tile_items; i++)
            slots[i] =
                pass < key_passes ? key[i] >> digit_bits * pass & (radix - 1) : line_of(origin[i]);
        rank_digits(slots, room);
#pragma unroll
        for (int i = 0; i < tile_items; i++) {
            keys[slots[i]] = key[i];
            origins[slots[i]] = static_cast<uint16_t>(origin[i]);
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < tile_items; i++) {
            key[i] = keys[slot_of<tile_items>(i)];
            origin[i] = origins[slot_of<tile_items>(i)];
        }
    }
#pragma unroll 2
    for (uint32_t slot = threadIdx.x; slot < valid; slot += tile_threads) {
        uint32_t line = line_of(slot), rank = slot - line * length;
        if (rank < lines.kept)
            nd_sort_store(&lines, inputs[line], outputs[line], rank,
                          part.place(first + line, origins[slot] - line * length));
    }
}

/* How many candidates are left of `length` when each tile keeps its best. */
__host__ __device__ inline uint32_t survivors_of(uint32_t length, uint32_t kept) {
    uint32_t rest = length % tile_length;
    return length / tile_length * kept + (rest < kept ? rest : kept);
}

/* `total` starts as 0. */
__device__ inline uint32_t sum_over_block(uint32_t value, uint32_t *total) {
#pragma unroll
    for (int apart = 1; apart < warp_lanes; apart *= 2)
        value += __shfl_xor_sync(all_lanes, value, apart);
    if (own_lane() == 0) atomicAdd(total, value);
    __syncthreads();
    return *total;
}

/* Bit by bit, a block finds the highest bar that no more than k of its keys are under. Those
 * survive, and so do the first that equal it, up to k in all. */
template <typename Word>
__global__ void __launch_bounds__(tile_threads)
    keep_best(const __grid_constant__ nd_sort_lines lines, candidates part, uint32_t *survivors) {
    __shared__ uint32_t totals[8 * sizeof(Word)], warp_totals[tile_warps];
    const uint32_t tiles = (part.length - 1) / tile_length + 1, kept = lines.kept;
    const uint32_t line = blockIdx.x / tiles, tile = blockIdx.x % tiles, first = tile * tile_length;
    const int valid = min(part.length - first, uint32_t{tile_length});
    const int64_t start = part.start(lines, lines.input_strides, line);
    if (threadIdx.x < 8 * sizeof(Word)) totals[threadIdx.x] = 0;

    Word key[tile_items];
    if (part.places) {
#pragma unroll
        for (int i = 0; i < tile_items; i++) {
            uint32_t place = part.place(line, first + min(slot_of<tile_items>(i), valid - 1));
            key[i] =
                load_bits<Word>(lines.input, lines.order.bytes, start + place * lines.input_step);
        }
    } else {
        load_tile(key, lines.input, lines.order.bytes, start + first * lines.input_step,
                  lines.input_step, valid);
    }
#pragma unroll
    for (int i = 0; i < tile_items; i++)
        key[i] = slot_of<tile_items>(i) < valid ? nd_sort_key_of(&lines.order, key[i]) : ~Word{0};
    __syncthreads();

    const uint32_t wanted = min(kept, static_cast<uint32_t>(valid));
    uint32_t under = 0;
    Word bar = 0;
    for (int bit = 8 * lines.order.bytes - 1; bit >= 0 && under < wanted; bit--) {
        Word trial = bar | Word{1} << bit;
        uint32_t count = 0;
#pragma unroll
        for (int i = 0; i < tile_items; i++) count += key[i] < trial;
        count = sum_over_block(count, totals + bit);
        if (count <= wanted) bar = trial, under = count;
    }

    /* The low half counts the keys under the bar, and the high half those that equal it. */
    uint32_t own = 0;
#pragma unroll
    for (int i = 0; i < tile_items; i++) own += key[i] < bar ? 1 : key[i] == bar ? 1 << 16 : 0;
    uint32_t before = __shfl_sync(all_lanes, sum_of_earlier(own, warp_totals), 0);
    uint32_t next_under = before & 0xffff, next_equal = under + (before >> 16);
    survivors += size_t{line} * survivors_of(part.length, kept) + tile * kept;
#pragma unroll
    for (int i = 0; i < tile_items; i++) {
        unsigned picked = __ballot_sync(all_lanes, key[i] <= bar);
        if (!picked) continue;
        unsigned less = __ballot_sync(all_lanes, key[i] < bar), equal = picked & ~less;
        uint32_t at =
            key[i] < bar ? next_under + count_earlier(less) : next_equal + count_earlier(equal);
        if (key[i] <= bar && at < wanted)
            survivors[at] = part.place(line, first + slot_of<tile_items>(i));
        next_under += __popc(less);
        next_equal += __popc(equal);
    }
}

} // namespace nd

#endif
