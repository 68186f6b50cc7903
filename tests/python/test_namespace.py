"""The array API namespace against NumPy: that each name and option reaches the right C function.
tests/numpy sweeps those functions' dtypes, layouts and edge values."""

import array
import inspect
import pickle

import ndrt
import numpy as np
import pytest
import scipy.spatial
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("backend")

rng = np.random.default_rng(0)
INPUTS = {
    "x": rng.uniform(0.1, 0.9, (2, 3, 4)),
    "y": rng.uniform(-2, 2, (3, 4)),
    "z": rng.normal(size=(3, 4, 5)) + 1j * rng.normal(size=(3, 4, 5)),
    "v": np.array([3, 1, 4, 1, 5, 0, 2, 0]),
    "i": rng.integers(0, 3, (3, 4)),
    "f": np.array([0.1, -0.0, np.nan, np.inf, 0.1, np.nan], np.float32),
}

FLOAT_UNARY = """abs acos asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2
    reciprocal sin sinh sqrt square tan tanh"""
SIGNED_UNARY = "ceil floor negative positive round sign signbit trunc"
FLOAT_BINARY = """add atan2 copysign divide floor_divide hypot logaddexp maximum minimum multiply
    nextafter pow remainder subtract"""
INTEGER_BINARY = """bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor equal
    greater greater_equal less less_equal logical_and logical_or logical_xor not_equal"""
REDUCTIONS = "all any count_nonzero max mean min prod std sum var"

# Each is evaluated twice: among ndrt's names and arrays, and among NumPy's.
EXPRESSIONS = [
    *(f"{name}(x)" for name in FLOAT_UNARY.split()),
    *(f"{name}(y)" for name in SIGNED_UNARY.split()),
    *(f"{name}(x, y), {name}(0.5, y), {name}(x, 2)" for name in FLOAT_BINARY.split()),
    *(f"{name}(i, v[:4]), {name}(i, 1)" for name in INTEGER_BINARY.split()),
    *(f"{name}(i), {name}(x, axis=(0, -1), keepdims=True)" for name in REDUCTIONS.split()),
    "acosh(1 + x), bitwise_invert(i), logical_not(i), conj(z), real(z), imag(z)",
    "isnan(f), isinf(f), isfinite(f), add(f, 1), add(i > 0, True)",
    "argmax(x), argmin(x, axis=1, keepdims=True), sum(x, axis=())",
    "sum(i, dtype=int8), prod(x, axis=1, dtype=complex128), var(x, axis=0, correction=1)",
    "cumulative_sum(v), cumulative_prod(x, axis=-1, include_initial=True)",
    "cumulative_sum(i, axis=0, dtype=float32), cumulative_sum(x[0, 0, 0])",
    "diff(v), diff(x, axis=1, n=2, prepend=x, append=x)",
    "zeros(3), ones((2, 0), dtype=bool), full((2,), True), full(2, 7), full((), 1.5), full(1, 1j)",
    "full(2, 2**64 - 1, dtype=uint64), full(2, 2**53 + 1), full(1, 2**70, dtype=float32)",
    "zeros_like(i), ones_like(z, dtype=int8), full_like(f, 3), empty(2)[:0], empty_like(i)[:0]",
    "zeros(2, dtype=type(True)), asarray([1], dtype=float), astype(y, int), sum(i, dtype='f4')",
    "eye(2), eye(2, 4, k=1, dtype=int32), tril(x, k=-1), triu(x, k=1)",
    "arange(4), arange(1, 2, 0.25), arange(5, -5, -3, dtype=float32), arange(0)",
    "arange(2**62 + 1, 2**62 + 4), arange(3, dtype=uint8)",
    "linspace(0, 1, 5), linspace(1j, 2, 3, endpoint=False), linspace(0, 1, 2, dtype=complex64)",
    "*meshgrid(v, v[:3]), *meshgrid(v, v[:3], indexing='ij'), *meshgrid()",
    "astype(y, int32), astype(i, float32), asarray(y, dtype=float32)",
    "*broadcast_arrays(x, y), broadcast_to(y, (2, 3, 4)), asarray(broadcast_shapes((2, 1), (3,)))",
    "expand_dims(y, (0, -1)), squeeze(x[:1], 0), flip(x), flip(x, axis=1), moveaxis(x, 0, -1)",
    "permute_dims(x, (2, 0, 1)), matrix_transpose(x), reshape(y.T, (-1,)), *unstack(x, axis=1)",
    "concat([y, i]), concat((x, v), axis=None), stack([y, y], axis=-1), tile(y, (2, 1, 2))",
    "repeat(y, 2), repeat(y, v[:3], axis=0), roll(y, 5), roll(x, 1, axis=(0, 2))",
    "roll(x, (1, -1), axis=(1, 2)), roll(x, 1, axis=1)",
    "where(i > 0, y, 0), where(i > 0, 1, 2.5), *nonzero(i)",
    "x[zeros((2, 0), dtype=bool)], x[:, zeros(0, dtype=bool)], y[zeros((0, 0), dtype=bool)]",
    "clip(y, -1, x), clip(y, min=0), clip(y, max=0), clip(y), clip(astype(v, uint8), -1, 300)",
    "take(v, i), take(x, v[:2] - 2, axis=1), take_along_axis(y, i, axis=0)",
    "sort(f), sort(y, axis=0), argsort(v, stable=True), isin(i, v[:2]), isin(1, v, invert=True)",
    "searchsorted(sort(v), i), searchsorted(v, 1, side='right', sorter=argsort(v))",
    "*unique_all(i), *unique_counts(f), *unique_inverse(v), sort(unique_values(f))",
    "sort(unique_values(v)), sort(unique_values(y)), bincount(v), bincount(v, v * 0.5)",
    "matmul(x, y.T), vecdot(z, z), vecdot(x, y, axis=-2), tensordot(x, y), kron(y, i)",
    "tensordot(x, y, axes=([1], [0])), einsum('bij,ij->b', x, y)",
    *(
        f"fft.{name}({data}), fft.{name}({data}, n=5, axis=0, norm='ortho')"
        for name, data in zip(("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"), "zzxzzx")
    ),
    *(
        f"fft.{name}({data}), fft.{name}({data}, s=(-1, 3), axes=(2, 0), norm='forward')"
        for name, data in zip(("fftn", "ifftn", "rfftn", "irfftn"), "zzxz")
    ),
    "fft.fftfreq(5, d=0.5), fft.rfftfreq(6), fft.fftshift(z), fft.ifftshift(z, axes=-1)",
]

REFUSALS = [
    (ValueError, "reshape(y.T, (12,), copy=False)"),
    (ValueError, "asarray([1], copy=False)"),
    (ValueError, "asarray(y, dtype=float32, copy=False)"),
    (ValueError, "asarray([[1], [1, 2]])"),
    (ValueError, "meshgrid(v, indexing='yx')"),
    (ValueError, "searchsorted(v, 1, side='middle')"),
    (ValueError, "cumulative_sum(y)"),
    (ValueError, "bincount(v, length=-1)"),
    (ValueError, "isdtype(int8, 'integer')"),
    (ValueError, "fft.fft(z, n=-1)"),
    (ValueError, "fft.fftn(z, norm='none')"),
    (ValueError, "random.integers(3, 3)"),
    (OverflowError, "asarray([300], dtype=uint8)"),
    (TypeError, "asarray(['a'])"),
    (OverflowError, "arange(300, dtype=int8)"),
    (OverflowError, "arange(2**40, dtype=uint8)"),
    (TypeError, "zeros(2, dtype=object)"),
    (TypeError, "finfo(int8)"),
    (TypeError, "fft.fftfreq(4, dtype=int8)"),
    (TypeError, "astype(z, float64)"),
    (TypeError, "asarray([1j], dtype=float64)"),
    (TypeError, "full(2, 1j, dtype=float64)"),
    (TypeError, "full_like(y, 1j)"),
    (TypeError, "sum(z, dtype=float64)"),
    (TypeError, "prod(z, dtype=int64)"),
    (TypeError, "cumulative_sum(z, axis=0, dtype=float64)"),
    (IndexError, "sort(y, axis=2, descending=True)"),
    (IndexError, "take(v, v + 5).tolist()"),
]


def evaluate(namespace, expression):
    arrays = {name: namespace.asarray(value) for name, value in INPUTS.items()}
    return eval(f"({expression},)", {**vars(namespace), "fft": namespace.fft, **arrays})


def check(ours, theirs):
    assert isinstance(ours, ndrt.Array)
    if np.asarray(theirs).dtype.kind in "fc":
        assert_allclose(np.asarray(ours), theirs, rtol=1e-12, atol=1e-14, strict=True)
    else:
        assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_agrees_with_numpy(expression):
    for ours, theirs in zip(evaluate(ndrt, expression), evaluate(np, expression), strict=True):
        check(ours, theirs)


@pytest.mark.parametrize(("error", "expression"), REFUSALS)
def test_refuses(error, expression):
    with pytest.raises(error):
        evaluate(ndrt, expression)


@pytest.mark.parametrize(
    "data",
    [
        True,
        [[1, 2], [3, 4]],
        [True, 2.5],
        (1, 1j),
        [],
        range(3),
        np.float32(1.5),
        array.array("h", [1, 2]),
        bytearray(b"ab"),
        INPUTS["x"][::-1, :, ::2],
        np.asfortranarray(INPUTS["y"]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_asarray_takes(data):
    check(ndrt.asarray(data), np.asarray(data))
    check(ndrt.asarray(data, dtype=ndrt.complex64), np.asarray(data, dtype=np.complex64))


def test_asarray_of_unusual_data():
    assert ndrt.asarray(b"ab").tolist() == [97, 98]
    assert ndrt.asarray(np.array([1, 2], ">i4")).tolist() == [1, 2]
    assert ndrt.asarray([2**64 - 1, 1], dtype=ndrt.uint64).tolist() == [2**64 - 1, 1]
    assert ndrt.asarray([1.5, 257], dtype=ndrt.bfloat16).tolist() == [1.5, 256]
    assert ndrt.asarray([ndrt.arange(2), ndrt.arange(2)]).tolist() == [[0, 1], [0, 1]]
    assert ndrt.arange(2**64 - 2, 2**64, dtype=ndrt.uint64).tolist() == [2**64 - 2, 2**64 - 1]
    assert ndrt.asarray(np.array([1, 2.5], object), dtype=ndrt.float32).tolist() == [1, 2.5]
    for copy in (None, False):
        with pytest.raises(TypeError, match="mask"):
            ndrt.asarray(np.ma.masked_equal([1, 2], 2), copy=copy)


class OnlyDLPack:
    def __init__(self, host):
        self.__dlpack__, self.__dlpack_device__ = host.__dlpack__, host.__dlpack_device__


@pytest.mark.parametrize("lend", [np.asarray, memoryview, OnlyDLPack])
def test_asarray_copies_other_memory_unless_told_not_to(lend):
    host = np.zeros(2)
    own, shared = ndrt.asarray(lend(host)), ndrt.asarray(lend(host), copy=False)
    host[0] = 1
    assert (own.tolist(), shared.tolist()) == ([0, 0], [1, 0])


def test_what_is_copied_and_what_is_shared():
    own = ndrt.zeros(4)
    assert ndrt.asarray(own) is own
    assert ndrt.astype(own, ndrt.float64, copy=False) is own
    copies = [
        ndrt.asarray(own, copy=True),
        ndrt.astype(own, ndrt.float64),
        ndrt.reshape(own, (2, 2), copy=True),
        ndrt.clip(own),
    ]
    views = [ndrt.reshape(own, (2, 2)), ndrt.reshape(own, (2, 2), copy=False)]
    own[...] = 1
    assert [float(ndrt.sum(each)) for each in copies + views] == [0, 0, 0, 0, 4, 4]


def test_every_device_can_be_asked_for():
    info = ndrt.__array_namespace_info__()
    first = ndrt.ones(2)
    assert first.device == info.default_device()
    for device in info.devices():
        made = [
            *(make(2, device=device) for make in (ndrt.empty, ndrt.zeros, ndrt.eye, ndrt.arange)),
            *(make(first, device=device) for make in (ndrt.asarray, ndrt.empty_like)),
            *(make(2, device=device) for make in (ndrt.random.normal, ndrt.fft.fftfreq)),
            ndrt.asarray([1], device=device),
            ndrt.linspace(0, 1, 2, device=device),
            ndrt.astype(first, ndrt.int8, device=device),
            ndrt.zeros_like(ndrt.ones(2, device=device), dtype=ndrt.int8),
        ]
        assert [each.device for each in made] == [device] * len(made)
        assert ndrt.asarray(first, device=device).tolist() == [1, 1]
        assert first.device == info.default_device()


def test_dtype_functions():
    dtypes = ndrt.__array_namespace_info__().dtypes()
    assert dtypes.keys() == np.__array_namespace_info__().dtypes().keys()
    for name, ours in dtypes.items():
        theirs = np.dtype(name)
        assert getattr(ndrt, name) is ours
        for kind in ("bool", "signed integer", "integral", "real floating", "numeric"):
            assert ndrt.isdtype(ours, kind) == np.isdtype(theirs, kind)
        assert ndrt.isdtype(ours, ("bool", ours))
        for scalar in (True, 1, 1.0, 1j):
            assert ndrt.result_type(ours, scalar).name == np.result_type(theirs, scalar).name
        for other in dtypes.values():
            assert ndrt.result_type(ours, other).name == np.result_type(theirs, other.name).name
            assert ndrt.can_cast(ours, other) == np.can_cast(theirs, other.name)
        if name != "bool":
            function = "iinfo" if "int" in name else "finfo"
            limits, expected = getattr(ndrt, function)(ours), getattr(np, function)(theirs)
            assert limits.dtype.name == expected.dtype.name
            assert limits[:-1] == tuple(getattr(expected, field) for field in limits._fields[:-1])


def test_diagonals_may_lie_past_int64():
    x = ndrt.ones((2, 2))
    kept = [ndrt.eye(2, k=2**63), ndrt.tril(x, k=2**70), ndrt.tril(x, k=-(2**70))]
    assert [float(ndrt.sum(each)) for each in kept] == [0, 4, 0]


def test_descending_sorts_are_stable():
    v = ndrt.asarray(INPUTS["v"])
    order = np.argsort(-INPUTS["v"], stable=True)
    check(ndrt.argsort(v, descending=True), order)
    check(ndrt.sort(v, descending=True), INPUTS["v"][order])
    check(ndrt.topk(v, 3).indices, order[:3])
    assert ndrt.topk(v, 3, largest=False).values.tolist() == [0, 0, 1]


def test_searchsorted_rounds_a_python_number_as_comparisons_do():
    assert int(ndrt.searchsorted(ndrt.asarray([0.1], dtype=ndrt.float32), 0.1, side="right")) == 1


@pytest.mark.parametrize("dtype", [ndrt.complex64, ndrt.complex128], ids=str)
def test_zeros_have_the_signs_that_the_standard_gives(dtype):
    far = ndrt.asarray([complex(np.inf, 2), complex(-np.inf, -2)], dtype=dtype)
    assert repr(ndrt.tanh(far).tolist()) == "[(1+0j), (-1-0j)]"
    assert repr(ndrt.expm1(ndrt.asarray(complex(-0.0, 0), dtype=dtype)).item()) == "0j"


def test_functions_beyond_the_standard():
    points, queries = INPUTS["x"][0], INPUTS["y"]
    x, y = ndrt.asarray(points), ndrt.asarray(queries)
    check(ndrt.erf(y), scipy.special.erf(queries))
    check(ndrt.sigmoid(y), scipy.special.expit(queries))
    check(ndrt.softmax(y, axis=1), scipy.special.softmax(queries, axis=1))
    check(ndrt.logsumexp(y, axis=0), scipy.special.logsumexp(queries, axis=0))
    check(ndrt.cdist(x, y, p=1), scipy.spatial.distance.cdist(points, queries, "cityblock"))
    for ours, theirs in zip(ndrt.nearest(x, y, 2), scipy.spatial.KDTree(points).query(queries, 2)):
        check(ours, theirs)
    totals = ndrt.zeros(7)
    ndrt.scatter_add(totals, ndrt.asarray(INPUTS["v"]), 1)
    assert totals.tolist() == ndrt.bincount(ndrt.asarray(INPUTS["v"]), length=7).tolist()
    assert totals.tolist() == [2, 2, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        (ndrt.random.uniform, 1 / 2, 1 / 12),
        (ndrt.random.normal, 0, 1),
        (lambda shape, **options: ndrt.random.integers(-1, 2, shape, **options), 0, 2 / 3),
    ],
)
def test_random(draw, mean, variance):
    sample = draw((100, 100), seed=2**64 - 1)
    assert float(ndrt.mean(sample)) == pytest.approx(mean, abs=0.05)
    assert float(ndrt.var(sample)) == pytest.approx(variance, rel=0.05)
    assert draw(100, seed=1).tolist() == draw(100, seed=1).tolist()
    assert draw(100).tolist() != draw(100).tolist()


def test_functions_have_their_names_and_docs():
    for module in (ndrt, ndrt.fft, ndrt.random):
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if not name.startswith("_") and name in getattr(module, "__all__", [name]):
                assert function.__name__ == name
                assert function.__doc__, name
                assert pickle.loads(pickle.dumps(function)) is function
