/* Runs a lowered program over one tile. */
#include "program.h"

#include <string.h>

static size_t slot_bytes(const nd_program *program, int64_t capacity) {
    return nd_scratch_round((size_t)capacity * program->widest);
}

/* A gather or scatter keeps its offsets, which are i64 like its argument, in one more slot. */
size_t nd_frame_bytes(const nd_program *program, int64_t capacity) {
    return (size_t)(program->slot_count + 1) * slot_bytes(program, capacity);
}

static void *slot_at(const nd_frame *frame, int slot) {
    return frame->slots + (size_t)slot * frame->slot_bytes;
}

void nd_frame_begin(nd_frame *frame, const nd_program *program, int64_t capacity, char *scratch) {
    frame->program = program;
    frame->slots = scratch;
    frame->slot_bytes = slot_bytes(program, capacity);
    for (int i = 0; i < program->step_count; i++) {
        const nd_tile_step *step = &program->steps[i];
        if (step->kind != ND_STEP_SCALAR) continue;
        size_t size = nd_dtype_describe(step->dtype)->bytes;
        nd_plane spread = {.rows = 1, .columns = capacity, .target_column = (int64_t)size};
        const void *scalar = step->is_input ? program->call->inputs[step->source].data
                                            : &program->call->scalars[step->source];
        program->loops->copy[__builtin_ctzll(size)](slot_at(frame, step->slot), scalar, &spread);
        frame->values[i] = slot_at(frame, step->slot);
    }
}

static nd_axis_range whole(const nd_tile *tile) { return (nd_axis_range){0, tile->tiling->rank}; }

static void find_offsets(const nd_tile *tile, const nd_kernel_operand *operand, int64_t *offsets) {
    nd_footprint footprint;
    nd_footprint_find(&footprint, tile, whole(tile), operand);
    nd_footprint_offsets(&footprint, offsets);
}

/* Each point's offset, moved on by `shifts` but no further than the operand's bounds. */
static const int64_t *shifted_offsets(const nd_frame *frame, const nd_tile *tile,
                                      const nd_kernel_operand *operand, const int64_t *shifts) {
    int64_t *offsets = slot_at(frame, frame->program->slot_count);
    int64_t count = nd_tile_points(tile, whole(tile));
    int64_t low = operand->min_offset, high = operand->max_offset;
    find_offsets(tile, operand, offsets);
    for (int64_t i = 0; i < count; i++)
        offsets[i] += nd_least(nd_greatest(shifts[i], low - offsets[i]), high - offsets[i]);
    return offsets;
}

static inline void copy_element(char *target, int64_t to, const char *source, int64_t from,
                                size_t size) {
    switch (size) {
    case 1: target[to] = source[from]; break;
    case 2: memcpy(target + 2 * to, source + 2 * from, 2); break;
    case 4: memcpy(target + 4 * to, source + 4 * from, 4); break;
    case 8: memcpy(target + 8 * to, source + 8 * from, 8); break;
    default: memcpy(target + 16 * to, source + 16 * from, 16); break;
    }
}

static void gather(const nd_frame *frame, const nd_tile *tile, const nd_tile_step *step,
                   void *out) {
    const nd_kernel_operand *input = &frame->program->call->inputs[step->source];
    const int64_t *offsets = shifted_offsets(frame, tile, input, frame->values[step->args[0]]);
    int64_t count = nd_tile_points(tile, whole(tile));
    size_t size = nd_dtype_describe(step->dtype)->bytes;
    for (int64_t i = 0; i < count; i++) copy_element(out, i, input->data, offsets[i], size);
}

void nd_frame_scatter(const nd_frame *frame, const nd_tile *tile) {
    const nd_program *program = frame->program;
    const nd_kernel_operand *output = &program->call->output;
    const int64_t *offsets =
        shifted_offsets(frame, tile, output, frame->values[program->scatter_offset]);
    const void *results = frame->values[program->result];
    int64_t count = nd_tile_points(tile, whole(tile));
    if (program->call->reduction == ND_REDUCE_MAX) {
        int64_t *largest = output->data;
        for (int64_t i = 0; i < count; i++)
            largest[offsets[i]] = nd_greatest(largest[offsets[i]], ((const int64_t *)results)[i]);
        return;
    }
    size_t size = nd_dtype_describe(output->dtype)->bytes;
    for (int64_t i = 0; i < count; i++) copy_element(output->data, offsets[i], results, i, size);
}

static const void *load(const nd_program *program, const nd_tile *tile, int source, void *out) {
    const nd_kernel_operand *input = &program->call->inputs[source];
    nd_footprint footprint;
    nd_footprint_find(&footprint, tile, whole(tile), input);
    const void *in_place = nd_footprint_dense(&footprint, input);
    if (in_place) return in_place;
    nd_footprint_load(&footprint, program->loops, input, out);
    return out;
}

const void *nd_frame_run(nd_frame *frame, const nd_tile *tile, void *target) {
    const nd_program *program = frame->program;
    int64_t count = nd_tile_points(tile, whole(tile));
    for (int i = 0; i < program->step_count; i++) {
        const nd_tile_step *step = &program->steps[i];
        if (step->kind == ND_STEP_SCALAR) continue;
        void *out = target && i == program->result ? target : slot_at(frame, step->slot);
        frame->values[i] = out;
        if (step->kind == ND_STEP_LOOP) {
            const void *args[3] = {frame->values[step->args[0]], frame->values[step->args[1]],
                                   frame->values[step->args[2]]};
            step->loop(out, args, count);
        } else if (step->kind == ND_STEP_LOAD) {
            frame->values[i] = load(program, tile, step->source, out);
        } else if (step->kind == ND_STEP_INDEX) {
            find_offsets(tile, &program->call->inputs[step->source], out);
        } else {
            gather(frame, tile, step, out);
        }
    }
    return frame->values[program->result];
}
