"""What ndrt needs to know of each array library. It imports none that the program has not."""

import contextlib
import functools
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from ndrt import _core
from ndrt._core import Array
from ndrt._numpy import as_plain

# DLPack's device types.
CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
ON_HOST = (CPU, CUDA_HOST)
ON_GPU = (CUDA, CUDA_MANAGED)

_NUMPY_CODES = "?bBhHiIlLqQefdFD"


class Stream(NamedTuple):
    """A CUDA stream as DLPack numbers it, which lasts as long as its owner, or for good."""

    number: int
    owner: object = None


DEFAULT_STREAM = Stream(1)


class Library:
    """A library of the array API standard, of which nothing more is known."""

    is_immutable = False

    def __init__(self, module: Any, name: str) -> None:
        self.module = module
        self.name = name

    def prepare(self, x: Any) -> Any:
        """An array with x's values that DLPack can carry. Raises if more would be lost."""
        return x

    def needs_copy(self, x: Any) -> bool:
        """Whether `prepare` makes a copy."""
        return False

    def device(self, x: Any) -> tuple[int, int]:
        kind, number = x.__dlpack_device__()
        return int(kind), int(number)

    def current_stream(self, device_id: int) -> Stream:
        return DEFAULT_STREAM

    def take(self, result: Array, like: Any) -> Any:
        """The library's own array on the memory of a result."""
        return self.module.from_dlpack(result)


class NumPy(Library):
    def prepare(self, x: Any) -> Any:
        x = as_plain(x)
        if not self.needs_copy(x):
            return x
        if x.dtype.name == "bfloat16":
            return x.astype(np.float32)
        if x.dtype.char not in _NUMPY_CODES:
            raise TypeError(f"ndrt has no dtype for NumPy's {x.dtype}")
        return x.astype(x.dtype.newbyteorder("="))

    def needs_copy(self, x: Any) -> bool:
        is_native = x.dtype.char in _NUMPY_CODES and x.dtype.isnative and x.flags.aligned
        return not is_native or math.gcd(*x.strides) % x.itemsize != 0

    def take(self, result: Array, like: Any) -> Any:
        array = np.from_dlpack(result)
        if array.ndim == 0:
            return array[()]
        # A subclass with functions of its own, such as one with units, knows more than ndrt does.
        is_simple = getattr(type(like), "__array_function__", None) is np.ndarray.__array_function__
        if type(like) is np.ndarray or not is_simple:
            return array
        return (
            array if isinstance(like, np.matrix) and array.ndim != 2 else like.__array_wrap__(array)
        )


class PyTorch(Library):
    def __init__(self, module: Any, name: str) -> None:
        super().__init__(module, name)
        forward_ad = module.autograd.forward_ad
        is_transformed = module._C._are_functorch_transforms_active
        is_tracing = module._C._is_tracing
        _core.know_tensors(
            module.Tensor,
            module.nn.Parameter,
            lambda: forward_ad._current_level >= 0 or is_transformed() or is_tracing(),
        )

    def _what_would_be_lost(self, x: Any) -> str | None:
        torch = self.module
        if torch._C._functorch.is_functorch_wrapped_tensor(x):
            return "is inside a torch.func transform"
        if x.requires_grad and torch.is_grad_enabled():
            return "requires a gradient"
        if torch.autograd.forward_ad.unpack_dual(x).tangent is not None:
            return "has a forward-mode gradient"
        return "is being traced" if torch.jit.is_tracing() else None

    def prepare(self, x: Any) -> Any:
        torch = self.module
        if reason := self._what_would_be_lost(x):
            raise RuntimeError(
                f"the tensor {reason}, which ndrt's own functions cannot follow: call "
                "ndrt.torch.enable() and use torch.linalg, or pass tensor.detach()"
            )
        is_virtual = type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        if x.layout != torch.strided or x.is_meta or x.is_nested or x.is_quantized or is_virtual:
            raise TypeError("ndrt takes only dense tensors that hold their own elements")
        return x.detach().resolve_conj().resolve_neg()

    def needs_copy(self, x: Any) -> bool:
        return bool(x.is_conj() or x.is_neg())

    def device(self, x: Any) -> tuple[int, int]:
        return (CPU, 0) if x.is_cpu else super().device(x)  # also if it is pinned

    def current_stream(self, device_id: int) -> Stream:
        cuda = self.module.cuda
        if not cuda.is_initialized():
            return DEFAULT_STREAM
        return Stream(cuda.current_stream(device_id).cuda_stream or 1)

    def take(self, result: Array, like: Any) -> Any:
        runs_backwards = min(result.strides, default=0) < 0
        return super().take(_core.copy(result) if runs_backwards else result, like)


class CuPy(Library):
    def current_stream(self, device_id: int) -> Stream:
        stream = self.module.cuda.get_current_stream(device_id)
        return Stream(stream.ptr, stream) if stream.ptr else DEFAULT_STREAM


class JAX(Library):
    is_immutable = True  # which its capsules do not say

    def prepare(self, x: Any) -> Any:
        if isinstance(x, self.module.core.Tracer):
            raise TypeError(
                "the array is a JAX tracer, and jit, grad and vmap cannot follow ndrt's functions: "
                "call them outside the transformation, or through jax.pure_callback"
            )
        return x

    def take(self, result: Array, like: Any) -> Any:
        """JAX computes on no other layout than C order, and takes no read-only view."""
        if _is_in_c_order(result):
            with contextlib.suppress(BufferError):
                return self.module.numpy.from_dlpack(result)
        return self.module.numpy.from_dlpack(_core.copy_ex(result, result.dtype, _core.ORDER_C))


def _is_in_c_order(x: Array) -> bool:
    step = 1
    for extent, stride in zip(x.shape[::-1], x.strides[::-1], strict=True):
        if extent != 1 and stride != step:
            return False
        step *= extent
    return True


NUMPY = NumPy(np, "NumPy")

# By module: the class, the name of the library and that of its array type.
_KNOWN: dict[str, tuple[type[Library], str, str]] = {
    "torch": (PyTorch, "PyTorch", "Tensor"),
    "cupy": (CuPy, "CuPy", "ndarray"),
    "jax": (JAX, "JAX", "Array"),
}


@functools.cache
def _library(module: Any) -> Library:
    name = getattr(module, "__name__", repr(module))
    kind, title, _ = _KNOWN.get(name, (Library, name, ""))
    return kind(module, title)


def library_of(x: Any) -> Library:
    """Lists and other things that are no library's arrays count as NumPy's."""
    if isinstance(x, np.ndarray | np.generic):
        return NUMPY
    for name, (_, _, array_type) in _KNOWN.items():
        if isinstance(x, getattr(sys.modules.get(name), array_type, ())):
            return _library(sys.modules[name])
    if hasattr(x, "__dlpack__") and hasattr(x, "__array_namespace__"):
        return _library(x.__array_namespace__())
    return NUMPY


def as_number(value: Any) -> Any:
    """Python's own number for a scalar or a one-element array of any library, or else the value."""
    if isinstance(value, Array | np.generic):
        return value.item()
    return library_of(value).prepare(value).item() if hasattr(value, "item") else value


def lasting_stream(number: int, device_id: int) -> Stream | None:
    """The stream that a consumer named, if something is known to keep it alive."""
    if number == DEFAULT_STREAM.number:
        return DEFAULT_STREAM
    for name in ("cupy", "torch"):
        if name in sys.modules:
            stream = _library(sys.modules[name]).current_stream(device_id)
            if stream.number == number:
                return stream
    return None


def torch_interface() -> tuple[object, object] | None:
    """For the binding: DLPack's exchange table, and what makes Tensors of C handles."""
    torch = sys.modules["torch"]
    try:
        return (
            torch.Tensor.__dlpack_c_exchange_api__,
            torch._C._aoti.alloc_tensors_by_stealing_from_void_ptrs,
        )
    except AttributeError:
        return None
