/* QR, least squares, eigh and the SVD, for one instruction set and dtype, and the calls that they
 * take. Those are the same for every instruction set. */
#include "spectral/eigh.h"
#include "spectral/least_squares.h"
#include "spectral/qr.h"

enum {
    /* In a matrix of any operand. This bounds the scratch memory, which the caches must hold. */
    MOST_ELEMENTS = 1 << 15,

    /* A group costs the same however few lanes it fills, and runs on one thread. So it beats the
     * host's LAPACK only if the batch has a matrix for every so many steps of the factorisation. */
    STEPS_FOR_A_MATRIX = 1 << 16,
    STEPS_TO_MOVE_AN_ELEMENT = 24
};

static bool are_operands_small(const nd_call *call) {
    for (const nd_operand *x = call->operands; x < call->operands + ND_MAX_OPERANDS; x++)
        if (is_wanted(x) && (double)x->rows * (double)x->columns > MOST_ELEMENTS) return false;
    return true;
}

static double shorter_side(const nd_call *call) {
    return smaller((int)call->operands[0].rows, (int)call->operands[0].columns);
}

/* For a kernel whose reflectors go over the matrix `passes` times as often as those of one QR. */
static double steps_of(const nd_call *call, double passes) {
    double reals = (double)(PARTS * call->operands[0].rows * call->operands[0].columns);
    return reals * (passes * shorter_side(call) + STEPS_TO_MOVE_AN_ELEMENT);
}

static bool suits_lanes(const nd_call *call) {
    return are_operands_small(call) &&
           steps_of(call, 1) <= STEPS_FOR_A_MATRIX * (double)call->batch;
}

/* `sides` is how many sides of a band an iteration rotates. */
static bool accept(const nd_call *call, nd_simd_plan *plan, nd_simd_kernel *kernel, arena counted,
                   double passes, int sides) {
    double order = shorter_side(call);
    plan->kernel = kernel;
    plan->scratch_bytes = counted.used * sizeof(vreal);
    plan->group_size = LANES;
    plan->cycles = steps_of(call, PARTS * passes) + order * (200 + 100 * sides * order);
    plan->writes_nan = plan->fixes_signs = true;
    return true;
}

/* Graded matrices use the same memory afterwards. */
static void allow_for_graded(arena *counted, const nd_call *call, bool with_vectors,
                             int u_columns) {
    const nd_operand *a = &call->operands[0];
    arena again = {0};
    (void)take_graded_work(&again, larger((int)a->rows, (int)a->columns), (int)shorter_side(call),
                           with_vectors, u_columns);
    if (again.used > counted->used) *counted = again;
}

static bool plan_qr(const nd_call *call, nd_simd_plan *plan) {
    if (!suits_lanes(call)) return false;
    arena counted = {0};
    (void)take_qr_work(&counted, call);
    return accept(call, plan, qr_kernel, counted, 1, 0);
}

static bool plan_eigh(const nd_call *call, nd_simd_plan *plan) {
    if (!suits_lanes(call)) return false;
    arena counted = {0};
    take_eigh_work(&counted, call, &(eigh_work){0});
    allow_for_graded(&counted, call, is_wanted(&call->operands[ND_EIGH_VECTORS]), 0);
    return accept(call, plan, eigh_kernel, counted, 2, 1);
}

static bool plan_svd(const nd_call *call, nd_simd_plan *plan) {
    if (!suits_lanes(call)) return false;
    arena counted = {0};
    (void)take_whole_svd_work(&counted, call, &(svd_work){0});
    const nd_operand *u = &call->operands[ND_SVD_U];
    allow_for_graded(&counted, call, is_wanted(u), is_wanted(u) ? (int)u->columns : 0);
    return accept(call, plan, svd_kernel, counted, 4, 2);
}

/* The core takes several calls over a fit, so half the batch will do. Under the least cut-off, a
 * quotient by a singular value could overflow. */
static bool fit_suits_lanes(const nd_call *call) {
    const double least_rcond = BY_PRECISION(0x1p-36, 0x1p-96);
    if (!are_operands_small(call) || call->alpha[0] < least_rcond) return false;
    double order = shorter_side(call), sides = (double)call->operands[ND_LSTSQ_B].columns;
    return steps_of(call, 1 + 4 * sides / order) <= 2 * STEPS_FOR_A_MATRIX * (double)call->batch;
}

static bool plan_fit(const nd_call *call, nd_simd_plan *plan) {
    if (!fit_suits_lanes(call)) return false;
    arena counted = {0};
    take_fit_work(&counted, call, &(fit_work){0});
    if (is_wanted(&call->operands[ND_LSTSQ_S])) allow_for_graded(&counted, call, false, 0);
    plan->may_hand_back = nd_fit_weighs_columns(call);
    double sides = (double)call->operands[ND_LSTSQ_B].columns;
    return accept(call, plan, fit_kernel, counted, 1 + 2 * sides / shorter_side(call),
                  is_wanted(&call->operands[ND_LSTSQ_S]));
}

const nd_simd_row TYPED(nd_spectral_rows)[] = {{ND_LAPACK_QR, 0, plan_qr},
                                               {ND_LAPACK_EIGH, 0, plan_eigh},
                                               {ND_LAPACK_SVD, 0, plan_svd},
                                               {ND_LAPACK_LSTSQ, 0, plan_fit},
                                               {0}};
