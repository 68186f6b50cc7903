"""What is particular to each library's arrays in ndrt.linalg."""

import resource
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ndrt
import numpy as np
import pytest
from libraries import LIBRARIES, torch_kind
from ndrt import linalg

rng = np.random.default_rng(3)
A = rng.normal(size=(5, 4, 4)) + 4 * np.eye(4)
COMPLEX = A + 1j * rng.normal(size=A.shape)


def read_only(x):
    view = x.view()
    view.flags.writeable = False
    return view


def in_records(x):
    records = np.zeros(x.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = x
    return records["value"]


NUMPY_LAYOUTS = {
    "fortran": np.asfortranarray(A),
    "backwards": A[::-2, ::-1, ::-1],
    "broadcast": np.broadcast_to(A[0], (3, 2, 4, 4)),
    "read-only": read_only(A),
    "big-endian": A.astype(">f8"),
    "unaligned": in_records(A),
    "list": A.tolist(),
}


@pytest.mark.parametrize("name", NUMPY_LAYOUTS)
def test_numpy_layouts(name):
    inverse = linalg.inv(NUMPY_LAYOUTS[name])
    np.testing.assert_allclose(inverse, np.linalg.inv(NUMPY_LAYOUTS[name]), atol=1e-12)
    assert inverse.flags.writeable


def test_numpy_arrays_are_not_copied_or_kept():
    a = A.copy()
    assert np.shares_memory(linalg.matrix_transpose(a), a)
    inverse, alive = linalg.inv(a), weakref.ref(a)
    del a
    assert alive() is None and not inverse.flags.owndata


def test_masked_elements_are_refused():
    with pytest.raises(TypeError, match="masked"):
        linalg.inv(np.ma.masked_less(A, 0))


def test_cpu_arrays_stay_off_the_device():
    with ndrt.Runtime({"runtime.backend": "sim"}):
        np.testing.assert_allclose(linalg.inv(A) @ A, np.tile(np.eye(4), (5, 1, 1)), atol=1e-12)
        assert ndrt.counters()["sim.launches"] == ndrt.counters()["sim.copies"] == 0


def test_calls_on_cpu_arrays_are_counted_traced_and_limited(tmp_path):
    options = {"memory.host_limit": "64MiB", "memory.device_limit": "4MiB"}
    for name in ("first", "second"):
        with ndrt.Runtime({"runtime.backend": "sim", "trace.file": tmp_path / name, **options}):
            assert ndrt.counters()["kernels.launched"] == 0
            assert linalg.outer(np.ones(1024), np.ones(1024)).sum() == 2**20
            linalg.inv(A)
            assert ndrt.counters()["kernels.launched"] > 0
            with pytest.raises(MemoryError):
                linalg.outer(np.ones(4096), np.ones(4096))
        assert any("inv" in file.read_text() for file in tmp_path.glob(f"{name}*"))


def test_trim_reaches_the_cache_of_cpu_arrays():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    with ndrt.Runtime({"runtime.backend": "sim"}):
        linalg.outer(np.ones(4096), np.ones(2048))
        before = resident_bytes()
        ndrt.trim()
        assert before - resident_bytes() > 48 << 20


def test_products_refuse_what_does_not_match():
    with pytest.raises(ValueError, match="do not match"):
        linalg.multi_dot([A[0], np.ones((1, 4)), A[0]])
    for out in (np.zeros((4, 4), int), np.zeros((2, 4, 4))):
        with pytest.raises(ValueError, match="out"):
            linalg.multi_dot([A[0], A[1]], out=out)


def test_no_imaginary_part_is_dropped():
    for call in (
        lambda: linalg.trace(COMPLEX, dtype=float),
        lambda: linalg.hermitian_power(np.eye(2), np.complex64(1j)),
        lambda: linalg.hermitian_power(np.eye(2), np.complex128(1j)),
    ):
        with pytest.raises(TypeError, match="complex"):
            call()


def test_cpu_arrays_start_no_cuda():
    program = (
        "import ndrt, numpy; assert ndrt.linalg.det(numpy.eye(2)) == 1;"
        "maps = open('/proc/self/maps').read(); assert 'ndrt-cpu' in maps and 'libcuda.' not in maps"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_call_survives_the_close_of_its_runtime(monkeypatch):
    invert = ndrt._core.inv
    runtimes = [ndrt.Runtime({"runtime.backend": name}).__enter__() for name in ("cpu", "sim")]

    def close_and_invert(a):
        if runtimes:
            runtimes.pop().close()  # as another thread could
        return invert(a)

    monkeypatch.setattr(ndrt._core, "inv", close_and_invert)
    np.testing.assert_allclose(linalg.inv(A), np.linalg.inv(A), atol=1e-12)
    assert not runtimes


def test_results_outlive_their_runtime():
    with ndrt.Runtime({"runtime.backend": "cpu"}):
        inverse = linalg.inv(A)
    np.testing.assert_allclose(linalg.inv(inverse), A, atol=1e-12)


@pytest.fixture(params=[name for name in LIBRARIES if name.startswith("torch")])
def put(request):
    return LIBRARIES[request.param]().put


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.mT,
        lambda x: x[1::2, 1:, 1:],
        lambda x: x[0].expand(3, 4, 4),
        lambda x: x.real,
        lambda x: x.mH,
        lambda x: x.conj().imag,
    ],
    ids=["transposed", "sliced", "expanded", "real", "conjugate", "negative"],
)
def test_torch_views(torch, put, view):
    a = view(put(COMPLEX))
    torch.testing.assert_close(linalg.inv(a), torch.linalg.inv(a))


def test_torch_results_are_ordinary_tensors(torch, put):
    a = put(A)
    for result in (*linalg.eigh(a), linalg.diagonal(a)):
        assert result._base is None and result.storage_offset() == 0
        result.resize_(1000).zero_()
    np.testing.assert_array_equal(a.cpu(), A)
    with torch.inference_mode():
        torch.testing.assert_close(linalg.inv(put(A)).mul_(2), 2 * torch.linalg.inv(a))


def test_torch_results_are_freed(torch, put):
    from torch.multiprocessing.reductions import StorageWeakRef

    storages = [StorageWeakRef(x.untyped_storage()) for x in linalg.svd(put(A))]
    assert all(storage.expired() for storage in storages)


def test_bfloat16(torch, put):
    a = put(A.round()).to(torch.bfloat16)
    torch.testing.assert_close(linalg.matmul(a, a), a @ a)
    with pytest.raises(TypeError, match="half"):
        linalg.inv(a)


def test_a_gradient_is_never_lost(torch, put):
    a = put(A)
    linalg.inv(a)  # the faster path must notice too
    for needy in (a.clone().requires_grad_(), torch.nn.Parameter(a)):
        for call in (lambda x: linalg.solve(a, x), ndrt.from_dlpack):
            with pytest.raises(RuntimeError, match="requires a gradient"):
                call(needy)
        with torch.no_grad():
            torch.testing.assert_close(linalg.inv(needy), torch.linalg.inv(a))
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="forward-mode"):
        linalg.inv(forward_ad.make_dual(a, a))
    for transform in (torch.func.vmap, torch.func.grad, torch.func.functionalize):
        with pytest.raises(RuntimeError, match=r"torch\.func"):
            transform(linalg.norm)(a)


def test_a_gradient_is_not_lost_with_a_number(torch, put):
    a, half = put(4 * np.eye(2)), put(0.5)
    torch.testing.assert_close(linalg.hermitian_power(a, half), a / 2)
    for call in (
        lambda x: linalg.hermitian_power(a, x),
        lambda x: linalg.vector_norm(a, ord=x),
        lambda x: ndrt.linspace(x, 1, 3),
        ndrt.arange,
    ):
        with pytest.raises(RuntimeError, match="requires a gradient"):
            call(half.clone().requires_grad_())


def test_the_arrays_in_a_traceback_stay_valid(torch, put):
    with ndrt.Runtime({"runtime.backend": "sim"}):
        with pytest.raises(TypeError, match="half") as caught:
            linalg.tensorinv(put(np.eye(2)).half(), 1)
        assert caught.traceback[-1].locals["a"].tolist() == [[1, 0], [0, 1]]


def test_pytorch_is_not_given_negative_strides(torch):
    with ndrt.Runtime({"runtime.backend": "cpu"}):
        x = ndrt.arange(3)[::-1]
        for convert in (torch.from_dlpack, torch.as_tensor):
            with pytest.raises(BufferError, match="negative"):
                convert(x)
        for ready in (ndrt.asarray(x, copy=True), x + 0):
            assert torch.from_dlpack(ready).tolist() == [2, 1, 0]
        np.from_dlpack(x)[0] = 7
        assert x.tolist() == [7, 1, 0]


def test_tensors_without_plain_elements_are_refused(torch):
    linalg.det(torch.eye(2))
    for odd in (torch.eye(2).to_sparse(), torch.eye(2, device="meta")):
        with pytest.raises(TypeError, match="dense"):
            linalg.det(odd)


def test_threads(torch, put):
    batches = [put(A * scale) for scale in range(1, 41)]
    with ThreadPoolExecutor(4) as pool:
        for a, inverse in zip(batches, pool.map(linalg.pinv, batches)):
            torch.testing.assert_close(inverse, torch.linalg.inv(a))


def test_an_older_pytorch_goes_through_dlpack(torch, put, monkeypatch):
    monkeypatch.setattr(ndrt._core, "apply_to_tensors", lambda *_: NotImplemented)
    a = put(COMPLEX).mH
    torch.testing.assert_close(linalg.inv(a), torch.linalg.inv(a))


def test_libraries_do_not_mix(torch):
    tensor = torch_kind("cpu").put(A)
    for other in (A, ndrt.asarray(A)):
        with pytest.raises(TypeError, match="one is PyTorch's and another is (NumPy|ndrt)'s"):
            linalg.solve(tensor, other)


def test_jax_tracers_are_refused():
    jax = pytest.importorskip("jax")
    for transform in (jax.jit, jax.grad, jax.vmap):
        with pytest.raises(TypeError, match="tracer"):
            transform(linalg.norm)(jax.numpy.ones((2, 2)))


def test_a_jax_array_is_never_written(backend):
    jnp = pytest.importorskip("jax.numpy")
    theirs = LIBRARIES["jax"]().put(np.ones((1, 4)))
    shared, own = ndrt.from_dlpack(theirs), ndrt.asarray(theirs)
    with pytest.raises(ValueError, match="read-only"):
        shared += 1
    own += 1
    assert theirs.tolist() == shared.tolist() == [[1] * 4] and own.tolist() == [[2] * 4]
    assert jnp.array_equal(linalg.matrix_transpose(theirs), theirs.T)


def test_the_cache_is_bounded_once_another_library_is_there(torch):
    with ndrt.Runtime({"runtime.backend": "sim", "memory.device_limit": "128MiB"}):
        ndrt.evaluate(ndrt.ones(64 << 20, dtype=ndrt.uint8))
        assert ndrt.memory_counters()["reserved"] <= 24 << 20


def test_the_other_cache_is_emptied_before_a_spill(torch, monkeypatch):
    requests = []
    monkeypatch.setattr(ndrt._sharing, "empty_other_caches", lambda: requests.append(0))
    with ndrt.Runtime({"runtime.backend": "sim", "memory.device_limit": "16MiB"}):
        ndrt.evaluate(*(ndrt.ones(9 << 20, dtype=ndrt.uint8) for _ in range(2)))
        assert len(requests) == ndrt.counters()["flow.spills"] == 1
