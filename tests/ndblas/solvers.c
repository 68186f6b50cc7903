/* LU, Cholesky and triangles against the system's library: factors, pivots, solutions and info. */
#include "algebra.h"

#include <math.h>

/* Each column has one element so large that no rounding can change the choice of pivot. */
static matrix *with_clear_pivots(char type, int m, int n) {
    matrix *a = random_matrix(type, m, n, 'A'), *rows = random_vector('i', m);
    int *row = (int *)rows->data;
    for (int i = 0; i < m; i++) {
        int other = draw_below(i + 1);
        row[i] = row[other];
        row[other] = i;
    }
    for (int j = 0; j < smaller(m, n); j++)
        set_element(a, row[j], j, element(a, row[j], j) + 2 * (m + n));
    return a;
}

/* In one trial of three, makes a step of the factorisation fail. Returns the info to expect. */
static int draw_breakdown(matrix *a) {
    if (draw_below(3)) return 0;
    int step = draw_below(smaller(a->rows, a->columns));
    for (int i = 0; i < a->rows; i++) set_element(a, i, step, a->part == 'A' ? 0 : -1);
    a->may_be_overread = true; /* the call may be done again on the CPU */
    set_writable(a, true);
    return step + 1;
}

static void require_info(const matrix *info, int expected) {
    require_that(*(int *)info->data == expected && *(int *)info->twin == expected,
                 "info is %d, and %d from the system's library, not %d, in %s", *(int *)info->data,
                 *(int *)info->twin, expected, trial_text());
}

static void require_same_lu(const matrix *a, const matrix *pivots, int breakdown) {
    const int *ours = (int *)pivots->data, *theirs = (int *)pivots->twin;
    for (int i = 0; i < pivots->rows; i++) {
        require_in_trial(ours[i] > i && ours[i] <= a->rows);
        if (!breakdown || i + 1 < breakdown) require_in_trial(ours[i] == theirs[i]);
    }
    if (breakdown)
        require_in_trial(element(a, breakdown - 1, breakdown - 1) == 0);
    else
        require_like_twin(a);
}

static void require_same_cholesky(const matrix *a, int breakdown) {
    matrix finished = *a;
    if (breakdown) finished.rows = finished.columns = breakdown - 1;
    require_like_twin(&finished);
}

static void getrf(char type) {
    int m = draw_size(), n = draw_size();
    matrix *a = with_clear_pivots(type, m, n), *pivots = random_vector('i', smaller(m, n));
    matrix *info = scalar('i', UNSET_INFO);
    int breakdown = draw_breakdown(a);
    call_both(type, "getrf", (arguments){{&m, &n, a->data, &a->ld, pivots->data, info->data}});
    require_info(info, breakdown);
    require_same_lu(a, pivots, breakdown);
}

static void gesv_then_getrs(char type) {
    int n = draw_size(), count = draw_size();
    matrix *a = with_clear_pivots(type, n, n), *b = random_matrix(type, n, count, 'A');
    matrix *pivots = random_vector('i', n), *info = scalar('i', UNSET_INFO);
    int breakdown = draw_breakdown(a);
    set_writable(b, !breakdown);
    call_both(
        type, "gesv",
        (arguments){{&n, &count, a->data, &a->ld, pivots->data, b->data, &b->ld, info->data}});
    require_info(info, breakdown);
    require_same_lu(a, pivots, breakdown);
    if (breakdown) return;
    require_like_twin(b);

    set_writable(a, false);
    set_writable(pivots, false);
    set_element(info, 0, 0, UNSET_INFO);
    call_both(type, "getrs",
              (arguments){{draw_option("NTC"), &n, &count, a->data, &a->ld, pivots->data, b->data,
                           &b->ld, info->data}});
    require_info(info, 0);
    require_like_twin(b);
}

static void potrf(char type) {
    const char *uplo = draw_option("UL");
    int n = draw_size();
    matrix *a = positive_definite(type, n, *uplo), *info = scalar('i', UNSET_INFO);
    int breakdown = draw_breakdown(a);
    call_both(type, "potrf", (arguments){{uplo, &n, a->data, &a->ld, info->data}});
    require_info(info, breakdown);
    require_same_cholesky(a, breakdown);
}

static void posv_then_potrs(char type) {
    const char *uplo = draw_option("UL");
    int n = draw_size(), count = draw_size();
    matrix *a = positive_definite(type, n, *uplo), *b = random_matrix(type, n, count, 'A');
    matrix *info = scalar('i', UNSET_INFO);
    int breakdown = draw_breakdown(a);
    arguments list = {{uplo, &n, &count, a->data, &a->ld, b->data, &b->ld, info->data}};
    set_writable(b, !breakdown);
    call_both(type, "posv", list);
    require_info(info, breakdown);
    require_same_cholesky(a, breakdown);
    if (breakdown) return;
    require_like_twin(b);

    set_writable(a, false);
    set_element(info, 0, 0, UNSET_INFO);
    call_both(type, "potrs", list);
    require_info(info, 0);
    require_like_twin(b);
}

static void getri(char type) {
    int n = draw_size();
    matrix *a = with_clear_pivots(type, n, n), *pivots = random_vector('i', n);
    matrix *info = scalar('i', UNSET_INFO), *work = random_vector(type, n);
    call_both(type, "getrf", (arguments){{&n, &n, a->data, &a->ld, pivots->data, info->data}});
    int breakdown = draw_breakdown(a);
    set_writable(pivots, false);
    set_element(info, 0, 0, UNSET_INFO);
    call_both(type, "getri",
              (arguments){{&n, a->data, &a->ld, pivots->data, work->data, &n, info->data}});
    require_info(info, breakdown);
    require_like_twin(a);
}

/* In one trial of three it has a 0 on its diagonal, whose place from 1 is `zero`. */
static matrix *triangular(char type, int n, char part, int *zero) {
    matrix *a = random_matrix(type, n, n, part);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            set_element(a, i, j, i == j ? 2 + creal(element(a, i, j)) : element(a, i, j) / n);
    *zero = draw_below(3) ? 0 : 1 + draw_below(n);
    if (*zero) set_element(a, *zero - 1, *zero - 1, 0);
    return a;
}

static void potri(char type) {
    const char *uplo = draw_option("UL");
    int n = draw_size(), zero;
    matrix *a = triangular(type, n, *uplo, &zero), *info = scalar('i', UNSET_INFO);
    call_both(type, "potri", (arguments){{uplo, &n, a->data, &a->ld, info->data}});
    require_info(info, zero);
    require_like_twin(a);
}

/* OpenBLAS's own trtrs refuses some flags in lower case, so these are passed as drawn. */
static void trtrs(char type) {
    char uplo = *draw_option("UL"), trans = *draw_option("NTC"), diag = *draw_option("NU");
    int n = draw_size(), count = draw_size(), zero;
    matrix *a = triangular(type, n, uplo, &zero), *b = random_matrix(type, n, count, 'A');
    matrix *info = scalar('i', UNSET_INFO);
    for (int i = 0; diag == 'U' && i < n; i++) spoil_element(a, i, i, NAN);
    set_writable(a, false);
    call_both(type, "trtrs",
              (arguments){{&uplo, &trans, &diag, &n, &count, a->data, &a->ld, b->data, &b->ld,
                           info->data}});
    require_info(info, diag == 'U' ? 0 : zero);
    require_like_twin(b);
}

int test_solvers(void) {
    const struct CMUnitTest tests[] = {
        TRIALS(getrf), TRIALS(gesv_then_getrs), TRIALS(potrf), TRIALS(posv_then_potrs),
        TRIALS(getri), TRIALS(potri),           TRIALS(trtrs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
