"""Plain PyTorch code to time, and the clock."""

from __future__ import annotations

import contextlib
import json
import math
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ndrt.torch
import torch
from ndrt.torch._dispatch import remove_kernels
from torch import Tensor, linalg

Work = Callable[[], Any]

DTYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "c64": torch.complex64,
    "c128": torch.complex128,
}
MOST_SAMPLES = 50


def report(case: str, **figures: object) -> None:
    rounded = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps({"case": case, **rounded}), flush=True)


def wait(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


@contextlib.contextmanager
def plain_pytorch() -> Iterator[None]:
    """A baseline must not pay for passing through ndrt's disabled kernels."""
    with ndrt.torch.disable():
        if not remove_kernels():
            raise RuntimeError("another thread keeps ndrt's kernels registered")
        yield


def measure(work: Work, device: str, seconds: float) -> tuple[float, Any]:
    """The median time of a call that is waited for, and its result. The first call, which may load
    libraries and kernels, does not count."""
    times: list[float] = []
    result = work()
    wait(device)
    while len(times) < MOST_SAMPLES and sum(times) < seconds:
        start = time.perf_counter()
        result = work()
        wait(device)
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def solver(name: str, dtype: str, n: int, batch: int, device: str) -> Work:
    """One call of a solver, on random matrices. A name that ends in "/n" has n right-hand sides."""
    torch.manual_seed(n)
    name, _, wide = name.partition("/")

    def normal(rows: int, columns: int) -> Tensor:
        shape = (batch, rows, columns) if batch > 1 else (rows, columns)
        return torch.randn(shape, dtype=DTYPES[dtype], device=device)

    rows = 2 * n if name == "lstsq" else n
    a, b = normal(rows, n), normal(rows, n if wide else 1)
    if name == "eigh":
        a = a + a.mH
    elif name == "matrix_exp":
        a /= n**0.5
    elif name in ("cholesky", "cholesky_solve", "solve_triangular", "lu_solve"):
        a = a + a.mH
        a.diagonal(0, -2, -1).add_(8 * n**0.5)

    if name == "cholesky_solve":
        return partial(torch.cholesky_solve, b, a.triu().mT)
    if name == "solve_triangular":
        return partial(linalg.solve_triangular, a.mT, b, upper=False)
    if name == "lu_solve":  # as in the backward pass of a solve
        pivots = torch.arange(1, n + 1, dtype=torch.int32, device=device).expand(a.shape[:-1])
        return partial(linalg.lu_solve, a.mT, pivots.contiguous(), b, adjoint=True)
    if name == "svd":
        return partial(linalg.svd, a, full_matrices=False)
    return partial(getattr(linalg, name), *((a, b) if name in ("solve", "lstsq") else (a,)))


def shampoo(dtype: str, n: int, batch: int, device: str) -> Work:
    """A step over `batch` blocks of n x n weights, which takes new roots of both statistics."""
    torch.manual_seed(n)
    weights, gradient = torch.randn(2, batch, n, n, dtype=DTYPES[dtype], device=device)
    earlier = torch.randn(2, batch, n, 2 * n, dtype=DTYPES[dtype], device=device)
    left, right = earlier @ earlier.mT

    def inverse_fourth_root(statistics: Tensor) -> Tensor:
        values, vectors = linalg.eigh(statistics)
        root: Tensor = (
            vectors * (values.clamp(min=0) + 1e-6).pow(-0.25).unsqueeze(-2)
        ) @ vectors.mT
        return root

    def step() -> Tensor:
        rows = inverse_fourth_root(left.lerp(gradient @ gradient.mT, 0.05))
        columns = inverse_fourth_root(right.lerp(gradient.mT @ gradient, 0.05))
        return torch.sub(weights, rows @ gradient @ columns, alpha=0.1)

    return step


def gaussian_process(dtype: str, n: int, batch: int, device: str) -> Work:
    """The gradient of the log likelihood of `batch` processes on n points each, by each one's
    amplitude, length scale and noise."""
    torch.manual_seed(n)
    points = torch.randn(batch, n, 3, dtype=DTYPES[dtype], device=device)
    y, distances = points.sum(-1, keepdim=True).sin(), torch.cdist(points, points).square()
    logs = points.new_zeros(3, batch, 1, 1).requires_grad_()
    identity = torch.eye(n, dtype=points.dtype, device=device)

    def gradient() -> Tensor:
        amplitude, rate, noise = logs.exp()
        factor = linalg.cholesky(amplitude * (-rate * distances).exp() + noise * identity)
        fit = (y * torch.cholesky_solve(y, factor)).sum()
        log_det = 2 * factor.diagonal(0, -2, -1).log().sum()
        likelihood = -0.5 * (fit + log_det + batch * n * math.log(2 * math.pi))
        return torch.autograd.grad(likelihood, logs)[0].transpose(0, 1)

    return gradient
