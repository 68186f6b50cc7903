/* cuBLAS and cuSOLVER load their kernels at a routine's first call, which can take over 100 ms for
 * each dtype. These make a small call of each kind, once in a process for each device, unless
 * kernels.preload is off. They wait for that work. The handles have been made. */
#ifndef ND_CUDA_PRELOAD_H
#define ND_CUDA_PRELOAD_H

#include "handles.h"

nd_status nd_preload_cublas(const nd_cuda_handles *handles);
nd_status nd_preload_cusolver(const nd_cuda_handles *handles);

#endif
