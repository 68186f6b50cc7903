"""The sizes at which ndrt is faster than PyTorch. python/benchmarks/crossovers.py measures them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Range(NamedTuple):
    """The order of a rectangle is that of a square with as many elements."""

    most_order: int
    least_batch: int = 1
    least_elements: int = 1  # in the whole batch, which must pay for the call's fixed costs
    least_order: int = 1


Ranges = tuple[Range, ...]
Test = Callable[[Tensor], bool]

_FACTORS = (Range(1024),)
_TRIANGLES = (Range(256), Range(1024, 4))
_GENERAL_EIGENPROBLEMS = (Range(64), Range(128, 8))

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
    "lstsq": (Range(1536),),
    "eigh": _FACTORS,
    "eig": _GENERAL_EIGENPROBLEMS,
    "eigvals": _GENERAL_EIGENPROBLEMS,
    "svd": _FACTORS,
    "matrix_exp": (Range(32),),
}
MEASURED_GPU = (9, 0)
MOST_ORDER_ON_OTHER_GPUS = 128

_ORTHOGONAL = (Range(64, 8, 256), Range(128, 32))

CPU: dict[str, Ranges] = {
    "solve": (Range(16, 64, 1 << 13), Range(128, 64, 1 << 19)),
    "lu_solve": (Range(16, 64, 1 << 13), Range(128, 32, 1 << 17)),
    "inv": (Range(32, 4, 1 << 10), Range(128, 32, 1 << 10)),
    "det": (),
    "slogdet": (),
    "cholesky": (Range(128, 4, 1 << 13),),
    "cholesky_solve": (Range(32, 32, 1 << 13),),
    "solve_triangular": (Range(8, 512, 1 << 14), Range(64, 128, 1 << 17)),
    "qr": _ORTHOGONAL,
    "lstsq": (Range(48, 8, 512), Range(96, 16, 512)),
    "eigh": _ORTHOGONAL,
    "eig": (),
    "eigvals": (),
    "svd": _ORTHOGONAL,
    "matrix_exp": (Range(4, 1, least_order=2),),
}


@functools.cache
def _most_elements_on(gpu: int) -> float:
    is_measured = torch.cuda.get_device_capability(gpu) == MEASURED_GPU
    return math.inf if is_measured else MOST_ORDER_ON_OTHER_GPUS**2


def test_for(ranges: Ranges) -> Test:
    """Whether ndrt is faster for some matrices. Every call pays for this test, so the shortest
    calls leave it first."""
    fewest = min((each.least_elements for each in ranges), default=math.inf)

    def is_faster(a: Tensor) -> bool:
        total = a.numel()
        if total < fewest or a.dim() < 2:
            return False
        elements = a.size(-1) * a.size(-2)
        for most_order, least_batch, least_elements, least_order in ranges:
            if (
                least_order * least_order <= elements <= most_order * most_order
                and total >= least_elements
                and total >= elements * least_batch
            ):
                return not a.is_cuda or elements <= _most_elements_on(a.get_device())
        return False

    return is_faster
