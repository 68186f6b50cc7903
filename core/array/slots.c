#include "slots.h"

#include "quarantine.h"

#include <stdatomic.h>

/* No handle starts in a slot's first word, so the first slot has room for this. */
typedef struct page_header {
    atomic_size_t unretired_slots;
} page_header;

static nd_quarantine pages = {.bytes = ND_SLOT_BYTES};

bool nd_slots_refill(nd_slots *slots) {
    page_header *page = nd_quarantine_take(&pages);
    if (!page) {
        nd_fail_no_memory();
        return false;
    }
    size_t count = nd_page_bytes() / ND_SLOT_BYTES;
    atomic_init(&page->unretired_slots, count);
    while (count-- > 0) {
        nd_free_slot *slot = (nd_free_slot *)((char *)(page + 1) + count * ND_SLOT_BYTES);
        *slot = (nd_free_slot){.next = slots->free};
        slots->free = slot;
    }
    return true;
}

void nd_slot_retire(void *inside) {
    size_t offset = (uintptr_t)inside & (nd_page_bytes() - 1);
    page_header *page = (page_header *)((char *)inside - offset);
    if (--page->unretired_slots == 0) nd_quarantine_give(&pages, page);
}

void nd_slots_finish(nd_slots *slots) {
    while (slots->free) nd_slot_retire(nd_slot_take(slots));
}

void nd_set_stale_error(const char *operation, const nd_handle_kind *kind, const nd_stamp *stamp) {
    nd_stamp end = *stamp - (nd_stamp)stamp;
    const char *how = end == ND_END_RELEASE ? kind->ended : kind->any_ended;
    if (end == ND_END_SCOPE) how = "released when its scope ended; see nd_keep and nd_retain";
    if (end == ND_END_CLOSE) how = "released when its runtime was closed";
    nd_set_error(end == ND_END_CLOSE ? ND_ERROR_CLOSED : ND_ERROR_ARGUMENT, "%s: %s was already %s",
                 operation, kind->name, how);
}
