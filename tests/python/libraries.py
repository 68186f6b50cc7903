"""Each library's arrays, on each device that there is, to and from NumPy's."""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from conftest import has_gpu

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Kind(NamedTuple):
    put: Callable
    get: Callable
    owns: Callable  # whether an array is the library's, and on the device


def numpy_kind():
    return Kind(np.array, np.asarray, lambda x: isinstance(x, np.ndarray | np.generic))


def torch_kind(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return Kind(
        lambda x: torch.tensor(x, device=device),
        lambda x: x.cpu().numpy(),
        lambda x: type(x) is torch.Tensor and x.device.type == device,
    )


def cupy_kind():
    cupy = pytest.importorskip("cupy")
    return Kind(cupy.asarray, cupy.asnumpy, lambda x: isinstance(x, cupy.ndarray))


def jax_kind(platform):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    try:
        device = jax.devices(platform)[0]
    except RuntimeError:
        pytest.skip(f"this JAX has no {platform}")
    return Kind(
        lambda x: jax.device_put(x, device),
        np.asarray,
        lambda x: isinstance(x, jax.Array) and x.device == device,
    )


ON_CPU = {
    "numpy": numpy_kind,
    "torch": functools.partial(torch_kind, "cpu"),
    "jax": functools.partial(jax_kind, "cpu"),
}
ON_GPU = {
    "torch-cuda": functools.partial(torch_kind, "cuda"),
    "cupy": cupy_kind,
    "jax-gpu": functools.partial(jax_kind, "gpu"),
}
LIBRARIES = ON_CPU | ON_GPU if has_gpu() else ON_CPU
