/* A radix sort of long lines from the least digit, after Adinets and Merrill's Onesweep. One kernel
 * counts all the digits. Each pass then reads and writes a line once: a tile learns where its
 * buckets go by looking back at the counts that the tiles before it have published. */
#ifndef ND_CUDA_SORT_LONG_CUH
#define ND_CUDA_SORT_LONG_CUH

#include "radix.cuh"

namespace nd {

template <typename Word> constexpr int sweep_items = sizeof(Word) == 4 ? 20 : 14;
template <typename Word> constexpr int sweep_length = sweep_items<Word> *tile_threads;
constexpr int tiles_counted_together = 4;

/* What the passes move. With indices, that is the key. Without, it is a code from which the element
 * can be had back, and which differs from a key only in keeping the zeros and the NaNs apart. */
template <typename Word> struct coding {
    Word mask, sign, offset;
    Word negative_zero, first_nan;
    bool is_float, is_key;

    explicit coding(const nd_sort_lines &lines) {
        Word infinity = static_cast<Word>(lines.order.infinity);
        is_key = lines.wants_indices;
        is_float = infinity != 0 && !is_key;
        mask = ~Word{0} >> 8 * (sizeof(Word) - lines.order.bytes);
        sign = static_cast<Word>(lines.order.sign);
        offset = is_float ? sign - 1 - infinity : 0; /* wraps the negative NaNs round to the top */
        negative_zero = is_float ? infinity : 0;
        first_nan = is_float ? 2 * infinity + 2 : mask;
    }

    __device__ Word encode(const nd_sort_order &order, Word bits) const {
        if (is_key) return nd_sort_key_of(&order, bits);
        return ((bits ^ (is_float && (bits & sign) ? mask : sign)) - offset) & mask;
    }
    __device__ Word decode(Word code) const {
        code += offset;
        return code ^ (is_float && !(code & sign) ? mask : sign);
    }
    __device__ uint32_t digit(Word code, int pass) const {
        Word key = min(code, first_nan) + (code == negative_zero ? Word{is_float} : 0);
        return key >> digit_bits * pass & (radix - 1);
    }
};

/* The first pass reads the input and the last writes the output, so their pointers are NULL. */
template <typename Word> struct sweep {
    int64_t first_line;
    uint32_t tiles; /* in a line */
    int pass;
    uint32_t *histograms; /* for each line and pass; these three start as 0 */
    uint32_t *statuses;   /* for each tile and digit */
    uint32_t *ticket;
    const Word *codes;
    const uint32_t *places;
    Word *next_codes;
    uint32_t *next_places;
};

template <typename Word>
__global__ void __launch_bounds__(tile_threads)
    count_digits(const __grid_constant__ nd_sort_lines lines, coding<Word> code, sweep<Word> work) {
    constexpr int items = sweep_items<Word>, length = sweep_length<Word>;
    __shared__ uint32_t counts[sizeof(Word)][radix];
    const int passes = lines.order.bytes;
    const uint32_t groups = (work.tiles - 1) / tiles_counted_together + 1,
                   line = blockIdx.x / groups;
    const int64_t start = nd_sort_line_start(&lines, lines.input_strides, work.first_line + line);
    for (int pass = 0; pass < passes; pass++) counts[pass][threadIdx.x] = 0;
    __syncthreads();
    for (uint32_t tile = blockIdx.x % groups; tile < work.tiles; tile += groups) {
        const int64_t first = int64_t{tile} * length;
        const int valid = static_cast<int>(min(lines.length - first, int64_t{length}));
        Word codes[items];
        load_tile(codes, lines.input, passes, start + first * lines.input_step, lines.input_step,
                  valid);
#pragma unroll
        for (int i = 0; i < items; i++) {
            if (slot_of<items>(i) >= valid) break;
            Word own = code.encode(lines.order, codes[i]);
#pragma unroll
            for (int pass = 0; pass < int{sizeof(Word)}; pass++)
                if (sizeof(Word) == 8 || pass < passes)
                    atomicAdd(&counts[pass][code.digit(own, pass)], 1);
        }
    }
    __syncthreads();
    uint32_t *histograms = work.histograms + size_t{line} * passes * radix + threadIdx.x;
    for (int pass = 0; pass < passes; pass++)
        atomicAdd(histograms + pass * radix, counts[pass][threadIdx.x]);
}

/* A status is 0 at first, then the tile's own count plus 1, and at last this flag with the place
 * where its bucket ends. */
constexpr uint32_t is_final = 1U << 31;

__device__ inline uint32_t look_back(const volatile uint32_t *status) {
    for (uint32_t sum = 0;;) {
        status -= radix;
        uint32_t seen;
        while ((seen = *status) == 0) continue;
        if (seen & is_final) return sum + (seen - is_final);
        sum += seen - 1;
    }
}

/* Tiles go by ticket, so that those which a block waits for have all started. Only a line's last
 * tile has padding, which sorts last, and nothing reads that tile's status. */
template <typename Word>
__global__ void __launch_bounds__(tile_threads, 3)
    sweep_digit(const __grid_constant__ nd_sort_lines lines, coding<Word> code, sweep<Word> work) {
    constexpr int items = sweep_items<Word>, length = sweep_length<Word>;
    __shared__ Word staged[length];
    __shared__ uint32_t staged_places[length], shifts[radix], ticket;
    __shared__ rank_room room;
    if (threadIdx.x == 0) ticket = atomicAdd(work.ticket, 1);
    __syncthreads();
    const uint32_t line = ticket / work.tiles, tile = ticket % work.tiles, first = tile * length;
    const int valid = static_cast<int>(min(lines.length - first, int64_t{length}));
    const int64_t own_start = line * lines.length, number = work.first_line + line;
    const int64_t input_start = nd_sort_line_start(&lines, lines.input_strides, number);

    Word codes[items];
    uint32_t slots[items];
    const bool is_first = !work.codes;
    load_tile(codes, is_first ? lines.input : work.codes,
              is_first ? lines.order.bytes : sizeof(Word),
              is_first ? input_start + first * lines.input_step : own_start + first,
              is_first ? lines.input_step : 1, valid);
    if (is_first) {
#pragma unroll
        for (int i = 0; i < items; i++) codes[i] = code.encode(lines.order, codes[i]);
    }
#pragma unroll
    for (int i = 0; i < items; i++) slots[i] = code.digit(codes[i], work.pass);
    if (valid < length) {
#pragma unroll
        for (int i = 0; i < items; i++) slots[i] = slot_of<items>(i) < valid ? slots[i] : radix - 1;
    }
    const bucket own = rank_digits(slots, room);

    volatile uint32_t *status = work.statuses + size_t{ticket} * radix + threadIdx.x;
    if (tile > 0) *status = own.count + 1;
#pragma unroll
    for (int i = 0; i < items; i++) staged[slots[i]] = codes[i];
    if (code.is_key) {
        uint32_t places[items];
#pragma unroll
        for (int i = 0; i < items; i++) {
            uint32_t at = first + min(slot_of<items>(i), valid - 1);
            places[i] = is_first ? at : work.places[own_start + at];
        }
#pragma unroll
        for (int i = 0; i < items; i++) staged_places[slots[i]] = places[i];
    }
    const uint32_t *histogram =
        work.histograms + (size_t{line} * lines.order.bytes + work.pass) * radix;
    uint32_t start =
        tile > 0 ? look_back(status) : sum_of_earlier(histogram[threadIdx.x], room.totals);
    *status = is_final | (start + own.count);
    shifts[threadIdx.x] = start - own.start;
    __syncthreads();

    auto target_of = [&](int slot) { return shifts[code.digit(staged[slot], work.pass)] + slot; };
    if (work.next_codes) {
        Word *next_codes = work.next_codes + own_start;
#pragma unroll 4
        for (int slot = threadIdx.x; slot < valid; slot += tile_threads) {
            uint32_t target = target_of(slot);
            next_codes[target] = staged[slot];
            if (code.is_key) work.next_places[own_start + target] = staged_places[slot];
        }
        return;
    }
    const int64_t output_start = nd_sort_line_start(&lines, lines.output_strides, number);
    if (!code.is_key) {
#pragma unroll 4
        for (int slot = threadIdx.x; slot < valid; slot += tile_threads)
            store_bits(lines.values, lines.order.bytes,
                       output_start + target_of(slot) * lines.output_step,
                       code.decode(staged[slot]));
        return;
    }
#pragma unroll 2
    for (int slot = threadIdx.x; slot < valid; slot += tile_threads) {
        uint32_t target = target_of(slot);
        if (target < lines.kept)
            nd_sort_store(&lines, input_start, output_start, target, staged_places[slot]);
    }
}

} // namespace nd

#endif
