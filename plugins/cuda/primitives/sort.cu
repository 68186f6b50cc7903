/* Sort and top-k. A line that fits a block is sorted there, in one launch, and CUB sorts longer
 * ones. A top-k with a small k first keeps only the best of each tile, over and over,
 * until few are left to sort. */
#include "cuda_primitives.h"

#include "routines/launch.cuh"
#include "sort_long.cuh"
#include "sort_short.cuh"
extern "C" {
#include "vendor.h"
}

#include <algorithm>
#include <climits>

namespace {

using namespace nd;

constexpr int64_t chunk_elements = 1 << 26; /* bounds the workspace, where there are many lines */
constexpr int64_t length_sorted_alone = 1 << 21; /* such a line fills a GPU */
constexpr int64_t largest_small_k = tile_length / 4, longest_unfiltered = 512;

int64_t pieces(int64_t whole, int64_t piece) { return (whole - 1) / piece + 1; }

bool is_worth_filtering(int64_t length, int64_t kept) {
    return kept <= largest_small_k && length > longest_unfiltered && length > 2 * kept;
}

bool is_long(const nd_sort_lines &lines) {
    return lines.length > tile_length && !is_worth_filtering(lines.length, lines.kept);
}

int64_t lines_in_chunk(const nd_sort_lines &lines) {
    if (is_long(lines) && lines.length >= length_sorted_alone) return 1;
    return std::clamp(chunk_elements / lines.length, int64_t{1}, lines.count);
}

template <typename Word>
cudaError_t sort_short(const nd_sort_lines &lines, candidates part, carver &room,
                       cudaStream_t stream) {
    while (is_worth_filtering(part.length, lines.kept)) {
        uint32_t length = survivors_of(part.length, lines.kept);
        uint32_t *survivors = room.take<uint32_t>(int64_t{part.line_count} * length);
        unsigned blocks = part.line_count * pieces(part.length, tile_length);
        if (!room.only_measures) {
            if (cudaError_t error =
                    launch(keep_best<Word>, stream, blocks, tile_threads, lines, part, survivors))
                return error;
        }
        part.length = length;
        part.places = survivors;
    }
    if (room.only_measures) return cudaSuccess;
    bool is_tiny = part.length <= tiny_length;
    unsigned blocks = pieces(part.line_count, (is_tiny ? tile_threads : tile_length) / part.length);
    return launch(is_tiny ? sort_tiny_lines<Word> : sort_in_tiles<Word>, stream, blocks,
                  tile_threads, lines, part);
}

auto method_for(const nd_sort_lines &lines, uint32_t line_count) {
    const int bytes = lines.order.bytes;
    if (!is_long(lines)) return bytes == 8 ? sort_short<uint64_t> : sort_short<uint32_t>;
    if (line_count == 1 && !lines.wants_indices && lines.order.infinity && bytes >= 4 &&
        lines.input_step == 1 && lines.output_step == 1)
        return bytes == 8 ? sort_floats<double> : sort_floats<float>;
    return 8 * bytes + bits_to_count(line_count) > 32 ? sort_pairs<uint64_t> : sort_pairs<uint32_t>;
}

nd_status sort_chunks(void *services, const nd_sort_lines &lines, carver &room,
                      cudaStream_t stream) {
    const int64_t most = lines_in_chunk(lines);
    cudaError_t error = cudaSuccess;
    for (int64_t first = 0; first < lines.count && error == cudaSuccess; first += most) {
        candidates part = {first, static_cast<uint32_t>(std::min(most, lines.count - first)),
                           static_cast<uint32_t>(lines.length)};
        room.used = 0;
        error = method_for(lines, part.line_count)(lines, part, room, stream);
    }
    return nd_cuda_check(static_cast<const nd_services *>(services), error, "sorting");
}

nd_status supports(void *services, int, const nd_call *call, nd_plan *plan) {
    nd_sort_lines lines;
    if (!nd_sort_lines_describe(call, &lines) || lines.length > INT_MAX) return ND_DECLINED;
    carver room = {true, nullptr, 0};
    nd_status status = sort_chunks(services, lines, room, nullptr);
    plan->workspace_bytes = room.bytes;
    return status;
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *plan,
              const nd_workspace *workspace) {
    nd_sort_lines lines;
    if (!nd_sort_lines_describe(call, &lines)) return ND_DECLINED;
    carver room = {false, static_cast<char *>(workspace->device), plan->workspace_bytes};
    return sort_chunks(services, lines, room, static_cast<cudaStream_t>(context->stream));
}

} // namespace

const nd_primitive_row nd_cuda_sort = {ND_PRIMITIVE_SORT, supports, run};
const nd_primitive_row nd_cuda_topk = {ND_PRIMITIVE_TOPK, supports, run};
