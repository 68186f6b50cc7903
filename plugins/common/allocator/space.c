#include "allocator/space.h"
#include "allocator/growth.h"
#include "allocator/thread_cache.h"

enum { SLAB_MAX = 2 << 20, THREAD_CACHE_MAX = 32 << 20 };

static size_t largest_class_within(size_t bytes) {
    return bytes < ND_BLOCK_ALIGNMENT ? 0 : nd_class_bytes(nd_class_of(bytes + 1) - 1);
}

void nd_space_init(nd_space *space, const nd_services *services, int device,
                   nd_space_limits limits) {
    limits.cache_max = nd_size_min(limits.cache_max, limits.limit);
    limits.block_max =
        nd_size_floor(nd_size_min(limits.block_max, limits.cache_max), ND_BLOCK_ALIGNMENT);
    /* Pages, slabs and thread caches must all be small beside the limits. */
    bool paged = limits.page_bytes <= nd_size_min(limits.cache_max, limits.limit / 4);
    size_t slab_bytes = nd_size_min(SLAB_MAX, nd_size_min(limits.cache_max / 4, limits.limit / 32));
    size_t thread_block_max = nd_size_min(nd_class_bytes(ND_THREAD_CLASSES - 1),
                                          nd_size_min(limits.block_max, limits.cache_max / 16));
    *space = (nd_space){
        .services = services,
        .limits = limits,
        .thread_block_max = largest_class_within(thread_block_max),
        .thread_cache_max = nd_size_min(THREAD_CACHE_MAX, limits.cache_max / 4),
        .driver_lock = PTHREAD_MUTEX_INITIALIZER,
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
#else
        .lock = PTHREAD_MUTEX_INITIALIZER,
#endif
    };
    nd_ring_init(&space->thread_caches);
    nd_heap_init(&space->heap, device, paged ? limits.page_bytes : 0,
                 nd_size_floor(slab_bytes, ND_BLOCK_ALIGNMENT));
}

nd_request nd_space_request(const nd_space *space, size_t bytes, const nd_timeline *stream) {
    size_t least = nd_size_ceil(bytes, ND_BLOCK_ALIGNMENT),
           most = nd_class_bytes(nd_class_of(bytes));
    return (nd_request){least, most, bytes <= space->thread_block_max ? most : least, stream};
}

void nd_space_shrink(nd_space *space, size_t keep_bytes) {
    if (space->heap.cached + space->granted <= keep_bytes) return;
    nd_thread_caches_drain(space);
    nd_heap_settle(&space->heap);
    nd_heap_evict(&space->heap, nd_size_excess(space->heap.cached, keep_bytes), &space->evicted);
}

static nd_extent *take(nd_heap *heap, nd_window window, const nd_request *request) {
    size_t bytes =
        window.first->segment->kind == ND_SEGMENT_WHOLE ? window.first->capacity : request->cut;
    nd_extent *extent = nd_heap_claim(heap, window, bytes);
    if (extent) nd_heap_join(heap, extent, bytes);
    return extent;
}

nd_extent *nd_space_reuse(nd_space *space, const nd_request *request) {
    if (!nd_space_caches(space, request->least)) return NULL;
    nd_heap *heap = &space->heap;
    nd_extent *extent = nd_fit_extent(heap, request);
    if (extent) return take(heap, (nd_window){extent, nd_extent_offset(extent), 0}, request);
    nd_heap_settle(heap);
    nd_window window = nd_fit_window(heap, request);
    if (window.unmapped == 0) extent = take(heap, window, request);
    nd_space_shrink(space, space->limits.cache_max); /* settling may have completed idle pages */
    return extent;
}

nd_block *nd_space_lend(nd_space *space, nd_extent *extent, size_t bytes) {
    int size_class = nd_class_of(extent->capacity);
    bool suits_threads = extent->capacity <= space->thread_block_max &&
                         extent->capacity == nd_class_bytes(size_class);
    extent->size_class = suits_threads ? size_class : ND_NO_CLASS;
    extent->block.bytes = bytes;
    space->lent += extent->capacity;
    space->peak_lent = nd_size_max(space->peak_lent, space->lent);
    space->peak_demand =
        nd_size_max(space->peak_demand, nd_size_excess(space->lent, space->granted));
    return &extent->block;
}

nd_block *nd_space_allocate_cached(nd_space *space, size_t bytes, const nd_timeline *stream) {
    if (!nd_space_caches(space, bytes)) return NULL;
    nd_request request = nd_space_request(space, bytes, stream);
    pthread_mutex_lock(&space->lock);
    nd_extent *extent = nd_space_reuse(space, &request);
    nd_block *block = extent ? nd_space_lend(space, extent, bytes) : NULL;
    space->hits += block != NULL;
    pthread_mutex_unlock(&space->lock);
    return block;
}

static bool release_to_heap(nd_space *space, nd_extent *extent) {
    bool pending = !nd_fence_passed(extent->block.fence);
    if (extent->segment->kind == ND_SEGMENT_WHOLE && !nd_space_caches(space, extent->capacity)) {
        if (pending) return false;
        space->lent -= extent->capacity;
        extent->next = space->evicted;
        space->evicted = extent;
        return true;
    }
    if (pending) {
        size_t others_max = nd_size_excess(space->limits.cache_max, extent->capacity);
        nd_space_shrink(space, others_max);
        if (space->heap.cached + space->granted > others_max) return false;
    }
    space->lent -= extent->capacity;
    nd_heap_put(&space->heap, extent);
    return true;
}

bool nd_space_release(nd_space *space, nd_extent *extent) {
    nd_thread_cache *cache = extent->size_class == ND_NO_CLASS ? NULL : nd_thread_cache_open(space);
    pthread_mutex_lock(&space->lock);
    const nd_extent *evicted_before = space->evicted;
    bool released =
        (cache && nd_thread_cache_admit(space, cache, extent)) || release_to_heap(space, extent);
    nd_space_shrink(space, space->limits.cache_max);
    bool has_evicted = space->evicted != evicted_before;
    pthread_mutex_unlock(&space->lock);
    if (has_evicted) nd_growth_return_evicted(space);
    return released;
}

void nd_space_trim(nd_space *space, size_t keep_bytes) {
    pthread_mutex_lock(&space->lock);
    nd_space_shrink(space, keep_bytes);
    space->peak_demand = nd_size_min(space->peak_demand, space->lent + space->heap.cached);
    pthread_mutex_unlock(&space->lock);
    nd_growth_return_evicted(space);
}

void nd_space_get_counters(nd_space *space, nd_memory_counters *counters) {
    pthread_mutex_lock(&space->lock);
    nd_thread_totals threads = nd_thread_caches_total(space);
    *counters = (nd_memory_counters){
        .size = sizeof *counters,
        .hits = space->hits + threads.hits,
        .misses = space->misses,
        .driver_calls = space->driver_calls,
        .live = space->lent - threads.held,
        .cached = space->heap.cached + threads.held,
        .reserved = space->reserved,
        .peak_live = space->peak_lent,
        .peak_reserved = space->peak_reserved,
        .limit = space->limits.limit,
    };
    pthread_mutex_unlock(&space->lock);
}
