/* Tensors are read through DLPack's C exchange table. Memory comes through PyTorch's stable C
 * interface, because a tensor from DLPack cannot be resized and ignores record_stream. */
#include "torch_scope.h"

#include "dlpack.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef int32_t torch_code(void);

static struct {
    enum { UNKNOWN, USABLE, UNUSABLE } state;
    const ndpy_dl_exchange *exchange;
    PyObject *to_python; /* takes a list of handles over */
    int32_t cpu, cuda, dtypes[ND_C128 + 1];

    /* These return 0 on success, and need no GIL. */
    int32_t (*empty)(int64_t rank, const int64_t *shape, const int64_t *strides, int32_t dtype,
                     int32_t device_type, int32_t device_index, void **made);
    int32_t (*overlay)(void *tensor, int64_t byte_offset, int32_t dtype, int64_t rank,
                       const int64_t *shape, const int64_t *strides, void **made);
    int32_t (*data)(void *tensor, void **data);
    int32_t (*release)(void *tensor);
} torch;

static bool find_function(void *library, const char *name, void *function) {
    char full_name[64];
    snprintf(full_name, sizeof full_name, "aoti_torch_%s", name);
    void *address = dlsym(library, full_name);
    memcpy(function, (const void *)&address, sizeof address);
    return address;
}

static bool find_code(void *library, const char *kind, const char *name, int32_t *code) {
    char full_name[32];
    snprintf(full_name, sizeof full_name, "%s_%s", kind, name);
    torch_code *function = NULL;
    if (!find_function(library, full_name, (void *)&function)) return false;
    *code = function();
    return true;
}

static bool find_functions(void) {
    static const char *const names[] = {
        [ND_BOOL] = "bool",   [ND_I8] = "int8",       [ND_I16] = "int16",      [ND_I32] = "int32",
        [ND_I64] = "int64",   [ND_U8] = "uint8",      [ND_U16] = "uint16",     [ND_U32] = "uint32",
        [ND_U64] = "uint64",  [ND_F16] = "float16",   [ND_BF16] = "bfloat16",  [ND_F32] = "float32",
        [ND_F64] = "float64", [ND_C64] = "complex64", [ND_C128] = "complex128"};
    void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    bool found = library && find_function(library, "empty_strided", (void *)&torch.empty) &&
                 find_function(library, "_alloc_from_pool", (void *)&torch.overlay) &&
                 find_function(library, "get_data_ptr", (void *)&torch.data) &&
                 find_function(library, "delete_tensor_object", (void *)&torch.release) &&
                 find_code(library, "device_type", "cpu", &torch.cpu) &&
                 find_code(library, "device_type", "cuda", &torch.cuda);
    for (int dtype = ND_BOOL; found && dtype <= ND_C128; dtype++)
        found = find_code(library, "dtype", names[dtype], &torch.dtypes[dtype]);
    return found;
}

static bool find_torch(void) {
    PyObject *found = ndpy_call_python("ndrt._libraries", "torch_interface", "()");
    if (!found) return false;
    PyObject *capsule = NULL, *to_python = NULL;
    if (found != Py_None && PyArg_ParseTuple(found, "OO", &capsule, &to_python)) {
        torch.exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
        torch.to_python = Py_NewRef(to_python);
    }
    Py_DECREF(found);
    if (PyErr_Occurred()) return false;
    bool usable = torch.exchange && torch.exchange->major == NDPY_DL_MAJOR &&
                  torch.exchange->describe && find_functions();
    torch.state = usable ? USABLE : UNUSABLE;
    return true;
}

static int32_t device_code(const ndpy_torch_scope *scope) {
    return scope->device_type == NDPY_DL_CPU ? torch.cpu : torch.cuda;
}

static int32_t device_index(const ndpy_torch_scope *scope) {
    return scope->device_type == NDPY_DL_CPU ? -1 : scope->device_id;
}

static void *allocate(void *user, size_t bytes, void **owner) {
    if (bytes > INT64_MAX ||
        torch.empty(1, (int64_t[]){(int64_t)bytes}, (int64_t[]){1}, torch.dtypes[ND_U8],
                    device_code(user), device_index(user), owner) != 0)
        return NULL;
    void *data = NULL;
    if (torch.data(*owner, &data) != 0) (void)torch.release(*owner);
    return data;
}

static void release(void *owner) { (void)torch.release(owner); }

int ndpy_torch_begin(ndpy_torch_scope *scope, PyObject *tensor) {
    if (torch.state == UNKNOWN && !find_torch()) return -1;
    if (torch.state == UNUSABLE) return 0;
    ndpy_dl_tensor first;
    if (torch.exchange->describe(tensor, &first) != 0) return -1;
    *scope = (ndpy_torch_scope){.device_type = first.device_type, .device_id = first.device_id};
    if (first.device_type != NDPY_DL_CPU && first.device_type != NDPY_DL_CUDA) return 0;
    nd_stream_scope_options options = {
        .size = sizeof options, .allocate = allocate, .release = release, .user = scope};
    if (!ndpy_find_runtime(first.device_type, first.device_id, &scope->rt, &options.device))
        return -1;
    if (!scope->rt) return 0;
    if (first.device_type == NDPY_DL_CUDA &&
        torch.exchange->current_stream(first.device_type, first.device_id, &options.stream) != 0)
        return -1;
    nd_status status = nd_stream_scope_begin(scope->rt, &options);
    if (status == ND_OK) ndpy_is_in_scope = true;
    if (status == ND_OK || status == ND_ERROR_UNSUPPORTED) return status == ND_OK;
    ndpy_raise();
    return -1;
}

nd_array *ndpy_torch_borrow(const ndpy_torch_scope *scope, PyObject *tensor, bool writable) {
    ndpy_dl_tensor described;
    if (torch.exchange->describe(tensor, &described) != 0) return NULL;
    if (described.device_type != scope->device_type || described.device_id != scope->device_id) {
        PyErr_SetString(PyExc_ValueError, "the tensors are on different devices");
        return NULL;
    }
    nd_array *array = nd_borrow_dlpack(scope->rt, &described, writable);
    if (!array) ndpy_raise();
    return array;
}

/* Without an owner the array has no elements. */
static bool overlay(const ndpy_torch_scope *scope, const nd_array *array, const char *data,
                    void *owner, void **made) {
    int rank = nd_array_rank(array);
    const int64_t *shape = nd_array_shape(array), *strides = nd_array_strides(array);
    int32_t dtype = torch.dtypes[nd_array_dtype(array)];
    if (!owner)
        return torch.empty(rank, shape, strides, dtype, device_code(scope), device_index(scope),
                           made) == 0;
    void *start = NULL;
    return torch.data(owner, &start) == 0 &&
           torch.overlay(owner, data - (char *)start, dtype, rank, shape, strides, made) == 0;
}

/* Needs no GIL. */
static nd_status make_handle(const ndpy_torch_scope *scope, const nd_array *array, void **made) {
    void *data = NULL, *owner = NULL;
    nd_status status = nd_stream_scope_result(array, &data, &owner);
    /* Another thread may have computed it, in the runtime's own memory; even the copy. */
    while (status == ND_OK && nd_array_size(array) > 0 && (!owner || ndpy_runs_backwards(array))) {
        array = nd_copy(array);
        status = nd_stream_scope_result(array, &data, &owner);
    }
    if (status != ND_OK || overlay(scope, array, data, owner, made)) return status;
    return nd_error_set(ND_ERROR_DEVICE, "PyTorch could not make a tensor of a result");
}

static PyObject *list_capsules(size_t count, void *const *handles) {
    PyObject *capsules = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; capsules && i < count; i++) {
        PyObject *capsule = PyCapsule_New(handles[i], NULL, NULL);
        if (!capsule || PyList_SetItem(capsules, (Py_ssize_t)i, capsule) < 0) Py_CLEAR(capsules);
    }
    return capsules;
}

PyObject *ndpy_torch_results(const ndpy_torch_scope *scope, size_t count, nd_array *const *arrays) {
    void *handles[NDPY_MAX_TORCH_RESULTS] = {0};
    nd_status status = ND_OK;
    PyThreadState *thread = ndpy_begin_call();
    for (size_t i = 0; i < count && status == ND_OK; i++)
        status = make_handle(scope, arrays[i], &handles[i]);
    ndpy_end_call(thread);
    PyObject *capsules = status == ND_OK ? list_capsules(count, handles) : ndpy_raise();
    if (!capsules) {
        for (size_t i = 0; i < count && handles[i]; i++) release(handles[i]);
        return NULL;
    }
    PyObject *tensors = PyObject_CallFunctionObjArgs(torch.to_python, capsules, NULL);
    Py_DECREF(capsules);
    return tensors;
}

bool ndpy_torch_end(const ndpy_torch_scope *scope) {
    ndpy_is_in_scope = false;
    PyThreadState *thread = ndpy_begin_call();
    nd_status status = nd_stream_scope_end(scope->rt);
    ndpy_end_call(thread);
    if (status != ND_OK && !PyErr_Occurred()) ndpy_raise();
    return !PyErr_Occurred();
}
