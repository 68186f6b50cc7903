"""test_wheels.py BACKEND: pip's NumPy and SciPy, unchanged, and `python -m ndrt.blas`. Run it with
a Python that has those wheels, and with the build's package on PYTHONPATH."""

import importlib.util
import json
import platform
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import launch
import numpy as np
from launch import Calls, offloading

HERE = Path(__file__).parent
LAUNCHER = [sys.executable, "-m", "ndrt.blas"]
PRODUCT = "import numpy as np; assert (np.ones((9, 9)) @ np.eye(9)).sum() == 81"

# The threads that share NumPy's copies start with the first that is long and strided enough.
LONG_COPIES = """
import ctypes, os, numpy as np
def copy(letter, n, x, incx, y, incy):
    n, incx, incy = (ctypes.byref(ctypes.c_int64(each)) for each in (n, incx, incy))
    getattr(ctypes.CDLL(None), f"scipy_{letter}copy_64_")(n, x.ctypes, incx, y.ctypes, incy)
def threads():
    return len(os.listdir("/proc/self/task"))
def check(letter, dtype):
    a, y = np.arange(2100 * 1024).astype(dtype).reshape(2100, 1024), np.zeros(2101, dtype)
    copy(letter, 2100, a[:, 3], 1024, y, 1)
    assert (y[:-1] == a[:, 3]).all() and y[-1] == 0
    expected = a.copy()
    expected[:, 5], expected[:, 7] = a[:, 3], a[::-1, 3]
    copy(letter, 2100, y, 1, a[:, 5], 1024)
    copy(letter, 2100, y, 1, a[:, 7], -1024)
    assert (a == expected).all()
before = threads()
check("d", float)
assert threads() == before
np.ones((9, 9)) @ np.eye(9)
before = threads()
for letter, dtype in zip("sdcz", "fdFD"):
    check(letter, dtype)
is_alone = len(os.sched_getaffinity(0)) == 1 or os.environ["OMP_NUM_THREADS"] == "1"
assert (threads() == before) == is_alone
"""

# Libraries differ in whether such a factor gives zeros, infinities or NaN.
BAD_FACTORS = """
import numpy as np, scipy.linalg as linalg
for dtype in "fdFD":
    for bad in 0, np.inf, np.nan:
        factor, b = np.diag([1, bad, 2]).astype(dtype), np.ones(3, dtype)
        linalg.lu_solve((factor, np.arange(3)), b, check_finite=False)
        linalg.cho_solve((factor, True), b, check_finite=False)
"""


def launched(**changes):
    return offloading(LD_PRELOAD=None, **changes)


class Wheels(launch.Case):
    def test_numpy(self):
        done = self.succeed([sys.executable, HERE / "in_numpy.py"], offloading())
        # numpy.linalg computes in double precision whatever it is given.
        factors = ["getrf", "gesv", "potrf", "geqrf", "orgqr", "syevd", "gesdd", "gelsd"]
        products = launch.in_types("sdcz", ["gemm", "syrk"])
        self.assert_offloaded(done.stderr, products + launch.in_types("dz", factors))

    def test_scipy_beside_numpy(self):
        done = self.succeed([*LAUNCHER, "-B", HERE / "in_scipy.py"], launched())
        routines = ["gemm", "getrf", "getrs", "getri", "potrf", "potrs", "trtrs", "geqrf", "orgqr"]
        routines += ["ormqr", "gesdd", "gelsd", "syevr", "sygvd", "geev"]
        self.assert_offloaded(done.stderr, launch.in_types("sdcz", routines))

    def test_every_routine_under_the_names_of_both(self):
        done = self.succeed([sys.executable, "-B", HERE / "by_name.py"], offloading())
        report = self.assert_offloaded(done.stderr, done.stdout.split())
        # The wheels' own drivers call the QR routines by name too.
        counts = {calls for name, calls in report.items() if "qr" not in name}
        self.assertEqual(counts, {Calls(2, 0), Calls(4, 0)})

    def test_long_copies(self):
        for threads in 1, 16:
            self.succeed([sys.executable, "-c", LONG_COPIES], offloading(OMP_NUM_THREADS=threads))

    def test_a_singular_or_infinite_factor_is_forwarded(self):
        done = self.succeed([sys.executable, "-c", BAD_FACTORS], offloading())
        routines = launch.in_types("sdcz", ["getrs", "potrs"])
        self.assertEqual(
            launch.read_report(done.stderr), (dict.fromkeys(routines, Calls(0, 3)), [])
        )


class Forwarding(launch.Case):
    def test_small_calls_reach_the_library_of_each_wheel(self):
        quiet = offloading(ND_NDBLAS_THRESHOLD=None, ND_NDBLAS_REPORT=None)
        for script in "in_scipy.py", "by_name.py":
            self.assertEqual(self.succeed([sys.executable, "-B", HERE / script], quiet).stderr, "")

    def test_the_calls_of_the_ndrt_package_are_its_own(self):
        code = "import ndrt; ndrt.linalg.inv(ndrt.eye(300) @ ndrt.eye(300)).tolist(); " + PRODUCT
        done = self.succeed([*LAUNCHER, "-c", code], launched(ND_RUNTIME_BACKEND="cpu"))
        self.assertEqual(self.assert_offloaded(done.stderr, []), {"dgemm": Calls(1, 0)})

    def test_pytorch_is_reached_and_keeps_its_mkl(self):
        if not importlib.util.find_spec("torch") or platform.machine() != "x86_64":
            self.skipTest("this needs PyTorch's wheel for x86-64")
        code = """
import torch
for n in 8, 80:
    assert (torch.ones(n, n) @ torch.ones(n, n) == n).all()
"""
        done = self.succeed([*LAUNCHER, "-c", code], launched(ND_NDBLAS_THRESHOLD=64))
        self.assertEqual(self.assert_offloaded(done.stderr, []), {"sgemm": Calls(1, 1)})

    def test_the_benchmark(self):
        benchmark = HERE.parents[1] / "tools/ndbench/dropin.py"
        done = self.succeed(
            [sys.executable, benchmark, "--json", "--size=130", "--pause=0"], launched()
        )
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual([line["offloaded"] for line in lines], [4, 8, 8, 4])
        self.assertTrue(all(0 < line["error"] < 1e-13 and line["ratio"] > 0 for line in lines))


class Launcher(launch.Case):
    def test_it_runs_what_python_would(self):
        code = "import sys; print(__name__, sys.argv, sys.path[0], input()); sys.exit(7)"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "a_script.py").write_text(code)
            for program in ["a_script.py"], ["-m", "a_script"], ["-c", code]:
                alone, ours = (
                    launch.run([*python, *program, "-h", "a b"], cwd=folder, input="typed")
                    for python in ([sys.executable], LAUNCHER)
                )
                self.assertEqual((ours.returncode, ours.stdout, ours.stderr), (7, alone.stdout, ""))

    def test_a_program_on_stdin_and_its_signal(self):
        done = launch.run(LAUNCHER, input="import os; os.kill(os.getpid(), 15)")
        self.assertEqual(done.returncode, -signal.SIGTERM)

    def test_the_interpreter_keeps_its_options(self):
        code = "import sys; print(sys.flags.optimize, sys.flags.dev_mode)"
        for options in ["-X", "dev", "-Om", "ndrt.blas"], ["-O", "-Xdev", "-mndrt.blas"]:
            done = self.succeed([sys.executable, *options, "-c", code])
            self.assertEqual(done.stdout, "1 True\n")

    def test_children_inherit_it_beside_other_preloads(self):
        child = f"import os; print(os.environ['LD_PRELOAD']); {PRODUCT}"
        code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
        done = self.succeed([*LAUNCHER, "-c", code], offloading(LD_PRELOAD="libm.so.6"))
        self.assertEqual(done.stdout, f"{launch.BUILD.resolve()}/libndblas.so:libm.so.6\n")
        self.assertEqual(self.assert_offloaded(done.stderr, []), {"dgemm": Calls(1, 0)})

    def test_a_missing_library_is_named(self):
        with tempfile.TemporaryDirectory() as folder:
            core = shutil.copy(launch.BUILD / "libndrt.so.0", folder)
            done = launch.run([*LAUNCHER, "-c", "pass"], {"LD_PRELOAD": core})
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"^ndrt.blas: .*/libndblas.so is absent")


if __name__ == "__main__":
    if np.show_config("dicts")["Build Dependencies"]["blas"]["name"] != "scipy-openblas":
        launch.skip_all("this NumPy is not pip's wheel")
    launch.main()
