/* Several host threads on one runtime, against one thread that does all their work. The cases are
 * the three ways in which a call uses the cores: in panels, as a batch, and through OpenBLAS. */
#include "workloads.h"

#include <pthread.h>

enum { THREADS = 4 };

typedef struct threads_case {
    bench_case row;
    nd_array *(*operation)(const nd_array *a, const nd_array *b);
    int64_t batch, jobs; /* the second for each thread */
} threads_case;

typedef struct client {
    const threads_case *own;
    nd_array *a, *b, *result;
    int64_t calls;
} client;

typedef struct state {
    client together[THREADS], alone[THREADS];
} state;

static void set_up(bench *b) {
    state *s = b->state;
    const threads_case *own = (const threads_case *)b->row;
    for (int i = 0; i < THREADS; i++) {
        uint64_t seed = 2 * (uint64_t)i;
        s->together[i] = s->alone[i] = (client){
            own,
            need_made(nd_normal(b->rt, ND_F64, 3, (int64_t[]){own->batch, b->size, b->size}, seed)),
            .b = need_made(
                nd_normal(b->rt, ND_F64, 3, (int64_t[]){own->batch, b->size, 1}, seed + 1))};
        need_ok(nd_eval(s->alone[i].a));
        need_ok(nd_eval(s->alone[i].b));
    }
}

static void *work(void *argument) {
    client *self = argument;
    for (int64_t job = 0; job < self->calls * self->own->jobs; job++) {
        nd_release(self->result);
        need_ok(nd_eval(self->result = self->own->operation(self->a, self->b)));
    }
    return NULL;
}

static void together(bench *b, int64_t calls) {
    client *clients = ((state *)b->state)->together;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        clients[i].calls = calls;
        if (pthread_create(&threads[i], NULL, work, &clients[i]) != 0)
            bench_fail("cannot start a thread");
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void alone(bench *b, int64_t calls) {
    client *clients = ((state *)b->state)->alone;
    for (int i = 0; i < THREADS; i++) {
        clients[i].calls = calls;
        work(&clients[i]);
    }
}

/* No result depends on what runs beside it. */
static void check(bench *b) {
    const state *s = b->state;
    double error = 0;
    for (int i = 0; i < THREADS; i++)
        error += work_difference(s->together[i].result, s->alone[i].result);
    bench_check_error(b, error, 0);
}

static nd_array *eigenvalues(const nd_array *a, const nd_array *b) {
    (void)b;
    return nd_eigvalsh(a);
}

static const bench_steps steps = {.state_size = sizeof(state),
                                  .set_up = set_up,
                                  .ours = together,
                                  .baseline = alone,
                                  .check = check};

#define ON_THREADS(name, order)                                                                    \
    {                                                                                              \
        name, "one thread that does the work of all four", 1, "cpu", &steps, order,                \
            .threads = THREADS                                                                     \
    }

static const threads_case cases[] = {
    {ON_THREADS("cpu-threads/solve", 200), nd_solve, 1, 12},
    {ON_THREADS("cpu-threads/batches", 16), nd_solve, 4096, 12},
    {ON_THREADS("cpu-threads/eigvalsh", 512), eigenvalues, 1, 1},
};

__attribute__((constructor)) static void add_cases(void) {
    for (size_t i = 0; i < COUNT(cases); i++) bench_add_cases(&cases[i].row, 1);
}
