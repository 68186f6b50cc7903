"""ndrun's command line, exit codes and report."""

import io

from ndrun_case import Case, main, ndrun, np


class Calls(Case):
    def setUp(self):
        super().setUp()
        np.save("a.npy", np.eye(3))

    def test_help_and_version(self):
        self.assertIn("solve A [b]", self.succeeded(ndrun("--help")))
        self.assertRegex(self.succeeded(ndrun("--version")), r"^ndrun \d+\.\d+\.\d+\n$")

    def test_a_wrong_call_exits_with_2(self):
        for message, call in [
            ("an OP is needed", ""),
            ("unknown OP 'slove'", "slove a.npy"),
            ("matmul A B", "matmul a.npy"),
            (r"solve A \[b\]", "solve a.npy a.npy a.npy"),
            ("one -o for each result", "copy a.npy -o b -o c -o d -o e"),
            ("copy takes no --axis", "copy a.npy --axis 0"),
            ("--axis takes an integer", "copy a.npy --axis 1x"),
            ("did you mean 'backend'", "copy a.npy --set runtime.backand=cpu"),
            ("absent.ini", "copy a.npy -c absent.ini"),
        ]:
            self.assert_fails(2, message, *call.split())

    def test_bad_data_exits_with_1(self):
        np.save("b.npy", np.ones((4, 2)))
        self.assert_fails(1, "absent.npy", "copy", "absent.npy")
        self.assert_fails(1, "3.*3.*4.*2", "matmul", "a.npy", "b.npy")
        self.assert_fails(1, "4.*2", "solve", "b.npy")
        self.assertEqual(ndrun("copy", "a.npy", "-o", "absent/a.npy").returncode, 1)

    def test_an_unwritable_report_fails_the_run(self):
        with open("/dev/full", "w") as full:
            self.assert_fails(1, "cannot write", "copy", "a.npy", stdout=full)

    def test_the_excerpt(self):
        for array, text in [
            (np.float32(1.5), "1.5"),
            (np.array([[1 - 2j, 3j]], "c8"), "[[1.-2.j 0.+3.j]]"),
            (np.eye(2, dtype="i1"), "[[1 0]\n [0 1]]"),
            (np.arange(101), "[  0   1   2 ...  98  99 100]"),
            (np.zeros((0, 3)), "[]"),
        ]:
            np.save("b.npy", array)
            self.assertIn(f"\n{text}\ntime:", self.succeeded(ndrun("copy", "b.npy")))

    def test_reductions(self):
        array = np.random.default_rng(1).integers(-100, 100, (3, 4, 5), "i1").copy("F")
        np.save("b.npy", array)
        for name in ["sum", "mean", "max"]:
            for axis in [None, 0, 1, -1]:
                result, _ = self.result_of(
                    name, "b.npy", *([] if axis is None else ["--axis", axis])
                )
                np.testing.assert_array_equal(result, getattr(np, name)(array, axis), strict=True)

    def test_sorting(self):
        array = np.random.default_rng(1).choice([2, -1, 0.5, np.nan], (3, 4, 5)).copy("F")
        np.save("b.npy", array)
        for name in ["sort", "argsort"]:
            for axis, option in (-1, []), (0, ["--axis", 0]), (-2, ["--axis", -2]):
                result, _ = self.result_of(name, "b.npy", *option)
                want = getattr(np, name)(array, axis, kind="stable")
                np.testing.assert_array_equal(result, want, strict=True)
            self.assert_fails(1, f"{name}: there is no axis 3", name, "b.npy", "--axis", "3")

    def test_fft(self):
        array = np.random.default_rng(1).standard_normal((3, 5))
        np.save("b.npy", array)
        for axis, options in [(-1, []), (0, ["--axis", 0])]:
            result, _ = self.result_of("fft", "b.npy", *options)
            np.testing.assert_allclose(result, np.fft.fft(array, axis=axis), atol=1e-14)

    def test_a_reduction_that_has_no_result_fails(self):
        np.save("b.npy", np.zeros((0, 3)))
        self.assert_fails(1, "sum: there is no axis 2", "sum", "a.npy", "--axis", "2")
        self.assert_fails(1, "max: .*no elements", "max", "b.npy")

    def test_a_result_can_be_piped(self):
        result = ndrun("copy", "a.npy", "-o", "/dev/stdout", text=False)
        np.testing.assert_array_equal(np.load(io.BytesIO(self.succeeded(result))), np.eye(3))
        self.assertIn(b"time:", result.stderr)


if __name__ == "__main__":
    main()
