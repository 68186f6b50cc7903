/* The providers that a configuration chooses for one back end, before any of them is opened. */
#ifndef ND_LOADER_PROVIDER_SELECTION_H
#define ND_LOADER_PROVIDER_SELECTION_H

#include "backend.h"
#include "module_set.h"

typedef struct nd_choice {
    const nd_module_file *module;
    const nd_provider *provider;
} nd_choice;

typedef struct nd_provider_selection {
    const nd_module_file *module;
    nd_choice choices[ND_MAX_PROVIDERS]; /* in role order; none if the module cannot be used */
    int count;
    const char *error;   /* a chosen module cannot be used, which matters if the device starts */
    const char *warning; /* a list names a module that is not installed */
} nd_provider_selection;

/* The module's first provider of the role, or NULL. */
const nd_provider *nd_module_provider(const nd_module_file *module, nd_role role);

/* Loads the modules that the choices name. Fails for a mistake in the configuration. */
nd_status nd_providers_select(nd_module_set *modules, const nd_module_file *module,
                              nd_provider_selection *selection);

#endif
