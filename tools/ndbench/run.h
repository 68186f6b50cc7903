/* Runs cases so that a failure, a crash or a hang in one does not stop the rest. */
#ifndef ND_BENCH_RUN_H
#define ND_BENCH_RUN_H

#include "bench.h"

enum { MAX_CASES = 1024 };

typedef struct run_plan {
    const nd_open_options *open;
    bool json, quick, without_baseline;
    double budget_seconds;
    size_t count;
    const bench_case *rows[MAX_CASES];
} run_plan;

/* Reports every case, and returns the exit code. It forks, so no device may have been started. */
int run_cases(const run_plan *plan);

#endif
