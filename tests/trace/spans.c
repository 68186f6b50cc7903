/* Traces of known work. */
#include "fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const json_t *only_span(const char *name, track_kind kind) {
    require_that(count_of(name, kind) == 1, "%zu spans are named %s", count_of(name, kind), name);
    return json_array_get(spans_named(name, kind), 0);
}

static double end_of(const json_t *span) { return number_of(span, "ts") + number_of(span, "dur"); }

static double total_of(const char *name, track_kind kind, const char *key) {
    double total = 0;
    json_t *spans = spans_named(name, kind), *span;
    size_t i;
    json_array_foreach(spans, i, span) total += number_of(span, key);
    return total;
}

static double peak_live(json_t *trace, const char *name) {
    double peak = 0;
    json_t *event;
    size_t i;
    json_array_foreach(trace, i, event) {
        if (strcmp(text_of(event, "name"), name) == 0 && number_of(event, "live") > peak)
            peak = number_of(event, "live");
    }
    return peak;
}

static void known_work_shows_on_a_thread_and_on_a_stream(void **state) {
    (void)state;
    enum { N = 300, BYTES = N * N * 8 };
    nd_runtime *rt = open_traced("file = t.json");
    nd_array *a = upload(rt, N, 2), *product = nd_matmul(a, a);
    require(item_of(nd_sum(nd_sqrt(nd_add(nd_mul(product, product), nd_mul(product, product))))) >
            0);
    int64_t waits = counter_of(rt, "flow.host_waits");
    assert_string_equal(close_and_listen(rt), "");

    json_t *trace = read_trace("t.json");
    const json_t *gemm = only_span("matmul: gemm", STREAMS);
    const json_t *fused = only_span("mul+add+sqrt+sum", STREAMS);
    assert_string_equal(text_of(gemm, "detail"), "f64 (300, 300), f64 (300, 300), f64 (300, 300)");
    assert_string_equal(text_of(fused, "detail"), "f64 (300, 300)");
    assert_string_equal(text_of(gemm, "provider"), backend_is("cuda")  ? "cuda:cublas"
                                                   : backend_is("sim") ? "sim:cblas"
                                                                       : "cpu:cblas");
    assert_string_equal(text_of(only_span("matmul: gemm", THREADS), "track"), "test_trace");
    require(number_of(only_span("matmul: gemm", THREADS), "bind_id") == number_of(gemm, "bind_id"));
    require(number_of(gemm, "dur") > 0 && number_of(fused, "ts") >= end_of(gemm) - 0.001);
    require(peak_live(trace, backend_is("cpu") ? "host memory" : "device 0 memory") >= 2 * BYTES);
    require(count_of("wait", THREADS) >= (size_t)waits);
    if (backend_is("cpu")) return;
    require(total_of("host to device", STREAMS, "bytes") == BYTES);
    require(total_of("device to host", STREAMS, "bytes") == 8);
}

static void a_long_chain_gets_a_name_of_bounded_length(void **state) {
    (void)state;
    nd_array *(*const steps[])(const nd_array *) = {
        nd_sin,  nd_cos,  nd_tan,  nd_tanh, nd_sinh,  nd_cosh,    nd_atan, nd_asinh,
        nd_exp,  nd_log,  nd_sqrt, nd_cbrt, nd_expm1, nd_log1p,   nd_exp2, nd_log2,
        nd_sign, nd_ceil, nd_abs,  nd_erf,  nd_floor, nd_sigmoid, nd_trunc};
    nd_runtime *rt = open_traced("file = t.json");
    nd_array *x = upload(rt, 2, 1);
    for (size_t i = 0; i < COUNT(steps); i++) x = steps[i](x);
    require_ok(nd_eval(x));
    nd_close(rt);
    read_trace("t.json");
    only_span("sin+cos+tan+tanh+sinh+cosh+atan+asinh+exp+log+sqrt+cbrt+expm1+log1p+exp2+log2+sign+"
              "ceil+abs+...",
              STREAMS);
}

enum { WORKERS = 4, ROUNDS = 50 };

typedef struct crowd {
    nd_array *shared;
    atomic_int failures;
} crowd;

static void work_in_crowd(void *argument, int index) {
    crowd *self = argument;
    char name[16];
    snprintf(name, sizeof name, "worker %d", index);
    pthread_setname_np(pthread_self(), name);
    for (int round = 0; round < ROUNDS; round++) {
        nd_array *kept = nd_retain(self->shared);
        double sum = 0;
        self->failures += nd_item(nd_sum(nd_matmul(kept, kept)), &sum) != ND_OK || sum != 8 * 9;
        nd_release(kept);
    }
}

static void each_thread_has_its_track(void **state) {
    (void)state;
    nd_runtime *rt = open_traced("file = t.json\nsummary = on\n[contexts]\nsize = 2\nmax = 2");
    crowd self = {upload(rt, 8, 3), 0};
    run_threads(WORKERS, work_in_crowd, &self);
    assert_int_equal(self.failures, 0);
    require(strstr(close_and_listen(rt), "\nmatmul: gemm 200 "));

    read_trace("t.json");
    assert_int_equal(count_of("matmul: gemm", STREAMS), WORKERS * ROUNDS);
    assert_int_equal(count_of("sum", STREAMS), WORKERS * ROUNDS);
    int calls[WORKERS] = {0};
    json_t *spans = spans_named("matmul: gemm", THREADS), *span;
    size_t i;
    json_array_foreach(spans, i, span) {
        const char *track = text_of(span, "track");
        require(strncmp(track, "worker ", 7) == 0 && track[7] >= '0' && track[7] < '0' + WORKERS);
        calls[track[7] - '0']++;
    }
    for (int worker = 0; worker < WORKERS; worker++) assert_int_equal(calls[worker], ROUNDS);
}

static nd_status square_in_place(void *x) { return nd_assign(x, nd_matmul(x, x)); }

static void a_replay_is_one_span(void **state) {
    (void)state;
    nd_runtime *rt = open_traced("file = t.json");
    nd_array *x = upload(rt, 4, 2);
    nd_recording *recording = nd_record(rt, square_in_place, x);
    for (int i = 0; i < 3; i++) require_ok(nd_replay(recording));
    require(item_of(nd_sum(x)) == 4 * 65536.0);
    assert_int_equal(counter_of(rt, "graphs.launched"), backend_is("cuda") ? 3 : 0);
    assert_string_equal(warnings(), "");
    nd_close(rt);
    nd_recording_release(recording);

    read_trace("t.json");
    only_span("matmul: gemm", STREAMS);
    assert_int_equal(count_of("capture", THREADS), backend_is("cuda"));
    assert_int_equal(count_of("replay", STREAMS), 3);
    assert_string_equal(text_of(json_array_get(spans_named("replay", STREAMS), 0), "detail"),
                        "2 steps");
}

static void compilations_show_and_declined_offers_do_not(void **state) {
    (void)state;
    char ini[1024];
    snprintf(ini, sizeof ini,
             "file = t.json\n[kernels]\ncache_max = 0\n[runtime]\nplugin_path = \"%s\"\n"
             "[%s]\nlapack = slow, %s",
             TEST_DIRECTORY, backend, backend_is("cuda") ? "cusolver" : "lapacke");
    nd_runtime *rt = open_traced(ini);
    require(item_of(nd_sum(nd_solve(upload(rt, 4, 2), upload(rt, 4, 1)))) == 2);
    nd_close(rt);

    read_trace("t.json");
    only_span("solve: getrf", STREAMS);
    only_span("solve: getrs", STREAMS);
    assert_int_equal(count_of("solve", THREADS), 0);
    require(count_of("compile", THREADS) >= 3); /* for the whole solve, and for each step */
}

/* What a sync waited for must end before it returns, give or take the latency of a launch. */
static void device_time_is_on_the_clock_of_the_host(void **state) {
    (void)state;
    int64_t n = backend_is("cuda") ? 4096 : 256;
    nd_runtime *rt = open_traced("file = t.json");
    nd_array *a = upload(rt, n, 1);
    require_ok(nd_check(nd_matmul(a, a)));
    require_ok(nd_sync(rt));
    for (int i = 0; i < 8; i++) nd_release(nd_matmul(a, a));
    require_ok(nd_sync(rt));
    require(item_of(nd_sum(a)) == (double)n);
    nd_close(rt);

    read_trace("t.json");
    const json_t *last = json_array_get(spans_named("matmul: gemm", STREAMS), 8);
    const json_t *after_sync = only_span("sum", THREADS);
    require(number_of(last, "dur") > 2e-9 * (double)(n * n * n)); /* at less than 1 PFLOP/s */
    require(end_of(last) <= number_of(after_sync, "ts") + 100);
}

int run_span_tests(void) {
    const struct CMUnitTest tests[] = {
        trace_test(known_work_shows_on_a_thread_and_on_a_stream),
        trace_test(a_long_chain_gets_a_name_of_bounded_length),
        trace_test(each_thread_has_its_track),
        trace_test(a_replay_is_one_span),
        trace_test(compilations_show_and_declined_offers_do_not),
        trace_test(device_time_is_on_the_clock_of_the_host),
    };
    return cmocka_run_group_tests_name("spans", tests, NULL, NULL);
}

static int64_t waits_of_some_work(const char *ini) {
    nd_runtime *rt = open_traced(ini);
    nd_array *x = upload(rt, 4, 1);
    int64_t before = counter_of(rt, "sim.host_waits");
    for (int i = 0; i < 300; i++) x = nd_matmul(x, x);
    int64_t waits = counter_of(rt, "sim.host_waits") - before;
    require(item_of(nd_sum(x)) == 4 && counter_of(rt, "sim.races") == 0);
    nd_close(rt);
    assert_string_equal(warnings(), "");
    return waits;
}

static void timing_adds_no_wait(void **state) {
    (void)state;
    assert_int_equal(waits_of_some_work(""), 0);
    assert_int_equal(waits_of_some_work("file = t.json"), 0);
    read_trace("t.json");
    assert_int_equal(count_of("matmul: gemm", STREAMS), 300);
}

static void spills_and_moves_show(void **state) {
    (void)state;
    enum { N = 256, BYTES = N * N * 8 };
    nd_runtime *rt =
        open_traced("file = t.json\n[memory]\ndevice_limit = 2MiB\n[sim]\nschedule = random");
    nd_array *last = NULL;
    for (int i = 0; i < 6; i++) last = upload(rt, N, 1);
    require_ok(nd_move(last, 1));
    require(item_of(nd_sum(last)) == N);
    int64_t spills = counter_of(rt, "flow.spills"), down = counter_of(rt, "flow.bytes_to_host");
    nd_close(rt);

    json_t *trace = read_trace("t.json");
    require(spills > 0 && total_of("spill", THREADS, "bytes") == (double)spills * BYTES);
    require(total_of("device to host", STREAMS, "bytes") == (double)down);
    require(number_of(only_span("device to device", STREAMS), "bytes") == BYTES);
    require(strncmp(text_of(only_span("sum", STREAMS), "track"), "device 1 stream ", 16) == 0);
    require(peak_live(trace, "device 0 memory") <= 2 << 20);
    require(peak_live(trace, "device 1 memory") >= BYTES);
}

/* One aggregate uploads all its arrays before anything is collected. */
static void work_past_the_limit_of_timers_is_only_counted(void **state) {
    (void)state;
    enum { JOBS = 2050, TIMERS = 4096 };
    static nd_array *arrays[2 * JOBS];
    static double alphas[JOBS];
    nd_runtime *rt = open_traced("summary = on");
    for (size_t i = 0; i < COUNT(arrays); i++)
        arrays[i] = nd_from_host_ex(rt, ND_F64, 1, (int64_t[]){1}, alphas, ND_ORDER_C, ND_HOST);
    require_ok(nd_aggregate(&(nd_jobs){sizeof(nd_jobs), ND_JOB_AXPY, .count = JOBS,
                                       .arrays = arrays, .reals = alphas}));
    char line[64]; /* besides the arrays: the aggregate, and the upload of its jobs */
    snprintf(line, sizeof line, "\ntrace.untimed %d\n", 2 * JOBS + 2 - TIMERS);
    require(strstr(close_and_listen(rt), line));
}

/* Returns whether the fault fired. */
static bool survives(const char *fault, int call, int *untimed_runs) {
    char ini[128];
    snprintf(ini, sizeof ini, "file = t.json\nsummary = on\n[sim]\n%s = %d", fault, call);
    nd_runtime *rt = try_open(ini);
    if (!rt) return true;
    nd_array *a = nd_eye(rt, ND_F64, 4);
    double sum = 0;
    nd_release(nd_load(rt, "an earlier failure"));
    nd_status status = nd_item(nd_sum(nd_matmul(a, a)), &sum);
    require(status != ND_OK || (sum == 4 && nd_error_code() == ND_ERROR_IO));
    bool fired = counter_of(rt, "sim.faults") > 0;
    *untimed_runs += strstr(close_and_listen(rt), "\ntrace.untimed ") && status == ND_OK;
    assert_string_equal(warnings(), ""); /* sim reports races and leaks */
    read_trace("t.json");
    require(remove("t.json") == 0);
    return fired;
}

static void a_failing_timer_fails_no_call(void **state) {
    (void)state;
    int untimed_runs = 0;
    for (int call = 1; survives("fail_event", call, &untimed_runs);) call++;
    require(untimed_runs >= 6);
    for (int call = 1; survives("lose_device", call, &untimed_runs);) call++;
    for (int call = 1; survives("fail_launch", call, &untimed_runs);) call++;
}

int run_sim_tests(void) {
    const struct CMUnitTest tests[] = {
        trace_test(timing_adds_no_wait),
        trace_test(spills_and_moves_show),
        trace_test(work_past_the_limit_of_timers_is_only_counted),
        trace_test(a_failing_timer_fails_no_call),
    };
    return cmocka_run_group_tests_name("sim", tests, NULL, NULL);
}
