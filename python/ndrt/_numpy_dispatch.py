"""NumPy's dispatch protocols, by which its functions compute on ndrt's arrays and return them."""

import functools
import inspect
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ndrt import _core
from ndrt._core import Array
from ndrt._dtypes import as_dtype
from ndrt._errors import FallbackWarning
from ndrt._numpy import dtype_to_numpy, from_numpy, to_numpy_in_own_order
from ndrt._numpy_functions import FUNCTIONS, UFUNCS

_Function = Callable[..., Any]
_Arguments = tuple[Any, ...]
_Keywords = dict[str, Any]

_NEED_NO_ELEMENTS = (
    np.can_cast,
    np.common_type,
    np.iscomplexobj,
    np.isrealobj,
    np.ndim,
    np.result_type,
    np.shape,
    np.size,
)
_COMPARE_MEMORY = (np.may_share_memory, np.shares_memory)
_NOT_GIVEN = inspect.signature(np.sum).parameters["keepdims"].default
_signature = functools.cache(inspect.signature)


def _mapped(convert: _Function, value: Any) -> Any:
    """Converts each thing inside nested lists, tuples and dicts."""
    if isinstance(value, dict):
        return {key: _mapped(convert, each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))([_mapped(convert, each) for each in value])
    return convert(value)


def _leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, value)
    return found


def _fits_ndrt(value: object) -> bool:
    """Whether it is a NumPy array that loses nothing in becoming ndrt's."""
    return type(value) is np.ndarray and value.dtype.char in "?bhilqBHILQefdFD"


def _is_beyond_ndrt(value: object) -> bool:
    if isinstance(value, np.generic):
        value = np.asarray(value)
    return isinstance(value, np.ndarray) and not _fits_ndrt(value)


def _copied_in(beside: Array, value: Any) -> Any:
    return _mapped(lambda each: from_numpy(each, beside) if _fits_ndrt(each) else each, value)


def _stand_in(value: Any) -> Any:
    if not isinstance(value, Array):
        return value
    return np.broadcast_to(np.empty((), dtype_to_numpy(value.dtype)), value.shape)


def _copied_out(value: Any) -> Any:
    if not isinstance(value, Array):
        return value
    copy = to_numpy_in_own_order(value)
    copy.flags.writeable = False  # or a function that writes would lose its work unseen
    return copy


def _on_host(x: Array, name: str, function: _Function, args: _Arguments, kwargs: _Keywords) -> Any:
    host_args, host_kwargs = _mapped(_copied_out, (args, kwargs))
    result = function(*host_args, **host_kwargs)
    leaves = _leaves((args, kwargs))
    writes_to_numpy = kwargs.get("out") is not None or function is np.copyto
    if not writes_to_numpy and any(isinstance(each, Array) and each.size > 1 for each in leaves):
        message = f"ndrt has no {name} for these arguments, so it runs on a copy on the host"
        warnings.warn(message, FallbackWarning, stacklevel=4)
    return result if writes_to_numpy else _copied_in(x, result)


def _on_device(x: Array, own: _Function | None, args: _Arguments, kwargs: _Keywords) -> Any:
    if own is None or any(map(_is_beyond_ndrt, _leaves((args, kwargs)))):
        return NotImplemented
    kwargs = {key: value for key, value in kwargs.items() if value is not _NOT_GIVEN}
    try:
        _signature(own).bind(*args, **kwargs)
    except TypeError:
        return NotImplemented
    try:
        return own(*_copied_in(x, args), **_copied_in(x, kwargs))
    except TypeError as error:
        if not hasattr(error, "status"):
            raise
        return NotImplemented  # the C API has refused a dtype, which NumPy may take


def _run(
    x: Array,
    name: str,
    theirs: _Function,
    own: _Function | None,
    args: _Arguments,
    kwargs: _Keywords,
) -> Any:
    out = kwargs.get("out")
    if out is None or (isinstance(out, Array) and "where" not in kwargs):
        kwargs = {key: value for key, value in kwargs.items() if key != "out"}
    result = _on_device(x, own, args, kwargs)
    if result is NotImplemented:
        result = _on_host(x, name, theirs, args, kwargs)
    if out is None or "out" in kwargs:
        return result
    if not np.can_cast(np.result_type(result), out.dtype, kwargs.get("casting", "same_kind")):
        raise TypeError(f"{name}: `out` has {out.dtype}, and cannot hold {result.dtype}")
    broadcasts = isinstance(theirs, np.ufunc) and np.ndim(result) <= out.ndim
    if not broadcasts and np.shape(result) != out.shape:
        raise ValueError(f"{name}: `out` has the shape {out.shape}, and not {np.shape(result)}")
    out[...] = result
    return out


def _are_known(types: Collection[type]) -> bool:
    """Another library's array, such as Dask's, gets the call instead."""
    return all(each is Array or issubclass(each, np.ndarray) for each in types)


def array_function(
    x: Array, function: _Function, types: Collection[type], args: _Arguments, kwargs: _Keywords, /
) -> Any:
    if not _are_known(types):
        return NotImplemented
    if function in _NEED_NO_ELEMENTS:
        return function(*map(_stand_in, args), **_mapped(_stand_in, kwargs))
    if function in _COMPARE_MEMORY and all(isinstance(each, Array) for each in args[:2]):
        if function is np.shares_memory:  # of two copies, NumPy would always say no
            raise TypeError("shares_memory cannot tell whether two ndrt arrays overlap")
        return True
    return _run(x, function.__name__, function, FUNCTIONS.get(function), args, kwargs)


@functools.cache
def _with_dtype(own: _Function) -> _Function:
    def call(*inputs: Any, dtype: Any = None) -> Any:
        if dtype is None:
            return own(*inputs)
        if not all(isinstance(x, Array) and np.can_cast(x, dtype, "same_kind") for x in inputs):
            return NotImplemented
        dtype = as_dtype(dtype)
        result = own(*(x if x.dtype is dtype else _core.astype(x, dtype) for x in inputs))
        return result if getattr(result, "dtype", None) is dtype else NotImplemented

    return call


def array_ufunc(x: Array, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    outputs = kwargs.get("out", ())
    if not _are_known([type(y) for y in inputs + outputs if hasattr(y, "__array_ufunc__")]):
        return NotImplemented
    if method == "at" and isinstance(inputs[0], Array):  # NumPy would write to a read-only copy
        raise TypeError(f"{ufunc.__name__}.at cannot write to an ndrt array; see ndrt.scatter_add")
    if len(outputs) == 1:
        kwargs["out"] = outputs[0]
    if method != "__call__":
        return _run(x, f"{ufunc.__name__}.{method}", getattr(ufunc, method), None, inputs, kwargs)
    own = UFUNCS.get(ufunc)
    return _run(x, ufunc.__name__, ufunc, own and _with_dtype(own), inputs, kwargs)
