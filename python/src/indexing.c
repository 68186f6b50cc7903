/* Indexing by integers, slices, None and an ellipsis. ndrt/_indexing.py takes every other key. */
#include "array.h"
#include "operands.h"

static bool is_basic_item(PyObject *item) {
    return PyLong_CheckExact(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis;
}

static Py_ssize_t item_count(PyObject *key) { return PyTuple_Check(key) ? PyTuple_Size(key) : 1; }

static PyObject *item_at(PyObject *key, Py_ssize_t i) {
    return PyTuple_Check(key) ? PyTuple_GetItem(key, i) : key;
}

static bool is_basic(PyObject *key) {
    for (Py_ssize_t i = item_count(key); i-- > 0;)
        if (!is_basic_item(item_at(key, i))) return false;
    return true;
}

/* How many axes the key leaves to an ellipsis, or -1. */
static int count_spare_axes(PyObject *key, int rank) {
    Py_ssize_t indexed = 0, ellipses = 0;
    for (Py_ssize_t i = item_count(key); i-- > 0;) {
        PyObject *item = item_at(key, i);
        ellipses += item == Py_Ellipsis;
        indexed += item != Py_Ellipsis && item != Py_None;
    }
    if (ellipses > 1)
        PyErr_SetString(PyExc_IndexError, "an index can have only one ellipsis");
    else if (indexed > rank)
        PyErr_Format(PyExc_IndexError, "%zd indices are too many for an array with %d axes",
                     indexed, rank);
    else
        return rank - (int)indexed;
    return -1;
}

/* Applies an integer, a slice or None at `*axis`, and steps past what it leaves there. */
static PyObject *apply_item(PyObject *array, PyObject *item, int *axis) {
    if (item == Py_None) return ndpy_wrap(nd_expand_dims(ndpy_handle(array), (*axis)++));
    if (PySlice_Check(item)) {
        Py_ssize_t start = 0, stop = 0, step = 0;
        if (PySlice_Unpack(item, &start, &stop, &step) < 0) return NULL;
        int sliced = (*axis)++;
        if (start == 0 && stop == PY_SSIZE_T_MAX && step == 1) return Py_NewRef(array);
        return ndpy_wrap(nd_slice(ndpy_handle(array), sliced, start, stop, step));
    }
    Py_ssize_t index = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (index == -1 && PyErr_Occurred()) return NULL;
    return ndpy_wrap(nd_select(ndpy_handle(array), *axis, index));
}

static PyObject *view_of(PyObject *self, PyObject *key) {
    int spare = count_spare_axes(key, nd_array_rank(ndpy_handle(self))), axis = 0;
    PyObject *view = spare < 0 ? NULL : Py_NewRef(self);
    for (Py_ssize_t i = 0, count = item_count(key); view && i < count; i++) {
        PyObject *item = item_at(key, i);
        if (item == Py_Ellipsis) {
            axis += spare;
            continue;
        }
        PyObject *next = apply_item(view, item, &axis);
        Py_DECREF(view);
        view = next;
    }
    return view;
}

static bool has_ellipsis(PyObject *key) {
    for (Py_ssize_t i = item_count(key); i-- > 0;)
        if (item_at(key, i) == Py_Ellipsis) return true;
    return false;
}

static PyObject *copy_of(PyObject *view) {
    PyThreadState *thread = ndpy_begin_call();
    nd_array *copy = nd_copy(ndpy_handle(view));
    ndpy_end_call(thread);
    return ndpy_wrap(copy);
}

/* One element is a copy, as in NumPy, or `x[i], x[j] = x[j], x[i]` would lose a value. */
static PyObject *get_basic(PyObject *self, PyObject *key) {
    PyObject *view = view_of(self, key);
    if (!view) return NULL;
    if (nd_array_rank(ndpy_handle(view)) == 0 && !has_ellipsis(key)) {
        PyObject *element = copy_of(view);
        Py_DECREF(view);
        return element;
    }
    /* Dask copies a small view that has a base, so that the large array can be freed. */
    PyObject *base = ((ndpy_array *)self)->base;
    if (view != self) ((ndpy_array *)view)->base = Py_NewRef(base ? base : self);
    return view;
}

static PyObject *get_item(PyObject *self, PyObject *key) {
    return is_basic(key) ? get_basic(self, key)
                         : ndpy_call_python("ndrt._indexing", "get_item", "(OO)", self, key);
}

static int assign(PyObject *target, PyObject *value) {
    PyObject *objects[] = {target, value};
    nd_array *handles[2];
    if (!ndpy_make_operands("assign", 2, objects, (ndpy_purpose){0}, handles)) return -1;
    PyThreadState *thread = ndpy_begin_call();
    nd_status status = nd_assign(handles[0], handles[1]);
    ndpy_end_call(thread);
    if (status != ND_OK) ndpy_raise();
    ndpy_release_operands(2, objects, handles);
    return status == ND_OK ? 0 : -1;
}

/* Whether the value needs neither a conversion nor a check that it can be stored. */
static bool is_plain_value(PyObject *self, PyObject *value) {
    nd_dtype dtype = nd_array_dtype(ndpy_handle(self));
    if (ndpy_is_array(value)) return nd_array_dtype(ndpy_handle(value)) == dtype;
    return PyLong_Check(value) ||
           (PyFloat_Check(value) && nd_isdtype(dtype, ND_DTYPES_FLOAT | ND_DTYPES_COMPLEX));
}

static int set_item(PyObject *self, PyObject *key, PyObject *value) {
    if (!value) {
        PyErr_SetString(PyExc_TypeError, "an array's elements cannot be deleted");
        return -1;
    }
    bool is_plain = is_basic(key) && is_plain_value(self, value);
    PyObject *made =
        is_plain ? view_of(self, key)
                 : ndpy_call_python("ndrt._indexing", "set_item", "(OOO)", self, key, value);
    if (!made) return -1;
    int result = is_plain ? assign(made, value) : 0;
    Py_DECREF(made);
    return result;
}

static Py_ssize_t length(PyObject *self) {
    if (nd_array_rank(ndpy_handle(self)) > 0) return nd_array_extent(ndpy_handle(self), 0);
    PyErr_SetString(PyExc_TypeError, "an array with no axes has no length, and cannot be iterated");
    return -1;
}

static PyObject *get_row(PyObject *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index);
    PyObject *row = key ? get_basic(self, key) : NULL;
    Py_XDECREF(key);
    return row;
}

static PyObject *iterate(PyObject *self) { return length(self) < 0 ? NULL : PySeqIter_New(self); }

static int contains(PyObject *self, PyObject *value) {
    PyObject *found = ndpy_call_python("ndrt._indexing", "contains", "(OO)", self, value);
    int result = found ? found == Py_True : -1;
    Py_XDECREF(found);
    return result;
}

const PyType_Slot ndpy_indexing_slots[] = {{Py_mp_subscript, get_item},
                                           {Py_mp_ass_subscript, set_item},
                                           {Py_sq_length, length},
                                           {Py_sq_item, get_row},
                                           {Py_tp_iter, iterate},
                                           {Py_sq_contains, contains},
                                           {0}};
