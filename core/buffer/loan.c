#include "loan.h"

#include <stdlib.h>

_Thread_local nd_loan nd_thread_loan;

typedef struct lent_block {
    nd_block block;
    nd_stream *stream;
    void (*release)(void *owner);
    void *owner;
} lent_block;

/* The host's own work so far is in no fence yet, so the block gets a new one. */
nd_status nd_loan_adopt(const nd_loan *loan, void *data, size_t bytes, nd_block **block) {
    lent_block *lent = malloc(sizeof *lent);
    if (!lent) return nd_fail_no_memory();
    *lent = (lent_block){.block = {data, bytes, loan->place, {0}}, .stream = loan->stream};
    if (loan->stream) {
        lent->block.fence = nd_stream_advance(loan->stream);
        loan->stream->lent_blocks++;
    }
    *block = &lent->block;
    return ND_OK;
}

nd_status nd_loan_allocate(const nd_loan *loan, size_t bytes, nd_block **block) {
    const nd_stream_scope_options *options = &loan->options;
    void *owner = NULL, *data = options->allocate(options->user, bytes, &owner);
    if (!data)
        return nd_fail(ND_ERROR_OUT_OF_MEMORY,
                       "out of memory: the caller's allocator refused %zu bytes", bytes);
    nd_status status = nd_loan_adopt(loan, data, bytes, block);
    if (status != ND_OK) {
        options->release(owner);
        return status;
    }
    lent_block *lent = (lent_block *)*block;
    lent->release = options->release;
    lent->owner = owner;
    return ND_OK;
}

void *nd_lent_block_owner(const nd_block *block) { return ((const lent_block *)block)->owner; }

ND_RARE static void wait_quietly(nd_fence fence) {
    nd_error error; /* releasing cannot fail; a fault of the device shows in the next call */
    nd_error_save(&error);
    const nd_stream *stream = (const nd_stream *)fence.timeline;
    if (nd_fence_wait(fence) != ND_OK && !stream->is_lent)
        nd_native_drain(stream->engine, stream->native);
    nd_error_restore(&error);
}

void nd_lent_block_return(nd_block *block, const nd_fence *fences, int count) {
    lent_block *lent = (lent_block *)block;
    for (int i = 0; i < count; i++)
        if (fences[i].timeline != (nd_timeline *)lent->stream && !nd_fence_passed(fences[i]))
            wait_quietly(fences[i]);
    if (lent->release) lent->release(lent->owner);
    if (lent->stream) lent->stream->lent_blocks--;
    free(lent);
}
