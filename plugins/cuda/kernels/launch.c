#include "launch.h"

#include "interpreter.h"
#include "provider.h"

#include <nd/plugin/device.h>
#include <string.h>

/* Room for the largest argument; the driver copies only what the kernel declares. */
typedef struct kernel_argument {
    nd_geometry geometry;
    unsigned char rest[ND_MOST_ARGUMENT_BYTES - sizeof(nd_geometry)];
} kernel_argument;

static unsigned char *put(unsigned char *at, const void *data, size_t bytes) {
    memcpy(at, data, bytes);
    return at + bytes;
}

static nd_divisor make_divisor(uint64_t extent, int indexing) {
    nd_divisor divisor = {.extent = extent};
    if (indexing != ND_INDEXING_NESTED) return divisor;
    divisor.shift = (unsigned)nd_ceil_log2(extent);
    divisor.multiplier = (unsigned)((((UINT64_C(1) << divisor.shift) - extent) << 32) / extent + 1);
    return divisor;
}

/* The points of a dimension that one step of its index covers. */
static uint64_t step_points(const nd_launch *launch, int space, int position) {
    if (launch->skeleton == ND_SKELETON_TILES) return space == 1 ? launch->tile_side : 1;
    return space == launch->lane_space && position == 0 ? launch->lanes : 1;
}

static uint32_t rank_of(const nd_launch *launch, int space) {
    return launch->grid.ranks[space] > 0 ? launch->grid.ranks[space] : 1;
}

static unsigned char *put_space(unsigned char *restrict at, const nd_launch *launch,
                                const nd_kernel_call *call, int space) {
    const nd_kernel_grid *grid = &launch->grid;
    const uint8_t *order = grid->order + (space == 1 ? grid->ranks[0] : 0);
    bool empty = grid->ranks[space] == 0;
    int rank = (int)rank_of(launch, space);
    for (int i = 0; i < rank; i++) {
        uint64_t extent = empty ? 1 : (uint64_t)call->extents[order[i]];
        nd_divisor divisor =
            make_divisor(nd_divide_up(extent, step_points(launch, space, i)), launch->indexing);
        at = put(at, &divisor, sizeof divisor);
        for (int k = 0; k <= call->input_count; k++) {
            int64_t stride = extent == 1 ? 0 : nd_operand_of(call, k)->strides[order[i]];
            at = put(at, &stride, sizeof stride);
        }
    }
    if (launch->indexing == ND_INDEXING_GENERAL) return at;
    return at + (size_t)(launch->indexing - rank) *
                    (sizeof(nd_divisor) + sizeof(int64_t) * (size_t)(call->input_count + 1));
}

static void pack_argument(const nd_launch *restrict launch, const nd_kernel_call *restrict call,
                          kernel_argument *argument) {
    unsigned char *at = argument->rest;
    for (int k = 0; k <= call->input_count; k++) {
        const nd_kernel_operand *array = nd_operand_of(call, k);
        nd_operand_place place = {array->data, array->min_offset, array->max_offset};
        at = put(at, &place, sizeof place);
    }
    for (int i = 0; i < call->scalar_count; i++)
        at = put(at, &call->scalars[i], sizeof(nd_element));
    if (call->scalar_count == 0) at += sizeof(nd_element);
    uint32_t ranks[] = {rank_of(launch, 0), rank_of(launch, 1)};
    at = put(at, ranks, sizeof ranks);
    for (int space = 0; space < nd_spaces_of(launch->skeleton); space++)
        at = put_space(at, launch, call, space);
}

static nd_status submit(const nd_services *services, CUfunction function, uint64_t blocks,
                        unsigned rows, void *argument, CUstream stream) {
    void *arguments[] = {argument};
    nd_launch_call launch = {.size = sizeof launch,
                             .function = function,
                             .grid = {(unsigned)blocks, rows, 1},
                             .block = {ND_BLOCK_THREADS, 1, 1},
                             .arguments = arguments};
    return services->device->launch(services->device_state, stream, &launch);
}

/* `geometry` is the start of the kernel's argument. */
static nd_status submit_passes(const nd_services *services, const nd_launch *launch,
                               nd_kernel_kind kind, nd_geometry *geometry, CUstream stream) {
    uint64_t blocks = launch->grid.blocks;
    unsigned splits = geometry->splits;
    if (kind == ND_KERNEL_SCAN && splits > 1) {
        geometry->totals_only = true;
        ND_TRY(submit(services, launch->function, blocks, splits - 1, geometry, stream));
        geometry->totals_only = false;
    }
    ND_TRY(submit(services, launch->function, blocks, splits, geometry, stream));
    if (kind != ND_KERNEL_REDUCE || splits == 1) return ND_OK;
    blocks = nd_arrange_partials(geometry);
    return submit(services, launch->interprets ? launch->function : launch->kernel->second, blocks,
                  1, geometry, stream);
}

void nd_launch_arrange(nd_launch *launch, const nd_arrangement *arrangement) {
    const nd_kernel_form *form = &arrangement->form;
    launch->grid = arrangement->grid;
    launch->skeleton = form->skeleton;
    launch->indexing = form->indexing;
    launch->lane_space = form->lane_space;
    launch->lanes = form->lanes;
    launch->unroll = form->unroll;
    launch->tile_side = form->tile_side;
}

nd_status nd_launch_submit(const nd_services *services, const nd_launch *launch,
                           const nd_kernel_call *call, void *workspace, CUstream stream) {
    union {
        nd_geometry geometry;
        kernel_argument compiled;
        nd_interpreter_parameters interpreted;
    } argument;
    if (launch->interprets)
        nd_interpreter_pack(call, launch->lanes, launch->unroll, &argument.interpreted);
    else
        pack_argument(launch, call, &argument.compiled);
    argument.geometry = launch->grid.geometry;
    argument.geometry.partials = workspace;
    return submit_passes(services, launch, call->kind, &argument.geometry, stream);
}
