/* Timing. The two sides take turns, so that drift in clocks and power falls on both alike, unless
 * single calls are timed: each of those would then find the caches full of the other side's data.
 */
#include "bench.h"
#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MIN_SAMPLES = 3, MAX_SAMPLES = 31, QUICK_CALLS = 2 };
enum { LEAST_SAMPLES_IN_BUDGET = 16, MOST_BUDGETS = 10 };
static const double longest_sample_seconds = 0.015, case_seconds = 0.8, single_call_seconds = 0.05;
/* Beside a sample this long, a terminal that is still drawing the progress line is nothing. */
static const double long_sample_seconds = 0.25, very_long_call_seconds = 1;

typedef struct side {
    void (*prepare)(bench *b);
    void (*work)(bench *b, int64_t calls);
    bench_timing *timing;
    bool starts_warm, finished;
    double last_seconds;
    double samples[MAX_SAMPLES];
} side;

double bench_start_clock(void) {
    progress_pause();
    return seconds_now();
}

static double budget_seconds(const bench *b) {
    if (b->budget_seconds > 0) return b->budget_seconds;
    return b->row->steps->times_single_calls ? single_call_seconds : case_seconds;
}

static double time_calls(bench *b, side *s, int64_t calls) {
    if (s->last_seconds >= long_sample_seconds) progress_refresh();
    if (s->prepare) s->prepare(b);
    b->own_seconds = 0;
    double start = bench_start_clock();
    s->work(b, calls);
    return s->last_seconds = b->own_seconds > 0 ? b->own_seconds : seconds_now() - start;
}

/* Pays the first call's costs, then finds how many calls make a sample long enough to trust. */
static int64_t warm_up(bench *b, side *s) {
    progress_phase("timing");
    if (s->prepare) s->prepare(b);
    s->work(b, 1);
    progress_pause();
    s->samples[0] = b->own_seconds;
    if ((s->finished = s->starts_warm && b->own_seconds >= very_long_call_seconds)) return 1;
    if (b->row->steps->restore) return b->restored_calls ? b->restored_calls : 1;
    if (b->row->steps->times_single_calls) return 1;
    if (b->quick) return QUICK_CALLS;
    double sample_seconds =
        fmin(longest_sample_seconds, budget_seconds(b) / LEAST_SAMPLES_IN_BUDGET);
    for (int64_t calls = 1;;) {
        double seconds = time_calls(b, s, calls);
        if (seconds >= sample_seconds) return calls;
        calls = (int64_t)ceil((double)calls * fmin(16, 1.25 * sample_seconds / seconds));
    }
}

static int compare_seconds(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void summarise(side *s, int count) {
    if (s->finished) count = 1;
    double *sorted = s->samples;
    qsort(sorted, (size_t)count, sizeof *sorted, compare_seconds);
    s->timing->seconds = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    s->timing->spread = (sorted[count - 1 - count / 4] - sorted[count / 4]) / s->timing->seconds;
}

static int64_t expected_counter(const bench *b) {
    int64_t value = 0;
    if (b->expect.counter) need_ok(nd_counter(b->rt, b->expect.counter, &value));
    return value;
}

static void check_counter(const bench *b, int64_t rise) {
    int64_t calls = b->samples * b->ours.calls;
    if (rise / calls < b->expect.least || (rise + calls - 1) / calls > b->expect.most)
        bench_fail("%s rose by %" PRId64 " in %" PRId64 " calls, not by %" PRId64 " a call",
                   b->expect.counter, rise, calls, b->expect.least);
}

nd_memory_counters bench_memory_counters(const bench *b, int device) {
    nd_memory_counters counters = {.size = sizeof counters};
    need_ok(nd_memory_get_counters(b->rt, device, &counters));
    return counters;
}

static bool wants_sample(const bench *b, int taken, double elapsed) {
    if (taken == 0) return true;
    if (b->quick || taken == MAX_SAMPLES) return false;
    return elapsed < budget_seconds(b) * (taken < MIN_SAMPLES ? MOST_BUDGETS : 1);
}

/* The sides take turns. Returns how many samples each has. */
static int take_samples(bench *b, side *sides, int count) {
    int taken = 0;
    for (double start = seconds_now(); wants_sample(b, taken, seconds_now() - start); taken++) {
        for (side *s = sides; s < sides + count && !s->finished; s++)
            s->samples[taken] = time_calls(b, s, s->timing->calls) / (double)s->timing->calls;
    }
    for (int i = 0; i < count; i++) summarise(&sides[i], taken);
    return taken;
}

void bench_measure(bench *b) {
    const bench_steps *steps = b->row->steps;
    side sides[2] = {{.work = steps->ours, .timing = &b->ours},
                     {.prepare = steps->restore, .work = steps->baseline, .timing = &b->baseline}};
    sides[1].starts_warm = b->baseline_starts_warm;
    int together = b->without_baseline || steps->times_single_calls ? 1 : 2;
    for (int i = 0; i < together; i++) sides[i].timing->calls = warm_up(b, &sides[i]);

    int64_t before = expected_counter(b);
    b->samples = take_samples(b, sides, together);
    check_counter(b, expected_counter(b) - before);
    if (together == 2 || b->without_baseline) return;
    b->baseline.calls = warm_up(b, &sides[1]);
    take_samples(b, &sides[1], 1);
}
