/* LU and Cholesky of one large matrix. The kernels of panels.h factorise a block of its columns,
 * and the chosen BLAS brings the rest up to date. */
#include "tuning/blocked.h"
#include "panels.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/solvers.h>

enum { MOST_EXTENT = 1 << 18, MOST_SEPARATE_SIDES = 4, HALVING_STEPS = 8 };

static nd_panels panels_of(const nd_walk *walk) { return (nd_panels){walk, 1}; }

static int64_t whole_blocks(int64_t count, int64_t each) {
    return nd_blocks_for(count, each) * each;
}

/* Halving gives BLAS long sums. */
// NOLINTNEXTLINE(misc-no-recursion)
nd_status nd_panels_solve_triangle(nd_walk *walk, nd_operand a, nd_operand x, int sweep) {
    bool has_few_sides = x.columns <= MOST_SEPARATE_SIDES;
    int64_t n = a.rows;
    int64_t most = nd_walk_size(walk, has_few_sides ? &nd_few_sides_triangle_block_order
                                                    : &nd_triangle_block_order);
    if (n <= most)
        return nd_panels_substitute(
            panels_of(walk), &(nd_substitution){.kernel = has_few_sides ? ND_KERNEL_SUBSTITUTE_ONE
                                                                        : ND_KERNEL_SUBSTITUTE,
                                                .lu.factors = a,
                                                .b = x,
                                                .x = x,
                                                .sweeps = {sweep}});
    int64_t half = whole_blocks(n / 2, most), starts[2] = {0, half}, counts[2] = {half, n - half};
    int first = sweep & ND_SWEEP_UPPER ? 1 : 0, second = 1 - first;
    nd_operand squares[2], parts[2];
    for (int i = 0; i < 2; i++) {
        squares[i] = nd_view_block(a, starts[i], starts[i], counts[i], counts[i]);
        parts[i] = nd_view_block(x, starts[i], 0, counts[i], x.columns);
    }
    nd_operand between =
        nd_view_block(a, starts[second], starts[first], counts[second], counts[first]);
    ND_TRY(nd_panels_solve_triangle(walk, squares[first], parts[first], sweep));
    ND_TRY(nd_walk_multiply(walk, parts[second], -1, between, parts[first], 1, 0));
    return nd_panels_solve_triangle(walk, squares[second], parts[second], sweep);
}

/* The sides lie after the factors' columns, and become L^-1 P times what they were. Only a
 * factorisation by itself needs L. */
static nd_status eliminate(nd_walk *walk, const nd_system *system) {
    nd_operand a = system->lu.factors, pivots = system->lu.pivots;
    int64_t n = a.columns, width = nd_walk_size(walk, &nd_lu_block_columns);
    bool needs_l = system->shifts.dtype == ND_DTYPE_NONE;
    for (int64_t begin = 0, end = 0; begin < pivots.rows; begin = end) {
        end = nd_smaller(begin + width, pivots.rows);
        /* The inverse of L is a triangle, whose columns join in with their blocks. */
        a.columns = n + (system->inverts ? begin : system->sides.columns);
        ND_TRY(nd_panels_eliminate_block(panels_of(walk),
                                         &(nd_lu_operands){.factors = a, .pivots = pivots}, begin,
                                         end, needs_l ? 0 : begin));
        if (system->inverts) a.columns = n + end;
        if (end == a.columns) break;
        int64_t count = end - begin;
        nd_operand u = nd_view_block(a, begin, end, count, a.columns - end);
        ND_TRY(nd_panels_solve_triangle(walk, nd_view_block(a, begin, begin, count, count), u,
                                        ND_SWEEP_LOWER | ND_SWEEP_UNIT));
        if (end < a.rows)
            ND_TRY(nd_walk_multiply(walk, nd_view_from(a, end, end), -1,
                                    nd_view_block(a, end, begin, a.rows - end, count), u, 1, 0));
    }
    return ND_OK;
}

static nd_status factor_lu(nd_walk *walk, nd_operand a, nd_operand factors, nd_operand pivots,
                           nd_operand info) {
    nd_system system = {.lu = {factors, pivots, nd_walk_take(walk, ND_I32, factors.rows, 1)}};
    ND_TRY(nd_panels_survey(panels_of(walk), a, &system.lu));
    ND_TRY(nd_panels_scale_system(panels_of(walk), &system, ND_NO_OPERAND));
    ND_TRY(eliminate(walk, &system));
    return nd_panels_finish_system(panels_of(walk), &system, ND_NO_OPERAND, info, 0);
}

/* Eliminates in a copy of [A B] whose extreme rows and sides are scaled. */
static nd_status reduce_system(nd_walk *walk, nd_operand b, int64_t sides, nd_system *system) {
    nd_operand a = walk->call->operands[0];
    int64_t n = a.rows;
    nd_operand both = nd_walk_take_aligned(walk, a.dtype, n, n + sides);
    system->lu = (nd_lu_operands){nd_view_block(both, 0, 0, n, n), nd_walk_take(walk, ND_I64, n, 1),
                                  nd_walk_take(walk, ND_I32, n, 1)};
    system->sides = sides ? nd_view_from(both, 0, n) : ND_NO_OPERAND;
    system->inverts = walk->call->routine == ND_LAPACK_INV;
    system->shifts = nd_walk_take(walk, ND_I32, n + sides, 1);
    ND_TRY(nd_panels_survey(panels_of(walk), a, &system->lu));
    ND_TRY(nd_panels_scale_system(panels_of(walk), system, b));
    return eliminate(walk, system);
}

static nd_status solve(nd_walk *walk, nd_operand b, nd_operand x, nd_operand info) {
    nd_system system;
    ND_TRY(reduce_system(walk, b, x.columns, &system));
    ND_TRY(nd_panels_solve_triangle(walk, system.lu.factors, system.sides, ND_SWEEP_UPPER));
    return nd_panels_finish_system(panels_of(walk), &system, x, info,
                                   nd_panels_nan_flag(walk->call));
}

static nd_status determinant(nd_walk *walk) {
    nd_system system;
    ND_TRY(reduce_system(walk, ND_NO_OPERAND, 0, &system));
    system.lu.shifts = system.shifts;
    return nd_panels_determinant(panels_of(walk), &system.lu, &walk->call->operands[ND_DET_VALUE]);
}

/* The lower triangle of c -= a a^H. */
// NOLINTNEXTLINE(misc-no-recursion)
static nd_status subtract_square(nd_walk *walk, nd_operand c, nd_operand a) {
    int64_t most = nd_walk_size(walk, &nd_most_syrk_order), n = c.rows;
    if (n > most) {
        int64_t half = whole_blocks(n / 2, most / HALVING_STEPS);
        nd_operand top = nd_view_block(a, 0, 0, half, a.columns), rest = nd_view_from(a, half, 0);
        ND_TRY(subtract_square(walk, nd_view_block(c, 0, 0, half, half), top));
        ND_TRY(nd_walk_multiply(walk, nd_view_block(c, half, 0, n - half, half), -1, rest,
                                nd_view_transposed(top), 1, ND_BLAS_CONJUGATE_B));
        return subtract_square(walk, nd_view_from(c, half, half), rest);
    }
    bool is_complex = c.dtype == ND_C64 || c.dtype == ND_C128;
    return nd_walk_blas(walk, (nd_call){.routine = ND_BLAS_SYRK,
                                        .flags = is_complex ? ND_BLAS_HERMITIAN : 0,
                                        .alpha = {-1},
                                        .beta = {1},
                                        .operands = {[ND_BLAS_A] = a, [ND_BLAS_C] = c}});
}

static nd_status factor_cholesky(nd_walk *walk, nd_operand l, nd_operand info) {
    int64_t n = l.rows, width = nd_walk_size(walk, &nd_cholesky_block_columns);
    void *parking = nd_walk_take_bytes(walk, nd_panels_cholesky_bytes(&l));
    for (int64_t begin = 0, end = 0; begin < n; begin = end) {
        end = n - begin <= nd_walk_size(walk, &nd_last_cholesky_block_columns)
                  ? n
                  : nd_smaller(begin + width, n);
        ND_TRY(nd_panels_cholesky_block(panels_of(walk), l, l, info, 0, parking, begin, end));
        if (end < n)
            ND_TRY(subtract_square(walk, nd_view_from(l, end, end),
                                   nd_view_block(l, end, begin, n - end, end - begin)));
    }
    return ND_OK;
}

static nd_status cholesky(nd_walk *walk, const nd_operand *x) {
    nd_operand l = x[ND_CHOLESKY_L], info = x[ND_CHOLESKY_INFO];
    ND_TRY(nd_panels_fill_cholesky(panels_of(walk), l, x[ND_CHOLESKY_A], ND_NO_OPERAND));
    ND_TRY(factor_cholesky(walk, l, info));
    if (!nd_panels_nan_flag(walk->call)) return ND_OK;
    return nd_panels_fill_cholesky(panels_of(walk), l, ND_NO_OPERAND, info);
}

static nd_status walk_through(nd_walk *walk) {
    const nd_operand *x = walk->call->operands;
    switch (walk->call->routine) {
    case ND_LAPACK_SOLVE: return solve(walk, x[ND_SOLVE_B], x[ND_SOLVE_X], x[ND_SOLVE_INFO]);
    case ND_LAPACK_INV: return solve(walk, ND_NO_OPERAND, x[ND_INV_X], x[ND_INV_INFO]);
    case ND_LAPACK_DET: return determinant(walk);
    case ND_LAPACK_LU:
        return factor_lu(walk, x[ND_LU_A], x[ND_LU_FACTORS], x[ND_LU_PIVOTS], x[ND_LU_INFO]);
    case ND_LAPACK_GETRF:
        return factor_lu(walk, ND_NO_OPERAND, x[ND_GETRF_A], x[ND_GETRF_PIVOTS], x[ND_GETRF_INFO]);
    case ND_LAPACK_CHOLESKY: return cholesky(walk, x);
    default: /* The transpose of U is the lower factor of the transpose of A. */
        return factor_cholesky(
            walk, walk->call->flags ? nd_view_transposed(x[ND_POTRF_A]) : x[ND_POTRF_A],
            x[ND_POTRF_INFO]);
    }
}

static const struct method {
    uint32_t routine, flags;
    const nd_blocked_size *least_rows, *most_rows; /* without the second, what a cluster holds */
    int in_place; /* the operand that is factorised where it lies, or -1 */
} methods[] = {{ND_LAPACK_SOLVE, 0, &nd_least_blocked_lu_rows, NULL, -1},
               {ND_LAPACK_INV, 0, &nd_least_blocked_inverse_order, NULL, -1},
               {ND_LAPACK_DET, 0, &nd_least_blocked_lu_rows, NULL, -1},
               {ND_LAPACK_LU, 0, &nd_least_blocked_lu_rows, NULL, ND_LU_FACTORS},
               {ND_LAPACK_GETRF, 0, &nd_least_blocked_lu_rows, NULL, ND_GETRF_A},
               {ND_LAPACK_CHOLESKY, 0, &nd_least_blocked_cholesky_order,
                &nd_most_blocked_cholesky_order, ND_CHOLESKY_L},
               {ND_LAPACK_POTRF, ND_LAPACK_UPPER, &nd_least_blocked_cholesky_order,
                &nd_most_blocked_cholesky_order, ND_POTRF_A}};

static const struct method *find_method(const nd_call *call) {
    for (const struct method *method = methods; method < methods + ND_COUNT(methods); method++)
        if (method->routine == call->routine && !(call->flags & ~method->flags)) return method;
    return NULL;
}

static bool has_size(const nd_launcher *launcher, const struct method *method,
                     const nd_call *call) {
    const nd_operand *a = &call->operands[0];
    return a->rows >= nd_blocked_size_for(launcher, call, method->least_rows) &&
           (!method->most_rows ||
            a->rows <= nd_blocked_size_for(launcher, call, method->most_rows)) &&
           a->rows <= MOST_EXTENT && a->columns <= MOST_EXTENT &&
           (call->routine != ND_LAPACK_SOLVE || call->operands[ND_SOLVE_X].columns <= MOST_EXTENT);
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    const struct method *method = find_method(call);
    if (!method || !nd_suits_blocked_routes(launcher, device, call) ||
        !has_size(launcher, method, call) || !nd_launcher_can_address(call))
        return ND_DECLINED;
    ND_TRY(nd_walk_measure(walk_through, launcher, device, call, plan));
    if (method->in_place >= 0)
        plan->layouts[method->in_place] = call->flags ? ND_LAYOUT_ROWS : ND_LAYOUT_COLUMNS;
    plan->writes_nan = call->routine == ND_LAPACK_SOLVE || call->routine == ND_LAPACK_INV ||
                       call->routine == ND_LAPACK_CHOLESKY;
    return ND_OK;
}

const nd_route nd_blocked_factor_route = {supports, nd_walk_prepare, nd_walk_plan, nd_walk_run};
