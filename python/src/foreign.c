/* Calling a function of ndrt's arrays on any library's. ndrt's own, and plain ones of NumPy and
 * PyTorch, are served here, for speed, and all others by ndrt/_foreign.py. */
#include "dlpack.h"
#include "torch_scope.h"

typedef struct request {
    PyObject *function, *operands, *options, *check;
} request;

static struct { PyObject *array_type, *from_dlpack, *no_axes; } numpy;

/* Set once ndrt/_foreign.py has met PyTorch. */
static struct {
    PyObject *tensor_type, *parameter_type;
    PyObject *is_watched; /* whether any tensor may carry more than its elements */
    PyObject *requires_grad, *is_conj, *is_neg;
} torch;

static Py_ssize_t count_results(PyObject *results) {
    return PyTuple_Check(results) ? PyTuple_Size(results) : 1;
}

static PyObject *result_at(PyObject *results, Py_ssize_t index) {
    return PyTuple_Check(results) ? PyTuple_GetItem(results, index) : results;
}

/* Raises what ndrt._errors.explain makes of the pending ValueError, and returns NULL. */
static PyObject *raise_explained(PyObject *result) {
    if (!PyErr_ExceptionMatches(PyExc_ValueError)) return NULL;
    PyObject *type = NULL, *error = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *explained = ndpy_call_python("ndrt._errors", "explain", "(OO)", error, result);
    if (explained) PyErr_SetObject((PyObject *)Py_TYPE(explained), explained);
    Py_XDECREF(explained);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    return NULL;
}

typedef nd_status treatment(nd_array *array);

static bool treat_failures(PyObject *results, treatment *treat) {
    for (Py_ssize_t i = 0; treat && i < count_results(results); i++) {
        nd_array *array = ndpy_unwrap(result_at(results, i));
        if (!array) return false;
        PyThreadState *thread = ndpy_begin_call();
        nd_status status = treat(array);
        ndpy_end_call(thread);
        if (status == ND_OK) continue;
        ndpy_raise();
        return raise_explained(result_at(results, i));
    }
    return true;
}

static nd_status await_failure(nd_array *array) { return nd_check(array); }

/* Pending work would pass the failure on again. */
static nd_status forget_failure(nd_array *array) {
    nd_status status = nd_eval(array);
    return status == ND_OK ? nd_clear_failure(array) : status;
}

/* The results get one of the two treatments, either of which may be NULL. */
static PyObject *run(const request *call, PyObject *arrays, treatment *checked,
                     treatment *unchecked) {
    int check = PyObject_IsTrue(call->check);
    PyObject *args = check < 0 ? NULL : PySequence_Concat(arrays, call->options);
    if (!args) return NULL;
    PyObject *results = PyObject_CallObject(call->function, args);
    Py_DECREF(args);
    if (!results) return raise_explained(Py_None);
    if (!treat_failures(results, check ? checked : unchecked)) Py_CLEAR(results);
    return results;
}

typedef PyObject *conversion(void *context, PyObject *object);

/* Converts one object, or each of a tuple. Takes the reference over, and passes NULL on. */
static PyObject *convert_all(PyObject *objects, conversion *convert, void *context) {
    if (!objects) return NULL;
    bool is_tuple = PyTuple_Check(objects);
    PyObject *all = is_tuple ? PyTuple_New(PyTuple_Size(objects)) : convert(context, objects);
    for (Py_ssize_t i = 0; all && is_tuple && i < PyTuple_Size(objects); i++) {
        PyObject *one = convert(context, PyTuple_GetItem(objects, i));
        if (!one || PyTuple_SetItem(all, i, one) < 0) Py_CLEAR(all);
    }
    Py_DECREF(objects);
    return all;
}

static PyObject *from_tensor(void *scope, PyObject *tensor) {
    nd_array *handle = ndpy_torch_borrow(scope, tensor, false);
    return handle ? ndpy_wrap(handle) : NULL;
}

static PyObject *to_tensors(const ndpy_torch_scope *scope, PyObject *results) {
    nd_array *arrays[NDPY_MAX_TORCH_RESULTS];
    Py_ssize_t count = count_results(results);
    if (count > NDPY_MAX_TORCH_RESULTS) return PyErr_Format(PyExc_ValueError, "too many results");
    for (Py_ssize_t i = 0; i < count; i++) arrays[i] = ndpy_handle(result_at(results, i));
    PyObject *list = ndpy_torch_results(scope, (size_t)count, arrays);
    if (!list) return NULL;
    PyObject *tensors = PyTuple_Check(results) ? PyList_AsTuple(list) : PySequence_GetItem(list, 0);
    Py_DECREF(list);
    return tensors;
}

/* Returns NotImplemented where there can be no scope. */
static PyObject *run_on_tensors(const request *call) {
    ndpy_torch_scope scope;
    int begun = ndpy_torch_begin(&scope, PyTuple_GetItem(call->operands, 0));
    if (begun <= 0) return begun < 0 ? NULL : Py_NewRef(Py_NotImplemented);
    PyObject *arrays = convert_all(Py_NewRef(call->operands), from_tensor, &scope);
    /* A tensor is made without regard to failures, so there is none to forget. */
    PyObject *results = arrays ? run(call, arrays, await_failure, NULL) : NULL;
    PyObject *tensors = results ? to_tensors(&scope, results) : NULL;
    Py_XDECREF(results);
    Py_XDECREF(arrays);
    if (!ndpy_torch_end(&scope)) Py_CLEAR(tensors);
    return tensors;
}

static PyObject *from_numpy(void *rt, PyObject *array) { return ndpy_from_host_dlpack(rt, array); }

/* As in NumPy, a result with no axes is a scalar. */
static PyObject *to_numpy(void *Py_UNUSED(context), PyObject *array) {
    PyObject *result = PyObject_CallFunctionObjArgs(numpy.from_dlpack, array, NULL);
    if (!result || nd_array_rank(ndpy_handle(array)) > 0) return result;
    PyObject *scalar = PyObject_GetItem(result, numpy.no_axes);
    Py_DECREF(result);
    return scalar;
}

/* Returns NotImplemented for arrays that DLPack cannot carry as they are. */
static PyObject *run_on_numpy(const request *call) {
    nd_runtime *rt = NULL;
    int device = 0;
    if (!ndpy_find_runtime(NDPY_DL_CPU, 0, &rt, &device)) return NULL;
    PyObject *arrays = convert_all(Py_NewRef(call->operands), from_numpy, rt);
    if (!arrays) {
        PyErr_Clear();
        return Py_NewRef(Py_NotImplemented);
    }
    PyObject *results =
        convert_all(run(call, arrays, await_failure, forget_failure), to_numpy, NULL);
    Py_DECREF(arrays);
    return results;
}

static bool is_plain_numpy(PyObject *object) {
    return (PyObject *)Py_TYPE(object) == numpy.array_type;
}

static bool is_false(PyObject *answer) {
    Py_XDECREF(answer);
    return answer == Py_False;
}

static bool is_plain_tensor(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    return (type == torch.tensor_type || type == torch.parameter_type) &&
           is_false(PyObject_GetAttr(object, torch.requires_grad)) &&
           is_false(PyObject_CallFunctionObjArgs(torch.is_conj, object, NULL)) &&
           is_false(PyObject_CallFunctionObjArgs(torch.is_neg, object, NULL));
}

static bool all_are(PyObject *objects, bool (*is)(PyObject *object)) {
    for (Py_ssize_t i = PyTuple_Size(objects) - 1; i >= 0; i--)
        if (!is(PyTuple_GetItem(objects, i))) return false;
    return true;
}

static bool read_request(PyObject *const *args, Py_ssize_t count, request *call) {
    if (!ndpy_check_count("apply", count, 4)) return false;
    *call = (request){args[0], args[1], args[2], args[3]};
    if (PyTuple_Check(call->operands) && PyTuple_Size(call->operands) > 0) return true;
    PyErr_SetString(PyExc_TypeError, "apply: the operands must be a tuple of at least one");
    return false;
}

static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    static PyObject *in_python;
    request call;
    if (!read_request(args, count, &call)) return NULL;
    if (all_are(call.operands, ndpy_is_array))
        return run(&call, call.operands, NULL, forget_failure);
    bool is_numpy = all_are(call.operands, is_plain_numpy);
    if (is_numpy || (all_are(call.operands, is_plain_tensor) &&
                     is_false(PyObject_CallNoArgs(torch.is_watched)))) {
        PyObject *results = is_numpy ? run_on_numpy(&call) : run_on_tensors(&call);
        if (results && results != Py_NotImplemented) return results;
        Py_XDECREF(results);
    }
    /* Python can make room, and say better why PyTorch refused a tensor. */
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_MemoryError) &&
        !PyErr_ExceptionMatches(PyExc_RuntimeError) && !PyErr_ExceptionMatches(PyExc_BufferError))
        return NULL;
    PyErr_Clear();
    if (!in_python && !(in_python = ndpy_import("ndrt._foreign", "apply"))) return NULL;
    return PyObject_CallFunctionObjArgs(in_python, args[0], args[1], args[2], args[3], NULL);
}

static PyObject *apply_and_wait(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count) {
    request call;
    return read_request(args, count, &call)
               ? run(&call, call.operands, await_failure, forget_failure)
               : NULL;
}

static PyObject *apply_to_tensors(PyObject *Py_UNUSED(module), PyObject *const *args,
                                  Py_ssize_t count) {
    request call;
    return read_request(args, count, &call) ? run_on_tensors(&call) : NULL;
}

static PyObject *know_tensors(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *tensor = NULL, *parameter = NULL, *is_watched = NULL;
    if (!PyArg_ParseTuple(args, "OOO:know_tensors", &tensor, &parameter, &is_watched) ||
        !(torch.requires_grad = PyUnicode_InternFromString("requires_grad")) ||
        !(torch.is_conj = PyObject_GetAttrString(tensor, "is_conj")) ||
        !(torch.is_neg = PyObject_GetAttrString(tensor, "is_neg")))
        return NULL;
    torch.is_watched = Py_NewRef(is_watched);
    torch.tensor_type = Py_NewRef(tensor);
    torch.parameter_type = Py_NewRef(parameter);
    return Py_NewRef(Py_None);
}

#define APPLY(name, text)                                                                          \
    {                                                                                              \
#name, NDPY_METHOD(name), METH_FASTCALL,                                                   \
            #name "($module, function, operands, options, check, /)\n--\n\n" text                  \
    }

static PyMethodDef functions[] = {
    APPLY(apply, "function(*operands, *options), for any library's arrays."),
    APPLY(apply_and_wait, "The same for ndrt's arrays, where `check` waits for bad matrices."),
    APPLY(apply_to_tensors, "The same for PyTorch's tensors as they are, or NotImplemented."),
    {"know_tensors", know_tensors, METH_VARARGS,
     "know_tensors($module, tensor_type, parameter_type, is_watched, /)\n--\n\n"
     "Lets apply recognise PyTorch's tensors."},
    {0}};

int ndpy_add_foreign(PyObject *module) {
    bool found = (numpy.array_type = ndpy_import("numpy", "ndarray")) &&
                 (numpy.from_dlpack = ndpy_import("numpy", "from_dlpack")) &&
                 (numpy.no_axes = PyTuple_New(0));
    return found ? PyModule_AddFunctions(module, functions) : -1;
}
