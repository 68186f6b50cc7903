"""Copies between NumPy's arrays and ndrt's."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ndrt import _core
from ndrt._core import Array, Device, DType

_DTYPES = {each.name: each for each in vars(_core).values() if isinstance(each, DType)}
_TO_NUMPY = {each: np.dtype(name) for name, each in _DTYPES.items() if each is not _core.bfloat16}
_FROM_NUMPY = {theirs: ours for ours, theirs in _TO_NUMPY.items()}
ORDERS = {"C": _core.ORDER_C, "F": _core.ORDER_F}


def dtype_from_numpy(dtype: DTypeLike) -> DType:
    """ndrt's dtype for one of NumPy's, in either byte order."""
    theirs = np.dtype(dtype)
    ours = _FROM_NUMPY.get(theirs) or _DTYPES.get(theirs.name)
    if ours is None:
        raise TypeError(f"ndrt has no dtype for NumPy's {theirs}")
    return ours


def dtype_to_numpy(dtype: DType) -> np.dtype[Any]:
    """NumPy's dtype. It has no bfloat16, for which float32 holds every value."""
    return _TO_NUMPY[_core.float32 if dtype is _core.bfloat16 else dtype]


def check_cast(name: str, value: Any, dtype: DType) -> None:
    """The C API drops imaginary parts in a cast, and the standard would have that refused."""
    if isinstance(value, Array):
        is_complex = _core.isdtype(value.dtype, _core.DTYPES_COMPLEX)
    else:
        is_complex = type(value) not in (int, float) and np.iscomplexobj(value)
    if is_complex and not _core.isdtype(dtype, _core.DTYPES_COMPLEX | _core.DTYPES_BOOL):
        raise TypeError(f"{name}: {dtype} cannot hold complex values; take real() or abs() first")


def as_plain(data: object) -> NDArray[Any]:
    """numpy.asarray, but that it does not uncover masked elements."""
    if type(data) is not np.ndarray and isinstance(data, np.ndarray) and np.ma.is_masked(data):
        raise TypeError("ndrt has no masked arrays: fill the masked elements first")
    return np.asarray(data)


def from_numpy(data: object, device: Device | Array | None = None) -> Array:
    """A copy of anything that numpy.asarray takes, with NumPy's dtype, and in F order if it is.

    An array for `device` stands for its own device and runtime.
    """
    array = as_plain(data)
    dtype = dtype_from_numpy(array.dtype)
    if dtype is _core.bool_:
        array = np.asarray(array.view(np.uint8) != 0)  # NumPy lets any byte be true
    fortran = array.flags.fnc
    native = array.dtype.newbyteorder("=")
    dense = np.asarray(array, native, order="F" if fortran else "C")
    order = _core.ORDER_F if fortran else _core.ORDER_C
    return _core.from_host(dense, dtype, dense.shape, order, device)


def as_typed(name: str, data: object, dtype: DType) -> NDArray[Any]:
    """Numbers or nested lists in NumPy's counterpart of the dtype, or the nearest that it has.

    NumPy needs the dtype to refuse an integer that does not fit, and to keep large ones exact. But
    given it, NumPy would also parse text, take None for NaN, and drop imaginary parts.
    """
    found = np.asarray(data)
    wanted = dtype_to_numpy(dtype)
    if found.dtype == wanted:
        return found
    for each in found.flat if found.dtype == object else (found,):
        if each is None or np.asarray(each).dtype.kind in "SUT":
            raise TypeError(f"{name}: expected numbers, not {'None' if each is None else 'text'}")
        check_cast(name, each, dtype)
    return np.asarray(found if found.dtype.kind in "fc" and wanted.kind in "fc" else data, wanted)


def to_numpy(x: Array) -> NDArray[Any]:
    """Waits for the elements, and returns a copy in C order."""
    if x.dtype is _core.bfloat16:
        x = _core.astype(x, _core.float32)
    result = np.empty(x.shape, _TO_NUMPY[x.dtype])
    _core.read(x, result)
    return result


def to_numpy_in_own_order(x: Array) -> NDArray[Any]:
    """Keeps a column-major array so, which saves a transposition at each end."""
    is_column_major = x.ndim > 1 and x.strides[0] == 1 and x.strides[-1] > 1
    return to_numpy(x.T).T if is_column_major else to_numpy(x)
