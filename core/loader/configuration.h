/* A loaded configuration: its options, the modules it names, and the back ends to try. */
#ifndef ND_LOADER_CONFIGURATION_H
#define ND_LOADER_CONFIGURATION_H

#include "provider_selection.h"

struct nd_config {
    nd_option_set options;
    nd_module_set modules;
    const char *backend_origin;
    nd_provider_selection backends[ND_MAX_LISTED];
    size_t backend_count;
    nd_provider_selection host;         /* of the cpu module, whether or not it is listed */
    const nd_module_file *trace_module; /* NULL unless a [trace] option asks for it */
};

/* Passes on the messages that `[runtime] log_level` lets through. */
nd_logger nd_config_logger(const nd_config *config, nd_log_callback log, void *log_user);

#endif
