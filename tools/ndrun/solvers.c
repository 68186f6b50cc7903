/* A call that fails leaves NULL in its results, which is all that the caller looks at. */
#include "solvers.h"

#include <float.h>

void run_solve(job *work) { work->results[0] = nd_solve(work->inputs[0], work->inputs[1]); }

void run_lstsq(job *work) {
    nd_array **out = work->results;
    (void)nd_lstsq_ex(work->inputs[0], work->inputs[1], -1, &out[0], &out[1], &out[2], &out[3]);
}

void run_inv(job *work) { work->results[0] = nd_inv(work->inputs[0]); }

void run_expm(job *work) { work->results[0] = nd_expm(work->inputs[0]); }

void run_det(job *work) { work->results[0] = nd_det(work->inputs[0]); }

void run_cholesky(job *work) { work->results[0] = nd_cholesky(work->inputs[0]); }

void run_qr(job *work) { (void)nd_qr(work->inputs[0], &work->results[0], &work->results[1]); }

void run_eig(job *work) { (void)nd_eig(work->inputs[0], &work->results[0], &work->results[1]); }

void run_eigh(job *work) {
    nd_array *a = work->inputs[0], *b = work->inputs[1], **out = work->results;
    (void)(b ? nd_eigh_generalized(a, b, &out[0], &out[1]) : nd_eigh(a, &out[0], &out[1]));
}

void run_svd(job *work) {
    nd_array **out = work->results;
    (void)nd_svd_ex(work->inputs[0], false, &out[0], &out[1], &out[2]);
}

void run_lu(job *work) {
    (void)nd_lu(work->inputs[0], &work->results[0], &work->results[1], &work->results[2]);
}

static int64_t last_extent(const nd_array *array) {
    int rank = nd_array_rank(array);
    return rank > 0 ? nd_array_shape(array)[rank - 1] : 1;
}

/* Integers are summed as f64, so that they cannot wrap. A batch gets a column per matrix. */
nd_array *multiply_by_ones(const job *work) {
    const nd_array *a = work->inputs[0];
    nd_dtype dtype = nd_array_dtype(a);
    dtype = nd_dtype_promote(dtype, dtype >= ND_BOOL && dtype <= ND_U64 ? ND_F64 : ND_F32);
    const int64_t shape[] = {last_extent(a), 1};
    nd_array *ones = nd_empty(work->rt, dtype, nd_array_rank(a) > 2 ? 2 : 1, shape);
    return nd_assign(ones, nd_scalar(work->rt, 1)) == ND_OK ? nd_matmul(a, ones) : NULL;
}

/* Over all the elements, without overflow. */
static nd_array *norm(const nd_array *array) {
    nd_dtype dtype = nd_dtype_promote(nd_array_dtype(array), ND_F64);
    return nd_matrix_norm(
        nd_reshape(nd_astype(array, dtype), 2, (int64_t[]){1, nd_array_size(array)}));
}

static nd_array *adjoint(const nd_array *matrices) {
    return nd_conj(nd_matrix_transpose(matrices));
}

/* |error| / (size n eps), where n is the larger extent of A. */
static nd_status judge(const job *work, const nd_array *error, const nd_array *size,
                       double *scaled) {
    double distance, unit;
    nd_status status = nd_item(norm(error), &distance);
    if (status == ND_OK) status = nd_item(size, &unit);
    if (status != ND_OK) return status;
    const int64_t *shape = nd_array_shape(work->inputs[0]) + nd_array_rank(work->inputs[0]) - 2;
    double order = (double)(shape[0] > shape[1] ? shape[0] : shape[1]);
    nd_dtype dtype = nd_array_dtype(work->results[0]);
    double epsilon = dtype == ND_F64 || dtype == ND_C128 ? DBL_EPSILON : FLT_EPSILON;
    *scaled = distance == 0 ? 0 : distance / unit / (order * epsilon);
    return ND_OK;
}

static nd_array *misses(const job *work) {
    const nd_array *b = work->inputs[1], *x = work->results[0];
    if (nd_array_rank(b) == 1) {
        b = nd_expand_dims(b, -1);
        x = nd_expand_dims(x, -1);
    }
    return nd_sub(nd_matmul(work->inputs[0], x), b);
}

static nd_array *size_of_product(const job *work) {
    return nd_mul(norm(work->inputs[0]), norm(work->results[0]));
}

nd_status solve_residual(const job *work, double *scaled) {
    return judge(work, misses(work), size_of_product(work), scaled);
}

nd_status lstsq_residual(const job *work, double *scaled) {
    const nd_array *a = work->inputs[0];
    nd_array *unit = nd_div(a, nd_maximum(norm(a), nd_scalar(work->rt, DBL_MIN)));
    return judge(work, nd_matmul(adjoint(unit), misses(work)),
                 nd_add(size_of_product(work), norm(work->inputs[1])), scaled);
}

nd_status inv_residual(const job *work, double *scaled) {
    const nd_array *x = work->results[0];
    nd_array *identity = nd_eye(work->rt, nd_array_dtype(x), last_extent(x));
    return judge(work, nd_sub(nd_matmul(work->inputs[0], x), identity), size_of_product(work),
                 scaled);
}

static nd_status judge_factors(const job *work, const nd_array *a, const nd_array *left,
                               const nd_array *right, double *scaled) {
    return judge(work, nd_sub(nd_matmul(left, right), a), norm(a), scaled);
}

/* The matrix that the lower triangle of an input stands for. */
static nd_array *hermitian(const job *work, int input) {
    const nd_array *given = work->inputs[input];
    nd_array *a =
        nd_astype(given, nd_dtype_promote(nd_array_dtype(given), nd_array_dtype(work->results[0])));
    nd_array *below = nd_tril(a, -1);
    return nd_add(nd_add(below, adjoint(below)), nd_real(nd_triu(nd_tril(a, 0), 0)));
}

static nd_array *times_diagonal(const nd_array *matrices, const nd_array *diagonals) {
    return nd_mul(matrices, nd_expand_dims(diagonals, -2));
}

nd_status cholesky_residual(const job *work, double *scaled) {
    return judge_factors(work, hermitian(work, 0), work->results[0], adjoint(work->results[0]),
                         scaled);
}

nd_status qr_residual(const job *work, double *scaled) {
    return judge_factors(work, work->inputs[0], work->results[0], work->results[1], scaled);
}

nd_status eig_residual(const job *work, double *scaled) {
    const nd_array *a = work->inputs[0], *w = work->results[0], *v = work->results[1];
    return judge(work, nd_sub(nd_matmul(a, v), times_diagonal(v, w)), nd_mul(norm(a), norm(v)),
                 scaled);
}

static nd_status generalized_residual(const job *work, double *scaled) {
    const nd_array *a = hermitian(work, 0), *b = hermitian(work, 1), *v = work->results[1];
    nd_array *stretched = times_diagonal(v, work->results[0]);
    return judge(work, nd_sub(nd_matmul(a, v), nd_matmul(b, stretched)),
                 nd_add(nd_mul(norm(a), norm(v)), nd_mul(norm(b), norm(stretched))), scaled);
}

nd_status eigh_residual(const job *work, double *scaled) {
    if (work->inputs[1]) return generalized_residual(work, scaled);
    const nd_array *w = work->results[0], *v = work->results[1];
    return judge_factors(work, hermitian(work, 0), times_diagonal(v, w), adjoint(v), scaled);
}

nd_status svd_residual(const job *work, double *scaled) {
    nd_array *const *factors = work->results;
    return judge_factors(work, work->inputs[0], times_diagonal(factors[0], factors[1]), factors[2],
                         scaled);
}

nd_status lu_residual(const job *work, double *scaled) {
    nd_array *const *factors = work->results;
    return judge_factors(work, work->inputs[0], nd_matmul(factors[0], factors[1]), factors[2],
                         scaled);
}
