/* Static functions here run under both of the space's locks, and drop the inner one around driver
 * calls. Only the holder of `driver_lock` changes `reserved`, so room that it has made stays made.
 */
#include "allocator/growth.h"
#include "allocator/thread_cache.h"
#include "provider.h"

#include <assert.h>

#if defined(ND_CHECK_INVARIANTS) || !defined(__OPTIMIZE__)
enum { CHECKING = true };
#else
enum { CHECKING = false };
#endif

/* Idle pages are unmapped rather than let `reserved` pass the peak demand by more than an eighth.
 * A program that needs only a few pages is left alone. */
enum { HEADROOM_DIVISOR = 8, FEW_PAGES = 32, FEW_PAGES_MAX_BYTES = 64 << 20 };

enum { LIVE_GRAIN = 64 << 10 };

static void give_to_driver(const nd_space *space, const nd_extent *extent) {
    const nd_services *services = space->services;
    const nd_device_vtable *driver = services->device;
    (extent->segment->kind == ND_SEGMENT_RANGE ? driver->pages_unmap : driver->free)(
        services->device_state, space->heap.device, extent->block.data, extent->capacity);
}

static void return_evicted(nd_space *space) {
    for (nd_extent *extent; (extent = space->evicted);) {
        space->evicted = extent->next;
        pthread_mutex_unlock(&space->lock);
        give_to_driver(space, extent);
        pthread_mutex_lock(&space->lock);
        space->driver_calls++;
        space->reserved -= extent->capacity;
        if (extent->segment->kind == ND_SEGMENT_RANGE) {
            extent->mapped = false;
            nd_heap_put(&space->heap, extent);
        } else {
            nd_heap_remove(&space->heap, extent->segment);
        }
    }
}

static void check_invariants(const nd_space *space) {
    size_t mapped, taken;
    bool sound = nd_heap_audit(&space->heap, &mapped, &taken);
    assert(sound && mapped == space->reserved && taken == space->lent);
    assert(space->reserved <= space->limits.limit);
    (void)sound;
}

static void enter(nd_space *space) {
    pthread_mutex_lock(&space->driver_lock);
    pthread_mutex_lock(&space->lock);
    return_evicted(space);
}

static void leave(nd_space *space) {
    nd_space_shrink(space, space->limits.cache_max);
    return_evicted(space);
    if (CHECKING) check_invariants(space);
    pthread_mutex_unlock(&space->lock);
    pthread_mutex_unlock(&space->driver_lock);
}

static void count_growth(nd_space *space, size_t bytes) {
    space->driver_calls++;
    space->reserved += bytes;
    space->peak_reserved = nd_size_max(space->peak_reserved, space->reserved);
}

/* Tries to get `bytes` under `ceiling`, and says whether they are at least under the limit. */
static bool make_room(nd_space *space, size_t bytes, size_t ceiling) {
    return_evicted(space);
    nd_heap_evict(&space->heap, nd_size_excess(space->reserved + bytes, ceiling), &space->evicted);
    return_evicted(space);
    return space->reserved + bytes <= space->limits.limit;
}

static nd_status add_segment(nd_space *space, nd_segment_kind kind, size_t bytes,
                             nd_extent **extent) {
    const nd_device_vtable *driver = space->services->device;
    void *state = space->services->device_state, *base = NULL;
    bool is_range = kind == ND_SEGMENT_RANGE;
    if (!is_range && !make_room(space, bytes, space->limits.limit)) return ND_ERROR_OUT_OF_MEMORY;
    pthread_mutex_unlock(&space->lock);
    nd_status status = (is_range ? driver->range_reserve
                                 : driver->allocate)(state, space->heap.device, bytes, &base);
    pthread_mutex_lock(&space->lock);
    if (status != ND_OK) return status;
    *extent = nd_heap_add(&space->heap, kind, base, bytes);
    if (!*extent) {
        pthread_mutex_unlock(&space->lock);
        (is_range ? driver->range_release : driver->free)(state, space->heap.device, base, bytes);
        pthread_mutex_lock(&space->lock);
        return nd_no_memory(space->services);
    }
    if (!is_range) count_growth(space, bytes);
    return ND_OK;
}

/* Twice the memory there can be, so that gaps between blocks seldom use the addresses up. */
static nd_status add_range(nd_space *space, size_t least) {
    size_t bytes =
        nd_size_max(least, 2 * nd_size_min(space->limits.limit, space->limits.total_bytes));
    nd_extent *range;
    ND_TRY(
        add_segment(space, ND_SEGMENT_RANGE, nd_size_ceil(bytes, space->heap.page_bytes), &range));
    nd_heap_put(&space->heap, range);
    return ND_OK;
}

static nd_status map_chain(nd_space *space, nd_extent *first) {
    const nd_services *services = space->services;
    for (nd_extent *part = first; part; part = part->next) {
        if (part->mapped) continue;
        pthread_mutex_unlock(&space->lock);
        nd_status status = services->device->pages_map(services->device_state, space->heap.device,
                                                       part->block.data, part->capacity);
        pthread_mutex_lock(&space->lock);
        if (status != ND_OK) return status;
        part->mapped = true;
        count_growth(space, part->capacity);
    }
    return ND_OK;
}

static nd_status map_window(nd_space *space, nd_window window, size_t bytes, size_t ceiling,
                            nd_extent **extent) {
    nd_extent *first = nd_heap_claim(&space->heap, window, bytes);
    if (!first) return nd_no_memory(space->services);
    nd_status status = make_room(space, window.unmapped, ceiling) ? map_chain(space, first)
                                                                  : ND_ERROR_OUT_OF_MEMORY;
    if (status == ND_OK) {
        nd_heap_join(&space->heap, first, bytes);
        *extent = first;
        return ND_OK;
    }
    for (nd_extent *next; first; first = next) {
        next = first->next;
        nd_heap_put(&space->heap, first);
    }
    return status;
}

static nd_status grow_range(nd_space *space, const nd_request *request, size_t ceiling,
                            nd_extent **extent) {
    nd_window window = nd_fit_window(&space->heap, request);
    if (!window.first) {
        ND_TRY(add_range(space, request->cut));
        window = nd_fit_window(&space->heap, request);
    }
    if (space->granted > 0 && space->reserved + window.unmapped > ceiling) {
        nd_thread_caches_drain(space);
        window = nd_fit_window(&space->heap, request);
    }
    return map_window(space, window, request->cut, ceiling, extent);
}

static bool suits_slab(const nd_space *space, const nd_request *request) {
    return request->cut <= space->heap.slab_bytes / 4;
}

/* Rounding up to the class lets nearby sizes share a block, but must not eat into the limit. */
static size_t segment_bytes(const nd_space *space, const nd_request *request) {
    if (suits_slab(space, request)) return space->heap.slab_bytes;
    bool rounds =
        request->most <= space->limits.limit / 16 && nd_space_caches(space, request->most);
    return rounds ? request->most : request->least;
}

static nd_status grow(nd_space *space, const nd_request *request, size_t ceiling,
                      nd_extent **extent) {
    if (!nd_space_caches(space, request->least))
        return add_segment(space, ND_SEGMENT_WHOLE, request->least, extent);
    if (space->heap.page_bytes) return grow_range(space, request, ceiling, extent);
    if (!suits_slab(space, request))
        return add_segment(space, ND_SEGMENT_WHOLE, segment_bytes(space, request), extent);
    ND_TRY(add_segment(space, ND_SEGMENT_SLAB, segment_bytes(space, request), extent));
    nd_heap_join(&space->heap, *extent, request->cut);
    return ND_OK;
}

/* A request that misses twice with nearly the same memory in use comes from a loop. */
static bool has_missed_before(nd_space *space, size_t bytes, size_t live) {
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t signature = (bytes * mixer + live / LIVE_GRAIN) * mixer;
    uint64_t *slot = &space->recent_misses[(signature >> 56) % ND_MISSES_REMEMBERED];
    bool seen = *slot == signature;
    *slot = signature;
    return seen;
}

/* How far `reserved` may go before idle pages are traded for new ones. */
static size_t choose_ceiling(const nd_space *space, size_t bytes, size_t live) {
    size_t page_bytes = space->heap.page_bytes, limit = space->limits.limit;
    size_t demand = nd_size_max(space->peak_demand, live + bytes);
    size_t few_pages = nd_size_min(FEW_PAGES * page_bytes, FEW_PAGES_MAX_BYTES);
    size_t target = nd_size_max(demand + demand / HEADROOM_DIVISOR, few_pages);
    return nd_size_min(limit, nd_size_max(target, space->reserved));
}

static nd_status obtain(nd_space *space, size_t bytes, const nd_timeline *stream,
                        nd_extent **extent) {
    nd_request request = nd_space_request(space, bytes, stream);
    if ((*extent = nd_space_reuse(space, &request))) return ND_OK;
    size_t live = space->lent - nd_thread_caches_total(space).held;
    if (live + request.least > space->limits.limit) return ND_ERROR_OUT_OF_MEMORY;
    nd_heap_settle(&space->heap);
    /* A loop would trade the same memory back and forth for ever, so it is given more instead. */
    bool frugal = space->heap.page_bytes && !has_missed_before(space, bytes, live);
    /* Placed around idle small blocks, a large one would leave scraps of pages when they go. */
    if (frugal && bytes > space->thread_block_max) nd_thread_caches_drain(space);
    size_t ceiling = frugal ? choose_ceiling(space, bytes, live) : space->limits.limit;
    nd_status status = grow(space, &request, ceiling, extent);
    /* Give back all that is idle and try again; then settle for a block that nothing rounds up. */
    for (int retry = 0; retry < 2 && status == ND_ERROR_OUT_OF_MEMORY; retry++) {
        nd_thread_caches_drain(space);
        if ((*extent = nd_space_reuse(space, &request))) return ND_OK;
        nd_space_shrink(space, 0);
        return_evicted(space);
        status = retry == 0 ? grow(space, &request, space->limits.limit, extent)
                            : add_segment(space, ND_SEGMENT_WHOLE, request.least, extent);
    }
    if (status == ND_OK) space->peak_demand = nd_size_max(space->peak_demand, live + bytes);
    return status;
}

nd_status nd_growth_allocate(nd_space *space, size_t bytes, const nd_timeline *stream,
                             nd_block **block, bool *missed) {
    if (bytes > nd_size_min(space->limits.limit, space->limits.total_bytes))
        return ND_ERROR_OUT_OF_MEMORY;
    enter(space);
    uint64_t calls_before = space->driver_calls;
    nd_extent *extent = NULL;
    nd_status status = obtain(space, bytes, stream, &extent);
    if (status == ND_OK) {
        *missed = space->driver_calls != calls_before;
        (*(*missed ? &space->misses : &space->hits))++;
        *block = nd_space_lend(space, extent, bytes);
    }
    leave(space);
    return status;
}

static nd_extent *find_unmapped(const nd_heap *heap, size_t bytes) {
    for (nd_ring *link = heap->unmapped.next; link != &heap->unmapped; link = link->next) {
        nd_extent *extent = ND_MEMBER(link, nd_extent, bin_link);
        if (extent->capacity >= bytes) return extent;
    }
    return NULL;
}

/* Puts new memory straight in the cache: pages where there are any, else a segment of `kind`. */
static nd_status stock(nd_space *space, nd_segment_kind kind, size_t bytes) {
    nd_extent *extent;
    if (space->heap.page_bytes) {
        if (!find_unmapped(&space->heap, bytes)) ND_TRY(add_range(space, bytes));
        nd_extent *gap = find_unmapped(&space->heap, bytes);
        if (!gap) return ND_ERROR_OUT_OF_MEMORY;
        ND_TRY(map_window(space, (nd_window){gap, nd_extent_offset(gap), bytes}, bytes,
                          space->limits.limit, &extent));
    } else {
        ND_TRY(add_segment(space, kind, bytes, &extent));
    }
    nd_heap_put(&space->heap, extent);
    return ND_OK;
}

nd_status nd_growth_reserve(nd_space *space, size_t bytes) {
    size_t unit = nd_size_max(space->heap.page_bytes, ND_BLOCK_ALIGNMENT);
    bytes = nd_size_min(nd_size_ceil(bytes, unit), nd_size_floor(space->limits.cache_max, unit));
    if (bytes == 0) return ND_OK;
    enter(space);
    nd_status status = stock(space, ND_SEGMENT_SLAB, bytes);
    leave(space);
    return status;
}

bool nd_growth_preallocate(nd_space *space, size_t bytes, size_t count) {
    nd_request request = nd_space_request(space, bytes, NULL);
    size_t page_bytes = space->heap.page_bytes;
    size_t more =
        page_bytes ? nd_size_ceil(request.cut, page_bytes) : segment_bytes(space, &request);
    enter(space);
    bool wanted =
        space->heap.cached + nd_thread_caches_total(space).held < space->limits.cache_max / 10 &&
        nd_fit_count(&space->heap, &request) < count;
    bool has_room = space->heap.cached + space->granted + more <= space->limits.cache_max &&
                    space->reserved + more <= space->limits.limit;
    bool added = wanted && has_room &&
                 stock(space, suits_slab(space, &request) ? ND_SEGMENT_SLAB : ND_SEGMENT_WHOLE,
                       more) == ND_OK;
    leave(space);
    return added;
}

void nd_growth_return_evicted(nd_space *space) {
    enter(space);
    leave(space);
}

/* Unmaps each stretch of mapped extents, which starts and ends on a page, by one call. */
static void release_range(const nd_space *space, const nd_segment *range) {
    const nd_device_vtable *driver = space->services->device;
    void *state = space->services->device_state;
    size_t stretch = 0;
    for (const nd_extent *extent = range->first; extent; extent = extent->above) {
        stretch = extent->mapped ? stretch + extent->capacity : 0;
        if (stretch == 0 || (extent->above && extent->above->mapped)) continue;
        driver->pages_unmap(state, space->heap.device,
                            (char *)extent->block.data + extent->capacity - stretch, stretch);
    }
    driver->range_release(state, space->heap.device, range->base, range->bytes);
}

void nd_growth_close(nd_space *space) {
    const nd_services *services = space->services;
    nd_thread_caches_close(space);
    for (nd_ring *link = space->heap.segments.next; link != &space->heap.segments;) {
        nd_segment *segment = ND_MEMBER(link, nd_segment, link);
        link = link->next;
        if (segment->kind == ND_SEGMENT_RANGE)
            release_range(space, segment);
        else
            services->device->free(services->device_state, space->heap.device, segment->base,
                                   segment->bytes);
        nd_heap_remove(&space->heap, segment);
    }
    nd_heap_destroy(&space->heap);
    pthread_mutex_destroy(&space->lock);
    pthread_mutex_destroy(&space->driver_lock);
}
