#include "buffer.h"

#include "external.h"
#include "loan.h"
#include "replica.h"

#include <stdlib.h>
#include <string.h>

nd_buffer *nd_buffer_create(nd_engine *engine, size_t bytes, int device) {
    size_t replica_count = 1 + (size_t)nd_engine_place_end(engine);
    nd_buffer *buffer = malloc(sizeof *buffer + replica_count * sizeof(nd_replica));
    if (!buffer) {
        nd_fail_no_memory();
        return NULL;
    }
    const nd_loan *loan = nd_loan_of(engine);
    *buffer = (nd_buffer){.references = 1,
                          .engine = engine,
                          .bytes = bytes,
                          .device = device == ND_HOST ? 0 : device,
                          .loan_id = loan ? loan->id : 0,
                          .prefers_host = device == ND_HOST};
    memset(buffer->replicas, 0, replica_count * sizeof(nd_replica));
    nd_engine_retain(engine);
    return buffer;
}

static void release_check(nd_late_check *item) {
    if (--item->references > 0) return;
    if (item->codes) nd_buffer_release(item->codes);
    free(item);
}

void nd_failures_release(nd_failures *failures) {
    if (!failures || --failures->references > 0) return;
    for (size_t i = 0; i < failures->count; i++) release_check(failures->checks[i]);
    free(failures);
}

void nd_buffer_release(nd_buffer *buffer) {
    if (--buffer->references > 0) return;
    nd_engine *engine = buffer->engine;
    if (buffer->external) nd_external_finish(buffer);
    for (int place = ND_HOST; place < nd_engine_place_end(buffer->engine); place++)
        nd_replica_drop(buffer, place);
    nd_failures_release(buffer->failures);
    if (buffer->batch_codes) {
        nd_buffer_release(buffer->batch_codes->codes);
        free(buffer->batch_codes);
    }
    free(buffer);
    nd_engine_release(engine);
}

int nd_buffer_best_place(nd_buffer *buffer) {
    int home = nd_work_place(buffer->engine, buffer->device);
    if (home == ND_HOST) return home;
    nd_lock_take(&buffer->lock);
    int place = nd_replica_is_current(buffer, home) ? home : nd_replica_find_current(buffer, home);
    nd_lock_give(&buffer->lock);
    if (place != ND_PAGEABLE) return place;
    bool fits = buffer->bytes <= nd_engine_place(buffer->engine, home)->limit;
    return fits && !buffer->prefers_host && !buffer->is_constant ? home : ND_HOST;
}

int nd_buffer_whereabouts(nd_buffer *buffer) {
    return buffer->external->is_wrap ? buffer->external->memory.device
                                     : nd_buffer_best_place(buffer);
}

nd_fence nd_buffer_last_write(nd_buffer *buffer, int place) {
    nd_lock_take(&buffer->lock);
    nd_fence fence = nd_buffer_replica(buffer, place)->writer;
    nd_lock_give(&buffer->lock);
    return fence;
}
