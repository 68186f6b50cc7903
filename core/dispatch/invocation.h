/* The one way from arrays to a primitive's providers. */
#ifndef ND_DISPATCH_INVOCATION_H
#define ND_DISPATCH_INVOCATION_H

#include "primitive.h"

enum { ND_MAX_ATTRIBUTE_BYTES = 256 };

/* A call whose operands have no addresses yet, only places in arrays, which are borrowed. */
typedef struct nd_invocation {
    const nd_primitive *primitive;
    const char *operation; /* the public function's name, for messages and traces */
    int device;
    const nd_array *arrays[ND_MAX_OPERANDS]; /* NULL for an operand that the call does without */
    nd_form forms[ND_MAX_OPERANDS];          /* see nd_parameter.form */

    /* The caller sets the flags, alpha, beta, the attributes, and what the call wants. */
    nd_call call;
    nd_status (*dispatch)(struct nd_invocation *self); /* optional, in place of nd_dispatch */

    /* The dispatcher's own. */
    int count;                        /* of the operands, up to the last that is present */
    int64_t offsets[ND_MAX_OPERANDS]; /* from the array's first element, in elements */
    bool are_outputs_new;
    bool owes_nan, owes_signs;
} nd_invocation;

static inline nd_form nd_invocation_form(const nd_invocation *self, int index) {
    nd_form form = self->primitive->parameters[index].form;
    return form == ND_AS_MATRIX ? self->forms[index] : form;
}

static inline const nd_shape *nd_invocation_shape(const nd_invocation *self, int index) {
    return self->arrays[index]->view.shape;
}

static inline nd_operand nd_invocation_matrix(const nd_invocation *self, int index) {
    return nd_matrix_of(nd_invocation_shape(self, index), nd_invocation_form(self, index));
}

static inline int nd_invocation_batch_rank(const nd_invocation *self, int index) {
    return nd_batch_rank(nd_invocation_shape(self, index), nd_invocation_form(self, index));
}

static inline bool nd_invocation_writes(const nd_invocation *self, int index) {
    return self->arrays[index] && (self->primitive->parameters[index].mode & ND_ACCESS_WRITE);
}

static inline int nd_invocation_first_output(const nd_invocation *self) {
    int index = 0;
    while (!nd_invocation_writes(self, index)) index++;
    return index;
}

/* The caller gave it to be written, or the invocation made it. */
static inline nd_array *nd_invocation_output(const nd_invocation *self, int index) {
    return (nd_array *)self->arrays[index];
}

/* Checks a host's arrays and flags against the primitive, and sets the device. `absent` is a mask
 * of the operands that the call does without, never the first. */
nd_status nd_invocation_check(nd_invocation *self, unsigned absent);

/* Makes, in the caller's scope, each output that is not yet there and not in the mask `unwanted`.
 * They are dense, and matrices are column-major. `full` chooses m or n where k would do too. */
nd_status nd_invocation_make_outputs(nd_invocation *self, unsigned unwanted, bool full);

/* Runs the primitive: on the first provider that takes it, or else by its decomposition, or else on
 * the host. Shapes and dtypes must be right. The batch is that of the first output, and the other
 * operands broadcast to it. Arrays that overlap behave as separate ones, and an element of two
 * outputs gets the later one's value. */
nd_status nd_invoke(nd_invocation *self);

/* Makes NaN of the matrices, vectors or numbers of `output` wherever `info`, whose axes broadcast
 * to all but its last `own_axes`, is not 0. An output of integers gets 0. */
nd_status nd_fill_failed(const char *operation, nd_array *output, int own_axes,
                         const nd_array *info);

#endif
