/* The conformance suite: tests of the public API that every back end must pass. */
#ifndef ND_TEST_CONFORMANCE_H
#define ND_TEST_CONFORMANCE_H

#include "harness.h"

#include <nd/nd.h>
#include <string.h>

/* Opens a runtime on the INI file under test with the overrides in `settings`, which are separated
 * by spaces; "@" stands for the back end's section, as in "@.contexts=limited". */
nd_runtime *open_runtime(const char *settings);
/* The same, with the callbacks that `options` holds. */
nd_runtime *open_runtime_with(const char *settings, nd_open_options options);

/* Waits for the runtime's work, fails the test if sim's checker saw a race, and closes it. */
void close_runtime(nd_runtime *rt);

/* The name of the back end under test. */
const char *backend_name(void);

int64_t counter(nd_runtime *rt, const char *name);

/* Whether fastsolve is among the providers of LAPACK. */
bool lists_fastsolve(nd_runtime *rt);

bool is_zero_copy(nd_runtime *rt);

/* The largest order that a test of one large matrix should take. Memory that a GPU reaches over the
 * bus would make larger ones last minutes. */
int64_t most_test_order(nd_runtime *rt);

/* A test whose `*state` is a fresh runtime. */
int setup_runtime(void **state);
int teardown_runtime(void **state);
#define runtime_test(test) cmocka_unit_test_setup_teardown(test, setup_runtime, teardown_runtime)

#define require_ok(call) require_that((call) == ND_OK, "%s: %s", #call, nd_error_message())
#define require_made(handle) require_that((handle) != NULL, "%s: %s", #handle, nd_error_message())

/* The thread's last failure has this code, and its message holds `text`. */
#define require_error(code, text)                                                                  \
    require_that(nd_error_code() == (code) && strstr(nd_error_message(), (text)),                  \
                 "wanted %s with \"%s\", got %s: %s", #code, (text),                               \
                 nd_status_name(nd_error_code()), nd_error_message())

#define SHAPE(...)                                                                                 \
    (int)COUNT(((const int64_t[]){__VA_ARGS__})), (const int64_t[]) { __VA_ARGS__ }

void add_group(const char *name, const struct CMUnitTest *tests, size_t count);
#define CONFORMANCE_GROUP(name, tests)                                                             \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        add_group(#name, (tests), COUNT(tests));                                                   \
    }

#endif
