#include "first_calls.h"

#include "data.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static nd_array *chain(const nd_array *x) { return nd_add(nd_tanh(nd_mul(x, x)), nd_exp(x)); }
static nd_array *row_sums(const nd_array *x) { return nd_sum_ex(nd_sin(x), 1, (int[]){-1}, false); }
static nd_array *softmax(const nd_array *x) { return nd_softmax_ex(x, 1, (int[]){-1}); }
static nd_array *transposed(const nd_array *x) { return nd_sub(nd_matrix_transpose(x), x); }
static nd_array *square(const nd_array *x) { return nd_matmul(x, x); }
static nd_array *solve(const nd_array *x) { return nd_solve(x, x); }
static nd_array *fit(const nd_array *x) { return nd_lstsq(x, x); }

static nd_array *take(const nd_array *x) {
    return nd_take(x, nd_argmin_ex(x, 1, (int[]){0}, false), 0);
}

static nd_array *qr(const nd_array *x) {
    nd_array *q = NULL, *r = NULL;
    need_ok(nd_qr(x, &q, &r));
    return q;
}

static nd_array *eigh(const nd_array *x) {
    nd_array *values = NULL, *vectors = NULL;
    need_ok(nd_eigh(x, &values, &vectors));
    return vectors;
}

static nd_array *svd(const nd_array *x) {
    nd_array *u = NULL, *s = NULL, *vh = NULL;
    need_ok(nd_svd(x, &u, &s, &vh));
    return u;
}

/* Its input is a batch of positive definite matrices. */
typedef struct first_call {
    first_call_list list;
    nd_dtype dtype;
    const char *name;
    nd_array *(*make)(const nd_array *x);
    int64_t batch, order;
} first_call;

/* clang-format off */
static const first_call calls[] = {
    {FIRST_CHAINS,  ND_F32,  "chain_seconds",      chain,       1,    1024},
    {FIRST_CHAINS,  ND_F64,  "row_sums_seconds",   row_sums,    1,    1024},
    {FIRST_CHAINS,  ND_F32,  "std_seconds",        nd_std,      1,    1024},
    {FIRST_CHAINS,  ND_F32,  "softmax_seconds",    softmax,     1,    1024},
    {FIRST_CHAINS,  ND_C64,  "cumsum_seconds",     nd_cumsum,   1,    1024},
    {FIRST_CHAINS,  ND_F32,  "take_seconds",       take,        1,    1024},
    {FIRST_CHAINS,  ND_F16,  "transposed_seconds", transposed,  1,    1024},
    {FIRST_SMALL,   ND_F32,  "solve_seconds",      solve,       1024, 4},
    {FIRST_SMALL,   ND_F64,  "inv_seconds",        nd_inv,      256,  32},
    {FIRST_SMALL,   ND_F32,  "cholesky_seconds",   nd_cholesky, 256,  16},
    {FIRST_SMALL,   ND_F64,  "qr_seconds",         qr,          256,  24},
    {FIRST_SMALL,   ND_F32,  "eigh_seconds",       eigh,        256,  8},
    {FIRST_SMALL,   ND_F64,  "svd_seconds",        svd,         256,  32},
    {FIRST_SMALL,   ND_F32,  "lstsq_seconds",      fit,         256,  16},
    {FIRST_LARGE,   ND_F32,  "matmul_seconds",     square,      1,    512},
    {FIRST_LARGE,   ND_F64,  "matmul_f64_seconds", square,      1,    512},
    {FIRST_LARGE,   ND_BF16, "matmul_bf16_seconds", square,     1,    512},
    {FIRST_LARGE,   ND_F64,  "solve_seconds",      solve,       1,    256},
    {FIRST_LARGE,   ND_F32,  "cholesky_seconds",   nd_cholesky, 1,    256},
    {FIRST_LARGE,   ND_F64,  "qr_seconds",         qr,          1,    256},
    {FIRST_LARGE,   ND_F32,  "eigh_seconds",       eigh,        1,    128},
    {FIRST_LARGE,   ND_F64,  "svd_seconds",        svd,         1,    96},
    {FIRST_LARGE,   ND_F32,  "batch_inv_seconds",  nd_inv,      64,   64},
    {FIRST_COMPLEX, ND_C64,  "matmul_seconds",     square,      1,    512},
    {FIRST_COMPLEX, ND_C128, "solve_seconds",      solve,       1,    256},
    {FIRST_COMPLEX, ND_C64,  "cholesky_seconds",   nd_cholesky, 256,  8},
    {FIRST_COMPLEX, ND_C128, "qr_seconds",         qr,          1,    128},
    {FIRST_COMPLEX, ND_C64,  "eigh_seconds",       eigh,        64,   16},
    {FIRST_COMPLEX, ND_C128, "svd_seconds",        svd,         1,    64},
};
/* clang-format on */

static const first_call *find(first_call_list list, int index) {
    for (const first_call *call = calls; call < calls + COUNT(calls); call++)
        if (call->list == list && index-- == 0) return call;
    return NULL;
}

const char *first_call_name(first_call_list list, int index) {
    const first_call *call = find(list, index);
    return call ? call->name : NULL;
}

static nd_runtime *rt, *host;

typedef struct host_data {
    void *data;
    size_t bytes;
} host_data;

static host_data read_back(nd_array *array) {
    host_data copy = {.bytes = (size_t)nd_array_size(need_made(array)) *
                               nd_dtype_size(nd_array_dtype(array))};
    copy.data = bench_malloc(copy.bytes);
    need_ok(nd_read(array, copy.data, copy.bytes));
    return copy;
}

/* On the CPU, so that making it uses no kernel of the GPU's. */
static host_data make_input(const first_call *call, const int64_t *shape) {
    int64_t count = call->batch * call->order * call->order;
    double *values = bench_malloc((size_t)count * sizeof *values);
    data_fill(values, ND_F64, count, 1);
    need_ok(nd_scope_begin(host));
    nd_array *x = nd_from_host(host, ND_F64, 3, shape, values);
    x = nd_div(nd_add(x, nd_matrix_transpose(x)), nd_scalar(host, 2.0 * (double)call->order));
    host_data input =
        read_back(nd_astype(nd_add(x, nd_eye(host, ND_F64, call->order)), call->dtype));
    need_ok(nd_scope_end(host));
    free(values);
    return input;
}

static double time_call(const first_call *call, host_data *result) {
    const int64_t shape[] = {call->batch, call->order, call->order};
    int skipped = call->batch == 1;
    host_data input = make_input(call, shape);
    need_ok(nd_scope_begin(rt));
    double start = seconds_now();
    *result = read_back(
        call->make(nd_from_host(rt, call->dtype, 3 - skipped, shape + skipped, input.data)));
    double seconds = seconds_now() - start;
    need_ok(nd_scope_end(rt));
    free(input.data);
    return seconds;
}

static void wait_for_compiler(void) {
    for (int64_t compiling = 1; compiling > 0; usleep(1000))
        need_ok(nd_counter(rt, "kernels.compiling", &compiling));
}

double first_call_perform(guest_request request) {
    static host_data first_results[COUNT(calls)];
    if (!rt) {
        host = need_made(
            nd_open_with(&(nd_open_options){.size = sizeof(nd_open_options),
                                            .overrides = (const char *[]){"runtime.backend=cpu"},
                                            .override_count = 1}));
        rt = need_made(nd_open(NULL));
        need_ok(nd_warm_up(rt));
    }
    const first_call *call = find((first_call_list)request.first_calls, request.size);
    host_data *first = &first_results[call - calls], result;
    if (request.calls == 0) wait_for_compiler();
    double seconds = time_call(call, &result);
    bool is_same = first->data && memcmp(first->data, result.data, result.bytes) == 0;
    if (first->data)
        free(result.data);
    else
        *first = result;
    return request.calls == 0 ? is_same : seconds;
}
