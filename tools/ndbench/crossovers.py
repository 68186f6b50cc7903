#!/usr/bin/env python3
"""Times fastsolve against the providers behind it, for the tables in plugins/fastsolve/tuning.

Each cell is the others' time over fastsolve's. A dash means that fastsolve declined the call, and
a star that it took the call and lost, so that its limit belongs below that order. To look past a
limit, raise it in the table and build again.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

Array = Any
Handle = ctypes.c_void_p

DTYPES = {"f32": ("f4", 12), "f64": ("f8", 13), "c64": ("c8", 14), "c128": ("c16", 15)}

# The function, its inputs, the arguments after them, and how many results come through pointers.
OPERATIONS: dict[str, tuple[str, tuple[str, ...], tuple[bool, ...], int]] = {
    "matmul": ("matmul", ("square", "square"), (), 0),
    "matvec": ("matmul", ("square", "column"), (), 0),
    "solve": ("solve", ("square", "column"), (), 0),
    "inv": ("inv", ("square",), (), 0),
    "cholesky": ("cholesky", ("definite",), (), 0),
    "cholesky_solve": ("cholesky_solve", ("definite", "column"), (), 0),
    "solve_triangular": ("solve_triangular", ("definite", "square"), (), 0),
    "qr": ("qr", ("square",), (), 2),
    "lstsq": ("lstsq", ("square", "column"), (), 0),
    "eigh": ("eigh", ("definite",), (), 2),
    "svd": ("svd_ex", ("square",), (False,), 3),
}
SAMPLES = 5
CELL_SECONDS = 0.01
LOSING_RATIO = 0.95


class Runtime:
    """ndrt, with the given overrides of its configuration."""

    def __init__(self, library: str, config: str, overrides: dict[str, str]) -> None:
        self.library = ctypes.CDLL(library)
        self.library.nd_error_message.restype = ctypes.c_char_p
        os.environ.update(overrides)
        self.handle = self.make("open", os.fsencode(config))
        for name in overrides:
            del os.environ[name]

    def require(self, succeeded: object) -> None:
        if not succeeded:
            sys.exit(f"crossovers.py: {self.library.nd_error_message().decode()}")

    def make(self, name: str, *arguments: object) -> Handle:
        function = self.library["nd_" + name]
        function.restype = Handle
        made = Handle(function(*arguments))
        self.require(made)
        return made

    def do(self, name: str, *arguments: object) -> None:
        self.require(self.library["nd_" + name](*arguments) == 0)

    def count_fastsolve_calls(self) -> int:
        counts = {name: ctypes.c_int64() for name in (b"fastsolve", b"products")}
        for name, count in counts.items():
            self.do("counter", self.handle, b"calls.fastsolve:" + name, ctypes.byref(count))
        return sum(count.value for count in counts.values())

    def upload(self, values: Array, dtype: str) -> Handle:
        shape = (ctypes.c_int64 * values.ndim)(*values.shape)
        data = Handle(values.ctypes.data)
        return self.make("from_host", self.handle, DTYPES[dtype][1], values.ndim, shape, data)

    def time_once(self, operation: str, arrays: list[Handle]) -> float:
        name, _, options, count = OPERATIONS[operation]
        results = [Handle() for _ in range(count)]
        start = time.perf_counter()
        if results:
            self.do(name, *arrays, *options, *map(ctypes.byref, results))
        else:
            results = [self.make(name, *arrays)]
        for result in results:
            self.do("eval", result)
        self.do("sync", self.handle)
        seconds = time.perf_counter() - start
        for result in results:
            self.library.nd_release(result)
        return seconds

    def time(self, operation: str, dtype: str, inputs: list[Array]) -> float:
        arrays = [self.upload(values, dtype) for values in inputs]
        self.time_once(operation, arrays)
        times: list[float] = []
        while len(times) < SAMPLES and sum(times) < CELL_SECONDS:
            times.append(self.time_once(operation, arrays))
        for array in arrays:
            self.library.nd_release(array)
        return statistics.median(times)


def make_inputs(dtype: str, order: int, batch: int) -> dict[str, Array]:
    parts = np.random.default_rng(order).standard_normal((2, order, order))
    square = parts[0] + 1j * parts[1] if dtype.startswith("c") else parts[0]
    definite = square + square.conj().T + 8 * order**0.5 * np.eye(order)
    forms = {"square": square, "definite": definite, "column": square[::-1, :1]}
    return {
        form: np.tile(matrix.astype(DTYPES[dtype][0]), (batch, 1, 1))
        for form, matrix in forms.items()
    }


def compare(ours: Runtime, others: Runtime, operation: str, dtype: str, inputs: list[Array]) -> str:
    before = ours.count_fastsolve_calls()
    seconds = ours.time(operation, dtype, inputs)
    if ours.count_fastsolve_calls() == before:
        return "- "
    ratio = others.time(operation, dtype, inputs) / seconds
    return f"{ratio:.2f}" + ("*" if ratio < LOSING_RATIO else " ")


def measure(options: argparse.Namespace) -> Iterator[str]:
    ours = Runtime(options.library, options.config, {})
    behind = {"ND_CUDA_BLAS": "cublas", "ND_CUDA_LAPACK": "cusolver"}
    behind |= {"ND_SIM_BLAS": "cblas", "ND_SIM_LAPACK": "lapacke"}
    others = Runtime(options.library, options.config, behind)
    yield f"{'operation':18}dtype batch" + "".join(f"{order:7} " for order in options.orders)
    for batch in options.batches:
        for dtype in options.dtypes:
            inputs = [make_inputs(dtype, order, batch) for order in options.orders]
            for operation in options.operations:
                forms = OPERATIONS[operation][1]
                cells = [
                    compare(ours, others, operation, dtype, [given[form] for form in forms])
                    for given in inputs
                ]
                yield f"{operation:18}{dtype:5}{batch:6}" + "".join(f"{cell:>8}" for cell in cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default="libndrt.so")
    parser.add_argument("-c", "--config", default="config/cuda.ini", help="one with fastsolve")
    parser.add_argument("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=list(DTYPES))
    parser.add_argument("--orders", nargs="+", type=int, default=[16, 32, 64, 128, 256, 512, 1024])
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8])
    for line in measure(parser.parse_args()):
        print(line, flush=True)


if __name__ == "__main__":
    main()
