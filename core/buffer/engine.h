/* The engine: the state that the buffer layer keeps for one runtime. */
#ifndef ND_BUFFER_ENGINE_H
#define ND_BUFFER_ENGINE_H

#include "backend.h"
#include "fail.h"
#include "list.h"
#include "lock.h"
#include "process.h"
#include "rwlock.h"

#include <pthread.h>
#include <stdatomic.h>

/* clang-format off */
#define ND_COUNTER_TABLE(X)                                 \
    X(KERNELS_LAUNCHED,      "kernels.launched")            \
    X(GRAPHS_LAUNCHED,       "graphs.launched")             \
    X(CALLS_ON_HOST,         "calls.host")                  \
    X(CALLS_DECOMPOSED,      "calls.decomposed")            \
    X(CONTEXTS_CREATED,      "contexts.created")            \
    X(STREAM_WAITS,          "flow.stream_waits")           \
    X(HOST_WAITS,            "flow.host_waits")             \
    X(SPILLS,                "flow.spills")                 \
    X(BYTES_TO_DEVICE,       "flow.bytes_to_device")        \
    X(BYTES_TO_HOST,         "flow.bytes_to_host")          \
    X(BYTES_BETWEEN_DEVICES, "flow.bytes_between_devices")
/* clang-format on */

typedef enum nd_counter_id {
#define ND_COUNTER_ID(NAME, name) ND_COUNTER_##NAME,
    ND_COUNTER_TABLE(ND_COUNTER_ID)
#undef ND_COUNTER_ID
        ND_COUNTER_COUNT
} nd_counter_id;

/* Keeps a function out of line, and out of the way of small operations that do not need it. */
#define ND_RARE __attribute__((cold, noinline))

/* The host, or one device. */
typedef struct nd_place {
    nd_lock lock;
    /* The replicas that have a block here and could give it up are in one of these lists. */
    nd_link residents, oldest_first; /* the second in the order of last use as of `sorted_at` */
    uint64_t sorted_at;
    uint64_t limit;
    _Atomic uint64_t released;          /* bytes, since the cache was last held against its bound */
    struct nd_stream *_Atomic lanes[2]; /* upload and download streams, made at first use */
} nd_place;

/* Late failures that may have reached external memory: see exposure.h. */
typedef struct nd_exposures {
    pthread_mutex_t lock;
    atomic_size_t count;
    struct nd_exposure {
        struct nd_failures *failures;
        uint64_t external_id; /* 0 if it stands for several */
    } items[32];
} nd_exposures;

typedef struct nd_engine {
    nd_backend *backend;
    nd_bound_provider *device, *allocator, *memory, *contexts, *kernels;
    struct nd_tracing *trace;        /* NULL unless tracing is on */
    nd_interrupt_callback interrupt; /* or NULL */
    void *interrupt_user;
    bool works_on_host;
    uint64_t id; /* unique in the process */
    unsigned fork_count;
    _Atomic nd_status state; /* ND_OK, ND_ERROR_DEVICE_LOST or ND_ERROR_CLOSED */
    nd_context_factory factory;
    struct nd_stream *_Atomic streams; /* lists that only grow */
    struct nd_lease *_Atomic leases;
    void (*destroy)(struct nd_engine *engine);
    void (*equip_context)(nd_context *context); /* with the dispatcher's functions */

    /* One for being open, and one for each buffer and event. The providers close with the last. */
    _Alignas(64) atomic_size_t references;
    _Atomic uint64_t clock; /* orders uses, for spilling the least recent */

    /* Every task holds the gate shared. One that runs out of memory lets go of everything and comes
     * back holding it alone, so nothing it could spill is in use and nobody takes what it frees. */
    nd_rwlock gate;

    pthread_mutex_t retire_lock;
    nd_link retired; /* blocks that the allocator can take only once their work is done */
    atomic_int retired_count;

    /* See nd_memory_share. The bound is set last, and is 0 until then. */
    atomic_flag is_sharing;
    void (*make_room)(void *user, int device);
    void *neighbour;
    _Atomic uint64_t cache_bound;

    /* Of memory that is wrapped or exported. */
    pthread_mutex_t external_lock;                         /* taken before a buffer's */
    struct nd_interval *pageable_ranges, *streamed_ranges; /* streams may be using the latter */
    _Atomic int64_t overlap_count; /* of ranges that met another when added; if 0, none meet */
    nd_link leaving;               /* released wraps that have work in flight */
    atomic_int leaving_count;
    nd_exposures exposures;

    _Atomic int64_t counters[ND_COUNTER_COUNT];
    _Atomic int64_t calls_taken[ND_MAX_PROVIDERS]; /* by blas and lapack providers, by slot */

    nd_place places[1 + ND_MAX_DEVICES];
} nd_engine;

void nd_engine_retain(nd_engine *engine);
void nd_engine_release(nd_engine *engine);

/* In a forked child the engine's locks and device are not to be touched, even to free them. */
static inline bool nd_engine_forked(const nd_engine *engine) {
    return engine->fork_count != nd_fork_count;
}

nd_status nd_engine_refuse(const nd_engine *engine);

/* Fails if the engine is closed, lost, or from before a fork. */
static inline nd_status nd_engine_check(const nd_engine *engine) {
    if (engine->state == ND_OK && !nd_engine_forked(engine)) return ND_OK;
    return nd_engine_refuse(engine);
}

/* Every provider's result passes through here, so that a lost device is noticed. */
nd_status nd_engine_note(nd_engine *engine, nd_status status);

/* Makes a device current for vendor calls, and puts the caller's back. */
static inline nd_status nd_device_enter(nd_engine *engine, int device, void **previous) {
    const nd_bound_provider *bound = engine->device;
    *previous = NULL;
    if (!bound->device.enter) return ND_OK;
    return nd_engine_note(engine, bound->device.enter(bound->state, device, previous));
}

static inline void nd_device_leave(nd_engine *engine, void *previous) {
    const nd_bound_provider *bound = engine->device;
    if (bound->device.leave) bound->device.leave(bound->state, previous);
}

/* Fails unless `device` is ND_HOST or one of the engine's. */
nd_status nd_engine_check_device(const nd_engine *engine, int device);

/* A device with zero-copy memory also works on the host's memory, but is not the host. */
static inline bool nd_engine_is_host(const nd_engine *engine) {
    return engine->works_on_host && engine->device->device.synchronous;
}

/* Where the operands of work on `device` live: the device, or ND_HOST. */
static inline int nd_work_place(const nd_engine *engine, int device) {
    return engine->works_on_host ? ND_HOST : device;
}

/* Operands live at ND_HOST <= place < nd_engine_place_end(engine). */
static inline int nd_engine_place_end(const nd_engine *engine) {
    return engine->works_on_host ? 0 : engine->backend->device_count;
}

static inline nd_place *nd_engine_place(nd_engine *engine, int place) {
    return &engine->places[place + 1];
}

static inline void nd_count(nd_engine *engine, nd_counter_id counter, int64_t amount) {
    atomic_fetch_add_explicit(&engine->counters[counter], amount, memory_order_relaxed);
}

void nd_engine_visit_counters(nd_engine *engine, nd_property_visitor visit, void *user);

#endif
