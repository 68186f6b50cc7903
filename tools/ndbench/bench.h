/* What a benchmark case is made of, and what it may call. A file under cases/ holds the steps and
 * the rows of related cases, and ends with BENCH_CASES.
 *
 * Steps return nothing: the first failure ends the case, and the process that it runs in. */
#ifndef ND_BENCH_H
#define ND_BENCH_H

#include "clock.h"

#include <nd/nd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct bench bench;

/* `configure`, `restore` and `tear_down` may be NULL. */
typedef struct bench_steps {
    size_t state_size;
    void (*configure)(bench *b); /* calls bench_set; the runtime is not open yet */
    void (*set_up)(bench *b);
    /* Each does the work `calls` times back to back, and then waits for it. */
    void (*ours)(bench *b, int64_t calls);
    void (*baseline)(bench *b, int64_t calls);
    /* Puts back, untimed, the inputs that the baseline destroys. A sample is then a single call. */
    void (*restore)(bench *b);
    void (*check)(bench *b);     /* compares the last results, and adds figures */
    void (*tear_down)(bench *b); /* closing the runtime releases arrays and blocks */

    /* A sample is one call, and each side takes all its samples at once, as peers.py does. */
    bool times_single_calls;
    bool baseline_is_optional; /* the check does not need it */
    bool shares_runtime;       /* with the case before; `tear_down` then releases everything */
} bench_steps;

typedef struct bench_case {
    const char *name;
    const char *baseline;
    double target;       /* the least ratio wanted on an H100, or 0 */
    const char *backend; /* "cuda" is skipped elsewhere, "cpu" is forced, and NULL takes any */
    const bench_steps *steps;
    int64_t size;
    nd_dtype dtype;
    int threads;
    bool quick_anywhere;      /* a quick run takes any back end, whatever `backend` says */
    bool may_interpret;       /* its chains are short, and too many to wait for their compiler */
    bool only_if_named;       /* a run of all cases leaves it out */
    unsigned limit_seconds;   /* if it needs longer than most */
    double allowance_seconds; /* taken off our time before it is set against the target */
} bench_case;

typedef struct bench_timing {
    int64_t calls;  /* in one sample */
    double seconds; /* the median, for one call */
    double spread;  /* the interquartile range over the median */
} bench_timing;

enum { BENCH_MAX_FIGURES = 12, BENCH_MAX_SETTINGS = 8 };

struct bench {
    const bench_case *row;
    bool quick, without_baseline;
    double budget_seconds;       /* for the samples; 0 for the default */
    int64_t size;                /* the row's, or a quarter of it in a quick run */
    const nd_open_options *open; /* as on the command line */
    nd_runtime *rt;
    void *state; /* zeroed, and of the steps' `state_size` */
    const char *baseline_name;
    char backend[64];
    char blas_kernels[64]; /* of the host's BLAS, if the case may use it and it names them */

    /* Set-up may name a counter that each of our calls must raise by this much. */
    struct bench_expectation {
        const char *counter;
        int64_t least, most;
    } expect;

    /* Set-up may say that `restore` prepares this many calls, which then make a sample. */
    int64_t restored_calls;

    /* `ours` and `baseline` may time their calls themselves. Set-up may then say that the
     * baseline's first call costs no more than later ones: if it is very long, it is the only
     * sample. */
    double own_seconds;
    bool baseline_starts_warm;

    /* Known by the time of the check. */
    bench_timing ours, baseline;
    int samples;

    size_t setting_count, figure_count;
    char settings[BENCH_MAX_SETTINGS][64];
    struct bench_figure {
        const char *name;
        double value;
    } figures[BENCH_MAX_FIGURES];
};

/* For a case whose provider depends on the GPU. */
#define BENCH_STAYS_ON_DEVICE ((struct bench_expectation){"calls.host", 0, 0})

void bench_add_cases(const bench_case *rows, size_t count);
#define BENCH_CASES(rows)                                                                          \
    __attribute__((constructor)) static void add_##rows(void) {                                    \
        bench_add_cases((rows), COUNT(rows));                                                      \
    }

/* Overrides a "section.key=value" for this case. The report shows it. */
void bench_set(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a number to the report. The name is static text. */
void bench_figure(bench *b, const char *name, double value);

/* Reports the relative error, and fails unless it is within the tolerance. */
void bench_check_error(bench *b, double error, double tolerance);

/* These may be called on any thread. */
_Noreturn void bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
double bench_start_clock(void); /* begins a timed section: stills the progress line first */
void *bench_malloc(size_t bytes);

static inline void need_ok(nd_status status) {
    if (status != ND_OK) bench_fail("%s", nd_error_message());
}

static inline void *need_made(void *handle) {
    if (!handle) bench_fail("%s", nd_error_message());
    return handle;
}

/* A second runtime, as on the command line but for these settings. The caller closes it. */
nd_runtime *bench_open_other(const bench *b, const char *const *settings, size_t count);

/* The same, on the case's back end with the vendor's BLAS and LAPACK alone. */
nd_runtime *bench_open_vendor(const bench *b);

nd_memory_counters bench_memory_counters(const bench *b, int device);

/* Runs the steps from warm-up to the last sample, and fills in the timings. */
void bench_measure(bench *b);

#endif
