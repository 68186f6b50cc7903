#!/usr/bin/env python3
"""Times PyTorch, CuPy, JAX and NumPy on ndbench's cases.

Each library is called as its users would call it, so the times include the interpreter's. The GPU
libraries run the GPU cases, and NumPy the CPU ones. A library that is absent is reported as skipped.
"""

from __future__ import annotations

import argparse
import functools
import importlib
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Array = Any
Figures = dict[str, float]

SAMPLE_SECONDS = 0.015
CASE_SECONDS = 0.3
MIN_SAMPLES = 3
FIRST_SHARE = 64
LEAST_SHARE_SECONDS = 0.03
WANTED_SHARE_SECONDS = 0.1
DTYPES = {"f32": "float32", "f64": "float64", "bf16": "bfloat16"}


class Unavailable(Exception):
    """The library, its device or a feature of it is missing."""


class NumPy:
    """The operations that cases need. The other peers override what they spell differently."""

    def __init__(self) -> None:
        self.xp: Any = importlib.import_module("numpy")

    def random(self, shape: tuple[int, ...], dtype: str) -> Array:
        if dtype == "bf16":
            raise Unavailable("no bf16")
        return self.xp.random.uniform(-1, 1, shape).astype(DTYPES[dtype])

    def compile(self, function: Callable[..., Array]) -> Callable[..., Array]:
        return function

    def transposed(self, x: Array) -> Array:
        return x.T.copy()

    def identity(self, n: int) -> Array:
        return self.xp.eye(n, dtype="float32")

    def softmax(self, x: Array) -> Array:
        powers = self.xp.exp(x - x.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)

    def wait(self, result: Array) -> None:
        pass

    def trim(self) -> None:
        pass


class CuPy(NumPy):
    def __init__(self) -> None:
        self.xp = importlib.import_module("cupy")
        if not self.xp.is_available():
            raise Unavailable("no GPU")

    def wait(self, result: Array) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def trim(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()

    def allocator(self, pinned: bool) -> Callable[[int], object]:
        allocate: Callable[[int], object] = (
            self.xp.cuda.alloc_pinned_memory if pinned else self.xp.cuda.alloc
        )
        return allocate

    def copier(self, host: Array, upload: bool) -> Callable[[], Array]:
        device = self.xp.asarray(host)
        return (lambda: device.set(host)) if upload else (lambda: device.get(out=host))


class Torch(NumPy):
    def __init__(self) -> None:
        self.xp = importlib.import_module("torch")
        if not self.xp.cuda.is_available():
            raise Unavailable("no GPU")

    def random(self, shape: tuple[int, ...], dtype: str) -> Array:
        kind = getattr(self.xp, DTYPES[dtype])
        return self.xp.empty(shape, dtype=kind, device="cuda").uniform_(-1, 1)

    def transposed(self, x: Array) -> Array:
        return x.T.contiguous()

    def identity(self, n: int) -> Array:
        return self.xp.eye(n, device="cuda")

    def softmax(self, x: Array) -> Array:
        return x.softmax(1)

    def wait(self, result: Array) -> None:
        self.xp.cuda.synchronize()

    def trim(self) -> None:
        self.xp.cuda.empty_cache()

    def allocator(self, pinned: bool) -> Callable[[int], object]:
        place = {"pin_memory": True} if pinned else {"device": self.xp.device("cuda")}
        return functools.partial(self.xp.empty, dtype=self.xp.uint8, **place)

    def copier(self, host: Array, upload: bool) -> Callable[[], Array]:
        tensor = self.xp.from_numpy(host)
        device = tensor.cuda()
        return (lambda: device.copy_(tensor)) if upload else (lambda: tensor.copy_(device))


class Jax(NumPy):
    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax: Any = importlib.import_module("jax")
        self.xp = importlib.import_module("jax.numpy")
        if self.jax.default_backend() != "gpu":
            raise Unavailable("no GPU")
        self.jax.config.update("jax_enable_x64", True)
        # JAX alone would multiply f32 in TF32.
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.seed = 0

    def random(self, shape: tuple[int, ...], dtype: str) -> Array:
        self.seed += 1
        key = self.jax.random.key(self.seed)
        return self.jax.random.uniform(key, shape, getattr(self.xp, DTYPES[dtype]), -1, 1)

    def compile(self, function: Callable[..., Array]) -> Callable[..., Array]:
        compiled: Callable[..., Array] = self.jax.jit(function)
        return compiled

    def wait(self, result: Array) -> None:
        self.jax.block_until_ready(result)


PEERS: dict[str, type[NumPy]] = {"torch": Torch, "cupy": CuPy, "jax": Jax, "numpy": NumPy}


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
    """A slow peer gets a share of the batch, which grows until it keeps the device busy."""
    linalg = peer.xp.linalg
    thin = functools.partial(linalg.svd, full_matrices=False)
    function = peer.compile(thin if op == "svd" else getattr(linalg, op))
    part = count // FIRST_SHARE + 2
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


GPU = ("torch", "cupy", "jax")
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


def measure(peer: NumPy, work: Work, quick: bool) -> Figures:
    def time_calls(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = work.call()
        peer.wait(result)
        return time.perf_counter() - start

    time_calls(1)
    calls = 1
    while (seconds := time_calls(calls)) < SAMPLE_SECONDS and not quick:
        calls = math.ceil(calls * min(16, 1.25 * SAMPLE_SECONDS / seconds))
    samples = [seconds]
    while not quick and (len(samples) < MIN_SAMPLES or sum(samples) < CASE_SECONDS):
        samples.append(time_calls(calls))
    samples.sort()
    median, quarter = statistics.median(samples), len(samples) // 4
    spread = (samples[-1 - quarter] - samples[quarter]) / median
    return {"seconds": median / calls / work.share, "spread": spread, "samples": len(samples)}


@functools.cache
def load(name: str) -> NumPy:
    return PEERS[name]()


def run(case: Case, name: str, quick: bool) -> dict[str, Any]:
    size = case.size // 4 if quick else case.size
    try:
        peer = load(name)
        work = case.set_up(peer, size, **case.arguments)
        outcome = {"status": "ok", "size": size, **measure(peer, work, quick), **work.figures}
        del work
        peer.trim()
    except (ImportError, Unavailable) as error:
        outcome = {"status": "skipped", "reason": str(error)}
    except Exception as error:  # noqa: BLE001 - each library has its own, and the rest must run
        outcome = {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
        print(f"peers.py: {case.name} on {name}: {error}", file=sys.stderr)
    return {"case": case.name, "peer": name, **outcome}


def table_row(line: dict[str, Any]) -> str:
    start = f"{line['case']:18} {line['peer']:6}"
    if line["status"] != "ok":
        return f"{start} {line['status']}: {line['reason']}"
    shown = {"case", "peer", "status", "size", "seconds", "spread", "samples"}
    figures = "".join(f"\n    {key} {value:g}" for key, value in line.items() if key not in shown)
    return f"{start} {line['seconds'] * 1e6:12.2f} us {line['spread']:6.1%}{figures}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a prefix of the names to run")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument("--list", action="store_true", help="name the cases, and run nothing")
    parser.add_argument("--quick", action="store_true", help="one sample, at a quarter of the size")
    parser.add_argument("--peer", action="append", choices=PEERS, help="only this; may be repeated")
    options = parser.parse_intermixed_args()
    for prefix in options.cases:
        if not any(case.name.startswith(prefix) for case in CASES):
            parser.error(f"no case starts with '{prefix}'; --list names them")

    statuses = set()
    for case in CASES:
        if not case.name.startswith(tuple(options.cases) or ""):
            continue
        for name in case.peers:
            if name not in (options.peer or PEERS):
                continue
            if options.list:
                line = {"case": case.name, "peer": name}
                print(json.dumps(line) if options.json else f"{case.name:18} {name}")
                continue
            line = run(case, name, options.quick)
            statuses.add(line["status"])
            print(json.dumps(line) if options.json else table_row(line), flush=True)
    if not options.list and statuses <= {"skipped"}:
        print("peers.py: no case could run", file=sys.stderr)
        return 1
    return int("failed" in statuses)


if __name__ == "__main__":
    sys.exit(main())
