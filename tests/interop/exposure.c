/* Late failures that reach wrapped or exported memory. */
#include "lender.h"

static nd_array *failed_solution(nd_runtime *rt) {
    return nd_solve(nd_zeros(rt, ND_F64, SHAPE(2, 2)), vector_of(rt, VALUES(1, 2)));
}

static nd_array *good_solution(nd_runtime *rt) {
    return nd_solve(counting(rt, SHAPE(2, 2)), vector_of(rt, VALUES(1, 2)));
}

static void require_one_report(nd_runtime *rt, nd_status code) {
    assert_int_equal(nd_sync(rt), code);
    require_error(code, "wrapped or exported memory");
    require_ok(nd_sync(rt));
}

static nd_status by_copy(nd_array *target, nd_array *bad) { return nd_assign(target, bad); }

static nd_status by_kernel(nd_array *target, nd_array *bad) {
    return nd_assign(target, nd_add(bad, bad));
}

static nd_status through_a_view(nd_array *target, nd_array *bad) {
    return nd_assign(nd_select(target, 0, 1), nd_sum(bad));
}

static nd_status by_blas(nd_array *target, nd_array *bad) { return nd_blas_swap(target, bad); }

static nd_status by_scatter(nd_array *target, nd_array *bad) {
    return nd_put(target, nd_zeros(nd_array_runtime(bad), ND_I64, SHAPE(2)), bad, 0);
}

static nd_status by_bracket(nd_array *target, nd_array *bad) {
    return nd_access_end(nd_access_device(2, (nd_array *[]){bad, target},
                                          (nd_access_mode[]){ND_ACCESS_READ, ND_ACCESS_WRITE}));
}

static nd_status by_job(nd_array *target, nd_array *bad) {
    return nd_aggregate(&(nd_jobs){sizeof(nd_jobs), ND_JOB_AXPY, .count = 1,
                                   .arrays = (nd_array *[]){bad, target}, .reals = (double[]){1}});
}

static nd_status (*const ways[])(nd_array *target, nd_array *bad) = {
    by_copy, by_kernel, through_a_view, by_blas, by_scatter, by_bracket, by_job};

static void sync_reports_each_way_into_a_wrap(void **state) {
    FOR_EACH_KIND(kind) {
        lender memory;
        lender_open(&memory, *state, kind, 2);
        for (size_t i = 0; i < COUNT(ways); i++) {
            require_ok(nd_scope_begin(*state)); /* no view may outlast the lender */
            require_ok(ways[i](lend(&memory, 0, 2), failed_solution(*state)));
            require_ok(nd_scope_end(*state));
            require_one_report(*state, ND_ERROR_SINGULAR);
        }
        lender_close(&memory);
    }
}

static void sync_reports_each_way_into_an_export(void **state) {
    for (size_t i = 0; i < COUNT(ways); i++) {
        nd_array *array = counting(*state, SHAPE(2));
        nd_array *consumer = nd_from_dlpack(
            *state, nd_to_dlpack(array, 0, ND_HANDOFF_BLOCKING, NULL), ND_HANDOFF_BLOCKING, NULL);
        require_made(consumer);
        require_ok(ways[i](array, failed_solution(*state)));
        require_one_report(*state, ND_ERROR_SINGULAR);
        assert_int_equal(nd_check(array), ND_ERROR_SINGULAR);
        nd_release(consumer);
    }
}

typedef struct problem {
    nd_array *a, *x;
} problem;

static nd_status invert_into(void *user) {
    const problem *self = user;
    return nd_assign(self->x, nd_inv(self->a));
}

static void sync_reports_a_replay_with_its_batch_index(void **state) {
    double data[3];
    problem self = {.a = nd_ones(*state, ND_F64, SHAPE(3, 1, 1)),
                    .x = nd_wrap(*state, ND_F64, SHAPE(3, 1, 1), data)};
    require_ok(nd_eval(self.a));
    nd_recording *recording = nd_record(*state, invert_into, &self);
    if (!recording && nd_error_code() == ND_ERROR_UNSUPPORTED) skip();
    require_ok(nd_sync(*state));
    require_ok(nd_write(self.a, (double[]){1, 1, 0}, sizeof data));
    require_ok(nd_replay(recording));
    require_one_report(*state, ND_ERROR_SINGULAR);
    assert_int_equal(nd_error_index(), 2);
    nd_recording_release(recording);
    nd_release(self.x);
}

static void sync_reports_a_bad_index(void **state) {
    double data[2] = {1, 2};
    nd_array *wrap = nd_wrap(*state, ND_F64, SHAPE(2), data);
    require_ok(nd_put(wrap, nd_full(*state, ND_I64, SHAPE(1), 7), nd_scalar(*state, 0), 0));
    require_one_report(*state, ND_ERROR_INDEX);
    nd_release(wrap);
}

/* The host may have used the memory in between. */
static void later_good_results_do_not_hide_it(void **state) {
    double data[2];
    nd_array *wrap = nd_wrap(*state, ND_F64, SHAPE(2), data);
    for (int fails = 0; fails <= 1; fails++) {
        for (int i = 0; i < 80; i++)
            require_ok(
                nd_assign(wrap, fails && i == 3 ? failed_solution(*state) : good_solution(*state)));
        require_ok(nd_check(wrap));
        if (fails) require_one_report(*state, ND_ERROR_SINGULAR);
        require_ok(nd_sync(*state));
    }
    nd_release(wrap);
}

static void a_failure_that_the_host_has_seen_is_not_repeated(void **state) {
    double data[2], read[2];
    nd_array *wrap = nd_wrap(*state, ND_F64, SHAPE(2), data);
    require_ok(nd_assign(wrap, failed_solution(*state)));
    assert_int_equal(nd_read(nd_slice(wrap, 0, -1, -3, -1), read, sizeof read), ND_ERROR_SINGULAR);
    require_ok(nd_sync(*state));
    require_ok(nd_assign(wrap, failed_solution(*state)));
    require_ok(nd_clear_failure(wrap));
    require_ok(nd_sync(*state));
}

static void seeing_some_failures_hides_no_other(void **state) {
    enum { WRAPS = 50 };
    double data[WRAPS][2];
    nd_array *wraps[WRAPS];
    for (int unseen = 0; unseen < WRAPS; unseen += 7) {
        for (int i = 0; i < WRAPS; i++) {
            wraps[i] = nd_wrap(*state, ND_F64, SHAPE(2), data[i]);
            require_ok(nd_assign(wraps[i], failed_solution(*state)));
        }
        for (int i = 0; i < WRAPS; i++) {
            if (i != unseen) assert_int_equal(nd_check(wraps[i]), ND_ERROR_SINGULAR);
            nd_release(wraps[i]);
        }
        require_one_report(*state, ND_ERROR_SINGULAR);
    }
}

static void close_reports_it_if_nothing_else_has(void **state) {
    (void)state;
    nd_runtime *rt = open_runtime("");
    double data[2];
    require_ok(nd_assign(nd_wrap(rt, ND_F64, SHAPE(2), data), failed_solution(rt)));
    nd_error_clear();
    nd_close(rt);
    require_error(ND_ERROR_SINGULAR, "wrapped or exported memory");
}

static const struct CMUnitTest tests[] = {
    runtime_test(sync_reports_each_way_into_a_wrap),
    runtime_test(sync_reports_each_way_into_an_export),
    runtime_test(sync_reports_a_replay_with_its_batch_index),
    runtime_test(sync_reports_a_bad_index),
    runtime_test(later_good_results_do_not_hide_it),
    runtime_test(a_failure_that_the_host_has_seen_is_not_repeated),
    runtime_test(seeing_some_failures_hides_no_other),
    cmocka_unit_test(close_reports_it_if_nothing_else_has),
};
CONFORMANCE_GROUP(exposure, tests)
