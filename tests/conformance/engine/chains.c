/* Long programs stay bounded in stack, memory and kernels compiled. */
#include "heap_use.h"
#include "measures.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 100000, MIB = 1 << 20 };

/* 0 on sim, whose checker keeps a history, and under a sanitizer, which has its own allocator. */
static int64_t heap_bytes(nd_runtime *rt) {
    require_ok(nd_sync(rt));
    wait_for_compiler(rt);
    if (strcmp(backend_name(), "sim") == 0) return 0;
    return (int64_t)heap_bytes_in_use();
}

static nd_array *extend(nd_array *chain, const nd_array *addend, int steps) {
    for (int i = 0; i < steps; i++) {
        nd_array *next = nd_add(chain, addend);
        nd_release(chain);
        chain = next;
    }
    return chain;
}

static void a_released_chain_is_cut_into_few_kernels(void **state) {
    nd_runtime *rt = *state;
    nd_array *ones = stored(nd_ones(rt, ND_F64, SHAPE(256)));
    nd_array *chain = extend(nd_copy(ones), ones, 1000);
    int64_t heap = heap_bytes(rt);
    chain = extend(chain, ones, STEPS - 1000);
    require(heap_bytes(rt) - heap < MIB);
    require(item_of(nd_select(chain, 0, -1)) == STEPS + 1);
    assert_in_range(launches(rt), STEPS / 64, STEPS / 4);
    assert_in_range(distinct_kernels(rt), 0, 5);
    assert_in_range(live_bytes(rt), 0, 64 << 10);
}

static void every_link_of_a_held_chain_can_be_read(void **state) {
    static nd_array *links[STEPS];
    nd_runtime *rt = *state;
    /* Each link takes a block, which is slow where that is a driver call. */
    int count = strcmp(backend_name(), "cpu") == 0 ? STEPS : STEPS / 10;
    nd_array *step = vector_of(rt, VALUES(1, 2));
    links[0] = vector_of(rt, VALUES(0, 0));
    for (int i = 1; i < count; i++) links[i] = nd_add(links[i - 1], step);
    require_values(links[count - 1], count - 1, 2.0 * (count - 1));
    assert_in_range(launches(rt), 1, count);
    assert_in_range(distinct_kernels(rt), 0, 5);
    for (int i = 0; i < count; i += 997) require_values(links[i], i, 2.0 * i);
}

/* Written out as a tree, this would have 2^500 leaves. */
static void a_chain_that_uses_each_link_twice_does_not_explode(void **state) {
    nd_array *chain = vector_of(*state, VALUES(1, -3));
    for (int i = 0; i < 500; i++) {
        nd_array *next = nd_add(chain, chain);
        nd_release(chain);
        chain = next;
    }
    require_values(chain, 0x1p500, -0x3p500);
    assert_in_range(launches(*state), 1, 250);
    assert_in_range(distinct_kernels(*state), 0, 5);
}

static void add_in_place(nd_array *total, int first, int end) {
    nd_runtime *rt = nd_array_runtime(total);
    for (int i = first; i < end; i++) {
        require_ok(nd_scope_begin(rt));
        require_ok(
            nd_assign(total, nd_add(total, i % 2 ? nd_scalar(rt, i) : nd_scalar_int(rt, i))));
        require_ok(nd_scope_end(rt));
        if (i % 2000 == 0) require_ok(nd_sync(rt)); /* or sim would hoard every launch */
    }
}

static void forty_thousand_scalars_share_one_kernel(void **state) {
    nd_runtime *rt = *state;
    nd_array *total = vector_of(rt, VALUES(0, 0.5));
    add_in_place(total, 0, 1000);
    int64_t heap = heap_bytes(rt);
    uint64_t live = live_bytes(rt);
    add_in_place(total, 1000, 40000);
    require(heap_bytes(rt) - heap < MIB);
    assert_int_equal(live_bytes(rt), live);
    require_values(total, 799980000, 799980000.5);
    assert_int_equal(launches(rt), 40000);
    assert_int_equal(distinct_kernels(rt), is_on_gpu());
}

/* Returns how many kernels a fresh runtime had to compile. */
static int64_t compile_in(const char *folder, const char *cache_max) {
    char settings[200];
    snprintf(settings, sizeof settings, "kernels.cache_dir=%s kernels.cache_max=%s", folder,
             cache_max);
    nd_runtime *rt = open_runtime(settings);
    nd_array *x = vector_of(rt, VALUES(1, 2, 3));
    require_values(nd_sub(nd_mul(x, x), x), 0, 2, 6);
    assert_int_equal(distinct_kernels(rt), 1);
    int64_t compiled = counter(rt, "kernels.compiled");
    close_runtime(rt);
    return compiled;
}

static void a_warm_disk_cache_spares_the_compiler(void **state) {
    (void)state;
    if (!is_on_gpu()) skip();
    char folder[] = "/tmp/ndrt-kernels-XXXXXX", pattern[64];
    require(mkdtemp(folder));
    assert_int_equal(compile_in(folder, "16MiB"), 1);
    assert_int_equal(compile_in(folder, "16MiB"), 0);
    assert_int_equal(compile_in(folder, "0"), 1);

    glob_t entries;
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    require(glob(pattern, 0, NULL, &entries) == 0);
    for (size_t i = 0; i < entries.gl_pathc; i++) require(remove(entries.gl_pathv[i]) == 0);
    globfree(&entries);
    require(remove(folder) == 0);
}

static const struct CMUnitTest tests[] = {
    runtime_test(a_released_chain_is_cut_into_few_kernels),
    runtime_test(every_link_of_a_held_chain_can_be_read),
    runtime_test(a_chain_that_uses_each_link_twice_does_not_explode),
    runtime_test(forty_thousand_scalars_share_one_kernel),
    cmocka_unit_test(a_warm_disk_cache_spares_the_compiler),
};
CONFORMANCE_GROUP(chains, tests)
