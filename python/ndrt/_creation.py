"""New arrays. The default dtypes are float64, complex128 and int64, and the device is the first."""

from __future__ import annotations

from typing import Literal

from ndrt import _core
from ndrt._conversion import asarray
from ndrt._core import ORDER_C, Array, Device, DType, float64
from ndrt._families import Operand, Shape
from ndrt._libraries import as_number
from ndrt._numpy import check_cast

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def placed(array: Array, device: Device | None) -> Array:
    """Moves a new array, which nothing else shares, off the first device if asked."""
    if device is not None and device != array.device:
        _core.move(array, device)
    return array


def offset(k: int) -> int:
    """Any diagonal past int64 lies as far outside a matrix as one that fits."""
    return k if -(2**62) < k < 2**62 else 2**62 if k > 0 else -(2**62)


def empty(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """An array with unspecified contents."""
    return _core.empty_ex(dtype or float64, shape, ORDER_C, device)


def zeros(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """An array of zeros."""
    return _core.full_ex(dtype or float64, shape, 0, ORDER_C, device)


def ones(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """An array of ones."""
    return _core.full_ex(dtype or float64, shape, 1, ORDER_C, device)


def full(
    shape: Shape, fill_value: Operand, *, dtype: DType | None = None, device: Device | None = None
) -> Array:
    """An array of one value, which also decides the default dtype."""
    if dtype is None:
        dtype = _core.result_type((fill_value,))
    else:
        check_cast("full", fill_value, dtype)
    return _core.full_ex(dtype, shape, fill_value, ORDER_C, device)


def empty_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """Unspecified contents in the shape of x, and by default with its dtype and device."""
    if dtype is None and device is None:
        return _core.empty_like(x)
    return _core.empty_ex(dtype or x.dtype, x.shape, ORDER_C, device or x.device)


def full_like(
    x: Array, /, fill_value: Operand, *, dtype: DType | None = None, device: Device | None = None
) -> Array:
    """One value in the shape of x, and by default with its dtype and device."""
    check_cast("full_like", fill_value, dtype or x.dtype)
    if dtype is None and device is None:
        return _core.full_like(x, fill_value)
    return _core.full_ex(dtype or x.dtype, x.shape, fill_value, ORDER_C, device or x.device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """Zeros in the shape of x, and by default with its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """Ones in the shape of x, and by default with its dtype and device."""
    return full_like(x, 1, dtype=dtype, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """A matrix with ones on the diagonal that is k above the main one, and zeros elsewhere."""
    columns = n_rows if n_cols is None else n_cols
    return placed(_core.eye_ex(dtype or float64, n_rows, columns, offset(k)), device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """start, start + step, ... short of stop. Given one number, it counts from 0 up to that."""
    if stop is None:
        start, stop = 0, start
    start, stop, step = as_number(start), as_number(stop), as_number(step)
    if not (isinstance(start, int) and isinstance(stop, int) and isinstance(step, int)):
        return placed(_core.arange(dtype or float64, start, stop, step), device)
    dtype = dtype or _core.int64
    try:
        return placed(_core.arange_int(dtype, start, stop, step), device)
    except OverflowError as error:
        if hasattr(error, "status"):
            raise
        # An argument is past int64, but the elements may still fit the dtype.
        return asarray(list(range(start, stop, step)), dtype=dtype, device=device)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced numbers from start to stop, or without `endpoint` to one step short."""
    start, stop = as_number(start), as_number(stop)
    if isinstance(start, complex) or isinstance(stop, complex):
        array = _core.linspace_complex(dtype or _core.complex128, start, stop, num, endpoint)
    else:
        array = _core.linspace_ex(dtype or float64, start, stop, num, endpoint)
    return placed(array, device)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Grid i holds vector i along axis i, repeated along the others. "xy" swaps the first two."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'meshgrid: indexing is {indexing!r}, and must be "xy" or "ij"')
    return _core.meshgrid(arrays, indexing == "xy") if arrays else ()


def tril(x: Array, /, *, k: int = 0) -> Array:
    """A copy of each matrix with zeros above the diagonal that is k above the main one."""
    return _core.tril(x, offset(k))


def triu(x: Array, /, *, k: int = 0) -> Array:
    """A copy of each matrix with zeros below the diagonal that is k above the main one."""
    return _core.triu(x, offset(k))
