/* What a runtime says about its environment, and what it has counted.
 *
 * The calls are thread-safe, borrow their arguments, and do not wait for the device. */
#ifndef ND_PROPERTIES_H
#define ND_PROPERTIES_H

#include <nd/error.h>

/* One property or counter: a key, and a value that is text or an integer. It is valid only during
 * the visitor's call. */
typedef struct nd_property {
    size_t size;
    const char *group; /* NULL at the top level, else the object or list that holds the key */
    int64_t index;     /* the position in a list; -1 when `group` is an object or NULL */
    const char *key;   /* its name, such as "backend" */
    const char *text;  /* its value, or NULL when that is `integer` */
    int64_t integer;   /* its value, when `text` is NULL */
} nd_property;

/* Is called with each property or counter. It runs on the calling thread with no lock held. */
typedef void (*nd_property_visitor)(void *user, const nd_property *property);

/* Calls `visit` for each property that `ndprobe` prints, such as the back end and its devices, and
 * passes `user` on to it. Free memory is asked of the driver each time. The first call may block to
 * load the BLAS or to start a device. */
ND_API nd_status nd_properties_visit(nd_runtime *rt, nd_property_visitor visit, void *user);

/* Calls `visit` for every counter, and passes `user` on to it. Each counter is a top-level
 * integer. */
ND_API nd_status nd_counters_visit(nd_runtime *rt, nd_property_visitor visit, void *user);

/* Reads one counter by name, such as "kernels.launched". */
ND_API nd_status nd_counter(nd_runtime *rt, const char *name, int64_t *value);

#endif
