/* The module "library": a BLAS that launches on the stream by itself, as cuBLAS does. */
#include "mock_driver.h"

#include <nd/plugin/routine.h>

static nd_status open_library(const nd_services *services, void **state) { return ND_OK; }

static void close_library(void *state) {}

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    plan->recordable = true;
    return ND_OK;
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    CUresult result = cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, context->stream, NULL, NULL);
    return result == CUDA_SUCCESS ? ND_OK : ND_ERROR_DEVICE;
}

static const nd_routine_vtable vtable = {.size = sizeof vtable, .plan = plan_call, .run = run_call};
static const nd_provider provider = {.size = sizeof provider,
                                     .role = ND_ROLE_BLAS,
                                     .name = "opaque",
                                     .vtable = &vtable,
                                     .open = open_library,
                                     .close = close_library};
static const nd_provider *const providers[] = {&provider};
static const nd_module module = {.size = sizeof module,
                                 .abi = ND_PLUGIN_ABI,
                                 .name = "library",
                                 .providers = providers,
                                 .provider_count = 1};

const nd_module *nd_module_describe(void) { return &module; }
