#include "interrupts.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};
enum { ENDINGS = sizeof endings / sizeof *endings, HELD = 1 << ENDINGS };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holders;
static struct sigaction displaced[ENDINGS];
static unsigned taken;
static atomic_uint fatal; /* a bit for each signal that has no handler */
static atomic_uint state; /* HELD, and a bit for each signal that waits */

static void put_off(int number) {
    int kept = errno;
    for (int i = 0; i < ENDINGS; i++)
        if (endings[i] == number && !(atomic_fetch_or(&state, 1U << i) & HELD))
            kill(getpid(), number); /* it came just as the hold ended */
    errno = kept;
}

static void take_signals(void) {
    const struct sigaction ours = {.sa_handler = put_off,
                                   .sa_flags = (int)(SA_RESTART | SA_RESETHAND | SA_ONSTACK)};
    state = HELD;
    fatal = taken = 0;
    for (int i = 0; i < ENDINGS; i++) {
        struct sigaction *old = &displaced[i];
        if (sigaction(endings[i], NULL, old) != 0 || old->sa_handler == SIG_IGN) continue;
        /* The first process of a container is not ended by a signal that it has no handler for. */
        if (old->sa_handler == SIG_DFL && getpid() == 1) continue;
        if (old->sa_handler == SIG_DFL)
            fatal |= 1U << i;
        else if (!((unsigned)old->sa_flags & SA_RESETHAND))
            continue;
        if (sigaction(endings[i], &ours, NULL) == 0) taken |= 1U << i;
    }
}

/* Returns the signals that wait. A handler that the host has set meanwhile stays. */
static unsigned give_signals_back(void) {
    for (int i = 0; i < ENDINGS; i++) {
        struct sigaction now;
        if ((taken >> i & 1) && sigaction(endings[i], NULL, &now) == 0 &&
            (now.sa_handler == put_off || now.sa_handler == SIG_DFL))
            sigaction(endings[i], &displaced[i], NULL);
    }
    return atomic_exchange(&state, 0);
}

static void before_fork(void) { pthread_mutex_lock(&lock); }

static void in_parent(void) { pthread_mutex_unlock(&lock); }

static void in_child(void) {
    if (holders > 0) give_signals_back();
    holders = 0;
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

void nd_interrupts_hold(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    if (holders++ == 0) take_signals();
    pthread_mutex_unlock(&lock);
}

void nd_interrupts_release(void) {
    pthread_mutex_lock(&lock);
    unsigned waiting = --holders == 0 ? give_signals_back() : 0, deadly = waiting & fatal;
    /* With the lock held, no other thread names a file before the process ends. */
    for (int i = 0; i < ENDINGS; i++)
        if (deadly >> i & 1) kill(getpid(), endings[i]);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < ENDINGS; i++)
        if ((waiting & ~deadly) >> i & 1) kill(getpid(), endings[i]);
}

bool nd_interrupts_will_end_process(void) { return (state & fatal) != 0; }
