"""Ordinary SciPy with its default drivers, and the NumPy calls that in_numpy.py leaves out."""

import numpy as np
from in_numpy import adjoint, matrices, refused, same, times
from scipy import linalg


def same_eigenpairs(a, values, vectors):
    same(times(a, vectors), vectors * values)


for a, square, definite in matrices():
    identity = np.eye(len(square), dtype=a.dtype)
    for matrix in square, definite, np.triu(square):
        same(times(matrix, linalg.solve(matrix, a.T)), a.T)
        same(times(matrix, linalg.inv(matrix)), identity)
    same(times(square, linalg.lu_solve(linalg.lu_factor(square), a.T)), a.T)
    same(times(definite, linalg.cho_solve(linalg.cho_factor(definite), a.T)), a.T)
    same(times(np.triu(square), linalg.solve_triangular(square, a.T)), a.T)
    same(linalg.blas.get_blas_funcs("gemm", [a])(1, a, square), times(a, square))
    upper = linalg.cholesky(definite)
    same(times(adjoint(upper), upper), definite)
    q, r = linalg.qr(a, mode="economic")
    same(times(q, r), a)
    same(linalg.qr_multiply(a, square, mode="left")[0], times(q, square))
    u, s, vh = linalg.svd(a, full_matrices=False)
    same(times(u * s, vh), a)

    x, residuals, rank, values = linalg.lstsq(a, a[::-1])
    same(x, times(times(adjoint(vh) / s, adjoint(u)), a[::-1]))
    same(residuals, (np.abs(times(a, x) - a[::-1]) ** 2).sum(axis=0))
    same(values, s)
    assert rank == len(s)

    values, vectors = linalg.eigh(definite)
    same(times(vectors * values, adjoint(vectors)), definite)
    same(linalg.eigvalsh(definite, subset_by_index=[3, 9]), values[3:10])
    same(linalg.eigvalsh(definite, subset_by_value=[0, values[4:6].mean()]), values[:5])
    values, vectors = linalg.eigh(square + adjoint(square), definite)
    same(times(square + adjoint(square), vectors), times(definite, vectors) * values)
    values, left, right = linalg.eig(square, left=True)
    same_eigenpairs(square, values.astype(right.dtype), right)
    same_eigenpairs(adjoint(square), values.conj().astype(left.dtype), left)
    same_eigenpairs(square, *np.linalg.eig(square))
    refused(linalg.inv, np.triu(square, 1))
    refused(linalg.eigh, definite, -definite)

print("right")
