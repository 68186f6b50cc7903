"""Calling a function of ndrt's arrays on another library's, for the cases that _core.apply leaves."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from ndrt import _core, _runtime, _sharing
from ndrt._dlpack import wrap
from ndrt._libraries import CPU, CUDA_HOST, ON_GPU, Library, PyTorch, library_of

# By back end, for arrays that the current runtime cannot work on where they lie.
_own_runtimes: dict[str, _runtime.Runtime | None] = {}


def _current_runtime() -> _runtime.Runtime | None:
    current = _runtime._entered[-1] if _runtime._entered else _runtime._default
    return current if current in _runtime._open else None


def _own_runtime(backend: str) -> _runtime.Runtime | None:
    runtime = _own_runtimes.get(backend)
    if runtime in _runtime._open or (runtime is None and backend in _own_runtimes):
        return runtime
    options: dict[str, object] = {"runtime.backend": backend}
    if _current_runtime():
        options |= {k: v for k, v in _runtime.config().items() if k.startswith(f"{backend}.") and v}
    if backend == "cuda":
        options |= {"cuda.devices": "all", "cuda.memory": "mirrored"}
    try:
        runtime = _runtime.Runtime(options)
    except RuntimeError:
        if backend == "cpu":
            raise
        runtime = None
    _own_runtimes[backend] = runtime
    return runtime


def runtime_for(device_type: int, device_id: int) -> object:
    """The capsule of a runtime that works on a DLPack device's memory where it lies, or None.

    The default runtime is opened only for a GPU, since opening it starts CUDA.
    """
    on_host = device_type in (CPU, CUDA_HOST)
    if not on_host and not _current_runtime():
        _runtime.open_default()
    current = _current_runtime()
    if current and _core.dlpack_find_device(current._capsule, device_type, device_id) is not None:
        return current._capsule
    if not on_host and device_type not in ON_GPU:
        return None
    with _runtime._lock:
        own = _own_runtime("cpu" if on_host else "cuda")
    if own is None or _core.dlpack_find_device(own._capsule, device_type, device_id) is None:
        return None
    return own._capsule


def _describe(device: tuple[int, int]) -> str:
    kind, number = device
    if kind in ON_GPU:
        return f"GPU {number}"
    return "the CPU" if kind in (CPU, CUDA_HOST) else f"DLPack's device {device}"


def _common_library(operands: tuple[Any, ...]) -> Library:
    first, *others = map(library_of, operands)
    for other in others:
        if other is not first:
            raise TypeError(
                f"the arrays must be of one library, but one is {first.name}'s and another is "
                f"{other.name}'s (lists count as NumPy's)"
            )
    return first


def _common_device(devices: list[tuple[int, int]]) -> tuple[int, int]:
    first = devices[0]
    for other in devices:
        if other != first and _describe(other) != _describe(first):
            raise ValueError(
                f"the tensors are on different devices: {_describe(first)} and {_describe(other)}"
            )
    return first


def _apply(
    function: Callable[..., Any], operands: tuple[Any, ...], options: tuple[Any, ...], check: bool
) -> Any:
    library = _common_library(operands)
    ready = tuple(map(library.prepare, operands))
    device = _common_device([library.device(x) for x in ready])
    if isinstance(library, PyTorch):
        results = _core.apply_to_tensors(function, ready, options, check)
        if results is not NotImplemented:
            return results
    runtime = runtime_for(*device)
    if runtime is None:
        raise RuntimeError(f"ndrt cannot use {_describe(device)}; `ndprobe plugins` may say why")
    arrays = tuple(wrap(x, library, device, runtime) for x in ready)
    results = _core.apply_and_wait(function, arrays, options, check)
    take = functools.partial(library.take, like=operands[-1])
    return tuple(map(take, results)) if isinstance(results, tuple) else take(results)


def apply(
    function: Callable[..., Any], operands: tuple[Any, ...], options: tuple[Any, ...], check: bool
) -> Any:
    """function(*operands, *options), with the results as arrays of the operands' library."""
    with contextlib.suppress(MemoryError):
        return _apply(function, operands, options, check)
    # The other library's allocator, or a vendor's, cannot ask for these.
    _sharing.empty_other_caches()
    if _current_runtime():
        _runtime.trim()
    return _apply(function, operands, options, check)
