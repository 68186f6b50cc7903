"""Indexing by masks and integer arrays, by NumPy's rules. The binding itself makes views."""

import math
import operator
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ndrt import _core
from ndrt._core import Array
from ndrt._numpy import as_typed, check_cast, from_numpy

_Item = int | slice | EllipsisType | None | Array | NDArray[Any]


class _Selection(NamedTuple):
    """`indices` pick from neighbouring axes of `view`, starting at `axis`."""

    view: Array
    indices: list[Array]
    axis: int = 0

    @property
    def is_mask(self) -> bool:
        return self.indices[0].dtype is _core.bool_


def _normalize(item: Any) -> _Item:
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if isinstance(item, Array):
        if _core.isdtype(item.dtype, _core.DTYPES_BOOL | _core.DTYPES_INTEGRAL):
            return item
        raise IndexError(f"an index array holds integers or bools, not {item.dtype.name}")
    array = np.asarray(item)
    if array.size == 0 and not isinstance(item, np.ndarray):
        return array.astype(np.int64)
    if array.dtype.kind == "b" or (array.dtype.kind in "iu" and array.ndim > 0):
        return array
    try:
        return operator.index(item)
    except TypeError:
        raise IndexError(
            "an index is an integer, a slice, an ellipsis, None, or an array of integers or "
            f"bools, not {item!r}"
        ) from None


def _is_mask(item: Array | NDArray[Any]) -> bool:
    return item.dtype is _core.bool_ if isinstance(item, Array) else item.dtype.kind == "b"


def _axes_taken(item: _Item) -> int:
    if isinstance(item, Array | np.ndarray) and _is_mask(item):
        return item.ndim
    return 0 if item is None or item is Ellipsis else 1


def _as_index(x: Array, item: int | Array | NDArray[Any], extents: tuple[int, ...]) -> Array:
    """Checks at once what is known without waiting for the device."""
    if isinstance(item, int):
        item = np.asarray(item)
    if _is_mask(item):
        if any(own not in (extent, 0) for own, extent in zip(item.shape, extents, strict=True)):
            raise IndexError(f"a mask of shape {item.shape} does not match axes of shape {extents}")
    elif isinstance(item, np.ndarray) and item.size > 0:
        for index in (int(item.min()), int(item.max())):
            if not -extents[0] <= index < extents[0]:
                raise IndexError(f"index {index} is out of range for an axis of {extents[0]}")
    return item if isinstance(item, Array) else from_numpy(item, x)


def _items(key: object) -> list[_Item]:
    return [_normalize(item) for item in (key if isinstance(key, tuple) else (key,))]


def _select(x: Array, items: list[_Item]) -> _Selection:
    if not any(isinstance(item, Array | np.ndarray) for item in items):
        return _Selection(x[tuple(items)], [])
    spare = x.ndim - sum(map(_axes_taken, items))
    if spare < 0:
        raise IndexError(f"{x.ndim - spare} indices are too many for an array with {x.ndim} axes")

    # The view keeps each axis that an array, or an integer beside one, picks from.
    basic: list[_Item] = []
    indices: list[Array] = []
    places: list[int] = []
    axes: list[int] = []
    source_axis = view_axis = 0
    for place, item in enumerate(items):
        taken = spare if item is Ellipsis else _axes_taken(item)
        made = 1 if item is None else taken
        if isinstance(item, int | Array | np.ndarray):
            index = _as_index(x, item, x.shape[source_axis : source_axis + taken])
            made = max(taken, 1)  # a mask with no axes picks from a new one
            # A mask may have no elements along an axis that has some.
            stops = index.shape if _is_mask(index) else (None,)
            basic += map(slice, stops) if taken else (None,)
            indices.append(index if taken else index[None])
            places.append(place)
            axes += range(view_axis, view_axis + made)
        else:
            basic.append(item)
        source_axis += taken
        view_axis += made
    view = x[tuple(basic)]

    if len(indices) == 1 and axes[0] == 0:
        return _Selection(view, indices)
    indices = [each for index in indices for each in _positions(index)]
    try:
        _core.broadcast_shapes([index.shape for index in indices])
    except ValueError:
        shapes = ", ".join(str(index.shape) for index in indices)
        raise IndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    if places[-1] - places[0] == len(places) - 1:
        return _Selection(view, indices, axes[0])
    return _Selection(_core.moveaxis_ex(view, axes, range(len(axes))), indices)


def _positions(index: Array) -> tuple[Array, ...]:
    return _core.unstack(_core.nonzero(index), 0) if _is_mask(index) else (index,)


def _as_value(x: Array, value: object) -> Array | int:
    """NumPy converts what is on the host, and refuses a number that the dtype cannot hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int):
        return value
    if not isinstance(value, Array):
        typed = isinstance(value, np.ndarray)
        value = from_numpy(value if typed else as_typed("assign", value, x.dtype), x)
    check_cast("assign", value, x.dtype)
    return value


def get_item(x: Array, key: object) -> Array:
    selection = _select(x, _items(key))
    if not selection.indices:
        return selection.view
    if selection.is_mask:
        return _core.take_mask(selection.view, selection.indices[0])
    return _core.take_at(*selection)


def set_item(x: Array, key: object, value: object) -> None:
    items = _items(key)
    if not any(item is Ellipsis for item in items):
        items.append(...)  # or one element would be a copy
    selection = _select(x, items)
    view, indices, axis = selection
    values = _as_value(x, value)
    if not indices:
        _core.assign(view, values)
    elif not selection.is_mask:
        _core.put_at(view, indices, values, axis)
    elif isinstance(values, int) or math.prod(values.shape[: _picked(view, indices, values)]) == 1:
        _core.put_mask(view, indices[0], values)
    else:
        # This waits for the mask, so that a wrong number of values is an error at once.
        _core.put_at(view, _positions(indices[0]), values, 0)


def _picked(view: Array, indices: list[Array], values: Array) -> int:
    """How many leading axes of `values` run over the places that a mask picks."""
    return max(values.ndim - (view.ndim - indices[0].ndim), 0)


def contains(x: Array, value: object) -> bool:
    return bool(_core.any(x == value))
