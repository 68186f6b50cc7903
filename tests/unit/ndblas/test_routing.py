"""Where libndblas sends calls: by option, after a device's failure, and in a process's odd moments.
The first argument is the built program.c."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass

PROGRAM = sys.argv.pop(1)
PLUG_IN = os.path.join(os.path.dirname(PROGRAM), "libwide_plug_in.so")
REPORT = re.compile(r"(\w+): (\d+) offloaded, (\d+) forwarded")


@dataclass
class Outcome:
    words: list
    report: list  # of (routine, offloaded, forwarded)
    messages: list


def run(steps, **options):
    """Options are named as in the environment, less ND_; None unsets one."""
    options = {"runtime_backend": "sim", "ndblas_threshold": 0, "ndblas_report": 1} | options
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ND_")}
    environment |= {f"ND_{key.upper()}": str(x) for key, x in options.items() if x is not None}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    done = subprocess.run(
        [PROGRAM, *steps.split()], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, (steps, options, done)
    lines = [(line, REPORT.fullmatch(line)) for line in done.stderr.splitlines()]
    return Outcome(
        done.stdout.split(),
        [(found[1], int(found[2]), int(found[3])) for _, found in lines if found],
        [line for line, found in lines if not found],
    )


def clean(count, *report):
    return Outcome(["right"] * count, list(report), [])


class Options(unittest.TestCase):
    def test_a_program_without_calls_prints_nothing(self):
        self.assertEqual(run("", config="/no/such.ini"), clean(0))

    def test_report(self):
        self.assertEqual(run("gemm 8", ndblas_report=None), clean(1))

    def test_threshold(self):
        self.assertEqual(run("gemm 15 gemm 16", ndblas_threshold=16), clean(2, ("dgemm", 1, 1)))
        self.assertEqual(run("gemm 1", runtime_backend="cpu"), clean(1, ("dgemm", 1, 0)))

    def test_the_device_waits_for_start_after(self):
        steps = "gemm 767 device_module 0 syevd 256 device_module 0"
        late = run(steps, ndblas_threshold=None, ndblas_start_after="1h")
        self.assertEqual(late.words, ["right", "unloaded"] * 2)
        self.assertEqual(late.report, [("dgemm", 0, 1), ("dsyevd", 0, 1)])
        at_once = run(steps, ndblas_threshold=None, ndblas_start_after=0)
        self.assertEqual(at_once.words, ["right", "unloaded", "right", "loaded"])
        self.assertEqual(at_once.report, [("dgemm", 0, 1), ("dsyevd", 1, 0)])

    def test_one_call_can_be_worth_the_start(self):
        """The reduction alone takes 1.5 ms at best, however many cores there are."""
        outcome = run("gesdd 384", ndblas_threshold=None, ndblas_start_after="1500us")
        self.assertEqual(outcome, clean(1, ("dgesdd", 1, 0)))

    def test_a_device_is_compared_with_the_cpu(self):
        outcome = run("gemm 768 " * 3, ndblas_threshold=None, ndblas_start_after=0)
        self.assertEqual(outcome, clean(3, ("dgemm", 2, 1)))

    def test_without_a_gpu_all_is_forwarded(self):
        options = {"runtime_backend": "sim, cpu", "sim_device_count": 0, "ndblas_start_after": 0}
        outcome = run("syevd 384 syevd 384", ndblas_threshold=None, **options)
        self.assertEqual(outcome, clean(2, ("dsyevd", 0, 2)))

    def test_a_back_end_that_cannot_start_is_said_once(self):
        outcome = run("gemm 8 gemm 8", sim_device_count=0)
        self.assertEqual((outcome.words, outcome.report), (["right"] * 2, [("dgemm", 0, 2)]))
        self.assertEqual(len(outcome.messages), 1)
        self.assertIn("all calls stay on the CPU", outcome.messages[0])

    def test_a_bad_file_is_said_once(self):
        with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
            print("[ndblas]\ntreshold = 0", file=file, flush=True)
            outcome = run("threads 4 gesv 8", config=file.name)
        self.assertEqual(outcome.words, ["right"] * 2)
        self.assertEqual(len(outcome.messages), 1)
        self.assertRegex(outcome.messages[0], r"ini:2: unknown key 'treshold'.*stay on the CPU")


class Process(unittest.TestCase):
    def test_threads(self):
        for backend in ("sim", "cpu"):
            outcome = run("threads 20", runtime_backend=backend, sim_schedule="random")
            self.assertEqual(outcome, clean(1, ("dgemm", 40, 0), ("dsyevd", 40, 0)))

    def test_another_runtime_keeps_its_calls(self):
        self.assertEqual(run("own_runtime 40"), clean(1))

    def test_a_child_forwards_and_has_its_own_report(self):
        outcome = run("gesv 8 child 8 gesv 8")
        self.assertEqual(outcome, clean(3, ("dgesv", 0, 1), ("dgesv", 2, 0)))

    def test_exit_with_a_thread_at_work(self):
        outcome = run("background 20")
        self.assertEqual((outcome.words, outcome.messages), (["right"] * 2, []))
        ((_, offloaded, forwarded),) = outcome.report
        self.assertTrue(offloaded >= 20 and forwarded >= 1, outcome)

    def test_calls_at_exit_are_forwarded(self):
        self.assertEqual(run("at_exit 0 gesv 8 at_exit 0"), clean(5, ("dgesv", 1, 2)))

    def test_a_call_from_a_constructor(self):
        self.assertEqual(run("", test_solve_before_main=1), clean(1, ("dgesv", 1, 0)))

    def test_errno_floating_point_mode_and_thread_count_are_kept(self):
        for backend in ("sim", "cpu"):
            outcome = run("keeps_state 3", runtime_backend=backend)
            self.assertEqual(outcome, clean(1, ("dpotrf", 1, 0)))

    def wide(self, steps, **options):
        outcome = run(steps, test_wide_plug_in=PLUG_IN, **options)
        self.assertEqual(outcome.words, ["right"] * (len(steps.split()) // 2))
        (message,) = outcome.messages
        self.assertIn("libwide.so takes 64-bit integers", message)
        return outcome.report

    def test_calls_with_64_bit_integers_are_passed_on_whole(self):
        for steps in ("wide_plug_in 0 " * 2, "wide_plug_in 1 " * 2):
            self.assertEqual(self.wide(steps), [("dsyrk", 0, 2), ("dgesv", 0, 2)])
            self.wide(steps, ndblas_threshold=None, ndblas_report=None)

    def test_names_with_a_suffix_take_64_bit_integers(self):
        for threshold, counts in (0, (1, 0)), (None, (0, 1)):
            for steps in "suffixed_plug_in 0", "suffixed_plug_in 1":
                outcome = run(steps, test_wide_plug_in=PLUG_IN, ndblas_threshold=threshold)
                self.assertEqual(outcome, clean(1, ("dsyrk", *counts), ("dgesv", *counts)))

    def test_each_caller_keeps_its_own_library(self):
        for steps in ("gesv 8 wide_plug_in 0 " * 2, "wide_plug_in 0 gesv 8 " * 2):
            self.assertEqual(self.wide(steps), [("dsyrk", 0, 2), ("dgesv", 2, 2)])
            self.wide(steps, ndblas_threshold=None, ndblas_report=None)

    def test_a_caller_keeps_its_library_when_another_becomes_global(self):
        self.wide("gesv 8 wide_plug_in 1 gesv 8", ndblas_threshold=None)

    def test_xerbla_may_jump_out(self):
        outcome = run("jumps 1 gesv 8 jumps 2 gesv 8")
        self.assertEqual(outcome.words, ["lda", "right", "lwork", "right"])
        self.assertEqual(outcome.report, [("dgesv", 2, 0), ("dgeqrf", 0, 2)])


class Failures(unittest.TestCase):
    def lose_device_at_every_point(self, step):
        """Returns how many points there are."""
        last = 1
        while (outcome := run(step, sim_lose_device=last)).messages:
            self.assertIn("the device is lost", outcome.messages[-1])
            self.check(outcome, step, last)
            last += 1
        self.assertEqual(outcome.words, ["right"])
        return last

    def sweep(self, step):
        """Every fault at every point."""
        last = self.lose_device_at_every_point(step)
        for fault in ("fail_copy", "fail_launch", "fail_event", "fail_allocation"):
            for number in range(1, last + 1):
                self.check(run(step, **{f"sim_{fault}": number}), step, fault, number)

    def check(self, outcome, *case):
        ((_, offloaded, _),) = outcome.report
        self.assertEqual(outcome.words, ["right"], (case, outcome))
        self.assertEqual("on the CPU" in " ".join(outcome.messages), not offloaded, (case, outcome))

    def test_a_small_result_is_never_lost(self):
        for step in ("gemm 9", "gesv 9", "posv_lower 9", "syevd 9", "gesdd 9"):
            self.sweep(step)

    def test_a_result_that_overwrites_no_input_is_never_lost(self):
        self.sweep("wide_product 300")

    def test_an_input_that_is_half_overwritten_is_put_back(self):
        for step in ("gesv 363", "posv_upper 257"):
            self.sweep(step)
        for step in ("posv_lower 600", "syevd 363"):
            self.lose_device_at_every_point(step)

    def test_panels_of_a_product_are_ordered_and_put_back_together(self):
        for seed in range(1, 4):
            outcome = run("wide_update 2100", sim_schedule="random", sim_seed=seed)
            self.assertEqual(outcome, clean(1, ("dgemm", 1, 0)))
        self.lose_device_at_every_point("wide_update 1300")

    def test_after_a_loss_all_is_forwarded(self):
        outcome = run("gemm 8 " * 3, sim_lose_device=1)
        self.assertEqual((outcome.words, outcome.report), (["right"] * 3, [("dgemm", 0, 3)]))
        self.assertEqual(len(outcome.messages), 2)

    def test_what_does_not_fit_is_done_on_the_cpu(self):
        outcome = run("gesv 400 gesv 50", memory_device_limit="1MiB")
        self.assertEqual((outcome.words, outcome.report), (["right"] * 2, [("dgesv", 1, 1)]))
        self.assertRegex("".join(outcome.messages), "dgesv is done on the CPU: .*out of memory")

    def test_a_product_need_not_hold_all_its_panels(self):
        limits = {"memory_device_limit": "16MiB", "memory_host_limit": "4MiB"}
        self.assertEqual(run("deep_product 8192", **limits), clean(1, ("dgemm", 1, 0)))

    def test_warnings_are_bounded_and_follow_the_log_level(self):
        options = {"memory_device_limit": "64KiB"}
        self.assertEqual(len(run("gemm 100 " * 25, **options).messages), 20)
        self.assertEqual(run("gemm 100", runtime_log_level="error", **options).messages, [])


if __name__ == "__main__":
    unittest.main()
