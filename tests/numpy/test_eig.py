"""The general and the generalised eigenproblems against NumPy and SciPy."""

from itertools import product

from differential import (
    BACKEND,
    IN_NUMPY,
    LAYOUTS,
    Differential,
    Operand,
    expect_refusal,
    float_limits,
    main,
    nd,
    ndrt,
    np,
    random_operand,
    random_values,
    upload,
)

# isort: split
import scipy.linalg
import scipy.optimize

DTYPES = ["f32", "f64", "c64", "c128"]
THRESHOLD = 10  # in units of n eps
norm = np.linalg.norm


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def distance(got, want):
    """The largest difference, after each value has been given a partner."""
    gaps = np.abs(got[:, None] - want)
    return gaps[scipy.optimize.linear_sum_assignment(gaps)].max()


def require_phases(vectors, tolerance):
    sums = (1 / (np.arange(vectors.shape[-2]) + np.pi)) @ vectors
    assert np.all(np.abs(sums - np.abs(sums)) <= tolerance), "the phases are wrong"


def require_exact_pairs(w, v):
    j = 0
    while j < len(w):
        partner = j + 1 if w[j].imag > 0 else j
        assert w[j] == w[partner].conj(), f"value {j} has no exact conjugate"
        assert np.array_equal(v[:, j], v[:, partner].conj()), f"vector {j} has no exact conjugate"
        j = partner + 1


def judge(a, w, v, dtype):
    """Returns the bound on the backward error, as a fraction of the norm."""
    bound = THRESHOLD * len(a) * float_limits(dtype)[0]
    if dtype[0] == "f":
        require_exact_pairs(w, v)
    a, w, v = (x.astype(np.clongdouble) for x in (a, w, v))
    assert norm(a @ v - v * w) <= bound * norm(a), "the residual is large"
    assert abs(w.sum() - a.trace()) <= bound * norm(a), "the values do not add up to the trace"
    assert np.all(np.abs(norm(v, axis=0) - 1) <= bound), "the lengths are not 1"
    require_phases(v, bound)
    return bound


def hard_matrices(rng, dtype, n):
    """Each with its eigenvalues where they are well determined, and the size to judge them by."""
    eps, tiny, huge = float_limits(dtype)
    a = random_values(rng, dtype, (n, n))
    a = a.astype(np.result_type(a, float))
    spectrum, steps = np.linalg.eigvals(a), np.arange(n)
    q, cycle, jordan = np.linalg.qr(a)[0], np.roll(np.eye(n), 1, 0), np.eye(n, k=1)
    roots = np.exp(2j * np.pi * steps / n)
    units = 2.0 ** np.round(np.linspace(0, 30, n))
    grades = eps ** (steps / n)
    swaps = np.eye(n)[np.minimum(steps ^ 1, n - 1)]
    order = rng.permutation(n)
    yield "random", a, spectrum, 30
    yield "zero", 0 * a, 0 * spectrum, 0
    yield "identity", np.eye(n), np.ones(n), 0
    yield "cycle", cycle, roots, 1
    yield "other cycle", cycle.T, roots, 1
    yield "unitary", q, np.linalg.eigvals(q), 1
    yield "skew", jordan - jordan.T, 2j * np.cos(np.pi * (steps + 1) / (n + 1)), 2
    yield "ones", np.ones((n, n)), n * (steps == 0), n
    yield "nilpotent", jordan, np.zeros(n), 0
    yield "lower jordan", 2 * np.eye(n) + jordan.T, np.full(n, 2), 0
    yield "shuffled triangle", np.triu(a)[order][:, order], np.diag(a), 0
    yield "hidden jordan", q @ (np.eye(n) + jordan) @ adjoint(q), None, 0
    yield "defective pairs", np.kron(np.triu(np.ones((n, n))), [[0, 1], [-1, 0]])[:n, :n], None, 0
    yield "weakly coupled", swaps + 1e-4 * cycle, None, 0
    yield "badly scaled", a * units / units[:, None], spectrum, 100
    for i in range(6):
        yield f"wild {i}", a * 10.0 ** rng.integers(-9, 9, (n, n)), None, 0
    yield "graded", a * grades * grades[:, None], None, 0
    yield "rising", a * grades[::-1] * grades[::-1, None], None, 0
    for scale in 2.0 ** np.floor(np.log2([huge / 256, tiny * 2**24])):
        yield f"times {scale}", a * scale, spectrum * scale, 30 * scale


class General(Differential):
    def test_hard_matrices(self):
        def check(rng, dtype, n):
            cases = list(hard_matrices(rng, dtype, n))
            batch = np.array([case[1] for case in cases]).astype(IN_NUMPY[dtype])
            values, vectors = (np.asarray(x) for x in nd.eig(batch))
            alone = np.asarray(nd.eigvals(batch))
            assert values.dtype == vectors.dtype == alone.dtype == np.result_type(batch, "c8")
            for (name, _, want, size), a, w, v, only in zip(cases, batch, values, vectors, alone):
                try:
                    bound = judge(a, w, v, dtype)
                    for got in () if want is None else (w, only):
                        assert distance(got, want) <= bound * size, "the values are wrong"
                except AssertionError as failure:
                    raise AssertionError(f"{name}: {failure}") from None

        # sim compiles a kernel for each dtype and size, so it gets the sizes that conformance omits.
        few = {"f32": (1, 2, 3, 4), "f64": (7,), "c64": (2, 3, 4), "c128": (12,)}
        for dtype in DTYPES:
            orders = few[dtype] if BACKEND == "sim" else (1, 2, 3, 4, 7, 12, 32, 40)
            self.sweep(check, product([dtype], orders))

    def test_a_recording_has_repaired_vectors_or_is_refused(self):
        rng = np.random.default_rng(1)
        batch = rng.normal(size=(60, 7, 7)) * 10.0 ** rng.integers(-9, 9, (60, 7, 7))
        try:
            outcome = ndrt.record(nd.eig, upload(batch)).result
        except NotImplementedError as error:
            self.assertRegex(str(error), "cannot be recorded")
        else:
            for a, w, v in zip(batch, *(np.asarray(x) for x in outcome)):
                judge(a, w, v, "f64")

    def test_layouts_and_batches(self):
        def check(rng, dtype, layout, shape):
            a = random_operand(rng, dtype, shape, layout)
            values, vectors = (np.asarray(x) for x in nd.eig(a.upload()))
            assert (values.shape, vectors.shape) == (shape[:-1], shape)
            for i in np.ndindex(shape[:-2] if a.values.size else 0):
                judge(a.values[i], values[i], vectors[i], dtype.replace("i32", "f64"))

        shapes = [(5, 5), (2, 3, 3, 3), (0, 0), (2, 0, 0), (0, 4, 4)]
        self.sweep(check, product(["i32", "c64"], LAYOUTS, shapes))

    def test_what_is_no_square_matrix(self):
        for a in np.ones(3), np.ones((2, 3)), np.ones((2, 2), "f2"):
            expect_refusal(nd.eigvals, a)


def hermitian_pair(rng, dtype, a_batch, b_batch, n):
    """With rubbish above the diagonals, which must not be read."""
    a, b = (random_values(rng, dtype, (*batch, n, n)) for batch in (a_batch, b_batch))
    a, b = a + adjoint(a), b @ adjoint(b) + 9 * n * np.eye(n, dtype=b.dtype)
    return [np.where(np.tri(n, dtype=bool), x, np.nan) for x in (a, b)]


class Hermitian(Differential):
    def test_against_scipy(self):
        def check(rng, dtype, batches, has_b, subset):
            n = 6
            given = hermitian_pair(rng, dtype, *batches, n)[: 1 + has_b]
            arguments = [Operand(x, dtype, "sliced").upload() for x in given] + list(subset or ())
            suffix = "_generalized" * has_b + "_subset" * bool(subset)
            values, vectors = (np.asarray(x) for x in nd.call("eigh" + suffix, *arguments))
            alone = np.asarray(getattr(nd, "eigvalsh" + suffix)(*arguments))
            given = np.broadcast_arrays(*given)
            assert values.shape[:-1] == vectors.shape[:-2] == given[0].shape[:-2]
            assert (values.dtype, vectors.dtype) == (given[0].real.dtype, given[0].dtype)
            bound = THRESHOLD * n * float_limits(dtype)[0]
            for i in np.ndindex(values.shape[:-1]):
                wide = [np.nan_to_num(x[i]).astype(complex) for x in given]
                w, v = scipy.linalg.eigh(*wide, subset_by_index=subset)
                for got in values[i], alone[i]:
                    np.testing.assert_allclose(got, w, 0, bound * (1 if has_b else 20))
                np.testing.assert_allclose(abs(vectors[i]), abs(v), 0, 10 * bound)
                require_phases(vectors[i], bound)

        batches = [((), ()), ((3,), ()), ((), (3,)), ((2, 1), (3,)), ((0,), ())]
        forms = [(True, None), (True, (0, 0)), (True, (2, 5)), (False, (1, 3))]
        cases = product(["f32", "c128"], batches, forms)
        self.sweep(check, [(dtype, batch, *form) for dtype, batch, form in cases])

    def test_empty_matrices(self):
        values, vectors = nd.eigh_generalized(np.ones((2, 0, 0)), np.ones((0, 0)))
        self.assertEqual((np.asarray(values).shape, np.asarray(vectors).shape), ((2, 0), (2, 0, 0)))

    def test_bad_arguments(self):
        a = np.eye(3)
        for first, last in (-1, 1), (2, 1), (0, 3):
            expect_refusal(nd.eigvalsh_subset, a, first, last)
        for b in np.ones(3), np.ones((3, 2)), np.eye(2):
            expect_refusal(nd.eigvalsh_generalized, a, b)
        expect_refusal(nd.eigvalsh_generalized, np.ones((2, 3, 3)), np.ones((3, 3, 3)))


if __name__ == "__main__":
    main()
