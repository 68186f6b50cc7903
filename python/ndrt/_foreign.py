"""Calling a function of ndrt's arrays on another library's, for the cases that _core.apply leaves."""

import functools
from collections.abc import Callable
from typing import Any

from ndrt import _core, _runtime, _sharing
from ndrt._dlpack import wrap
from ndrt._libraries import ON_GPU, ON_HOST, Library, PyTorch, library_of


def _describe(device: tuple[int, int]) -> str:
    kind, number = device
    if kind in ON_GPU:
        return f"GPU {number}"
    return "the CPU" if kind in ON_HOST else f"DLPack's device {device}"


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
                f"the arrays are on different devices: {_describe(first)} and {_describe(other)}"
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
    runtime = _runtime.runtime_for(*device)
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
    has_made_room = False
    while True:
        close_count = _runtime.close_count
        try:
            return _apply(function, operands, options, check)
        except MemoryError:
            if has_made_room:
                raise
        except RuntimeError:
            if close_count == _runtime.close_count:
                raise
            continue  # another thread has closed the runtime, which holds none of the operands
        # The other library's allocator, or a vendor's, cannot ask for these.
        _sharing.empty_other_caches()
        _runtime.trim_all()
        has_made_room = True
