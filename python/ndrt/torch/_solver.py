"""What the kernels share: outputs laid out as PyTorch's, and calls of ndrt on them."""

from __future__ import annotations

import cmath
import functools
import math

import torch
from torch import Tensor

from ndrt import _core

Shape = tuple[int, ...]

DTYPES = frozenset({torch.float32, torch.float64, torch.complex64, torch.complex128})
MOST_AXES = 12

UNSUPPORTED = "ndrt does not take these arguments"
BAD_MATRIX = "a matrix is singular, indefinite or not finite"
UNREACHABLE = "ndrt cannot use this device or stream; `ndprobe` tells if it can use a GPU"


class Declined(Exception):
    """Leaves the call to PyTorch's kernel, which also raises the errors. The inputs are intact."""


def require(condition: bool) -> None:
    if not condition:
        raise Declined(UNSUPPORTED)


def require_good(info: Tensor) -> None:
    """Waits for the device."""
    if info.count_nonzero() if info.is_cpu else info.any():  # whichever is quicker there
        raise Declined(BAD_MATRIX)


def require_finite(x: Tensor) -> None:
    """Waits for the device. It covers `require_good`, since the results of a bad matrix are NaN."""
    if not cmath.isfinite(x.sum().item()):
        raise Declined(BAD_MATRIX)


def resolved(x: Tensor) -> Tensor:
    return x.resolve_conj().resolve_neg()


@functools.lru_cache(maxsize=1024)
def _strides_by_columns(shape: Shape) -> Shape:
    batch_strides = (math.prod(shape[axis + 1 :]) for axis in range(len(shape) - 2))
    return (*batch_strides, 1, shape[-2])


def new_matrices(
    like: Tensor, shape: Shape, *, by_rows: bool = False, dtype: torch.dtype | None = None
) -> Tensor:
    if by_rows:
        return like.new_empty(shape, dtype=dtype)
    return like.new_empty_strided(shape, _strides_by_columns(shape), dtype=dtype)


def new_info(like: Tensor, batch: Shape) -> Tensor:
    return like.new_empty(batch, dtype=torch.int32)


def square_shape(a: Tensor) -> Shape:
    shape = tuple(a.shape)
    require(shape[-1] == shape[-2])
    return shape


def common_batch(a: Tensor, b: Tensor) -> Shape:
    """The batch of the solutions, given that b fits a in all but its last two extents."""
    require(b.dtype == a.dtype and b.device == a.device)
    require(2 <= b.dim() <= MOST_AXES and b.numel() > 0)
    first, second = tuple(a.shape)[:-2], tuple(b.shape)[:-2]
    if first == second:
        return first
    rank = max(len(first), len(second))
    pairs = list(zip(*((1,) * (rank - len(x)) + x for x in (first, second)), strict=True))
    require(all(i == j or 1 in (i, j) for i, j in pairs))
    return tuple(max(pair) for pair in pairs)


def solve_into(
    kind: int,
    inputs: tuple[Tensor, ...],
    outputs: tuple[Tensor, ...],
    flags: int = 0,
    rcond: float = 0.0,
) -> None:
    """nd_solver_into, on the current stream. The inputs have no lazy conjugation or negation."""
    if not _core.torch_solver_into(kind, flags, rcond, inputs, outputs):
        raise RuntimeError(UNREACHABLE)


def solve_adjoint_in_place(lu: Tensor, pivots: Tensor, b: Tensor) -> None:
    if not _core.torch_getrs_adjoint((lu, pivots), (b,)):
        raise RuntimeError(UNREACHABLE)
