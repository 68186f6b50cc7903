/* OpenBLAS takes a scratch buffer for nearly every BLAS call, and gives it back, under one lock for
 * the process. LAPACK makes hundreds of such calls for one small matrix, so that threads on
 * separate matrices gain nothing. A cache in front of that allocator lets each thread reuse a
 * buffer. */
#ifndef ND_CPU_OPENBLAS_BUFFERS_H
#define ND_CPU_OPENBLAS_BUFFERS_H

#include <stdbool.h>

/* Puts a cache of up to `count` buffers into the OpenBLAS that `handle` reaches, which may be in
 * use. Returns false if its build does not allow it, or if another has this module's one cache.
 * One thread at a time. */
bool nd_openblas_cache_buffers(void *handle, int count);

#endif
