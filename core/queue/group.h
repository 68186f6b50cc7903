/* A group: a step with the pending steps that are fused into it, lowered to one kernel call. */
#ifndef ND_QUEUE_GROUP_H
#define ND_QUEUE_GROUP_H

#include "log.h"

/* What one pending expression may weigh. A pass over two of them still fits an nd_kernel_call. */
enum {
    ND_MAX_FUSED_INSTRUCTIONS = ND_MAX_INSTRUCTIONS / 2 - 2,
    ND_MAX_FUSED_INPUTS = ND_MAX_INPUTS / 2,
    ND_MAX_FUSED_SCALARS = ND_MAX_SCALARS / 2
};

typedef struct nd_group {
    nd_task task; /* first: the launch finds the rest through it */
    const nd_shape *space;
    uint32_t axes; /* reduced or scanned */
    nd_view output;
    nd_view inputs[ND_MAX_INPUTS];
    uint32_t gathered; /* a mask of the inputs that may be read anywhere in their buffers */
    nd_use uses[ND_MAX_INPUTS + 1];
    size_t offsets[ND_MAX_INPUTS + 1]; /* of each use's view, in bytes */
    nd_kernel_call call;
    nd_kernel_plan plan;

    /* The nodes that it computes, each after those it reads. */
    nd_node *members[ND_MAX_INSTRUCTIONS];
    int member_count;
    bool blocked_by_reader; /* the node to run first is in the way, and not an input */

    /* For tiles. The staged inputs are cuts, which the groups in this list compute, in order. */
    struct nd_group *stages;
    uint32_t staged;
    uint8_t origins[ND_MAX_INPUTS]; /* of an INDEX input: the scalar that is added to it */
} nd_group;

/* Under the queue's lock. These return NULL once the group is built, or else an earlier node that
 * has to be run first. `sequence` is the last node that a pass comes after. */
nd_node *nd_group_of_node(nd_queue *queue, nd_node *root, nd_group *group);
nd_node *nd_group_of_pass(nd_queue *queue, const nd_pass *pass, uint64_t sequence, bool in_tiles,
                          nd_group *group);

/* A stage of a pass that runs in tiles. */
nd_node *nd_group_of_cut(nd_queue *queue, nd_node *cut, const nd_pass *pass, nd_group *group);

/* Fills in the call's extents and operands, with as few dimensions as there can be. */
void nd_group_plan_strides(nd_group *group);

/* The task's describe. */
void nd_group_describe(const nd_task *task, struct nd_label *label);

/* Has the provider compile what the group's call needs, once its strides are planned. It reads
 * nothing else of the group, and leaves a failure for the launch to find. Hold no lock. */
void nd_group_compile(nd_engine *engine, int device, const nd_group *group);

/* Compiles if need be, and submits. Hold no lock. */
nd_status nd_group_launch(nd_group *group);

#endif
