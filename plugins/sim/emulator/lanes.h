/* Runs a launch on the calling thread, with a fiber for each lane of a block.
 *
 * A lane runs until it has to meet others, and a warp until it has to meet other warps. Whichever
 * comes first in the block's order always goes next, so it gets as far ahead as the kernel's
 * barriers allow. That is what makes a missing barrier show. The blocks of a team take turns in the
 * same way, each until all its lanes wait for other blocks. */
#ifndef ND_SIM_LANES_H
#define ND_SIM_LANES_H

#include "lane_calls.h"

#include <stddef.h>
#include <stdint.h>

enum { ND_MOST_BLOCK_THREADS = 1024, ND_MOST_TEAM_BLOCKS = 16 };

/* In the order of the choices of sim.lane_order. */
typedef enum nd_lane_order {
    ND_LANES_MIXED, /* blocks take turns among the other three */
    ND_LANES_FORWARD,
    ND_LANES_REVERSE,
    ND_LANES_RANDOM
} nd_lane_order;

typedef struct nd_grid {
    const nd_emulated_kernel *kernel;
    const void *parameters;
    nd_index3 blocks, threads;
    size_t dynamic_shared_bytes;
    unsigned team_blocks; /* that are alive together: 1, those along z, or all */
} nd_grid;

/* One thread uses it at a time. */
typedef struct nd_lanes nd_lanes;

/* NULL when out of memory. */
nd_lanes *nd_lanes_create(nd_lane_order order, uint64_t seed, unsigned char poison);
void nd_lanes_destroy(nd_lanes *lanes); /* takes NULL too */

/* Returns NULL, or static text that says why the launch was given up. */
const char *nd_lanes_run(nd_lanes *lanes, const nd_grid *grid);

#endif
