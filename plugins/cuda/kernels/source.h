/* Writes the CUDA C++ of one kernel: a program struct for the skeletons in kernels/cuda. */
#ifndef ND_CUDA_SOURCE_H
#define ND_CUDA_SOURCE_H

#include "arrangement.h"

#include <nd/plugin/device.h>

#define ND_MAIN_KERNEL "nd_kernel"
#define ND_PARTIALS_KERNEL "nd_join_partials" /* only with ND_SKELETON_REDUCE_LONG */

/* These return text for the caller to free, or NULL when out of memory. */
char *nd_source_generate(const nd_kernel_form *form, const nd_instruction *instructions);
char *nd_source_interpreter(void);

/* Adds the entry point and the headers that go with such text. */
nd_kernel_source nd_source_describe(const char *text);

#endif
