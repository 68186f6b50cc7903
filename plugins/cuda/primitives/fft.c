/* FFTs by cuFFT, which is opened at the first one. Each context keeps its most recent plans, and
 * their workspace is the runtime's. */
#include "cuda_primitives.h"

#include "fft_steps.h"
#include "provider.h"
#include "vendor.h"

#include <cufftXt.h>
#include <nd/plugin/device.h>
#include <stdlib.h>
#include <string.h>

#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftCreate)                                                                                 \
    X(cufftDestroy)                                                                                \
    X(cufftSetAutoAllocation)                                                                      \
    X(cufftMakePlanMany64) X(cufftSetStream) X(cufftSetWorkArea) X(cufftXtExec)

static struct cufft_table { CUFFT_FUNCTIONS(ND_CUDA_POINTER) } cufft;

#define SYMBOL(function) ND_CUDA_SYMBOL(struct cufft_table, function),
static const nd_cuda_symbol symbols[] = {CUFFT_FUNCTIONS(SYMBOL)};
static nd_cuda_library library = {"libcufft.so." ND_CUDA_TEXT(CUFFT_VER_MAJOR), symbols,
                                  ND_COUNT(symbols), &cufft, 0};

enum { MOST_PLANS = 32 };

/* It has no padding, so keys compare as bytes. */
typedef struct plan_key {
    long long lengths[ND_MOST_FFT_AXES], outer, inner, type;
} plan_key;

typedef struct cached_plan {
    plan_key key;
    cufftHandle handle;
    size_t workspace_bytes;
} cached_plan;

typedef struct plan_cache {
    int device, count;
    cached_plan plans[MOST_PLANS]; /* the most recent first */
} plan_cache;

/* What cuFFT cannot do is left to the host. */
static nd_status check(const nd_services *services, cufftResult code, const char *what) {
    if (code == CUFFT_SUCCESS) return ND_OK;
    cudaError_t error = cudaGetLastError();
    if (nd_cuda_error_is_sticky(error)) return nd_cuda_fail(services, error, what);
    if (code == CUFFT_INVALID_SIZE || code == CUFFT_NOT_SUPPORTED) return ND_DECLINED;
    return services->fail(code == CUFFT_ALLOC_FAILED ? ND_ERROR_OUT_OF_MEMORY : ND_ERROR_DEVICE,
                          "%s failed with cuFFT error %d", what, (int)code);
}

#define CALL(function, ...) check(services, cufft.function(__VA_ARGS__), #function)

static plan_key key_of(const nd_fft_shape *shape) {
    static const cufftType types[][2] = {
        {CUFFT_Z2Z, CUFFT_C2C}, {CUFFT_D2Z, CUFFT_R2C}, {CUFFT_Z2D, CUFFT_C2R}};
    plan_key key = {.outer = shape->outer,
                    .inner = shape->inner,
                    .type = types[shape->from_real + 2 * shape->to_real][shape->single]};
    for (int i = 0; i < shape->count; i++) key.lengths[i] = shape->lengths[i];
    return key;
}

static nd_status make_plan(const nd_services *services, int rank, cached_plan *made) {
    plan_key key = made->key;
    long long *interleaved = key.inner > 1 ? key.lengths : NULL;
    ND_TRY(CALL(cufftCreate, &made->handle));
    nd_status status = CALL(cufftSetAutoAllocation, made->handle, 0);
    if (status == ND_OK)
        status = CALL(cufftMakePlanMany64, made->handle, rank, key.lengths, interleaved, key.inner,
                      1, interleaved, key.inner, 1, (cufftType)key.type, key.outer * key.inner,
                      &made->workspace_bytes);
    if (status != ND_OK) (void)cufft.cufftDestroy(made->handle); /* the first failure is reported */
    return status;
}

static nd_status cache_of(const nd_services *services, nd_context *context, plan_cache **cache) {
    void **slot = &context->slots[services->slot];
    if (!*slot && !(*slot = calloc(1, sizeof **cache))) return nd_no_memory(services);
    *cache = *slot;
    (*cache)->device = context->device;
    return ND_OK;
}

/* The plan lasts until the next call on this context. */
static nd_status find_plan(const nd_services *services, nd_context *context,
                           const nd_fft_shape *shape, cached_plan *found) {
    plan_cache *cache = NULL;
    ND_TRY(cache_of(services, context, &cache));
    *found = (cached_plan){.key = key_of(shape)};
    int place = 0;
    while (place < cache->count &&
           memcmp(&cache->plans[place].key, &found->key, sizeof found->key) != 0)
        place++;
    if (place == MOST_PLANS) {
        /* The oldest plan's tables may still be in use. */
        ND_TRY(nd_cuda_check(services, cudaStreamSynchronize(context->stream), "fft"));
        place = --cache->count;
        ND_TRY(CALL(cufftDestroy, cache->plans[place].handle));
    }
    if (place == cache->count) {
        ND_TRY(make_plan(services, shape->count, found));
        cache->count++;
    } else {
        *found = cache->plans[place];
    }
    memmove(cache->plans + 1, cache->plans, (size_t)place * sizeof *found);
    cache->plans[0] = *found;
    return ND_OK;
}

static size_t term_bytes(const nd_fft_shape *shape) { return shape->single ? 8 : 16; }

/* A transform to real points destroys its input, so it works on a copy, as does one that
 * scales real points. */
static size_t copy_bytes(const nd_fft_shape *shape, const nd_call *call) {
    const nd_fft_attributes *attributes = call->attributes;
    if (!shape->to_real && (!shape->from_real || attributes->scale == 1)) return 0;
    size_t bytes =
        (size_t)call->operands[ND_FFT_INPUT].rows * term_bytes(shape) / (shape->from_real ? 2 : 1);
    return (bytes + ND_BLOCK_ALIGNMENT - 1) / ND_BLOCK_ALIGNMENT * ND_BLOCK_ALIGNMENT;
}

/* A recording would outlive the plan, so it cannot take the call. */
static nd_status supports(void *services, int device, const nd_call *call, nd_plan *plan) {
    (void)services, (void)device, (void)plan;
    return call->routine == ND_PRIMITIVE_FFT && call->flags == 0 ? ND_OK : ND_DECLINED;
}

static nd_status prepare(void *services, nd_preparation *preparation, const nd_call *call,
                         nd_plan *plan) {
    (void)preparation, (void)call, (void)plan;
    return nd_cuda_library_load(services, &library);
}

static nd_status plan_call(void *services, nd_context *context, const nd_call *call,
                           nd_plan *plan) {
    ND_TRY(nd_cuda_library_load(services, &library));
    nd_fft_shape shape = nd_fft_shape_of(call);
    cached_plan found;
    ND_TRY(find_plan(services, context, &shape, &found));
    plan->workspace_bytes = copy_bytes(&shape, call) + found.workspace_bytes;
    return ND_OK;
}

static nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    const nd_fft_attributes *attributes = call->attributes;
    const nd_operand *input = &call->operands[ND_FFT_INPUT],
                     *output = &call->operands[ND_FFT_OUTPUT];
    nd_fft_shape shape = nd_fft_shape_of(call);
    cached_plan found;
    ND_TRY(find_plan(services, context, &shape, &found));
    size_t copied = copy_bytes(&shape, call);
    /* Wrapped memory may lack the alignment of a complex number, which cuFFT wants even of reals.
     */
    if (((uintptr_t)input->data | (uintptr_t)output->data) % term_bytes(&shape) != 0 ||
        copied + found.workspace_bytes > plan->workspace_bytes)
        return ND_DECLINED;
    ND_TRY(CALL(cufftSetStream, found.handle, context->stream));
    if (found.workspace_bytes > 0)
        ND_TRY(CALL(cufftSetWorkArea, found.handle, (char *)workspace->device + copied));
    /* Scaling comes first, which keeps the sums in range. Complex points then go in place. */
    void *source = input->data;
    if (shape.to_real || attributes->scale != 1) {
        source = copied > 0 ? workspace->device : output->data;
        cudaError_t error = (shape.to_real ? nd_fft_copy_hermitian : nd_fft_copy_scaled)(
            source, input->data, input->rows, &shape, attributes->scale, context->stream);
        ND_TRY(nd_cuda_check(services, error, "fft"));
    }
    return CALL(cufftXtExec, found.handle, source, output->data,
                attributes->inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
}

/* Destroying fails only on a lost device, which every later call reports. */
static void close_slot(void *state, void *slot) {
    const nd_services *services = state;
    plan_cache *cache = slot;
    if (!cache) return;
    void *previous = NULL;
    if (services->device->enter(services->device_state, cache->device, &previous) == ND_OK) {
        for (int i = 0; i < cache->count; i++) (void)cufft.cufftDestroy(cache->plans[i].handle);
        services->device->leave(services->device_state, previous);
    }
    free(cache);
}

static nd_status open_provider(const nd_services *services, void **state) {
    *state = (void *)services;
    return ND_OK;
}

static void close_provider(void *services) { (void)services; }

static const nd_routine_vtable vtable = {
    .size = sizeof vtable, .supports = supports, .prepare = prepare, .plan = plan_call, .run = run};

const nd_provider nd_cufft_provider = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_PRIMITIVES,
    .name = "cufft",
    .family = "cuda",
    .summary = "Fourier transforms with NVIDIA's cuFFT",
    .vtable = &vtable,
    .open = open_provider,
    .close = close_provider,
    .close_slot = close_slot,
};
