/* What OpenBLAS needs before it can be trusted. Each function takes a handle that reaches it. */
#ifndef ND_CPU_OPENBLAS_H
#define ND_CPU_OPENBLAS_H

#include <stdbool.h>
#include <stddef.h>

/* It maps a buffer of up to this size for each thread and each caller, and tries for ever if it
 * cannot. */
enum { ND_OPENBLAS_BUFFER_BYTES = 130 << 20 };

/* What openblas_get_parallel returns. */
typedef enum nd_openblas_build {
    ND_OPENBLAS_SERIAL,
    ND_OPENBLAS_PTHREAD,
    ND_OPENBLAS_OPENMP
} nd_openblas_build;

nd_openblas_build nd_openblas_build_of(void *handle);
const char *nd_openblas_kernels(void *handle);

/* The count that the environment gives it, or 0. */
int nd_openblas_threads_from_environment(void);

/* How many threads may be inside it at once. */
int nd_openblas_most_callers(void *handle);

/* Whether it runs the kernels for processors before Nehalem, as it does on any that is newer than
 * itself. They are slow, and their ssymv multiplies by 0 what earlier calls left in the buffer. */
bool nd_openblas_has_old_kernels(void *handle);

/* Whether it does so although the processor has better ones, and the user did not ask for it. */
bool nd_openblas_has_fallen_back(void *handle);

/* Moves it to the kernels that suit the processor. Nobody may be inside it. */
void nd_openblas_choose_kernels(void *handle);

/* Has it map `count` buffers now, which it keeps for later callers. */
void nd_openblas_reserve_buffers(void *handle, int count);

/* Clears what an old ssymv of that order reads, for the only caller inside. */
void nd_openblas_clear_buffer(void *handle, size_t order);

#endif
