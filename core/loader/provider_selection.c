#include "provider_selection.h"

#include "fail.h"
#include "roles.h"

#include <string.h>

/* One name given for a role. */
typedef struct request {
    nd_module_set *modules;
    nd_provider_selection *selection;
    nd_role role;
    const char *place; /* "FILE:LINE: section.key" */
    bool has_others;   /* it is one of several in a list */
} request;

static bool serves(const nd_provider *provider, const nd_provider *device) {
    return !provider->family || (device->family && strcmp(provider->family, device->family) == 0);
}

/* Any name will do if `name` is NULL. One that serves `device` is preferred. */
static const nd_provider *find_provider(const nd_module_file *module, nd_role role,
                                        const char *name, const nd_provider *device) {
    const nd_provider *found = NULL;
    for (size_t i = 0; i < module->provider_count; i++) {
        const nd_provider *provider = &module->providers[i];
        if (provider->role != role || (name && strcmp(provider->name, name) != 0)) continue;
        if (!device || serves(provider, device)) return provider;
        if (!found) found = provider;
    }
    return found;
}

const nd_provider *nd_module_provider(const nd_module_file *module, nd_role role) {
    return find_provider(module, role, NULL, NULL);
}

/* `missing` is the module that the name might also have meant, or NULL. */
static nd_status fail_unknown(const request *self, const nd_module_file *module, const char *name,
                              const nd_module_file *missing) {
    const char *role = nd_role_name(self->role);
    if (!name)
        return nd_fail(ND_ERROR_CONFIG, "%s: the module '%s' has no %s provider", self->place,
                       module->name, role);
    nd_suggestion suggestion = {.typed = name}, modules = {.typed = name};
    for (size_t i = 0; i < module->provider_count; i++)
        if (module->providers[i].role == self->role)
            nd_suggestion_offer(&suggestion, module->providers[i].name);
    bool may_be_module = missing && !suggestion.nearest;
    if (may_be_module) {
        ND_TRY(nd_module_set_offer(self->modules, &modules));
        suggestion.nearest = modules.nearest;
    }
    return nd_fail(ND_ERROR_CONFIG, "%s: the module '%s' has no %s provider '%.80s'%s%s%s",
                   self->place, module->name, role, name, nd_suggestion_hint(&suggestion),
                   may_be_module ? "; and " : "", may_be_module ? missing->error : "");
}

static nd_status add_choice(const request *self, const nd_module_file *module, const char *name) {
    nd_provider_selection *selection = self->selection;
    const nd_provider *device = selection->choices[0].provider;
    const nd_provider *provider = find_provider(module, self->role, name, device);
    if (!provider) return fail_unknown(self, module, name, NULL);
    if (!serves(provider, device))
        return nd_fail(ND_ERROR_CONFIG,
                       "%s: '%s:%s' serves the device family '%s', and the back end '%s' is of the "
                       "family '%s'",
                       self->place, module->name, provider->name, provider->family,
                       selection->module->name, device->family ? device->family : "");
    for (int i = 0; i < selection->count; i++)
        if (selection->choices[i].provider == provider)
            return nd_fail(ND_ERROR_CONFIG, "%s: '%s' is listed twice", self->place,
                           provider->name);
    selection->choices[selection->count++] = (nd_choice){module, provider};
    return ND_OK;
}

/* A list does without a module that ndrt ships but this installation lacks, so that one file can
 * serve installations with and without it. */
static nd_status note_unusable(const request *self, const nd_module_file *module) {
    bool skipped = self->has_others && nd_module_is_left_out(module);
    const char **note = skipped ? &self->selection->warning : &self->selection->error;
    if (*note) return ND_OK;
    nd_suggestion suggestion = {.typed = module->name};
    if (nd_module_is_unknown(module)) ND_TRY(nd_module_set_offer(self->modules, &suggestion));
    *note = nd_arena_print(&self->modules->options->arena, "%s: %s%s%s", self->place, module->error,
                           skipped ? "; going on without it" : "", nd_suggestion_hint(&suggestion));
    return *note ? ND_OK : nd_fail_no_memory();
}

/* `text` is a provider of the back end's own module, `module:name`, or `module` alone. */
static nd_status choose(const request *self, const char *text) {
    const nd_module_file *own = self->selection->module, *module;
    char *name = nd_arena_print(&self->modules->options->arena, "%s", text);
    if (!name) return nd_fail_no_memory();
    nd_name_lower(name);
    const char *first = nd_text_trim(strsep(&name, ":"));
    if (name) name = nd_text_trim(name);
    if (!name && find_provider(own, self->role, first, NULL)) return add_choice(self, own, first);
    if (!name && !nd_name_is_valid(first)) return fail_unknown(self, own, first, NULL);
    ND_TRY(nd_module_set_get(self->modules, first, self->place, &module));
    if (!name && nd_module_is_unknown(module)) return fail_unknown(self, own, first, module);
    return module->error ? note_unusable(self, module) : add_choice(self, module, name);
}

static nd_status choose_role(nd_module_set *modules, nd_provider_selection *selection,
                             nd_role role) {
    const char *section = selection->module->name, *key = nd_role_name(role);
    nd_arena *arena = &modules->options->arena;
    const nd_option_entry *entry = nd_option_set_find(modules->options, section, key);
    if (!entry && role == ND_ROLE_PRIMITIVES) return ND_OK;
    if (!entry) {
        selection->error =
            nd_arena_print(arena, "%s provides a device, but declares no option %s.%s",
                           selection->module->path, section, key);
        return selection->error ? ND_OK : nd_fail_no_memory();
    }
    const nd_option_value *value = &entry->value;
    request self = {modules, selection, role, NULL, false};
    self.place = nd_arena_print(arena, "%s: %s.%s", value->origin, section, key);
    if (!self.place) return nd_fail_no_memory();
    if (!nd_role_takes_list(role) || !value->items) return choose(&self, value->text);
    if (value->item_count > ND_MAX_LISTED)
        return nd_fail(ND_ERROR_CONFIG, "%s: a list has %d providers at most", self.place,
                       ND_MAX_LISTED);
    self.has_others = value->item_count > 1;
    for (size_t i = 0; i < value->item_count; i++) ND_TRY(choose(&self, value->items[i]));
    return ND_OK;
}

nd_status nd_providers_select(nd_module_set *modules, const nd_module_file *module,
                              nd_provider_selection *selection) {
    *selection = (nd_provider_selection){.module = module};
    const nd_provider *device = nd_module_provider(module, ND_ROLE_DEVICE);
    if (!device) return ND_OK;
    selection->choices[selection->count++] = (nd_choice){module, device};
    for (int role = ND_ROLE_DEVICE + 1; role < ND_ROLE_COUNT; role++)
        if (role != ND_ROLE_TRACER) ND_TRY(choose_role(modules, selection, (nd_role)role));
    return ND_OK;
}
