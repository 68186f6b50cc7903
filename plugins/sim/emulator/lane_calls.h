/* What an emulated kernel and the scheduler of its lanes agree on. It is C and C++, and includes
 * nothing, so that kernels compile quickly. */
#ifndef ND_SIM_LANE_CALLS_H
#define ND_SIM_LANE_CALLS_H

enum { ND_WARP_LANES = 32 };

typedef struct nd_index3 {
    unsigned x, y, z;
} nd_index3;

/* The ways in which lanes meet. All that meet must name the same one. */
typedef enum nd_meeting {
    ND_MEET_SHUFFLE, /* gives the value that lane `source` brought */
    ND_MEET_BALLOT,  /* gives a bit for each lane whose value is not 0 */
    ND_MEET_WARP_BARRIER,
    ND_MEET_BLOCK_BARRIER,   /* ignores the mask, and counts the threads whose value is not 0 */
    ND_MEET_CLUSTER_BARRIER, /* ignores the mask too */
    ND_MEET_NOBODY           /* the lane polls, and lets the rest of its team run first */
} nd_meeting;

typedef struct nd_running_block {
    nd_index3 thread; /* of the lane that is running */
    unsigned lane;    /* its place in its warp */
    nd_index3 block, block_extents, grid_extents;
    void *dynamic_shared;

    /* Lets other lanes run until all those in `mask` have come or have left the kernel. */
    unsigned long long (*meet)(struct nd_running_block *block, nd_meeting meeting, unsigned mask,
                               unsigned long long value, unsigned source);

    /* Where another block of the cluster has this shared variable, until the lane next meets. */
    void *(*shared_in)(struct nd_running_block *block, unsigned rank, void *variable);
} nd_running_block;

/* What a compiled kernel exports, under the name ND_EMULATED_KERNEL. */
typedef struct nd_emulated_kernel {
    /* Also fills the static shared memory with `poison`. */
    void (*begin_block)(nd_running_block *block, unsigned char poison);
    void (*run_lane)(const void *parameters);
    unsigned long parameter_bytes;
    volatile unsigned char *shared_start, *shared_end;
} nd_emulated_kernel;

#define ND_EMULATED_KERNEL "nd_kernel_entry_points"

#endif
