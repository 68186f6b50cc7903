"""The examples' answers against NumPy and SciPy, which get them by other methods."""

from example_case import Example, built, report_of
from ndrun_case import BACKEND, DATA, main, needs_data, np, read_matrix_market, run, scipy


class Program(Example):
    def start(self, *arguments, **options):
        return run(built(type(self).__name__.lower()), *arguments, timeout=240, **options)


class Pca(Program):
    def check(self, source, data, count):
        scores, report = self.answer(source, count)
        variances, axes = np.linalg.eigh(np.cov(data, rowvar=False))
        axes = axes[:, ::-1][:, :count]
        axes *= np.sign(axes[np.abs(axes).argmax(0), range(count)])
        self.assert_close(scores, (data - data.mean(0)) @ axes, 1e-8)
        shares = np.array(report["explained variance"].strip("[]").split(), float)
        self.assert_close(shares, variances[::-1][:count] / variances.sum(), 1e-6)

    def test_tall_wide_and_integer_data(self):
        tall = self.rng.normal(size=(500, 8)) @ self.rng.normal(size=(8, 8)) + 1000
        for data in tall, self.rng.integers(0, 255, (6, 40), np.uint8):
            self.check(data, data.astype(float), 3)

    @needs_data
    def test_a_real_file(self):
        path = DATA / "mtx/lp_e226.mtx"
        self.check(path, read_matrix_market(path), 2)

    def test_bad_input(self):
        self.assert_refused("usage", np.eye(3), "2x")
        self.assert_refused("absent.npy", "absent.npy", 1)
        self.assert_refused("real matrix", np.ones(3), 1)
        self.assert_refused("real matrix", 1j * np.eye(3), 1)
        self.assert_refused("NaN", np.diag([1, np.nan]), 1)
        self.assert_refused("fewer rows or columns", np.eye(3), 4)
        self.assert_refused("all the same", np.full((3, 3), 0.1), 1)

    def test_data_whose_squares_overflow_or_vanish(self):
        data = np.array([[2, 0], [-2, 0], [0, 1], [0, -1]])
        for scale in 1e-200, 1e200:
            scores, report = self.answer(data * scale, 2)
            self.assertEqual(report["explained variance"], "[0.8 0.2]")
            self.assert_close(scores / scale, data, 1e-14)


class Kmeans(Program):
    def test_it_finds_separate_clusters(self):
        labels = self.rng.integers(0, 5, 2000)
        points = 100 * self.rng.normal(size=(5, 3))[labels] + self.rng.normal(size=(2000, 3))
        means = np.array([points[labels == i].mean(0) for i in range(5)])
        centres, report = self.answer(points, 5)
        self.assert_close(centres[centres[:, 0].argsort()], means[means[:, 0].argsort()], 1e-13)
        distances = np.linalg.norm(points - means[labels], axis=1)
        self.assertAlmostEqual(float(report["mean distance"]), distances.mean(), 10)

    def test_each_centre_ends_as_the_mean_of_its_points(self):
        points = self.rng.integers(0, 1000, (100, 2), np.int16)
        centres, _ = self.answer(points, 4)
        labels = np.linalg.norm(points[:, None] - centres, axis=2).argmin(1)
        self.assert_close(centres, np.array([points[labels == i].mean(0) for i in range(4)]), 1e-14)

    def test_a_centre_without_points_stays(self):
        self.assert_close(self.answer(np.ones((4, 2)), 3)[0], np.ones((3, 2)), 0)

    def test_bad_input(self):
        self.assert_refused("usage", np.eye(3), 0)
        self.assert_refused("absent.npy", "absent.npy", 1)
        self.assert_refused("real matrix", np.ones(3), 1)
        self.assert_refused("fewer points", np.eye(3), 4)
        self.assert_refused("NaN", np.diag([1, np.nan, 2]), 2)


def information_filter(measured):
    """One point's states, from the inverse of the covariance, which needs no gain."""
    one = np.eye(measured.shape[1])
    f, h = np.kron([[1, 1], [0, 1]], one), np.kron([[1, 0]], one)
    q = 0.01 * np.kron([[0.25, 0.5], [0.5, 1]], one)
    x, p = np.zeros(len(f)), 1e4 * np.eye(len(f))
    for z in measured:
        x, p = f @ x, f @ p @ f.T + q
        if np.isfinite(z).all():
            prior = np.linalg.inv(p)
            p = np.linalg.inv(prior + h.T @ h / 0.25)
            x = p @ (prior @ x + h.T @ z / 0.25)
        yield x


class Kalman(Program):
    def check(self, shape, **options):
        measured = self.rng.normal(1, 0.2, shape).cumsum(0) + self.rng.normal(0, 0.5, shape)
        measured[self.rng.random(shape) < 0.1] = np.nan
        states, _ = self.answer(measured, **options)
        each = [list(information_filter(point)) for point in measured.swapaxes(0, 1)]
        self.assert_close(states, np.stack(each, 1), 1e-9)

    def test_points_that_are_sometimes_not_seen(self):
        for shape in (40, 25, 2), (5, 1, 1), (6, 6, 3):
            self.check(shape)

    def test_on_the_device_of_a_local_rank(self):
        variables = {"ND_CUDA_LOCAL_RANK": "auto", "ND_SIM_LOCAL_RANK": "auto"}
        self.check((3, 4, 2), env=variables | {"SLURM_LOCALID": "3"})

    def test_a_failed_launch_is_not_lost(self):
        if BACKEND == "sim":
            for launch in range(1, 40, 3):
                fault = {"ND_SIM_FAIL_LAUNCH": str(launch)}
                self.assert_refused("kalman: ", np.ones((4, 2, 2)), env=fault)
        self.assert_refused("nowhere", np.ones((4, 2, 2)), env={"ND_RUNTIME_BACKEND": "nowhere"})

    def test_bad_input(self):
        self.assert_refused("usage")
        self.assert_refused("absent.npy", "absent.npy")
        for bad in np.ones((3, 2)), np.ones((0, 2, 2)), np.ones((2, 2, 2), complex):
            self.assert_refused("(steps, points, dimensions)", bad)


class Cg(Program):
    def check(self, a, b, *arguments):
        x, report = self.answer(*arguments)
        residual = np.linalg.norm(b - a @ x) / np.linalg.norm(b)
        self.assertLess(residual, 2e-10)
        self.assertAlmostEqual(float(report["relative residual"]), residual, delta=1e-12)
        self.assert_close(x, scipy.linalg.solve(a, b, assume_a="pos"), 1e-6)
        return int(report["iterations"])

    def test_a_laplacian_takes_about_one_iteration_a_row(self):
        a, b = scipy.linalg.toeplitz([2, -1] + [0] * 48), self.rng.normal(size=50)
        self.assertIn(self.check(a, b, a, b), (50, 60))

    @needs_data
    def test_a_real_file(self):
        path = DATA / ("mtx/lund_a.mtx" if BACKEND == "sim" else "mtx/1138_bus.mtx")
        a = read_matrix_market(path)
        self.check(a, a.sum(1), path)

    def test_numbers_whose_squares_overflow_or_vanish(self):
        a, b = scipy.linalg.toeplitz([3, -1, 0, 0, 0]), self.rng.normal(size=5)
        for of_a, of_b in (1, 1e-170), (1, 1e170), (1e-200, 1e-200), (1e200, 1e200):
            x, _ = self.answer(a * of_a, b * of_b)
            self.assert_close(x * (of_a / of_b), np.linalg.solve(a, b), 1e-9)

    def test_its_dot_products_are_no_gemms(self):
        summary = self.launch(np.eye(3), env={"ND_TRACE_SUMMARY": "1"}).stderr
        self.assertIn("\nvecdot ", summary)
        self.assertNotIn("vecdot: gemm", summary)

    def test_an_exact_answer_survives_more_iterations(self):
        a = np.diag([1, 2, 4])
        self.assertEqual(self.answer(a)[0].tolist(), [1, 1, 1])
        self.assertEqual(self.answer(a, np.zeros(3))[0].tolist(), [0, 0, 0])

    def test_bad_input(self):
        self.assert_refused("usage")
        self.assert_refused("absent.npy", np.eye(2), "absent.npy")
        self.assert_refused("square", np.ones((2, 3)))
        self.assert_refused("one number for each row", np.eye(4), np.eye(2))
        self.assert_refused("NaN", np.eye(2), np.array([1, np.inf]))
        self.assert_refused("real", np.eye(2), np.ones(2, complex))
        self.assert_refused("not symmetric", np.tri(2))
        self.assert_refused("not positive definite", -np.eye(2))
        self.assert_refused("no convergence", np.ones((2, 2)), np.array([1, -1]))


class Service(Program):
    def setUp(self):
        super().setUp()
        self.a, self.b = self.rng.normal(size=(300, 12, 4)), self.rng.normal(size=(300, 12))
        self.a[5, :, 0] = self.a[5, :, 1]
        self.x = np.array([np.linalg.lstsq(a, b)[0] for a, b in zip(self.a, self.b)])

    def test_each_client_gets_its_own_answer(self):
        for clients in 1, 16:
            x, report = self.answer(self.a, self.b, clients)
            self.assert_close(x, self.x, 1e-12)
            self.assertEqual((report["requests"], report["failed"]), ("300", "0"))
            self.assertIn(int(report["batches"]), range(300 // clients, 301))
            rate, p50, p99 = (
                float(report[key].split()[0])
                for key in ("throughput", "p50 latency", "p99 latency")
            )
            self.assertTrue(rate > 0 and 0 < p50 <= p99, report)

    def test_bad_requests_fail_alone(self):
        bad = [0, 17, 18, 299]
        self.a[bad, 3, 1] = np.nan
        result = self.launch(self.a, self.b, 32)
        self.assertEqual((result.returncode, report_of(result.stdout)["failed"]), (1, "4"))
        self.assertIn("service: lstsq: ", result.stderr)
        x = np.load("out.npy")
        self.assertTrue(np.isnan(x[bad]).all())
        self.assert_close(np.delete(x, bad, 0), np.delete(self.x, bad, 0), 1e-12)

    def test_bad_input(self):
        self.assert_refused("usage", self.a, self.b, 257)
        self.assert_refused("absent.npy", "absent.npy", self.b, 1)
        self.assert_refused("with shapes", self.a, self.b[1:], 1)
        self.assert_refused("must be f64", self.a.astype(np.float32), self.b, 1)


if __name__ == "__main__":
    main()
