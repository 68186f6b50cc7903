#!/usr/bin/env python3
"""Runs the service example on random problems, and prints its figures as JSON lines."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy

CLIENTS, REQUESTS, ROWS, COLUMNS = 64, 20000, 32, 4


def measure(program: Path, folder: Path, backend: str) -> dict[str, object]:
    """The second run counts: the first fills the kernel cache."""
    command = [str(program), f"{folder}/a.npy", f"{folder}/b.npy", str(CLIENTS), f"{folder}/x.npy"]
    environment = {**os.environ, "ND_RUNTIME_BACKEND": backend}
    for _ in range(2):
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            return {"status": "failed", "reason": done.stderr.strip()}
    printed = dict(line.split(": ") for line in done.stdout.splitlines())
    return {
        "status": "ok",
        "per_second": float(printed["throughput"].split()[0]),
        "seconds": float(printed["p50 latency"].split()[0]) * 1e-6,
        "p99_seconds": float(printed["p99 latency"].split()[0]) * 1e-6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="docs/examples/service in a build tree")
    parser.add_argument("backends", nargs="+", metavar="BACKEND")
    options = parser.parse_args()
    random = numpy.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        numpy.save(folder / "a.npy", random.standard_normal((REQUESTS, ROWS, COLUMNS)))
        numpy.save(folder / "b.npy", random.standard_normal((REQUESTS, ROWS)))
        for backend in options.backends:
            line = {"case": f"service/{backend}", **measure(options.program, folder, backend)}
            print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
