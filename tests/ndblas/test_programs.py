"""test_programs.py BACKEND: the distribution's NumPy and Octave, unchanged. Each runs a script that
checks its own results, with loops that use no BLAS."""

import shutil
from pathlib import Path

import launch

HERE = Path(__file__).parent
# Any other Python is likely to have a wheel of NumPy, which test_wheels.py tries.
SYSTEM_PYTHON = ["/usr/bin/python3", "-I"]


class Programs(launch.Case):
    def check(self, command, routines):
        alone = self.succeed(command)
        ours = self.succeed(command, launch.offloading())
        self.assertEqual((alone.stdout, ours.stdout), ("right\n", "right\n"))
        self.assert_offloaded(ours.stderr, routines, alone.stderr.splitlines())

    def test_numpy(self):
        where = [*SYSTEM_PYTHON, "-c", "import numpy; print(numpy.__file__)"]
        if not shutil.which(where[0]) or not launch.run(where).stdout.startswith("/usr/lib"):
            self.skipTest("the distribution's NumPy is absent: install python3-numpy")
        # numpy.linalg computes in double precision whatever it is given.
        factors = ["getrf", "gesv", "potrf", "geqrf", "orgqr", "syevd", "gesdd", "gelsd"]
        self.check(
            [*SYSTEM_PYTHON, HERE / "in_numpy.py"],
            launch.in_types("sdcz", ["gemm", "syrk"]) + launch.in_types("dz", factors),
        )

    def test_octave(self):
        if not shutil.which("octave-cli"):
            self.skipTest("Octave is absent: install octave")
        routines = ["gemm", "getrf", "getrs", "potrf", "potrs", "geqrf", "orgqr", "gesvd", "gesdd"]
        self.check(
            ["octave-cli", "--no-init-file", "--no-history", HERE / "in_octave.m"],
            [*launch.in_types("sdcz", routines), "ssyrk", "dsyrk", "cherk", "zherk"],
        )


if __name__ == "__main__":
    launch.main()
