/* A module is a shared object with one exported symbol, nd_module_describe. It never links the
 * core, which hands each provider its services at open. Modules are never unloaded.
 *
 * A module and a core of different ages work together. A struct that starts with its size grows
 * only at the end, and zero in a new member means "as before". The others never change: what they
 * lack is added to the sized struct that leads to them. Any enum may get more values. */
#ifndef ND_PLUGIN_MODULE_H
#define ND_PLUGIN_MODULE_H

#include <nd/properties.h>
#include <nd/runtime.h>

enum {
    /* The version of this interface, which changes only if old modules cannot be kept working. The
     * core refuses a module of another. */
    ND_PLUGIN_ABI = 1,
    /* Rises with each release that gives providers a new op, dtype, kind of kernel or slot. */
    ND_PLUGIN_REVISION = 2
};

/* Whether a sized struct is new enough to have `member`. Ask before touching one that came after
 * revision 1, and never assign a whole struct that another party made. */
#define ND_HAS(pointer, member)                                                                    \
    ((pointer)->size >=                                                                            \
     offsetof(__typeof__(*(pointer)), member) + sizeof(__typeof__((pointer)->member)))

/* What a provider does, which decides the type of its vtable. Providers open in this order and
 * close in the reverse. A core ignores a role that it lacks. */
typedef enum nd_role {
    ND_ROLE_DEVICE = 0,    /* streams, events and the driver: nd_device_vtable */
    ND_ROLE_ALLOCATOR = 1, /* blocks of memory: nd_allocator_vtable */
    ND_ROLE_MEMORY = 2,    /* where operands live, and copies: nd_memory_vtable */
    ND_ROLE_CONTEXTS = 3,  /* how threads share streams: nd_contexts_vtable */
    ND_ROLE_KERNELS = 4,   /* element-wise programs and reductions: nd_kernels_vtable */
    ND_ROLE_BLAS = 5,      /* products: nd_routine_vtable */
    ND_ROLE_LAPACK = 6,    /* factorisations and solvers: nd_routine_vtable */
    ND_ROLE_TRACER = 7,    /* is told what the runtime does: nd_tracer_vtable */
    ND_ROLE_PRIMITIVES = 8 /* sorting, transforms and the rest: nd_routine_vtable */
} nd_role;

/* What the core gives a provider. It stays valid, and unchanged, until the provider's close. */
typedef struct nd_services {
    size_t size;
    uint32_t revision; /* the core's ND_PLUGIN_REVISION */

    /* Sets the calling thread's error and returns `status`. The core adds the operation's name. */
    nd_status (*fail)(nd_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

    /* Logs a message. Call it only from a thread that the core called the provider on. */
    void (*log)(const struct nd_services *services, nd_log_level level, const char *format, ...)
        __attribute__((format(printf, 3, 4)));

    /* Looks up "section.key" in the runtime's configuration. */
    nd_status (*option)(const struct nd_services *services, const char *key,
                        nd_option_value *value);

    const char *backend; /* the device module's name, which is also its INI section */
    int slot;            /* this provider's index in nd_context.slots */

    /* Providers of earlier roles; NULL or 0 for the provider of that role itself and before it.
     * The tables have the core's size, with the slots that their provider lacks set to NULL. */
    int device_count;
    const struct nd_device_vtable *device;
    void *device_state;
    const struct nd_allocator_vtable *allocator;
    void *allocator_state;

    /* These show slow work on the host, such as a compilation, in a trace. End takes the same name
     * and what begin returned. Only from a thread that the core called the provider on. */
    int64_t (*span_begin)(const struct nd_services *services, const char *name);
    void (*span_end)(const struct nd_services *services, const char *name, int64_t begun);

    /* Adds 1 before calls to the host's BLAS or LAPACK, and -1 after them, on whichever thread
     * makes them. nd_in_host_library tells of it. */
    void (*count_host_calls)(int change);

    /* Revision 2, for the roles after memory. Operands and workspace lie in the host's memory. */
    bool works_on_host;
} nd_services;

/* One implementation of a role, which a configuration chooses by name. */
typedef struct nd_provider {
    size_t size;
    nd_role role;        /* what it does */
    const char *name;    /* by which a configuration chooses it */
    const char *family;  /* the kind of device it is or serves, such as "cuda"; NULL serves any */
    const char *summary; /* one line for `ndprobe plugins` */
    const void *vtable;  /* its functions, in the struct that nd_role names */

    /* Makes the state of one runtime. A device that is absent returns ND_ERROR_NO_DEVICE. One that
     * is present but cannot be used returns ND_ERROR_DEVICE, which earns a warning. */
    nd_status (*open)(const nd_services *services, void **state);

    /* Frees the state. It is called once, on any thread, when no work is in flight. */
    void (*close)(void *state);

    /* Optional. Frees what the provider left in a context's slot, before close. */
    void (*close_slot)(void *state, void *slot);

    /* Optional. These report the provider's properties and its counters. They are thread-safe, and
     * call `visit` with none of the provider's locks held. */
    nd_status (*properties)(void *state, nd_property_visitor visit, void *user);
    void (*counters)(void *state, nd_property_visitor visit, void *user);

    /* Every call of this provider that can be recorded submits all of its work through the device's
     * launch slot, so a graph can hold that work without a capture. */
    bool launches_through_device;
} nd_provider;

/* What a module offers. A module that provides a device also declares, in the section of its own
 * name, the options that choose the other roles: allocator, memory, contexts and kernels (text),
 * blas and lapack (lists). */
typedef struct nd_module {
    size_t size;
    uint32_t abi;                        /* ND_PLUGIN_ABI */
    const char *name;                    /* the NAME of its file, ndrt-NAME.so */
    const char *summary;                 /* one line for `ndprobe plugins` */
    const nd_option_table *options;      /* its INI keys; NULL when it has none */
    const nd_provider *const *providers; /* all that it offers */
    size_t provider_count;               /* the length of `providers` */
} nd_module;

/* The one function that a module defines and exports. It returns a static descriptor, and has no
 * side effects. */
ND_API const nd_module *nd_module_describe(void);

#endif
