/* conformance INI [GROUP...]: runs the groups that match the shell patterns, or all of them, on one
 * configuration. It ends by saying how many calls each blas and lapack provider took. */
#include "conformance.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct group {
    const char *name;
    const struct CMUnitTest *tests;
    size_t count;
    bool chosen;
} groups[128];
static size_t group_count;

/* In memory that the groups' processes share. */
static struct totals {
    size_t started, failed, skipped, tally_count;
    struct tally {
        char key[128];
        int64_t calls;
    } tallies[16]; /* one for each provider that the INI file lists */
} * totals;
static const char *ini_path;
static char backend[64];

void add_group(const char *name, const struct CMUnitTest *tests, size_t count) {
    if (group_count == COUNT(groups)) abort();
    groups[group_count++] = (struct group){name, tests, count, false};
}

const char *backend_name(void) { return backend; }

nd_runtime *open_runtime(const char *settings) {
    return open_runtime_with(settings, (nd_open_options){0});
}

nd_runtime *open_runtime_with(const char *settings, nd_open_options options) {
    char texts[16][256];
    const char *overrides[COUNT(texts)];
    options.size = sizeof options;
    options.path = ini_path;
    options.overrides = overrides;
    while (*(settings += strspn(settings, " "))) {
        require(options.override_count < COUNT(texts));
        bool in_backend = *settings == '@';
        settings += in_backend;
        int length = (int)strcspn(settings, " ");
        char *text = texts[options.override_count];
        snprintf(text, sizeof texts[0], "%s%.*s", in_backend ? backend : "", length, settings);
        overrides[options.override_count++] = text;
        settings += length;
    }
    nd_runtime *rt = nd_open_with(&options);
    require_made(rt);
    return rt;
}

int64_t counter(nd_runtime *rt, const char *name) {
    int64_t value = 0;
    require_ok(nd_counter(rt, name, &value));
    return value;
}

static void note_fastsolve(void *user, const nd_property *property) {
    if (strcmp(property->key, "calls.fastsolve:fastsolve") == 0) *(bool *)user = true;
}

bool lists_fastsolve(nd_runtime *rt) {
    bool listed = false;
    require_ok(nd_counters_visit(rt, note_fastsolve, &listed));
    return listed;
}

bool is_zero_copy(nd_runtime *rt) {
    char key[sizeof backend + sizeof ".memory"];
    snprintf(key, sizeof key, "%s.memory", backend);
    nd_option_value memory = {.size = sizeof memory};
    require_ok(nd_config_get(nd_runtime_config(rt), key, &memory));
    return strcmp(memory.text, "zero-copy") == 0;
}

int64_t most_test_order(nd_runtime *rt) { return is_zero_copy(rt) ? 1100 : INT64_MAX; }

static void start_tally(void *user, const nd_property *count) {
    (void)user;
    if (strncmp(count->key, "calls.", strlen("calls.")) != 0) return;
    if (totals->tally_count == COUNT(totals->tallies)) return;
    struct tally *tally = &totals->tallies[totals->tally_count++];
    snprintf(tally->key, sizeof tally->key, "%s", count->key);
}

static void add_to_tally(void *user, const nd_property *count) {
    (void)user;
    for (struct tally *t = totals->tallies; t < totals->tallies + totals->tally_count; t++)
        if (strcmp(t->key, count->key) == 0) t->calls += count->integer;
}

void close_runtime(nd_runtime *rt) {
    require_ok(nd_sync(rt));
    require_ok(nd_counters_visit(rt, add_to_tally, NULL));
    int64_t races = strcmp(backend, "sim") == 0 ? counter(rt, "sim.races") : 0;
    nd_close(rt);
    assert_int_equal(races, 0);
}

int setup_runtime(void **state) {
    *state = open_runtime("");
    return 0;
}

int teardown_runtime(void **state) {
    close_runtime(*state);
    return 0;
}

static void note_backend(void *user, const nd_property *property) {
    (void)user;
    if (!property->group && strcmp(property->key, "backend") == 0)
        snprintf(backend, sizeof backend, "%s", property->text);
}

/* Only the want of a GPU, or of the module for one, is a reason to skip. */
static bool lacks_gpu(void) {
    bool absent = nd_error_code() == ND_ERROR_NO_DEVICE || nd_error_code() == ND_ERROR_MODULE;
    return absent && strstr(nd_error_message(), "cuda") && !getenv("ND_TEST_REQUIRE_GPU");
}

/* Returns false if the configuration cannot be opened. */
static bool run_group(const struct group *group) {
    nd_runtime *rt = nd_open(ini_path);
    if (nd_properties_visit(rt, note_backend, NULL) != ND_OK ||
        (totals->tally_count == 0 && nd_counters_visit(rt, start_tally, NULL) != ND_OK)) {
        printf("%s: %s\n", lacks_gpu() ? "skipped" : "failed", nd_error_message());
        totals->failed += !lacks_gpu();
        return false;
    }
    nd_close(rt);
    totals->started += group->count;
    int failed = _cmocka_run_group_tests(group->name, group->tests, group->count, NULL, NULL);
    totals->failed += (size_t)failed;
    totals->skipped += skipped_test_count;
    return true;
}

/* One group must not fail the next, by a crash or by what it leaves in a vendor's library: NaN in
 * OpenBLAS's scratch memory can reach a later result. The parent never opens a runtime, since a
 * child could not use CUDA after that. */
static bool run_group_apart(const struct group *group) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) exit(run_group(group) ? 0 : EXIT_SKIPPED);
    int status = 0;
    bool exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    if (exited && WEXITSTATUS(status) == EXIT_SKIPPED) return false;
    if (!exited || WEXITSTATUS(status) != 0) {
        printf("failed: the process of the group %s did not end normally\n", group->name);
        totals->failed++;
    }
    return true;
}

static bool choose_groups(const char *pattern) {
    bool found = false;
    for (size_t g = 0; g < group_count; g++)
        if (fnmatch(pattern, groups[g].name, 0) == 0) found = groups[g].chosen = true;
    if (!found) fprintf(stderr, "no group matches %s\n", pattern);
    return found;
}

static int print_usage(const char *program) {
    fprintf(stderr,
            "usage: %s INI [GROUP...]\nA GROUP may be a shell pattern. The groups:", program);
    for (size_t g = 0; g < group_count; g++) fprintf(stderr, " %s", groups[g].name);
    fputc('\n', stderr);
    return 2;
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] == '-') return print_usage(argv[0]);
    if (argc == 2) choose_groups("*");
    for (int i = 2; i < argc; i++)
        if (!choose_groups(argv[i])) return print_usage(argv[0]);
    static char absolute[PATH_MAX]; /* some tests change directory */
    ini_path = realpath(argv[1], absolute) ? absolute : argv[1];
    totals = mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (totals == MAP_FAILED) abort();

    size_t chosen_count = 0;
    for (size_t g = 0; g < group_count; g++) chosen_count += groups[g].chosen;
    for (size_t g = 0; g < group_count; g++)
        if (groups[g].chosen && !(chosen_count == 1 ? run_group : run_group_apart)(&groups[g]))
            return totals->failed ? 1 : EXIT_SKIPPED;
    for (size_t i = 0; i < totals->tally_count; i++)
        printf("%s = %" PRId64 "\n", totals->tallies[i].key, totals->tallies[i].calls);
    printf("%zu tests: %zu failed, %zu skipped\n", totals->started, totals->failed,
           totals->skipped);
    if (totals->failed) return 1;
    return totals->skipped == totals->started ? EXIT_SKIPPED : 0;
}
