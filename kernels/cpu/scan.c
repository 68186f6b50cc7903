/* ND_KERNEL_SCAN. Threads share out the lines, and each line is followed from end to end. */
#include "engine.h"

#include <stdlib.h>

typedef struct scan_job {
    const nd_program *program;
    nd_scan_loop scan;
    nd_line_tiling lines;
    int64_t task_size;
    size_t frame_bytes, results_bytes;
    nd_scratch scratch;
} scan_job;

static void scan_task(void *argument, int slot, int64_t index) {
    const scan_job *job = argument;
    const nd_line_tiling *lines = &job->lines;
    const nd_kernel_operand *output = &job->program->call->output;
    char *scratch = nd_scratch_slot(&job->scratch, slot);
    char *results = scratch + job->frame_bytes, *carries = results + job->results_bytes;
    nd_frame frame;
    nd_tile tile = {.tiling = &lines->tiling};
    nd_frame_begin(&frame, job->program, lines->capacity, scratch);
    nd_tile_seek(&tile, lines->kept, index * job->task_size);
    nd_tile_seek(&tile, lines->along, 0);
    for (int64_t left = nd_least(job->task_size, lines->groups - index * job->task_size); left > 0;
         left--) {
        for (int64_t chunk = 0; chunk < lines->chunks; chunk++) {
            nd_footprint footprint;
            nd_footprint_find(&footprint, &tile, (nd_axis_range){0, lines->tiling.rank}, output);
            void *target = nd_footprint_dense(&footprint, output);
            nd_lines at = nd_lines_of(lines, &tile, chunk == 0);
            job->scan(target ? target : results, carries, nd_frame_run(&frame, &tile, NULL), &at);
            if (!target) nd_footprint_store(&footprint, job->program->loops, output, results);
            nd_tile_advance(&tile, lines->along);
        }
        nd_tile_advance(&tile, lines->kept);
    }
}

nd_status nd_run_scan(const nd_program *program, nd_thread_pool *pool, int threads) {
    const nd_kernel_call *call = program->call;
    scan_job job = {.program = program};
    if (call->reduction <= ND_REDUCE_PROD)
        job.scan = program->loops->scan[call->reduction][call->output.dtype];
    if (!job.scan) return ND_ERROR_UNSUPPORTED;
    nd_line_tiling_choose(&job.lines, call, 1);
    job.task_size = nd_task_size(job.lines.groups, threads);
    job.frame_bytes = nd_frame_bytes(program, job.lines.capacity);
    job.results_bytes = nd_scratch_round((size_t)job.lines.capacity * program->widest);
    size_t slot_bytes =
        job.frame_bytes + job.results_bytes + (size_t)job.lines.width * ND_CARRY_BYTES;
    if (!nd_scratch_allocate(&job.scratch, 0, slot_bytes, threads)) return ND_ERROR_OUT_OF_MEMORY;
    nd_thread_pool_run(pool, threads, scan_task, &job,
                       nd_divide_up(job.lines.groups, job.task_size));
    free(job.scratch.allocation);
    return ND_OK;
}
