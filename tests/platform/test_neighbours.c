/* ndrt beside a host's own CUDA code, on a real GPU. */
#include "host.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define CUDA "[runtime]\nbackend = cuda\n"
#define VENDORS CUDA "[cuda]\nblas = cublas\nlapack = cusolver\n"
#define require_cuda(call) assert_int_equal(call, cudaSuccess)

enum { ORDER = 160 }; /* too large for fastsolve's products */

static nd_runtime *rt;
static nd_array *matrix; /* the identity plus ones */
static char failure[2048];

static nd_status check_sum(nd_array *array, double expected) {
    double sum = 0;
    nd_status status = nd_item(nd_sum(array), &sum);
    if (status != ND_OK || fabs(sum - expected) <= 1e-9 * expected) return status;
    return nd_error_set(ND_ERROR_DEVICE, "a wrong sum");
}

static nd_status open_runtime(void) {
    static double values[ORDER][ORDER];
    for (int i = 0; i < ORDER * ORDER; i++)
        values[i / ORDER][i % ORDER] = 1 + (i % (ORDER + 1) == 0);
    rt = open_text(VENDORS, NULL);
    matrix = nd_from_host(rt, ND_F64, 2, (int64_t[]){ORDER, ORDER}, values);
    return nd_sync(matrix ? rt : NULL);
}

static nd_status multiply(void) {
    return check_sum(nd_matmul(matrix, matrix), ORDER * (ORDER + 1.0) * (ORDER + 1));
}

static nd_status invert(void) { return check_sum(nd_inv(matrix), ORDER / (ORDER + 1.0)); }

static nd_status find_eigenvalues(void) { return check_sum(nd_eigvalsh(matrix), 2 * ORDER); }

static nd_status allocate_and_free(void) {
    nd_array *large = nd_ones(rt, ND_F64, 1, (int64_t[]){1 << 23});
    nd_status status = nd_eval(large);
    if (status == ND_OK) status = nd_move(large, ND_HOST);
    nd_release(large);
    if (status == ND_OK) status = nd_sync(rt);
    return status == ND_OK ? nd_memory_trim(rt, 0, 0) : status;
}

typedef enum step_kind { OWN_KERNELS, PRODUCT, SOLVE } step_kind;

typedef struct iteration {
    nd_array *x;
    step_kind kind;
} iteration;

/* Each kind takes a vector of equal elements c to one of c + 1. */
static nd_status step(void *user) {
    const iteration *self = user;
    nd_array *row_sum = nd_scalar(rt, ORDER + 1);
    nd_array *same = self->kind == PRODUCT ? nd_div(nd_matmul(matrix, self->x), row_sum)
                     : self->kind == SOLVE ? nd_mul(nd_solve(matrix, self->x), row_sum)
                                           : nd_mean(self->x);
    return nd_assign(self->x, nd_add(same, nd_scalar(rt, 1)));
}

static nd_status record_and_replay(step_kind kind) {
    iteration self = {nd_ones(rt, ND_F64, 1, (int64_t[]){ORDER}), kind};
    nd_status status = nd_eval(self.x);
    nd_recording *recording = nd_record(rt, step, &self);
    for (int i = 0; i < 2 && status == ND_OK; i++) status = nd_replay(recording);
    nd_recording_release(recording);
    return status == ND_OK ? check_sum(self.x, 4 * ORDER) : status;
}

static nd_status replay(void) { return record_and_replay(PRODUCT); }

static nd_status close_runtime(void) {
    nd_close(rt);
    return ND_OK;
}

typedef struct action {
    const char *name;
    nd_status (*run)(void);
} action;

static void act(void *shared, int index) {
    (void)index;
    const action *self = shared;
    snprintf(failure, sizeof failure, "%s", self->run() == ND_OK ? "" : nd_error_message());
}

static void first_calls_work_while_another_thread_captures(void **state) {
    (void)state;
    action actions[] = {{"open", open_runtime},
                        {"matmul", multiply},
                        {"inv", invert},
                        {"eigvalsh", find_eigenvalues},
                        {"allocating", allocate_and_free},
                        {"replay", replay},
                        {"close", close_runtime},
                        {"open again", open_runtime},
                        {"inv again", invert},
                        {"matmul again", multiply},
                        {"close again", close_runtime}};
    cudaStream_t stream = NULL;
    void *memory = NULL;
    require_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    require_cuda(cudaMalloc(&memory, 256));
    int broken = 0;
    for (action *each = actions; each < actions + COUNT(actions); each++) {
        cudaGraph_t graph = NULL;
        require_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        require_cuda(cudaMemsetAsync(memory, 0, 256, stream));
        run_threads(1, act, each);
        cudaError_t ended = cudaStreamEndCapture(stream, &graph);
        if (graph) require_cuda(cudaGraphDestroy(graph));
        if (ended == cudaSuccess && !failure[0]) continue;
        print_error("%s: the capture gave %d; ndrt said '%s'\n", each->name, (int)ended, failure);
        broken++;
    }
    require_cuda(cudaFree(memory));
    require_cuda(cudaStreamDestroy(stream));
    assert_int_equal(broken, 0);
}

static atomic_int synchronised, refused;
static atomic_bool finished;

static void *keep_synchronising(void *unused) {
    for (; !finished; synchronised++) refused += cudaDeviceSynchronize() != cudaSuccess;
    return unused;
}

static void first_replays_work_while_another_thread_synchronises(void **state) {
    (void)state;
    enum { ROUNDS = 50 };
    require_ok(open_runtime());
    for (step_kind kind = OWN_KERNELS; kind <= SOLVE; kind++) require_ok(record_and_replay(kind));
    pthread_t thread;
    require(pthread_create(&thread, NULL, keep_synchronising, NULL) == 0);
    nd_status status = ND_OK;
    for (int i = 0; i < ROUNDS && status == ND_OK; i++)
        status = record_and_replay((step_kind)(i % 3));
    finished = true;
    require(pthread_join(thread, NULL) == 0);
    require_ok(status);
    require(synchronised > 0);
    assert_int_equal(refused, 0);
    assert_int_equal(counter(rt, "graphs.launched"), 2 * (ROUNDS + 3));
    nd_close(rt);
}

static nd_status square_only(void *product) {
    return nd_blas_gemm(ND_BLAS_PLAIN, ND_BLAS_PLAIN, nd_scalar(rt, 1), matrix, matrix,
                        nd_scalar(rt, 0), product);
}

/* With nothing but a library call in it, a recording has a graph only if it was captured. */
static void library_calls_are_captured(void **state) {
    (void)state;
    int version = 0;
    require_cuda(cudaDriverGetVersion(&version));
    if (version < 12050) skip();
    require_ok(open_runtime());
    nd_array *product = nd_empty(rt, ND_F64, 2, (int64_t[]){ORDER, ORDER});
    nd_recording *recording = nd_record(rt, square_only, product);
    require_ok(nd_assign(product, nd_scalar(rt, 0)));
    require_ok(nd_replay(recording));
    assert_int_equal(counter(rt, "graphs.launched"), 1);
    require_ok(check_sum(product, ORDER * (ORDER + 1.0) * (ORDER + 1)));
    nd_recording_release(recording);
    nd_close(rt);
}

/* With one GPU, an id that the runtime lacks takes the path that GPU 0 takes on a larger machine.
 */
static void managed_memory_is_taken_whatever_gpu_it_names(void **state) {
    (void)state;
    int count = 0;
    double *values = NULL;
    require_cuda(cudaGetDeviceCount(&count));
    require_cuda(cudaMallocManaged((void **)&values, 3 * sizeof *values, cudaMemAttachGlobal));
    for (int i = 0; i < 3; i++) values[i] = i + 1;
    rt = open_text(count > 1 ? CUDA "[cuda]\ndevices = 1" : CUDA, NULL);
    vector_tensor tensor;
    nd_array *array = import_doubles(rt, &tensor, values, 3, DL_CUDA_MANAGED, count > 1 ? 0 : 1);
    require_ok(nd_assign(array, nd_mul(array, array)));
    require_ok(check_sum(array, 14));
    nd_close(rt);
    require(values[2] == 9);
    require_cuda(cudaFree(values));
}

int main(void) {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
        fprintf(stderr, "there is no GPU\n");
        return getenv("ND_TEST_REQUIRE_GPU") ? EXIT_FAILURE : EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_calls_work_while_another_thread_captures),
        cmocka_unit_test(first_replays_work_while_another_thread_synchronises),
        cmocka_unit_test(library_calls_are_captured),
        cmocka_unit_test(managed_memory_is_taken_whatever_gpu_it_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
