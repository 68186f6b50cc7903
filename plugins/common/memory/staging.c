/* A transfer is cut into chunks that the caller and its helpers claim in turn. Each thread takes
 * its own slots and submits to the caller's stream, so one's memcpy overlaps the others' DMA, and
 * none waits for another. */
#include "memory/staging.h"

#include "memory/slots.h"
#include "provider.h"
#include "thread_pool.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    /* Less than this is copied in about the time that it takes to wake a helper. */
    LEAST_CHUNK_BYTES = 512 << 10,
    /* A transfer of this size will not stay in the CPU's caches anyway. */
    UNCACHED_BYTES = 64 << 20,
    /* About this many threads' memcpy keeps a PCIe 5 link busy. */
    MOST_DEFAULT_THREADS = 12,
    /* Staging keeps no more than this fraction of the host limit from arrays. */
    HOST_LIMIT_DIVISOR = 8
};

typedef struct staging {
    const nd_services *services;
    int threads; /* the most that work on one transfer, the caller included */
    nd_slots slots;
    nd_thread_pool *pool;
} staging;

typedef enum route { DIRECT, UPLOAD, DOWNLOAD } route;

typedef struct transfer {
    staging *staging;
    route route;
    int device;
    void *stream;
    nd_copy_call whole;
    size_t bytes, chunk_bytes;
    atomic_size_t claimed; /* bytes, counted through the rows */
    atomic_bool failed;
    nd_status status; /* of the caller's share */
} transfer;

/* A part of a transfer and the slot that it passes through. With no slot there is no chunk. */
typedef struct chunk {
    nd_slot *slot;
    nd_copy_call into_slot, out_of_slot;
} chunk;

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Ordinary stores read each line of the target first, which is a third of the memory traffic. The
 * chunks are too small for memcpy to avoid that by itself. */
static void *copy_past_cache(void *target, const void *source, size_t bytes) {
    size_t done = smaller(-(uintptr_t)target % 64, bytes);
    memcpy(target, source, done);
#ifdef __SSE2__
    for (; done + 64 <= bytes; done += 64) {
        const __m128i *from = (const __m128i *)((const char *)source + done);
        __m128i *to = (__m128i *)((char *)target + done);
        __m128i line[4];
        for (int i = 0; i < 4; i++) line[i] = _mm_loadu_si128(from + i);
        for (int i = 0; i < 4; i++) _mm_stream_si128(to + i, line[i]);
    }
    _mm_sfence();
#endif
    memcpy((char *)target + done, (const char *)source + done, bytes - done);
    return target;
}

typedef void *copier(void *target, const void *source, size_t bytes);

static copier *copier_of(const transfer *t) {
    return t->bytes >= UNCACHED_BYTES ? copy_past_cache : memcpy;
}

static void copy_on_host(const nd_copy_call *copy, copier *copy_row) {
    for (size_t row = 0; row < copy->rows; row++)
        copy_row((char *)copy->target + row * copy->target_pitch,
                 (const char *)copy->source + row * copy->source_pitch, copy->row_bytes);
}

/* Claims whole rows, or a part of one row. Returns false when nothing is left. */
static bool claim(transfer *t, size_t most, nd_copy_call *part) {
    const nd_copy_call *whole = &t->whole;
    size_t start = t->claimed, row, column;
    *part = *whole;
    do {
        if (start == t->bytes) return false;
        row = start / whole->row_bytes;
        column = start % whole->row_bytes;
        part->row_bytes = smaller(whole->row_bytes - column, most);
        part->rows = part->row_bytes < whole->row_bytes
                         ? 1
                         : smaller(whole->rows - row, most / whole->row_bytes);
    } while (
        !atomic_compare_exchange_weak(&t->claimed, &start, start + part->rows * part->row_bytes));
    part->target = (char *)whole->target + row * whole->target_pitch + column;
    part->source = (const char *)whole->source + row * whole->source_pitch + column;
    return true;
}

static nd_status next_chunk(transfer *t, bool insist, chunk *p) {
    nd_slots *slots = &t->staging->slots;
    nd_slot *slot = p->slot = NULL;
    if (t->failed || t->claimed == t->bytes) return ND_OK;
    ND_TRY(nd_slot_take(slots, t->bytes, t->stream, insist, &slot));
    if (!slot) return ND_OK;

    nd_copy_call part;
    if (!claim(t, smaller(slot->bytes, t->chunk_bytes), &part)) {
        nd_slot_give_back(slots, slot);
        return ND_OK;
    }
    *p = (chunk){slot, part, part};
    p->out_of_slot.source = p->into_slot.target = slot->data;
    p->out_of_slot.source_device = p->into_slot.target_device = ND_HOST;
    p->out_of_slot.source_pitch = p->into_slot.target_pitch = part.row_bytes;
    return ND_OK;
}

static nd_status upload(transfer *t, bool insist) {
    nd_slots *slots = &t->staging->slots;
    for (;;) {
        chunk p;
        ND_TRY(next_chunk(t, insist, &p));
        if (!p.slot) return ND_OK;
        copy_on_host(&p.into_slot, copier_of(t));
        nd_status status = nd_slot_submit(slots, p.slot, t->device, t->stream, &p.out_of_slot);
        nd_slot_give_back(slots, p.slot);
        ND_TRY(status);
    }
}

static nd_status request_chunk(transfer *t, bool insist, chunk *p) {
    ND_TRY(next_chunk(t, insist, p));
    if (!p->slot) return ND_OK;
    return nd_slot_submit(&t->staging->slots, p->slot, t->device, t->stream, &p->into_slot);
}

/* Gives the slot back in any case, and empties it only if `status` is ND_OK. */
static nd_status receive_chunk(transfer *t, const chunk *p, nd_status status) {
    if (!p->slot) return status;
    if (status == ND_OK) status = nd_slot_wait(&t->staging->slots, p->slot);
    if (status == ND_OK) copy_on_host(&p->out_of_slot, copier_of(t));
    nd_slot_give_back(&t->staging->slots, p->slot);
    return status;
}

/* Keeps the next chunk on the bus while it empties this one. */
static nd_status download(transfer *t, bool insist) {
    chunk current = {0}, next;
    for (;;) {
        nd_status status = request_chunk(t, insist && !current.slot, &next);
        status = receive_chunk(t, &current, status);
        if (status != ND_OK || (!current.slot && !next.slot))
            return receive_chunk(t, &next, status);
        current = next;
    }
}

/* A synchronous device takes any memory, so its chunks need no slots. */
static nd_status copy_directly(transfer *t) {
    const nd_services *services = t->staging->services;
    for (nd_copy_call part; claim(t, t->chunk_bytes, &part);)
        ND_TRY(services->device->copy(services->device_state, t->stream, &part));
    return ND_OK;
}

/* The caller insists on a slot, as it has to finish. A helper that finds none leaves. */
static nd_status work(transfer *t, bool insist) {
    nd_status status = t->route == DIRECT   ? copy_directly(t)
                       : t->route == UPLOAD ? upload(t, insist)
                                            : download(t, insist);
    if (status != ND_OK) t->failed = true;
    return status;
}

static void work_as_task(void *argument, int thread, int64_t index) {
    (void)thread;
    transfer *t = argument;
    nd_status status = work(t, index == 0);
    if (index == 0) t->status = status;
}

/* A download that is behind other work would keep helpers and slots from everyone while it waits.
 */
static nd_status await_first_chunk(transfer *t) {
    const nd_services *services = t->staging->services;
    bool idle = false;
    ND_TRY(services->device->stream_query(services->device_state, t->stream, &idle));
    if (idle) return ND_OK;
    chunk first;
    nd_status status = request_chunk(t, true, &first);
    return receive_chunk(t, &first, status);
}

static nd_status work_with_helpers(transfer *t, int threads) {
    if (t->route == DOWNLOAD) ND_TRY(await_first_chunk(t));
    nd_thread_pool_run(t->staging->pool, threads, work_as_task, t, threads);
    if (t->status != ND_OK || !t->failed) return t->status;

    /* A helper failed, and its message stayed on its thread. Starting again alone either succeeds
     * or gives the caller the driver's own words. */
    t->failed = false;
    t->claimed = 0;
    return work(t, true);
}

static nd_status copy_in_chunks(staging *s, route way, int device, void *stream,
                                const nd_copy_call *copy) {
    transfer t = {.staging = s, .route = way, .device = device, .stream = stream, .whole = *copy};
    if (__builtin_mul_overflow(copy->rows, copy->row_bytes, &t.bytes))
        return s->services->fail(ND_ERROR_ARGUMENT, "a copy of %zu rows of %zu bytes is too large",
                                 copy->rows, copy->row_bytes);
    if (copy->target_pitch == copy->row_bytes && copy->source_pitch == copy->row_bytes) {
        t.whole.row_bytes = t.whole.target_pitch = t.whole.source_pitch = t.bytes;
        t.whole.rows = 1;
    }
    /* Two chunks a thread, where they are large enough, and cut at page boundaries. */
    t.chunk_bytes = t.bytes / (2 * (size_t)s->threads) / 4096 * 4096;
    if (t.chunk_bytes < LEAST_CHUNK_BYTES) t.chunk_bytes = LEAST_CHUNK_BYTES;
    int threads = (int)smaller((size_t)s->threads, t.bytes / LEAST_CHUNK_BYTES);

    nd_status status = threads > 1 ? work_with_helpers(&t, threads) : work(&t, true);
    /* A failed copy leaves no chunk in flight for the core to know about. */
    if (status != ND_OK && way != DIRECT) nd_stream_drain(s->services, stream);
    return status;
}

nd_status nd_staging_copy(void *state, int device, void *stream, const nd_copy_call *copy) {
    staging *s = state;
    const nd_services *services = s->services;
    bool from_pageable = copy->source_device == ND_PAGEABLE;
    bool to_pageable = copy->target_device == ND_PAGEABLE;
    if (copy->rows == 0 || copy->row_bytes == 0) return ND_OK;
    if (services->device->synchronous) return copy_in_chunks(s, DIRECT, device, stream, copy);
    if (!from_pageable && !to_pageable)
        return services->device->copy(services->device_state, stream, copy);
    if (from_pageable != to_pageable)
        return copy_in_chunks(s, from_pageable ? UPLOAD : DOWNLOAD, device, stream, copy);
    copy_on_host(copy, memcpy);
    return ND_OK;
}

void nd_staging_trim(void *state) { nd_slots_trim(&((staging *)state)->slots); }

void nd_staging_counters(void *state, nd_property_visitor visit, void *user) {
    staging *s = state;
    nd_visit_integer(visit, user, "staging.bytes", (int64_t)s->slots.bytes);
    nd_visit_integer(visit, user, "staging.spare_bytes", (int64_t)s->slots.spare_bytes);
    nd_visit_integer(visit, user, "staging.helpers", nd_thread_pool_helpers(s->pool));
}

/* Launchers set OMP_NUM_THREADS=1 for every process, which should not slow transfers to a GPU. */
static int default_threads(const nd_services *services) {
    int count = services->device->synchronous ? nd_default_threads() : nd_usable_cores();
    return (int)smaller((size_t)(count - count / 4), MOST_DEFAULT_THREADS);
}

nd_status nd_staging_open(const nd_services *services, void **state) {
    int64_t threads, staging_size;
    ND_TRY(nd_read_number(services, "memory.copy_threads", &threads));
    ND_TRY(nd_read_number(services, "memory.staging_size", &staging_size));
    nd_memory_counters host = {.size = sizeof host};
    services->allocator->get_counters(services->allocator_state, ND_HOST, &host);

    staging *s = calloc(1, sizeof *s);
    if (!s) return nd_no_memory(services);
    s->services = services;
    s->pool = nd_thread_pool_open(threads > 0 ? (int)threads : default_threads(services));
    if (!s->pool) {
        free(s);
        return nd_no_memory(services);
    }
    s->threads = nd_thread_pool_limit(s->pool);
    nd_slots_init(&s->slots, services,
                  smaller((size_t)staging_size, host.limit / HOST_LIMIT_DIVISOR), s->threads);
    *state = s;
    return ND_OK;
}

void nd_staging_close(void *state) {
    staging *s = state;
    nd_thread_pool_close(s->pool);
    nd_slots_destroy(&s->slots);
    free(s);
}
