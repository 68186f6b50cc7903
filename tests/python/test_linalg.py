"""ndrt.linalg against NumPy and SciPy, for each library's arrays and for ndrt's on each back end."""

import pickle

import ndrt
import numpy as np
import pytest
import scipy.linalg
from libraries import LIBRARIES, Kind
from ndrt import linalg

rng = np.random.default_rng(16)
A = rng.normal(size=(3, 4, 4)) + 4 * np.eye(4)
B = rng.normal(size=(3, 4, 2))
TALL = rng.normal(size=(3, 6, 4))
SPD = A @ A.mT
MASS = np.eye(4) + B @ B.mT
COMPLEX = A + 1j * rng.normal(size=A.shape)


def each(function, *batches):
    return np.stack([function(*matrices) for matrices in zip(*batches)])


def same_as_numpy(name, *operands, **options):
    expected = getattr(np.linalg, name)(*operands, **options)
    return lambda *arrays: getattr(linalg, name)(*arrays, **options), operands, expected


def product_of(factors):
    return (
        linalg.matmul(*factors)
        if len(factors) == 2
        else linalg.matmul(factors[0], product_of(factors[1:]))
    )


CALLS = {
    "solve": same_as_numpy("solve", A, B),
    "solve vector": same_as_numpy("solve", A, B[0, :, 0]),
    "inv": same_as_numpy("inv", COMPLEX),
    "inv of integers": same_as_numpy("inv", np.array([[2, 1], [1, 1]])),
    "det": same_as_numpy("det", A[0]),
    "slogdet": same_as_numpy("slogdet", A),
    "cholesky": same_as_numpy("cholesky", SPD, upper=True),
    "eigvalsh": same_as_numpy("eigvalsh", np.triu(SPD), UPLO="U"),
    "svdvals": same_as_numpy("svdvals", TALL),
    "pinv": same_as_numpy("pinv", TALL, rtol=0.3),
    "matrix_rank": same_as_numpy("matrix_rank", TALL, tol=1.5),
    "matrix_power": same_as_numpy("matrix_power", A, n=-3),
    "cond": same_as_numpy("cond", A, p=1),
    "norm": same_as_numpy("norm", TALL, ord="nuc", axis=(2, 0), keepdims=True),
    "matrix_norm": same_as_numpy("matrix_norm", TALL, ord=np.inf),
    "vector_norm": same_as_numpy("vector_norm", COMPLEX, axis=(0, 2), ord=3),
    "tensorinv": same_as_numpy("tensorinv", A[0].reshape(2, 2, 4)),
    "tensorsolve": same_as_numpy("tensorsolve", A[0].reshape(4, 2, 2), B[0, :, 0]),
    "matmul": same_as_numpy("matmul", TALL, A),
    "tensordot": same_as_numpy("tensordot", A, B, axes=([0, 1], [0, 1])),
    "vecdot": same_as_numpy("vecdot", COMPLEX, A, axis=-2),
    "outer": same_as_numpy("outer", A[0, 0], B[0, 0]),
    "cross": same_as_numpy("cross", A, SPD, axis=0),
    "diagonal": same_as_numpy("diagonal", A, offset=1),
    "trace": same_as_numpy("trace", A, offset=-1),
    "matrix_transpose": same_as_numpy("matrix_transpose", TALL),
    "empty batch": same_as_numpy("solve", A[:0], B[:0]),
    "empty matrices": same_as_numpy("det", A[:, :0, :0]),
    "multi_dot": (lambda *x: linalg.multi_dot(x), (TALL[0], A[0], B[0]), TALL[0] @ A[0] @ B[0]),
    "qr": (lambda a: product_of(linalg.qr(a)), (TALL,), TALL),
    "lu": (lambda a: product_of(linalg.lu(a)), (TALL,), TALL),
    "svd": (lambda a: linalg.svd(a).S, (TALL,), np.linalg.svdvals(TALL)),
    "eigh": (lambda a: linalg.eigh(a).eigenvalues, (SPD,), np.linalg.eigvalsh(SPD)),
    "eig": (
        lambda a: linalg.vector_norm(linalg.eig(a).eigenvalues, axis=-1),
        (A,),
        np.linalg.norm(np.linalg.eigvals(A), axis=-1),
    ),
    "generalised": (
        lambda a, b: linalg.eigh(a, "U", b=b, subset_by_index=(1, 2)).eigenvalues,
        (np.triu(SPD), np.triu(MASS)),
        each(scipy.linalg.eigvalsh, SPD, MASS)[:, 1:3],
    ),
    "lstsq": (lambda a, b: linalg.lstsq(a, b).solution, (TALL, TALL @ B), B),
    "lu_solve": (lambda a, b: linalg.lu_solve(*linalg.lu_factor(a), b), (A, A @ B), B),
    "cholesky_solve": (
        lambda a, b: linalg.cholesky_solve(linalg.cholesky(a), b),
        (SPD, SPD @ B),
        B,
    ),
    "solve_triangular": (
        lambda a, b: linalg.solve_triangular(a, b, lower=True),
        (A, np.tril(A) @ B),
        B,
    ),
    "expm": (linalg.expm, (A,), scipy.linalg.expm(A)),
    "hermitian_power": (lambda a: linalg.hermitian_power(a, 0.5), (SPD @ SPD,), SPD),
    "a tolerance each": (
        lambda a, tol: linalg.matrix_rank(a, tol),
        (TALL, np.array([0.1, 2, 99])),
        np.linalg.matrix_rank(TALL, np.array([0.1, 2, 99])),
    ),
}


@pytest.fixture(scope="module", params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]()


def check_call(kind, name):
    function, operands, expected = CALLS[name]
    arrays = [kind.put(x) for x in operands]
    results = function(*arrays)
    if not isinstance(expected, tuple):
        results, expected = [results], [expected]
    for result, wanted in zip(results, expected, strict=True):
        assert kind.owns(result)
        np.testing.assert_allclose(kind.get(result), wanted, rtol=1e-9, atol=1e-11, strict=True)
    for array, operand in zip(arrays, operands):
        np.testing.assert_array_equal(kind.get(array), operand)


@pytest.mark.parametrize("name", CALLS)
def test_foreign_arrays(library, name):
    check_call(library, name)


@pytest.mark.parametrize("name", CALLS)
def test_own_arrays(backend, name):
    check_call(Kind(ndrt.asarray, np.asarray, lambda x: isinstance(x, ndrt.Array)), name)


BAD = np.stack([np.eye(3)] * 6).reshape(2, 3, 3, 3)
BAD[0, 1] = BAD[1, 0] = BAD[1, 2] = 0
NOT_FINITE = np.where(BAD.any(axis=(2, 3), keepdims=True), BAD, np.nan)
FAILURES = {
    "inv": (linalg.inv, BAD),
    "cholesky": (linalg.cholesky, BAD),
    "solve": (lambda a, **check: linalg.solve(a, a, **check), BAD),
    "eigh": (lambda a, **check: linalg.eigh(a, **check)[1], NOT_FINITE),
    "generalised": (lambda a, **check: linalg.eigvalsh(a, b=a, **check), BAD),
    "svd": (lambda a, **check: linalg.svd(a, **check).U, NOT_FINITE),
    "pinv": (linalg.pinv, NOT_FINITE),
    "matrix_power": (lambda a, **check: linalg.matrix_power(a, -2, **check), BAD),
    "norm": (lambda a, **check: linalg.matrix_norm(a, ord=2, keepdims=True, **check), NOT_FINITE),
}


def bad_places(values):
    return tuple(np.flatnonzero(np.isnan(values).reshape(6, -1).any(axis=1)))


@pytest.mark.parametrize("name", FAILURES)
def test_every_bad_matrix_is_listed(library, name):
    function, matrices = FAILURES[name]
    with pytest.raises(np.linalg.LinAlgError, match="3 matrices are bad: 1, 3, 5") as caught:
        function(library.put(matrices))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.indices) == (
        linalg.LinAlgError,
        str(caught.value),
        (1, 3, 5),
    )
    assert bad_places(library.get(function(library.put(matrices), check=False))) == (1, 3, 5)


@pytest.mark.parametrize("name", FAILURES)
def test_own_arrays_fail_late(backend, name):
    function, matrices = FAILURES[name]
    result = function(ndrt.asarray(matrices))
    assert tuple(np.flatnonzero(linalg.batch_status(result))) == (1, 3, 5)
    with pytest.raises(linalg.LinAlgError):
        np.asarray(result)
    assert bad_places(np.asarray(function(ndrt.asarray(matrices), check=False))) == (1, 3, 5)


def test_one_bad_matrix_has_no_index(library):
    with pytest.raises(linalg.LinAlgError, match="singular") as caught:
        linalg.inv(library.put(np.zeros((2, 2))))
    assert caught.value.indices == ()


def test_a_matrix_that_is_not_square_is_refused(library):
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        linalg.inv(library.put(TALL))
