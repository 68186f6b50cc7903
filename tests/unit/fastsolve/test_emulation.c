/* That sim runs kernels as a GPU would, and that the mistakes which a GPU may hide fail there. */
#include "../common/rig.h"
#include "harness.h"
#include "launcher.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define require_driver(call) require_that((call) == ND_OK, "%s", rig_error())

enum { THREADS = 96, BLOCKS = 3, RESULTS = THREADS * BLOCKS };

/* Each thread stores what the function for `mode` returns. */
static const char kernel_text[] =
    "struct parameters { int *out; int mode; };\n"
    "int pass_on(int id, int distance, bool warp_barrier, bool block_barrier) {\n"
    "    __shared__ int slots[96];\n"
    "    slots[id] = id;\n"
    "    if (warp_barrier) __syncwarp();\n"
    "    if (block_barrier) __syncthreads();\n"
    "    return slots[id % (2 * distance) < distance ? id : id - distance];\n"
    "}\n"
    "int read_first(int id) {\n"
    "    __shared__ int fixed[96];\n"
    "    int *dynamic = (int *)nd_running->dynamic_shared, seen = fixed[id] + dynamic[id];\n"
    "    fixed[id] = dynamic[id] = 5;\n"
    "    return seen;\n"
    "}\n"
    "int halves(int id) {\n"
    "    if (id % 32 < 16) return __shfl_sync(0xffff, id, 1, 8);\n"
    "    __syncwarp(0xffff0000);\n"
    "    return __shfl_xor_sync(0xffff0000, id, 3);\n"
    "}\n"
    "int result(int mode, int id) {\n"
    "    if (mode < 4) return pass_on(id, mode < 2 ? 1 : 32, mode % 3 != 0, mode == 3);\n"
    "    if (mode == 4) return read_first(id);\n"
    "    if (mode == 5) return halves(id);\n"
    "    if (mode == 6) return __ballot_sync(~0u, id % 40 == 0) + __syncthreads_count(id < 50);\n"
    "    while (mode == 8) __nanosleep(0);\n"
    "    if (id == 7) __syncthreads(); else __syncwarp();\n"
    "    return 0;\n"
    "}\n"
    "extern \"C\" __global__ void kernel(parameters p) {\n"
    "    int id = threadIdx.y * blockDim.x + threadIdx.x;\n"
    "    p.out[blockIdx.y * 96 + id] = result(p.mode, id);\n"
    "}\n";

typedef enum mode {
    NO_WARP_BARRIER,
    WARP_BARRIER,
    NO_BLOCK_BARRIER,
    BLOCK_BARRIER,
    READ_FIRST,
    HALVES,
    VOTES,
    SPLIT_BARRIER,
    ENDLESS_WAIT
} mode;

static int wanted(mode chosen, int id) {
    switch (chosen) {
    case NO_WARP_BARRIER:
    case WARP_BARRIER: return id & ~1;
    case NO_BLOCK_BARRIER:
    case BLOCK_BARRIER: return id & ~32;
    case READ_FIRST: return -2; /* twice the poison */
    case HALVES: return id % 32 < 16 ? id / 8 * 8 + 1 : id ^ 3;
    default: return (1 << id / 32 * 8) + 50;
    }
}

static int64_t span_begin(const nd_services *services, const char *name) {
    (void)services, (void)name;
    return 0;
}

static void span_end(const nd_services *services, const char *name, int64_t begun) {
    (void)services, (void)name, (void)begun;
}

typedef struct bench {
    rig *rig;
    void *previous, *pinned, *function;
    size_t bytes;
} bench;

static bench begin(const char *settings, size_t bytes) {
    bench b = {.rig = rig_open(settings), .bytes = bytes};
    b.rig->services.span_begin = span_begin;
    b.rig->services.span_end = span_end;
    require_driver(b.rig->device.allocate(b.rig->machine, ND_HOST, bytes, &b.pinned));
    require_driver(b.rig->device.enter(b.rig->machine, 0, &b.previous));
    return b;
}

static void end(bench *b, const char *complaint) {
    b->rig->device.leave(b->rig->machine, b->previous);
    b->rig->device.free(b->rig->machine, ND_HOST, b->pinned, b->bytes);
    assert_int_equal(rig_close(b->rig), complaint != NULL);
    require(!complaint || strstr(rig_logged(), complaint));
}

static nd_status load(bench *b, const char *text) {
    nd_kernel_source source = {.size = sizeof source,
                               .text = text,
                               .entry = "kernel",
                               .shared_bytes = THREADS * sizeof(int)};
    return b->rig->device.kernel_load(b->rig->machine, 0, &source, &b->function);
}

static bench begin_with_kernel(const char *settings) {
    bench b = begin(settings, RESULTS * sizeof(int));
    require_driver(load(&b, kernel_text));
    return b;
}

static void run(const bench *b, const nd_launch_call *call) {
    void *stream = rig_stream(b->rig, 0);
    require_driver(b->rig->device.launch(b->rig->machine, stream, call));
    rig_finish(b->rig, stream);
}

static bool runs_right(const bench *b, mode chosen) {
    struct {
        int *out;
        int mode;
    } parameters = {b->pinned, (int)chosen};
    nd_launch_pointer out = {0, sizeof(int), true, {RESULTS, 1, 1}, {1}};
    nd_launch_call call = {.size = sizeof call,
                           .function = b->function,
                           .grid = {1, BLOCKS, 1},
                           .block = {8, THREADS / 8, 1},
                           .shared_bytes = THREADS * sizeof(int),
                           .arguments = (void *[]){&parameters},
                           .pointers = &out,
                           .pointer_count = 1};
    run(b, &call);
    for (int i = 0; i < RESULTS; i++)
        if (parameters.out[i] != wanted(chosen, i % THREADS)) return false;
    return true;
}

static void right_kernels_pass_and_missing_barriers_fail(void **state) {
    (void)state;
    bench b = begin_with_kernel("sim.compiler=c++");
    for (mode chosen = NO_WARP_BARRIER; chosen <= VOTES; chosen++)
        assert_int_equal(runs_right(&b, chosen),
                         chosen != NO_WARP_BARRIER && chosen != NO_BLOCK_BARRIER);
    end(&b, NULL);
}

/* Here each lane reads what an earlier one wrote. */
static void one_order_alone_would_hide_them(void **state) {
    (void)state;
    bench b = begin_with_kernel("sim.compiler=c++ sim.lane_order=1");
    require(runs_right(&b, NO_WARP_BARRIER) && runs_right(&b, NO_BLOCK_BARRIER));
    end(&b, NULL);
}

static void a_barrier_that_some_lanes_miss_is_reported(void **state) {
    (void)state;
    bench b = begin_with_kernel("sim.compiler=c++");
    require(!runs_right(&b, SPLIT_BARRIER) && runs_right(&b, VOTES));
    end(&b, "at another barrier");
}

static void a_wait_that_never_ends_is_reported(void **state) {
    (void)state;
    bench b = begin_with_kernel("sim.compiler=c++");
    require(!runs_right(&b, ENDLESS_WAIT) && runs_right(&b, VOTES));
    end(&b, "never comes");
}

static void a_failed_build_says_why(void **state) {
    (void)state;
    bench b = begin("sim.compiler=ndrt-has-no-such-compiler", 8);
    require(load(&b, kernel_text) == ND_ERROR_DEVICE && strstr(rig_error(), "sim.compiler"));
    end(&b, NULL);
    b = begin("sim.compiler=c++", 8);
    require(load(&b, "int x = misspelt;") == ND_ERROR_DEVICE && strstr(rig_error(), "misspelt"));
    end(&b, NULL);
}

/* Factors matrices of min(i, j) + 1, whose factors are triangles of ones. */
static bool cholesky_is_right(const char *prefix) {
    enum { ORDER = 32, EACH = ORDER * ORDER, COUNT = 6 };
    bench b = begin("sim.compiler=c++", (size_t)(1 + COUNT) * EACH * sizeof(float));
    float *a = b.pinned, *l = a + EACH;
    for (int i = 0; i < EACH; i++)
        a[i] = (float)(1 + (i / ORDER < i % ORDER ? i / ORDER : i % ORDER));

    nd_kernel_name name = {ND_KERNEL_CHOLESKY, ND_F32, nd_padded_variant(ORDER)};
    nd_kernel_source source;
    require(nd_kernel_source_of(name, &source));
    char *text = NULL;
    require(asprintf(&text, "%s%s", prefix, source.text) > 0);
    free((void *)source.text);
    source.text = text;
    require_driver(b.rig->device.kernel_load(b.rig->machine, 0, &source, &b.function));
    free(text);

    nd_kernel_form form = nd_kernel_form_of(name);
    nd_parameters parameters = {
        .batch = COUNT,
        .operands = {{a, 0, 1, ORDER, ORDER, ORDER}, {l, EACH, 1, ORDER, ORDER, ORDER}}};
    nd_launch_call call = {.size = sizeof call,
                           .function = b.function,
                           .grid = {nd_blocks_for(COUNT, form.matrices), 1, 1},
                           .block = {form.threads, 1, 1},
                           .arguments = (void *[]){&parameters}};
    run(&b, &call);
    bool right = true;
    for (int i = 0; i < COUNT * EACH; i++)
        right &= fabsf(l[i] - (float)(i % ORDER >= i % EACH / ORDER)) < 1e-5F;
    end(&b, NULL);
    return right;
}

static void cholesky_fails_without_its_barriers(void **state) {
    (void)state;
    require(cholesky_is_right(""));
    require(!cholesky_is_right("#define __syncwarp()\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_kernels_pass_and_missing_barriers_fail),
        cmocka_unit_test(one_order_alone_would_hide_them),
        cmocka_unit_test(a_barrier_that_some_lanes_miss_is_reported),
        cmocka_unit_test(a_wait_that_never_ends_is_reported),
        cmocka_unit_test(a_failed_build_says_why),
        cmocka_unit_test(cholesky_fails_without_its_barriers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
