"""Runs a test on each back end, through the fixture `backend`."""

import os

import pytest
from ndrt._runtime import Runtime

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, when any test first imports it


def has_gpu():
    try:
        Runtime({"runtime.backend": "cuda"}).close()
    except RuntimeError:
        return "ND_TEST_REQUIRE_GPU" in os.environ  # and so its tests fail
    return True


@pytest.fixture(scope="module", params=["cpu", "sim", *(["cuda"] if has_gpu() else [])])
def backend(request):
    """The name of a back end, whose runtime is current."""
    with Runtime({"runtime.backend": request.param}):
        yield request.param
