#include "call.h"

#include "operands.h"

/* What a call holds until it returns. A function has at most one list of arrays, and one path. */
typedef struct held {
    size_t operand_count;
    PyObject *operands[NDPY_MAX_ARGUMENTS];
    nd_array *handles[NDPY_MAX_ARGUMENTS];
    int positions[NDPY_MAX_ARGUMENTS];
    ndpy_purpose purpose;
    ndpy_operand_list list;
    PyObject *path;
} held;

static bool check_pair(const ndpy_function *function, PyObject *const *args, const ndpy_call *call,
                       int position) {
    int given = call->arguments[position].count, wanted = call->arguments[position - 1].count;
    if (given == ND_ALL_AXES) return true;
    if (wanted == ND_ALL_AXES)
        wanted = ndpy_is_array(args[0]) ? nd_array_rank(ndpy_handle(args[0])) : 0;
    if (given != wanted)
        PyErr_Format(PyExc_ValueError,
                     "%s: two lists must be equally long, but have %d and %d items", function->name,
                     wanted, given);
    return given == wanted;
}

static bool parse_arguments(const ndpy_function *function, PyObject *const *args, ndpy_call *call,
                            held *hold) {
    for (int i = 0; i < function->argument_count; i++) {
        ndpy_kind kind = function->kinds[i];
        ndpy_argument *argument = &call->arguments[i];
        if (kind == NDPY_OPERAND || kind == NDPY_COMPARED || kind == NDPY_FLOATED ||
            kind == NDPY_ARRAY) {
            if (kind == NDPY_COMPARED) hold->purpose.compares = true;
            if (kind == NDPY_FLOATED) hold->purpose.dtype = ND_F64;
            if (kind == NDPY_ARRAY && !ndpy_unwrap(args[i])) return false;
            hold->positions[hold->operand_count] = i;
            hold->operands[hold->operand_count++] = args[i];
        } else if (kind == NDPY_OPERANDS) {
            if (!ndpy_make_operand_list(function->name, args[i], &hold->list)) return false;
            argument->count = (int)hold->list.count;
            argument->arrays = hold->list.handles;
        } else if (!ndpy_parse(kind, args[i], argument)) {
            return false;
        } else if (kind == NDPY_DTYPE) {
            hold->purpose.dtype = (nd_dtype)argument->small;
        } else if (kind == NDPY_PATH) {
            hold->path = argument->owner;
        } else if (kind == NDPY_PAIRED_AXES || kind == NDPY_PAIRED_LENGTHS) {
            if (!check_pair(function, args, call, i)) return false;
        }
    }
    return true;
}

static nd_runtime *choose_runtime(const held *hold) {
    bool has_array = hold->operand_count > 0 && ndpy_is_array(hold->operands[0]);
    return has_array ? nd_array_runtime(ndpy_handle(hold->operands[0])) : ndpy_runtime();
}

static PyObject *run(const ndpy_function *function, ndpy_call *call, held *hold) {
    if (function->takes_runtime && !(call->rt = choose_runtime(hold))) return NULL;
    if (!ndpy_make_operands(function->name, hold->operand_count, hold->operands, hold->purpose,
                            hold->handles))
        return NULL;
    for (size_t i = 0; i < hold->operand_count; i++)
        call->arguments[hold->positions[i]].array = hold->handles[i];

    call->status = ND_OK;
    PyThreadState *thread = ndpy_begin_call();
    function->run(call);
    ndpy_end_call(thread);

    PyObject *result =
        call->status != ND_OK || function->result_count == 0 ? ndpy_none_or_raise(call->status)
        : function->result_count == 1                        ? ndpy_wrap(call->results[0])
                                      : ndpy_wrap_all(function->result_count, call->results);
    ndpy_release_operands(hold->operand_count, hold->operands, hold->handles);
    return result;
}

PyObject *ndpy_call_function(const ndpy_function *function, PyObject *const *args,
                             Py_ssize_t count) {
    if (!ndpy_check_count(function->name, count, function->argument_count)) return NULL;
    ndpy_call call;
    held hold = {0};
    PyObject *result =
        parse_arguments(function, args, &call, &hold) ? run(function, &call, &hold) : NULL;
    ndpy_release_operand_list(&hold.list);
    Py_XDECREF(hold.path);
    return result;
}

int ndpy_add_functions(PyObject *module) { return PyModule_AddFunctions(module, ndpy_functions); }
