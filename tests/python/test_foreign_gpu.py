"""Streams, graph captures and memory, beside PyTorch, CuPy and JAX on a GPU."""

import ndrt
import numpy as np
import pytest
from conftest import has_gpu
from libraries import cupy_kind, jax_kind, torch_kind
from ndrt import linalg

pytestmark = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")

rng = np.random.default_rng(5)
A = rng.normal(size=(2048, 16, 16)) + 16 * np.eye(16)
INVERSE = np.linalg.inv(A)
STALL_CYCLES = 100_000_000


@pytest.fixture
def torch():
    torch_kind("cuda")
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    cupy_kind()
    return pytest.importorskip("cupy")


@pytest.fixture
def stall_cupy(cupy):
    source = (
        'extern "C" __global__ void stall(long long n) { n += clock64(); while (clock64() < n); }'
    )
    kernel = cupy.RawKernel(source, "stall")
    kernel.compile()
    return lambda: kernel((1,), (1,), (np.int64(STALL_CYCLES),))


@pytest.mark.parametrize("side", [False, True])
@pytest.mark.parametrize("function", [linalg.inv, linalg.pinv])
def test_torch_work_is_ordered_on_its_stream(torch, side, function):
    source = torch.tensor(A, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if side else None):
        for _ in range(2):  # the first turn loads kernels, which may wait for the device
            a = torch.zeros_like(source)
            torch.cuda._sleep(STALL_CYCLES)
            a.copy_(source)
            doubled = 2 * function(a, check=False)
            a.zero_()
            is_waiting = not torch.cuda.current_stream().query()
        np.testing.assert_allclose(doubled.cpu(), 2 * INVERSE, atol=1e-12)
    assert is_waiting or function is linalg.pinv


def test_torch_results_respect_record_stream(torch):
    a, side = torch.tensor(A, device="cuda"), torch.cuda.Stream()
    for _ in range(2):
        inverse = linalg.inv(a)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(STALL_CYCLES)
            doubled = 2 * inverse
        inverse.record_stream(side)
        del inverse
        linalg.inv(4 * a, check=False)
        torch.cuda.synchronize()
        np.testing.assert_allclose(doubled.cpu(), 2 * INVERSE, atol=1e-12)


@pytest.mark.parametrize("order", [40, 300])
def test_vendor_routines_run_on_a_side_stream(torch, order):
    with torch.cuda.stream(torch.cuda.Stream()):
        a = torch.randn(2, order, order, device="cuda", dtype=torch.float64) / order
        spd = a @ a.mT + torch.eye(order, device="cuda")
        torch.testing.assert_close(linalg.matmul(spd, linalg.solve(spd, a)), a)
        values, vectors = linalg.eigh(spd)
        torch.testing.assert_close(vectors * values[:, None] @ vectors.mT, spd)
        values, vectors = linalg.eig(a)
        torch.testing.assert_close(vectors * values[:, None], a.to(vectors.dtype) @ vectors)
        torch.testing.assert_close(linalg.expm(a) @ linalg.expm(-a) @ a, a)


def test_torch_calls_take_only_torchs_memory(torch):
    a = torch.tensor(A, device="cuda")
    with ndrt.Runtime({"runtime.backend": "cuda"}):
        before = torch.cuda.memory_allocated()
        results = linalg.svd(a)
        assert torch.cuda.memory_allocated() - before >= 2 * a.nbytes
        assert ndrt.counters()["kernels.launched"] + ndrt.counters()["contexts.created"] > 0
        assert ndrt.memory_counters()["peak_live"] < a.nbytes / 8
    del results
    assert torch.cuda.memory_allocated() == before


def test_devices_do_not_mix(torch):
    with pytest.raises(ValueError, match="different devices"):
        linalg.solve(torch.eye(2, device="cuda"), torch.eye(2))


def test_a_capture_is_refused_and_unharmed(torch):
    a, graph, stream = torch.tensor(A, device="cuda"), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    own = ndrt.ones(3)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        linalg.inv(a, check=False)
    with torch.cuda.graph(graph, stream=stream):
        doubled = 2 * a
        for call in (
            lambda: linalg.inv(a),
            lambda: ndrt.from_dlpack(a),
            lambda: torch.from_dlpack(own),
        ):
            with pytest.raises((RuntimeError, BufferError), match="captured"):
                call()
        ndrt.sync()
    graph.replay()
    np.testing.assert_array_equal(doubled.cpu(), 2 * A)


@pytest.mark.parametrize("side", [False, True])
def test_shared_memory_is_ordered_with_torch(torch, side):
    with torch.cuda.stream(torch.cuda.Stream() if side else None):
        for _ in range(2):
            tensor = torch.zeros(1 << 20, device="cuda")
            x = ndrt.from_dlpack(tensor)
            torch.cuda._sleep(STALL_CYCLES)
            tensor += 1
            x *= 3
            exported = torch.from_dlpack(x + 1)
            torch.cuda._sleep(STALL_CYCLES)
            total = exported + tensor
            del exported
            ndrt.evaluate(ndrt.zeros(1 << 20, dtype=ndrt.float32))  # it may get the same block
            assert (total == 7).all()


def test_neither_cache_starves_the_other(torch):
    torch.cuda.empty_cache()
    most = torch.cuda.mem_get_info()[0] * 6 // 10
    with ndrt.Runtime({"runtime.backend": "cuda"}):
        for _ in range(2):
            torch.empty(most, dtype=torch.uint8, device="cuda")
            assert torch.cuda.memory_reserved() >= most
            ndrt.evaluate(ndrt.ones(most // 8))
        assert ndrt.counters()["flow.spills"] == 0
    torch.cuda.empty_cache()


@pytest.mark.parametrize("side", [False, True])
def test_cupy_work_is_ordered_on_its_stream(cupy, stall_cupy, side):
    source = cupy.asarray(A)
    cupy.cuda.Device().synchronize()
    for _ in range(2):
        with cupy.cuda.Stream(non_blocking=True) if side else cupy.cuda.Stream.null:
            a = cupy.zeros_like(source)
            stall_cupy()
            a[...] = source
            inverse = linalg.inv(a, check=False)
            a.fill(0)
            stall_cupy()
            doubled = 2 * inverse
        del inverse
        ndrt.evaluate(ndrt.zeros(A.shape))  # it may get the same block
        cupy.cuda.Device().synchronize()
        np.testing.assert_allclose(doubled.get(), 2 * INVERSE, atol=1e-12)


def test_cupy_strides(cupy):
    backwards = cupy.asarray(A)[::-2]
    np.testing.assert_allclose(linalg.inv(backwards).get(), INVERSE[::-2], atol=1e-12)
    np.testing.assert_array_equal(linalg.matrix_transpose(backwards).get(), A[::-2].mT)


def test_a_cupy_capture_is_refused_and_unharmed(cupy):
    a = cupy.asarray(A)
    doubled = 2 * linalg.inv(a)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        cupy.multiply(2, a, out=doubled)
        with pytest.raises(RuntimeError, match="captured"):
            linalg.inv(a)
        stream.end_capture().launch()
        np.testing.assert_array_equal(doubled.get(), 2 * A)


def test_a_result_may_be_deleted_during_a_capture(cupy):
    a = cupy.asarray(A)
    doubled = 2 * a
    with ndrt.Runtime({"runtime.backend": "cuda"}), cupy.cuda.Stream(non_blocking=True) as stream:
        inverse = linalg.inv(a)
        doubled.fill(0)
        cupy.cuda.Device().synchronize()
        stream.begin_capture()
        cupy.multiply(2, a, out=doubled)
        del inverse
        stream.end_capture().launch()
        np.testing.assert_array_equal(doubled.get(), 2 * A)
        ndrt.trim()
        assert ndrt.memory_counters()["live"] < A.nbytes


def test_jax_work_is_ordered():
    kind, jax = jax_kind("gpu"), pytest.importorskip("jax")
    slow_copy = jax.jit(lambda a: jax.lax.fori_loop(0, 2000, lambda _, x: x[::-1], a))
    for _ in range(2):
        doubled = 2 * linalg.inv(slow_copy(kind.put(A)), check=False)
        np.testing.assert_allclose(doubled, 2 * INVERSE, atol=1e-12)
