/* Factorisations in place, of one symmetric f64 matrix. Each call on either side begins with a
 * plain copy that puts the matrix back. The baseline is always in F order; QR includes forming Q,
 * and the eigenproblem and the SVD include their vectors. eigh-large is nd_eigh on the default
 * providers, against the same baseline. */
#include "data.h"
#include "gpu.h"
#include "grid_errors.h"

#include <cusolverDn.h>
#include <stdlib.h>
#include <string.h>

typedef enum routine { LU, CHOLESKY, QR, EIGH, SVD } routine;
static const char *const routine_names[] = {"/lu", "/cholesky", "/qr", "/eigh", "/svd"};

#define F64 CUDA_R_64F
#define LOWER CUBLAS_FILL_MODE_LOWER

typedef struct factor {
    routine which;
    nd_array *input, *a, *u, *vh, *values, *pivots, *info;
    struct {
        void *input, *a, *u, *vh, *values, *info, *work, *host_work;
        size_t bytes, host_bytes;
        int orgqr_elements;
        cusolverDnHandle_t handle;
        cusolverDnParams_t params;
    } raw;
} factor;

static size_t matrix_bytes(const bench *b) { return (size_t)(b->size * b->size) * sizeof(double); }

static void configure(bench *b) { bench_set(b, "cuda.lapack=cusolver"); }

static void *make_input(const bench *b, bool positive_definite) {
    int64_t n = b->size;
    double *host = bench_malloc(matrix_bytes(b));
    data_fill(host, ND_F64, n * n, 1);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i; j++) host[i * n + j] = host[j * n + i];
        if (positive_definite) host[i * n + i] += (double)n;
    }
    void *input = gpu_alloc(matrix_bytes(b));
    gpu_copy(input, host, matrix_bytes(b));
    gpu_wait();
    free(host);
    return input;
}

static void size_workspace(factor *s, int64_t n) {
    cusolverDnHandle_t handle = s->raw.handle;
    cusolverDnParams_t params = s->raw.params;
    size_t *bytes = &s->raw.bytes, *host = &s->raw.host_bytes;
    void *a = s->raw.a, *values = s->raw.values;
    switch (s->which) {
    case LU:
        need_gpu(cusolverDnXgetrf_bufferSize(handle, params, n, n, F64, a, n, F64, bytes, host));
        break;
    case CHOLESKY:
        need_gpu(
            cusolverDnXpotrf_bufferSize(handle, params, LOWER, n, F64, a, n, F64, bytes, host));
        break;
    case QR:
        need_gpu(cusolverDnXgeqrf_bufferSize(handle, params, n, n, F64, a, n, F64, values, F64,
                                             bytes, host));
        need_gpu(cusolverDnDorgqr_bufferSize(handle, (int)n, (int)n, (int)n, a, (int)n, values,
                                             &s->raw.orgqr_elements));
        break;
    case EIGH:
        need_gpu(cusolverDnXsyevd_bufferSize(handle, params, CUSOLVER_EIG_MODE_VECTOR, LOWER, n,
                                             F64, a, n, F64, values, F64, bytes, host));
        break;
    case SVD:
        need_gpu(cusolverDnXgesvd_bufferSize(handle, params, 'A', 'A', n, n, F64, a, n, F64, values,
                                             F64, s->raw.u, n, F64, s->raw.vh, n, F64, bytes,
                                             host));
        break;
    }
}

static void set_up_baseline(bench *b) {
    factor *s = b->state;
    s->raw.input = make_input(b, s->which == CHOLESKY);
    s->raw.a = gpu_alloc(matrix_bytes(b));
    s->raw.u = gpu_alloc(matrix_bytes(b));
    s->raw.vh = gpu_alloc(matrix_bytes(b));
    s->raw.values = gpu_alloc((size_t)b->size * sizeof(double)); /* or pivots, or tau */
    s->raw.info = gpu_alloc(sizeof(int));
    need_gpu(cusolverDnCreate(&s->raw.handle));
    need_gpu(cusolverDnSetStream(s->raw.handle, gpu_stream()));
    need_gpu(cusolverDnCreateParams(&s->raw.params));
    size_workspace(s, b->size);
    s->raw.work = gpu_alloc(s->raw.bytes + (size_t)(s->raw.orgqr_elements + 1) * sizeof(double));
    s->raw.host_work = bench_malloc(s->raw.host_bytes + 1);
}

static void set_up(bench *b) {
    factor *s = b->state;
    while (s->which < SVD && !strstr(b->row->name, routine_names[s->which])) s->which++;
    set_up_baseline(b);
    const int64_t shape[] = {b->size, b->size};
    nd_order order = strstr(b->row->name, "c-order") ? ND_ORDER_C : ND_ORDER_F;
    s->input = gpu_to_array(b, s->raw.input, 2, shape, order, 0);
    nd_array **matrices[] = {&s->a, &s->u, &s->vh};
    for (size_t i = 0; i < COUNT(matrices); i++)
        *matrices[i] = need_made(nd_empty_ex(b->rt, ND_F64, 2, shape, order, 0));
    s->values = need_made(nd_empty(b->rt, ND_F64, 1, shape));
    s->pivots = need_made(nd_empty(b->rt, ND_I64, 1, shape));
    s->info = need_made(nd_zeros(b->rt, ND_I32, 0, shape));
    int64_t calls = s->which == QR ? 2 : 1;
    b->expect = (struct bench_expectation){"calls.cuda:cusolver", calls, calls};
}

static nd_status factorise(const factor *s) {
    switch (s->which) {
    case LU: return nd_lapack_getrf(s->a, s->pivots, s->info);
    case CHOLESKY: return nd_lapack_potrf(s->a, s->info, 0);
    case QR: need_ok(nd_lapack_geqrf(s->a, s->values)); return nd_lapack_orgqr(s->a, s->values);
    case EIGH: return nd_lapack_syevd(s->a, s->values, s->info, 0);
    default: return nd_lapack_gesvd(s->a, s->values, s->u, s->vh, s->info);
    }
}

/* By the very call that the baseline makes, so that only the factorisations differ. */
static void put_back(const bench *b, const factor *s) {
    nd_access *access = need_made(nd_access_device(
        2, (nd_array *[]){s->a, s->input}, (nd_access_mode[]){ND_ACCESS_WRITE, ND_ACCESS_READ}));
    need_gpu(cudaMemcpyAsync(nd_access_data(access, 0), nd_access_data(access, 1), matrix_bytes(b),
                             cudaMemcpyDefault, nd_access_stream(access)));
    need_ok(nd_access_end(access));
}

static void ours(bench *b, int64_t calls) {
    factor *s = b->state;
    for (int64_t i = 0; i < calls; i++) {
        put_back(b, s);
        need_ok(factorise(s));
        nd_array *results[] = {s->a, s->u, s->vh};
        for (int j = 0; j < (s->which == SVD ? 3 : 1); j++) need_ok(nd_eval(results[j]));
    }
    need_ok(nd_sync(b->rt));
}

static void factorise_directly(const factor *s, int64_t n) {
    cusolverDnHandle_t handle = s->raw.handle;
    cusolverDnParams_t params = s->raw.params;
    void *a = s->raw.a, *values = s->raw.values, *work = s->raw.work, *host = s->raw.host_work;
    size_t bytes = s->raw.bytes, host_bytes = s->raw.host_bytes;
    int *info = s->raw.info;
    switch (s->which) {
    case LU:
        need_gpu(cusolverDnXgetrf(handle, params, n, n, F64, a, n, values, F64, work, bytes, host,
                                  host_bytes, info));
        break;
    case CHOLESKY:
        need_gpu(cusolverDnXpotrf(handle, params, LOWER, n, F64, a, n, F64, work, bytes, host,
                                  host_bytes, info));
        break;
    case QR:
        need_gpu(cusolverDnXgeqrf(handle, params, n, n, F64, a, n, F64, values, F64, work, bytes,
                                  host, host_bytes, info));
        need_gpu(cusolverDnDorgqr(handle, (int)n, (int)n, (int)n, a, (int)n, values, work,
                                  s->raw.orgqr_elements, info));
        break;
    case EIGH:
        need_gpu(cusolverDnXsyevd(handle, params, CUSOLVER_EIG_MODE_VECTOR, LOWER, n, F64, a, n,
                                  F64, values, F64, work, bytes, host, host_bytes, info));
        break;
    case SVD:
        need_gpu(cusolverDnXgesvd(handle, params, 'A', 'A', n, n, F64, a, n, F64, values, F64,
                                  s->raw.u, n, F64, s->raw.vh, n, F64, work, bytes, host,
                                  host_bytes, info));
        break;
    }
}

static void baseline(bench *b, int64_t calls) {
    factor *s = b->state;
    for (int64_t i = 0; i < calls; i++) {
        gpu_copy(s->raw.a, s->raw.input, matrix_bytes(b));
        factorise_directly(s, b->size);
    }
    gpu_wait();
}

static void check(bench *b) {
    factor *s = b->state;
    int theirs = -1, mine = -1;
    gpu_copy(&theirs, s->raw.info, sizeof theirs);
    gpu_wait();
    need_ok(nd_read(s->info, &mine, sizeof mine));
    if (mine != 0 || theirs != 0) bench_fail("info is %d, and the baseline's %d", mine, theirs);
    /* Vectors are unique only up to sign. */
    double error = s->which >= EIGH
                       ? gpu_array_error(s->values, s->raw.values)
                       : gpu_array_error(need_made(nd_copy_ex(s->a, ND_F64, ND_ORDER_F)), s->raw.a);
    bench_check_error(b, error, 1e-9);
}

static void tear_down(bench *b) {
    factor *s = b->state;
    void *memory[] = {s->raw.input,  s->raw.a,    s->raw.u,   s->raw.vh,
                      s->raw.values, s->raw.info, s->raw.work};
    for (size_t i = 0; i < COUNT(memory); i++) need_gpu(cudaFree(memory[i]));
    free(s->raw.host_work);
    need_gpu(cusolverDnDestroyParams(s->raw.params));
    need_gpu(cusolverDnDestroy(s->raw.handle));
}

static void set_up_whole_eigh(bench *b) {
    factor *s = b->state;
    s->which = EIGH;
    set_up_baseline(b);
    s->input = gpu_to_array(b, s->raw.input, 2, (int64_t[]){b->size, b->size}, ND_ORDER_C, 0);
    s->info = need_made(nd_zeros(b->rt, ND_I32, 0, &b->size));
    b->expect = BENCH_STAYS_ON_DEVICE;
}

static void whole_eigh(bench *b, int64_t calls) {
    factor *s = b->state;
    for (int64_t i = 0; i < calls; i++) {
        nd_release(s->values);
        nd_release(s->u);
        need_ok(nd_eigh(s->input, &s->values, &s->u));
        need_ok(nd_eval(s->values));
        need_ok(nd_eval(s->u));
    }
    need_ok(nd_sync(b->rt));
}

static void check_whole_eigh(bench *b) {
    const factor *s = b->state;
    check(b);
    double residual =
        grid_error(judge_hermitian_spectrum, &(grid_arrays){{s->input}, {s->values, s->u}});
    if (!(residual <= 1)) bench_fail("the residual is %g times the order times epsilon", residual);
}

static const bench_steps whole_eigh_steps = {
    sizeof(factor),       .set_up = set_up_whole_eigh, .ours = whole_eigh,
    .baseline = baseline, .check = check_whole_eigh,   .tear_down = tear_down};

static const bench_steps steps = {.state_size = sizeof(factor),
                                  .configure = configure,
                                  .set_up = set_up,
                                  .ours = ours,
                                  .baseline = baseline,
                                  .check = check,
                                  .tear_down = tear_down};

/* clang-format off */
#define FACTOR_ROWS(name, vendor)                                                          \
    {"factor/" name "-64", "copy + " vendor, 0.95, "cuda", &steps, 64, .dtype = ND_F64},     \
    {"factor/" name "-2048", "copy + " vendor, 0.95, "cuda", &steps, 2048, .dtype = ND_F64}, \
    {"factor-c-order/" name, "copy + " vendor, 0.90, "cuda", &steps, 2048, .dtype = ND_F64}

static const bench_case factor_cases[] = {
    FACTOR_ROWS("lu", "cusolverDnXgetrf"),
    FACTOR_ROWS("cholesky", "cusolverDnXpotrf"),
    FACTOR_ROWS("qr", "cusolverDnXgeqrf + Dorgqr"),
    FACTOR_ROWS("eigh", "cusolverDnXsyevd"),
    FACTOR_ROWS("svd", "cusolverDnXgesvd"),
    {"eigh-large", "copy + cusolverDnXsyevd", 0, "cuda", &whole_eigh_steps, 8192, .dtype = ND_F64},
};
/* clang-format on */
BENCH_CASES(factor_cases)
