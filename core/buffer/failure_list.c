#include "failure_list.h"

#include <stdlib.h>

/* Each starts with a reference that is never released. */
static nd_late_check unfinished_check = {
    .references = 1,
    .kind = {"read", ND_ERROR_DEVICE, "the array depends on an earlier operation that failed",
             NULL},
    .verdict = ND_CHECK_FAILED};
static nd_failures unfinished = {1, 1, (nd_late_check *[]){&unfinished_check}};

nd_failures *nd_failures_unfinished(void) { return &unfinished; }

nd_failures *nd_failures_swap(nd_buffer *buffer, nd_failures *failures) {
    if (failures == atomic_load_explicit(&buffer->failures, memory_order_relaxed)) return NULL;
    if (failures) failures->references++;
    return atomic_exchange(&buffer->failures, failures);
}

nd_failures *nd_failures_of(nd_buffer *buffer) {
    if (!buffer->failures) return NULL;
    nd_lock_take(&buffer->lock);
    nd_failures *failures = buffer->failures;
    if (failures) failures->references++;
    nd_lock_give(&buffer->lock);
    return failures;
}

nd_status nd_failures_merge(nd_failures **into, const nd_failures *other) {
    const nd_failures *own = *into ? *into : &(nd_failures){0};
    nd_failures *merged =
        malloc(sizeof *merged + (own->count + other->count) * sizeof(nd_late_check *));
    if (!merged) return nd_fail_no_memory();
    *merged = (nd_failures){1, 0, (nd_late_check **)(merged + 1)};
    for (size_t i = 0, k = 0; i < own->count || k < other->count;) {
        bool mine = k == other->count ||
                    (i < own->count && own->checks[i]->serial <= other->checks[k]->serial);
        nd_late_check *item = mine ? own->checks[i++] : other->checks[k++];
        if (mine && k < other->count && other->checks[k] == item) k++;
        nd_verdict known = item->verdict;
        if (known == ND_CHECK_PASSED) continue;
        item->references++;
        merged->checks[merged->count++] = item;
        if (known == ND_CHECK_FAILED) break;
    }
    if (merged->count == 0) {
        free(merged);
        merged = NULL;
    }
    nd_failures_release(*into);
    *into = merged;
    return ND_OK;
}

static bool any_passed(const nd_failures *failures) {
    for (size_t i = 0; i < failures->count; i++)
        if (failures->checks[i]->verdict == ND_CHECK_PASSED) return true;
    return false;
}

nd_status nd_failures_gather(nd_failures **failures, nd_buffer *buffer) {
    nd_failures *own = nd_failures_of(buffer);
    if (!own) return ND_OK;
    if (!*failures && !any_passed(own)) {
        *failures = own;
        return ND_OK;
    }
    nd_status status = own == *failures ? ND_OK : nd_failures_merge(failures, own);
    nd_failures_release(own);
    return status;
}
