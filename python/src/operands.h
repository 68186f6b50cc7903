/* The array operands of one call. Python numbers among them become temporary weak scalars, and
 * lists and NumPy's scalars and arrays are copied in. */
#ifndef NDPY_OPERANDS_H
#define NDPY_OPERANDS_H

#include "binding.h"

bool ndpy_is_operand(PyObject *object);

/* What a call does with its numbers, which decides what becomes of an integer past 64 bits. */
typedef struct ndpy_purpose {
    nd_dtype dtype; /* that they are converted to, or ND_DTYPE_NONE */
    bool compares;
} ndpy_purpose;

/* Fills `handles`. The caller keeps the objects alive, and after a success calls
 * ndpy_release_operands. */
bool ndpy_make_operands(const char *name, size_t count, PyObject *const *objects,
                        ndpy_purpose purpose, nd_array **handles);
void ndpy_release_operands(size_t count, PyObject *const *objects, nd_array *const *handles);

/* The same for a Python sequence of any length. */
typedef struct ndpy_operand_list {
    size_t count;
    nd_array **handles;
    PyObject **objects; /* borrowed from `tuple` */
    PyObject *tuple;
} ndpy_operand_list;

bool ndpy_make_operand_list(const char *name, PyObject *sequence, ndpy_operand_list *list);
/* Does nothing with a zeroed list. */
void ndpy_release_operand_list(ndpy_operand_list *list);

#endif
