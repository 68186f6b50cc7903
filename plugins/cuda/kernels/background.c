#include "background.h"

#include "compiler.h"
#include "provider.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NVRTC recurses deeply, and a thread's default stack is small on some systems. */
enum { STACK_BYTES = 16 << 20 };

/* What the threads of all runtimes share. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int running, forks; /* jobs that have begun, and forks that wait for them */
    bool exiting, is_watched;
    atomic_bool is_warm, is_child; /* a child has no such threads, and leaves the rest alone */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static bool begin_job(void) {
    pthread_mutex_lock(&process.lock);
    while (process.forks > 0) pthread_cond_wait(&process.changed, &process.lock);
    bool allowed = !process.exiting;
    process.running += allowed;
    pthread_mutex_unlock(&process.lock);
    return allowed;
}

static void end_job(void) {
    pthread_mutex_lock(&process.lock);
    process.running--;
    pthread_cond_broadcast(&process.changed);
    pthread_mutex_unlock(&process.lock);
}

static void before_exit(void) {
    if (process.is_child) return;
    pthread_mutex_lock(&process.lock);
    process.exiting = true;
    while (process.running > 0) pthread_cond_wait(&process.changed, &process.lock);
    pthread_mutex_unlock(&process.lock);
}

static void before_main_thread_ends(void *unused) {
    (void)unused;
    before_exit();
}

/* glibc's way to add a destructor of a thread-local object; other C libraries lack it. */
__attribute__((weak)) int
add_thread_destructor(void (*destructor)(void *), void *object,
                      void *in_library) __asm__("__cxa_thread_atexit_impl");

/* A static object that NVRTC made during a job would be destroyed before our exit handler ran. The
 * exiting thread's own destructors run earlier than any handler, and the main thread ends only at
 * exit. */
static void watch_main_thread(void) {
    static _Thread_local bool has_looked;
    if (has_looked) return;
    has_looked = true;
    if (add_thread_destructor && syscall(SYS_gettid) == getpid())
        (void)add_thread_destructor(before_main_thread_ends, NULL, &process);
}

static void before_fork(void) {
    if (process.is_child) return;
    pthread_mutex_lock(&process.lock);
    process.forks++;
    while (process.running > 0) pthread_cond_wait(&process.changed, &process.lock);
    pthread_mutex_unlock(&process.lock);
}

static void resume_in_parent(void) {
    if (process.is_child) return;
    pthread_mutex_lock(&process.lock);
    process.forks--;
    pthread_cond_broadcast(&process.changed);
    pthread_mutex_unlock(&process.lock);
}

static void note_child(void) { process.is_child = true; }

static void watch_process(void) {
    process.is_watched =
        pthread_atfork(before_fork, resume_in_parent, note_child) == 0 && atexit(before_exit) == 0;
}

/* Exit handlers run last first, so ours is added after NVRTC's static objects have added theirs. */
nd_status nd_background_warm_up(const nd_services *services) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (process.is_warm) return ND_OK;
    ND_TRY(nd_compiler_warm_up(services));
    pthread_once(&once, watch_process);
    if (!process.is_watched) return nd_no_memory(services);
    process.is_warm = true;
    return ND_OK;
}

static void *serve(void *state) {
    nd_background *self = state;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        if (self->count == 0) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        void *job = self->jobs[self->first];
        pthread_mutex_unlock(&self->lock);
        if (!begin_job()) return NULL;
        self->run(job);
        end_job();
        pthread_mutex_lock(&self->lock);
        self->first = (self->first + 1) % ND_BACKGROUND_JOBS;
        self->count--;
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* The thread takes none of the host's signals. */
static bool start(nd_background *self) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    self->started = pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0 &&
                    pthread_create(&self->thread, &attributes, serve, self) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return self->started;
}

void nd_background_init(nd_background *background, void (*run)(void *job)) {
    watch_main_thread();
    *background = (nd_background){
        .run = run, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

void nd_background_finish(nd_background *background) {
    if (process.is_child) return;
    pthread_mutex_lock(&background->lock);
    background->stopping = true;
    pthread_cond_signal(&background->changed);
    pthread_mutex_unlock(&background->lock);
    if (background->started) pthread_join(background->thread, NULL);
    pthread_cond_destroy(&background->changed);
    pthread_mutex_destroy(&background->lock);
}

bool nd_background_submit(nd_background *background, void *job) {
    if (!process.is_warm || process.is_child) return false;
    watch_main_thread();
    pthread_mutex_lock(&background->lock);
    bool taken =
        background->count < ND_BACKGROUND_JOBS && (background->started || start(background));
    if (taken) {
        background->jobs[(background->first + background->count++) % ND_BACKGROUND_JOBS] = job;
        pthread_cond_signal(&background->changed);
    }
    pthread_mutex_unlock(&background->lock);
    return taken;
}

size_t nd_background_pending(nd_background *background) {
    pthread_mutex_lock(&background->lock);
    size_t count = background->count;
    pthread_mutex_unlock(&background->lock);
    return count;
}
