"""Random arrays, from the Philox4x32-10 generator.

There is no hidden state. A seed from 0 to 2**64 - 1 gives the same elements on every back end and
in every release, so give each array its own. Without a seed, the operating system supplies one.
"""

from __future__ import annotations

import os
from operator import index

from ndrt import _core
from ndrt._core import Array, Device, DType
from ndrt._creation import placed
from ndrt._families import Shape

__all__ = ["integers", "normal", "uniform"]


def _chosen(seed: int | None) -> int:
    return int.from_bytes(os.urandom(8), "little") if seed is None else seed


def uniform(
    shape: Shape = (),
    *,
    seed: int | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """Numbers that are uniform on [0, 1). Complex ones fill the unit square."""
    return placed(_core.uniform(dtype or _core.float64, shape, _chosen(seed)), device)


def normal(
    shape: Shape = (),
    *,
    seed: int | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """Normal numbers with mean 0 and variance 1. Complex ones have half of it in each part."""
    return placed(_core.normal(dtype or _core.float64, shape, _chosen(seed)), device)


def integers(
    low: int,
    high: int,
    shape: Shape = (),
    *,
    seed: int | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """Integers that are uniform from `low` up to but without `high`."""
    low, high = index(low), index(high)
    if high <= low:
        raise ValueError(f"integers: there is none from {low} up to {high}")
    array = _core.integers_ex(dtype or _core.int64, shape, low, high - low - 1, _chosen(seed))
    return placed(array, device)
