/* Array's operators. */
#include "array.h"
#include "operands.h"

typedef nd_array *(*binary_function)(const nd_array *a, const nd_array *b);

/* NumPy's same_kind rule lets a result be stored only in a dtype of its own kind or a later one. */
static int kind_of(nd_dtype dtype) {
    static const unsigned kinds[] = {ND_DTYPES_BOOL, ND_DTYPES_UNSIGNED, ND_DTYPES_SIGNED,
                                     ND_DTYPES_FLOAT};
    int kind = 0;
    while (kind < 4 && !nd_isdtype(dtype, kinds[kind])) kind++;
    return kind;
}

/* Uses up `result`. Needs no GIL. */
static nd_status store(nd_array *target, nd_array *result) {
    if (!result) return nd_error_code();
    nd_dtype from = nd_array_dtype(result), to = nd_array_dtype(target);
    int rank = nd_array_rank(target);
    nd_status status = ND_OK;
    if (from != to && kind_of(from) > kind_of(to)) {
        char message[96];
        PyOS_snprintf(message, sizeof message, "an in-place operator cannot store %s results in %s",
                      nd_dtype_name(from), nd_dtype_name(to));
        status = nd_error_set(ND_ERROR_DTYPE, message);
    } else if (nd_array_rank(result) != rank ||
               memcmp(nd_array_shape(result), nd_array_shape(target), rank * sizeof(int64_t)) !=
                   0) {
        status =
            nd_error_set(ND_ERROR_SHAPE, "an in-place operator cannot change an array's shape");
    } else {
        status = nd_assign(target, result);
    }
    nd_release(result);
    return status;
}

static PyObject *apply_for(ndpy_purpose purpose, binary_function function, bool in_place,
                           PyObject *a, PyObject *b) {
    if (!ndpy_is_operand(a) || !ndpy_is_operand(b)) return Py_NewRef(Py_NotImplemented);
    PyObject *objects[] = {a, b};
    nd_array *handles[2];
    if (!ndpy_make_operands("operator", 2, objects, purpose, handles)) return NULL;
    PyThreadState *thread = ndpy_begin_call();
    nd_array *value = function(handles[0], handles[1]);
    nd_status status = in_place ? store(handles[0], value) : ND_OK;
    ndpy_end_call(thread);
    PyObject *result = !in_place ? ndpy_wrap(value) : status == ND_OK ? Py_NewRef(a) : ndpy_raise();
    ndpy_release_operands(2, objects, handles);
    return result;
}

static PyObject *apply(binary_function function, bool in_place, PyObject *a, PyObject *b) {
    ndpy_purpose purpose = {.dtype = function == nd_div ? ND_F64 : ND_DTYPE_NONE};
    return apply_for(purpose, function, in_place, a, b);
}

static PyObject *apply_unary(nd_array *(*function)(const nd_array *), PyObject *self) {
    PyThreadState *thread = ndpy_begin_call();
    nd_array *result = function(ndpy_handle(self));
    ndpy_end_call(thread);
    return ndpy_wrap(result);
}

static PyObject *compare(PyObject *a, PyObject *b, int operation) {
    static const binary_function functions[] = {
        [Py_LT] = nd_less,      [Py_LE] = nd_less_equal, [Py_EQ] = nd_equal,
        [Py_NE] = nd_not_equal, [Py_GT] = nd_greater,    [Py_GE] = nd_greater_equal};
    return apply_for((ndpy_purpose){.compares = true}, functions[operation], false, a, b);
}

static PyObject *power(PyObject *a, PyObject *b, PyObject *modulus) {
    return modulus == Py_None ? apply(nd_pow, false, a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *power_in_place(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
    return apply(nd_pow, true, a, b);
}

static PyObject *divmod(PyObject *a, PyObject *b) {
    PyObject *quotient = apply(nd_floor_divide, false, a, b);
    if (!quotient || quotient == Py_NotImplemented) return quotient;
    return Py_BuildValue("NN", quotient, apply(nd_remainder, false, a, b));
}

/* Python's name for each slot, and ndrt's for its function. */
#define BINARY_OPERATORS(X)                                                                        \
    X(add, nd_add)                                                                                 \
    X(subtract, nd_sub)                                                                            \
    X(multiply, nd_mul)                                                                            \
    X(true_divide, nd_div)                                                                         \
    X(floor_divide, nd_floor_divide)                                                               \
    X(remainder, nd_remainder)                                                                     \
    X(and, nd_bitwise_and)                                                                         \
    X(or, nd_bitwise_or)                                                                           \
    X(xor, nd_bitwise_xor)                                                                         \
    X(lshift, nd_left_shift)                                                                       \
    X(rshift, nd_right_shift)                                                                      \
    X(matrix_multiply, nd_matmul)
#define UNARY_OPERATORS(X)                                                                         \
    X(negative, nd_negative)                                                                       \
    X(positive, nd_positive)                                                                       \
    X(absolute, nd_abs)                                                                            \
    X(invert, nd_bitwise_not)

/* A slot gets no closure, so each needs an entry point of its own. */
#define BINARY_ENTRIES(slot, function)                                                             \
    static PyObject *slot##_entry(PyObject *a, PyObject *b) {                                      \
        return apply(function, false, a, b);                                                       \
    }                                                                                              \
    static PyObject *slot##_in_place(PyObject *a, PyObject *b) {                                   \
        return apply(function, true, a, b);                                                        \
    }
#define UNARY_ENTRY(slot, function)                                                                \
    static PyObject *slot##_entry(PyObject *self) { return apply_unary(function, self); }
BINARY_OPERATORS(BINARY_ENTRIES)
UNARY_OPERATORS(UNARY_ENTRY)

#define BINARY_SLOTS(slot, function)                                                               \
    {Py_nb_##slot, slot##_entry}, {Py_nb_inplace_##slot, slot##_in_place},
#define UNARY_SLOT(slot, function) {Py_nb_##slot, slot##_entry},

const PyType_Slot ndpy_operator_slots[] = {{Py_tp_richcompare, compare},
                                           {Py_nb_power, power},
                                           {Py_nb_inplace_power, power_in_place},
                                           {Py_nb_divmod, divmod},
                                           BINARY_OPERATORS(BINARY_SLOTS)
                                               UNARY_OPERATORS(UNARY_SLOT){0}};
