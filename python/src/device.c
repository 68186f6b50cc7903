/* Device: one object for each device index. */
#include "binding.h"

typedef struct device_object {
    PyObject ob_base;
    int index;
} device_object;

static PyTypeObject *device_type;
static PyObject *devices; /* a dict by index */

static int index_of(PyObject *self) { return ((device_object *)self)->index; }

PyObject *ndpy_device_object(int device) {
    PyObject *key = PyLong_FromLong(device);
    if (!key) return NULL;
    PyObject *object = Py_XNewRef(PyDict_GetItem(devices, key));
    if (!object && (object = PyType_GenericAlloc(device_type, 0))) {
        ((device_object *)object)->index = device;
        if (PyDict_SetItem(devices, key, object) < 0) Py_CLEAR(object);
    }
    Py_DECREF(key);
    return object;
}

bool ndpy_to_device(PyObject *object, int *device) {
    if (object != Py_None && !Py_IS_TYPE(object, device_type)) {
        PyErr_Format(PyExc_ValueError, "expected one of ndrt.devices() or None, not %R", object);
        return false;
    }
    *device = object == Py_None ? 0 : index_of(object);
    return true;
}

static PyObject *device_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
    static char *names[] = {"index", NULL};
    int index = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "i:Device", names, &index)) return NULL;
    if (index < ND_HOST) return PyErr_Format(PyExc_ValueError, "there is no device %d", index);
    return ndpy_device_object(index);
}

static PyObject *device_repr(PyObject *self) {
    return PyUnicode_FromFormat("ndrt.Device(%d)", index_of(self));
}

static PyObject *get_index(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(index_of(self));
}

static PyObject *device_reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return Py_BuildValue("O(i)", device_type, index_of(self));
}

static PyGetSetDef attributes[] = {
    {"index", get_index, NULL, "The device's number from 0, or -1 for host memory.", NULL}, {0}};

static PyMethodDef methods[] = {{"__reduce__", device_reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Device(index)\n--\n\nA device of the runtime's back end, such as one GPU."},
    {Py_tp_new, device_new},
    {Py_tp_repr, device_repr},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0}};

static PyType_Spec spec = {"ndrt._core.Device", sizeof(device_object), 0, NDPY_TYPE_FLAGS, slots};

int ndpy_add_devices(PyObject *module) {
    return (devices = PyDict_New()) && (device_type = ndpy_add_type(module, &spec)) ? 0 : -1;
}
