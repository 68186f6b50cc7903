#include "driver.h"

#include "provider.h"

#include <dlfcn.h>
#include <nd/plugin/device.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

nd_cuda_driver nd_cu;

#define DRIVER_SYMBOL(function) ND_CUDA_SYMBOL(nd_cuda_driver, function),
static const nd_cuda_symbol symbols[] = {ND_CUDA_DRIVER_FUNCTIONS(DRIVER_SYMBOL)};
static nd_cuda_library library = {"libcuda.so.1", symbols, ND_COUNT(symbols), &nd_cu, 0};

enum { PROCESS_RUNNING, PROCESS_FORKED, PROCESS_EXITING };
static atomic_int process_phase;
static bool process_watched;

static void note_fork(void) { atomic_store(&process_phase, PROCESS_FORKED); }
static void note_exit(void) { atomic_store(&process_phase, PROCESS_EXITING); }

/* After cuInit, so that this exit handler runs before the driver's own. */
static void watch_process(void) {
    process_watched = pthread_atfork(NULL, NULL, note_fork) == 0 && atexit(note_exit) == 0;
}

bool nd_cuda_driver_usable(void) {
    return atomic_load_explicit(&process_phase, memory_order_relaxed) == PROCESS_RUNNING;
}

static const char *why_unusable(void) {
    return atomic_load(&process_phase) == PROCESS_FORKED
               ? "CUDA cannot be used in a process that was forked after CUDA had started"
               : "CUDA cannot be used while the process exits";
}

nd_status nd_cuda_driver_require(const nd_services *services) {
    return nd_cuda_driver_usable() ? ND_OK
                                   : services->fail(ND_ERROR_DEVICE_LOST, "%s", why_unusable());
}

static nd_status check_start(const nd_services *services, CUresult result) {
    if (result == CUDA_SUCCESS) return ND_OK;
    bool absent = result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
    return services->fail(absent ? ND_ERROR_NO_DEVICE : ND_ERROR_DEVICE,
                          "the NVIDIA driver cannot start: %s (CUDA error %d)",
                          cudaGetErrorString((cudaError_t)result), (int)result);
}

/* Every driver has these two, and its age matters only if it finds a GPU. */
static nd_status initialize(const nd_services *services, void *handle) {
    __typeof__(cuInit) *init = NULL;
    __typeof__(cuDriverGetVersion) *get_version = NULL;
    *(void **)&init = dlsym(handle, "cuInit");
    *(void **)&get_version = dlsym(handle, "cuDriverGetVersion");
    if (!init || !get_version)
        return services->fail(ND_ERROR_NO_DEVICE, "%s is no NVIDIA driver", library.soname);
    int version = 0;
    ND_TRY(check_start(services, init(0)));
    ND_TRY(check_start(services, get_version(&version)));
    if (version / 1000 >= CUDA_VERSION / 1000) return ND_OK;
    return services->fail(ND_ERROR_DEVICE,
                          "the NVIDIA driver supports CUDA %d.%d, but this build needs CUDA %d",
                          version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
}

nd_status nd_cuda_driver_start(const nd_services *services) {
    if (!nd_cuda_driver_usable()) return services->fail(ND_ERROR_DEVICE, "%s", why_unusable());
    void *handle = dlopen(library.soname, RTLD_LAZY);
    if (!handle)
        return services->fail(ND_ERROR_NO_DEVICE, "no NVIDIA driver is installed: %s", dlerror());
    ND_TRY(initialize(services, handle));
    if (nd_cuda_library_bind(services, &library, handle) != ND_OK) return ND_ERROR_DEVICE;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    return process_watched ? ND_OK : nd_no_memory(services);
}

nd_status nd_cuda_attribute(const nd_services *services, int ordinal, CUdevice_attribute attribute,
                            int *value) {
    CUdevice handle = 0;
    ND_TRY(nd_cu_check(services, nd_cu.cuDeviceGet(&handle, ordinal), "cuDeviceGet"));
    return nd_cu_check(services, nd_cu.cuDeviceGetAttribute(value, attribute, handle),
                       "cuDeviceGetAttribute");
}

nd_status nd_cuda_capability(const nd_services *services, int ordinal, int *major, int *minor) {
    ND_TRY(
        nd_cuda_attribute(services, ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, major));
    return nd_cuda_attribute(services, ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                             minor);
}

nd_status nd_cuda_load(const nd_services *services, const void *image, CUmodule *module) {
    CUmodule loaded = NULL;
    ND_TRY(nd_cu_check(services, nd_cu.cuModuleLoadData(&loaded, image), "cuModuleLoadData"));
    *module = loaded;
    return ND_OK;
}

/* Unloading fails only on a lost device, where nothing is left to free. */
void nd_cuda_unload(const nd_services *services, int device, CUmodule module) {
    void *previous = NULL;
    if (!module || !nd_cuda_driver_usable() ||
        services->device->enter(services->device_state, device, &previous) != ND_OK)
        return;
    (void)nd_cu.cuModuleUnload(module);
    services->device->leave(services->device_state, previous);
}
