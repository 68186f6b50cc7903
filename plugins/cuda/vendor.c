#include "vendor.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* By number, since a driver may return errors that are newer than the toolkit's headers. */
enum { ERROR_CONTAINED = 226, ERROR_TENSOR_MEMORY_LEAK = 721 };

bool nd_cuda_error_is_sticky(cudaError_t error) {
    switch ((int)error) {
    case ERROR_CONTAINED:
    case ERROR_TENSOR_MEMORY_LEAK:
    case cudaErrorMpsClientTerminated:
    case cudaErrorCudartUnloading:
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorContextIsDestroyed:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorExternalDevice: return true;
    default: return false;
    }
}

nd_status nd_cuda_fail(const nd_services *services, cudaError_t error, const char *what) {
    nd_status status = ND_ERROR_DEVICE;
    if (error == cudaErrorMemoryAllocation) status = ND_ERROR_OUT_OF_MEMORY;
    if (nd_cuda_error_is_sticky(error)) status = ND_ERROR_DEVICE_LOST;
    (void)cudaGetLastError();
    services->fail(status, "%s: %s (%s, CUDA error %d)", what, cudaGetErrorString(error),
                   cudaGetErrorName(error), (int)error);
    return status;
}

/* The library is never closed, so its name lasts. NULL if it cannot be opened. */
static const char *file_of(const char *soname, int flags) {
    void *handle = dlopen(soname, RTLD_LAZY | flags);
    struct link_map *map = NULL;
    return handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_name : NULL;
}

/* NVIDIA's wheels of CUDA 12 have a folder each, beside that of the runtime. */
static const char *way_from_runtime(const char *runtime, const char *soname) {
    static const char *const ways[][2] = {
        {"libcublas", "/../../cublas/lib"},       {"libcufft", "/../../cufft/lib"},
        {"libcusolver", "/../../cusolver/lib"},   {"libcusparse", "/../../cusparse/lib"},
        {"libnvJitLink", "/../../nvjitlink/lib"}, {"libnvrtc", "/../../cuda_nvrtc/lib"}};
    if (!strstr(runtime, "/cuda_runtime/lib/libcudart")) return "";
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strncmp(soname, ways[i][0], strlen(ways[i][0])) == 0) return ways[i][1];
    return "";
}

/* The runtime is asked for by name, because auditwheel may have linked the module to a copy. */
static bool path_beside_runtime(const char *soname, char *path, size_t capacity) {
    char runtime_soname[32];
    (void)snprintf(runtime_soname, sizeof runtime_soname, "libcudart.so.%d", CUDART_VERSION / 1000);
    const char *runtime = file_of(runtime_soname, 0);
    const char *slash = runtime ? strrchr(runtime, '/') : NULL;
    return slash && (size_t)snprintf(path, capacity, "%.*s%s/%s", (int)(slash - runtime), runtime,
                                     way_from_runtime(runtime, soname), soname) < capacity;
}

bool nd_cuda_library_path(const char *soname, char *path, size_t capacity) {
    const char *loaded = file_of(soname, RTLD_NOLOAD);
    return loaded ? (size_t)snprintf(path, capacity, "%s", loaded) < capacity
                  : path_beside_runtime(soname, path, capacity);
}

static void *open_in_place(const char *soname) {
    char path[PATH_MAX];
    return nd_cuda_library_path(soname, path, sizeof path) ? dlopen(path, RTLD_LAZY) : NULL;
}

/* The loader tries LD_LIBRARY_PATH before a library's own folder, and would so give it those of
 * another release to call. One that is absent is left to the loader. */
static void open_dependencies(const char *soname) {
    enum { MAJOR = CUDART_VERSION / 1000, CUSPARSE_MAJOR = 12 };
    static const struct {
        const char *user, *name;
        int major;
    } dependencies[] = {
        {"libcublas.", "libcublasLt", MAJOR},    {"libcufft.", "libnvJitLink", MAJOR},
        {"libcusolver.", "libcublasLt", MAJOR},  {"libcusolver.", "libcublas", MAJOR},
        {"libcusolver.", "libnvJitLink", MAJOR}, {"libcusolver.", "libcusparse", CUSPARSE_MAJOR},
    };
    for (size_t i = 0; i < sizeof dependencies / sizeof *dependencies; i++) {
        if (strncmp(soname, dependencies[i].user, strlen(dependencies[i].user)) != 0) continue;
        char name[32];
        (void)snprintf(name, sizeof name, "%s.so.%d", dependencies[i].name, dependencies[i].major);
        (void)open_in_place(name);
    }
}

void *nd_cuda_library_open(const char *soname) {
    open_dependencies(soname);
    void *handle = open_in_place(soname);
    return handle ? handle : dlopen(soname, RTLD_LAZY);
}

static nd_status open_library(const nd_services *services, const char *soname, void **handle) {
    *handle = nd_cuda_library_open(soname);
    if (*handle) return ND_OK;
    return services->fail(ND_ERROR_MODULE, "cannot open %s of the CUDA Toolkit: %s", soname,
                          dlerror());
}

nd_status nd_cuda_library_find(const nd_services *services, const nd_cuda_library *library) {
    char path[PATH_MAX];
    if (nd_cuda_library_path(library->soname, path, sizeof path) && access(path, R_OK) == 0)
        return ND_OK;
    void *handle = NULL;
    return open_library(services, library->soname, &handle);
}

/* The lock covers only the table, so that opening one large library does not hold up another. */
static void fill_table(nd_cuda_library *library, void *handle) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!__atomic_load_n(&library->loaded, __ATOMIC_RELAXED)) {
        for (size_t i = 0; i < library->symbol_count; i++) {
            void *function = dlsym(handle, library->symbols[i].name);
            memcpy((char *)library->table + library->symbols[i].offset, &function, sizeof function);
        }
        __atomic_store_n(&library->loaded, 1, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
}

nd_status nd_cuda_library_bind(const nd_services *services, nd_cuda_library *library,
                               void *handle) {
    if (__atomic_load_n(&library->loaded, __ATOMIC_ACQUIRE)) return ND_OK;
    for (size_t i = 0; i < library->symbol_count; i++)
        if (!dlsym(handle, library->symbols[i].name))
            return services->fail(ND_ERROR_MODULE, "%s has no function %s", library->soname,
                                  library->symbols[i].name);
    fill_table(library, handle);
    return ND_OK;
}

nd_status nd_cuda_library_load(const nd_services *services, nd_cuda_library *library) {
    if (__atomic_load_n(&library->loaded, __ATOMIC_ACQUIRE)) return ND_OK;
    void *handle = NULL;
    nd_status status = open_library(services, library->soname, &handle);
    return status == ND_OK ? nd_cuda_library_bind(services, library, handle) : status;
}

nd_status nd_cuda_library_load_optional(const nd_services *services, nd_cuda_library *library) {
    if (__atomic_load_n(&library->loaded, __ATOMIC_ACQUIRE)) return ND_OK;
    void *handle = NULL;
    nd_status status = open_library(services, library->soname, &handle);
    if (status == ND_OK) fill_table(library, handle);
    return status;
}
