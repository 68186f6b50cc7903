"""Products of arrays, and distances between points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ndrt import _core
from ndrt._core import Array

__all__ = ["cdist", "einsum", "kron", "matmul", "nearest", "tensordot", "vecdot"]


class NearestResult(NamedTuple):
    """What `nearest` returns: for each query, k `distances` and the `indices` of those points."""

    distances: Array
    indices: Array


def matmul(x1: Array, x2: Array, /) -> Array:
    """x1 @ x2. Leading axes are a batch and broadcast."""
    return _core.matmul(x1, x2)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sum of conj(x1) * x2 along an axis. The other axes broadcast."""
    if axis != -1:
        x1, x2 = _core.moveaxis(x1, axis, -1), _core.moveaxis(x2, axis, -1)
    return _core.vecdot(x1, x2)


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sums products over the last `axes` axes of x1 and the first of x2, or over listed pairs."""
    if isinstance(axes, (tuple, list)):
        return _core.tensordot_ex(x1, x2, *axes)
    return _core.tensordot(x1, x2, axes)


def einsum(subscripts: str, /, *operands: Array) -> Array:
    """numpy.einsum with optimize=True, as in einsum("bij,bjk->bik", a, b)."""
    return _core.einsum(subscripts, operands)


def kron(x1: Array, x2: Array, /) -> Array:
    """The Kronecker product."""
    return _core.kron(x1, x2)


def cdist(x1: Array, x2: Array, /, *, p: float = 2.0) -> Array:
    """The Minkowski distance of order p from each row of x1 to each row of x2."""
    return _core.cdist_ex(x1, x2, p)


def nearest(points: Array, queries: Array, /, k: int = 1) -> NearestResult:
    """For each row of `queries`, the distances and indices of its k nearest rows of `points`.

    The distances are Euclidean and ascend. The search is exact, and never stores all the pairs.
    """
    return NearestResult(*_core.nearest(points, queries, k))
