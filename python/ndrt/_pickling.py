"""An array as a pickle holds it: no device, so that it loads on any machine."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ndrt import _core
from ndrt._core import Array, DType
from ndrt._numpy import from_numpy, to_numpy_in_own_order

_Failure = tuple[int, int, str]  # the status, the batch index and the message


def _contents(x: Array) -> tuple[NDArray[Any], DType, _Failure | None]:
    try:
        return to_numpy_in_own_order(x), x.dtype, None
    except (ValueError, IndexError) as error:  # what bad data can cause, unlike a bad device
        if not hasattr(error, "status"):
            raise
        failure = (vars(error)["status"], vars(error)["index"], str(error))
    readable = _core.copy(x)
    _core.clear_failure(readable)
    return to_numpy_in_own_order(readable), x.dtype, failure


def reduce(x: Array) -> tuple[Callable[..., Array], tuple[object, ...]]:
    """Under protocol 5, NumPy hands the values over as a buffer, with no further copy.

    A late failure travels too. Raised here, it would reach whatever sends or spills the array,
    and not the code that reads it.
    """
    return rebuild, _contents(x)


def rebuild(values: NDArray[Any], dtype: DType, failure: _Failure | None) -> Array:
    """Pickles name this function, so its name and arguments must stay."""
    x = from_numpy(values)
    if x.dtype is not dtype:
        x = _core.astype(x, dtype)
    if failure:
        _core.set_failure(x, *failure)
    return x


def dask_token(x: Array) -> object:
    from dask.tokenize import normalize_token  # only Dask calls this

    values, dtype, failure = _contents(x)
    # Dask hashes the bytes in their order in memory, which a matrix shares with its transpose.
    return "ndrt.Array", normalize_token(values), values.strides, dtype.name, failure
