"""libndrt's bare functions, for tests of what the Python package hides: raw handles, handoffs,
brackets and blocks. `nd.sync(rt)` is nd_sync(rt), and raises Error if that fails."""

import ctypes as ct
import functools
import os
import re
from pathlib import Path

LIBRARY = ct.CDLL(str(Path(os.environ["ND_TEST_BUILD"]) / "libndrt.so"))
HEADERS = Path(os.environ["ND_TEST_SOURCE"], "core/include/nd").glob("*.h")
PROTOTYPES = {
    name: (result, parameters)
    for path in HEADERS
    for result, name, parameters in re.findall(
        r"ND_API ([\w *]+?)nd_(\w+)\(([^)]*)\)", path.read_text()
    )
}
PLAIN_TYPES = {
    "void": None,
    "bool": ct.c_bool,
    "double": ct.c_double,
    "int64_t": ct.c_int64,
    "uint64_t": ct.c_uint64,
    "size_t": ct.c_size_t,
}
F32, F64 = 12, 13


class Error(Exception):
    pass


def c_type(name):
    return PLAIN_TYPES.get(name, ct.c_void_p if "*" in name else ct.c_int)


@functools.cache
def function(name):
    """The bare C function, with the names of its types in `result` and `parameters`."""
    result, parameters = PROTOTYPES[name]
    bare = LIBRARY["nd_" + name]
    bare.result = re.sub(r"const|\s", "", result)
    words = [] if parameters == "void" else parameters.split(",")
    bare.parameters = [re.sub(r"const|\w+$|\s", "", word) for word in words]
    bare.restype = c_type(bare.result)
    bare.argtypes = [c_type(word) for word in bare.parameters]
    return bare


def error_message():
    return ct.string_at(function("error_message")()).decode()


class Checked:
    def __getattr__(self, name):
        def call(*arguments):
            bare = function(name)
            result = bare(*arguments)
            if result if bare.result == "nd_status" else "*" in bare.result and not result:
                raise Error(error_message())
            return result

        return call


nd = Checked()
