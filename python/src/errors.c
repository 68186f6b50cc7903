/* ndrt's errors as Python's exceptions. */
#include "binding.h"
#include "interrupt.h"

static PyObject *exception_type(nd_status status, const char *message) {
    switch (status) {
    case ND_ERROR_ARGUMENT:
    case ND_ERROR_SHAPE:
    case ND_ERROR_CONFIG:
    case ND_ERROR_FORMAT: return PyExc_ValueError;
    case ND_ERROR_DTYPE:
        return strstr(message, " not fit in ") ? PyExc_OverflowError : PyExc_TypeError;
    case ND_ERROR_INDEX: return PyExc_IndexError;
    case ND_ERROR_OUT_OF_MEMORY: return PyExc_MemoryError;
    case ND_ERROR_TIMEOUT: return PyExc_TimeoutError;
    case ND_ERROR_IO: return PyExc_OSError;
    case ND_ERROR_UNSUPPORTED: return PyExc_NotImplementedError;
    default: return PyExc_RuntimeError;
    }
}

static bool is_bad_matrix(nd_status status) {
    return status == ND_ERROR_SINGULAR || status == ND_ERROR_NOT_POSITIVE_DEFINITE ||
           status == ND_ERROR_NO_CONVERGENCE || status == ND_ERROR_NOT_FINITE;
}

static PyObject *make_linalg_error(PyObject *message, long long index) {
    PyObject *type = ndpy_import("ndrt._errors", "LinAlgError");
    if (!type) return NULL;
    PyObject *error = index < 0 ? PyObject_CallFunction(type, "O()", message)
                                : PyObject_CallFunction(type, "O(L)", message, index);
    Py_DECREF(type);
    return error;
}

static bool set_integer(PyObject *object, const char *name, long long value) {
    PyObject *integer = PyLong_FromLongLong(value);
    bool set = integer && PyObject_SetAttrString(object, name, integer) == 0;
    Py_XDECREF(integer);
    return set;
}

PyObject *ndpy_raise(void) {
    if (ndpy_raise_interruption() < 0) return NULL;
    /* All three are read first, since any Python code may call ndrt again. */
    nd_status status = nd_error_code();
    int64_t index = nd_error_index();
    const char *text = nd_error_message();
    PyObject *type = exception_type(status, text);
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
    if (!message) return NULL;

    PyObject *error = is_bad_matrix(status) ? make_linalg_error(message, index)
                                            : PyObject_CallFunctionObjArgs(type, message, NULL);
    if (error && set_integer(error, "status", status) && set_integer(error, "index", index))
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_DECREF(message);
    return NULL;
}

PyObject *ndpy_none_or_raise(nd_status status) {
    return status == ND_OK ? Py_NewRef(Py_None) : ndpy_raise();
}
