#include "copy_task.h"

#include "external.h"
#include "interrupt.h"

#include <string.h>

static nd_status launch_copy(nd_task *task) {
    nd_copy_task *self = (nd_copy_task *)task;
    nd_copy_call *copy = &self->copy;
    if (copy->row_bytes == 0 || copy->rows == 0) return ND_OK;
    if (self->target) copy->target = self->target->data + self->target_offset;
    if (self->source) copy->source = self->source->data + self->source_offset;
    if (task->stream) return nd_stream_copy(task->stream, copy);
    memmove(copy->target, copy->source, copy->row_bytes); /* a wrap may be read into itself */
    return ND_OK;
}

static void init_copy(nd_copy_task *self, int device, nd_lane lane, size_t row_bytes, size_t rows) {
    *self = (nd_copy_task){.task = {"copy", .device = device, .lane = lane, .uses = self->uses,
                                    .launch = launch_copy, .reaches_anywhere = true},
                           .copy = {.size = sizeof self->copy,
                                    .target_device = ND_PAGEABLE,
                                    .source_device = ND_PAGEABLE,
                                    .row_bytes = row_bytes,
                                    .rows = rows}};
}

/* Leads a region of an external buffer to its one replica. Returns where that memory really is. */
static int locate(const nd_copy_task *self, nd_region *region) {
    if (self->task.lane == ND_LANE_HOST || !nd_buffer_is_external(region->buffer))
        return region->place;
    const nd_external *external = region->buffer->external;
    region->place = nd_buffer_best_place(region->buffer);
    return external->is_wrap ? external->memory.device : region->place;
}

static void set_target(nd_copy_task *self, nd_region target) {
    bool whole = nd_buffer_is_filled_by(target.buffer, self->copy.row_bytes * self->copy.rows);
    self->copy.target_device = locate(self, &target);
    self->target = &self->uses[self->task.use_count++];
    *self->target = (nd_use){.buffer = target.buffer,
                             .mode = whole ? ND_ACCESS_WRITE : ND_ACCESS_READ_WRITE,
                             .place = target.place};
    self->target_offset = target.offset;
    self->copy.target_pitch = target.pitch;
}

static void set_source(nd_copy_task *self, nd_region source) {
    self->copy.source_device = locate(self, &source);
    self->source = &self->uses[self->task.use_count++];
    *self->source =
        (nd_use){.buffer = source.buffer, .mode = ND_ACCESS_READ, .place = source.place};
    self->source_offset = source.offset;
    self->copy.source_pitch = source.pitch;
}

void nd_copy_task_init(nd_copy_task *self, int device, nd_lane lane, nd_region target,
                       nd_region source, size_t row_bytes, size_t rows) {
    init_copy(self, device, lane, row_bytes, rows);
    set_target(self, target);
    set_source(self, source);
}

/* The calling thread copies to and from a host replica itself. */
static nd_region init_pageable_copy(nd_copy_task *self, nd_buffer *buffer, size_t offset,
                                    size_t bytes, nd_lane lane) {
    int place = nd_buffer_best_place(buffer);
    bool on_host = place == ND_HOST;
    init_copy(self, on_host ? buffer->device : place, on_host ? ND_LANE_HOST : lane, bytes, 1);
    return (nd_region){buffer, place, offset, 0};
}

nd_status nd_region_write(nd_buffer *buffer, size_t offset, const void *data, size_t bytes) {
    nd_copy_task self;
    set_target(&self, init_pageable_copy(&self, buffer, offset, bytes, ND_LANE_POOL));
    self.copy.source = data;
    return nd_task_launch(buffer->engine, &self.task);
}

nd_status nd_region_read(nd_buffer *buffer, size_t offset, void *data, size_t bytes, nd_lane lane) {
    nd_copy_task self;
    nd_region source = init_pageable_copy(&self, buffer, offset, bytes, lane);
    /* The copy blocks, and should not hold a context for longer than it takes itself. */
    ND_TRY(nd_fence_wait_interruptibly(nd_buffer_last_write(buffer, source.place)));
    set_source(&self, source);
    self.copy.target = data;
    return nd_task_launch(buffer->engine, &self.task);
}
