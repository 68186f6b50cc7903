#include "interrupt.h"

#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local struct { PyObject *type, *value, *traceback; } kept;

int ndpy_raise_interruption(void) {
    if (!kept.type) return 0;
    PyErr_Restore(kept.type, kept.value, kept.traceback);
    kept.type = NULL;
    return -1;
}

static int raise_if_still_kept(void *Py_UNUSED(unused)) { return ndpy_raise_interruption(); }

bool ndpy_run_signal_handlers(void) {
    if (kept.type) return true;
    if (syscall(SYS_gettid) != getpid()) return false; /* only the main thread runs handlers */
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred() && PyErr_CheckSignals() < 0) {
        PyErr_Fetch(&kept.type, &kept.value, &kept.traceback);
        /* The call may yet succeed, or its caller may drop the error. */
        (void)Py_AddPendingCall(raise_if_still_kept, NULL);
    }
    PyGILState_Release(state);
    return kept.type;
}
