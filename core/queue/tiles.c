#include "tiles.h"

#include <stdlib.h>

/* The tiles of all cuts together take this much, or that part of the memory limit. */
enum { TILES_BYTES = 16 << 20, PARTS_OF_LIMIT = 16 };

static void want_cuts(const nd_group *group, uint64_t mark) {
    for (int i = 0; i < group->call.input_count; i++)
        if (group->staged >> i & 1) group->inputs[i].buffer->queued.first_writer->wanted = mark;
}

/* From the end of the log, so that a cut's readers have been seen, and end up after it. */
nd_status nd_stages_of_pass(nd_queue *queue, const nd_pass *pass, uint64_t sequence,
                            nd_group *group, nd_node **blocker) {
    uint64_t mark = ++queue->last_visit;
    if ((*blocker = nd_group_of_pass(queue, pass, sequence, true, group))) return ND_OK;
    want_cuts(group, mark);
    for (nd_link *link = queue->log.previous; link != &queue->log; link = link->previous) {
        if (nd_node_of(link)->wanted != mark) continue;
        nd_group *stage = malloc(sizeof *stage);
        if (!stage) return nd_fail_in(pass->name, nd_fail_no_memory());
        *blocker = nd_group_of_cut(queue, nd_node_of(link), pass, stage);
        stage->stages = group->stages;
        group->stages = stage;
        if (*blocker) break;
        want_cuts(stage, mark);
    }
    return ND_OK;
}

void nd_stages_free(nd_group *group) {
    for (nd_group *stage; (stage = group->stages); free(stage)) group->stages = stage->stages;
}

typedef struct stage {
    nd_group *group;
    int last_reader, slot;
    int producers[ND_MAX_INPUTS]; /* the stage behind each staged input */
} stage;

typedef struct tiling {
    nd_runtime *rt;
    const nd_shape *space;
    uint32_t axes;
    stage *stages; /* the last is the reduction */
    int count, slot_count;
    nd_buffer **slots;
    int64_t blocks[ND_MAX_RANK], origin[ND_MAX_RANK];
    bool lines_are_contiguous;
    nd_geometry tile; /* the present one, as it lies in a slot */
} tiling;

/* A slot is used again once the stages that read it have run. */
static void assign_slots(tiling *self) {
    stage *stages = self->stages;
    for (int i = 0; i < self->count; i++) {
        const nd_group *group = stages[i].group;
        for (int input = 0; input < group->call.input_count; input++) {
            if (!(group->staged >> input & 1)) continue;
            for (int producer = 0; producer < i; producer++) {
                if (stages[producer].group->output.buffer != group->inputs[input].buffer) continue;
                stages[i].producers[input] = producer;
                stages[producer].last_reader = i;
            }
        }
    }
    for (int i = 0; i + 1 < self->count; i++) {
        int dead = 0;
        while (dead < i && stages[dead].last_reader >= i) dead++;
        stages[i].slot = dead < i ? stages[dead].slot : self->slot_count++;
        if (dead < i) stages[dead].last_reader = self->count; /* its slot has been handed on */
    }
}

/* A tile has whole lines, and as many as fit. Returns its points. */
static int64_t choose_blocks(tiling *self, int64_t wanted_points) {
    const nd_shape *space = self->space;
    int64_t line = 1, lines = 1;
    for (int axis = 0; axis < space->rank; axis++)
        if (self->axes >> axis & 1) line *= self->blocks[axis] = space->extents[axis];
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (self->axes >> axis & 1) continue;
        int64_t room = wanted_points / line / lines, extent = space->extents[axis];
        lines *= self->blocks[axis] = room < 1 ? 1 : room < extent ? room : extent;
    }
    self->lines_are_contiguous = line >= lines;
    return line * lines;
}

static nd_status create_slots(tiling *self, int device) {
    nd_engine *engine = &self->rt->engine;
    size_t widest = 1;
    for (int i = 0; i + 1 < self->count; i++) {
        size_t bytes = nd_dtype_bytes(self->stages[i].group->output.shape->dtype);
        if (bytes > widest) widest = bytes;
    }
    uint64_t room = nd_engine_place(engine, device)->limit / PARTS_OF_LIMIT;
    if (room > TILES_BYTES) room = TILES_BYTES;
    int slots = self->slot_count > 1 ? self->slot_count : 1;
    int64_t points = choose_blocks(self, (int64_t)(room / widest) / slots);
    for (int i = 0; i < self->slot_count; i++)
        if (!(self->slots[i] = nd_buffer_create(engine, (size_t)points * widest, device)))
            return nd_error_code();
    return ND_OK;
}

static void lay_out_tile(tiling *self) {
    nd_geometry *tile = &self->tile;
    tile->rank = self->space->rank;
    int64_t stride = 1;
    for (int round = 0; round < 2; round++) {
        for (int axis = tile->rank - 1; axis >= 0; axis--) {
            bool is_inner = (bool)(self->axes >> axis & 1) == self->lines_are_contiguous;
            if (is_inner == (round == 1)) continue;
            int64_t left = self->space->extents[axis] - self->origin[axis];
            tile->extents[axis] = left < self->blocks[axis] ? left : self->blocks[axis];
            tile->strides[axis] = stride;
            stride *= tile->extents[axis];
        }
    }
}

static bool next_tile(tiling *self) {
    for (int axis = self->space->rank - 1; axis >= 0; axis--) {
        self->origin[axis] += self->blocks[axis];
        if (self->origin[axis] < self->space->extents[axis]) return true;
        self->origin[axis] = 0;
    }
    return false;
}

/* Narrows a view to the tile, or moves it to a slot. Its shape is then a new reference, or NULL. */
static void narrow(const tiling *self, nd_view *view, nd_buffer *slot) {
    nd_geometry geometry = self->tile;
    for (int axis = 0; !slot && axis < geometry.rank; axis++) {
        geometry.strides[axis] = nd_shape_broadcast_stride(view->shape, geometry.rank, axis);
        if (geometry.strides[axis] == 0) geometry.extents[axis] = 1;
        view->offset += self->origin[axis] * geometry.strides[axis];
    }
    if (slot) *view = (nd_view){slot, view->shape, 0};
    view->shape = nd_shape_intern(self->rt->shapes, view->shape->dtype, &geometry);
}

static nd_status launch_stage(const tiling *self, int index) {
    const stage *own = &self->stages[index];
    nd_group group = *own->group;
    group.space = nd_shape_intern(self->rt->shapes, ND_BOOL, &self->tile);
    narrow(self, &group.output, index + 1 < self->count ? self->slots[own->slot] : NULL);
    bool has_shapes = group.space && group.output.shape;
    for (int i = 0; i < group.call.input_count; i++) {
        nd_view *input = &group.inputs[i];
        bool is_staged = group.staged >> i & 1;
        narrow(self, input, is_staged ? self->slots[self->stages[own->producers[i]].slot] : NULL);
        has_shapes &= input->shape != NULL;
        if (!input->buffer) group.call.scalars[group.origins[i]].integer = input->offset;
    }
    nd_status status = has_shapes ? nd_group_launch(&group) : nd_error_code();
    if (group.space) nd_shape_release(group.space);
    if (group.output.shape) nd_shape_release(group.output.shape);
    for (int i = 0; i < group.call.input_count; i++)
        if (group.inputs[i].shape) nd_shape_release(group.inputs[i].shape);
    return status;
}

static nd_status launch_all(tiling *self, nd_group *group) {
    int count = 0;
    for (nd_group *earlier = group->stages; earlier; earlier = earlier->stages)
        self->stages[count++].group = earlier;
    self->stages[count].group = group;
    assign_slots(self);
    ND_TRY(create_slots(self, group->output.buffer->device));
    do {
        lay_out_tile(self);
        for (int i = 0; i < self->count; i++) ND_TRY(launch_stage(self, i));
    } while (next_tile(self));
    return ND_OK;
}

nd_status nd_group_launch_tiles(nd_group *group) {
    tiling self = {(nd_runtime *)group->output.buffer->engine, group->space, .axes = group->axes};
    for (const nd_group *member = group; member; member = member->stages) self.count++;
    self.stages = calloc((size_t)self.count, sizeof *self.stages);
    self.slots = calloc((size_t)self.count, sizeof(nd_buffer *));
    nd_status status = self.stages && self.slots ? launch_all(&self, group) : nd_fail_no_memory();
    for (int i = 0; i < self.slot_count && self.slots[i]; i++) nd_buffer_release(self.slots[i]);
    free((void *)self.slots);
    free(self.stages);
    return nd_fail_in(group->task.name, status);
}
