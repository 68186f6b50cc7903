/* Giving buffers late failures, and asking for them. Thread-safe. */
#ifndef ND_BUFFER_FAILURE_H
#define ND_BUFFER_FAILURE_H

#include "buffer.h"

/* Adds a check to each of `results`. `codes` is retained and must not be used again. `batched` says
 * whether a message should name the index. May block. */
nd_status nd_failures_watch(nd_buffer *const *results, size_t count, nd_buffer *codes,
                            const nd_check_kind *kind, bool batched);

/* As nd_failures_watch, but on a copy of the codes, since the next replay overwrites them. */
nd_status nd_failures_watch_copy(nd_buffer *const *results, size_t count, nd_buffer *codes,
                                 const nd_check_kind *kind, bool batched);

/* Blocks until the buffer's checks are known, and returns the first that failed. */
nd_status nd_failures_check(nd_buffer *buffer);

/* Marks the buffer as failed, whatever its checks would have said. Both wait for a task that is
 * writing it, so hold no buffer. */
void nd_failures_set(nd_buffer *buffer, const nd_check_kind *kind);
void nd_failures_clear(nd_buffer *buffer);

/* As nd_failures_set, for a failure that was reported elsewhere. A negative index names none. */
nd_status nd_failures_set_reported(nd_buffer *buffer, nd_status code, int64_t index,
                                   const char *message);

#endif
