"""Choosing, sorting and searching, sets, and writes at indices. Indices that come out are int64."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ndrt import _core
from ndrt._core import Array
from ndrt._families import Operand

__all__ = [
    "argsort",
    "bincount",
    "clip",
    "isin",
    "nonzero",
    "scatter_add",
    "searchsorted",
    "sort",
    "take",
    "take_along_axis",
    "topk",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "where",
]


class TopKResult(NamedTuple):
    """What `topk` returns: the chosen `values`, and their `indices` along the axis."""

    values: Array
    indices: Array


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns.

    `values` are the distinct elements, `indices` the flat places where they first occur, and
    `counts` how often they occur. `inverse_indices` gives each element's place among the values.
    """

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns: the distinct `values`, and the `counts` of each."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns.

    `values` are the distinct elements, and `inverse_indices` gives each element's place among them.
    """

    values: Array
    inverse_indices: Array


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    """x1 where the condition is true, and x2 elsewhere."""
    return _core.where(condition, x1, x2)


def clip(x: Array, /, min: Operand | None = None, max: Operand | None = None) -> Array:
    """Limits each element to the bounds that are given. A NaN in any of the three gives NaN."""
    if _core.isdtype(x.dtype, _core.DTYPES_INTEGRAL):
        # A bound that no element can pass need not fit the dtype.
        least, greatest = _core.iinfo(x.dtype)
        min = None if isinstance(min, int) and min <= least else min
        max = None if isinstance(max, int) and max >= greatest else max
    if min is None:
        return _core.copy(x) if max is None else _core.minimum(x, max)
    return _core.maximum(x, min) if max is None else _core.clip(x, min, max)


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The elements at indices along an axis, or along the flattened array.

    An index out of range raises IndexError when the result is read.
    """
    if axis is None:
        x, axis = _core.reshape(x, -1), 0
    return _core.take(x, indices, axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Picks from each line along an axis by that line's own indices, such as `argsort` gives."""
    return _core.take_along_axis(x, indices, axis)


def scatter_add(x: Array, indices: Array, values: Operand, /, *, axis: int = 0) -> None:
    """Adds values to x in place at indices along an axis, as numpy.add.at does.

    A repeated index adds each time, and the result does not depend on the order of the indices.
    """
    _core.scatter_add(x, indices, values, axis)


def bincount(x: Array, /, weights: Array | None = None, *, length: int | None = None) -> Array:
    """How often each of 0 to length - 1 occurs in a vector, or the float64 sum of its weights.

    Without `length`, the call waits to find the largest element. With it, an element out of range
    raises IndexError when the result is read.
    """
    if length is None:
        length = _core.LENGTH_FROM_DATA
    elif length < 0:
        raise ValueError(f"bincount: the length {length} is negative")
    return _core.bincount(x, length) if weights is None else _core.bincount_ex(x, weights, length)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not 0, in C order. The call waits."""
    return _core.unstack(_core.nonzero(x), 0)


def topk(x: Array, k: int, /, *, axis: int = -1, largest: bool = True) -> TopKResult:
    """The k largest elements of each line, largest first, or the k smallest, and their indices.

    NaN is the largest, and of equal elements the earlier comes first.
    """
    return TopKResult(*_core.topk_ex(x, k, axis, largest))


def sort_descending(x: Array, axis: int) -> tuple[Array, Array]:
    # topk names an axis that is out of range better than the tuple would.
    length = x.shape[axis] if -x.ndim <= axis < x.ndim else 0
    return _core.topk_ex(x, length, axis, True)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A sorted copy. The sort is always stable, and NaN is the largest."""
    return sort_descending(x, axis)[0] if descending else _core.sort_ex(x, axis)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices along the axis that `sort` takes its elements from."""
    return sort_descending(x, axis)[1] if descending else _core.argsort_ex(x, axis)


def searchsorted(
    x1: Array,
    x2: Array | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """The first, or the last, place where each of x2 could go in the sorted vector x1.

    If x1 is not sorted, `sorter` gives the indices that sort it. A Python number is first rounded
    to the dtype of a float x1, as it is in a comparison.
    """
    if side not in ("left", "right"):
        raise ValueError(f'searchsorted: side is {side!r}, and must be "left" or "right"')
    if type(x2) in (int, float) and _core.isdtype(x1.dtype, _core.DTYPES_FLOAT):
        x2 = _core.full_ex(x1.dtype, (), x2, _core.ORDER_C, x1.device)
    ordered = x1 if sorter is None else _core.take(x1, sorter, 0)
    return _core.searchsorted_ex(ordered, x2, side == "right")


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Array:
    """Whether each element of x1 is among those of x2, or with `invert` is not."""
    found = _core.isin(x1, x2)
    return _core.logical_not(found) if invert else found


def unique_all(x: Array, /) -> UniqueAllResult:
    """The distinct elements in order, their first flat indices, the inverse, and their counts.

    `inverse_indices` has the shape of x, and gives each element's place among the values. Every NaN
    is distinct, and -0 equals 0. The call waits.
    """
    return UniqueAllResult(*_core.unique_ex(x, False))


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """The values and the counts of `unique_all`."""
    values, _, _, counts = _core.unique_ex(x, False)
    return UniqueCountsResult(values, counts)


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """The values and the inverse indices of `unique_all`."""
    values, _, inverse, _ = _core.unique_ex(x, False)
    return UniqueInverseResult(values, inverse)


def unique_values(x: Array, /) -> Array:
    """The values of `unique_all`."""
    # The plain form is quicker, but merges NaNs.
    is_inexact = _core.isdtype(x.dtype, _core.DTYPES_FLOAT | _core.DTYPES_COMPLEX)
    if is_inexact and _core.any(_core.isnan(x)):
        return _core.unique_ex(x, False)[0]
    return _core.unique(x)
