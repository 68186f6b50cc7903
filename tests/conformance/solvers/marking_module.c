/* A solver module for tests, on host memory. It takes every whole operation of nd/plugin/solvers.h
 * in f64, and fills each output with its operand's number. A's first element is the `info`, but if
 * it is more than 1 the call is then handed back. For one row it wants more workspace than there
 * is. */
#include <nd/plugin/solvers.h>

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    (void)state, (void)context;
    if (call->operands[0].rows == 1) plan->workspace_bytes = (size_t)1 << 50;
    bool is_mine = call->routine >= ND_LAPACK_INV && call->operands[0].dtype == ND_F64;
    plan->writes_nan = plan->fixes_signs = true;
    return is_mine ? ND_OK : ND_DECLINED;
}

static void mark(const nd_call *call, int index) {
    const nd_operand *a = &call->operands[0], *output = &call->operands[index];
    for (int64_t i = 0; i < call->batch * output->rows * output->columns; i++) {
        if (output->dtype == ND_F64) ((double *)output->data)[i] = index;
        if (output->dtype == ND_I64) ((int64_t *)output->data)[i] = index;
        if (output->dtype == ND_I32)
            ((int32_t *)output->data)[i] = (int32_t)((double *)a->data)[i * a->batch_stride];
    }
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    (void)state, (void)context, (void)plan, (void)workspace;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (call->operands[i].mode == ND_ACCESS_WRITE) mark(call, i);
    return *(double *)call->operands[0].data > 1 ? ND_DECLINED : ND_OK;
}

static nd_status open_marking(const nd_services *services, void **state) {
    *state = (void *)services;
    return ND_OK;
}

static void close_marking(void *state) { (void)state; }

static const nd_provider marking = {
    .size = sizeof marking,
    .role = ND_ROLE_LAPACK,
    .name = "marking",
    .family = "cpu",
    .summary = "marks its outputs",
    .vtable =
        &(const nd_routine_vtable){sizeof(nd_routine_vtable), .plan = plan_call, .run = run_call},
    .open = open_marking,
    .close = close_marking};

static const nd_module module = {sizeof module,
                                 ND_PLUGIN_ABI,
                                 "marking",
                                 "for tests",
                                 NULL,
                                 (const nd_provider *const[]){&marking},
                                 1};

const nd_module *nd_module_describe(void) { return &module; }
