#include "operands.h"

static bool is_number(PyObject *object) {
    return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object);
}

/* NumPy's float64 is a Python float too, but not a weakly typed one. */
static bool is_host_data(PyObject *object) {
    if (PyFloat_CheckExact(object) || PyLong_Check(object)) return false;
    return PyList_Check(object) || PyTuple_Check(object) ||
           PyObject_HasAttrString((PyObject *)Py_TYPE(object), "__array_interface__");
}

bool ndpy_is_operand(PyObject *object) {
    return ndpy_is_array(object) || is_number(object) || is_host_data(object);
}

/* What the arrays among a call's operands tell about its numbers. */
typedef struct peers {
    nd_runtime *rt;
    int device;
    nd_dtype dtype;
    PyObject *first; /* or None */
    bool compares;
} peers;

static bool find_peers(size_t count, PyObject *const *objects, ndpy_purpose purpose, peers *found) {
    *found = (peers){.dtype = purpose.dtype, .first = Py_None, .compares = purpose.compares};
    for (size_t i = count; i-- > 0;) {
        if (!ndpy_is_array(objects[i])) continue;
        const nd_array *array = ndpy_handle(objects[i]);
        nd_dtype dtype = nd_array_dtype(array);
        *found = (peers){nd_array_runtime(array), nd_array_device(array),
                         found->dtype ? nd_dtype_promote(found->dtype, dtype) : dtype, objects[i],
                         purpose.compares};
    }
    if (!found->rt) found->rt = ndpy_runtime();
    return found->rt;
}

/* For the numbers that no weak scalar can hold: bools, and integers from 2^63. */
static nd_array *typed_scalar(const peers *with, nd_dtype dtype, int64_t bits) {
    PyThreadState *thread = ndpy_begin_call();
    nd_array *weak = nd_scalar_int(with->rt, bits);
    nd_array *wide = nd_full_ex(with->rt, ND_I64, 0, NULL, weak, ND_ORDER_C, with->device);
    nd_array *typed = nd_astype(wide, dtype);
    nd_release(weak);
    nd_release(wide);
    ndpy_end_call(thread);
    return typed;
}

static nd_array *large_integer(const peers *with, PyObject *number, int sign) {
    if (nd_isdtype(with->dtype, ND_DTYPES_FLOAT | ND_DTYPES_COMPLEX)) {
        double value = PyLong_AsDouble(number);
        return PyErr_Occurred() ? NULL : nd_scalar(with->rt, value);
    }
    bool may_be_u64 = with->dtype == ND_U64 || !nd_isdtype(with->dtype, ND_DTYPES_INTEGRAL);
    uint64_t value = PyLong_AsUnsignedLongLong(number);
    if (may_be_u64 && !PyErr_Occurred()) return typed_scalar(with, ND_U64, (int64_t)value);
    if (with->compares && with->first != Py_None) {
        PyErr_Clear();
        return nd_scalar(with->rt, sign * HUGE_VAL); /* it is past every element too */
    }
    PyErr_Format(PyExc_OverflowError, "a Python integer does not fit in %s",
                 nd_dtype_name(may_be_u64 ? ND_U64 : with->dtype));
    return NULL;
}

static nd_array *copy_in(const peers *with, PyObject *data) {
    PyObject *array = ndpy_call_python("ndrt._numpy", "from_numpy", "(OO)", data, with->first);
    nd_array *handle = array ? nd_retain(ndpy_handle(array)) : NULL;
    Py_XDECREF(array);
    return handle;
}

/* On failure, either Python's error or ndrt's is set. */
static nd_array *make_temporary(const char *name, const peers *with, PyObject *number) {
    if (is_host_data(number)) return copy_in(with, number);
    if (PyBool_Check(number)) return typed_scalar(with, ND_BOOL, number == Py_True);
    if (PyLong_Check(number)) {
        int overflow = 0;
        int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow);
        return overflow ? large_integer(with, number, overflow) : nd_scalar_int(with->rt, value);
    }
    if (PyFloat_Check(number)) return nd_scalar(with->rt, PyFloat_AsDouble(number));
    if (PyComplex_Check(number))
        return nd_scalar_complex(with->rt, PyComplex_RealAsDouble(number),
                                 PyComplex_ImagAsDouble(number));
    PyErr_Format(PyExc_TypeError, "%s: expected an ndrt array or a Python number, not %R", name,
                 Py_TYPE(number));
    return NULL;
}

bool ndpy_make_operands(const char *name, size_t count, PyObject *const *objects,
                        ndpy_purpose purpose, nd_array **handles) {
    peers with = {0};
    for (size_t i = 0; i < count; i++) {
        if (ndpy_is_array(objects[i]))
            handles[i] = ndpy_handle(objects[i]);
        else if (with.rt || find_peers(count, objects, purpose, &with))
            handles[i] = make_temporary(name, &with, objects[i]);
        else
            handles[i] = NULL;
        if (handles[i]) continue;
        if (!PyErr_Occurred()) ndpy_raise();
        ndpy_release_operands(i, objects, handles);
        return false;
    }
    return true;
}

void ndpy_release_operands(size_t count, PyObject *const *objects, nd_array *const *handles) {
    for (size_t i = 0; i < count; i++) {
        if (PyFloat_CheckExact(objects[i]) || PyLong_CheckExact(objects[i]))
            nd_release(handles[i]); /* too small to wait for */
        else if (!ndpy_is_array(objects[i]))
            ndpy_release(handles[i]);
    }
}

static void free_list(ndpy_operand_list *list) {
    PyMem_Free((void *)list->handles);
    PyMem_Free((void *)list->objects);
    Py_DECREF(list->tuple);
    *list = (ndpy_operand_list){0};
}

bool ndpy_make_operand_list(const char *name, PyObject *sequence, ndpy_operand_list *list) {
    *list = (ndpy_operand_list){.tuple = PySequence_Tuple(sequence)};
    if (!list->tuple) return false;
    Py_ssize_t count = PyTuple_Size(list->tuple);
    list->handles = (nd_array **)PyMem_Calloc(count, sizeof(nd_array *));
    list->objects = (PyObject **)PyMem_Calloc(count, sizeof(PyObject *));
    if (list->handles && list->objects) {
        for (Py_ssize_t i = 0; i < count; i++) list->objects[i] = PyTuple_GetItem(list->tuple, i);
        if (ndpy_make_operands(name, count, list->objects, (ndpy_purpose){0}, list->handles)) {
            list->count = count;
            return true;
        }
    } else {
        PyErr_NoMemory();
    }
    free_list(list);
    return false;
}

void ndpy_release_operand_list(ndpy_operand_list *list) {
    if (!list->tuple) return;
    ndpy_release_operands(list->count, list->objects, list->handles);
    free_list(list);
}
