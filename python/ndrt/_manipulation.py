"""Views, and arrays that join, shift or repeat the elements of others."""

from __future__ import annotations

from collections.abc import Sequence

from ndrt import _core
from ndrt._core import Array
from ndrt._families import Axes, Shape, unary

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "diff",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]

matrix_transpose = unary(
    "matrix_transpose", _core.matrix_transpose, "A view with the last two axes swapped."
)


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Views of the arrays in the shape of all together. One that repeats elements is read-only."""
    return _core.broadcast_arrays(arrays) if arrays else ()


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """The shape that the shapes broadcast to."""
    return _core.broadcast_shapes(shapes)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A view in a larger shape. It is read-only if it repeats elements."""
    return _core.broadcast_to(x, shape)


def expand_dims(x: Array, /, axis: Axes = 0) -> Array:
    """A view with new axes of length 1, which have those numbers in the result."""
    return _core.expand_dims_ex(x, axis)


def squeeze(x: Array, /, axis: Axes) -> Array:
    """A view without the given axes, which must have length 1."""
    return _core.squeeze_ex(x, axis)


def flip(x: Array, /, *, axis: Axes | None = None) -> Array:
    """A view with the elements reversed along the given axes, or along all."""
    return _core.flip(x) if axis is None else _core.flip_ex(x, axis)


def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    """A view with the source axes at the destinations, and the others in their order."""
    return _core.moveaxis_ex(x, source, destination)


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """A view whose axis i is axis axes[i] of x."""
    return _core.permute(x, axes)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The elements in C order under another shape, of which one length may be -1.

    By default it is a view where strides can express it, and otherwise a copy. With copy=False,
    that raises ValueError.
    """
    if copy is None:
        return _core.reshape(x, shape)
    return _core.reshape_view(_core.copy_ex(x, x.dtype, _core.ORDER_C) if copy else x, shape)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index of an axis, without that axis. A vector's elements are copies."""
    return _core.unstack(_core.copy(x) if x.ndim == 1 else x, axis)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Joins arrays along an axis that they have. With axis=None, it flattens them first."""
    if axis is None:
        return _core.concatenate([_core.reshape(array, -1) for array in arrays], 0)
    return _core.concatenate(arrays, axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis."""
    return _core.stack(arrays, axis)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeats each element along an axis, or along the flattened array.

    An array of repeats decides the result's shape, so the call then waits for it.
    """
    if axis is None:
        x, axis = _core.reshape(x, -1), 0
    if isinstance(repeats, int):
        return _core.repeat(x, repeats, axis)
    return _core.repeat_ex(x, repeats, axis)


def roll(x: Array, /, shift: int | tuple[int, ...], *, axis: Axes | None = None) -> Array:
    """Moves the elements on along axes, or in C order. Those that fall off come in at the start."""
    if isinstance(shift, (tuple, list)):
        return _core.roll(x, sum(shift)) if axis is None else _core.roll_ex(x, shift, axis)
    if isinstance(axis, (tuple, list)):
        return _core.roll_ex(x, [shift] * len(axis), axis)
    return _core.roll(x, shift) if axis is None else _core.roll_ex(x, shift, axis)


def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    """The whole array repetitions[i] times along each of the last axes."""
    return _core.tile(x, repetitions)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """Each element less the one before it, n times over, after joining `prepend` and `append`."""
    if prepend is not None or append is not None:
        x = _core.concatenate([part for part in (prepend, x, append) if part is not None], axis)
    return _core.diff_ex(x, n, axis)
