"""The system's ScaLAPACK over ndblas, on four ranks."""

import json
import re
from pathlib import Path

from example_case import PROGRAMS, report_of
from ndrun_case import BACKEND, BUILD, SOURCE, Case, run, skip_all
from test_mpi import main_with_mpi, mpirun

PROGRAM = Path(PROGRAMS.name, "scalapack")
RANKS = 4


def build():
    is_mpich = "HYDRA" in run("mpirun", "--version").stdout
    for library in "scalapack-" + ("mpich" if is_mpich else "openmpi"), "scalapack":
        source = SOURCE / "docs/examples/scalapack.c"
        result = run("mpicc", "-O2", source, f"-l{library}", "-o", PROGRAM)
        if f"-l{library}" not in result.stderr:  # which the linker names if it cannot find it
            assert result.returncode == 0, result.stderr
            return
    skip_all("there is no ScaLAPACK for this MPI; tools/check installs it")


class Scalapack(Case):
    def solve(self, order, block, **settings):
        """What each rank wrote to stderr, in the order of the ranks."""
        settings |= {"ND_SIM_DEVICE_COUNT": str(RANKS), "ND_NDBLAS_REPORT": "true"}
        script = 'LD_PRELOAD=$0 exec "$@" 2> "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}.log"'
        command = "sh", "-c", script, BUILD / "libndblas.so", PROGRAM, order, block
        result = mpirun(RANKS, *command, env=settings)
        logs = [path.read_text() for path in sorted(Path().glob("*.log"))]
        self.assertEqual((result.returncode, len(logs)), (0, RANKS), [result, logs])
        report = report_of(result.stdout)
        for name in "LU", "Cholesky":
            residual = re.match(r"passed, info 0, scaled residual (\S+),", report[name])[1]
            self.assertTrue(0 < float(residual) < 0.1, report)
        return logs

    def offloaded(self, log):
        counts = re.findall(r"^(\w+): (\d+) offloaded", log, re.MULTILINE)
        self.assertIn("dgemm", dict(counts), log)
        return {name for name, count in counts if int(count)}

    def test_each_rank_offloads_to_its_own_device(self):
        probe = run(BUILD / "ndprobe", "--json", env={"ND_SIM_DEVICE_COUNT": str(RANKS)})
        present = json.loads(self.succeeded(probe))[f"{BACKEND}.availableDevices"]
        logs = self.solve(700, 64, ND_NDBLAS_THRESHOLD="64", ND_RUNTIME_LOG_LEVEL="info")
        for rank, log in enumerate(logs):
            # Cholesky's diagonal blocks lie on the diagonal of the grid of ranks.
            wanted = {"dgemm", "dtrsm"} | ({"dsyrk"} if rank in (0, 3) else set())
            self.assertLessEqual(wanted, self.offloaded(log), log)
            self.assertRegex(log, rf"local rank {rank} \(\w+\) \w+ device {rank % present},")
            self.assertNotIn("on the CPU", log)

    def test_small_blocks_stay_on_the_cpu_by_default(self):
        for log in self.solve(700, 64, ND_NDBLAS_START_AFTER="0s"):
            self.assertEqual(self.offloaded(log), set())


if __name__ == "__main__":
    main_with_mpi(build)
