"""Copies between NumPy's arrays and ndrt's."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ndrt import _core
from ndrt._core import Array, Device, DType

_DTYPES = {each.name: each for each in vars(_core).values() if isinstance(each, DType)}
_TO_NUMPY = {each: np.dtype(name) for name, each in _DTYPES.items() if each is not _core.bfloat16}
_FROM_NUMPY = {theirs: ours for ours, theirs in _TO_NUMPY.items()}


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


def from_numpy(data: object, device: Device | Array | None = None) -> Array:
    """A copy of anything that numpy.asarray takes, with NumPy's dtype, and in F order if it is.

    An array for `device` stands for its own device and runtime.
    """
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        raise TypeError("ndrt has no masked arrays: fill the masked elements first")
    array = np.asarray(data)
    dtype = dtype_from_numpy(array.dtype)
    if dtype is _core.bool_:
        array = np.asarray(array.view(np.uint8) != 0)  # NumPy lets any byte be true
    fortran = array.flags.fnc
    native = array.dtype.newbyteorder("=")
    dense = np.asarray(array, native, order="F" if fortran else "C")
    order = _core.ORDER_F if fortran else _core.ORDER_C
    return _core.from_host(dense, dtype, dense.shape, order, device)


def to_numpy(x: Array) -> NDArray[Any]:
    """Waits for the elements, and returns a copy in C order."""
    if x.dtype is _core.bfloat16:
        x = _core.astype(x, _core.float32)
    result = np.empty(x.shape, _TO_NUMPY[x.dtype])
    _core.read(x, result)
    return result
