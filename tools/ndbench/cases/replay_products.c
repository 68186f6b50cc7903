/* A recording of products by cuBLAS, each of the last one's result. Small ones show the cost of a
 * launch, and large ones that a captured graph has the whole GPU. */
#include "gpu.h"

enum { STEPS = 20 };

typedef struct products {
    nd_array *factor, *arrays[2], *scale, *zero;
    nd_recording *recording;
    double *raw_factor, *raw[2], alpha;
    cudaGraphExec_t graph;
} products;

static void configure(bench *b) { bench_set(b, "cuda.blas=cublas"); }

/* The first step reads the factor, so every replay gives the same result. */
static nd_status take_steps(void *user) {
    const products *p = user;
    for (int step = 0; step < STEPS; step++)
        need_ok(nd_blas_gemm(ND_BLAS_PLAIN, ND_BLAS_PLAIN, p->scale, p->factor,
                             step ? p->arrays[step % 2] : p->factor, p->zero,
                             p->arrays[1 - step % 2]));
    return ND_OK;
}

static void take_steps_directly(const products *p, int n) {
    const double zero = 0;
    for (int step = 0; step < STEPS; step++)
        need_gpu(cublasDgemm(gpu_cublas(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &p->alpha,
                             p->raw_factor, n, step ? p->raw[step % 2] : p->raw_factor, n, &zero,
                             p->raw[1 - step % 2], n));
}

static void set_up(bench *b) {
    products *p = b->state;
    const int64_t shape[] = {b->size, b->size};
    p->alpha = 0.25;
    p->scale = need_made(nd_scalar(b->rt, p->alpha));
    p->zero = need_made(nd_scalar(b->rt, 0));
    p->raw_factor = gpu_random(ND_F64, b->size * b->size, 1);
    p->factor = gpu_to_array(b, p->raw_factor, 2, shape, ND_ORDER_F, 0);
    for (int i = 0; i < 2; i++) {
        p->raw[i] = gpu_random(ND_F64, b->size * b->size, 2);
        p->arrays[i] = gpu_to_array(b, p->raw[i], 2, shape, ND_ORDER_F, 0);
    }
    p->recording = need_made(nd_record(b->rt, take_steps, p));
    b->expect = (struct bench_expectation){"graphs.launched", 1, 1};

    cudaGraph_t graph;
    take_steps_directly(p, (int)b->size);
    need_gpu(cudaStreamBeginCapture(gpu_stream(), cudaStreamCaptureModeRelaxed));
    take_steps_directly(p, (int)b->size);
    need_gpu(cudaStreamEndCapture(gpu_stream(), &graph));
    need_gpu(cudaGraphInstantiateWithFlags(&p->graph, graph, 0));
    need_gpu(cudaGraphDestroy(graph));
}

static void ours(bench *b, int64_t calls) {
    for (int64_t i = 0; i < calls; i++) need_ok(nd_replay(((products *)b->state)->recording));
    need_ok(nd_sync(b->rt));
}

static void baseline(bench *b, int64_t calls) {
    for (int64_t i = 0; i < calls; i++)
        need_gpu(cudaGraphLaunch(((products *)b->state)->graph, gpu_stream()));
    gpu_wait();
}

static void check(bench *b) {
    products *p = b->state;
    need_ok(nd_assign(p->arrays[0], p->zero));
    ours(b, 1);
    bench_check_error(b, gpu_array_error(p->arrays[0], p->raw[0]), 1e-10);
}

static void tear_down(bench *b) {
    products *p = b->state;
    nd_recording_release(p->recording);
    need_gpu(cudaGraphExecDestroy(p->graph));
    need_gpu(cudaFree(p->raw_factor));
    for (int i = 0; i < 2; i++) need_gpu(cudaFree(p->raw[i]));
}

static const bench_steps steps = {.state_size = sizeof(products),
                                  .configure = configure,
                                  .set_up = set_up,
                                  .ours = ours,
                                  .baseline = baseline,
                                  .check = check,
                                  .tear_down = tear_down};

static const bench_case replay_product_cases[] = {
    {"replay/small-products", "the same cublasDgemm calls, captured", 0.9, "cuda", &steps, 16,
     .dtype = ND_F64},
    {"replay/large-products", "the same cublasDgemm calls, captured", 0.95, "cuda", &steps, 2048,
     .dtype = ND_F64},
};
BENCH_CASES(replay_product_cases)
