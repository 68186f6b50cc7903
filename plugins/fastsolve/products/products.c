/* Levels 2 and 3 of BLAS, but for triangular solves, as launches of one product kernel. */
#include "tuning/products.h"
#include "blas_launch.h"
#include "provider.h"
#include "route.h"
#include "tiling.h"

#include <stdlib.h>

/* In the time of one call to the vendor, a block gets through so many terms of an inner sum, for a
 * tile of so many rows. A narrow product takes as long as one of the least width. */
enum { TERMS_PER_CALL = 192, TILE_ROWS = 128, LEAST_WIDTH = 16 };

enum { NOTE_MAY_PACK, NOTE_PACKED_VARIANT };
enum { OPTIONS }; /* the first integer */

static const uint32_t known_flags[] = {
    [ND_BLAS_GEMM] = ND_BLAS_CONJUGATE_A | ND_BLAS_CONJUGATE_B,
    [ND_BLAS_SYMM] = ND_BLAS_HERMITIAN | ND_BLAS_UPPER_TRIANGLE | ND_BLAS_A_ON_RIGHT,
    [ND_BLAS_SYRK] = ND_BLAS_CONJUGATE_A | ND_BLAS_HERMITIAN | ND_BLAS_UPPER_TRIANGLE,
    [ND_BLAS_SYR2K] = ND_BLAS_CONJUGATE_A | ND_BLAS_HERMITIAN | ND_BLAS_UPPER_TRIANGLE,
    [ND_BLAS_TRMM] =
        ND_BLAS_CONJUGATE_A | ND_BLAS_UPPER_TRIANGLE | ND_BLAS_A_ON_RIGHT | ND_BLAS_UNIT_DIAGONAL};

static bool is_within(int64_t size, const nd_crossover *most, const nd_device_info *device,
                      const nd_call *call) {
    return size <= nd_crossover_on(most, device, call->operands[ND_BLAS_A].dtype);
}

/* The vendor would take a call for each matrix. One block goes through all of an inner extent, and
 * in place through all the rows too, and that must not take longer than the calls. */
static bool beats_a_loop(const nd_device_info *device, const nd_call *call, int64_t longer,
                         int64_t shorter) {
    int64_t inner = call->operands[ND_BLAS_A].columns, work = 0;
    int64_t terms = call->routine == ND_BLAS_TRMM ? inner * nd_blocks_for(inner, TILE_ROWS) : inner;
    return call->batch > 1 && terms <= call->batch * TERMS_PER_CALL &&
           !__builtin_mul_overflow(longer * inner, shorter > LEAST_WIDTH ? shorter : LEAST_WIDTH,
                                   &work) &&
           is_within(work, &nd_most_unlooped_work, device, call);
}

static bool beats_the_vendor(const nd_device_info *device, const nd_call *call) {
    const nd_operand *c = &call->operands[ND_BLAS_C];
    int64_t longer = c->rows > c->columns ? c->rows : c->columns;
    int64_t shorter = c->rows + c->columns - longer, inner = call->operands[ND_BLAS_A].columns;
    int64_t order = longer > inner ? longer : inner;
    return is_within(shorter > inner ? shorter : inner, &nd_most_product_order, device, call) ||
           (is_within(longer, &nd_most_thin_order, device, call) &&
            inner <= TERMS_PER_CALL + call->batch &&
            is_within(inner, &nd_most_thin_inner, device, call)) ||
           (shorter == 1 && is_within(order, &nd_most_matvec_order, device, call)) ||
           (is_within(order, &nd_most_lone_product_order, device, call) &&
            is_within(call->batch * longer * shorter * inner, &nd_most_lone_work, device, call)) ||
           (call->routine == ND_BLAS_GEMM
                ? is_within(order, &nd_most_deep_product_order, device, call) &&
                      is_within(2 * call->batch * longer * shorter * inner, &nd_most_lone_work,
                                device, call)
                : beats_a_loop(device, call, longer, shorter));
}

static nd_kernel_name kernel_for(const nd_call *call) {
    return (nd_kernel_name){ND_KERNEL_PRODUCT, call->operands[ND_BLAS_A].dtype,
                            call->routine == ND_BLAS_GEMM ? ND_GENERAL_PRODUCT
                                                          : ND_STRUCTURED_PRODUCT};
}

static bool can_address(const nd_call *call) {
    for (int i = ND_BLAS_A; i <= ND_BLAS_C; i++)
        if (llabs(call->operands[i].batch_stride) > INT32_MAX) return false;
    return nd_launcher_can_address(call);
}

static int option_if(uint32_t condition, int option) { return condition ? option : 0; }

/* Transposing the formula brings a square A to the left. */
static void describe_square(nd_kernel_launch *launch, const nd_call *call) {
    nd_operand *x = launch->operands;
    int *options = &launch->integers[OPTIONS];
    *options |= call->routine == ND_BLAS_SYMM ? ND_WITH_SYMMETRIC_A : ND_WITH_TRIANGULAR_A;
    if (call->routine == ND_BLAS_TRMM) {
        x[ND_BLAS_B] = x[ND_BLAS_C];
        launch->numbers[2] = launch->numbers[3] = 0;
    }
    if (!(call->flags & ND_BLAS_A_ON_RIGHT)) return;
    for (int i = ND_BLAS_A; i <= ND_BLAS_C; i++) x[i] = nd_view_transposed(x[i]);
    *options ^= ND_WITH_UPPER;
}

static void describe_update(nd_kernel_launch *launch, const nd_call *call) {
    bool conjugated = call->flags & ND_BLAS_CONJUGATE_A,
         hermitian = call->flags & ND_BLAS_HERMITIAN;
    launch->integers[OPTIONS] |=
        ND_WITH_TRIANGLE_OF_C | option_if(conjugated != hermitian, ND_WITH_CONJUGATE_B);
    launch->operands[ND_BLAS_B] =
        nd_view_transposed(call->operands[call->routine == ND_BLAS_SYR2K ? ND_BLAS_B : ND_BLAS_A]);
}

/* Turns the launch for the P of a SYR2K into one that adds its transpose. */
static void describe_second_term(nd_kernel_launch *launch, const nd_call *call) {
    launch->operands[ND_BLAS_A] = call->operands[ND_BLAS_B];
    launch->operands[ND_BLAS_B] = nd_view_transposed(call->operands[ND_BLAS_A]);
    launch->operands[ND_BLAS_BETA] = (nd_operand){.dtype = ND_DTYPE_NONE};
    launch->numbers[2] = 1;
    launch->numbers[3] = 0;
    launch->integers[OPTIONS] |=
        option_if(call->flags & ND_BLAS_HERMITIAN, ND_WITH_CONJUGATE_ALPHA);
}

static void plan_packing(const nd_call *call, nd_plan *plan) {
    if (call->routine != ND_BLAS_GEMM || call->flags != 0) return;
    nd_operand x[] = {call->operands[ND_BLAS_A], call->operands[ND_BLAS_B],
                      call->operands[ND_BLAS_C]};
    nd_orient_operands(x);
    if (!nd_is_packed_product(x, call->batch)) return;
    plan->notes[NOTE_MAY_PACK] = true;
    plan->notes[NOTE_PACKED_VARIANT] = (uint64_t)nd_packed_variant(&x[ND_BLAS_C]);
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if (call->routine < ND_BLAS_GEMM || call->routine >= ND_COUNT(known_flags) ||
        call->flags & ~known_flags[call->routine] || !can_address(call) ||
        !beats_the_vendor(&launcher->devices[device].info, call) ||
        !nd_launcher_has(launcher, device, kernel_for(call)))
        return ND_DECLINED;
    plan_packing(call, plan);
    plan->recordable = true;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    nd_kernel_name name = kernel_for(call);
    ND_TRY(nd_launcher_prepare(launcher, preparation->device, name));
    if (!plan->notes[NOTE_MAY_PACK]) return ND_OK;
    name.id = ND_KERNEL_PACKED_PRODUCT;
    name.variant = (int)plan->notes[NOTE_PACKED_VARIANT];
    return nd_launcher_prepare(launcher, preparation->device, name);
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    (void)workspace;
    nd_kernel_launch launch = nd_blas_launch(kernel_for(call), call);
    launch.integers[OPTIONS] |=
        option_if(call->flags & ND_BLAS_HERMITIAN, ND_WITH_HERMITIAN) |
        option_if(call->flags & ND_BLAS_UPPER_TRIANGLE, ND_WITH_UPPER) |
        option_if(call->flags & ND_BLAS_UNIT_DIAGONAL, ND_WITH_UNIT_DIAGONAL);
    if (call->routine == ND_BLAS_SYRK || call->routine == ND_BLAS_SYR2K)
        describe_update(&launch, call);
    else if (call->routine != ND_BLAS_GEMM)
        describe_square(&launch, call);
    else
        nd_orient_product(&launch);
    if (!plan->notes[NOTE_MAY_PACK] ||
        !nd_pack_product(&launch, (int)plan->notes[NOTE_PACKED_VARIANT]))
        nd_tile_product(&launch);
    ND_TRY(nd_launcher_run(launcher, context, &launch));
    if (call->routine != ND_BLAS_SYR2K) return ND_OK;
    describe_second_term(&launch, call);
    nd_tile_product(&launch);
    return nd_launcher_run(launcher, context, &launch);
}

const nd_route nd_product_route = {.supports = supports, .prepare = prepare, .run = run};
