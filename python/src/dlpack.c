/* DLPack's capsules, in and out. The choice of streams and copies is in ndrt/_dlpack.py. */
#include "dlpack.h"

#include <stdlib.h>

static const char versioned_name[] = "dltensor_versioned", legacy_name[] = "dltensor";

static ndpy_dl_owner *owner_of(void *managed, bool versioned) {
    return versioned ? &((struct DLManagedTensorVersioned *)managed)->owner
                     : &((struct DLManagedTensor *)managed)->owner;
}

/* Stands in for a tensor's owner, to keep the object behind a stream alive as long as the tensor.
 */
typedef struct keeper {
    ndpy_dl_owner owner;
    PyObject *kept;
} keeper;

static void delete_kept(void *managed, ndpy_dl_owner *owner) {
    keeper *self = owner->manager;
    *owner = self->owner;
    if (owner->deleter) owner->deleter(managed);
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(self->kept);
        PyGILState_Release(state);
    }
    free(self);
}

static void delete_kept_versioned(void *managed) { delete_kept(managed, owner_of(managed, true)); }
static void delete_kept_legacy(void *managed) { delete_kept(managed, owner_of(managed, false)); }

static bool keep_alive(void *managed, bool versioned, PyObject *kept) {
    if (kept == Py_None) return true;
    keeper *self = malloc(sizeof *self);
    if (!self) return PyErr_NoMemory();
    ndpy_dl_owner *owner = owner_of(managed, versioned);
    *self = (keeper){*owner, Py_NewRef(kept)};
    *owner = (ndpy_dl_owner){self, versioned ? delete_kept_versioned : delete_kept_legacy};
    return true;
}

/* NULL for a capsule that a consumer has taken, and so renamed. */
static void *tensor_in(PyObject *capsule, bool *versioned) {
    *versioned = PyCapsule_IsValid(capsule, versioned_name);
    const char *name = *versioned ? versioned_name : legacy_name;
    return PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
}

static void destroy_capsule(PyObject *capsule) {
    bool versioned = false;
    void *managed = tensor_in(capsule, &versioned);
    if (managed) owner_of(managed, versioned)->deleter(managed);
}

static int to_pointer(PyObject *number, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

/* How memory changes hands. `kept` is what keeps the stream alive, or None. */
typedef struct handover {
    int handoff;
    void *stream;
    PyObject *kept;
} handover;

static PyObject *export(PyObject *object, int device_type, handover how, bool versioned,
                        bool copied) {
    const nd_array *array = ndpy_handle(object);
    PyThreadState *thread = ndpy_begin_call();
    void *managed = versioned
                        ? (void *)nd_to_dlpack(array, device_type, how.handoff, how.stream)
                        : (void *)nd_to_dlpack_legacy(array, device_type, how.handoff, how.stream);
    ndpy_end_call(thread);
    if (!managed) return ndpy_raise();
    if (versioned && copied) ((struct DLManagedTensorVersioned *)managed)->flags |= NDPY_DL_COPIED;
    PyObject *capsule =
        keep_alive(managed, versioned, how.kept)
            ? PyCapsule_New(managed, versioned ? versioned_name : legacy_name, destroy_capsule)
            : NULL;
    if (!capsule) owner_of(managed, versioned)->deleter(managed);
    return capsule;
}

static PyObject *import(nd_runtime *rt, PyObject *capsule, handover how) {
    bool versioned = false;
    void *managed = tensor_in(capsule, &versioned);
    if (!managed)
        return PyErr_Format(PyExc_BufferError, "%R holds no unused DLPack tensor", capsule);
    if (!keep_alive(managed, versioned, how.kept) ||
        PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor") < 0)
        return NULL;
    PyThreadState *thread = ndpy_begin_call();
    nd_array *array = versioned ? nd_from_dlpack(rt, managed, how.handoff, how.stream)
                                : nd_from_dlpack_legacy(rt, managed, how.handoff, how.stream);
    ndpy_end_call(thread);
    if (!array && PyCapsule_SetName(capsule, versioned ? versioned_name : legacy_name) < 0)
        return NULL;
    return ndpy_wrap(array);
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    int device_type = 0, versioned = 0, copied = 0;
    handover how = {0};
    if (!PyArg_ParseTuple(args, "O!iiO&Opp:to_dlpack", ndpy_array_type, &array, &device_type,
                          &how.handoff, to_pointer, &how.stream, &how.kept, &versioned, &copied))
        return NULL;
    return export(array, device_type, how, versioned, copied);
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    nd_runtime *rt = NULL;
    PyObject *capsule = NULL;
    handover how = {0};
    if (!PyArg_ParseTuple(args, "O&OiO&O:from_dlpack", ndpy_to_runtime, &rt, &capsule, &how.handoff,
                          to_pointer, &how.stream, &how.kept))
        return NULL;
    return import(rt, capsule, how);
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
    PyObject *wrapped = capsule ? import(rt, capsule, (handover){.kept = Py_None}) : NULL;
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

PyObject *ndpy_to_host_dlpack(PyObject *array, PyObject *args, PyObject *keywords) {
    int32_t type = 0, id = 0;
    if (PyTuple_Size(args) > 0 || !asks_only_for_a_version(keywords) ||
        nd_dlpack_device(ndpy_handle(array), &type, &id) != ND_OK || type != NDPY_DL_CPU)
        return NULL;
    return export(array, type, (handover){.kept = Py_None}, true, false);
}

/* A closed runtime serves nothing, so it does no harm to remember one. */
static bool serves(nd_runtime *rt, int32_t type, int32_t id, int *device) {
    return rt && nd_dlpack_find_device(rt, type, id, device) == ND_OK;
}

bool ndpy_find_runtime(int32_t type, int32_t id, nd_runtime **rt, int *device) {
    static nd_runtime *others[2]; /* for when the current one will not do: on a GPU, on the CPU */
    nd_runtime **other = &others[type == NDPY_DL_CPU];
    if (serves(*rt = ndpy_current_runtime(), type, id, device) ||
        serves(*rt = *other, type, id, device))
        return true;
    PyObject *capsule = ndpy_call_python("ndrt._foreign", "runtime_for", "(ii)", type, id);
    *rt = NULL;
    bool good = capsule && (capsule == Py_None || ndpy_to_runtime(capsule, (void *)rt));
    Py_XDECREF(capsule);
    if (*rt != ndpy_current_runtime()) *other = *rt;
    if (!serves(*rt, type, id, device)) *rt = NULL;
    return good;
}

static PyObject *find_device(PyObject *Py_UNUSED(module), PyObject *args) {
    nd_runtime *rt = NULL;
    int type = 0, id = 0, device = 0;
    if (!PyArg_ParseTuple(args, "O&ii:dlpack_find_device", ndpy_to_runtime, &rt, &type, &id))
        return NULL;
    return nd_dlpack_find_device(rt, type, id, &device) == ND_OK ? ndpy_device_object(device)
                                                                 : Py_NewRef(Py_None);
}

int ndpy_to_runtime(PyObject *capsule, void *rt) {
    *(nd_runtime **)rt =
        capsule == Py_None ? ndpy_runtime() : PyCapsule_GetPointer(capsule, "ndrt.runtime");
    return *(nd_runtime **)rt != NULL;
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
     "from_dlpack($module, runtime, capsule, handoff, stream, kept, /)\n--\n\n"
     "An array that takes a capsule's tensor over, and keeps `kept` alive."},
    {"dlpack_find_device", find_device, METH_VARARGS,
     "dlpack_find_device($module, runtime, device_type, device_id, /)\n--\n\n"
     "The runtime's device that works on such memory where it lies, or None."},
    {0}};

int ndpy_add_dlpack(PyObject *module) { return PyModule_AddFunctions(module, functions); }
