"""Dask arrays with ndrt's chunks, in one process."""

import subprocess
import sys

import dask
import dask.array as da
import ndrt
import numpy as np
import pytest
from dask.sizeof import sizeof
from dask.tokenize import tokenize
from dask_cases import ARRAYS, LINEAR_ALGEBRA, check, split

OTHERS = split("""
2 * x - x**2; da.exp(x) * np.tanh(x); host + x; x + own; own * x; da.where(x > 0, x, 0); x.clip(0, 1)
(x * 5).astype(int) % 3; x.round(2); (x * 1j + 1).conj().imag; single * np.float32(2)
x.sum(); x.prod(1); x.mean(0); single.mean(); x.var(split_every=2); x.std(0, ddof=1); (x * 1j).var()
x.min(); x.max(1); x.argmax(); x.argmin(0); (x > 0).any(); da.nanmean(x, 0); da.nanmax(x); x[:0].sum()
x.cumsum(0); x.topk(2); x.argtopk(2, axis=0); da.cov(x); da.unique((x * 2).astype(int))
x[2:9, ::-2]; x[3, 4]; x[[1, 7, 3]]; x[x[:, 0] > 0]; x.vindex[[1, 2], [3, 7]]; assigned(x)
x.T; x.reshape(4, 3, 8); x.ravel(); x.rechunk((3, 8)); x.persist(); da.concatenate([x, x])
da.stack([x, x], 1); da.roll(x, 2, 0); da.tril(x); da.diag(x[:, 0]); da.trace(x); da.pad(x, 1)
da.zeros_like(x); x.map_overlap(np.negative, depth=1, boundary="reflect")
""")


@pytest.mark.parametrize("expression", LINEAR_ALGEBRA + OTHERS)
def test_chunks_stay_ndrts_under_the_threaded_scheduler(backend, expression):
    check(expression, lambda lazy: dask.compute(*lazy, scheduler="threads", num_workers=3))


def test_a_tall_svd_reads_nothing_back_from_the_device():
    with ndrt.Runtime({"runtime.backend": "sim"}):
        tall = da.from_array(ndrt.asarray(ARRAYS["tall"][0]), chunks=(8, 3))
        lazy = da.linalg.svd(tall)
        before = ndrt.counters()["flow.bytes_to_host"]
        ndrt.evaluate(*dask.compute(*lazy))
        assert ndrt.counters()["flow.bytes_to_host"] == before


def test_least_squares_whose_triangle_dask_gives_to_scipy(backend):
    a, b = ARRAYS["tall"][0], np.arange(62.0)
    lazy = [da.from_array(ndrt.asarray(each), chunks=8) for each in (a, b)]
    for got, want in zip(dask.compute(*da.linalg.lstsq(*lazy)), np.linalg.lstsq(a, b), strict=True):
        np.testing.assert_allclose(np.asarray(got), want, 1e-10)


def test_the_back_end_makes_and_converts_chunks(backend):
    with dask.config.set({"array.backend": "ndrt"}):
        made = [
            da.ones(5, chunks=2),
            da.zeros(5, dtype="f4"),
            da.full(5, 2),
            da.arange(5, chunks=2),
        ]
        made += [da.empty(5), da.random.default_rng(0).normal(size=5).to_backend()]
    assert {type(each) for each in (*dask.compute(*made), *(x._meta for x in made))} == {ndrt.Array}
    total = sum(made[:4]).to_backend("numpy").compute()
    assert type(total) is np.ndarray and total.tolist() == [3, 4, 5, 6, 7]


def test_the_conversion_takes_a_dtype(backend):
    for x in da.ones(5, chunks=2), da.ones(5, chunks=2).to_backend("ndrt"):
        single = x.to_backend("ndrt", dtype=ndrt.float32)
        assert single.dtype == single.blocks[0].compute().dtype == ndrt.float32


def test_a_token_follows_the_contents(backend):
    x = ndrt.reshape(ndrt.arange(4096.0), (64, 64))
    changed = x.copy()
    assert tokenize(x, ensure_deterministic=True) == tokenize(changed)
    changed[40, 40] = 0
    half = ndrt.astype(x, ndrt.bfloat16)
    others = [x, changed, x.T, x.ravel(), half, half.astype("f4"), np.asarray(x), x[:0], x[:, :0]]
    assert len({tokenize(each) for each in others}) == len(others)


def test_a_small_slice_has_its_own_memory_and_size(backend):
    x = da.from_array(ndrt.ones((100, 100)), chunks=-1) + 1
    (row,) = x[:1].persist().dask.values()
    assert row.base is None and 800 < sizeof(row) < 1000 and sizeof((x.compute(),)) > 80000


def test_importing_ndrt_does_not_import_dask():
    program = "import ndrt, sys; assert not {'dask', 'distributed'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
