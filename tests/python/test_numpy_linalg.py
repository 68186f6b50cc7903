"""NumPy's installed tests of numpy.linalg, with ndrt.linalg's functions in place of its own."""

import functools
import re

import ndrt
import numpy as np
import pytest
from numpy.linalg.tests import test_linalg, test_regression

# Patterns of the tests that ndrt fails on purpose, as docs/python.md says.
DIFFERENCES = {
    r"TestEig(vals)?::test_(types\[float|0_size)": "eigenvalues are always complex",
    r"TestMatrixPower::test_(large_power|power_is_(zero|one|two)|exceptions_non_square)\[dt1[256]\]"
    "|longdouble|complex_high_ord|vector_return_type|object_array": "no long doubles or objects",
    r"incompatible_dims|unsupported_commontype|::test_(cross|matrix_transpose)$": "other wording",
}
# These hold float32 results to a few units in the last place, since NumPy computes in float64.
ONE_DIGIT_FEWER = "TestLstsq::test_(non)?sq_cases|TestEighCases|TestQR::test_mode_all_but_economic"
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


@pytest.fixture(autouse=True)
def ndrt_stands_in(request, monkeypatch):
    for pattern, reason in DIFFERENCES.items():
        if re.search(pattern, request.node.nodeid):
            request.applymarker(pytest.mark.xfail(reason=reason))
    if re.search(ONE_DIGIT_FEWER, request.node.nodeid):
        looser = functools.partial(test_linalg.assert_almost_equal, single_decimal=5)
        monkeypatch.setattr(test_linalg, "assert_almost_equal", looser)
    for name, original in ORIGINALS.items():
        for module in (np.linalg, test_linalg):
            if getattr(module, name, None) is original:
                monkeypatch.setattr(module, name, getattr(ndrt.linalg, name))


def test_the_functions_under_test_are_ndrts():
    assert test_linalg.linalg.solve is ndrt.linalg.solve
    assert test_linalg.norm is ndrt.linalg.norm
