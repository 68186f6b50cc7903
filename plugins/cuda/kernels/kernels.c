/* The kernels provider. The core makes the device current around run. */
#include "aggregate.h"
#include "background.h"
#include "builtins.h"
#include "embedded.h"
#include "interpreter.h"
#include "launch.h"
#include "provider.h"
#include "providers.h"
#include "source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* In the order of the choices of kernels.interpret. */
enum { INTERPRET_AUTO, INTERPRET_NEVER, INTERPRET_ALWAYS };

/* The work that a multiprocessor interprets in about the time of one compilation. Once a chain has
 * been given this much, waiting for its kernel is the quicker way. */
enum { WORK_PER_COMPILATION = 1 << 26 };

typedef struct device_kernels {
    int multiprocessors;
    nd_builtins builtins;
    _Atomic(nd_kernel *) interpreter; /* held until close */
} device_kernels;

typedef struct kernels {
    const nd_services *services;
    nd_kernel_cache *cache;
    bool owns_cache; /* only under another module's device provider */
    int64_t interpret;
    atomic_llong interpreted;
    int count;
    device_kernels devices[];
} kernels;

_Static_assert(sizeof(nd_launch) <= sizeof((nd_kernel_plan){0}.notes), "a launch fits in a plan");

static void close_kernels(void *state) {
    kernels *self = state;
    for (int device = 0; device < self->count; device++)
        nd_builtins_finish(&self->devices[device].builtins);
    if (self->owns_cache) nd_kernel_cache_close(self->cache);
    free(self);
}

static nd_status start(kernels *self) {
    const nd_services *services = self->services;
    ND_TRY(nd_read_number(services, "kernels.interpret", &self->interpret));
    self->cache = nd_cuda_kernel_cache(services);
    self->owns_cache = !self->cache;
    if (self->owns_cache)
        ND_TRY(
            nd_kernel_cache_open(services, services->device, services->device_state, &self->cache));
    for (; self->count < services->device_count; self->count++) {
        device_kernels *own = &self->devices[self->count];
        nd_device_info info = {.size = sizeof info};
        ND_TRY(services->device->describe(services->device_state, self->count, &info));
        ND_TRY(nd_cuda_attribute(services, info.ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                 &own->multiprocessors));
        nd_builtins_init(&own->builtins, services, self->count);
    }
    return ND_OK;
}

static nd_status open_kernels(const nd_services *services, void **state) {
    ND_TRY(nd_cuda_driver_start(services));
    ND_TRY(nd_compiler_require(services));
    kernels *self =
        calloc(1, sizeof *self + (size_t)services->device_count * sizeof(device_kernels));
    if (!self) return nd_no_memory(services);
    self->services = services;
    nd_status status = start(self);
    if (status == ND_OK)
        *state = self;
    else
        close_kernels(self);
    return status;
}

/* Frees `text`, which is NULL if there was no memory for it. */
static nd_status add_kernel(kernels *self, nd_kernel_key key, char *text, const char *second_entry,
                            nd_kernel **kernel) {
    if (!text) return nd_no_memory(self->services);
    nd_kernel_source source = nd_source_describe(text);
    source.prebuilt = nd_prebuilt_kernels;
    nd_status status = nd_kernel_cache_add(self->cache, key, &source, second_entry, kernel);
    free(text);
    return status;
}

/* Gives NULL if the build made none for this device: it takes far longer to compile than a chain.
 */
static nd_status find_interpreter(kernels *self, int device, CUfunction *function) {
    static const char name[] = "interpreter";
    nd_kernel *kernel = self->devices[device].interpreter;
    if (!kernel) {
        ND_TRY(add_kernel(self, (nd_kernel_key){device, name, sizeof name}, nd_source_interpreter(),
                          NULL, &kernel));
        self->devices[device].interpreter = kernel;
    }
    ND_TRY(nd_kernel_build(kernel,
                           self->interpret == INTERPRET_ALWAYS ? ND_BUILD_NOW : ND_BUILD_NEVER));
    *function = kernel->ready ? kernel->main : NULL;
    return ND_OK;
}

/* Leaves the launch and the arrangement as they were if the call cannot be interpreted. */
static nd_status try_interpreter(kernels *self, int device, const nd_kernel_call *call,
                                 nd_arrangement *arrangement, nd_launch *launch) {
    ND_TRY(find_interpreter(self, device, &launch->function));
    launch->interprets = launch->function && nd_interpreter_arrange(call, arrangement);
    return ND_OK;
}

static nd_status hold_chain(kernels *self, int device, const nd_kernel_call *call,
                            const nd_kernel_form *form, nd_kernel_plan *plan, nd_kernel **kernel) {
    size_t program_bytes = (size_t)call->instruction_count * sizeof(nd_instruction);
    /* Whole words are quicker to hash. */
    uint64_t name[(sizeof *form + sizeof call->instructions) / sizeof(uint64_t) + 1];
    size_t last = (sizeof *form + program_bytes) / sizeof *name;
    name[last] = 0;
    memcpy(name, form, sizeof *form);
    memcpy((char *)name + sizeof *form, call->instructions, program_bytes);
    nd_kernel_key key = {device, name, (last + 1) * sizeof *name};
    *kernel = nd_kernel_cache_find(self->cache, key);
    if (*kernel) return ND_OK;
    if (ND_HAS(plan, wait_for_work) && plan->wait_for_work)
        ND_TRY(nd_kernel_cache_trim(self->cache, plan));
    return add_kernel(self, key, nd_source_generate(form, call->instructions),
                      form->skeleton == ND_SKELETON_REDUCE_LONG ? ND_PARTIALS_KERNEL : NULL,
                      kernel);
}

static bool is_worth_waiting(const kernels *self, const nd_kernel_call *call, nd_kernel *kernel) {
    uint64_t most =
                 (uint64_t)self->devices[kernel->key.device].multiprocessors * WORK_PER_COMPILATION,
             work = nd_interpreter_work(call);
    return kernel->failed || work > most ||
           atomic_fetch_add(&kernel->interpreted_work, work) > most;
}

/* For a kernel that is not loaded. Afterwards either it is, or the launch interprets. */
static nd_status build_or_interpret(kernels *self, const nd_kernel_call *call,
                                    const nd_kernel_plan *plan, nd_kernel *kernel,
                                    nd_arrangement *arrangement, nd_launch *launch) {
    if (self->interpret == INTERPRET_AUTO && ND_HAS(plan, provisional)) {
        ND_TRY(nd_kernel_build(kernel, ND_BUILD_NEVER));
        if (!kernel->ready && (plan->holds_context || !is_worth_waiting(self, call, kernel)))
            ND_TRY(try_interpreter(self, kernel->key.device, call, arrangement, launch));
    }
    if (!launch->interprets) return nd_kernel_build(kernel, ND_BUILD_NOW);
    if (!plan->holds_context) ND_TRY(nd_background_warm_up(self->services));
    return nd_kernel_build(kernel, ND_BUILD_IN_BACKGROUND);
}

static nd_status choose_function(kernels *self, int device, const nd_kernel_call *call,
                                 nd_kernel_plan *plan, nd_arrangement *arrangement,
                                 nd_launch *launch) {
    if (arrangement->form.builtin_bytes)
        return nd_builtins_find(&self->devices[device].builtins, &arrangement->form,
                                &launch->function);
    if (self->interpret == INTERPRET_ALWAYS) {
        ND_TRY(try_interpreter(self, device, call, arrangement, launch));
        if (launch->interprets) return ND_OK;
    }
    nd_kernel *kernel = NULL;
    ND_TRY(hold_chain(self, device, call, &arrangement->form, plan, &kernel));
    nd_status status =
        kernel->ready ? ND_OK : build_or_interpret(self, call, plan, kernel, arrangement, launch);
    if (status == ND_OK && !launch->interprets) {
        launch->kernel = kernel;
        launch->function = kernel->main;
        return ND_OK;
    }
    nd_kernel_release(kernel);
    if (status == ND_OK) plan->provisional = true;
    return status;
}

/* False unless the call is a short map over contiguous arrays, which is the commonest by far. The
 * instructions give the operands' dtypes. */
static bool sign(int device, const nd_kernel_call *call, nd_plan_signature *signature) {
    enum { PROGRAM_WORD = 3 };
    size_t bytes = (size_t)call->instruction_count * sizeof(nd_instruction);
    signature->count = PROGRAM_WORD + nd_divide_up(bytes, sizeof(uint64_t));
    if (call->kind != ND_KERNEL_MAP || call->rank != 1 || call->output.strides[0] != 1 ||
        call->input_count >= (int)sizeof(uint64_t) || signature->count > ND_MOST_SIGNATURE_WORDS)
        return false;
    uint64_t alignments = call->output.alignment;
    for (int i = 0; i < call->input_count; i++) {
        if (call->inputs[i].strides[0] != 1) return false;
        alignments = alignments << 8 | call->inputs[i].alignment;
    }
    uint64_t *words = signature->words;
    words[0] = (uint64_t)call->extents[0];
    words[1] = alignments;
    words[2] = (uint64_t)device << 32 | (uint64_t)call->instruction_count << 16 |
               (uint64_t)call->scalar_count << 8 | (uint64_t)call->result;
    words[signature->count - 1] = 0;
    memcpy(words + PROGRAM_WORD, call->instructions, bytes);
    return true;
}

static nd_status plan_call(void *state, int device, const nd_kernel_call *call,
                           nd_kernel_plan *plan) {
    kernels *self = state;
    if (!nd_kernel_call_is_known(self->services, call)) return ND_DECLINED;
    nd_plan_signature signature;
    bool is_signed = self->interpret != INTERPRET_ALWAYS && sign(device, call, &signature);
    if (is_signed && nd_kernel_cache_recall(self->cache, &signature, plan)) return ND_OK;
    nd_arrangement arrangement;
    nd_arrange(call, self->devices[device].multiprocessors, &arrangement);
    if (arrangement.grid.blocks > INT32_MAX)
        return self->services->fail(ND_ERROR_UNSUPPORTED,
                                    "the call needs %" PRIu64
                                    " blocks of threads, and a GPU takes %d",
                                    arrangement.grid.blocks, INT32_MAX);
    nd_launch launch = {0};
    ND_TRY(choose_function(self, device, call, plan, &arrangement, &launch));
    nd_launch_arrange(&launch, &arrangement);
    plan->workspace_bytes = arrangement.workspace_bytes;
    memcpy(plan->notes, &launch, sizeof launch);
    if (is_signed && launch.kernel) nd_kernel_cache_remember(launch.kernel, &signature, plan);
    return ND_OK;
}

static nd_status run_call(void *state, nd_context *context, const nd_kernel_call *call,
                          const nd_kernel_plan *plan, void *workspace) {
    kernels *self = state;
    nd_launch launch;
    memcpy(&launch, plan->notes, sizeof launch);
    if (launch.interprets) self->interpreted++;
    return nd_launch_submit(self->services, &launch, call, workspace, context->stream);
}

static void release_plan(void *state, const nd_kernel_plan *plan) {
    (void)state;
    nd_launch launch;
    memcpy(&launch, plan->notes, sizeof launch);
    if (launch.kernel) nd_kernel_release(launch.kernel);
}

static nd_status run_aggregate(void *state, nd_context *context, const nd_aggregate_call *call) {
    const kernels *self = state;
    if (!nd_aggregate_call_is_known(call)) return ND_DECLINED;
    return nd_cuda_check(self->services, nd_launch_aggregate(context->stream, call),
                         "cudaLaunchKernel");
}

/* One built-in kernel loads the module that they all are in. */
static nd_status warm_up(void *state, int device) {
    kernels *self = state;
    CUfunction fill = NULL, interpreter = NULL;
    ND_TRY(nd_builtins_find(&self->devices[device].builtins, &(nd_kernel_form){.builtin_bytes = 1},
                            &fill));
    if (self->interpret != INTERPRET_NEVER) ND_TRY(find_interpreter(self, device, &interpreter));
    int64_t preloads = 0;
    ND_TRY(nd_read_number(self->services, "kernels.preload", &preloads));
    return interpreter && preloads ? nd_background_warm_up(self->services) : ND_OK;
}

static void counters(void *state, nd_property_visitor visit, void *user) {
    kernels *self = state;
    nd_kernel_cache_counters(self->cache, visit, user);
    nd_visit_integer(visit, user, "kernels.interpreted", self->interpreted);
}

static const nd_kernels_vtable vtable = {.size = sizeof vtable,
                                         .plan = plan_call,
                                         .run = run_call,
                                         .aggregate = run_aggregate,
                                         .takes_sum_forms = true,
                                         .release = release_plan,
                                         .warm_up = warm_up};

const nd_provider nd_cuda_kernels = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_KERNELS,
    .name = "nvrtc",
    .family = "cuda",
    .summary = "fused kernels compiled with NVRTC, and built-in copies and fills",
    .vtable = &vtable,
    .open = open_kernels,
    .close = close_kernels,
    .counters = counters,
    .launches_through_device = true,
};
