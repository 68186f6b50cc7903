/* What all kinds of call share, and the arrangement of maps and scatters. */
#include "arrangement.h"

#include <string.h>

enum {
    VECTOR_BYTES = 16,
    BYTES_IN_FLIGHT = 64, /* for each thread; enough to saturate memory at half occupancy */
    CODE_BUDGET = 512,    /* in the units of nd_program_traits.cost */
    MOST_COPIES = 32,
    MAP_UNROLL = 4,
    THIN_EXTENT = 16, /* a tile any thinner than this leaves most of its threads idle */
    SMALL_PLANE = 1024
};

_Static_assert((int)ND_INDEXING_GENERAL == (int)ND_MAX_RANK, "general indexing takes every rank");

static int instruction_cost(const nd_instruction *instruction) {
    int cost = 1;
    switch (instruction->op) {
    case ND_OP_LOAD:
    case ND_OP_SCALAR: return 1;
    case ND_OP_CAST:
    case ND_OP_GATHER: return 3;
    case ND_OP_DIV:
    case ND_OP_SQRT:
    case ND_OP_ABS_SQUARED: cost = 4; break;
    case ND_OP_FLOOR_DIVIDE:
    case ND_OP_REMAINDER:
    case ND_OP_POW:
    case ND_OP_ATAN2:
    case ND_OP_HYPOT:
    case ND_OP_SIN:
    case ND_OP_COS:
    case ND_OP_TAN:
    case ND_OP_RANDOM_BITS:
    case ND_OP_RANDOM_NORMAL: cost = 40; break;
    default: cost = instruction->op > ND_OP_SQRT ? 12 : 1;
    }
    if (instruction->dtype == ND_F64 && cost > 1) return 2 * cost;
    return instruction->dtype >= ND_C64 ? 8 * cost : cost;
}

static nd_program_traits study_program(const nd_kernel_call *call) {
    nd_program_traits traits = {.widest_load = 1, .cost = 2};
    for (int i = 0; i < call->instruction_count; i++) {
        const nd_instruction *instruction = &call->instructions[i];
        traits.cost += instruction_cost(instruction);
        if (instruction->op != ND_OP_LOAD) continue;
        int bytes = nd_bytes_of(instruction->dtype);
        traits.loaded |= 2U << instruction->args[0];
        traits.loaded_bytes += bytes;
        if (bytes > traits.widest_load) traits.widest_load = bytes;
    }
    return traits;
}

int nd_affordable_copies(const nd_program_traits *traits, int copies) {
    while (copies > 1 && (copies > MOST_COPIES || copies * traits->cost > CODE_BUDGET)) copies /= 2;
    return copies;
}

uint8_t nd_choose_unroll(const nd_program_traits *traits, int lanes, int most) {
    int copies = nd_affordable_copies(traits, lanes * most), unroll = most;
    while (unroll > 1 &&
           (unroll * lanes > copies || unroll * lanes * traits->loaded_bytes > BYTES_IN_FLIGHT))
        unroll /= 2;
    return (uint8_t)unroll;
}

uint8_t nd_choose_access(const nd_kernel_call *call, int operand, int dimension, int lanes) {
    const nd_kernel_operand *array = nd_operand_of(call, operand);
    int64_t stride = call->extents[dimension] == 1 ? 1 : array->strides[dimension];
    if (stride == 0 && operand > 0) return ND_ACCESS_UNIFORM;
    if (stride != 1) return ND_ACCESS_STRIDED;
    uint64_t bytes = (uint64_t)nd_bytes_of(array->dtype), steps = array->alignment;
    for (int d = 0; d < call->rank; d++)
        if (d != dimension && call->extents[d] > 1) steps |= (uint64_t)array->strides[d] * bytes;
    uint64_t word = bytes * (uint64_t)lanes < VECTOR_BYTES ? bytes * (uint64_t)lanes : VECTOR_BYTES;
    return steps & (word - 1) ? ND_ACCESS_STRIDED : ND_ACCESS_PACKED;
}

static void access_singly(uint32_t operands, nd_kernel_form *form) {
    form->lanes = 1;
    for (int k = 0; k <= form->input_count; k++)
        if (operands >> k & 1) form->access[k] = ND_ACCESS_STRIDED;
}

void nd_choose_packs(const nd_kernel_call *call, uint32_t operands, int dimension, int lanes,
                     nd_kernel_form *form) {
    form->lanes = (uint8_t)lanes;
    for (int k = 0; k <= call->input_count; k++) {
        if (!(operands >> k & 1)) continue;
        form->access[k] = nd_choose_access(call, k, dimension, lanes);
        if (form->access[k] == ND_ACCESS_STRIDED ||
            (form->access[k] == ND_ACCESS_UNIFORM && form->builtin_bytes)) {
            access_singly(operands, form);
            return;
        }
    }
}

void nd_count_packs(const nd_kernel_call *call, nd_arrangement *arrangement) {
    nd_kernel_grid *grid = &arrangement->grid;
    const uint8_t *order = grid->order;
    for (int space = 0; space < 2; order += grid->ranks[space++]) {
        uint64_t count = grid->ranks[space] > 0 ? (uint64_t)call->extents[order[0]] : 1;
        if (space == arrangement->form.lane_space) {
            grid->geometry.lane_extent = count;
            count = (count + arrangement->form.lanes - 1) >> __builtin_ctz(arrangement->form.lanes);
        }
        for (int d = 1; d < grid->ranks[space]; d++) count *= (uint64_t)call->extents[order[d]];
        grid->geometry.counts[space] = count;
    }
}

static bool fits_32_bits(const nd_kernel_call *call) {
    uint64_t points = 1;
    for (int d = 0; d < call->rank; d++)
        if (__builtin_mul_overflow(points, (uint64_t)call->extents[d], &points)) return false;
    if (points > INT32_MAX) return false;
    for (int k = 0; k <= call->input_count; k++) {
        uint64_t reach = 0;
        for (int d = 0; d < call->rank; d++)
            reach +=
                (uint64_t)(call->extents[d] - 1) * nd_magnitude(nd_operand_of(call, k)->strides[d]);
        if (reach > INT32_MAX) return false;
    }
    return true;
}

static uint8_t choose_indexing(const nd_kernel_call *call, const nd_arrangement *arrangement) {
    const uint8_t *ranks = arrangement->grid.ranks;
    int rank = ranks[0] > ranks[1] ? ranks[0] : ranks[1];
    if (rank > ND_INDEXING_NESTED || !fits_32_bits(call)) return ND_INDEXING_GENERAL;
    return rank > 1 || arrangement->form.builtin_bytes ? ND_INDEXING_NESTED : ND_INDEXING_FLAT;
}

static uint8_t builtin_bytes(const nd_kernel_call *call) {
    if (call->kind != ND_KERNEL_MAP || call->instruction_count != 1) return 0;
    uint32_t bytes = (uint32_t)nd_bytes_of(call->output.dtype);
    bool copies = call->instructions[0].op == ND_OP_LOAD && call->input_count == 1 &&
                  call->scalar_count == 0 && call->inputs[0].alignment >= bytes;
    bool fills = call->instructions[0].op == ND_OP_SCALAR && call->input_count == 0 &&
                 call->scalar_count == 1;
    return (copies || fills) && call->output.alignment >= bytes ? (uint8_t)bytes : 0;
}

/* The dimension in which an operand's neighbours are nearest; the last if it is broadcast there. */
static int nearest_dimension(const nd_kernel_call *call, int operand) {
    const int64_t *strides = nd_operand_of(call, operand)->strides;
    int nearest = call->rank - 1;
    for (int d = call->rank - 2; d >= 0; d--)
        if (strides[d] != 0 && nd_magnitude(strides[d]) < nd_magnitude(strides[nearest]))
            nearest = d;
    return nearest;
}

static int transposed_dimension(const nd_kernel_call *call, uint32_t loaded) {
    int last = call->rank - 1, across = last;
    for (int k = 1; k <= call->input_count && across == last; k++)
        if (loaded >> k & 1) across = nearest_dimension(call, k);
    return across;
}

/* Writes every dimension but `a` and `b`, fastest first, and returns how many there are. */
static uint8_t order_others(const nd_kernel_call *call, int a, int b, uint8_t *order) {
    uint8_t count = 0;
    for (int d = call->rank - 1; d >= 0; d--)
        if (d != a && d != b) order[count++] = (uint8_t)d;
    return count;
}

static void arrange_tiles(const nd_kernel_call *call, const nd_program_traits *traits, int across,
                          nd_arrangement *arrangement) {
    nd_kernel_form *form = &arrangement->form;
    nd_kernel_grid *grid = &arrangement->grid;
    form->skeleton = ND_SKELETON_TILES;
    access_singly(traits->loaded | 1, form);
    form->unroll =
        form->builtin_bytes ? ND_BUILTIN_UNROLL : nd_choose_unroll(traits, 1, MAP_UNROLL);
    int tiled_bytes = 0, last = call->rank - 1;
    for (int k = 1; k <= call->input_count; k++) {
        int bytes = nd_bytes_of(call->inputs[k - 1].dtype);
        if (!(traits->loaded >> k & 1) || nearest_dimension(call, k) != across ||
            tiled_bytes + bytes > ND_TILE_MAX_BYTES)
            continue;
        form->access[k] = ND_ACCESS_TILED;
        tiled_bytes += bytes;
    }
    form->tile_side = ND_TILE_SIDE(tiled_bytes);
    grid->ranks[0] = order_others(call, last, across, grid->order);
    grid->ranks[1] = 2;
    grid->order[last - 1] = (uint8_t)last;
    grid->order[last] = (uint8_t)across;
    nd_count_packs(call, arrangement);
    grid->blocks = grid->geometry.counts[0];
    for (int d = 0; d < 2; d++) {
        grid->geometry.counts[d] = (uint64_t)call->extents[grid->order[last - 1 + d]];
        grid->blocks *= nd_divide_up(grid->geometry.counts[d], form->tile_side);
    }
}

/* Walks `first` fastest and `second`, if that is another dimension, next. */
static void arrange_packs(const nd_kernel_call *call, const nd_program_traits *traits, int first,
                          int second, nd_arrangement *arrangement) {
    nd_kernel_form *form = &arrangement->form;
    nd_kernel_grid *grid = &arrangement->grid;
    grid->ranks[0] = (uint8_t)call->rank;
    grid->order[0] = (uint8_t)first;
    grid->order[1] = (uint8_t)second;
    order_others(call, first, second, grid->order + (first == second ? 1 : 2));
    int stored = nd_bytes_of(call->output.dtype);
    int lanes = VECTOR_BYTES / (stored > traits->widest_load ? stored : traits->widest_load);
    form->skeleton = call->kind == ND_KERNEL_MAP ? ND_SKELETON_MAP : ND_SKELETON_SCATTER;
    if (call->kind == ND_KERNEL_MAP)
        nd_choose_packs(call, traits->loaded | 1, first, nd_affordable_copies(traits, lanes), form);
    else
        access_singly(traits->loaded | 1, form);
    form->unroll =
        form->builtin_bytes ? ND_BUILTIN_UNROLL : nd_choose_unroll(traits, form->lanes, MAP_UNROLL);
    nd_count_packs(call, arrangement);
    grid->blocks =
        nd_divide_up(grid->geometry.counts[0], (uint64_t)ND_BLOCK_THREADS * form->unroll);
}

/* Where a transposed plane is too thin for tiles, its short side goes first: a block then covers
 * whole cache lines of every operand. */
static void arrange_map(const nd_kernel_call *call, const nd_program_traits *traits,
                        nd_arrangement *arrangement) {
    int last = call->rank - 1, across = transposed_dimension(call, traits->loaded);
    int64_t width = call->extents[last], height = call->extents[across];
    if (across == last || call->kind != ND_KERNEL_MAP || width < THIN_EXTENT ||
        width * height < SMALL_PLANE)
        arrange_packs(call, traits, last, across, arrangement);
    else if (height < THIN_EXTENT)
        arrange_packs(call, traits, across, last, arrangement);
    else
        arrange_tiles(call, traits, across, arrangement);
}

void nd_arrange(const nd_kernel_call *call, int multiprocessors, nd_arrangement *arrangement) {
    memset(arrangement, 0, sizeof *arrangement);
    nd_kernel_form *form = &arrangement->form;
    form->builtin_bytes = builtin_bytes(call);
    form->reduction = call->kind == ND_KERNEL_MAP ? ND_REDUCE_NONE : (uint8_t)call->reduction;
    form->result = (uint8_t)call->result;
    form->scatter_offset = call->kind == ND_KERNEL_SCATTER ? (uint8_t)call->scatter_offset : 0;
    form->instruction_count = (uint8_t)call->instruction_count;
    form->input_count = (uint8_t)call->input_count;
    form->scalar_count = (uint8_t)call->scalar_count;
    arrangement->grid.geometry.splits = 1;
    nd_program_traits traits = study_program(call);
    if (call->kind == ND_KERNEL_REDUCE || call->kind == ND_KERNEL_SCAN)
        nd_arrange_fold(call, &traits, multiprocessors, arrangement);
    else
        arrange_map(call, &traits, arrangement);
    form->indexing = choose_indexing(call, arrangement);
}
