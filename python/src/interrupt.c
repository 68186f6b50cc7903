#include "interrupt.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LOOK_EVERY_NS = 50 * 1000 * 1000 };

static _Thread_local struct { PyObject *type, *value, *traceback; } kept;

int ndpy_raise_interruption(void) {
    if (!kept.type) return 0;
    PyErr_Restore(kept.type, kept.value, kept.traceback);
    kept.type = NULL;
    return -1;
}

static int raise_if_still_kept(void *Py_UNUSED(unused)) { return ndpy_raise_interruption(); }

/* ndrt asks at the start of every wait, and the GIL can take milliseconds to get from a busy
 * thread. */
static bool has_just_looked(void) {
    static _Thread_local int64_t last_ns;
    struct timespec now;
    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0) return false;
    int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    if (now_ns - last_ns < LOOK_EVERY_NS) return true;
    last_ns = now_ns;
    return false;
}

bool ndpy_run_signal_handlers(void) {
    if (kept.type) return true;
    if (has_just_looked()) return false;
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
