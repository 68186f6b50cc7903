"""What a C caller's list of results holds after a refusal."""

import ctypes as ct

from c_case import Case, upload

# isort: split
from c_api import Error, nd
from case import main


def handles(*arrays):
    return (ct.c_void_p * len(arrays))(*arrays)


class ResultLists(Case):
    def test_a_refusal_gives_no_results(self):
        x, longer = upload([1, 2]), upload([1, 2, 3])
        for call, count, arguments in [
            (nd.unstack, 9, (x, 0, 9)),
            (nd.broadcast_arrays, 2, (2, handles(x, longer))),
            (nd.meshgrid, 17, (17, handles(*[x] * 17), False)),
        ]:
            results = (ct.c_void_p * count)()
            self.assertRaises(Error, call, *arguments, results)
            self.assertFalse(any(results))

    def test_one_list_for_arrays_and_results_is_refused_and_kept(self):
        x = upload([1, 1, 1])
        both = handles(x)
        self.assertRaises(Error, nd.broadcast_arrays, 1, both, both)
        self.assertRaises(Error, nd.meshgrid, 1, both, True, both)
        self.assertEqual(both[0], x)


main()
