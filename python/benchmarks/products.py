"""Large f32 and c64 products, which ndrt splits for tensor cores, against PyTorch's call of cuBLAS."""

from __future__ import annotations

from functools import partial

import ndrt
import torch
from problems import DTYPES, measure, plain_pytorch, report
from torch import Tensor

CASES = [  # dtype, data, and the order and inner length
    ("f32", "normal", 1536, 512),
    ("f32", "normal", 8192, 8192),
    ("f32", "positive", 2048, 512),
    ("f32", "positive", 2048, 8192),
    ("c64", "normal", 4096, 4096),
    ("f32", "identity", 4096, 4096),
]
SECONDS = 0.1


def error(a: Tensor, b: Tensor, product: Tensor) -> float:
    """The largest of any element, over that element of |A||B|, in units of 2^-24."""
    wide = torch.complex128 if a.is_complex() else torch.float64
    a, b = a.to(wide), b.to(wide)
    bounds = (a.abs() @ b.abs()).clamp(min=torch.finfo(torch.float64).tiny)
    return float(((product - a @ b).abs() / bounds).max()) * 2.0**24


def compare(device: str) -> None:
    torch.manual_seed(0)
    for dtype, data, n, inner in CASES:
        draw = torch.rand if data == "positive" else torch.randn
        a = draw(n, inner, dtype=DTYPES[dtype], device=device)
        b = draw(inner, n, dtype=DTYPES[dtype], device=device)
        if data == "identity":
            b = torch.eye(n, device=device)
        ours, got = measure(partial(ndrt.linalg.matmul, a, b), device, SECONDS)
        with plain_pytorch():
            baseline, theirs = measure(partial(torch.matmul, a, b), device, SECONDS)
            errors = {"error": error(a, b, got), "baseline_error": error(a, b, theirs)}
        figures = {"seconds": ours, "baseline": "cuBLAS", "baseline_seconds": baseline}
        report(f"split/{dtype}/{data}/{n}x{n}x{inner}", **figures, ratio=baseline / ours, **errors)
