/* The arrangement of reductions and scans: the size of lane groups, and how far rows are split. */
#include "arrangement.h"

enum {
    WARP_SHIFT = 5,
    LINE_BYTES = 128,
    MOST_RESULTS = 16, /* that one thread keeps in registers */
    SCAN_PACK_BYTES = 32,
    STEPS_PER_MEMBER = 8, /* that make joining a group's results a small part of its work */
    STEPS_PER_SPLIT = 16, /* likewise for partial results and the second launch */
    CHUNKS_PER_MEMBER = 32,
    POWER_COST = 80,
    /* Blocks for each multiprocessor: to keep memory busy, and to even out the end of the work. */
    BUSY_BLOCKS = 4,
    BALANCED_BLOCKS = 16
};

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint64_t blocks_of(const nd_geometry *geometry, int group_shift) {
    return nd_divide_up(geometry->counts[0], (uint64_t)ND_BLOCK_THREADS >> group_shift);
}

static uint64_t steps_of(const nd_geometry *geometry, int group_shift) {
    return nd_divide_up(geometry->counts[1], UINT64_C(1) << group_shift);
}

/* The bytes that memory must deliver for one step along a dimension. */
static uint64_t step_bytes(const nd_kernel_call *call, uint32_t operands, int dimension) {
    uint64_t total = 0;
    for (int k = 0; k <= call->input_count; k++) {
        const nd_kernel_operand *array = nd_operand_of(call, k);
        uint64_t stride = least(nd_magnitude(array->strides[dimension]), LINE_BYTES);
        if (operands >> k & 1)
            total += least(stride * (uint64_t)nd_bytes_of(array->dtype), LINE_BYTES);
    }
    return total;
}

static bool kept_is_fastest(const nd_kernel_call *call, uint32_t operands) {
    int kept = call->kept_rank - 1, folded = call->rank - 1;
    if (kept < 0 || call->extents[kept] == 1) return false;
    if (kept == folded || call->extents[folded] == 1) return true;
    return step_bytes(call, operands, kept) < step_bytes(call, operands, folded);
}

/* Members are neighbours in memory: at least a cache line of them, and more for long rows. */
static int group_along_rows(const nd_geometry *geometry, int lanes, uint64_t busy) {
    int shift = 0, line = lanes > 1 ? 3 : WARP_SHIFT;
    while (shift < line && UINT64_C(2) << shift <= geometry->counts[1]) shift++;
    while (shift < ND_BLOCK_SHIFT && steps_of(geometry, shift) > 1 &&
           (steps_of(geometry, shift) > STEPS_PER_MEMBER || blocks_of(geometry, shift) < busy))
        shift++;
    return shift;
}

/* Groups are neighbours in memory: up to a warp of them, and more for short columns. */
static int group_across_rows(const nd_geometry *geometry, uint64_t row_packs, uint64_t busy) {
    int shift = ND_BLOCK_SHIFT - (int)least((uint64_t)nd_ceil_log2(row_packs), WARP_SHIFT);
    while (shift > 0 &&
           (steps_of(geometry, shift - 1) == 1 || (steps_of(geometry, shift) < STEPS_PER_MEMBER &&
                                                   blocks_of(geometry, shift - 1) >= busy)))
        shift--;
    return shift;
}

static void form_groups(const nd_kernel_call *call, uint64_t multiprocessors,
                        nd_arrangement *arrangement) {
    nd_count_packs(call, arrangement);
    const nd_kernel_form *form = &arrangement->form;
    nd_geometry *geometry = &arrangement->grid.geometry;
    uint64_t busy = multiprocessors * BUSY_BLOCKS;
    int shift = 0;
    if (geometry->kept_fastest) {
        uint64_t row = (uint64_t)call->extents[call->kept_rank - 1];
        shift = group_across_rows(
            geometry, form->lane_space == 0 ? nd_divide_up(row, form->lanes) : row, busy);
    } else {
        shift = group_along_rows(geometry, form->lanes, busy);
    }
    uint64_t blocks = blocks_of(geometry, shift), steps = steps_of(geometry, shift);
    geometry->group_shift = (unsigned char)shift;
    arrangement->grid.blocks = blocks;
    if (blocks < busy && steps >= 2 * STEPS_PER_SPLIT)
        geometry->splits =
            (unsigned)least(multiprocessors * BALANCED_BLOCKS / blocks, steps / STEPS_PER_SPLIT);
}

/* A float sum or product has room for an extended one beside each partial result. */
static size_t state_bytes(const nd_kernel_call *call) {
    nd_dtype dtype = call->instructions[call->result].dtype;
    size_t bytes = (size_t)nd_bytes_of(dtype), padded = nd_divide_up(bytes, 8) * 8;
    if (call->reduction >= ND_REDUCE_ARGMIN) return padded + 8;
    return call->reduction <= ND_REDUCE_PROD && dtype >= ND_F32 ? padded + ND_EXTENDED_BYTES
                                                                : bytes;
}

static void reserve_partials(nd_arrangement *arrangement, size_t bytes_per_pack) {
    const nd_geometry *geometry = &arrangement->grid.geometry;
    if (geometry->splits > 1)
        arrangement->workspace_bytes = geometry->splits * geometry->counts[0] * bytes_per_pack;
}

static void arrange_reduction(const nd_kernel_call *call, const nd_program_traits *traits,
                              uint64_t multiprocessors, nd_arrangement *arrangement) {
    nd_kernel_form *form = &arrangement->form;
    nd_geometry *geometry = &arrangement->grid.geometry;
    geometry->kept_fastest = kept_is_fastest(call, traits->loaded);
    form->lane_space = !geometry->kept_fastest;
    int dimension = geometry->kept_fastest ? call->kept_rank - 1 : call->rank - 1;
    int lanes = (int)least(16 / (uint64_t)traits->widest_load, ND_MOST_FOLD_LANES);
    nd_choose_packs(call, traits->loaded, dimension, nd_affordable_copies(traits, lanes), form);
    int width = geometry->kept_fastest ? form->lanes : 1;
    form->access[0] = width > 1 ? nd_choose_access(call, 0, dimension, width) : ND_ACCESS_STRIDED;
    form->unroll = nd_choose_unroll(
        traits, form->lanes, (int)least(MOST_RESULTS / (uint64_t)width, ND_MOST_FOLD_UNROLL));
    form_groups(call, multiprocessors, arrangement);

    uint64_t fewer_blocks = nd_divide_up(arrangement->grid.blocks, form->unroll);
    bool is_short = steps_of(geometry, geometry->group_shift) < form->unroll &&
                    fewer_blocks >= multiprocessors * BUSY_BLOCKS;
    form->skeleton = is_short ? ND_SKELETON_REDUCE_SHORT : ND_SKELETON_REDUCE_LONG;
    if (is_short) arrangement->grid.blocks = fewer_blocks;
    reserve_partials(arrangement, (size_t)width * state_bytes(call));
}

static void arrange_scan(const nd_kernel_call *call, const nd_program_traits *traits,
                         uint64_t multiprocessors, nd_arrangement *arrangement) {
    nd_kernel_form *form = &arrangement->form;
    nd_geometry *geometry = &arrangement->grid.geometry;
    uint32_t operands = traits->loaded | 1;
    int stored = nd_bytes_of(call->output.dtype);
    int widest = stored > traits->widest_load ? stored : traits->widest_load;
    geometry->kept_fastest = kept_is_fastest(call, operands);
    form->skeleton = ND_SKELETON_SCAN;
    form->lane_space = 1;
    form->unroll = 1;
    form->lanes = (uint8_t)nd_affordable_copies(
        traits, (int)least(SCAN_PACK_BYTES >> nd_ceil_log2((uint64_t)widest), ND_MOST_FOLD_LANES));
    for (int k = 0; k <= call->input_count; k++)
        if (operands >> k & 1)
            form->access[k] = nd_choose_access(call, k, call->rank - 1, form->lanes);
    form_groups(call, multiprocessors, arrangement);

    /* Each block adds up the totals of all the chunks before its own, so there are not many. */
    uint64_t splits = least(geometry->splits, (uint64_t)CHUNKS_PER_MEMBER << geometry->group_shift);
    /* A last wave of blocks that is half empty takes as long as a full one. */
    uint64_t wave = multiprocessors * (uint64_t)nd_resident_blocks(form, call->output.dtype) /
                    arrangement->grid.blocks;
    if (wave > 1 && splits > wave) splits -= splits % wave;
    geometry->chunk = nd_divide_up(steps_of(geometry, geometry->group_shift), splits)
                      << geometry->group_shift;
    geometry->splits = (unsigned)nd_divide_up(geometry->counts[1], geometry->chunk);
    reserve_partials(arrangement, state_bytes(call));
}

void nd_arrange_fold(const nd_kernel_call *call, const nd_program_traits *traits,
                     int multiprocessors, nd_arrangement *arrangement) {
    nd_kernel_grid *grid = &arrangement->grid;
    grid->ranks[0] = (uint8_t)call->kept_rank;
    grid->ranks[1] = (uint8_t)(call->rank - call->kept_rank);
    for (int d = 0; d < call->rank; d++)
        grid->order[d] =
            (uint8_t)((d < call->kept_rank ? call->kept_rank : call->rank + call->kept_rank) - 1 -
                      d);
    nd_sum_form sum = nd_kernel_sum_form(call);
    grid->geometry.power = sum.power;
    grid->geometry.divisor = sum.divisor;
    grid->geometry.takes_root = sum.takes_root;
    arrangement->form.terms = ND_TERMS_OF(sum.power);
    nd_program_traits with_terms = *traits;
    if (arrangement->form.terms == ND_TERMS_POWERS) with_terms.cost += POWER_COST;
    if (call->kind == ND_KERNEL_REDUCE)
        arrange_reduction(call, &with_terms, (uint64_t)multiprocessors, arrangement);
    else
        arrange_scan(call, traits, (uint64_t)multiprocessors, arrangement);
}

/* Partial results come from the cache, so latency counts: groups as large as there is work for. */
uint64_t nd_arrange_partials(nd_geometry *geometry) {
    int shift = nd_ceil_log2(nd_divide_up(geometry->splits, 2));
    geometry->group_shift = (unsigned char)least((uint64_t)shift, ND_BLOCK_SHIFT);
    geometry->kept_fastest = true;
    return blocks_of(geometry, geometry->group_shift);
}
