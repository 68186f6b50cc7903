"""Where the package's headers, libraries and tools are, and where NVIDIA's libraries are."""

import ctypes
import functools
import os
import signal
import sys
from collections.abc import Iterator
from typing import NoReturn

_PACKAGE = os.path.dirname(os.path.abspath(__file__))

# The CUDA runtime in NVIDIA's wheels of CUDA 13 and 12.
_CUDA_RUNTIMES = ("nvidia/cu13/lib/libcudart.so.13", "nvidia/cuda_runtime/lib/libcudart.so.12")


def _installed(name: str) -> str:
    path = os.path.join(_PACKAGE, name)
    if not os.path.exists(path):
        raise FileNotFoundError(f"{path} is absent: only a package that pip installed has it")
    return path


def get_include() -> str:
    """Return the folder that holds ``nd/nd.h``, for a C compiler's ``-I``."""
    return _installed("include")


def get_library_dir() -> str:
    """Return the folder that holds libndrt, its modules and ``pkgconfig/ndrt.pc``."""
    return _installed("lib")


def _cuda_runtimes() -> Iterator[str]:
    """The first of each version on the import path, which is the one that PyTorch would load."""
    for runtime in _CUDA_RUNTIMES:
        paths = (os.path.join(folder, runtime) for folder in sys.path if os.path.isabs(folder))
        if found := next(filter(os.path.exists, paths), None):
            yield found


@functools.cache
def share_cuda_libraries() -> None:
    """Load the CUDA runtime of NVIDIA's wheels, unless the process has one. This starts no CUDA.

    The cuda module takes its other libraries from beside the runtime. So PyTorch finds the
    versions that it was built for, even if it is imported later.
    """
    for path in _cuda_runtimes():
        try:
            ctypes.CDLL(os.path.basename(path), os.RTLD_NOLOAD)
        except OSError:
            ctypes.CDLL(path)


def replace_process(path: str, arguments: list[str]) -> NoReturn:
    """Become another program, which finds the CUDA libraries that this one would."""
    folders = [*map(os.path.dirname, _cuda_runtimes()), os.environ.get("LD_LIBRARY_PATH")]
    if library_path := ":".join(filter(None, folders)):
        os.environ["LD_LIBRARY_PATH"] = library_path
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path, arguments)


def _run_tool(name: str) -> NoReturn:
    replace_process(_installed(f"bin/{name}"), [name, *sys.argv[1:]])


def ndprobe() -> NoReturn:
    """The command ``ndprobe``."""
    _run_tool("ndprobe")


def ndrun() -> NoReturn:
    """The command ``ndrun``."""
    _run_tool("ndrun")
