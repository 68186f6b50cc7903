/* Errors of the CUDA runtime, and toolkit libraries that are opened only at their first use. */
#ifndef ND_CUDA_VENDOR_H
#define ND_CUDA_VENDOR_H

#include <cuda_runtime_api.h>
#include <nd/plugin/module.h>

/* Whether nothing more can run in this process after `error`. */
bool nd_cuda_error_is_sticky(cudaError_t error);

/* Sets the thread's error, naming `what` and the vendor's code, and clears CUDA's last error.
 * Sticky errors give ND_ERROR_DEVICE_LOST. */
nd_status nd_cuda_fail(const nd_services *services, cudaError_t error, const char *what);

static inline nd_status nd_cuda_check(const nd_services *services, cudaError_t error,
                                      const char *what) {
    return error == cudaSuccess ? ND_OK : nd_cuda_fail(services, error, what);
}

typedef struct nd_cuda_symbol {
    const char *name;
    size_t offset; /* of its function pointer in the table */
} nd_cuda_symbol;

/* Both expand their argument first, so "libcublas.so." ND_CUDA_TEXT(CUBLAS_VER_MAJOR) is a soname,
 * and a function that a vendor header renames is looked up under its real name. */
#define ND_CUDA_QUOTE(text) #text
#define ND_CUDA_TEXT(macro) ND_CUDA_QUOTE(macro)
#define ND_CUDA_SYMBOL(table_type, function)                                                       \
    { ND_CUDA_TEXT(function), offsetof(table_type, function) }

/* The member of a table that has the name and type of a vendor's function. */
#define ND_CUDA_POINTER(function) __typeof__(function) *(function);

/* A static object, shared by all runtimes. */
typedef struct nd_cuda_library {
    const char *soname;
    const nd_cuda_symbol *symbols;
    size_t symbol_count;
    void *table;
    int loaded; /* starts as 0; private */
} nd_cuda_library;

/* The library that the process has loaded, or else the one beside the CUDA runtime, or else the one
 * on the system's path. NULL if there is none. */
void *nd_cuda_library_open(const char *soname);

/* Opens the library and fills its table. Thread-safe, and one atomic load once it has succeeded.
 * Fails with ND_ERROR_MODULE. */
nd_status nd_cuda_library_load(const nd_services *services, nd_cuda_library *library);

/* The same for functions that older versions of a loaded library lack: those stay NULL. */
nd_status nd_cuda_library_load_optional(const nd_services *services, nd_cuda_library *library);

/* The second half of a load, for a library that the caller has opened. */
nd_status nd_cuda_library_bind(const nd_services *services, nd_cuda_library *library, void *handle);

/* For a provider's open, so that a missing library shows then and not in the first call. A library
 * that lies beside the CUDA runtime is not loaded. Fails with ND_ERROR_MODULE. */
nd_status nd_cuda_library_find(const nd_services *services, const nd_cuda_library *library);

/* Where nd_cuda_library_open looks first. Returns false if it has no such place. */
bool nd_cuda_library_path(const char *soname, char *path, size_t capacity);

#endif
