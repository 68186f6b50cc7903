#include "openblas.h"

#include "loading.h"
#include "provider.h"
#include "thread_pool.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* It has room for 50 buffers, or two for each thread that it was built for. */
enum { LEAST_CALLERS = 25 };

static const char *ask_text(void *handle, const char *name) {
    nd_host_function function = nd_find_function(handle, name);
    return function ? ((char *(*)(void))function)() : "";
}

nd_openblas_build nd_openblas_build_of(void *handle) {
    nd_host_function function = nd_find_function(handle, "openblas_get_parallel");
    return function ? (nd_openblas_build)((int (*)(void))function)() : ND_OPENBLAS_SERIAL;
}

const char *nd_openblas_kernels(void *handle) { return ask_text(handle, "openblas_get_corename"); }

int nd_openblas_threads_from_environment(void) {
    int count = nd_threads_from_environment("OPENBLAS_NUM_THREADS");
    return count ? count : nd_threads_from_environment("GOTO_NUM_THREADS");
}

/* A serial build hands out its buffers without a lock. With old kernels, a buffer that was cleared
 * has to be the one that the next call gets. */
int nd_openblas_most_callers(void *handle) {
    if (nd_openblas_build_of(handle) == ND_OPENBLAS_SERIAL || nd_openblas_has_old_kernels(handle))
        return 1;
    static const char key[] = "MAX_THREADS=";
    const char *found = strstr(ask_text(handle, "openblas_get_config"), key);
    long threads = found ? strtol(found + strlen(key), NULL, 10) : 0;
    return threads > LEAST_CALLERS && threads <= ND_MAX_THREADS ? (int)threads : LEAST_CALLERS;
}

bool nd_openblas_has_old_kernels(void *handle) {
    static const char *const old[] = {"Katmai",     "Prescott",     "Core2",    "Penryn",
                                      "Dunnington", "Atom",         "Nano",     "Opteron",
                                      "Bobcat",     "Opteron_SSE3", "Barcelona"};
    const char *kernels = nd_openblas_kernels(handle);
    for (size_t i = 0; i < ND_COUNT(old); i++)
        if (strcasecmp(kernels, old[i]) == 0) return true;
    return false;
}

/* NULL if the processor has nothing better than the old kernels. */
static const char *setting_for_processor(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return "OPENBLAS_CORETYPE=SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "OPENBLAS_CORETYPE=Haswell";
    if (__builtin_cpu_supports("avx")) return "OPENBLAS_CORETYPE=Sandybridge";
    if (__builtin_cpu_supports("sse4.2")) return "OPENBLAS_CORETYPE=Nehalem";
#endif
    return NULL;
}

bool nd_openblas_has_fallen_back(void *handle) {
    const char *asked = getenv("OPENBLAS_CORETYPE");
    return nd_openblas_has_old_kernels(handle) && setting_for_processor() &&
           nd_find_function(handle, "gotoblas_dynamic_init") &&
           !(asked && strcasecmp(asked, nd_openblas_kernels(handle)) == 0);
}

/* It takes the choice only from the environment. */
void nd_openblas_choose_kernels(void *handle) {
    nd_host_function forget = nd_find_function(handle, "gotoblas_dynamic_quit");
    nd_host_function choose = nd_find_function(handle, "gotoblas_dynamic_init");
    const char *setting = setting_for_processor();
    if (!forget || !choose || !setting || !nd_environment_push(&setting, 1)) return;
    forget();
    choose();
    nd_environment_pop();
}

/* Takes `count` buffers at once, and clears the start of each. */
static void visit_buffers(void *handle, int count, size_t cleared_bytes) {
    void *(*take)(int) = (void *(*)(int))nd_find_function(handle, "blas_memory_alloc");
    void (*give_back)(void *) = (void (*)(void *))nd_find_function(handle, "blas_memory_free");
    void *buffers[ND_MAX_THREADS];
    int taken = 0;
    while (take && give_back && taken < count && taken < ND_MAX_THREADS &&
           (buffers[taken] = take(0)))
        memset(buffers[taken++], 0, cleared_bytes);
    while (taken > 0) give_back(buffers[--taken]);
}

void nd_openblas_reserve_buffers(void *handle, int count) { visit_buffers(handle, count, 0); }

/* It keeps copies of both vectors there, each padded. */
void nd_openblas_clear_buffer(void *handle, size_t order) {
    visit_buffers(handle, 1, 2 * (order * sizeof(float) + 4096));
}
