"""What importing ndrt loads, and the CUDA libraries that it shares with PyTorch."""

import re
import subprocess
import sys
from collections import Counter

import pytest

USE_NDRT = """
import ndrt
a = ndrt.eye(1100) * 2
assert abs(float(ndrt.sum(ndrt.linalg.solve(a, a @ a))) - 2200) < 1e-9
assert abs(complex(ndrt.fft.fft(a)[0, 0]) - 2) < 1e-9
"""
USE_PYTORCH = """
import torch
a = torch.eye(1100, device="cuda" if torch.cuda.is_available() else "cpu") * 2
assert torch.linalg.solve(a, a @ a).sum().item() == 2200
assert abs(torch.fft.fft(a)[0, 0].item() - 2) < 1e-6
"""


def libraries_after(code):
    code += "\nprint(open('/proc/self/maps').read())"
    maps = subprocess.check_output([sys.executable, "-c", code], text=True)
    return set(re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE))


def test_importing_loads_no_module_and_no_cuda():
    code = "import sys, ndrt; assert not {'torch', 'scipy', 'jax', 'cupy'} & set(sys.modules)"
    loaded = libraries_after(code) - libraries_after("import numpy")
    assert any("/libndrt.so" in path for path in loaded)
    assert [
        path for path in loaded if re.search(r"/(ndrt-|libcu|libnv|lib.*blas)[^/]*$", path)
    ] == []


@pytest.mark.parametrize(
    "code", [USE_NDRT + USE_PYTORCH, USE_PYTORCH + USE_NDRT], ids=["ndrt first", "PyTorch first"]
)
def test_pytorch_and_ndrt_have_one_copy_of_each_cuda_library(code):
    pytest.importorskip("torch")
    if not any("/ndrt-cuda.so" in path for path in libraries_after("import ndrt; ndrt.devices()")):
        pytest.skip("the cuda module was not built")
    loaded = libraries_after(code)
    # Where both use one major version, it must be one file.
    pattern = r"(.*)/(lib(?:cudart|cublas|cublasLt|cusolver|cufft|nvrtc)\.so\.\d+)"
    found = [match.groups() for path in loaded if (match := re.match(pattern, path))]
    assert set(Counter(name for _, name in found).values()) == {1}, found
