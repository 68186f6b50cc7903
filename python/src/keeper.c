#include "keeper.h"

#include "dlpack.h"

#include <stdlib.h>

typedef struct keeper {
    ndpy_dl_owner original, *owner;
    void *managed;
    ndpy_handover how;
    nd_runtime *rt; /* of an export on a stream, or NULL; the export keeps it from being freed */
    int device;
    struct keeper *next;
} keeper;

static keeper *postponed; /* under the GIL */

static bool is_captured(const keeper *self) {
    bool captured = false;
    return self->rt &&
           nd_stream_is_captured(self->rt, self->device, self->how.stream, &captured) == ND_OK &&
           captured;
}

/* A consumer may call this on any thread, with or without the GIL, and also after Python's end. */
static void delete_or_postpone(keeper *self) {
    bool postpones = is_captured(self);
    if (!postpones) {
        *self->owner = self->original;
        if (self->original.deleter) self->original.deleter(self->managed);
    }
    if ((postpones || self->how.kept) && Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        if (postpones) {
            self->next = postponed;
            postponed = self;
        } else {
            Py_DECREF(self->how.kept);
        }
        PyGILState_Release(state);
    }
    if (!postpones) free(self);
}

static void delete_versioned(void *managed) {
    delete_or_postpone(ndpy_dl_owner_of(managed, true)->manager);
}

static void delete_legacy(void *managed) {
    delete_or_postpone(ndpy_dl_owner_of(managed, false)->manager);
}

bool ndpy_keep(void *managed, bool versioned, ndpy_handover how, const nd_array *exported) {
    if (how.handoff != ND_HANDOFF_STREAM) exported = NULL;
    if (how.kept == Py_None && !exported) return true;
    keeper *self = malloc(sizeof *self);
    if (!self) return PyErr_NoMemory();
    ndpy_dl_owner *owner = ndpy_dl_owner_of(managed, versioned);
    how.kept = how.kept == Py_None ? NULL : Py_NewRef(how.kept);
    *self = (keeper){.original = *owner,
                     .owner = owner,
                     .managed = managed,
                     .how = how,
                     .rt = nd_array_runtime(exported),
                     .device = nd_array_device(exported)};
    *owner = (ndpy_dl_owner){self, versioned ? delete_versioned : delete_legacy};
    return true;
}

void ndpy_delete_postponed(void) {
    keeper *next = postponed;
    postponed = NULL;
    while (next) {
        keeper *self = next;
        next = self->next;
        delete_or_postpone(self);
    }
}
