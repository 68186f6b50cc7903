"""A runtime that is opened through the C API, and vectors of f32 on it."""

import ctypes as ct
import os
import unittest

from case import BACKEND, INI, open_or_skip

# isort: split
import numpy as np
from c_api import F32, nd

rt = open_or_skip(nd.open, os.fsencode(INI))


def upload(values):
    values = np.array(values, np.float32)
    return nd.from_host(rt, F32, 1, ct.byref(ct.c_int64(len(values))), values.ctypes.data)


def read(array):
    values = np.empty(nd.array_size(array), np.float32)
    nd.read(array, values.ctypes.data, values.nbytes)
    return values


def races():
    count = ct.c_int64()
    if BACKEND == "sim":
        nd.counter(rt, b"sim.races", ct.byref(count))
    return count.value


class Case(unittest.TestCase):
    def setUp(self):
        self.expected_races = races()
        nd.scope_begin(rt)

    def tearDown(self):
        nd.scope_end(rt)
        nd.sync(rt)
        self.assertEqual(races(), self.expected_races)
