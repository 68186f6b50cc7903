#include "roles.h"

#include "backend.h"
#include "fail.h"
#include "names.h"
#include "sized.h"

typedef struct slot {
    const char *name; /* NULL ends a list */
    size_t offset;
} slot;

#define SLOT(table, member)                                                                        \
    { #member, offsetof(nd_##table##_vtable, member) }

static const slot device_slots[] = {SLOT(device, count),    SLOT(device, describe),
                                    SLOT(device, allocate), SLOT(device, free),
                                    SLOT(device, copy),     {0}};
static const slot stream_slots[] = {SLOT(device, stream_create), SLOT(device, stream_destroy),
                                    SLOT(device, stream_query),  SLOT(device, stream_wait),
                                    SLOT(device, event_create),  SLOT(device, event_destroy),
                                    SLOT(device, event_record),  SLOT(device, event_query),
                                    SLOT(device, event_wait),    {0}};
static const slot bracket_slots[] = {SLOT(device, enter), SLOT(device, leave), {0}};
static const slot page_slots[] = {SLOT(device, range_reserve),
                                  SLOT(device, range_release),
                                  SLOT(device, pages_map),
                                  SLOT(device, pages_unmap),
                                  {0}};
static const slot graph_slots[] = {SLOT(device, capture_begin),
                                   SLOT(device, capture_end),
                                   SLOT(device, graph_launch),
                                   SLOT(device, graph_destroy),
                                   {0}};
static const slot build_slots[] = {SLOT(device, launch), SLOT(device, build_begin), {0}};
static const slot timer_slots[] = {SLOT(device, timer_create), SLOT(device, timer_elapsed), {0}};
static const slot allocator_slots[] = {SLOT(allocator, allocate),
                                       SLOT(allocator, release),
                                       SLOT(allocator, trim),
                                       SLOT(allocator, get_counters),
                                       {0}};
static const slot memory_slots[] = {SLOT(memory, copy), {0}};
static const slot contexts_slots[] = {
    SLOT(contexts, lease), SLOT(contexts, release), SLOT(contexts, abandon), {0}};
static const slot kernels_slots[] = {SLOT(kernels, plan), SLOT(kernels, run), {0}};
static const slot routine_slots[] = {SLOT(routine, run), {0}};
static const slot plan_slot = SLOT(routine, plan), supports_slot = SLOT(routine, supports);
static const slot tracer_slots[] = {
    SLOT(tracer, begin),      SLOT(tracer, end),     SLOT(tracer, stream_ran), SLOT(tracer, memory),
    SLOT(tracer, unreleased), SLOT(tracer, counter), SLOT(tracer, finish),     {0}};

static const struct {
    const char *name;
    size_t vtable_size;
    const slot *required;
} roles[ND_ROLE_COUNT] = {
    [ND_ROLE_DEVICE] = {"device", sizeof(nd_device_vtable), device_slots},
    [ND_ROLE_ALLOCATOR] = {"allocator", sizeof(nd_allocator_vtable), allocator_slots},
    [ND_ROLE_MEMORY] = {"memory", sizeof(nd_memory_vtable), memory_slots},
    [ND_ROLE_CONTEXTS] = {"contexts", sizeof(nd_contexts_vtable), contexts_slots},
    [ND_ROLE_KERNELS] = {"kernels", sizeof(nd_kernels_vtable), kernels_slots},
    [ND_ROLE_BLAS] = {"blas", sizeof(nd_routine_vtable), routine_slots},
    [ND_ROLE_LAPACK] = {"lapack", sizeof(nd_routine_vtable), routine_slots},
    [ND_ROLE_TRACER] = {"tracer", sizeof(nd_tracer_vtable), tracer_slots},
    [ND_ROLE_PRIMITIVES] = {"primitives", sizeof(nd_routine_vtable), routine_slots},
};

const char *nd_role_name(nd_role role) { return roles[role].name; }

size_t nd_role_vtable_size(nd_role role) { return roles[role].vtable_size; }

static bool has_slot(const nd_provider *provider, const slot *wanted) {
    void (*function)(void) = NULL;
    if (wanted->offset + sizeof function <= *(const size_t *)provider->vtable)
        memcpy(&function, (const char *)provider->vtable + wanted->offset, sizeof function);
    return function != NULL;
}

static nd_status fail_lacks(const nd_provider *provider, const char *name) {
    return nd_fail(ND_ERROR_MODULE, "the %s provider '%s' lacks the required slot '%s'",
                   nd_role_name(provider->role), provider->name, name);
}

static nd_status require_all(const nd_provider *provider, const slot *slots) {
    for (; slots->name; slots++)
        if (!has_slot(provider, slots)) return fail_lacks(provider, slots->name);
    return ND_OK;
}

static nd_status require_all_or_none(const nd_provider *provider, const slot *slots) {
    for (const slot *any = slots; any->name; any++)
        if (has_slot(provider, any)) return require_all(provider, slots);
    return ND_OK;
}

nd_status nd_provider_check(const nd_provider *provider) {
    if (!nd_name_is_valid(provider->name))
        return nd_fail(ND_ERROR_MODULE,
                       "a provider's name is up to %d lower-case letters, digits, _ and -",
                       ND_MAX_NAME);
    if (!provider->vtable) return fail_lacks(provider, "vtable");
    if (*(const size_t *)provider->vtable < sizeof(size_t)) return fail_lacks(provider, "size");
    if (!provider->open) return fail_lacks(provider, "open");
    if (!provider->close) return fail_lacks(provider, "close");
    ND_TRY(require_all(provider, roles[provider->role].required));
    if (nd_role_takes_list(provider->role) && !has_slot(provider, &supports_slot) &&
        !has_slot(provider, &plan_slot))
        return fail_lacks(provider, plan_slot.name);
    if (provider->role != ND_ROLE_DEVICE) return ND_OK;
    nd_device_vtable device;
    nd_copy_sized(&device, sizeof device, provider->vtable);
    if (!device.synchronous) ND_TRY(require_all(provider, stream_slots));
    ND_TRY(require_all_or_none(provider, bracket_slots));
    ND_TRY(require_all_or_none(provider, graph_slots));
    if (device.build_begin) ND_TRY(require_all(provider, build_slots));
    if (device.build_begin) ND_TRY(require_all(provider, graph_slots));
    ND_TRY(require_all_or_none(provider, timer_slots));
    return require_all_or_none(provider, page_slots);
}
