/* Sort and top-k. A line that fits a block is sorted there, in one launch, and a longer one takes a
 * pass for each byte. A top-k with a small k first keeps only the best of each tile, over and over,
 * until few are left to sort. */
#include "cuda_primitives.h"

#include "routines/launch.cuh"
#include "sort_long.cuh"
#include "sort_short.cuh"
extern "C" {
#include "vendor.h"
}

#include <climits>

namespace {

using namespace nd;

constexpr int64_t chunk_elements = 1 << 26; /* bounds the workspace, where there are many lines */
constexpr int64_t largest_small_k = tile_length / 4, longest_unfiltered = 512;

int64_t pieces(int64_t whole, int64_t piece) { return (whole - 1) / piece + 1; }

int64_t lines_in_chunk(const nd_sort_lines &lines) {
    int64_t fitting = lines.length < chunk_elements ? chunk_elements / lines.length : 1;
    return fitting < lines.count ? fitting : lines.count;
}

bool is_worth_filtering(int64_t length, int64_t kept) {
    return kept <= largest_small_k && length > longest_unfiltered && length > 2 * kept;
}

/* Hands out the parts of a workspace. With none, it only measures. */
struct carver {
    void *workspace;
    size_t used = 0;

    template <typename T> T *take(int64_t count) {
        T *part =
            workspace ? reinterpret_cast<T *>(static_cast<char *>(workspace) + used) : nullptr;
        used += (count * sizeof(T) + 255) / 256 * 256;
        return part;
    }
};

struct filter_room {
    uint32_t *survivors[2];

    filter_room(const nd_sort_lines &lines, carver &room) {
        uint32_t length = lines.length;
        for (uint32_t *&places : survivors) {
            length = is_worth_filtering(length, lines.kept) ? survivors_of(length, lines.kept) : 0;
            places = room.take<uint32_t>(lines_in_chunk(lines) * length);
        }
    }
};

template <typename Word> struct sweep_room {
    int64_t tiles, status_count;
    uint32_t *tickets, *histograms, *statuses, *places[2];
    size_t zeroed_bytes;
    Word *codes[2];

    sweep_room(const nd_sort_lines &lines, carver &room) {
        int64_t count = lines_in_chunk(lines), passes = lines.order.bytes;
        tiles = pieces(lines.length, sweep_length<Word>);
        status_count = count * tiles * radix;
        tickets = room.take<uint32_t>(passes);
        histograms = room.take<uint32_t>(count * passes * radix);
        statuses = room.take<uint32_t>(passes * status_count);
        zeroed_bytes = room.used;
        for (int i = 0; i < 2; i++) {
            int64_t elements = i < passes - 1 ? count * lines.length : 0;
            codes[i] = room.take<Word>(elements);
            places[i] = room.take<uint32_t>(lines.wants_indices ? elements : 0);
        }
    }
};

bool needs_sweeps(const nd_sort_lines &lines) {
    return lines.length > tile_length && !is_worth_filtering(lines.length, lines.kept);
}

template <typename Word>
cudaError_t sort_short(const nd_sort_lines &lines, candidates part, carver room,
                       cudaStream_t stream) {
    filter_room filter(lines, room);
    for (int level = 0; is_worth_filtering(part.length, lines.kept); level++) {
        uint32_t *survivors = filter.survivors[level % 2];
        unsigned blocks = part.line_count * pieces(part.length, tile_length);
        if (cudaError_t error =
                launch(keep_best<Word>, stream, blocks, tile_threads, lines, part, survivors))
            return error;
        part.length = survivors_of(part.length, lines.kept);
        part.places = survivors;
    }
    bool is_tiny = part.length <= tiny_length;
    unsigned blocks = pieces(part.line_count, (is_tiny ? tile_threads : tile_length) / part.length);
    return launch(is_tiny ? sort_tiny_lines<Word> : sort_in_tiles<Word>, stream, blocks,
                  tile_threads, lines, part);
}

template <typename Word>
cudaError_t sort_long(const nd_sort_lines &lines, candidates part, carver room,
                      cudaStream_t stream) {
    const sweep_room<Word> parts(lines, room);
    const coding<Word> code(lines);
    sweep<Word> work = {part.first_line, static_cast<uint32_t>(parts.tiles), 0, parts.histograms};
    cudaError_t error = cudaMemsetAsync(room.workspace, 0, parts.zeroed_bytes, stream);
    unsigned groups = part.line_count * pieces(parts.tiles, tiles_counted_together);
    if (error == cudaSuccess)
        error = launch(count_digits<Word>, stream, groups, tile_threads, lines, code, work);
    for (int pass = 0; pass < lines.order.bytes && error == cudaSuccess; pass++) {
        work.pass = pass;
        work.statuses = parts.statuses + pass * parts.status_count;
        work.ticket = parts.tickets + pass;
        work.codes = work.next_codes;
        work.places = work.next_places;
        work.next_codes = pass < lines.order.bytes - 1 ? parts.codes[pass % 2] : nullptr;
        work.next_places = parts.places[pass % 2];
        error = launch(sweep_digit<Word>, stream, part.line_count * work.tiles, tile_threads, lines,
                       code, work);
    }
    return error;
}

nd_status supports(void *, int, const nd_call *call, nd_plan *plan) {
    nd_sort_lines lines;
    if (!nd_sort_lines_describe(call, &lines) || lines.length > INT_MAX) return ND_DECLINED;
    carver room = {nullptr};
    if (!needs_sweeps(lines))
        (void)filter_room(lines, room);
    else if (lines.order.bytes == 8)
        (void)sweep_room<uint64_t>(lines, room);
    else
        (void)sweep_room<uint32_t>(lines, room);
    plan->workspace_bytes = room.used;
    return ND_OK;
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *,
              const nd_workspace *workspace) {
    nd_sort_lines lines;
    if (!nd_sort_lines_describe(call, &lines)) return ND_DECLINED;
    bool is_wide = lines.order.bytes == 8;
    auto sort_chunk = needs_sweeps(lines) ? (is_wide ? sort_long<uint64_t> : sort_long<uint32_t>)
                                          : (is_wide ? sort_short<uint64_t> : sort_short<uint32_t>);
    const int64_t most = lines_in_chunk(lines);
    cudaError_t error = cudaSuccess;
    for (int64_t first = 0; first < lines.count && error == cudaSuccess; first += most) {
        int64_t count = lines.count - first < most ? lines.count - first : most;
        candidates part = {first, static_cast<uint32_t>(count),
                           static_cast<uint32_t>(lines.length)};
        error = sort_chunk(lines, part, {workspace->device},
                           static_cast<cudaStream_t>(context->stream));
    }
    return nd_cuda_check(static_cast<const nd_services *>(services), error, "sorting");
}

} // namespace

const nd_primitive_row nd_cuda_sort = {ND_PRIMITIVE_SORT, supports, run};
const nd_primitive_row nd_cuda_topk = {ND_PRIMITIVE_TOPK, supports, run};
