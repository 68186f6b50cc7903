/* The addresses of handles. A handle starts with a stamp, which holds its own address while it is
 * live, so checking one takes a load and a comparison.
 *
 * Handles lie in slots. Each handle of a slot starts one word further in than the last, which gives
 * it a new address in the same cache lines and leaves the old stamps as they are. A page whose
 * slots are all used up goes into quarantine. */
#ifndef ND_ARRAY_SLOTS_H
#define ND_ARRAY_SLOTS_H

#include "fail.h"

enum { ND_SLOT_BYTES = 256, ND_MAX_HANDLE_BYTES = 80 };

typedef uintptr_t nd_stamp;

/* What used a handle up. Its stamp is then its address plus this. */
typedef enum nd_handle_end { ND_END_RELEASE = 1, ND_END_SCOPE, ND_END_CLOSE } nd_handle_end;

/* Lies where the slot's next handle will. */
typedef struct nd_free_slot {
    nd_stamp unstamped;
    struct nd_free_slot *next;
} nd_free_slot;

/* Starts zeroed. Its owner guards it with a lock. */
typedef struct nd_slots {
    nd_free_slot *free;
} nd_slots;

static inline bool nd_stamp_is_live(const nd_stamp *stamp) { return *stamp == (nd_stamp)stamp; }

/* Words for a message about a handle. */
typedef struct nd_handle_kind {
    const char *name;      /* "the event" */
    const char *ended;     /* "released" */
    const char *any_ended; /* all that may have used it up, for when that is no longer known */
} nd_handle_kind;

/* Sets the error for a handle that is not live. */
__attribute__((cold)) void nd_set_stale_error(const char *operation, const nd_handle_kind *kind,
                                              const nd_stamp *stamp);

bool nd_slots_refill(nd_slots *slots);
void nd_slot_retire(void *inside);

/* Room for a handle, which the caller stamps. Sets the error and returns NULL if there is none. */
static inline void *nd_slot_take(nd_slots *slots) {
    if (!slots->free && !nd_slots_refill(slots)) return NULL;
    nd_free_slot *slot = slots->free;
    slots->free = slot->next;
    return slot;
}

static inline void nd_slot_give(nd_slots *slots, nd_stamp *stamp, nd_handle_end end) {
    *stamp = (nd_stamp)stamp + end;
    if ((uintptr_t)stamp % ND_SLOT_BYTES == ND_SLOT_BYTES - ND_MAX_HANDLE_BYTES) {
        nd_slot_retire(stamp);
        return;
    }
    nd_free_slot *slot = (nd_free_slot *)(stamp + 1);
    *slot = (nd_free_slot){.next = slots->free};
    slots->free = slot;
}

/* Gives up the free slots. */
void nd_slots_finish(nd_slots *slots);

#endif
