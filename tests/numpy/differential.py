"""What the differential tests share. Each is run as `python3 test_NAME.py BACKEND`."""

import functools
import os
import random
import sys
import unittest
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(77)


try:
    import numpy as np
    import scipy.special
except ImportError as missing:
    skip_all(f"{sys.executable} lacks {missing.name}; tools/check installs it")

import ndrt
from ndrt import _core

CONFIGURATION = sys.argv[1]
BACKEND = CONFIGURATION.split("-")[0]
SOURCE = Path(os.environ["ND_TEST_SOURCE"])
INI_FOLDER = SOURCE / ("tests/conformance/ini" if BACKEND == "sim" else "config")
INI = INI_FOLDER / f"{CONFIGURATION}.ini"
special = scipy.special

# The most cases that one test runs: on a GPU nearly every case compiles a kernel.
SAMPLE = int(os.environ.get("ND_TEST_SAMPLE", {"cpu": 10**9, "sim": 400, "cuda": 24}[BACKEND]))

try:
    ndrt.configure(file=INI)
except RuntimeError as error:
    if BACKEND != "cuda" or "cuda" not in str(error) or "ND_TEST_REQUIRE_GPU" in os.environ:
        raise
    skip_all(error)

# The tests name dtypes as ndrt's messages do. NumPy lacks bf16, so its values travel as float32.
IN_NDRT = {
    "bool": ndrt.bool,
    **{f"i{bits}": getattr(ndrt, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(ndrt, f"uint{bits}") for bits in (8, 16, 32, 64)},
    "f16": ndrt.float16,
    "bf16": ndrt.bfloat16,
    "f32": ndrt.float32,
    "f64": ndrt.float64,
    "c64": ndrt.complex64,
    "c128": ndrt.complex128,
}
IN_NUMPY = {name: np.dtype("f4" if name == "bf16" else own.name) for name, own in IN_NDRT.items()}
NAME_OF = {dtype: name for name, dtype in IN_NUMPY.items() if name != "bf16"}
DTYPES = list(IN_NDRT)
INTEGERS = [name for name in DTYPES if name[0] in "iu"]
FLOATS = ["f16", "bf16", "f32", "f64"]
LAYOUTS = ["C", "F", "permuted", "sliced", "negative", "broadcast"]
END = 2**63 - 1


def upload(values, dtype=None, order=_core.ORDER_C):
    """For bf16 the values are float32 numbers that it holds exactly."""
    values = np.asarray(values)
    dtype = dtype or NAME_OF[values.dtype]
    data = values.astype(IN_NUMPY[dtype]).ravel("F" if order == _core.ORDER_F else "C")
    if dtype == "bf16":
        data = (data.view(np.uint32) >> 16).astype(np.uint16)
    return _core.from_host(data, IN_NDRT[dtype], values.shape, order, None)


def as_argument(value):
    if isinstance(value, (list, tuple)):
        return [as_argument(item) for item in value]
    if isinstance(value, (np.ndarray, np.generic)):
        return upload(value)
    return IN_NDRT.get(value, value) if isinstance(value, str) else value


class Functions:
    """Those of ndrt._core, which have the C API's names, for NumPy's arrays and dtypes by name."""

    def call(self, name, *arguments):
        return getattr(_core, name)(*map(as_argument, arguments))

    def __getattr__(self, name):
        return functools.partial(self.call, name)


nd = Functions()


def round_to_bf16(values):
    """Nearest even among numbers of 8 significant bits, by exact arithmetic in long double."""
    wide = np.asarray(values).real.astype(np.longdouble)
    spacing = np.ldexp(np.longdouble(1), np.maximum(np.frexp(wide)[1], -125) - 8)
    return np.asarray(np.rint(wide / spacing) * spacing).astype(np.float32)


def cast(values, dtype):
    """NumPy's cast, but floats saturate on their way to integers, where NumPy's is undefined."""
    values, target = np.asarray(values), IN_NUMPY[dtype]
    if dtype == "bf16":
        return round_to_bf16(values)
    if values.dtype.kind in "fc" and target.kind in "iu":
        limits = np.iinfo(target)
        values = np.nan_to_num(values.real.astype(np.longdouble))
        values = np.asarray(np.clip(values, np.longdouble(limits.min), np.longdouble(limits.max)))
    return values.astype(target)


def float_limits(dtype):
    """Epsilon, the least normal number and the greatest."""
    if dtype == "bf16":
        return 2.0**-7, 2.0**-126, 255 * 2.0**120
    limits = np.finfo(IN_NUMPY[dtype])
    return float(limits.eps), float(limits.tiny), float(limits.max)


def edge_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        limits = np.iinfo(IN_NUMPY[dtype])
        values = [0, 1, 2, 3, 7, limits.bits - 1, limits.bits, 100, limits.max - 1, limits.max]
        values += [-1, -2, -7, limits.min + 1, limits.min] if limits.min else [limits.max // 2 + 1]
        return np.array(values, limits.dtype)
    eps, tiny, huge = float_limits(dtype)
    if dtype in FLOATS:
        sizes = [0.0, tiny * eps, tiny, 0.1, 0.5, 1, 1 + eps, 1.5, 2, 2.5, 7, 100.25, huge, np.inf]
        return cast([np.nan, *sizes, *(-float(size) for size in sizes)], dtype)
    parts = [0.0, -0.0, 1, -2.5, np.inf, np.nan]
    pairs = [complex(re, im) for re in parts for im in parts]
    return cast([*pairs, 0.3 + 0.7j, -7 - 0.1j, complex(-np.inf, 2), 3, -2], dtype)


def random_values(rng, dtype, shape):
    """Small numbers, with ties and zeros among the integers."""
    if dtype == "bool" or dtype in INTEGERS:
        low, high = (0, 2) if dtype == "bool" else (0 if dtype[0] == "u" else -9, 10)
        return cast(rng.integers(low, high, shape), dtype)
    values = rng.uniform(-3, 3, shape)
    return cast(values + 1j * rng.uniform(-3, 3, shape) if dtype[0] == "c" else values, dtype)


class Operand:
    """The same values as a NumPy array and, under a layout, as an ndrt one."""

    def __init__(self, values, dtype, layout="C"):
        self.values, self.dtype, self.layout = np.asarray(values), dtype, layout
        if self.values.ndim == 0 or (layout == "broadcast" and self.values.size == 0):
            self.layout = "C"
        if self.layout == "broadcast":
            self.values = np.broadcast_to(self.values[:1], self.values.shape)

    def upload(self):
        values, rank = self.values, self.values.ndim
        if self.layout == "permuted":
            stored = upload(np.moveaxis(values, -1, 0), self.dtype)
            return nd.permute(stored, [*range(1, rank), 0])
        if self.layout == "broadcast":
            return nd.broadcast_to(upload(values[:1], self.dtype), values.shape)
        if self.layout == "sliced":
            stored = np.ones([2 * extent + 1 for extent in values.shape], values.dtype)
            stored[(slice(1, None, 2),) * rank] = values
            bounds = 1, END, 2
        elif self.layout == "negative":
            stored, bounds = np.flip(values), (END, -END, -1)
        else:
            return upload(values, self.dtype, int(self.layout == "F"))
        array = upload(stored, self.dtype)
        for axis in range(rank):
            array = nd.slice(array, axis, *bounds)
        return array


def random_operand(rng, dtype, shape, layout=None):
    return Operand(random_values(rng, dtype, shape), dtype, layout or pick(rng, LAYOUTS))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def uploaded(operands):
    return [x.upload() if isinstance(x, Operand) else x for x in operands]


def numpy_result(function, operands):
    """The values and the dtype's name. bf16 promotes as f16 does, but the two together give f32."""
    dtypes = {x.dtype for x in operands if isinstance(x, Operand)}
    values = [x.values if isinstance(x, Operand) else x for x in operands]
    if "bf16" in dtypes and "f16" not in dtypes:
        is_bf16 = [isinstance(x, Operand) and x.dtype == "bf16" for x in operands]
        stand_ins = [x.astype(np.float16) if swap else x for x, swap in zip(values, is_bf16)]
        if np.result_type(*stand_ins) == np.float16:
            values = [round_to_bf16(x) if isinstance(x, (int, float)) else x for x in values]
        if np.asarray(function(*stand_ins)).dtype == np.float16:
            return round_to_bf16(function(*values)), "bf16"
    result = np.asarray(function(*values))
    return result, NAME_OF[result.dtype]


def mismatches(got, want, dtype, ulps, scale, signed_zeros):
    """Errors count in units of epsilon times |want|, or times `scale` where that is larger."""
    if want.dtype.kind not in "fc":
        return got != want
    wrong = np.zeros(want.shape, bool)
    for ours, theirs in [(got.real, want.real), (got.imag, want.imag)][: 1 + (dtype[0] == "c")]:
        same = (ours == theirs) & ((np.signbit(ours) == np.signbit(theirs)) | (not signed_zeros))
        same |= np.isnan(ours) & np.isnan(theirs)
        if ulps:
            eps, tiny, _ = float_limits(dtype)
            size = np.abs(np.nan_to_num(want, posinf=0, neginf=0).astype(np.clongdouble))
            error = np.abs(ours.astype(np.longdouble) - theirs)
            same |= (error > 0) & (error <= ulps * eps * np.fmax(np.maximum(size, tiny), scale))
        wrong |= ~same
    return wrong


def compare(array, want, dtype, ulps=0, scale=0, signed_zeros=True, ignore=False, inputs=()):
    want = np.asarray(want)
    assert (array.dtype, array.shape) == (IN_NDRT[dtype], want.shape), (
        f"got {array.dtype} {array.shape}, want {dtype} {want.shape}"
    )
    got = np.asarray(array)
    wrong = mismatches(got, want, dtype, ulps, scale, signed_zeros) & ~np.asarray(ignore)
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        given = [np.broadcast_to(getattr(x, "values", x), want.shape)[at].item() for x in inputs]
        raise AssertionError(f"{wrong.sum()} wrong; at {at} {given} got {got[at]}, want {want[at]}")


def is_refusal(error):
    """A TypeError that does not come from the C API is a mistake in the test."""
    return hasattr(error, "status") or isinstance(error, (ValueError, OverflowError))


def expect_refusal(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        if not is_refusal(error):
            raise
        return
    raise AssertionError("it was not refused")


def agree(ours, theirs, operands, **tolerance):
    """Both give the same result, or both refuse. Returns ours."""
    try:
        want, dtype = numpy_result(theirs, operands)
    except (TypeError, ValueError, OverflowError, IndexError):
        return expect_refusal(ours, *uploaded(operands))
    result = ours(*uploaded(operands))
    compare(result, want, dtype, **tolerance)
    return result


def run_case(check, case):
    rng = np.random.default_rng(zlib.crc32(repr(case).encode()))
    try:
        with np.errstate(all="ignore"):
            check(rng, *case)
    except Exception as failure:
        if not isinstance(failure, AssertionError) and not is_refusal(failure):
            raise
        return f"{case}: {failure}"
    return None


class Differential(unittest.TestCase):
    def sweep(self, check, cases):
        """Calls check(rng, *case) for each case, or for a seeded sample of them."""
        cases = list(cases)
        self.assertTrue(cases)
        if len(cases) > SAMPLE:
            cases = random.Random(self.id()).sample(cases, SAMPLE)
        warnings.simplefilter("ignore")
        with ThreadPoolExecutor(min(os.cpu_count(), 16)) as pool:
            each = pool.map if BACKEND == "cuda" else map
            failures = [text for text in each(lambda case: run_case(check, case), cases) if text]
        if failures:
            shown = failures[:: 1 + len(failures) // 40]
            self.fail(
                "\n".join([f"{len(failures)} of {len(cases)} cases fail, among them:", *shown])
            )
        if BACKEND == "sim":
            ndrt.sync()
            self.assertEqual(ndrt.counters()["sim.races"], 0)


def main():
    unittest.main(argv=sys.argv[:1] + sys.argv[2:], verbosity=2)
