/* What the core asks of a provider in each role. */
#ifndef ND_LOADER_ROLES_H
#define ND_LOADER_ROLES_H

#include <nd/plugin/module.h>

/* The roles that this core knows. A back end's section chooses all of them but the tracer. */
enum { ND_ROLE_COUNT = ND_ROLE_PRIMITIVES + 1 };

/* Also the key that chooses the role's provider, in a device module's section. */
const char *nd_role_name(nd_role role);

static inline bool nd_role_takes_list(nd_role role) {
    return role == ND_ROLE_BLAS || role == ND_ROLE_LAPACK || role == ND_ROLE_PRIMITIVES;
}

/* The size of the role's table in this core. */
size_t nd_role_vtable_size(nd_role role);

/* Fails with ND_ERROR_MODULE if a provider, of this core's size and a known role, lacks a slot. */
nd_status nd_provider_check(const nd_provider *provider);

#endif
