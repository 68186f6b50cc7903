"""DLPack between the Python package and PyTorch or CuPy."""

import itertools
import unittest

from python_case import DTYPES, FORMS, Case

# isort: split
import ndrt
import numpy as np
from case import BACKEND, ZERO_COPY, main
from numpy.testing import assert_array_equal
from peers import CupyPeer, TorchPeer
from sharing import InForm


class Checks:
    def test_every_dtype_is_imported(self):
        for dtype, form in itertools.product(DTYPES, FORMS):
            values = np.arange(12).reshape(3, 4).astype(dtype)
            x = ndrt.from_dlpack(InForm(self.peer.upload(values), form))
            assert_array_equal(np.array(x), values, strict=True)

    @unittest.skipIf(ZERO_COPY, "arrays are in host memory")
    def test_every_dtype_is_exported(self):
        for dtype, form in itertools.product(DTYPES, FORMS):
            values = np.arange(12).reshape(3, 4).astype(dtype)
            tensor = self.peer.library.from_dlpack(InForm(ndrt.asarray(values, copy=True)[1], form))
            assert_array_equal(self.peer.values(tensor), values[1], strict=True)

    def test_a_misaligned_strided_view_is_written_in_place(self):
        values = np.arange(4096, dtype=np.float32).reshape(64, 64)
        tensor = self.peer.upload(values)
        x = ndrt.from_dlpack(tensor[1:, 1:33].T)
        x[...] = x + x
        values[1:, 1:33] *= 2
        assert_array_equal(self.peer.values(tensor), values)
        sums = x @ ndrt.ones(63, dtype=ndrt.float32)
        assert_array_equal(np.array(sums), values[1:, 1:33].sum(0))


class Torch(Checks, Case):
    @classmethod
    def setUpClass(cls):
        cls.peer = TorchPeer()

    @unittest.skipIf(ZERO_COPY, "arrays are in host memory")
    def test_bf16(self):
        torch = self.peer.library
        tensor = torch.from_dlpack(ndrt.asarray([1.5, -2], dtype=ndrt.bfloat16))
        self.assertEqual((tensor.dtype, tensor.tolist()), (torch.bfloat16, [1.5, -2]))
        assert_array_equal(np.array(ndrt.from_dlpack(tensor * 2)), [3, -4])

    @unittest.skipUnless(BACKEND == "cuda", "needs pinned memory")
    def test_pinned_memory(self):
        tensor = self.peer.library.arange(4.0).pin_memory()
        x = ndrt.from_dlpack(tensor)
        x[...] = x + 1
        self.assertEqual(tensor.tolist(), [1, 2, 3, 4])


@unittest.skipUnless(BACKEND == "cuda", "CuPy needs a GPU")
class Cupy(Checks, Case):
    @classmethod
    def setUpClass(cls):
        cls.peer = CupyPeer()


main()
