"""The cpu back end over each build of the host's BLAS, and in a process that shares or limits it.

The first argument is the built program.c. Builds beyond the default are tested where Debian installs
them, and from ND_TEST_BLAS_LIBRARIES, a list of paths with colons between them."""

import glob
import os
import platform
import resource
import subprocess
import sys
import unittest

PROGRAM = sys.argv.pop(1)
MIB = 1 << 20
ON_THE_LIBRARY = {"ND_RUNTIME_BACKEND": "cpu", "ND_CPU_BLAS": "cblas", "ND_CPU_LAPACK": "lapacke"}
OLD_KERNELS = ("Prescott", "Katmai")


def mock(trait):
    return os.path.join(os.path.dirname(PROGRAM), f"libhost_{trait}.so")


def over(library):
    if "blis" in library:
        return {"ND_CPU_BLAS_LIBRARY": library}
    return {"ND_CPU_BLAS_LIBRARY": library, "ND_CPU_LAPACK_LIBRARY": library}


def builds():
    patterns = ("openblas-*/libopenblas.so.0", "blis-*/libblis.so.4", "libmkl_rt.so")
    found = [path for pattern in patterns for path in glob.glob(f"/usr/lib/*/{pattern}")]
    found += filter(None, os.environ.get("ND_TEST_BLAS_LIBRARIES", "").split(":"))
    settings = [over(path) for path in found] or [{}]
    for blas in glob.glob("/usr/lib/*/blas/libblas.so.3"):
        folders = f"{os.path.dirname(blas)}:{os.path.dirname(blas)}/../lapack"
        settings.append(over("liblapack.so.3") | {"LD_LIBRARY_PATH": folders})
    return settings


def run(steps, limit=None, **settings):
    """`limit` is a resource and its value."""
    environment = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("ND_", "OPENBLAS_")) and not key.endswith("_NUM_THREADS")
    }
    environment |= ON_THE_LIBRARY | {key: str(x) for key, x in settings.items()}
    done = subprocess.run(
        [PROGRAM, *steps.split()],
        env=environment,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, (steps, limit, settings, done)
    return done.stdout.split()


class Builds(unittest.TestCase):
    def test_every_build_is_right(self):
        for build in builds():
            for threads in (0, 3):
                words = run("many_callers spectra dots rests", ND_CPU_THREADS=threads, **build)
                self.assertEqual(words, ["right"] * 4, build)

    def test_a_serial_build_has_one_caller_at_a_time(self):
        for backend in ("cpu", "sim"):
            settings = {
                "ND_RUNTIME_BACKEND": backend,
                f"ND_{backend.upper()}_THREADS": 3,
                f"ND_{backend.upper()}_BLAS_LIBRARY": mock("serial"),
                f"ND_{backend.upper()}_LAPACK_LIBRARY": mock("serial"),
            }
            self.assertEqual(run("many_callers", **settings), ["right"])

    def test_complex_results_do_not_depend_on_the_fortran_compiler(self):
        for trait in ("hidden_result", "no_cblas"):
            self.assertEqual(run("dots", **over(mock(trait))), ["right"], trait)

    def test_64_bit_integers_are_refused(self):
        self.assertEqual(run("large", **over(mock("wide"))), ["ND_ERROR_MODULE"])


class Kernels(unittest.TestCase):
    def setUp(self):
        (kernels,) = run("host_kernels", TEST_HOST_LIBRARY=mock("fallen_back"))
        if kernels not in OLD_KERNELS:
            self.skipTest("this OpenBLAS has no Prescott kernels")

    def test_a_fallback_is_undone(self):
        before, kernels, word, after = run(
            "environment blas.kernels after_nan environment", **over(mock("fallen_back"))
        )
        self.assertIn(kernels, ("SkylakeX", "Haswell", "Sandybridge", "Nehalem"))
        self.assertEqual((word, after), ("right", before))

    @unittest.skipUnless(platform.libc_ver()[0] == "glibc", "a private copy needs glibc")
    def test_the_hosts_own_openblas_keeps_its_kernels(self):
        steps = "host_kernels environment blas.kernels after_nan forks environment host_kernels"
        hosts, before, kernels, *rest = run(steps, TEST_HOST_LIBRARY=mock("fallen_back"))
        self.assertNotIn(kernels, OLD_KERNELS)
        self.assertEqual(rest, ["right", "right", before, hosts])

    def test_without_room_for_a_copy_the_old_kernels_are_right(self):
        hosts, *rest = run(
            "host_kernels blas.kernels after_nan",
            limit=(resource.RLIMIT_FSIZE, MIB),
            TEST_HOST_LIBRARY=mock("fallen_back"),
        )
        self.assertEqual(rest, [hosts, "right"])

    def test_old_kernels_that_the_user_chose_stay_and_are_right(self):
        for name in ("Prescott", "Core2"):
            words = run("blas.kernels after_nan many_callers", OPENBLAS_CORETYPE=name)
            self.assertEqual(words, [name, "right", "right"])


class Threads(unittest.TestCase):
    def test_a_count_in_the_environment_is_honoured_and_left(self):
        for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
            words = run("large blas.threads host_threads close host_threads", **{variable: 1})
            self.assertEqual(words, ["right", "1", "1", "1"], variable)

    def test_omp_num_threads_holds_back_every_thread(self):
        for build in builds():
            words = run("large blas.threads count_threads", OMP_NUM_THREADS=1, **build)
            self.assertEqual(words, ["right", "1", "1"], build)

    def test_a_count_that_the_host_has_set_is_honoured(self):
        words = run("host_sets_three many_callers blas.threads close host_threads")
        self.assertEqual(words, ["right", "3", "3"])

    def test_the_option_applies_only_to_ndrts_calls(self):
        steps = "many_callers blas.threads host_threads"
        self.assertEqual(run(steps, ND_CPU_THREADS=3, OPENBLAS_NUM_THREADS=1), ["right", "3", "1"])
        self.assertEqual(run("host_sets_three " + steps, ND_CPU_THREADS=1), ["right", "1", "3"])

    def test_fork_during_a_product(self):
        for build in builds():
            self.assertEqual(run("forks", ND_CPU_THREADS=2, **build), ["right"], build)

    def test_a_result_does_not_depend_on_what_runs_beside_it(self):
        for build in builds():
            self.assertEqual(run("same_bits", ND_CPU_THREADS=2, **build), ["right"], build)


class Limits(unittest.TestCase):
    def test_an_answer_or_out_of_memory(self):
        for build in builds():
            if "openblas" not in build.get("ND_CPU_BLAS_LIBRARY", "openblas"):
                continue
            for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
                seen = set()
                for size in (100, 150, 200, 250, 293, 350, 450, 700, 1500):
                    seen.update(run("large", limit=(kind, size * MIB), **build))
                self.assertEqual(seen, {"right", "ND_ERROR_OUT_OF_MEMORY"}, (kind, build))

    def test_many_callers_share_the_buffers_that_fit(self):
        words = run("many_callers", limit=(resource.RLIMIT_AS, 700 * MIB), ND_CPU_THREADS=3)
        self.assertEqual(words, ["right"])

    def test_a_small_stack(self):
        for size in (MIB // 4, MIB, 2 * MIB):
            limit = (resource.RLIMIT_STACK, size)
            words = run("many_callers spectra", limit=limit, ND_CPU_THREADS=2)
            self.assertEqual(words, ["right"] * 2, size)

    def test_no_thread_can_start(self):
        self.assertEqual(run("forbid_threads large count_threads"), ["right", "1"])


if __name__ == "__main__":
    unittest.main()
