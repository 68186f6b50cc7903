/* QR, least squares and the SVD, with their workspace queries. Vectors are not unique, so they are
 * judged by what they multiply to. */
#include "algebra.h"

#include <math.h>

static void geqrf_then_orgqr(char type) {
    int m = draw_size(), n = draw_size(), k = smaller(m, n);
    matrix *a = random_matrix(type, m, n, 'A'), *tau = random_vector(type, k);
    const matrix *original = copy_of(a, 'A');
    call_with_work(type, "geqrf", (arguments){{&m, &n, a->data, &a->ld, tau->data}}, a,
                   (workspace[]){{type, 5}, {0}});

    /* Both libraries make Q from our reflectors, with up to m columns. */
    int columns = k + draw_below(m - k + 1);
    matrix *q = random_matrix(type, m, columns, 'A');
    spoil(q);
    for (int j = 0; j < k; j++)
        for (int i = j + 1; i < m; i++) set_element(q, i, j, element(a, i, j));
    update_twin(tau);
    set_writable(tau, false);
    call_with_work(type, "orgqr/ungqr", (arguments){{&m, &columns, &k, q->data, &q->ld, tau->data}},
                   q, (workspace[]){{type, 6}, {0}});
    require_like_twin(q);
    require_orthonormal_columns(q);
    require_close(product(q, NULL, copy_of(a, 'U'), k), original);
}

static const char *draw_q_or_adjoint(char type) {
    return draw_option(is_complex(type) ? "NC" : "NT");
}

static void ormqr(char type) {
    const char *side = draw_option("LR");
    int m = draw_size(), n = draw_size(), order = *side == 'L' ? m : n, k = 1 + draw_below(order);
    matrix *a = random_matrix(type, order, k, 'A'), *tau = random_vector(type, k);
    call_with_work(type, "geqrf", (arguments){{&order, &k, a->data, &a->ld, tau->data}}, a,
                   (workspace[]){{type, 5}, {0}});
    update_twin(a);
    update_twin(tau);
    for (int j = 0; j < k; j++)
        for (int i = 0; i <= j; i++) spoil_element(a, i, j, NAN);
    set_writable(a, false);
    set_writable(tau, false);
    matrix *c = random_matrix(type, m, n, 'A');
    call_with_work(type, "ormqr/unmqr",
                   (arguments){{side, draw_q_or_adjoint(type), &m, &n, &k, a->data, &a->ld,
                                tau->data, c->data, &c->ld}},
                   c, (workspace[]){{type, 10}, {0}});
    require_like_twin(c);
}

/* Its diagonal is so large that no rounding can change the sign of a reflector. */
static matrix *of_full_rank(char type, int m, int n) {
    matrix *a = random_matrix(type, m, n, 'A');
    for (int i = 0; i < smaller(m, n); i++)
        set_element(a, i, i, element(a, i, i) + 2 * sqrt(m + n) + 2);
    return a;
}

/* With room for the solutions, which is NaN on entry. */
static matrix *right_hand_sides(char type, int m, int n, int rows, int count) {
    matrix *b = random_matrix(type, m > n ? m : n, count, 'A');
    for (int j = 0; j < count; j++)
        for (int i = rows; i < b->rows; i++) spoil_element(b, i, j, NAN);
    return b;
}

static void gels(char type) {
    const char *trans = draw_q_or_adjoint(type);
    int m = draw_size(), n = draw_size(), count = draw_size();
    matrix *a = of_full_rank(type, m, n);
    matrix *b = right_hand_sides(type, m, n, *trans == 'N' ? m : n, count);
    call_with_work(type, "gels",
                   (arguments){{trans, &m, &n, &count, a->data, &a->ld, b->data, &b->ld}}, a,
                   (workspace[]){{type, 8}, {0}});
    require_like_twin(a);
    require_like_twin(b);
}

/* For each column, the length of what lies under its first `rows` rows. */
static matrix *residual_lengths(const matrix *b, int rows) {
    matrix *lengths = random_vector(b->type, b->columns);
    for (int j = 0; j < b->columns; j++) {
        double length = 0;
        for (int i = rows; i < b->rows; i++) length = hypot(length, cabs(element(b, i, j)));
        set_element(lengths, j, 0, length);
    }
    return lengths;
}

static void gelsd(char type) {
    int m = draw_size(), n = draw_size(), count = draw_size(), k = smaller(m, n);
    int rank = draw_below(2) ? k : 1 + draw_below(k);
    matrix *a = of_full_rank(type, m, n), *b = right_hand_sides(type, m, n, m, count);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            if ((m < n ? i : j) >= rank)
                set_element(a, i, j, m < n ? element(a, i % rank, j) : element(a, i, j % rank));
    char real = real_type(type);
    matrix *values = random_vector(real, k), *found = scalar('i', -1);
    matrix *cut_off = scalar(real, rank < k || draw_below(2) ? 1e-3 : -1);
    matrix *iwork = random_vector('i', 40 * k),
           *rwork = random_vector(real, 700 + k * (100 + 3 * count) + 2 * count + n * (1 + count) +
                                            75 * count);
    arguments list = {{&m, &n, &count, a->data, &a->ld, b->data, &b->ld, values->data,
                       cut_off->data, found->data}};
    list.at[12] = is_complex(type) ? rwork->data : NULL;
    list.at[13] = iwork->data;
    call_with_work(type, "gelsd", list, a, (workspace[]){{type, 10}, {0}});

    require_in_trial(element(found, 0, 0) == rank && *(int *)found->twin == rank);
    require_in_trial(element(iwork, 0, 0) == *(int *)iwork->twin);
    require_like_twin(values);
    matrix x = leading(b, n, count), twin = twin_of(b);
    require_like_twin(&x);
    if (rank == n) require_close(residual_lengths(b, n), residual_lengths(&twin, n));
}

/* Given gesvd's jobs. If `joint_job` is not NULL it means the same, and gesdd is called. */
static void svd(char type, int m, int n, const char *left, const char *right,
                const char *joint_job) {
    int k = smaller(m, n);
    matrix *a = random_matrix(type, m, n, 'A'), *values = random_vector(real_type(type), k);
    const matrix *original = copy_of(a, 'A');
    matrix *u = vector_space(type, *left, m, *left == 'A' ? m : k);
    matrix *vt = vector_space(type, *right, *right == 'A' ? n : k, n);
    int real_count = joint_job ? k * (5 * k + 2 * (m + n) + 7) : 5 * k;
    arguments list = {{joint_job ? joint_job : left, joint_job ? NULL : right, &m, &n, a->data,
                       &a->ld, values->data, u->data, &u->ld, vt->data, &vt->ld}};
    if (is_complex(type)) list.at[13] = random_vector(real_type(type), real_count)->data;
    if (joint_job) list.at[14] = random_vector('i', 8 * k)->data;
    call_with_work(type, joint_job ? "gesdd" : "gesvd", list, a, (workspace[]){{type, 11}, {0}});
    require_like_twin(values);

    matrix columns = *left == 'O' ? leading(a, m, k) : *u;
    matrix rows = *right == 'O' ? leading(a, k, n) : *vt;
    if (*left != 'N') require_orthonormal_columns(&columns);
    if (*right != 'N') require_orthonormal_columns(adjoint(&rows));
    if (*left != 'N' && *right != 'N') {
        require_close(product(&columns, values, &rows, k), original);
    } else if (*left != 'N' || *right != 'N') { /* A A' = U S S U', or the same for A' */
        const matrix *source = *left != 'N' ? original : adjoint(original);
        const matrix *vectors = *left != 'N' ? &columns : adjoint(&rows);
        for (int i = 0; i < k; i++)
            set_element(values, i, 0, element(values, i, 0) * element(values, i, 0));
        require_close(product(vectors, values, adjoint(vectors), k),
                      product(source, NULL, adjoint(source), source->columns));
    }
}

static void gesvd(char type) {
    int m = draw_size(), n = draw_size();
    const char *left = draw_option("ASON");
    svd(type, m, n, left, draw_option(*left == 'O' ? "ASN" : "ASON"), NULL);
}

static void gesdd(char type) {
    int m = draw_size(), n = draw_size();
    const char *job = draw_option("ASON");
    if (*job == 'O')
        svd(type, m, n, m >= n ? "O" : "A", m >= n ? "A" : "O", job);
    else
        svd(type, m, n, job, job, job);
}

int test_factors(void) {
    const struct CMUnitTest tests[] = {TRIALS(geqrf_then_orgqr),
                                       TRIALS(ormqr),
                                       TRIALS(gels),
                                       TRIALS(gelsd),
                                       TRIALS(gesvd),
                                       TRIALS(gesdd)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
