"""The methods of Array that the binding leaves to Python."""

import math
import warnings
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.exceptions import ComplexWarning
from numpy.typing import DTypeLike, NDArray

import ndrt
from ndrt import _core
from ndrt._core import Array, Device, DType
from ndrt._dtypes import as_dtype
from ndrt._numpy import ORDERS, dtype_to_numpy, to_numpy

_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def namespace(_: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in _API_VERSIONS:
        raise ValueError(f"ndrt does not implement version {api_version!r} of the array API")
    return ndrt


def to_device(x: Array, device: Device, /, *, stream: None = None) -> Array:
    if stream is not None:
        raise ValueError("to_device takes no stream: ndrt orders its own work")
    if device is x.device:
        return x
    return _core.full_ex(x.dtype, x.shape, x, _core.ORDER_C, device)


def as_numpy(x: Array, /, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
    if copy is False:
        raise ValueError("NumPy gets a copy of an ndrt array; numpy.from_dlpack shares its memory")
    return np.asarray(to_numpy(x), dtype)


def to_list(x: Array) -> Any:
    return to_numpy(x).tolist()


def format_array(x: Array, specification: str) -> str:
    if not specification:
        return str(x)
    if x.ndim > 0:
        raise TypeError("only an array with no axes takes a format specification")
    return format(x.item(), specification)


def describe(x: Array) -> str:
    """The repr. An array that cannot be read shows why, since debuggers cannot take an error."""
    details = [f"dtype={x.dtype.name}"]
    try:
        text = _core.format(x)
    except Exception as error:
        if not hasattr(error, "status"):
            raise
        text = f"<{error}>"
    if text.startswith("<") or "..." in text or x.size == 0:
        details.insert(0, f"shape={x.shape}")
    if x.device.index != 0:
        details.append(f"device={x.device.index}")
    first, *rest = text.split("\n")
    lines = [first, *(line and " " * len("Array(") + line for line in rest)]
    return "Array({}, {})".format("\n".join(lines), ", ".join(details))


def astype(
    x: Array,
    /,
    dtype: DType | DTypeLike,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Array:
    dtype = as_dtype(dtype)
    if casting != "unsafe" and not np.can_cast(x, dtype_to_numpy(dtype), casting):
        raise TypeError(f"astype: the rule {casting!r} forbids a cast from {x.dtype} to {dtype}")
    is_complex = _core.isdtype(x.dtype, _core.DTYPES_COMPLEX)
    if is_complex and not _core.isdtype(dtype, _core.DTYPES_COMPLEX | _core.DTYPES_BOOL):
        warnings.warn("the cast discards the imaginary parts", ComplexWarning, stacklevel=2)
    if order in ORDERS:
        return _core.copy_ex(x, dtype, ORDERS[order])
    return x if not copy and x.dtype is dtype else _core.astype(x, dtype)


def reshape(x: Array, /, *shape: Any, **kwargs: Any) -> Any:
    return np.reshape(x, shape[0] if len(shape) == 1 else shape, **kwargs)


def transpose(x: Array, /, *axes: Any) -> Any:
    return np.transpose(x, axes[0] if len(axes) == 1 else axes or None)


def flatten(x: Array, /) -> Array:
    return _core.reshape(_core.copy_ex(x, x.dtype, _core.ORDER_C), x.size)


def itemsize(x: Array) -> int:
    return x.dtype.itemsize


def nbytes(x: Array) -> int:
    return x.size * x.dtype.itemsize


def flags(x: Array) -> SimpleNamespace:
    return SimpleNamespace(owndata=x.base is None)


def size_in_memory(x: Array) -> int:
    """An element that a broadcast repeats counts once."""
    stored = (n if stride else min(n, 1) for n, stride in zip(x.shape, x.strides, strict=True))
    return object.__sizeof__(x) + math.prod(stored) * x.dtype.itemsize
