#include "module_set.h"

#include "fail.h"

#include <dlfcn.h>
#include <string.h>

static const char *const shipped[] = {"cpu", "cuda", "fastsolve", "sim", "trace"};

nd_status nd_module_set_get(nd_module_set *set, const char *name, const char *origin,
                            const nd_module_file **module) {
    if (!nd_name_is_valid(name))
        return nd_fail(ND_ERROR_CONFIG,
                       "%s: '%.80s' is not a name: names have letters, digits, _ and -, and commas "
                       "separate them",
                       origin, name);
    nd_module_file **place = &set->first;
    while (*place && strcmp((*place)->name, name) != 0) place = &(*place)->next;
    if (!*place) {
        ND_TRY(nd_module_file_load(set->options, set->directories, name, place));
        if ((*place)->options) ND_TRY(nd_option_set_add_table(set->options, (*place)->options));
    }
    *module = *place;
    return ND_OK;
}

nd_status nd_module_set_offer(nd_module_set *set, nd_suggestion *suggestion) {
    nd_name_list *names;
    ND_TRY(nd_search_path_list(&set->options->arena, set->directories, &names));
    for (; names; names = names->next) nd_suggestion_offer(suggestion, names->name);
    for (size_t i = 0; i < ND_COUNT(shipped); i++) nd_suggestion_offer(suggestion, shipped[i]);
    return ND_OK;
}

bool nd_module_is_left_out(const nd_module_file *module) {
    for (size_t i = 0; i < ND_COUNT(shipped); i++)
        if (strcmp(shipped[i], module->name) == 0) return !module->path;
    return false;
}

/* A module that does not load, as for want of its toolkit, cannot answer this itself. */
bool nd_module_lacks_driver(const nd_module_file *module) {
    if (!module->error || strcmp(module->name, "cuda") != 0) return false;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (driver) dlclose(driver);
    return !driver;
}
