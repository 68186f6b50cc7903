/* Handles that have been used up. tests/interop/test_stale_handles.py tries every function. */
#include "values.h"

#include <sys/mman.h>
#include <unistd.h>

static void an_array_is_refused_once_its_scope_has_ended(void **state) {
    nd_runtime *rt = *state;
    require_ok(nd_scope_begin(rt));
    nd_array *gone = counting(rt, SHAPE(3));
    require_ok(nd_scope_end(rt));
    nd_array *other = counting(rt, SHAPE(3));
    double sum;
    assert_int_equal(nd_item(nd_sum(gone), &sum), ND_ERROR_ARGUMENT);
    require_error(ND_ERROR_ARGUMENT, "sum: an array was already released when its scope ended");
    assert_int_equal(nd_array_size(gone), -1);
    require_error(ND_ERROR_ARGUMENT, "array_size: an array was already released");
    nd_release(gone);
    require_error(ND_ERROR_ARGUMENT, "release: an array was already released when its scope");
    require_values(other, 0, 1, 2);
}

static void a_second_release_spares_the_views_and_the_next_array(void **state) {
    nd_array *base = counting(*state, SHAPE(3)), *retained = nd_retain(base);
    nd_array *view = nd_slice(base, 0, 1, 3, 1);
    nd_array *const handles[] = {base, retained};
    for (size_t i = 0; i < COUNT(handles); i++) {
        nd_release(handles[i]);
        nd_array *next = counting(*state, SHAPE(2));
        nd_error_clear();
        nd_release(handles[i]);
        require_error(ND_ERROR_ARGUMENT, "release: an array was already released by nd_release");
        require_values(next, 0, 1);
    }
    require_values(view, 1, 2);
}

static void every_job_of_an_aggregate_is_checked(void **state) {
    nd_array *x = counting(*state, SHAPE(3)), *y = counting(*state, SHAPE(3));
    nd_array *gone = counting(*state, SHAPE(3));
    nd_release(gone);
    const nd_jobs jobs = {sizeof jobs, ND_JOB_AXPY, .count = 2,
                          .arrays = (nd_array *[]){x, y, x, gone}, .reals = (double[]){1, 1}};
    assert_int_equal(nd_aggregate(&jobs), ND_ERROR_ARGUMENT);
    require_error(ND_ERROR_ARGUMENT, "an array was already released");
    require_values(y, 0, 1, 2);
}

static void no_new_handle_passes_for_an_old_one(void **state) {
    enum { OLD = 100, NEW = 100000 };
    nd_array *base = counting(*state, SHAPE(3)), *old[OLD];
    for (int i = 0; i < OLD; i++) nd_release(old[i] = nd_retain(base));
    for (int i = 0; i < NEW; i++) {
        nd_array *fresh = nd_transpose(base);
        require_made(fresh);
        for (int k = 0; k < OLD; k++) require(fresh != old[k]);
        if (i % 1000 != 0) nd_release(fresh);
    }
    for (int i = 0; i < OLD; i++) {
        require(!nd_transpose(old[i]));
        require_error(ND_ERROR_ARGUMENT, "transpose: an array was already released");
    }
}

/* How many of the pages that these handles lie in have memory. */
static size_t resident_pages(nd_array *const *handles, size_t count) {
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    size_t resident = 0;
    const char *last = NULL;
    for (size_t i = 0; i < count; i++) {
        char *page = (char *)handles[i] - (uintptr_t)handles[i] % page_bytes;
        unsigned char flags = 0;
        if (page != last) require(mincore(page, page_bytes, &flags) == 0);
        resident += flags & 1;
        last = page;
    }
    return resident;
}

static void released_handles_give_their_memory_back(void **state) {
    enum { SAMPLES = 1000, APART = 400 };
    nd_array *base = counting(*state, SHAPE(3)), *samples[SAMPLES];
    for (int i = 0; i < SAMPLES * APART; i++) nd_release(samples[i / APART] = nd_retain(base));
    size_t resident = resident_pages(samples, SAMPLES);
    require_that(resident <= 40, "%zu pages are resident", resident);
}

static void a_closed_runtime_and_its_arrays_are_refused(void **state) {
    (void)state;
    for (int retains = 0; retains <= 1; retains++) {
        nd_runtime *rt = open_runtime("");
        nd_array *array = counting(rt, SHAPE(3)), *retained = retains ? nd_retain(array) : NULL;
        nd_block *block = nd_block_alloc(rt, 0, 8);
        close_runtime(rt);
        nd_runtime *next = open_runtime("");
        nd_close(rt);
        require_error(ND_ERROR_CLOSED, "close: the runtime is closed already");
        require(!nd_empty(rt, ND_F32, SHAPE(1)));
        require_error(ND_ERROR_CLOSED, "empty: the runtime is closed");
        nd_block_free(rt, block);
        require_error(ND_ERROR_CLOSED, "block_free: the runtime is closed");
        require(!nd_sum(array));
        require_error(ND_ERROR_CLOSED, "an array was already released when its runtime was closed");
        nd_release(retained);
        require_values(counting(next, SHAPE(2)), 0, 1);
        close_runtime(next);
    }
}

static void close_again(void *rt) { nd_close(rt); }

static void a_close_from_inside_a_close_does_nothing(void **state) {
    (void)state;
    nd_runtime *rt = open_runtime("");
    double value = 1;
    const nd_wrap_options options = {sizeof options, .release = close_again, .user = rt};
    require_made(nd_wrap_ex(rt, ND_F64, SHAPE(1), &value, &options));
    close_runtime(rt);
    assert_int_equal(nd_sync(rt), ND_ERROR_CLOSED);
}

static nd_status double_it(void *array) { return nd_assign(array, nd_add(array, array)); }

static void events_brackets_and_recordings_end_once(void **state) {
    nd_array *array = counting(*state, SHAPE(3));
    double values[3];
    nd_event *event = nd_read_async(array, values, sizeof values);
    nd_event_release(event);
    nd_event *next_event = nd_read_async(array, values, sizeof values);
    nd_event_release(event);
    require_error(ND_ERROR_ARGUMENT, "event_release: the event was already released");
    bool done = false;
    assert_int_equal(nd_event_poll(event, &done), ND_ERROR_ARGUMENT);
    require(done);
    require_ok(nd_event_wait(next_event));
    nd_event_release(next_event);

    nd_access *access = nd_access_device(1, &array, (nd_access_mode[]){ND_ACCESS_READ});
    require_ok(nd_access_end(access));
    nd_access *next_access = nd_access_host(1, &array, (nd_access_mode[]){ND_ACCESS_READ});
    assert_int_equal(nd_access_end(access), ND_ERROR_ARGUMENT);
    require_error(ND_ERROR_ARGUMENT, "access_end: the bracket was already ended");
    require(!nd_access_data(access, 0));
    require_ok(nd_access_end(next_access));

    nd_recording *recording = nd_record(*state, double_it, array);
    nd_recording_release(recording);
    nd_recording *next_recording = nd_record(*state, double_it, array);
    nd_recording_release(recording);
    require_error(ND_ERROR_ARGUMENT, "recording_release: the recording was already released");
    assert_int_equal(nd_replay(recording), ND_ERROR_ARGUMENT);
    require_ok(nd_replay(next_recording));
    nd_recording_release(next_recording);
    require_values(array, 0, 8, 16);
}

static void a_bracket_can_be_ended_after_close(void **state) {
    (void)state;
    nd_runtime *rt = open_runtime("");
    nd_array *array = counting(rt, SHAPE(3));
    nd_access *access = nd_access_device(1, &array, (nd_access_mode[]){ND_ACCESS_READ});
    require_made(access);
    close_runtime(rt);
    require_ok(nd_access_end(access));
    assert_int_equal(nd_access_end(access), ND_ERROR_ARGUMENT);
}

static const struct CMUnitTest tests[] = {
    runtime_test(an_array_is_refused_once_its_scope_has_ended),
    runtime_test(a_second_release_spares_the_views_and_the_next_array),
    runtime_test(every_job_of_an_aggregate_is_checked),
    runtime_test(no_new_handle_passes_for_an_old_one),
    runtime_test(released_handles_give_their_memory_back),
    cmocka_unit_test(a_closed_runtime_and_its_arrays_are_refused),
    cmocka_unit_test(a_close_from_inside_a_close_does_nothing),
    runtime_test(events_brackets_and_recordings_end_once),
    cmocka_unit_test(a_bracket_can_be_ended_after_close),
};
CONFORMANCE_GROUP(stale, tests)
