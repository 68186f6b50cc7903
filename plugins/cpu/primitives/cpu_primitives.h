#ifndef ND_CPU_PRIMITIVES_H
#define ND_CPU_PRIMITIVES_H

#include "primitives/primitive_rows.h"

extern const nd_provider nd_cpu_primitives;

/* Their state is an nd_thread_pool. */
extern const nd_primitive_row nd_cpu_fft, nd_cpu_nearest, nd_cpu_sort;
extern const nd_primitive_row nd_cpu_topk, nd_cpu_search, nd_cpu_scatter_add;

#endif
