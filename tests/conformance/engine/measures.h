/* What the engine's tests count. */
#ifndef ND_TEST_MEASURES_H
#define ND_TEST_MEASURES_H

#include "../values.h"

#include <unistd.h>

static inline bool is_on_gpu(void) { return strcmp(backend_name(), "cuda") == 0; }

static inline int64_t launches(nd_runtime *rt) { return counter(rt, "kernels.launched"); }

static inline void wait_for_compiler(nd_runtime *rt) {
    while (is_on_gpu() && counter(rt, "kernels.compiling") > 0) usleep(1000);
}

/* 0 on a back end that compiles nothing. */
static inline int64_t distinct_kernels(nd_runtime *rt) {
    if (!is_on_gpu()) return 0;
    wait_for_compiler(rt);
    return counter(rt, "kernels.compiled") + counter(rt, "kernels.loaded_from_disk");
}

static inline uint64_t peak_bytes(nd_runtime *rt) {
    nd_memory_counters counters = {.size = sizeof counters};
    require_ok(nd_memory_get_counters(rt, 0, &counters));
    return counters.peak_live;
}

/* The array, with its elements in memory. */
static inline nd_array *stored(nd_array *array) {
    require_ok(nd_eval(array));
    return array;
}

#endif
