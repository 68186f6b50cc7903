"""test_ndbench.py NDBENCH FALL_BACK: the command lines and reports of ndbench and peers.py."""

import importlib.util
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

NDBENCH, FALL_BACK = sys.argv.pop(1), os.path.abspath(sys.argv.pop(1))
ROOT = Path(__file__).resolve().parents[3]
PEERS = ROOT / "tools/ndbench/peers.py"
ON_CPU = ("-c", ROOT / "config/cpu.ini")
IS_SANITIZED = os.environ.get("ND_TEST_SANITIZE", "none") != "none"

sys.path.insert(0, str(PEERS.parent))
peers, peer_grid, peer_openblas = map(
    importlib.import_module, ("peers", "peer_grid", "peer_openblas")
)
FLAGS = set(Path("/proc/cpuinfo").read_text().split())
SUITABLE_KERNELS = "SkylakeX" if "avx512bw" in FLAGS else "Haswell" if "avx2" in FLAGS else None


class ToolTest(unittest.TestCase):
    command = (NDBENCH,)

    def run_tool(self, *arguments, code=0, **variables):
        ignored = ("ND_", "OPENBLAS_CORETYPE")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(ignored)}
        done = subprocess.run(
            [*self.command, *arguments],
            capture_output=True,
            text=True,
            check=False,
            env=environment | variables,
        )
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        self.stderr = done.stderr
        return done.stdout

    def lines(self, *arguments, code=0, **variables):
        output = self.run_tool("--json", *arguments, code=code, **variables)
        return {line["case"]: line for line in map(json.loads, output.splitlines())}


class Ndbench(ToolTest):
    def test_help_and_version(self):
        text = self.run_tool("--help")
        for option in ("--json", "--list", "--quick", "--set", "-c", "CASE"):
            self.assertIn(option, text)
        self.assertRegex(self.run_tool("--version"), r"^ndbench \d+\.\d+\.\d+\n$")

    def test_wrong_calls_run_nothing(self):
        for arguments, cause in (
            (["--jsno"], "--jsno"),
            (["cpu-linalg", "linalg"], "'linalg'"),
            (["--seconds", "0"], "'0'"),
            (["--seconds", "0,5"], "'0,5'"),
            (["-c", "absent.ini"], "absent.ini"),
            (["--set", "cache.host_mux=1GiB"], "host_mux"),
        ):
            with self.subTest(arguments):
                self.assertEqual(self.run_tool(*arguments, code=2), "")
                self.assertIn(cause, self.stderr)

    def test_a_prefix_selects_each_case_once(self):
        listed = self.run_tool("--list", "cpu-linalg/s", "cpu-l", "alloc-tra")
        names = [line.split()[0] for line in listed.splitlines()]
        self.assertEqual(names, ["alloc-trace", "cpu-linalg/gemm", "cpu-linalg/solve"])
        self.assertEqual(self.lines("--list")["cpu-linalg/gemm"]["target"], 0.95)

    def test_a_quick_run_measures_cpu_cases_and_skips_gpu_cases(self):
        on_cpu = [
            "alloc-trace",
            "cpu-chain",
            "cpu-reduce/sum-tall-1",
            "cpu-linalg/gemm",
            "cpu-linalg/solve",
            "cpu-kalman/f64",
            "cpu-batched/solve-3-f32",
            "cpu-threads/solve",
            *(name for name in self.lines("--list", "cpu-single") if name.endswith("-256")),
        ]
        on_gpu = [
            name
            for name in self.lines("--list")
            if not name.startswith(("cpu-", "alloc-trace", "dropin"))
        ]
        lines = self.lines("--quick", *ON_CPU, *on_cpu, *on_gpu)
        self.assertEqual(set(lines), {*on_cpu, *on_gpu})
        for name in on_cpu:
            line = lines.pop(name)
            self.assertEqual((line["status"], line["backend"]), ("ok", "cpu"))
            self.assertIsInstance(line["baseline"], str)
            self.assertLessEqual({"spread", "baseline_spread"}, set(line))
            self.assertNotIn("target", line)
            ratio = line["baseline_seconds"] / line["seconds"]
            self.assertAlmostEqual(line["ratio"] / ratio, 1, places=4)
        for line in lines.values():
            self.assertEqual(line["status"], "skipped")
            self.assertNotIn("ratio", line)

    def test_only_skipped_cases_are_no_success(self):
        if "gemm-small" not in self.lines("--list"):
            self.skipTest("built without CUDA")
        self.assertIn("skipped", self.run_tool("gemm-small", *ON_CPU, code=1))

    def test_a_failure_does_not_stop_the_next_case(self):
        tight = ("--set", "memory.host_limit=64MiB")
        cases = ("alloc-trace", "cpu-linalg/solve")
        table = self.run_tool("--quick", *ON_CPU, *tight, *cases, code=1)
        self.assertRegex(table, r"^case +ndrt +spread +baseline +spread +ratio +target\n")
        self.assertRegex(table, r"\nalloc-trace +failed: .*limit")
        self.assertRegex(table, r"\ncpu-linalg/solve( +[\d.]+ [mun]?s +[\d.]+%){2} +[\d.]+\n")
        self.assertIn("ndbench: alloc-trace: ", self.stderr)

    def test_the_peers_replay_the_same_trace(self):
        line = self.lines("--quick", *ON_CPU, "alloc-trace")["alloc-trace"]
        trace = peers.Trace(line["size"])
        self.assertEqual(line["peak_live_bytes"], trace.peak_live)
        self.assertGreaterEqual(line["peak_reserved_bytes"], trace.peak_live)
        self.assertGreater(line["driver_calls"], 0)
        self.assertTrue(256 <= min(trace.sizes) < 300 and 2**27 < max(trace.sizes) <= 2**28)

    def test_openblas_is_moved_to_kernels_that_suit(self):
        if IS_SANITIZED or not SUITABLE_KERNELS:
            self.skipTest("this needs AVX2, and a program that takes a preloaded library")

        def kernels(**variables):
            lines = self.lines("--quick", "cpu-single/solve-256", LD_PRELOAD=FALL_BACK, **variables)
            line = lines["cpu-single/solve-256"]
            return line["blas_kernels"], line["same_library"]

        if kernels(OPENBLAS_CORETYPE="Nehalem")[0] != "Nehalem":
            self.skipTest("this OpenBLAS has only one set of kernels")
        self.assertEqual(kernels(), (SUITABLE_KERNELS, 1))


class Grid(ToolTest):
    def test_the_peers_have_the_same_cells(self):
        for grid, count in (("grid", 382), ("cpu-grid", 144)):
            names = list(self.lines("--list", grid))
            self.assertEqual(names, [cell.name for cell in peer_grid.CELLS if cell.grid == grid])
            self.assertEqual(len(names), count)
        self.assertEqual([name for name in self.lines("--list") if "grid" in name], [])

    def test_every_operation_and_dtype_is_checked(self):
        names = [n for n in self.lines("--list", "grid") if "/3x" in n or n.endswith("/64x1")]
        lines = self.lines("--quick", "--no-baseline", *ON_CPU, *names)
        self.assertEqual(len(lines), 10 * 3 * 2)
        for line in lines.values():
            self.assertTrue(0 < line["error"] <= 30 and line["seconds"] > 0, line)
            self.assertFalse({"baseline", "baseline_seconds", "ratio"} & set(line))

    def test_the_vendor_is_the_baseline(self):
        name = "cpu-grid/solve/f32/small/3x16384"
        line = self.lines("--seconds", "1e-9", name)[name]
        self.assertEqual((line["size"], line["batch"], line["samples"]), (3, 16384, 1))
        self.assertAlmostEqual(line["ratio"] * line["seconds"] / line["baseline_seconds"], 1, 4)

    def test_a_failing_cell_does_not_end_the_run(self):
        names = ["grid/inv/f64/single/4096x1", "grid/qr/f64/single/64x1"]
        lines = self.lines("--quick", *ON_CPU, "--set", "memory.host_limit=4MiB", *names, code=1)
        self.assertEqual([lines[name]["status"] for name in names], ["failed", "ok"])


class Peers(ToolTest):
    command = (sys.executable, PEERS)

    def test_selection(self):
        listed = self.lines("--list", "gemm-l", "--peer", "jax", "upload")
        self.assertEqual(list(listed), [f"gemm-large/{t}" for t in ("f32", "f64", "bf16")])
        self.assertEqual(self.run_tool("linalg", code=2), "")

    def test_an_absent_library_is_skipped(self):
        self.command = (sys.executable, "-E", "-S", PEERS)
        lines = self.lines("gemm-small", "--peer", "torch", code=1)
        self.assertEqual(lines["gemm-small"]["status"], "skipped")

    def test_numpy_is_timed(self):
        try:
            __import__("numpy")
        except ImportError:
            self.skipTest("NumPy is absent")
        line = self.lines("--quick", "cpu-linalg/solve")["cpu-linalg/solve"]
        self.assertEqual((line["peer"], line["status"], line["size"]), ("numpy", "ok", 512))
        self.assertGreater(line["seconds"], 0)

    def test_the_cpu_grid_is_timed(self):
        present = {"numpy": "numpy", "torch-cpu": "torch", "jax-cpu": "jax"}
        present = [peer for peer, module in present.items() if importlib.util.find_spec(module)]
        if IS_SANITIZED or not present:
            self.skipTest("this needs a peer, and one build is enough")
        names = [
            c.name for c in peer_grid.CELLS if c[0] == "cpu-grid" and c[2:5] == ("c64", "small", 3)
        ]
        output = self.run_tool("--json", "--quick", *(f"--peer={peer}" for peer in present), *names)
        lines = [json.loads(line) for line in output.splitlines()]
        self.assertEqual(len(lines), 8 * len(present))
        for line in lines:
            is_absent = "lstsq" in line["case"] and line["peer"] != "torch-cpu"
            self.assertEqual(line["status"], "skipped" if is_absent else "ok", line)

    def test_only_a_long_share_is_scaled(self):
        """The clock is a counter, which each call advances by the time for its matrices."""
        peer = mock.Mock(upload=lambda x: x)
        for seconds_a_matrix, share in ((1e-3, 1 / 8), (1e-5, 1)):
            clock = [0.0]

            def call(batch, clock=clock, each=seconds_a_matrix):
                clock[0] += each * batch

            calls = [peer_grid.Call(call, (64,), 1 / 8), peer_grid.Call(call, (512,))]
            with mock.patch("time.perf_counter", lambda clock=clock: clock[0]):
                line = peer_grid.measure(mock.Mock(**{"result.return_value": calls}), 0.05, peer)
            self.assertEqual(line["share"], share)
            self.assertAlmostEqual(line["seconds"], 512 * seconds_a_matrix)

    def test_which_kernels_suit(self):
        avx2, avx512 = {"avx", "avx2", "fma"}, {"avx", "avx2", "fma", "avx512vl", "avx512bw"}
        for in_use, flags, better in (
            ({"Prescott"}, avx2, "Haswell"),
            ({"Haswell", "SkylakeX"}, avx512, "SkylakeX"),
            ({"Zen"}, avx2, None),
            ({"SapphireRapids"}, avx512, None),
            ({"NEOVERSEN1"}, {"asimd"}, None),
            (set(), avx512, None),
        ):
            self.assertEqual(peer_openblas.better_kernels(in_use, flags), better, in_use)

    def test_numpy_is_moved_to_kernels_that_suit(self):
        with mock.patch.dict(os.environ, OPENBLAS_CORETYPE="Nehalem"):
            if IS_SANITIZED or not SUITABLE_KERNELS or peer_openblas.choose_kernels() != "Nehalem":
                self.skipTest("this needs AVX2 and NumPy's own OpenBLAS, and one build is enough")
            peer_openblas.choose_kernels.cache_clear()
            del os.environ["OPENBLAS_CORETYPE"]
            answers = iter([lambda: {"Prescott"}, peer_openblas.kernels_in_use])
            with mock.patch.object(peer_openblas, "kernels_in_use", lambda: next(answers)()):
                self.assertEqual(peer_openblas.choose_kernels(), SUITABLE_KERNELS)


if __name__ == "__main__":
    unittest.main()
