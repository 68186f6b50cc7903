/* The first GPU, opened through the providers as the core would. */
#ifndef ND_TEST_CUDA_GPU_H
#define ND_TEST_CUDA_GPU_H

#include "services.h"

#include <nd/plugin/device.h>
#include <nd/plugin/kernels.h>

typedef struct test_gpu {
    test_services test;
    const nd_device_vtable *device;
    void *state, *kernels, *event;
    nd_context context;
} test_gpu;

extern test_gpu gpu;

/* Ends the process as skipped if there is no GPU, or as failed under $ND_TEST_REQUIRE_GPU. */
void open_gpu(void);
void close_gpu(void);

/* `where` is 0 or ND_HOST. */
void *allocate_on(int where, size_t bytes);
void copy_bytes(void *target, int target_device, const void *source, int source_device,
                size_t bytes);
void wait_for_gpu(void);

/* Plans, runs and waits. */
void run_on_gpu(const nd_kernel_call *call);

/* The same, with the state of another kernels provider. */
void run_with(void *provider, const nd_kernel_call *call);

#endif
