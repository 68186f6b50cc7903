/* fastsolve for the CPU: SIMD kernels for small matrices, on the module's thread pool. Both
 * providers run synchronously on host pointers, and decline what the host's libraries do better. */
#ifndef ND_CPU_FASTSOLVE_H
#define ND_CPU_FASTSOLVE_H

#include <nd/plugin/module.h>

extern const nd_provider nd_cpu_fastsolve_products;
extern const nd_provider nd_cpu_fastsolve_solvers;

#endif
