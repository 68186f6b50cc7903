"""The methods of Array that the binding leaves to Python."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import ndrt
from ndrt import _core
from ndrt._core import Array, Device, DType
from ndrt._numpy import from_numpy, to_numpy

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


def reduce(x: Array) -> tuple[Callable[..., Array], tuple[object, ...]]:
    """A pickle holds no device, so that it loads on any machine."""
    return rebuild, (to_numpy(x), x.dtype)


def rebuild(values: NDArray[Any], dtype: DType) -> Array:
    """Pickles name this function, so its name and arguments must stay."""
    x = from_numpy(values)
    return x if x.dtype is dtype else _core.astype(x, dtype)
