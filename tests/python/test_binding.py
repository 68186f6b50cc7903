"""The binding as a whole: its arguments, its stub, and its references."""

import ast
import contextlib
import gc
import inspect
import pickle
import sys
from pathlib import Path

import ndrt
import numpy as np
import pytest
from ndrt import _core
from ndrt._numpy import from_numpy

STUB = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text("utf-8"))


def declared(body):
    """The names in a module or class of the stub, each with its node."""
    return {
        node.target.id if isinstance(node, ast.AnnAssign) else node.name: node
        for node in body
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.AnnAssign)
    }


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_stub_matches_the_module():
    nodes = declared(STUB.body)
    assert public(nodes) == public(vars(_core))
    for name in public(nodes):
        node, value = nodes[name], getattr(_core, name)
        if isinstance(node, ast.ClassDef):
            members = set(declared(node.body))
            assert members <= set(vars(value)) and public(members) == public(vars(value))
        elif isinstance(node, ast.FunctionDef):
            arguments = [each.arg for each in node.args.posonlyargs + node.args.args]
            assert arguments == list(inspect.signature(value).parameters), name
            assert value.__doc__


BAD_CALLS = [
    (TypeError, lambda x: _core.add(x)),
    (TypeError, lambda x: _core.add(1.5, "text")),
    (TypeError, lambda x: _core.inv(1.5)),
    (TypeError, lambda x: _core.astype(x, None)),
    (TypeError, lambda x: _core.astype(x, str)),
    (TypeError, lambda x: _core.reshape(x, (2.0, 2))),
    (TypeError, lambda x: _core.concatenate([x, 1.5, None], 0)),
    (TypeError, lambda x: _core.sum_ex(x, "a", False)),
    (TypeError, lambda x: x & 1.5),
    (OverflowError, lambda x: _core.sort_ex(x, 2**32)),
    (OverflowError, lambda x: _core.uniform(_core.float32, 1, -1)),
    (ValueError, lambda x: _core.reshape(x, [1] * 17)),
    (ValueError, lambda x: _core.reshape(x, [1] * 99)),
    (ValueError, lambda x: _core.roll_ex(x, (1, 2), (0,))),
    (ValueError, lambda x: _core.fftn_ex(x, None, (2,), 0)),
    (ValueError, lambda x: _core.einsum("i\0", [x])),
    (ValueError, lambda x: _core.from_host(b"123", _core.int8, (2, 2), 0, None)),
    (ValueError, lambda x: _core.read(x, bytearray(3))),
    (ValueError, lambda x: _core.broadcast_shapes([(2,), (3,)])),
    (ValueError, lambda x: _core.broadcast_arrays([x, x[:0]])),
    (ValueError, lambda x: _core.eigh(x[:1])),
    (ValueError, lambda x: x[::0]),
    (IndexError, lambda x: x[0, 2]),
    (IndexError, lambda x: _core.unstack(x, 2)),
    (OSError, lambda x: _core.load("")),
    (np.linalg.LinAlgError, lambda x: _core.inv(x * 0).tolist()),
    (ZeroDivisionError, lambda x: _core.record(lambda: 1 / 0)),
]

GOOD_CALLS = [
    lambda x: (x * 2 + True - np.float32(1)) @ x,
    lambda x: (x.shape, x.strides, x.dtype, x.device, x.T, len(x), list(x), 1 in x),
    lambda x: (x[0, ..., None][::-1], x[x > 0], x[[0], [1]]),
    lambda x: (x.__setitem__((0, 0), 1.0), x.__imul__(1), divmod(x, 2)),
    lambda x: (float(x[0, 0]), complex(x[0, 0]), bool(x[0, 0]), f"{x[0, 0]:.1f}", repr(x)),
    lambda x: (pickle.loads(pickle.dumps(x)), np.asarray(x), x.__array_namespace__()),
    lambda x: (_core.eigh(x), _core.stack([x, x], 0), _core.unstack(x, 0), _core.sum_ex(x, 0, 0)),
    lambda x: (_core.result_type([x, 1j]), _core.meshgrid([x[0]], True), _core.finfo(x.dtype)),
    lambda x: (_core.record(lambda: x + 1).replay(), ndrt.counters(), ndrt.memory_counters()),
]


def test_python_and_numpy_types_name_dtypes(backend):
    made = [_core.zeros(dtype, 1).dtype for dtype in (bool, float, np.float32, np.dtype("u2"))]
    assert made == [_core.bool_, _core.float64, _core.float32, _core.uint16]


@pytest.mark.parametrize(("error", "call"), BAD_CALLS)
def test_a_bad_call_raises(backend, error, call):
    with pytest.raises(error):
        call(from_numpy(np.eye(2)))


def test_no_call_leaks_an_object_a_reference_or_a_handle(capfd):
    rounds = 200

    def measure(x):
        for _ in range(rounds):
            for call in GOOD_CALLS:
                call(x)
            for error, call in BAD_CALLS:
                with contextlib.suppress(error):
                    call(x)
        gc.collect()
        sys._clear_type_cache()  # it keeps the names of attributes alive
        shared = (x, x.dtype, x.device, _core.Array, _core.Recording, None, True, ValueError)
        return np.array([sys.getallocatedblocks(), *map(sys.getrefcount, shared)])

    with ndrt.Runtime({"runtime.backend": "cpu", "trace.summary": True}):
        x = from_numpy(np.eye(2))
        before, after = measure(x), measure(x)
        del x
    assert np.abs(after - before).max() < rounds / 2, after - before
    summary = capfd.readouterr().err
    assert "nd_close released: 0" in summary and "outlive it: 0" in summary
