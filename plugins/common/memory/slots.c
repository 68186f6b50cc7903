#include "memory/slots.h"

#include "provider.h"

#include <sched.h>
#include <stdlib.h>

enum {
    TINY_BYTES = 4 << 10,
    SMALL_BYTES = 64 << 10,
    /* Each chunk costs three or four driver calls, which threads make one at a time. At 2 MiB they
     * take a quarter of the chunk's time on the bus, and the slots still fit a last-level cache. */
    LARGE_BYTES = 2 << 20,
    LEAST_LARGE_BYTES = 256 << 10,
    MOST_ON_A_SHELF = 256
};

typedef enum slot_kind { IDLE, ON_THIS_STREAM, ON_ANOTHER_STREAM } slot_kind;

/* The largest power of two up to both bounds, or 0 if that is too small to be worth a slot. */
static size_t slot_size(size_t wanted, size_t most) {
    size_t bytes = most;
    while (bytes > wanted) bytes /= 2;
    return bytes >= ND_BLOCK_ALIGNMENT ? bytes : 0;
}

static nd_shelf make_shelf(size_t slot_bytes, size_t budget) {
    size_t count = slot_bytes ? budget / slot_bytes : 0;
    return (nd_shelf){slot_bytes, count < MOST_ON_A_SHELF ? count : MOST_ON_A_SHELF, NULL};
}

void nd_slots_init(nd_slots *slots, const nd_services *services, size_t budget, int threads) {
    size_t sixteenth = budget / 16;
    size_t large = slot_size(12 * sixteenth / (2 * (size_t)threads), LARGE_BYTES);
    if (large < LEAST_LARGE_BYTES) large = slot_size(4 * sixteenth, LEAST_LARGE_BYTES);

    slots->services = services;
    slots->shelves[ND_SHELF_TINY] = make_shelf(slot_size(sixteenth / 4, TINY_BYTES), sixteenth);
    slots->shelves[ND_SHELF_SMALL] = make_shelf(slot_size(sixteenth, SMALL_BYTES), 3 * sixteenth);
    slots->shelves[ND_SHELF_LARGE] = make_shelf(large, 12 * sixteenth);
    slots->shelves[ND_SHELF_SPARE] = (nd_shelf){SMALL_BYTES, SIZE_MAX, NULL};
    pthread_mutex_init(&slots->lock, NULL);
}

static void destroy_slot(const nd_services *services, nd_slot *slot) {
    for (int d = 0; d < services->device_count; d++)
        if (slot->events[d])
            services->device->event_destroy(services->device_state, slot->events[d]);
    if (slot->block) {
        slot->block->fence = (nd_fence){NULL, 0};
        services->allocator->release(services->allocator_state, slot->block);
    } else {
        services->device->free(services->device_state, ND_HOST, slot->data, slot->bytes);
    }
    free(slot);
}

void nd_slots_destroy(nd_slots *slots) {
    for (int s = 0; s < ND_SHELF_COUNT; s++)
        for (nd_slot *slot = slots->shelves[s].slots, *next; slot; slot = next) {
            next = slot->next;
            destroy_slot(slots->services, slot);
        }
    pthread_mutex_destroy(&slots->lock);
}

void nd_stream_drain(const nd_services *services, void *stream) {
    bool idle = false;
    while (services->device->stream_query(services->device_state, stream, &idle) == ND_OK && !idle)
        sched_yield();
}

nd_status nd_slot_submit(nd_slots *slots, nd_slot *slot, int device, void *stream,
                         const nd_copy_call *copy) {
    const nd_device_vtable *driver = slots->services->device;
    void *state = slots->services->device_state;
    if (!slot->events[device]) {
        void *event = NULL;
        ND_TRY(driver->event_create(state, device, &event));
        slot->events[device] = event;
    }
    nd_status status = driver->copy(state, stream, copy);
    if (status == ND_OK) status = driver->event_record(state, slot->events[device], stream);
    if (status != ND_OK) nd_stream_drain(slots->services, stream);
    slot->in_flight = status == ND_OK;
    slot->device = device;
    slot->stream = stream;
    return status;
}

nd_status nd_slot_wait(nd_slots *slots, nd_slot *slot) {
    const nd_services *services = slots->services;
    ND_TRY(services->device->event_wait(services->device_state, slot->events[slot->device]));
    slot->in_flight = false;
    return ND_OK;
}

/* A query that fails counts as "not yet"; the fault shows again at the next wait or submission. */
static bool has_landed(const nd_services *services, nd_slot *slot) {
    bool done = false;
    if (services->device->event_query(services->device_state, slot->events[slot->device], &done) ==
            ND_OK &&
        done)
        slot->in_flight = false;
    return !slot->in_flight;
}

static void put_back(nd_slots *slots, nd_slot *slot, bool as_newest) {
    pthread_mutex_lock(&slots->lock);
    slot->taken = false;
    if (as_newest) slot->ticket = ++slots->tickets;
    pthread_mutex_unlock(&slots->lock);
}

void nd_slot_give_back(nd_slots *slots, nd_slot *slot) { put_back(slots, slot, true); }

/* Takes the oldest slot of a kind among those whose ticket is past `after`. */
static nd_slot *take_oldest(nd_slots *slots, nd_shelf *shelf, slot_kind wanted, const void *stream,
                            uint64_t after) {
    nd_slot *oldest = NULL;
    pthread_mutex_lock(&slots->lock);
    for (nd_slot *slot = shelf->slots; slot; slot = slot->next) {
        if (slot->taken || slot->ticket <= after) continue;
        slot_kind kind = !slot->in_flight         ? IDLE
                         : slot->stream == stream ? ON_THIS_STREAM
                                                  : ON_ANOTHER_STREAM;
        if (kind == wanted && (!oldest || slot->ticket < oldest->ticket)) oldest = slot;
    }
    if (oldest) oldest->taken = true;
    pthread_mutex_unlock(&slots->lock);
    return oldest;
}

/* Asks about up to `queries` slots that other streams have used, oldest first. */
static nd_slot *take_landed(nd_slots *slots, nd_shelf *shelf, const void *stream, int queries) {
    for (uint64_t after = 0; queries > 0; queries--) {
        nd_slot *slot = take_oldest(slots, shelf, ON_ANOTHER_STREAM, stream, after);
        if (!slot || has_landed(slots->services, slot)) return slot;
        after = slot->ticket;
        put_back(slots, slot, false);
    }
    return NULL;
}

static void remove_taken(nd_slots *slots, nd_shelf *shelf, nd_slot *slot) {
    pthread_mutex_lock(&slots->lock);
    nd_slot **link = &shelf->slots;
    while (*link && *link != slot) link = &(*link)->next;
    *link = slot->next;
    shelf->vacancies++;
    pthread_mutex_unlock(&slots->lock);
    atomic_fetch_sub(slot->block ? &slots->bytes : &slots->spare_bytes, slot->bytes);
    destroy_slot(slots->services, slot);
}

void nd_slots_trim(nd_slots *slots) {
    for (nd_shelf *shelf = slots->shelves; shelf < slots->shelves + ND_SHELF_COUNT; shelf++)
        for (nd_slot *slot; (slot = take_oldest(slots, shelf, IDLE, NULL, 0)) ||
                            (slot = take_landed(slots, shelf, NULL, MOST_ON_A_SHELF));)
            remove_taken(slots, shelf, slot);
}

static nd_status allocate_memory(nd_slots *slots, bool spare, nd_slot *slot) {
    const nd_services *services = slots->services;
    void *data = NULL;
    if (spare) {
        ND_TRY(services->device->allocate(services->device_state, ND_HOST, slot->bytes, &data));
        slots->spare_bytes += slot->bytes;
    } else {
        ND_TRY(services->allocator->allocate(services->allocator_state, ND_HOST, slot->bytes, NULL,
                                             ND_ALLOCATE_ANY, &slot->block));
        data = slot->block->data;
        slots->bytes += slot->bytes;
    }
    slot->data = data;
    return ND_OK;
}

/* Leaves `*made` alone if the shelf is full. */
static nd_status make_slot(nd_slots *slots, nd_shelf *shelf, nd_slot **made) {
    pthread_mutex_lock(&slots->lock);
    bool has_room = shelf->vacancies > 0;
    shelf->vacancies -= has_room;
    pthread_mutex_unlock(&slots->lock);
    if (!has_room) return ND_OK;

    nd_slot *slot =
        calloc(1, sizeof *slot + (size_t)slots->services->device_count * sizeof(void *));
    nd_status status = ND_ERROR_OUT_OF_MEMORY;
    if (slot) {
        slot->bytes = shelf->slot_bytes;
        slot->taken = true;
        status = allocate_memory(slots, shelf == &slots->shelves[ND_SHELF_SPARE], slot);
    }
    pthread_mutex_lock(&slots->lock);
    if (status == ND_OK) {
        slot->next = shelf->slots;
        *made = shelf->slots = slot;
    } else {
        shelf->vacancies++;
        free(slot);
    }
    pthread_mutex_unlock(&slots->lock);
    return status;
}

/* In order of cost: an idle slot, one whose copy has landed, a new one, a wait for this stream. */
static nd_status take_from(nd_slots *slots, int index, void *stream, nd_slot **slot) {
    nd_shelf *shelf = &slots->shelves[index];
    if ((*slot = take_oldest(slots, shelf, IDLE, stream, 0))) return ND_OK;
    nd_slot *own = take_oldest(slots, shelf, ON_THIS_STREAM, stream, 0);
    if (own && has_landed(slots->services, own)) {
        *slot = own;
        return ND_OK;
    }

    nd_status status = ND_OK;
    bool spare = index == ND_SHELF_SPARE;
    *slot = take_landed(slots, shelf, stream, own ? 1 : MOST_ON_A_SHELF);
    if (!*slot && !(spare && own)) status = make_slot(slots, shelf, slot);
    if (status == ND_ERROR_OUT_OF_MEMORY) status = ND_OK;
    if (!own) return status;

    if (status == ND_OK && !*slot && (status = nd_slot_wait(slots, own)) == ND_OK)
        *slot = own;
    else
        put_back(slots, own, false);
    return status;
}

nd_status nd_slot_take(nd_slots *slots, size_t bytes, void *stream, bool insist, nd_slot **slot) {
    int index = ND_SHELF_TINY;
    while (index < ND_SHELF_LARGE && slots->shelves[index].slot_bytes < bytes) index++;
    ND_TRY(take_from(slots, index, stream, slot));
    if (*slot || !insist) return ND_OK;

    if (index != ND_SHELF_SMALL) ND_TRY(take_from(slots, ND_SHELF_SMALL, stream, slot));
    if (!*slot) ND_TRY(take_from(slots, ND_SHELF_SPARE, stream, slot));
    if (*slot) return ND_OK;
    return slots->services->fail(ND_ERROR_OUT_OF_MEMORY,
                                 "cannot pin %d bytes of host memory to stage a copy", SMALL_BYTES);
}
