#include "openblas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

typedef enum instruction_set { SSE, AVX, AVX2, AVX512 } instruction_set;

static instruction_set best_of_processor(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return AVX2;
    if (__builtin_cpu_supports("avx")) return AVX;
#endif
    return SSE;
}

/* Kernels that are not listed are no fallback. */
static instruction_set used_by(const char *kernels) {
    static const struct {
        const char *name;
        instruction_set uses;
    } fallbacks[] = {{"Katmai", SSE},    {"Prescott", SSE},    {"Core2", SSE},    {"Nehalem", SSE},
                     {"Barcelona", SSE}, {"Sandybridge", AVX}, {"Haswell", AVX2}, {"Zen", AVX2}};
    for (size_t i = 0; i < COUNT(fallbacks); i++)
        if (strcasecmp(kernels, fallbacks[i].name) == 0) return fallbacks[i].uses;
    return AVX512;
}

void restart_with_suitable_kernels(char **argv) {
    static const char *const suitable[] = {
        [AVX] = "Sandybridge", [AVX2] = "Haswell", [AVX512] = "SkylakeX"};
    instruction_set best = best_of_processor();
    if (getenv("OPENBLAS_CORETYPE") || used_by(openblas_get_corename()) >= best) return;
    if (setenv("OPENBLAS_CORETYPE", suitable[best], 1) == 0) execv("/proc/self/exe", argv);
    bench_fail("ndbench: cannot start again with OPENBLAS_CORETYPE=%s\n", suitable[best]);
}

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
    snprintf(b->blas_kernels, sizeof b->blas_kernels, "%s", openblas_get_corename());
    bench_figure(b, "threads", openblas_get_num_threads());
    bench_figure(b, "same_library", matches == 2);
}
