/* The kernels provider for host memory. */
#ifndef ND_CPU_KERNELS_H
#define ND_CPU_KERNELS_H

#include <nd/plugin/kernels.h>

/* Its run is synchronous and thread-safe, needs no workspace, and uses neither the context nor the
 * device services. It reads the option `<backend>.threads`, where 0 means every core. */
extern const nd_provider nd_cpu_kernels;

#endif
