"""Usage: test_layers.py FOLDER UNIT... Each unit of the folder includes only those listed earlier."""

import re
import sys
import unittest
from pathlib import Path

FOLDER, UNITS = Path(sys.argv[1]), sys.argv[2:]


class Layers(unittest.TestCase):
    def test_every_file_is_of_a_listed_unit(self):
        self.assertEqual({path.stem for path in FOLDER.glob("*.[ch]")}, set(UNITS))

    def test_no_unit_includes_a_later_one(self):
        for rank, unit in enumerate(UNITS):
            for path in FOLDER.glob(f"{unit}.[ch]"):
                included = set(re.findall(r'#include "(\w+)\.h"', path.read_text()))
                self.assertEqual(included & set(UNITS[rank + 1 :]), set(), path.name)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
