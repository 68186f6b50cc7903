/* The threading policy for calls into the host's BLAS and LAPACK. It depends only on the call's
 * shapes and the configured threads, so that no result depends on what runs beside the call. */
#ifndef ND_CPU_THREADING_H
#define ND_CPU_THREADING_H

#include "host_library.h"

#include <string.h>

/* Each is at least 1. If the last is more, the others are 1. */
typedef struct nd_threading {
    int16_t batch;   /* threads of the pool that take matrices side by side */
    int16_t matrix;  /* threads of the pool that share each matrix, in tiles or blocks */
    int16_t library; /* the library's own threads */
    bool is_brief;   /* too brief for the pool to make room for it */
} nd_threading;

enum { ND_BYTES_PER_NANOSECOND = 16 }; /* that one core reads */

nd_threading nd_threading_choose(const nd_host_library *library, const nd_call *call);

enum { ND_NOTE_THREADING = 7 };
_Static_assert(sizeof(nd_threading) <= sizeof(uint64_t), "it is kept in one note");

static inline void nd_threading_keep(nd_plan *plan, nd_threading threading) {
    memcpy(&plan->notes[ND_NOTE_THREADING], &threading, sizeof threading);
}

static inline nd_threading nd_threading_of(const nd_plan *plan) {
    nd_threading threading;
    memcpy(&threading, &plan->notes[ND_NOTE_THREADING], sizeof threading);
    return threading;
}

#endif
