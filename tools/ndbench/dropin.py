#!/usr/bin/env python3
"""Times pip's NumPy and SciPy under `python -m ndrt.blas`, and then alone.

Each side is a process of its own, with the settings of the environment. A time covers the whole
Python call: NumPy's own copies, the transfers and the result's fresh memory. ndblas's time is the
median of three calls after a first one, which is reported apart. The baseline is timed once.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import peer_openblas
import scipy.linalg

Matrix = npt.NDArray[np.float64]
TARGET, TOLERANCE = 5, 1e-12


class Problem(NamedTuple):
    call: Callable[[], Any]
    error: Callable[[Any], float]  # of a result, from products with vectors, which stay on the CPU


def miss(actual: Matrix, expected: Matrix, scale: float) -> float:
    return float(np.linalg.norm(actual - expected)) / scale


def length(x: Matrix) -> float:
    return float(np.linalg.norm(x))


def matmul(a: Matrix) -> Problem:
    b, x = a[::-1].copy(), a[0]
    expected = a @ (b @ x)
    return Problem(lambda: a @ b, lambda c: miss(c @ x, expected, length(expected)))


def solve(a: Matrix, columns: int) -> Problem:
    b = np.random.default_rng(1).random((len(a), columns))
    sides = b[:, 0] if columns == 1 else b

    def error(solutions: Matrix) -> float:
        x = solutions.reshape(b.shape).sum(axis=1)
        return miss(a @ x, b.sum(axis=1), length(a) * length(x))

    return Problem(lambda: np.linalg.solve(a, sides), error)


def eigh(a: Matrix) -> Problem:
    x = a[0]

    def error(result: tuple[Matrix, Matrix]) -> float:
        w, v = result
        image = scipy.linalg.blas.dsymv(1, a.T, v @ x)  # of the lower triangle, as in eigh
        residual = miss(image, v @ (w * x), float(np.abs(w).max()) * length(x))
        # The default driver's vectors are orthogonal only to about n roundings.
        return max(residual, miss(v.T @ (v @ x), x, length(x)) / len(x) ** 0.5)

    return Problem(lambda: scipy.linalg.eigh(a), error)


class Case(NamedTuple):
    baseline: str
    routine: str
    prepare: Callable[[Matrix], Problem]


CASES = {
    "pip/matmul": Case("NumPy a @ b", "dgemm", matmul),
    "pip/solve": Case("numpy.linalg.solve", "dgesv", lambda a: solve(a, 1)),
    "pip/solve-128": Case("numpy.linalg.solve", "dgesv", lambda a: solve(a, 128)),
    "pip/eigh": Case("scipy.linalg.eigh", "dsyevr", eigh),
}


def time_cases(names: list[str], size: int, calls: int, pause: float) -> None:
    """One side. It prints the times and the worst error of each case."""
    a = np.random.default_rng(0).random((size, size))
    a -= 0.5
    for name in names:
        problem, seconds, errors = CASES[name].prepare(a), [], []
        for _ in range(calls):
            time.sleep(pause)
            began = time.perf_counter()
            result = problem.call()
            seconds.append(time.perf_counter() - began)
            errors.append(problem.error(result))
            del result
        print(json.dumps({"seconds": seconds, "error": float(np.max(errors))}))


def run_side(launcher: list[str], calls: int) -> tuple[list[Any], str]:
    command = [sys.executable, *launcher, __file__, f"--calls={calls}", *sys.argv[1:]]
    environment = os.environ | {"ND_NDBLAS_REPORT": "true"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def summarise(name: str, size: int, ours: Any, theirs: Any, report: str) -> dict[str, Any]:
    counted = re.search(rf"^{CASES[name].routine}: (\d+) offloaded", report, re.MULTILINE)
    line = {
        "case": name,
        "status": "ok",
        "size": size,
        "seconds": statistics.median(ours["seconds"][1:]),
        "first_seconds": ours["seconds"][0],
        "samples": ours["seconds"][1:],
        "error": ours["error"],
        "offloaded": int(counted[1]) if counted else 0,  # by all cases of that routine
        "cores": len(os.sched_getaffinity(0)),
        "versions": f"NumPy {np.__version__}, SciPy {scipy.__version__}",
    }
    if theirs:
        (seconds,) = theirs["seconds"]
        line |= {"baseline": CASES[name].baseline, "baseline_seconds": seconds}
        line |= {"ratio": seconds / line["seconds"], "target": TARGET}
    if not all(side["error"] <= TOLERANCE for side in (ours, theirs) if side):
        line |= {"status": "failed", "reason": "a result is wrong"}
    elif not line["offloaded"]:
        line |= {"status": "failed", "reason": "no call was offloaded"}
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each case")
    parser.add_argument("--size", type=int, default=8192, help="the order of the matrices")
    parser.add_argument("--no-baseline", action="store_true", help="time only ndblas")
    parser.add_argument(
        "--pause",
        type=float,
        default=0.15,
        help="seconds before each call, in which OpenBLAS's threads stop spinning",
    )
    parser.add_argument("--calls", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    names = options.cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    if options.calls:
        time_cases(names, options.size, options.calls, options.pause)
        return

    kernels = peer_openblas.choose_kernels()  # for the two sides, which inherit the choice
    ours, report = run_side(["-m", "ndrt.blas"], 4)
    print(report, end="", file=sys.stderr)
    theirs = [None] * len(names) if options.no_baseline else run_side([], 1)[0]
    lines = [
        summarise(name, options.size, our_side, their_side, report) | {"blas_kernels": kernels}
        for name, our_side, their_side in zip(names, ours, theirs, strict=True)
    ]
    for line in lines:
        ratio = f", {line['ratio']:.3g} times as fast" if "ratio" in line else ""
        text = f"{line['case']}: {line['seconds']:.3g} s{ratio}; {line.get('reason', 'ok')}"
        print(json.dumps(line) if options.json else text)
    sys.exit(any(line["status"] != "ok" for line in lines))


if __name__ == "__main__":
    main()
