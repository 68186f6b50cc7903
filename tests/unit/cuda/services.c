#include "services.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char message[4096];

const char *last_failure(void) { return message; }

__attribute__((format(printf, 2, 3))) static nd_status note_failure(nd_status status,
                                                                    const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

static nd_status option(const nd_services *services, const char *key, nd_option_value *value) {
    static const char *const all[] = {"all"};
    const test_services *test = (const test_services *)services;
    *value = (nd_option_value){sizeof *value, 1, 1.0, test->cache_dir, all, 1, "default"};
    if (strcmp(key, "kernels.cache_max") == 0) value->integer = test->cache_max;
    if (strcmp(key, "kernels.loaded_max") == 0) value->integer = 1024;
    if (strcmp(key, "kernels.interpret") == 0 && test->always_interprets) value->integer = 2;
    if (strcmp(key, "cuda.local_rank") == 0) value->text = "none";
    return ND_OK;
}

static _Thread_local int64_t spans_begun, compilations;

int64_t compilations_traced(void) { return compilations; }

static int64_t span_begin(const nd_services *services, const char *name) {
    (void)services, (void)name;
    return ++spans_begun;
}

static void span_end(const nd_services *services, const char *name, int64_t begun) {
    (void)services;
    compilations += begun == spans_begun && strcmp(name, "compile") == 0;
}

test_services make_services(void) {
    return (test_services){{.size = sizeof(nd_services),
                            .fail = note_failure,
                            .option = option,
                            .backend = "cuda",
                            .span_begin = span_begin,
                            .span_end = span_end},
                           .cache_dir = ""};
}
