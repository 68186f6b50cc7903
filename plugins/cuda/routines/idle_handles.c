#include "idle_handles.h"

#include "driver.h"

#include <pthread.h>

/* A context of ndrt has up to three, and each holds some tens of MiB of its device. */
enum { MOST_FOR_A_DEVICE = 16, MOST_IN_ALL = 8 * MOST_FOR_A_DEVICE };

/* A context's id is never used again, so a handle from before a reset of its GPU is never taken. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct idle_handle {
    unsigned long long context_id;
    nd_handle_kind kind;
    void *handle;
} idle[MOST_IN_ALL];
static int idle_count;

void *nd_idle_handle_take(nd_handle_kind kind) {
    unsigned long long id = 0;
    if (nd_cu.cuCtxGetId(NULL, &id) != CUDA_SUCCESS) return NULL;
    void *handle = NULL;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < idle_count && !handle; i++) {
        if (idle[i].context_id != id || idle[i].kind != kind) continue;
        handle = idle[i].handle;
        idle[i] = idle[--idle_count];
    }
    pthread_mutex_unlock(&lock);
    return handle;
}

bool nd_idle_handle_keep(nd_handle_kind kind, void *handle) {
    unsigned long long id = 0;
    if (nd_cu.cuCtxGetId(NULL, &id) != CUDA_SUCCESS) return false;
    pthread_mutex_lock(&lock);
    int of_device = 0;
    for (int i = 0; i < idle_count; i++) of_device += idle[i].context_id == id;
    bool has_room = of_device < MOST_FOR_A_DEVICE && idle_count < MOST_IN_ALL;
    if (has_room) idle[idle_count++] = (struct idle_handle){id, kind, handle};
    pthread_mutex_unlock(&lock);
    return has_room;
}
