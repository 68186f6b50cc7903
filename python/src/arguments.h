/* Python objects as the arguments of C functions, other than arrays. */
#ifndef NDPY_ARGUMENTS_H
#define NDPY_ARGUMENTS_H

#include "binding.h"

/* make_table.py maps the stub's annotations to these. */
typedef enum ndpy_kind {
    NDPY_OPERAND,  /* an Array or a Python number */
    NDPY_COMPARED, /* an operand that is only compared with another */
    NDPY_FLOATED,  /* an operand that is computed with as a float */
    NDPY_ARRAY,
    NDPY_OPERANDS,
    NDPY_BOOL,
    NDPY_INT,
    NDPY_INT64,
    NDPY_UINT64,
    NDPY_DOUBLE,
    NDPY_COMPLEX,
    NDPY_TEXT,
    NDPY_PATH,
    NDPY_DTYPE,
    NDPY_OPTIONAL_DTYPE,
    NDPY_DEVICE,
    NDPY_SHAPE,
    NDPY_INTS,
    NDPY_AXES,          /* NDPY_INTS, or None for all axes */
    NDPY_PAIRED_AXES,   /* one for each item of the argument before */
    NDPY_PAIRED_LENGTHS /* the same, or None */
} ndpy_kind;

enum { NDPY_MAX_LIST = 4 * ND_MAX_RANK };

typedef struct ndpy_argument {
    int count; /* of a list */
    union {
        nd_array *array;
        nd_array **arrays;
        int small;
        int64_t integer;
        uint64_t natural;
        double parts[2];
        const char *text;
        const int *axes;
        const int64_t *extents;
    };
    PyObject *owner; /* of `text`, or NULL; the caller releases it */
    union {
        int ints[NDPY_MAX_LIST];
        int64_t longs[NDPY_MAX_LIST];
    } storage;
} ndpy_argument;

/* Takes every kind but those of arrays. The caller checks the count of a paired list. */
bool ndpy_parse(ndpy_kind kind, PyObject *object, ndpy_argument *argument);

#endif
