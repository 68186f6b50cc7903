/* What the files of ndrt._core share. A function that returns NULL, false or -1 has set a Python
 * exception. All need the GIL, unless they say otherwise. */
#ifndef NDPY_BINDING_H
#define NDPY_BINDING_H

#include <Python.h>
#include <nd/nd.h>
#include <string.h>

typedef struct ndpy_array {
    PyObject ob_base;
    nd_array *handle; /* owned */
    bool is_retained; /* the handle outlives scopes and nd_close */
    PyObject *base;   /* owned: the array of which indexing made this a view, or NULL */
    PyObject *weak_references;
    struct ndpy_array *previous, *next; /* among all live arrays */
} ndpy_array;

extern PyTypeObject *ndpy_array_type;

/* The type has no subclasses. */
static inline bool ndpy_is_array(PyObject *object) { return Py_IS_TYPE(object, ndpy_array_type); }
static inline nd_array *ndpy_handle(PyObject *array) { return ((ndpy_array *)array)->handle; }

/* Whether this thread is in a scope, whose end would release the handle of an Array that outlasts
 * it, as one in a traceback does. */
extern _Thread_local bool ndpy_is_in_scope;

/* A new Array that takes the handle over, also on failure. Given NULL, raises ndrt's last error. */
PyObject *ndpy_wrap(nd_array *handle);
/* The same for each of several handles, as a tuple. */
PyObject *ndpy_wrap_all(size_t count, nd_array *const *handles);
/* nd_release without the GIL, since it can wait for the device. */
void ndpy_release(nd_array *handle);
/* The handle of an Array, borrowed. Anything else is a TypeError. */
nd_array *ndpy_unwrap(PyObject *object);

/* Raises this thread's last ndrt error, and returns NULL. */
PyObject *ndpy_raise(void);
/* None for ND_OK, and otherwise ndpy_raise. */
PyObject *ndpy_none_or_raise(nd_status status);

/* The current runtime, borrowed. The first call opens the default one. */
nd_runtime *ndpy_runtime(void);
/* A runtime that works on a DLPack device's memory where it lies, and that device's index in it.
 * `rt` is NULL if there is none. */
bool ndpy_find_runtime(int32_t type, int32_t id, nd_runtime **rt, int *device);

/* Every call of ndrt that can wait or compute goes between these two, which release and retake the
 * GIL. They also keep runtimes from closing meanwhile, and let Ctrl-C end a wait. */
PyThreadState *ndpy_begin_call(void);
void ndpy_end_call(PyThreadState *thread);

/* New references to the shared DType and Device objects, and the values that they stand for. */
PyObject *ndpy_dtype_object(nd_dtype dtype);
PyObject *ndpy_device_object(int device);
bool ndpy_to_dtype(PyObject *object, nd_dtype *dtype);
bool ndpy_to_device(PyObject *object, int *device); /* None is device 0 */

/* Whether a METH_FASTCALL function got as many arguments as it takes. */
bool ndpy_check_count(const char *name, Py_ssize_t given, Py_ssize_t wanted);
#define NDPY_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* An attribute of one of the package's Python modules, which is imported if need be. */
PyObject *ndpy_import(const char *module, const char *name);
/* Calls such an attribute with a tuple of arguments, which Py_BuildValue makes from `format`. */
PyObject *ndpy_call_python(const char *module, const char *name, const char *format, ...);

/* Makes a type and adds it to the module. */
PyTypeObject *ndpy_add_type(PyObject *module, PyType_Spec *spec);
#define NDPY_TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)

/* A converter for PyArg_Parse, from a runtime's capsule or from None for the current one. */
int ndpy_to_runtime(PyObject *capsule, void *rt);
PyObject *ndpy_array_dlpack_device(PyObject *self, PyObject *unused);

/* Each part adds its names to the module. */
int ndpy_add_array(PyObject *module);
int ndpy_add_dtypes(PyObject *module);
int ndpy_add_devices(PyObject *module);
int ndpy_add_runtime(PyObject *module);
int ndpy_add_reports(PyObject *module);
int ndpy_add_recording(PyObject *module);
int ndpy_add_transfers(PyObject *module);
int ndpy_add_queries(PyObject *module);
int ndpy_add_torch_calls(PyObject *module);
int ndpy_add_functions(PyObject *module);
int ndpy_add_dlpack(PyObject *module);
int ndpy_add_foreign(PyObject *module);
int ndpy_add_memory(PyObject *module);

#endif
