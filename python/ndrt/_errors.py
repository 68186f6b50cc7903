"""The exception for a bad matrix, and the warning of work that left the device."""

import numpy as np

from ndrt import _core
from ndrt._core import Array

_MOST_SHOWN = 20


class LinAlgError(np.linalg.LinAlgError):
    """A matrix is singular, not positive definite or not finite, or a solver did not converge.

    `indices` holds the bad matrices' places in the batch, counted in C order over its axes, so that
    `a.reshape(-1, n, n)[list(error.indices)]` gives them. It is empty for a single matrix. From a
    late failure of an ndrt array it holds only the first; `batch_status` tells of the others.
    """

    __module__ = "ndrt.linalg"

    def __init__(self, message: str, indices: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.indices = indices


class FallbackWarning(RuntimeWarning):
    """A function of NumPy had no counterpart in ndrt, and so ran on copies in the host's memory."""

    __module__ = "ndrt"


def _bad_indices(result: Array) -> tuple[int, ...]:
    try:
        status = _core.batch_status(result)
    except ValueError:  # it was computed from a solver's result
        return ()
    codes = np.empty(status.shape, np.int32)
    _core.read(status, codes)
    return tuple(np.flatnonzero(codes).tolist()) if codes.ndim else ()


def explain(error: ValueError, result: Array | None) -> ValueError:
    """What ndrt.linalg raises in place of an error of the binding, which `result` may have had."""
    message = str(error)
    if getattr(error, "status", None) == _core.ERROR_SHAPE and "matri" in message:
        explained = LinAlgError(message)  # as in NumPy
        vars(explained).update(vars(error))
        return explained
    if isinstance(error, LinAlgError) and result is not None:
        error.indices = indices = _bad_indices(result) or error.indices
        if len(indices) > 1:
            shown = ", ".join(map(str, indices[:_MOST_SHOWN]))
            more = ", ..." if len(indices) > _MOST_SHOWN else ""
            error.args = (f"{message}; {len(indices)} matrices are bad: {shown}{more}",)
    return error
