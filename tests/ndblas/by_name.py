"""Calls every routine of libndblas under each wheel's names, and then the wheel's own routine on
the same arguments. Every array must end up the same, but for the signs and order of vectors."""

import ctypes
import re
import sys
from pathlib import Path

import numpy as np
import scipy.linalg  # noqa: F401 (it loads SciPy's library)

sys.path.insert(0, str(Path(__file__).parents[2] / "tools/ndblas"))
from routines import FAMILIES, NUMPY_WHEEL, SCIPY_WHEEL

MAPS = Path("/proc/self/maps").read_text()
WHEELS = [ctypes.CDLL(path) for path in set(re.findall(r" (/.*/libscipy_openblas.*)", MAPS))]
N, AMPLE = 6, 4096
DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
FLAGS = {"side": "L", "uplo": "U", "trans": "N", "transb": "N", "diag": "N", "range": "I"}
CBLAS_FLAGS = {"side": 141, "uplo": 121, "trans": 111, "transb": 111, "diag": 131}
NUMBERS = {"itype": 1, "il": 2, "iu": 4, "lwork": AMPLE, "lrwork": AMPLE, "liwork": AMPLE}
# What LAPACK leaves in these is unspecified.
SCRATCH = {"work", "rwork", "iwork", "isuppz"}
DESTROYS_A = {"gelsd", "syevr", "geev", "gesvd", "gesdd"}
HAS_VECTORS = {"syevd", "syevr", "sygvd", "geev", "gesvd", "gesdd"}


def library_with(symbol):
    return next(library for library in WHEELS if hasattr(library, symbol))


def argument(family, word, letter, integer, rng):
    name, _, mark = word.partition(":")
    dtype = np.dtype(DTYPES[letter])
    real = np.finfo(dtype).dtype
    if name in FLAGS or name.startswith("job"):
        job = "A" if family.operation in ("gesvd", "gesdd") else "V"
        return np.array([FLAGS.get(name, job)], "S1")
    if name in ("m", "n", "k", "nrhs", *NUMBERS) or name.startswith("ld"):
        return np.array([NUMBERS.get(name, N), -1], integer)
    if name == "ipiv":
        return np.array([*rng.integers(np.arange(N) + 1, N + 1), -1], integer)
    if name in ("isuppz", "iwork", "found", "info"):
        return np.full(AMPLE, -1, integer)
    if mark == "r" or name in ("abstol", "rcond"):
        return np.array([0.5 if mark else 0], real)
    if name in ("work", "rwork", "s", "wi"):
        return np.zeros(2 * AMPLE, dtype if name == "work" or family.operation == "geev" else real)
    x = rng.normal(size=(N, N)) + 1j * (letter in "cz") * rng.normal(size=(N, N))
    x = (x if letter in "cz" else x.real) / N
    # Equal diagonals would crowd sygvd's eigenvalues at 1, and leave its vectors ill-determined.
    np.fill_diagonal(x, 4 if name == "b" else 3 * np.arange(N) + 2)
    return x.astype(dtype)


def by_value(name, value, is_real):
    if name in CBLAS_FLAGS:
        return ctypes.c_int(CBLAS_FLAGS[name])
    if value.dtype.kind == "i" or (name in ("alpha", "beta") and is_real):
        return np.ctypeslib.as_ctypes_type(value.dtype)(value.flat[0])
    return value.ctypes


def call(library, symbol, family, letter, bits):
    rng = np.random.default_rng(ord(letter))
    words = [w for w in family.parameters.split() if not re.search(f":[^r{letter}]{{2}}", w)]
    arrays = {w.partition(":")[0]: argument(family, w, letter, f"int{bits}", rng) for w in words}
    if "cblas" in symbol:
        values = [by_value(name, x, x.dtype.kind == "f") for name, x in arrays.items()]
        getattr(library, symbol)(101, *values)  # row-major
    else:
        getattr(library, symbol)(*(x.ctypes for x in arrays.values()), *[ctypes.c_size_t(1)] * 4)
    return arrays


def compare(symbol, family, letter, bits):
    ours = call(ctypes.CDLL(None), symbol, family, letter, bits)
    theirs = call(library_with(symbol), symbol, family, letter, bits)
    assert "info" not in ours or ours["info"][0] == 0, symbol
    for name in ours.keys() - SCRATCH - ({"a"} if family.operation in DESTROYS_A else set()):
        x, y = ours[name], theirs[name]
        if x.dtype.kind in "iS":
            np.testing.assert_array_equal(x, y, f"{name} of {symbol}")
            continue
        if family.operation in HAS_VECTORS:
            x, y = np.sort(np.abs(x), axis=None), np.sort(np.abs(y), axis=None)
        tolerance = 200 * np.finfo(x.dtype).eps * np.abs(y).max()
        np.testing.assert_allclose(x, y, 0, tolerance, False, f"{name} of {symbol}")


for family in FAMILIES:
    for letter in "sdcz" if family.real else "cz":
        routine = letter + (family.real if letter in "sd" else family.complex)
        for naming in NUMPY_WHEEL, SCIPY_WHEEL:
            compare(naming.fortran(routine), family, letter, naming.bits)
            if "info" not in family.parameters:
                compare(naming.cblas(routine), family, letter, naming.bits)
        print(routine)
