/* DLPack's capsules, in and out. The choice of streams and copies is in ndrt/_dlpack.py. */
#include "dlpack.h"

#include "keeper.h"

#include <stdlib.h>

static const char versioned_name[] = "dltensor_versioned", legacy_name[] = "dltensor";

/* NULL for a capsule that a consumer has taken, and so renamed. */
static void *tensor_in(PyObject *capsule, bool *versioned) {
    *versioned = PyCapsule_IsValid(capsule, versioned_name);
    const char *name = *versioned ? versioned_name : legacy_name;
    return PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
}

static void destroy_capsule(PyObject *capsule) {
    bool versioned = false;
    void *managed = tensor_in(capsule, &versioned);
    if (managed) ndpy_dl_owner_of(managed, versioned)->deleter(managed);
}

static int to_pointer(PyObject *number, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static PyObject *export(PyObject *object, int device_type, ndpy_handover how, bool versioned,
                        bool copied) {
    ndpy_delete_postponed();
    const nd_array *array = ndpy_handle(object);
    PyThreadState *thread = ndpy_begin_call();
    void *managed = versioned
                        ? (void *)nd_to_dlpack(array, device_type, how.handoff, how.stream)
                        : (void *)nd_to_dlpack_legacy(array, device_type, how.handoff, how.stream);
    ndpy_end_call(thread);
    if (!managed) return ndpy_raise();
    if (versioned && copied) ((struct DLManagedTensorVersioned *)managed)->flags |= NDPY_DL_COPIED;
    PyObject *capsule =
        ndpy_keep(managed, versioned, how, array)
            ? PyCapsule_New(managed, versioned ? versioned_name : legacy_name, destroy_capsule)
            : NULL;
    if (!capsule) ndpy_dl_owner_of(managed, versioned)->deleter(managed);
    return capsule;
}

/* CuPy divides a negative stride in bytes by the element's size as if it had no sign. No true
 * stride is that large. */
static void restore_signs(ndpy_dl_tensor *tensor) {
    int64_t bytes = tensor->dtype.bits / 8;
    for (int32_t i = 0; bytes > 1 && tensor->strides && i < tensor->rank; i++)
        if (tensor->strides[i] > INT64_MAX / bytes &&
            (uint64_t)tensor->strides[i] <= UINT64_MAX / (uint64_t)bytes)
            tensor->strides[i] = (int64_t)((uint64_t)tensor->strides[i] * (uint64_t)bytes) / bytes;
}

static void delete_read_only(void *managed) {
    struct DLManagedTensor *legacy = ndpy_dl_owner_of(managed, true)->manager;
    if (legacy->owner.deleter) legacy->owner.deleter(legacy);
    free(managed);
}

/* Only a versioned tensor can say that it is read-only. Needs no GIL. */
static nd_array *take_over(nd_runtime *rt, void *managed, bool versioned, ndpy_handover how,
                           bool read_only) {
    if (versioned) {
        struct DLManagedTensorVersioned *given = managed;
        if (given->major == NDPY_DL_MAJOR) restore_signs(&given->tensor);
        if (read_only) given->flags |= NDPY_DL_READ_ONLY;
        return nd_from_dlpack(rt, given, how.handoff, how.stream);
    }
    struct DLManagedTensor *legacy = managed;
    restore_signs(&legacy->tensor);
    if (!read_only) return nd_from_dlpack_legacy(rt, managed, how.handoff, how.stream);
    struct DLManagedTensorVersioned *outer = malloc(sizeof *outer);
    if (!outer) {
        (void)nd_error_set(ND_ERROR_OUT_OF_MEMORY, "from_dlpack: out of memory");
        return NULL;
    }
    *outer = (struct DLManagedTensorVersioned){.major = NDPY_DL_MAJOR,
                                               .owner = {managed, delete_read_only},
                                               .flags = NDPY_DL_READ_ONLY,
                                               .tensor = legacy->tensor};
    nd_array *array = nd_from_dlpack(rt, outer, how.handoff, how.stream);
    if (!array) free(outer);
    return array;
}

static PyObject *import(nd_runtime *rt, PyObject *capsule, ndpy_handover how, bool read_only) {
    bool versioned = false;
    void *managed = tensor_in(capsule, &versioned);
    if (!managed)
        return PyErr_Format(PyExc_BufferError, "%R holds no unused DLPack tensor", capsule);
    if (!ndpy_keep(managed, versioned, how, NULL) ||
        PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor") < 0)
        return NULL;
    PyThreadState *thread = ndpy_begin_call();
    nd_array *array = take_over(rt, managed, versioned, how, read_only);
    ndpy_end_call(thread);
    if (!array && PyCapsule_SetName(capsule, versioned ? versioned_name : legacy_name) < 0)
        return NULL;
    return ndpy_wrap(array);
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    int device_type = 0, versioned = 0, copied = 0;
    ndpy_handover how = {0};
    if (!PyArg_ParseTuple(args, "O!iiO&Opp:to_dlpack", ndpy_array_type, &array, &device_type,
                          &how.handoff, to_pointer, &how.stream, &how.kept, &versioned, &copied))
        return NULL;
    return export(array, device_type, how, versioned, copied);
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    nd_runtime *rt = NULL;
    PyObject *capsule = NULL;
    ndpy_handover how = {0};
    int read_only = 0;
    if (!PyArg_ParseTuple(args, "O&OiO&Op:from_dlpack", ndpy_to_runtime, &rt, &capsule,
                          &how.handoff, to_pointer, &how.stream, &how.kept, &read_only))
        return NULL;
    return import(rt, capsule, how, read_only);
}

PyObject *ndpy_from_host_dlpack(nd_runtime *rt, PyObject *array) {
    static PyObject *name, *no_args, *keywords;
    if (!keywords &&
        !((name = PyUnicode_InternFromString("__dlpack__")) && (no_args = PyTuple_New(0)) &&
          (keywords = Py_BuildValue("{N(ii)}", PyUnicode_InternFromString("max_version"),
                                    NDPY_DL_MAJOR, 0))))
        return NULL;
    PyObject *method = PyObject_GetAttr(array, name);
    PyObject *capsule = method ? PyObject_Call(method, no_args, keywords) : NULL;
    PyObject *wrapped =
        capsule ? import(rt, capsule, (ndpy_handover){.kept = Py_None}, false) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(method);
    return wrapped;
}

static bool asks_only_for_a_version(PyObject *keywords) {
    bool is_versioned = false;
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &value);) {
        if (value == Py_None) continue;
        PyObject *major =
            PyTuple_Check(value) && PyTuple_Size(value) == 2 ? PyTuple_GetItem(value, 0) : Py_None;
        int overflow = 0;
        is_versioned = PyUnicode_CompareWithASCIIString(key, "max_version") == 0 &&
                       PyLong_Check(major) &&
                       PyLong_AsLongAndOverflow(major, &overflow) >= NDPY_DL_MAJOR;
        if (!is_versioned) return false;
    }
    return is_versioned;
}

bool ndpy_runs_backwards(const nd_array *array) {
    const int64_t *strides = nd_array_strides(array);
    for (int axis = nd_array_rank(array) - 1; axis >= 0; axis--)
        if (strides[axis] < 0) return true;
    return false;
}

PyObject *ndpy_to_host_dlpack(PyObject *array, PyObject *args, PyObject *keywords) {
    int32_t type = 0, id = 0;
    if (PyTuple_Size(args) > 0 || !asks_only_for_a_version(keywords) ||
        ndpy_runs_backwards(ndpy_handle(array)) ||
        nd_dlpack_device(ndpy_handle(array), &type, &id) != ND_OK || type != NDPY_DL_CPU)
        return NULL;
    return export(array, type, (ndpy_handover){.kept = Py_None}, true, false);
}

static PyObject *find_device(PyObject *Py_UNUSED(module), PyObject *args) {
    nd_runtime *rt = NULL;
    int type = 0, id = 0, device = 0;
    if (!PyArg_ParseTuple(args, "O&ii:dlpack_find_device", ndpy_to_runtime, &rt, &type, &id))
        return NULL;
    return nd_dlpack_find_device(rt, type, id, &device) == ND_OK ? ndpy_device_object(device)
                                                                 : Py_NewRef(Py_None);
}

PyObject *ndpy_array_dlpack_device(PyObject *self, PyObject *Py_UNUSED(unused)) {
    int32_t type = 0, id = 0;
    if (nd_dlpack_device(ndpy_handle(self), &type, &id) != ND_OK) return ndpy_raise();
    return Py_BuildValue("ii", type, id);
}

static PyMethodDef functions[] = {
    {"to_dlpack", to_dlpack, METH_VARARGS,
     "to_dlpack($module, array, device_type, handoff, stream, kept, versioned, copied, /)\n--\n\n"
     "A capsule of the array, which keeps `kept` alive."},
    {"from_dlpack", from_dlpack, METH_VARARGS,
     "from_dlpack($module, runtime, capsule, handoff, stream, kept, read_only, /)\n--\n\n"
     "An array that takes a capsule's tensor over, and keeps `kept` alive."},
    {"dlpack_find_device", find_device, METH_VARARGS,
     "dlpack_find_device($module, runtime, device_type, device_id, /)\n--\n\n"
     "The runtime's device that works on such memory where it lies, or None."},
    {0}};

int ndpy_add_dlpack(PyObject *module) { return PyModule_AddFunctions(module, functions); }
