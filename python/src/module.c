/* ndrt._core, the binding of ndrt's C API. */
#include "binding.h"

PyObject *ndpy_import(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    if (!imported) return NULL;
    PyObject *attribute = PyObject_GetAttrString(imported, name);
    Py_DECREF(imported);
    return attribute;
}

PyObject *ndpy_call_python(const char *module, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *args = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *function = args ? ndpy_import(module, name) : NULL;
    PyObject *result = function ? PyObject_CallObject(function, args) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(args);
    return result;
}

PyTypeObject *ndpy_add_type(PyObject *module, PyType_Spec *spec) {
    PyObject *type = PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, (PyTypeObject *)type) < 0) Py_CLEAR(type);
    return (PyTypeObject *)type;
}

#define CONSTANT(name)                                                                             \
    { #name, ND_##name }

static const struct {
    const char *name;
    long value;
} constants[] = {
    CONSTANT(MAX_RANK),
    CONSTANT(HOST),
    CONSTANT(ORDER_C),
    CONSTANT(ORDER_F),
    CONSTANT(OK),
    CONSTANT(ERROR_ARGUMENT),
    CONSTANT(ERROR_SHAPE),
    CONSTANT(ERROR_DTYPE),
    CONSTANT(ERROR_INDEX),
    CONSTANT(ERROR_CONFIG),
    CONSTANT(ERROR_MODULE),
    CONSTANT(ERROR_NO_DEVICE),
    CONSTANT(ERROR_OUT_OF_MEMORY),
    CONSTANT(ERROR_TIMEOUT),
    CONSTANT(ERROR_BUSY),
    CONSTANT(ERROR_DEVICE),
    CONSTANT(ERROR_DEVICE_LOST),
    CONSTANT(ERROR_CLOSED),
    CONSTANT(ERROR_IO),
    CONSTANT(ERROR_FORMAT),
    CONSTANT(ERROR_UNSUPPORTED),
    CONSTANT(ERROR_SINGULAR),
    CONSTANT(ERROR_NOT_POSITIVE_DEFINITE),
    CONSTANT(ERROR_NO_CONVERGENCE),
    CONSTANT(ERROR_NOT_FINITE),
    CONSTANT(ERROR_INTERRUPTED),
    CONSTANT(FFT_BACKWARD),
    CONSTANT(FFT_ORTHO),
    CONSTANT(FFT_FORWARD),
    CONSTANT(FFT_OWN_LENGTH),
    CONSTANT(DTYPES_BOOL),
    CONSTANT(DTYPES_SIGNED),
    CONSTANT(DTYPES_UNSIGNED),
    CONSTANT(DTYPES_FLOAT),
    CONSTANT(DTYPES_COMPLEX),
    CONSTANT(DTYPES_INTEGRAL),
    CONSTANT(DTYPES_NUMERIC),
    CONSTANT(NORM_FROBENIUS),
    CONSTANT(NORM_NUCLEAR),
    CONSTANT(NORM_ONE),
    CONSTANT(NORM_MINUS_ONE),
    CONSTANT(NORM_TWO),
    CONSTANT(NORM_MINUS_TWO),
    CONSTANT(NORM_INFINITY),
    CONSTANT(NORM_MINUS_INFINITY),
    CONSTANT(LENGTH_FROM_DATA),
    CONSTANT(BLAS_PLAIN),
    CONSTANT(BLAS_TRANSPOSE),
    CONSTANT(BLAS_ADJOINT),
    CONSTANT(BLAS_LOWER),
    CONSTANT(BLAS_UPPER),
    CONSTANT(BLAS_LEFT),
    CONSTANT(BLAS_RIGHT),
    CONSTANT(BLAS_NON_UNIT),
    CONSTANT(BLAS_UNIT),
    CONSTANT(LAPACK_TRANSPOSE),
    CONSTANT(LAPACK_ADJOINT),
    CONSTANT(LAPACK_UPPER),
    CONSTANT(LAPACK_RIGHT),
    CONSTANT(LAPACK_VALUES_ONLY),
    CONSTANT(SOLVER_UPPER),
    CONSTANT(SOLVER_UNIT_DIAGONAL),
    CONSTANT(SOLVER_LU_FACTOR),
    CONSTANT(SOLVER_LU_SOLVE),
    CONSTANT(SOLVER_SOLVE_TRIANGULAR),
    CONSTANT(SOLVER_INV),
    CONSTANT(SOLVER_CHOLESKY),
    CONSTANT(SOLVER_CHOLESKY_SOLVE),
    CONSTANT(SOLVER_QR),
    CONSTANT(SOLVER_QR_R),
    CONSTANT(SOLVER_EIGH),
    CONSTANT(SOLVER_EIGVALSH),
    CONSTANT(SOLVER_EIG),
    CONSTANT(SOLVER_EIGVALS),
    CONSTANT(SOLVER_SVD),
    CONSTANT(SOLVER_SVDVALS),
    CONSTANT(SOLVER_LSTSQ_EX),
    CONSTANT(SOLVER_EXPM),
    CONSTANT(SOLVER_SOLVE),
};

static int add_constants(PyObject *module) {
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0) return -1;
    return 0;
}

static int (*const parts[])(PyObject *module) = {
    add_constants,    ndpy_add_dtypes,      ndpy_add_devices,   ndpy_add_array,
    ndpy_add_runtime, ndpy_add_reports,     ndpy_add_recording, ndpy_add_transfers,
    ndpy_add_queries, ndpy_add_torch_calls, ndpy_add_functions, ndpy_add_dlpack,
    ndpy_add_foreign, ndpy_add_memory,
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "ndrt._core", .m_size = -1,
    .m_doc = "ndrt's C API: nd_NAME is NAME here. Use the package ndrt instead."};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof parts / sizeof *parts; i++)
        if (parts[i](module) < 0) Py_CLEAR(module);
    return module;
}
