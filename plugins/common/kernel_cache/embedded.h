/* Files that the build turns into arrays, aligned to 16 bytes. */
#ifndef ND_COMMON_EMBEDDED_H
#define ND_COMMON_EMBEDDED_H

#include <nd/plugin/device.h>

extern const nd_source_file nd_kernel_headers[];
extern const nd_source_file nd_builtin_kernels[];

/* For nd_kernel_source.prebuilt. These are not aligned. */
extern const nd_source_file nd_prebuilt_kernels[];

#endif
