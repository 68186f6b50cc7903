/* QR, least squares, eigh and the SVD, for one instruction set and dtype, and the calls that they
 * take. */
#include "spectral/eigh.h"
#include "spectral/least_squares.h"
#include "spectral/qr.h"

enum {
    /* Of any operand's matrices, which bounds the scratch memory. */
    MOST_ELEMENTS = 1 << 15,

    /* A group costs the same however few lanes it fills, and runs on one thread. So larger matrices
     * need a longer batch to beat the host's LAPACK: m n min(m, n) over this many. */
    WORK_FOR_EACH_MATRIX = 1 << 15,
    WORK_FOR_EACH_FIT = 1 << 20 /* which the core would solve by an SVD */
};

typedef struct problem {
    double elements, order; /* m n and min(m, n) */
} problem;

static bool measure(const nd_call *call, double work_for_each, problem *size) {
    for (const nd_operand *x = call->operands; x < call->operands + ND_MAX_OPERANDS; x++)
        if (is_wanted(x) && (double)x->rows * (double)x->columns > MOST_ELEMENTS) return false;
    const nd_operand *a = call->operands;
    *size = (problem){(double)(a->rows * a->columns), smaller((int)a->rows, (int)a->columns)};
    return size->elements * size->order <= work_for_each * (double)call->batch;
}

/* `passes` is how often each step of the factorisation goes through the matrix, in effect, and
 * `bands` is how many sides of it an iteration rotates. */
static bool accept(nd_simd_plan *plan, nd_simd_kernel *kernel, arena counted, problem size,
                   double passes, int bands) {
    plan->kernel = kernel;
    plan->scratch_bytes = counted.used * sizeof(vreal);
    plan->group_size = LANES;
    plan->cycles = size.elements * PARTS * (PARTS * passes * size.order + 20) +
                   size.order * (200 + 100 * bands * size.order);
    plan->writes_nan = plan->fixes_signs = true;
    return true;
}

static bool plan_qr(const nd_call *call, nd_simd_plan *plan) {
    problem size;
    arena counted = {0};
    if (!measure(call, WORK_FOR_EACH_MATRIX, &size)) return false;
    (void)take_qr_work(&counted, call);
    return accept(plan, qr_kernel, counted, size, 1, 0);
}

static bool plan_eigh(const nd_call *call, nd_simd_plan *plan) {
    problem size;
    arena counted = {0};
    if (!measure(call, WORK_FOR_EACH_MATRIX, &size)) return false;
    take_eigh_work(&counted, call, &(eigh_work){0});
    return accept(plan, eigh_kernel, counted, size, 2, 1);
}

static bool plan_svd(const nd_call *call, nd_simd_plan *plan) {
    problem size;
    arena counted = {0};
    if (!measure(call, WORK_FOR_EACH_MATRIX, &size)) return false;
    (void)take_whole_svd_work(&counted, call, &(svd_work){0});
    return accept(plan, svd_kernel, counted, size, 4, 2);
}

/* The core weighs the columns of these, in double precision where it must: see nd/linalg.h. */
static bool is_long_and_single(const nd_operand *a) {
    enum { LONG_SIDE = 256, LONG_ASPECT = 4 };
    int longer = larger((int)a->rows, (int)a->columns);
    return sizeof(real) == sizeof(float) && longer > LONG_SIDE &&
           longer / LONG_ASPECT >= smaller((int)a->rows, (int)a->columns);
}

/* Under the least cut-off, a quotient by a singular value could overflow. */
static bool plan_fit(const nd_call *call, nd_simd_plan *plan) {
    const double least_rcond = BY_PRECISION(0x1p-36, 0x1p-96);
    problem size;
    arena counted = {0};
    if (call->alpha[0] < least_rcond || !measure(call, WORK_FOR_EACH_FIT, &size) ||
        is_long_and_single(&call->operands[ND_LSTSQ_A]))
        return false;
    take_fit_work(&counted, call, &(fit_work){0});
    double sides = (double)call->operands[ND_LSTSQ_B].columns;
    return accept(plan, fit_kernel, counted, size, 1 + 2 * sides / size.order,
                  is_wanted(&call->operands[ND_LSTSQ_S]));
}

const nd_simd_row TYPED(nd_spectral_rows)[] = {{ND_LAPACK_QR, 0, plan_qr},
                                               {ND_LAPACK_EIGH, 0, plan_eigh},
                                               {ND_LAPACK_SVD, 0, plan_svd},
                                               {ND_LAPACK_LSTSQ, 0, plan_fit},
                                               {0}};
