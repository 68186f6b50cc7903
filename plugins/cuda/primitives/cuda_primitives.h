#ifndef ND_CUDA_PRIMITIVES_H
#define ND_CUDA_PRIMITIVES_H

#include "primitives/primitive_rows.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const nd_provider nd_cuda_primitives, nd_cufft_provider;

/* Their state is the nd_services. Some use CUB, which sizes its workspace by the current device, so
 * their `supports` is called as the provider's plan. */
extern const nd_primitive_row nd_cuda_softmax, nd_cuda_sort;
extern const nd_primitive_row nd_cuda_nearest;
extern const nd_primitive_row nd_cuda_topk, nd_cuda_search, nd_cuda_scatter_add;

#ifdef __cplusplus
}
#endif

#endif
