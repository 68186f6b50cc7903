/* A call's instructions as steps over whole tiles, each of which is one inner loop. */
#ifndef ND_CPU_PROGRAM_H
#define ND_CPU_PROGRAM_H

#include "tile.h"

/* The longest instruction has two halves to widen, the operation, and a half to narrow. */
enum { ND_MAX_STEPS = 4 * ND_MAX_INSTRUCTIONS, ND_SCRATCH_ALIGNMENT = 64 };

typedef enum nd_tile_step_kind {
    ND_STEP_LOOP,
    ND_STEP_LOAD,
    ND_STEP_SCALAR, /* or an input that has one element for all points */
    ND_STEP_INDEX,
    ND_STEP_GATHER
} nd_tile_step_kind;

/* Step i defines value i. */
typedef struct nd_tile_step {
    nd_map_loop loop;
    uint8_t kind, dtype;
    bool is_input;
    uint8_t source; /* the input or scalar */
    uint8_t arity;
    uint16_t args[3];
    uint16_t last_use, slot;
} nd_tile_step;

typedef struct nd_program {
    const nd_kernel_call *call;
    const nd_loops *loops;
    int step_count, slot_count;
    int result, scatter_offset; /* steps */
    int cost;                   /* of a point, in simple operations */
    size_t widest;              /* the bytes of the largest value */
    nd_tile_step steps[ND_MAX_STEPS];
} nd_program;

/* False if some instruction has no loop for its dtype. */
bool nd_program_lower(nd_program *program, const nd_loops *loops, const nd_kernel_call *call);

/* One thread's state for running a program over tiles of up to `capacity` points. */
typedef struct nd_frame {
    const nd_program *program;
    char *slots;
    size_t slot_bytes;
    const void *values[ND_MAX_STEPS];
} nd_frame;

static inline size_t nd_scratch_round(size_t bytes) {
    return (bytes + ND_SCRATCH_ALIGNMENT - 1) & ~(size_t)(ND_SCRATCH_ALIGNMENT - 1);
}

size_t nd_frame_bytes(const nd_program *program, int64_t capacity);
void nd_frame_begin(nd_frame *frame, const nd_program *program, int64_t capacity, char *scratch);

/* Returns the tile's results, which last until the next run. They are at `target` if that is given
 * and saves a copy, and may be an input's own memory. */
const void *nd_frame_run(nd_frame *frame, const nd_tile *tile, void *target);

/* After a run, stores its results as ND_KERNEL_SCATTER says. */
void nd_frame_scatter(const nd_frame *frame, const nd_tile *tile);

#endif
