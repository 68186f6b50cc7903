/* Properties and counters. */
#include "cache.h"

#include <string.h>

static nd_status check_visit(const char *name, const nd_runtime *rt, nd_property_visitor visit) {
    ND_TRY(nd_runtime_check_open(name, rt));
    if (!visit) return nd_fail(ND_ERROR_ARGUMENT, "%s: the visitor is NULL", name);
    /* After a device is lost, these are how a host finds out more. */
    bool lost = rt->engine.state == ND_ERROR_DEVICE_LOST && !nd_engine_forked(&rt->engine);
    return lost ? ND_OK : nd_runtime_check(name, rt);
}

nd_status nd_properties_visit(nd_runtime *rt, nd_property_visitor visit, void *user) {
    ND_TRY(check_visit("properties", rt, visit));
    return nd_fail_in("properties", nd_backend_properties(rt->engine.backend, visit, user));
}

nd_status nd_counters_visit(nd_runtime *rt, nd_property_visitor visit, void *user) {
    ND_TRY(check_visit("counters", rt, visit));
    nd_engine_visit_counters(&rt->engine, visit, user);
    nd_shape_table_visit_counters(rt->shapes, visit, user);
    nd_cache_visit_counters(rt->tads, visit, user);
    nd_cache_visit_counters(rt->constants, visit, user);
    return ND_OK;
}

typedef struct search {
    const char *name;
    int64_t value;
    bool found;
} search;

static void match(void *user, const nd_property *property) {
    search *self = user;
    if (strcmp(property->key, self->name) == 0)
        *self = (search){self->name, property->integer, true};
}

nd_status nd_counter(nd_runtime *rt, const char *name, int64_t *value) {
    if (rt && (!name || !value)) return nd_fail(ND_ERROR_ARGUMENT, "counter: a pointer is NULL");
    search self = {name, 0, false};
    ND_TRY(nd_counters_visit(rt, match, &self));
    if (!self.found) return nd_fail(ND_ERROR_ARGUMENT, "counter: there is none named %s", name);
    *value = self.value;
    return ND_OK;
}
