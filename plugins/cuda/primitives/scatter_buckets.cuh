/* Scatter-add of many single terms into many cells, which one atomic addition in global memory for
 * each would bound. The first kernel sorts each tile of terms by bucket. In the second, a block
 * gathers its bucket's run from every tile, and adds it up in shared memory. */
#ifndef ND_CUDA_SCATTER_BUCKETS_CUH
#define ND_CUDA_SCATTER_BUCKETS_CUH

#include "scatter_terms.cuh"

#include <cub/block/block_scan.cuh>
#include <type_traits>

namespace {

constexpr int tile_threads = 512, tile_bytes_each = 48;
constexpr int least_bucket_bits = 7, most_bucket_bits = 9;
constexpr int64_t least_bucketed_terms = 1 << 19;
static_assert(1 << most_bucket_bits <= tile_threads, "a thread counts each bucket");

constexpr int tile_terms(int bytes) { return tile_threads * tile_bytes_each / bytes; }

template <int bytes> using term_bits = std::conditional_t<bytes == 4, uint32_t, uint64_t>;

/* The cells are dealt out in granules, a round of one for each bucket at a time. Each round starts
 * at another bucket, so that neither a range nor a stride of indices crowds a few of them. */
struct buckets {
    static constexpr int granule_bits = 3, bytes_each = shared_sums::words_each * 4 + sizeof(int);
    nd_scatter_sums sums;
    int bits, cells_each;
    int64_t tiles;
    survey *found;    /* starts as 0 */
    void *terms;      /* [tile][term], sorted */
    uint16_t *places; /* likewise: where a term's cell is in its bucket */
    uint16_t *starts; /* [bucket][tile], and after them the tiles' ends */

    __host__ __device__ int count() const { return 1 << bits; }
    __device__ int first_of(unsigned round) const { return round * 0x9E3779B1U >> (32 - bits); }
    __device__ int within_granule(int at) const { return at & ((1 << granule_bits) - 1); }

    __device__ int bucket_of(int cell) const {
        return ((cell >> granule_bits) ^ first_of(cell >> (granule_bits + bits))) & (count() - 1);
    }
    __device__ int place_of(int cell) const {
        return cell >> (granule_bits + bits) << granule_bits | within_granule(cell);
    }
    __device__ int cell_at(int bucket, int place) const {
        int round = place >> granule_bits;
        return (round << bits | (bucket ^ first_of(round))) << granule_bits | within_granule(place);
    }
};

template <int bytes, int tile>
__global__ void __launch_bounds__(tile_threads, 2)
    sort_tiles(const __grid_constant__ buckets work) {
    using scan = cub::BlockScan<int, tile_threads, cub::BLOCK_SCAN_WARP_SCANS>;
    constexpr int each = tile / tile_threads;
    __shared__ typename scan::TempStorage scan_storage;
    __shared__ term_bits<bytes> terms[tile];
    __shared__ uint16_t places[tile];
    __shared__ int starts[tile_threads];
    const nd_scatter_sums &sums = work.sums;
    const int64_t first = int64_t{blockIdx.x} * tile;
    const int is_pair = static_cast<int>(sums.width) - 1, column = threadIdx.x & is_pair;
    const int count = static_cast<int>(min(int64_t{tile}, (sums.count << is_pair) - first));
    starts[threadIdx.x] = 0;

    term_bits<bytes> bits[each];
    int cells[each], ranks[each];
    survey own = {};
#pragma unroll
    for (int i = 0; i < each; i++) {
        int at = threadIdx.x + i * tile_threads;
        int64_t row = (first + min(at, count - 1)) >> is_pair;
        int64_t bin = nd_scatter_bin(&sums, sums.indices[row * sums.index_step]);
        bits[i] = nd_scatter_term(&sums, bytes, row, column);
        cells[i] = at < count && bin >= 0 ? static_cast<int>(bin) << is_pair | column : -1;
        own.has_bad_index |= bin < 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; i++) {
        own.see<bytes>(bits[i]);
        if (cells[i] >= 0) ranks[i] = atomicAdd(&starts[work.bucket_of(cells[i])], 1);
    }
    __syncthreads();

    int start, end;
    scan(scan_storage).ExclusiveSum(starts[threadIdx.x], start, end);
    starts[threadIdx.x] = start;
    if (threadIdx.x < work.count()) work.starts[threadIdx.x * work.tiles + blockIdx.x] = start;
    if (threadIdx.x == 0) work.starts[work.count() * work.tiles + blockIdx.x] = end;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; i++) {
        if (cells[i] < 0) continue;
        int at = starts[work.bucket_of(cells[i])] + ranks[i];
        terms[at] = bits[i];
        places[at] = work.place_of(cells[i]);
    }
    __syncthreads();
#pragma unroll
    for (int at = threadIdx.x; at < tile; at += tile_threads) {
        if (at >= end) continue;
        static_cast<term_bits<bytes> *>(work.terms)[first + at] = terms[at];
        work.places[first + at] = places[at];
    }
    if (own.has_bad_index) work.found->has_bad_index = 1;
    own.report_to(work.found);
}

/* Calls visit(place, bits) for this thread's share of the block's bucket. */
template <int bytes, int tile, typename Visit>
__device__ void for_each_in_bucket(const buckets &work, Visit visit) {
    constexpr int lanes = 8, in_flight = 8, groups = full_block / lanes;
    const uint16_t *starts = work.starts + blockIdx.x * work.tiles, *ends = starts + work.tiles;
    int64_t own = threadIdx.x / lanes;
    int start = own < work.tiles ? starts[own] : 0, end = own < work.tiles ? ends[own] : 0;
    while (own < work.tiles) {
        const auto *terms = static_cast<const term_bits<bytes> *>(work.terms) + own * tile;
        const uint16_t *places = work.places + own * tile;
        const int first = start + threadIdx.x % lanes, last = end;
        own += groups;
        if (own < work.tiles) start = starts[own], end = ends[own];
        for (int at = first; at < last; at += lanes * in_flight) {
            term_bits<bytes> bits[in_flight];
            uint16_t place[in_flight];
#pragma unroll
            for (int i = 0; i < in_flight; i++)
                if (at + i * lanes < last)
                    bits[i] = terms[at + i * lanes], place[i] = places[at + i * lanes];
#pragma unroll
            for (int i = 0; i < in_flight; i++)
                if (at + i * lanes < last) visit(place[i], bits[i]);
        }
    }
}

template <int bytes, int tile>
__global__ void __launch_bounds__(full_block) add_buckets(const __grid_constant__ buckets work) {
    const nd_scatter_sums &sums = work.sums;
    const survey found = *work.found;
    if (blockIdx.x == 0 && threadIdx.x == 0) *sums.info = found.has_bad_index;
    if (found.has_bad_index) return;
    const bool has_one_anchor = found.allows_one_anchor(sums);
    const shared_sums own = {work.cells_each};
    int *anchors = reinterpret_cast<int *>(own.words()) + shared_sums::words_each * own.cells;
    own.clear();
    for (int place = threadIdx.x; place < own.cells; place += full_block)
        anchors[place] = has_one_anchor ? found.largest : 0;
    __syncthreads();
    if (has_one_anchor) {
        const high_limb_scale<bytes> scale(sums, found.largest);
        for_each_in_bucket<bytes, tile>(work, [&](int place, uint64_t bits) {
            if (uint64_t high; scale.holds(bits, &high)) return own.add_high(place, high);
            own.add(place, limbs_of<bytes>(sums, bits, found.largest));
        });
    } else {
        for_each_in_bucket<bytes, tile>(work, [&](int place, uint64_t bits) {
            atomicMax(anchors + place, nd_term_exponent(bytes, bits));
        });
        __syncthreads();
        for_each_in_bucket<bytes, tile>(work, [&](int place, uint64_t bits) {
            own.add(place, limbs_of<bytes>(sums, bits, anchors[place]));
        });
    }
    __syncthreads();
    /* A place past the last cell has no sum, and so is not written. */
    for (int place = threadIdx.x; place < own.cells; place += full_block)
        nd_scatter_finish(&sums, work.cell_at(blockIdx.x, place), own.at(place), anchors[place]);
}

/* False if the terms are too few to repay it, come in rows whose atomics coalesce, or have more
 * cells than the buckets can hold. */
inline bool plan_buckets(const nd_scatter_sums &sums, size_t most_shared, buckets *work) {
    if (sums.width > 2 || sums.count * sums.width < least_bucketed_terms) return false;
    for (int bits = least_bucket_bits; bits <= most_bucket_bits; bits++) {
        int64_t cells_each = divide_up(sums.bins * sums.width, 1 << (bits + buckets::granule_bits))
                             << buckets::granule_bits;
        if (cells_each > static_cast<int64_t>(most_shared / buckets::bytes_each)) continue;
        *work = {sums, bits, static_cast<int>(cells_each),
                 divide_up(sums.count * sums.width, tile_terms(sums.bytes))};
        return work->tiles <= INT32_MAX;
    }
    return false;
}

inline size_t workspace_bytes(const buckets &work) {
    size_t tile_bytes = tile_terms(work.sums.bytes) * (work.sums.bytes + sizeof(uint16_t)) +
                        (work.count() + 1) * sizeof(uint16_t);
    return sizeof(survey) + work.tiles * tile_bytes;
}

template <int bytes>
cudaError_t add_by_buckets(buckets work, size_t most_shared, void *workspace, cudaStream_t stream) {
    constexpr int tile = tile_terms(bytes);
    work.found = static_cast<survey *>(workspace);
    work.terms = work.found + 1;
    work.places = reinterpret_cast<uint16_t *>(static_cast<term_bits<bytes> *>(work.terms) +
                                               work.tiles * tile);
    work.starts = work.places + work.tiles * tile;
    if (cudaError_t error = cudaMemsetAsync(work.found, 0, sizeof(survey), stream)) return error;
    if (cudaError_t error = nd::launch(sort_tiles<bytes, tile>, stream,
                                       static_cast<unsigned>(work.tiles), tile_threads, work))
        return error;
    return nd::launch_with({size_t{buckets::bytes_each} * work.cells_each, most_shared},
                           add_buckets<bytes, tile>, stream, work.count(), full_block, work);
}

} // namespace

#endif
