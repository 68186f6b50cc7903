/* Runs kernel calls: each kind cuts the index space into tiles, and the tiles into tasks. */
#ifndef ND_CPU_ENGINE_H
#define ND_CPU_ENGINE_H

#include "program.h"
#include "thread_pool.h"

typedef struct nd_cpu_engine {
    nd_loops loops;
    nd_thread_pool *pool;
} nd_cpu_engine;

/* Thread-safe. Returns ND_ERROR_UNSUPPORTED or ND_ERROR_OUT_OF_MEMORY, with nothing written and no
 * message set, or ND_OK. */
nd_status nd_cpu_engine_run(const nd_cpu_engine *engine, const nd_kernel_call *call);

/* `work` counts simple operations. */
int nd_deserved_threads(const nd_thread_pool *pool, double work);

/* The kinds. `threads` is how many the work deserves, and never changes a result. */
nd_status nd_run_map(const nd_program *program, nd_thread_pool *pool, int threads);
nd_status nd_run_reduction(const nd_program *program, nd_thread_pool *pool, int threads);
nd_status nd_run_scan(const nd_program *program, nd_thread_pool *pool, int threads);

/* The items in each task, such that a thread that falls behind holds up the others only a little.
 */
static inline int64_t nd_task_size(int64_t items, int threads) {
    return threads == 1 ? items : nd_divide_up(items, 16 * (int64_t)threads);
}

/* Aligned memory for a job: a part that its threads share, and a part for each slot. */
typedef struct nd_scratch {
    void *allocation; /* for free() */
    char *shared, *slots;
    size_t slot_bytes;
} nd_scratch;

bool nd_scratch_allocate(nd_scratch *scratch, size_t shared_bytes, size_t slot_bytes, int slots);

static inline char *nd_scratch_slot(const nd_scratch *scratch, int slot) {
    return scratch->slots + (size_t)slot * scratch->slot_bytes;
}

/* The tiling of a reduction or scan, which sees a tile as lines: one for each of its kept points.
 */
typedef struct nd_line_tiling {
    nd_tiling tiling;
    nd_axis_range kept, along;
    bool contiguous; /* each line is; otherwise the lines lie side by side */
    int64_t groups;  /* of lines: the tiles over the kept axes */
    int64_t chunks;  /* of a line: the tiles along it */
    int64_t width;   /* the lines of a full tile */
    int64_t capacity;
} nd_line_tiling;

/* Lines are contiguous if they run with the inputs' memory and have `shortest` elements or more. */
void nd_line_tiling_choose(nd_line_tiling *lines, const nd_kernel_call *call, int64_t shortest);
nd_lines nd_lines_of(const nd_line_tiling *lines, const nd_tile *tile, bool first);

#endif
