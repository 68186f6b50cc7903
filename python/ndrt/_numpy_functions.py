"""NumPy's functions in terms of ndrt's, under NumPy's names for their parameters.

NumPy's arrays among the arguments have already been copied in. A call runs on the host instead if
it has an argument that the function here does not name, or if that returns NotImplemented.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

import ndrt
from ndrt import _array, _core
from ndrt._core import Array
from ndrt._dtypes import PARTS, as_dtype
from ndrt._numpy import ORDERS, from_numpy

_Function = Callable[..., Any]


def _arrays(values: Sequence[Any]) -> list[Array]:
    """Makes arrays of any numbers and lists."""
    beside = next((x for x in values if isinstance(x, Array)), None)
    return [x if isinstance(x, Array) else from_numpy(x, beside) for x in values]


def _pair(a: Any, b: Any) -> tuple[Array, Array]:
    first, second = _arrays([a, b])
    return first, second


def _cast(a: Array, dtype: Any) -> Array:
    return a if dtype is None else _array.astype(a, dtype, copy=False)


def _is_inexact(a: Array) -> bool:
    return _core.isdtype(a.dtype, _core.DTYPES_FLOAT | _core.DTYPES_COMPLEX)


def _along(a: Array, axis: int | None) -> tuple[Array, int]:
    return (_core.reshape(a, a.size), 0) if axis is None else (a, axis)


# Making arrays


def _filled(
    a: Array,
    fill_value: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Any = None,
) -> Array:
    dtype = a.dtype if dtype is None else as_dtype(dtype)
    value = fill_value if isinstance(fill_value, Array) else from_numpy(fill_value, a)
    layout = ORDERS.get(order or "K", _core.ORDER_C)
    return _core.full_ex(dtype, a.shape if shape is None else shape, value, layout, a.device)


def _like(value: int) -> _Function:
    return lambda a, dtype=None, order="K", subok=True, shape=None: _filled(
        a, value, dtype, order, subok, shape
    )


def _asarray(a: Any, dtype: Any = None, order: None = None) -> Any:
    return _cast(a, dtype) if isinstance(a, Array) and order is None else NotImplemented


def _diag(v: Array, k: int = 0) -> Any:
    if v.ndim != 1:
        return _core.copy(_core.diagonal(v, k)) if v.ndim == 2 else NotImplemented
    matrix = _filled(v, 0, shape=(v.size + abs(k),) * 2)
    rows = ndrt.arange(v.size, device=v.device) + max(-k, 0)
    matrix[rows, rows + k] = v
    return matrix


# Shapes


def _reshape(a: Array, shape: Any, order: str = "C", *, copy: bool | None = None) -> Any:
    return ndrt.reshape(a, shape, copy=copy) if order == "C" else NotImplemented


def _swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    axes = list(range(a.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return _core.permute(a, axes)


def _diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return _core.diagonal(_core.moveaxis_ex(a, (axis1, axis2), (-2, -1)), offset)


def _at_least(ndim: int, a: Array) -> Array:
    return a[(None,) * (ndim - a.ndim)] if a.ndim < ndim else a


def _at_least_3d(a: Array, /) -> Array:
    return _at_least(2, a)[..., None] if a.ndim < 3 else a


def _rot90(m: Array, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    first, second = normalize_axis_tuple(tuple(axes), m.ndim, "axes")
    for _ in range(k % 4):
        m = _swapaxes(ndrt.flip(m, axis=second), first, second)
    return m


def _hstack(tup: Sequence[Any]) -> Array:
    arrays = [_at_least(1, a) for a in _arrays(tup)]
    return ndrt.concat(arrays, axis=min(arrays[0].ndim - 1, 1))


def _tile(A: Any, reps: Any) -> Any:
    return ndrt.tile(A, np.atleast_1d(reps).tolist()) if isinstance(A, Array) else NotImplemented


def _repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    counts = repeats if isinstance(repeats, int) else _pair(a, repeats)[1]
    return ndrt.repeat(a, counts, axis=axis)


# Reductions


def _plain(reduce: _Function) -> _Function:
    return lambda a, axis=None, *, keepdims=False: reduce(a, axis=axis, keepdims=bool(keepdims))


def _extreme(reduce: _Function) -> _Function:
    def call(a: Array, axis: Any = None, *, keepdims: bool = False) -> Any:
        # Dask knows the error for an empty array by NumPy's wording.
        return reduce(a, axis=axis, keepdims=bool(keepdims)) if a.size else NotImplemented

    return call


def _total(reduce: _Function) -> _Function:
    return lambda a, axis=None, dtype=None, *, keepdims=False: reduce(
        _cast(a, dtype), axis=axis, dtype=dtype, keepdims=bool(keepdims)
    )


def _mean(a: Array, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return _cast(ndrt.mean(_cast(a, dtype), axis=axis, keepdims=bool(keepdims)), dtype)


def _spread(reduce: _Function) -> _Function:
    def call(
        a: Array, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Any:
        if dtype is not None and not np.can_cast(a, dtype):
            return NotImplemented
        spread = reduce(_cast(a, dtype), axis=axis, correction=ddof, keepdims=bool(keepdims))
        return _cast(spread, dtype)

    return call


def _scan(scan: _Function) -> _Function:
    def call(a: Array, axis: int | None = None, dtype: Any = None) -> Any:
        a, axis = _along(_cast(a, dtype), axis)
        return scan(a, axis=axis, dtype=dtype)

    return call


def _without_nan(a: Array, value: float) -> Array:
    return _core.where(_core.isnan(a), value, a) if _is_inexact(a) else a


def _skipping_nan(function: _Function, neutral: int) -> _Function:
    @functools.wraps(function)  # for its signature
    def call(a: Array, *args: Any, **kwargs: Any) -> Any:
        return function(_without_nan(a, neutral), *args, **kwargs)

    return call


def _nan_extreme(reduce: _Function, neutral: float) -> _Function:
    def call(a: Array, *, axis: Any, keepdims: bool) -> Any:
        if not _is_inexact(a):
            return reduce(a, axis=axis, keepdims=keepdims)
        if not _core.isdtype(a.dtype, _core.DTYPES_FLOAT):
            return NotImplemented
        found = reduce(_without_nan(a, neutral), axis=axis, keepdims=keepdims)
        return _core.where(ndrt.all(_core.isnan(a), axis=axis, keepdims=keepdims), np.nan, found)

    return _extreme(call)


# Choosing and comparing


def _take(a: Array, indices: Any, axis: int | None = None) -> Array:
    a, axis = _along(a, axis)
    if isinstance(indices, Array) and indices.dtype is _core.bool_:
        indices = _core.astype(indices, _core.int64)
    elif not isinstance(indices, Array):
        indices = np.asarray(indices, np.int64)
    return a[(slice(None),) * range(a.ndim)[axis] + (indices,)]


def _sorted(sort: _Function) -> _Function:
    def call(a: Array, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
        a, axis = _along(a, axis)
        return sort(a, axis=axis)

    return call


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    return ndrt.clip(a, low, high) if isinstance(a, Array) else NotImplemented


def _round(a: Array, decimals: int = 0) -> Any:
    if decimals == 0:
        return _core.round(a)
    if a.dtype not in (_core.float32, _core.float64) or not 0 < decimals <= 22:
        return NotImplemented
    return _core.round(a * 10.0**decimals) / 10.0**decimals


def _isclose(
    a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
) -> Array:
    a, b = (x if type(x) in (int, float) else y for x, y in zip((a, b), _pair(a, b)))
    b = b * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    result: Array = close | (np.isnan(a) & np.isnan(b)) if equal_nan else close
    return result


def _allclose(
    a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
) -> bool:
    return bool(_core.all(_isclose(a, b, rtol, atol, equal_nan)))


def _array_equal(a1: Any, a2: Any) -> bool:
    a1, a2 = _pair(a1, a2)
    return a1.shape == a2.shape and bool(_core.all(a1 == a2))


# Products and transforms


def _dot(a: Any, b: Any) -> Any:
    a, b = _pair(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else _core.tensordot_ex(a, b, [-1], [-2])


def _tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    if isinstance(axes, list | tuple):
        axes = [np.atleast_1d(each).tolist() for each in axes]
    return ndrt.tensordot(*_pair(a, b), axes=axes)


def _einsum(
    subscripts: Any,
    *operands: Any,
    dtype: Any = None,
    order: str = "K",
    casting: Any = "safe",
    optimize: Any = False,
) -> Any:
    if not isinstance(subscripts, str):
        return NotImplemented
    arrays = _arrays(operands)
    if dtype is not None and not all(np.can_cast(a, dtype, casting) for a in arrays):
        return NotImplemented
    return _core.einsum(subscripts, [_cast(a, dtype) for a in arrays])


def _fft(transform: _Function) -> _Function:
    def call(a: Array, n: int | None = None, axis: int = -1, norm: str | None = None) -> Any:
        return transform(a, n=n, axis=axis, norm=norm or "backward")

    return call


def _fftn(transform: _Function, usual_axes: tuple[int, int] | None) -> _Function:
    def call(a: Array, s: Any = None, axes: Any = usual_axes, norm: str | None = None) -> Any:
        return transform(a, s=s, axes=axes, norm=norm or "backward")

    return call


def _by_name(theirs: Any, ours: Any, names: str) -> dict[Any, _Function]:
    return {getattr(theirs, name): getattr(ours, name) for name in names.split()}


def _in_numpy(**functions: _Function) -> dict[Any, _Function]:
    """By name, since mypy takes minutes over a long dict with NumPy's overloads as its keys."""
    return {getattr(np, name): function for name, function in functions.items()}


UFUNCS: dict[Any, _Function] = _by_name(
    np,
    ndrt,
    """abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift
    bitwise_or bitwise_right_shift bitwise_xor cbrt ceil conj copysign cos cosh divide equal exp
    exp2 expm1 floor floor_divide greater greater_equal hypot isfinite isinf isnan less less_equal
    log log10 log1p log2 logaddexp logical_and logical_not logical_or logical_xor maximum
    minimum multiply negative nextafter not_equal positive pow remainder sign signbit sin sinh sqrt
    square subtract tan tanh trunc""",
) | {
    np.divmod: lambda a, b: (_core.floor_divide(a, b), _core.remainder(a, b)),
    np.matmul: lambda a, b: ndrt.matmul(*_pair(a, b)),
    np.vecdot: lambda a, b: ndrt.vecdot(*_pair(a, b)),
    np.reciprocal: lambda a: _core.reciprocal(a) if _is_inexact(a) else NotImplemented,
    np.rint: lambda a: _core.round(a) if _is_inexact(a) else NotImplemented,
}

_sum, _prod = _total(ndrt.sum), _total(ndrt.prod)
_cumsum, _cumprod = _scan(ndrt.cumulative_sum), _scan(ndrt.cumulative_prod)

FUNCTIONS: dict[Any, _Function] = {
    **_by_name(np, ndrt, "matrix_transpose nonzero"),
    **_by_name(
        np.linalg,
        ndrt.linalg,
        """cholesky cond det diagonal eig eigh eigvals eigvalsh inv matrix_norm matrix_power
        matrix_rank matrix_transpose norm pinv qr slogdet svd svdvals trace vector_norm""",
    ),
    **{
        theirs: _fft(ours)
        for theirs, ours in _by_name(np.fft, ndrt.fft, "fft ifft rfft irfft hfft ihfft").items()
    },
    **{
        getattr(np.fft, name + rank): _fftn(getattr(ndrt.fft, name + "n"), axes)
        for name in ("fft", "ifft", "rfft", "irfft")
        for rank, axes in (("n", None), ("2", (-2, -1)))
    },
    np.linalg.lstsq: lambda a, b, rcond=None: ndrt.linalg.lstsq(*_pair(a, b), rcond),
    np.linalg.solve: lambda a, b: ndrt.linalg.solve(*_pair(a, b)),
    # NumPy's own code for these only slices and transposes, so it gives views of any array.
    **{
        getattr(np, name): inspect.unwrap(getattr(np, name))
        for name in ("split", "array_split", "hsplit", "vsplit", "dsplit", "rollaxis")
    },
    **({np.unstack: ndrt.unstack} if hasattr(np, "unstack") else {}),
} | _in_numpy(
    empty_like=_like(0),
    zeros_like=_like(0),
    ones_like=_like(1),
    full_like=_filled,
    asarray=_asarray,
    asanyarray=_asarray,
    astype=lambda x, dtype, /, *, copy=True: _array.astype(x, dtype, copy=copy),
    copy=lambda a, order="K", subok=False: _array.astype(a, a.dtype, order),
    real=lambda val: _core.real(val) if val.dtype in PARTS else val,
    imag=lambda val: _core.imag(val) if val.dtype in PARTS else _filled(val, 0),
    diag=_diag,
    tril=lambda m, k=0: ndrt.tril(m, k=k) if m.ndim > 1 else NotImplemented,
    triu=lambda m, k=0: ndrt.triu(m, k=k) if m.ndim > 1 else NotImplemented,
    reshape=_reshape,
    ravel=lambda a, order="C": _reshape(a, a.size, order),
    transpose=lambda a, axes=None: a.T if axes is None else _core.permute(a, axes),
    swapaxes=_swapaxes,
    moveaxis=lambda a, source, destination: ndrt.moveaxis(a, source, destination),
    expand_dims=lambda a, axis: ndrt.expand_dims(a, axis),
    squeeze=lambda a, axis=None: _core.squeeze(a) if axis is None else ndrt.squeeze(a, axis),
    atleast_1d=lambda a, /: _at_least(1, a),
    atleast_2d=lambda a, /: _at_least(2, a),
    atleast_3d=_at_least_3d,
    fliplr=lambda m: ndrt.flip(m, axis=1),
    flipud=lambda m: ndrt.flip(m, axis=0),
    rot90=_rot90,
    broadcast_to=lambda array, shape, subok=False: ndrt.broadcast_to(array, shape),
    broadcast_arrays=lambda *args, subok=False: ndrt.broadcast_arrays(*_arrays(args)),
    flip=lambda m, axis=None: ndrt.flip(m, axis=axis),
    roll=lambda a, shift, axis=None: ndrt.roll(a, shift, axis=axis),
    diagonal=_diagonal,
    concatenate=lambda arrays, axis=0: ndrt.concat(_arrays(arrays), axis=axis),
    stack=lambda arrays, axis=0: ndrt.stack(_arrays(arrays), axis=axis),
    vstack=lambda tup: ndrt.concat([_at_least(2, a) for a in _arrays(tup)]),
    hstack=_hstack,
    tile=_tile,
    repeat=_repeat,
    diff=lambda a, n=1, axis=-1: ndrt.diff(a, n=n, axis=axis),
    all=_plain(ndrt.all),
    any=_plain(ndrt.any),
    count_nonzero=_plain(ndrt.count_nonzero),
    argmax=_extreme(ndrt.argmax),
    argmin=_extreme(ndrt.argmin),
    max=_extreme(ndrt.max),
    amax=_extreme(ndrt.max),
    min=_extreme(ndrt.min),
    amin=_extreme(ndrt.min),
    nanmax=_nan_extreme(ndrt.max, -np.inf),
    nanmin=_nan_extreme(ndrt.min, np.inf),
    sum=_sum,
    prod=_prod,
    cumsum=_cumsum,
    cumprod=_cumprod,
    nansum=_skipping_nan(_sum, 0),
    nanprod=_skipping_nan(_prod, 1),
    nancumsum=_skipping_nan(_cumsum, 0),
    nancumprod=_skipping_nan(_cumprod, 1),
    mean=_mean,
    var=_spread(ndrt.var),
    std=_spread(ndrt.std),
    trace=lambda a, offset=0, axis1=0, axis2=1, dtype=None: _sum(
        _diagonal(a, offset, axis1, axis2), -1, dtype
    ),
    where=lambda condition, x, y, /: _core.where(condition, x, y),
    flatnonzero=lambda a: ndrt.nonzero(_along(a, None)[0])[0],
    take=_take,
    take_along_axis=lambda arr, indices, axis=-1: (
        NotImplemented if axis is None else ndrt.take_along_axis(arr, indices, axis=axis)
    ),
    sort=_sorted(ndrt.sort),
    argsort=_sorted(ndrt.argsort),
    partition=lambda a, kth, axis=-1: _sorted(ndrt.sort)(a, axis),
    argpartition=lambda a, kth, axis=-1: _sorted(ndrt.argsort)(a, axis),
    searchsorted=lambda a, v, side="left": ndrt.searchsorted(*_pair(a, v), side=side),
    isin=lambda element, test_elements, assume_unique=False, invert=False: ndrt.isin(
        *_pair(element, test_elements), invert=invert
    ),
    unique=lambda ar: _core.unique(ar),
    clip=_clip,
    round=_round,
    around=_round,
    isclose=_isclose,
    allclose=_allclose,
    array_equal=_array_equal,
    dot=_dot,
    tensordot=_tensordot,
    einsum=_einsum,
    outer=lambda a, b: _core.outer(*(_along(x, None)[0] for x in _pair(a, b))),
    kron=lambda a, b: ndrt.kron(*_pair(a, b)),
)
