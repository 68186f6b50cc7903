/* The Array type: its lifetime, attributes and methods. Those that need no speed are written in
 * ndrt/_array.py. */
#include "array.h"

#include "dlpack.h"

#include <structmember.h>

PyTypeObject *ndpy_array_type;
_Thread_local bool ndpy_is_in_scope;

static ndpy_array live = {.previous = &live, .next = &live};

void ndpy_release(nd_array *handle) {
    PyThreadState *thread = ndpy_begin_call();
    nd_release(handle);
    ndpy_end_call(thread);
}

static nd_array *take_from_scope(nd_array *handle) {
    nd_array *retained = nd_retain(handle);
    nd_release(handle);
    return retained;
}

PyObject *ndpy_wrap(nd_array *handle) {
    bool is_retained = handle && ndpy_is_in_scope;
    if (is_retained) handle = take_from_scope(handle);
    if (!handle) return ndpy_raise();
    ndpy_array *self = PyObject_New(ndpy_array, ndpy_array_type);
    if (!self) {
        ndpy_release(handle);
        return NULL;
    }
    self->handle = handle;
    self->is_retained = is_retained;
    self->base = self->weak_references = NULL;
    self->previous = &live;
    self->next = live.next;
    live.next = live.next->previous = self;
    return (PyObject *)self;
}

PyObject *ndpy_wrap_all(size_t count, nd_array *const *handles) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; i < count; i++) {
        if (!tuple) {
            ndpy_release(handles[i]);
            continue;
        }
        PyObject *array = ndpy_wrap(handles[i]);
        if (!array || PyTuple_SetItem(tuple, (Py_ssize_t)i, array) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

nd_array *ndpy_unwrap(PyObject *object) {
    if (ndpy_is_array(object)) return ndpy_handle(object);
    PyErr_Format(PyExc_TypeError, "expected an ndrt array, not %R", Py_TYPE(object));
    return NULL;
}

static void array_dealloc(PyObject *object) {
    ndpy_array *self = (ndpy_array *)object;
    if (self->weak_references) PyObject_ClearWeakRefs(object);
    /* It stays listed until no close can come between here and the release. */
    PyThreadState *thread = ndpy_begin_call();
    nd_release(self->handle);
    self->handle = NULL;
    ndpy_end_call(thread);
    self->previous->next = self->next;
    self->next->previous = self->previous;
    Py_XDECREF(self->base);
    PyObject_Free(self);
    Py_DECREF(ndpy_array_type);
}

void ndpy_retain_arrays(const nd_runtime *rt) {
    /* nd_close releases the old handles, so a thread that is about to use one learns why. */
    for (ndpy_array *array = live.next; array != &live; array = array->next)
        if (!array->is_retained && nd_array_runtime(array->handle) == rt) {
            array->handle = nd_retain(array->handle);
            array->is_retained = true;
        }
}

PyObject *ndpy_tuple_of(int count, const int64_t *values) {
    if (count < 0) return ndpy_raise();
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return ndpy_dtype_object(nd_array_dtype(ndpy_handle(self)));
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return ndpy_tuple_of(nd_array_rank(ndpy_handle(self)), nd_array_shape(ndpy_handle(self)));
}

static PyObject *get_strides(PyObject *self, void *Py_UNUSED(closure)) {
    return ndpy_tuple_of(nd_array_rank(ndpy_handle(self)), nd_array_strides(ndpy_handle(self)));
}

static PyObject *get_ndim(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(nd_array_rank(ndpy_handle(self)));
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(nd_array_size(ndpy_handle(self)));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return ndpy_device_object(nd_array_device(ndpy_handle(self)));
}

static PyObject *get_transpose(PyObject *self, void *Py_UNUSED(closure)) {
    return ndpy_wrap(nd_transpose(ndpy_handle(self)));
}

static PyObject *get_matrix_transpose(PyObject *self, void *Py_UNUSED(closure)) {
    return ndpy_wrap(nd_matrix_transpose(ndpy_handle(self)));
}

/* Above NumPy's arrays, since Dask takes the type of a mixed result from the highest. */
static PyObject *get_priority(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure)) {
    return PyFloat_FromDouble(1);
}

/* So that numpy.result_type and its callers take an array. */
static PyObject *get_numpy_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return ndpy_call_python("ndrt._numpy", "dtype_to_numpy", "(N)", get_dtype(self, NULL));
}

static PyObject *get_from_python(PyObject *self, void *name) {
    return ndpy_call_python("ndrt._array", name, "(O)", self);
}

static PyObject *forward(const char *module, const char *name, PyObject *self, PyObject *args,
                         PyObject *keywords) {
    PyObject *function = ndpy_import(module, name);
    PyObject *first = function ? PyTuple_Pack(1, self) : NULL;
    PyObject *all = first ? PySequence_Concat(first, args) : NULL;
    PyObject *result = all ? PyObject_Call(function, all, keywords) : NULL;
    Py_XDECREF(all);
    Py_XDECREF(first);
    Py_XDECREF(function);
    return result;
}

/* A method, the module and function that get the array and its arguments, and its docstring. */
#define AS_IN_NUMPY(X, name)                                                                       \
    X(name, "numpy", #name, "($self, /, *args, **kwargs)\n--\n\nnumpy." #name " of the array.")
#define FORWARDED_METHODS(X)                                                                       \
    X(to_device, "ndrt._array", "to_device",                                                       \
      "($self, device, /, *, stream=None)\n--\n\n"                                                 \
      "The array itself if it is on the device, and otherwise a copy there.")                      \
    X(astype, "ndrt._array", "astype",                                                             \
      "($self, /, dtype, order='K', casting='unsafe', subok=True, copy=True)\n--\n\n"              \
      "The elements in another dtype, as from NumPy's method.")                                    \
    X(reshape, "ndrt._array", "reshape",                                                           \
      "($self, /, *shape, **kwargs)\n--\n\nnumpy.reshape, with the lengths apart or in a tuple.")  \
    X(transpose, "ndrt._array", "transpose",                                                       \
      "($self, /, *axes)\n--\n\nnumpy.transpose, with the axes apart or in a tuple.")              \
    X(flatten, "ndrt._array", "flatten", "($self, /)\n--\n\nA copy with one axis, in C order.")    \
    X(__array__, "ndrt._array", "as_numpy",                                                        \
      "($self, /, dtype=None, copy=None)\n--\n\nThe elements as a NumPy array.")                   \
    X(__array_namespace__, "ndrt._array", "namespace",                                             \
      "($self, /, *, api_version=None)\n--\n\nThe module ndrt.")                                   \
    X(__array_ufunc__, "ndrt._numpy_dispatch", "array_ufunc",                                      \
      "($self, ufunc, method, /, *inputs, **kwargs)\n--\n\nRuns one of NumPy's ufuncs.")           \
    X(__array_function__, "ndrt._numpy_dispatch", "array_function",                                \
      "($self, function, types, args, kwargs, /)\n--\n\nRuns one of NumPy's functions.")           \
    X(__dask_tokenize__, "ndrt._pickling", "dask_token",                                           \
      "($self, /)\n--\n\nWhat Dask names the array's contents by.")                                \
    X(__reduce__, "ndrt._pickling", "reduce", "($self, /)\n--\n\nWhat a pickle holds.")            \
    X(__sizeof__, "ndrt._array", "size_in_memory",                                                 \
      "($self, /)\n--\n\nThe bytes of the object and its elements, wherever those lie.")           \
    AS_IN_NUMPY(X, all)                                                                            \
    AS_IN_NUMPY(X, any)                                                                            \
    AS_IN_NUMPY(X, argmax)                                                                         \
    AS_IN_NUMPY(X, argmin)                                                                         \
    AS_IN_NUMPY(X, clip)                                                                           \
    AS_IN_NUMPY(X, conj)                                                                           \
    AS_IN_NUMPY(X, copy)                                                                           \
    AS_IN_NUMPY(X, cumprod)                                                                        \
    AS_IN_NUMPY(X, cumsum)                                                                         \
    AS_IN_NUMPY(X, dot)                                                                            \
    AS_IN_NUMPY(X, max)                                                                            \
    AS_IN_NUMPY(X, mean)                                                                           \
    AS_IN_NUMPY(X, min)                                                                            \
    AS_IN_NUMPY(X, prod)                                                                           \
    AS_IN_NUMPY(X, ravel)                                                                          \
    AS_IN_NUMPY(X, round)                                                                          \
    AS_IN_NUMPY(X, squeeze)                                                                        \
    AS_IN_NUMPY(X, std)                                                                            \
    AS_IN_NUMPY(X, sum)                                                                            \
    AS_IN_NUMPY(X, swapaxes)                                                                       \
    AS_IN_NUMPY(X, var)

/* A method gets no closure, so each needs an entry point of its own. */
#define METHOD_ENTRY(name, module, function, doc)                                                  \
    static PyObject *forward##name(PyObject *self, PyObject *args, PyObject *keywords) {           \
        return forward(module, function, self, args, keywords);                                    \
    }
#define METHOD_ROW(name, module, function, doc)                                                    \
    {#name, NDPY_METHOD(forward##name), METH_VARARGS | METH_KEYWORDS, #name doc},
FORWARDED_METHODS(METHOD_ENTRY)

static PyObject *array_dlpack(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *capsule = ndpy_to_host_dlpack(self, args, keywords);
    return capsule || PyErr_Occurred() ? capsule
                                       : forward("ndrt._dlpack", "to_dlpack", self, args, keywords);
}

static PyObject *array_complex(PyObject *self, PyObject *Py_UNUSED(unused)) {
    PyObject *item = ndpy_array_item(self, NULL);
    return item ? PyObject_CallFunction((PyObject *)&PyComplex_Type, "N", item) : NULL;
}

static PyObject *array_copy(PyObject *self, PyObject *Py_UNUSED(memo)) {
    return ndpy_call_python("ndrt._core", "copy", "(O)", self);
}

static PyObject *array_format(PyObject *self, PyObject *specification) {
    return ndpy_call_python("ndrt._array", "format_array", "(OO)", self, specification);
}

static PyObject *array_tolist(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return ndpy_call_python("ndrt._array", "to_list", "(O)", self);
}

static PyObject *array_repr(PyObject *self) {
    return ndpy_call_python("ndrt._array", "describe", "(O)", self);
}

static PyObject *array_str(PyObject *self) {
    return ndpy_call_python("ndrt._core", "format", "(O)", self);
}

static PyGetSetDef attributes[] = {
    {"dtype", get_dtype, NULL, "The type of the elements.", NULL},
    {"shape", get_shape, NULL, "The length of each axis.", NULL},
    {"strides", get_strides, NULL, "The step along each axis, in elements and not bytes.", NULL},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"device", get_device, NULL, "The device on which operations on the array run.", NULL},
    {"T", get_transpose, NULL, "A view with the axes reversed.", NULL},
    {"mT", get_matrix_transpose, NULL, "A view with the last two axes swapped.", NULL},
    {"itemsize", get_from_python, NULL, "The bytes in one element.", "itemsize"},
    {"nbytes", get_from_python, NULL, "The number of elements times their size.", "nbytes"},
    {"flags", get_from_python, NULL, "Has only `owndata`, which says whether `base` is None.",
     "flags"},
    {"__array_priority__", get_priority, NULL, NULL, NULL},
    {"__numpy_dtype__", get_numpy_dtype, NULL, NULL, NULL},
    {0}};

static PyMethodDef methods[] = {
    {"item", ndpy_array_item, METH_NOARGS,
     "item($self, /)\n--\n\nWaits for the array's one element, and returns it as a Python number."},
    {"tolist", array_tolist, METH_NOARGS,
     "tolist($self, /)\n--\n\nWaits for the elements, and returns them as nested lists."},
    {"__dlpack__", NDPY_METHOD(array_dlpack), METH_VARARGS | METH_KEYWORDS,
     "__dlpack__($self, /, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"
     "A DLPack capsule of the array's memory, for another library's from_dlpack."},
    {"__dlpack_device__", ndpy_array_dlpack_device, METH_NOARGS,
     "__dlpack_device__($self, /)\n--\n\nDLPack's type and number of the array's device."},
    {"__complex__", array_complex, METH_NOARGS, NULL},
    {"__copy__", array_copy, METH_NOARGS, NULL},
    {"__deepcopy__", array_copy, METH_O, NULL},
    {"__format__", array_format, METH_O, NULL},
    FORWARDED_METHODS(METHOD_ROW){0}};

static PyMemberDef members[] = {
    {"base", T_OBJECT, offsetof(ndpy_array, base), READONLY,
     "The array of which indexing made this one a view, or None."},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(ndpy_array, weak_references), READONLY, NULL},
    {0}};

static const PyType_Slot own_slots[] = {
    {Py_tp_doc, "An N-dimensional array on one of ndrt's devices. ndrt.asarray makes one."},
    {Py_tp_dealloc, array_dealloc},
    {Py_tp_repr, array_repr},
    {Py_tp_str, array_str},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0}};

int ndpy_add_array(PyObject *module) {
    const PyType_Slot *const parts[] = {own_slots, ndpy_operator_slots, ndpy_indexing_slots,
                                        ndpy_conversion_slots, NULL};
    PyType_Slot slots[Py_am_send + 1] = {0}, *next = slots; /* room for every slot there is */
    for (size_t i = 0; parts[i]; i++)
        for (const PyType_Slot *slot = parts[i]; slot->slot; slot++) *next++ = *slot;
    PyType_Spec spec = {"ndrt._core.Array", sizeof(ndpy_array), 0,
                        NDPY_TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (ndpy_array_type = ndpy_add_type(module, &spec)) ? 0 : -1;
}
