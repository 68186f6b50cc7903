/* The GPU's kernels against the CPU's. An argument selects tests by a pattern of their names. */
#include "cpu_kernels.h"
#include "driver.h"
#include "gpu.h"
#include "providers.h"
#include "scenarios.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 6, BLOCK_BYTES = 32 << 20 };

static int multiprocessors;
static void *cpu;
static char *host_blocks[3], *device_blocks[3], *fetched;

static void point_at(trial *made, char *const blocks[3]) {
    made->call.output.data = blocks[0] + made->origin_bytes[0];
    for (int k = 1; k <= made->call.input_count; k++)
        made->call.inputs[k - 1].data =
            made->block_bytes[k] ? blocks[k] + made->origin_bytes[k] : NULL;
}

static void run_on_cpu(const nd_kernel_call *call) {
    const nd_kernels_vtable *kernels = nd_cpu_kernels.vtable;
    nd_kernel_plan plan = {.size = sizeof plan};
    require_success(kernels->plan(cpu, 0, call, &plan));
    void *workspace =
        aligned_alloc(ND_BLOCK_ALIGNMENT, (plan.workspace_bytes | (ND_BLOCK_ALIGNMENT - 1)) + 1);
    require(workspace);
    require_success(kernels->run(cpu, NULL, call, &plan, workspace));
    free(workspace);
}

static const char *describe_path(const nd_kernel_call *call) {
    static char text[512];
    nd_arrangement got;
    nd_arrange(call, multiprocessors, &got);
    const nd_geometry *geometry = &got.grid.geometry;
    int at =
        snprintf(text, sizeof text,
                 "skeleton %d, indexing %d, %d lanes in space %d, unroll %d, accesses %d %d %d, "
                 "groups of %d, kept fastest %d, %u splits, extents",
                 got.form.skeleton, got.form.indexing, got.form.lanes, got.form.lane_space,
                 got.form.unroll, got.form.access[0], got.form.access[1], got.form.access[2],
                 1 << geometry->group_shift, geometry->kept_fastest, geometry->splits);
    for (int d = 0; d < call->rank; d++)
        at += snprintf(text + at, sizeof text - (size_t)at, " %lld", (long long)call->extents[d]);
    return text;
}

/* The margins too, which must be as they were. */
static void compare_outputs(const trial *made) {
    size_t bytes = (size_t)nd_bytes_of(made->call.output.dtype);
    for (size_t at = 0; at < made->block_bytes[0]; at += bytes) {
        if (memcmp(fetched + at, host_blocks[0] + at, bytes) == 0) continue;
        nd_element got = {0}, wanted = {0};
        memcpy(&got, fetched + at, bytes);
        memcpy(&wanted, host_blocks[0] + at, bytes);
        require_that(made->call.output.dtype == ND_F64 && isnan(got.parts[0]) &&
                         isnan(wanted.parts[0]),
                     "element %lld has bits %llx, not %llx; %s",
                     ((long long)at - (long long)made->origin_bytes[0]) / (long long)bytes,
                     (unsigned long long)got.integer, (unsigned long long)wanted.integer,
                     describe_path(&made->call));
    }
}

static void matches_the_cpu(void **state) {
    const scenario *scene = *state;
    uint64_t seed = (uint64_t)(scene - scenarios);
    for (int i = 0; i < TRIALS; i++) {
        trial made;
        make_trial(scene, multiprocessors, i == 0 ? NULL : &seed, &made);
        for (int k = 0; k <= made.call.input_count; k++) {
            require(made.block_bytes[k] <= BLOCK_BYTES);
            fill_block(scene, &made, k, &seed, host_blocks[k]);
            copy_bytes(device_blocks[k], 0, host_blocks[k], ND_HOST, made.block_bytes[k]);
        }
        point_at(&made, device_blocks);
        run_on_gpu(&made.call);
        copy_bytes(fetched, ND_HOST, device_blocks[0], 0, made.block_bytes[0]);
        wait_for_gpu();
        point_at(&made, host_blocks);
        run_on_cpu(&made.call);
        compare_outputs(&made);
    }
}

static nd_kernel_operand row_of(void *data, nd_dtype dtype, int64_t stride) {
    return (nd_kernel_operand){.data = data, .dtype = dtype, .alignment = 16, .strides = {stride}};
}

static nd_kernel_call call_over(int64_t length, nd_kernel_operand output, nd_kernel_operand input) {
    return (nd_kernel_call){.size = sizeof(nd_kernel_call),
                            .rank = 1,
                            .input_count = 1,
                            .extents = {length},
                            .output = output,
                            .inputs = {input}};
}

/* Into pinned memory, which kernels can write. */
static void reduce_row(nd_reduction reduction, nd_dtype dtype, nd_kernel_operand row,
                       int64_t length) {
    nd_kernel_call call = call_over(length, row_of(fetched, dtype, 0), row);
    call.kind = ND_KERNEL_REDUCE;
    call.reduction = reduction;
    add_instruction(&call, ND_OP_LOAD, row.dtype, 0, 0, 0);
    if (reduction == ND_REDUCE_SUM && dtype != row.dtype)
        add_instruction(&call, ND_OP_CAST, dtype, 0, 0, 0);
    run_on_gpu(&call);
}

static void long_sums_stay_accurate(void **state) {
    (void)state;
    const float terms[] = {0.1F, INFINITY};
    int64_t length = INT64_C(3000001) * multiprocessors;
    for (size_t i = 0; i < COUNT(terms); i++) {
        memcpy(host_blocks[1], &terms[i], sizeof(float));
        copy_bytes(device_blocks[1], 0, host_blocks[1], ND_HOST, sizeof(float));
        reduce_row(ND_REDUCE_SUM, ND_F32, row_of(device_blocks[1], ND_F32, 0), length);
        double sum = *(float *)fetched, exact = (double)terms[i] * (double)length;
        require_that(sum == exact || fabs(sum / exact - 1) < 5e-7, "%.9g, not %.9g", sum, exact);
    }
}

static void more_than_32_bits_of_elements(void **state) {
    (void)state;
    const int64_t length = (INT64_C(1) << 32) + 1003, marked = length - 5;
    char *bytes = allocate_on(0, (size_t)length);
    nd_kernel_operand row = row_of(bytes, ND_U8, 1);
    nd_kernel_call fill = call_over(length, row, row), twice = fill;
    fill.input_count = 0;
    fill.scalar_count = 1;
    fill.scalars[0].bytes[0] = 3;
    add_instruction(&fill, ND_OP_SCALAR, ND_U8, 0, 0, 0);
    run_on_gpu(&fill);
    host_blocks[1][0] = 7;
    copy_bytes(bytes + marked, 0, host_blocks[1], ND_HOST, 1);
    add_instruction(&twice, ND_OP_ADD, ND_U8, add_instruction(&twice, ND_OP_LOAD, ND_U8, 0, 0, 0),
                    0, 0);
    run_on_gpu(&twice);
    reduce_row(ND_REDUCE_SUM, ND_I64, row, length);
    assert_int_equal(*(int64_t *)fetched, 6 * length + 8);
    reduce_row(ND_REDUCE_ARGMAX, ND_I64, row, length);
    assert_int_equal(*(int64_t *)fetched, marked);
    gpu.device->free(gpu.state, 0, bytes, (size_t)length);
}

static void keep_compiled(void *user, const nd_property *property) {
    if (strcmp(property->key, "kernels.compiled") == 0) *(int64_t *)user = property->integer;
}

static _Atomic int64_t traced;

static void plan_a_negation(void *failures, int index) {
    nd_kernel_call call = call_over(100 + index, row_of(NULL, ND_I16, 1), row_of(NULL, ND_I16, 1));
    add_instruction(&call, ND_OP_NEGATIVE, ND_I16,
                    add_instruction(&call, ND_OP_LOAD, ND_I16, 0, 0, 0), 0, 0);
    const nd_kernels_vtable *kernels = nd_cuda_kernels.vtable;
    nd_kernel_plan plan = {.size = sizeof plan};
    ((bool *)failures)[index] = kernels->plan(gpu.kernels, 0, &call, &plan) != ND_OK;
    traced += compilations_traced();
}

static void racing_threads_compile_once(void **state) {
    (void)state;
    int64_t before = 0, after = 0;
    bool failures[] = {true, true, true, true};
    nd_cuda_kernels.counters(gpu.kernels, keep_compiled, &before);
    run_threads(COUNT(failures), plan_a_negation, failures);
    nd_cuda_kernels.counters(gpu.kernels, keep_compiled, &after);
    for (size_t i = 0; i < COUNT(failures); i++) require(!failures[i]);
    assert_int_equal(after, before + 1);
    assert_int_equal(traced, 1);
}

int main(int argc, char **argv) {
    open_gpu();
    require_success(nd_cuda_attribute(&gpu.test.services, 0,
                                      CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &multiprocessors));
    require_success(nd_cpu_kernels.open(&gpu.test.services, &cpu));
    fetched = allocate_on(ND_HOST, BLOCK_BYTES);
    for (int k = 0; k < 3; k++) {
        host_blocks[k] = allocate_on(ND_HOST, BLOCK_BYTES);
        device_blocks[k] = allocate_on(0, BLOCK_BYTES);
    }
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    struct CMUnitTest paths[SCENARIO_COUNT];
    for (int i = 0; i < SCENARIO_COUNT; i++)
        paths[i] = (struct CMUnitTest){scenarios[i].name, matches_the_cpu,
                                       .initial_state = (void *)&scenarios[i]};
    int failures = cmocka_run_group_tests(paths, NULL, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_sums_stay_accurate),
        cmocka_unit_test(racing_threads_compile_once),
        cmocka_unit_test(more_than_32_bits_of_elements),
    };
    failures += cmocka_run_group_tests(tests, NULL, NULL);
    nd_cpu_kernels.close(cpu);
    close_gpu();
    return failures > 0;
}
