/* Reading a configuration without starting a device. A loaded configuration never changes, so any
 * number of threads may use it at once. */
#ifndef ND_CONFIG_H
#define ND_CONFIG_H

#include <nd/runtime.h>

/* Reads and checks what nd_open_with would, loading the modules that the configuration names. A
 * module that cannot be loaded fails only the open that needs it. Blocks on files. The caller frees
 * the result. */
ND_API nd_config *nd_config_load(const nd_open_options *options);

/* Frees a configuration from nd_config_load, which no other thread may be using. Does not block.
 * Does nothing with NULL. */
ND_API void nd_config_free(nd_config *config);

/* Fills `value` with that of the option "section.key", in any letter case. Set `value->size` first.
 * Does not block. */
ND_API nd_status nd_config_get(const nd_config *config, const char *key, nd_option_value *value);

/* Is called with each option's declaration and value. It runs on the calling thread with no lock
 * held, and what it gets lasts until it returns. */
typedef void (*nd_option_visitor)(void *user, const nd_option *row, const nd_option_value *value);

/* Calls `visit` for each option of the core, of your own tables and of the named modules, each in
 * its table's order. `user` is passed on to it. Does not block. */
ND_API nd_status nd_config_visit_options(const nd_config *config, nd_option_visitor visit,
                                         void *user);

/* Describes one provider of a module. */
typedef struct nd_provider_info {
    size_t size;
    const char *role;    /* "device", "allocator", ... */
    const char *name;    /* by which a configuration chooses it */
    const char *family;  /* the kind of device that it serves; NULL when it serves any */
    const char *summary; /* one line that says what it does */
} nd_provider_info;

/* Describes one module, as `ndprobe plugins` lists it. */
typedef struct nd_module_info {
    size_t size;
    const char *name;                         /* such as "cuda" */
    const char *path;                         /* its file; NULL when none was found */
    const char *error;                        /* why it cannot be used; NULL when it can */
    const char *summary;                      /* one line that says what it does */
    const nd_provider_info *const *providers; /* those that it offers */
    size_t provider_count;                    /* the length of `providers` */
} nd_module_info;

/* Is called with each module. It runs on the calling thread with no lock held, and what it gets
 * lasts until it returns. */
typedef void (*nd_module_visitor)(void *user, const nd_module_info *module);

/* Calls `visit`, in the order of their names, for each module that the configuration names or that
 * lies on its search path. It loads them all, so it blocks on files, but it opens no provider. */
ND_API nd_status nd_config_visit_modules(const nd_config *config, nd_module_visitor visit,
                                         void *user);

#endif
