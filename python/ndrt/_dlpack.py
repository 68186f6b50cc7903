"""Sharing memory with other libraries through DLPack."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from ndrt import _core
from ndrt._core import Array, Device
from ndrt._libraries import CPU, CUDA, CUDA_HOST, NUMPY, ON_GPU, Library, lasting_stream, library_of

_VERSION = (1, 0)
_BLOCKING, _STREAM, _STREAM_ONCE, _NO_HANDOFF = range(4)  # nd_handoff


@contextlib.contextmanager
def _refusals_as_buffer_errors() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise BufferError(str(error)) from None


def _handoff(stream: int | None, device_type: int, device_id: int) -> tuple[int, int, object]:
    """How to hand an array to a consumer's stream: the handoff, the stream and its owner."""
    if device_type != CUDA:
        if stream is not None and device_type == CPU and stream != -1:
            raise ValueError("an array on the CPU takes no stream")
        return _BLOCKING, 0, None
    if stream == -1:
        return _NO_HANDOFF, 0, None
    if stream is not None and stream < 0:
        raise ValueError(f"{stream} is no CUDA stream")
    number = stream or 1
    lasting = lasting_stream(number, device_id)
    return (_STREAM, *lasting) if lasting else (_STREAM_ONCE, number, None)


def _is_asked_by_pytorch() -> bool:
    """It aborts the process on a negative stride, and DLPack does not say who the consumer is."""
    consumer = sys._getframe(1).f_back
    return consumer is not None and consumer.f_globals.get("__name__") == "torch.utils.dlpack"


def to_dlpack(
    x: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """Array.__dlpack__."""
    own = x.__dlpack_device__()
    wanted = own if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
    moves = wanted != own and (own[0], wanted[0]) != (CUDA_HOST, CPU)
    if moves and wanted[0] != CPU:
        raise BufferError(f"the array is on DLPack's device {own}, and cannot go to {wanted}")
    if moves and copy is False:
        raise BufferError("the array cannot go to the CPU without a copy")
    copied = bool(copy) or moves
    if not copied and min(x.strides, default=0) < 0 and _is_asked_by_pytorch():
        raise BufferError("PyTorch has no negative strides: pass it ndrt.asarray(x, copy=True)")
    versioned = max_version is not None and max_version[0] >= _VERSION[0]
    with _refusals_as_buffer_errors():
        source = _core.copy(x) if copied else x
        return _core.to_dlpack(source, wanted[0], *_handoff(stream, *wanted), versioned, copied)


def wrap(x: Any, library: Library, device: tuple[int, int], runtime: object) -> Array:
    """An array on x's memory, whose work is ordered on the library's current stream."""
    stream = library.current_stream(device[1]) if device[0] in ON_GPU else None
    asked = {"stream": stream.number} if stream else {}
    try:
        capsule = x.__dlpack__(max_version=_VERSION, **asked)
    except TypeError:  # the producer is from before DLPack 1.0
        capsule = x.__dlpack__(**asked)
    handover = (_STREAM, *stream) if stream else (_BLOCKING, 0, None)
    return _core.from_dlpack(runtime, capsule, *handover, library.is_immutable)


def _share(x: Any, copy: bool | None) -> Array:
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"{type(x).__name__} has no __dlpack__; ndrt.asarray can copy it")
    library = library_of(x)
    if library is NUMPY and not isinstance(x, NUMPY.module.ndarray):
        library = Library(None, type(x).__name__)
    ready = library.prepare(x)
    if copy is False and library.needs_copy(x):
        raise BufferError("DLPack cannot describe the array without a copy")
    device = library.device(ready)
    with _refusals_as_buffer_errors():
        return wrap(ready, library, device, None)


def from_dlpack(x: object, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    """An ndrt array on the memory of another library's array, so that each sees the other's writes.

    On a GPU, ndrt's work on it is ordered on the stream that is that library's current one now.
    `copy=True` gives an array of ndrt's own instead, as does another `device` than x's.
    """
    shared = x if isinstance(x, Array) else _share(x, copy)
    moves = device is not None and device != shared.device
    if moves and copy is False:
        raise BufferError(f"the array cannot go to {device} without a copy")
    if device is not None and moves:
        return shared.to_device(device)
    return _core.copy(shared) if copy else shared
