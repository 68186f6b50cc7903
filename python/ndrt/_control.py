"""The current runtime's reports, waits, files and recordings."""

from collections.abc import Callable
from typing import Any

from ndrt import _core, _runtime
from ndrt._core import Array, Device, Recording
from ndrt._runtime import Path

__all__ = [
    "Recording",
    "check",
    "clear_failure",
    "config",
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


def config() -> dict[str, bool | int | str]:
    """The value in force of every option, by "section.key", in a form that `Runtime` takes."""
    return _runtime.options_of(None)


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
    for capsule in _runtime.in_use():
        for _, _, key, value in _core.counters(capsule):
            totals[key] = totals.get(key, 0) + value
    return totals


def memory_counters(device: Device | None = None) -> dict[str, int]:
    """A device's live, cached and reserved bytes, their peaks and limit, and the cache's hits."""
    return _core.memory_get_counters(device)


def trim() -> None:
    """Waits for submitted work, then gives back what any runtime caches, on the host or a device."""
    _runtime.trim_all()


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


def load(path: Path, /) -> Array:
    """Reads a .npy, Matrix Market or CSV file, or a member of an archive as "FILE.npz:NAME"."""
    return _core.load(path)


def save(path: Path, x: Array, /) -> None:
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
