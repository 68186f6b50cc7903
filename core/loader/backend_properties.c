/* What a back end says about itself and its machine. */
#include "backend.h"
#include "configuration.h"
#include "fail.h"
#include "roles.h"

#include <sched.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static int64_t count_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

static void visit_environment(nd_backend *backend, nd_property_visitor visit, void *user) {
    struct utsname system;
    const char *os = uname(&system) == 0 ? system.sysname : "unknown";
    const nd_bound_provider *bound = &backend->providers[ND_ROLE_ALLOCATOR];
    nd_memory_counters host = {.size = sizeof host};
    bound->allocator.get_counters(bound->state, ND_HOST, &host);
    const nd_property properties[] = {
        {.key = "backend", .text = backend->name},
        {.key = "os", .text = os},
        {.key = "cores", .integer = count_cores()},
        {.key = "memory.available", .integer = (int64_t)host.limit},
        {.key = "memory.free",
         .integer = host.limit > host.live ? (int64_t)(host.limit - host.live) : 0},
        {.key = "backend.passedOver", .text = backend->passed_over},
    };
    for (size_t i = 0; i < ND_COUNT(properties) - !backend->passed_over; i++) {
        nd_property property = properties[i];
        property.size = sizeof property;
        property.index = -1;
        visit(user, &property);
    }
}

/* The names are written as a configuration would choose them. */
static void visit_role(nd_backend *backend, nd_role role, nd_property_visitor visit, void *user) {
    char names[ND_MAX_LISTED * (2 * ND_MAX_NAME + 3)] = "";
    for (int i = 0; i < backend->provider_count; i++) {
        const nd_bound_provider *bound = &backend->providers[i];
        if (bound->provider.role != role) continue;
        if (names[0]) nd_text_append(names, sizeof names, ", ");
        if (strcmp(bound->module, backend->name) != 0)
            nd_text_append(names, sizeof names, "%s:", bound->module);
        nd_text_append(names, sizeof names, "%s", bound->provider.name);
    }
    if (!names[0] && role > ND_ROLE_LAPACK) return;
    visit(user, &(nd_property){sizeof(nd_property), "providers", -1, nd_role_name(role), names, 0});
}

nd_status nd_backend_properties(nd_backend *backend, nd_property_visitor visit, void *user) {
    visit_environment(backend, visit, user);
    for (int role = 0; role < ND_ROLE_COUNT; role++)
        visit_role(backend, (nd_role)role, visit, user);
    for (int i = 0; i < backend->provider_count; i++) {
        const nd_bound_provider *bound = &backend->providers[i];
        if (bound->provider.properties)
            ND_TRY(bound->provider.properties(bound->state, visit, user));
    }
    return ND_OK;
}
