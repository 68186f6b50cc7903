/* The interpreter gives the bits that compiled kernels give, on data that rounds, overflows and is
 * not a number. An argument selects tests by a pattern of their names. */
#include "driver.h"
#include "gpu.h"
#include "launch.h"
#include "op_facts.h"
#include "providers.h"
#include "scenarios.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARENA_BYTES = 96 << 20,
    MOST_CHECKS = 256,
    COMPILING_THREADS = 16,
    PERIOD = 16381,   /* a prime, after which the elements of a block repeat */
    COLUMNS = 2048,   /* the values that each op is tried on */
    OPS_PER_CALL = 24 /* at five instructions each */
};

typedef enum data_kind {
    NEAR_ONE, /* so that products stay in range */
    ROUNDING,
    EXTREME, /* so that sums are folded again in an extended range */
    ANY_BITS
} data_kind;

/* A call, and where its operands lie in blocks of their own. */
typedef struct check {
    char name[80];
    nd_kernel_call call;
    size_t block_bytes[ND_MAX_INPUTS + 1], origin_bytes[ND_MAX_INPUTS + 1];
    bool has_offsets; /* in its second input */
} check;

static check checks[MOST_CHECKS];
static size_t check_count;
static int multiprocessors;
static void *interpreter;
static char *host_arena, *device_arena, *outputs[2];
static uint64_t seed = 1;

static check *add_check(const char *name, nd_dtype dtype) {
    require(check_count < MOST_CHECKS);
    check *added = memset(&checks[check_count++], 0, sizeof *added);
    (void)snprintf(added->name, sizeof added->name, "%s, %s", name, nd_dtype_describe(dtype)->name);
    return added;
}

static check *add_trial(const scenario *scene, uint64_t *extents_seed) {
    trial made;
    make_trial(scene, multiprocessors, extents_seed, &made);
    check *added = add_check(scene->name, scene->result);
    added->call = made.call;
    added->has_offsets = scene->recipe == GATHERED || scene->recipe == MARKED;
    memcpy(added->block_bytes, made.block_bytes, sizeof made.block_bytes);
    memcpy(added->origin_bytes, made.origin_bytes, sizeof made.origin_bytes);
    return added;
}

static double random_number(nd_dtype dtype, data_kind kind) {
    static const double special[] = {0, -0.0, 1, -1, 2, 0.5, INFINITY, -INFINITY, NAN};
    double unit = random_signed_unit(&seed);
    if (dtype <= ND_U64) return kind == NEAR_ONE ? 2 * round(2 * unit) + 1 : round(70 * unit);
    if (kind == NEAR_ONE) return 1 + unit / 64;
    if (kind == EXTREME) return unit * (dtype == ND_F64 || dtype == ND_C128 ? 1e308 : 3e38);
    if (kind == ANY_BITS && random_below(&seed, 4) == 0)
        return special[random_below(&seed, COUNT(special))];
    return ldexp(unit, (int)random_below(&seed, 6));
}

static void fill(nd_dtype dtype, data_kind kind, char *block, size_t block_bytes) {
    size_t bytes = (size_t)nd_bytes_of(dtype);
    size_t period = PERIOD * bytes;
    for (size_t at = 0; at < block_bytes && at < period; at += bytes) {
        uint64_t bits[2] = {random_bits(&seed), random_bits(&seed)};
        double re = random_number(dtype, kind);
        double im = kind == NEAR_ONE ? random_signed_unit(&seed) / 64 : random_number(dtype, kind);
        if (dtype == ND_BOOL)
            block[at] = (char)(bits[0] % 2);
        else if (kind == ANY_BITS && random_below(&seed, 3) == 0)
            memcpy(block + at, bits, bytes);
        else
            store_number(dtype, re, im, block + at);
    }
    for (size_t at = period; at < block_bytes; at += period)
        memcpy(block + at, block, block_bytes - at < period ? block_bytes - at : period);
}

static void compare_outputs(const check *item, data_kind kind) {
    nd_dtype dtype = item->call.output.dtype;
    size_t bytes = (size_t)nd_bytes_of(dtype), part = dtype >= ND_C64 ? bytes / 2 : bytes;
    if (memcmp(outputs[0], outputs[1], item->block_bytes[0]) == 0) return;
    for (size_t at = 0; at < item->block_bytes[0]; at += part) {
        uint64_t compiled = 0, interpreted = 0;
        memcpy(&compiled, outputs[0] + at, part);
        memcpy(&interpreted, outputs[1] + at, part);
        require_that(compiled == interpreted,
                     "%s, reduction %d, data %d: element %lld is %llx compiled, %llx interpreted",
                     item->name, item->call.reduction, kind,
                     ((long long)at - (long long)item->origin_bytes[0]) / (long long)bytes,
                     (unsigned long long)compiled, (unsigned long long)interpreted);
    }
}

static void run_check(check *item, data_kind kind) {
    size_t used = 0;
    for (int k = 0; k <= item->call.input_count; k++) {
        nd_kernel_operand *operand = k == 0 ? &item->call.output : &item->call.inputs[k - 1];
        if (item->block_bytes[k] == 0) continue;
        require(used + item->block_bytes[k] <= ARENA_BYTES);
        fill(operand->dtype, k == 2 && item->has_offsets ? ROUNDING : kind, host_arena + used,
             item->block_bytes[k]);
        operand->data = device_arena + used + item->origin_bytes[k];
        used += (item->block_bytes[k] | (ND_BLOCK_ALIGNMENT - 1)) + 1;
    }
    for (int way = 0; way < 2; way++) {
        copy_bytes(device_arena, 0, host_arena, ND_HOST, used);
        run_with(way == 0 ? gpu.kernels : interpreter, &item->call);
        copy_bytes(outputs[way], ND_HOST, device_arena, 0, item->block_bytes[0]);
    }
    wait_for_gpu();
    compare_outputs(item, kind);
}

/* A failure shows again when the check runs. The interpreter takes longest, so it goes first. */
static void compile_some(void *next, int thread) {
    const nd_kernels_vtable *kernels = nd_cuda_kernels.vtable;
    if (thread == 0)
        (void)kernels->plan(interpreter, 0, &checks[0].call,
                            &(nd_kernel_plan){.size = sizeof(nd_kernel_plan)});
    for (size_t i; (i = (*(atomic_size_t *)next)++) < check_count;)
        (void)kernels->plan(gpu.kernels, 0, &checks[i].call,
                            &(nd_kernel_plan){.size = sizeof(nd_kernel_plan)});
}

static void keep_interpreted(void *user, const nd_property *property) {
    if (strcmp(property->key, "kernels.interpreted") == 0) *(int64_t *)user = property->integer;
}

static void run_checks(data_kind first, data_kind last) {
    atomic_size_t next = 0;
    run_threads(COMPILING_THREADS, compile_some, &next);
    size_t count = check_count;
    check_count = 0;
    int64_t before = 0, after = 0;
    nd_cuda_kernels.counters(interpreter, keep_interpreted, &before);
    for (size_t i = 0; i < count; i++)
        for (data_kind kind = first; kind <= last; kind++) run_check(&checks[i], kind);
    nd_cuda_kernels.counters(interpreter, keep_interpreted, &after);
    assert_int_equal(after - before, count * (last - first + 1));
}

static void every_path(void **state) {
    (void)state;
    for (const scenario *scene = scenarios; scene < scenarios + SCENARIO_COUNT; scene++) {
        bool is_built_in = scene->skeleton <= ND_SKELETON_TILES && scene->recipe <= FILL &&
                           scene->input == scene->result;
        if (is_built_in) continue;
        add_trial(scene, NULL);
        add_trial(scene, &seed);
    }
    run_checks(ROUNDING, EXTREME);
}

static void every_fold(void **state) {
    (void)state;
    static const scenario shapes[] = {
        {"one row", .extents = {70001}},
        {"rows", .kept_rank = 1, .extents = {21, 1003}, .layouts = {DENSE, PADDED}},
        {"columns", .kept_rank = 1, .extents = {45, 1100}, .layouts = {DENSE, TRANSPOSED}},
        {"strided rows", .kept_rank = 1, .extents = {300, 37}, .layouts = {BACKWARDS, SHIFTED}},
    };
    static const nd_sum_form forms[] = {{0, 7, false}, {2, 3, true}, {3.5, 0, true}};
    for (nd_dtype dtype = ND_BOOL; dtype <= ND_C128; dtype++) {
        if (dtype == ND_F16 || dtype == ND_BF16) continue;
        for (int how = ND_REDUCE_SUM; how <= ND_REDUCE_ARGMAX; how++) {
            scenario scene = shapes[(dtype + (unsigned)how) % COUNT(shapes)];
            scene.input = scene.result = dtype;
            scene.reduction = (nd_reduction)how;
            scene.skeleton = ND_SKELETON_REDUCE_LONG;
            add_trial(&scene, NULL);
            size_t form_count = dtype < ND_F32 || how != ND_REDUCE_SUM ? 0 : COUNT(forms);
            for (size_t i = 0; i < form_count; i++)
                if (dtype < ND_C64 || forms[i].power <= 2)
                    add_trial(&scene, NULL)->call.sum = forms[i];
            scene.skeleton = ND_SKELETON_SCAN;
            if (how <= ND_REDUCE_PROD) add_trial(&scene, NULL);
        }
    }
    run_checks(NEAR_ONE, ANY_BITS);
}

/* A map with a row for each of several results. Its value 0 is the row's number. */
static check *add_table(const char *name, nd_dtype dtype) {
    check *table = add_check(name, dtype);
    table->call = (nd_kernel_call){
        .size = sizeof table->call,
        .rank = 2,
        .input_count = 1,
        .extents = {0, COLUMNS},
        .output = {.dtype = dtype, .alignment = 16, .strides = {COLUMNS, 1}},
        .inputs = {{.strides = {1, 0}}},
    };
    add_instruction(&table->call, ND_OP_INDEX, ND_I64, 0, 0, 0);
    return table;
}

static int add_column_input(check *table, nd_dtype dtype) {
    int input = table->call.input_count++;
    table->call.inputs[input] =
        (nd_kernel_operand){.dtype = dtype, .alignment = 16, .strides = {0, 1}};
    table->block_bytes[input + 1] = COLUMNS * (size_t)nd_bytes_of(dtype);
    return add_instruction(&table->call, ND_OP_LOAD, dtype, input, 0, 0);
}

/* Returns the value that is `value` in the new row, and `earlier` in the others. */
static int add_row(check *table, int value, int earlier) {
    nd_kernel_call *call = &table->call;
    nd_dtype dtype = call->output.dtype;
    call->scalars[call->scalar_count].integer = call->extents[0]++;
    table->block_bytes[0] += COLUMNS * (size_t)nd_bytes_of(dtype);
    int row = add_instruction(call, ND_OP_SCALAR, ND_I64, call->scalar_count++, 0, 0);
    int is_here = add_instruction(call, ND_OP_EQUAL, ND_BOOL, 0, row, 0);
    if (call->instructions[value].dtype != dtype)
        value = add_instruction(call, ND_OP_CAST, dtype, value, 0, 0);
    return add_instruction(call, ND_OP_WHERE, dtype, is_here, value, earlier < 0 ? value : earlier);
}

/* Returns the op to go on from. */
static const op_facts *add_ops(const op_facts *facts, nd_dtype dtype) {
    check *table = add_table("ops", dtype);
    int x = add_column_input(table, dtype), y = add_column_input(table, dtype), rows = -1;
    for (; facts < ops + COUNT(ops) && table->call.extents[0] < OPS_PER_CALL; facts++) {
        if (!op_takes(facts, dtype) || facts->op == ND_OP_WHERE) continue;
        int value = add_instruction(&table->call, facts->op, result_dtype(facts, dtype), x,
                                    facts->arity == 2 ? y : 0, 0);
        rows = add_row(table, value, rows);
    }
    if (rows < 0) check_count--;
    return facts;
}

static void every_op_and_cast(void **state) {
    (void)state;
    for (nd_dtype dtype = ND_BOOL; dtype <= ND_C128; dtype++) {
        for (const op_facts *facts = ops; facts < ops + COUNT(ops);) facts = add_ops(facts, dtype);
        check *table = add_table("casts", dtype);
        int rows = -1;
        for (nd_dtype source = ND_BOOL; source <= ND_C128; source++)
            rows = add_row(table, add_column_input(table, source), rows);
    }
    run_checks(NEAR_ONE, ANY_BITS);
}

/* A compiler may fold these pairs, and the sign that it then gives a NaN becomes a number. */
static void signs_of_computed_nans(void **state) {
    (void)state;
    static const nd_op firsts[] = {ND_OP_NEGATIVE, ND_OP_ABS, ND_OP_SUB, ND_OP_MUL, ND_OP_MAXIMUM};
    for (nd_dtype dtype = ND_F16; dtype <= ND_F64; dtype++) {
        check *table = add_table("signs", dtype);
        nd_kernel_call *call = &table->call;
        int x = add_column_input(table, dtype), y = add_column_input(table, dtype), rows = -1;
        for (size_t i = 0; i < COUNT(firsts); i++) {
            int first = add_instruction(call, firsts[i], dtype, x, i < 2 ? 0 : y, 0);
            int negated = add_instruction(call, ND_OP_NEGATIVE, dtype, first, 0, 0);
            rows =
                add_row(table, add_instruction(call, ND_OP_COPYSIGN, dtype, y, negated, 0), rows);
        }
    }
    run_checks(ANY_BITS, ANY_BITS);
}

/* The attribute leaves out nothing, since the interpreter does not recurse. */
static void the_stack_fits_in_what_a_context_reserves(void **state) {
    (void)state;
    const nd_kernels_vtable *kernels = nd_cuda_kernels.vtable;
    add_ops(ops, ND_F32);
    check_count = 0;
    nd_kernel_plan plan = {.size = sizeof plan};
    require_success(kernels->plan(interpreter, 0, &checks[0].call, &plan));
    nd_launch launch;
    memcpy(&launch, plan.notes, sizeof launch);
    require(launch.interprets);
    int bytes = 0;
    void *previous = NULL;
    require_success(gpu.device->enter(gpu.state, 0, &previous));
    CUresult asked =
        nd_cu.cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, launch.function);
    gpu.device->leave(gpu.state, previous);
    assert_int_equal(asked, CUDA_SUCCESS);
    assert_in_range(bytes, 1, 1024);
}

int main(int argc, char **argv) {
    open_gpu();
    require_success(nd_cuda_attribute(&gpu.test.services, 0,
                                      CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &multiprocessors));
    gpu.test.always_interprets = true;
    require_success(nd_cuda_kernels.open(&gpu.test.services, &interpreter));
    device_arena = allocate_on(0, ARENA_BYTES);
    host_arena = allocate_on(ND_HOST, ARENA_BYTES);
    for (int way = 0; way < 2; way++) outputs[way] = allocate_on(ND_HOST, ARENA_BYTES);
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_and_cast),
        cmocka_unit_test(signs_of_computed_nans),
        cmocka_unit_test(every_fold),
        cmocka_unit_test(every_path),
        cmocka_unit_test(the_stack_fits_in_what_a_context_reserves),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nd_cuda_kernels.close(interpreter);
    close_gpu();
    return failures > 0;
}
