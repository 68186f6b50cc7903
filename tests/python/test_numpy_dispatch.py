"""NumPy's own functions and methods on ndrt's arrays, against the same calls on NumPy's."""

import pickle
import sys

import ndrt
import numpy as np
import pytest
from ndrt._numpy_functions import FUNCTIONS, UFUNCS

pytestmark = [
    pytest.mark.usefixtures("backend"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::ndrt.FallbackWarning"),
]

RNG = np.random.default_rng(3)
SQUARE = RNG.normal(size=(4, 4))
VALUES = {
    "x": RNG.normal(size=(3, 4)),
    "c": RNG.normal(size=(2, 3, 4)).astype(np.float32),
    "z": RNG.normal(size=(3, 4)) + 1j * RNG.normal(size=(3, 4)),
    "v": RNG.normal(size=4),
    "i": RNG.integers(0, 3, size=(3, 4), dtype=np.int32),
    "s": SQUARE @ SQUARE.T + np.eye(4),
    "n": np.array([[1, np.nan, -np.inf], [np.nan, np.nan, 2]]),
}

CALLS = """
np.empty_like(x, shape=(0, 2), dtype="i2"); np.zeros_like(i); np.ones_like(x, bool, shape=3)
np.full_like(i, 2.7); np.full_like(x, v); np.asarray(x, "f4", like=x); np.asanyarray(x, like=x)
np.array([[1, 2]], like=x); np.arange(3, like=x); np.astype(x, "i1"); np.copy(c)
x.astype("f2"); i.astype(float, order="F"); x.copy(); np.real(x); np.imag(x); z.conj()
np.real(z); np.imag(z); np.diag(v, -1); np.diag(x, 1); np.tril(x); np.triu(c, 1)
np.reshape(c, (6, -1)); c.reshape(4, 6); c.reshape(-1); np.ravel(x.T); x.T.flatten()
np.transpose(c); c.transpose(); c.transpose(1, 0, 2); c.transpose((2, 0, 1)); np.matrix_transpose(c)
np.swapaxes(c, 0, -1); np.moveaxis(c, 0, 2); np.expand_dims(x, (0, 2)); np.squeeze(c[:1, :1])
c[:1, :1].squeeze(1); np.atleast_1d(v[0]); np.atleast_2d(v); np.broadcast_to(v, (2, 4))
np.broadcast_arrays(x, v, 1); np.flip(c); np.flip(c, 1); np.roll(x, 5); np.roll(c, (1, 2), (0, 2))
np.diagonal(c, 1); np.trace(c, 0, 1, 2); np.concatenate([x, host]); np.concatenate((x, i), None)
np.stack([v, [1, 2, 3, 4]], -1); np.vstack((v, x)); np.hstack([x, x]); np.hstack([v, 1.0])
np.tile(v, 2); np.tile(x, (2, 1, 2)); np.repeat(x, 2); np.repeat(x, [1, 0, 2], 0); np.diff(c, 2)
np.all(i, 0); np.any(i > 1, keepdims=True); np.count_nonzero(i, axis=1); np.nonzero(i)
np.argmax(c); np.argmin(c, 1, keepdims=True); np.max(c, (0, 2)); np.min(n, 0); np.amax(i); np.amin(i)
np.nanmax(n, 0); np.nanmin(n, axis=1, keepdims=True); np.nanmax(i); np.sum(i); np.prod(c, 1, "f8")
np.sum(i, dtype="i1"); x.sum(axis=(), out=None); np.cumsum(i); np.cumprod(c, 1, "f8"); x.cumsum(0)
np.nansum(n, 1); np.nanprod(n, 0); np.nancumsum(n); np.nancumprod(n, axis=1); np.mean(i, 0)
c.mean(dtype="f8"); np.var(z, 1, ddof=1); np.std(c, dtype="f8"); np.where(i, x, 0)
np.where(host > 0, 1, c); np.take(x, [5, -1]); np.take(c, 1, -1); np.take(x, i, 1); np.take(v, [])
np.take_along_axis(x, i, 1); np.sort(x, None); np.argsort(x, 0); np.partition(v, 2)[2]
np.argpartition(v, 2)[2]; np.searchsorted(np.sort(v), x, "right"); np.unique(i); np.unique(n)
np.isin(i, [0, 2]); np.clip(x, 0, None); x.clip(max=v); np.clip(i, 0.5, 1.5); np.round(x, 2)
np.around(c * 5); np.isclose(n, n); np.isclose(n, n + 1e-9, equal_nan=True); np.isclose(i, 1)
np.isclose(c, 0.5, atol=1); np.allclose(x, host); np.array_equal(x, x.T); np.array_equal(x, host)
np.dot(c, v); np.dot(x, c.mT); np.dot(v, 2); x.dot(host.T); np.tensordot(c, x); np.outer(x, v)
np.tensordot(x, c, (0, 1)); np.einsum("ij,kj", i, c[0], dtype="f8", optimize=True); np.kron(x, i)
host + x; host @ s; np.float32(2) * c; np.add(c, 1.5); np.add(i, i, dtype="f4"); np.matmul(x, [1] * 4)
np.linalg.cholesky(s); np.linalg.cond(s); np.linalg.det(s); np.linalg.diagonal(c); np.linalg.inv(s)
np.sort(abs(np.linalg.eig(s)[0])); np.linalg.eigh(s).eigenvalues; np.sort(abs(np.linalg.eigvals(s)))
np.linalg.eigvalsh(s); np.linalg.matrix_norm(c); np.linalg.matrix_power(s, 2); np.linalg.norm(x, 1)
np.linalg.matrix_rank(s); np.linalg.matrix_transpose(c); np.linalg.pinv(x); np.linalg.slogdet(s)
abs(np.linalg.qr(x).R); np.linalg.svd(x)[1]; np.linalg.svdvals(x); np.linalg.trace(s)
np.linalg.vector_norm(x); np.linalg.solve(s, host.T); np.linalg.lstsq(x.T, v)
np.fft.fft(x, 6); np.fft.ifft(z, axis=0); np.fft.rfft(c); np.fft.irfft(z, norm="ortho"); np.fft.hfft(z)
np.fft.ihfft(x); np.fft.fftn(c); np.fft.ifftn(z); np.fft.rfftn(c, axes=(0, 1)); np.fft.irfftn(z)
np.fft.fft2(c); np.fft.ifft2(z); np.fft.rfft2(c); np.fft.irfft2(z)
np.flatnonzero(i); np.sum(x, keepdims=np._NoValue); np.shape(c); np.ndim(c); np.size(c, 1); np.iscomplexobj(z); c.nbytes; c.itemsize
""".strip().replace("\n", "; ").split("; ")  # fmt: skip
VIEWS = """
np.split(c, [1], 1)[1]; np.array_split(c, 2, -1)[0]; np.hsplit(c, np.array([1]))[1]; np.vsplit(c, [1])[0]; np.dsplit(c, [1, 2])[1]
np.unstack(c, axis=1)[1]; np.rollaxis(c, 2)[0]; np.fliplr(c)[0, 0]; np.flipud(c)[0]; np.atleast_3d(c[0, 0]); np.atleast_3d(c[0]); np.atleast_3d(c)
np.rot90(c)[0]; np.rot90(c, 2, (2, 0))[0]; np.rot90(c, -1, (-1, 1))[:, 0]; np.rot90(c, 4)[0]
""".strip().replace("\n", "; ").split("; ")  # fmt: skip
CALLS += VIEWS


def assert_same(got, want):
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, np.ndarray | np.generic):
        assert type(got) is ndrt.Array and got.shape == want.shape
        assert got.dtype == want.dtype or (
            want.ndim == 0 and want.dtype.kind == got.dtype.kind == "i"
        )
        tolerance = 20 * np.finfo(want.dtype).resolution if want.dtype.kind in "fc" else 0
        np.testing.assert_allclose(np.asarray(got), want, tolerance, tolerance)
    else:
        assert (type(got), got) == (type(want), want)


def both(call):
    common = {"np": np, "host": VALUES["x"]}
    own = {name: ndrt.asarray(value) for name, value in VALUES.items()}
    return eval(call, common | own), eval(call, common | VALUES)


@pytest.mark.parametrize("call", CALLS)
def test_a_function_computes_in_ndrt(call):
    assert_same(*both(call))


def test_every_function_is_tried():
    called = {f"{each.__module__.replace('numpy', 'np')}.{each.__name__}(" for each in FUNCTIONS}
    assert {name for name in called if not any(name in call for call in CALLS)} == set()


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_a_ufunc_computes_in_ndrt(ufunc):
    on_integers = "d" not in "".join(ufunc.types)
    values = VALUES["i"][:, :3] if on_integers else VALUES["x"][:, :3]
    operands = [values, values[::-1]][: ufunc.nin]
    assert_same(ufunc(ndrt.asarray(operands[0]), *operands[1:]), ufunc(*operands))


@pytest.mark.parametrize(
    "call",
    [
        "np.median(x, 0)",
        "np.add.accumulate(x)",
        "np.sum(x, 0, where=host > 0)",
        "x.reshape(4, 3, order='F')",
        "np.reciprocal(i + 1)",
        "np.unique(i, return_counts=True)",
        "np.where(i)",
        "np.exp2(z)",
        "np.ravel(x.T, 'K')",
    ],
)
def test_any_other_call_warns_that_it_runs_on_the_host(call):
    with pytest.warns(ndrt.FallbackWarning, match="runs on a copy on the host") as caught:
        assert_same(*both(call))
    assert len(caught) == 1


def test_a_mask_is_not_dropped():
    with pytest.warns(ndrt.FallbackWarning):
        total = np.add(ndrt.ones(2), np.ma.array([1, 2], mask=[True, False]))
    assert total.tolist() == [None, 3]


def test_out_is_written_whoever_owns_it():
    x, host = ndrt.ones(3), np.ones(3)
    before = host
    host += x
    assert host is before and host.tolist() == [2, 2, 2]
    assert np.multiply(host, 2, out=x) is x and x.tolist() == [4, 4, 4]
    assert np.cumsum(x, out=x) is x and x.tolist() == [4, 8, 12]
    np.copyto(host, x)
    assert host.tolist() == [4, 8, 12]
    with pytest.raises(TypeError, match="cannot hold"):
        np.add(x, x, out=ndrt.zeros(3, dtype=ndrt.int32))


@pytest.mark.parametrize(
    "call",
    [
        "np.copyto(x, 0)",
        "np.fill_diagonal(x, 0)",
        "np.put(x, 0, 0)",
        "np.putmask(x, host > 0, 0)",
        "np.place(x, host > 0, 0)",
        "np.add.at(x, 0, 1)",
        "np.add(x, 1, out=x, where=host > 0)",
        "np.cumsum(x, 0, None, x)",
    ],
)
def test_a_write_that_would_go_to_a_copy_is_refused(call):
    with pytest.raises((ValueError, TypeError), match="read-only|cannot write|not acceptable"):
        eval(call, {"np": np, "host": VALUES["x"], "x": ndrt.asarray(VALUES["x"])})


@pytest.mark.parametrize("call", VIEWS)
def test_a_write_to_a_view_reaches_its_array(call):
    cubes = [ndrt.asarray(VALUES["c"]), VALUES["c"].copy()]
    for c in cubes:
        eval(call, {"np": np, "c": c})[...] = 7
    assert_same(*cubes)


def test_out_must_have_the_shape_of_the_result():
    x = ndrt.ones((2, 3))
    assert np.add(x[0], 1, out=x).tolist() == [[2] * 3] * 2
    with pytest.raises(ValueError, match="shape"):
        np.sum(x, 0, out=x)
    with pytest.raises(ValueError, match="shape"):
        np.add(x[:1], 1, out=x[0])


def test_shared_memory_is_not_denied():
    x = ndrt.ones(3)
    assert np.may_share_memory(x, x[1:])
    with pytest.raises(TypeError, match="cannot tell"):
        np.shares_memory(x, x[1:])


def test_a_dtype_passes_for_numpys():
    single = np.dtype("f4")
    assert ndrt.float32 == single == ndrt.float32 == np.float32 and np.dtype(ndrt.float32) is single
    assert {single: 1}[ndrt.float32] == 1 and (ndrt.float32.kind, ndrt.int8.type) == ("f", np.int8)
    for other in ndrt.float64, np.float64, ndrt.bfloat16, None, "no dtype":
        assert ndrt.float32 != other
    assert ndrt.float64 != None and ndrt.bfloat16 != single
    with pytest.raises(TypeError):
        np.dtype(ndrt.bfloat16)


def test_astype_has_numpys_rules():
    x = ndrt.asarray([1.5 + 1j])
    assert x.astype(complex, copy=False) is x and x.astype(complex) is not x
    with pytest.warns(np.exceptions.ComplexWarning):
        assert x.astype(float).tolist() == [1.5]
    with pytest.raises(TypeError, match="same_kind"):
        x.astype(float, casting="same_kind")


def test_a_view_from_indexing_names_its_base():
    x = ndrt.ones((4, 4))
    assert x[1:][0].base is x and next(iter(x)).base is x and not x[1:].flags.owndata
    assert x.base is None and x[[1]].base is None and x[1:].copy().flags.owndata


def test_the_size_counts_stored_elements():
    x, empty = ndrt.ones(1000), sys.getsizeof(ndrt.ones(0))
    assert sys.getsizeof(x) == sys.getsizeof(ndrt.broadcast_to(x, (9, 1000))) == empty + 8000


@pytest.mark.parametrize("order", "CF")
def test_a_pickle_hands_its_values_over_in_their_order(order):
    x, buffers = ndrt.asarray(np.arange(6000.0).reshape(60, 100).copy(order)), []
    text = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(text) < 400 and [each.raw().nbytes for each in buffers] == [x.nbytes]
    y = pickle.loads(text, buffers=buffers)
    assert y.strides == x.strides and np.array_equal(x, y)


def test_a_pickle_keeps_a_late_failure():
    matrices = np.stack([np.eye(2), np.zeros((2, 2))])
    x = ndrt.linalg.inv(ndrt.asarray(matrices))
    y = pickle.loads(pickle.dumps(x))
    errors = [pytest.raises(ndrt.linalg.LinAlgError, each.tolist).value for each in (x, y + 1)]
    assert str(errors[0]) == str(errors[1]) and errors[1].indices == (1,)
    ndrt.clear_failure(y)
    assert y[0].tolist() == [[1, 0], [0, 1]]
    with pytest.raises(IndexError):
        pickle.loads(pickle.dumps(y[ndrt.asarray([7])])).tolist()
