/* The parts of the Array type. */
#ifndef NDPY_ARRAY_H
#define NDPY_ARRAY_H

#include "binding.h"

/* These end with a zeroed slot. */
extern const PyType_Slot ndpy_operator_slots[];
extern const PyType_Slot ndpy_indexing_slots[];
extern const PyType_Slot ndpy_conversion_slots[];

/* The array's one element as a Python number. */
PyObject *ndpy_array_item(PyObject *self, PyObject *unused);

/* Gives each live Array of the runtime a handle that outlives nd_close, so that it can still be
 * asked about and released. */
void ndpy_retain_arrays(const nd_runtime *rt);

PyObject *ndpy_tuple_of(int count, const int64_t *values);

#endif
