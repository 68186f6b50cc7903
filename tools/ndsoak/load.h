/* The threads of the load. They last for the whole run, and rest between rounds. For one thread. */
#ifndef NDSOAK_LOAD_H
#define NDSOAK_LOAD_H

#include <nd/runtime.h>

typedef enum fault { FAULT_NONE, FAULT_HEAP, FAULT_ARRAYS, FAULT_PAGES, FAULT_ANSWER } fault;

typedef struct load load;

typedef struct tally {
    int64_t tasks, refused; /* the second counts those that ran out of memory */
} tally;

/* Returns NULL, with the cause in errno, if the threads cannot be started. */
load *load_start(nd_runtime *rt, int threads);
void load_stop(load *self);

/* Every later task has that fault. */
void load_inject(load *self, fault kind);

/* Runs that many tasks, or with 0 for them, runs for that long. Adds to `total`. Returns NULL, or
 * what went wrong, which lasts as long as the load. */
const char *load_run(load *self, int64_t task_count, double seconds, tally *total);

#endif
