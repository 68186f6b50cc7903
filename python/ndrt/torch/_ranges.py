"""The sizes at which ndrt is faster than PyTorch. python/benchmarks/crossovers.py measures them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Range(NamedTuple):
    """The order of a rectangle is that of a square with as many elements."""

    most_order: int
    least_batch: int = 1


Ranges = tuple[Range, ...]

_FACTORS = (Range(1024),)
_TRIANGLES = (Range(256), Range(1024, 4))

# From an H200.
CUDA: dict[str, Ranges] = {
    "solve": _FACTORS,
    "lu_solve": _TRIANGLES,
    "inv": _FACTORS,
    "det": _FACTORS,
    "slogdet": _FACTORS,
    "cholesky": _FACTORS,
    "cholesky_solve": _TRIANGLES,
    "solve_triangular": _TRIANGLES,
    "qr": _FACTORS,
    "lstsq": _FACTORS,
    "eigh": (Range(128), Range(256, 2), Range(512, 4)),
    "eig": (Range(32), Range(128, 8)),
    "eigvals": (Range(32), Range(128, 8)),
    "svd": (Range(1024),),
    "matrix_exp": (Range(32),),
}
MEASURED_GPU = (9, 0)
MOST_ORDER_ON_OTHER_GPUS = 128

_BATCHES = (Range(32, 64),)

# From 16 cores of a Xeon, against MKL.
CPU: dict[str, Ranges] = {name: _BATCHES for name in CUDA}


@functools.cache
def _most_elements_on(gpu: int) -> float:
    if torch.cuda.get_device_capability(gpu) == MEASURED_GPU:
        return float("inf")
    return MOST_ORDER_ON_OTHER_GPUS**2


def test_for(ranges: Ranges) -> Callable[[Tensor], bool]:
    """Whether ndrt is faster on a batch of matrices. Every call pays for this test."""
    limits = tuple((order**2, batch) for order, batch in ranges)

    def is_faster(a: Tensor) -> bool:
        shape = a.shape
        if len(shape) < 2:
            return False
        elements, total = shape[-1] * shape[-2], shape.numel()
        for most_elements, least_batch in limits:
            if elements <= most_elements and total >= elements * least_batch:
                return not a.is_cuda or elements <= _most_elements_on(a.get_device())
        return False

    return is_faster
