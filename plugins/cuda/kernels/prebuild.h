/* What a module defines to have its kernels built ahead by prebuild.c. */
#ifndef ND_CUDA_PREBUILD_H
#define ND_CUDA_PREBUILD_H

#include <nd/plugin/device.h>

/* The caller frees `source->text`, which is NULL when out of memory. False past the last. */
bool nd_kernel_list(int index, nd_kernel_source *source);

#endif
