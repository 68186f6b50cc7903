"""The runtime: its configuration, devices, counters, traces and recordings."""

import atexit
import contextlib
import math
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, Self

from ndrt import _core, _sharing
from ndrt._core import Array, Device, Recording
from ndrt._installation import share_cuda_libraries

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


def _update_current() -> None:
    current = _entered[-1] if _entered else _default
    _core.use(current._capsule if current else None)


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
        for runtime in _open[::-1]:
            _core.use(runtime._capsule)
            options = config()
            _update_current()
            if options["trace.file"] or options["trace.summary"]:
                runtime._close(_EXIT_WAIT_SECONDS)


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    _open.clear()  # they are the parent's to close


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


def config() -> dict[str, bool | int | str]:
    """The value in force of every option, by "section.key", in a form that `Runtime` takes."""
    return {f"{section}.{name}": value for section, name, value in _core.options()}


def devices() -> tuple[Device, ...]:
    """The devices that the runtime may use. New arrays go to the first."""
    return tuple(map(Device, range(_core.device_count())))


def properties() -> dict[str, Any]:
    """What `ndprobe --json` prints: the back end, its providers, the devices and their memory."""
    found: dict[str, Any] = {}
    for group, index, key, value in _core.properties():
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
    """Everything that the runtime has counted, such as "kernels.launched"."""
    return {key: value for _, _, key, value in _core.counters()}


def memory_counters(device: Device | None = None) -> dict[str, int]:
    """A device's live, cached and reserved bytes, their peaks and limit, and the cache's hits."""
    return _core.memory_get_counters(device)


def trim() -> None:
    """Waits for submitted work, then gives all cached memory back, on the host and every device."""
    _core.memory_purge()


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
