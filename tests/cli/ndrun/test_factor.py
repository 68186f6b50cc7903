"""The solver OPs of ndrun on one back end, against NumPy and SciPy."""

import re

import scipy.linalg
from ndrun_case import DATA, Case, main, ndrun, needs_data, np, read_matrix_market


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def random_matrices(*shape):
    random = np.random.default_rng(1)
    return random.standard_normal(shape) + 1j * random.standard_normal(shape)


class Factor(Case):
    def results(self, op, count, *inputs):
        """Inputs are arrays or paths. The printed residual must be small."""
        paths = list(inputs)
        for i, given in enumerate(inputs):
            if isinstance(given, np.ndarray):
                paths[i] = f"in{i}.npy"
                np.save(paths[i], given)
        outputs = [f"out{i}.npy" for i in range(count)]
        report = self.succeeded(ndrun(op, *paths, *(f"--output={name}" for name in outputs)))
        if op not in ("det", "expm"):
            self.assertLess(float(re.search(r"^residual: (\S+),", report, re.MULTILINE)[1]), 30)
        return [np.load(name) for name in outputs]

    def assert_close(self, found, expected, tolerance=1e-11):
        bound = tolerance * np.abs(expected).max()
        np.testing.assert_allclose(found, expected, rtol=0, atol=bound, strict=True)

    def test_inv_and_det_of_integers(self):
        a = np.array([[[1, 2], [3, 4]], [[2, 0], [0, 5]]], np.int8)
        self.assert_close(*self.results("inv", 1, a), np.linalg.inv(a))
        self.assert_close(*self.results("det", 1, a), np.linalg.det(a))

    def test_expm_of_a_quarter_turn(self):
        turn = np.array([[0.0, -1], [1, 0]])
        self.assert_close(*self.results("expm", 1, turn * np.pi / 2), turn)

    def test_lu(self):
        a = random_matrices(2, 6, 4)
        for found, expected in zip(self.results("lu", 3, a), scipy.linalg.lu(a), strict=True):
            self.assert_close(found, expected)

    def test_eigh_reads_the_lower_triangle_when_told(self):
        a = random_matrices(5, 5).astype("c8")
        w, v = self.results("eigh", 2, "--lower", a)
        self.assert_close(w, np.linalg.eigvalsh(a), 1e-5)
        self.assert_close(np.abs(v), np.abs(np.linalg.eigh(a)[1]), 1e-4)

    def test_eig(self):
        a = random_matrices(5, 5).real
        w, v = self.results("eig", 2, a)
        self.assert_close(np.sort(w), np.sort(np.linalg.eigvals(a)))
        self.assert_close(a @ v, v * w)

    def test_eigh_of_two_matrices(self):
        a, b = random_matrices(2, 5, 5)
        a, b = a + adjoint(a), b @ adjoint(b) + np.eye(5)
        w, v = self.results("eigh", 2, a, b)
        self.assert_close(w, scipy.linalg.eigh(a, b)[0])
        self.assert_close(adjoint(v) @ b @ v, np.eye(5, dtype=complex))
        for wrong, message in (-b, "not positive definite"), (np.triu(b), "B is not Hermitian"):
            np.save("b.npy", wrong)
            self.assert_fails(1, message, "eigh", "in0.npy", "b.npy", "-o", "v.npy")

    def test_a_matrix_that_is_not_symmetric_is_refused(self):
        wrong = np.array([[4, 100], [1, 3]])
        for op, matrix, message in [
            ("cholesky", wrong, r"not symmetric: element \[0, 1\] differs from \[1, 0\]"),
            ("eigh", wrong.astype("f4"), "not symmetric"),
            ("eigh", [1e30 * np.eye(2), 1e-30 * wrong], "at batch index 1 is not symmetric"),
            ("cholesky", scipy.linalg.block_diag(1e30, wrong), r"element \[1, 2\]"),
            ("cholesky", [[4, np.nan], [1, 3]], "not symmetric"),
            ("eigh", [[4, 1j], [1j, 3]], "not Hermitian"),
            ("eigh", [[4j, 0], [0, 3]], "not Hermitian"),
        ]:
            np.save("a.npy", matrix)
            self.assert_fails(1, message, op, "a.npy", *(["-o", "v.npy"] if op == "eigh" else []))

    def test_rounding_and_a_stored_triangle_pass(self):
        a = np.array([[4, 1 + 1e-12], [1, 3]])
        self.assert_close(*self.results("cholesky", 1, a), np.linalg.cholesky(a))
        np.save("lower.npy", np.tril(a))
        result = ndrun("cholesky", "lower.npy")
        self.succeeded(result)
        self.assertIn("not symmetric, but holds only a lower triangle", result.stderr)

    def test_a_result_that_is_not_finite_fails(self):
        np.save("eye.npy", np.eye(2))
        np.save("nan.npy", np.full((2, 2), np.nan))
        np.save("huge.npy", 1e200 * np.eye(2))
        self.assert_fails(1, "x holds NaN .* the input b", "solve", "eye.npy", "nan.npy")
        self.assert_fails(1, "inverse holds NaN .* the input A", "inv", "nan.npy")
        self.assert_fails(1, "det holds .* too large", "det", "huge.npy")

    def test_lstsq_of_a_wide_matrix_without_full_rank(self):
        a = random_matrices(4, 2).real @ random_matrices(2, 7).imag
        b = random_matrices(4, 3).imag
        x, residuals, rank, s = self.results("lstsq", 4, a, b)
        expected = np.linalg.lstsq(a, b)
        self.assert_close(x, expected[0])
        self.assert_close(residuals, ((b - a @ expected[0]) ** 2).sum(0))
        self.assertEqual(rank, 2)
        self.assert_close(s, expected[3])

    @needs_data
    def test_lstsq_of_well1033(self):
        paths = [DATA / "mtx/well1033.mtx", DATA / "mtx/well1033_b.mtx"]
        expected = np.linalg.lstsq(*map(read_matrix_market, paths))
        self.assert_close(*self.results("lstsq", 1, *paths), expected[0])

    @needs_data
    def test_cholesky_of_lund_a(self):
        path = DATA / "mtx/lund_a.mtx"
        expected = np.linalg.cholesky(read_matrix_market(path))
        self.assert_close(*self.results("cholesky", 1, path), expected)

    @needs_data
    def test_qr_of_ash219(self):
        path = DATA / "mtx/ash219.mtx"
        for found, expected in zip(
            self.results("qr", 2, path), np.linalg.qr(read_matrix_market(path)), strict=True
        ):
            self.assert_close(np.abs(found), np.abs(expected))

    @needs_data
    def test_svd_of_lp_e226(self):
        path = DATA / "mtx/lp_e226.mtx"
        a = read_matrix_market(path)
        u, s, vh = self.results("svd", 3, path)
        self.assert_close(s, np.linalg.svdvals(a))
        self.assert_close(u * s @ vh, a)
        self.assert_close(vh @ adjoint(vh), np.eye(len(s)))

    def test_failures(self):
        np.save("a.npy", np.array([np.eye(2), [[1, 2], [2, 4]]]))
        np.save("wide.npy", np.ones((2, 3)))
        self.assert_fails(
            1, "cholesky: .*not positive definite at batch index 1", "cholesky", "a.npy"
        )
        self.assert_fails(1, r"det: shape \(2, 3\)", "det", "wide.npy")
        self.assert_fails(2, "one -o for each result, which is 3", "svd", "a.npy")


if __name__ == "__main__":
    main()
