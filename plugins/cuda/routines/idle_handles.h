/* Library handles that no runtime is using, for the next to take. Destroying one synchronises the
 * device, which breaks a capture on any other thread, so a few are kept until the process ends.
 *
 * Thread-safe. Both work on the handles of the current CUDA context. */
#ifndef ND_CUDA_IDLE_HANDLES_H
#define ND_CUDA_IDLE_HANDLES_H

#include <stdbool.h>

typedef enum nd_handle_kind { ND_CUBLAS_HANDLE, ND_CUSOLVER_HANDLE } nd_handle_kind;

/* NULL if there is none. */
void *nd_idle_handle_take(nd_handle_kind kind);

/* False if there is no room, and the caller must destroy it. */
bool nd_idle_handle_keep(nd_handle_kind kind, void *handle);

#endif
