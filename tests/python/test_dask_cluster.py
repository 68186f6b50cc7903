"""Dask arrays with ndrt's chunks on worker processes, which listen on loopback only."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import ndrt
import numpy as np
import psutil
import pytest
from conftest import has_gpu
from dask_cases import (
    ARRAYS,
    LINEAR_ALGEBRA,
    check,
    die_once,
    forbid_fallback,
    launches,
    place,
    spill,
)
from distributed import Client, LocalCluster, wait

WORKERS = 3
DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = DOCS / "examples/dask_workers.py"


@pytest.fixture(scope="module", params=["sim", *(["cuda"] if has_gpu() else [])])
def backend(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ND_RUNTIME_BACKEND", request.param)
        patch.setenv("ND_SIM_DEVICE_COUNT", "4")
        with ndrt.Runtime():
            yield request.param


@pytest.fixture(scope="module")
def client(backend, tmp_path_factory):
    with (
        # Or on a busy machine the cluster gives up a killed worker before that has restarted.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path_factory.mktemp("workers"),
            preload="ndrt.dask",
        ) as cluster,
        Client(cluster) as client,
    ):
        client.register_worker_callbacks(forbid_fallback)
        yield client


def assert_a_device_each(client, backend):
    name, present = ndrt.properties()["backend"], len(ndrt.devices())
    assert name.lower() == backend and (present == 4 or backend == "cuda")
    want = [(name, 1, rank, rank % present) for rank in range(WORKERS)]
    assert sorted(client.run(place).values()) == want


def test_each_worker_has_its_own_device(client, backend):
    assert_a_device_each(client, backend)
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        assert {each.laddr.ip for each in process.net_connections()} <= {"127.0.0.1"}


def test_a_chunk_lands_on_the_device_of_the_worker_that_gets_it(client):
    first, second, _ = client.nthreads()
    made = client.submit(ndrt.arange, 100.0, workers=[first])
    before = client.run(launches)
    total = client.submit(lambda x: (type(x), float(x.sum())), made, workers=[second])
    assert total.result() == (ndrt.Array, 4950)
    assert client.run(launches)[second] > before[second]


@pytest.mark.parametrize(
    "expression",
    [
        *LINEAR_ALGEBRA,
        "x.var(0)",
        "x.argmax(1)",
        "x.rechunk(3, method='p2p')",
    ],
)
def test_chunks_stay_ndrts(client, expression):
    check(expression, lambda lazy: dask.compute(*lazy, scheduler=client))


def test_chunks_are_weighed_and_spilled_to_disk(client):
    x = (da.ones((600, 100), chunks=100).to_backend("ndrt") * 2).persist()
    wait(x)
    assert sum(client.nbytes(list(x.dask), summary=False).values()) >= x.nbytes
    assert sum(client.run(spill).values()) >= x.nbytes
    product = (x.T @ x).compute()
    assert type(product) is ndrt.Array and np.array_equal(product, np.full((100, 100), 2400))


def test_a_late_failure_survives_the_disk_and_the_network(client):
    matrices = ARRAYS["batch"][0].copy()
    matrices[4] = 0
    inverses = da.from_array(matrices, (3, 4, 4)).to_backend("ndrt").map_blocks(ndrt.linalg.inv)
    first, second, _ = client.nthreads()
    inverses = client.persist(inverses, workers=[first])
    wait(inverses)
    assert client.run(spill)[first] > 0
    total = client.compute(inverses.sum(), workers=[second]).result()
    with pytest.raises(ndrt.linalg.LinAlgError, match="inv: .*singular at batch index 1"):
        float(total)
    with pytest.raises(ndrt.linalg.LinAlgError, match="singular"):
        inverses.to_backend("numpy").compute()
    np.testing.assert_allclose(np.asarray(inverses[6:].compute()), np.linalg.inv(matrices[6:]))


def test_a_worker_is_killed_between_a_qr_and_an_svd(client, backend, tmp_path):
    a, record, before = ARRAYS["tall"][0], tmp_path / "killed", client.run(os.getpid).values()
    q, r = dask.persist(*da.linalg.qr(da.from_array(a, (8, 3)).to_backend("ndrt")))
    wait([q, r])
    again = q.map_blocks(die_once, record, meta=q._meta) @ r
    u, s, vh = dask.compute(*da.linalg.svd(again))
    assert {type(u), type(s), type(vh)} == {ndrt.Array}
    np.testing.assert_allclose(np.asarray(s), np.linalg.svdvals(a), 1e-12)
    np.testing.assert_allclose(np.asarray(u * s @ vh), a, 0, 1e-12)

    client.wait_for_workers(WORKERS, timeout=300)
    assert set(before) - set(client.run(os.getpid).values()) == {int(record.read_text())}
    assert_a_device_each(client, backend)


def test_the_manual_on_this_cluster(client, tmp_path):
    start, *rest = re.findall(r"```python\n(.*?)```", (DOCS / "dask.md").read_text(), re.DOTALL)
    assert "LocalCluster(" in start and rest
    (tmp_path / "manual.py").write_text("".join(rest))
    runpy.run_path(tmp_path / "manual.py", {"da": da, "ndrt": ndrt})


def test_the_example(backend, tmp_path):
    settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    text = subprocess.check_output([sys.executable, EXAMPLE], text=True, env=settings, timeout=300)
    report = dict(line.split(": ") for line in text.splitlines())
    assert report.pop("chunks") == "ndrt._core.Array" and len(report) == 3
    assert max(map(float, report.values())) < 1e-12
