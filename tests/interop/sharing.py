"""DLPack's structs and capsules, and nd/dlpack.h with a handoff of the test's choosing."""

import ctypes as ct

from c_api import nd

CPU, CUDA, CUDA_HOST, EXTENSION = 1, 2, 3, 12
BLOCKING, STREAM, STREAM_ONCE, NONE = range(4)
READ_ONLY, COPIED = 1, 2
LEGACY_STREAM = 1

Deleter = ct.CFUNCTYPE(None, ct.c_void_p)


class Tensor(ct.Structure):
    _fields_ = (
        ("data", ct.c_void_p),
        ("device", ct.c_int32 * 2),
        ("rank", ct.c_int32),
        ("dtype", ct.c_uint8 * 4),
        ("shape", ct.POINTER(ct.c_int64)),
        ("strides", ct.POINTER(ct.c_int64)),
        ("byte_offset", ct.c_uint64),
    )


class Legacy(ct.Structure):
    _fields_ = (("tensor", Tensor), ("manager", ct.c_void_p), ("deleter", Deleter))
    name, used_name, suffix = b"dltensor", b"used_dltensor", "_legacy"


class Versioned(ct.Structure):
    _fields_ = (
        ("version", ct.c_uint32 * 2),
        ("manager", ct.c_void_p),
        ("deleter", Deleter),
        ("flags", ct.c_uint64),
        ("tensor", Tensor),
    )
    name, used_name, suffix = b"dltensor_versioned", b"used_dltensor_versioned", ""


def python_api(name, result, *parameters):
    return ct.PYFUNCTYPE(result, *parameters)((name, ct.pythonapi))


# Capsules go by address, since one that is being destroyed must gain no reference.
new_capsule = python_api("PyCapsule_New", ct.py_object, ct.c_void_p, ct.c_char_p, Deleter)
is_named = python_api("PyCapsule_IsValid", ct.c_int, ct.c_void_p, ct.c_char_p)
pointer_in = python_api("PyCapsule_GetPointer", ct.c_void_p, ct.c_void_p, ct.c_char_p)
rename = python_api("PyCapsule_SetName", ct.c_int, ct.c_void_p, ct.c_char_p)


def unused_tensor(address):
    for form in (Versioned, Legacy):
        if is_named(address, form.name):
            return form.from_address(pointer_in(address, form.name))
    return None


def delete(managed):
    if managed.deleter:
        managed.deleter(ct.addressof(managed))


@Deleter
def destroy_capsule(address):
    if managed := unused_tensor(address):
        delete(managed)


def export(array, form=Versioned, device_type=0, handoff=BLOCKING, stream=None):
    to_dlpack = getattr(nd, "to_dlpack" + form.suffix)
    return form.from_address(to_dlpack(array, device_type, handoff, stream))


def adopt(rt, managed, handoff=BLOCKING, stream=None):
    return getattr(nd, "from_dlpack" + managed.suffix)(rt, ct.addressof(managed), handoff, stream)


class Offered:
    """A tensor for a from_dlpack, which gets it as it is, whatever it asks for."""

    def __init__(self, managed):
        self.managed = managed

    def __dlpack_device__(self):
        return tuple(self.managed.tensor.device)

    def __dlpack__(self, **_):
        return new_capsule(ct.addressof(self.managed), self.managed.name, destroy_capsule)


class InForm:
    """Any library's array, which gives this form of tensor whichever a from_dlpack asks for."""

    def __init__(self, array, form):
        self.array, self.version = array, (1, 0) if form is Versioned else None

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | {"max_version": self.version})


def take_from(capsule):
    """The tensor, which the caller must now delete."""
    managed = unused_tensor(id(capsule))
    rename(id(capsule), managed.used_name)
    return managed
