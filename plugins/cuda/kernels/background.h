/* A thread that compiles while its runtime goes on. It makes no CUDA call. Exit and fork wait for
 * the job that it has begun, because neither is safe while NVRTC runs. */
#ifndef ND_CUDA_BACKGROUND_H
#define ND_CUDA_BACKGROUND_H

#include <nd/plugin/module.h>
#include <pthread.h>

enum { ND_BACKGROUND_JOBS = 256 };

typedef struct nd_background {
    void (*run)(void *job);
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool started, stopping;
    size_t first, count; /* in `jobs`, which is a ring; the first may be running */
    void *jobs[ND_BACKGROUND_JOBS];
} nd_background;

/* Until this has succeeded in the process, no job is taken. It compiles, the first time. */
nd_status nd_background_warm_up(const nd_services *services);

void nd_background_init(nd_background *background, void (*run)(void *job));

/* Waits for the job that has begun, and forgets the others. */
void nd_background_finish(nd_background *background);

/* These two are thread-safe. False if the job is not taken, as when too many are waiting. */
bool nd_background_submit(nd_background *background, void *job);
size_t nd_background_pending(nd_background *background);

#endif
