"""Array.__dlpack__ and ndrt.from_dlpack."""

import ctypes
import weakref

import ndrt
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("backend")
ON_CPU = (1, 0)


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("producer", [np.asarray, Legacy])
def test_an_import_shares_memory(producer):
    values = np.arange(12.0).reshape(3, 4)
    x = ndrt.from_dlpack(producer(values[::-1, ::2]), copy=False)
    x += 100
    values[0, 0] = -1
    np.testing.assert_array_equal(x, [[108, 110], [104, 106], [-1, 102]])
    np.testing.assert_array_equal(values[2], [108, 9, 110, 11])


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex128"])
def test_a_negative_stride_may_come_as_cupy_writes_it(dtype):
    values = np.arange(6).astype(dtype)[::-2]
    capsule = values.__dlpack__()
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    strides = ctypes.c_void_p.from_address(pointer_in(capsule, b"dltensor") + 32).value
    ctypes.c_uint64.from_address(strides).value = values.strides[0] % 2**64 // values.itemsize
    producer = Legacy(values)
    producer.__dlpack__ = lambda: capsule
    assert ndrt.from_dlpack(producer).tolist() == [5, 3, 1]


def test_an_import_keeps_its_producer_until_it_goes():
    values = np.arange(3.0)
    x, alive = ndrt.from_dlpack(values), weakref.ref(values)
    del values
    assert x.tolist() == [0, 1, 2] and alive() is not None
    del x
    assert alive() is None


def test_a_copy_is_apart():
    values = np.arange(3.0)
    x = ndrt.from_dlpack(values, copy=True)
    values[:] = 7
    assert x.tolist() == [0, 1, 2]


def test_a_read_only_import_stays_so():
    x = ndrt.from_dlpack(np.broadcast_to(np.arange(2.0), (2, 2)))
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1
    assert not np.from_dlpack(x).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()


def test_what_dlpack_cannot_describe_is_copied_if_allowed():
    swapped = np.arange(3.0).astype(">f8")
    assert ndrt.from_dlpack(swapped).tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="copy"):
        ndrt.from_dlpack(swapped, copy=False)


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
@pytest.mark.parametrize("dtype", ["bool", "uint16", "int64", "float16", "complex64"])
def test_an_export_reaches_the_cpu(shape, dtype):
    values = np.ones(shape, dtype)
    exported = np.from_dlpack(ndrt.asarray(values), device="cpu")
    np.testing.assert_array_equal(exported, values, strict=True)


def test_an_export_is_copied_only_if_it_has_to_be(backend):
    x = ndrt.zeros(3)
    np.from_dlpack(x, device="cpu", copy=True)[0] = 1
    if backend == "cpu":
        np.from_dlpack(x, copy=False)[1] = 1
    else:
        with pytest.raises(BufferError, match="copy"):
            x.__dlpack__(dl_device=ON_CPU, copy=False)
    assert x.tolist() == [0, backend == "cpu", 0]


def test_an_unused_capsule_lets_its_memory_go():
    ndrt.sync()
    before = ndrt.memory_counters()["live"]
    for version in (None, (1, 0)):
        ndrt.ones(1000).__dlpack__(max_version=version)
    ndrt.sync()
    assert ndrt.memory_counters()["live"] == before


def test_a_bad_matrix_is_not_exported():
    with pytest.raises(ndrt.linalg.LinAlgError):
        np.from_dlpack(ndrt.linalg.inv(ndrt.zeros((2, 2))), device="cpu")


def test_the_owner_of_a_stream_lasts_as_long_as_the_tensor():
    owner = Legacy(np.zeros(1))
    capsule, alive = (
        ndrt._core.to_dlpack(ndrt.ones(2), 0, 0, 0, owner, True, False),
        weakref.ref(owner),
    )
    del owner
    x = ndrt._core.from_dlpack(None, capsule, 0, 0, None, False)
    assert x.tolist() == [1, 1] and alive() is not None
    del x
    ndrt.sync()
    assert alive() is None
