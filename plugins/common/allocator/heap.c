#include "allocator/heap.h"

#include <stdlib.h>

/* No operation splits more than twice. */
enum { RECORDS_NEEDED = 2, RECORDS_KEPT = 1024 };

static void push_record(nd_heap *heap, nd_extent *record) {
    record->next = heap->spare_records;
    heap->spare_records = record;
    heap->spare_record_count++;
}

static nd_extent *pop_record(nd_heap *heap) {
    nd_extent *record = heap->spare_records;
    heap->spare_records = record->next;
    heap->spare_record_count--;
    return record;
}

/* Called before an operation changes anything, so that it cannot fail half way. */
static bool stock_records(nd_heap *heap) {
    while (heap->spare_record_count > RECORDS_KEPT) free(pop_record(heap));
    while (heap->spare_record_count < RECORDS_NEEDED) {
        nd_extent *record = aligned_alloc(ND_CACHE_LINE, sizeof *record);
        if (!record) return false;
        push_record(heap, record);
    }
    return true;
}

void nd_heap_init(nd_heap *heap, int device, size_t page_bytes, size_t slab_bytes) {
    *heap = (nd_heap){.device = device, .page_bytes = page_bytes, .slab_bytes = slab_bytes};
    nd_ring_init(&heap->segments);
    nd_ring_init(&heap->unmapped);
    nd_ring_init(&heap->by_age);
    for (int bin = 0; bin < ND_CLASS_COUNT; bin++) nd_ring_init(&heap->bins[bin]);
}

void nd_heap_destroy(nd_heap *heap) {
    while (heap->spare_records) free(pop_record(heap));
}

nd_extent *nd_heap_add(nd_heap *heap, nd_segment_kind kind, void *base, size_t bytes) {
    nd_segment *segment = stock_records(heap) ? malloc(sizeof *segment) : NULL;
    if (!segment) return NULL;
    nd_extent *extent = pop_record(heap);
    *extent = (nd_extent){.block = {.data = base, .device = heap->device},
                          .capacity = bytes,
                          .segment = segment,
                          .taken = true,
                          .mapped = kind != ND_SEGMENT_RANGE};
    *segment = (nd_segment){.kind = kind, .base = base, .bytes = bytes, .first = extent};
    nd_ring_insert_after(&heap->segments, &segment->link);
    return extent;
}

void nd_heap_remove(nd_heap *heap, nd_segment *segment) {
    for (nd_extent *extent = segment->first; extent; extent = extent->above)
        push_record(heap, extent);
    nd_ring_remove(&segment->link);
    free(segment);
}

static size_t end_of_whole_pages(const nd_heap *heap, const nd_extent *extent) {
    return nd_size_floor(nd_extent_offset(extent) + extent->capacity, heap->page_bytes);
}

/* What the driver could have back, were the extent idle. */
static size_t returnable_bytes(const nd_heap *heap, const nd_extent *extent) {
    if (extent->segment->kind != ND_SEGMENT_RANGE)
        return extent->capacity == extent->segment->bytes ? extent->capacity : 0;
    return nd_size_excess(end_of_whole_pages(heap, extent),
                          nd_size_ceil(nd_extent_offset(extent), heap->page_bytes));
}

/* A pending extent counts in full, so merging two never pushes the cache past its limit at a time
 * when nothing can be evicted. So does a long stretch of the slab that was reserved at start. */
static size_t cached_bytes(const nd_heap *heap, const nd_extent *extent) {
    if (!extent->mapped) return 0;
    bool long_stretch =
        extent->segment->kind == ND_SEGMENT_SLAB && extent->capacity >= heap->slab_bytes;
    return extent->block.fence.timeline || long_stretch ? extent->capacity
                                                        : returnable_bytes(heap, extent);
}

static void mark_free(nd_heap *heap, nd_extent *extent) {
    extent->taken = false;
    if (!extent->mapped) {
        nd_ring_insert_after(&heap->unmapped, &extent->bin_link);
        return;
    }
    int bin = nd_class_of(extent->capacity);
    nd_ring_insert_after(&heap->bins[bin], &extent->bin_link);
    heap->filled_bins[bin / 64] |= UINT64_C(1) << bin % 64;
    size_t cached = cached_bytes(heap, extent);
    if (cached) nd_ring_insert_after(heap->by_age.previous, &extent->age_link);
    heap->cached += cached;
}

static void mark_taken(nd_heap *heap, nd_extent *extent) {
    extent->taken = true;
    nd_ring_remove(&extent->bin_link);
    if (!extent->mapped) return;
    int bin = nd_class_of(extent->capacity);
    if (nd_ring_empty(&heap->bins[bin])) heap->filled_bins[bin / 64] &= ~(UINT64_C(1) << bin % 64);
    size_t cached = cached_bytes(heap, extent);
    if (cached) nd_ring_remove(&extent->age_link);
    heap->cached -= cached;
}

/* Leaves a taken extent its first `bytes`, and returns the rest, taken too. */
static nd_extent *split(nd_heap *heap, nd_extent *lower, size_t bytes) {
    nd_extent *upper = pop_record(heap);
    *upper = *lower;
    upper->block.data = (char *)lower->block.data + bytes;
    upper->capacity -= bytes;
    upper->below = lower;
    if (upper->above) upper->above->below = upper;
    lower->above = upper;
    lower->capacity = bytes;
    return upper;
}

/* Both are taken, and if both are pending it is on one stream. */
static void absorb(nd_heap *heap, nd_extent *lower, nd_extent *upper) {
    nd_fence *fence = &lower->block.fence, other = upper->block.fence;
    if (!nd_fence_passed(other) &&
        (fence->timeline != other.timeline || fence->sequence < other.sequence))
        *fence = other;
    lower->capacity += upper->capacity;
    lower->above = upper->above;
    if (lower->above) lower->above->below = lower;
    push_record(heap, upper);
}

static bool can_merge(const nd_extent *extent, const nd_extent *neighbour) {
    if (!neighbour || neighbour->taken || neighbour->mapped != extent->mapped) return false;
    nd_fence fence = neighbour->block.fence;
    return extent->block.fence.timeline == (nd_fence_passed(fence) ? NULL : fence.timeline);
}

void nd_heap_put(nd_heap *heap, nd_extent *extent) {
    if (nd_fence_passed(extent->block.fence)) extent->block.fence = (nd_fence){0};
    while (can_merge(extent, extent->above)) {
        mark_taken(heap, extent->above);
        absorb(heap, extent, extent->above);
    }
    while (can_merge(extent, extent->below)) {
        nd_extent *lower = extent->below;
        mark_taken(heap, lower);
        if (!extent->block.fence.timeline) lower->block.fence = (nd_fence){0};
        absorb(heap, lower, extent);
        extent = lower;
    }
    mark_free(heap, extent);
}

void nd_heap_settle(nd_heap *heap) {
    nd_extent *passed = NULL;
    for (nd_ring *link = heap->by_age.previous; link != &heap->by_age;) {
        nd_extent *extent = ND_MEMBER(link, nd_extent, age_link);
        link = link->previous;
        if (!extent->block.fence.timeline || !nd_fence_passed(extent->block.fence)) continue;
        mark_taken(heap, extent);
        extent->next = passed;
        passed = extent;
    }
    for (nd_extent *next; passed; passed = next) {
        next = passed->next;
        nd_heap_put(heap, passed);
    }
}

/* Takes the part of a free extent that lies between two offsets in its segment. */
static nd_extent *take_part(nd_heap *heap, nd_extent *extent, size_t start, size_t end) {
    mark_taken(heap, extent);
    if (start > nd_extent_offset(extent)) {
        nd_extent *lower = extent;
        extent = split(heap, lower, start - nd_extent_offset(lower));
        mark_free(heap, lower);
    }
    size_t wanted = end - nd_extent_offset(extent);
    if (wanted < extent->capacity) mark_free(heap, split(heap, extent, wanted));
    return extent;
}

nd_extent *nd_heap_claim(nd_heap *heap, nd_window window, size_t bytes) {
    if (!stock_records(heap)) return NULL;
    size_t end = window.offset + bytes;
    nd_extent *first = NULL, **tail = &first;
    for (nd_extent *part = window.first; part && nd_extent_offset(part) < end; part = part->above) {
        part = take_part(heap, part, window.offset,
                         part->mapped ? end : nd_size_ceil(end, heap->page_bytes));
        *tail = part;
        tail = &part->next;
    }
    *tail = NULL;
    return first;
}

void nd_heap_join(nd_heap *heap, nd_extent *first, size_t bytes) {
    for (nd_extent *part = first->next, *next; part; part = next) {
        next = part->next;
        absorb(heap, first, part);
    }
    if (first->capacity == bytes || !stock_records(heap)) return;
    nd_extent *rest = split(heap, first, bytes);
    rest->block.fence = (nd_fence){0}; /* only new memory is ever claimed in excess */
    nd_heap_put(heap, rest);
}

void nd_heap_evict(nd_heap *heap, size_t bytes, nd_extent **chain) {
    for (nd_ring *link = heap->by_age.next; bytes > 0 && link != &heap->by_age;) {
        nd_extent *extent = ND_MEMBER(link, nd_extent, age_link);
        link = link->next;
        size_t evicted = extent->block.fence.timeline ? 0 : returnable_bytes(heap, extent);
        if (evicted == 0) continue;
        if (extent->segment->kind == ND_SEGMENT_RANGE) {
            if (!stock_records(heap)) return;
            if (bytes < evicted) evicted = nd_size_ceil(bytes, heap->page_bytes);
            size_t end = end_of_whole_pages(heap, extent);
            extent = take_part(heap, extent, end - evicted, end);
        } else {
            mark_taken(heap, extent);
        }
        extent->next = *chain;
        *chain = extent;
        bytes = nd_size_excess(bytes, evicted);
    }
}

static bool is_linked(const nd_ring *link) {
    return link->next->previous == link && link->previous->next == link;
}

static bool is_sound(const nd_heap *heap, const nd_extent *extent) {
    size_t unit = extent->mapped ? ND_BLOCK_ALIGNMENT : heap->page_bytes;
    if (extent->capacity == 0 || extent->capacity % unit || nd_extent_offset(extent) % unit)
        return false;
    if (extent->above && extent->above->below != extent) return false;
    if (extent->taken) return true;
    if (cached_bytes(heap, extent) && !is_linked(&extent->age_link)) return false;
    const nd_extent *above = extent->above;
    bool unmerged = above && !above->taken && above->mapped == extent->mapped &&
                    !above->block.fence.timeline && !extent->block.fence.timeline;
    return is_linked(&extent->bin_link) && !unmerged;
}

bool nd_heap_audit(const nd_heap *heap, size_t *mapped, size_t *taken) {
    size_t cached = 0;
    *mapped = *taken = 0;
    for (nd_ring *link = heap->segments.next; link != &heap->segments; link = link->next) {
        const nd_segment *segment = ND_MEMBER(link, nd_segment, link);
        size_t offset = 0;
        for (const nd_extent *extent = segment->first; extent; extent = extent->above) {
            if (nd_extent_offset(extent) != offset || !is_sound(heap, extent)) return false;
            offset += extent->capacity;
            if (extent->mapped) *mapped += extent->capacity;
            if (extent->taken)
                *taken += extent->capacity;
            else
                cached += cached_bytes(heap, extent);
        }
        if (offset != segment->bytes) return false;
    }
    return cached == heap->cached;
}
