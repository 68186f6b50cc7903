"""Run a Python program with NumPy's and SciPy's large BLAS and LAPACK calls on ndrt's device.

usage: python -m ndrt.blas [OPTION]... [SCRIPT | -m MODULE | -c CODE | -] [ARGUMENT]...

The process becomes ``python`` with those arguments and with libndblas.so preloaded, which its child
processes inherit. With ND_NDBLAS_REPORT=true, each says at exit which calls were offloaded.
"""

import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from ndrt._installation import replace_process

__all__ = ["library_path"]


def library_path() -> str:
    """Return the path of libndblas.so, which lies beside the libndrt that this package uses."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    folder = re.findall(r" (/.*)/libndrt\.so[.\d]*$", maps, re.MULTILINE)[0]
    path = os.path.join(folder, "libndblas.so")
    if not os.path.exists(path):
        raise FileNotFoundError(f"{path} is absent: build ndrt with its tools")
    return path


def _put_first(variable: str, entry: str) -> None:
    others = (each for each in os.environ.get(variable, "").split(":") if each not in ("", entry))
    os.environ[variable] = ":".join([entry, *others])


def _preload(path: str) -> None:
    """The loader splits LD_PRELOAD at spaces and colons, and its search path at (semi)colons."""
    folder, name = os.path.split(path)
    if not re.search("[ :]", folder):
        _put_first("LD_PRELOAD", path)
    elif not re.search("[:;]", folder):
        _put_first("LD_LIBRARY_PATH", folder)
        _put_first("LD_PRELOAD", name)
    else:
        sys.exit(
            f"ndrt.blas: the loader cannot preload from a folder with : or ; in its name: {path}"
        )


def _interpreter_options() -> list[str]:
    """What stood before ``-m ndrt.blas``, which may also be written as in ``-umndrt.blas``."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if last == "ndrt.blas":
        last = options.pop()
    last = last.removesuffix("ndrt.blas").removesuffix("m")
    return options if last == "-" else [*options, last]


def _main() -> NoReturn:
    if sys.argv[1:2] in (["-h"], ["--help"]):
        print(__doc__, end="")
        sys.exit()
    try:
        _preload(library_path())
    except FileNotFoundError as error:
        sys.exit(f"ndrt.blas: {error}")
    replace_process(sys.executable, [sys.executable, *_interpreter_options(), *sys.argv[1:]])


if __name__ == "__main__":
    _main()
