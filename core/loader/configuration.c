#include "configuration.h"

#include "fail.h"
#include "sized.h"

#include <stdio.h>
#include <stdlib.h>

/* A name that is merely absent is passed over at open; a near miss of a known one is a mistake. */
static nd_status check_backend(nd_config *config, const char *place, const nd_module_file *module) {
    if (!module->error && !nd_module_provider(module, ND_ROLE_DEVICE))
        return nd_fail(ND_ERROR_CONFIG, "%s: the module '%s' provides no device", place,
                       module->name);
    if (!nd_module_is_unknown(module)) return ND_OK;
    nd_suggestion suggestion = {.typed = module->name};
    ND_TRY(nd_module_set_offer(&config->modules, &suggestion));
    if (!suggestion.nearest) return ND_OK;
    return nd_fail(ND_ERROR_CONFIG, "%s: %s%s", place, module->error,
                   nd_suggestion_hint(&suggestion));
}

static nd_status load_backends(nd_config *config) {
    const nd_option_value *list =
        &nd_option_set_find(&config->options, "runtime", "backend")->value;
    config->backend_origin = list->origin;
    if (list->item_count == 0 || list->item_count > ND_MAX_LISTED)
        return nd_fail(ND_ERROR_CONFIG, "%s: runtime.backend must name from 1 to %d back ends",
                       list->origin, ND_MAX_LISTED);
    const char *place = nd_arena_print(&config->options.arena, "%s: runtime.backend", list->origin);
    for (size_t i = 0; i < list->item_count; i++) {
        char *name = nd_arena_print(&config->options.arena, "%s", list->items[i]);
        if (!name || !place) return nd_fail_no_memory();
        const nd_module_file *module;
        ND_TRY(nd_module_set_get(&config->modules, nd_name_lower(name), place, &module));
        ND_TRY(check_backend(config, place, module));
        ND_TRY(nd_providers_select(&config->modules, module,
                                   &config->backends[config->backend_count++]));
    }
    return ND_OK;
}

static nd_status load_host(nd_config *config) {
    const nd_module_file *module;
    ND_TRY(nd_module_set_get(&config->modules, "cpu", "the host's back end", &module));
    return nd_providers_select(&config->modules, module, &config->host);
}

static bool is_listed(const nd_config *config, const nd_module_file *module) {
    for (size_t i = 0; i < config->backend_count; i++)
        if (config->backends[i].module == module) return true;
    return false;
}

static nd_status fail_unknown_section(nd_config *config, const nd_setting *setting) {
    nd_suggestion suggestion = {.typed = setting->section};
    for (const nd_option_entry *entry = config->options.first; entry; entry = entry->next)
        nd_suggestion_offer(&suggestion, entry->row.section);
    ND_TRY(nd_module_set_offer(&config->modules, &suggestion));
    return nd_fail(ND_ERROR_CONFIG, "%s: unknown section [%.80s]%s", setting->origin,
                   setting->section, nd_suggestion_hint(&suggestion));
}

/* A section that no table has so far may be a module's. The keys of a module that cannot be used
 * here cannot be checked, and are let be. */
static nd_status check_setting(nd_config *config, const nd_setting *setting) {
    const nd_option_set *options = &config->options;
    if (setting->section[0] && !nd_option_set_find(options, setting->section, NULL)) {
        if (!nd_name_is_valid(setting->section)) return fail_unknown_section(config, setting);
        const nd_module_file *module;
        ND_TRY(nd_module_set_get(&config->modules, setting->section, setting->origin, &module));
        if (nd_module_is_unknown(module) && !is_listed(config, module))
            return fail_unknown_section(config, setting);
        if (module->error) return ND_OK;
    }
    if (!setting->key || nd_option_set_find(options, setting->section, setting->key)) return ND_OK;
    return nd_option_set_fail_unknown(options, setting);
}

static const nd_option_value *trace_option(const nd_config *config, const char *name) {
    return &nd_option_set_find(&config->options, "trace", name)->value;
}

static nd_status load_trace_module(nd_config *config) {
    bool wanted = trace_option(config, "summary")->integer ||
                  trace_option(config, "nvtx")->integer || trace_option(config, "file")->text[0];
    return wanted ? nd_module_set_get(&config->modules, "trace", "[trace]", &config->trace_module)
                  : ND_OK;
}

static nd_status load(nd_config *config, const nd_open_options *options) {
    config->modules.options = &config->options;
    ND_TRY(nd_option_set_start(&config->options, options));
    /* First, since a misspelt plugin_path would make the modules on it look unknown. */
    const nd_setting *settings = config->options.settings.first;
    for (const nd_setting *setting = settings; setting; setting = setting->next)
        if (strcmp(setting->section, "runtime") == 0) ND_TRY(check_setting(config, setting));
    ND_TRY(nd_search_path_make(&config->options, &config->modules.directories));
    ND_TRY(load_backends(config));
    ND_TRY(load_host(config));
    ND_TRY(load_trace_module(config));
    for (const nd_setting *setting = settings; setting; setting = setting->next)
        ND_TRY(check_setting(config, setting));
    /* A mistake in the section of a back end that is not in the list shows now, too. */
    for (const nd_module_file *module = config->modules.first; module; module = module->next) {
        nd_provider_selection unused;
        if (!is_listed(config, module))
            ND_TRY(nd_providers_select(&config->modules, module, &unused));
    }
    return ND_OK;
}

nd_logger nd_config_logger(const nd_config *config, nd_log_callback log, void *log_user) {
    const nd_option_entry *level = nd_option_set_find(&config->options, "runtime", "log_level");
    return (nd_logger){log, log_user, (nd_log_level)level->value.integer};
}

nd_config *nd_config_load(const nd_open_options *options) {
    nd_open_options given;
    if (nd_take_request("nd_open_options", &given, sizeof given, options, sizeof(size_t)) != ND_OK)
        return NULL;
    nd_error earlier;
    nd_error_save(&earlier);
    nd_config *config = calloc(1, sizeof *config);
    if ((config ? load(config, &given) : nd_fail_no_memory()) != ND_OK) {
        nd_config_free(config);
        return NULL;
    }
    nd_logger logger = nd_config_logger(config, given.log, given.log_user);
    nd_option_set_check_environment(&config->options, &logger);
    nd_error_restore(&earlier);
    return config;
}

void nd_config_free(nd_config *config) {
    if (config) nd_arena_free(&config->options.arena);
    free(config);
}

nd_status nd_config_get(const nd_config *config, const char *key, nd_option_value *value) {
    if (!config) return nd_fail_null(__func__);
    if (!key || !value || value->size < offsetof(nd_option_value, fraction))
        return nd_fail(ND_ERROR_ARGUMENT,
                       "%s: the key or value is NULL, or the value's size is not set", __func__);
    char section[2 * ND_MAX_NAME + 3];
    snprintf(section, sizeof section, "%s", key);
    char *name = nd_name_lower(section);
    strsep(&name, ".");
    if (!name) return nd_fail(ND_ERROR_CONFIG, "%s: '%s' is not section.key", __func__, section);
    const nd_option_entry *entry = nd_option_set_find(&config->options, section, name);
    if (!entry)
        return nd_option_set_fail_unknown(
            &config->options, &(nd_setting){.section = section, .key = name, .origin = __func__});
    nd_copy_sized(value, value->size, &entry->value);
    return ND_OK;
}

nd_status nd_config_visit_options(const nd_config *config, nd_option_visitor visit, void *user) {
    if (!config) return nd_fail_null(__func__);
    if (!visit) return nd_fail(ND_ERROR_ARGUMENT, "%s: the visitor is NULL", __func__);
    for (const nd_option_entry *entry = config->options.first; entry; entry = entry->next)
        visit(user, &entry->row, &entry->value);
    return ND_OK;
}
