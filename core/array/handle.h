/* Array handles, and the runtime that owns them. */
#ifndef ND_ARRAY_HANDLE_H
#define ND_ARRAY_HANDLE_H

#include "dtype_rules.h"
#include "owners.h"
#include "shape.h"
#include "submission.h"

struct nd_runtime {
    nd_engine engine; /* first: a buffer's engine is its runtime */
    nd_stamp stamp;   /* live until nd_close, after which the memory is in quarantine */
    atomic_bool is_closing;
    nd_owners owners;
    nd_config *config;
    nd_shape_table *shapes;
    struct nd_cache *tads, *constants;
    struct nd_queue *queue;
    /* Set by the queue, which drops pending work whose result can no longer be read. */
    void (*release_buffer)(nd_buffer *buffer);
};

/* Elements of a buffer. Whoever stores one holds a reference to the buffer and the shape. */
typedef struct nd_view {
    nd_buffer *buffer;
    const nd_shape *shape;
    int64_t offset; /* of the first element, in elements */
} nd_view;

struct nd_array {
    nd_stamp stamp; /* nothing else may be read before this is checked */
    nd_view view;   /* never changes */
    nd_runtime *rt;
    bool is_weak;      /* from nd_scalar and its kin; the value is view.buffer->constant */
    bool is_read_only; /* a cached table or a read-only wrap, or a view of one */
    nd_ownership ownership;
};

/* Fails, as `operation`, on a NULL or closed runtime. */
static inline nd_status nd_runtime_check_open(const char *operation, const nd_runtime *rt) {
    if (!rt) return nd_fail_null(operation);
    if (nd_stamp_is_live(&rt->stamp)) return ND_OK;
    return nd_fail(ND_ERROR_CLOSED, "%s: the runtime is closed already", operation);
}

/* The same, and on one that is lost or from before a fork. */
static inline nd_status nd_runtime_check(const char *operation, const nd_runtime *rt) {
    ND_TRY(nd_runtime_check_open(operation, rt));
    return nd_fail_in(operation, nd_engine_check(&rt->engine));
}

/* For a look at an argument before the check that will refuse it. */
static inline bool nd_array_is_live(const nd_array *array) {
    return array && nd_stamp_is_live(&array->stamp);
}

ND_RARE void nd_set_stale_array_error(const char *operation, const nd_array *array);

/* Fails, as `operation`, on a handle that is NULL or used up. */
static inline nd_status nd_array_check_live(const char *operation, const nd_array *array) {
    if (nd_array_is_live(array)) return ND_OK;
    if (array) nd_set_stale_array_error(operation, array);
    return nd_fail_null(operation);
}

/* Begin each public function with this, before reading any member: it passes on the failure behind
 * a NULL, and refuses a handle that is used up, a closed runtime and arrays of different runtimes.
 */
static inline nd_status nd_arrays_check(const char *operation, const nd_array *const *arrays,
                                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        ND_TRY(nd_array_check_live(operation, arrays[i]));
        if (arrays[i]->rt != arrays[0]->rt)
            return nd_fail(ND_ERROR_ARGUMENT, "%s: the arrays are of different runtimes",
                           operation);
    }
    return nd_fail_in(operation, nd_engine_check(&arrays[0]->rt->engine));
}

static inline nd_status nd_array_check(const char *operation, const nd_array *array) {
    return nd_arrays_check(operation, &array, 1);
}

/* Puts the operation's name on the failure behind a NULL result. */
static inline nd_array *nd_result_of(const char *operation, nd_array *result) {
    if (!result) nd_prefix_error(operation);
    return result;
}

/* Returns `result`, or releases it and returns NULL if the step that was to fill it failed. */
static inline nd_array *nd_result_if(nd_status status, nd_array *result) {
    if (status == ND_OK) return result;
    nd_release(result);
    return NULL;
}

/* Refuses a scalar constant, a cached table or a broadcast view as an output. */
nd_status nd_array_check_writable(const char *operation, const nd_array *array);

/* These return a handle in the caller's scope, or NULL. Temporaries are made the same way, and
 * released with nd_release. */

/* A new buffer under a dense shape, which is borrowed. */
nd_array *nd_array_create(nd_runtime *rt, const nd_shape *shape, int device);

/* Other elements of the array's buffer; `offset` is from the array's first element. */
nd_array *nd_array_view(const nd_array *array, const nd_geometry *geometry, int64_t offset);

/* A handle through which nothing can be written. Takes over the view's references. */
nd_array *nd_array_read_only(nd_runtime *rt, nd_view view);

/* The device of the first array that is no weak scalar. */
int nd_arrays_device(const nd_array *const *arrays, size_t count);

static inline size_t nd_view_byte_offset(const nd_view *view) {
    return (size_t)view->offset * nd_dtype_bytes(view->shape->dtype);
}

static inline size_t nd_view_bytes(const nd_view *view) {
    return (size_t)view->shape->size * nd_dtype_bytes(view->shape->dtype);
}

/* The use of a view at a place; its first element is at `data + nd_view_byte_offset(view)`. */
static inline nd_use nd_view_use(const nd_view *view, nd_access_mode mode, int place) {
    bool partial =
        mode == ND_ACCESS_WRITE && !nd_buffer_is_filled_by(view->buffer, nd_view_bytes(view));
    return (nd_use){
        .buffer = view->buffer, .mode = partial ? ND_ACCESS_READ_WRITE : mode, .place = place};
}

/* False only if the two share no element. */
static inline bool nd_views_may_overlap(const nd_view *a, const nd_view *b) {
    return a->buffer == b->buffer && a->shape->size > 0 && b->shape->size > 0 &&
           a->offset + a->shape->min_offset <= b->offset + b->shape->max_offset &&
           b->offset + b->shape->min_offset <= a->offset + a->shape->max_offset;
}

#endif
