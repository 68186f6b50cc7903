#include "gpu.h"

#include "providers.h"

#include <stdio.h>
#include <stdlib.h>

test_gpu gpu;

void open_gpu(void) {
    gpu.test = make_services();
    nd_services *services = &gpu.test.services;
    nd_status status = nd_cuda_device.open(services, &gpu.state);
    if (status != ND_OK) {
        (void)fprintf(stderr, "%s\n", last_failure());
        exit(status == ND_ERROR_NO_DEVICE && !getenv("ND_TEST_REQUIRE_GPU") ? EXIT_SKIPPED
                                                                            : EXIT_FAILURE);
    }
    services->device = gpu.device = nd_cuda_device.vtable;
    services->device_state = gpu.state;
    services->device_count = gpu.device->count(gpu.state);
    gpu.context.size = sizeof gpu.context;
    require_success(nd_cuda_kernels.open(services, &gpu.kernels));
    require_success(gpu.device->stream_create(gpu.state, 0, &gpu.context.stream));
    require_success(gpu.device->event_create(gpu.state, 0, &gpu.event));
}

void close_gpu(void) {
    gpu.device->event_destroy(gpu.state, gpu.event);
    gpu.device->stream_destroy(gpu.state, gpu.context.stream);
    nd_cuda_kernels.close(gpu.kernels);
    nd_cuda_device.close(gpu.state);
}

void *allocate_on(int where, size_t bytes) {
    void *data = NULL;
    require_success(gpu.device->allocate(gpu.state, where, bytes, &data));
    return data;
}

void copy_bytes(void *target, int target_device, const void *source, int source_device,
                size_t bytes) {
    nd_copy_call copy = {sizeof copy,   target, source,   target_device,
                         source_device, bytes,  .rows = 1};
    require_success(gpu.device->copy(gpu.state, gpu.context.stream, &copy));
}

void wait_for_gpu(void) {
    require_success(gpu.device->event_record(gpu.state, gpu.event, gpu.context.stream));
    require_success(gpu.device->event_wait(gpu.state, gpu.event));
}

void run_on_gpu(const nd_kernel_call *call) { run_with(gpu.kernels, call); }

void run_with(void *provider, const nd_kernel_call *call) {
    const nd_kernels_vtable *kernels = nd_cuda_kernels.vtable;
    nd_kernel_plan plan = {.size = sizeof plan};
    void *previous = NULL, *workspace = NULL;
    require_success(gpu.device->enter(gpu.state, 0, &previous));
    nd_status status = kernels->plan(provider, 0, call, &plan);
    if (status == ND_OK && plan.workspace_bytes > 0)
        workspace = allocate_on(0, plan.workspace_bytes);
    if (status == ND_OK) status = kernels->run(provider, &gpu.context, call, &plan, workspace);
    gpu.device->leave(gpu.state, previous);
    require_success(status);
    wait_for_gpu();
    if (workspace) gpu.device->free(gpu.state, 0, workspace, plan.workspace_bytes);
}
