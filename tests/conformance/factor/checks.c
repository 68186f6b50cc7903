#include "checks.h"

#include <math.h>

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};

void run_trial(nd_runtime *rt, void (*check)(trial *), trial t) {
    int failures = 0;
    t.rt = rt;
    t.k = t.m < t.n ? t.m : t.n;
    t.count = t.count ? t.count : 1;
    t.batch = DIMS(t.count);
    t.spoiled = -1;
    t.seed = (uint64_t)(t.m * 7 + t.kind + t.dtype);
    t.failures = &failures;
    require_ok(nd_scope_begin(rt));
    check(&t);
    require_ok(nd_scope_end(rt));
    dense_forget();
    require_that(failures == 0, "%d failures", failures);
}

/* The dtypes take turns with the layouts and the flags. */
void run_dtypes(nd_runtime *rt, void (*check)(trial *), trial t) {
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        t.dtype = dtypes[i];
        t.variant = (unsigned)(t.m + t.kind) + (unsigned)i;
        t.layout = (int)(t.variant % TRIAL_LAYOUTS);
        run_trial(rt, check, t);
    }
}

sample sides_of(trial *t, int64_t count) {
    sample b = dense_generate(t->dtype, trial_shape(t, DIMS(t->n, count)), FLAVOUR_RANDOM, GENERAL,
                              &t->seed);
    return t->kind >= FLAVOUR_SUBNORMAL ? dense_scaled(b, dense_scale_of(t->dtype, t->kind) / 2)
                                        : b;
}

void judge_solution(const trial *t, const char *what, sample a, const nd_array *x, sample b) {
    if (!trial_ran(t, what, nd_check(x))) return;
    sample solved = dense_read(x);
    FOR_GOOD_MATRICES(t, i) {
        trial_judge(t, what, i,
                    product_ratio(dense_matrix(a, i), dense_matrix(solved, i), dense_matrix(b, i)));
    }
}

void check_solve(trial *t) {
    sample a = trial_input(t, GENERAL), b = sides_of(t, 1);
    judge_solution(t, "solve", a, nd_solve(trial_upload(t, a), trial_upload(t, b)), b);
}

void check_systems(trial *t) {
    sample a = trial_input(t, GENERAL);
    nd_array *matrices = trial_upload(t, a), *lu, *pivots;
    require_ok(nd_lu_factor(matrices, &lu, &pivots));
    for (int64_t sides = FEW_SIDES; sides <= MANY_SIDES; sides += MANY_SIDES - FEW_SIDES) {
        sample b = sides_of(t, sides);
        judge_solution(t, "solve", a, nd_solve(matrices, trial_upload(t, b)), b);
        judge_solution(t, "lu_solve", a, nd_lu_solve(lu, pivots, trial_upload(t, b)), b);
        nd_array *x = trial_upload(t, b);
        require_ok(nd_lapack_getrs(lu, pivots, x, ND_LAPACK_ADJOINT));
        judge_solution(t, "getrs", dense_adjoint(a), x, b);
    }
    if (t->kind == FLAVOUR_SUBNORMAL) return;
    sample inverses = dense_read(nd_inv(matrices)), identity = dense_identity(t->dtype, t->n);
    FOR_GOOD_MATRICES(t, i) {
        trial_judge(t, "inv", i,
                    product_ratio(dense_matrix(a, i), dense_matrix(inverses, i), identity));
    }
}

void check_factors(trial *t) {
    sample a = trial_input(t, GENERAL);
    nd_array *p, *l, *u;
    require_ok(nd_lu(trial_upload(t, a), &p, &l, &u));
    sample lower = dense_matrix(dense_read(l), 0), matrix = dense_matrix(a, 0);
    sample rebuilt = dense_product(dense_product(dense_matrix(dense_read(p), 0), lower),
                                   dense_matrix(dense_read(u), 0));
    rebuilt.dtype = t->dtype;
    trial_judge(t, "lu", 0, residual_ratio(rebuilt, matrix, dense_norm(matrix), t->n));
    for (int64_t at = 0; at < lower.size; at++)
        trial_expect(t, "lu's multipliers", 0, cabsl(lower.values[at]) < 1.42L);
}

/* In the first column, rows 37 and 50 are larger than the others by a bit or two. */
void check_ties(trial *t) {
    sample a = trial_input(t, GENERAL);
    for (int64_t i = 0; i < t->m; i++) *dense_at(a, i, 0) = i % 2 ? 1 : -1;
    *dense_at(a, 37, 0) = *dense_at(a, 50, 0) =
        real_dtype(t->dtype) == ND_F32 ? 1 + 0x1p-22 : 1 + 0x1p-51;
    nd_array *lu, *pivots;
    require_ok(nd_lu_factor(trial_upload(t, a), &lu, &pivots));
    trial_expect(t, "the first pivot", 0, integer_at(dense_read(pivots), 0) == 38);
}

/* The rows are 2 to the -100 up to 2 to the 120 times those of an ordinary system, or for f64 seven
 * times as far apart. */
void check_scaled_rows(trial *t) {
    sample a = trial_input(t, GENERAL), b = sides_of(t, 1);
    int reach = real_dtype(t->dtype) == ND_F32 ? 1 : 7;
    sample extreme_a = dense_scaled(a, 1), extreme_b = dense_scaled(b, 1);
    for (int64_t i = 0; i < t->n; i++) {
        long double factor = ldexpl(1, (int)(i % 5 * 55 - 100) * reach);
        for (int64_t j = 0; j < t->n; j++) *dense_at(extreme_a, i, j) *= factor;
        extreme_b.values[i] *= factor;
    }
    nd_array *x = nd_solve(trial_upload(t, extreme_a), trial_upload(t, extreme_b));
    judge_solution(t, "solve", a, x, b);
    judge_solution(t, "inv", a,
                   nd_matmul(nd_inv(trial_upload(t, extreme_a)), trial_upload(t, extreme_b)), b);

    nd_array *sign, *logs[2];
    require_ok(nd_slogdet(trial_upload(t, a), &sign, &logs[0]));
    require_ok(nd_slogdet(trial_upload(t, extreme_a), &sign, &logs[1]));
    number growth = dense_read(logs[1]).values[0] - dense_read(logs[0]).values[0];
    trial_expect(t, "slogdet", 0, cabsl(growth / (logl(2) * 10 * t->n * reach) - 1) < 0.01L);
}

static void judge_cholesky(const trial *t, const char *what, sample a, sample factors, bool upper) {
    FOR_GOOD_MATRICES(t, i) {
        sample l = dense_matrix(factors, i), matrix = dense_matrix(a, i);
        if (upper) l = dense_adjoint(l);
        trial_judge(
            t, what, i,
            residual_ratio(dense_product(l, dense_adjoint(l)), matrix, dense_norm(matrix), t->n));
    }
}

void check_cholesky(trial *t) {
    bool upper = t->variant & 2;
    sample a = trial_input(t, POSITIVE_DEFINITE), given = with_junk_opposite(a, upper);
    nd_array *factor = trial_upload(t, given), *info = trial_output(t, ND_I32, (dims){0});
    judge_cholesky(t, "cholesky", a, dense_read(nd_cholesky_ex(factor, upper)), upper);

    require_ok(nd_lapack_potrf(factor, info, upper ? ND_LAPACK_UPPER : 0));
    trial_expect(t, "potrf's other triangle", 0,
                 junk_is_kept(dense_matrix(dense_read(factor), 0), upper));
    sample b = sides_of(t, t->variant & 1 ? FEW_SIDES : MANY_SIDES);
    judge_solution(t, "cholesky_solve", a, nd_cholesky_solve_ex(factor, trial_upload(t, b), upper),
                   b);
}
