/* What the sorting kernels share. A block holds a tile of items in registers: each warp has a run
 * of them, which its lanes take in turn. */
#ifndef ND_CUDA_RADIX_CUH
#define ND_CUDA_RADIX_CUH

#include "primitives/sort_lines.h"

namespace nd {

constexpr int digit_bits = 8, radix = 1 << digit_bits;
constexpr int tile_threads = radix, warp_lanes = 32, tile_warps = tile_threads / warp_lanes;
constexpr unsigned all_lanes = ~0U;

__device__ inline int own_lane() { return threadIdx.x % warp_lanes; }
__device__ inline int own_warp() { return threadIdx.x / warp_lanes; }
__device__ inline int count_earlier(unsigned lanes) {
    return __popc(lanes & ((1U << own_lane()) - 1));
}

/* Where in the tile this thread's item i lies. */
template <int items> __device__ int slot_of(int i) {
    return (own_warp() * items + i) * warp_lanes + own_lane();
}

template <typename Word> __device__ Word load_bits(const void *data, int bytes, int64_t at) {
    if (sizeof(Word) == 8 || bytes == 4) return static_cast<const Word *>(data)[at];
    if (bytes == 2) return static_cast<const uint16_t *>(data)[at];
    return static_cast<const uint8_t *>(data)[at];
}

/* Items past the `valid` ones are left as 0. */
template <typename Word, int items>
__device__ void load_tile(Word (&bits)[items], const void *data, int bytes, int64_t start,
                          int64_t step, int valid) {
    if (step == 1 && bytes == sizeof(Word) && valid == items * tile_threads) {
        const Word *own = static_cast<const Word *>(data) + start + slot_of<items>(0);
#pragma unroll
        for (int i = 0; i < items; i++) bits[i] = own[i * warp_lanes];
        return;
    }
#pragma unroll
    for (int i = 0; i < items; i++) {
        int slot = slot_of<items>(i);
        bits[i] = slot < valid ? load_bits<Word>(data, bytes, start + slot * step) : 0;
    }
}

struct rank_room {
    uint16_t counts[tile_warps][radix];
    uint32_t totals[tile_warps];
};

/* The sum of the earlier threads' values. A barrier must come before `totals` is written again. */
__device__ inline uint32_t sum_of_earlier(uint32_t value, uint32_t *totals) {
    uint32_t sum = value;
#pragma unroll
    for (int apart = 1; apart < warp_lanes; apart *= 2) {
        uint32_t other = __shfl_up_sync(all_lanes, sum, apart);
        if (own_lane() >= apart) sum += other;
    }
    if (own_lane() == warp_lanes - 1) totals[own_warp()] = sum;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < tile_warps - 1; warp++) sum += warp < own_warp() ? totals[warp] : 0;
    return sum - value;
}

/* The lanes whose digit agrees with this one's in a bit. */
__device__ inline unsigned lanes_alike(uint32_t digit, int bit) {
    unsigned alike;
    asm volatile("{ .reg .pred set;\n"
                 "setp.ne.u32 set, %1, 0;\n"
                 "vote.sync.ballot.b32 %0, set, 0xffffffff;\n"
                 "@!set not.b32 %0, %0; }"
                 : "=r"(alike)
                 : "r"(digit & 1U << bit));
    return alike;
}

/* Votes are quicker than __match_any_sync when there are many different digits. */
__device__ inline unsigned lanes_with(uint32_t digit) {
    unsigned peers = all_lanes;
#pragma unroll
    for (int bit = 0; bit < digit_bits; bit += 2)
        asm("lop3.b32 %0, %0, %1, %2, 0x80;" /* the and of all three */
            : "+r"(peers)
            : "r"(lanes_alike(digit, bit)), "r"(lanes_alike(digit, bit + 1)));
    return peers;
}

/* Turns each item's digit into its slot in the tile's stable order. A barrier must come before the
 * next call. */
template <int items> __device__ void rank_digits(uint32_t (&digits)[items], rank_room &room) {
    uint16_t *counts = room.counts[own_warp()];
#pragma unroll
    for (int digit = 0; digit < radix; digit += warp_lanes) counts[digit + own_lane()] = 0;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < items; i++) {
        unsigned peers = lanes_with(digits[i]);
        uint32_t rank = counts[digits[i]] + count_earlier(peers);
        __syncwarp();
        if (peers >> own_lane() == 1) counts[digits[i]] = static_cast<uint16_t>(rank + 1);
        __syncwarp();
        digits[i] += rank << digit_bits;
        asm volatile("" : "+r"(digits[i])); /* or the two are kept apart, and registers spill */
    }
    __syncthreads();
    uint32_t before[tile_warps], count = 0;
#pragma unroll
    for (int warp = 0; warp < tile_warps; warp++) {
        before[warp] = count;
        count += room.counts[warp][threadIdx.x];
    }
    uint32_t start = sum_of_earlier(count, room.totals);
#pragma unroll
    for (int warp = 0; warp < tile_warps; warp++)
        room.counts[warp][threadIdx.x] = static_cast<uint16_t>(start + before[warp]);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items; i++)
        digits[i] = counts[digits[i] % radix] + (digits[i] >> digit_bits);
}

} // namespace nd

#endif
