/* Opening and closing runtimes, and the count of calls that makes closing safe. The policy is in
 * ndrt/_runtime.py. The GIL guards everything here. */
#include "array.h"
#include "dlpack.h"
#include "interrupt.h"

#include <pthread.h>

static const char capsule_name[] = "ndrt.runtime";

static nd_runtime *current;
static nd_runtime *helpers[2]; /* the last ones found for where it cannot work: a GPU, the CPU */
static size_t running_calls;
static _Thread_local size_t own_calls; /* more than one inside a callback */
static bool closing;
static _Thread_local bool is_closer;

static void let_others_run(void) {
    PyThreadState *thread = PyEval_SaveThread();
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    PyEval_RestoreThread(thread);
}

PyThreadState *ndpy_begin_call(void) {
    while (closing && !is_closer && own_calls == 0 && Py_IsInitialized()) let_others_run();
    running_calls++;
    own_calls++;
    return PyEval_SaveThread();
}

void ndpy_end_call(PyThreadState *thread) {
    PyEval_RestoreThread(thread);
    running_calls--;
    own_calls--;
}

/* Other code may use a runtime too, through the C API, and would not raise the exception. */
static bool is_interrupted(void *Py_UNUSED(user)) {
    return own_calls > 0 && ndpy_run_signal_handlers();
}

static void forget_other_threads(void) {
    running_calls = own_calls;
    closing = is_closer;
}

nd_runtime *ndpy_runtime(void) {
    if (current) return current;
    PyObject *capsule = ndpy_call_python("ndrt._runtime", "open_default", "()");
    nd_runtime *rt = capsule ? PyCapsule_GetPointer(capsule, capsule_name) : NULL;
    Py_XDECREF(capsule);
    return rt;
}

int ndpy_to_runtime(PyObject *capsule, void *rt) {
    *(nd_runtime **)rt =
        capsule == Py_None ? ndpy_runtime() : PyCapsule_GetPointer(capsule, capsule_name);
    return *(nd_runtime **)rt != NULL;
}

static bool serves(nd_runtime *rt, int32_t type, int32_t id, int *device) {
    return rt && nd_dlpack_find_device(rt, type, id, device) == ND_OK;
}

bool ndpy_find_runtime(int32_t type, int32_t id, nd_runtime **rt, int *device) {
    nd_runtime **helper = &helpers[type == NDPY_DL_CPU];
    if (serves(*rt = current, type, id, device) || serves(*rt = *helper, type, id, device))
        return true;
    PyObject *capsule = ndpy_call_python("ndrt._runtime", "runtime_for", "(ii)", type, id);
    *rt = NULL;
    bool good = capsule && (capsule == Py_None || ndpy_to_runtime(capsule, (void *)rt));
    Py_XDECREF(capsule);
    if (*rt != current) *helper = *rt;
    if (!serves(*rt, type, id, device)) *rt = NULL;
    return good;
}

static PyObject *open_with(nd_open_options *options, PyObject *overrides) {
    Py_ssize_t count = PyTuple_Size(overrides);
    const char **texts = (const char **)PyMem_Calloc(count, sizeof(char *));
    if (!texts) return PyErr_NoMemory();
    bool good = true;
    for (Py_ssize_t i = 0; good && i < count; i++)
        good = PyArg_Parse(PyTuple_GetItem(overrides, i), "y", &texts[i]);
    PyObject *capsule = NULL;
    if (good) {
        options->overrides = texts;
        options->override_count = count;
        PyThreadState *thread = ndpy_begin_call();
        nd_runtime *rt = nd_open_with(options);
        ndpy_end_call(thread);
        capsule = rt ? PyCapsule_New(rt, capsule_name, NULL) : ndpy_raise();
        if (!capsule) nd_close(rt);
    }
    PyMem_Free((void *)texts);
    return capsule;
}

static PyObject *open_runtime(PyObject *Py_UNUSED(module), PyObject *args) {
    nd_open_options options = {.size = sizeof options, .interrupt = is_interrupted};
    PyObject *path = NULL, *overrides = NULL;
    if (!PyArg_ParseTuple(args, "OzO!:open", &path, &options.text, &PyTuple_Type, &overrides) ||
        (path != Py_None && !PyArg_Parse(path, "y", &options.path)))
        return NULL;
    return open_with(&options, overrides);
}

/* Keeps new calls out, and waits for those of other threads. */
static bool stop_calls(double seconds) {
    while (closing) let_others_run();
    closing = is_closer = true;
    for (long waited = 0; running_calls > 0; waited++) {
        if (PyErr_CheckSignals() < 0) return false;
        if ((double)waited >= seconds * 1000) {
            PyErr_SetString(PyExc_TimeoutError, "close: another thread is still inside ndrt");
            return false;
        }
        let_others_run();
    }
    return true;
}

/* Does nd_close's waiting first, without the GIL. No failure but Ctrl-C keeps a runtime open. */
static bool finish_work(nd_runtime *rt) {
    PyThreadState *thread = ndpy_begin_call();
    (void)nd_sync(rt);
    ndpy_end_call(thread);
    return ndpy_raise_interruption() == 0;
}

static PyObject *close_runtime(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule = NULL;
    double seconds = 0;
    if (!PyArg_ParseTuple(args, "Od:close", &capsule, &seconds)) return NULL;
    nd_runtime *rt = PyCapsule_GetPointer(capsule, capsule_name);
    if (!rt) return NULL;
    if (own_calls > 0 || is_closer)
        return PyErr_Format(PyExc_RuntimeError, "a runtime cannot close inside a call of ndrt");
    bool stopped = stop_calls(seconds) && finish_work(rt);
    if (stopped) {
        if (current == rt) current = NULL;
        ndpy_retain_arrays(rt);
        /* It keeps the GIL, because views are made outside the count of calls. */
        nd_close(rt);
    }
    closing = is_closer = false;
    return stopped ? Py_NewRef(Py_None) : NULL;
}

static PyObject *use_runtime(PyObject *Py_UNUSED(module), PyObject *capsule) {
    nd_runtime *rt = NULL;
    if (capsule != Py_None && !(rt = PyCapsule_GetPointer(capsule, capsule_name))) return NULL;
    current = rt;
    helpers[0] = helpers[1] = NULL;
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"open", open_runtime, METH_VARARGS,
     "open($module, path, text, overrides, /)\n--\n\nOpens a runtime, and returns its capsule."},
    {"close", close_runtime, METH_VARARGS,
     "close($module, runtime, timeout, /)\n--\n\n"
     "Closes a runtime, after waiting some seconds at most for other threads' calls."},
    {"use", use_runtime, METH_O,
     "use($module, runtime, /)\n--\n\nMakes a runtime current. None stands for the default one."},
    {0}};

int ndpy_add_runtime(PyObject *module) {
    if (pthread_atfork(NULL, NULL, forget_other_threads) != 0) {
        PyErr_NoMemory();
        return -1;
    }
    return PyModule_AddFunctions(module, functions);
}
