/* The one path that every function of the generated table takes. */
#ifndef NDPY_CALL_H
#define NDPY_CALL_H

#include "arguments.h"

enum { NDPY_MAX_ARGUMENTS = 9, NDPY_MAX_RESULTS = 6 };

typedef struct ndpy_call {
    nd_runtime *rt;
    nd_status status;
    nd_array *results[NDPY_MAX_RESULTS];
    ndpy_argument arguments[NDPY_MAX_ARGUMENTS];
} ndpy_call;

typedef struct ndpy_function {
    const char *name;
    void (*run)(ndpy_call *call); /* without the GIL */
    bool takes_runtime;
    int result_count; /* None for 0, an Array for 1, and otherwise a tuple */
    int argument_count;
    ndpy_kind kinds[NDPY_MAX_ARGUMENTS];
} ndpy_function;

PyObject *ndpy_call_function(const ndpy_function *function, PyObject *const *args,
                             Py_ssize_t count);

extern PyMethodDef ndpy_functions[];

#endif
