/* Work on batches, as users write it. What memory bounds is set against a copy of as many bytes.
 * The rest is set against the same calls on the vendor's libraries alone. Where those are slow they
 * get a share of the batch, which the report gives, and their time is scaled to the whole. Every
 * GPU case moves more than the L2 cache holds, but for the narrow SVD and the MMSE detection. */
#include "workloads.h"

#ifdef BENCH_CUDA
#include "gpu.h"
#endif

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double least_share_seconds = 0.03, wanted_share_seconds = 0.1;
enum { FIRST_SHARE = 64, CHECKED_ELEMENTS = 1 << 16 };

typedef struct workload_case {
    bench_case row;
    const workload *work;
    int64_t rows, columns;
    double tolerance;
} workload_case;

typedef struct state {
    work_arrays ours, vendors;
    nd_runtime *vendor_runtime;
    int64_t vendor_count;
    const workload *baseline_work; /* if it is not the case's own */
    char *copy;                    /* the source, then the target */
    size_t copied_bytes;
} state;

static const workload_case *case_of(const bench *b) { return (const workload_case *)b->row; }

/* Evaluates the arrays, and keeps them beyond the scope. */
static void keep_all(nd_array **arrays, size_t count) {
    for (size_t i = 0; i < count && arrays[i]; i++) need_ok(nd_eval(nd_keep(arrays[i])));
}

static void release_all(nd_array **arrays, size_t count) {
    for (size_t i = 0; i < count; i++) {
        nd_release(arrays[i]);
        arrays[i] = NULL;
    }
}

static void make_inputs(const bench *b, nd_runtime *rt, int64_t count, work_arrays *arrays) {
    const workload_case *own = case_of(b);
    release_all(arrays->batches, MOST_BATCHES);
    release_all(arrays->constants, MOST_CONSTANTS);
    nd_error_clear();
    need_ok(nd_scope_begin(rt));
    own->work->make_inputs(rt, (work_shape){b->row->dtype, count, own->rows, own->columns}, arrays);
    need_ok(nd_error_code());
    keep_all(arrays->batches, MOST_BATCHES);
    keep_all(arrays->constants, MOST_CONSTANTS);
    need_ok(nd_scope_end(rt));
    need_ok(nd_sync(rt));
}

/* Returns the seconds that the calls took. */
static double repeat(const bench *b, nd_runtime *rt, work_arrays *arrays, int64_t calls) {
    const workload *other = ((const state *)b->state)->baseline_work;
    const workload *work = rt != b->rt && other ? other : case_of(b)->work;
    double start = seconds_now();
    for (int64_t i = 0; i < calls; i++) {
        release_all(arrays->results, MOST_RESULTS);
        need_ok(nd_scope_begin(rt));
        work->compute(arrays);
        need_ok(nd_error_code());
        keep_all(arrays->results, MOST_RESULTS);
        need_ok(nd_scope_end(rt));
    }
    need_ok(nd_sync(rt));
    return seconds_now() - start;
}

static void ours(bench *b, int64_t calls) { repeat(b, b->rt, &((state *)b->state)->ours, calls); }

static size_t bytes_of(const nd_array *array) {
    return array ? (size_t)nd_array_size(array) * nd_dtype_size(nd_array_dtype(array)) : 0;
}

/* The share grows until it keeps the device busy for a while, so that scaling its time is fair. */
static void set_up_vendor(bench *b) {
    state *s = b->state;
    make_inputs(b, b->rt, b->size, &s->ours);
    if (b->without_baseline) return;
    s->vendor_runtime = bench_open_vendor(b);
    s->vendor_count = b->size / FIRST_SHARE + 2;
    for (;;) {
        make_inputs(b, s->vendor_runtime, s->vendor_count, &s->vendors);
        repeat(b, s->vendor_runtime, &s->vendors, 1);
        double seconds = repeat(b, s->vendor_runtime, &s->vendors, 1);
        if (s->vendor_count == b->size || seconds >= least_share_seconds) break;
        s->vendor_count = (int64_t)fmin((double)b->size,
                                        (double)s->vendor_count * wanted_share_seconds / seconds);
    }
    bench_figure(b, "baseline_share", (double)s->vendor_count / (double)b->size);
}

static void vendor(bench *b, int64_t calls) {
    state *s = b->state;
    b->own_seconds = repeat(b, s->vendor_runtime, &s->vendors, calls) * (double)b->size /
                     (double)s->vendor_count;
}

/* Brings the arrays, from `first` on along their first axes, to another runtime, in double
 * precision. */
static void move_all(nd_array *const *arrays, size_t count, int64_t first, nd_runtime *rt,
                     nd_array **moved) {
    for (size_t i = 0; i < count && arrays[i]; i++) {
        nd_array *part = need_made(nd_slice(arrays[i], 0, first, INT64_MAX, 1));
        nd_dtype dtype = nd_array_dtype(part);
        void *values = bench_malloc(bytes_of(part));
        need_ok(nd_read(part, values, bytes_of(part)));
        nd_array *there =
            nd_from_host(rt, dtype, nd_array_rank(part), nd_array_shape(part), values);
        moved[i] = need_made(nd_astype(there, dtype == ND_C64 ? ND_C128 : ND_F64));
        free(values);
        nd_release(there);
        nd_release(part);
    }
}

/* The end of the batch is judged on the CPU, by its BLAS and LAPACK. */
static void check(bench *b) {
    const work_arrays *all = &((state *)b->state)->ours;
    const workload *work = case_of(b)->work;
    int64_t count = nd_array_shape(all->batches[0])[0];
    int64_t checked = 1 + CHECKED_ELEMENTS / (nd_array_size(all->batches[0]) / count);
    int64_t first = checked < count ? count - checked : 0;
    bench_figure(b, "peak_live_bytes", (double)bench_memory_counters(b, 0).peak_live);
    static const char *const settings[] = {"runtime.backend=cpu", "cpu.blas=cblas",
                                           "cpu.lapack=lapacke"};
    nd_runtime *rt = bench_open_other(b, settings, COUNT(settings));
    work_arrays got = {0};
    move_all(all->batches, MOST_BATCHES, first, rt, got.batches);
    move_all(all->constants, MOST_CONSTANTS, 0, rt, got.constants);
    move_all(all->results, MOST_RESULTS, first, rt, got.results);
    double error = 0;
    if (work->judge) {
        error = work->judge(&got);
    } else {
        work_arrays wanted = got;
        work->compute(&wanted);
        for (int i = 0; i < MOST_RESULTS && got.results[i]; i++)
            error += work_difference(got.results[i], wanted.results[i]);
    }
    nd_close(rt);
    bench_check_error(b, error, case_of(b)->tolerance);
}

static void tear_down(bench *b) {
    const state *s = b->state;
    nd_close(s->vendor_runtime);
#ifdef BENCH_CUDA
    if (s->copy) need_gpu(cudaFree(s->copy));
#endif
}

#define STEPS(prepare, against)                                                                    \
    {                                                                                              \
        .state_size = sizeof(state), .set_up = (prepare), .ours = ours, .baseline = (against),     \
        .check = check, .tear_down = tear_down, .baseline_is_optional = true                       \
    }

static const bench_steps against_vendor = STEPS(set_up_vendor, vendor);

#ifdef BENCH_CUDA
static void set_up_copy(bench *b) {
    state *s = b->state;
    make_inputs(b, b->rt, b->size, &s->ours);
    if (b->without_baseline) return;
    ours(b, 1);
    size_t moved = bytes_of(s->ours.results[0]);
    for (int i = 0; i < MOST_BATCHES; i++) moved += bytes_of(s->ours.batches[i]);
    s->copied_bytes = moved / 2 / 256 * 256;
    s->copy = gpu_random(ND_F32, (int64_t)(2 * s->copied_bytes / sizeof(float)), 3);
}

static void copy(bench *b, int64_t calls) {
    const state *s = b->state;
    for (int64_t i = 0; i < calls; i++)
        gpu_copy(s->copy + s->copied_bytes, s->copy, s->copied_bytes);
    gpu_wait();
}

static void set_up_argmin(bench *b) {
    ((state *)b->state)->baseline_work = &argmin_work;
    set_up_vendor(b);
}

static const bench_steps against_copy = STEPS(set_up_copy, copy);
static const bench_steps against_argmin = STEPS(set_up_argmin, vendor);
#endif

#define STREAMED(name, target, count)                                                              \
    {                                                                                              \
        name, "a device-to-device copy of as many bytes", target, "cuda", &against_copy, count,    \
            .dtype = ND_F32                                                                        \
    }
#define SOLVED(name, count, type)                                                                  \
    {                                                                                              \
        name, "the same calls on cuBLAS and cuSOLVER alone, scaled from a share of the batch", 0,  \
            "cuda", &against_vendor, count, .dtype = (type)                                        \
    }
#define ON_CPU(name, count, type)                                                                  \
    {                                                                                              \
        name, "the same calls on the host's BLAS and LAPACK alone", 0, "cpu", &against_vendor,     \
            count, .dtype = (type)                                                                 \
    }

static const workload_case cases[] = {
#ifdef BENCH_CUDA
    {STREAMED("products/3", 0.7, 1 << 20), &product_work, 3, 3, 1e-6},
    {STREAMED("products/6", 0.7, 1 << 20), &product_work, 6, 6, 1e-6},
    {STREAMED("softmax/wide", 0, 8192), &softmax_work, 1, 4096, 1e-6},
    {STREAMED("softmax/narrow", 0, 1 << 20), &softmax_work, 1, 32, 1e-6},
    {STREAMED("cumsum", 0, 1 << 25), &cumsum_work, 1, 1, 1e-5},
    {STREAMED("fft/fft", 0, 4096), &fft_work, 1, 4096, 1e-6},
    {STREAMED("fft/rfft", 0, 32768), &rfft_work, 1, 1000, 1e-6},
    {STREAMED("fft/irfft", 0, 8192), &irfft_work, 1, 2049, 1e-6},
    {STREAMED("fft/ifft2", 0, 16), &ifft2_work, 1024, 1024, 1e-6},
    {STREAMED("sort/long", 0, 4), &sort_work, 1, 1 << 22, 0},
    {STREAMED("sort/one", 0, 1 << 24), &sort_work, 1, 0, 0},
    {STREAMED("sort/rows", 0, 16384), &sort_work, 1, 1000, 0},
    {STREAMED("sort/indices", 0, 1 << 24), &argsort_work, 1, 0, 0},
    {STREAMED("topk/one", 0, 1 << 24), &topk_work, 100, 0, 0},
    {STREAMED("topk/rows", 0, 512), &topk_work, 10, 50000, 0},
    {STREAMED("scatter-add/few", 0, 1 << 24), &scatter_add_work, 16, 1, 1e-6},
    {STREAMED("scatter-add/many", 0, 1 << 24), &scatter_add_work, 1 << 20, 1, 1e-6},
    {STREAMED("scatter-add/rows", 0, 1 << 20), &scatter_add_work, 256, 32, 1e-6},
    {SOLVED("kalman", 1 << 20, ND_F32), &kalman_work, 6, 3, 1e-4},
    {SOLVED("mmse", 4096, ND_C64), &mmse_work, 64, 16, 1e-5},
    {{"nearest", "nd_argmin of fused squared distances, scaled from a share of the queries", 0,
      "cuda", &against_argmin, 100000, .dtype = ND_F32},
     &nearest_work,
     100000,
     3,
     1e-6},
    {SOLVED("shapes/svd-60x3", 1000, ND_F32), &svd_work, 60, 3, 1e-5},
    {SOLVED("shapes/svd-900x100", 300, ND_F32), &svd_work, 900, 100, 1e-4},
    {SOLVED("shapes/qr-256x32", 10000, ND_F32), &qr_work, 256, 32, 1e-5},
    {SOLVED("shapes/eigh-512", 640, ND_F32), &eigh_work, 512, 512, 1e-3},
    {SOLVED("shapes/eigh-1024", 60, ND_F32), &eigh_work, 1024, 1024, 1e-3},
#endif
    {ON_CPU("cpu-kalman/f32", 10000, ND_F32), &kalman_work, 6, 3, 1e-4},
    {ON_CPU("cpu-kalman/f64", 10000, ND_F64), &kalman_work, 6, 3, 1e-12},
};

__attribute__((constructor)) static void add_cases(void) {
    for (size_t i = 0; i < COUNT(cases); i++) bench_add_cases(&cases[i].row, 1);
}
