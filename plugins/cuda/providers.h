#ifndef ND_CUDA_PROVIDERS_H
#define ND_CUDA_PROVIDERS_H

#include <nd/plugin/module.h>

extern const nd_provider nd_cuda_device;
extern const nd_provider nd_cuda_kernels;

/* The cache that the runtime's device provider owns, or NULL if that is another module's. */
struct nd_kernel_cache *nd_cuda_kernel_cache(const nd_services *services);

#endif
