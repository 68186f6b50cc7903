#!/usr/bin/env python3
"""Prints PyTorch's time over ndrt's for each of ndrt.torch's solvers, by order and batch.

A star marks the calls that enable() takes. It should be on the ratios above 1 and on no other;
ndrt/torch/_ranges.py decides that.
"""

from __future__ import annotations

import argparse
import time

import ndrt.torch
import problems
import torch

SOLVERS = (
    "solve inv cholesky solve_triangular solve_triangular/n cholesky_solve lu_solve det"
    " qr lstsq eigh svd matrix_exp eig"
)
SHAPES = {
    "cpu": "3x32 3x256 8x8 8x64 16x16 32x4 32x64 64x16 64x128 128x64",
    "cuda": "4x1 4x1024 32x1 32x1024 64x1 64x8 128x1 256x1 256x8 512x1 512x4 1024x1",
}


def entry(name: str, dtype: str, shape: str, device: str, seconds: float) -> str:
    n, batch = map(int, shape.split("x"))
    work = problems.solver(name, dtype, n, batch, device)
    with ndrt.torch.enable(), ndrt.torch.watch() as calls:
        work()
    times = []
    for setting in (problems.plain_pytorch, lambda: ndrt.torch.enable(always=True)):
        with setting():
            times.append(problems.measure(work, device, seconds)[0])
    return f"{times[0] / times[1]:.2f}{'*' if calls[0].taken else ' '}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(SHAPES), help="the default is a GPU, if any")
    parser.add_argument("--solvers", default=SOLVERS, help="names, with spaces between")
    parser.add_argument("--dtypes", default="f32 f64 c64 c128")
    parser.add_argument("--shapes", help="such as '8x1024 256x1': the order, then the batch")
    parser.add_argument("--seconds", type=float, default=0.02, help="to spend on each timing")
    parser.add_argument("--deadline", type=float, default=600, help="start no row after this long")
    options = parser.parse_args()
    device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    shapes, end = (options.shapes or SHAPES[device]).split(), time.monotonic() + options.deadline

    print(f"{device:24}", *(f"{shape:>8}" for shape in shapes))
    for dtype in options.dtypes.split():
        for name in options.solvers.split():
            if time.monotonic() < end:
                entries = [entry(name, dtype, shape, device, options.seconds) for shape in shapes]
                print(f"{name + ' ' + dtype:24}", *(f"{x:>8}" for x in entries), flush=True)


if __name__ == "__main__":
    main()
