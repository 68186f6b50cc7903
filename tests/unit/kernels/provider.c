/* The provider as the core sees it: its option, its threads and its errors. */
#include "cpu_kernels.h"
#include "rig.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 301, COLUMNS = 1001 };

typedef struct opened {
    nd_services services;
    int threads;
    void *state;
} opened;

static nd_status read_option(const nd_services *services, const char *key, nd_option_value *value) {
    assert_string_equal(key, "mock.threads");
    value->integer = ((const opened *)services)->threads;
    return ND_OK;
}

static nd_status pass_on(nd_status status, const char *format, ...) {
    (void)format;
    return status;
}

static void open_with(opened *kernels, int threads) {
    *kernels = (opened){
        {.size = sizeof(nd_services), .fail = pass_on, .option = read_option, .backend = "mock"},
        .threads = threads};
    require(nd_cpu_kernels.open(&kernels->services, &kernels->state) == ND_OK);
}

static nd_status submit(const opened *kernels, const nd_kernel_call *call) {
    const nd_kernels_vtable *vtable = nd_cpu_kernels.vtable;
    nd_kernel_plan plan = {.size = sizeof plan};
    nd_status status = vtable->plan(kernels->state, 0, call, &plan);
    return status == ND_OK ? vtable->run(kernels->state, NULL, call, &plan, NULL) : status;
}

static void note_threaded(void *user, const nd_property *property) {
    if (strcmp(property->key, "kernels.threaded") == 0) *(int64_t *)user = property->integer;
}

static int64_t threaded_calls(const opened *kernels) {
    int64_t count = -1;
    nd_cpu_kernels.counters(kernels->state, note_threaded, &count);
    return count;
}

/* tanh of a matrix, or its sum: over everything, along the rows, down the columns, or running. */
static nd_kernel_call *large_call(int variant) {
    static const struct {
        nd_kernel_kind kind;
        int kept_rank;
        int64_t extents[2], input[2], output[2];
    } variants[] = {
        {ND_KERNEL_REDUCE, 0, {ROWS, COLUMNS}, {COLUMNS, 1}, {0, 0}},
        {ND_KERNEL_REDUCE, 1, {ROWS, COLUMNS}, {COLUMNS, 1}, {1, 0}},
        {ND_KERNEL_REDUCE, 1, {COLUMNS, ROWS}, {1, COLUMNS}, {1, 0}},
        {ND_KERNEL_SCAN, 1, {ROWS, COLUMNS}, {COLUMNS, 1}, {COLUMNS, 1}},
        {ND_KERNEL_MAP, 0, {COLUMNS, ROWS}, {1, COLUMNS}, {ROWS, 1}},
    };
    nd_kernel_call *call = begin_call(variants[variant].kind, 2, variants[variant].extents);
    call->reduction = call->kind == ND_KERNEL_MAP ? ND_REDUCE_NONE : ND_REDUCE_SUM;
    call->kept_rank = variants[variant].kept_rank;
    float *x = add_input(call, ND_F32, variants[variant].input)->data;
    uint64_t seed = 10;
    for (int i = 0; i < ROWS * COLUMNS; i++) x[i] = (float)random_signed_unit(&seed);
    emit(call, ND_OP_TANH, ND_F32, emit_load(call, &call->inputs[0]), 0, 0);
    set_output(call, ND_F32, variants[variant].output);
    return call;
}

/* Runs the call again into other memory, and compares the bits with its output's. */
static bool repeats(const opened *kernels, const nd_kernel_call *call) {
    size_t bytes = (size_t)(call->output.max_offset + 1) * sizeof(float);
    nd_kernel_call again = *call;
    again.output.data = calloc(1, bytes);
    bool same = again.output.data && submit(kernels, &again) == ND_OK &&
                memcmp(again.output.data, call->output.data, bytes) == 0;
    free(again.output.data);
    return same;
}

static void the_thread_count_changes_no_bit(void **state) {
    (void)state;
    opened one, five;
    open_with(&one, 1);
    open_with(&five, 5);
    for (int variant = 0; variant < 5; variant++) {
        const nd_kernel_call *call = large_call(variant);
        require(submit(&one, call) == ND_OK && repeats(&five, call));
    }
    assert_int_equal(threaded_calls(&one), 0);
    assert_int_equal(threaded_calls(&five), 5);

    nd_kernel_call *small = large_call(1);
    small->extents[0] = 4;
    require(submit(&five, small) == ND_OK);
    assert_int_equal(threaded_calls(&five), 5);
    nd_cpu_kernels.close(one.state);
    nd_cpu_kernels.close(five.state);
}

typedef struct crowd {
    opened kernels;
    const nd_kernel_call *call;
    atomic_int wrong;
} crowd;

static void call_repeatedly(void *shared, int index) {
    (void)index;
    crowd *callers = shared;
    for (int i = 0; i < 8; i++) callers->wrong += !repeats(&callers->kernels, callers->call);
}

static void callers_share_the_pool(void **state) {
    (void)state;
    crowd callers = {.call = large_call(0)};
    open_with(&callers.kernels, 3);
    require(submit(&callers.kernels, callers.call) == ND_OK);
    run_threads(4, call_repeatedly, &callers);
    assert_int_equal(callers.wrong, 0);
    nd_cpu_kernels.close(callers.kernels.state);
}

static void a_forked_child_starts_its_own_threads(void **state) {
    (void)state;
#ifdef __SANITIZE_THREAD__
    skip(); /* TSan stops a child that starts threads */
#endif
    opened kernels;
    open_with(&kernels, 3);
    const nd_kernel_call *call = large_call(0);
    require(submit(&kernels, call) == ND_OK);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        bool right = repeats(&kernels, call);
        nd_cpu_kernels.close(kernels.state);
        _exit(!right);
    }
    int status = -1;
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    require(repeats(&kernels, call));
    nd_cpu_kernels.close(kernels.state);
}

static void an_op_outside_its_kinds_is_refused(void **state) {
    (void)state;
    opened kernels;
    open_with(&kernels, 0);
    nd_kernel_call *call = begin_call(ND_KERNEL_MAP, 1, (int64_t[]){1});
    emit(call, ND_OP_SQRT, ND_I32, emit_scalar(call, ND_I32, 4), 0, 0);
    set_output(call, ND_I32, (int64_t[]){1});
    assert_int_equal(submit(&kernels, call), ND_ERROR_UNSUPPORTED);
    nd_cpu_kernels.close(kernels.state);
}

static void what_a_later_core_adds_is_declined(void **state) {
    (void)state;
    opened kernels;
    open_with(&kernels, 1);
    kernels.services.revision = ND_PLUGIN_REVISION + 1;
    for (int novelty = 0; novelty <= 4; novelty++) {
        nd_kernel_call *call = large_call(0);
        if (novelty == 1) call->instructions[1].op = UINT8_MAX;
        if (novelty == 2) call->instructions[0].dtype = UINT8_MAX;
        if (novelty == 3) call->kind = (nd_kernel_kind)99;
        if (novelty == 4) call->reduction = (nd_reduction)99;
        assert_int_equal(submit(&kernels, call), novelty ? ND_DECLINED : ND_OK);
    }
    const nd_kernels_vtable *vtable = nd_cpu_kernels.vtable;
    nd_aggregate_call jobs = {.size = sizeof jobs, .kind = (nd_packed_kind)99, .dtype = ND_F32};
    assert_int_equal(vtable->aggregate(kernels.state, NULL, &jobs), ND_DECLINED);
    jobs = (nd_aggregate_call){.size = sizeof jobs, .kind = ND_PACKED_DOT, .dtype = (nd_dtype)99};
    assert_int_equal(vtable->aggregate(kernels.state, NULL, &jobs), ND_DECLINED);
    nd_cpu_kernels.close(kernels.state);
}

int run_provider_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_thread_count_changes_no_bit),
        cmocka_unit_test(callers_share_the_pool),
        cmocka_unit_test(a_forked_child_starts_its_own_threads),
        cmocka_unit_test(an_op_outside_its_kinds_is_refused),
        cmocka_unit_test(what_a_later_core_adds_is_declined),
    };
    return cmocka_run_group_tests_name("provider", tests, NULL, NULL);
}
