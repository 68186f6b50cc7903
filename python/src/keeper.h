/* Standing in for the deleter of a DLPack tensor that is shared on a stream. */
#ifndef NDPY_KEEPER_H
#define NDPY_KEEPER_H

#include "binding.h"

/* How memory changes hands. `kept` is what keeps the stream alive, or None. */
typedef struct ndpy_handover {
    int handoff;
    void *stream;
    PyObject *kept;
} ndpy_handover;

/* Keeps the stream alive as long as the tensor. `exported` is the array that ndrt made the tensor
 * of, or NULL. Deleting that would break a capture of the stream, and so is postponed during one.
 */
bool ndpy_keep(void *managed, bool versioned, ndpy_handover how, const nd_array *exported);

/* Deletes the tensors whose captures have ended. */
void ndpy_delete_postponed(void);

#endif
