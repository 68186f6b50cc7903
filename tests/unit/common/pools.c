/* The context pools, over a factory that only counts. */
#include "contexts/pools.h"
#include "rig.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_CONTEXTS = 64, WAITERS = 5 };

static struct {
    rig *rig;
    const nd_provider *provider;
    const nd_contexts_vtable *table;
    void *pool;
    nd_context contexts[MOST_CONTEXTS];
    int uses[MOST_CONTEXTS]; /* plain, so that TSan sees two holders at once */
    atomic_int attempts, made, failures, served;
    int failing_attempt;
    void (*while_making)(void);
} s;

static nd_status make_context(nd_context_factory *factory, int device, nd_context **context) {
    (void)factory;
    if (++s.attempts == s.failing_attempt) return ND_ERROR_DEVICE;
    if (s.while_making) s.while_making();
    *context = &s.contexts[s.made++ % MOST_CONTEXTS];
    (*context)->device = device;
    return ND_OK;
}

static nd_context_factory factory = {sizeof factory, make_context};

static void begin(const nd_provider *provider, const char *settings) {
    memset(&s, 0, sizeof s);
    s.rig = rig_open(settings);
    s.provider = provider;
    s.table = provider->vtable;
    require(provider->open(&s.rig->services, &s.pool) == ND_OK);
}

static void end(void) {
    s.provider->close(s.pool);
    rig_close(s.rig);
    assert_int_equal(s.failures, 0);
}

static nd_status try_lease(nd_context **context) {
    return s.table->lease(s.pool, &factory, 0, NULL, context);
}

static nd_context *lease(int device, nd_context *preferred) {
    nd_context *context = NULL;
    s.failures += s.table->lease(s.pool, &factory, device, preferred, &context) != ND_OK;
    return context;
}

static nd_context *release(nd_context *context) {
    if (context) s.table->release(s.pool, context);
    return context;
}

static void starts_at_size_grows_to_max_then_times_out(void **state) {
    (void)state;
    begin(&nd_limited_pool, "contexts.size=3 contexts.max=4 contexts.timeout=1000000");
    assert_int_equal(s.made, 0);
    nd_context *last = NULL, *none;
    for (int i = 1; i <= 4; i++) {
        last = lease(0, last);
        assert_int_equal(s.made, i <= 3 ? 3 : 4);
    }
    assert_int_equal(try_lease(&none), ND_ERROR_TIMEOUT);
    assert_non_null(strstr(rig_error(), "all 4 of device 0 are held"));
    assert_int_equal(lease(1, NULL)->device, 1);
    release(last);
    assert_ptr_equal(lease(0, NULL), last);
    end();
}

static void keeps_a_preference_and_spreads_newcomers(void **state) {
    (void)state;
    begin(&nd_limited_pool, "contexts.size=4 contexts.max=4");
    for (int i = 0; i < 4; i++) s.uses[release(lease(0, NULL)) - s.contexts]++;
    for (int i = 0; i < 4; i++) {
        assert_int_equal(s.uses[i], 1);
        assert_ptr_equal(release(lease(0, &s.contexts[3 - i])), &s.contexts[3 - i]);
    }
    end();
}

static void a_failed_creation_costs_no_place(void **state) {
    (void)state;
    for (int attempt = 1; attempt <= 3; attempt++) {
        begin(&nd_limited_pool, "contexts.size=2 contexts.max=3 contexts.timeout=0");
        s.failing_attempt = attempt;
        nd_context *context;
        int leased = 0;
        for (int i = 0; i < 5; i++) leased += try_lease(&context) == ND_OK;
        assert_int_equal(leased, 3);
        end();
    }
}

static void abandon(void) { s.table->abandon(s.pool); }

static void no_lock_is_held_while_a_context_is_made(void **state) {
    (void)state;
    begin(&nd_limited_pool, "");
    s.while_making = abandon;
    nd_context *context = release(lease(0, NULL));
    assert_int_equal(try_lease(&context), ND_ERROR_DEVICE_LOST);
    end();
}

typedef struct waiter {
    pthread_t thread;
    atomic_int id;
    nd_status status;
    int place;
} waiter;

static void *wait_in_line(void *argument) {
    waiter *w = argument;
    nd_context *context = NULL;
    w->id = (pid_t)syscall(SYS_gettid);
    w->status = try_lease(&context);
    w->place = s.served++;
    release(context);
    return NULL;
}

static bool sleeps(int id) {
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);
    FILE *file = fopen(path, "r");
    bool asleep = file && fgets(line, sizeof line, file) && strstr(line, ") S ");
    if (file) fclose(file);
    return asleep;
}

/* Each thread is seen asleep in the pool, several times over, before the next starts. */
static void line_up(waiter *waiters) {
    for (waiter *w = waiters; w < waiters + WAITERS; w++) {
        require(pthread_create(&w->thread, NULL, wait_in_line, w) == 0);
        for (int seen = 0; seen < 5; usleep(500)) seen = sleeps(w->id) ? seen + 1 : 0;
    }
}

static void waiters_are_served_in_order_and_never_overtaken(void **state) {
    (void)state;
    begin(&nd_limited_pool, "contexts.size=1 contexts.max=1");
    waiter waiters[WAITERS] = {0};
    nd_context *context = lease(0, NULL);
    line_up(waiters);
    lease(0, release(context));
    assert_int_equal(s.served, WAITERS);
    for (int i = 0; i < WAITERS; i++) {
        pthread_join(waiters[i].thread, NULL);
        assert_int_equal(waiters[i].place, i);
    }
    end();
}

static void abandoning_wakes_every_waiter(void **state) {
    (void)state;
    begin(&nd_limited_pool, "contexts.size=1 contexts.max=1");
    waiter waiters[WAITERS] = {0};
    lease(0, NULL);
    line_up(waiters);
    abandon();
    for (int i = 0; i < WAITERS; i++) {
        pthread_join(waiters[i].thread, NULL);
        assert_int_equal(waiters[i].status, ND_ERROR_DEVICE_LOST);
    }
    end();
}

static void hammer(void *shared, int index) {
    (void)shared;
    nd_context *context = NULL;
    for (int i = 0; i < 1000 && (context = lease(0, context)); i++) {
        int *uses = &s.uses[context - s.contexts], before = *uses;
        if ((i + index) % 64 == 0) sched_yield();
        *uses = before + 1;
        release(context);
    }
}

static void a_context_has_one_holder_at_a_time(void **state) {
    (void)state;
    const nd_provider *providers[] = {&nd_limited_pool, &nd_per_thread_pool};
    const int most[] = {3, 8};
    for (size_t p = 0; p < COUNT(providers); p++) {
        begin(providers[p], "contexts.max=3");
        run_threads(8, hammer, NULL);
        int uses = 0;
        for (int i = 0; i < MOST_CONTEXTS; i++) uses += s.uses[i];
        assert_int_equal(uses, 8000);
        assert_in_range(s.made, 1, most[p]);
        end();
    }
}

static void lease_and_end(void *shared, int index) {
    (void)index;
    *(nd_context **)shared = lease(0, NULL);
}

static void a_context_is_handed_on_once_its_thread_and_lease_have_ended(void **state) {
    (void)state;
    begin(&nd_per_thread_pool, "");
    nd_context *mine = release(lease(0, NULL)), *first, *second, *third;
    run_threads(1, lease_and_end, (void *)&first);
    run_threads(1, lease_and_end, (void *)&second);
    release(first);
    run_threads(1, lease_and_end, (void *)&third);
    require(first != mine && second != mine && second != first && third == first);
    assert_ptr_equal(release(lease(0, NULL)), mine);
    assert_int_equal(release(lease(1, mine))->device, 1);
    assert_int_equal(s.made, 4);
    abandon();
    assert_int_equal(try_lease(&first), ND_ERROR_DEVICE_LOST);
    end();
}

static void outlive_the_pool(void *shared, int index) {
    release(lease(0, NULL));
    pthread_barrier_wait(shared);
    if (index == 0) {
        s.provider->close(s.pool);
        s.served = 1;
    }
    while (index > 1 && !s.served) sched_yield();
}

static void threads_may_end_while_and_after_the_pool_closes(void **state) {
    (void)state;
    begin(&nd_per_thread_pool, "");
    pthread_barrier_t all_leased;
    pthread_barrier_init(&all_leased, NULL, 4);
    run_threads(4, outlive_the_pool, &all_leased);
    pthread_barrier_destroy(&all_leased);
    assert_int_equal(s.made, 4);
    rig_close(s.rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starts_at_size_grows_to_max_then_times_out),
        cmocka_unit_test(keeps_a_preference_and_spreads_newcomers),
        cmocka_unit_test(a_failed_creation_costs_no_place),
        cmocka_unit_test(no_lock_is_held_while_a_context_is_made),
        cmocka_unit_test(waiters_are_served_in_order_and_never_overtaken),
        cmocka_unit_test(abandoning_wakes_every_waiter),
        cmocka_unit_test(a_context_has_one_holder_at_a_time),
        cmocka_unit_test(a_context_is_handed_on_once_its_thread_and_lease_have_ended),
        cmocka_unit_test(threads_may_end_while_and_after_the_pool_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
