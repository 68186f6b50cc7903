"""Sharing a GPU with PyTorch and CuPy, which cache device memory as ndrt does."""

import contextlib
import sys
from collections.abc import Sequence

from ndrt import _core
from ndrt._libraries import CPU

_LIBRARIES = ("torch", "cupy")
_CACHED_FRACTION = 1 / 8  # of memory.device_limit
_ROOM_TO_START = 1 << 30

_not_yet_sharing: list[object] = []


def _torch_has_cache() -> bool:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return bool(cuda and cuda.is_initialized() and not cuda.is_current_stream_capturing())


def empty_other_caches() -> None:
    """The runtime calls this before it spills or runs out of device memory."""
    if _torch_has_cache():
        sys.modules["torch"].cuda.empty_cache()
    if pool_of := getattr(sys.modules.get("cupy"), "get_default_memory_pool", None):
        pool_of().free_all_blocks()


def before_open() -> None:
    """A GPU that a cache has filled would be passed over."""
    if _torch_has_cache() and sys.modules["torch"].cuda.mem_get_info()[0] < _ROOM_TO_START:
        empty_other_caches()


def _share_all() -> None:
    while _not_yet_sharing:
        with contextlib.suppress(RuntimeError):  # it has closed
            _core.share_memory(_not_yet_sharing.pop(), _CACHED_FRACTION)


class _ImportWatcher:
    """Finds no module, but so learns of an import before the library can want memory."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None, /) -> None:
        if name in _LIBRARIES:
            _share_all()


def after_open(runtime: object) -> None:
    """Has a new runtime share its devices from when another library is imported."""
    if _core.dlpack_find_device(runtime, CPU, 0) is not None:
        return  # it works on the CPU
    _not_yet_sharing.append(runtime)
    if any(name in sys.modules for name in _LIBRARIES):
        _share_all()
    elif _ImportWatcher not in sys.meta_path:
        sys.meta_path.insert(0, _ImportWatcher)


def after_close(runtime: object) -> None:
    with contextlib.suppress(ValueError):
        _not_yet_sharing.remove(runtime)
