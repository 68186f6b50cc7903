"""The runtime: its configuration, devices, counters, traces and recordings."""

import atexit
import contextlib
import math
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeGuard

from ndrt import _core, _sharing
from ndrt._core import Array, Device, Recording
from ndrt._installation import share_cuda_libraries
from ndrt._libraries import ON_GPU, ON_HOST

__all__ = [
    "Recording",
    "Runtime",
    "check",
    "clear_failure",
    "config",
    "configure",
    "counters",
    "devices",
    "evaluate",
    "load",
    "memory_counters",
    "properties",
    "record",
    "save",
    "sync",
    "trim",
    "warm_up",
]

_Path = str | os.PathLike[str]
_Options = Mapping[str, object]

_EXIT_WAIT_SECONDS = 2.0  # for daemon threads that are inside a call

_lock = threading.RLock()
_open: list["Runtime"] = []
_entered: list["Runtime"] = []
_default: "Runtime | None" = None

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
        self, options: _Options | None = None, *, file: _Path | None = None, text: str | None = None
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
        global _default
        with _lock:
            if self not in _open:
                return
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
    options: dict[str, object] = dict(config()) if _current() in _open else {}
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
            options = _config_of(runtime._capsule)
            if options["trace.file"] or options["trace.summary"]:
                runtime._close(_EXIT_WAIT_SECONDS)


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    _open.clear()  # they are the parent's to close
    _helpers.clear()


os.register_at_fork(after_in_child=_after_fork)


def configure(
    options: _Options | None = None, *, file: _Path | None = None, text: str | None = None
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


def _config_of(capsule: object) -> dict[str, bool | int | str]:
    return {f"{section}.{name}": value for section, name, value in _core.options(capsule)}


def config() -> dict[str, bool | int | str]:
    """The value in force of every option, by "section.key", in a form that `Runtime` takes."""
    return _config_of(None)


def devices() -> tuple[Device, ...]:
    """The devices that the runtime may use. New arrays go to the first."""
    return tuple(map(Device, range(_core.device_count())))


def properties() -> dict[str, Any]:
    """What `ndprobe --json` prints: the back end, its providers, the devices and their memory."""
    found: dict[str, Any] = {}
    for group, index, key, value in _core.properties(None):
        if group is None:
            found[key] = value
        elif index < 0:
            found.setdefault(group, {})[key] = value
        else:
            items = found.setdefault(group, [])
            items += [{} for _ in range(len(items), index + 1)]
            items[index][key] = value
    return found


def counters() -> dict[str, int]:
    """Everything that has been counted, such as "kernels.launched", on any library's arrays."""
    totals: dict[str, int] = {}
    helpers = [each._capsule for each in [*_current_helpers().values()] if each and each in _open]
    for capsule in helpers if helpers and _current() not in _open else [None, *helpers]:
        for _, _, key, value in _core.counters(capsule):
            totals[key] = totals.get(key, 0) + value
    return totals


def memory_counters(device: Device | None = None) -> dict[str, int]:
    """A device's live, cached and reserved bytes, their peaks and limit, and the cache's hits."""
    return _core.memory_get_counters(device)


def trim() -> None:
    """Waits for submitted work, then gives back what any runtime caches, on the host or a device."""
    for runtime in _open[:]:
        try:
            _core.trim(runtime._capsule)
        except RuntimeError:
            if runtime in _open:  # or else another thread has just closed it
                raise


def sync() -> None:
    """Waits for all submitted work. It computes no result that nothing has asked for."""
    _core.sync()


def warm_up() -> None:
    """Loads the vendor's libraries and the first kernels now, instead of on first use."""
    _core.warm_up()


def evaluate(*arrays: Array) -> None:
    """Submits the arrays' pending work, without waiting for it."""
    for x in arrays:
        _core.eval(x)


def check(x: Array, /) -> None:
    """Waits for the array, and raises any late failure of it, such as a singular matrix."""
    _core.check(x)


def clear_failure(x: Array, /) -> None:
    """Forgets the array's late failure, so that the good matrices of a batch can be read."""
    _core.clear_failure(x)


def load(path: _Path, /) -> Array:
    """Reads a .npy, Matrix Market or CSV file, or a member of an archive as "FILE.npz:NAME"."""
    return _core.load(path)


def save(path: _Path, x: Array, /) -> None:
    """Writes the format that the name says: .npz, .mtx, .csv, .tsv, or else .npy."""
    _core.save(x, path)


def record(function: Callable[..., object], /, *args: object, **kwargs: object) -> Recording:
    """Calls the function once, and records its operations so that they can be replayed.

    A replay runs no Python. It works on the same arrays, so write new inputs into them first.
    The function may not read an array, or copy one in from the host.

    >>> recording = ndrt.record(lambda: ndrt.tanh(w @ x))
    >>> x[...] = new_input
    >>> y = recording.replay()
    """
    return _core.record(lambda: function(*args, **kwargs))
