"""Discrete Fourier transforms of any length: the array API standard's fft extension.

Single-precision and half inputs give single-precision results, and all others double. A length `n`,
or lengths `s`, cut the input short or pad it with zeros. `norm` names the direction that divides by
the number of points; with "ortho", both divide by its square root.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, Protocol, TypeAlias

from ndrt import _core
from ndrt._conversion import astype
from ndrt._core import Array, Device, DType
from ndrt._families import Axes, published

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

_Norm: TypeAlias = Literal["backward", "ortho", "forward"]
_Integers: TypeAlias = Sequence[int] | None
_NORMS = {"backward": _core.FFT_BACKWARD, "ortho": _core.FFT_ORTHO, "forward": _core.FFT_FORWARD}


class _AlongAxis(Protocol):
    def __call__(
        self, x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
    ) -> Array: ...


class _OverAxes(Protocol):
    def __call__(
        self, x: Array, /, *, s: _Integers = None, axes: _Integers = None, norm: _Norm = "backward"
    ) -> Array: ...


def _norm_code(name: str, norm: _Norm) -> int:
    if norm not in _NORMS:
        raise ValueError(f"{name}: norm is {norm!r}, and must be one of {list(_NORMS)}")
    return _NORMS[norm]


def _along_axis(name: str, call: Callable[[Array, int, int, int], Array], doc: str) -> _AlongAxis:
    def transform(
        x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
    ) -> Array:
        if n is None:
            n = _core.FFT_OWN_LENGTH
        elif n < 1:
            raise ValueError(f"{name}: n is {n}, and must be at least 1")
        return call(x, n, axis, _norm_code(name, norm))

    return published(transform, name, doc, __name__)


def _over_axes(
    name: str, call: Callable[[Array, _Integers, _Integers, int], Array], doc: str
) -> _OverAxes:
    def transform(
        x: Array, /, *, s: _Integers = None, axes: _Integers = None, norm: _Norm = "backward"
    ) -> Array:
        if axes is None and s is not None:
            axes = range(-len(s), 0)
        return call(x, axes, s, _norm_code(name, norm))

    return published(transform, name, doc, __name__)


fft = _along_axis("fft", _core.fft_ex, "The discrete Fourier transform along one axis.")
ifft = _along_axis("ifft", _core.ifft_ex, "The inverse of `fft`.")
rfft = _along_axis("rfft", _core.rfft_ex, "The first n // 2 + 1 terms of `fft` of a real array.")
irfft = _along_axis("irfft", _core.irfft_ex, "The inverse of `rfft`. m terms imply n = 2 (m - 1).")
hfft = _along_axis("hfft", _core.hfft_ex, "The real spectrum from half of a Hermitian signal.")
ihfft = _along_axis("ihfft", _core.ihfft_ex, "The inverse of `hfft`.")
fftn = _over_axes("fftn", _core.fftn_ex, "The transform over several axes, by default all.")
ifftn = _over_axes("ifftn", _core.ifftn_ex, "The inverse of `fftn`.")
rfftn = _over_axes(
    "rfftn", _core.rfftn_ex, "`fftn` of a real array, with the last of `axes` halved."
)
irfftn = _over_axes("irfftn", _core.irfftn_ex, "The inverse of `rfftn`.")


def _frequencies(exact: Array, dtype: DType | None, device: Device | None) -> Array:
    if dtype is not None and not _core.isdtype(dtype, _core.DTYPES_FLOAT):
        raise TypeError(f"frequencies need a float dtype, not {dtype}")
    return astype(exact, dtype or exact.dtype, copy=False, device=device)


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None
) -> Array:
    """The frequencies of the terms of `fft`, for n points that are d apart."""
    return _frequencies(_core.fftfreq(n, d), dtype, device)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None
) -> Array:
    """The frequencies of the terms of `rfft`, for n points that are d apart."""
    return _frequencies(_core.rfftfreq(n, d), dtype, device)


def fftshift(x: Array, /, *, axes: Axes | None = None) -> Array:
    """Moves the term of frequency 0 to the middle of the given axes, or of all."""
    return _core.fftshift_ex(x, axes)


def ifftshift(x: Array, /, *, axes: Axes | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _core.ifftshift_ex(x, axes)
