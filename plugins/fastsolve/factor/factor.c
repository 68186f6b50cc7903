/* Which calls the blocked LU, Cholesky and triangular kernels take, and what each is made of. */
#include "tuning/factor.h"
#include "panels.h"
#include "provider.h"
#include "route.h"
#include "views.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/dtype_table.h>
#include <nd/plugin/solvers.h>

/* A chunk's workspace is at most this part of the device's memory, or that of one matrix. */
enum { CHUNKS_IN_MEMORY = 256 };

/* What keeps the tiles within a grid's second axis. */
enum { MOST_COLUMNS = 1 << 18 };

enum { NOTE_METHOD, NOTE_SUBSTITUTION, NOTE_CHUNK };

/* The stages that a method has. */
enum { SURVEYS = 1, ELIMINATES = 2, FINISHES = 4, MULTIPLIES = 8, CHOLESKY = 16, SUBSTITUTES = 32 };
enum { FACTORISES = SURVEYS | ELIMINATES | FINISHES };

/* A chunk of a call. */
typedef struct chunk {
    nd_panels panels;
    const nd_call *call;
    nd_operand operands[ND_MAX_OPERANDS];
    nd_kernel_id substitution;
    char *workspace;
} chunk;

static nd_status factor_lu(chunk *self, nd_operand a, nd_operand factors, nd_operand pivots,
                           nd_operand info) {
    nd_lu_operands lu = {
        factors, pivots,
        nd_panels_carve(&self->workspace, ND_I32, factors.rows, 1, self->panels.batch)};
    ND_TRY(nd_panels_survey(self->panels, a, &lu));
    ND_TRY(nd_panels_eliminate(self->panels, &lu, false));
    return nd_panels_finish_lu(self->panels, &lu, info);
}

static nd_status run_getrf(chunk *self) {
    const nd_operand *x = self->operands;
    return factor_lu(self, ND_NO_OPERAND, x[ND_GETRF_A], x[ND_GETRF_PIVOTS], x[ND_GETRF_INFO]);
}

static nd_status run_lu(chunk *self) {
    const nd_operand *x = self->operands;
    return factor_lu(self, x[ND_LU_A], x[ND_LU_FACTORS], x[ND_LU_PIVOTS], x[ND_LU_INFO]);
}

/* Factorises a copy of A whose extreme rows are scaled, just once if the batch shares it. */
static nd_status factor_scaled_copy(chunk *self, bool needs_l, nd_lu_operands *lu) {
    nd_operand a = self->operands[0];
    nd_panels panels = self->panels;
    if (a.batch_stride == 0) panels.batch = 1;
    lu->factors = nd_panels_carve(&self->workspace, a.dtype, a.rows, a.rows, panels.batch);
    self->workspace += -(uintptr_t)self->workspace % sizeof(int64_t);
    lu->pivots = nd_panels_carve(&self->workspace, ND_I64, a.rows, 1, panels.batch);
    lu->shifts = nd_panels_carve(&self->workspace, ND_I32, a.rows, 1, panels.batch);
    if (a.batch_stride == 0)
        lu->factors.batch_stride = lu->pivots.batch_stride = lu->shifts.batch_stride = 0;
    ND_TRY(nd_panels_survey(panels, a, lu));
    ND_TRY(nd_panels_eliminate(panels, lu, true));
    return needs_l ? nd_panels_finish_lu(panels, lu, ND_NO_OPERAND) : ND_OK;
}

static nd_substitution lu_substitution(const chunk *self, nd_operand b, nd_operand x) {
    return (nd_substitution){.kernel = self->substitution,
                             .b = b,
                             .x = x,
                             .sweeps = {ND_SWEEP_LOWER | ND_SWEEP_UNIT, ND_SWEEP_UPPER}};
}

static nd_status solve_whole(chunk *self, nd_operand b, nd_operand x, nd_operand info) {
    nd_substitution solve = lu_substitution(self, b, x);
    solve.info = info;
    solve.flags = ND_PANELS_SCALE_SIDES | nd_panels_nan_flag(self->call);
    ND_TRY(factor_scaled_copy(self, true, &solve.lu));
    return nd_panels_substitute(self->panels, &solve);
}

static nd_status run_solve(chunk *self) {
    const nd_operand *x = self->operands;
    return solve_whole(self, x[ND_SOLVE_B], x[ND_SOLVE_X], x[ND_SOLVE_INFO]);
}

static nd_status run_inv(chunk *self) {
    return solve_whole(self, ND_NO_OPERAND, self->operands[ND_INV_X], self->operands[ND_INV_INFO]);
}

static nd_status run_det(chunk *self) {
    nd_lu_operands lu;
    ND_TRY(factor_scaled_copy(self, false, &lu));
    return nd_panels_determinant(self->panels, &lu, &self->operands[ND_DET_VALUE]);
}

static nd_status run_getri(chunk *self) {
    nd_operand a = self->operands[ND_GETRI_A];
    nd_substitution solve = lu_substitution(self, ND_NO_OPERAND, a);
    solve.lu.factors =
        nd_panels_carve(&self->workspace, a.dtype, a.rows, a.rows, self->panels.batch);
    solve.lu.pivots = self->operands[ND_GETRI_PIVOTS];
    solve.info = self->operands[ND_GETRI_INFO];
    ND_TRY(nd_panels_survey(self->panels, a, &solve.lu));
    return nd_panels_substitute(self->panels, &solve);
}

static nd_status run_getrs(chunk *self) {
    const nd_operand *x = self->operands;
    nd_substitution solve = lu_substitution(self, x[ND_GETRS_B], x[ND_GETRS_B]);
    solve.lu = (nd_lu_operands){.factors = x[ND_GETRS_LU], .pivots = x[ND_GETRS_PIVOTS]};
    if (self->call->flags) {
        int form =
            ND_SWEEP_TRANSPOSED | (self->call->flags & ND_LAPACK_ADJOINT ? ND_SWEEP_CONJUGATED : 0);
        solve.sweeps[0] = form | ND_SWEEP_LOWER;
        solve.sweeps[1] = form | ND_SWEEP_UPPER | ND_SWEEP_UNIT;
        solve.flags = ND_PANELS_EXCHANGE_LAST;
    }
    return nd_panels_substitute(self->panels, &solve);
}

static void set_cholesky_sweeps(nd_substitution *solve, bool upper) {
    enum { ADJOINT = ND_SWEEP_TRANSPOSED | ND_SWEEP_CONJUGATED };
    solve->sweeps[0] = ND_SWEEP_LOWER | (upper ? ADJOINT : 0);
    solve->sweeps[1] = ND_SWEEP_UPPER | (upper ? 0 : ADJOINT);
}

static nd_status run_potrs(chunk *self) {
    const nd_operand *x = self->operands;
    nd_substitution solve = {.kernel = self->substitution,
                             .lu.factors = x[ND_POTRS_FACTOR],
                             .b = x[ND_POTRS_B],
                             .x = x[ND_POTRS_B]};
    set_cholesky_sweeps(&solve, self->call->flags & ND_LAPACK_UPPER);
    return nd_panels_substitute(self->panels, &solve);
}

static nd_status run_substitute(chunk *self) {
    const nd_operand *x = self->operands;
    uint32_t flags = self->call->flags;
    nd_substitution solve = lu_substitution(self, x[ND_SUBSTITUTE_B], x[ND_SUBSTITUTE_X]);
    solve.lu =
        (nd_lu_operands){.factors = x[ND_SUBSTITUTE_FACTORS], .pivots = x[ND_SUBSTITUTE_PIVOTS]};
    solve.info = x[ND_SUBSTITUTE_INFO];
    solve.flags = ND_PANELS_SCALE_SIDES | nd_panels_nan_flag(self->call);
    if (flags & ND_SUBSTITUTE_CHOLESKY) {
        set_cholesky_sweeps(&solve, flags & ND_SUBSTITUTE_UPPER);
    } else if (solve.lu.pivots.dtype == ND_DTYPE_NONE) {
        solve.sweeps[0] = (flags & ND_SUBSTITUTE_UPPER ? ND_SWEEP_UPPER : ND_SWEEP_LOWER) |
                          (flags & ND_SUBSTITUTE_UNIT_DIAGONAL ? ND_SWEEP_UNIT : 0);
        solve.sweeps[1] = 0;
    }
    return nd_panels_substitute(self->panels, &solve);
}

/* X A = B is A^T X^T = B^T. */
static nd_status run_trsm(chunk *self) {
    const nd_call *call = self->call;
    bool right = call->flags & ND_BLAS_A_ON_RIGHT, upper = call->flags & ND_BLAS_UPPER_TRIANGLE;
    nd_operand c =
        right ? nd_view_transposed(self->operands[ND_BLAS_C]) : self->operands[ND_BLAS_C];
    nd_substitution solve = {
        .kernel = self->substitution,
        .lu.factors = self->operands[ND_BLAS_A],
        .b = c,
        .x = c,
        .alpha = self->operands[ND_BLAS_ALPHA],
        .number = {call->alpha[0], call->alpha[1]},
        .sweeps = {(upper != right ? ND_SWEEP_UPPER : ND_SWEEP_LOWER) |
                   (right ? ND_SWEEP_TRANSPOSED : 0) |
                   (call->flags & ND_BLAS_UNIT_DIAGONAL ? ND_SWEEP_UNIT : 0) |
                   (call->flags & ND_BLAS_CONJUGATE_A ? ND_SWEEP_CONJUGATED : 0)},
        .flags = ND_PANELS_MULTIPLY};
    return nd_panels_substitute(self->panels, &solve);
}

static nd_status factor_cholesky(chunk *self, nd_operand a, nd_operand l, nd_operand info,
                                 int flags) {
    const nd_device_info *device = nd_walk_device(self->panels.walk);
    if (a.rows <= nd_crossover_on(&nd_most_one_block_cholesky_order, device, a.dtype))
        flags |= ND_PANELS_ALL_AT_ONCE;
    return nd_panels_cholesky_block(self->panels, a, l, info, flags, self->workspace, 0, a.rows);
}

static nd_status run_cholesky(chunk *self) {
    const nd_operand *x = self->operands;
    return factor_cholesky(self, x[ND_CHOLESKY_A], x[ND_CHOLESKY_L], x[ND_CHOLESKY_INFO],
                           ND_PANELS_WRITE_ZEROS | nd_panels_nan_flag(self->call));
}

/* The transpose of U is the lower factor of the transpose of A. */
static nd_status run_potrf(chunk *self) {
    nd_operand a = self->operands[ND_POTRF_A];
    if (self->call->flags & ND_LAPACK_UPPER) a = nd_view_transposed(a);
    return factor_cholesky(self, a, a, self->operands[ND_POTRF_INFO], 0);
}

static const struct method {
    uint32_t routine, flags;
    nd_status (*run)(chunk *self);
    unsigned stages;
    int solution; /* the operand, if it SUBSTITUTES */
    bool copies, writes_nan;
} methods[] = {
    {ND_LAPACK_SOLVE, 0, run_solve, FACTORISES | SUBSTITUTES, ND_SOLVE_X, true, true},
    {ND_LAPACK_INV, 0, run_inv, FACTORISES | SUBSTITUTES, ND_INV_X, true, true},
    {ND_LAPACK_SUBSTITUTE,
     ND_SUBSTITUTE_CHOLESKY | ND_SUBSTITUTE_UPPER | ND_SUBSTITUTE_UNIT_DIAGONAL, run_substitute,
     SUBSTITUTES, ND_SUBSTITUTE_X, .writes_nan = true},
    {ND_LAPACK_DET, 0, run_det, SURVEYS | ELIMINATES | MULTIPLIES, .copies = true},
    {ND_LAPACK_LU, 0, run_lu, .stages = FACTORISES},
    {ND_LAPACK_CHOLESKY, 0, run_cholesky, CHOLESKY, .writes_nan = true},
    {ND_LAPACK_GETRF, 0, run_getrf, .stages = FACTORISES},
    {ND_LAPACK_GETRI, 0, run_getri, SURVEYS | SUBSTITUTES, ND_GETRI_A, .copies = true},
    {ND_LAPACK_GETRS, ND_LAPACK_TRANSPOSE | ND_LAPACK_ADJOINT, run_getrs, SUBSTITUTES,
     .solution = ND_GETRS_B},
    {ND_LAPACK_POTRF, ND_LAPACK_UPPER, run_potrf, .stages = CHOLESKY},
    {ND_LAPACK_POTRS, ND_LAPACK_UPPER, run_potrs, SUBSTITUTES, .solution = ND_POTRS_B},
    {ND_BLAS_TRSM,
     ND_BLAS_CONJUGATE_A | ND_BLAS_UPPER_TRIANGLE | ND_BLAS_A_ON_RIGHT | ND_BLAS_UNIT_DIAGONAL,
     run_trsm, SUBSTITUTES, .solution = ND_BLAS_C},
};

static const struct method *find_method(const nd_call *call) {
    for (const struct method *method = methods; method < methods + ND_COUNT(methods); method++)
        if (method->routine == call->routine) return call->flags & ~method->flags ? NULL : method;
    return NULL;
}

static int64_t count_sides(const struct method *method, const nd_call *call) {
    const nd_operand *x = &call->operands[method->solution];
    if (!(method->stages & SUBSTITUTES)) return 0;
    return call->routine == ND_BLAS_TRSM && call->flags & ND_BLAS_A_ON_RIGHT ? x->rows : x->columns;
}

/* For each matrix. */
static size_t workspace_bytes(const struct method *method, const nd_operand *a) {
    if (method->stages & CHOLESKY) return nd_panels_cholesky_bytes(a);
    size_t rows = (size_t)a->rows, bytes = 0;
    if (method->copies) bytes += rows * rows * nd_dtype_describe(a->dtype)->bytes;
    if (method->stages & ELIMINATES) bytes += rows * sizeof(int32_t);
    if (method->stages & ELIMINATES && method->copies) bytes += (rows + 1) * sizeof(int64_t);
    return bytes;
}

static nd_kernel_id choose_substitution(const struct method *method, const nd_call *call,
                                        const nd_device_info *device) {
    const nd_operand *a = &call->operands[0];
    int64_t sides = count_sides(method, call);
    bool has_tiny_form = call->routine == ND_BLAS_TRSM || call->routine == ND_LAPACK_SUBSTITUTE;
    if (has_tiny_form && sides * call->batch <= INT32_MAX &&
        a->rows <= nd_crossover_on(&nd_most_tiny_triangle_order, device, a->dtype))
        return ND_KERNEL_SUBSTITUTE_TINY;
    return sides <= nd_crossover_on(&nd_most_separate_sides, device, a->dtype)
               ? ND_KERNEL_SUBSTITUTE_ONE
               : ND_KERNEL_SUBSTITUTE;
}

static bool is_too_large(const struct method *method, const nd_call *call,
                         const nd_device_info *device) {
    const nd_operand *a = &call->operands[0];
    const nd_crossover *most =
        method->stages & CHOLESKY ? &nd_most_cholesky_order : &nd_most_lu_order;
    int64_t sides = count_sides(method, call), columns = sides > a->columns ? sides : a->columns;
    if (a->rows > nd_crossover_on(most, device, a->dtype) || columns > MOST_COLUMNS) return true;
    if (call->batch > 1) return false;
    if (call->routine == ND_BLAS_TRSM || call->routine == ND_LAPACK_POTRS)
        most = &nd_most_single_triangle_order;
    if (call->routine == ND_LAPACK_SUBSTITUTE && call->flags & ND_SUBSTITUTE_CHOLESKY)
        most = &nd_most_single_cholesky_solve_order;
    return a->rows > nd_crossover_on(most, device, a->dtype) ||
           columns > nd_crossover_on(&nd_most_sides_of_one_matrix, device, a->dtype);
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    const struct method *method = find_method(call);
    if (!method || !nd_launcher_can_address(call)) return ND_DECLINED;
    const nd_device_info *info = &launcher->devices[device].info;
    const nd_operand *a = &call->operands[0];
    nd_kernel_id substitution = choose_substitution(method, call, info);
    if (substitution != ND_KERNEL_SUBSTITUTE_TINY && is_too_large(method, call, info))
        return ND_DECLINED;

    size_t each = workspace_bytes(method, a), count = (size_t)call->batch;
    bool shares_factors = method->copies && method->stages & ELIMINATES && a->batch_stride == 0;
    if (each > 0 && !shares_factors) {
        size_t fitting = info->total_bytes / CHUNKS_IN_MEMORY / each;
        if (count > fitting) count = fitting ? fitting : 1;
    }
    plan->notes[NOTE_METHOD] = (uint64_t)(method - methods);
    plan->notes[NOTE_SUBSTITUTION] = substitution;
    plan->notes[NOTE_CHUNK] = count;
    plan->workspace_bytes = shares_factors ? each : each * count;
    plan->writes_nan = method->writes_nan;
    plan->recordable = true;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    const struct {
        unsigned stage;
        nd_kernel_id id;
    } kernels[] = {{SURVEYS, ND_KERNEL_SURVEY_ROWS},
                   {ELIMINATES, ND_KERNEL_LU_STEP},
                   {FINISHES, ND_KERNEL_LU_FINISH},
                   {MULTIPLIES, ND_KERNEL_DETERMINANT_OF_FACTORS},
                   {CHOLESKY, ND_KERNEL_CHOLESKY_STEP},
                   {SUBSTITUTES, (nd_kernel_id)plan->notes[NOTE_SUBSTITUTION]}};
    for (size_t i = 0; i < ND_COUNT(kernels); i++)
        if (methods[plan->notes[NOTE_METHOD]].stages & kernels[i].stage)
            ND_TRY(nd_launcher_prepare(launcher, preparation->device,
                                       nd_panels_kernel(kernels[i].id, &call->operands[0])));
    return ND_OK;
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    nd_walk walk = {
        .device = context->device, .limits = launcher, .launcher = launcher, .context = context};
    int64_t most = (int64_t)plan->notes[NOTE_CHUNK];
    for (int64_t first = 0; first < call->batch; first += most) {
        int64_t rest = call->batch - first;
        chunk self = {.panels = {&walk, rest < most ? rest : most},
                      .call = call,
                      .substitution = (nd_kernel_id)plan->notes[NOTE_SUBSTITUTION],
                      .workspace = workspace ? workspace->device : NULL};
        for (int i = 0; i < ND_MAX_OPERANDS; i++)
            self.operands[i] = nd_view_member(call->operands[i], first);
        ND_TRY(methods[plan->notes[NOTE_METHOD]].run(&self));
    }
    return ND_OK;
}

const nd_route nd_factor_route = {.supports = supports, .prepare = prepare, .run = run};
