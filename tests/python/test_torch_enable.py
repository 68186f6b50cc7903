"""ndrt.torch against PyTorch's own kernels, on the CPU and on a GPU if there is one."""

import concurrent.futures
import itertools
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pytest

torch = pytest.importorskip("torch")

import ndrt.torch
from torch import linalg

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
DOUBLES = [torch.float64, torch.complex128]
DTYPES = [torch.float32, torch.complex64, *DOUBLES]


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def left_off():
    torch.manual_seed(0)
    with ndrt.torch.disable():
        yield


class Maker(NamedTuple):
    """Makes well-conditioned arguments."""

    device: str
    dtype: torch.dtype
    batch: tuple = (2, 3)
    n: int = 4

    def random(self, *shape):
        return torch.randn(shape, dtype=self.dtype).to(self.device)

    def matrices(self, extra_rows=0, extra_columns=0):
        """Their eigenvalues and singular values are well apart."""
        m, n = self.n + extra_rows, self.n + extra_columns
        a = self.random(*self.batch, m, n) / (4 * max(m, n) ** 0.5)
        a.diagonal(0, -2, -1).add_(torch.arange(2, self.n + 2, device=self.device))
        return a

    def shuffled(self):
        """These need pivoting, and their determinants are near 1."""
        a = self.matrices() / torch.arange(2, self.n + 2, device=self.device)
        return a.roll(1, -2)

    def sides(self, extra_rows=0):
        return self.random(*self.batch, self.n + extra_rows, 2)


def hermitian(a):
    return a + a.mH


def projectors(values, vectors):
    """What does not depend on the phases of the vectors."""
    return values, (vectors * values.unsqueeze(-2) ** 2) @ vectors.mH


def sorted_pairs(values, vectors):
    order = values.real.argsort(-1)
    return projectors(values.gather(-1, order), vectors.take_along_dim(order.unsqueeze(-2), -1))


def recombined_qr(q, r):
    k = min(r.shape[-2:])
    return q @ r, q.mH @ q, r[..., :k, :].abs().square()


def recombined_svd(u, s, vh):
    k = s.size(-1)
    return s, u[..., :k] @ vh[..., :k, :], u.mH @ u, vh @ vh.mH


class Case(NamedTuple):
    operation: str
    function: Callable
    arguments: Callable
    invariants: Callable = lambda *results: results

    def results(self, *arguments):
        results = self.function(*arguments)
        return (results,) if isinstance(results, torch.Tensor) else tuple(results)

    def comparable(self, *arguments):
        return self.invariants(*self.results(*arguments))


def one(extra_rows=0, extra_columns=0):
    return lambda make: (make.matrices(extra_rows, extra_columns),)


def system(make):
    return make.shuffled(), make.sides()


def triangles(left=True):
    return lambda make: (make.matrices(), make.sides() if left else make.sides().mT.contiguous())


def fit(extra_rows, extra_columns=0):
    return lambda make: (make.matrices(extra_rows, extra_columns), make.sides(extra_rows))


def lu_solve(a, b, **options):
    return linalg.lu_solve(*linalg.lu_factor(a), b, **options)


CASES = {
    "solve": Case("solve", linalg.solve, system),
    "solve_ex": Case("solve", linalg.solve_ex, system),
    "solve right": Case("solve", partial(linalg.solve, left=False), triangles(left=False)),
    "solve vectors": Case("solve", linalg.solve, lambda m: (m.shuffled(), m.sides()[..., 0])),
    "solve one vector": Case("solve", linalg.solve, lambda m: (m.shuffled(), m.random(m.n))),
    "solve broadcast": Case(
        "solve", linalg.solve, lambda m: (m.shuffled(), m.random(2, *[1] * len(m.batch), m.n, 3))
    ),
    **{
        f"lu_solve {left=} {adjoint=}": Case(
            "lu_solve", partial(lu_solve, left=left, adjoint=adjoint), triangles(left)
        )
        for left, adjoint in itertools.product([True, False], repeat=2)
    },
    "inv": Case("inv", linalg.inv_ex, lambda m: (m.shuffled(),)),
    "det": Case("det", linalg.det, lambda m: (m.shuffled(),)),
    "slogdet": Case("slogdet", linalg.slogdet, lambda m: (m.shuffled(),)),
    "cholesky": Case("cholesky", lambda a: linalg.cholesky_ex(hermitian(a)), one()),
    "cholesky upper": Case("cholesky", lambda a: linalg.cholesky(hermitian(a), upper=True), one()),
    "cholesky_solve": Case(
        "cholesky_solve", lambda a, b: torch.cholesky_solve(b, a.tril()), triangles()
    ),
    "cholesky_solve upper, broadcast": Case(
        "cholesky_solve",
        lambda a, b: torch.cholesky_solve(b, a.triu(), upper=True),
        lambda m: (m.matrices(), m.random(m.n, 2)),
    ),
    **{
        f"solve_triangular {upper=} {left=} {unit=}": Case(
            "solve_triangular",
            partial(linalg.solve_triangular, upper=upper, left=left, unitriangular=unit),
            triangles(left),
        )
        for upper, left, unit in [(False, True, False), (True, True, True), (True, False, False)]
    },
    "qr tall": Case("qr", linalg.qr, one(2), recombined_qr),
    "qr wide": Case("qr", linalg.qr, one(0, 2), recombined_qr),
    "qr complete": Case("qr", partial(linalg.qr, mode="complete"), one(2), recombined_qr),
    "qr r": Case("qr", partial(linalg.qr, mode="r"), one(2), lambda q, r: (q, r.abs())),
    "lstsq": Case("lstsq", linalg.lstsq, fit(3)),
    "lstsq gels": Case("lstsq", partial(linalg.lstsq, driver="gels"), fit(3)),
    "lstsq square": Case("lstsq", partial(linalg.lstsq, driver="gels"), fit(0)),
    "lstsq wide": Case("lstsq", linalg.lstsq, fit(0, 2)),
    "lstsq vectors": Case(
        "lstsq", partial(linalg.lstsq, driver="gels"), lambda m: (m.matrices(3), m.sides(3)[..., 0])
    ),
    "eigh": Case("eigh", lambda a: linalg.eigh(hermitian(a)), one(), projectors),
    "eigvalsh upper": Case("eigh", lambda a: linalg.eigvalsh(hermitian(a), UPLO="U"), one()),
    "eig": Case("eig", linalg.eig, one(), sorted_pairs),
    "svd": Case("svd", partial(linalg.svd, full_matrices=False), one(2), recombined_svd),
    "svd wide": Case("svd", partial(linalg.svd, full_matrices=False), one(0, 2), recombined_svd),
    "svd full": Case("svd", linalg.svd, one(2), recombined_svd),
    "svd full, wide": Case("svd", linalg.svd, one(0, 2), recombined_svd),
    "svdvals": Case("svd", linalg.svdvals, one(0, 2)),
    "pinv": Case("svd", linalg.pinv, one(2)),
    "pinv hermitian": Case("eigh", lambda a: linalg.pinv(hermitian(a), hermitian=True), one()),
    "matrix_exp": Case("matrix_exp", linalg.matrix_exp, lambda m: (m.shuffled(),)),
}
MAIN_CASES = [
    *("solve", "inv", "det", "slogdet", "cholesky", "cholesky_solve", "qr tall", "lstsq gels"),
    *("solve_triangular upper=False left=True unit=False", "eigh", "eig", "svd", "pinv"),
    "matrix_exp",
]


def on_ndrt(operation, function, *arguments):
    """The function's results, having made sure that ndrt computed them."""
    with ndrt.torch.enable(always=True), ndrt.torch.watch() as calls:
        results = function(*arguments)
    assert operation in {call.operation for call in calls}
    assert [call for call in calls if not call.taken] == []
    return results


def assert_close(got, wanted):
    for x, y in zip(got, wanted, strict=True):
        is_inexact = y.is_floating_point() or y.is_complex()
        share = 2000 * torch.finfo(y.dtype).eps if is_inexact else 0
        largest = max(y.abs().max().item(), 1) if y.numel() else 0
        torch.testing.assert_close(x, y, rtol=0, atol=share * largest)


def layout(x):
    strides = [stride for stride, extent in zip(x.stride(), x.shape, strict=True) if extent > 1]
    return x.shape, x.dtype, x.device, x.is_conj(), strides if x.numel() else []


def assert_as_pytorch(case, arguments):
    before = [x.clone() for x in arguments]
    got = on_ndrt(case.operation, case.results, *arguments)
    assert all(map(torch.equal, arguments, before))
    wanted = case.results(*arguments)  # second, since its eig on CUDA may overwrite the matrices
    if case.operation == "svd":  # its Vh on CUDA is lazily conjugated, unlike that of a trace
        wanted = [x.resolve_conj() for x in wanted]
    if case.operation != "lstsq":  # PyTorch's solution is a part of a larger tensor
        assert list(map(layout, got)) == list(map(layout, wanted))
    assert_close(case.invariants(*got), case.invariants(*wanted))


@pytest.mark.parametrize("name", CASES)
def test_results_are_pytorchs(device, name):
    makers = [Maker(device, dtype) for dtype in DTYPES]
    makers += [Maker(device, torch.float64, batch=()), Maker(device, torch.float64, (2,), n=1)]
    makers += [Maker(device, torch.float32, (17,), n=7), Maker(device, torch.float64, (3,), n=36)]
    for make in makers:
        assert_as_pytorch(CASES[name], CASES[name].arguments(make))


VIEWS = [
    lambda x: x.mT.contiguous().mT,
    lambda x: x.mH.contiguous().mH,
    lambda x: torch._neg_view(-x),
    lambda x: torch.stack([x, x], -1)[..., 1],
    lambda x: x[:1].expand_as(x),
    lambda x: x.transpose(0, 1).contiguous().transpose(0, 1),
]


@pytest.mark.parametrize("name", MAIN_CASES)
def test_views(device, name):
    views = VIEWS[:-2] if name == "matrix_exp" else VIEWS  # PyTorch's own refuses those
    for dtype, view in itertools.product(DOUBLES, views):
        assert_as_pytorch(CASES[name], list(map(view, CASES[name].arguments(Maker(device, dtype)))))


def test_only_the_named_triangle_counts(device):
    a = hermitian(Maker(device, torch.complex128).matrices())
    junk = torch.full_like(a, torch.nan)
    for upper, half in [(False, a.tril() + junk.triu(1)), (True, a.triu() + junk.tril(-1))]:
        factor = on_ndrt("cholesky", partial(linalg.cholesky, upper=upper), half)
        assert_close([factor], [linalg.cholesky(a, upper=upper)])
        pairs = on_ndrt("eigh", linalg.eigh, half, "U" if upper else "L")
        assert_close(projectors(*pairs), projectors(*linalg.eigh(a)))


def test_eigvals(device):
    a = Maker(device, torch.float64).matrices()
    got = on_ndrt("eigvals", linalg.eigvals, a)
    assert_close([got.real.sort().values], [linalg.eigvals(a).real.sort().values])


@pytest.mark.parametrize("scales", [[1, 1e6, 1e12, 1e-6], [1, 1e3, 1e5, 10], [1, 100, 3, 10]])
def test_a_fit_keeps_columns_of_any_scale(device, scales):
    make, units = Maker(device, torch.float32), torch.tensor(scales, device=device)
    a, b = make.matrices(3), make.sides(3)
    got = on_ndrt("lstsq", partial(linalg.lstsq, driver="gels"), a * units, b)
    assert_close([got.solution * units[:, None]], [linalg.lstsq(a, b, driver="gels").solution])


@pytest.mark.parametrize("driver", ["gelsd", "gelss"])
def test_fits_of_lower_rank(driver):
    case = Case("lstsq", partial(linalg.lstsq, rcond=1e-9, driver=driver), fit(3))
    a, b = case.arguments(Maker("cpu", torch.float64))
    assert_as_pytorch(case, (a, b))
    a[0, 1, :, 0] = a[0, 1, :, 1]
    assert_as_pytorch(case, (a, b))


def test_results_are_ordinary_tensors(device):
    x = on_ndrt("inv", linalg.inv, Maker(device, torch.float32).matrices())
    assert not x._is_view()
    assert x.resize_(1000).shape == (1000,)


# Errors and what PyTorch keeps


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except RuntimeError as error:
        return type(error), str(error)


def assert_same_error(function, *arguments):
    wanted = outcome(function, *arguments)
    assert isinstance(wanted[0], type)
    with ndrt.torch.enable(always=True):
        assert outcome(function, *arguments) == wanted


def with_bad_matrix(device, value=0.0):
    a = hermitian(Maker(device, torch.float64, (5,)).matrices())
    a[3, 2, :] = a[3, :, 2] = value
    return a


def test_bad_matrices_raise_pytorchs_errors(device):
    a = with_bad_matrix(device)
    for matrices in (a, a[3]):
        assert_same_error(linalg.inv, matrices)
        assert_same_error(linalg.cholesky, matrices)
        assert_same_error(linalg.solve, matrices, matrices)
        assert_same_error(partial(linalg.inv_ex, check_errors=True), matrices)
        assert_same_error(partial(linalg.cholesky_ex, check_errors=True), matrices)
        assert_same_error(partial(linalg.solve_ex, check_errors=True), matrices, matrices)
    with ndrt.torch.enable(always=True), pytest.raises(linalg.LinAlgError, match="element 3"):
        linalg.cholesky(with_bad_matrix(device, torch.nan))


def test_matrices_that_are_not_finite_raise_pytorchs_errors():
    a = with_bad_matrix("cpu", torch.nan)
    for function in (linalg.svd, linalg.svdvals, linalg.pinv, linalg.eig):
        assert_same_error(function, a)
    assert_same_error(partial(linalg.lstsq, driver="gels"), with_bad_matrix("cpu"), a[..., :1])


@pytest.mark.parametrize("value", [0, torch.inf, torch.nan])
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: linalg.solve_ex(a, b).result,
        lambda a, b: linalg.solve_triangular(a, b, upper=False),
        lambda a, b: linalg.lu_solve(a, torch.arange(1, 41).int().repeat(20, 1), b),
        lambda a, b: torch.cholesky_solve(b, a),
        lambda a, b: linalg.det(a),
    ],
)
def test_an_odd_diagonal_spoils_no_more_than_in_pytorch(function, value):
    make = Maker("cpu", torch.float64, (20,), n=40)
    a, b = make.matrices().tril(), make.sides()
    a[7, 2, 2] = value
    with ndrt.torch.enable(always=True):
        got = function(a, b)
    torch.testing.assert_close(got, function(a, b), equal_nan=True)


def test_memory_that_ndrt_refuses_is_left_to_pytorch():
    a = Maker("cpu", torch.float64).matrices()
    memory = bytearray(1) + a.numpy().tobytes()
    unaligned = torch.frombuffer(memory, dtype=a.dtype, offset=1).view(a.shape)
    with ndrt.torch.enable(always=True), pytest.warns(RuntimeWarning, match="not aligned"):
        assert_close([linalg.inv(unaligned)], [linalg.inv(a)])


def test_a_device_that_ndrt_cannot_use_gives_a_warning(monkeypatch):
    monkeypatch.setattr(ndrt._core, "torch_solver_into", lambda *arguments: False)
    with ndrt.torch.enable(always=True), pytest.warns(RuntimeWarning, match="ndprobe"):
        assert linalg.inv(torch.eye(2) * 2)[0, 0] == 0.5


@pytest.mark.parametrize("function", [linalg.inv_ex, linalg.cholesky_ex])
def test_info_names_the_bad_matrix(device, function):
    a, good = with_bad_matrix(device), [0, 1, 2, 4]
    wanted, wanted_info = function(a)
    with ndrt.torch.enable(always=True):
        got, info = function(a)
    assert info.tolist() == wanted_info.tolist() == [0, 0, 0, 3, 0]
    assert_close([got[good]], [wanted[good]])


def test_a_singular_matrix_has_a_determinant_and_its_gradient(device):
    def determinants(a):
        det = linalg.det(a)
        return det, torch.autograd.grad(det.sum(), a)[0], linalg.slogdet(a).sign

    a = with_bad_matrix(device).requires_grad_()
    assert_close(on_ndrt("det", determinants, a), determinants(a))


def test_mistakes_raise_pytorchs_errors(device):
    make = Maker(device, torch.float32)
    a, tall, b = make.matrices(), make.matrices(1), make.sides()
    triangular = partial(linalg.solve_triangular, upper=True)
    for function in (linalg.inv, linalg.det, linalg.slogdet, linalg.cholesky, linalg.eigh):
        for wrong in (tall, a.int(), a[0, 0, 0]):
            assert_same_error(function, wrong)
    for function in (linalg.solve, triangular, linalg.lstsq, lambda a, b: b.cholesky_solve(a)):
        for wrong in (make.sides(1), make.random(2, 5, 4, 2), b[0, 0, 0, 0]):
            assert_same_error(function, a, wrong)
    assert_same_error(linalg.solve, a, b.double())
    assert_same_error(partial(linalg.solve, left=False), a, b[..., 0])
    assert_same_error(linalg.eigh, a, "X")
    assert_same_error(linalg.eig, tall)
    assert_same_error(linalg.matrix_exp, tall)
    assert_same_error(linalg.qr, a, "thin")
    assert_same_error(partial(linalg.svd, driver="none"), a)
    assert_same_error(partial(linalg.lstsq, driver="none"), a, b)
    assert_same_error(linalg.lu_solve, a, torch.ones_like(a[..., 0]).long(), b)


@pytest.mark.parametrize("name", MAIN_CASES)
def test_empty_batches_and_matrices(device, name):
    case = CASES[name]
    for make in (Maker(device, torch.float32, (0,)), Maker(device, torch.float32, (2,), n=1)):
        arguments = [x[..., : make.n - 1, : make.n - 1] for x in case.arguments(make)]
        wanted = case.results(*arguments)
        with ndrt.torch.enable(always=True):
            assert_close(case.results(*arguments), wanted)


def test_out_forms_fill_their_arguments(device):
    a, b = system(Maker(device, torch.float64))
    for function, arguments in [(linalg.solve, (a, b)), (linalg.inv, (a,)), (linalg.pinv, (a,))]:
        out = a.new_empty(0)
        with ndrt.torch.enable(always=True):
            assert function(*arguments, out=out) is out
        assert_close([out], [function(*arguments)])


# Transforms


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize(
    "name", [*MAIN_CASES, "solve right", "solve vectors", "cholesky upper", "svd wide"]
)
def test_gradients(device, dtype, name):
    case = CASES[name]

    def function(*arguments):
        results = case.comparable(*arguments)
        return tuple(x for x in results if x.numel() and x.dtype != torch.int32)

    def check(*arguments):
        options = {"fast_mode": True, "check_undefined_grad": False}
        assert torch.autograd.gradcheck(function, arguments, check_forward_ad=True, **options)
        assert torch.autograd.gradgradcheck(function, arguments, **options)

    arguments = case.arguments(Maker(device, dtype, (2,), n=3))
    on_ndrt(case.operation, check, *(x.clone().requires_grad_() for x in arguments))


@pytest.mark.parametrize(
    ("name", "backward"),
    [("solve", "lu_solve"), ("slogdet", "lu_solve"), ("cholesky", "solve_triangular")],
)
def test_backward_passes_run_on_ndrt(device, name, backward):
    """And so they may follow a forward pass of PyTorch's own."""
    arguments = [x.requires_grad_() for x in CASES[name].arguments(Maker(device, torch.float64))]
    loss = sum(x.sum() for x in CASES[name].results(*arguments))
    gradients = partial(torch.autograd.grad, loss, arguments, retain_graph=True)
    assert_close(on_ndrt(backward, gradients), gradients())


@pytest.mark.parametrize("name", MAIN_CASES)
def test_vmap(device, name):
    case = CASES[name]
    arguments = case.arguments(Maker(device, torch.float64))
    mapped = torch.vmap(lambda *x: case.comparable(*x)[0], in_dims=1, out_dims=1)
    assert_close([on_ndrt(case.operation, mapped, *arguments)], case.comparable(*arguments)[:1])


def test_compile(device):
    def loss(a, b):
        factor = linalg.cholesky(a @ a.mT)
        total = linalg.solve(a, b).sum() + linalg.eigvalsh(factor).sum() + linalg.det(a).sum()
        return total + linalg.lstsq(a, b).solution.sum()  # which breaks the graph

    def with_gradient(function, a, b):
        value = function(a, b)
        return value, *torch.autograd.grad(value, a)

    a, b = system(Maker(device, torch.float64))
    compiled = torch.compile(loss, backend="aot_eager")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        got = on_ndrt("cholesky", with_gradient, compiled, a.requires_grad_(), b)
    assert_close(got, with_gradient(loss, a, b))


def test_tensors_without_memory_pass_by():
    with ndrt.torch.enable(always=True), ndrt.torch.watch() as calls:
        assert linalg.inv_ex(torch.empty(5, 3, 3, device="meta")).info.shape == (5,)
    assert calls == []


def test_inference_mode_and_autocast(device):
    a, b = system(Maker(device, torch.float32))
    with torch.inference_mode(), torch.autocast(device, torch.bfloat16):
        got = on_ndrt("solve", lambda: (linalg.solve(a, b), *linalg.slogdet(a)))
    assert_close(got, (linalg.solve(a, b), *linalg.slogdet(a)))


if "cuda" in DEVICES:

    def test_graph_capture_after_a_warm_up_on_ndrt():
        """On a new thread, which has none of the libraries' handles."""

        def step(a, b):
            factor = linalg.cholesky_ex(a).L
            return factor, linalg.solve_triangular(factor, b, upper=False)

        def capture(a, b):
            on_ndrt("cholesky", step, a, b)
            graph = torch.cuda.CUDAGraph()
            with ndrt.torch.enable(always=True), torch.cuda.graph(graph):
                return graph, step(a, b)

        make = Maker("cuda", torch.float32, (8,))
        a, b = hermitian(make.matrices()), make.sides()
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            graph, results = pool.submit(capture, a, b).result()
        a.mul_(3)
        graph.replay()
        assert_close(results, step(a, b))

    def test_work_is_ordered_on_the_current_stream():
        a = Maker("cuda", torch.float32, (64,)).matrices()
        wanted, late = linalg.inv(a), torch.zeros_like(a)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            got = on_ndrt("inv", linalg.inv_ex, late.copy_(a)).inverse.cpu()
        assert_close([got], [wanted.cpu()])


# The switch


def test_sizes_decide_who_computes(device):
    many, large = Maker(device, torch.float32, (2048,)), Maker(device, torch.float32, (), n=600)
    with ndrt.torch.enable(), ndrt.torch.watch() as calls:
        linalg.inv(many.matrices())
        linalg.matrix_exp(large.shuffled())
    assert [(call.operation, call.shape, call.taken) for call in calls] == [
        ("inv", (2048, 4, 4), True),
        ("matrix_exp", (600, 600), False),
    ]


def test_nothing_is_offered_while_disabled():
    with ndrt.torch.enable(always=True), ndrt.torch.disable(), ndrt.torch.watch() as calls:
        linalg.inv(torch.eye(2))
    assert calls == []


REMOVAL = """
import threading, torch, ndrt.torch

def table():
    return torch._C._dispatch_dump_table("aten::linalg_inv_ex")

def invert(calls):
    for _ in range(calls):
        assert torch.linalg.inv(torch.eye(2) * 2)[0, 0] == 0.5

plain = table()
with ndrt.torch.enable(always=True):
    with ndrt.torch.disable():
        invert(100)
        assert table() == plain
    with ndrt.torch.watch() as calls:
        invert(1)
    assert calls[0].taken

done = threading.Event()
thread = threading.Thread(target=done.wait, daemon=True)
thread.start()
invert(100)
assert table() != plain
done.set()
thread.join()
invert(100)
assert table() == plain
"""


def test_disabled_kernels_go_once_no_other_thread_can_be_in_them():
    """In a process of its own, where no other test has left a thread."""
    subprocess.run([sys.executable, "-c", REMOVAL], check=True)


def test_an_old_pytorch_is_refused(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1+cu128"))
    with pytest.raises(RuntimeError, match=r"2\.11 or later"):
        ndrt.torch.enable()


def test_settings_nest_and_repeat():
    with ndrt.torch.enable():
        with ndrt.torch.enable():
            with pytest.raises(KeyError), ndrt.torch.disable():
                assert not ndrt.torch.is_enabled()
                raise KeyError
            assert ndrt.torch.is_enabled()
        assert ndrt.torch.is_enabled()
    assert not ndrt.torch.is_enabled()
    ndrt.torch.enable()
    ndrt.torch.enable()
    with ndrt.torch.enable():
        pass
    assert ndrt.torch.is_enabled()
    ndrt.torch.disable()
    assert not ndrt.torch.is_enabled()


def test_threads_switch_and_solve_at_once(device):
    a, b = system(Maker(device, torch.float64))
    wanted, start = linalg.solve(a, b), threading.Barrier(4)

    def work(_):
        start.wait()
        for _ in range(50):
            with ndrt.torch.enable(always=True):
                assert ndrt.torch.is_enabled()
                assert_close([linalg.solve(a, b)], [wanted])

    with concurrent.futures.ThreadPoolExecutor(4) as pool, ndrt.torch.watch() as calls:
        list(pool.map(work, range(4)))
    assert [call.taken for call in calls] == [True] * 200
    assert not ndrt.torch.is_enabled()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_falls_back_to_pytorch():
    a = torch.eye(3) * 2
    with ndrt.torch.enable(always=True):
        linalg.inv(a)
        if (child := os.fork()) == 0:
            status = 1
            try:
                status = int(ndrt.torch.is_enabled() or linalg.inv(a)[0, 0] != 0.5)
            finally:
                os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
