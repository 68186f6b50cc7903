"""What the tests of Dask share: expressions, and the check that their chunks stay ndrt's."""

import contextlib
import os
import signal
import warnings

import dask.array as da
import ndrt
import ndrt._array
import ndrt.dask
import numpy as np

RNG = np.random.default_rng(5)
# The values and their chunks. Few columns make Dask's QR of `tall` recurse.
ARRAYS = {
    "x": (RNG.normal(size=(12, 8)), (5, 4)),
    "tall": (RNG.normal(size=(62, 3)), (8, 3)),
    "single": (RNG.normal(size=(40, 6)).astype(np.float32), (15, 6)),
    "batch": (RNG.normal(size=(10, 4, 4)) + 4 * np.eye(4), (3, 4, 4)),
}


def split(text):
    return text.strip().replace("\n", "; ").split("; ")


LINEAR_ALGEBRA = split("""
batch.map_blocks(linalg.inv, dtype=float); batch.map_blocks(np.linalg.inv, dtype=float)
da.map_blocks(linalg.solve, batch, batch + 1, dtype=float)
(batch @ batch.swapaxes(1, 2)).map_blocks(linalg.cholesky, dtype=float)
batch.map_blocks(linalg.det, drop_axis=(1, 2))
da.apply_gufunc(linalg.eigh, "(i,i)->(i),(i,i)", batch)[0]
x @ x.T; x.T @ x[:, 0]; x.dot(x.T); da.tensordot(x, x, 2); da.tensordot(batch, batch, (0, 0))
da.einsum("ij,kj->ik", x, x); x @ host.T; da.linalg.norm(x); da.linalg.norm(tall, 2)
abs(da.linalg.qr(tall)[0]); abs(da.linalg.tsqr(tall)[1]); da.matmul(*da.linalg.qr(single))
abs(da.linalg.qr(tall.T)[1]); da.linalg.svd(tall)[0]; da.linalg.svd(single)[1]; da.linalg.svd(tall.T)[2]
da.linalg.svd(tall.rechunk(-1))[0]; abs(da.linalg.qr(tall * 1j + 1)[1])
da.linalg.svd_compressed(x, 3, seed=1)[1]; da.linalg.svd_compressed(x, 3, "QR", 1, seed=1)[0]
""")


def assigned(x):
    x = x.copy()
    x[1:7, 2] = 5
    x[x > 1] = 0
    x[[0, 11]] = x[[1, 2]]
    return x


def build(expression, convert, linalg):
    names = {"da": da, "np": np, "linalg": linalg, "assigned": assigned, "host": ARRAYS["x"][0]}
    names |= {name: da.from_array(convert(a), chunks) for name, (a, chunks) in ARRAYS.items()}
    return eval(expression, names | {"own": convert(names["host"])})


def refuse_conversion(x, *args, **kwargs):
    raise AssertionError(f"a chunk of shape {x.shape} was converted to NumPy")


@contextlib.contextmanager
def no_fallback():
    """Makes an error of both ways to NumPy: a function that ndrt lacks, and numpy.asarray."""
    allowed = ndrt._array.as_numpy
    ndrt._array.as_numpy = lambda x, *args, **kwargs: (
        refuse_conversion if x.size > 1 else allowed
    )(x, *args, **kwargs)
    try:
        with warnings.catch_warnings(action="error", category=ndrt.FallbackWarning):
            yield
    finally:
        ndrt._array.as_numpy = allowed


def check(expression, compute):
    """`compute` takes a list of Dask's objects. The oracle is Dask with NumPy's chunks."""
    want = build(expression, np.asarray, np.linalg).compute(scheduler="sync")
    with no_fallback():
        lazy = build(expression, ndrt.asarray, ndrt.linalg)
        whole, *chunks = compute([lazy, *lazy.to_delayed().flat])
    assert {type(each) for each in (lazy._meta, whole, *chunks)} == {ndrt.Array}
    assert whole.shape == want.shape and whole.dtype == lazy.dtype == want.dtype
    tolerance = 1e-5 if "single" in expression else 1e-11
    np.testing.assert_allclose(np.asarray(whole), want, tolerance, tolerance)


# These run on the workers, which so need not import pytest.

GUARD = no_fallback()


def forbid_fallback():
    GUARD.__enter__()


def place():
    found = ndrt.properties()
    return found["backend"], len(ndrt.devices()), *map(found["localRank"].get, ("rank", "device"))


def launches():
    return ndrt.counters()["kernels.launched"]


def spill(dask_worker):
    while dask_worker.data.fast:
        dask_worker.data.evict()
    return dask_worker.data.spilled_total.disk


def die_once(block, record, block_id=None):
    """The first worker to reach one block dies there, with all the chunks that it holds."""
    if block_id == (4, 0) and not record.exists():
        record.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return block
