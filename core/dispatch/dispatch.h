/* Below nd_invoke: calls with one batch axis, whose descriptor has been filled in. */
#ifndef ND_DISPATCH_DISPATCH_H
#define ND_DISPATCH_DISPATCH_H

#include "invocation.h"

/* Brings any number of batch axes down to the one that providers take, and dispatches the calls. */
nd_status nd_dispatch_batch(nd_invocation *self);

/* Submits the call to the first provider that takes it, with the workspace that it asks for and
 * through copies of the operands that fall short of its layouts. When all decline, it returns
 * ND_DECLINED if the primitive has a decomposition, and otherwise runs the call on the host. */
nd_status nd_dispatch(nd_invocation *self);

/* Invokes each matrix of the call by itself, so that one which a provider hands back changes
 * neither the route nor the results of the others. */
nd_status nd_invoke_singly(const nd_invocation *batch);

/* Points an operand at a new array that has the layout, and the same elements if they are read.
 * The caller releases `*copy`. */
nd_status nd_dispatch_rearrange(nd_invocation *self, int index, nd_layout layout, nd_array **copy);

struct nd_label;
void nd_label_call(struct nd_label *label, const char *operation, const nd_primitive *primitive,
                   const nd_call *call);

#endif
