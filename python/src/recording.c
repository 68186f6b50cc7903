/* Recording: operations that were run once, and can be submitted again. */
#include "binding.h"

#include <structmember.h>

typedef struct recording_object {
    PyObject ob_base;
    nd_recording *recording;
    PyObject *result;
} recording_object;

static PyTypeObject *recording_type;

typedef struct body_call {
    PyObject *function;
    PyObject *result;
    PyThreadState *thread;
} body_call;

static nd_status run_body(void *user) {
    body_call *call = user;
    PyEval_RestoreThread(call->thread);
    call->result = PyObject_CallNoArgs(call->function);
    PyEval_SaveThread();
    return call->result ? ND_OK : ND_ERROR_ARGUMENT;
}

static PyObject *record(PyObject *Py_UNUSED(module), PyObject *function) {
    nd_runtime *rt = ndpy_runtime();
    recording_object *self = rt ? (recording_object *)PyType_GenericAlloc(recording_type, 0) : NULL;
    if (!self) return NULL;
    body_call call = {.function = function, .thread = ndpy_begin_call()};
    self->recording = nd_record(rt, run_body, &call);
    ndpy_end_call(call.thread);
    self->result = call.result;
    if (self->recording) return (PyObject *)self;
    if (!PyErr_Occurred()) ndpy_raise();
    Py_DECREF((PyObject *)self);
    return NULL;
}

static PyObject *replay(PyObject *object, PyObject *Py_UNUSED(unused)) {
    recording_object *self = (recording_object *)object;
    PyThreadState *thread = ndpy_begin_call();
    nd_status status = nd_replay(self->recording);
    ndpy_end_call(thread);
    return status == ND_OK ? Py_NewRef(self->result ? self->result : Py_None) : ndpy_raise();
}

static int recording_traverse(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(((recording_object *)object)->result);
    Py_VISIT(recording_type);
    return 0;
}

static int recording_clear(PyObject *object) {
    Py_CLEAR(((recording_object *)object)->result);
    return 0;
}

static void recording_dealloc(PyObject *object) {
    PyObject_GC_UnTrack(object);
    recording_clear(object);
    PyThreadState *thread = ndpy_begin_call();
    nd_recording_release(((recording_object *)object)->recording);
    ndpy_end_call(thread);
    PyObject_GC_Del(object);
    Py_DECREF(recording_type);
}

static PyMethodDef methods[] = {
    {"replay", replay, METH_NOARGS,
     "replay($self, /)\n--\n\n"
     "Submits the operations again, on the present contents of the same arrays.\n\n"
     "Returns `result`, whose arrays get the new values. It does not wait for the device."},
    {0}};

static PyMemberDef members[] = {{"result", T_OBJECT, offsetof(recording_object, result), READONLY,
                                 "What the recorded function returned."},
                                {0}};

static PyType_Slot slots[] = {{Py_tp_doc, "The operations that ndrt.record saw a function run."},
                              {Py_tp_dealloc, recording_dealloc},
                              {Py_tp_traverse, recording_traverse},
                              {Py_tp_clear, recording_clear},
                              {Py_tp_methods, methods},
                              {Py_tp_members, members},
                              {0}};

static PyType_Spec spec = {"ndrt._core.Recording", sizeof(recording_object), 0,
                           NDPY_TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_GC,
                           slots};

static PyMethodDef functions[] = {
    {"record", record, METH_O,
     "record($module, body, /)\n--\n\nCalls `body`, and records its operations."},
    {0}};

int ndpy_add_recording(PyObject *module) {
    if (!(recording_type = ndpy_add_type(module, &spec))) return -1;
    return PyModule_AddFunctions(module, functions);
}
