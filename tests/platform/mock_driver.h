/* A stand-in for libcuda.so.1. Its memory is the host's, its work is done at once, and its kernels
 * do nothing. A test that links it sets `mock`, and the cuda module then finds it by its soname. */
#ifndef ND_TEST_MOCK_DRIVER_H
#define ND_TEST_MOCK_DRIVER_H

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct mock_gpu {
    int architecture;
    CUcomputemode mode;
    CUresult start_result;
    size_t free_bytes;
    int starts, references; /* of its primary context */
} mock_gpu;

typedef struct mock_driver {
    CUresult init_result, wait_result;
    int version, gpu_count;
    bool has_green_contexts;
    mock_gpu gpus[4];
    atomic_int unrelaxed_calls; /* those that would have broken another thread's capture */
    atomic_bool is_busy;        /* a kernel or a graph was launched after the last wait or query */
    atomic_uint blocks;         /* along x, of the last kernel launched */
    atomic_int unloads, unloads_while_busy;
    /* A letter for each kernel launched (k), root node (r), node after another (n), graph launched
     * (G) and capture begun (C). */
    char work[64];
} mock_driver;

extern mock_driver mock;

/* What a function does that the mock has no more to say about. */
CUresult mock_call(void);

#endif
