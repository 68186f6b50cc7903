/* Stands in for the core, so that providers can be opened directly. */
#ifndef ND_TEST_CUDA_SERVICES_H
#define ND_TEST_CUDA_SERVICES_H

#include "harness.h"

#include <nd/plugin/module.h>

typedef struct test_services {
    nd_services services;
    const char *cache_dir;
    int64_t cache_max;
    bool always_interprets; /* or else never */
} test_services;

/* With the disk cache off. */
test_services make_services(void);

/* The calling thread's last failure. */
const char *last_failure(void);

/* How many spans named "compile" the calling thread has begun and ended. */
int64_t compilations_traced(void);

#define require_success(call) require_that((call) == ND_OK, "%s: %s", #call, last_failure())

#endif
