#include "trial.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_PRINTED = 25, MOST_JUDGED = 500 };

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};
static const dims no_batch = {0};

static void report(const trial *t, const char *what, int64_t matrix, double ratio) {
    static const char *const layouts[] = {"C",        "F",       "padded",        "stepped",
                                          "reversed", "columns", "padded columns"};
    static const char *const flavours[] = {
        "random", "ill-conditioned", "huge",     "tiny",   "half-rank", "ones", "zero",
        "faint",  "alike",           "few rows", "graded", "subnormal", "brink"};
    if (++*t->failures > MOST_PRINTED) return;
    print_error("%s: %.3g for %s %" PRId64 " x %" PRId64 ", %s, %s, matrix %" PRId64 " of %" PRId64
                ", variant 0x%x, poison %g\n",
                what, ratio, nd_dtype_name(t->dtype), t->m, t->n, layouts[t->layout],
                flavours[t->kind], matrix, t->count, t->variant, t->poison);
}

bool trial_ran(const trial *t, const char *what, nd_status status) {
    if (status == ND_OK) return true;
    if (*t->failures < MOST_PRINTED) print_error("%s\n", nd_error_message());
    report(t, what, 0, INFINITY);
    return false;
}

void trial_judge(const trial *t, const char *what, int64_t matrix, double ratio) {
    if (t->kind >= FLAVOUR_SUBNORMAL) ratio /= SUBNORMAL_LOSS;
    if (!(ratio < LAPACK_THRESHOLD)) report(t, what, matrix, ratio);
}

void trial_expect(const trial *t, const char *what, int64_t matrix, bool holds) {
    if (!holds) report(t, what, matrix, INFINITY);
}

int64_t trial_next(const trial *t, int64_t index) {
    int64_t next = index < 0 ? 0 : index + 1 + t->count / MOST_JUDGED;
    if (next >= t->count && index < t->count - 1) next = t->count - 1;
    return next == t->spoiled ? next + 1 : next;
}

dims trial_shape(const trial *t, dims tail) {
    dims shape = t->batch;
    for (int axis = 0; axis < tail.rank; axis++) shape.extents[shape.rank++] = tail.extents[axis];
    return shape;
}

sample trial_input(trial *t, symmetry form) {
    sample made =
        dense_generate(t->dtype, trial_shape(t, DIMS(t->m, t->n)), t->kind, form, &t->seed);
    if (t->spoiled >= 0) *dense_at(dense_matrix(made, t->spoiled), t->k / 2, t->k / 2) = t->poison;
    return made;
}

nd_array *trial_upload(const trial *t, sample values) {
    bool by_columns = t->layout >= LAYOUT_COLUMNS;
    bool is_matrix = values.shape.rank >= 2 && values.dtype == t->dtype;
    layout how = values.shape.rank == 0 || (by_columns && !is_matrix) ? LAYOUT_C
                 : t->layout == LAYOUT_COLUMNS                        ? LAYOUT_C
                 : t->layout == LAYOUT_PADDED_COLUMNS                 ? LAYOUT_PADDED
                                                                      : (layout)t->layout;
    if (by_columns && is_matrix) values = dense_transpose(values);
    nd_array *array = sample_upload(t->rt, &values, how, 0);
    if (by_columns && is_matrix) array = nd_matrix_transpose(array);
    require_made(array);
    return array;
}

nd_array *trial_output(const trial *t, nd_dtype dtype, dims tail) {
    sample junk = dense_zeros(dtype, trial_shape(t, tail));
    for (int64_t i = 0; i < junk.size; i++) junk.values[i] = 77;
    trial own = *t;
    if (tail.rank < 2) own.dtype = ND_DTYPE_NONE;
    return trial_upload(&own, junk);
}

/* Every other one is a NaN. */
static bool is_nan_junk(int64_t i, int64_t j) { return (i + j) % 2 == 0; }

sample with_junk_opposite(sample matrices, bool upper) {
    sample made = dense_zeros(matrices.dtype, matrices.shape);
    int64_t n = dense_columns(matrices);
    for (int64_t at = 0; at < made.size; at++) {
        int64_t i = at / n % n, j = at % n;
        bool stored = upper ? i <= j : i >= j;
        made.values[at] = stored ? matrices.values[at] : is_nan_junk(i, j) ? NAN : (number)(i - j);
    }
    return made;
}

bool junk_is_kept(sample matrix, bool upper) {
    for (int64_t i = 0; i < dense_rows(matrix); i++)
        for (int64_t j = 0; j < dense_columns(matrix); j++) {
            number value = *dense_at(matrix, i, j);
            if (upper ? i <= j : i >= j) continue;
            if (is_nan_junk(i, j) ? !isnan(creall(value)) : value != (number)(i - j)) return false;
        }
    return true;
}

typedef struct sweep {
    nd_runtime *rt;
    const family *routines;
    uint64_t seed;
    int failures;
} sweep;

static void run_trial(sweep *s, trial t) {
    if (s->routines->square && t.m != t.n) return;
    t.rt = s->rt;
    t.k = t.m < t.n ? t.m : t.n;
    t.count = 1;
    for (int axis = 0; axis < t.batch.rank; axis++) t.count *= t.batch.extents[axis];
    t.spoiled = t.poison == 0 ? -1 : t.count / 2;
    t.variant = (unsigned)random_below(&s->seed, 256);
    t.seed = random_bits(&s->seed);
    t.failures = &s->failures;
    require_ok(nd_scope_begin(s->rt));
    s->routines->check(&t);
    require_ok(nd_scope_end(s->rt));
    dense_forget();
}

static void run_dtypes(sweep *s, trial t) {
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        t.dtype = dtypes[i];
        run_trial(s, t);
    }
}

static void finish(const sweep *s) { require_that(s->failures == 0, "%d failures", s->failures); }

void sweep_layouts(void **state, const family *routines) {
    static const int64_t sizes[][2] = {{0, 0}, {0, 3}, {3, 0}, {1, 1}, {2, 2},
                                       {7, 7}, {1, 4}, {4, 1}, {3, 7}, {9, 4}};
    /* Around the largest that the vendors' small batches take, and past their block sizes. */
    static const int64_t larger[][2] = {{32, 32}, {33, 33}, {20, 32}, {41, 18}, {18, 41}};
    sweep s = {*state, routines, 1, 0};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        trial t = {.m = sizes[i][0], .n = sizes[i][1]};
        for (t.layout = 0; t.layout < TRIAL_LAYOUTS; t.layout++) {
            t.batch = no_batch;
            run_dtypes(&s, t);
            t.batch = (i + (size_t)t.layout) % 3 ? DIMS(3) : DIMS(2, 2);
            run_dtypes(&s, t);
        }
    }
    for (size_t i = 0; i < COUNT(larger); i++) {
        trial t = {.m = larger[i][0], .n = larger[i][1]};
        run_dtypes(&s, t);
        t.batch = DIMS(2);
        t.layout = LAYOUT_PADDED_COLUMNS;
        run_dtypes(&s, t);
    }
    run_dtypes(&s, (trial){.batch = DIMS(0), .m = 3, .n = 3});
    run_trial(&s, (trial){.dtype = ND_F32, .m = 130, .n = 130, .layout = LAYOUT_C});
    run_trial(&s, (trial){.dtype = ND_C128, .m = 130, .n = 130, .layout = LAYOUT_F});
    finish(&s);
}

/* Each size alone and in a batch, since vendors have other code for batches. */
static void run_sizes(sweep *s, trial t) {
    static const int64_t sizes[][2] = {{3, 3}, {12, 12}, {34, 34}, {11, 5}, {5, 11}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (int batched = 0; batched < 2; batched++) {
            t.m = sizes[i][0];
            t.n = sizes[i][1];
            t.layout = LAYOUT_COLUMNS;
            t.batch = batched ? DIMS(t.m > 32 ? 2 : 3) : no_batch;
            run_dtypes(s, t);
        }
}

void sweep_flavours(void **state, const family *routines) {
    sweep s = {*state, routines, 2, 0};
    for (flavour kind = FLAVOUR_ILL_CONDITIONED; kind <= routines->last_flavour; kind++)
        run_sizes(&s, (trial){.kind = kind});
    finish(&s);
}

void sweep_underflows(void **state, const family *routines) {
    sweep s = {*state, routines, 5, 0};
    run_sizes(&s, (trial){.kind = FLAVOUR_FAINT});
    for (int64_t n = 21; n < 70; n += 22)
        run_dtypes(&s, (trial){.kind = FLAVOUR_ONES, .m = n, .n = n});
    for (flavour kind = FLAVOUR_ALIKE; kind <= FLAVOUR_GRADED; kind++) {
        run_dtypes(&s, (trial){.kind = kind, .m = 40, .n = 40});
        run_dtypes(&s, (trial){.kind = kind, .m = 45, .n = 24});
        run_dtypes(&s, (trial){.kind = kind, .batch = DIMS(2), .m = 24, .n = 24});
    }
    run_trial(&s, (trial){.dtype = ND_F32, .kind = FLAVOUR_ALIKE, .m = 110, .n = 110});
    finish(&s);
}

void sweep_extremes(void **state, const family *routines) {
    sweep s = {*state, routines, 6, 0};
    for (flavour kind = FLAVOUR_SUBNORMAL; kind <= FLAVOUR_BRINK; kind++) {
        run_sizes(&s, (trial){.kind = kind});
        run_dtypes(&s, (trial){.kind = kind, .batch = DIMS(520), .m = 2, .n = 2});
        run_trial(&s, (trial){.dtype = ND_F64, .kind = kind, .m = 80, .n = 80});
        run_trial(&s, (trial){.dtype = ND_C64, .kind = kind, .m = 80, .n = 80});
        run_trial(&s, (trial){.dtype = ND_C128, .kind = kind, .m = 50, .n = 66});
        run_trial(&s, (trial){.dtype = ND_F64, .kind = kind, .batch = DIMS(2), .m = 78, .n = 78});
    }
    finish(&s);
}

void sweep_not_finite(void **state, const family *routines) {
    sweep s = {*state, routines, 3, 0};
    run_sizes(&s, (trial){.poison = NAN});
    run_sizes(&s, (trial){.poison = -INFINITY});
    finish(&s);
}

void sweep_panels(void **state, const family *routines) {
    static const trial trials[] = {
        {.dtype = ND_F32, .m = 193, .n = 193, .layout = LAYOUT_C},
        {.dtype = ND_C128, .m = 197, .n = 197, .layout = LAYOUT_PADDED_COLUMNS},
        {.dtype = ND_C64, .m = 195, .n = 195, .layout = LAYOUT_C},
        {.dtype = ND_F64, .m = 194, .n = 194, .layout = LAYOUT_COLUMNS, .poison = NAN},
        {.dtype = ND_C64, .m = 390, .n = 97, .layout = LAYOUT_COLUMNS},
        {.dtype = ND_F64, .m = 70, .n = 530, .layout = LAYOUT_PADDED_COLUMNS},
        {.dtype = ND_F64, .m = 200, .n = 200, .layout = LAYOUT_COLUMNS, .kind = FLAVOUR_ONES},
    };
    sweep s = {*state, routines, 7, 0};
    for (size_t i = 0; i < COUNT(trials); i++)
        if (trials[i].kind <= routines->last_flavour) run_trial(&s, trials[i]);
    finish(&s);
}

void try_batch(void **state, const family *routines, nd_dtype dtype, int64_t count, int64_t m,
               int64_t n) {
    sweep s = {*state, routines, 4, 0};
    run_trial(&s, (trial){.dtype = dtype, .batch = DIMS(count), .m = m, .n = n});
    finish(&s);
}
