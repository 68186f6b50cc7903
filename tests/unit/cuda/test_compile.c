/* What can be checked of the kernels without a GPU: their arrangement, and that they compile. */
#include "compiler.h"
#include "interpreter.h"
#include "op_facts.h"
#include "scenarios.h"
#include "services.h"
#include "source.h"

#include <stdlib.h>
#include <string.h>

enum { MULTIPROCESSORS = 132, OLDEST_ARCHITECTURE = 75 };

static nd_arrangement arrange(const nd_kernel_call *call) {
    nd_arrangement arrangement;
    nd_arrange(call, MULTIPROCESSORS, &arrangement);
    return arrangement;
}

static void require_compiles(const char *name, const nd_kernel_call *call, int architecture) {
    test_services test = make_services();
    nd_compiler compiler;
    require_success(nd_compiler_open(&compiler, &test.services));
    nd_arrangement arrangement = arrange(call);
    char *source = nd_source_generate(&arrangement.form, call->instructions);
    require(source);
    nd_blob image = {0};
    nd_kernel_source described = nd_source_describe(source);
    require_that(nd_compiler_make(&compiler, &described, architecture, &image) == ND_OK, "%s: %s",
                 name, last_failure());
    require(memmem(image.data, image.bytes, ND_MAIN_KERNEL, strlen(ND_MAIN_KERNEL)));
    free(image.data);
    free(source);
    nd_compiler_close(&compiler);
}

static trial trial_named(const char *name) {
    const scenario *scene = scenarios;
    while (strcmp(scene->name, name) != 0) require(++scene < scenarios + SCENARIO_COUNT);
    trial made;
    make_trial(scene, MULTIPROCESSORS, NULL, &made);
    return made;
}

static void scenarios_take_their_paths(void **state) {
    (void)state;
    for (const scenario *scene = scenarios; scene < scenarios + SCENARIO_COUNT; scene++) {
        trial made = trial_named(scene->name);
        nd_arrangement got = arrange(&made.call);
        bool moves = scene->skeleton <= ND_SKELETON_TILES && made.call.instruction_count == 1;
        require_that(got.form.skeleton == scene->skeleton && got.form.lanes == scene->lanes &&
                         (got.grid.geometry.splits > 1) == scene->split &&
                         (got.form.builtin_bytes > 0) == moves,
                     "%s: skeleton %d, %d lanes, %u splits, built in for %d bytes", scene->name,
                     got.form.skeleton, got.form.lanes, got.grid.geometry.splits,
                     got.form.builtin_bytes);
    }
}

static void lengths_share_a_kernel_up_to_32_bits(void **state) {
    (void)state;
    const char *names[] = {"map in packs", "sum of everything", "scan of one long row"};
    for (size_t i = 0; i < COUNT(names); i++) {
        trial made = trial_named(names[i]);
        nd_arrangement first = arrange(&made.call);
        for (int64_t length = 1; length <= INT32_MAX; length += length / 7 + 1) {
            made.call.extents[0] = length;
            nd_arrangement other = arrange(&made.call);
            assert_memory_equal(&other.form, &first.form, sizeof first.form);
        }
        made.call.extents[0] = INT64_C(1) << 31;
        assert_int_equal(arrange(&made.call).form.indexing, ND_INDEXING_GENERAL);
        made.call.extents[0] = 3;
        made.call.inputs[0].strides[0] = -(INT64_C(1) << 30);
        assert_int_equal(arrange(&made.call).form.indexing, ND_INDEXING_GENERAL);
    }
}

static void every_skeleton_compiles(void **state) {
    (void)state;
    const char *names[] = {"map with broadcasts",
                           "map of rank 5",
                           "map with an index",
                           "map with one tiled input",
                           "gather",
                           "scatter of the largest",
                           "sum of everything",
                           "sum of rows of 4",
                           "minimum of columns",
                           "maximum of complex columns",
                           "argmin over two axes",
                           "scan of complex rows"};
    for (size_t i = 0; i < COUNT(names); i++) {
        trial made = trial_named(names[i]);
        require_compiles(names[i], &made.call, i % 2 ? 90 : OLDEST_ARCHITECTURE);
    }
}

/* The kernel asserts that its argument is one that every driver takes. */
static void the_largest_call_compiles(void **state) {
    (void)state;
    nd_kernel_call call = trial_named("sum over five axes").call;
    while (call.input_count < ND_MAX_INPUTS) call.inputs[call.input_count++] = call.inputs[0];
    call.scalar_count = ND_MAX_SCALARS;
    assert_int_equal(arrange(&call).form.indexing, ND_INDEXING_GENERAL);
    require_compiles("the largest call", &call, OLDEST_ARCHITECTURE);
}

static void a_chip_newer_than_nvrtc_gets_ptx(void **state) {
    (void)state;
    trial made = trial_named("map in packs");
    require_compiles("a future chip", &made.call, 990);
}

/* Each op takes the last result of the dtype. Others are left unused, which still compiles them. */
static void add_every_op(nd_kernel_call *call, nd_dtype dtype) {
    int x = add_instruction(call, ND_OP_LOAD, dtype, 0, 0, 0), value = x;
    int condition = add_instruction(call, ND_OP_CAST, ND_BOOL, x, 0, 0);
    for (nd_dtype other = ND_BOOL; other <= ND_C128; other++)
        add_instruction(call, ND_OP_CAST, other, x, 0, 0);
    for (const op_facts *facts = ops; facts < ops + COUNT(ops); facts++) {
        if (!op_takes(facts, dtype)) continue;
        nd_dtype result = result_dtype(facts, dtype);
        int made = facts->arity == 3 ? add_instruction(call, facts->op, result, condition, value, x)
                                     : add_instruction(call, facts->op, result, value,
                                                       facts->arity == 2 ? x : 0, 0);
        if (result == dtype) value = made;
    }
    call->result = value;
}

static void every_op_compiles_for_every_dtype(void **state) {
    (void)state;
    for (nd_dtype dtype = ND_BOOL; dtype <= ND_C128; dtype++) {
        nd_kernel_operand operand = {.dtype = dtype, .alignment = 1, .strides = {2}};
        nd_kernel_call call = {.size = sizeof call,
                               .rank = 1,
                               .input_count = 1,
                               .extents = {100},
                               .output = operand,
                               .inputs = {operand}};
        add_every_op(&call, dtype);
        require_compiles(nd_dtype_describe(dtype)->name, &call, OLDEST_ARCHITECTURE);
    }
}

static void the_interpreter_declines_more_live_values_than_it_holds(void **state) {
    (void)state;
    for (int live = ND_INTERPRETER_VALUES; live <= ND_INTERPRETER_VALUES + 1; live++) {
        nd_kernel_call call = trial_named("map in packs").call;
        call.instruction_count = 0;
        int sum = add_instruction(&call, ND_OP_LOAD, ND_F32, 0, 0, 0);
        for (int i = 1; i < live; i++) add_instruction(&call, ND_OP_SIN, ND_F32, i - 1, 0, 0);
        for (int i = 1; i < live; i++) sum = add_instruction(&call, ND_OP_ADD, ND_F32, sum, i, 0);
        nd_arrangement arrangement = arrange(&call);
        assert_int_equal(nd_interpreter_arrange(&call, &arrangement),
                         live == ND_INTERPRETER_VALUES);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scenarios_take_their_paths),
        cmocka_unit_test(lengths_share_a_kernel_up_to_32_bits),
        cmocka_unit_test(the_interpreter_declines_more_live_values_than_it_holds),
        cmocka_unit_test(every_skeleton_compiles),
        cmocka_unit_test(the_largest_call_compiles),
        cmocka_unit_test(a_chip_newer_than_nvrtc_gets_ptx),
        cmocka_unit_test(every_op_compiles_for_every_dtype),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
