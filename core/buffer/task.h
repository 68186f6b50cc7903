/* A task: one piece of work on some buffers, as its author describes it to nd_task_submit. */
#ifndef ND_BUFFER_TASK_H
#define ND_BUFFER_TASK_H

#include "stream_state.h"

/* A buffer may be listed more than once. */
typedef struct nd_use {
    struct nd_buffer *buffer;
    nd_access_mode mode; /* ND_ACCESS_WRITE only if the whole buffer is overwritten */
    int place;           /* nd_work_place(engine, device), or ND_HOST */
    char *data;          /* set for launch: the start of the buffer; NULL if it has no bytes */
    bool held;           /* the launcher's own */
} nd_use;

struct nd_label;

/* Put one first in a struct of your own to give the callbacks more. They run with the device
 * current, and must not start another task. */
typedef struct nd_task {
    const char *name; /* put before the message of a failure */
    int device;
    nd_lane lane;
    nd_use *uses;
    size_t use_count;

    /* Optional; runs after the lease with nothing else held, and may set the workspace sizes. */
    nd_status (*plan)(struct nd_task *task);
    size_t workspace_bytes, host_workspace_bytes;

    /* Optional. If it or plan returns ND_DECLINED, so does the task, and nothing counts as written.
     * After any other failure of launch, the outputs carry a late failure. */
    nd_status (*launch)(struct nd_task *task);

    /* For a task whose launch gives its stream work other than copies: says what, for a trace. */
    void (*describe)(const struct nd_task *task, struct nd_label *label);

    bool frees_other_replicas; /* of the buffers that it writes */
    bool reaches_anywhere;     /* it runs no kernel, so any external memory will do as it is */
    bool keeps_kernels;        /* what it launches stays loaded until close */
    bool is_untraced;          /* too slight to show, and without `describe` */
    bool is_bracket;           /* the uses and the lease stay taken until nd_task_end_bracket */

    /* A task can be recorded if it starts a struct of this size that holds its uses, and a copy of
     * which can plan and launch again, on another context. Its plan may set this. */
    size_t repeat_bytes;
    struct nd_recorder *recorder; /* set by the queue */

    /* Optional. Frees what the task holds besides its buffers. A recorder that copies the task
     * takes this duty over, and sets it to NULL in the original. */
    void (*finish)(struct nd_task *task);

    /* Optional. Called on a recorded copy before each replay, with no context taken. It sets itself
     * to NULL when it has changed what the task launches. */
    nd_status (*upgrade)(struct nd_task *task);

    /* Set by the launcher. */
    struct nd_lease *lease; /* in ND_LANE_POOL; providers get &lease->context */
    nd_stream *stream;
    nd_workspace workspace;
    nd_fence fence;                               /* on return: the end of the work */
    struct nd_external_access *external_accesses; /* one for each external buffer */
    struct nd_external_access *
        *access_buckets;           /* a hash table of them, which lies after the first */
    struct nd_failures *inherited; /* the late failures of what it reads */
    nd_fence awaited;              /* what their partners need done before the call returns */
} nd_task;

#endif
