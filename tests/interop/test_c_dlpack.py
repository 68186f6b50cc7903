"""What nd/dlpack.h does and the Python package hides: moves to the host, constants and refusals."""

from c_case import Case, read, rt, upload

# isort: split
import numpy as np
import sharing
from c_api import F64, Error, nd
from case import BACKEND, ZERO_COPY, main
from numpy.testing import assert_array_equal
from sharing import CPU, Offered, Versioned, delete, export


def to_numpy(array, device_type=CPU):
    return np.from_dlpack(Offered(export(array, device_type=device_type)))


def number(value):
    return nd.scalar_int(rt, value)


class Dlpack(Case):
    def test_a_refused_tensor_is_not_deleted(self):
        deleted = []
        deleter = sharing.Deleter(deleted.append)
        base = np.zeros(1)
        for major, device, dtype, rank, text in [
            (2, (CPU, 0), (2, 64, 1, 0), 0, "DLPack 2.0"),
            (1, (4, 0), (2, 64, 1, 0), 0, "type 4"),
            (1, (sharing.CUDA, 99), (2, 64, 1, 0), 0, "device 99"),
            (1, (CPU, 0), (2, 8, 1, 0), 0, "8 bits"),
            (1, (CPU, 0), (2, 32, 2, 0), 0, "2 lanes"),
            (1, (CPU, 0), (2, 64, 1, 0), 17, "rank is 17"),
        ]:
            tensor = sharing.Tensor(base.ctypes.data, device, rank, dtype)
            managed = Versioned((major, 0), None, deleter, 0, tensor)
            self.assertRaisesRegex(Error, text, sharing.adopt, rt, managed)
        self.assertEqual(deleted, [])

    def test_each_side_sees_the_writes_of_the_other(self):
        for device_type in [CPU] if BACKEND == "cpu" else [CPU, sharing.CUDA_HOST]:
            x = nd.add(upload([0, 1, 2]), number(1))
            pending = nd.mul(x, number(2))
            shared = to_numpy(x, device_type)
            shared[:] = 7
            later = nd.mul(x, number(2))
            shared[:] = 8
            nd.assign(x, nd.add(x, number(1)))
            assert_array_equal(shared, [9, 9, 9])
            assert_array_equal(read(pending), [2, 4, 6])
            assert_array_equal(read(later), [14, 14, 14])
            shared[0] = 5
            del shared
            assert_array_equal(read(nd.add(x, number(0))), [5, 9, 9])

    def test_an_exported_array_stays_where_it_is(self):
        x = upload([0, 1, 2])
        self.assertRaisesRegex(Error, "not 4", export, x, Versioned, 4)
        managed = export(x)
        if BACKEND != "cpu" and not ZERO_COPY:
            self.assertRaisesRegex(Error, "cannot move", export, x, Versioned, CPU)
        delete(managed)
        assert_array_equal(to_numpy(x), [0, 1, 2])

    def test_constants_are_copied(self):
        values = np.array([3.0, 4.0])
        table = nd.constant(rt, F64, 2, values.ctypes.data, 0)
        for array, expected in (nd.scalar(rt, 2.5), np.array(2.5)), (table, values):
            managed = export(array)
            self.assertEqual(managed.flags, sharing.COPIED)
            delete(managed)
            assert_array_equal(to_numpy(array), expected, strict=True)
        to_numpy(table)[:] = 0
        assert_array_equal(to_numpy(table), values)


main()
