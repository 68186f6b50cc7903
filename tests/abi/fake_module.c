/* A module with every role, whose providers open but do no work; its routines decline each call.
 * It is built once for each MODULE_NAME, and the name decides what is odd about it. */
#include <nd/plugin/allocator.h>
#include <nd/plugin/kernels.h>
#include <nd/plugin/memory.h>
#include <nd/plugin/routine.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A slot that must be there, and must never be called. */
#define UNUSED(table, slot) .slot = (__typeof__(((nd_##table##_vtable *)NULL)->slot))abort

typedef struct fake_state {
    const nd_services *services;
    atomic_int declined;
} fake_state;

static const nd_option rows[] = {
    {MODULE_NAME, "allocator", ND_OPTION_TEXT, "direct", "", 0, 0, NULL},
    {MODULE_NAME, "memory", ND_OPTION_TEXT, "host", "", 0, 0, NULL},
    {MODULE_NAME, "contexts", ND_OPTION_TEXT, "limited", "", 0, 0, NULL},
    {MODULE_NAME, "kernels", ND_OPTION_TEXT, "none", "", 0, 0, NULL},
    {MODULE_NAME, "blas", ND_OPTION_LIST, "picky", "", 0, 0, NULL},
    {MODULE_NAME, "lapack", ND_OPTION_LIST, "picky", "", 0, 0, NULL},
    {MODULE_NAME, "fail_slot", ND_OPTION_INTEGER, "-1", "Whose open fails.", -1, 20, NULL},
    {MODULE_NAME, "fail_with", ND_OPTION_INTEGER, "7", "Its nd_status.", 0, 0, NULL},
};

static int64_t read_number(const nd_services *services, const char *key) {
    nd_option_value value = {.size = sizeof value};
    if (services->option(services, key, &value) != ND_OK) abort();
    return value.integer;
}

static nd_status open_fake(const nd_services *services, void **state) {
    if (read_number(services, MODULE_NAME ".fail_slot") == services->slot)
        return services->fail((nd_status)read_number(services, MODULE_NAME ".fail_with"),
                              "the " MODULE_NAME " driver is asleep");
    fake_state *self = calloc(1, sizeof *self);
    if (!self) return ND_ERROR_OUT_OF_MEMORY;
    self->services = services;
    services->log(services, ND_LOG_DEBUG, "+%d", services->slot);
    *state = self;
    return ND_OK;
}

static void close_fake(void *state) {
    const nd_services *services = ((fake_state *)state)->services;
    services->log(services, ND_LOG_DEBUG, "-%d", services->slot);
    free(state);
}

static nd_status visit_vendor(void *state, nd_property_visitor visit, void *user) {
    (void)state;
    visit(user, &(nd_property){sizeof(nd_property), NULL, -1, "blas.vendor", MODULE_NAME, 0});
    return ND_OK;
}

static void visit_declined(void *state, nd_property_visitor visit, void *user) {
    visit(user, &(nd_property){sizeof(nd_property), NULL, -1, MODULE_NAME ".declined", NULL,
                               ((fake_state *)state)->declined});
}

static int count_devices(void *state) {
    (void)state;
    return 3;
}

static void get_counters(void *state, int device, nd_memory_counters *counters) {
    (void)state;
    counters->limit = device == ND_HOST ? 1000 : 0;
    counters->live = 300;
}

/* It takes matrices of two rows, only to hand them back. */
static nd_status plan(void *state, nd_context *context, const nd_call *call, nd_plan *result) {
    (void)context;
    (void)result;
    if (call->operands[0].rows == 2) return ND_OK;
    ((fake_state *)state)->declined++;
    return ND_DECLINED;
}

static nd_status hand_back(void *state, nd_context *context, const nd_call *call,
                           const nd_plan *planned, const nd_workspace *workspace) {
    (void)context;
    (void)call;
    (void)planned;
    (void)workspace;
    ((fake_state *)state)->declined++;
    return ND_DECLINED;
}

static nd_device_vtable device_table = {sizeof device_table,      .synchronous = true,
                                        .count = count_devices,   UNUSED(device, describe),
                                        UNUSED(device, allocate), UNUSED(device, free),
                                        UNUSED(device, copy)};
static nd_allocator_vtable allocator = {sizeof allocator, UNUSED(allocator, allocate),
                                        UNUSED(allocator, release), UNUSED(allocator, trim),
                                        .get_counters = get_counters};
static const nd_memory_vtable memory = {sizeof memory, UNUSED(memory, copy)};
static const nd_contexts_vtable contexts = {sizeof contexts, UNUSED(contexts, lease),
                                            UNUSED(contexts, release), UNUSED(contexts, abandon)};
static const nd_kernels_vtable kernels = {sizeof kernels, UNUSED(kernels, plan),
                                          UNUSED(kernels, run)};
static nd_routine_vtable routines = {
    .size = sizeof routines, .plan = plan, .run = hand_back, UNUSED(routine, warm_up)};

static nd_provider providers[] = {
    {.role = ND_ROLE_DEVICE, .name = "fake", .family = "toy", .vtable = &device_table},
    {.role = ND_ROLE_ALLOCATOR, .name = "direct", .vtable = &allocator},
    {.role = ND_ROLE_MEMORY, .name = "host", .vtable = &memory},
    {.role = ND_ROLE_CONTEXTS, .name = "limited", .vtable = &contexts},
    {.role = ND_ROLE_KERNELS, .name = "none", .family = "toy", .vtable = &kernels},
    {.role = ND_ROLE_BLAS, .name = "picky", .vtable = &routines, .properties = visit_vendor},
    {.role = ND_ROLE_LAPACK, .name = "picky", .vtable = &routines, .counters = visit_declined},
    {.role = (nd_role)99, .name = "of-a-later-core"},
};

static const nd_provider *pointers[COUNT(providers)];
static const nd_option_table options = {sizeof options, sizeof rows[0], COUNT(rows), rows};
static nd_module module = {sizeof module, ND_PLUGIN_ABI, MODULE_NAME,    "a fake",
                           &options,      pointers,      COUNT(pointers)};

static bool is_named(const char *name) { return strcmp(MODULE_NAME, name) == 0; }

__attribute__((constructor)) static void make_descriptor(void) {
    for (size_t i = 0; i < COUNT(providers); i++) {
        providers[i].size =
            is_named("old") ? offsetof(nd_provider, close_slot) : sizeof(nd_provider);
        providers[i].open = open_fake;
        providers[i].close = close_fake;
        if (is_named("alien") && providers[i].family) providers[i].family = "alien";
        pointers[i] = &providers[i];
    }
    if (is_named("old")) routines.size = offsetof(nd_routine_vtable, warm_up);
    if (is_named("future")) module.abi++;
    if (is_named("gappy")) allocator.size = offsetof(nd_allocator_vtable, trim);
    if (is_named("streamless")) device_table.synchronous = false;
    if (is_named("graphless")) device_table.capture_begin = (nd_status(*)(void *, void *))abort;
    if (is_named("sizeless")) providers[1].size = 0;
    if (is_named("impostor")) module.name = "toy";
}

const nd_module *nd_module_describe(void) { return &module; }
