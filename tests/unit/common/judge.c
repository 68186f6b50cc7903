/* sim's device on its own: each kind of violation is caught, and sound work is let through. */
#include "footprint.h"
#include "rig.h"
#include "submit.h"

#include <stdlib.h>
#include <string.h>

enum { BYTES = 4096, SPACE = 512 };

/* Two streams of device 0, an event, device memory, and two pinned buffers: ones and zeros. */
static struct {
    rig *rig;
    void *a, *b, *event;
    char *device, *ones, *seen;
} s;

static void begin(const char *settings) {
    s.rig = rig_open(settings);
    s.a = rig_stream(s.rig, 0);
    s.b = rig_stream(s.rig, 0);
    require(s.rig->device.event_create(s.rig->machine, 0, &s.event) == ND_OK);
    s.device = rig_memory(s.rig, 0, BYTES);
    s.ones = memset(rig_memory(s.rig, ND_HOST, BYTES), 1, BYTES);
    s.seen = memset(rig_memory(s.rig, ND_HOST, BYTES), 0, BYTES);
}

/* `complaint` is a part of the one error that sim must have logged, or NULL for none. */
static void end(const char *complaint) {
    rig_finish(s.rig, s.a);
    rig_finish(s.rig, s.b);
    s.rig->device.event_destroy(s.rig->machine, s.event);
    s.rig->device.free(s.rig->machine, 0, s.device, BYTES);
    s.rig->device.free(s.rig->machine, ND_HOST, s.ones, BYTES);
    s.rig->device.free(s.rig->machine, ND_HOST, s.seen, BYTES);
    int errors = rig_close(s.rig);
    require_that(complaint ? errors == 1 && strstr(rig_logged(), complaint) : errors == 0,
                 "%d errors; the last logged was: %s", errors, rig_logged());
}

static void submit(void *stream, nd_copy_call copy) {
    require(s.rig->device.copy(s.rig->machine, stream, &copy) == ND_OK);
}

static void fill(void *stream, char *target) {
    submit(stream, flat_copy(target, 0, s.ones, ND_HOST, BYTES));
}

static void fetch(void *stream, const char *source) {
    submit(stream, flat_copy(s.seen, ND_HOST, source, 0, BYTES));
}

static void record(void *stream) {
    require(s.rig->device.event_record(s.rig->machine, s.event, stream) == ND_OK);
}

static void follow(void *later, void *earlier) {
    record(earlier);
    require(s.rig->device.stream_wait(s.rig->machine, later, s.event) == ND_OK);
}

static void await(void *stream) {
    record(stream);
    require(s.rig->device.event_wait(s.rig->machine, s.event) == ND_OK);
}

static nd_footprint random_footprint(uint64_t *seed, bool *covered) {
    int64_t origin = SPACE / 2 + random_below(seed, 24), bytes = 1 + random_below(seed, 3);
    int64_t extents[3], strides[3];
    nd_footprint footprint = nd_footprint_of((uintptr_t)origin, (size_t)bytes);
    for (int d = 0; d < 3; d++) {
        extents[d] = random_below(seed, 40) ? 1 + random_below(seed, 4) : 0;
        strides[d] = random_below(seed, 41) - 20;
        nd_footprint_repeat(&footprint, extents[d], strides[d]);
    }
    for (int64_t i = 0; i < extents[0]; i++)
        for (int64_t j = 0; j < extents[1]; j++)
            for (int64_t k = 0; k < extents[2]; k++)
                memset(covered + origin + i * strides[0] + j * strides[1] + k * strides[2], true,
                       (size_t)bytes);
    return footprint;
}

static void footprints_meet_exactly_when_they_share_a_byte(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 20000; trial++) {
        bool in_a[SPACE] = {0}, in_b[SPACE] = {0}, shared = false;
        nd_footprint a = random_footprint(&seed, in_a), b = random_footprint(&seed, in_b);
        for (int i = 0; i < SPACE; i++) shared = shared || (in_a[i] && in_b[i]);
        require_that(nd_footprints_meet(&a, &b) == shared, "trial %d", trial);
    }
}

static void a_race_is_caught_even_when_the_output_is_right(void **state) {
    (void)state;
    begin("sim.schedule=2");
    fill(s.a, s.device);
    fetch(s.b, s.device);
    assert_memory_equal(s.seen, s.ones, BYTES);
    end("nothing orders them");
}

static void late_work_runs_only_when_awaited_and_sees_poison(void **state) {
    (void)state;
    begin("sim.drop_waits=1");
    fill(s.a, s.device);
    follow(s.b, s.a);
    fetch(s.b, s.device);
    assert_int_equal(s.seen[0], 0);
    await(s.b);
    assert_int_equal((unsigned char)s.seen[BYTES - 1], ND_SIM_POISON);
    end("nothing orders them");
}

static void waits_and_successful_queries_order_work(void **state) {
    (void)state;
    static const char *const schedules[] = {"sim.schedule=0", "sim.schedule=1", "sim.schedule=2"};
    for (size_t i = 0; i < COUNT(schedules); i++) {
        begin(schedules[i]);
        void *between = rig_stream(s.rig, 0);
        fill(s.a, s.device);
        follow(between, s.a);
        follow(s.b, between);
        fetch(s.b, s.device);
        await(s.b);
        assert_memory_equal(s.seen, s.ones, BYTES);

        fill(between, s.device);
        record(between);
        for (bool done = false; !done;) s.rig->device.event_query(s.rig->machine, s.event, &done);
        fetch(s.a, s.device);
        rig_finish(s.rig, between);
        assert_int_equal(rig_counter(s.rig, "sim.stream_waits"), 2);
        assert_int_equal(rig_counter(s.rig, "sim.host_waits"), 1);
        end(NULL);
    }
}

static void a_wait_covers_only_what_its_event_marked(void **state) {
    (void)state;
    begin("");
    follow(s.b, s.a);
    fill(s.a, s.device);
    record(s.a);
    fetch(s.b, s.device);
    end("nothing orders them");
}

static void interleaved_tiles_and_shared_reads_are_no_race(void **state) {
    (void)state;
    begin("");
    nd_copy_call left = {sizeof left, s.device, s.ones, 0, ND_HOST, 32, BYTES / 64, 64, 32};
    nd_copy_call right = left;
    right.target = s.device + 32;
    submit(s.a, left);
    submit(s.b, right);
    assert_int_equal(rig_counter(s.rig, "sim.races"), 0);
    right.target = s.device + 31;
    submit(s.b, right);
    end("nothing orders them");
}

static void memory_must_outlast_its_work(void **state) {
    (void)state;
    begin("sim.schedule=2");
    char *memory = rig_memory(s.rig, 0, BYTES);
    fetch(s.a, memory);
    s.rig->device.free(s.rig->machine, 0, memory, BYTES);
    end("freed before a copy");

    begin("");
    memory = rig_memory(s.rig, 0, BYTES);
    s.rig->device.free(s.rig->machine, 0, memory, BYTES);
    fill(s.a, memory);
    end("not all mapped");
}

static void pages_are_usable_only_while_mapped(void **state) {
    (void)state;
    static const char *const complaints[] = {NULL, "not all mapped", "unmapped before a copy"};
    for (size_t mistake = 0; mistake < COUNT(complaints); mistake++) {
        begin("");
        const nd_device_vtable *device = &s.rig->device;
        void *range;
        require(device->range_reserve(s.rig->machine, 0, 4 * BYTES, &range) == ND_OK);
        char *pages = (char *)range + BYTES;
        require(device->pages_map(s.rig->machine, 0, pages, 2 * BYTES) == ND_OK);
        fill(s.a, pages + 100);
        fetch(s.a, mistake == 1 ? pages + BYTES + 1 : pages + 100);
        if (mistake != 2) await(s.a);
        if (mistake == 0) assert_memory_equal(s.seen, s.ones, BYTES);
        device->pages_unmap(s.rig->machine, 0, pages + BYTES, BYTES);
        device->pages_unmap(s.rig->machine, 0, pages, BYTES);
        device->range_release(s.rig->machine, 0, range, 4 * BYTES);
        end(complaints[mistake]);
    }
}

static void a_launch_must_stay_on_its_device(void **state) {
    (void)state;
    static const char *const complaints[] = {"not current", "another device's memory"};
    for (int current = 0; current < 2; current++) {
        begin("");
        nd_context context = {.device = 1, .stream = rig_stream(s.rig, 1)};
        struct {
            nd_sim_work work;
            void *data;
        } *kernel = calloc(1, sizeof *kernel);
        require(kernel);
        kernel->data = s.device;
        nd_sim_use use = {&kernel->data, 1, false, 1, nd_footprint_of((uintptr_t)s.device, 8)};
        void *previous;
        s.rig->device.enter(s.rig->machine, current, &previous);
        nd_sim_launch(s.rig->machine, context.stream, "a kernel", &kernel->work, &use, 1);
        s.rig->device.leave(s.rig->machine, previous);
        rig_finish(s.rig, context.stream);
        end(complaints[current]);
    }
}

static void a_leak_is_logged_and_memory_runs_out(void **state) {
    (void)state;
    begin("sim.device_memory=8192");
    void *more;
    rig_memory(s.rig, 0, BYTES);
    assert_int_equal(s.rig->device.allocate(s.rig->machine, 0, 1, &more), ND_ERROR_OUT_OF_MEMORY);
    end("leaked 1 streams, events and allocations, with 4096 bytes of device");
}

static void the_device_list_is_checked(void **state) {
    (void)state;
    rig *r;
    assert_int_equal(rig_try_open("sim.devices=2", &r), ND_ERROR_NO_DEVICE);
    assert_int_equal(rig_try_open("sim.devices=1,1", &r), ND_ERROR_CONFIG);
    assert_int_equal(rig_try_open("sim.devices=-1", &r), ND_ERROR_CONFIG);
    assert_int_equal(rig_try_open("sim.devices=0,all", &r), ND_ERROR_CONFIG);
    assert_non_null(strstr(rig_error(), "'all' is not a device number"));

    r = rig_open("sim.device_count=4 sim.devices=3,1");
    nd_device_info info = {.size = sizeof info};
    r->device.describe(r->machine, 0, &info);
    assert_int_equal(r->services.device_count, 2);
    assert_int_equal(info.ordinal, 3);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(footprints_meet_exactly_when_they_share_a_byte),
        cmocka_unit_test(a_race_is_caught_even_when_the_output_is_right),
        cmocka_unit_test(late_work_runs_only_when_awaited_and_sees_poison),
        cmocka_unit_test(waits_and_successful_queries_order_work),
        cmocka_unit_test(a_wait_covers_only_what_its_event_marked),
        cmocka_unit_test(interleaved_tiles_and_shared_reads_are_no_race),
        cmocka_unit_test(memory_must_outlast_its_work),
        cmocka_unit_test(pages_are_usable_only_while_mapped),
        cmocka_unit_test(a_launch_must_stay_on_its_device),
        cmocka_unit_test(a_leak_is_logged_and_memory_runs_out),
        cmocka_unit_test(the_device_list_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
