/* What a runtime says about itself: properties, counters and options. */
#include "binding.h"

/* A visit runs without the GIL, which its visitor takes back for each row. */
typedef struct collector {
    PyObject *rows; /* NULL once a row has failed */
    PyThreadState *thread;
} collector;

static PyObject *decode(const char *text) {
    return text ? PyUnicode_DecodeFSDefault(text) : Py_NewRef(Py_None);
}

static void append(collector *self, PyObject *row) {
    if (!row || PyList_Append(self->rows, row) < 0) Py_CLEAR(self->rows);
    Py_XDECREF(row);
}

static void collect_property(void *user, const nd_property *property) {
    collector *self = user;
    PyEval_RestoreThread(self->thread);
    if (self->rows)
        append(self,
               Py_BuildValue("zLsN", property->group, (long long)property->index, property->key,
                             property->text ? decode(property->text)
                                            : PyLong_FromLongLong(property->integer)));
    PyEval_SaveThread();
}

static PyObject *option_object(const nd_option *row, const nd_option_value *value) {
    if (row->type == ND_OPTION_BOOL) return PyBool_FromLong(value->integer != 0);
    if (row->type == ND_OPTION_INTEGER || row->type == ND_OPTION_SIZE)
        return PyLong_FromLongLong(value->integer);
    return decode(value->text);
}

static void collect_option(void *user, const nd_option *row, const nd_option_value *value) {
    collector *self = user;
    PyEval_RestoreThread(self->thread);
    if (self->rows)
        append(self, Py_BuildValue("ssN", row->section, row->name, option_object(row, value)));
    PyEval_SaveThread();
}

static nd_status visit_properties(nd_runtime *rt, collector *self) {
    return nd_properties_visit(rt, collect_property, self);
}

static nd_status visit_counters(nd_runtime *rt, collector *self) {
    return nd_counters_visit(rt, collect_property, self);
}

static nd_status visit_options(nd_runtime *rt, collector *self) {
    return nd_config_visit_options(nd_runtime_config(rt), collect_option, self);
}

static PyObject *collect(nd_status (*visit)(nd_runtime *, collector *), PyObject *capsule) {
    nd_runtime *rt = NULL;
    collector self = {.rows = ndpy_to_runtime(capsule, (void *)&rt) ? PyList_New(0) : NULL};
    if (!self.rows) return NULL;
    self.thread = ndpy_begin_call();
    nd_status status = visit(rt, &self);
    ndpy_end_call(self.thread);
    if (self.rows && status != ND_OK) {
        ndpy_raise();
        Py_CLEAR(self.rows);
    }
    return self.rows;
}

static PyObject *properties(PyObject *Py_UNUSED(module), PyObject *capsule) {
    return collect(visit_properties, capsule);
}

static PyObject *counters(PyObject *Py_UNUSED(module), PyObject *capsule) {
    return collect(visit_counters, capsule);
}

static PyObject *options(PyObject *Py_UNUSED(module), PyObject *capsule) {
    return collect(visit_options, capsule);
}

static PyObject *memory_counters(PyObject *Py_UNUSED(module), PyObject *object) {
    int device = 0;
    nd_runtime *rt = NULL;
    nd_memory_counters read = {.size = sizeof read};
    if (!ndpy_to_device(object, &device) || !(rt = ndpy_runtime())) return NULL;
    PyThreadState *thread = ndpy_begin_call();
    nd_status status = nd_memory_get_counters(rt, device, &read);
    ndpy_end_call(thread);
    if (status != ND_OK) return ndpy_raise();
    return Py_BuildValue("{sksksksksksksksksk}", "hits", read.hits, "misses", read.misses,
                         "driver_calls", read.driver_calls, "live", read.live, "cached",
                         read.cached, "reserved", read.reserved, "peak_live", read.peak_live,
                         "peak_reserved", read.peak_reserved, "limit", read.limit);
}

static PyObject *device_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nd_runtime *rt = ndpy_runtime();
    if (!rt) return NULL;
    int count = nd_device_count(rt);
    return count > 0 ? PyLong_FromLong(count) : ndpy_raise();
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyUnicode_FromString(nd_version());
}

static PyMethodDef functions[] = {
    {"properties", properties, METH_O,
     "properties($module, runtime, /)\n--\n\nThe group, index, key and value of each property."},
    {"counters", counters, METH_O,
     "counters($module, runtime, /)\n--\n\nThe same of each counter."},
    {"options", options, METH_O,
     "options($module, runtime, /)\n--\n\nThe section, name and value of each option."},
    {"memory_get_counters", memory_counters, METH_O,
     "memory_get_counters($module, device, /)\n--\n\nThe allocator's counters, by name."},
    {"device_count", device_count, METH_NOARGS,
     "device_count($module, /)\n--\n\nHow many devices the runtime may use."},
    {"version", version, METH_NOARGS, "version($module, /)\n--\n\nThe library's version."},
    {0}};

int ndpy_add_reports(PyObject *module) { return PyModule_AddFunctions(module, functions); }
