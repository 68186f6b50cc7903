/* The general eigenproblem. ndrt finds the values and the right vectors, and the left vectors are
 * derived from those, so that the order of the values does not depend on the vectors asked for. */
#include "steps.h"

#include <math.h>

enum { MOST_REPAIRS = 32 }; /* each is an LU, and more are left to the system's library */

static const int down_columns[] = {0};

static ndblas_verdict check_geev(ndblas_call *call) {
    return ndblas_judge(call, ndblas_is_one_of(call->jobvl, "NV") &&
                                  ndblas_is_one_of(call->jobz, "NV") &&
                                  ndblas_spans(call->lda, call->n) &&
                                  ndblas_spans(call->ldvl, call->jobvl == 'V' ? call->n : 0) &&
                                  ndblas_spans(call->ldz, call->jobz == 'V' ? call->n : 0));
}

static bool wants_vectors(const ndblas_call *call) {
    return call->jobvl == 'V' || call->jobz == 'V';
}

static bool has_geev_workspace(const ndblas_call *call, double best) {
    (void)best;
    int rows = ndblas_is_complex(call->routine->dtype) ? 2 : wants_vectors(call) ? 4 : 3;
    return call->lwork >= rows * call->n;
}

static nd_array *column_lengths(const nd_array *matrix) {
    return nd_norm_ex(matrix, 1, down_columns, false, 2);
}

static nd_array *with_unit_columns(const nd_array *matrix) {
    return nd_div(matrix, column_lengths(matrix));
}

/* A problem with its solution, all in a complex dtype. */
typedef struct eigensystem {
    nd_runtime *rt;
    const nd_array *a, *values, *right;
    double norm; /* Frobenius's, of A */
} eigensystem;

static nd_array *left_residuals(const eigensystem *system, const nd_array *left) {
    return nd_sub(nd_matmul(nd_adjoint(system->a), left), nd_mul(left, nd_conj(system->values)));
}

/* The columns of V^-H are left vectors, with errors that the condition of V has magnified. A Newton
 * step removes from each what it has of the others, where their eigenvalues are far enough apart. A
 * singular V gives NaN. */
static nd_array *left_from_inverse(const eigensystem *system) {
    nd_array *inverse = nd_inv(system->right);
    if (nd_clear_failure(inverse) != ND_OK) return NULL;
    nd_array *left = nd_adjoint(inverse), *values = nd_conj(system->values);
    nd_array *errors = nd_matmul(nd_adjoint(system->right), left_residuals(system, left));
    nd_array *shares = nd_div(errors, nd_sub(nd_expand_dims(values, 1), values));
    nd_array *is_small = nd_less(nd_abs(shares), nd_scalar(system->rt, 1.0 / 16));
    shares = nd_where(is_small, shares, nd_scalar(system->rt, 0));
    return with_unit_columns(nd_sub(left, nd_matmul(left, shares)));
}

/* Inverse iteration from the right vector v gives (A - w I)^-H v. Random errors of the size of a
 * rounding keep that finite for a defective A, and the vectors of a repeated eigenvalue apart. */
static nd_status repair(const eigensystem *system, nd_array *left, int64_t column) {
    nd_runtime *rt = system->rt;
    nd_dtype dtype = nd_array_dtype(left);
    int64_t n = nd_array_size(system->values);
    nd_array *jitter = nd_scalar(rt, ndblas_epsilon(dtype) / (2 * sqrt((double)n)));
    nd_array *shift = nd_mul(nd_eye(rt, dtype, n), nd_select(system->values, 0, column));
    nd_array *lu = nd_add(nd_div(nd_sub(system->a, shift), nd_scalar(rt, system->norm)),
                          nd_mul(nd_normal(rt, dtype, 2, (int64_t[]){n, n}, 0), jitter));
    nd_array *pivots = nd_empty(rt, ND_I64, 1, &n), *diagonal = nd_diagonal(lu, 0);
    NDBLAS_TRY(nd_lapack_getrf(lu, pivots, nd_empty(rt, ND_I32, 0, NULL)));
    NDBLAS_TRY(nd_assign(diagonal, nd_where(nd_less(nd_abs(diagonal), jitter), jitter, diagonal)));
    nd_array *vector = nd_mul(nd_select(system->right, 1, column), jitter);
    NDBLAS_TRY(nd_lapack_getrs(lu, pivots, vector, ND_LAPACK_ADJOINT));
    NDBLAS_TRY(nd_assign(nd_select(left, 1, column), with_unit_columns(vector)));
    return nd_eval(left);
}

/* Which left vectors miss their equation by more than that many times n roundings of A. */
static nd_array *find_bad(const eigensystem *system, const nd_array *left, double roundings) {
    double order = fmax(8, (double)nd_array_size(system->values));
    double most = roundings * order * ndblas_epsilon(nd_array_dtype(system->values)) * system->norm;
    nd_array *misses = column_lengths(left_residuals(system, left));
    return nd_logical_not(nd_less_equal(misses, nd_scalar(system->rt, most)));
}

static nd_status find_left(const ndblas_job *job, const nd_array *a, const nd_array *values,
                           const nd_array *right, nd_array **left) {
    eigensystem system = {job->rt, nd_astype(a, nd_array_dtype(values)), values, right, 0};
    NDBLAS_TRY(nd_item(nd_norm(a), &system.norm));
    *left = left_from_inverse(&system);
    nd_array *bad = nd_flatnonzero(find_bad(&system, *left, 1.0 / 8));
    if (!bad) return nd_error_code();
    int64_t count = nd_array_size(bad), columns[MOST_REPAIRS];
    if (count > MOST_REPAIRS) return ND_DECLINED;
    NDBLAS_TRY(nd_read(bad, columns, (size_t)count * sizeof *columns));
    for (int64_t i = 0; i < count; i++) {
        NDBLAS_TRY(nd_scope_begin(job->rt));
        nd_status status = repair(&system, *left, columns[i]);
        (void)nd_scope_end(job->rt);
        NDBLAS_TRY(status);
    }
    return count ? ndblas_decline_if(find_bad(&system, *left, 4)) : ND_OK;
}

static nd_array *with_real_largest(const ndblas_job *job, const nd_array *vectors) {
    nd_array *places = nd_argmax_ex(nd_abs(vectors), 1, down_columns, true);
    nd_array *largest = nd_take_along_axis(vectors, places, 0);
    nd_array *rows = nd_arange_int(job->rt, ND_I64, 0, nd_array_extent(vectors, 0), 1);
    return nd_where(nd_equal(nd_expand_dims(rows, 1), places), nd_abs(largest),
                    nd_mul(vectors, nd_div(nd_conj(largest), nd_abs(largest))));
}

/* Each vector has length 1, and its largest element is real. In a real type, the two columns of a
 * conjugate pair hold the real and the imaginary part of the first vector. */
static nd_status deliver_vectors(ndblas_job *job, const nd_array *values, const nd_array *vectors,
                                 void *data, int64_t pitch) {
    vectors = with_real_largest(job, vectors);
    if (ndblas_is_complex(job->dtype)) {
        vectors = with_unit_columns(vectors);
    } else {
        nd_array *zero = nd_scalar(job->rt, 0), *imaginary = nd_imag(values);
        vectors = with_unit_columns(nd_where(nd_equal(imaginary, zero), nd_real(vectors), vectors));
        nd_array *of_first = nd_roll_ex(nd_imag(vectors), 1, (int64_t[]){1}, (int[]){1});
        vectors = nd_where(nd_less(imaginary, zero), of_first, nd_real(vectors));
    }
    int64_t n = nd_array_size(values);
    return ndblas_deliver(job, vectors, ndblas_whole(job, data, n, n, pitch), false);
}

static nd_status run_geev(ndblas_job *job, const ndblas_call *call) {
    nd_array *a = ndblas_upload(job, ndblas_whole(job, call->a, call->n, call->n, call->lda));
    NDBLAS_TRY(ndblas_decline_unless_moderate(a));
    nd_array *values, *right = NULL, *left = NULL;
    if (wants_vectors(call))
        NDBLAS_TRY(nd_eig(a, &values, &right));
    else
        values = nd_eigvals(a);
    NDBLAS_TRY(ndblas_decline_unless_converged(values));
    job->destroys_a = true;
    if (call->jobvl == 'V') {
        NDBLAS_TRY(find_left(job, a, values, right, &left));
        NDBLAS_TRY(deliver_vectors(job, values, left, call->vl, call->ldvl));
    }
    if (call->jobz == 'V') NDBLAS_TRY(deliver_vectors(job, values, right, call->z, call->ldz));
    if (ndblas_is_complex(job->dtype))
        return ndblas_deliver_vector(job, values, job->dtype, call->s);
    NDBLAS_TRY(ndblas_deliver_vector(job, nd_real(values), job->dtype, call->s));
    return ndblas_deliver_vector(job, nd_imag(values), job->dtype, call->wi);
}

/* The vendor's routine iterates on the host, so the device gains only at larger orders. */
const ndblas_operation ndblas_geev = {check_geev, has_geev_workspace, run_geev,
                                      {512, 32},  .flops = 8,         .reads = 1.0 / 3};
