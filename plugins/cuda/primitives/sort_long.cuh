/* Long lines, through CUB's radix sort. In general it sorts keys with their places, for as many
 * lines at once as fit a chunk, with the line's number above each key. Floats whose places nobody
 * wants it sorts as they are. */
#ifndef ND_CUDA_SORT_LONG_CUH
#define ND_CUDA_SORT_LONG_CUH

#include "routines/launch.cuh"
#include "sort_short.cuh"

#include <cub/device/device_radix_sort.cuh>

namespace nd {

/* Hands out the parts of a workspace. One that only measures gives NULL, and finds the bytes that
 * are needed: whoever is given such a one launches nothing. */
struct carver {
    bool only_measures;
    char *workspace;
    size_t bytes, used = 0;

    template <typename T> T *take(int64_t count) {
        T *part = only_measures ? nullptr : reinterpret_cast<T *>(workspace + used);
        used += (count * sizeof(T) + 255) / 256 * 256;
        if (only_measures && used > bytes) bytes = used;
        return part;
    }

    /* Lends what is left to sort(room, bytes), which given no room says how much it needs. */
    template <typename Sort> cudaError_t lend(Sort sort) {
        size_t left = only_measures ? 0 : bytes - used;
        cudaError_t error = sort(take<char>(0), left);
        if (only_measures && used + left > bytes) bytes = used + left;
        return error;
    }

    template <typename T> cub::DoubleBuffer<T> take_two(int64_t count) {
        T *first = take<T>(count);
        return {first, take<T>(count)};
    }
};

inline int bits_to_count(int64_t count) { return count > 1 ? 64 - __builtin_clzll(count - 1) : 0; }

__device__ inline uint32_t own_element() { return blockIdx.x * tile_threads + threadIdx.x; }

template <typename Key>
__global__ void make_keys(const __grid_constant__ nd_sort_lines lines, candidates part, Key *keys,
                          uint32_t *places) {
    const uint32_t at = own_element(), line = at / part.length;
    if (line >= part.line_count) return;
    int64_t from =
        part.start(lines, lines.input_strides, line) + at % part.length * lines.input_step;
    uint64_t above = lines.order.bytes < 8 ? uint64_t{line} << 8 * lines.order.bytes : 0;
    keys[at] = static_cast<Key>(above | nd_sort_key_at(&lines.order, lines.input, from));
    places[at] = at;
}

/* Keys of 64 bits leave no room for the line, so a second sort brings each line together again. */
__global__ static void key_by_line(candidates part, uint32_t *keys, const uint32_t *places) {
    const uint32_t at = own_element();
    if (at < part.line_count * part.length) keys[at] = places[at] / part.length;
}

/* The element that has a key, unless several do, as the zeros and the NaNs. */
__device__ inline bool find_element(const nd_sort_order &order, uint64_t key, uint64_t *bits) {
    key = (key ^ order.reversal) & ~uint64_t{0} >> (64 - 8 * order.bytes);
    *bits = order.infinity && key < order.sign ? order.sign | (order.sign - key) : key ^ order.sign;
    return !order.infinity || (key != order.sign && key <= order.sign + order.infinity);
}

/* `keys` may be NULL. They spare most values a read from far away. */
template <typename Key>
__global__ void write_lines(const __grid_constant__ nd_sort_lines lines, candidates part,
                            const Key *keys, const uint32_t *places) {
    const uint32_t at = own_element(), line = at / part.length, rank = at % part.length;
    if (line >= part.line_count || rank >= lines.kept) return;
    const int64_t start = part.start(lines, lines.output_strides, line);
    uint64_t bits;
    if (keys && !lines.indices && find_element(lines.order, keys[at], &bits))
        nd_bits_store(lines.values, lines.order.bytes, start + rank * lines.output_step, bits);
    else
        nd_sort_store(&lines, part.start(lines, lines.input_strides, line), start, rank,
                      places[at] - line * part.length);
}

template <typename Key>
cudaError_t sort_pairs(const nd_sort_lines &lines, candidates part, carver &room,
                       cudaStream_t stream) {
    const int elements = static_cast<int>(part.line_count * part.length);
    const int line_bits = bits_to_count(part.line_count);
    const bool regroups = lines.order.bytes == 8 && line_bits > 0;
    const unsigned blocks = (elements - 1) / tile_threads + 1;
    auto keys = room.take_two<Key>(elements);
    auto places = room.take_two<uint32_t>(elements);
    auto sort_by = [&](auto &by, int bits) {
        return room.lend([&](void *scratch, size_t &bytes) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, by, places, elements, 0, bits,
                                                   stream);
        });
    };
    auto for_each = [&](auto kernel, auto... arguments) {
        if (room.only_measures) return cudaSuccess;
        return launch(kernel, stream, blocks, tile_threads, arguments...);
    };
    cudaError_t error = for_each(make_keys<Key>, lines, part, keys.Current(), places.Current());
    if (error == cudaSuccess)
        error = sort_by(keys, regroups ? 64 : 8 * lines.order.bytes + line_bits);
    if (error == cudaSuccess && regroups) {
        cub::DoubleBuffer<uint32_t> line_keys = {reinterpret_cast<uint32_t *>(keys.Current()),
                                                 reinterpret_cast<uint32_t *>(keys.Alternate())};
        error = for_each(key_by_line, part, line_keys.Current(), places.Current());
        if (error == cudaSuccess) error = sort_by(line_keys, line_bits);
    }
    if (error != cudaSuccess) return error;
    return for_each(write_lines<Key>, lines, part, regroups ? nullptr : keys.Current(),
                    places.Current());
}

/* CUB puts the negative NaNs first, and orders NaNs by their bits. Two kernels mend that, and end
 * at once if there are none. Each block has a span of the line. */
template <typename Float> struct nan_repair {
    static constexpr int blocks = 256;
    const Float *input;
    Float *output, *copy;
    uint32_t *counts; /* of the NaNs in each span of the input, and then whether there are any */
    uint32_t length;

    __device__ uint32_t span() const { return (length - 1) / blocks + 1; }
    __device__ uint32_t first() const { return blockIdx.x * span(); }
    __device__ uint32_t end() const { return min(first() + span(), length); }
};

template <typename Float> __global__ void count_nans(nan_repair<Float> line) {
    __shared__ uint32_t total;
    const bool has_any = isnan(line.output[0]) || isnan(line.output[line.length - 1]);
    if (threadIdx.x == 0) total = 0;
    if (own_element() == 0) line.counts[line.blocks] = has_any;
    if (!has_any) return;
    __syncthreads();
    uint32_t count = 0;
    for (uint32_t at = line.first() + threadIdx.x; at < line.end(); at += tile_threads) {
        count += isnan(line.input[at]);
        line.copy[at] = line.output[at];
    }
    count = sum_over_block(count, &total);
    if (threadIdx.x == 0) line.counts[blockIdx.x] = count;
}

template <typename Float> __global__ void move_nans_last(nan_repair<Float> line) {
    __shared__ uint32_t totals[tile_warps], next;
    if (!line.counts[line.blocks]) return;
    uint32_t numbers = line.length, earlier = 0;
    for (uint32_t block = 0; block < line.blocks; block++) {
        numbers -= line.counts[block];
        earlier += block < blockIdx.x ? line.counts[block] : 0;
    }
    uint32_t leading = 0;
    for (uint32_t high = line.length; leading < high;) {
        uint32_t middle = leading + (high - leading) / 2;
        if (isnan(line.copy[middle]) && signbit(line.copy[middle]))
            leading = middle + 1;
        else
            high = middle;
    }
    for (uint32_t at = line.first() + threadIdx.x; at < min(line.end(), numbers);
         at += tile_threads)
        line.output[at] = line.copy[leading + at];

    if (line.counts[blockIdx.x] == 0) return;
    uint32_t start = numbers + earlier;
    for (uint32_t first = line.first(); first < line.end(); first += tile_threads) {
        const Float value = first + threadIdx.x < line.end() ? line.input[first + threadIdx.x] : 0;
        const uint32_t is_nan = isnan(value), at = start + sum_of_earlier(is_nan, totals);
        if (is_nan) line.output[at] = value;
        if (threadIdx.x == tile_threads - 1) next = at + is_nan;
        __syncthreads();
        start = next;
    }
}

/* One line, which is dense in the input and the output. CUB takes -0 and 0 as equal. */
template <typename Float>
cudaError_t sort_floats(const nd_sort_lines &lines, candidates part, carver &room,
                        cudaStream_t stream) {
    nan_repair<Float> line = {};
    line.length = part.length;
    line.counts = room.take<uint32_t>(line.blocks + 1);
    if (!room.only_measures) {
        line.input = static_cast<const Float *>(lines.input) +
                     nd_sort_line_start(&lines, lines.input_strides, part.first_line);
        line.output = static_cast<Float *>(lines.values) +
                      nd_sort_line_start(&lines, lines.output_strides, part.first_line);
    }
    cudaError_t error = room.lend([&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, line.input, line.output,
                                              static_cast<int>(line.length), 0, 8 * sizeof(Float),
                                              stream);
    });
    line.copy = room.take<Float>(line.length); /* where CUB's scratch was */
    if (error != cudaSuccess || room.only_measures) return error;
    error = launch(count_nans<Float>, stream, line.blocks, tile_threads, line);
    if (error != cudaSuccess) return error;
    return launch(move_nans_last<Float>, stream, line.blocks, tile_threads, line);
}

} // namespace nd

#endif
