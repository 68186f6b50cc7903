/* LU, Cholesky and QR, and the routines that use their factors. */
#include "trial.h"

#include <math.h>

enum {
    VARIANT_FLAGS = 3, /* a mask; what it chooses is the routine's own */
    VARIANT_SHARED = 4,
    VARIANT_VECTOR = 8,
    VARIANT_FULL = 16
};

/* What a factor is applied to: a batch of its own, or three times that, which share each factor. */
typedef struct target {
    sample before, after;
    nd_array *array;
    bool is_vector, right;
    int64_t copies;
} target;

static target target_for(trial *t, bool right, long double scale) {
    target made = {.is_vector = (t->variant & VARIANT_VECTOR) && t->batch.rank == 0,
                   .right = right,
                   .copies = 1};
    int64_t others = made.is_vector ? 1 : t->variant >> 5;
    dims shape = trial_shape(t, right ? DIMS(others, t->m) : DIMS(t->m, others));
    if ((t->variant & VARIANT_SHARED) && !made.is_vector && t->count < 100) {
        memmove(shape.extents + 1, shape.extents, (size_t)shape.rank++ * sizeof *shape.extents);
        shape.extents[0] = made.copies = 3;
    }
    made.before =
        dense_scaled(dense_generate(t->dtype, shape, FLAVOUR_RANDOM, GENERAL, &t->seed), scale);
    sample uploaded = made.before;
    if (made.is_vector) uploaded.shape = DIMS(t->m);
    made.array = trial_upload(t, uploaded);
    return made;
}

/* At the ends of the range, only sides of the matrix's own size have solutions within it. */
static target sides_for(trial *t) {
    bool extreme = t->kind >= FLAVOUR_SUBNORMAL;
    return target_for(t, false, extreme ? dense_scale_of(t->dtype, t->kind) : 1);
}

static void read_target(target *done) {
    done->after = dense_read(done->array);
    done->after.shape = done->before.shape;
}

static void judge_solution(const trial *t, const char *what, sample a, target *b) {
    read_target(b);
    for (int64_t copy = 0; copy < b->copies; copy++) FOR_GOOD_MATRICES(t, i) {
            int64_t at = copy * t->count + i;
            trial_judge(t, what, i,
                        product_ratio(dense_matrix(a, i), dense_matrix(b->after, at),
                                      dense_matrix(b->before, at)));
        }
}

static void expect_spoiled(const trial *t, const char *what, sample result, bool reported) {
    if (t->spoiled < 0) return;
    trial_expect(t, what, t->spoiled,
                 reported || !dense_is_finite(dense_matrix(result, t->spoiled)));
}

static int64_t first_zero_pivot(const trial *t, sample lu) {
    for (int64_t i = 0; i < t->k; i++)
        if (*dense_at(lu, i, i) == 0) return i + 1;
    return 0;
}

static double lu_ratio(const trial *t, sample a, sample lu, sample pivots) {
    sample l = dense_triangle(dense_corner(lu, t->m, t->k), false);
    sample permuted = dense_corner(a, t->m, t->n);
    for (int64_t i = 0; i < t->k; i++) {
        *dense_at(l, i, i) = 1;
        int64_t other = integer_at(pivots, i) - 1;
        if (other < i || other >= t->m) return INFINITY;
        for (int64_t j = 0; j < t->n; j++) {
            number moved = *dense_at(permuted, i, j);
            *dense_at(permuted, i, j) = *dense_at(permuted, other, j);
            *dense_at(permuted, other, j) = moved;
        }
    }
    sample u = dense_triangle(dense_corner(lu, t->k, t->n), true);
    return residual_ratio(dense_product(l, u), permuted, dense_norm(a), t->n);
}

static void check_getrs(trial *t, sample a, const nd_array *lu, const nd_array *pivots) {
    uint32_t flags = (t->variant & VARIANT_FLAGS) % 3;
    target b = sides_for(t);
    if (!trial_ran(t, "getrs", nd_lapack_getrs(lu, pivots, b.array, flags))) return;
    if (flags) a = flags == ND_LAPACK_ADJOINT ? dense_adjoint(a) : dense_transpose(a);
    judge_solution(t, "getrs", a, &b);
}

static void check_getri(trial *t, sample a, nd_array *lu, const nd_array *pivots, sample factors) {
    nd_array *info = trial_output(t, ND_I32, (dims){0});
    if (!trial_ran(t, "getri", nd_lapack_getri(lu, pivots, info))) return;
    sample inverses = dense_read(lu), codes = dense_read(info);
    sample identity = dense_identity(t->dtype, t->n);
    FOR_GOOD_MATRICES(t, i) {
        trial_expect(t, "getri's info", i,
                     integer_at(codes, i) == first_zero_pivot(t, dense_matrix(factors, i)));
        if (t->kind > FLAVOUR_TINY && t->kind != FLAVOUR_BRINK) continue;
        /* An inverse has a small residual on one side, and the method decides which. */
        sample matrix = dense_matrix(a, i), inverse = dense_matrix(inverses, i);
        double ratio = product_ratio(inverse, matrix, identity);
        if (ratio >= LAPACK_THRESHOLD) ratio = product_ratio(matrix, inverse, identity);
        trial_judge(t, "getri", i, ratio);
    }
}

static void check_lu(trial *t) {
    sample a = trial_input(t, GENERAL);
    nd_array *lu = trial_upload(t, a), *pivots = trial_output(t, ND_I64, DIMS(t->k));
    nd_array *info = trial_output(t, ND_I32, (dims){0});
    if (!trial_ran(t, "getrf", nd_lapack_getrf(lu, pivots, info))) return;
    sample factors = dense_read(lu), exchanges = dense_read(pivots), codes = dense_read(info);
    FOR_GOOD_MATRICES(t, i) {
        sample factor = dense_matrix(factors, i);
        trial_judge(t, "getrf", i,
                    lu_ratio(t, dense_matrix(a, i), factor, dense_vector(exchanges, i)));
        trial_expect(t, "getrf's info", i, integer_at(codes, i) == first_zero_pivot(t, factor));
    }
    expect_spoiled(t, "getrf's bad matrix", factors,
                   t->spoiled >= 0 && integer_at(codes, t->spoiled) != 0);
    if (t->m != t->n) return;
    if (t->kind <= FLAVOUR_TINY || t->kind >= FLAVOUR_SUBNORMAL) check_getrs(t, a, lu, pivots);
    check_getri(t, a, lu, pivots, factors);
}

static void check_cholesky(trial *t) {
    bool upper = t->variant & 1;
    uint32_t flags = upper ? ND_LAPACK_UPPER : 0;
    sample a = trial_input(t, POSITIVE_DEFINITE);
    nd_array *factor = trial_upload(t, with_junk_opposite(a, upper));
    nd_array *info = trial_output(t, ND_I32, (dims){0});
    if (!trial_ran(t, "potrf", nd_lapack_potrf(factor, info, flags))) return;
    sample factors = dense_read(factor), codes = dense_read(info);
    FOR_GOOD_MATRICES(t, i) {
        sample l = dense_triangle(dense_matrix(factors, i), upper), matrix = dense_matrix(a, i);
        if (upper) l = dense_adjoint(l);
        trial_judge(
            t, "potrf", i,
            residual_ratio(dense_product(l, dense_adjoint(l)), matrix, dense_norm(matrix), t->n));
        trial_expect(t, "potrf's info", i, integer_at(codes, i) == 0);
    }
    if (t->spoiled >= 0)
        trial_expect(
            t, "potrf's bad matrix", t->spoiled,
            integer_at(codes, t->spoiled) != 0 ||
                !dense_is_finite(dense_triangle(dense_matrix(factors, t->spoiled), upper)));

    target b = sides_for(t);
    if (trial_ran(t, "potrs", nd_lapack_potrs(factor, b.array, flags)))
        judge_solution(t, "potrs", a, &b);
    factors = dense_read(factor);
    FOR_GOOD_MATRICES(t, i)
    trial_expect(t, "the other triangle", i, junk_is_kept(dense_matrix(factors, i), upper));
}

/* The m x m product of the reflectors, straight from its definition. */
static sample q_of(const trial *t, sample reflectors, sample tau) {
    sample q = dense_identity(t->dtype, t->m), v = dense_zeros(t->dtype, DIMS(t->m, 1));
    for (int64_t j = 0; j < t->k; j++) {
        for (int64_t i = 0; i < t->m; i++)
            v.values[i] = i > j ? *dense_at(reflectors, i, j) : i == j;
        sample image = dense_product(q, v);
        for (int64_t i = 0; i < t->m; i++) {
            number weight = tau.values[j] * image.values[i];
            for (int64_t l = j; l < t->m; l++)
                q.values[i * t->m + l] -= weight * conjl(v.values[l]);
        }
    }
    return q;
}

static void judge_ormqr(const trial *t, int64_t matrix, sample q, const target *c) {
    if (t->variant & 2) q = dense_adjoint(q);
    for (int64_t at = matrix; at < c->copies * t->count; at += t->count) {
        sample before = dense_matrix(c->before, at);
        sample wanted = c->right ? dense_product(before, q) : dense_product(q, before);
        trial_judge(t, "ormqr", matrix,
                    residual_ratio(dense_matrix(c->after, at), wanted, dense_norm(before), t->m));
    }
}

/* The reflectors, in as many columns as Q is to have. */
static nd_array *room_for_q(const trial *t, sample reflectors, int64_t columns) {
    sample room = dense_zeros(t->dtype, trial_shape(t, DIMS(t->m, columns)));
    for (int64_t row = 0; row < t->count * t->m; row++)
        for (int64_t j = 0; j < columns; j++)
            room.values[row * columns + j] = j < t->k ? reflectors.values[row * t->n + j] : 77;
    return trial_upload(t, room);
}

static void check_qr(trial *t) {
    sample a = trial_input(t, GENERAL);
    nd_array *factor = trial_upload(t, a), *tau = trial_output(t, t->dtype, DIMS(t->k));
    if (!trial_ran(t, "geqrf", nd_lapack_geqrf(factor, tau))) return;
    sample factors = dense_read(factor), taus = dense_read(tau);
    expect_spoiled(t, "geqrf's bad matrix", factors, false);

    int64_t columns = t->variant & VARIANT_FULL ? t->m : t->k;
    nd_array *formed = room_for_q(t, factors, columns);
    target c = target_for(t, t->variant & 1, 1);
    uint32_t flags = (c.right ? ND_LAPACK_RIGHT : 0) | (t->variant & 2 ? ND_LAPACK_ADJOINT : 0);
    if (!trial_ran(t, "orgqr", nd_lapack_orgqr(formed, tau)) ||
        !trial_ran(t, "ormqr", nd_lapack_ormqr(factor, tau, c.array, flags)))
        return;
    sample qs = dense_read(formed), afterwards = dense_read(factor);
    read_target(&c);
    FOR_GOOD_MATRICES(t, i) {
        sample matrix = dense_matrix(a, i), packed = dense_matrix(factors, i);
        sample q = q_of(t, packed, dense_vector(taus, i)), r = dense_triangle(packed, true);
        trial_judge(t, "geqrf", i,
                    residual_ratio(dense_product(q, r), matrix, dense_norm(matrix), t->m));
        trial_judge(t, "geqrf's orthogonality", i, orthogonality_ratio(q));
        trial_judge(t, "orgqr", i,
                    residual_ratio(dense_matrix(qs, i), dense_corner(q, t->m, columns), 1, t->m));
        judge_ormqr(t, i, q, &c);
        trial_judge(t, "ormqr's input", i,
                    residual_ratio(dense_matrix(afterwards, i), packed, 0, 1));
    }
}

static const family lu = {check_lu, false, FLAVOUR_ZERO};
static const family cholesky = {check_cholesky, true, FLAVOUR_TINY};
static const family qr = {check_qr, false, FLAVOUR_ZERO};

static void lu_in_every_layout(void **state) { sweep_layouts(state, &lu); }
static void lu_of_hard_matrices(void **state) { sweep_flavours(state, &lu); }
static void lu_beside_a_nan(void **state) { sweep_not_finite(state, &lu); }
static void cholesky_in_every_layout(void **state) { sweep_layouts(state, &cholesky); }
static void cholesky_of_hard_matrices(void **state) { sweep_flavours(state, &cholesky); }
static void cholesky_beside_a_nan(void **state) { sweep_not_finite(state, &cholesky); }
static void qr_in_every_layout(void **state) { sweep_layouts(state, &qr); }
static void qr_of_hard_matrices(void **state) { sweep_flavours(state, &qr); }
static void qr_beside_a_nan(void **state) { sweep_not_finite(state, &qr); }

static void factors_of_vanishing_columns(void **state) {
    sweep_underflows(state, &qr);
    sweep_underflows(state, &lu);
}

static void factors_at_the_ends_of_the_range(void **state) {
    sweep_extremes(state, &lu);
    sweep_extremes(state, &cholesky);
    sweep_extremes(state, &qr);
}

static void batches_past_the_vendors_limits(void **state) {
    try_batch(state, &lu, ND_F32, 65537, 2, 2);
    try_batch(state, &cholesky, ND_F32, 65537, 2, 2);
}

static void factors_in_panels_on_the_pool(void **state) {
    (void)state;
    if (strcmp(backend_name(), "cpu") != 0) skip();
    const family *const families[] = {&lu, &cholesky, &qr};
    void *rt = open_runtime("cpu.lapack=lapacke cpu.threads=3");
    for (size_t i = 0; i < COUNT(families); i++) {
        int64_t before = counter(rt, "lapack.threaded");
        sweep_panels(&rt, families[i]);
        require(counter(rt, "lapack.threaded") > before);
    }
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    runtime_test(lu_in_every_layout),
    runtime_test(lu_of_hard_matrices),
    runtime_test(lu_beside_a_nan),
    runtime_test(cholesky_in_every_layout),
    runtime_test(cholesky_of_hard_matrices),
    runtime_test(cholesky_beside_a_nan),
    runtime_test(qr_in_every_layout),
    runtime_test(qr_of_hard_matrices),
    runtime_test(qr_beside_a_nan),
    runtime_test(batches_past_the_vendors_limits),
    runtime_test(factors_of_vanishing_columns),
    runtime_test(factors_at_the_ends_of_the_range),
};
CONFORMANCE_GROUP(lapack_factors, tests)

static const struct CMUnitTest panel_tests[] = {
    cmocka_unit_test(factors_in_panels_on_the_pool),
};
CONFORMANCE_GROUP(lapack_panels, panel_tests)
