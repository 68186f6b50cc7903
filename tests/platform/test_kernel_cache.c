/* When chains are interpreted, compiled and evicted, through the public API and the mock driver.
 * NVRTC is the real one. */
#include "compiler.h"
#include "host.h"
#include "mock_driver.h"
#include "source.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ARCHITECTURE = ND_ONLY_ARCHITECTURE ? ND_ONLY_ARCHITECTURE : 75 };

static char folder[64];

/* The mock runs nothing, so any image will do for the interpreter, which is slow to compile. */
static void store_an_interpreter(void) {
    char *text = nd_source_interpreter(), image[] = "an interpreter";
    require(text);
    nd_kernel_source source = nd_source_describe(text);
    nd_compilation compilation;
    nd_disk_cache disk;
    require(nd_compilation_init(NULL, &source, ARCHITECTURE, &compilation) == ND_OK);
    require(nd_disk_cache_open(&disk, folder, 1 << 20));
    require(nd_disk_cache_store(&disk, compilation.disk_key, (nd_blob){image, sizeof image}));
    nd_disk_cache_close(&disk);
    nd_compilation_finish(&compilation);
    free(text);
}

static int set_up(void **state) {
    mock = (mock_driver){
        .version = CUDA_VERSION, .gpu_count = 1, .gpus = {{ARCHITECTURE, .free_bytes = 1 << 30}}};
    (void)snprintf(folder, sizeof folder, "/tmp/ndrt-kernels-XXXXXX");
    require(mkdtemp(folder));
    store_an_interpreter();
    return 0;
}

static int tear_down(void **state) {
    char pattern[80];
    glob_t entries;
    (void)snprintf(pattern, sizeof pattern, "%s/*", folder);
    require(glob(pattern, 0, NULL, &entries) == 0);
    for (size_t i = 0; i < entries.gl_pathc; i++) require(remove(entries.gl_pathv[i]) == 0);
    globfree(&entries);
    return remove(folder);
}

typedef struct rig {
    nd_runtime *rt;
    nd_array *x, *y;
    int length; /* of the chain */
} rig;

static rig open_rig(const char *kernel_options) {
    char text[256];
    (void)snprintf(
        text, sizeof text,
        "[runtime]\nbackend = cuda\n[cuda]\nlapack = cusolver\n[kernels]\ncache_dir = %s\n%s",
        folder, kernel_options);
    rig made = {.rt = open_text(text, NULL), .length = 1};
    made.x = nd_from_host(made.rt, ND_F32, 1, (int64_t[]){2}, (float[]){1, 2});
    made.y = nd_from_host(made.rt, ND_F32, 1, (int64_t[]){2}, (float[]){3, 4});
    require_that(made.x && made.y, "%s", nd_error_message());
    return made;
}

static nd_status assign_chain(void *user) {
    const rig *r = user;
    require_ok(nd_scope_begin(r->rt));
    const nd_array *chain = r->x;
    for (int i = 0; i < r->length; i++) chain = nd_add(chain, r->x);
    require_ok(nd_assign(r->y, chain));
    return nd_scope_end(r->rt);
}

/* Each length is another kernel. */
static void run_chain(rig *r, int length) {
    r->length = length;
    require_ok(assign_chain(r));
    require_ok(nd_eval(r->y));
}

static void wait_for_compiler(const rig *r) {
    while (counter(r->rt, "kernels.compiling") > 0) usleep(1000);
}

static void a_chain_is_interpreted_until_it_is_compiled(void **state) {
    for (int is_on_disk = 0; is_on_disk <= 1; is_on_disk++) {
        rig r = open_rig("");
        run_chain(&r, 1);
        assert_int_equal(counter(r.rt, "kernels.interpreted"), !is_on_disk);
        wait_for_compiler(&r);
        run_chain(&r, 1);
        assert_int_equal(counter(r.rt, "kernels.interpreted"), !is_on_disk);
        assert_int_equal(counter(r.rt, "kernels.compiled"), !is_on_disk);
        nd_close(r.rt);
    }
}

static void the_option_chooses_either_way(void **state) {
    for (int always = 1; always >= 0; always--) {
        rig r = open_rig(always ? "interpret = always" : "interpret = never");
        run_chain(&r, 1);
        wait_for_compiler(&r);
        assert_int_equal(counter(r.rt, "kernels.interpreted"), always);
        assert_int_equal(counter(r.rt, "kernels.compiled"), !always);
        nd_close(r.rt);
    }
}

static nd_status sum_a_huge_broadcast(const rig *r) {
    return nd_eval(nd_sum(nd_broadcast_to(r->x, 2, (int64_t[]){INT64_C(1) << 36, 2})));
}

static void work_that_outlasts_the_compiler_waits_for_it(void **state) {
    rig r = open_rig("");
    require_ok(sum_a_huge_broadcast(&r));
    assert_int_equal(counter(r.rt, "kernels.interpreted"), 0);
    nd_close(r.rt);
}

static void nothing_waits_for_the_compiler_under_a_bracket(void **state) {
    rig r = open_rig("");
    nd_access *bracket = nd_access_device(1, &r.y, (nd_access_mode[]){ND_ACCESS_READ});
    require(bracket);
    require_ok(sum_a_huge_broadcast(&r));
    assert_int_equal(counter(r.rt, "kernels.interpreted"), 1);
    require_ok(nd_access_end(bracket));
    nd_close(r.rt);
}

static void a_recording_moves_to_the_compiled_kernel(void **state) {
    rig r = open_rig("");
    nd_recording *recording = nd_record(r.rt, assign_chain, &r);
    assert_int_equal(counter(r.rt, "kernels.interpreted"), 1);
    require_ok(nd_replay(recording));
    bool has_interpreting_graph = counter(r.rt, "kernels.interpreted") == 2;
    wait_for_compiler(&r);
    mock.work[0] = '\0';
    require_ok(nd_replay(recording));
    require_ok(nd_replay(recording));
    assert_string_equal(mock.work, has_interpreting_graph ? "rGG" : "GG");
    assert_int_equal(counter(r.rt, "kernels.interpreted"), 1 + has_interpreting_graph);
    nd_recording_release(recording);
    nd_close(r.rt);
}

static int64_t kernels_made(const rig *r) {
    return counter(r->rt, "kernels.compiled") + counter(r->rt, "kernels.loaded_from_disk");
}

static void only_idle_kernels_that_no_recording_holds_are_evicted(void **state) {
    rig r = open_rig("interpret = never\nloaded_max = 2");
    nd_recording *recording = nd_record(r.rt, assign_chain, &r);
    for (int round = 0; round < 3; round++)
        for (int length = 2; length <= 5; length++) {
            run_chain(&r, length);
            assert_in_range(counter(r.rt, "kernels.cached"), 2, 3);
        }
    assert_int_equal(counter(r.rt, "kernels.evicted"), 10);
    assert_int_equal(mock.unloads, 10);
    assert_int_equal(mock.unloads_while_busy, 0);
    int64_t made = kernels_made(&r);
    run_chain(&r, 1);
    assert_int_equal(kernels_made(&r), made);

    nd_recording_release(recording);
    for (int length = 2; length <= 5; length++) run_chain(&r, length);
    made = kernels_made(&r);
    run_chain(&r, 1);
    assert_int_equal(kernels_made(&r), made + 1);
    nd_close(r.rt);
}

/* Only the alignment or the length tells each of these sums from the one before. */
static void a_plan_is_recalled_only_for_the_same_call(void **state) {
    rig r = open_rig("interpret = never");
    nd_array *all = nd_zeros(r.rt, ND_F32, 1, (int64_t[]){1 << 14});
    require_ok(nd_eval(all));
    static const struct {
        int64_t start, length;
        unsigned blocks;
    } sums[] = {{0, 8192, 2}, {1, 8192, 8}, {0, 8193, 3}};
    for (size_t i = 0; i < 2 * COUNT(sums); i++) {
        int64_t start = sums[i % COUNT(sums)].start;
        nd_array *part = nd_slice(all, 0, start, start + sums[i % COUNT(sums)].length, 1);
        require_ok(nd_eval(nd_add(part, part)));
        assert_int_equal(mock.blocks, sums[i % COUNT(sums)].blocks);
    }
    nd_close(r.rt);
}

static void fastsolve_counts_its_own_kernels(void **state) {
    for (int is_on_disk = 0; is_on_disk <= 1; is_on_disk++) {
        char text[160];
        (void)snprintf(text, sizeof text, "[runtime]\nbackend = cuda\n[kernels]\ncache_dir = %s",
                       folder);
        nd_runtime *rt = open_text(text, NULL);
        nd_array *batch = nd_zeros(rt, ND_F32, 3, (int64_t[]){64, 2, 2});
        for (int i = 0; i < 2; i++) require(nd_cholesky(batch));
        int64_t made = 1 - counter(rt, "kernels.prebuilt");
        assert_int_equal(counter(rt, "fastsolve.compiled"), is_on_disk ? 0 : made);
        assert_int_equal(counter(rt, "fastsolve.loaded_from_disk"), is_on_disk ? made : 0);
        nd_close(rt);
    }
}

static void require_clean_exit(pid_t child) {
    int status = -1;
    require(child > 0 && waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}

static rig left_open;
static void close_late(void) { nd_close(left_open.rt); }

/* It comes first, because the child of a process that has started CUDA cannot use it. */
static void exit_fork_and_close_may_come_during_a_compilation(void **state) {
    enum { EXITS, CLOSES_AT_EXIT, FORKS, CLOSES, ENDINGS };
    for (int ending = 0; ending < ENDINGS; ending++) {
        (void)fflush(NULL);
        pid_t child = fork();
        if (child != 0) {
            require_clean_exit(child);
            continue;
        }
        if (ending == CLOSES_AT_EXIT) require(atexit(close_late) == 0);
        left_open = open_rig("");
        for (int i = 1; i <= 8; i++) run_chain(&left_open, 8 * ending + i);
        while (counter(left_open.rt, "kernels.compiled") == 0) usleep(1000);
        usleep(10000); /* into the next */
        if (ending == FORKS && (child = fork()) != 0) require_clean_exit(child);
        if (ending == CLOSES) nd_close(left_open.rt);
        exit(0);
    }
}

#define CACHE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(exit_fork_and_close_may_come_during_a_compilation),
        CACHE_TEST(a_chain_is_interpreted_until_it_is_compiled),
        CACHE_TEST(the_option_chooses_either_way),
        CACHE_TEST(work_that_outlasts_the_compiler_waits_for_it),
        CACHE_TEST(nothing_waits_for_the_compiler_under_a_bracket),
        CACHE_TEST(a_recording_moves_to_the_compiled_kernel),
        CACHE_TEST(a_plan_is_recalled_only_for_the_same_call),
        CACHE_TEST(fastsolve_counts_its_own_kernels),
        CACHE_TEST(only_idle_kernels_that_no_recording_holds_are_evicted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
