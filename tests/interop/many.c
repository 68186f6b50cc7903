/* Thousands of wraps and exports at once. */
#include "lender.h"

#include <stdlib.h>

enum { MANY = 4000 };

static nd_status add_pairs(nd_array *const *arrays, size_t pairs) {
    double *ones = malloc(pairs * sizeof *ones);
    require(ones);
    for (size_t i = 0; i < pairs; i++) ones[i] = 1;
    nd_status status = nd_aggregate(
        &(nd_jobs){sizeof(nd_jobs), ND_JOB_AXPY, .count = pairs, .arrays = arrays, .reals = ones});
    free(ones);
    return status;
}

static void one_call_takes_thousands_and_finds_the_one_overlap(void **state) {
    static nd_array *wraps[MANY];
    lender memory;
    lender_open(&memory, *state, ND_MEMORY_PINNED, MANY);
    nd_array *whole = lend(&memory, 0, MANY);
    for (size_t i = 0; i < MANY; i++) wraps[i] = lend(&memory, i, 1);
    require_ok(add_pairs(wraps, MANY / 2));
    require(item_of(nd_sum(whole)) == MANY * (MANY - 1.0) / 2 + MANY / 2.0 * (MANY / 2.0 - 1));

    nd_release(wraps[0]);
    wraps[0] = lend(&memory, 2, 1); /* which is only read */
    require_ok(add_pairs(wraps, MANY / 2));
    nd_release(wraps[0]);
    wraps[0] = lend(&memory, MANY - 1, 1);
    assert_int_equal(add_pairs(wraps, MANY / 2), ND_ERROR_UNSUPPORTED);
    for (size_t i = 0; i < MANY; i++) nd_release(wraps[i]);
    nd_release(whole);
    lender_close(&memory);
}

static void overlaps_are_known_whatever_comes_and_goes(void **state) {
    enum { WRAPS = 24, LENGTH = 3, ROOM = 100 };
    lender memory;
    lender_open(&memory, *state, ND_MEMORY_HOST, ROOM + LENGTH);
    nd_array *wraps[WRAPS];
    int64_t starts[WRAPS];
    uint64_t seed = 5;
    for (int turn = 0; turn < 1000; turn++) {
        int64_t a = turn < WRAPS ? turn : random_below(&seed, WRAPS),
                b = random_below(&seed, WRAPS);
        if (turn >= WRAPS) nd_release(wraps[a]);
        starts[a] = random_below(&seed, ROOM);
        wraps[a] = lend(&memory, (size_t)starts[a], LENGTH);
        if (turn < WRAPS || a == b) continue;
        assert_int_equal(add_pairs((nd_array *[]){wraps[a], wraps[b]}, 1),
                         llabs(starts[a] - starts[b]) < LENGTH ? ND_ERROR_UNSUPPORTED : ND_OK);
    }
    for (int i = 0; i < WRAPS; i++) nd_release(wraps[i]);
    lender_close(&memory);
}

static void exports_on_one_stream_end_in_any_order(void **state) {
    enum { EXPORTS = 200 };
    nd_array *array = counting(*state, SHAPE(3)), *consumers[EXPORTS];
    nd_access *access = nd_access_device(1, &array, (nd_access_mode[]){ND_ACCESS_READ});
    void *stream = nd_access_stream(access); /* sim has no default stream */
    require_ok(nd_access_end(access));
    for (int i = 0; i < EXPORTS; i++) {
        consumers[i] = nd_from_dlpack(*state, nd_to_dlpack(array, 0, ND_HANDOFF_STREAM, stream),
                                      ND_HANDOFF_STREAM, stream);
        require_made(consumers[i]);
    }
    for (int i = 0; i < EXPORTS; i++) {
        nd_array *consumer = consumers[i * 7 % EXPORTS];
        require_ok(nd_assign(array, nd_scalar(*state, i)));
        require_values(consumer, i, i, i);
        nd_release(consumer);
    }
}

static const struct CMUnitTest tests[] = {
    runtime_test(one_call_takes_thousands_and_finds_the_one_overlap),
    runtime_test(overlaps_are_known_whatever_comes_and_goes),
    runtime_test(exports_on_one_stream_end_in_any_order),
};
CONFORMANCE_GROUP(many, tests)
