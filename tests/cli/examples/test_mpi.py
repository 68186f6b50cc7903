"""The local rank, and least squares over ranks, under the mpirun that is on the PATH."""

import json
import os
import shutil
from pathlib import Path

from example_case import Example, built
from ndrun_case import BACKEND, BUILD, DATA, main, needs_data, np, read_matrix_market, run, skip_all

# Shared memory and loopback only, for any user and any number of cores. Each MPI ignores the rest.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm_rsh_agent": "false",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "PRTE_MCA_prte_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "HWLOC_COMPONENTS": "-gl",
    "HYDRA_LAUNCHER": "fork",
    "HYDRA_IFACE": "lo",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "ND_CUDA_LOCAL_RANK": "auto",
    "ND_SIM_LOCAL_RANK": "auto",
    "ND_CPU_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def mpirun(ranks, *command, env=None):
    return run("mpirun", "-n", ranks, *command, env=SETTINGS | (env or {}), timeout=120)


class Mpi(Example):
    def start(self, *arguments, ranks=2):
        return mpirun(ranks, built("mpi_lstsq", "mpicc"), *arguments)

    def check(self, a, b, tolerance, *arguments, ranks):
        x, report = self.answer(*arguments, ranks=ranks)
        want, _, rank, _ = np.linalg.lstsq(a, b)
        self.assert_close(x, want, tolerance)
        counts = [int(report[key]) for key in ("processes", "rows", "rank of A")]
        self.assertEqual(counts, [ranks, len(a), rank])
        residual = np.linalg.norm(b - a @ want)
        self.assertAlmostEqual(float(report["residual"]), residual, delta=1e-10 * np.linalg.norm(b))
        return x

    def test_each_rank_has_its_device_though_slurm_gave_them_one_number(self):
        backend = "cuda" if BACKEND == "cuda" else "sim"
        probe = 'exec "$0" --json > "$$.json"'
        variables = {"SLURM_LOCALID": "0", "ND_RUNTIME_BACKEND": backend}
        self.succeeded(mpirun(3, "sh", "-c", probe, BUILD / "ndprobe", env=variables))
        found = [json.loads(path.read_text()) for path in Path().glob("*.json")]
        self.assertEqual([one[f"{backend}.availableDevices"] for one in found], [1, 1, 1])
        alone = self.succeeded(run(BUILD / "ndprobe", "--json", env=variables))
        present = json.loads(alone)[f"{backend}.availableDevices"]
        chosen = sorted((one["localRank"]["rank"], one["localRank"]["device"]) for one in found)
        self.assertEqual(chosen, [(rank, rank % present) for rank in range(3)])

    @needs_data
    def test_two_ranks_agree_with_one_on_a_real_problem(self):
        paths = DATA / "mtx/well1033.mtx", DATA / "mtx/well1033_b.mtx"
        a, b = map(read_matrix_market, paths)
        one, two = (self.check(a, b.ravel(), 1e-11, *paths, ranks=ranks) for ranks in (1, 2))
        self.assert_close(two, one, 1e-12)

    def test_a_problem_that_the_normal_equations_lose_in_uneven_blocks(self):
        a = np.vander(np.linspace(0, 1, 60), 13)
        b = a.sum(1)
        self.assertGreater(np.linalg.cond(a), 1e8)
        blocks = [part for pair in zip(*(np.split(x, [2, 2, 50]) for x in (a, b))) for part in pair]
        for ranks in 3, 4:
            self.check(a, b, 1e-6, *blocks, ranks=ranks)

    def test_more_ranks_than_rows_and_deficient_rank(self):
        a, b = self.rng.normal(size=(3, 4)), self.rng.normal(size=3)
        a[2] = a[0]
        self.check(a, b, 1e-12, a, b, ranks=5)

    def test_a_failure_on_one_rank_ends_them_all(self):
        a, b = np.eye(4), np.ones(4)
        self.assert_refused("usage", a)
        self.assert_refused("absent.npy: cannot open", a, b, "absent.npy", b)
        self.assert_refused("rank 0: its rows have a NaN", a, np.array([np.nan, 1, 1, 1]))
        self.assert_refused("rank 1: B must have one number for each row", a, b, a, b[1:])
        self.assert_refused("rank 0: concatenate: shapes", a, b, a[:, 1:], b)
        self.assert_refused("rank 0: A has no rows", a[:0], b[:0])


def main_with_mpi(prepare=lambda: None):
    if not (shutil.which("mpirun") and shutil.which("mpicc")):
        skip_all("there is no mpirun or no mpicc; tools/check installs Open MPI")
    for name in [name for name in os.environ if name.startswith(("SLURM_", "PBS_"))]:
        del os.environ[name]  # or mpirun would reach for the allocation's other machines
    prepare()
    main()


if __name__ == "__main__":
    main_with_mpi()
