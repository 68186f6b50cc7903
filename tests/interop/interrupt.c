/* The host's interrupt callback ends waits, and nothing is lost by it. */
#include "values.h"

typedef struct interrupter {
    nd_runtime *rt;
    bool wanted;
    int questions;
} interrupter;

/* The call of ndrt would hang if the thread held the runtime's one context. */
static bool should_stop(void *user) {
    interrupter *self = user;
    self->questions++;
    nd_array *other = nd_zeros(self->rt, ND_F32, SHAPE(4));
    require_ok(nd_eval(other));
    nd_release(other);
    return self->wanted;
}

static nd_status wait_by_sync(nd_array *array) { return nd_sync(nd_array_runtime(array)); }

static nd_status wait_by_check(nd_array *array) { return nd_check(array); }

static nd_status wait_by_item(nd_array *array) { return nd_item(nd_sum(array), &(double){0}); }

static nd_status wait_by_long_read(nd_array *array) {
    static double data[128 * 128];
    nd_array *wide = nd_tile(array, SHAPE(32, 32));
    require_ok(nd_clear_failure(wide));
    return nd_read(wide, data, sizeof data);
}

static void each_wait_ends_and_can_be_repeated(void **state) {
    (void)state;
    static nd_status (*const waits[])(nd_array *) = {wait_by_sync, wait_by_check, wait_by_item,
                                                     wait_by_long_read};
    interrupter host = {0};
    host.rt =
        open_runtime_with("contexts.size=1 contexts.max=1",
                          (nd_open_options){.interrupt = should_stop, .interrupt_user = &host});
    bool is_synchronous = strcmp(backend_name(), "cpu") == 0;
    for (size_t i = 0; i < COUNT(waits); i++) {
        nd_array *inverse = nd_inv(nd_mul(nd_eye(host.rt, ND_F64, 4), nd_scalar(host.rt, 2)));
        host.wanted = true;
        host.questions = 0;
        nd_status status = waits[i](inverse);
        /* A GPU may have finished already, which a later call may have noticed. */
        if (strcmp(backend_name(), "cuda") != 0) assert_int_equal(host.questions, !is_synchronous);
        assert_int_equal(status, host.questions ? ND_ERROR_INTERRUPTED : ND_OK);
        host.wanted = false;
        require_ok(waits[i](inverse));
        require(item_of(nd_sum(inverse)) == 2);
    }
    close_runtime(host.rt);
}

static void a_late_failure_outlasts_an_interruption(void **state) {
    (void)state;
    interrupter host = {0};
    host.rt =
        open_runtime_with("", (nd_open_options){.interrupt = should_stop, .interrupt_user = &host});
    nd_array *inverse = nd_inv(nd_zeros(host.rt, ND_F64, SHAPE(3, 3)));
    host.wanted = true;
    assert_int_not_equal(nd_check(inverse), ND_OK);
    host.wanted = false;
    assert_int_equal(nd_check(inverse), ND_ERROR_SINGULAR);
    close_runtime(host.rt);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_wait_ends_and_can_be_repeated),
    cmocka_unit_test(a_late_failure_outlasts_an_interruption),
};
CONFORMANCE_GROUP(interrupt, tests)
