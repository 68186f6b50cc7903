"""Opens the Python package's runtime, for the tests that go through it."""

import unittest

from case import INI, open_or_skip

# isort: split
import ndrt
from sharing import Legacy, Versioned

FORMS = Versioned, Legacy
DTYPES = ["bool", "float16", "float32", "float64", "complex64", "complex128"]
DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]

open_or_skip(ndrt.configure, file=INI)


class Case(unittest.TestCase):
    def tearDown(self):
        ndrt.sync()
        self.assertEqual(ndrt.counters().get("sim.races", 0), 0)
