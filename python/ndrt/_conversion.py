"""Arrays from other data, and from arrays of another dtype or device."""

from __future__ import annotations

import numpy as np

from ndrt import _core
from ndrt._core import Array, Device, DType
from ndrt._dlpack import from_dlpack
from ndrt._dtypes import as_dtype
from ndrt._numpy import as_typed, check_cast, from_numpy

__all__ = ["asarray", "astype"]


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device | None = None) -> Array:
    """Casts to a dtype. Floats truncate and saturate on their way to integers, and NaN gives 0.

    A complex array is not cast to a real dtype. With copy=False, an array that already has that
    dtype and device is returned itself.
    """
    dtype = as_dtype(dtype)
    check_cast("astype", x, dtype)
    if device is not None and device is not x.device:
        return _core.full_ex(dtype, x.shape, x, _core.ORDER_C, device)
    return x if not copy and x.dtype is dtype else _core.astype(x, dtype)


def asarray(
    obj: object,
    /,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """An ndrt array from a number, nested sequences, a buffer or any library's array.

    An ndrt array is returned itself, unless `copy` is true or another dtype or device is asked for.
    Anything else is copied into ndrt's own memory, where its operations are queued and fused. With
    copy=False, its memory is shared instead, as by `from_dlpack`, or ValueError is raised.
    """
    if dtype is not None:
        dtype = as_dtype(dtype)
    if isinstance(obj, Array):
        array = obj
    else:
        array = shared(obj, device) if copy is False else copied(obj, dtype, device)
        copy = copy and None
    result = astype(array, dtype or array.dtype, copy=bool(copy), device=device)
    if copy is False and result is not array:
        raise ValueError("asarray: another dtype or device needs a copy, but copy is False")
    return result


def shared(obj: object, device: Device | None) -> Array:
    if not hasattr(obj, "__dlpack__"):
        obj = np.asarray(memoryview(obj) if isinstance(obj, bytes) else obj, copy=False)
    try:
        return from_dlpack(obj, device=device, copy=False)
    except BufferError as error:
        raise ValueError(f"asarray: copy is False, but {error}") from error


def copied(obj: object, dtype: DType | None, device: Device | None) -> Array:
    """The result may still need a cast to `dtype`."""
    if isinstance(obj, np.ndarray) and obj.dtype != object:
        return from_numpy(obj, device)
    if isinstance(obj, bytes):
        return from_numpy(memoryview(obj), device)
    if hasattr(obj, "__dlpack__") and not isinstance(obj, np.ndarray):
        return from_dlpack(obj, device=device, copy=True)
    if dtype is None or dtype is _core.bfloat16:  # by way of float32, it would be rounded twice
        return from_numpy(obj, device)
    return from_numpy(as_typed("asarray", obj, dtype), device)
