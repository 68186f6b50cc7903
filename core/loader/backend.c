#include "backend.h"

#include "configuration.h"
#include "fail.h"
#include "process.h"
#include "roles.h"
#include "sized.h"
#include "span.h"

#include <stdio.h>
#include <stdlib.h>

static nd_backend *backend_of(const nd_services *services) {
    return ((const nd_bound_provider *)services)->backend;
}

__attribute__((format(printf, 3, 4))) static void
serve_log(const nd_services *services, nd_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nd_log_list(&backend_of(services)->logger, level, format, arguments);
    va_end(arguments);
}

static nd_status serve_option(const nd_services *services, const char *key,
                              nd_option_value *value) {
    return nd_config_get(backend_of(services)->config, key, value);
}

static int64_t serve_span_begin(const nd_services *services, const char *name) {
    return nd_host_span_begin(backend_of(services), name, NULL).begin;
}

static void serve_span_end(const nd_services *services, const char *name, int64_t begun) {
    nd_host_span_end(backend_of(services),
                     &(nd_span){.kind = ND_SPAN_HOST, .name = name, .begin = begun}, ND_OK);
}

static nd_services make_services(nd_backend *backend, nd_role role) {
    nd_services services = {.size = sizeof services,
                            .revision = ND_PLUGIN_REVISION,
                            .fail = nd_set_error,
                            .log = serve_log,
                            .option = serve_option,
                            .backend = backend->name,
                            .slot = role == ND_ROLE_TRACER ? -1 : backend->provider_count,
                            .span_begin = serve_span_begin,
                            .span_end = serve_span_end,
                            .count_host_calls = nd_count_host_calls};
    if (role > ND_ROLE_DEVICE) {
        services.device_count = backend->device_count;
        services.device = &backend->providers[ND_ROLE_DEVICE].device;
        services.device_state = backend->providers[ND_ROLE_DEVICE].state;
    }
    if (role > ND_ROLE_ALLOCATOR) {
        services.allocator = &backend->providers[ND_ROLE_ALLOCATOR].allocator;
        services.allocator_state = backend->providers[ND_ROLE_ALLOCATOR].state;
    }
    if (role > ND_ROLE_MEMORY)
        services.works_on_host = backend->providers[ND_ROLE_MEMORY].memory.works_on_host;
    return services;
}

static nd_status bind_provider(nd_backend *backend, const nd_choice *choice,
                               nd_bound_provider *bound) {
    const nd_provider *provider = choice->provider;
    *bound = (nd_bound_provider){.services = make_services(backend, provider->role),
                                 .backend = backend,
                                 .provider = *provider,
                                 .module = choice->module->name};
    /* Any member of the union gives its address. */
    nd_copy_sized(&bound->device, nd_role_vtable_size(provider->role), provider->vtable);
    bound->provider.vtable = &bound->device;
    nd_set_error(ND_OK, "it gave no reason");
    return provider->open(&bound->services, &bound->state);
}

static nd_status open_provider(nd_backend *backend, const nd_choice *choice) {
    const nd_provider *provider = choice->provider;
    nd_bound_provider *bound = &backend->providers[backend->provider_count];
    nd_status status = bind_provider(backend, choice, bound);
    if (status != ND_OK && provider->role != ND_ROLE_DEVICE)
        return nd_fail(status, "%s provider '%s': %s", nd_role_name(provider->role), provider->name,
                       nd_error_message());
    ND_TRY(status);
    backend->provider_count++;
    if (nd_role_takes_list(provider->role)) {
        nd_provider_list *list = provider->role == ND_ROLE_BLAS     ? &backend->blas
                                 : provider->role == ND_ROLE_LAPACK ? &backend->lapack
                                                                    : &backend->primitives;
        if (list->count++ == 0) list->first = bound;
    }
    return ND_OK;
}

static void close_providers(nd_backend *backend) {
    while (backend->provider_count > 0) {
        nd_bound_provider *bound = &backend->providers[--backend->provider_count];
        bound->provider.close(bound->state);
    }
    backend->blas = backend->lapack = backend->primitives = (nd_provider_list){0};
}

static nd_status open_device(nd_backend *backend, const nd_provider_selection *selection) {
    if (selection->module->error) return nd_fail(ND_ERROR_MODULE, "%s", selection->module->error);
    ND_TRY(open_provider(backend, &selection->choices[ND_ROLE_DEVICE]));
    const nd_bound_provider *bound = &backend->providers[ND_ROLE_DEVICE];
    backend->device_count = bound->device.count(bound->state);
    if (backend->device_count < 1) return nd_fail(ND_ERROR_NO_DEVICE, "it has no device");
    if (backend->device_count > ND_MAX_DEVICES)
        return nd_fail(ND_ERROR_CONFIG, "it has %d devices, and the limit is %d",
                       backend->device_count, ND_MAX_DEVICES);
    return ND_OK;
}

/* Sets `mistake` when the configuration is at fault, which is no reason to try the next. */
static nd_status start(nd_backend *backend, const nd_provider_selection *selection, bool *mistake) {
    backend->name = selection->module->name;
    nd_status status = open_device(backend, selection);
    *mistake = status == ND_OK && selection->error;
    if (*mistake) status = nd_fail(ND_ERROR_MODULE, "%s", selection->error);
    for (int i = ND_ROLE_DEVICE + 1; i < selection->count && status == ND_OK; i++)
        status = open_provider(backend, &selection->choices[i]);
    if (status == ND_OK) {
        if (selection->warning)
            nd_log_message(&backend->logger, ND_LOG_WARNING, "%s", selection->warning);
        return ND_OK;
    }
    *mistake |= status == ND_ERROR_CONFIG;
    nd_error cause;
    nd_error_save(&cause);
    close_providers(backend);
    return nd_fail(status, "the back end '%s' cannot start: %s", backend->name, cause.message);
}

static void print_warning(void *user, nd_log_level level, const char *message) {
    (void)user, (void)level;
    fprintf(stderr, "ndrt: warning: %s\n", message);
}

/* The one message that is printed unasked: the program would be many times slower with no sign. */
static void warn_of_fallback(const nd_backend *backend, const char *faults) {
    nd_logger logger = backend->logger;
    if (!logger.callback) logger.callback = print_warning;
    nd_log_message(&logger, ND_LOG_WARNING, "%s; using '%s' instead", faults, backend->name);
}

/* A machine without the device is ordinary; one where the back end is broken is not. */
static bool is_merely_absent(const nd_module_file *module, nd_status status) {
    return status == ND_ERROR_NO_DEVICE || nd_module_is_left_out(module) ||
           nd_module_lacks_driver(module);
}

static nd_status start_first(nd_backend *backend) {
    const nd_config *config = backend->config;
    char reasons[sizeof((nd_error *)NULL)->message] = "", faults[sizeof reasons] = "";
    nd_status status = ND_ERROR_NO_DEVICE;
    for (size_t i = 0; i < config->backend_count; i++) {
        const nd_provider_selection *selection = &config->backends[i];
        bool mistake;
        status = start(backend, selection, &mistake);
        if (mistake) return status;
        if (status == ND_OK) {
            if (faults[0]) warn_of_fallback(backend, faults);
            nd_log_message(&backend->logger, ND_LOG_INFO, "using the back end '%s'", backend->name);
            return i == 0 || (backend->passed_over = strdup(reasons)) ? ND_OK : nd_fail_no_memory();
        }
        nd_text_append(reasons, sizeof reasons, "%s%s", i > 0 ? "; " : "", nd_error_message());
        if (i + 1 == config->backend_count) break;
        if (is_merely_absent(selection->module, status))
            nd_log_message(&backend->logger, ND_LOG_INFO, "%s", nd_error_message());
        else
            nd_text_append(faults, sizeof faults, "%s%s", faults[0] ? "; " : "",
                           nd_error_message());
    }
    if (config->backend_count > 1 || status != ND_ERROR_MODULE) status = ND_ERROR_NO_DEVICE;
    return nd_fail(status, "%s (runtime.backend: %s)", reasons, config->backend_origin);
}

static nd_status start_host(nd_backend *backend) {
    bool mistake;
    return start(backend, &backend->config->host, &mistake);
}

static nd_status create(const nd_config *config, nd_logger logger,
                        nd_status (*start_providers)(nd_backend *), nd_backend **backend) {
    nd_backend *result = calloc(1, sizeof *result);
    if (!result) return nd_fail_no_memory();
    result->config = config;
    result->logger = logger;
    pthread_mutex_init(&result->host_lock, NULL);
    nd_error earlier;
    nd_error_save(&earlier);
    nd_log_defer();
    nd_status status = start_providers(result);
    nd_log_resume();
    if (status != ND_OK) {
        nd_backend_close(result);
        return status;
    }
    nd_error_restore(&earlier);
    *backend = result;
    return ND_OK;
}

nd_status nd_backend_open(const nd_config *config, nd_log_callback log, void *log_user,
                          nd_backend **backend) {
    return create(config, nd_config_logger(config, log, log_user), start_first, backend);
}

nd_status nd_backend_host(nd_backend *backend, nd_backend **host) {
    if ((*host = backend->host)) return ND_OK;
    const char *family = backend->providers[ND_ROLE_DEVICE].provider.family;
    if (backend->config->host.count == 0 || (family && strcmp(family, "cpu") == 0))
        return ND_DECLINED;
    nd_log_defer();
    pthread_mutex_lock(&backend->host_lock);
    *host = backend->host;
    nd_status status = *host ? ND_OK : create(backend->config, backend->logger, start_host, host);
    backend->host = *host;
    pthread_mutex_unlock(&backend->host_lock);
    nd_log_resume();
    return status;
}

nd_status nd_backend_open_tracer(nd_backend *backend) {
    const nd_module_file *module = backend->config->trace_module;
    if (!module) return ND_OK;
    if (module->error) return nd_fail(ND_ERROR_MODULE, "tracing is on, but %s", module->error);
    const nd_provider *provider = nd_module_provider(module, ND_ROLE_TRACER);
    if (!provider) return nd_fail(ND_ERROR_MODULE, "%s provides no tracer", module->path);
    nd_bound_provider *bound = malloc(sizeof *bound);
    if (!bound) return nd_fail_no_memory();
    nd_error earlier;
    nd_error_save(&earlier);
    nd_status status = bind_provider(backend, &(nd_choice){module, provider}, bound);
    if (status != ND_OK) {
        free(bound);
        return status;
    }
    nd_error_restore(&earlier);
    backend->tracer = bound;
    return ND_OK;
}

void nd_backend_close(nd_backend *backend) {
    if (!backend) return;
    nd_log_defer();
    nd_backend_close(backend->host);
    if (backend->tracer) backend->tracer->provider.close(backend->tracer->state);
    free(backend->tracer);
    backend->tracer = NULL;
    close_providers(backend);
    nd_log_resume();
    pthread_mutex_destroy(&backend->host_lock);
    free(backend->passed_over);
    free(backend);
}
