/* DType: one object for each element type. */
#include "binding.h"

typedef struct dtype_object {
    PyObject ob_base;
    nd_dtype code;
    PyObject *numpy; /* NumPy's dtype, or NULL for bfloat16 */
} dtype_object;

enum { DTYPE_END = ND_C128 + 1 };

static const char *const names[DTYPE_END] = {
    [ND_BOOL] = "bool",   [ND_I8] = "int8",       [ND_I16] = "int16",      [ND_I32] = "int32",
    [ND_I64] = "int64",   [ND_U8] = "uint8",      [ND_U16] = "uint16",     [ND_U32] = "uint32",
    [ND_U64] = "uint64",  [ND_F16] = "float16",   [ND_BF16] = "bfloat16",  [ND_F32] = "float32",
    [ND_F64] = "float64", [ND_C64] = "complex64", [ND_C128] = "complex128"};

static PyTypeObject *dtype_type;
static PyObject *dtypes[DTYPE_END];

static nd_dtype code_of(PyObject *self) { return ((dtype_object *)self)->code; }

/* In the stub, a `bool` would hide Python's. */
static const char *attribute_name(nd_dtype code) { return code == ND_BOOL ? "bool_" : names[code]; }

PyObject *ndpy_dtype_object(nd_dtype dtype) {
    return dtype == ND_DTYPE_NONE ? ndpy_raise() : Py_NewRef(dtypes[dtype]);
}

bool ndpy_to_dtype(PyObject *object, nd_dtype *dtype) {
    if (object == Py_None) { /* which NumPy would take for float64 */
        PyErr_SetString(PyExc_TypeError, "expected a dtype such as ndrt.float32, not None");
        return false;
    }
    PyObject *ours = Py_IS_TYPE(object, dtype_type)
                         ? Py_NewRef(object)
                         : ndpy_call_python("ndrt._numpy", "dtype_from_numpy", "(O)", object);
    if (!ours) return false;
    *dtype = code_of(ours);
    Py_DECREF(ours);
    return true;
}

static PyObject *dtype_repr(PyObject *self) {
    return PyUnicode_FromFormat("ndrt.%s", names[code_of(self)]);
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(names[code_of(self)]);
}

static PyObject *get_itemsize(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromSize_t(nd_dtype_size(code_of(self)));
}

static PyObject *get_code(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(code_of(self));
}

static PyObject *dtype_reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return PyUnicode_FromString(attribute_name(code_of(self)));
}

static PyObject *numpy_of(PyObject *self) { return ((dtype_object *)self)->numpy; }

static PyObject *get_numpy(PyObject *self, void *Py_UNUSED(closure)) {
    if (numpy_of(self)) return Py_NewRef(numpy_of(self));
    return PyErr_Format(PyExc_AttributeError, "NumPy has no counterpart of %R", self);
}

/* Libraries that are written for NumPy, such as Dask, ask a dtype for `kind`, `type` and more. */
static PyObject *dtype_getattro(PyObject *self, PyObject *name) {
    PyObject *found = PyObject_GenericGetAttr(self, name);
    if (found || !numpy_of(self) || !PyErr_ExceptionMatches(PyExc_AttributeError) ||
        PyUnicode_FindChar(name, '_', 0, 1, 1) != -1)
        return found;
    PyErr_Clear();
    return PyObject_GetAttr(numpy_of(self), name);
}

static PyObject *dtype_compare(PyObject *self, PyObject *other, int operation) {
    bool is_ours = Py_IS_TYPE(other, dtype_type);
    if (is_ours || other == Py_None || !numpy_of(self) ||
        (operation != Py_EQ && operation != Py_NE))
        return Py_NewRef(Py_NotImplemented); /* which compares identities */
    return PyObject_RichCompare(numpy_of(self), other, operation);
}

static Py_hash_t dtype_hash(PyObject *self) {
    return numpy_of(self) ? PyObject_Hash(numpy_of(self)) : (Py_hash_t)code_of(self);
}

static PyGetSetDef attributes[] = {
    {"name", get_name, NULL, "NumPy's name for the type, such as 'float32'.", NULL},
    {"itemsize", get_itemsize, NULL, "The bytes in one element.", NULL},
    {"code", get_code, NULL, "The nd_dtype of the C API.", NULL},
    {"dtype", get_numpy, NULL, "NumPy's dtype. bfloat16 has none.", NULL},
    {"__numpy_dtype__", get_numpy, NULL, NULL, NULL},
    {0}};

static PyMethodDef methods[] = {{"__reduce__", dtype_reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {{Py_tp_doc, "The type of an array's elements, such as ndrt.float32."},
                              {Py_tp_repr, dtype_repr},
                              {Py_tp_getattro, dtype_getattro},
                              {Py_tp_richcompare, dtype_compare},
                              {Py_tp_hash, dtype_hash},
                              {Py_tp_getset, attributes},
                              {Py_tp_methods, methods},
                              {0}};

static PyType_Spec spec = {"ndrt._core.DType", sizeof(dtype_object), 0,
                           NDPY_TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

int ndpy_add_dtypes(PyObject *module) {
    if (!(dtype_type = ndpy_add_type(module, &spec))) return -1;
    for (nd_dtype code = ND_BOOL; code <= ND_C128; code++) {
        if (!(dtypes[code] = PyType_GenericAlloc(dtype_type, 0))) return -1;
        dtype_object *dtype = (dtype_object *)dtypes[code];
        dtype->code = code;
        if (code != ND_BF16 &&
            !(dtype->numpy = ndpy_call_python("numpy", "dtype", "(s)", names[code])))
            return -1;
        if (PyModule_AddObjectRef(module, attribute_name(code), dtypes[code]) < 0) return -1;
    }
    return 0;
}
