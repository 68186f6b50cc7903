"""Ordinary NumPy, which knows nothing of ndblas."""

import numpy as np
from numpy import linalg

M, N = 90, 70
rng = np.random.default_rng(1)


def times(a, b):
    return np.einsum("ik,kj->ij", a, b, optimize=False)


def adjoint(a):
    return a.conj().T


def same(actual, expected):
    tolerance = 2000 * np.finfo(actual.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def refused(function, *arguments):
    np.testing.assert_raises(linalg.LinAlgError, function, *arguments)


def matrices():
    """In each dtype, a tall matrix, a square one and a positive definite one."""
    for dtype in (np.float32, np.float64, np.complex64, np.complex128):
        imaginary = 1j if np.issubdtype(dtype, np.complexfloating) else 0
        a, b = (rng.normal(size=(2, M, N)) + imaginary * rng.normal(size=(2, M, N))).astype(dtype)
        shift = 30 * np.eye(N, dtype=dtype)
        yield a, b[:N] + shift, times(adjoint(a), a) + shift


def check(a, square, definite):
    identity = np.eye(N, dtype=a.dtype)
    same(a @ square, times(a, square))
    same(a[::2, :30] @ square[:, 5:35].T, times(a[::2, :30], square[:, 5:35].T))
    same(a.T @ a, times(a.T, a))
    same(times(square, linalg.solve(square, a.T)), a.T)
    same(times(square, linalg.inv(square)), identity)
    same(linalg.det(np.triu(square[:5, :5])[::-1]), np.diag(square)[:5].prod())
    lower = linalg.cholesky(definite)
    same(times(lower, adjoint(lower)), definite)
    q, r = linalg.qr(a)
    same(times(q, r), a)
    same(times(adjoint(q), q), identity)
    values, vectors = linalg.eigh(definite)
    same(times(vectors * values, adjoint(vectors)), definite)
    same(linalg.eigvalsh(definite, "U"), values)
    for matrix in (a, a.T):
        u, s, vh = linalg.svd(matrix)
        same(times(u[:, :N] * s, vh[:N]), matrix)
        same(linalg.svd(matrix, compute_uv=False), s)
    same(linalg.lstsq(a, times(a, square), rcond=None)[0], square)
    refused(linalg.inv, np.triu(square, 1))
    refused(linalg.cholesky, -definite)
    refused(linalg.svd, a * np.nan)


if __name__ == "__main__":
    for each in matrices():
        check(*each)
    print("right")
