/* The BLAS and LAPACK that the program would use without libndblas. Thread-safe. */
#ifndef NDBLAS_SYSTEM_H
#define NDBLAS_SYSTEM_H

#include "call.h"

/* The function that the code in a range of addresses means by a symbol. Plug-ins in one process may
 * mean different ones, even with integers of different widths. */
typedef struct ndblas_binding {
    uintptr_t first, length;
    ndblas_function function;
    bool is_wide; /* it takes 64-bit integers under a name for 32, so it is only forwarded to */
    struct ndblas_binding *_Atomic next;
} ndblas_binding;

/* Neither the function's library nor the code in the range is ever unloaded. If no library has the
 * symbol, this says so and ends the process, as the loader would have. */
ndblas_binding ndblas_system_find(const char *symbol, nd_dtype integer, const void *caller);

#endif
