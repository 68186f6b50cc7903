"""DLPack in both directions, between NumPy and the Python package."""

import ctypes as ct
import itertools
import weakref

from python_case import DTYPES, FORMS, Case

# isort: split
import ndrt
import numpy as np
import sharing
from case import BACKEND, ZERO_COPY, main
from numpy.testing import assert_array_equal
from sharing import CPU, InForm, Legacy, Offered, Versioned, delete, take_from

VIEWS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[1:, ::2],
    lambda x: x[::-1, ::-2],
    lambda x: x[1, 2, ...],
    lambda x: x[:0],
    lambda x: x[:, None, 3],
]


def to_numpy(array, form=Versioned):
    return np.from_dlpack(InForm(array, form), device="cpu")


def export(array, **options):
    return take_from(array.__dlpack__(max_version=(1, 0), **options))


class Import(Case):
    def test_every_dtype_and_layout_is_shared(self):
        for dtype, form, view in itertools.product(DTYPES, FORMS, VIEWS):
            base = (np.arange(12).reshape(3, 4) % 5).astype(dtype)
            expected = base.copy()
            x = ndrt.from_dlpack(InForm(view(base), form))
            self.assertEqual(x.dtype, getattr(ndrt, dtype))
            back = to_numpy(x, form)
            assert_array_equal(back, view(base), strict=True)
            self.assertTrue(back.size == 0 or back.ctypes.data == view(base).ctypes.data)
            if BACKEND != "cuda" or dtype == "float32":  # each would compile a kernel
                assert_array_equal(np.array(x), view(base), strict=True)
                x[...] = ndrt.asarray(np.ones((), dtype), copy=True)
                view(expected)[...] = 1
                assert_array_equal(base, expected)

    def test_the_producer_lives_as_long_as_the_array(self):
        base = np.arange(4.0)
        alive = weakref.ref(base)
        half = ndrt.from_dlpack(base)[2:]
        del base
        total = half + 1
        self.assertIsNotNone(alive())
        del half
        self.assertIsNone(alive())
        assert_array_equal(np.array(total), [3, 4])

    def test_read_only_is_kept(self):
        base = np.arange(4.0)
        base.flags.writeable = False
        x = ndrt.from_dlpack(base)
        self.assertRaisesRegex(ValueError, "read-only", x.__setitem__, ..., 1)
        self.assertFalse(to_numpy(x).flags.writeable)
        self.assertRaisesRegex(BufferError, "read-only", x.__dlpack__)

    def test_an_offset_and_no_strides_or_deleter(self):
        base = np.arange(8.0)
        shape = (ct.c_int64 * 2)(2, 3)
        tensor = sharing.Tensor(base.ctypes.data, (CPU, 0), 2, (2, 64, 1, 0), shape, None, 16)
        managed = Legacy(tensor)
        x = ndrt.from_dlpack(Offered(managed))
        assert_array_equal(np.array(x), base[2:].reshape(2, 3))
        del x


class Export(Case):
    def test_every_dtype_is_shared(self):
        for dtype, form in itertools.product(DTYPES, FORMS):
            values = np.arange(12).reshape(3, 4).astype(dtype)
            x = ndrt.asarray(values, copy=True).T[2::-1]
            assert_array_equal(to_numpy(x, form), values.T[2::-1], strict=True)

    def test_bf16_goes_there_and_back(self):
        managed = export(ndrt.asarray([1.5, -2], dtype=ndrt.bfloat16))
        self.assertEqual(list(managed.tensor.dtype), [4, 16, 1, 0])
        x = ndrt.from_dlpack(Offered(managed))
        self.assertEqual((x.dtype, x.tolist()), (ndrt.bfloat16, [1.5, -2]))

    def test_it_outlives_its_handle(self):
        x = ndrt.asarray([0.0, 1, 2])
        shared = to_numpy(x)
        del x
        to_numpy(ndrt.asarray([0.0, 0, 0]))
        assert_array_equal(shared, [0, 1, 2])

    def test_work_is_fused_again_after_the_deleter(self):
        x = ndrt.asarray([0.0, 1, 2])
        managed = export(x)
        for launched in (2, 1):
            before = ndrt.counters()["kernels.launched"]
            ndrt.evaluate(x * 2 + 1)
            self.assertEqual(ndrt.counters()["kernels.launched"] - before, launched)
            if launched == 2:
                delete(managed)

    def test_the_device(self):
        x = ndrt.asarray([0.0, 1, 2])
        own = {"cpu": CPU, "sim": sharing.EXTENSION, "cuda": sharing.CUDA}[BACKEND]
        expected = sharing.CUDA_HOST if ZERO_COPY else own
        self.assertEqual(x.__dlpack_device__(), (expected, 0))
        self.assertRaises(BufferError, export, x, dl_device=(4, 0))
        managed = export(x)
        self.assertEqual(tuple(managed.tensor.device), (expected, 0))
        delete(managed)
        assert_array_equal(to_numpy(x), [0, 1, 2])

    def test_a_late_failure_is_returned(self):
        x = ndrt.linalg.solve(ndrt.zeros((2, 2)), ndrt.ones(2))
        self.assertRaisesRegex(np.linalg.LinAlgError, "singular", export, x)

    def test_broadcasts_are_read_only(self):
        repeated = ndrt.broadcast_to(ndrt.asarray([3.0, 4.0]), (3, 2))
        managed = export(repeated)
        self.assertEqual(managed.flags, sharing.READ_ONLY)
        delete(managed)
        assert_array_equal(to_numpy(repeated), np.array([[3.0, 4.0]] * 3), strict=True)


main()
