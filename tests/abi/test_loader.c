/* The loader is linked into this program, so the modules "beside the core" are the fakes alone. */
#include "backend.h"
#include "config_test.h"
#include "names.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TOY "[runtime]\nbackend = toy\n[toy]\n"
#define TOY_OR_OLD "[runtime]\nbackend = toy, old\n[toy]\n"

enum { NOTES = 4096 };

static void note_message(void *notes, nd_log_level level, const char *message) {
    (void)level;
    nd_text_append(notes, NOTES, "%s ", message);
}

static void note_property(void *notes, const nd_property *property) {
    if (property->text)
        nd_text_append(notes, NOTES, "%s=%s\n", property->key, property->text);
    else
        nd_text_append(notes, NOTES, "%s=%lld\n", property->key, (long long)property->integer);
}

/* Returns NULL on failure. `log` may be NULL. */
static nd_backend *try_open(const char *text, char *log) {
    nd_config *config = load_text(text);
    nd_backend *backend = NULL;
    if (config && nd_backend_open(config, log ? note_message : NULL, log, &backend) == ND_OK)
        return backend;
    nd_config_free(config);
    return NULL;
}

static nd_backend *open_backend(const char *text, char *log) {
    nd_backend *backend = try_open(text, log);
    require_that(backend, "%s", nd_error_message());
    return backend;
}

static void close_backend(nd_backend *backend) {
    nd_config *config = (nd_config *)backend->config;
    nd_backend_close(backend);
    nd_config_free(config);
}

static void require_no_start(const char *text, nd_status code, const char *parts) {
    require_that(!try_open(text, NULL), "started: %s", text);
    require_error(code, parts);
}

static void require_properties(nd_backend *backend, const char *expected) {
    char notes[NOTES] = "";
    assert_int_equal(nd_backend_properties(backend, note_property, notes), ND_OK);
    require_that(strstr(notes, expected), "no '%s' in:\n%s", expected, notes);
}

static void providers_open_in_order_and_close_in_reverse(void **state) {
    (void)state;
    char log[NOTES] = "";
    nd_backend *backend = open_backend(TOY "[runtime]\nlog_level = debug", log);
    const nd_bound_provider *bound = backend->providers;
    require(!bound[0].services.device && !bound[1].services.allocator);
    require(bound[1].services.device_count == 3 &&
            bound[1].services.device_state == bound[0].state);
    require(bound[6].services.allocator == &bound[1].allocator && !backend->passed_over);
    require_properties(backend, "memory.available=1000\nmemory.free=700\ndevice=fake\n");
    close_backend(backend);
    assert_string_equal(log, "+0 +1 +2 +3 +4 +5 +6 using the back end 'toy' -6 -5 -4 -3 -2 -1 -0 ");

    log[0] = '\0';
    assert_null(try_open(TOY "fail_slot = 3\n[runtime]\nlog_level = debug", log));
    require_error(ND_ERROR_NO_DEVICE, "'toy'|contexts provider 'limited'|asleep");
    assert_string_equal(log, "+0 +1 +2 -2 -1 -0 ");
}

static void each_unusable_module_says_why(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"nowhere", "'nowhere' was not found|/no/such/ndrt-nowhere.so|/tests/abi/ndrt-nowhere.so"},
        {"plain", "ndrt-plain.so is not an ndrt module"},
        {"text", "ndrt-text.so cannot be loaded"},
        {"cut", "ndrt-cut.so cannot be loaded|truncated"},
        {"future", "ndrt-future.so has plugin ABI version 2|needs version 1"},
        {"gappy", "ndrt-gappy.so|allocator provider 'direct'|slot 'trim'"},
        {"streamless", "slot 'stream_create'"},
        {"graphless", "slot 'capture_end'"},
        {"sizeless", "provider 1|its size is not set"},
        {"impostor", "calls itself 'toy'"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "[runtime]\nplugin_path = /no/such\nbackend = %s", cases[i][0]);
        require_no_start(text, ND_ERROR_MODULE, cases[i][1]);
        snprintf(text, sizeof text,
                 "[runtime]\nplugin_path = /no/such\nbackend = toy, old\n[toy]\nblas = %s:picky",
                 cases[i][0]);
        require_no_start(text, ND_ERROR_MODULE, cases[i][1]);
    }
}

static void a_list_takes_the_first_that_works(void **state) {
    (void)state;
    require_refused("[earlier]", "earlier");
    nd_backend *backend = open_backend(
        "[runtime]\nbackend = cuda, future, TOY, old, alien\n[toy]\nfail_slot = 0", NULL);
    require_error(ND_ERROR_CONFIG, "earlier");
    assert_string_equal(backend->name, "old");
    const char *reasons = backend->passed_over;
    require(strstr(reasons, "ndrt-cuda.so") && strstr(reasons, "ABI") && strstr(reasons, "asleep"));
    require_properties(backend, reasons);
    close_backend(backend);

    backend = open_backend(TOY_OR_OLD "fail_slot = 6", NULL);
    require(backend->provider_count == 7 && backend->blas.count == 1);
    assert_string_equal(backend->blas.first->module, "old");
    close_backend(backend);

    require_no_start(TOY_OR_OLD "fail_slot = 0\n[old]\nfail_slot = 0", ND_ERROR_NO_DEVICE,
                     "toy driver|old driver");
}

static void a_single_name_or_a_mistake_never_falls_back(void **state) {
    (void)state;
    require_no_start(TOY "fail_slot = 0", ND_ERROR_NO_DEVICE, "'toy'|asleep|text:2");
    require_no_start(TOY "fail_slot = 0\nfail_with = 11", ND_ERROR_NO_DEVICE, "asleep");
    require_no_start(TOY_OR_OLD "fail_slot = 0\nfail_with = 5", ND_ERROR_CONFIG, "asleep");
    require_no_start(TOY_OR_OLD "allocator = sim", ND_ERROR_MODULE, "text:4|ndrt-sim.so");
    require_refused(TOY_OR_OLD "fail_slot = 0\nallocator = dirct", "text:5|did you mean 'direct'?");
    require_refused(TOY "[old]\nallocator = dirct", "text:5|old.allocator");
    require_refused(TOY "blas = old:pikcy", "text:4|did you mean 'picky'?");
    require_refused(TOY "blas = alein", "text:4|did you mean 'alien'?|ndrt-alein.so");
    require_refused(TOY "blas = picky, toy:picky", "text:4|twice");
    require_refused(TOY "blas = a,b,c,d,e,f,g,h,i", "text:4|8 providers at most");
    require_refused(TOY "memory = host, host", "text:4|memory provider");
    require_refused(TOY "blas = ../old:picky", "text:4|not a name");
    require_refused(TOY "kernels = alien:none", "text:4|family 'alien'|family 'toy'");
}

static void roles_come_from_other_modules(void **state) {
    (void)state;
    char log[NOTES] = "";
    nd_backend *backend =
        open_backend(TOY "allocator = Alien : Direct\nkernels = old\nblas = alien, picky\n"
                         "lapack = fastsolve, picky\n[fastsolve]\nanything = 1",
                     log);
    require_properties(backend,
                       "allocator=alien:direct\nmemory=host\ncontexts=limited\nkernels=old:none\n"
                       "blas=alien:picky, picky\nlapack=picky\nblas.vendor=alien\n");
    require(backend->blas.count == 2 && backend->lapack.first == &backend->providers[7]);
    assert_string_equal(backend->blas.first->services.backend, "toy");
    require(strstr(log, "'fastsolve' was not found") && strstr(log, "going on without it"));
    close_backend(backend);
}

static void the_host_back_end_opens_once_and_at_first_use(void **state) {
    (void)state;
    nd_backend *backend = open_backend(TOY, NULL), *host = NULL, *again = NULL;
    assert_int_equal(nd_backend_host(backend, &host), ND_DECLINED);
    close_backend(backend);

    char text[PATH_MAX + 64];
    snprintf(text, sizeof text, TOY "[runtime]\nplugin_path = %s", getenv("ND_TEST_BUILD"));
    backend = open_backend(text, NULL);
    require(!backend->host);
    require_that(nd_backend_host(backend, &host) == ND_OK, "%s", nd_error_message());
    assert_string_equal(host->name, "cpu");
    require(nd_backend_host(backend, &again) == ND_OK && again == host);
    assert_int_equal(nd_backend_host(host, &again), ND_DECLINED);
    close_backend(backend);
}

static void slots_past_an_older_size_are_null(void **state) {
    (void)state;
    nd_backend *backend = open_backend(TOY "blas = old, toy", NULL);
    const nd_bound_provider *old = backend->blas.first, *current = old + 1;
    require(old->routines.run && !old->routines.warm_up && !old->provider.properties);
    require(current->routines.warm_up && current->provider.properties);
    assert_int_equal(old->routines.size, sizeof(nd_routine_vtable));
    close_backend(backend);
}

static void the_current_directory_is_not_searched(void **state) {
    (void)state;
    char folder[] = "/tmp/ndrt-loader-XXXXXX", home[PATH_MAX];
    require(getcwd(home, sizeof home) && mkdtemp(folder) && chdir(folder) == 0);
    FILE *file = fopen("ndrt-stray.so", "w");
    require(file && fclose(file) == 0);
    require_no_start("[runtime]\nbackend = stray\nplugin_path = ,:", ND_ERROR_MODULE, "not found");
    require_no_start("[runtime]\nbackend = stray\nplugin_path = /no/such:.", ND_ERROR_MODULE,
                     "cannot be loaded");
    close_backend(open_backend(TOY, NULL));
    require(unlink("ndrt-stray.so") == 0 && chdir(home) == 0 && rmdir(folder) == 0);
}

static void open_repeatedly(void *failures, int index) {
    for (int i = 0; i < 10; i++) {
        nd_backend *backend =
            try_open(index % 2 ? TOY "blas = old" : TOY_OR_OLD "fail_slot = 4", NULL);
        if (!backend || strcmp(backend->blas.first->module, "old") != 0) ++*(atomic_int *)failures;
        if (backend) close_backend(backend);
    }
}

static void threads_and_forked_children_load(void **state) {
    (void)state;
    atomic_int failures = 0;
    run_threads(4, open_repeatedly, &failures);
    assert_int_equal(failures, 0);
    pid_t child = fork();
    if (child == 0) {
        open_repeatedly(&failures, 1);
        _exit(failures);
    }
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(providers_open_in_order_and_close_in_reverse),
        cmocka_unit_test(each_unusable_module_says_why),
        cmocka_unit_test(a_list_takes_the_first_that_works),
        cmocka_unit_test(a_single_name_or_a_mistake_never_falls_back),
        cmocka_unit_test(roles_come_from_other_modules),
        cmocka_unit_test(the_host_back_end_opens_once_and_at_first_use),
        cmocka_unit_test(slots_past_an_older_size_are_null),
        cmocka_unit_test(the_current_directory_is_not_searched),
        cmocka_unit_test(threads_and_forked_children_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
