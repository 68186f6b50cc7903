#include "openblas_buffers.h"

#include "imports.h"

#include <stdatomic.h>

enum {
    MOST_BUFFERS = 256,
    FOR_OWN_THREAD = 2 /* the purpose that its threads state, which keep their buffers */
};

typedef struct entry {
    _Alignas(128) atomic_bool is_taken;
    void *_Atomic buffer; /* set once */
} entry;

static entry entries[MOST_BUFFERS];
static _Thread_local int last_taken;

/* Set before any call is redirected. */
static atomic_int entry_count;
static void *(*_Atomic library_take)(int purpose);
static void (*_Atomic library_give_back)(void *buffer);

static bool try_take(entry *self) {
    return !atomic_load_explicit(&self->is_taken, memory_order_relaxed) &&
           !atomic_exchange_explicit(&self->is_taken, true, memory_order_acquire);
}

static void *take(int purpose) {
    if (purpose == FOR_OWN_THREAD) return library_take(purpose);
    int index = last_taken;
    if (!try_take(&entries[index])) {
        for (index = 0; index < entry_count && !try_take(&entries[index]);) index++;
        if (index == entry_count) return library_take(purpose);
        last_taken = index;
    }
    entry *own = &entries[index];
    if (!own->buffer) own->buffer = library_take(purpose);
    void *buffer = own->buffer;
    if (!buffer) own->is_taken = false;
    return buffer;
}

static void give_back(void *buffer) {
    int index = last_taken;
    if (entries[index].buffer != buffer)
        for (index = 0; index < entry_count && entries[index].buffer != buffer;) index++;
    if (buffer && index < entry_count)
        atomic_store_explicit(&entries[index].is_taken, false, memory_order_release);
    else
        library_give_back(buffer);
}

/* A build that keeps buffers for each thread needs no cache, and unmaps them as the thread ends.
 * Giving back is redirected first, since it passes on what it does not know. */
bool nd_openblas_cache_buffers(void *handle, int count) {
    nd_host_function own_take = nd_find_function(handle, "blas_memory_alloc");
    nd_host_function own_give_back = nd_find_function(handle, "blas_memory_free");
    if (entry_count || !own_take || !own_give_back ||
        nd_library_imports(own_take, "pthread_getspecific"))
        return false;
    library_take = (void *(*)(int))own_take;
    library_give_back = (void (*)(void *))own_give_back;
    entry_count = count < MOST_BUFFERS ? count : MOST_BUFFERS;
    if (nd_library_redirect(own_take, "blas_memory_free", (nd_host_function)give_back))
        return nd_library_redirect(own_take, "blas_memory_alloc", (nd_host_function)take);
    entry_count = 0;
    return false;
}
