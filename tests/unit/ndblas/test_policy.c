/* libndblas's choice of route, on made-up times. */
#include "harness.h"
#include "policy.h"

typedef struct tally {
    int calls[2];
    double time;
} tally;

/* Each call takes its route's time, give or take `noise`. */
static tally play(ndblas_record *record, int count, double cpu, double device, double at_best,
                  double noise) {
    tally result = {0};
    uint64_t seed = 1;
    for (int i = 0; i < count; i++) {
        ndblas_route route = ndblas_choose(record, at_best);
        double time =
            (route == NDBLAS_CPU ? cpu : device) * (1 + noise * random_signed_unit(&seed));
        ndblas_note(record, route, time);
        result.calls[route]++;
        result.time += time;
    }
    return result;
}

static void floors_need_both_volume_and_thickness(void **state) {
    (void)state;
    ndblas_floor floor = {768, 128};
    require(ndblas_reaches(floor, (int64_t[]){768, 768, 768}));
    require(!ndblas_reaches(floor, (int64_t[]){768, 768, 767}));
    require(ndblas_reaches(floor, (int64_t[]){8192, 128, 8192}));
    require(!ndblas_reaches(floor, (int64_t[]){8192, 127, 8192}));
    require(ndblas_reaches((ndblas_floor){0}, (int64_t[]){1, 1, 1}));
}

static void classes_part_sizes_shapes_and_jobs(void **state) {
    (void)state;
    size_t square = ndblas_class((int64_t[]){1024, 1024, 1024}, false);
    assert_int_equal(square, ndblas_class((int64_t[]){1100, 1100, 1100}, false));
    assert_int_not_equal(square, ndblas_class((int64_t[]){1300, 1300, 1300}, false));
    assert_int_not_equal(square, ndblas_class((int64_t[]){2048, 256, 2048}, false));
    assert_int_not_equal(square, ndblas_class((int64_t[]){1024, 1024, 1024}, true));
    const int extents[] = {1, 1000, 1 << 21, INT32_MAX};
    for (int i = 0; i < 64; i++)
        require(ndblas_class((int64_t[]){extents[i % 4], extents[i / 4 % 4], extents[i / 16]},
                             true) < NDBLAS_CLASSES);
}

static void the_start_waits_until_it_is_paid_for(void **state) {
    (void)state;
    require(!ndblas_is_worth_starting(0.3, 0.1, 0.5));
    require(ndblas_is_worth_starting(0.45, 0.1, 0.5));
    require(ndblas_is_worth_starting(0, 2, 0.5));
    ndblas_record record = {0};
    /* On 16 cores, dgesv takes at least 0.18 s at n = 8192, and an eighth of that at 4096. */
    require(ndblas_is_worth_starting(0, ndblas_cpu_time(&record, 0.18), 0.5));
    require(!ndblas_is_worth_starting(0, ndblas_cpu_time(&record, 0.18 / 8), 0.5));
    ndblas_note(&record, NDBLAS_CPU, 3);
    require(ndblas_cpu_time(&record, 0.25) == 3);
}

static void a_device_that_beats_any_cpu_needs_no_comparison(void **state) {
    (void)state;
    assert_int_equal(play(&(ndblas_record){0}, 10000, 50, 1, 10, 0).calls[NDBLAS_CPU], 0);
}

static void four_calls_settle_a_class_near_the_better_time(void **state) {
    (void)state;
    const double devices[] = {0.02, 0.3, 0.8, 0.95, 1, 1.05, 1.2, 3, 40};
    for (size_t i = 0; i < COUNT(devices); i++) {
        ndblas_record record = {0};
        play(&record, 4, 1, devices[i], 0.01, 0.05);
        double next = play(&record, 20, 1, devices[i], 0.01, 0.05).time / 20;
        double later = play(&record, 5000, 1, devices[i], 0.01, 0.05).time / 5000;
        require_that(next < 1.03 && later < 1.03, "device %g: %g, then %g", devices[i], next,
                     later);
        if (devices[i] <= 0.8) require(later < devices[i] * 1.03);
    }
}

static void cold_first_calls_decide_nothing(void **state) {
    (void)state;
    ndblas_record record = {0};
    play(&record, 1, 1, 500, 0.01, 0);
    require(play(&record, 20, 1, 0.5, 0.01, 0).calls[NDBLAS_CPU] <= 2);

    record = (ndblas_record){0};
    ndblas_note(&record, NDBLAS_CPU, 3);
    assert_int_equal(play(&record, 20, 1, 1.5, 0.01, 0).calls[NDBLAS_DEVICE], 2);
}

static void a_route_that_slows_is_dropped_and_gets_another_chance(void **state) {
    (void)state;
    ndblas_record record = {0};
    play(&record, 10, 1, 0.5, 0.01, 0);
    play(&record, 1, 1, 4, 0.01, 0);
    assert_int_equal(ndblas_choose(&record, 0.01), NDBLAS_DEVICE);
    assert_int_equal(play(&record, 100, 1, 4, 0.01, 0).calls[NDBLAS_DEVICE], 1);
    play(&record, 200, 1, 0.5, 0.01, 0);
    require(play(&record, 100, 1, 0.5, 0.01, 0).calls[NDBLAS_CPU] <= 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floors_need_both_volume_and_thickness),
        cmocka_unit_test(classes_part_sizes_shapes_and_jobs),
        cmocka_unit_test(the_start_waits_until_it_is_paid_for),
        cmocka_unit_test(a_device_that_beats_any_cpu_needs_no_comparison),
        cmocka_unit_test(four_calls_settle_a_class_near_the_better_time),
        cmocka_unit_test(cold_first_calls_decide_nothing),
        cmocka_unit_test(a_route_that_slows_is_dropped_and_gets_another_chance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
