"""Every function in the public headers refuses, by name, a handle that has been used up, in each
place where it takes one. The handles are old enough for their memory to have been given back."""

import ctypes as ct
import faulthandler
import os
import sys
import tempfile
import unittest

from c_api import F64, PROTOTYPES, error_message, function

INI = os.path.abspath(sys.argv.pop(1))
MISTAKES = {
    "nd_array*": "an array was already released",
    "nd_array**": "an array was already released",
    "nd_runtime*": "the runtime is closed",
    "nd_event*": "the event was already released",
    "nd_access*": "the bracket was already ended",
    "nd_recording*": "the recording was already released",
}
# The places of lists that a function only fills.
RESULT_LISTS = {("broadcast_arrays", 2), ("meshgrid", 3), ("unstack", 3)}
BODY = ct.CFUNCTYPE(ct.c_int, ct.c_void_p)(lambda _: 0)


def call(name, *arguments):
    return function(name)(*arguments)


def matrix(rt):
    return call("ones", rt, F64, 2, (ct.c_int64 * 2)(2, 2))


def open_and_close_many():
    for _ in range(70):
        rt = call("open", None)
        matrix(rt)
        call("close", rt)


def used_up_handles():
    open_and_close_many()
    rt = call("open", None)
    array, room = matrix(rt), ct.create_string_buffer(32)
    handles = {
        "nd_runtime*": rt,
        "nd_array*": array,
        "nd_event*": call("read_async", array, room, 32),
        "nd_access*": call("access_host", 1, (ct.c_void_p * 1)(array), (ct.c_int * 1)(1)),
        "nd_recording*": call("record", rt, BODY, None),
    }
    assert all(handles.values()), error_message()
    call("event_release", handles["nd_event*"])
    call("access_end", handles["nd_access*"])
    call("recording_release", handles["nd_recording*"])
    call("close", rt)
    open_and_close_many()
    assert not any(ct.string_at(array, 64)), "a use of its members would not show"
    return handles


def places_of_handles(name):
    """An nd_array ** is a list if it follows a count, and otherwise takes a result."""
    kinds = function(name).parameters
    for place, kind in enumerate(kinds):
        if kind == "nd_array**" and "size_t" in kinds[:place] and (name, place) not in RESULT_LISTS:
            yield from ((place, item) for item in range(2))
        elif kind in MISTAKES and kind != "nd_array**":
            yield place, None


class StaleHandles(unittest.TestCase):
    def setUp(self):
        self.stale = used_up_handles()
        self.rt = call("open", None)
        self.addCleanup(call, "close", self.rt)

    def harmless(self, kind):
        makers = {
            "nd_runtime*": lambda: self.rt,
            "nd_array*": lambda: matrix(self.rt),
            "nd_array**": lambda: (ct.c_void_p * 2)(matrix(self.rt), matrix(self.rt)),
            "nd_block*": lambda: call("block_alloc", self.rt, 0, 64),
            "nd_dtype": lambda: F64,
            "nd_access_mode*": lambda: (ct.c_int * 2)(1, 1),
            "size_t": lambda: 2,
            "double": lambda: 1.0,
            "char*": lambda: b"array.npy",
            "char**": lambda: (ct.c_char_p * 2)(b"first.npy", b"second.npy"),
        }
        if kind in makers:
            return makers[kind]()
        return ct.create_string_buffer(1024) if "*" in kind else 0

    def assert_refused(self, name, arguments, kind):
        call("error_clear")
        print(name, end=" ", file=sys.stderr, flush=True)  # in case it crashes
        result = call(name, *arguments)
        self.assertIn(MISTAKES[kind], error_message())
        if function(name).result == "nd_status":
            self.assertEqual(result, call("error_code"))
        elif "*" in function(name).result:
            self.assertIsNone(result)

    def test_each_place_of_each_function(self):
        tried = 0
        for name in sorted(PROTOTYPES.keys() - {"record"}):
            for place, item in places_of_handles(name):
                kinds = function(name).parameters
                arguments = [self.harmless(kind) for kind in kinds]
                if item is None:
                    arguments[place] = self.stale[kinds[place]]
                else:
                    arguments[place][item] = self.stale["nd_array*"]
                with self.subTest(name=name, place=place, item=item):
                    self.assert_refused(name, arguments, kinds[place])
                tried += 1
        self.assertGreater(tried, 300)

    def test_record(self):
        """Its function pointer is more than the reader of prototypes understands."""
        self.assert_refused("record", [self.stale["nd_runtime*"], BODY, None], "nd_runtime*")


if __name__ == "__main__":
    faulthandler.enable()
    os.environ["ND_CONFIG"] = INI
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        unittest.main()
