/* The copies and fills of kernels/cuda/builtin.cu on one device. Thread-safe, but for finish. */
#ifndef ND_CUDA_BUILTINS_H
#define ND_CUDA_BUILTINS_H

#include "arrangement.h"
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>

enum { ND_BUILTIN_JOBS = 5, ND_BUILTIN_SIZES = 5 };

typedef struct nd_builtins {
    const nd_services *services;
    int device;
    pthread_mutex_t lock;
    CUmodule module;
    _Atomic(CUfunction) functions[ND_BUILTIN_JOBS][ND_BUILTIN_SIZES][2];
} nd_builtins;

void nd_builtins_init(nd_builtins *builtins, const nd_services *services, int device);
void nd_builtins_finish(nd_builtins *builtins);

nd_status nd_builtins_find(nd_builtins *builtins, const nd_kernel_form *form, CUfunction *function);

#endif
