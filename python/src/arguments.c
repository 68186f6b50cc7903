#include "arguments.h"

bool ndpy_check_count(const char *name, Py_ssize_t given, Py_ssize_t wanted) {
    if (given != wanted)
        PyErr_Format(PyExc_TypeError, "%s() takes %zd positional argument%s, not %zd", name, wanted,
                     wanted == 1 ? "" : "s", given);
    return given == wanted;
}

static bool to_int64(PyObject *object, int64_t *value) {
    *value = PyLong_AsLongLong(object);
    return *value != -1 || !PyErr_Occurred();
}

static bool to_int(PyObject *object, int *value) {
    int64_t wide = 0;
    if (!to_int64(object, &wide)) return false;
    *value = (int)wide;
    if (*value != wide) PyErr_Format(PyExc_OverflowError, "%S is too large here", object);
    return *value == wide;
}

static bool to_uint64(PyObject *object, uint64_t *value) {
    PyObject *integer = PyNumber_Index(object);
    if (!integer) return false;
    *value = PyLong_AsUnsignedLongLong(integer);
    Py_DECREF(integer);
    return !PyErr_Occurred();
}

/* Python would convert an array or a NumPy scalar, and drop a gradient or an imaginary part. */
static PyObject *as_number(PyObject *object) {
    if (PyFloat_Check(object) || PyLong_Check(object) || PyComplex_CheckExact(object))
        return Py_NewRef(object);
    return ndpy_call_python("ndrt._libraries", "as_number", "(O)", object);
}

static bool to_double(PyObject *object, double *value) {
    PyObject *number = as_number(object);
    if (!number) return false;
    *value = PyFloat_AsDouble(number);
    Py_DECREF(number);
    return !PyErr_Occurred();
}

static bool to_complex(PyObject *object, double *parts) {
    PyObject *number = PyObject_CallFunction((PyObject *)&PyComplex_Type, "N", as_number(object));
    if (!number) return false;
    parts[0] = PyComplex_RealAsDouble(number);
    parts[1] = PyComplex_ImagAsDouble(number);
    Py_DECREF(number);
    return true;
}

static bool to_text(PyObject *object, const char **text) { return PyArg_Parse(object, "s", text); }

/* An array of rank 0 is an integer, though its type has a length. */
static bool is_one_integer(PyObject *object) {
    if (!PyIndex_Check(object)) return false;
    if (PyLong_Check(object) || PyObject_Size(object) < 0) {
        PyErr_Clear();
        return true;
    }
    return false;
}

static bool to_list(PyObject *object, bool wide, ndpy_argument *list) {
    PyObject *items = is_one_integer(object) ? PyTuple_Pack(1, object) : PySequence_Tuple(object);
    if (!items) return false;
    Py_ssize_t count = PyTuple_Size(items);
    bool good = count <= NDPY_MAX_LIST;
    if (!good)
        PyErr_Format(PyExc_ValueError, "%zd axes are too many: an array has at most %d", count,
                     ND_MAX_RANK);
    for (Py_ssize_t i = 0; good && i < count; i++)
        good = wide ? to_int64(PyTuple_GetItem(items, i), &list->storage.longs[i])
                    : to_int(PyTuple_GetItem(items, i), &list->storage.ints[i]);
    Py_DECREF(items);
    list->count = (int)count;
    if (wide)
        list->extents = list->storage.longs;
    else
        list->axes = list->storage.ints;
    return good;
}

static bool to_optional_list(PyObject *object, bool wide, ndpy_argument *list) {
    if (object != Py_None) return to_list(object, wide, list);
    list->count = ND_ALL_AXES;
    list->axes = NULL;
    return true;
}

static bool to_dtype_code(PyObject *object, int *code) {
    nd_dtype dtype = ND_DTYPE_NONE;
    bool good = ndpy_to_dtype(object, &dtype);
    *code = (int)dtype;
    return good;
}

bool ndpy_parse(ndpy_kind kind, PyObject *object, ndpy_argument *argument) {
    argument->owner = NULL;
    switch (kind) {
    case NDPY_BOOL: return (argument->integer = PyObject_IsTrue(object)) >= 0;
    case NDPY_INT: return to_int(object, &argument->small);
    case NDPY_INT64: return to_int64(object, &argument->integer);
    case NDPY_UINT64: return to_uint64(object, &argument->natural);
    case NDPY_DOUBLE: return to_double(object, argument->parts);
    case NDPY_COMPLEX: return to_complex(object, argument->parts);
    case NDPY_TEXT: return to_text(object, &argument->text);
    case NDPY_PATH:
        if (!PyUnicode_FSConverter(object, (void *)&argument->owner)) return false;
        argument->text = PyBytes_AsString(argument->owner);
        return true;
    case NDPY_DTYPE: return to_dtype_code(object, &argument->small);
    case NDPY_OPTIONAL_DTYPE:
        argument->small = ND_DTYPE_NONE;
        return object == Py_None || to_dtype_code(object, &argument->small);
    case NDPY_DEVICE: return ndpy_to_device(object, &argument->small);
    case NDPY_SHAPE: return to_list(object, true, argument);
    case NDPY_INTS:
    case NDPY_PAIRED_AXES: return to_list(object, false, argument);
    case NDPY_AXES: return to_optional_list(object, false, argument);
    case NDPY_PAIRED_LENGTHS: return to_optional_list(object, true, argument);
    default: PyErr_BadInternalCall(); return false;
    }
}
