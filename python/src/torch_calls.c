/* The calls behind ndrt.torch, which write into tensors that PyTorch has allocated. Each returns
 * False, having done nothing, where ndrt cannot work on the tensors' device and current stream. */
#include "torch_scope.h"

enum { MOST_TENSORS = 8 };

typedef struct tensor_call {
    nd_status (*run)(const struct tensor_call *self);
    nd_solver_kind kind;
    uint32_t flags;
    double rcond;
    size_t count;
    nd_array *arrays[MOST_TENSORS];
} tensor_call;

static bool borrow_all(tensor_call *call, ndpy_torch_scope *scope, PyObject *tensors,
                       bool writable) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(tensors); i++) {
        nd_array *array = ndpy_torch_borrow(scope, PyTuple_GetItem(tensors, i), writable);
        if (!array) return false;
        call->arrays[call->count++] = array;
    }
    return true;
}

static PyObject *run_on_tensors(tensor_call *call, PyObject *inputs, PyObject *outputs) {
    if (PyTuple_Size(inputs) == 0 || PyTuple_Size(inputs) + PyTuple_Size(outputs) > MOST_TENSORS)
        return PyErr_Format(PyExc_ValueError, "a solver takes an input, and at most %d tensors",
                            MOST_TENSORS);
    ndpy_torch_scope scope;
    int began = ndpy_torch_begin(&scope, PyTuple_GetItem(inputs, 0));
    if (began < 0) return NULL;
    if (began == 0) Py_RETURN_FALSE;
    if (borrow_all(call, &scope, inputs, false) && borrow_all(call, &scope, outputs, true)) {
        PyThreadState *thread = ndpy_begin_call();
        nd_status status = call->run(call);
        ndpy_end_call(thread);
        if (status != ND_OK) ndpy_raise();
    }
    if (!ndpy_torch_end(&scope) || PyErr_Occurred()) return NULL;
    Py_RETURN_TRUE;
}

static nd_status run_solver(const tensor_call *self) {
    return nd_solver_into(self->kind, self->flags, self->rcond, self->count, self->arrays);
}

static PyObject *solver_into(PyObject *Py_UNUSED(module), PyObject *args) {
    tensor_call call = {.run = run_solver};
    int kind;
    PyObject *inputs, *outputs;
    if (!PyArg_ParseTuple(args, "iIdO!O!", &kind, &call.flags, &call.rcond, &PyTuple_Type, &inputs,
                          &PyTuple_Type, &outputs))
        return NULL;
    call.kind = (nd_solver_kind)kind;
    return run_on_tensors(&call, inputs, outputs);
}

static nd_status run_getrs_adjoint(const tensor_call *self) {
    return nd_lapack_getrs(self->arrays[0], self->arrays[1], self->arrays[2], ND_LAPACK_ADJOINT);
}

static PyObject *getrs_adjoint(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *inputs, *outputs;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &inputs, &PyTuple_Type, &outputs))
        return NULL;
    return run_on_tensors(&(tensor_call){.run = run_getrs_adjoint}, inputs, outputs);
}

static PyMethodDef functions[] = {
    {"torch_solver_into", solver_into, METH_VARARGS,
     "torch_solver_into($module, kind, flags, rcond, inputs, outputs, /)\n--\n\n"
     "Calls nd_solver_into on tensors."},
    {"torch_getrs_adjoint", getrs_adjoint, METH_VARARGS,
     "torch_getrs_adjoint($module, inputs, outputs, /)\n--\n\n"
     "Calls nd_lapack_getrs on tensors, for the adjoint."},
    {0},
};

int ndpy_add_torch_calls(PyObject *module) { return PyModule_AddFunctions(module, functions); }
