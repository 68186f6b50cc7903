/* A batch spreads over the pool, and the library runs each matrix on one thread. A large matrix is
 * shared instead. OpenBLAS's own threads wait for each other by spinning, and cost more than they
 * gain up to orders of several hundred, so they get only what cannot be cut up for the pool. */
#include "threading.h"

#include "routines/lapack_form.h"

#include <math.h>
#include <nd/plugin/blas.h>

enum {
    CALL_NANOSECONDS = 100,
    SMALL_ELEMENTS = 64 * 64,
    MOST_SPREAD_BYTES = 64 << 20, /* of a matrix's operands, as each thread has a workspace */
    MOST_LOCKING_THREADS = 32,    /* more only contend for OpenBLAS's lock on its buffers */
    TALL_ASPECT = 8               /* past it, a factorisation is mostly its panels */
};

/* How a kind of routine behaves on one matrix, roughly. */
typedef struct profile {
    double flops_per_nanosecond; /* of one core, in f64 */
    double efficiency;           /* what each further thread adds */
    int least_order;             /* at which threads pay */
    bool suits_pool;
} profile;

static const profile product = {40, 0.8, 0, true}, other_blas = {40, 0.8, 0, false};
static const profile factorisation = {20, 0.4, 192, true}, other_step = {20, 0.3, 384, false};
static const profile spectrum = {5, 0.1, 224, false}, iteration = {5, 0.1, 400, false};

typedef struct estimate {
    const profile *kind;
    double flops;
} estimate;

static estimate estimate_of(const nd_call *call) {
    const nd_operand *operands = call->operands;
    double m = (double)operands[0].rows, n = (double)operands[0].columns, k = m < n ? m : n;
    double results = (double)operands[ND_BLAS_C].rows * (double)operands[ND_BLAS_C].columns;
    const profile *panels = m > TALL_ASPECT * n ? &other_blas : &factorisation;
    switch (call->routine) {
    case ND_BLAS_GEMM:
    case ND_BLAS_SYMM:
    case ND_BLAS_TRMM: /* these two do half as much, at half the speed */
    case ND_BLAS_TRSM: return (estimate){&product, 2 * results * n};
    case ND_BLAS_SYRK: return (estimate){&other_blas, results * n};
    case ND_BLAS_SYR2K: return (estimate){&other_blas, 2 * results * n};
    case ND_LAPACK_GETRS:
        return (estimate){&product, 3 * m * n * (double)operands[ND_GETRS_B].columns};
    case ND_LAPACK_POTRS:
        return (estimate){&product, 3 * m * n * (double)operands[ND_POTRS_B].columns};
    case ND_LAPACK_POTRF: return (estimate){&factorisation, m * n * k / 3};
    case ND_LAPACK_GETRF: return (estimate){panels, m * n * k};
    case ND_LAPACK_GEQRF:
    case ND_LAPACK_ORGQR: return (estimate){panels, 2 * m * n * k};
    case ND_LAPACK_GETRI: return (estimate){&other_step, 2 * m * n * k};
    case ND_LAPACK_ORMQR:
        return (estimate){&other_blas, 8 * k * (double)operands[ND_ORMQR_C].rows *
                                           (double)operands[ND_ORMQR_C].columns};
    case ND_LAPACK_SYEVD:
    case ND_LAPACK_GESVD: return (estimate){&spectrum, m * n * (2 * k + 200)};
    case ND_LAPACK_GEEV: return (estimate){&iteration, m * n * (20 * k + 500)};
    default: return (estimate){&other_blas, 0};
    }
}

static double bytes_of(const nd_call *call) {
    double elements = 0;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        elements += (double)call->operands[i].rows * (double)call->operands[i].columns;
    return elements * (double)nd_element_bytes(&call->operands[0]);
}

static double nanoseconds_of(const nd_call *call, estimate work, double bytes) {
    nd_dtype dtype = call->operands[0].dtype;
    double weight = dtype == ND_C128 ? 4 : dtype == ND_C64 ? 2 : dtype == ND_F64 ? 1 : 0.5;
    return CALL_NANOSECONDS + bytes / ND_BYTES_PER_NANOSECOND +
           weight * work.flops / work.kind->flops_per_nanosecond;
}

/* A single sum has no independent parts, and neither has a symmetric matrix times a vector. */
static bool can_be_cut(const nd_call *call) {
    const nd_operand *c = &call->operands[ND_BLAS_C];
    if (call->routine == ND_BLAS_GEMM) return c->rows > 1 || c->columns > 1;
    return call->routine != ND_BLAS_SYMM || (c->rows > 1 && c->columns > 1);
}

/* The threads that one matrix could use, if it had the machine to itself. */
static nd_threading share_matrix(const nd_host_library *library, const nd_call *call,
                                 const profile *kind, double nanoseconds, double bytes) {
    nd_threading alone = {1, 1, 1, false};
    const nd_operand *a = &call->operands[0];
    if (bytes <= 2.0 * SMALL_ELEMENTS * (double)nd_element_bytes(a)) return alone;
    bool is_openblas = library->vendor->kind == ND_VENDOR_OPENBLAS;
    double least = is_openblas ? kind->least_order : 0;
    if ((double)a->rows * (double)a->columns < least * least) return alone;
    int deserved = nd_thread_pool_deserved(library->pool, nanoseconds * kind->efficiency);
    if (deserved == 1 && nd_thread_pool_limit(library->pool) > 1) return alone;
    int allowed = nd_vendor_threads(library->vendor, library->threads);
    if (is_openblas && kind->suits_pool && can_be_cut(call) && allowed <= library->batch_threads)
        alone.matrix = (int16_t)nd_smaller(deserved, allowed);
    else
        alone.library = (int16_t)allowed;
    return alone;
}

static double duration(int64_t batch, nd_threading threading, const profile *kind) {
    int helpers = threading.matrix * threading.library - 1;
    return ceil((double)batch / threading.batch) / (1 + helpers * kind->efficiency);
}

nd_threading nd_threading_choose(const nd_host_library *library, const nd_call *call) {
    estimate work = estimate_of(call);
    double bytes = bytes_of(call), nanoseconds = nanoseconds_of(call, work, bytes);
    if (nd_thread_pool_is_brief(nanoseconds * (double)call->batch))
        return (nd_threading){1, 1, 1, true};
    nd_threading in_turn = share_matrix(library, call, work.kind, nanoseconds, bytes);
    if (call->batch == 1 || bytes > MOST_SPREAD_BYTES) return in_turn;

    int64_t most = library->batch_threads;
    if (library->vendor->kind == ND_VENDOR_OPENBLAS) most = nd_smaller(most, MOST_LOCKING_THREADS);
    int deserved = nd_thread_pool_deserved(library->pool, nanoseconds * (double)call->batch);
    nd_threading spread = {(int16_t)nd_smaller(nd_smaller(deserved, most), call->batch), 1, 1,
                           false};
    spread.matrix = (int16_t)nd_smaller(in_turn.matrix, most / spread.batch);
    return duration(call->batch, spread, work.kind) < duration(call->batch, in_turn, work.kind)
               ? spread
               : in_turn;
}
