/* Elements in and out: as buffers, Python numbers and text. */
#include "arguments.h"
#include "array.h"

/* Needs no GIL. nd_item_int would refuse half of the u64 values. */
static nd_status read_item(const nd_array *array, nd_dtype dtype, double *parts, int64_t *integer) {
    if (dtype == ND_U64) return nd_read(array, integer, sizeof *integer);
    if (nd_isdtype(dtype, ND_DTYPES_BOOL | ND_DTYPES_INTEGRAL)) return nd_item_int(array, integer);
    return nd_item_complex(array, &parts[0], &parts[1]);
}

static bool has_one_element(PyObject *self, PyObject *error_type) {
    long long size = nd_array_size(ndpy_handle(self));
    if (size != 1)
        PyErr_Format(error_type, "an array of %lld elements is not one number or truth value",
                     size);
    return size == 1;
}

PyObject *ndpy_array_item(PyObject *self, PyObject *Py_UNUSED(unused)) {
    if (!has_one_element(self, PyExc_TypeError)) return NULL;
    nd_dtype dtype = nd_array_dtype(ndpy_handle(self));
    double parts[2] = {0, 0};
    int64_t integer = 0;
    PyThreadState *thread = ndpy_begin_call();
    nd_status status = read_item(ndpy_handle(self), dtype, parts, &integer);
    ndpy_end_call(thread);
    if (status != ND_OK) return ndpy_raise();
    if (dtype == ND_BOOL) return PyBool_FromLong(integer != 0);
    if (dtype == ND_U64) return PyLong_FromUnsignedLongLong((uint64_t)integer);
    if (nd_isdtype(dtype, ND_DTYPES_INTEGRAL)) return PyLong_FromLongLong(integer);
    if (nd_isdtype(dtype, ND_DTYPES_FLOAT)) return PyFloat_FromDouble(parts[0]);
    return PyComplex_FromDoubles(parts[0], parts[1]);
}

static PyObject *convert_item(PyObject *self, PyObject *(*convert)(PyObject *)) {
    PyObject *item = ndpy_array_item(self, NULL);
    PyObject *result = item ? convert(item) : NULL;
    Py_XDECREF(item);
    return result;
}

static PyObject *as_int(PyObject *self) { return convert_item(self, PyNumber_Long); }

static PyObject *as_float(PyObject *self) { return convert_item(self, PyNumber_Float); }

static PyObject *as_index(PyObject *self) {
    const nd_array *array = ndpy_handle(self);
    if (nd_array_rank(array) == 0 && nd_isdtype(nd_array_dtype(array), ND_DTYPES_INTEGRAL))
        return ndpy_array_item(self, NULL);
    PyErr_SetString(PyExc_TypeError, "only an integer array with no axes can serve as an integer");
    return NULL;
}

static int as_bool(PyObject *self) {
    PyObject *item = has_one_element(self, PyExc_ValueError) ? ndpy_array_item(self, NULL) : NULL;
    int truth = item ? PyObject_IsTrue(item) : -1;
    Py_XDECREF(item);
    return truth;
}

const PyType_Slot ndpy_conversion_slots[] = {{Py_nb_int, as_int},
                                             {Py_nb_float, as_float},
                                             {Py_nb_index, as_index},
                                             {Py_nb_bool, as_bool},
                                             {0}};

/* A shape with a negative extent passes, for ndrt to refuse. */
static bool check_length(const Py_buffer *buffer, nd_dtype dtype, const ndpy_argument *shape) {
    int64_t bytes = (int64_t)nd_dtype_size(dtype);
    bool overflows = false;
    for (int i = 0; i < shape->count; i++) {
        if (shape->extents[i] <= 0) return true;
        overflows |= __builtin_mul_overflow(bytes, shape->extents[i], &bytes);
    }
    if (!overflows && bytes == buffer->len) return true;
    PyErr_Format(PyExc_ValueError, "from_host: %zd bytes do not match the dtype and shape",
                 buffer->len);
    return false;
}

/* An array stands for its own runtime and device. */
static bool to_destination(PyObject *object, nd_runtime **rt, int *device) {
    if (!ndpy_is_array(object)) return ndpy_to_device(object, device) && (*rt = ndpy_runtime());
    *rt = nd_array_runtime(ndpy_handle(object));
    *device = nd_array_device(ndpy_handle(object));
    return true;
}

static PyObject *from_host(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    nd_dtype dtype = ND_DTYPE_NONE;
    ndpy_argument shape, order;
    int device = 0;
    nd_runtime *rt = NULL;
    Py_buffer buffer;
    if (!ndpy_check_count("from_host", count, 5) || !ndpy_to_dtype(args[1], &dtype) ||
        !ndpy_parse(NDPY_SHAPE, args[2], &shape) || !ndpy_parse(NDPY_INT, args[3], &order) ||
        !to_destination(args[4], &rt, &device) ||
        PyObject_GetBuffer(args[0], &buffer,
                           order.small == ND_ORDER_F ? PyBUF_F_CONTIGUOUS : PyBUF_C_CONTIGUOUS) < 0)
        return NULL;
    PyObject *result = NULL;
    if (check_length(&buffer, dtype, &shape)) {
        PyThreadState *thread = ndpy_begin_call();
        nd_array *array =
            nd_from_host_ex(rt, dtype, shape.count, shape.extents, buffer.buf, order.small, device);
        ndpy_end_call(thread);
        result = ndpy_wrap(array);
    }
    PyBuffer_Release(&buffer);
    return result;
}

static PyObject *transfer(const char *name, bool writes, PyObject *const *args, Py_ssize_t count) {
    Py_buffer buffer;
    if (!ndpy_check_count(name, count, 2) || !ndpy_unwrap(args[0]) ||
        PyObject_GetBuffer(args[1], &buffer, PyBUF_C_CONTIGUOUS | (writes ? 0 : PyBUF_WRITABLE)) <
            0)
        return NULL;
    PyThreadState *thread = ndpy_begin_call();
    nd_array *array = ndpy_handle(args[0]);
    nd_status status =
        writes ? nd_write(array, buffer.buf, buffer.len) : nd_read(array, buffer.buf, buffer.len);
    ndpy_end_call(thread);
    PyObject *result = ndpy_none_or_raise(status);
    PyBuffer_Release(&buffer);
    return result;
}

static PyObject *read_array(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    return transfer("read", false, args, count);
}

static PyObject *write_array(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    return transfer("write", true, args, count);
}

static PyObject *take_text(char *text) {
    PyObject *result = text ? PyUnicode_FromString(text) : ndpy_raise();
    nd_text_free(text);
    return result;
}

static PyObject *format(PyObject *Py_UNUSED(module), PyObject *array) {
    if (!ndpy_unwrap(array)) return NULL;
    PyThreadState *thread = ndpy_begin_call();
    char *text = nd_format(ndpy_handle(array));
    ndpy_end_call(thread);
    return take_text(text);
}

static PyObject *format_ex(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    int precision = 0, edge_items = 0, line_width = 0;
    long long threshold = 0;
    if (!PyArg_ParseTuple(args, "O!iLii:format_ex", ndpy_array_type, &array, &precision, &threshold,
                          &edge_items, &line_width))
        return NULL;
    PyThreadState *thread = ndpy_begin_call();
    char *text = nd_format_ex(ndpy_handle(array), precision, threshold, edge_items, line_width);
    ndpy_end_call(thread);
    return take_text(text);
}

static PyMethodDef functions[] = {
    {"from_host", NDPY_METHOD(from_host), METH_FASTCALL,
     "from_host($module, data, dtype, shape, order, device, /)\n--\n\n"
     "A new array with a copy of a contiguous buffer, on a device or beside an array."},
    {"read", NDPY_METHOD(read_array), METH_FASTCALL,
     "read($module, x, data, /)\n--\n\nCopies the elements into a buffer, in C order."},
    {"write", NDPY_METHOD(write_array), METH_FASTCALL,
     "write($module, x, data, /)\n--\n\nOverwrites the elements with a buffer in C order."},
    {"format", format, METH_O, "format($module, x, /)\n--\n\nThe text that NumPy would print."},
    {"format_ex", format_ex, METH_VARARGS,
     "format_ex($module, x, precision, threshold, edge_items, line_width, /)\n--\n\n"
     "The same with NumPy's print options."},
    {0}};

int ndpy_add_transfers(PyObject *module) { return PyModule_AddFunctions(module, functions); }
