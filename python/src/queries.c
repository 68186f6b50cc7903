/* The functions whose results are not a fixed number of arrays. */
#include "arguments.h"
#include "array.h"
#include "operands.h"

static bool to_dtype_pair(const char *name, PyObject *const *args, Py_ssize_t count,
                          nd_dtype *pair) {
    return ndpy_check_count(name, count, 2) && ndpy_to_dtype(args[0], &pair[0]) &&
           ndpy_to_dtype(args[1], &pair[1]);
}

static PyObject *promote(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    nd_dtype pair[2];
    if (!to_dtype_pair("dtype_promote", args, count, pair)) return NULL;
    return ndpy_dtype_object(nd_dtype_promote(pair[0], pair[1]));
}

static PyObject *can_cast(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    nd_dtype pair[2];
    if (!to_dtype_pair("can_cast", args, count, pair)) return NULL;
    return PyBool_FromLong(nd_can_cast(pair[0], pair[1]));
}

static PyObject *isdtype(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    nd_dtype dtype = ND_DTYPE_NONE;
    ndpy_argument sets;
    if (!ndpy_check_count("isdtype", count, 2) || !ndpy_to_dtype(args[0], &dtype) ||
        !ndpy_parse(NDPY_INT, args[1], &sets))
        return NULL;
    return PyBool_FromLong(nd_isdtype(dtype, sets.small));
}

static PyObject *finfo(PyObject *Py_UNUSED(module), PyObject *object) {
    nd_dtype dtype = ND_DTYPE_NONE;
    double eps = 0, max = 0, smallest_normal = 0;
    if (!ndpy_to_dtype(object, &dtype)) return NULL;
    if (nd_finfo(dtype, &eps, &max, &smallest_normal) != ND_OK) return ndpy_raise();
    return Py_BuildValue("ddd", eps, max, smallest_normal);
}

static PyObject *iinfo(PyObject *Py_UNUSED(module), PyObject *object) {
    nd_dtype dtype = ND_DTYPE_NONE;
    int64_t min = 0;
    uint64_t max = 0;
    if (!ndpy_to_dtype(object, &dtype)) return NULL;
    if (nd_iinfo(dtype, &min, &max) != ND_OK) return ndpy_raise();
    return Py_BuildValue("LK", (long long)min, (unsigned long long)max);
}

static PyObject *result_type(PyObject *Py_UNUSED(module), PyObject *operands) {
    ndpy_operand_list list;
    if (!ndpy_make_operand_list("result_type", operands, &list)) return NULL;
    PyObject *dtype = ndpy_dtype_object(nd_result_type(list.count, list.handles));
    ndpy_release_operand_list(&list);
    return dtype;
}

static PyObject *broadcast_shapes(PyObject *Py_UNUSED(module), PyObject *shapes) {
    PyObject *items = PySequence_Tuple(shapes);
    if (!items) return NULL;
    int rank = 0;
    int64_t common[ND_MAX_RANK] = {0};
    bool good = true;
    for (Py_ssize_t i = 0; good && i < PyTuple_Size(items); i++) {
        ndpy_argument next;
        int64_t before[ND_MAX_RANK];
        memcpy(before, common, sizeof before);
        good =
            ndpy_parse(NDPY_SHAPE, PyTuple_GetItem(items, i), &next) &&
            nd_broadcast_shapes(2, (int[]){rank, next.count},
                                (const int64_t *[]){before, next.extents}, &rank, common) == ND_OK;
    }
    if (!good && !PyErr_Occurred()) ndpy_raise();
    Py_DECREF(items);
    return good ? ndpy_tuple_of(rank, common) : NULL;
}

static nd_array **make_results(size_t count) {
    nd_array **results = (nd_array **)PyMem_Calloc(count, sizeof(nd_array *));
    if (!results) PyErr_NoMemory();
    return results;
}

static PyObject *finish_results(nd_status status, size_t count, nd_array **results) {
    PyObject *tuple = status == ND_OK ? ndpy_wrap_all(count, results) : ndpy_raise();
    PyMem_Free((void *)results);
    return tuple;
}

static PyObject *map_arrays(const char *name, PyObject *arrays, bool flag,
                            nd_status (*function)(size_t, nd_array *const *, bool, nd_array **)) {
    ndpy_operand_list list;
    if (!ndpy_make_operand_list(name, arrays, &list)) return NULL;
    nd_array **results = make_results(list.count);
    PyObject *tuple = NULL;
    if (results) {
        PyThreadState *thread = ndpy_begin_call();
        nd_status status = function(list.count, list.handles, flag, results);
        ndpy_end_call(thread);
        tuple = finish_results(status, list.count, results);
    }
    ndpy_release_operand_list(&list);
    return tuple;
}

static PyObject *meshgrid(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    ndpy_argument xy;
    if (!ndpy_check_count("meshgrid", count, 2) || !ndpy_parse(NDPY_BOOL, args[1], &xy))
        return NULL;
    return map_arrays("meshgrid", args[0], xy.integer, nd_meshgrid);
}

static nd_status broadcast(size_t count, nd_array *const *arrays, bool Py_UNUSED(flag),
                           nd_array **results) {
    return nd_broadcast_arrays(count, arrays, results);
}

static PyObject *broadcast_arrays(PyObject *Py_UNUSED(module), PyObject *arrays) {
    return map_arrays("broadcast_arrays", arrays, false, broadcast);
}

static PyObject *unstack(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    ndpy_argument axis;
    if (!ndpy_check_count("unstack", count, 2) || !ndpy_unwrap(args[0]) ||
        !ndpy_parse(NDPY_INT, args[1], &axis))
        return NULL;
    const nd_array *array = ndpy_handle(args[0]);
    int64_t extent = nd_array_extent(array, axis.small);
    if (extent < 0) return ndpy_raise();
    nd_array **results = make_results(extent);
    if (!results) return NULL;
    return finish_results(nd_unstack(array, axis.small, extent, results), extent, results);
}

static PyMethodDef functions[] = {
    {"dtype_promote", NDPY_METHOD(promote), METH_FASTCALL,
     "dtype_promote($module, a, b, /)\n--\n\nThe dtype that two dtypes promote to."},
    {"can_cast", NDPY_METHOD(can_cast), METH_FASTCALL,
     "can_cast($module, source, target, /)\n--\n\nWhether the cast is safe."},
    {"isdtype", NDPY_METHOD(isdtype), METH_FASTCALL,
     "isdtype($module, dtype, sets, /)\n--\n\nWhether the dtype is in any of the DTYPES sets."},
    {"finfo", finfo, METH_O,
     "finfo($module, dtype, /)\n--\n\nThe epsilon, the greatest and the least normal number."},
    {"iinfo", iinfo, METH_O, "iinfo($module, dtype, /)\n--\n\nThe least and the greatest integer."},
    {"result_type", result_type, METH_O,
     "result_type($module, operands, /)\n--\n\nThe dtype that arrays and numbers promote to."},
    {"broadcast_shapes", broadcast_shapes, METH_O,
     "broadcast_shapes($module, shapes, /)\n--\n\nThe shape that the shapes broadcast to."},
    {"broadcast_arrays", broadcast_arrays, METH_O,
     "broadcast_arrays($module, arrays, /)\n--\n\nEach array, broadcast to their common shape."},
    {"meshgrid", NDPY_METHOD(meshgrid), METH_FASTCALL,
     "meshgrid($module, arrays, xy, /)\n--\n\nCoordinate grids from coordinate vectors."},
    {"unstack", NDPY_METHOD(unstack), METH_FASTCALL,
     "unstack($module, x, axis, /)\n--\n\nThe views at each index of an axis."},
    {0}};

int ndpy_add_queries(PyObject *module) { return PyModule_AddFunctions(module, functions); }
