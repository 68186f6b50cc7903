/* DType: one object for each element type. */
#include "binding.h"

typedef struct dtype_object {
    PyObject ob_base;
    nd_dtype code;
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

static PyGetSetDef attributes[] = {
    {"name", get_name, NULL, "NumPy's name for the type, such as 'float32'.", NULL},
    {"itemsize", get_itemsize, NULL, "The bytes in one element.", NULL},
    {"code", get_code, NULL, "The nd_dtype of the C API.", NULL},
    {0}};

static PyMethodDef methods[] = {{"__reduce__", dtype_reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {{Py_tp_doc, "The type of an array's elements, such as ndrt.float32."},
                              {Py_tp_repr, dtype_repr},
                              {Py_tp_getset, attributes},
                              {Py_tp_methods, methods},
                              {0}};

static PyType_Spec spec = {"ndrt._core.DType", sizeof(dtype_object), 0,
                           NDPY_TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

int ndpy_add_dtypes(PyObject *module) {
    if (!(dtype_type = ndpy_add_type(module, &spec))) return -1;
    for (nd_dtype code = ND_BOOL; code <= ND_C128; code++) {
        if (!(dtypes[code] = PyType_GenericAlloc(dtype_type, 0))) return -1;
        ((dtype_object *)dtypes[code])->code = code;
        if (PyModule_AddObjectRef(module, attribute_name(code), dtypes[code]) < 0) return -1;
    }
    return 0;
}
