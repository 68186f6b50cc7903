/* The slowest of several first calls, in a new process with an empty kernel cache, after
 * nd_warm_up. The baseline is that call once all is compiled and loaded. */
#include "first_calls.h"

#include "cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct first_calls {
    char *variables[CLI_MAX_OVERRIDES + 3];
    int count, slowest;
    double seconds[BENCH_MAX_FIGURES], later_seconds;
} first_calls;

static first_call_list list_of(const bench *b) { return (first_call_list)b->row->size; }

/* From "section.key=value" to "ND_SECTION_KEY=value". */
static char *variable_of(const char *setting) {
    char *variable = NULL;
    if (asprintf(&variable, "ND_%s", setting) < 0) bench_fail("out of memory");
    for (char *at = variable; *at && *at != '='; at++)
        *at = (char)(*at == '.' ? '_' : toupper((unsigned char)*at));
    return variable;
}

static void set_up(bench *b) {
    first_calls *f = b->state;
    char **next = f->variables;
    if (b->open->path && asprintf(next++, "ND_CONFIG=%s", b->open->path) < 0)
        bench_fail("out of memory");
    for (size_t i = 0; i < b->open->override_count; i++)
        *next++ = variable_of(b->open->overrides[i]);
    *next = variable_of("kernels.cache_max=0");
    while (first_call_name(list_of(b), f->count)) f->count++;
}

static double ask(const bench *b, const guest *g, int index, int64_t calls) {
    return guest_ask(g, (guest_request){.first_calls = list_of(b), .size = index, .calls = calls});
}

static void ours(bench *b, int64_t calls) {
    (void)calls;
    first_calls *f = b->state;
    guest g = guest_start(f->variables);
    f->slowest = 0;
    for (int i = 0; i < f->count; i++) {
        f->seconds[i] = ask(b, &g, i, 1);
        if (f->seconds[i] > f->seconds[f->slowest]) f->slowest = i;
    }
    for (int i = 0; i < f->count; i++)
        if (ask(b, &g, i, 0) == 0)
            bench_fail("the call for %s gave other bits the second time",
                       first_call_name(list_of(b), i));
    f->later_seconds = ask(b, &g, f->slowest, 1);
    guest_finish(&g);
    b->own_seconds = f->seconds[f->slowest];
}

/* It was timed in the guest that our side has just used. */
static void baseline(bench *b, int64_t calls) {
    (void)calls;
    b->own_seconds = ((first_calls *)b->state)->later_seconds;
}

static void make_one_call_a_sample(bench *b) { (void)b; }

static void check(bench *b) {
    const first_calls *f = b->state;
    for (int i = 0; i < f->count; i++)
        bench_figure(b, first_call_name(list_of(b), i), f->seconds[i]);
}

static void tear_down(bench *b) {
    for (char **variable = ((first_calls *)b->state)->variables; *variable; variable++)
        free(*variable);
}

static const bench_steps steps = {.state_size = sizeof(first_calls),
                                  .set_up = set_up,
                                  .ours = ours,
                                  .baseline = baseline,
                                  .restore = make_one_call_a_sample,
                                  .check = check,
                                  .tear_down = tear_down};

#define FIRST_CALL_CASE(name, list)                                                                \
    {                                                                                              \
        "first-call/" name, "the same call, made again", 1, "cuda", &steps, list,                  \
            .allowance_seconds = 0.05                                                              \
    }

static const bench_case first_call_cases[] = {
    FIRST_CALL_CASE("chains", FIRST_CHAINS),
    FIRST_CALL_CASE("small", FIRST_SMALL),
    FIRST_CALL_CASE("large", FIRST_LARGE),
    FIRST_CALL_CASE("complex", FIRST_COMPLEX),
};
BENCH_CASES(first_call_cases)
