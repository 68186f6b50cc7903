"""The Array type: attributes, operators and conversions, against NumPy."""

import copy
import itertools
import operator
import pickle
import weakref

import ndrt
import numpy as np
import pytest
from ndrt import _core
from ndrt._numpy import from_numpy

pytestmark = pytest.mark.usefixtures("backend")

DTYPES = ["bool", "int8", "uint8", "int64", "uint64", "float16", "float32", "complex64"]
NUMBERS = [True, 2, 1.5, 2j, np.float64(1.5), np.int16(2)]
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]


def assert_same(ours, theirs):
    assert isinstance(ours, _core.Array)
    tolerance = 4 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
    np.testing.assert_allclose(np.asarray(ours), theirs, tolerance, strict=True)


def compare(function, *operands):
    """Both give the same result, or both refuse the dtypes."""
    ours = [from_numpy(each) if isinstance(each, np.ndarray) else each for each in operands]
    try:
        expected = function(*map(copy.copy, operands))
    except TypeError:
        with pytest.raises(TypeError):
            function(*ours)
    else:
        assert_same(function(*ours), expected)


# A GPU compiles a kernel for each case, and the promotion is the same on every back end.
def dtypes_for(backend):
    return ["float32"] if backend == "cuda" else DTYPES


@pytest.mark.parametrize("name", [*ARITHMETIC, *BITWISE, "eq", "ne"])
def test_operators_promote_numbers_as_numpy_does(backend, name):
    function = getattr(operator, f"__{name}__")
    for dtype, number in itertools.product(dtypes_for(backend), NUMBERS):
        values = np.array([1, 2, 3]).astype(dtype)
        if not (name == "pow" and dtype == "bool"):  # NumPy's dtype then depends on the exponent
            compare(function, values, number)
        compare(function, number, values)


@pytest.mark.parametrize("name", [*ARITHMETIC, *BITWISE])
def test_in_place_operators_keep_the_dtype_or_refuse(backend, name):
    function = getattr(operator, f"__i{name}__")
    for first, second in itertools.product(dtypes_for(backend), repeat=2):
        compare(function, np.array([1, 2, 3]).astype(first), np.array([2]).astype(second))


def test_the_other_operators():
    a, b = np.array([[1, -2], [3, 4]]), np.array([[2, 2], [-1, 4]])
    for name in ("lt", "le", "gt", "ge", "matmul", "imatmul"):
        compare(getattr(operator, name), a, b)
    for name in ("neg", "pos", "abs", "invert"):
        compare(getattr(operator, name), a)
    compare(lambda x: divmod(7, x)[0] * 10 + divmod(x, 3)[1], a)
    compare(lambda x: x == [1, 4], a)


def test_an_in_place_operator_writes_through_and_reads_before_it_writes():
    x = same = from_numpy([[1, 2], [3, 4]])
    row = x[0]
    x += x.T
    assert x is same and row.tolist() == [2, 5]
    with pytest.raises(ValueError, match="shape"):
        row += x[:1]
    assert x.tolist() == [[2, 5], [5, 8]]


def test_the_left_operand_decides_between_numpy_and_ndrt():
    ours, theirs = from_numpy([1.0]), np.array([2.0])
    assert_same(ours + theirs, np.array([3.0]))
    same = theirs
    theirs += ours
    assert theirs is same and theirs[0] == 3


def test_other_operands_are_left_to_python():
    x = from_numpy([1])
    assert (x == "text") is False
    for function in (lambda: x + "text", lambda: None * x, lambda: pow(x, 2, 3), lambda: hash(x)):
        with pytest.raises(TypeError):
            function()


def test_integers_past_int64():
    assert (from_numpy(np.uint64([1])) + (2**64 - 2)).item() == 2**64 - 1
    assert_same(from_numpy(np.float32([1])) * 2**70, np.float32([2**70]))
    for dtype, number in [("int8", 128), ("uint8", -1), ("int64", 2**63), ("uint64", 2**64)]:
        with pytest.raises(OverflowError):
            from_numpy(np.ones(1, dtype)) + number


@pytest.mark.parametrize("number", [2**63, 2**64, -(2**63) - 1, 10**30, 300, -1])
@pytest.mark.parametrize("dtype", ["int64", "uint64", "uint8"])
def test_any_integer_compares_exactly(dtype, number):
    values = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    for function in (operator.lt, operator.eq, operator.ge):
        compare(function, values, number)


@pytest.mark.parametrize("number", [2**63, 2**70, -(2**70)])
def test_functions_take_integers_past_int64_as_operators_do(number):
    values = [-(2**63), 1, 2**63 - 1]
    x = ndrt.asarray(values)
    assert ndrt.less(x, number).tolist() == [each < number for each in values]
    assert ndrt.less_equal(number, x).tolist() == [number <= each for each in values]
    assert ndrt.not_equal(x, number).tolist() == ndrt.logical_and(x, number).tolist() == [True] * 3
    assert ndrt.isin(x, number).tolist() == [False] * 3
    assert ndrt.searchsorted(x, number).item() == (3 if number > 0 else 0)
    assert (x / number).tolist() == ndrt.divide(x, number).tolist() == [v / number for v in values]
    with pytest.raises(OverflowError):
        ndrt.add(x, number)


@pytest.mark.parametrize(
    "data", [[np.complex64(1j)], np.complex128(1j), [np.array(1j)], [None], ["1.5"], [2**70, 1j]]
)
def test_only_real_numbers_go_into_a_real_array(data):
    with pytest.raises(TypeError):
        ndrt.asarray(data, dtype=ndrt.float32)
    with pytest.raises(TypeError):
        ndrt.zeros(np.shape(data))[...] = data


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="it cannot be told")
def test_numpy_finds_the_dtype():
    assert np.result_type(ndrt.ones(2, dtype=ndrt.float32), np.int8) == np.float32


def test_attributes():
    x = from_numpy(np.zeros((2, 3, 4), np.float32))
    assert (x.shape, x.strides, x.ndim, x.size) == ((2, 3, 4), (12, 4, 1), 3, 24)
    assert (x.T.shape, x.mT.shape) == ((4, 3, 2), (2, 4, 3))
    assert (x.dtype.name, x.dtype.itemsize, repr(x.dtype)) == ("float32", 4, "ndrt.float32")
    assert x.device is _core.Device(0) and x.to_device(x.device) is x
    assert x.__array_namespace__(api_version="2025.12") is ndrt
    with pytest.raises(ValueError):
        x.__array_namespace__(api_version="1999.01")


def test_one_element_converts_to_a_number():
    assert int(from_numpy(-2.7)) == -2 and float(from_numpy(np.float16(0.5))) == 0.5
    assert complex(from_numpy(1 + 2j)) == 1 + 2j and from_numpy(True).item() is True
    assert from_numpy(2**62 + 1).item() == 2**62 + 1
    assert "abc"[from_numpy(np.uint8(1))] == "b" and f"{from_numpy(0.126):.2f}" == "0.13"
    assert from_numpy(1j) and from_numpy(np.nan) and not from_numpy(0)
    for function, value, error in [
        (bool, [1, 2], ValueError),
        (bool, [], ValueError),
        (float, [1, 2], TypeError),
        (float, 1j, TypeError),
        (int, np.nan, ValueError),
        (int, np.inf, OverflowError),
        (operator.index, 1.0, TypeError),
        (operator.index, [1], TypeError),
    ]:
        with pytest.raises(error):
            function(from_numpy(value))


def test_numpy_data_of_any_layout_comes_in_and_goes_out():
    base = np.arange(24.0).reshape(2, 3, 4)
    for values in (base, base.T, base[::-1, :, 1::2], base.astype(">i4"), base[:0], base[0, 0, 0]):
        assert np.asarray(from_numpy(values)).tolist() == values.tolist()
    x = from_numpy(base)
    assert np.sum(x) == base.sum() and np.sin(x).shape == base.shape
    assert np.array([x[0, 0, 1], x[0, 0, 2]]).tolist() == [1, 2]
    assert np.asarray(x, np.int8).dtype == np.int8
    for values in (["text"], [None], np.ma.array([1, 2], mask=[0, 1])):
        with pytest.raises(TypeError):
            from_numpy(values)


def test_a_bool_is_true_whatever_byte_numpy_holds():
    x = from_numpy(np.uint8([0, 2, 255]).view(bool))
    assert _core.sum(x).item() == 2 and (~x).tolist() == [True, False, False]


@pytest.mark.parametrize("dtype", [_core.bool_, _core.uint64, _core.bfloat16, _core.complex64])
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_and_pickles_are_equal_and_separate(dtype, clone):
    x = _core.astype(from_numpy([[0, 1, 2], [3, 4, 5]]), dtype).T
    y, before = clone(x), x.tolist()
    x[...] = 0
    assert y.dtype is dtype and y.tolist() == before
    assert clone(dtype) is dtype and clone(x.device) is x.device


def test_a_weak_reference_ends_with_the_array():
    x, ended = from_numpy([1]), []
    reference = weakref.ref(x, ended.append)
    assert reference() is x
    del x
    assert ended == [reference]


def test_repr_and_str():
    x = from_numpy(np.float32([[1, 2], [3, 4]]))
    assert repr(x) == "Array([[1. 2.]\n       [3. 4.]], dtype=float32)"
    assert str(x) == str(np.asarray(x))
    assert repr(x[:0]) == "Array([], shape=(0, 2), dtype=float32)"
    assert "shape=(2000,)" in repr(from_numpy(np.arange(2000)))
    assert "singular" in repr(_core.inv(x * 0))
