"""Opening and closing runtimes, and the choice of one for a call."""

import atexit
import contextlib
import math
import os
import threading
from collections.abc import Mapping
from typing import Self, TypeGuard

from ndrt import _core, _sharing
from ndrt._installation import share_cuda_libraries
from ndrt._libraries import ON_GPU, ON_HOST

__all__ = ["Runtime", "configure"]

Path = str | os.PathLike[str]
_Options = Mapping[str, object]

_EXIT_WAIT_SECONDS = 2.0  # for daemon threads that are inside a call

_lock = threading.RLock()
_open: list["Runtime"] = []
_entered: list["Runtime"] = []
_default: "Runtime | None" = None
close_count = 0

# Runtimes for other libraries' arrays that lie where the current one cannot work, by the innermost
# entered runtime, with which they close, and by back end. None stands for one that would not open.
_helpers: dict["Runtime | None", dict[str, "Runtime | None"]] = {}


def _as_override(key: str, value: object) -> bytes:
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return os.fsencode(f"{key}={str(value).lower() if isinstance(value, bool) else value}")


class Runtime:
    """A runtime with a configuration, memory and counters of its own.

    `options` maps "section.key" to a value, and beats the environment, `text` and `file`, which
    are in INI form. With neither of those two, the file is $ND_CONFIG.

    Inside a `with` block it is the current runtime of every thread, and so makes all new arrays.
    The end of the block closes it, after which its arrays cannot be read.
    """

    def __init__(
        self, options: _Options | None = None, *, file: Path | None = None, text: str | None = None
    ) -> None:
        overrides = tuple(_as_override(*option) for option in (options or {}).items())
        path = None if file is None else os.fsencode(file)
        share_cuda_libraries()
        _sharing.before_open()
        self._capsule = _core.open(path, text, overrides)
        _sharing.after_open(self._capsule)
        _open.append(self)

    def __repr__(self) -> str:
        return f"<ndrt.Runtime, {'open' if self in _open else 'closed'}>"

    def __enter__(self) -> Self:
        with _lock:
            if self not in _open:
                raise RuntimeError("the runtime is closed")
            _entered.append(self)
            _update_current()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Waits for submitted work, finishes any trace, and gives the runtime's memory back."""
        self._close(math.inf)

    def _close(self, timeout: float) -> None:
        global _default, close_count
        with _lock:
            if self not in _open:
                return
            close_count += 1
            _open.remove(self)
            _entered[:] = [each for each in _entered if each is not self]
            if _default is self:
                _default = None
            _update_current()
        try:
            _core.close(self._capsule, timeout)
        except BaseException:
            _open.append(self)
            raise
        _sharing.after_close(self._capsule)
        for helper in filter(None, _helpers.pop(self, {}).values()):
            helper._close(timeout)


def _current() -> Runtime | None:
    return _entered[-1] if _entered else _default


def _update_current() -> None:
    current = _current()
    _core.use(current._capsule if current else None)


def _current_helpers() -> dict[str, Runtime | None]:
    return _helpers.setdefault(_entered[-1] if _entered else None, {})


def _open_helper(backend: str) -> Runtime | None:
    """It is configured as the current runtime is, and so traces and keeps to the same limits."""
    options: dict[str, object] = dict(options_of(None)) if _current() in _open else {}
    options["runtime.backend"] = backend
    if backend == "cpu":
        return Runtime(options)
    try:
        return Runtime(options | {"cuda.devices": "all", "cuda.memory": "mirrored"})
    except RuntimeError:
        return None


def _serves(runtime: Runtime | None, device: tuple[int, int]) -> TypeGuard[Runtime]:
    if runtime is None or runtime not in _open:
        return False
    return _core.dlpack_find_device(runtime._capsule, *device) is not None


def runtime_for(device_type: int, device_id: int) -> object:
    """The capsule of a runtime that works on a DLPack device's memory where it lies, or None.

    The default runtime is opened only for a GPU, since opening it starts CUDA.
    """
    device = (device_type, device_id)
    with _lock:
        if device_type not in ON_HOST and not _current():
            open_default()
        runtime = _current()
        if not _serves(runtime, device) and device_type in ON_HOST + ON_GPU:
            helpers, backend = _current_helpers(), "cpu" if device_type in ON_HOST else "cuda"
            if backend not in helpers or helpers[backend] not in (None, *_open):
                helpers[backend] = _open_helper(backend)
            runtime = helpers[backend]
        return runtime._capsule if _serves(runtime, device) else None


def open_default() -> object:
    """The binding calls this when it needs a runtime and none is current."""
    with _lock:
        return (_default or _replace_default(Runtime()))._capsule


def _replace_default(runtime: Runtime) -> Runtime:
    global _default
    _default = runtime
    _update_current()
    return runtime


@atexit.register
def _finish_traces() -> None:
    """Other runtimes stay open, so that exit waits for no work and later handlers can use them."""
    with _lock, contextlib.suppress(TimeoutError):
        for runtime in _open[::-1]:  # a helper comes before the runtime that would close it
            options = options_of(runtime._capsule)
            if options["trace.file"] or options["trace.summary"]:
                runtime._close(_EXIT_WAIT_SECONDS)


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    _open.clear()  # they are the parent's to close
    _helpers.clear()


os.register_at_fork(after_in_child=_after_fork)


def configure(
    options: _Options | None = None, *, file: Path | None = None, text: str | None = None
) -> None:
    """Opens the default runtime with these settings, which are those of `Runtime`.

    Call it before anything else that uses ndrt. Otherwise the first use opens the default runtime
    from $ND_CONFIG and the environment.

    >>> ndrt.configure({"runtime.backend": "cpu", "memory.host_limit": "2GiB"})
    """
    with _lock:
        if _default in _open:
            raise RuntimeError(
                "the default runtime is already open: call ndrt.configure before any other use "
                "of ndrt, or use `with ndrt.Runtime(...)`"
            )
        _replace_default(Runtime(options, file=file, text=text))


def options_of(capsule: object) -> dict[str, bool | int | str]:
    """Here and in the binding, None stands for the current runtime."""
    return {f"{section}.{name}": value for section, name, value in _core.options(capsule)}


def in_use() -> list[object]:
    """The capsules of the current runtime and its helpers. If there are none, of the default one."""
    helpers = [each._capsule for each in [*_current_helpers().values()] if each and each in _open]
    return helpers if helpers and _current() not in _open else [None, *helpers]


def trim_all() -> None:
    for runtime in _open[:]:
        try:
            _core.trim(runtime._capsule)
        except RuntimeError:
            if runtime in _open:  # or else another thread has just closed it
                raise
