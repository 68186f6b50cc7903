/* Pageable copies through the memory handler, with sim judging what reaches the driver. */
#include "memory/handlers.h"
#include "providers.h"
#include "rig.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20, ARENA = 3 * MIB, LANES = 3 };

/* A stream, memory for it to copy to, and pageable memory to compare with. */
typedef struct lane {
    int device, space;
    void *stream;
    char *memory;
} lane;

static struct {
    rig *rig;
    void *handler;
    lane lanes[LANES];
    atomic_int failures;
} s;

static char original[ARENA + LANES];

static void begin(const char *settings) {
    s.rig = rig_open(settings);
    s.failures = 0;
    require(nd_mirrored_memory.open(&s.rig->services, &s.handler) == ND_OK);
    static const int devices[LANES] = {0, 1, 0}, spaces[LANES] = {0, 1, ND_HOST};
    for (int i = 0; i < LANES; i++)
        s.lanes[i] = (lane){devices[i], spaces[i], rig_stream(s.rig, devices[i]),
                            rig_memory(s.rig, spaces[i], ARENA)};
}

static void end(void) {
    for (lane *l = s.lanes; l < s.lanes + LANES; l++) {
        rig_finish(s.rig, l->stream);
        s.rig->device.free(s.rig->machine, l->space, l->memory, ARENA);
    }
    nd_mirrored_memory.close(s.handler);
    require_that(rig_close(s.rig) == 0, "%s", rig_logged());
    assert_int_equal(s.failures, 0);
}

static int64_t staging_counter(const char *name) {
    return counter_of(&nd_mirrored_memory, s.handler, name);
}

static nd_status copy(const lane *l, nd_copy_call call) {
    const nd_memory_vtable *handler = nd_mirrored_memory.vtable;
    return handler->copy(s.handler, l->device, l->stream, &call);
}

/* Uploads rows and downloads them under other pitches. Wrong bytes count as a failure. */
static nd_status round_trip(const lane *l, size_t rows, size_t row_bytes, size_t gap) {
    const char *source = original + (l - s.lanes);
    size_t pitch = row_bytes + gap, device_pitch = row_bytes + gap / 2;
    char *back = calloc(rows, pitch);
    if (!back) return ND_ERROR_OUT_OF_MEMORY;
    nd_status status = copy(l, (nd_copy_call){sizeof(nd_copy_call), l->memory, source, l->space,
                                              ND_PAGEABLE, row_bytes, rows, device_pitch, pitch});
    if (status == ND_OK)
        status = copy(l, (nd_copy_call){sizeof(nd_copy_call), back, l->memory, ND_PAGEABLE,
                                        l->space, row_bytes, rows, pitch, device_pitch});
    for (size_t at = 0; status == ND_OK && at < rows * pitch; at += pitch)
        s.failures += memcmp(back + at, source + at, row_bytes) != 0 ||
                      (gap && (back[at + row_bytes] || back[at + pitch - 1]));
    free(back);
    return status;
}

static void trips_of_every_shape(void *shared, int index) {
    (void)shared;
    static const size_t shapes[][3] = {{1, 1, 0},         {1, 4097, 0},   {7, 13, 6},
                                       {1, ARENA - 5, 0}, {300, 1001, 0}, {1500, 777, 10},
                                       {2, 700001, 64}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        s.failures +=
            round_trip(&s.lanes[index], shapes[i][0], shapes[i][1], shapes[i][2]) != ND_OK;
}

static void threads_copy_at_once_within_the_staging_size(void **state) {
    (void)state;
    static const struct {
        const char *settings;
        int64_t most_bytes, helpers;
    } cases[] = {
        {"memory.copy_threads=4 sim.schedule=1", 64 * MIB, 3},
        {"memory.copy_threads=3 memory.staging_size=1048576", MIB, 2},
        {"memory.copy_threads=2 memory.host_limit=524288", 64 * KIB, 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        begin(cases[i].settings);
        assert_int_equal(staging_counter("staging.bytes"), 0);
        run_threads(LANES, trips_of_every_shape, NULL);
        assert_in_range(staging_counter("staging.bytes"), 1, cases[i].most_bytes);
        trips_of_every_shape(NULL, 0); /* several callers may leave the helpers no core */
        assert_int_equal(staging_counter("staging.helpers"), cases[i].helpers);
        end();
    }
}

static void copies_work_with_the_host_limit_used_up(void **state) {
    (void)state;
    begin("memory.copy_threads=2 memory.host_limit=2097152");
    const nd_services *services = &s.rig->services;
    nd_block *everything;
    require(services->allocator->allocate(services->allocator_state, ND_HOST, 2 * MIB, NULL,
                                          ND_ALLOCATE_ANY, &everything) == ND_OK);
    trips_of_every_shape(NULL, 0);
    assert_int_equal(staging_counter("staging.bytes"), 0);
    assert_int_equal(staging_counter("staging.spare_bytes"), 64 * KIB);
    require(services->allocator->release(services->allocator_state, everything));
    end();
}

static void small_uploads_do_not_wait_and_leave_the_source_free(void **state) {
    (void)state;
    begin("");
    const lane *l = &s.lanes[0];
    char source[100], back[100][100];
    for (int i = 0; i < 100; i++) {
        memcpy(source, original + 100 * i, 100);
        require(copy(l, flat_copy(l->memory + 100 * i, 0, source, ND_PAGEABLE, 100)) == ND_OK);
    }
    assert_int_equal(rig_counter(s.rig, "sim.host_waits"), 0);
    require(copy(l, flat_copy(back, ND_PAGEABLE, l->memory, 0, sizeof back)) == ND_OK);
    assert_memory_equal(back, original, sizeof back);
    end();
}

static nd_status copy_at_once(void *state, void *stream, const nd_copy_call *call) {
    (void)state, (void)stream;
    for (size_t row = 0; row < call->rows; row++)
        memcpy((char *)call->target + row * call->target_pitch,
               (const char *)call->source + row * call->source_pitch, call->row_bytes);
    return ND_OK;
}

static void a_synchronous_device_gets_threads_and_no_slots(void **state) {
    (void)state;
    begin("memory.copy_threads=3");
    s.rig->device.synchronous = true;
    s.rig->device.copy = copy_at_once;
    trips_of_every_shape(NULL, LANES - 1);
    assert_int_equal(staging_counter("staging.bytes"), 0);
    assert_int_equal(staging_counter("staging.helpers"), 2);
    end();
}

/* Events recorded on the first lane's stream do not pass until the gate opens. */
static struct {
    _Atomic(void *) events[1024];
    atomic_int event_count, waiting;
    atomic_bool open;
} gate;

static const nd_device_vtable *sim(void) { return nd_sim_device.vtable; }

static bool is_held(const void *event) {
    for (int i = 0; i < gate.event_count && !gate.open; i++)
        if (gate.events[i] == event) return true;
    return false;
}

static nd_status gated_record(void *state, void *event, void *stream) {
    if (stream == s.lanes[0].stream && !gate.open) gate.events[gate.event_count++] = event;
    return sim()->event_record(state, event, stream);
}

static nd_status gated_query(void *state, void *event, bool *done) {
    *done = false;
    return is_held(event) ? ND_OK : sim()->event_query(state, event, done);
}

static nd_status gated_wait(void *state, void *event) {
    gate.waiting += is_held(event);
    while (is_held(event)) usleep(500);
    return sim()->event_wait(state, event);
}

static void block_or_pass(void *shared, int index) {
    if (index == 0) {
        s.failures += round_trip(&s.lanes[0], 1, ARENA, 0) != ND_OK;
        return;
    }
    while (!gate.waiting) usleep(500);
    trips_of_every_shape(shared, 1);
    gate.open = true;
}

static void a_blocked_transfer_stalls_no_other(void **state) {
    (void)state;
    begin("memory.copy_threads=3 memory.staging_size=1048576");
    s.rig->device.event_record = gated_record;
    s.rig->device.event_query = gated_query;
    s.rig->device.event_wait = gated_wait;
    run_threads(2, block_or_pass, NULL);
    end();
}

static void a_fault_anywhere_gives_an_error_or_the_right_bytes(void **state) {
    (void)state;
    /* Calls up to the first number belong to begin(). */
    static const struct {
        const char *option;
        int first;
    } faults[] = {{"fail_allocation", 4}, {"fail_copy", 1}, {"fail_event", 4}, {"lose_device", 1}};
    for (size_t f = 0; f < COUNT(faults); f++) {
        int n = faults[f].first;
        for (bool fired = true; fired; n++) {
            char settings[128];
            snprintf(settings, sizeof settings, "memory.copy_threads=2 sim.%s=%d", faults[f].option,
                     n);
            begin(settings);
            nd_status status = round_trip(&s.lanes[0], 1, MIB, 0);
            fired = rig_counter(s.rig, "sim.faults") > 0;
            if (status == ND_ERROR_DEVICE) status = round_trip(&s.lanes[0], 1, MIB, 0);
            require_that(status == ND_OK || (f == 3 && status == ND_ERROR_DEVICE_LOST), "%s: %s",
                         settings, rig_error());
            end();
        }
        require(n > faults[f].first + 1);
    }
}

int main(void) {
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof original; i++) original[i] = (char)random_bits(&seed);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_copy_at_once_within_the_staging_size),
        cmocka_unit_test(copies_work_with_the_host_limit_used_up),
        cmocka_unit_test(small_uploads_do_not_wait_and_leave_the_source_free),
        cmocka_unit_test(a_synchronous_device_gets_threads_and_no_slots),
        cmocka_unit_test(a_blocked_transfer_stalls_no_other),
        cmocka_unit_test(a_fault_anywhere_gives_an_error_or_the_right_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
