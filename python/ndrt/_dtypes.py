"""Questions about dtypes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ndrt import _core
from ndrt._core import Array, DType
from ndrt._families import Operand
from ndrt._numpy import dtype_from_numpy

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

KINDS = {
    "bool": _core.DTYPES_BOOL,
    "signed integer": _core.DTYPES_SIGNED,
    "unsigned integer": _core.DTYPES_UNSIGNED,
    "integral": _core.DTYPES_INTEGRAL,
    "real floating": _core.DTYPES_FLOAT,
    "complex floating": _core.DTYPES_COMPLEX,
    "numeric": _core.DTYPES_NUMERIC,
}
PARTS = {_core.complex64: _core.float32, _core.complex128: _core.float64}


class FloatLimits(NamedTuple):
    """What `finfo` returns, for a real `dtype` of so many `bits`.

    `eps` is the distance from 1 to the next number. `max` and `min` are the greatest and the least
    finite numbers, and `smallest_normal` is the least positive one that has full precision.
    """

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerLimits(NamedTuple):
    """What `iinfo` returns: the `max` and `min` values of a `dtype` of so many `bits`."""

    bits: int
    max: int
    min: int
    dtype: DType


def as_dtype(dtype: DType | DTypeLike) -> DType:
    """NumPy's dtypes and Python's types serve too. SciPy, for one, passes `bool` and `float`."""
    return dtype if isinstance(dtype, DType) else dtype_from_numpy(dtype)


def dtype_of(thing: DType | Array) -> DType:
    return thing.dtype if isinstance(thing, Array) else as_dtype(thing)


def finfo(type: DType | Array, /) -> FloatLimits:
    """The limits of a float dtype, or of the parts of a complex one."""
    dtype = dtype_of(type)
    eps, largest, smallest_normal = _core.finfo(dtype)
    real = PARTS.get(dtype, dtype)
    return FloatLimits(8 * real.itemsize, eps, largest, -largest, smallest_normal, real)


def iinfo(type: DType | Array, /) -> IntegerLimits:
    """The limits of an integer dtype."""
    dtype = dtype_of(type)
    least, greatest = _core.iinfo(dtype)
    return IntegerLimits(8 * dtype.itemsize, greatest, least, dtype)


def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Whether the two promote to `to`, which is NumPy's safe casting."""
    return _core.can_cast(dtype_of(from_), to)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is the given dtype, is of the named kind, or is any of a tuple of those.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """
    dtype, sets, is_listed = as_dtype(dtype), 0, False
    for each in kind if isinstance(kind, tuple) else (kind,):
        if isinstance(each, DType):
            is_listed |= each is dtype
        elif each in KINDS:
            sets |= KINDS[each]
        else:
            raise ValueError(f"isdtype: {each!r} is neither an ndrt dtype nor one of {list(KINDS)}")
    return _core.isdtype(dtype, sets) or is_listed


def result_type(*arrays_and_dtypes: Operand | DType) -> DType:
    """The dtype that the arguments promote to. Python's numbers give way to the others."""
    # An array that is never used takes no memory.
    dtypes = (DType, type, np.dtype)
    return _core.result_type(
        [_core.empty(each, ()) if isinstance(each, dtypes) else each for each in arrays_and_dtypes]
    )
