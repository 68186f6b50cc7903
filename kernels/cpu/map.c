/* ND_KERNEL_MAP and ND_KERNEL_SCATTER. */
#include "engine.h"

#include <stdlib.h>
#include <string.h>

enum { TILE_BYTES = 2048, CROSSING_SIDE = 64 };

typedef struct map_job {
    const nd_program *program;
    nd_tiling tiling;
    int64_t capacity, tiles, task_size;
    nd_scratch scratch;
} map_job;

/* A dimension along which some input runs through memory, if that is not the last; else -1. */
static int crossing_dimension(const nd_kernel_call *call) {
    int last = call->rank - 1;
    for (int i = 0; i < call->input_count; i++) {
        const nd_kernel_operand *input = &call->inputs[i];
        if (input->dtype == ND_DTYPE_NONE) continue;
        int best = last;
        for (int d = 0; d < last; d++)
            if (input->strides[d] != 0 && llabs(input->strides[d]) < llabs(input->strides[best]))
                best = d;
        if (best != last) return best;
    }
    return -1;
}

/* A transposing tile is square, so that both sides use whole cache lines. */
static void choose_tiling(nd_tiling *tiling, const nd_program *program) {
    const nd_kernel_call *call = program->call;
    int crossing = crossing_dimension(call);
    tiling->rank = call->rank;
    for (int d = 0; d < call->rank; d++) tiling->axes[d] = (nd_axis){d, call->extents[d], 1};
    int64_t budget = TILE_BYTES >> __builtin_ctzll(program->widest);
    if (crossing >= 0)
        budget = CROSSING_SIDE * CROSSING_SIDE / nd_least(call->extents[crossing], CROSSING_SIDE);
    for (int d = call->rank - 1; d >= 0; d--) {
        if (d == crossing) budget *= nd_least(call->extents[d], CROSSING_SIDE);
        budget = nd_axis_take(&tiling->axes[d], budget);
    }
}

static void map_tile(nd_frame *frame, const nd_tile *tile, nd_axis_range all) {
    const nd_program *program = frame->program;
    const nd_kernel_operand *output = &program->call->output;
    if (program->call->kind == ND_KERNEL_SCATTER) {
        nd_frame_run(frame, tile, NULL);
        nd_frame_scatter(frame, tile);
        return;
    }
    nd_footprint footprint;
    nd_footprint_find(&footprint, tile, all, output);
    void *target = nd_footprint_dense(&footprint, output);
    const void *results = nd_frame_run(frame, tile, target);
    if (results != target) nd_footprint_store(&footprint, program->loops, output, results);
}

static void map_task(void *argument, int slot, int64_t index) {
    const map_job *job = argument;
    nd_axis_range all = {0, job->tiling.rank};
    nd_frame frame;
    nd_tile tile;
    tile.tiling = &job->tiling;
    nd_frame_begin(&frame, job->program, job->capacity, nd_scratch_slot(&job->scratch, slot));
    nd_tile_seek(&tile, all, index * job->task_size);
    for (int64_t left = nd_least(job->task_size, job->tiles - index * job->task_size); left > 0;
         left--) {
        map_tile(&frame, &tile, all);
        nd_tile_advance(&tile, all);
    }
}

typedef struct copy_job {
    char *target;
    const char *source;
    int64_t bytes, task_size;
} copy_job;

static void copy_task(void *argument, int slot, int64_t index) {
    (void)slot;
    const copy_job *job = argument;
    int64_t first = index * job->task_size;
    memmove(job->target + first, job->source + first,
            (size_t)nd_least(job->task_size, job->bytes - first));
}

/* Given a long run, the C library fills whole cache lines without reading them first. */
static bool copy_in_runs(const nd_kernel_call *call, nd_thread_pool *pool, int threads) {
    const nd_instruction *result = &call->instructions[call->result];
    if (call->kind != ND_KERNEL_MAP || call->rank != 1 || result->op != ND_OP_LOAD) return false;
    const nd_kernel_operand *input = &call->inputs[result->args[0]];
    if (input->strides[0] != 1 || call->output.strides[0] != 1) return false;
    int64_t bytes = call->extents[0] * (int64_t)nd_dtype_describe(input->dtype)->bytes;
    copy_job job = {call->output.data, input->data, bytes, nd_task_size(bytes, threads)};
    nd_thread_pool_run(pool, threads, copy_task, &job, nd_divide_up(bytes, job.task_size));
    return true;
}

nd_status nd_run_map(const nd_program *program, nd_thread_pool *pool, int threads) {
    if (copy_in_runs(program->call, pool, threads)) return ND_OK;
    map_job job;
    job.program = program;
    choose_tiling(&job.tiling, program);
    nd_axis_range all = {0, job.tiling.rank};
    job.capacity = nd_tiling_capacity(&job.tiling, all);
    job.tiles = nd_tiling_tiles(&job.tiling, all);
    job.task_size = nd_task_size(job.tiles, threads);
    if (!nd_scratch_allocate(&job.scratch, 0, nd_frame_bytes(program, job.capacity), threads))
        return ND_ERROR_OUT_OF_MEMORY;
    nd_thread_pool_run(pool, threads, map_task, &job, nd_divide_up(job.tiles, job.task_size));
    free(job.scratch.allocation);
    return ND_OK;
}
