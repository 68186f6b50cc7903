/* A task's access to external memory. It orders the task with the buffer's partners. Where the task
 * cannot reach the memory it borrows a block, which is filled before the launch and written back
 * after it: a copy kept any longer could go stale unseen. For the launcher, with the buffer held.
 */
#ifndef ND_BUFFER_EXTERNAL_ACCESS_H
#define ND_BUFFER_EXTERNAL_ACCESS_H

#include "external.h"

typedef struct nd_external_access {
    struct nd_external_access *next, *next_in_bucket;
    nd_buffer *buffer;
    int place;
    bool borrows; /* the launcher then takes the block */
    nd_block *block;
    bool is_filled, is_written;
    char *original; /* for a partial write: what the block was filled with, then room for the result
                     */
    nd_stream *stream; /* for the copies: the task's, if it has one */
    nd_fence fence;    /* after the access's work so far */
} nd_external_access;

/* Sets `access` to NULL if the buffer is not external. */
ND_RARE nd_status nd_external_access_open(nd_task *task, const nd_use *use,
                                          nd_external_access **access);

/* Orders the task after all conflicting work, and sets the use's data. */
ND_RARE nd_status nd_external_access_prepare(nd_external_access *access, const nd_task *task,
                                             nd_use *use);

/* After the task's own work, and before its fence. */
ND_RARE nd_status nd_external_accesses_write_back(const nd_task *task);

/* Notes a use of a task that has external accesses, and returns the place of the replica. Hold the
 * buffer's lock.
 */
ND_RARE int nd_external_access_note(const nd_use *use, nd_fence fence);

/* Orders the partners after the task, or sets its `awaited`. `fence` is the task's, and has no
 * timeline if it did not launch. */
ND_RARE void nd_external_accesses_hand_back(nd_task *task, nd_fence fence);

/* Once the buffers are let go: retires the blocks. */
ND_RARE void nd_external_accesses_close(nd_task *task);

/* Waits for `awaited`, if need be without an event. Returns `status` unless the device is lost.
 * Hold nothing. */
ND_RARE nd_status nd_external_accesses_await(nd_task *task, nd_status status);

#endif
