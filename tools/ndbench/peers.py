#!/usr/bin/env python3
"""Times PyTorch, CuPy, JAX and NumPy on ndbench's cases.

Each library is called as its users would call it, so the times include the interpreter's. The GPU
libraries run the GPU cases and 'grid'. NumPy runs the CPU cases, and PyTorch and JAX join it on
'cpu-grid'. The grids run only if they are named. A library that is absent is reported as skipped.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import peer_grid
from peer_libraries import GPU, PEERS, Array, CuPy, Jax, Line, NumPy, Torch, load, outcome, summary

Figures = dict[str, float]

LONGEST_SAMPLE_SECONDS = 0.015
LEAST_SAMPLES_IN_BUDGET = 16
CASE_SECONDS = 0.3
MIN_SAMPLES = 3
FIRST_SHARE = 64
LEAST_SHARE_SECONDS = 0.03
WANTED_SHARE_SECONDS = 0.1


@dataclass
class Work:
    call: Callable[[], Array]
    figures: Figures = field(default_factory=dict)
    share: float = 1  # of the case's batch


def gemm(peer: NumPy, n: int, dtype: str) -> Work:
    a, b = peer.random((n, n), dtype), peer.random((n, n), dtype)
    return Work(functools.partial(peer.compile(peer.xp.matmul), a, b))


def solve(peer: NumPy, n: int) -> Work:
    a, b = peer.random((n, n), "f64"), peer.random((n, 1), "f64")
    return Work(functools.partial(peer.compile(peer.xp.linalg.solve), a, b))


def tall_qr(peer: NumPy, rows: int) -> Work:
    return Work(functools.partial(peer.compile(peer.xp.linalg.qr), peer.random((rows, 64), "f64")))


def thin_svd(peer: NumPy, rows: int, columns: int | None = None) -> Work:
    svd = peer.compile(lambda a: peer.xp.linalg.svd(a, full_matrices=False))
    return Work(functools.partial(svd, peer.random((rows, columns or rows), "f64")))


def batched(peer: NumPy, count: int, op: str, n: int, dtype: str = "f32") -> Work:
    linalg = peer.xp.linalg
    a = peer.random((count, n, n), dtype)
    if op == "solve":
        b = peer.random((count, n, 1), dtype)
        return Work(functools.partial(peer.compile(linalg.solve), a, b))
    if op == "cholesky":
        a = peer.xp.concatenate([a, peer.random((count, n, 2 * n + 8), dtype)], 2)
        a = a @ a.swapaxes(1, 2)
    if op == "eigh":
        a = a + a.swapaxes(1, 2)
    function = functools.partial(linalg.qr, mode="r") if op == "qr" else getattr(linalg, op)
    return Work(functools.partial(peer.compile(function), a))


def products(peer: NumPy, count: int, n: int) -> Work:
    a, b = peer.random((count, n, n), "f32"), peer.random((count, n, n), "f32")
    return Work(functools.partial(peer.compile(peer.xp.matmul), a, b))


def softmax(peer: NumPy, rows: int, columns: int) -> Work:
    return Work(functools.partial(peer.compile(peer.softmax), peer.random((rows, columns), "f32")))


def fft(peer: NumPy, count: int, function: str, rows: int, columns: int) -> Work:
    x = peer.random((count, rows, columns), "f32")
    if function != "rfft":
        x = x + 1j * peer.random((count, rows, columns), "f32")
    return Work(functools.partial(peer.compile(getattr(peer.xp.fft, function)), x))


def cumsum(peer: NumPy, n: int) -> Work:
    function = peer.compile(lambda x: peer.xp.cumsum(x, 0))
    return Work(functools.partial(function, peer.random((n,), "f32")))


def sort(peer: NumPy, size: int, columns: int = 0, function: str = "sort") -> Work:
    x = peer.random((size, columns) if columns else (size,), "f32")
    return Work(functools.partial(peer.compile(getattr(peer.xp, function)), x))


def topk(peer: NumPy, size: int, k: int, columns: int = 0) -> Work:
    function = peer.jax.lax.top_k if isinstance(peer, Jax) else peer.xp.topk
    x = peer.random((size, columns) if columns else (size,), "f32")
    return Work(functools.partial(peer.compile(lambda x: function(x, k)), x))


def scatter_add(peer: NumPy, count: int, bins: int, columns: int) -> Work:
    """The peers add with floating-point atomics, so their results do not repeat."""

    def add_at(start: Array, indices: Array, terms: Array) -> Array:
        if isinstance(peer, Torch):
            return start.scatter_add(0, indices[:, None].expand(-1, columns), terms)
        if isinstance(peer, Jax):
            return start.at[indices].add(terms)
        sums = start.copy()
        peer.xp.add.at(sums, indices, terms)
        return sums

    places = abs(peer.random((count,), "f64")) * bins % bins
    indices = places.long() if isinstance(peer, Torch) else places.astype("int64")
    start, terms = peer.random((bins, columns), "f32"), peer.random((count, columns), "f32")
    return Work(functools.partial(peer.compile(add_at), start, indices, terms))


def kalman(peer: NumPy, tracks: int, dtype: str = "f32") -> Work:
    def step(x: Array, p: Array, z: Array, model: tuple[Array, ...]) -> Array:
        f, process_noise, h, measurement_noise = model
        x = x @ f.T
        p = f @ p @ f.T + process_noise
        hp = h @ p
        gain = peer.xp.linalg.solve(hp @ h.T + measurement_noise, hp).swapaxes(1, 2)
        return x + (gain @ (z - x @ h.T)[..., None])[..., 0], p - gain @ hp

    extents = ((tracks, 6), (tracks, 6, 6), (tracks, 3), (6, 6), (3, 6))
    x, roots, z, f, h = (peer.random(shape, dtype) for shape in extents)
    model = (f, peer.identity(6) / 4, h, peer.identity(3))
    return Work(functools.partial(peer.compile(step), x, roots @ roots.swapaxes(1, 2), z, model))


def mmse(peer: NumPy, channels: int) -> Work:
    def detect(h: Array, y: Array, noise: Array) -> Array:
        adjoint = h.conj().swapaxes(1, 2)
        return peer.xp.linalg.solve(adjoint @ h + noise, adjoint @ y)

    extents = ((channels, 64, 16), (channels, 64, 1))
    h, y = (peer.random(shape, "f32") + 1j * peer.random(shape, "f32") for shape in extents)
    return Work(functools.partial(peer.compile(detect), h, y, peer.identity(16) / 4))


def nearest(peer: NumPy, n: int) -> Work:
    """PyTorch stores the distances, so it takes the queries in chunks. JAX fuses them."""
    xp = peer.xp

    def in_chunks(points: Array, queries: Array) -> Array:
        return xp.cat([xp.cdist(chunk, points).argmin(1) for chunk in queries.split(4096)])

    def fused(points: Array, queries: Array) -> Array:
        x, y, z = ((queries[:, i, None] - points[:, i]) ** 2 for i in range(3))
        return (x + y + z).argmin(1)

    function = in_chunks if isinstance(peer, Torch) else peer.compile(fused)
    return Work(functools.partial(function, peer.random((n, 3), "f32"), peer.random((n, 3), "f32")))


def shapes(peer: NumPy, count: int, op: str, rows: int, columns: int) -> Work:
    """A slow peer gets a share of the batch, which grows until it keeps the device busy. A batched
    eigh is slow even for two matrices, so the time of a share would say little of the whole."""
    linalg = peer.xp.linalg
    thin = functools.partial(linalg.svd, full_matrices=False)
    function = peer.compile(thin if op == "svd" else getattr(linalg, op))
    part = count if op == "eigh" and not peer.loops(op, rows) else count // FIRST_SHARE + 2
    while True:
        a = peer.random((part, rows, columns), "f32")
        call = functools.partial(function, a + a.swapaxes(1, 2) if op == "eigh" else a)
        peer.wait(call())
        start = time.perf_counter()
        peer.wait(call())
        seconds = time.perf_counter() - start
        if part == count or seconds >= LEAST_SHARE_SECONDS:
            return Work(call, {"share": part / count}, part / count)
        part = min(count, int(part * WANTED_SHARE_SECONDS / seconds))


def alloc(peer: Torch | CuPy, size: int, pinned: bool) -> Work:
    allocate = peer.allocator(pinned)
    return Work(lambda: allocate(size) is None)


def transfer(peer: Torch | CuPy, size: int, upload: bool) -> Work:
    numpy = NumPy()
    host = numpy.xp.tile(numpy.random((size // 4 // 256,), "f32"), 256)
    return Work(peer.copier(host, upload))


def chain(peer: NumPy, n: int, compiled: bool = False) -> Work:
    xp = peer.xp

    def function(x: Array, y: Array) -> Array:
        return xp.tanh((x * 2 + y) * x - 1) * 0.5 + xp.abs(y)

    run_chain = xp.compile(function) if compiled else peer.compile(function)
    return Work(functools.partial(run_chain, peer.random((n,), "f32"), peer.random((n,), "f32")))


def add(peer: NumPy, n: int) -> Work:
    x, y = peer.random((n,), "f32"), peer.random((n,), "f32")
    return Work(functools.partial(peer.compile(peer.xp.add), x, y))


def reduce(peer: NumPy, size: int, columns: int, axis: int, op: str = "sum") -> Work:
    function = getattr(peer.xp, "amax" if op == "max" else op)
    x = peer.random((size // columns, columns), "f32")
    return Work(functools.partial(peer.compile(lambda x: function(x, axis)), x))


def transpose(peer: NumPy, n: int) -> Work:
    return Work(functools.partial(peer.compile(peer.transposed), peer.random((n, n), "f32")))


def split_mix(state: int) -> Iterator[int]:
    mask = 2**64 - 1
    while True:
        z = state = (state + 0x9E3779B97F4A7C15) & mask
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & mask
        z = (z ^ z >> 27) * 0x94D049BB133111EB & mask
        yield z ^ z >> 31


class Trace:
    """The allocations of cases/trace.c: each step frees those that are due, and makes one."""

    def __init__(self, count: int) -> None:
        bits = split_mix(1)
        self.sizes: list[int] = []
        self.due: list[list[int]] = [[] for _ in range(count + 1)]
        self.peak_live = live = 0
        for step in range(count):
            self.sizes.append(int(math.pow(2, 8 + 20 * ((next(bits) >> 11) * 2.0**-53))))
            kind = next(bits) % 100
            longest = 16 if kind < 70 else 256 if kind < 95 else 4096
            self.due[min(count, step + 1 + next(bits) % longest)].append(step)
            live += self.sizes[step] - sum(self.sizes[i] for i in self.due[step])
            self.peak_live = max(self.peak_live, live)

    def replay(self, allocate: Callable[[int], object]) -> None:
        held: dict[int, object] = {}
        for step, due in enumerate(self.due):
            for i in due:
                del held[i]
            if step < len(self.sizes):
                held[step] = allocate(self.sizes[step])


def alloc_trace(peer: Torch, count: int) -> Work:
    trace = Trace(count)
    replay = functools.partial(trace.replay, peer.allocator(pinned=False))
    cuda = peer.xp.cuda
    cuda.init()
    cuda.reset_peak_memory_stats()
    cuda.reset_accumulated_memory_stats()
    at_start = cuda.memory_reserved()
    replay()
    stats = cuda.memory_stats()
    reserved = stats["reserved_bytes.all.peak"] - at_start
    figures = {
        "peak_live_bytes": trace.peak_live,
        "peak_reserved_bytes": reserved,
        "reserved_over_live": reserved / trace.peak_live,
        "driver_calls": stats["num_device_alloc"] + stats["num_device_free"],
    }
    return Work(replay, figures)


@dataclass(frozen=True)
class Case:
    name: str
    peers: tuple[str, ...]
    set_up: Callable[..., Work]
    size: int
    arguments: dict[str, object] = field(default_factory=dict)


def reductions(prefix: str, peers: tuple[str, ...], op: str) -> Iterator[Case]:
    for shape, columns in (("square", 8192), ("tall", 4)):
        for axis in (0, 1):
            arguments: dict[str, object] = {"columns": columns, "axis": axis, "op": op}
            yield Case(f"{prefix}{shape}-{axis}", peers, reduce, 1 << 26, arguments)


MUTABLE = ("torch", "cupy")  # JAX has no raw allocation, and no copy into an existing array


def batches() -> Iterator[Case]:
    for op in ("solve", "cholesky", "qr", "eigh", "svd"):
        peers = ("jax",) if op == "qr" else GPU  # the others loop over the batch, for a second
        for n in (4, 8, 16, 32):
            yield Case(f"batched/{op}-{n}", peers, batched, 16384, {"op": op, "n": n})
        arguments: dict[str, object] = {"op": op, "n": 16, "dtype": "f64"}
        yield Case(f"batched-more/{op}-16-f64", peers, batched, 16384, arguments)
    yield Case("batched-more/solve-3-million", GPU, batched, 1 << 20, {"op": "solve", "n": 3})


def workloads() -> Iterator[Case]:
    for n in (3, 6):
        yield Case(f"products/{n}", GPU, products, 1 << 20, {"n": n})
    yield Case("softmax/wide", GPU, softmax, 8192, {"columns": 4096})
    yield Case("softmax/narrow", GPU, softmax, 1 << 20, {"columns": 32})
    yield Case("cumsum", GPU, cumsum, 1 << 25)
    for function, count, rows, columns in (
        ("fft", 4096, 1, 4096),
        ("rfft", 32768, 1, 1000),
        ("irfft", 8192, 1, 2049),
        ("ifft2", 16, 1024, 1024),
    ):
        transform = {"function": function, "rows": rows, "columns": columns}
        yield Case(f"fft/{function}", GPU, fft, count, transform)
    yield Case("sort/long", GPU, sort, 4, {"columns": 1 << 22})
    yield Case("sort/one", GPU, sort, 1 << 24)
    yield Case("sort/rows", GPU, sort, 16384, {"columns": 1000})
    yield Case("sort/indices", GPU, sort, 1 << 24, {"function": "argsort"})
    with_topk = ("torch", "jax")
    yield Case("topk/one", with_topk, topk, 1 << 24, {"k": 100})
    yield Case("topk/rows", with_topk, topk, 512, {"columns": 50000, "k": 10})
    yield Case("scatter-add/few", GPU, scatter_add, 1 << 24, {"bins": 16, "columns": 1})
    yield Case("scatter-add/many", GPU, scatter_add, 1 << 24, {"bins": 1 << 20, "columns": 1})
    yield Case("scatter-add/rows", GPU, scatter_add, 1 << 20, {"bins": 256, "columns": 32})
    yield Case("kalman", GPU, kalman, 1 << 20)
    yield Case("mmse", GPU, mmse, 4096)
    yield Case("nearest", ("torch", "jax"), nearest, 100000)
    for name, count, rows, columns in (
        ("svd-60x3", 1000, 60, 3),
        ("svd-900x100", 300, 900, 100),
        ("qr-256x32", 10000, 256, 32),
        ("eigh-512", 640, 512, 512),
        ("eigh-1024", 60, 1024, 1024),
    ):
        arguments: dict[str, object] = {"op": name.split("-")[0], "rows": rows, "columns": columns}
        yield Case(f"shapes/{name}", GPU, shapes, count, arguments)


# The trace is first, so that it finds the allocator cold. No peer multiplies what does not fit the
# device, and the interpreter's lock rules out alloc-threads.
CASES = (
    Case("alloc-trace", ("torch",), alloc_trace, 10000),
    Case("gemm-large/f32", GPU, gemm, 8192, {"dtype": "f32"}),
    Case("gemm-large/f64", GPU, gemm, 8192, {"dtype": "f64"}),
    Case("gemm-large/bf16", GPU, gemm, 8192, {"dtype": "bf16"}),
    Case("gemm-small", GPU, gemm, 32, {"dtype": "f32"}),
    Case("solve-large", GPU, solve, 8192),
    *batches(),
    *workloads(),
    Case("tall-qr", GPU, tall_qr, 1 << 20),
    Case("tall-svd", GPU, thin_svd, 100000, {"columns": 128}),
    Case("svd-large", GPU, thin_svd, 2048),
    Case("alloc-device", MUTABLE, alloc, 1 << 20, {"pinned": False}),
    Case("alloc-pinned", MUTABLE, alloc, 1 << 20, {"pinned": True}),
    Case("upload", MUTABLE, transfer, 1 << 30, {"upload": True}),
    Case("download", MUTABLE, transfer, 1 << 30, {"upload": False}),
    Case("chain-large", GPU, chain, 1 << 26),
    Case("chain-large/compiled", ("torch",), chain, 1 << 26, {"compiled": True}),
    Case("chain-small", GPU, chain, 1024),
    Case("add-small", GPU, add, 1024),
    *reductions("reduce/", GPU, "sum"),
    Case("transpose", GPU, transpose, 8192),
    Case("cpu-chain", ("numpy",), chain, 1 << 26),
    *reductions("cpu-reduce/sum-", ("numpy",), "sum"),
    *reductions("cpu-reduce/max-", ("numpy",), "max"),
    *reductions("cpu-reduce/argmax-", ("numpy",), "argmax"),
    Case("cpu-kalman/f32", ("numpy",), kalman, 10000),
    Case("cpu-kalman/f64", ("numpy",), kalman, 10000, {"dtype": "f64"}),
    Case("cpu-linalg/gemm", ("numpy",), gemm, 2048, {"dtype": "f64"}),
    Case("cpu-linalg/solve", ("numpy",), solve, 2048),
)


def measure(case: Case, options: argparse.Namespace, peer: NumPy) -> Line:
    size = case.size // 4 if options.quick else case.size
    work = case.set_up(peer, size, **case.arguments)
    budget = options.seconds or CASE_SECONDS
    sample_seconds = min(LONGEST_SAMPLE_SECONDS, budget / LEAST_SAMPLES_IN_BUDGET)

    def time_calls(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = work.call()
        peer.wait(result)
        return time.perf_counter() - start

    time_calls(1)
    calls = 1
    while (seconds := time_calls(calls)) < sample_seconds and not options.quick:
        calls = math.ceil(calls * min(16, 1.25 * sample_seconds / seconds))
    samples = [seconds]
    while not options.quick and (len(samples) < MIN_SAMPLES or sum(samples) < budget):
        samples.append(time_calls(calls))
    return {"size": size, **summary(samples, 1 / calls / work.share), **work.figures}


def run(cases: list[Case], options: argparse.Namespace) -> Iterator[Line]:
    for case in cases:
        for name in (name for name in case.peers if name in options.peer):
            line: Line = {"case": case.name, "peer": name}
            if not options.list:
                line |= outcome(name, functools.partial(measure, case, options))
            if line.get("status") == "ok":
                load(name).trim()
            yield line


def run_grids(cells: list[peer_grid.Cell], options: argparse.Namespace) -> Iterator[Line]:
    for name in options.peer:
        own = [cell for cell in cells if name in cell.peers]
        if options.list:
            yield from ({"case": cell.name, "peer": name} for cell in own)
        else:
            yield from peer_grid.run(own, name, options.quick, options.seconds)


def table_row(line: Line) -> str:
    start = f"{line['case']:18} {line['peer']:6}"
    if "status" not in line:
        return start.rstrip()
    if line["status"] != "ok":
        return f"{start} {line['status']}: {line['reason']}"
    shown = {"case", "peer", "status", "size", "seconds", "spread", "samples"}
    figures = "".join(
        f"\n    {key} {value:{'g' if isinstance(value, float) else ''}}"
        for key, value in line.items()
        if key not in shown
    )
    return f"{start} {line['seconds'] * 1e6:12.2f} us {line['spread']:6.1%}{figures}"


def positive_seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a prefix of the names to run")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument("--list", action="store_true", help="name the cases, and run nothing")
    parser.add_argument("--quick", action="store_true", help="one sample, at a quarter of the size")
    parser.add_argument("--peer", action="append", choices=PEERS, help="only this; may be repeated")
    parser.add_argument(
        "--seconds",
        type=positive_seconds,
        metavar="S",
        help=f"sample each case for S seconds ({CASE_SECONDS}; in a grid, {peer_grid.CELL_SECONDS})",
    )
    options = parser.parse_intermixed_args()
    options.peer = list(dict.fromkeys(options.peer or PEERS))
    names = [case.name for case in CASES] + [cell.name for cell in peer_grid.CELLS]
    for prefix in options.cases:
        if not any(name.startswith(prefix) for name in names):
            parser.error(f"no case starts with '{prefix}'; --list names them")
    cases = [case for case in CASES if case.name.startswith(tuple(options.cases) or "")]
    cells = [cell for cell in peer_grid.CELLS if cell.name.startswith(tuple(options.cases))]

    statuses = set()
    for line in itertools.chain(run(cases, options), run_grids(cells, options)):
        statuses.add(line.get("status"))
        if line.get("status") == "failed":
            print(f"peers.py: {line['case']} on {line['peer']}: {line['reason']}", file=sys.stderr)
        print(json.dumps(line) if options.json else table_row(line), flush=True)
    if not options.list and statuses <= {"skipped"}:
        print("peers.py: no case could run", file=sys.stderr)
        return 1
    return int("failed" in statuses)


if __name__ == "__main__":
    sys.exit(main())
