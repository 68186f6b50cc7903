/* A solver module for tests, on host memory. It takes f64 SOLVE of order 1, but only with packed
 * operands; accepts order 2 and then hands it back; and declines everything else. */
#include <nd/plugin/lapack.h>

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    (void)state;
    (void)context;
    const nd_operand *a = &call->operands[ND_SOLVE_A];
    if (call->routine != ND_LAPACK_SOLVE || a->dtype != ND_F64 || a->rows > 2) return ND_DECLINED;
    plan->layouts[ND_SOLVE_A] = plan->layouts[ND_SOLVE_B] = ND_LAYOUT_PACKED;
    /* The core makes X column-major, so at order 2 this has it copied. */
    plan->layouts[ND_SOLVE_X] = ND_LAYOUT_ROWS;
    return ND_OK;
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    (void)state;
    (void)context;
    (void)plan;
    (void)workspace;
    const nd_operand *operands = call->operands;
    if (operands[ND_SOLVE_A].rows == 2) return ND_DECLINED;
    const double *a = operands[ND_SOLVE_A].data, *b = operands[ND_SOLVE_B].data;
    double *x = operands[ND_SOLVE_X].data;
    int32_t *info = operands[ND_SOLVE_INFO].data;
    int64_t sides = operands[ND_SOLVE_B].columns;
    for (int64_t i = 0; i < call->batch * sides; i++) {
        info[i / sides] = a[i / sides] == 0;
        x[i] = a[i / sides] == 0 ? 0 : b[i] / a[i / sides];
    }
    return ND_OK;
}

static nd_status open_picky(const nd_services *services, void **state) {
    (void)services;
    *state = NULL;
    return ND_OK;
}

static void close_picky(void *state) { (void)state; }

const nd_module *nd_module_describe(void) {
    static const nd_routine_vtable vtable = {
        .size = sizeof vtable, .plan = plan_call, .run = run_call};
    static const nd_provider provider = {.size = sizeof provider,
                                         .role = ND_ROLE_LAPACK,
                                         .name = "picky",
                                         .family = "cpu",
                                         .summary = "takes few calls",
                                         .vtable = &vtable,
                                         .open = open_picky,
                                         .close = close_picky};
    static const nd_provider *const providers[] = {&provider};
    static const nd_module module = {sizeof module, ND_PLUGIN_ABI, "picky", "for tests",
                                     NULL,          providers,     1};
    return &module;
}
