/* The lists of checks that pass from buffer to buffer. Nothing here reads a check or blocks. */
#ifndef ND_BUFFER_FAILURE_LIST_H
#define ND_BUFFER_FAILURE_LIST_H

#include "buffer.h"

/* A reference to the buffer's checks, or NULL. */
nd_failures *nd_failures_of(nd_buffer *buffer);

/* Replaces `*into` by its union with `other`, without what passed or follows a failure. */
nd_status nd_failures_merge(nd_failures **into, const nd_failures *other);

/* Adds the buffer's checks to `*failures`, which starts as NULL. */
nd_status nd_failures_gather(nd_failures **failures, nd_buffer *buffer);

/* Replaces the buffer's checks, with a reference of its own. Hold its lock, and release the old
 * ones, which are returned, after letting go. */
nd_failures *nd_failures_swap(nd_buffer *buffer, nd_failures *failures);

/* The mark of a buffer whose writing failed part of the way. */
nd_failures *nd_failures_unfinished(void);

#endif
