"""The array API standard's inspection namespace."""

from __future__ import annotations

from ndrt import _control, _core
from ndrt._core import Device, DType
from ndrt._dtypes import isdtype

__all__ = ["__array_namespace_info__"]

# The standard allows no others in the answer, so float16 and bfloat16 are left out.
STANDARD_DTYPES = (
    *(_core.bool_, _core.int8, _core.int16, _core.int32, _core.int64),
    *(_core.uint8, _core.uint16, _core.uint32, _core.uint64),
    *(_core.float32, _core.float64, _core.complex64, _core.complex128),
)


class Info:
    """What the namespace can do. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, bool | int]:
        """Which of the standard's optional features there are."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _core.MAX_RANK,
        }

    def default_device(self) -> Device:
        """Where an array is made when no device is given."""
        return Device(0)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        """The dtypes of arrays that are made from Python's numbers, and of indices."""
        return {
            "real floating": _core.float64,
            "complex floating": _core.complex128,
            "integral": _core.int64,
            "indexing": _core.int64,
        }

    def devices(self) -> tuple[Device, ...]:
        """The devices of the current runtime."""
        return _control.devices()

    def dtypes(
        self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes by name: all of them, or those of a kind as in `isdtype`."""
        return {each.name: each for each in STANDARD_DTYPES if kind is None or isdtype(each, kind)}


def __array_namespace_info__() -> Info:
    """An object that tells the namespace's capabilities, devices and dtypes."""
    return Info()
