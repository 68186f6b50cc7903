/* Short lines are sorted in shared memory, several to a block, in one launch. Long ones go through
 * CUB's radix sort, as many at once as fit a chunk, with the line's number above each key. */
#include "cuda_primitives.h"

#include "primitives/sort_lines.h"
#include "routines/launch.cuh"
extern "C" {
#include "vendor.h"
}

#include <climits>
#include <cub/device/device_radix_sort.cuh>

namespace {

constexpr int tile_length = 4096, least_tile_length = 1024, tile_threads = 512, plain_threads = 256;
constexpr int64_t chunk_elements = 1 << 26, max_blocks = 1 << 20;

int bits_to_count(int64_t count) { return count > 1 ? 64 - __builtin_clzll(count - 1) : 0; }

/* A bitonic network over lines padded to 2^`line_bits`. Ties go by index, which makes it stable and
 * puts the padding last. */
__global__ void __launch_bounds__(tile_threads)
    sort_in_tiles(const __grid_constant__ nd_sort_lines lines, int line_bits, int tile) {
    __shared__ uint64_t keys[tile_length];
    __shared__ uint16_t indices[tile_length];
    const int padded = 1 << line_bits, lines_each = tile >> line_bits;
    for (int64_t first = int64_t{blockIdx.x} * lines_each; first < lines.count;
         first += int64_t{gridDim.x} * lines_each) {
        for (int at = threadIdx.x; at < tile; at += blockDim.x) {
            int64_t line = first + (at >> line_bits);
            int i = at & (padded - 1);
            indices[at] = static_cast<uint16_t>(i);
            keys[at] =
                line < lines.count && i < lines.length
                    ? nd_sort_key(&lines, nd_sort_line_start(&lines, lines.input_strides, line), i)
                    : ~uint64_t{0};
        }
        __syncthreads();
        for (int run = 2; run <= padded; run *= 2) {
            for (int apart = run / 2; apart > 0; apart /= 2) {
                for (int pair = threadIdx.x; pair < tile / 2; pair += blockDim.x) {
                    int low = 2 * pair - (pair & (apart - 1));
                    int high = apart == run / 2 ? low ^ (run - 1) : low + apart;
                    uint64_t low_key = keys[low], high_key = keys[high];
                    uint16_t low_index = indices[low], high_index = indices[high];
                    if (low_key < high_key || (low_key == high_key && low_index < high_index))
                        continue;
                    keys[low] = high_key, keys[high] = low_key;
                    indices[low] = high_index, indices[high] = low_index;
                }
                __syncthreads();
            }
        }
        for (int at = threadIdx.x; at < tile; at += blockDim.x) {
            int64_t line = first + (at >> line_bits);
            int i = at & (padded - 1);
            if (line < lines.count && i < lines.length)
                nd_sort_store(&lines, nd_sort_line_start(&lines, lines.input_strides, line),
                              nd_sort_line_start(&lines, lines.output_strides, line), i,
                              indices[at]);
        }
        __syncthreads();
    }
}

/* Whole lines, whose elements are numbered together. */
struct chunk {
    int64_t first_line;
    uint32_t length, elements;
};

__device__ uint32_t own_element() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename Key>
__global__ void make_keys(const __grid_constant__ nd_sort_lines lines, chunk part, Key *keys,
                          uint32_t *places) {
    uint32_t at = own_element();
    if (at >= part.elements) return;
    uint64_t line = at / part.length;
    int64_t start = nd_sort_line_start(&lines, lines.input_strides, part.first_line + line);
    uint64_t above = lines.bytes < 8 ? line << 8 * lines.bytes : 0;
    keys[at] = static_cast<Key>(above | nd_sort_key(&lines, start, at % part.length));
    places[at] = at;
}

/* Keys of 64 bits leave no room for the line, so a second sort brings each line together again. */
__global__ void key_by_line(chunk part, uint32_t *keys, const uint32_t *places) {
    uint32_t at = own_element();
    if (at < part.elements) keys[at] = places[at] / part.length;
}

__global__ void write_lines(const __grid_constant__ nd_sort_lines lines, chunk part,
                            const uint32_t *places) {
    uint32_t at = own_element();
    if (at >= part.elements) return;
    int64_t line = part.first_line + at / part.length;
    nd_sort_store(&lines, nd_sort_line_start(&lines, lines.input_strides, line),
                  nd_sort_line_start(&lines, lines.output_strides, line), at % part.length,
                  places[at] % part.length);
}

/* The workspace holds two sets of keys, two of places, and then CUB's own. */
struct radix_sort {
    int64_t lines_each;
    int line_bits, key_bits; /* the second counts the first, if they fit together */
    size_t key_bytes, place_bytes;

    explicit radix_sort(const nd_sort_lines &lines) {
        lines_each = std::min(lines.count, std::max(chunk_elements / lines.length, int64_t{1}));
        line_bits = bits_to_count(lines_each);
        key_bits = std::min(8 * lines.bytes + line_bits, 64);
        size_t elements = (lines_each * lines.length + 63) / 64 * 64;
        key_bytes = elements * (key_bits > 32 ? 8 : 4);
        place_bytes = elements * 4;
    }

    size_t own_bytes() const { return 2 * (key_bytes + place_bytes); }

    template <typename Key> cub::DoubleBuffer<Key> keys_in(char *workspace) const {
        return {reinterpret_cast<Key *>(workspace), reinterpret_cast<Key *>(workspace + key_bytes)};
    }

    cub::DoubleBuffer<uint32_t> places_in(char *workspace) const {
        char *first = workspace + 2 * key_bytes;
        return {reinterpret_cast<uint32_t *>(first),
                reinterpret_cast<uint32_t *>(first + place_bytes)};
    }
};

template <typename Key> cudaError_t raise_to_need(int elements, int bits, size_t *bytes) {
    cub::DoubleBuffer<Key> keys;
    cub::DoubleBuffer<uint32_t> places;
    size_t needed = 0;
    cudaError_t error =
        cub::DeviceRadixSort::SortPairs(nullptr, needed, keys, places, elements, 0, bits);
    *bytes = std::max(*bytes, needed);
    return error;
}

template <typename Key>
cudaError_t sort_chunk(const nd_sort_lines &lines, const radix_sort &sort, chunk part,
                       char *workspace, size_t workspace_bytes, cudaStream_t stream) {
    auto keys = sort.keys_in<Key>(workspace);
    auto places = sort.places_in(workspace);
    char *room = workspace + sort.own_bytes();
    size_t room_bytes = workspace_bytes - sort.own_bytes();
    int elements = static_cast<int>(part.elements);
    dim3 grid = (part.elements + plain_threads - 1) / plain_threads;
    cudaError_t error = nd::launch(make_keys<Key>, stream, grid, plain_threads, lines, part,
                                   keys.Current(), places.Current());
    if (error == cudaSuccess)
        error = cub::DeviceRadixSort::SortPairs(room, room_bytes, keys, places, elements, 0,
                                                sort.key_bits, stream);
    if (error == cudaSuccess && lines.bytes == 8 && sort.line_bits > 0) {
        auto line_keys = sort.keys_in<uint32_t>(workspace);
        error = nd::launch(key_by_line, stream, grid, plain_threads, part, line_keys.Current(),
                           places.Current());
        if (error == cudaSuccess)
            error = cub::DeviceRadixSort::SortPairs(room, room_bytes, line_keys, places, elements,
                                                    0, sort.line_bits, stream);
    }
    if (error != cudaSuccess) return error;
    return nd::launch(write_lines, stream, grid, plain_threads, lines, part, places.Current());
}

nd_status checked(void *services, cudaError_t error) {
    return nd_cuda_check(static_cast<const nd_services *>(services), error, "sorting");
}

nd_status supports(void *services, int, const nd_call *call, nd_plan *plan) {
    nd_sort_lines lines;
    if (!nd_sort_lines_describe(call, &lines) || lines.length > INT_MAX) return ND_DECLINED;
    if (lines.length <= tile_length) return ND_OK;
    radix_sort sort(lines);
    size_t bytes = 0;
    for (int64_t count : {sort.lines_each, lines.count % sort.lines_each}) {
        int elements = static_cast<int>(count * lines.length);
        cudaError_t error = raise_to_need<uint32_t>(elements, 32, &bytes);
        if (error == cudaSuccess && sort.key_bits > 32)
            error = raise_to_need<uint64_t>(elements, sort.key_bits, &bytes);
        if (error != cudaSuccess) return checked(services, error);
    }
    plan->workspace_bytes = sort.own_bytes() + bytes;
    return ND_OK;
}

cudaError_t sort_short_lines(const nd_sort_lines &lines, cudaStream_t stream) {
    int line_bits = bits_to_count(lines.length), tile = std::max(1 << line_bits, least_tile_length);
    int64_t blocks = std::min((lines.count - 1) / (tile >> line_bits) + 1, max_blocks);
    return nd::launch(sort_in_tiles, stream, static_cast<unsigned>(blocks), tile_threads, lines,
                      line_bits, tile);
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *plan,
              const nd_workspace *workspace) {
    nd_sort_lines lines;
    if (!nd_sort_lines_describe(call, &lines)) return ND_DECLINED;
    auto stream = static_cast<cudaStream_t>(context->stream);
    if (lines.length <= tile_length) return checked(services, sort_short_lines(lines, stream));
    radix_sort sort(lines);
    auto sort_one = sort.key_bits > 32 ? sort_chunk<uint64_t> : sort_chunk<uint32_t>;
    cudaError_t error = cudaSuccess;
    for (int64_t first = 0; first < lines.count && error == cudaSuccess; first += sort.lines_each) {
        int64_t elements = std::min(sort.lines_each, lines.count - first) * lines.length;
        chunk part = {first, static_cast<uint32_t>(lines.length), static_cast<uint32_t>(elements)};
        error = sort_one(lines, sort, part, static_cast<char *>(workspace->device),
                         plan->workspace_bytes, stream);
    }
    return checked(services, error);
}

} // namespace

const nd_primitive_row nd_cuda_sort = {ND_PRIMITIVE_SORT, supports, run};
