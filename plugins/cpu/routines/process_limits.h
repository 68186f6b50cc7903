/* What the limits on this process leave for a library that cannot cope with being refused. */
#ifndef ND_CPU_PROCESS_LIMITS_H
#define ND_CPU_PROCESS_LIMITS_H

#include <stdbool.h>
#include <stddef.h>

/* About the most bytes that can still be mapped. It is SIZE_MAX unless `ulimit -v`, `ulimit -d` or
 * strict overcommit is in force. */
size_t nd_mappable_bytes(void);

/* Whether that many more threads can run at once. It finds out by starting them. */
bool nd_can_start_threads(int count);

/* What is left of the calling thread's stack. It is 0 if that is unknown, as in a coroutine. */
size_t nd_stack_bytes_left(void);

/* Runs `function` on a new thread with that much stack, and waits. Returns false, without running
 * it, if the thread cannot start. */
bool nd_run_with_stack(size_t bytes, void *(*function)(void *), void *argument);

#endif
