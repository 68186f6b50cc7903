/* The kernels provider. The core makes the device current around run. */
#include "aggregate.h"
#include "launch.h"
#include "provider.h"
#include "providers.h"
#include "vendor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct kernels {
    nd_compiler compiler;
    int count;
    nd_catalog catalogs[]; /* one for each device */
} kernels;

_Static_assert(sizeof(nd_launch) <= sizeof((nd_kernel_plan){0}.notes), "a launch fits in a plan");

static void close_kernels(void *state) {
    kernels *self = state;
    for (int device = 0; device < self->count; device++) nd_catalog_close(&self->catalogs[device]);
    nd_compiler_close(&self->compiler);
    free(self);
}

static nd_status open_kernels(const nd_services *services, void **state) {
    ND_TRY(nd_cuda_driver_start(services));
    kernels *self = calloc(1, sizeof *self + (size_t)services->device_count * sizeof(nd_catalog));
    if (!self) return nd_no_memory(services);
    nd_status status = nd_compiler_open(&self->compiler, services);
    if (status != ND_OK) {
        free(self);
        return status;
    }
    for (; self->count < services->device_count; self->count++) {
        status = nd_catalog_open(&self->catalogs[self->count], &self->compiler, self->count);
        if (status != ND_OK) {
            close_kernels(self);
            return status;
        }
    }
    *state = self;
    return ND_OK;
}

static nd_status plan_call(void *state, int device, const nd_kernel_call *call,
                           nd_kernel_plan *plan) {
    kernels *self = state;
    if (!nd_kernel_call_is_known(self->compiler.services, call)) return ND_DECLINED;
    nd_catalog *catalog = &self->catalogs[device];
    nd_arrangement arrangement;
    nd_arrange(call, catalog->multiprocessors, &arrangement);
    if (arrangement.grid.blocks > INT32_MAX)
        return self->compiler.services->fail(ND_ERROR_UNSUPPORTED,
                                             "the call needs %" PRIu64
                                             " blocks of threads, and a GPU takes %d",
                                             arrangement.grid.blocks, INT32_MAX);
    nd_launch launch = {.grid = arrangement.grid};
    ND_TRY(nd_catalog_find(catalog, &arrangement.form, call->instructions, &launch.kernel));
    plan->workspace_bytes = arrangement.workspace_bytes;
    memcpy(plan->notes, &launch, sizeof launch);
    return ND_OK;
}

static nd_status run_call(void *state, nd_context *context, const nd_kernel_call *call,
                          const nd_kernel_plan *plan, void *workspace) {
    const kernels *self = state;
    nd_launch launch;
    memcpy(&launch, plan->notes, sizeof launch);
    return nd_launch_submit(self->compiler.services, &launch, call, workspace, context->stream);
}

static nd_status run_aggregate(void *state, nd_context *context, const nd_aggregate_call *call) {
    const kernels *self = state;
    if (!nd_aggregate_call_is_known(call)) return ND_DECLINED;
    return nd_cuda_check(self->compiler.services, nd_launch_aggregate(context->stream, call),
                         "cudaLaunchKernel");
}

static void counters(void *state, nd_property_visitor visit, void *user) {
    nd_compiler *compiler = &((kernels *)state)->compiler;
    nd_visit_integer(visit, user, "kernels.compiled", atomic_load(&compiler->compiled));
    nd_visit_integer(visit, user, "kernels.loaded_from_disk",
                     atomic_load(&compiler->loaded_from_disk));
}

static const nd_kernels_vtable vtable = {sizeof vtable, plan_call, run_call, run_aggregate,
                                         .takes_sum_forms = true};

const nd_provider nd_cuda_kernels = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_KERNELS,
    .name = "nvrtc",
    .family = "cuda",
    .summary = "fused kernels compiled with NVRTC, and built-in copies and fills",
    .vtable = &vtable,
    .open = open_kernels,
    .close = close_kernels,
    .counters = counters,
    .launches_through_device = true,
};
