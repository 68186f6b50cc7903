"""Reductions and scans. `axis` is one axis, several, or None for all of them."""

from __future__ import annotations

from ndrt import _core
from ndrt._core import Array, DType
from ndrt._families import Axes, reduction
from ndrt._numpy import check_cast

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "softmax",
    "std",
    "sum",
    "var",
]

all = reduction("all", _core.all_ex, "Whether no element is 0.")
any = reduction("any", _core.any_ex, "Whether some element is not 0.")
argmax = reduction("argmax", _core.argmax_ex, "The index of the first NaN or largest element.")
argmin = reduction("argmin", _core.argmin_ex, "The index of the first NaN or smallest element.")
count_nonzero = reduction("count_nonzero", _core.count_nonzero_ex, "How many elements are not 0.")
logsumexp = reduction("logsumexp", _core.logsumexp_ex, "log(sum(exp(x))), with no overflow.")
max = reduction("max", _core.max_ex, "The largest element, or NaN if there is one.")
mean = reduction("mean", _core.mean_ex, "The arithmetic mean, which is float64 for integers.")
min = reduction("min", _core.min_ex, "The smallest element, or NaN if there is one.")


def sum(
    x: Array, /, *, axis: Axes | None = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The sum, after a cast to `dtype`. By default, integers are summed in 64 bits."""
    if dtype is not None:
        check_cast("sum", x, dtype)
    return _core.sum_as(x, axis, keepdims, dtype)


def prod(
    x: Array, /, *, axis: Axes | None = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The product, after a cast to `dtype`. By default, integers are multiplied in 64 bits."""
    if dtype is not None:
        check_cast("prod", x, dtype)
    return _core.prod_as(x, axis, keepdims, dtype)


def var(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance, whose divisor is the number of elements less `correction`."""
    return _core.var_ex(x, axis, keepdims, correction)


def std(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The standard deviation, which is the square root of `var`."""
    return _core.std_ex(x, axis, keepdims, correction)


def softmax(x: Array, /, *, axis: Axes | None = None) -> Array:
    """exp(x) / sum(exp(x)), with no overflow. As in SciPy, the default is over all axes."""
    return _core.softmax_ex(x, axis)


def line_of(name: str, x: Array, axis: int | None, dtype: DType | None) -> tuple[Array, int]:
    """Checks a scan's arguments, and gives the array and the axis that it runs along."""
    if dtype is not None:
        check_cast(name, x, dtype)
    if axis is not None:
        return x, axis
    if x.ndim > 1:
        raise ValueError(f"{name}: shape {x.shape} has several axes, so one must be given")
    return (x if x.ndim else x[None]), 0


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along an axis, in the dtype of `sum`. `include_initial` puts a 0 first."""
    return _core.cumulative_sum(*line_of("cumulative_sum", x, axis, dtype), dtype, include_initial)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along an axis, as in `prod`. `include_initial` puts a 1 first."""
    return _core.cumulative_prod(
        *line_of("cumulative_prod", x, axis, dtype), dtype, include_initial
    )
