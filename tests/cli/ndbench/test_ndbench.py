"""test_ndbench.py NDBENCH: the command lines and reports of ndbench and peers.py."""

import json
import os
import runpy
import subprocess
import sys
import unittest
from pathlib import Path

NDBENCH = sys.argv.pop(1)
ROOT = Path(__file__).resolve().parents[3]
PEERS = ROOT / "tools/ndbench/peers.py"
ON_CPU = ("-c", ROOT / "config/cpu.ini")


class ToolTest(unittest.TestCase):
    command = (NDBENCH,)

    def run_tool(self, *arguments, code=0):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ND_")}
        done = subprocess.run(
            [*self.command, *arguments],
            capture_output=True,
            text=True,
            check=False,
            env=environment,
        )
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        self.stderr = done.stderr
        return done.stdout

    def lines(self, *arguments, code=0):
        output = self.run_tool("--json", *arguments, code=code)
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
        trace = runpy.run_path(str(PEERS))["Trace"](line["size"])
        self.assertEqual(line["peak_live_bytes"], trace.peak_live)
        self.assertGreaterEqual(line["peak_reserved_bytes"], trace.peak_live)
        self.assertGreater(line["driver_calls"], 0)
        self.assertTrue(256 <= min(trace.sizes) < 300 and 2**27 < max(trace.sizes) <= 2**28)


class Peers(ToolTest):
    command = (sys.executable, PEERS)

    def test_selection(self):
        listed = self.lines("--list", "gemm-l", "--peer", "jax", "upload")
        self.assertEqual(list(listed), [f"gemm-large/{t}" for t in ("f32", "f64", "bf16")])
        self.assertEqual(self.run_tool("linalg", code=2), "")

    def test_an_absent_library_is_skipped(self):
        self.command = (sys.executable, "-I", "-S", PEERS)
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


if __name__ == "__main__":
    unittest.main()
