/* Giving memory back, and sharing it with other libraries. The policy is in ndrt/_sharing.py. */
#include "keeper.h"

static void make_room(void *Py_UNUSED(user), int Py_UNUSED(device)) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type = NULL, *error = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &error, &traceback);
    bool collected = PyGC_Disable(); /* a collection could release arrays */
    PyObject *done = ndpy_call_python("ndrt._sharing", "empty_other_caches", "()");
    if (!done) PyErr_WriteUnraisable(NULL);
    Py_XDECREF(done);
    if (collected) PyGC_Enable();
    PyErr_Restore(type, error, traceback);
    PyGILState_Release(state);
}

static PyObject *share_memory(PyObject *Py_UNUSED(module), PyObject *args) {
    nd_runtime *rt = NULL;
    double fraction = 0;
    if (!PyArg_ParseTuple(args, "O&d:share_memory", ndpy_to_runtime, &rt, &fraction)) return NULL;
    nd_memory_counters counters = {.size = sizeof counters};
    PyThreadState *thread = ndpy_begin_call();
    nd_status status = nd_memory_get_counters(rt, 0, &counters);
    if (status == ND_OK)
        status = nd_memory_share(rt, (size_t)((double)counters.limit * fraction), make_room, NULL);
    ndpy_end_call(thread);
    return ndpy_none_or_raise(status);
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *capsule) {
    nd_runtime *rt = NULL;
    if (!ndpy_to_runtime(capsule, (void *)&rt)) return NULL;
    ndpy_delete_postponed();
    PyThreadState *thread = ndpy_begin_call();
    nd_status status = nd_memory_purge(rt);
    ndpy_end_call(thread);
    return ndpy_none_or_raise(status);
}

static PyMethodDef functions[] = {
    {"share_memory", share_memory, METH_VARARGS,
     "share_memory($module, runtime, fraction, /)\n--\n\n"
     "Bounds the runtime's device caches, and has it ask other libraries for room."},
    {"trim", trim, METH_O,
     "trim($module, runtime, /)\n--\n\nGives all of a runtime's cached memory back."},
    {0}};

int ndpy_add_memory(PyObject *module) { return PyModule_AddFunctions(module, functions); }
