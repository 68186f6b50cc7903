"""Runs a program with and without libndblas.so, and reads the report. The first argument of a test
that imports this is the back end."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ["ND_TEST_BUILD"])
NDBLAS = BUILD / "libndblas.so"
BACKEND = sys.argv.pop(1)
REPORT_LINE = re.compile(r"(\w+): (\d+) offloaded, (\d+) forwarded")

REAL_LEVEL3 = ["gemm", "symm", "syrk", "syr2k", "trmm", "trsm"]
SOLVERS = ["getrf", "getrs", "gesv", "potrf", "potrs", "posv", "getri", "potri", "trtrs"]
IN_COMPLEX = {
    "orgqr": "ungqr",
    "ormqr": "unmqr",
    "syevd": "heevd",
    "syevr": "heevr",
    "sygvd": "hegvd",
}


class Calls(NamedTuple):
    offloaded: int
    forwarded: int


def level3(letter):
    return REAL_LEVEL3 + (["hemm", "herk", "her2k"] if letter in "cz" else [])


def typed(letter, routines):
    """The full names of routines, which are given by their real ones."""
    renamed = IN_COMPLEX if letter in "cz" else {}
    return [letter + renamed.get(routine, routine) for routine in routines]


def in_types(letters, routines):
    return [name for letter in letters for name in typed(letter, routines)]


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(77)


def run(command, settings=None, **options):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ND_")}
    # A preloaded library comes before ASan's own, which is harmless unless it replaces malloc.
    asan = inherited.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    environment = inherited | {"OPENBLAS_NUM_THREADS": "1", "ASAN_OPTIONS": asan} | (settings or {})
    return subprocess.run(
        command,
        env={name: str(value) for name, value in environment.items() if value is not None},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        **options,
    )


def offloading(**changes):
    """The environment that sends every call through ndrt. None leaves a variable out."""
    return {
        "LD_PRELOAD": NDBLAS,
        "ND_RUNTIME_BACKEND": BACKEND,
        "ND_NDBLAS_THRESHOLD": 0,
        "ND_NDBLAS_REPORT": "true",
    } | changes


def read_report(stderr):
    """The calls of each routine, and the lines that are no part of the report."""
    report, others = {}, []
    for line in stderr.splitlines():
        if match := REPORT_LINE.fullmatch(line):
            report[match[1]] = Calls(int(match[2]), int(match[3]))
        else:
            others.append(line)
    return report, others


class Case(unittest.TestCase):
    maxDiff = None

    def succeed(self, command, settings=None, **options):
        done = run(command, settings, **options)
        self.assertEqual(done.returncode, 0, done.stdout[-4000:] + done.stderr[-4000:])
        return done

    def assert_offloaded(self, stderr, routines, expected_lines=()):
        """A call that fell back to the CPU is logged, as is a race on sim: neither may pass."""
        report, others = read_report(stderr)
        self.assertEqual([line for line in others if line not in expected_lines][:20], [])
        missed = [name for name in routines if not report.get(name, Calls(0, 0)).offloaded]
        self.assertEqual(missed, [], f"never offloaded\n{stderr}")
        return report


def main():
    probe = run([BUILD / "ndprobe", "--set", f"runtime.backend={BACKEND}"])
    if probe.returncode != 0:
        if BACKEND != "cuda" or "ND_TEST_REQUIRE_GPU" in os.environ:
            sys.exit(probe.stderr)
        skip_all(probe.stderr.strip())
    result = unittest.main(verbosity=2, exit=False).result
    sys.exit(
        1 if not result.wasSuccessful() else 77 if len(result.skipped) == result.testsRun else 0
    )
