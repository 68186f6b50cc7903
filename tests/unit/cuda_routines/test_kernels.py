"""Runs the kernels of plugins/cuda/routines on sim's emulated lanes, in each order of lanes.

There is no vendor here. A test leaves in its place what a vendor might have made of a hard matrix.
"""

import ctypes as c
import functools
import itertools
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
except ImportError:
    print(f"skipped: {sys.executable} lacks numpy; tools/check installs it")
    sys.exit(77)

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
EMULATOR = ROOT / "plugins/sim/emulator"
DTYPES = [np.dtype(name) for name in ("f4", "f8", "c8", "c16")]
CODES = dict(zip([np.dtype("i8"), *DTYPES], [5, 12, 13, 14, 15], strict=True))
FORWARD, REVERSE = 1, 2


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


EXTENTS = dict.fromkeys(["rows", "columns", "row_step", "column_step", "batch_step"], c.c_int64)
Operand = struct(data=c.c_void_p, dtype=c.c_int, mode=c.c_int, **EXTENTS)
Repair = struct(kept=Operand, progress=c.c_void_p, exponents=c.c_void_p)
Triangle = struct(a=Operand, upper=c.c_bool, unit=c.c_bool, conjugate=c.c_bool)
Substitution = struct(
    b=Operand,
    alpha=c.c_double * 2,
    stored_alpha=Operand,
    pivots=Operand,
    undoes_exchanges=c.c_bool,
    count=c.c_int,
    triangles=Triangle * 2,
)
Guard = struct(solutions=Operand, solved=c.c_void_p)
Input = struct(source=Operand, target=Operand, kept=Operand, part=c.c_int, is_screened=c.c_bool)
Notes = struct(
    **dict.fromkeys(["squares", "of_columns", "exponents", "failed", "host"], c.c_void_p)
)
Spectra = struct(
    values=Operand, vectors=Operand * 2, info=c.c_void_p, rows=c.c_int64, by_jacobi=c.c_bool
)


def operand(a):
    batch, row, column = (step // a.itemsize for step in a.strides)
    return Operand(a.ctypes.data, CODES[a.dtype], 0, *a.shape[1:], row, column, batch)


@functools.cache
def kernels(name):
    folders = [HERE / "on_host", EMULATOR, ROOT / "core/include", ROOT / "plugins/common"]
    with tempfile.TemporaryDirectory() as folder:
        library, lanes = f"{folder}/{name}.so", f"{folder}/lanes.o"
        common = ["-O1", "-fPIC", "-D_GNU_SOURCE", "-ffp-contract=off"]
        subprocess.run(["cc", *common, "-c", EMULATOR / "lanes.c", "-o", lanes], check=True)
        source = ROOT / f"plugins/cuda/routines/{name}_kernels.cu"
        command = ["c++", *common, "-std=c++17", "-shared", "-fno-gnu-unique", "-o", library]
        command += [f"-I{path}" for path in folders]
        subprocess.run([*command, lanes, "-x", "c++", source], check=True)
        loaded = c.CDLL(library)
    loaded.nd_lanes_create.restype = c.c_void_p
    return loaded


@functools.cache
def lanes(name, order):
    return c.c_void_p(kernels(name).nd_lanes_create(order, c.c_uint64(1), 0xFF))


def wide(a):
    return a.astype(np.clongdouble)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def extreme_scales(dtype, headroom=16):
    limits = np.finfo(dtype)
    return [limits.smallest_normal / 64, limits.max / headroom]


class KernelTest(unittest.TestCase):
    def cases(self, *choices):
        for self.order, dtype, *rest in itertools.product((FORWARD, REVERSE), DTYPES, *choices):
            self.random = np.random.default_rng(1)
            self.case = (self.order, dtype, *rest)
            yield dtype, *rest

    def call(self, function, *arguments):
        def word(x):
            if isinstance(x, np.ndarray):
                return c.c_void_p(x.ctypes.data)
            return c.c_int64(x) if isinstance(x, int) else x

        launcher = getattr(kernels(self.source), function)
        self.assertEqual(launcher(lanes(self.source, self.order), *map(word, arguments)), 0)

    def matrices(self, dtype, *shape):
        real, imaginary = self.random.uniform(-1, 1, (2, *shape))
        return (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)

    def repair_for(self, a):
        self.kept = np.empty_like(a), np.full(3, -1), np.empty(a.shape[2], "i4")
        return Repair(operand(self.kept[0]), self.kept[1].ctypes.data, self.kept[2].ctypes.data)

    def assert_close(self, got, wanted, dtype):
        limits = np.finfo(dtype)
        unit = limits.eps * abs(wide(wanted)).max() + limits.smallest_subnormal
        self.assertLessEqual(abs(got - wanted).max(), 8 * max(got.shape) * unit, self.case)


class LuTest(KernelTest):
    source = "lu"

    def hard_matrices(self, dtype, m, n):
        a = self.matrices(dtype, 6, m, n)
        a[1:3] *= np.reshape(extreme_scales(dtype), (2, 1, 1))
        a[3, :, 0] = 0
        a[4, :, 0], a[4, -1, -1] = 0, np.nan
        a[5] = a[5, :, :1]
        return a

    def judge(self, a, lu, pivots, info):
        k = len(pivots)
        if np.isnan(a).any():
            self.assertTrue(np.isnan(lu).all() and info == 0, self.case)
            self.assertEqual(list(pivots), list(range(1, k + 1)))
            return
        permuted = wide(a)
        for i, other in enumerate(pivots - 1):
            permuted[[i, other]] = permuted[[other, i]]
        lower = np.tril(wide(lu[:, :k]), -1) + np.eye(len(a), k)
        self.assert_close(lower @ np.triu(wide(lu[:k])), permuted, a.dtype)
        self.assertLess(abs(lower).max(), 1.5)
        self.assertEqual(info, [*np.flatnonzero(np.diagonal(lu) == 0) + 1, 0][0], self.case)

    def factor(self, function, a, lu, *kept):
        pivots, info = np.zeros((len(a), min(a.shape[1:])), "i8"), np.full(len(a), -1, "i4")
        self.call(function, len(a), operand(lu), *kept, pivots, info)
        for parts in zip(a, lu, pivots, info, strict=True):
            self.judge(*parts)

    def test_on_chip(self):
        for dtype, shape in self.cases([(1, 1), (5, 5), (35, 35), (70, 3), (3, 70)]):
            a = self.hard_matrices(dtype, *shape)
            self.factor("nd_factor_lu_on_chip", a, a.copy())

    def test_batches_alone_and_after_a_vendor(self):
        for dtype, n in self.cases([2, 7, 20]):
            a = self.hard_matrices(dtype, n, n)
            self.factor("nd_factor_lu", a, a.copy(), Operand())
            self.factor("nd_factor_lu", a, np.full_like(a, np.inf), operand(a))

    def test_repair_of_one_matrix(self):
        for dtype, shape in self.cases([(9, 9), (70, 3), (3, 8)]):
            for a in self.hard_matrices(dtype, *shape):
                lu, info = a[None].copy(), np.full(1, 7, "i4")
                pivots, repair = np.arange(min(shape)) + 1, self.repair_for(lu)
                self.call("nd_before_getrf", operand(lu), repair)
                lu[:] = 1 if np.isnan(a).any() else extreme_scales(dtype)[0]
                self.call("nd_after_getrf", operand(lu), repair, pivots, info)
                self.judge(a, lu[0], pivots, info[0])

    def test_ordinary_factors_are_kept(self):
        for (dtype,) in self.cases():
            lu = self.matrices(dtype, 1, 6, 6)
            before, repair = lu.copy(), self.repair_for(lu)
            self.call("nd_before_getrf", operand(lu), repair)
            self.call("nd_after_getrf", operand(lu), repair, np.arange(6) + 1, np.zeros(1, "i4"))
            self.assertTrue((lu == before).all())


class QrTest(KernelTest):
    source = "qr"

    def hard_matrices(self, dtype, m, n):
        a = self.matrices(dtype, 4, m, n)
        a[1] = 1
        a[2] *= extreme_scales(dtype)[0]
        a[3] = np.finfo(dtype).max / np.sqrt(m) / 1.1
        return a

    def judge(self, a, packed, tau):
        q = wide(np.eye(len(a)))
        for j, weight in enumerate(tau):
            v = wide(np.concatenate([np.zeros(j), [1], packed[j + 1 :, j]]))
            q -= weight * np.outer(q @ v, v.conj())
        self.assert_close(adjoint(q) @ q, np.eye(len(a)), a.dtype)
        self.assert_close(q @ np.triu(wide(packed)), a, a.dtype)

    def test_batches(self):
        for dtype, shape in self.cases([(2, 2), (24, 12), (3, 8)]):
            a = self.hard_matrices(dtype, *shape)
            packed, tau = a.copy(), np.empty((len(a), min(shape), 1), dtype)
            self.call("nd_factor_qr", len(a), operand(packed), operand(tau))
            for parts in zip(a, packed, tau[..., 0], strict=True):
                self.judge(*parts)

    def around_vendor(self, a, error):
        packed, tau = a[None].copy(), np.empty((1, min(a.shape), 1), a.dtype)
        repair = self.repair_for(packed)
        self.call("nd_before_geqrf", operand(packed), repair)
        reflectors, weights = np.linalg.qr(np.nan_to_num(packed[0]), mode="raw")
        packed[0], tau[0, :, 0] = reflectors.T, weights * (1 + error)
        self.call("nd_after_geqrf", operand(packed), operand(tau), repair)
        return packed[0], tau[0, :, 0]

    def test_reflectors_that_are_not_unitary_are_made_again(self):
        for dtype, shape in self.cases([(70, 9), (3, 8)]):
            for a in self.hard_matrices(dtype, *shape):
                self.judge(a, *self.around_vendor(a, 1e-3))

    def test_sound_reflectors_are_kept(self):
        for (dtype,) in self.cases():
            a = self.matrices(dtype, 40, 6) * 4096
            self.judge(a, *self.around_vendor(a, 0))
            self.assertEqual(self.kept[1][0], 0, "no ticket was taken")

    def test_a_nan_shows_in_r(self):
        for (dtype,) in self.cases():
            a = self.matrices(dtype, 40, 6)
            a[-1, -1] = np.nan
            self.assertTrue(np.isnan(self.around_vendor(a, 0)[0][5, 5]))


class SolveTest(KernelTest):
    source = "solve"

    def test_only_systems_with_extreme_pivots_are_replaced(self):
        for dtype, n, sides, adjoined in self.cases([3, 37], [1, 3], [False, True]):
            lu = self.matrices(dtype, 3, n, n) / (2 * n) + np.eye(n, dtype=dtype)
            scales = np.reshape([1, *extreme_scales(dtype, 4)], (3, 1, 1)).astype(dtype)
            lu = np.tril(lu, -1) + np.triu(lu) * scales
            pivots = np.full((3, n, 1), n)
            a = (np.tril(wide(lu), -1) + np.eye(n)) @ np.triu(wide(lu))
            for i in reversed(range(n)):
                a[:, [i, -1]] = a[:, [-1, i]]
            b = self.matrices(dtype, 3, n, sides) * scales
            x, spare, solved = b.copy(), np.empty_like(b), np.empty(3, "i4")
            stored = operand(lu.swapaxes(1, 2) if adjoined else lu)
            triangles = [
                Triangle(stored, upper, upper == adjoined, adjoined) for upper in (False, True)
            ]
            system = Substitution(
                operand(x), (1, 0), Operand(), operand(pivots), adjoined, 2, tuple(triangles)
            )
            guard = Guard(operand(spare), solved.ctypes.data)
            self.call("nd_before_solve", 3, c.byref(system), guard)
            x[:] = 77
            self.call("nd_after_solve", 3, c.byref(system), guard)
            self.assertTrue((x[0] == 77).all())
            for i in (1, 2):
                self.assert_close((adjoint(a[i]) if adjoined else a[i]) @ x[i], b[i], dtype)


class SpectralTest(KernelTest):
    source = "spectral"

    def attempt(self, given, target, again, faults):
        """Decomposes as a vendor would, then scales parts of the results by `faults`."""
        notes = Notes(*(part.ctypes.data for part in self.notes))
        self.call("nd_normalize_matrices", len(target), given, notes, again)
        u, s, vh = np.linalg.svd(target, full_matrices=False)
        s, v, info = s[..., None].copy(), adjoint(vh), np.zeros(len(target), "i4")
        for matrix, part in faults:
            {"u": u, "s": s, "v": v}[part][matrix, :, 0] *= 1.01
        vectors = operand(u), operand(v)
        results = Spectra(operand(s), vectors, info.ctypes.data, target.shape[1], True)
        self.call("nd_restore_spectra", len(target), results, notes, again)
        return wide(u) @ (s * adjoint(v)), list(info)

    def test_bad_results_are_found_and_their_matrices_disturbed(self):
        for dtype, part in self.cases([0, 1, 2]):
            a = np.full((5, 9, 9), 1000, dtype)
            a[4, 0, 0] = np.nan
            stored = [a, np.tril(a), np.triu(a)][part].copy()
            spare = np.empty_like(a)
            target = stored if part else spare
            kept = operand(spare) if part else Operand()
            given = Input(operand(stored), operand(target), kept, part)
            self.notes = [np.empty(45), *(np.full(size, 9, "i4") for size in (45, 5, 5))]
            self.notes.append(np.zeros(2, "i4"))
            _, info = self.attempt(given, target, 0, [(1, "u"), (2, "s"), (3, "v")])
            self.assertEqual((list(self.notes[3]), *self.notes[4]), ([0, 1, 1, 1, 0], 0, 1))
            self.assertEqual(info, [0, 0, 0, 0, 1])
            first = target.copy()
            rebuilt, info = self.attempt(given, target, 1, [(3, "v")])
            self.assertEqual(info, [0, 0, 0, 1, 1])
            self.assertTrue((target[0] == first[0]).all() and (target[1] != first[1]).any())
            self.assert_close(rebuilt[:3], a[:3], dtype)
            self.assertTrue(np.isnan(rebuilt[4]).all())

    def test_only_alike_rows_and_small_elements_are_suspect(self):
        for dtype, kind in self.cases(["plain", "alike", "small"]):
            a = self.matrices(dtype, 1, 9, 9)
            a += adjoint(a)
            if kind == "alike":
                a[0, 7], a[0, :, 7] = a[0, 3], a[0, :, 3]
            if kind == "small":
                a[0, 6, 2] = 0
            target = np.empty_like(a)
            given = Input(operand(a), operand(target), Operand(), 1, True)
            self.notes = [np.empty(9), *(np.zeros(size, "i4") for size in (9, 1, 1, 2))]
            self.attempt(given, target, 0, [])
            self.assertEqual(list(self.notes[4]), [kind != "plain", 0], self.case)


if __name__ == "__main__":
    unittest.main()
