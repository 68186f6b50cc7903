"""NumPy's installed tests of numpy.linalg, with ndrt.linalg's functions in place of its own."""

import re

import ndrt
import numpy as np
import pytest
from numpy.linalg.tests import test_linalg, test_regression

# Patterns of the tests that ndrt fails on purpose, as docs/python.md says: how, and why.
DIFFERENCES = {
    r"TestEig(vals)?::test_(types\[float|0_size)": (
        AssertionError,
        "eigenvalues are always complex",
    ),
    r"TestMatrixPower::test_(large_power|power_is_(zero|one|two)|exceptions_non_square)\[dt1[256]\]"
    "|longdouble|complex_high_ord|vector_return_type|object_array": (
        TypeError,
        "no long doubles or objects",
    ),
    r"incompatible_dims|unsupported_commontype|::test_(cross|matrix_transpose)$": (
        AssertionError,
        "other wording",
    ),
}
# These ask of float32 results what only NumPy's computing in float64 gives: 6 decimals of numbers
# up to 18. Whether ndrt's rounding errors stay below that depends on the CPU's instructions.
ROUNDED_FROM_FLOAT64 = (
    "TestDet::test_generalized_sq_cases|TestLstsq::test_(non)?sq_cases|TestEighCases"
    "|TestQR::test_mode_all_but_economic"
)
NOT_ABOUT_LINALG = "xerbla|sdot|blas64|openblas_threading|dynamic_programming_logic"

ORIGINALS = {name: getattr(np.linalg, name) for name in np.linalg.__all__ if name != "LinAlgError"}


def adopt(test):
    """A class is derived from, so as to leave some of its tests out."""
    if not isinstance(test, type):
        return test
    left_out = {name: None for name in dir(test) if re.search(NOT_ABOUT_LINALG, name)}
    return type(test.__name__, (test,), left_out)


for member_name, member in (vars(test_linalg) | vars(test_regression)).items():
    if member_name.startswith(("Test", "test_")) and not re.search(NOT_ABOUT_LINALG, member_name):
        globals()[member_name] = adopt(member)


def in_float64(function):
    """Computes single precision as NumPy does: in double, and rounds the results."""
    wider = {np.dtype("f"): "d", np.dtype("F"): "D"}
    narrower = {np.dtype("d"): "f", np.dtype("D"): "F"}

    def cast(x, dtypes):
        if isinstance(x, tuple):
            return tuple.__new__(type(x), (cast(each, dtypes) for each in x))
        return x.astype(dtypes[x.dtype]) if getattr(x, "dtype", None) in dtypes else x

    def call(*args, **options):
        arrays = [each for each in args if isinstance(each, np.ndarray)]
        if not arrays or any(each.dtype not in wider for each in arrays):
            return function(*args, **options)
        return cast(function(*cast(args, wider), **options), narrower)

    return call


@pytest.fixture
def precision():
    return "own"


def pytest_generate_tests(metafunc):
    """Such a test also runs in NumPy's way, in which it must pass, for all its dtypes."""
    if re.search(ROUNDED_FROM_FLOAT64, metafunc.definition.nodeid):
        rounded = pytest.mark.xfail(raises=AssertionError, reason="float32 is computed in float32")
        metafunc.parametrize("precision", [pytest.param("own", marks=rounded), "float64"])


@pytest.fixture(autouse=True)
def ndrt_stands_in(request, monkeypatch, precision):
    for pattern, (error, reason) in DIFFERENCES.items():
        if re.search(pattern, request.node.nodeid):
            request.applymarker(pytest.mark.xfail(raises=error, reason=reason))
    for name, original in ORIGINALS.items():
        ours = getattr(ndrt.linalg, name)
        for module in (np.linalg, test_linalg):
            if getattr(module, name, None) is original:
                monkeypatch.setattr(module, name, ours if precision == "own" else in_float64(ours))


def test_the_functions_under_test_are_ndrts():
    assert test_linalg.linalg.solve is ndrt.linalg.solve
    assert test_linalg.norm is ndrt.linalg.norm
