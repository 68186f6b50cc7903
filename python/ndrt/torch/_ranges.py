"""The sizes at which ndrt is faster than PyTorch. python/benchmarks/crossovers.py measures them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Range(NamedTuple):
    """The order of a rectangle is that of a square with as many elements."""

    most_order: int
    least_batch: int = 1
    least_elements: int = 1  # in the whole batch, which must pay for the call's fixed costs
    least_order: int = 1
    least_sides: int = 1  # the shorter side of the second argument's matrices


Ranges = tuple[Range, ...]
Test = Callable[[Tensor, Sequence[Tensor]], bool]

_FACTORS = (Range(1024),)
_TRIANGLES = (Range(256), Range(1024, 4))
_GENERAL_EIGENPROBLEMS = (Range(32), Range(128, 8))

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
    "eig": _GENERAL_EIGENPROBLEMS,
    "eigvals": _GENERAL_EIGENPROBLEMS,
    "svd": _FACTORS,
    "matrix_exp": (Range(32),),
}
MEASURED_GPU = (9, 0)
MOST_ORDER_ON_OTHER_GPUS = 128

_DETERMINANTS = (Range(128, 16, 1 << 16, least_order=20),)
_ORTHOGONAL = (Range(32, 8, 256), Range(64, 16, 256), Range(128, 128, 256))

CPU: dict[str, Ranges] = {
    "solve": (Range(128, 16, 1 << 16),),
    "lu_solve": (Range(32, 64, 1 << 15, least_order=6),),
    "inv": (Range(128, 4, 1 << 10),),
    "det": _DETERMINANTS,
    "slogdet": _DETERMINANTS,
    "cholesky": (Range(128, 4, 1 << 14),),
    "cholesky_solve": (Range(32, 32, 1 << 14),),
    "solve_triangular": (Range(8, 512, 1 << 14), Range(128, 8, 1 << 16, least_sides=8)),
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
    """Whether ndrt is faster, given the matrices and all the arguments. Every call pays for this
    test, so the shortest calls leave it first."""
    fewest = min((each.least_elements for each in ranges), default=math.inf)

    def is_faster(a: Tensor, args: Sequence[Tensor]) -> bool:
        total = a.numel()
        if total < fewest or a.dim() < 2:
            return False
        elements = a.size(-1) * a.size(-2)
        for most_order, least_batch, least_elements, least_order, least_sides in ranges:
            if (
                least_order * least_order <= elements <= most_order * most_order
                and total >= least_elements
                and total >= elements * least_batch
                and (least_sides == 1 or min(args[1].shape[-2:], default=0) >= least_sides)
            ):
                return not a.is_cuda or elements <= _most_elements_on(a.get_device())
        return False

    return is_faster
