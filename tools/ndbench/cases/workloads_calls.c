/* The inputs and the calls of each workload. peers.py has the same. */
#include "data.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>

#define SHAPE(...) (int)COUNT(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})

static nd_array *random_array(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                              uint64_t seed) {
    int64_t parts = dtype == ND_C64 ? 2 : 1;
    for (int axis = 0; axis < rank; axis++) parts *= shape[axis];
    nd_dtype real = dtype == ND_F64 ? ND_F64 : ND_F32;
    void *values = bench_malloc((size_t)parts * nd_dtype_size(real));
    data_fill(values, real, parts, seed);
    nd_array *array = need_made(nd_from_host(rt, dtype, rank, shape, values));
    free(values);
    return array;
}

static nd_array *multiple_of_identity(nd_runtime *rt, nd_dtype dtype, int64_t n, double factor) {
    return nd_mul(nd_eye(rt, dtype, n), nd_scalar(rt, factor));
}

double work_difference(const nd_array *got, const nd_array *wanted) {
    double difference = 0;
    need_ok(nd_item(nd_div(nd_norm(nd_sub(got, wanted)), nd_norm(wanted)), &difference));
    return difference;
}

static void make_matrices(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    arrays->batches[0] = random_array(rt, s.dtype, SHAPE(s.count, s.rows, s.columns), 1);
}

static void make_factors(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    make_matrices(rt, s, arrays);
    arrays->batches[1] = random_array(rt, s.dtype, SHAPE(s.count, s.columns, s.rows), 2);
}

static void multiply(work_arrays *arrays) {
    arrays->results[0] = nd_matmul(arrays->batches[0], arrays->batches[1]);
}

static void make_rows(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    arrays->batches[0] = random_array(rt, s.dtype, SHAPE(s.count, s.columns), 1);
}

static void softmax(work_arrays *arrays) {
    arrays->results[0] = nd_softmax_ex(arrays->batches[0], 1, (int[]){1});
}

static void make_complex(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    s.dtype = ND_C64;
    make_matrices(rt, s, arrays);
}

static void fft(work_arrays *arrays) { arrays->results[0] = nd_fft(arrays->batches[0]); }
static void rfft(work_arrays *arrays) { arrays->results[0] = nd_rfft(arrays->batches[0]); }
static void irfft(work_arrays *arrays) { arrays->results[0] = nd_irfft(arrays->batches[0]); }

static void ifft2(work_arrays *arrays) {
    arrays->results[0] = nd_ifftn_ex(arrays->batches[0], 2, (int[]){1, 2}, NULL, ND_FFT_BACKWARD);
}

/* One vector, whose length is the case's size. */
static void make_vector(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    arrays->batches[0] = random_array(rt, s.dtype, SHAPE(1, s.count), 1);
}

static void cumsum(work_arrays *arrays) {
    arrays->results[0] = nd_cumsum_ex(arrays->batches[0], 1);
}

/* With no columns given, one line whose length is the case's size. */
static void make_lines(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    (s.columns > 0 ? make_rows : make_vector)(rt, s, arrays);
}

static void sort(work_arrays *arrays) { arrays->results[0] = nd_sort(arrays->batches[0]); }

static void argsort(work_arrays *arrays) { arrays->results[0] = nd_argsort(arrays->batches[0]); }

/* The constant's length is k. */
static void make_scores(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    make_lines(rt, s, arrays);
    arrays->constants[0] = nd_zeros(rt, s.dtype, SHAPE(s.rows));
}

static void topk(work_arrays *arrays) {
    need_ok(nd_topk(arrays->batches[0], nd_array_size(arrays->constants[0]), &arrays->results[0],
                    &arrays->results[1]));
}

/* One batch of terms with `columns` columns, for `rows` bins. */
static void make_terms(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    arrays->batches[0] = random_array(rt, s.dtype, SHAPE(1, s.count, s.columns), 1);
    nd_array *unit = nd_uniform(rt, ND_F64, SHAPE(1, s.count), 2);
    arrays->batches[1] = nd_astype(nd_mul(unit, nd_scalar_int(rt, s.rows)), ND_I64);
    arrays->constants[0] = nd_zeros(rt, s.dtype, SHAPE(s.rows, s.columns));
}

static void scatter_add(work_arrays *arrays) {
    const nd_array *indices = arrays->batches[1];
    if (nd_array_dtype(indices) != ND_I64) indices = nd_astype(indices, ND_I64); /* when judged */
    arrays->results[0] = nd_copy(arrays->constants[0]);
    need_ok(nd_scatter_add(arrays->results[0], indices, arrays->batches[0], 0));
}

enum { STATES, COVARIANCES, MEASUREMENTS };
enum { TRANSITION, PROCESS_NOISE, OBSERVATION, MEASUREMENT_NOISE };

/* The tracks share one model, with `rows` states and `columns` measurements. */
static void make_tracks(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    nd_array *roots = random_array(rt, s.dtype, SHAPE(s.count, s.rows, s.rows), 1);
    arrays->batches[STATES] = random_array(rt, s.dtype, SHAPE(s.count, s.rows), 2);
    arrays->batches[COVARIANCES] = nd_matmul(roots, nd_matrix_transpose(roots));
    arrays->batches[MEASUREMENTS] = random_array(rt, s.dtype, SHAPE(s.count, s.columns), 3);
    arrays->constants[TRANSITION] = random_array(rt, s.dtype, SHAPE(s.rows, s.rows), 4);
    arrays->constants[PROCESS_NOISE] = multiple_of_identity(rt, s.dtype, s.rows, 0.25);
    arrays->constants[OBSERVATION] = random_array(rt, s.dtype, SHAPE(s.columns, s.rows), 5);
    arrays->constants[MEASUREMENT_NOISE] = multiple_of_identity(rt, s.dtype, s.columns, 1);
}

/* Predicts, and then takes in the measurements. */
static void kalman_step(work_arrays *arrays) {
    const nd_array *f = arrays->constants[TRANSITION], *h = arrays->constants[OBSERVATION];
    nd_array *x = nd_matvec(f, arrays->batches[STATES]);
    nd_array *p = nd_matmul(nd_matmul(f, arrays->batches[COVARIANCES]), nd_matrix_transpose(f));
    p = nd_add(p, arrays->constants[PROCESS_NOISE]);
    nd_array *hp = nd_matmul(h, p), *s = nd_matmul(hp, nd_matrix_transpose(h));
    s = nd_add(s, arrays->constants[MEASUREMENT_NOISE]);
    nd_array *gain = nd_matrix_transpose(nd_solve(s, hp));
    nd_array *innovation = nd_sub(arrays->batches[MEASUREMENTS], nd_matvec(h, x));
    arrays->results[STATES] = nd_add(x, nd_matvec(gain, innovation));
    arrays->results[COVARIANCES] = nd_sub(p, nd_matmul(gain, hp));
}

static void make_channels(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    make_matrices(rt, s, arrays);
    arrays->batches[1] = random_array(rt, s.dtype, SHAPE(s.count, s.rows, 1), 2);
    arrays->constants[0] = multiple_of_identity(rt, s.dtype, s.columns, 0.25);
}

/* A^H B, for which BLAS needs no conjugate copy. */
static nd_array *adjoint_product(const nd_array *a, const nd_array *b) {
    nd_runtime *rt = nd_array_runtime(a);
    const int64_t *left = nd_array_shape(a), *right = nd_array_shape(b);
    nd_array *c = nd_empty(rt, nd_array_dtype(a), SHAPE(left[0], left[2], right[2]));
    need_ok(
        nd_blas_gemm(ND_BLAS_ADJOINT, ND_BLAS_PLAIN, nd_scalar(rt, 1), a, b, nd_scalar(rt, 0), c));
    return c;
}

/* x = (H^H H + noise)^-1 H^H y */
static void detect(work_arrays *arrays) {
    const nd_array *h = arrays->batches[0];
    nd_array *gram = nd_add(adjoint_product(h, h), arrays->constants[0]);
    arrays->results[0] = nd_solve(gram, adjoint_product(h, arrays->batches[1]));
}

/* Of real columns. */
static double departure_from_orthonormal(const nd_array *q) {
    nd_array *gram = need_made(nd_matmul(nd_matrix_transpose(q), q));
    nd_array *identity = nd_eye(nd_array_runtime(q), ND_F64, nd_array_shape(gram)[2]);
    return work_difference(identity, gram);
}

static double larger_error(double x, double y) { return isnan(x) || x > y ? x : y; }

/* For A = U diag(values) Vh. */
static double judge_spectrum(const nd_array *a, const nd_array *u, const nd_array *values,
                             const nd_array *vh) {
    double residual = work_difference(nd_matmul(nd_mul(u, nd_expand_dims(values, 1)), vh), a);
    return larger_error(residual,
                        larger_error(departure_from_orthonormal(u),
                                     departure_from_orthonormal(nd_matrix_transpose(vh))));
}

static void thin_svd(work_arrays *arrays) {
    nd_array **results = arrays->results;
    need_ok(nd_svd_ex(arrays->batches[0], false, &results[0], &results[1], &results[2]));
}

static double judge_svd(const work_arrays *arrays) {
    nd_array *const *results = arrays->results;
    return judge_spectrum(arrays->batches[0], results[0], results[1], results[2]);
}

static void qr(work_arrays *arrays) {
    need_ok(nd_qr(arrays->batches[0], &arrays->results[0], &arrays->results[1]));
}

static double judge_qr(const work_arrays *arrays) {
    const nd_array *q = arrays->results[0], *r = nd_triu(arrays->results[1], 0);
    return larger_error(work_difference(nd_matmul(q, r), arrays->batches[0]),
                        departure_from_orthonormal(q));
}

static void make_symmetric(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    make_matrices(rt, s, arrays);
    arrays->batches[0] = nd_add(arrays->batches[0], nd_matrix_transpose(arrays->batches[0]));
}

static void eigh(work_arrays *arrays) {
    need_ok(nd_eigh(arrays->batches[0], &arrays->results[0], &arrays->results[1]));
}

static double judge_eigh(const work_arrays *arrays) {
    const nd_array *vectors = arrays->results[1];
    return judge_spectrum(arrays->batches[0], vectors, arrays->results[0],
                          nd_matrix_transpose(vectors));
}

/* The batch is the queries, and there are `rows` points. */
static void make_clouds(nd_runtime *rt, work_shape s, work_arrays *arrays) {
    make_rows(rt, s, arrays);
    arrays->constants[0] = random_array(rt, s.dtype, SHAPE(s.rows, s.columns), 2);
}

static void nearest(work_arrays *arrays) {
    nd_array **results = arrays->results;
    need_ok(nd_nearest(arrays->constants[0], arrays->batches[0], 1, &results[0], &results[1]));
}

static void argmin_of_squares(work_arrays *arrays) {
    const nd_array *points = arrays->constants[0];
    nd_array *squares = NULL;
    for (int64_t i = 0; i < nd_array_shape(points)[1]; i++) {
        nd_array *own = nd_slice(arrays->batches[0], 1, i, i + 1, 1);
        nd_array *square = nd_square(nd_sub(own, nd_select(points, 1, i)));
        squares = i == 0 ? square : nd_add(squares, square);
    }
    arrays->results[0] = nd_argmin_ex(squares, 1, (int[]){1}, false);
}

static nd_array *last_rows(const nd_array *array) { return nd_slice(array, 0, -32, INT64_MAX, 1); }

static double judge_nearest(const work_arrays *arrays) {
    nd_array *every = nd_cdist(last_rows(arrays->batches[0]), arrays->constants[0]);
    int axis = 1;
    return work_difference(last_rows(arrays->results[0]), nd_min_ex(every, 1, &axis, true)) +
           work_difference(last_rows(arrays->results[1]), nd_argmin_ex(every, 1, &axis, true));
}

const workload nearest_work = {make_clouds, nearest, judge_nearest};
const workload argmin_work = {make_clouds, argmin_of_squares, NULL};
const workload product_work = {make_factors, multiply, NULL};
const workload softmax_work = {make_rows, softmax, NULL};
const workload cumsum_work = {make_vector, cumsum, NULL};
const workload fft_work = {make_complex, fft, NULL};
const workload rfft_work = {make_matrices, rfft, NULL};
const workload irfft_work = {make_complex, irfft, NULL};
const workload ifft2_work = {make_complex, ifft2, NULL};
const workload sort_work = {make_lines, sort, NULL};
const workload argsort_work = {make_lines, argsort, NULL};
const workload topk_work = {make_scores, topk, NULL};
const workload scatter_add_work = {make_terms, scatter_add, NULL};
const workload kalman_work = {make_tracks, kalman_step, NULL};
const workload mmse_work = {make_channels, detect, NULL};
const workload svd_work = {make_matrices, thin_svd, judge_svd};
const workload qr_work = {make_matrices, qr, judge_qr};
const workload eigh_work = {make_symmetric, eigh, judge_eigh};
