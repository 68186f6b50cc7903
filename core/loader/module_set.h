/* The modules that one configuration names. Each is loaded once, and adds its options then. */
#ifndef ND_LOADER_MODULE_SET_H
#define ND_LOADER_MODULE_SET_H

#include "module_file.h"

typedef struct nd_module_set {
    nd_option_set *options; /* whose arena holds everything here */
    nd_name_list *directories;
    nd_module_file *first;
} nd_module_set;

/* `name` is in lower case; `origin` is where the user wrote it. The module may be unusable. */
nd_status nd_module_set_get(nd_module_set *set, const char *name, const char *origin,
                            const nd_module_file **module);

/* Offers the names of the modules that are installed, and of those that ndrt ships. */
nd_status nd_module_set_offer(nd_module_set *set, nd_suggestion *suggestion);

/* A module of ndrt's own that this installation lacks: naming it is no mistake. */
bool nd_module_is_left_out(const nd_module_file *module);

/* For a module that cannot be used: whether it serves a driver that this machine lacks anyway. */
bool nd_module_lacks_driver(const nd_module_file *module);

/* Neither installed nor one of ndrt's own. */
static inline bool nd_module_is_unknown(const nd_module_file *module) {
    return !module->path && !nd_module_is_left_out(module);
}

#endif
