"""Linear algebra on NumPy, PyTorch, CuPy, JAX and ndrt arrays, with NumPy's names.

Results are arrays of the operands' library, on their device. On a GPU the work is ordered on that
library's current stream. Leading axes are a batch, and broadcast. The solvers take integers as
float64, and refuse half precision.

A function that can meet a bad matrix has the keyword `check`. By default it waits for the device
and raises LinAlgError, which lists the bad matrices; with ndrt's own arrays it does not wait, and
reading a result raises. With `check=False` nothing waits or raises, and a bad matrix gives NaN.

>>> w, v = ndrt.linalg.eigh(a)
"""

import itertools
import math
import operator
import string
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, cast, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndrt import _core, _products, _statistics
from ndrt._core import Array, DType, apply
from ndrt._errors import LinAlgError
from ndrt._numpy import dtype_from_numpy

if TYPE_CHECKING:
    from typing_extensions import TypeIs

__all__ = [
    "EigResult",
    "EighResult",
    "LUFactorResult",
    "LUResult",
    "LinAlgError",
    "LstsqResult",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "batch_status",
    "cholesky",
    "cholesky_solve",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "hermitian_power",
    "inv",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]

ArrayT = TypeVar("ArrayT")
_Order = float | Literal["fro", "nuc"]
_Axes = int | tuple[int, ...]

_DEFAULT_RCOND = -1.0
_MATRIX_NORMS: dict[object, int] = {
    "fro": _core.NORM_FROBENIUS,
    "f": _core.NORM_FROBENIUS,
    "nuc": _core.NORM_NUCLEAR,
    1: _core.NORM_ONE,
    -1: _core.NORM_MINUS_ONE,
    2: _core.NORM_TWO,
    -2: _core.NORM_MINUS_TWO,
    math.inf: _core.NORM_INFINITY,
    -math.inf: _core.NORM_MINUS_INFINITY,
}
_IS_UPPER = {"L": False, "l": False, "U": True, "u": True}

# A named tuple's own constructor would take a good part of a small call's time.
_named = tuple.__new__


class EigResult(NamedTuple, Generic[ArrayT]):
    """What `eig` returns. Column i of `eigenvectors` belongs to element i of `eigenvalues`."""

    eigenvalues: ArrayT
    eigenvectors: ArrayT


class EighResult(NamedTuple, Generic[ArrayT]):
    """What `eigh` returns: ascending `eigenvalues`, and `eigenvectors` with a column for each."""

    eigenvalues: ArrayT
    eigenvectors: ArrayT


class LstsqResult(NamedTuple, Generic[ArrayT]):
    """What `lstsq` returns.

    `solution` is x, and `residuals` has |b - a @ x|**2 for each right-hand side. `singular_values`
    are those of a, and `rank` counts the ones that were not taken as 0.
    """

    solution: ArrayT
    residuals: ArrayT
    rank: ArrayT
    singular_values: ArrayT


class LUFactorResult(NamedTuple, Generic[ArrayT]):
    """What `lu_factor` returns, and `lu_solve` takes.

    `LU` holds U, and below its diagonal L without its unit diagonal. Row i was exchanged with row
    `pivots[i]`, where rows count from 1.
    """

    LU: ArrayT
    pivots: ArrayT


class LUResult(NamedTuple, Generic[ArrayT]):
    """What `lu` returns: a permutation `P`, a lower triangular `L` and an upper triangular `U`."""

    P: ArrayT
    L: ArrayT
    U: ArrayT


class QRResult(NamedTuple, Generic[ArrayT]):
    """What `qr` returns: `Q` with orthonormal columns, and the upper triangular `R`."""

    Q: ArrayT
    R: ArrayT


class SlogdetResult(NamedTuple, Generic[ArrayT]):
    """What `slogdet` returns. The determinant is `sign` times the exponential of `logabsdet`."""

    sign: ArrayT
    logabsdet: ArrayT


class SVDResult(NamedTuple, Generic[ArrayT]):
    """What `svd` returns.

    `S` holds the singular values in descending order. The columns of `U` are the left singular
    vectors, and the rows of `Vh` are the conjugates of the right ones.
    """

    U: ArrayT
    S: ArrayT
    Vh: ArrayT


# Linear systems


def solve(a: ArrayT, b: ArrayT, *, check: bool = True) -> ArrayT:
    """The x of a @ x = b, by LU with partial pivoting. b is a vector only if it has one axis."""
    return apply(_core.solve, (a, b), (), check)


def inv(a: ArrayT, *, check: bool = True) -> ArrayT:
    """The inverse. A matrix with a pivot of exactly 0 is singular."""
    return apply(_core.inv, (a,), (), check)


def solve_triangular(
    a: ArrayT, b: ArrayT, *, lower: bool = False, unit_diagonal: bool = False, check: bool = True
) -> ArrayT:
    """The x of a @ x = b, using only a's upper triangle, or with `lower` its lower one."""
    return apply(_core.solve_triangular_ex, (a, b), (lower, unit_diagonal), check)


def cholesky(a: ArrayT, /, *, upper: bool = False, check: bool = True) -> ArrayT:
    """The L of a = L @ L.mH, from a's lower triangle; or the U of a = U.mH @ U, from the upper."""
    return apply(_core.cholesky_ex, (a,), (upper,), check)


def cholesky_solve(factor: ArrayT, b: ArrayT, *, upper: bool = False, check: bool = True) -> ArrayT:
    """The x of a @ x = b, given cholesky(a). Unlike in PyTorch, the factor comes first."""
    return apply(_core.cholesky_solve_ex, (factor, b), (upper,), check)


def lu(a: ArrayT) -> LUResult[ArrayT]:
    """a = P @ L @ U for any matrix, as in SciPy."""
    return _named(LUResult, apply(_core.lu, (a,), (), True))


def lu_factor(a: ArrayT, *, check: bool = True) -> LUFactorResult[ArrayT]:
    """Factors for lu_solve. The pivots count from 1, as in LAPACK and PyTorch but not SciPy."""
    return _named(LUFactorResult, apply(_core.lu_factor, (a,), (), check))


def _lu_solve(factors: Array, pivots: Array, b: Array) -> Array:
    is_narrow = pivots.dtype is _core.int32
    return _core.lu_solve(factors, _core.astype(pivots, _core.int64) if is_narrow else pivots, b)


def lu_solve(factors: ArrayT, pivots: ArrayT, b: ArrayT, *, check: bool = True) -> ArrayT:
    """The x of a @ x = b, as in lu_solve(*lu_factor(a), b)."""
    return apply(_lu_solve, (factors, pivots, b), (), check)


def _as_square(a: Array, order: int, name: str) -> Array:
    if a.size != order * order:
        raise LinAlgError(f"{name}: shape {a.shape} does not make a square matrix")
    return _core.reshape(a, (order, order))


def _tensorsolve(a: Array, b: Array, axes: Sequence[int] | None) -> Array:
    if axes is not None:
        a = _core.moveaxis_ex(a, axes, range(a.ndim - len(axes), a.ndim))
    shape = a.shape[b.ndim :]
    square = _as_square(a, math.prod(shape), "tensorsolve")
    return _core.reshape(_core.solve(square, _core.reshape(b, b.size)), shape)


def tensorsolve(
    a: ArrayT, b: ArrayT, axes: Sequence[int] | None = None, *, check: bool = True
) -> ArrayT:
    """The x of tensordot(a, x, axes=x.ndim) = b, after moving a's `axes` to the end."""
    return apply(_tensorsolve, (a, b), (axes,), check)


def _tensorinv(a: Array, ind: int) -> Array:
    inverse = _core.inv(_as_square(a, math.prod(a.shape[ind:]), "tensorinv"))
    return _core.reshape(inverse, a.shape[ind:] + a.shape[:ind])


def tensorinv(a: ArrayT, ind: int = 2, *, check: bool = True) -> ArrayT:
    """The inverse under tensordot(..., a, axes=ind)."""
    if ind <= 0:
        raise ValueError("tensorinv: `ind` must be positive")
    return apply(_tensorinv, (a,), (ind,), check)


def det(a: ArrayT) -> ArrayT:
    """The determinant of each square matrix, which is 0 for a singular one."""
    return apply(_core.det, (a,), (), True)


def slogdet(a: ArrayT) -> SlogdetResult[ArrayT]:
    """The determinant's sign and the logarithm of its size; 0 and -inf for a singular matrix."""
    return _named(SlogdetResult, apply(_core.slogdet, (a,), (), True))


# Orthogonal factors and least squares


def _as_inexact(x: Array) -> Array:
    is_inexact = _core.isdtype(x.dtype, _core.DTYPES_FLOAT | _core.DTYPES_COMPLEX)
    return x if is_inexact else _core.astype(x, _core.float64)


def _reflectors(a: Array) -> tuple[Array, Array]:
    factors = _core.copy(_as_inexact(a))
    scales = _core.empty_like(_core.diagonal(factors, 0))
    _core.lapack_geqrf(factors, scales)
    return factors.mT, scales


@overload
def qr(a: ArrayT, mode: Literal["reduced", "complete"] = ...) -> QRResult[ArrayT]: ...
@overload
def qr(a: ArrayT, mode: Literal["r"]) -> ArrayT: ...
@overload
def qr(a: ArrayT, mode: Literal["raw"]) -> tuple[ArrayT, ArrayT]: ...
def qr(a: Any, mode: str = "reduced") -> Any:
    """a = Q @ R, where R's diagonal is real and not negative.

    Q is square in the mode "complete". "r" gives R alone, and "raw" LAPACK's reflectors.
    """
    if mode in ("reduced", "complete"):
        return _named(QRResult, apply(_core.qr_ex, (a,), (mode == "complete",), True))
    if mode == "r":
        return apply(_core.qr_r, (a,), (), True)
    if mode == "raw":
        return apply(_reflectors, (a,), (), True)
    raise ValueError(f"qr: the mode is {mode!r}, not 'reduced', 'complete', 'r' or 'raw'")


@overload
def svd(
    a: ArrayT,
    full_matrices: bool = ...,
    compute_uv: Literal[True] = ...,
    hermitian: bool = ...,
    *,
    check: bool = ...,
) -> SVDResult[ArrayT]: ...
@overload
def svd(
    a: ArrayT,
    full_matrices: bool = ...,
    *,
    compute_uv: Literal[False],
    hermitian: bool = ...,
    check: bool = ...,
) -> ArrayT: ...
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    check: bool = True,
) -> Any:
    """a = U @ diag(S) @ Vh, with S descending. U and Vh are square if `full_matrices`.

    Here and in pinv and matrix_rank, `hermitian` changes nothing: both triangles are read.
    """
    if not compute_uv:
        return svdvals(a, check=check)
    return _named(SVDResult, apply(_core.svd_ex, (a,), (full_matrices,), check))


def svdvals(x: ArrayT, /, *, check: bool = True) -> ArrayT:
    """The singular values, descending."""
    return apply(_core.svdvals, (x,), (), check)


def _lstsq_to_rounding(a: Array, b: Array) -> tuple[Array, ...]:
    dtype = _core.dtype_promote(_as_inexact(a).dtype, _as_inexact(b).dtype)
    return _core.lstsq_ex(a, b, _core.finfo(dtype)[0] / 2)


def _as_from_numpy(a: Any, x: Any, residuals: Any, rank: Any, values: Any) -> tuple[Any, ...]:
    rows, columns = np.shape(a)
    if x.ndim <= 2:
        kept = np.atleast_1d(residuals)[: None if rows > columns == rank else 0]
        residuals = kept.view(type(x))
    return x, residuals, rank, values


def lstsq(
    a: ArrayT, b: ArrayT, rcond: float | None = None, *, check: bool = True
) -> LstsqResult[ArrayT]:
    """The shortest x that minimises |b - a @ x|, for any shape and rank, and for batches.

    Singular values of at most `rcond` times the largest count as 0. The residuals are the squared
    distances. For one NumPy matrix they are empty unless it is tall and of full rank, as in NumPy.
    """
    if rcond is not None and rcond < 0:
        found = apply(_lstsq_to_rounding, (a, b), (), check)
    else:
        found = apply(_core.lstsq_ex, (a, b), (_DEFAULT_RCOND if rcond is None else rcond,), check)
    return _named(
        LstsqResult, _as_from_numpy(a, *found) if isinstance(found[2], np.generic) else found
    )


def _is_number(value: object) -> "TypeIs[float]":
    return isinstance(value, int | float | np.integer | np.floating)


def _cutoff(name: str, value: Any) -> float:
    if value < 0:
        raise ValueError(f"{name}: a tolerance is negative")
    return float(value)


def pinv(
    a: ArrayT,
    rcond: float | ArrayT | None = None,
    hermitian: bool = False,
    *,
    rtol: float | ArrayT | None = None,
    check: bool = True,
) -> ArrayT:
    """The pseudo-inverse, with singular values of at most `rtol` times the largest taken as 0.

    `rtol` may be an array with one for each matrix. `rcond` is its older name.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    given = rtol if rcond is None else rcond
    if given is None:
        return apply(_core.pinv, (a,), (), check)
    if _is_number(given):
        return apply(_core.pinv_ex, (a,), (_cutoff("pinv", given),), check)
    return apply(_core.pinv_each, (a, given), (), check)


def _rank(a: Array, tolerance: float, rcond: float) -> Array:
    if a.ndim < 2:
        return _core.astype(_core.any(a), _core.int64)
    return _core.matrix_rank_ex(a, tolerance, rcond)


def _count_above(values: Array, tolerances: Array) -> Array:
    return _core.count_nonzero_ex(values > _core.expand_dims(tolerances, -1), -1, False)


def matrix_rank(
    A: ArrayT,
    tol: float | ArrayT | None = None,
    hermitian: bool = False,
    *,
    rtol: float | ArrayT | None = None,
    check: bool = True,
) -> ArrayT:
    """How many singular values are above `tol`, or above `rtol` times the largest.

    Either may be an array with one for each matrix. The default `rtol` is max(m, n) epsilons.
    """
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    if tol is not None:
        if _is_number(tol):
            return apply(_rank, (A,), (_cutoff("matrix_rank", tol), 0.0), check)
        return apply(_count_above, (svdvals(A, check=check), tol), (), check)
    if rtol is None:
        return apply(_rank, (A,), (0.0, _DEFAULT_RCOND), check)
    if _is_number(rtol):
        return apply(_rank, (A,), (0.0, _cutoff("matrix_rank", rtol)), check)
    return apply(_core.matrix_rank_each, (A, rtol), (), check)


# Eigenvalues


def eig(a: ArrayT, *, check: bool = True) -> EigResult[ArrayT]:
    """The eigenvalues of any square matrix, and its right eigenvectors. Both are always complex."""
    return _named(EigResult, apply(_core.eig, (a,), (), check))


def eigvals(a: ArrayT, *, check: bool = True) -> ArrayT:
    """The eigenvalues of any square matrix, which are always complex and in no set order."""
    return apply(_core.eigvals, (a,), (), check)


def _is_upper(triangle: str) -> bool:
    if triangle not in _IS_UPPER:
        raise ValueError(f"UPLO is {triangle!r}, not 'L' or 'U'")
    return _IS_UPPER[triangle]


def _hermitian_problem(
    name: str, a: Any, upper: bool, b: Any, subset: Sequence[int] | None, check: bool
) -> Any:
    """eigh or eigvalsh with a second matrix or a range, which the C API takes by lower triangles."""
    matrices = (a,) if b is None else (a, b)
    name += "_generalized" * (b is not None) + "_subset" * (subset is not None)
    if subset is not None and len(subset) != 2:
        raise ValueError(f"subset_by_index is {subset}, not the first index and the last")

    def find(*arrays: Array) -> Any:
        lower = map(_core.adjoint, arrays) if upper else arrays
        return getattr(_core, name)(*lower, *(() if subset is None else subset))

    return apply(find, matrices, (), check)


def eigh(
    a: ArrayT,
    UPLO: str = "L",
    *,
    b: ArrayT | None = None,
    subset_by_index: Sequence[int] | None = None,
    check: bool = True,
) -> EighResult[ArrayT]:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.

    Only the triangle that `UPLO` names is read. With a positive definite `b`, it solves
    a @ v = w * b @ v. `subset_by_index` is the first and the last to keep, as in SciPy.
    """
    upper = UPLO != "L" and _is_upper(UPLO)
    if b is None and subset_by_index is None:
        return _named(EighResult, apply(_core.eigh_ex, (a,), (upper,), check))
    return _named(EighResult, _hermitian_problem("eigh", a, upper, b, subset_by_index, check))


def eigvalsh(
    a: ArrayT,
    UPLO: str = "L",
    *,
    b: ArrayT | None = None,
    subset_by_index: Sequence[int] | None = None,
    check: bool = True,
) -> ArrayT:
    """The eigenvalues that eigh gives, without the vectors."""
    upper = UPLO != "L" and _is_upper(UPLO)
    if b is None and subset_by_index is None:
        return apply(_core.eigvalsh_ex, (a,), (upper,), check)
    values: ArrayT = _hermitian_problem("eigvalsh", a, upper, b, subset_by_index, check)
    return values


# Functions of a matrix


def expm(a: ArrayT) -> ArrayT:
    """The matrix exponential."""
    return apply(_core.expm, (a,), (), True)


def _any_power(a: Array, n: int) -> Array:
    if abs(n) < 1 << 63:
        return _core.matrix_power(a, n)
    high, low = divmod(abs(n), 1 << 62)
    base = a if n > 0 else _core.inv(a)
    return _any_power(_core.matrix_power(base, 1 << 62), high) @ _core.matrix_power(base, low)


def matrix_power(a: ArrayT, n: int, *, check: bool = True) -> ArrayT:
    """The product of n copies of a, or for a negative n of its inverse."""
    return apply(_any_power, (a,), (operator.index(n),), check)


def hermitian_power(a: ArrayT, exponent: float, *, check: bool = True) -> ArrayT:
    """Any real power of a positive definite matrix, from its lower triangle.

    With a positive exponent the matrix may be semidefinite.
    """
    return apply(_core.hermitian_power, (a,), (exponent,), check)


# Norms


def _norm_kind(order: object) -> int:
    if order not in _MATRIX_NORMS:
        raise ValueError(f"{order!r} is no order of a matrix norm")
    return _MATRIX_NORMS[order]


def _matrix_norm(x: Array, kind: int, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    matrices = x if axes is None else _core.moveaxis_ex(x, axes, (-2, -1))
    norms = _core.matrix_norm_ex(matrices, kind)
    return _core.expand_dims_ex(norms, axes or (-2, -1)) if keepdims else norms


def matrix_norm(
    x: ArrayT, /, *, keepdims: bool = False, ord: _Order = "fro", check: bool = True
) -> ArrayT:
    """A norm of each matrix: "fro", "nuc", or plus or minus 1, 2 or inf."""
    return apply(_matrix_norm, (x,), (_norm_kind(ord), None, keepdims), check)


def _vector_order(order: _Order | None) -> float:
    if not isinstance(order, str):
        return 2 if order is None else order
    raise ValueError(f"{order!r} is no order of a vector norm")


def vector_norm(
    x: ArrayT, /, *, axis: _Axes | None = None, keepdims: bool = False, ord: float = 2
) -> ArrayT:
    """The norm of order `ord`, which may be 0 or infinite, over some axes or all."""
    return apply(_core.norm_ex, (x,), (axis, keepdims, _vector_order(ord)), True)


def _norm(x: Array, order: _Order | None, axis: _Axes | None, keepdims: bool) -> Array:
    if axis is None and order is None:
        return _core.norm_ex(x, None, keepdims, 2)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if len(axes) == 2:
        return _matrix_norm(x, _norm_kind("fro" if order is None else order), axes, keepdims)
    if len(axes) != 1:
        raise ValueError(f"norm: it takes one axis or two, not {len(axes)}")
    return _core.norm_ex(x, axes, keepdims, _vector_order(order))


def norm(
    x: ArrayT,
    ord: _Order | None = None,
    axis: _Axes | None = None,
    keepdims: bool = False,
    *,
    check: bool = True,
) -> ArrayT:
    """vector_norm over one axis, or matrix_norm over two. By default, the 2-norm of all elements."""
    return apply(_norm, (x,), (ord, axis, keepdims), check)


def cond(x: ArrayT, p: _Order | None = None, *, check: bool = True) -> ArrayT:
    """The condition number in a matrix norm, by default the 2-norm. It is inf if x is singular."""
    return apply(_core.cond_ex, (x,), (_norm_kind(2 if p is None else p),), check)


# Products and parts


def matmul(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """The matrix product x1 @ x2."""
    return apply(_core.matmul, (x1, x2), (), True)


def _multi_dot(*arrays: Array) -> Array:
    for left, right in itertools.pairwise(arrays):
        if left.shape[-1:] != right.shape[:1]:  # einsum would broadcast a length of 1
            raise ValueError(f"multi_dot: shapes {left.shape} and {right.shape} do not match")
    letters = string.ascii_letters[: len(arrays) + 1]
    terms = [letters[i : i + 2] for i in range(len(arrays))]
    first = "" if arrays[0].ndim == 1 else letters[0]
    last = "" if arrays[-1].ndim == 1 else letters[-1]
    terms[0], terms[-1] = first + letters[1], letters[-2] + last
    return _core.einsum(f"{','.join(terms)}->{first}{last}", arrays)


def multi_dot(arrays: Sequence[ArrayT], *, out: Any = None) -> ArrayT:
    """The product of 2 to 32 matrices, cheapest pair first. The first and last may be vectors."""
    if not 2 <= len(arrays) <= 32:
        raise ValueError(f"multi_dot: it takes 2 to 32 arrays, not {len(arrays)}")
    product: Any = apply(_multi_dot, tuple(arrays), (), True)
    if out is not None:
        if (out.shape, out.dtype) != (product.shape, product.dtype):
            raise ValueError(f"multi_dot: `out` needs shape {product.shape} and {product.dtype}")
        out[...] = product
    return cast(ArrayT, product if out is None else out)


def tensordot(
    x1: ArrayT, x2: ArrayT, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> ArrayT:
    """Sums products over the last `axes` axes of x1 and the first of x2, or over listed pairs."""
    return apply(lambda a, b: _products.tensordot(a, b, axes=axes), (x1, x2), (), True)


def vecdot(x1: ArrayT, x2: ArrayT, /, *, axis: int = -1) -> ArrayT:
    """The sum of conj(x1) * x2 along an axis."""
    return apply(lambda a, b: _products.vecdot(a, b, axis=axis), (x1, x2), (), True)


def _outer(x1: Array, x2: Array) -> Array:
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer: it takes two vectors, not shapes {x1.shape} and {x2.shape}")
    return _core.outer(x1, x2)


def outer(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """The matrix of the products of each element of one vector with each of another."""
    return apply(_outer, (x1, x2), (), True)


def cross(x1: ArrayT, x2: ArrayT, /, *, axis: int = -1) -> ArrayT:
    """The cross products of vectors of 3 elements along an axis."""
    return apply(_core.cross_ex, (x1, x2), (axis,), True)


def matrix_transpose(x: ArrayT, /) -> ArrayT:
    """x with its last two axes swapped. It is a view, but a copy for PyTorch and JAX."""
    return apply(_core.matrix_transpose, (x,), (), True)


def diagonal(x: ArrayT, /, *, offset: int = 0) -> ArrayT:
    """A diagonal of each matrix; a positive offset is above the main one.

    It is a view or a copy, as in matrix_transpose.
    """
    return apply(_core.diagonal, (x,), (offset,), True)


def _trace(x: Array, offset: int, dtype: DType | None) -> Array:
    return _statistics.sum(_core.diagonal(x, offset), axis=-1, dtype=dtype)


def trace(x: ArrayT, /, *, offset: int = 0, dtype: Any = None) -> ArrayT:
    """The sum of a diagonal of each matrix, in a dtype of ndrt, NumPy or PyTorch if one is given."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if dtype is not None and not isinstance(dtype, DType):
        dtype = _core.bfloat16 if dtype == "bfloat16" else dtype_from_numpy(dtype)
    return apply(_trace, (x,), (offset, dtype), True)


def batch_status(result: Array, /) -> Array:
    """For a solver's result on ndrt's arrays, an int32 for each matrix: 0 if it was good.

    It does not wait, and reading it raises nothing.
    """
    return _core.batch_status(result)
