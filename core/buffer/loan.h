/* What a host lends to one thread for a stream scope: a stream and an allocator. Lent blocks count
 * against no limit and never spill. */
#ifndef ND_BUFFER_LOAN_H
#define ND_BUFFER_LOAN_H

#include "stream.h"

#include <nd/stream_scope.h>

typedef struct nd_loan {
    nd_engine *engine; /* NULL while the thread has no loan */
    uint64_t id;       /* never 0, and never used again */
    int place;
    nd_stream *stream; /* NULL on a synchronous device */
    nd_stream_scope_options options;
} nd_loan;

extern _Thread_local nd_loan nd_thread_loan;

static inline const nd_loan *nd_loan_of(const nd_engine *engine) {
    return nd_thread_loan.engine == engine ? &nd_thread_loan : NULL;
}

/* A block that is in use only by the loan's stream: from its allocator, or around `data`. */
nd_status nd_loan_allocate(const nd_loan *loan, size_t bytes, nd_block **block);
nd_status nd_loan_adopt(const nd_loan *loan, void *data, size_t bytes, nd_block **block);

/* What the allocator knows the block by; NULL for one that was adopted. */
void *nd_lent_block_owner(const nd_block *block);

/* Gives the block back, after waiting for those fences that are on other streams than its own. Any
 * thread may call it. */
void nd_lent_block_return(nd_block *block, const nd_fence *fences, int count);

#endif
