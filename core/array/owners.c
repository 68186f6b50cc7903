#include "owners.h"

#include "handle.h"

#include <stdlib.h>

_Static_assert(sizeof(nd_array) <= ND_MAX_HANDLE_BYTES, "the last handle of a slot must fit in it");

void nd_owners_init(nd_owners *owners) {
    for (size_t i = 0; i < ND_COUNT(owners->shards); i++) {
        nd_owner_shard *shard = &owners->shards[i];
        *shard = (nd_owner_shard){0};
        nd_list_init(&shard->root.handles);
        nd_list_init(&shard->retained.handles);
    }
}

static inline nd_owner_shard *lock_own_shard(nd_owners *owners) {
    uint64_t thread = nd_thread_id();
    nd_owner_shard *shard = &owners->shards[thread % ND_COUNT(owners->shards)];
    nd_lock_take(&shard->lock);
    shard->holder = thread;
    return shard;
}

nd_owner_shard *nd_owners_lock_shard(nd_owners *owners) { return lock_own_shard(owners); }

/* The list entry of the calling thread's innermost scope; it holds NULL if there is none. */
static nd_scope **innermost(nd_owner_shard *shard) {
    nd_scope **entry = &shard->open;
    while (*entry && (*entry)->thread != shard->holder) entry = &(*entry)->next;
    return entry;
}

static nd_scope *current_scope(nd_owner_shard *shard) {
    nd_scope *scope = *innermost(shard);
    return scope ? scope : &shard->root;
}

static void join(nd_scope *scope, nd_array *array) {
    array->ownership.scope = scope;
    nd_list_append(&scope->handles, &array->ownership.link);
}

nd_array *nd_owners_make_handle(nd_owners *owners, bool retained) {
    nd_owner_shard *shard = lock_own_shard(owners);
    nd_array *array = nd_slot_take(&shard->slots);
    if (array) {
        array->stamp = (nd_stamp)array;
        array->ownership.shard = shard;
        join(retained ? &shard->retained : current_scope(shard), array);
    }
    nd_lock_give(&shard->lock);
    return array;
}

static inline void release_handle(nd_array *array, nd_handle_end end) {
    nd_runtime *rt = array->rt;
    nd_view view = array->view;
    nd_owner_shard *shard = array->ownership.shard;
    nd_lock_take(&shard->lock);
    nd_list_remove(&array->ownership.link);
    nd_slot_give(&shard->slots, &array->stamp, end);
    nd_lock_give(&shard->lock);
    nd_shape_release(view.shape);
    rt->release_buffer(view.buffer); /* last: it may end the runtime */
}

void nd_release(nd_array *array) {
    if (array && nd_array_check_live("release", array) == ND_OK &&
        !nd_engine_forked(&array->rt->engine))
        release_handle(array, ND_END_RELEASE);
}

static void visit_scope(const nd_scope *scope, nd_handle_visitor visit, bool retained) {
    for (nd_link *link = scope->handles.next; link != &scope->handles; link = link->next)
        visit(ND_CONTAINER(link, nd_array, ownership.link), retained);
}

void nd_owners_visit(nd_owners *owners, nd_handle_visitor visit) {
    for (size_t i = 0; i < ND_COUNT(owners->shards); i++) {
        nd_owner_shard *shard = &owners->shards[i];
        nd_lock_take(&shard->lock);
        for (const nd_scope *scope = shard->open; scope; scope = scope->next)
            visit_scope(scope, visit, false);
        visit_scope(&shard->root, visit, false);
        visit_scope(&shard->retained, visit, true);
        nd_lock_give(&shard->lock);
    }
}

/* No other thread may release these handles now, so the list can be read without the lock. */
static void release_handles(nd_scope *scope, nd_handle_end end) {
    while (!nd_list_empty(&scope->handles))
        release_handle(ND_CONTAINER(scope->handles.next, nd_array, ownership.link), end);
}

void nd_owners_close(nd_owners *owners) {
    for (size_t i = 0; i < ND_COUNT(owners->shards); i++) {
        nd_owner_shard *shard = &owners->shards[i];
        while (shard->open) {
            nd_scope *scope = shard->open;
            shard->open = scope->next;
            release_handles(scope, ND_END_CLOSE);
            free(scope);
        }
        release_handles(&shard->root, ND_END_CLOSE);
    }
}

void nd_owners_finish(nd_owners *owners) {
    for (size_t i = 0; i < ND_COUNT(owners->shards); i++) nd_slots_finish(&owners->shards[i].slots);
}

nd_status nd_scope_begin(nd_runtime *rt) {
    ND_TRY(nd_runtime_check("scope_begin", rt));
    nd_scope *scope = malloc(sizeof *scope);
    if (!scope) return nd_fail_in("scope_begin", nd_fail_no_memory());
    nd_owner_shard *shard = lock_own_shard(&rt->owners);
    *scope =
        (nd_scope){.thread = shard->holder, .outer = current_scope(shard), .next = shard->open};
    nd_list_init(&scope->handles);
    shard->open = scope;
    nd_lock_give(&shard->lock);
    return ND_OK;
}

nd_status nd_scope_end(nd_runtime *rt) {
    ND_TRY(nd_runtime_check_open("scope_end", rt));
    if (nd_engine_forked(&rt->engine)) return nd_runtime_check("scope_end", rt);
    nd_owner_shard *shard = lock_own_shard(&rt->owners);
    nd_scope **entry = innermost(shard);
    nd_scope *scope = *entry;
    if (scope) *entry = scope->next;
    nd_lock_give(&shard->lock);
    if (!scope) return nd_fail(ND_ERROR_ARGUMENT, "scope_end: this thread has no open scope");
    release_handles(scope, ND_END_SCOPE);
    free(scope);
    return ND_OK;
}

nd_array *nd_keep(nd_array *array) {
    if (nd_array_check("keep", array) != ND_OK) return NULL;
    nd_owner_shard *shard = array->ownership.shard;
    nd_lock_take(&shard->lock);
    nd_scope *outer = array->ownership.scope->outer;
    if (outer) {
        nd_list_remove(&array->ownership.link);
        join(outer, array);
    }
    nd_lock_give(&shard->lock);
    return array;
}
