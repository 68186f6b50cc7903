/* Readies more blocks after a miss. Its thread starts at the first miss,
 * and stops at close or when the process exits, whichever comes first. */
#ifndef ND_ALLOCATOR_PREALLOCATOR_H
#define ND_ALLOCATOR_PREALLOCATOR_H

#include "allocator/space.h"

typedef struct nd_preallocator nd_preallocator;

/* NULL if host memory is short. */
nd_preallocator *nd_preallocator_create(size_t block_count, size_t block_max);

/* Waits for the driver call in progress. Does nothing with NULL. */
void nd_preallocator_destroy(nd_preallocator *self);

/* Thread-safe. A hint, which is dropped if the thread is far behind or cannot start. */
void nd_preallocator_note_miss(nd_preallocator *self, nd_space *space, size_t bytes);

#endif
