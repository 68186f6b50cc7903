/* Streams to capture on. While a stream of the primary context captures, in whatever mode, CUDA
 * fails every thread's cuCtxSynchronize. A stream of a green context does not have that effect, yet
 * shares the primary context's memory and modules. This one is given all of the GPU's processors.
 */
#include "gpus.h"

/* Headers before CUDA 12.5 lack these, so they are declared here as the driver's ABI has them. */
typedef struct resource {
    _Alignas(16) unsigned char bytes[512]; /* a CUdevResource, which has 144 */
} resource;
enum { RESOURCE_OF_PROCESSORS = 1, WITH_DEFAULT_STREAM = 1 };

typedef struct green_functions {
    CUresult (*cuDeviceGetDevResource)(CUdevice device, resource *all, int type);
    CUresult (*cuDevResourceGenerateDesc)(void **description, resource *list, unsigned count);
    CUresult (*cuGreenCtxCreate)(void **green, void *description, CUdevice device, unsigned flags);
    CUresult (*cuGreenCtxStreamCreate)(CUstream *stream, void *green, unsigned flags, int priority);
    CUresult (*cuStreamGetGreenCtx)(CUstream stream, void **green);
} green_functions;
static green_functions driver;

#define SYMBOL(function) ND_CUDA_SYMBOL(green_functions, function)
static const nd_cuda_symbol optional_symbols[] = {
    SYMBOL(cuDeviceGetDevResource), SYMBOL(cuDevResourceGenerateDesc), SYMBOL(cuGreenCtxCreate),
    SYMBOL(cuGreenCtxStreamCreate), SYMBOL(cuStreamGetGreenCtx)};
static nd_cuda_library library = {"libcuda.so.1", optional_symbols, ND_COUNT(optional_symbols),
                                  &driver, 0};

/* Like the primary contexts, these last until the process ends, unless the host resets the GPU. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct green_context {
    unsigned long long primary_id;
    void *handle;
} contexts[ND_MAX_GPUS];

static bool has_green_contexts(const nd_services *services) {
    return nd_cuda_library_load_optional(services, &library) == ND_OK &&
           driver.cuDeviceGetDevResource && driver.cuDevResourceGenerateDesc &&
           driver.cuGreenCtxCreate && driver.cuGreenCtxStreamCreate && driver.cuStreamGetGreenCtx;
}

static CUresult make_context(CUdevice device, void **green) {
    resource all = {{0}};
    void *description = NULL;
    CUresult result = driver.cuDeviceGetDevResource(device, &all, RESOURCE_OF_PROCESSORS);
    if (result == CUDA_SUCCESS) result = driver.cuDevResourceGenerateDesc(&description, &all, 1);
    if (result != CUDA_SUCCESS) return result;
    return driver.cuGreenCtxCreate(green, description, device, WITH_DEFAULT_STREAM);
}

/* With the lock held, and the GPU's primary context current. */
static CUresult make_stream(const nd_gpu *gpu, CUstream *stream) {
    struct green_context *kept = &contexts[gpu->ordinal % ND_MAX_GPUS], made = {0};
    CUresult result = nd_cu.cuCtxGetId(NULL, &made.primary_id);
    if (result == CUDA_SUCCESS && (!kept->handle || kept->primary_id != made.primary_id)) {
        result = make_context(gpu->handle, &made.handle);
        if (result == CUDA_SUCCESS) *kept = made;
    }
    if (result != CUDA_SUCCESS) return result;
    return driver.cuGreenCtxStreamCreate(stream, kept->handle, CU_STREAM_NON_BLOCKING, 0);
}

nd_status nd_gpu_capture_stream_create(void *state, int device, void **stream) {
    nd_gpus *gpus = state;
    const nd_services *services = gpus->services;
    if (!has_green_contexts(services)) return nd_gpu_stream_create(state, device, stream);
    void *previous = NULL;
    ND_TRY(nd_gpu_enter(state, device, &previous));
    CUstream made = NULL;
    pthread_mutex_lock(&lock);
    CUresult result = make_stream(&gpus->devices[device], &made);
    pthread_mutex_unlock(&lock);
    nd_gpu_leave(state, previous);
    *stream = made;
    if (result == CUDA_SUCCESS) return ND_OK;
    services->log(services, ND_LOG_DEBUG,
                  "no green context (CUDA error %d), so replays call libraries between graphs",
                  (int)result);
    return nd_gpu_stream_create(state, device, stream);
}

bool nd_gpu_is_green(const nd_gpus *gpus, void *stream) {
    void *green = NULL;
    return has_green_contexts(gpus->services) &&
           driver.cuStreamGetGreenCtx(stream, &green) == CUDA_SUCCESS && green;
}
