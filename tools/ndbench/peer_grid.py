"""The peers on the cells of cases/grid.c, by its method: the median of single calls, on inputs that
are already on the device, with the clock stopped when the results are complete there."""

from __future__ import annotations

import functools
import importlib
import itertools
import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from peer_libraries import (
    CPU,
    DTYPES,
    GPU,
    Array,
    Function,
    Line,
    NumPy,
    Unavailable,
    load,
    outcome,
    summary,
)

OPERATIONS = ("matmul", "solve", "inv", "cholesky", "qr", "eigh", "svd", "lstsq", "eig", "expm")
GRID_DTYPES = ("f32", "f64", "c64")
BANDS = {  # order and batch
    "small": ((3, 16384), (8, 16384), (16, 8192), (32, 4096)),
    "middle": ((48, 512), (64, 512), (128, 128), (256, 32), (512, 8)),
    "single": ((64, 1), (256, 1), (1024, 1), (4096, 1)),
}
EXTENTS = [(band, n, batch) for band, sizes in BANDS.items() for n, batch in sizes]

CELL_SECONDS = 0.05
MIN_SAMPLES, MAX_SAMPLES = 3, 31
MOST_BUDGETS = 2  # spent on reaching MIN_SAMPLES
SHARE_DIVISOR, LEAST_SHARE, LEAST_SHARE_SECONDS = 8, 16, 0.015


class Cell(NamedTuple):
    grid: str
    op: str
    dtype: str
    band: str
    n: int
    batch: int

    @property
    def name(self) -> str:
        return f"{self.grid}/{self.op}/{self.dtype}/{self.band}/{self.n}x{self.batch}"

    @property
    def peers(self) -> tuple[str, ...]:
        return GPU if self.grid == "grid" else CPU

    def exists(self) -> bool:
        if self.grid == "cpu-grid":
            is_small = self.band == "small" or (self.band == "middle" and self.n in (64, 128))
            return is_small and self.op not in ("eig", "expm")
        if self.n < 4096:
            return True
        return self.dtype == "f32" if self.op == "svd" else self.op not in ("lstsq", "eig")

    def turn(self) -> tuple[int, int]:
        """Cells of one turn are compiled together. Those that take JAX seconds to compile, or any
        peer seconds to run, come last, so that a run that is cut short loses little."""
        if self.op == "expm":
            lateness = 1 if self.band == "small" else 4
        elif self.op == "matmul":
            lateness = 2 if self.dtype == "f32" and self.n > 64 else 0
        else:
            lateness = 3 if self.op == "eig" else 0
        return lateness * (self.grid == "grid"), OPERATIONS.index(self.op)

    def quartered(self) -> Cell:
        return self._replace(n=self.n // 4 if self.n > 32 else self.n, batch=-(-self.batch // 4))


CELLS = [
    cell
    for grid, op, dtype, (band, n, batch) in itertools.product(
        ("grid", "cpu-grid"), OPERATIONS, GRID_DTYPES, EXTENTS
    )
    if (cell := Cell(grid, op, dtype, band, n, -(-batch // 16) if op == "eig" else batch)).exists()
]


class Inputs:
    """Host arrays. Drawing numbers is slow, so all of one dtype are cut from one vector."""

    def __init__(self, cells: list[Cell]) -> None:
        self.numpy = importlib.import_module("numpy")
        self.half = max(cell.batch * cell.n * (cell.n + 1) for cell in cells)
        numbers = self.numpy.random.default_rng(1).standard_normal(4 * self.half, "float32")
        self.vectors = {"f32": numbers, "c64": numbers.view("complex64")}
        self.vectors["f64"] = numbers[: 2 * self.half].astype("float64")

    def normal(self, cell: Cell, rows: int, columns: int, at_end: bool = False) -> Array:
        shape = (cell.batch, rows, columns) if cell.batch > 1 else (rows, columns)
        vector, size = self.vectors[cell.dtype], math.prod(shape)
        return (vector[-size:] if at_end else vector[:size]).reshape(shape)

    def of(self, cell: Cell) -> tuple[Array, ...]:
        n, rows = cell.n, 2 * cell.n if cell.op == "lstsq" else cell.n
        a = self.normal(cell, rows, n)
        if cell.op in ("matmul", "solve", "lstsq"):
            return a, self.normal(cell, rows, n if cell.op == "matmul" else 1, at_end=True)
        if cell.op in ("cholesky", "eigh"):
            a = self.numpy.add(a, a.conj().swapaxes(-1, -2), order="C")
        if cell.op == "cholesky":
            a += 8 * n**0.5 * self.numpy.eye(n, dtype=DTYPES[cell.dtype])
        return (a / n**0.5 if cell.op == "expm" else a,)


class Call(NamedTuple):
    function: Function
    inputs: tuple[Array, ...]  # on the host
    share: float = 1  # of the cell's batch


def prepare(peer: NumPy, inputs: Inputs, cell: Cell) -> list[Call]:
    """The calls to try: a share of the batch, if the peer loops over it, and the whole."""
    routine = peer.routine(cell.op)
    if routine is None:
        raise Unavailable(f"it has no {cell.op} for batches")
    whole = inputs.of(cell)
    calls = [Call(peer.compile_for(routine, whole), whole)]
    count = cell.batch // SHARE_DIVISOR
    if count >= LEAST_SHARE and peer.loops(cell.op, cell.n):
        part = tuple(x[:count] for x in whole)
        calls.insert(0, Call(peer.compile_for(routine, part), part, count / cell.batch))
    return calls


def sample(peer: NumPy, call: Call, budget: float) -> list[float]:
    """The first call, which may load libraries and take memory, does not count, unless it is
    faster than the only other one, which must then have been disturbed."""
    arrays = [peer.upload(x) for x in call.inputs]
    peer.wait(arrays)

    def time_call() -> float:
        start = time.perf_counter()
        result = call.function(*arrays)
        peer.wait(result)
        return time.perf_counter() - start

    first, samples = time_call(), [time_call()]
    while len(samples) < MAX_SAMPLES:
        if sum(samples) >= budget * (MOST_BUDGETS if len(samples) < MIN_SAMPLES else 1):
            break
        samples.append(time_call())
    return samples if len(samples) > 1 else [min(first, *samples)]


def measure(prepared: Future[list[Call]], budget: float, peer: NumPy) -> Line:
    """A share counts only if it is long enough for the call's fixed costs not to matter."""
    for call in prepared.result():
        samples = sample(peer, call, budget)
        if min(samples) >= LEAST_SHARE_SECONDS:
            break
    return {**summary(samples, 1 / call.share), "share": call.share}


def run(cells: list[Cell], name: str, quick: bool, seconds: float | None) -> Iterator[Line]:
    if not cells:
        return
    absence = outcome(name, lambda _: {})
    if absence["status"] != "ok":
        yield from ({"case": cell.name, "peer": name, **absence} for cell in cells)
        return
    sized = {cell: cell.quartered() if quick else cell for cell in cells}
    inputs = Inputs(list(sized.values()))
    budget = 0 if quick else seconds or CELL_SECONDS
    for _, group in itertools.groupby(sorted(cells, key=Cell.turn), Cell.turn):
        # JAX compiles for seconds. All these threads have ended before anything is timed.
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            prepared = {c: pool.submit(prepare, load(name), inputs, sized[c]) for c in group}
        for cell, calls in prepared.items():
            line = outcome(name, functools.partial(measure, calls, budget))
            yield {"case": cell.name, "peer": name, "size": sized[cell].n, **line}
