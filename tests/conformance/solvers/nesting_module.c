/* A solver module for tests, on host memory. It has no arithmetic of its own: it solves one f64
 * system by calling GETRF and GETRS, and counts the calls that it has prepared. */
#include <nd/plugin/lapack.h>

#include <stdlib.h>
#include <string.h>

enum { NOTE_PREPARED, NOTE_NESTED_BYTES, NOTE_OWN_OFFSET };

/* The factors, and then the pivots, lie in `room`, which is NULL until run. */
static void make_steps(const nd_call *call, char *room, nd_call steps[2]) {
    int64_t n = call->operands[ND_SOLVE_A].rows;
    nd_operand lu = {room, ND_F64, ND_ACCESS_READ_WRITE, n, n, 1, n, 0};
    nd_operand pivots = {room ? room + n * n * 8 : NULL, ND_I64, ND_ACCESS_WRITE, n, 1, 1, n, 0};
    steps[0] = (nd_call){sizeof *steps, ND_LAPACK_GETRF, .batch = 1,
                         .operands = {lu, pivots, call->operands[ND_SOLVE_INFO]}};
    steps[1] = (nd_call){sizeof *steps, ND_LAPACK_GETRS, .batch = 1,
                         .operands = {lu, pivots, call->operands[ND_SOLVE_X]}};
}

static nd_status supports(void *state, int device, const nd_call *call, nd_plan *plan) {
    (void)state, (void)device;
    if (call->routine != ND_LAPACK_SOLVE || call->operands[0].dtype != ND_F64 || call->batch > 1)
        return ND_DECLINED;
    plan->layouts[ND_SOLVE_A] = plan->layouts[ND_SOLVE_B] = ND_LAYOUT_PACKED;
    return ND_OK;
}

static nd_status prepare(void *state, nd_preparation *preparation, const nd_call *call,
                         nd_plan *plan) {
    int64_t *prepared = state;
    *prepared += 1;
    plan->notes[NOTE_PREPARED] = 1;
    nd_call steps[2];
    make_steps(call, NULL, steps);
    nd_status status = preparation->prepare_call(preparation, &steps[0]);
    return status == ND_OK ? preparation->prepare_call(preparation, &steps[1]) : status;
}

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    (void)state;
    nd_call steps[2];
    make_steps(call, NULL, steps);
    for (int i = 0; i < 2; i++) {
        nd_status status = context->plan_call(context, &steps[i], plan);
        if (status != ND_OK) return status;
    }
    size_t n = (size_t)call->operands[ND_SOLVE_A].rows;
    plan->notes[NOTE_NESTED_BYTES] = plan->workspace_bytes;
    plan->notes[NOTE_OWN_OFFSET] = (plan->workspace_bytes + 7) / 8 * 8;
    plan->workspace_bytes = plan->notes[NOTE_OWN_OFFSET] + (n * n + n) * 8;
    return ND_OK;
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    (void)state;
    if (plan->notes[NOTE_PREPARED] == 0) return ND_DECLINED;
    const nd_operand *a = &call->operands[ND_SOLVE_A], *b = &call->operands[ND_SOLVE_B];
    char *room = (char *)workspace->device + plan->notes[NOTE_OWN_OFFSET];
    memcpy(room, a->data, (size_t)(a->rows * a->columns) * 8);
    memcpy(call->operands[ND_SOLVE_X].data, b->data, (size_t)(b->rows * b->columns) * 8);
    nd_call steps[2];
    make_steps(call, room, steps);
    nd_plan needs = {.size = sizeof needs, .workspace_bytes = plan->notes[NOTE_NESTED_BYTES]};
    nd_status status = context->run_call(context, &steps[0], &needs, workspace);
    return status == ND_OK ? context->run_call(context, &steps[1], &needs, workspace) : status;
}

static nd_status open_nesting(const nd_services *services, void **state) {
    *state = calloc(1, sizeof(int64_t));
    return *state ? ND_OK : services->fail(ND_ERROR_OUT_OF_MEMORY, "out of host memory");
}

static void count(void *state, nd_property_visitor visit, void *user) {
    visit(user, &(nd_property){sizeof(nd_property), NULL, -1, "nesting.prepared", NULL,
                               *(int64_t *)state});
}

const nd_module *nd_module_describe(void) {
    static const nd_routine_vtable vtable = {.size = sizeof vtable,
                                             .supports = supports,
                                             .prepare = prepare,
                                             .plan = plan_call,
                                             .run = run_call};
    static const nd_provider provider = {.size = sizeof provider,
                                         .role = ND_ROLE_LAPACK,
                                         .name = "nesting",
                                         .family = "cpu",
                                         .summary = "solves through other primitives",
                                         .vtable = &vtable,
                                         .open = open_nesting,
                                         .close = free,
                                         .counters = count};
    static const nd_provider *const providers[] = {&provider};
    static const nd_module module = {sizeof module, ND_PLUGIN_ABI, "nesting", "for tests",
                                     NULL,          providers,     1};
    return &module;
}
