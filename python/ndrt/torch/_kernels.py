"""PyTorch's operators in terms of ndrt's solvers, with PyTorch's shapes, strides and dtypes.

Each gets a batch of matrices that is not empty and has a solver's dtype. It declines whatever is a
mistake, so that PyTorch's kernel raises the error. Where PyTorch waits for the device to look for
a bad matrix, or looking is free, it declines those too. Only the dispatcher calls these, beneath
autograd. It resolves lazy conjugation and negation first, except for triangular solves.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ndrt import _core
from ndrt.torch._solver import (
    BAD_MATRIX,
    Declined,
    Shape,
    common_batch,
    new_info,
    new_matrices,
    require,
    require_finite,
    require_good,
    resolved,
    solve_adjoint_in_place,
    solve_into,
    square_shape,
)

Pair = tuple[Tensor, Tensor]
Triple = tuple[Tensor, Tensor, Tensor]
Quadruple = tuple[Tensor, Tensor, Tensor, Tensor]

# A fit by one QR of [A B] costs little more than that of A while B is at most so much wider.
MOST_EXTRA_SIDES = 16
# PyTorch wants the factors as well as the solution, yet up to these orders it is quicker to solve
# afresh than to substitute with them. For long batches on 16 cores, that took 0.2 to 0.3 of the
# time at order 3, 0.8 at order 8 and twice as long at order 16. On an H200 it took 0.7 to 0.85 of
# the time at orders 8 and 16, and a few microseconds more at orders 3 and 24.
MOST_FUSED_CPU_SOLVE_ORDER, MOST_FUSED_GPU_SOLVE_ORDER = 8, 16
# Up to this size, one kernel for the whole fit is quicker than steps that do less arithmetic.
MOST_FUSED_FIT_ROWS, MOST_FUSED_FIT_COLUMNS = 32, 8


def _upper_flag(upper: bool) -> int:
    return _core.SOLVER_UPPER if upper else 0


def _settle(info: Tensor, check_errors: bool) -> None:
    if check_errors or info.is_cpu:
        require_good(info)


def _settled(x: Tensor) -> Tensor:
    """A zero pivot or an infinity may spoil less of PyTorch's result than of ndrt's."""
    if x.is_cpu:
        require_finite(x)
    return x


def _factor_lu(a: Tensor) -> Triple:
    """The pivots are ndrt's, of 64 bits."""
    shape = square_shape(a)
    lu, info = new_matrices(a, shape), new_info(a, shape[:-2])
    pivots = a.new_empty(shape[:-1], dtype=torch.int64)
    solve_into(_core.SOLVER_LU_FACTOR, (a,), (lu, pivots, info))
    return lu, pivots, info


def _solution_shape(a: Tensor, b: Tensor, left: bool = True) -> Shape:
    batch = common_batch(a, b)
    rows, columns = b.size(-2), b.size(-1)
    require(a.size(-1) == a.size(-2) == (rows if left else columns))
    return (*batch, rows, columns)


def _substitute_lu(lu: Tensor, pivots: Tensor, b: Tensor, left: bool, adjoint: bool) -> Tensor:
    """X A = B is solved as A^H X^H = B^H, so that X is then a conjugate view, as PyTorch's is."""
    if not left:
        return _substitute_lu(lu, pivots, b.mH, True, not adjoint).mH
    shape = _solution_shape(lu, b)
    x = new_matrices(b, shape)
    if adjoint:
        solve_adjoint_in_place(lu, pivots, x.copy_(b))
    else:
        solve_into(_core.SOLVER_LU_SOLVE, (lu, resolved(b), pivots), (x, new_info(b, shape[:-2])))
    return x


def _is_vector(a: Tensor, b: Tensor) -> bool:
    return bool(b.dim() == 1 or b.shape == a.shape[:-1])


def solve(a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False) -> Quadruple:
    is_vector = _is_vector(a, b)
    if is_vector:
        require(left)
        b = b.unsqueeze(-1)
    require(b.dim() >= 2)
    lu, pivots, info = _factor_lu(a)
    most_order = MOST_FUSED_CPU_SOLVE_ORDER if a.is_cpu else MOST_FUSED_GPU_SOLVE_ORDER
    if left and a.size(-1) <= most_order and a.shape[:-1] == b.shape[:-1]:
        require(b.dtype == a.dtype and b.device == a.device and b.numel() > 0)
        x = new_matrices(b, tuple(b.shape))
        solve_into(_core.SOLVER_SOLVE, (a, b), (x, info))
    else:
        x = _substitute_lu(lu, pivots, b, left, adjoint=False)
    if is_vector:
        x = x.squeeze(-1)
        if x.dim() >= 2:  # PyTorch lays a batch of vectors out as if it were matrices
            x = new_matrices(x, tuple(x.shape)).copy_(x)
    _settle(info, check_errors)
    return _settled(x), lu, pivots.int(), info


def lu_solve(
    lu: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    require(pivots.dtype == torch.int32 and pivots.device == lu.device)
    require(pivots.shape == lu.shape[:-1] and b.dim() >= 2)
    if pivots.is_cpu:
        least, most = pivots.aminmax()
        require(1 <= int(least) and int(most) <= lu.size(-1))
    return _settled(_substitute_lu(lu, pivots.long(), b, left, adjoint))


def inv(a: Tensor, *, check_errors: bool = False) -> Pair:
    shape = square_shape(a)
    x, info = new_matrices(a, shape), new_info(a, shape[:-2])
    solve_into(_core.SOLVER_INV, (a,), (x, info))
    _settle(info, check_errors)
    return x, info


def _determinant_transposes() -> bool:
    """Whether PyTorch keeps the factors of A^T for a real A in C order. Its gradients expect so."""
    a = torch.tensor([[2.0, 1.0], [0.0, 2.0]], dtype=torch.float32, device="cpu")
    return bool(torch.ops.aten._linalg_det(a)[1][0, 1] == 0)


DETERMINANT_TRANSPOSES = _determinant_transposes()


def _signed_pivots(a: Tensor) -> Triple:
    """The numbers whose product is the determinant, and the factors. The gradient of a nearly
    singular matrix is only right if the determinant comes from the very factors that it uses."""
    transposes = DETERMINANT_TRANSPOSES and a.is_contiguous() and not a.is_complex()
    lu, pivots, _ = _factor_lu(a.mT if transposes else a)
    unmoved = pivots == torch.arange(1, a.size(-1) + 1, device=a.device)
    diagonal = lu.diagonal(0, -2, -1)
    return _settled(torch.where(unmoved, diagonal, -diagonal)), lu, pivots.int()


def det(a: Tensor) -> Triple:
    terms, lu, pivots = _signed_pivots(a)
    return terms.prod(-1).contiguous(), lu, pivots


def slogdet(a: Tensor) -> Quadruple:
    terms, lu, pivots = _signed_pivots(a)
    sign, log = terms.sgn().prod(-1), terms.abs().log_().sum(-1)
    return sign.contiguous(), log.contiguous(), lu, pivots


def cholesky(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> Pair:
    shape = square_shape(a)
    factor, info = new_matrices(a, shape), new_info(a, shape[:-2])
    solve_into(_core.SOLVER_CHOLESKY, (a,), (factor, info), _upper_flag(upper))
    _settle(info, check_errors)
    return factor, info


def cholesky_solve(b: Tensor, factor: Tensor, upper: bool) -> Tensor:
    shape = _solution_shape(factor, b)
    x, info = new_matrices(b, shape), new_info(b, shape[:-2])
    solve_into(_core.SOLVER_CHOLESKY_SOLVE, (factor, b), (x, info), _upper_flag(upper))
    return _settled(x)


def solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    shape = _solution_shape(a, b, left)
    by_rows = a.is_conj() and a.expand(shape[:-2] + a.shape[-2:]).mT.is_contiguous()
    x = new_matrices(b, shape, by_rows=by_rows)
    a, b = resolved(a), resolved(b)
    inputs, output = ((a, b), x) if left else ((a.mT, b.mT), x.mT)
    flags = _upper_flag(upper == left)
    if unitriangular:
        flags |= _core.SOLVER_UNIT_DIAGONAL
        solve_into(_core.SOLVER_SOLVE_TRIANGULAR, inputs, (output,), flags)
    else:
        solve_into(_core.SOLVER_SOLVE_TRIANGULAR, inputs, (output, new_info(b, shape[:-2])), flags)
    return _settled(x)


def qr(a: Tensor, mode: str = "reduced") -> Pair:
    require(mode in ("reduced", "complete", "r"))
    *batch, m, n = a.shape
    inner = m if mode == "complete" else min(m, n)
    r = new_matrices(a, (*batch, inner, n))
    if mode == "r":
        solve_into(_core.SOLVER_QR_R, (a,), (r,))
        return a.new_empty(0), r
    q = new_matrices(a, (*batch, m, inner))
    solve_into(_core.SOLVER_QR, (a,), (q, r))
    return q, r


def _fit_by_qr(a: Tensor, b: Tensor, batch: Shape) -> Pair:
    """What LAPACK's gels does for a tall a. Unlike ndrt's own fit it has no cut-off, and so keeps
    columns of any scale. The R of [a b] holds that of a, Q^H b and the residuals."""
    n = a.size(-1)
    if a.shape[:-2] != b.shape[:-2]:
        a, b = a.expand(*batch, -1, -1), b.expand(*batch, -1, -1)
    _, r = qr(torch.cat((a, b), -1), "r")
    triangle, projected, rest = r[..., :n, :n], r[..., :n, n:], r[..., n:, n:]
    x = new_matrices(a, tuple(projected.shape))
    outputs = (x, new_info(a, batch))
    solve_into(_core.SOLVER_SOLVE_TRIANGULAR, (triangle, projected), outputs, _core.SOLVER_UPPER)
    residuals = (rest * rest.conj()).real.sum(-2).contiguous()
    require_finite(x)
    return x, residuals


def _fit_by_svd(a: Tensor, b: Tensor, batch: Shape, rcond: float) -> Quadruple:
    """A bad matrix has a rank of 0."""
    m, n, sides, real = a.size(-2), a.size(-1), b.size(-1), a.dtype.to_real()
    x, residuals = new_matrices(a, (*batch, n, sides)), a.new_empty((*batch, sides), dtype=real)
    rank, values = (
        a.new_empty(batch, dtype=torch.int64),
        a.new_empty((*batch, min(m, n)), dtype=real),
    )
    info = new_info(a, batch)
    solve_into(_core.SOLVER_LSTSQ_EX, (a, b), (x, residuals, rank, values, info), rcond=rcond)
    return _settled(x), residuals, rank, values


def _fit_tall(a: Tensor, b: Tensor, batch: Shape) -> Pair:
    """The SVD loses digits to columns of unlike scales, so it serves only well-conditioned fits."""
    m, n = a.size(-2), a.size(-1)
    if m <= MOST_FUSED_FIT_ROWS and n <= MOST_FUSED_FIT_COLUMNS:
        x, residuals, rank, _ = _fit_by_svd(a, b, batch, torch.finfo(a.dtype).eps ** 0.4)
        if int(rank.min()) == n:
            return x, residuals
    return _fit_by_qr(a, b, batch)


def lstsq(
    a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Quadruple:
    drivers = ("gelsy", "gels", "gelsd", "gelss") if a.is_cpu else ("gels",)
    driver = drivers[0] if driver is None else driver
    require(driver in drivers and a.dim() - b.dim() in (0, 1))
    is_vector, by_svd = _is_vector(a, b), driver in ("gelsd", "gelss")
    if is_vector:
        b = b.unsqueeze(-1)
    batch = common_batch(a, b)
    m, n, real = a.size(-2), a.size(-1), a.dtype.to_real()
    require(b.size(-2) == m and (driver == "gels" or batch == a.shape[:-2]))

    if driver == "gels" and m >= n and b.size(-1) <= n + MOST_EXTRA_SIDES:
        x, residuals = _fit_tall(a, b, batch)
        is_full_rank = True
    else:
        if rcond is None or driver == "gels":
            rcond = torch.finfo(real).eps * max(m, n)
        require(0 < rcond < 1)
        x, residuals, rank, values = _fit_by_svd(a, b, batch, rcond)
        is_full_rank = int(rank.min()) == min(m, n)
        if not (is_full_rank or by_svd):  # the other drivers judge a lower rank in their own ways
            raise Declined(BAD_MATRIX)

    has_residuals = m > n and is_full_rank and driver != "gelsy"
    return (
        x.squeeze(-1) if is_vector else x,
        residuals if has_residuals else a.new_empty(0, dtype=real),
        a.new_empty(0, dtype=torch.int64) if driver == "gels" else rank,
        values if by_svd else a.new_empty(0, dtype=real),
    )


def eigh(a: Tensor, triangle: str = "L", with_vectors: bool = True) -> Pair:
    require(triangle in ("L", "U", "l", "u"))
    shape, flags = square_shape(a), _upper_flag(triangle in "Uu")
    values, info = a.new_empty(shape[:-1], dtype=a.dtype.to_real()), new_info(a, shape[:-2])
    if with_vectors:
        vectors = new_matrices(a, shape)
        solve_into(_core.SOLVER_EIGH, (a,), (values, vectors, info), flags)
    else:
        vectors = a.new_empty(0)
        solve_into(_core.SOLVER_EIGVALSH, (a,), (values, info), flags)
    require_good(info)
    return values, vectors


def eig(a: Tensor) -> Pair:
    shape, dtype = square_shape(a), a.dtype.to_complex()
    values, info = a.new_empty(shape[:-1], dtype=dtype), new_info(a, shape[:-2])
    vectors = new_matrices(a, shape, by_rows=a.is_cuda, dtype=dtype)
    solve_into(_core.SOLVER_EIG, (a,), (values, vectors, info))
    require_good(info)
    return values, vectors


def eigvals(a: Tensor) -> Tensor:
    shape = square_shape(a)
    values, info = a.new_empty(shape[:-1], dtype=a.dtype.to_complex()), new_info(a, shape[:-2])
    solve_into(_core.SOLVER_EIGVALS, (a,), (values, info))
    require_good(info)
    return values


def svd(
    a: Tensor, full: bool = False, with_vectors: bool = True, *, driver: str | None = None
) -> Triple:
    require(driver is None)
    *batch, m, n = a.shape
    k = min(m, n)
    values, info = a.new_empty((*batch, k), dtype=a.dtype.to_real()), new_info(a, tuple(batch))
    if with_vectors:
        u = new_matrices(a, (*batch, m, m if full else k))
        vh = new_matrices(a, (*batch, n if full else k, n), by_rows=a.is_cuda)
        solve_into(_core.SOLVER_SVD, (a,), (u, values, vh, info))
    else:
        u, vh = a.new_empty(0), a.new_empty(0)
        solve_into(_core.SOLVER_SVDVALS, (a,), (values, info))
    require_good(info)
    return u, values, vh


def matrix_exp(a: Tensor) -> Tensor:
    x = new_matrices(a, square_shape(a), by_rows=True)
    solve_into(_core.SOLVER_EXPM, (a,), (x,))
    return x


class Kernel(NamedTuple):
    operator: str
    function: Callable[..., Any]
    matrix_place: int = 0  # among the positional arguments

    @property
    def name(self) -> str:
        return self.function.__name__


# pinv, matrix_rank, cond and the like reach these through the dispatcher.
KERNELS = (
    Kernel("_linalg_solve_ex", solve),
    Kernel("linalg_lu_solve", lu_solve),
    Kernel("linalg_inv_ex", inv),
    Kernel("_linalg_det", det),
    Kernel("_linalg_slogdet", slogdet),
    Kernel("linalg_cholesky_ex", cholesky),
    Kernel("_cholesky_solve_helper", cholesky_solve, matrix_place=1),
    Kernel("linalg_solve_triangular", solve_triangular),
    Kernel("linalg_qr", qr),
    Kernel("linalg_lstsq", lstsq),
    Kernel("_linalg_eigh", eigh),
    Kernel("linalg_eig", eig),
    Kernel("_linalg_eigvals", eigvals),
    Kernel("_linalg_svd", svd),
    Kernel("linalg_matrix_exp", matrix_exp),
)
