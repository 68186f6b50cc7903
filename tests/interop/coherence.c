/* What the host and ndrt see of each other's writes to wrapped memory. */
#include "lender.h"

static void the_host_may_change_the_memory_between_calls(void **state) {
    FOR_EACH_KIND(kind) {
        lender memory;
        lender_open(&memory, *state, kind, 3);
        nd_array *x = lend(&memory, 0, 3), *before = nd_add(x, x);
        lender_store(&memory, (double[]){5, 6, 7});
        nd_array *after = nd_add(x, x);
        require_ok(nd_blas_scal(nd_scalar(*state, 3), x));
        require(lender_at(&memory, 2) == 21);
        require_values(before, 0, 2, 4);
        require_values(after, 10, 12, 14);
        nd_release(x);
        lender_close(&memory);
    }
}

static void brackets_reach_it_from_either_side(void **state) {
    FOR_EACH_KIND(kind) {
        lender memory;
        lender_open(&memory, *state, kind, 3);
        nd_array *x = lend(&memory, 0, 3);
        nd_access *access = nd_access_host(1, &x, (nd_access_mode[]){ND_ACCESS_READ_WRITE});
        double *data = nd_access_data(access, 0);
        require(data && (kind == ND_MEMORY_DEVICE || data == memory.data));
        data[0] = data[2] + 1;
        assert_null(nd_negative(x));
        require_ok(nd_access_end(access));
        require(lender_at(&memory, 0) == 3);
        access = nd_access_device(1, &x, (nd_access_mode[]){ND_ACCESS_READ_WRITE});
        require(kind != ND_MEMORY_DEVICE || nd_access_data(access, 0) == memory.data);
        require_ok(nd_access_end(access));
        require_values(x, 3, 1, 2);
        nd_release(x);
        lender_close(&memory);
    }
}

typedef struct pair {
    nd_array *from, *to;
} pair;

static nd_status double_it(void *user) {
    const pair *arrays = user;
    return nd_assign(arrays->to, nd_add(arrays->from, arrays->from));
}

static void a_replay_reads_and_writes_the_memory_afresh(void **state) {
    FOR_EACH_KIND(kind) {
        lender memory;
        lender_open(&memory, *state, kind, 4);
        pair arrays = {lend(&memory, 0, 2), lend(&memory, 2, 2)};
        nd_recording *recording = nd_record(*state, double_it, &arrays);
        require_made(recording);
        nd_release(arrays.from);
        nd_release(arrays.to);
        for (int round = 1; round <= 3; round++) {
            lender_store(&memory, (double[]){0, round, -1, -1});
            require_ok(nd_replay(recording));
            require(lender_at(&memory, 2) == 0 && lender_at(&memory, 3) == 2 * round);
        }
        assert_int_equal(memory.releases, 0);
        nd_recording_release(recording);
        lender_close(&memory);
        assert_int_equal(memory.releases, 2);
    }
}

static void wraps_that_overlap_act_as_views_would(void **state) {
    FOR_EACH_KIND(kind) {
        lender memory;
        lender_open(&memory, *state, kind, 5);
        pair arrays = {lend(&memory, 0, 4), lend(&memory, 1, 4)};
        require_ok(nd_assign(arrays.to, arrays.from));
        require_values(arrays.to, 0, 1, 2, 3);
        require_ok(nd_blas_axpy(nd_scalar(*state, 1), arrays.from, arrays.to));
        require_values(arrays.to, 0, 1, 3, 5);
        require_values(arrays.from, 0, 0, 1, 3);

        nd_jobs jobs = {sizeof jobs, ND_JOB_AXPY, .count = 1,
                        .arrays = (nd_array *[]){arrays.from, arrays.to}, .reals = (double[]){1}};
        assert_int_equal(nd_aggregate(&jobs), ND_ERROR_UNSUPPORTED);
        assert_null(nd_record(*state, double_it, &arrays));
        require_error(ND_ERROR_UNSUPPORTED, "wraps that overlap");
        nd_release(arrays.from);
        nd_release(arrays.to);
        lender_close(&memory);
    }
}

static void late_failures_stay_with_the_array_until_it_is_overwritten(void **state) {
    nd_runtime *rt = *state;
    double data[4] = {0};
    nd_wrap_options options = {sizeof options, .strides = (int64_t[]){2}};
    nd_array *x = nd_wrap_ex(rt, ND_F64, SHAPE(2), data, &options);
    nd_array *b = vector_of(rt, VALUES(1, 2));
    require_ok(nd_assign(x, nd_solve(nd_zeros(rt, ND_F64, SHAPE(2, 2)), b)));
    assert_int_equal(nd_check(x), ND_ERROR_SINGULAR);
    require_ok(nd_assign(x, b));
    require_ok(nd_check(x));
    assert_memory_equal(data, ((double[]){1, 0, 2, 0}), sizeof data);
    nd_release(x);
}

static void writing_a_view_spares_what_the_host_puts_beside_it(void **state) {
    nd_runtime *rt = *state;
    double data[2][4] = {{1, 2, 3, 0}, {4, 5, 6, 0}};
    nd_wrap_options options = {sizeof options, .strides = (int64_t[]){4, 1}};
    nd_array *x = nd_wrap_ex(rt, ND_F64, SHAPE(2, 3), data, &options), *top = nd_select(x, 0, 0);
    nd_access *access = nd_access_device(1, &top, (nd_access_mode[]){ND_ACCESS_READ_WRITE});
    data[1][1] = 50;
    require_ok(nd_access_end(access));
    nd_array *column = nd_select(x, 1, 2);
    require_ok(nd_assign(column, nd_negative(column)));
    require_values(x, 1, 2, -3, 4, 50, -6);
    nd_release(x);
}

static void another_device_reads_and_writes_it(void **state) {
    nd_runtime *rt = *state;
    if (nd_device_count(rt) < 2) skip();
    FOR_EACH_KIND(kind) {
        lender memory;
        lender_open(&memory, rt, kind, 3);
        nd_array *x = lend(&memory, 0, 3);
        nd_array *far = nd_from_host_ex(rt, ND_F64, SHAPE(3), (double[]){5, 5, 5}, ND_ORDER_C, 1);
        assert_int_equal(nd_move(x, 1), ND_ERROR_UNSUPPORTED);
        require_values(nd_add(far, x), 5, 6, 7);
        require_ok(nd_blas_swap(far, x));
        require(lender_at(&memory, 1) == 5);
        require_ok(nd_assign(x, far));
        require(lender_at(&memory, 1) == 1);
        nd_release(x);
        lender_close(&memory);
    }
}

static void read_only_memory_is_not_written(void **state) {
    lender memory;
    lender_open(&memory, *state, ND_MEMORY_HOST, 4);
    memory.options.read_only = true;
    nd_array *x = lend(&memory, 0, 4), *half = nd_slice(x, 0, 0, 2, 1);
    assert_int_equal(nd_assign(half, nd_scalar(*state, 1)), ND_ERROR_ARGUMENT);
    require_error(ND_ERROR_ARGUMENT, "the wrapped memory is read-only");
    require_ok(nd_move(x, ND_HOST));
    if (strcmp(backend_name(), "cpu") == 0) require_ok(nd_move(x, 0));
    require_values(x, 0, 1, 2, 3);
    nd_release(half);
    nd_release(x);
    lender_close(&memory);
}

static void it_counts_against_no_limit(void **state) {
    (void)state;
    enum { N = 512 }; /* a matrix is twice the device's limit */
    nd_runtime *rt = open_runtime("memory.device_limit=1MiB @.allocator=direct");
    lender memory;
    lender_open(&memory, rt, ND_MEMORY_HOST, (size_t)N * N);
    nd_array *flat = lend(&memory, 0, (int64_t)N * N);
    assert_int_equal(live_bytes(rt), 0);
    nd_array *a = nd_reshape(flat, SHAPE(N, N));
    nd_array *product = nd_matmul(a, nd_full(rt, ND_F64, SHAPE(N, 1), 1));
    require(item_of(nd_select(product, 0, 1)) == N * N + N * (N - 1) / 2.0);
    nd_release(a);
    nd_release(flat);
    lender_close(&memory);
    close_runtime(rt);
}

/* It must not be left in the queue, to run when the memory holds something else. */
static void an_assignment_that_fails_never_runs(void **state) {
    (void)state;
    if (strcmp(backend_name(), "sim") != 0) skip();
    nd_runtime *rt = open_runtime("sim.fail_launch=1");
    double data[2] = {1, 2};
    nd_array *x = nd_wrap(rt, ND_F64, SHAPE(2), data), *y = vector_of(rt, VALUES(0, 0));
    assert_int_equal(nd_assign(x, nd_scalar(rt, 9)), ND_ERROR_DEVICE);
    require_ok(nd_sync(rt));
    require(data[0] == 1 && data[1] == 2);
    require_ok(nd_clear_failure(x));
    require_ok(nd_assign(y, x));
    require_values(y, 1, 2);
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    runtime_test(the_host_may_change_the_memory_between_calls),
    runtime_test(brackets_reach_it_from_either_side),
    runtime_test(a_replay_reads_and_writes_the_memory_afresh),
    runtime_test(wraps_that_overlap_act_as_views_would),
    runtime_test(late_failures_stay_with_the_array_until_it_is_overwritten),
    runtime_test(writing_a_view_spares_what_the_host_puts_beside_it),
    runtime_test(another_device_reads_and_writes_it),
    runtime_test(read_only_memory_is_not_written),
    cmocka_unit_test(it_counts_against_no_limit),
    cmocka_unit_test(an_assignment_that_fails_never_runs),
};
CONFORMANCE_GROUP(coherence, tests)
