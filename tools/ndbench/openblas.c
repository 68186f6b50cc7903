#include "openblas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <string.h>
#include <time.h>

static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Some kernels count processor time in ticks of 10 ms, so a nap is longer than that. */
double start_clock_when_idle(void) {
    enum { NAP_NANOSECONDS = 12000000, MOST_NAPS = 40 };
    for (int nap = 0; nap < MOST_NAPS; nap++) {
        double before = processor_seconds();
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        if (processor_seconds() - before < 1e-10 * NAP_NANOSECONDS) break;
    }
    return bench_start_clock();
}

static void count_matches(void *matches, const nd_property *property) {
    if (strcmp(property->key, "blas.kernels") == 0)
        *(int *)matches += strcmp(property->text, openblas_get_corename()) == 0;
    if (strcmp(property->key, "blas.library") != 0) return;
    void *library = dlopen(property->text, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return;
    *(int *)matches += dlsym(library, "dgemm_") == dlsym(RTLD_DEFAULT, "dgemm_");
    dlclose(library);
}

void report_openblas(bench *b) {
    int matches = 0;
    need_ok(nd_properties_visit(b->rt, count_matches, &matches));
    bench_figure(b, "threads", openblas_get_num_threads());
    bench_figure(b, "same_library", matches == 2);
}
