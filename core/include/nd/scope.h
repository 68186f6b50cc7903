/* Scopes release the handles made inside them. They are optional, nestable, and belong to the
 * thread that began them; a scope that is open when its thread ends lasts until nd_close.
 *
 * Any number of threads may have scopes at once. Ending one waits only when nd_release would. */
#ifndef ND_SCOPE_H
#define ND_SCOPE_H

#include <nd/error.h>

/* Begins a scope on this thread. It owns the handles that the thread makes on `rt` from now until
 * nd_scope_end. */
ND_API nd_status nd_scope_begin(nd_runtime *rt);

/* Ends this thread's innermost scope, and releases the handles that it still owns. It fails with
 * ND_ERROR_ARGUMENT if the thread has no open scope. */
ND_API nd_status nd_scope_end(nd_runtime *rt);

/* Moves a handle from its scope to the one around it, so that it outlasts nd_scope_end, and returns
 * the same handle. A handle that is in no scope stays as it is. */
ND_API nd_array *nd_keep(nd_array *array);

#endif
