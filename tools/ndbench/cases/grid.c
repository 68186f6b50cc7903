/* Every operation in every dtype and size, a call at a time, each waited for. The baseline is the
 * same call on the vendor's libraries alone. peer_grid.py has the same cells and inputs. */
#include "grid_errors.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { LARGEST_ORDER = 4096, LARGEST_SMALL_ORDER = 32, LARGEST_LIMIT_SECONDS = 900 };
enum { EIG_BATCH_DIVISOR = 16, TOLERANCE = 30 };

typedef enum input_kind {
    GENERAL,
    TWO_GENERAL,
    SYSTEM,      /* with one right-hand side */
    TALL_SYSTEM, /* the same, with twice the rows */
    HERMITIAN,
    DEFINITE,
    SMALL_NORM
} input_kind;

typedef struct operation {
    const char *name;
    input_kind inputs;
    grid_judge *judge;
    nd_array *(*unary)(const nd_array *a);
    nd_array *(*binary)(const nd_array *a, const nd_array *b);
    nd_status (*two_results)(const nd_array *a, nd_array **first, nd_array **second);
    enum { EVERY_DTYPE, F32_ONLY, NO_DTYPE } at_largest_order; /* the peers would take too long */
    bool has_short_batches;                                    /* the same reason */
    bool only_in_whole_grid, may_interpret;
} operation;

static const operation operations[] = {
    {"matmul", TWO_GENERAL, judge_product, .binary = nd_matmul},
    {"solve", SYSTEM, judge_solution, .binary = nd_solve},
    {"inv", GENERAL, judge_inverse, .unary = nd_inv},
    {"cholesky", DEFINITE, judge_cholesky_factor, .unary = nd_cholesky},
    {"qr", GENERAL, judge_qr_factors, .two_results = nd_qr},
    {"eigh", HERMITIAN, judge_hermitian_spectrum, .two_results = nd_eigh},
    {"svd", GENERAL, judge_singular_spectrum, .at_largest_order = F32_ONLY},
    {"lstsq", TALL_SYSTEM, judge_fit, .binary = nd_lstsq, .at_largest_order = NO_DTYPE},
    {"eig", GENERAL, judge_general_spectrum, .two_results = nd_eig, .at_largest_order = NO_DTYPE,
     .has_short_batches = true, .only_in_whole_grid = true, .may_interpret = true},
    {"expm", SMALL_NORM, judge_exponential, .unary = nd_expm, .only_in_whole_grid = true},
};

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64};

typedef struct extent {
    const char *band;
    int64_t order, batch;
    bool in_cpu_grid;
} extent;

static const extent extents[] = {
    {"small", 3, 16384, true},           {"small", 8, 16384, true},
    {"small", 16, 8192, true},           {"small", 32, 4096, true},
    {"middle", 48, 512, false},          {"middle", 64, 512, true},
    {"middle", 128, 128, true},          {"middle", 256, 32, false},
    {"middle", 512, 8, false},           {"single", 64, 1, false},
    {"single", 256, 1, false},           {"single", 1024, 1, false},
    {"single", LARGEST_ORDER, 1, false},
};

typedef struct cell {
    bench_case row; /* its size is the order */
    const operation *op;
    int64_t batch;
    char name[48];
} cell;

typedef struct state {
    int64_t batch;
    grid_arrays ours, vendors;
    nd_runtime *vendor_runtime;
} state;

static const cell *cell_of(const bench *b) { return (const cell *)b->row; }

/* Real and imaginary parts have variance 1. One matrix has no batch axis. */
static nd_array *normal(const bench *b, nd_runtime *rt, int64_t rows, int64_t columns, int seed) {
    const int64_t shape[] = {((const state *)b->state)->batch, rows, columns};
    int skipped = shape[0] == 1;
    nd_array *x = nd_normal(rt, b->row->dtype, 3 - skipped, shape + skipped, (uint64_t)seed);
    return b->row->dtype == ND_C64 ? nd_mul(x, nd_scalar(rt, sqrt(2))) : x;
}

static void make_inputs(const bench *b, nd_runtime *rt, nd_array **inputs) {
    input_kind kind = cell_of(b)->op->inputs;
    int64_t n = b->size, rows = kind == TALL_SYSTEM ? 2 * n : n;
    double root = sqrt((double)n);
    need_ok(nd_scope_begin(rt));
    nd_array *a = normal(b, rt, rows, n, 1);
    need_ok(nd_eval(a));
    if (kind == HERMITIAN || kind == DEFINITE) {
        nd_array *shift =
            nd_mul(nd_eye(rt, b->row->dtype, n), nd_scalar(rt, kind == DEFINITE ? 8 * root : 0));
        a = nd_copy_ex(nd_add(nd_add(a, nd_adjoint(a)), shift), b->row->dtype, ND_ORDER_C);
    }
    if (kind == SMALL_NORM) a = nd_div(a, nd_scalar(rt, root));
    need_ok(nd_eval(inputs[0] = nd_keep(a)));
    if (cell_of(b)->op->binary)
        need_ok(nd_eval(inputs[1] = nd_keep(normal(b, rt, rows, kind == TWO_GENERAL ? n : 1, 2))));
    need_ok(nd_scope_end(rt));
    need_ok(nd_sync(rt));
}

static void set_up(bench *b) {
    state *s = b->state;
    s->batch = b->quick ? (cell_of(b)->batch + 3) / 4 : cell_of(b)->batch;
    if (b->row->size <= LARGEST_SMALL_ORDER) b->size = b->row->size;
    bench_figure(b, "batch", (double)s->batch);
    make_inputs(b, b->rt, s->ours.inputs);
}

static void release_results(grid_arrays *arrays) {
    for (int i = 0; i < GRID_RESULTS; i++) {
        nd_release(arrays->results[i]);
        arrays->results[i] = NULL;
    }
}

static void time_call(bench *b, nd_runtime *rt, grid_arrays *arrays) {
    const operation *op = cell_of(b)->op;
    nd_array *a = arrays->inputs[0], **results = arrays->results;
    release_results(arrays);
    double start = bench_start_clock();
    if (op->unary || op->binary)
        results[0] = need_made(op->unary ? op->unary(a) : op->binary(a, arrays->inputs[1]));
    else if (op->two_results)
        need_ok(op->two_results(a, &results[0], &results[1]));
    else
        need_ok(nd_svd_ex(a, false, &results[0], &results[1], &results[2]));
    for (int i = 0; i < GRID_RESULTS && results[i]; i++) need_ok(nd_eval(results[i]));
    need_ok(nd_sync(rt));
    b->own_seconds = seconds_now() - start;
}

static void ours(bench *b, int64_t calls) {
    (void)calls;
    time_call(b, b->rt, &((state *)b->state)->ours);
}

/* Its runtime is opened only now, so that none of its threads runs while ours is timed. */
static void baseline(bench *b, int64_t calls) {
    (void)calls;
    state *s = b->state;
    if (!s->vendor_runtime) {
        s->vendor_runtime = bench_open_vendor(b);
        make_inputs(b, s->vendor_runtime, s->vendors.inputs);
    }
    time_call(b, s->vendor_runtime, &s->vendors);
}

static void check(bench *b) {
    double error = grid_error(cell_of(b)->op->judge, &((state *)b->state)->ours);
    if (!(error <= TOLERANCE))
        bench_fail("the residual is %g times the order times epsilon, more than %d", error,
                   TOLERANCE);
    bench_figure(b, "error", error);
}

static void tear_down(bench *b) {
    state *s = b->state;
    release_results(&s->ours);
    for (int i = 0; i < GRID_INPUTS; i++) nd_release(s->ours.inputs[i]);
    nd_close(s->vendor_runtime);
}

static const bench_steps steps = {.state_size = sizeof(state),
                                  .set_up = set_up,
                                  .ours = ours,
                                  .baseline = baseline,
                                  .check = check,
                                  .tear_down = tear_down,
                                  .times_single_calls = true,
                                  .baseline_is_optional = true,
                                  .shares_runtime = true};

static bool has_cell(bool cpu_grid, const operation *op, nd_dtype dtype, const extent *e) {
    if (cpu_grid) return e->in_cpu_grid && !op->only_in_whole_grid;
    return e->order < LARGEST_ORDER || op->at_largest_order == EVERY_DTYPE ||
           (op->at_largest_order == F32_ONLY && dtype == ND_F32);
}

static void add_cell(bool cpu_grid, const operation *op, nd_dtype dtype, const extent *e) {
    static cell cells[2 * COUNT(operations) * COUNT(dtypes) * COUNT(extents)], *next = cells;
    cell *c = next++;
    c->op = op;
    c->batch =
        op->has_short_batches ? (e->batch + EIG_BATCH_DIVISOR - 1) / EIG_BATCH_DIVISOR : e->batch;
    snprintf(c->name, sizeof c->name, "%s/%s/%s/%s/%" PRId64 "x%" PRId64,
             cpu_grid ? "cpu-grid" : "grid", op->name, nd_dtype_name(dtype), e->band, e->order,
             c->batch);
    c->row = (bench_case){.name = c->name,
                          .baseline = "the same call on the vendor's BLAS and LAPACK alone",
                          .backend = cpu_grid ? "cpu" : NULL,
                          .steps = &steps,
                          .size = e->order,
                          .dtype = dtype,
                          .may_interpret = op->may_interpret,
                          .only_if_named = true,
                          .limit_seconds = e->order == LARGEST_ORDER ? LARGEST_LIMIT_SECONDS : 0};
    bench_add_cases(&c->row, 1);
}

static void add_grid(bool cpu_grid) {
    for (const operation *op = operations; op < operations + COUNT(operations); op++)
        for (size_t d = 0; d < COUNT(dtypes); d++)
            for (const extent *e = extents; e < extents + COUNT(extents); e++)
                if (has_cell(cpu_grid, op, dtypes[d], e)) add_cell(cpu_grid, op, dtypes[d], e);
}

__attribute__((constructor)) static void add_cases(void) {
    add_grid(false);
    add_grid(true);
}
