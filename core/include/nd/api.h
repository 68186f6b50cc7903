/* What every public header needs: linkage, the handle types, and two constants.
 *
 * A struct that starts with `size` may grow at its end, and zero in a new member means "as before".
 * When you pass such a struct, zero it and set `size` to its sizeof. The library reads and writes
 * no further than a caller's `size`. If the library is too old to know a member, it sets that
 * member to zero in a result, and refuses a request with ND_ERROR_UNSUPPORTED unless the member is
 * zero. Other structs never change. Any enum may get more values. */
#ifndef ND_API_H
#define ND_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a function that is exported, with C linkage in C++ too. */
#ifdef __cplusplus
#define ND_API extern "C" __attribute__((visibility("default")))
#else
#define ND_API __attribute__((visibility("default")))
#endif

/* An open back end, with its devices, memory and configuration. nd_open makes one. */
typedef struct nd_runtime nd_runtime;

/* A handle to an N-dimensional array. nd/array.h says how long it lasts. */
typedef struct nd_array nd_array;

/* A raw block of device or pinned memory. nd_block_alloc makes one. */
typedef struct nd_block nd_block;

/* The values of all options, from nd_config_load or nd_runtime_config. */
typedef struct nd_config nd_config;

/* A read or a copy that may still be running, such as nd_read_async starts. */
typedef struct nd_event nd_event;

enum {
    /* The most axes that an array can have. */
    ND_MAX_RANK = 16,
    /* Stands for host memory, wherever a device index is expected. On a GPU back end that memory is
     * pinned. */
    ND_HOST = -1
};

#endif
