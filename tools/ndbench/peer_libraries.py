"""PyTorch, CuPy, JAX and NumPy behind one interface, for peers.py."""

from __future__ import annotations

import functools
import importlib
import os
import statistics
from collections.abc import Callable
from typing import Any

import peer_openblas

Array = Any
Line = dict[str, Any]
Function = Callable[..., Array]

DTYPES = {"f32": "float32", "f64": "float64", "bf16": "bfloat16", "c64": "complex64"}
LARGEST_SMALL_ORDER = 32  # cuSOLVER's batched Jacobi methods end here


class Unavailable(Exception):
    """The library, its device or a feature of it is missing."""


class NumPy:
    """The operations that cases need. The other peers override what they spell differently."""

    def __init__(self) -> None:
        self.xp: Any = importlib.import_module("numpy")

    def upload(self, host: Array) -> Array:
        return self.xp.asarray(host)

    def routine(self, op: str) -> Function | None:
        """An operation of the grid, or None if the library has none that takes batches."""
        if op == "svd":
            return functools.partial(self.xp.linalg.svd, full_matrices=False)
        if op == "expm":
            return self.exponential()
        return None if op == "lstsq" else getattr(self.xp if op == "matmul" else self.xp.linalg, op)

    def exponential(self) -> Function | None:
        return None

    def loops(self, op: str, n: int) -> bool:
        """Whether the library spends its time on one matrix of a batch after another."""
        return True

    def compile_for(self, function: Function, inputs: tuple[Array, ...]) -> Function:
        """Compiles now, for the shapes and dtypes of these host arrays. Any thread may call it."""
        return function

    def random(self, shape: tuple[int, ...], dtype: str) -> Array:
        if dtype == "bf16":
            raise Unavailable("no bf16")
        return self.xp.random.uniform(-1, 1, shape).astype(DTYPES[dtype])

    def compile(self, function: Function) -> Function:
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

    def loops(self, op: str, n: int) -> bool:
        return op in (("qr", "eig") if n <= LARGEST_SMALL_ORDER else ("svd", "eig"))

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
    device = "cuda"

    def __init__(self) -> None:
        self.xp = importlib.import_module("torch")
        if self.device == "cuda" and not self.xp.cuda.is_available():
            raise Unavailable("no GPU")

    def upload(self, host: Array) -> Array:
        return self.xp.from_numpy(host).to(self.device)

    def routine(self, op: str) -> Function | None:
        """On a GPU its lstsq is QR, which assumes full rank."""
        return self.xp.linalg.lstsq if op == "lstsq" else super().routine(op)

    def exponential(self) -> Function | None:
        function: Function = self.xp.linalg.matrix_exp
        return function

    def loops(self, op: str, n: int) -> bool:
        return op in (("qr", "eig") if n <= LARGEST_SMALL_ORDER else ("eigh", "svd", "eig"))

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


class TorchOnCpu(Torch):
    device = "cpu"

    def loops(self, op: str, n: int) -> bool:
        return op in ("qr", "eigh", "svd", "lstsq")

    def wait(self, result: Array) -> None:
        pass


class Jax(NumPy):
    platform = "gpu"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax: Any = importlib.import_module("jax")
        self.xp = importlib.import_module("jax.numpy")
        if self.platform == "gpu" and self.jax.default_backend() != "gpu":
            raise Unavailable("no GPU")
        self.placement = self.jax.sharding.SingleDeviceSharding(self.jax.devices(self.platform)[0])
        self.jax.config.update("jax_enable_x64", True)
        # JAX alone would multiply f32 in TF32.
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.seed = 0

    def upload(self, host: Array) -> Array:
        return self.jax.device_put(host, self.placement)

    def exponential(self) -> Function | None:
        function: Function = importlib.import_module("jax.scipy.linalg").expm
        return function

    def loops(self, op: str, n: int) -> bool:
        return op == "eig" or (op == "svd" and n > LARGEST_SMALL_ORDER)

    def compile_for(self, function: Function, inputs: tuple[Array, ...]) -> Function:
        """Calls go through the jitted function, which then finds the code in its cache."""
        jitted = self.jax.jit(function)
        struct = functools.partial(self.jax.ShapeDtypeStruct, sharding=self.placement)
        jitted.lower(*(struct(x.shape, x.dtype) for x in inputs)).compile()
        compiled: Function = jitted
        return compiled

    def random(self, shape: tuple[int, ...], dtype: str) -> Array:
        self.seed += 1
        key = self.jax.random.key(self.seed)
        return self.jax.random.uniform(key, shape, getattr(self.xp, DTYPES[dtype]), -1, 1)

    def compile(self, function: Function) -> Function:
        compiled: Function = self.jax.jit(function)
        return compiled

    def wait(self, result: Array) -> None:
        self.jax.block_until_ready(result)


class JaxOnCpu(Jax):
    platform = "cpu"

    def loops(self, op: str, n: int) -> bool:
        return False  # it shares a large batch among threads


PEERS: dict[str, type[NumPy]] = {
    "torch": Torch,
    "cupy": CuPy,
    "jax": Jax,
    "torch-cpu": TorchOnCpu,
    "jax-cpu": JaxOnCpu,
    "numpy": NumPy,
}
GPU = ("torch", "cupy", "jax")
CPU = ("torch-cpu", "jax-cpu", "numpy")
ON_OPENBLAS = ("jax-cpu", "numpy")  # JAX calls SciPy's LAPACK


@functools.cache
def load(name: str) -> NumPy:
    if name in ON_OPENBLAS:
        peer_openblas.choose_kernels()
    return PEERS[name]()


def outcome(name: str, measure: Callable[[NumPy], Line]) -> Line:
    """What `measure` finds on a peer, or why it could not."""
    try:
        line = {"status": "ok", **measure(load(name))}
    except (ImportError, Unavailable) as error:
        return {"status": "skipped", "reason": str(error)}
    except Exception as error:  # noqa: BLE001 - each library has its own, and the rest must run
        return {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
    if name in ON_OPENBLAS and (kernels := peer_openblas.choose_kernels()):
        line["blas_kernels"] = kernels
    return line


def summary(samples: list[float], scale: float) -> Line:
    """The median times `scale`, and the interquartile range over the median."""
    ordered, quarter = sorted(samples), len(samples) // 4
    median = statistics.median(ordered)
    spread = (ordered[-1 - quarter] - ordered[quarter]) / median
    return {"seconds": median * scale, "spread": spread, "samples": len(samples)}
