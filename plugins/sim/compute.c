/* Kernels, BLAS and LAPACK. What a call touches is read from its descriptor, so nothing here knows
 * one routine or op from another. */
#include "cpu_kernels.h"
#include "cpu_routines.h"
#include "provider.h"
#include "providers.h"
#include "regions.h"
#include "submit.h"

#include <nd/plugin/dtype_table.h>
#include <nd/plugin/routine.h>
#include <stdlib.h>
#include <string.h>

/* Calls that need workspace on a GPU ask for at least this much, and overwrite it as they run. */
enum { LEAST_WORKSPACE = 512 };

typedef struct wrapper {
    nd_machine *machine;
    const nd_provider *inner;
    void *inner_state;
} wrapper;

typedef struct kernel_work {
    nd_sim_work work;
    const wrapper *wrapper;
    nd_kernel_call call;
    nd_kernel_plan plan;
    void *workspace;
} kernel_work;

typedef struct aggregate_work {
    nd_sim_work work;
    const wrapper *wrapper;
    nd_aggregate_call call;
    void *addresses[]; /* a copy to translate, followed by room for the work's pointers */
} aggregate_work;

typedef struct routine_work {
    nd_sim_work work;
    const wrapper *wrapper;
    nd_call call;
    nd_plan plan;
    nd_workspace workspace;
} routine_work;

static void need_workspace(size_t *bytes) {
    if (*bytes < LEAST_WORKSPACE) *bytes = LEAST_WORKSPACE;
}

static void scribble(void *workspace, size_t bytes) {
    if (bytes) memset(workspace, ND_SIM_POISON, bytes);
}

static nd_sim_use use_of_workspace(void **place, int device, size_t bytes) {
    return (nd_sim_use){place, device, true, 16, nd_footprint_of((uintptr_t)*place, bytes)};
}

static nd_sim_use use_of_element(void **place, int device, nd_dtype dtype, bool writes) {
    size_t bytes = nd_dtype_describe(dtype)->bytes;
    return (nd_sim_use){place, device, writes, 1, nd_footprint_of((uintptr_t)*place, bytes)};
}

static nd_status plan_kernel(void *state, int device, const nd_kernel_call *call,
                             nd_kernel_plan *plan) {
    const wrapper *w = state;
    const nd_kernels_vtable *inner = w->inner->vtable;
    ND_TRY(inner->plan(w->inner_state, device, call, plan));
    if (call->kind == ND_KERNEL_REDUCE || call->kind == ND_KERNEL_SCAN)
        need_workspace(&plan->workspace_bytes);
    return ND_OK;
}

static nd_status run_kernel(nd_sim_work *work) {
    kernel_work *k = (kernel_work *)work;
    const nd_kernels_vtable *inner = k->wrapper->inner->vtable;
    scribble(k->workspace, k->plan.workspace_bytes);
    return inner->run(k->wrapper->inner_state, NULL, &k->call, &k->plan, k->workspace);
}

static bool is_gathered(const nd_kernel_call *call, int input) {
    for (int i = 0; i < call->instruction_count; i++)
        if (call->instructions[i].op == ND_OP_GATHER && call->instructions[i].args[0] == input)
            return true;
    return false;
}

/* An operand whose offsets are computed may be touched anywhere between its bounds. */
static nd_sim_use use_of_kernel_operand(nd_kernel_call *call, nd_kernel_operand *operand,
                                        int device, bool computed) {
    nd_sim_use use =
        use_of_element(&operand->data, device, operand->dtype, operand == &call->output);
    int64_t bytes = (int64_t)nd_dtype_describe(operand->dtype)->bytes;
    if (operand->alignment) use.alignment = operand->alignment;
    if (computed) {
        use.footprint.low += (uintptr_t)(operand->min_offset * bytes);
        use.footprint.high += (uintptr_t)(operand->max_offset * bytes);
    } else {
        for (int d = 0; d < call->rank; d++)
            nd_footprint_repeat(&use.footprint, call->extents[d], operand->strides[d] * bytes);
    }
    return use;
}

static nd_status submit_kernel(void *state, nd_context *context, const nd_kernel_call *call,
                               const nd_kernel_plan *plan, void *workspace) {
    const wrapper *w = state;
    kernel_work *k = malloc(sizeof *k);
    if (!k) return nd_no_memory(w->machine->services);
    *k = (kernel_work){{.run = run_kernel}, w, *call, *plan, workspace};

    nd_sim_use uses[ND_MAX_INPUTS + 2];
    int count = 0, device = context->device;
    for (int i = 0; i < call->input_count; i++)
        uses[count++] =
            use_of_kernel_operand(&k->call, &k->call.inputs[i], device, is_gathered(call, i));
    uses[count++] =
        use_of_kernel_operand(&k->call, &k->call.output, device, call->kind == ND_KERNEL_SCATTER);
    uses[count++] = use_of_workspace(&k->workspace, device, plan->workspace_bytes);
    return nd_sim_launch(w->machine, context->stream, "a kernel", &k->work, uses, count);
}

static nd_status run_aggregate(nd_sim_work *work) {
    aggregate_work *a = (aggregate_work *)work;
    const nd_kernels_vtable *inner = a->wrapper->inner->vtable;
    scribble(a->call.seats, a->call.seat_count * a->call.seat_bytes);
    a->call.buffers = NULL; /* they are gone, and the CPU's provider has no use for them */
    a->call.addresses = a->addresses;
    /* Last chain first, so that jobs that were wrongly left unchained give a wrong result. */
    uint32_t count = a->call.chain_count, *reversed = malloc(count * sizeof *reversed);
    if (!reversed) return ND_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < count; i++) reversed[i] = a->call.chains[count - 1 - i];
    a->call.chains = reversed;
    nd_status status = inner->aggregate(a->wrapper->inner_state, NULL, &a->call);
    free(reversed);
    return status;
}

static nd_sim_use use_of_table(const void *place, int device, size_t bytes) {
    nd_sim_use use = use_of_workspace((void **)place, device, bytes);
    use.writes = false;
    return use;
}

/* Any job may touch any part of the buffers that the call names. */
static nd_status submit_aggregate(void *state, nd_context *context, const nd_aggregate_call *call) {
    const wrapper *w = state;
    enum { TABLES = 5 };
    size_t buffers = call->buffer_count, most = buffers + TABLES;
    aggregate_work *a = malloc(sizeof *a + most * (sizeof(void *) + sizeof(struct nd_pointer)));
    nd_sim_use *uses = a ? malloc(most * sizeof *uses) : NULL;
    if (!uses) {
        free(a);
        return nd_no_memory(w->machine->services);
    }
    *a = (aggregate_work){{.run = run_aggregate}, w, *call};
    a->work.pointers = (struct nd_pointer *)(a->addresses + most);

    int count = 0, device = context->device;
    nd_aggregate_call *own = &a->call;
    uses[count++] = use_of_table(&own->jobs, device, own->job_count * sizeof *own->jobs);
    uses[count++] = use_of_table(&own->chains, device, own->chain_count * sizeof *own->chains);
    uses[count++] = use_of_table(&own->items, device, own->item_count * sizeof *own->items);
    uses[count++] = use_of_table(&own->addresses, device, buffers * sizeof(void *));
    uses[count++] = use_of_workspace(&own->seats, device, own->seat_count * own->seat_bytes);
    for (size_t i = 0; i < buffers; i++) {
        a->addresses[i] = call->buffers[i].data;
        uses[count] = use_of_table(&a->addresses[i], device, call->buffers[i].bytes);
        uses[count].alignment = nd_dtype_describe(call->dtype)->bytes; /* it may be a wrap */
        uses[count++].writes = call->buffers[i].is_written;
    }
    nd_status status =
        nd_sim_launch(w->machine, context->stream, "an aggregate", &a->work, uses, count);
    free(uses);
    return status;
}

static nd_status supports_routine(void *state, int device, const nd_call *call, nd_plan *plan) {
    const wrapper *w = state;
    const nd_routine_vtable *inner = w->inner->vtable;
    return inner->supports ? inner->supports(w->inner_state, device, call, plan) : ND_OK;
}

static nd_status prepare_routine(void *state, nd_preparation *preparation, const nd_call *call,
                                 nd_plan *plan) {
    const wrapper *w = state;
    const nd_routine_vtable *inner = w->inner->vtable;
    return inner->prepare ? inner->prepare(w->inner_state, preparation, call, plan) : ND_OK;
}

static nd_status plan_routine(void *state, nd_context *context, const nd_call *call,
                              nd_plan *plan) {
    (void)context;
    const wrapper *w = state;
    const nd_routine_vtable *inner = w->inner->vtable;
    if (inner->plan) ND_TRY(inner->plan(w->inner_state, NULL, call, plan));
    plan->blocks = false;
    if (w->inner->role == ND_ROLE_LAPACK) {
        need_workspace(&plan->workspace_bytes);
        /* As in cuSOLVER, a small call needs none on the host, and so can be recorded. */
        if (call->operands[0].rows > 4) need_workspace(&plan->host_workspace_bytes);
    }
    return ND_OK;
}

static nd_status run_routine(nd_sim_work *work) {
    routine_work *r = (routine_work *)work;
    const nd_routine_vtable *inner = r->wrapper->inner->vtable;
    scribble(r->workspace.device, r->plan.workspace_bytes);
    scribble(r->workspace.host, r->plan.host_workspace_bytes);
    return inner->run(r->wrapper->inner_state, NULL, &r->call, &r->plan, &r->workspace);
}

static nd_sim_use use_of_matrices(nd_operand *operand, int64_t batch, int device) {
    nd_sim_use use =
        use_of_element(&operand->data, device, operand->dtype, operand->mode != ND_ACCESS_READ);
    int64_t bytes = (int64_t)nd_dtype_describe(operand->dtype)->bytes;
    nd_footprint_repeat(&use.footprint, operand->rows, operand->row_stride * bytes);
    nd_footprint_repeat(&use.footprint, operand->columns, operand->column_stride * bytes);
    nd_footprint_repeat(&use.footprint, batch, operand->batch_stride * bytes);
    return use;
}

static bool is_pinned(nd_machine *m, const nd_footprint *bytes) {
    pthread_mutex_lock(&m->lock);
    bool pinned = nd_regions_owner(m, bytes->low, bytes->high) == ND_HOST;
    pthread_mutex_unlock(&m->lock);
    return pinned;
}

static nd_status submit_routine(void *state, nd_context *context, const nd_call *call,
                                const nd_plan *plan, const nd_workspace *workspace) {
    const wrapper *w = state;
    routine_work *r = malloc(sizeof *r);
    if (!r) return nd_no_memory(w->machine->services);
    *r = (routine_work){{.run = run_routine}, w, *call, *plan, *workspace};

    nd_sim_use uses[ND_MAX_OPERANDS + 2];
    int count = 0;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        uses[count++] = use_of_matrices(&r->call.operands[i], call->batch, context->device);
    uses[count++] = use_of_workspace(&r->workspace.device, context->device, plan->workspace_bytes);
    /* Host workspace need not be pinned, and only pinned memory can be judged. */
    uses[count] = use_of_workspace(&r->workspace.host, ND_HOST, plan->host_workspace_bytes);
    count += is_pinned(w->machine, &uses[count].footprint);
    const char *what = w->inner->role == ND_ROLE_BLAS ? "a BLAS call" : "a LAPACK call";
    return nd_sim_launch(w->machine, context->stream, what, &r->work, uses, count);
}

static nd_status warm_up_routines(void *state, nd_context *context) {
    (void)context;
    const wrapper *w = state;
    const nd_routine_vtable *inner = w->inner->vtable;
    return inner->warm_up ? inner->warm_up(w->inner_state, NULL) : ND_OK;
}

static nd_status open_around(const nd_provider *inner, const nd_services *services, void **state) {
    wrapper *w = malloc(sizeof *w);
    if (!w) return nd_no_memory(services);
    *w = (wrapper){services->device_state, inner, NULL};
    nd_status status = inner->open(services, &w->inner_state);
    if (status == ND_OK)
        *state = w;
    else
        free(w);
    return status;
}

static nd_status open_kernels(const nd_services *services, void **state) {
    return open_around(&nd_cpu_kernels, services, state);
}

static nd_status open_blas(const nd_services *services, void **state) {
    return open_around(&nd_cblas_provider, services, state);
}

static nd_status open_lapack(const nd_services *services, void **state) {
    return open_around(&nd_lapacke_provider, services, state);
}

static void close_wrapper(void *state) {
    wrapper *w = state;
    w->inner->close(w->inner_state);
    free(w);
}

static nd_status visit_properties(void *state, nd_property_visitor visit, void *user) {
    const wrapper *w = state;
    return w->inner->properties ? w->inner->properties(w->inner_state, visit, user) : ND_OK;
}

static void visit_counters(void *state, nd_property_visitor visit, void *user) {
    const wrapper *w = state;
    if (w->inner->counters) w->inner->counters(w->inner_state, visit, user);
}

static const nd_kernels_vtable kernels = {sizeof kernels, plan_kernel, submit_kernel,
                                          submit_aggregate, .takes_sum_forms = true};
static const nd_routine_vtable routines = {.size = sizeof routines,
                                           .supports = supports_routine,
                                           .prepare = prepare_routine,
                                           .plan = plan_routine,
                                           .run = submit_routine,
                                           .warm_up = warm_up_routines};

#define WRAPPER(wrapper_role, wrapper_name, table, opener)                                         \
    {                                                                                              \
        .size = sizeof(nd_provider), .role = (wrapper_role), .name = (wrapper_name),               \
        .family = "sim", .summary = "the CPU's provider, run on a simulated stream",               \
        .vtable = &(table), .open = (opener), .close = close_wrapper,                              \
        .properties = visit_properties, .counters = visit_counters                                 \
    }

const nd_provider nd_sim_kernels = WRAPPER(ND_ROLE_KERNELS, "queued", kernels, open_kernels);
const nd_provider nd_sim_blas = WRAPPER(ND_ROLE_BLAS, "cblas", routines, open_blas);
const nd_provider nd_sim_lapack = WRAPPER(ND_ROLE_LAPACK, "lapacke", routines, open_lapack);
