#!/usr/bin/env python3
"""Measures the raw figures of docs/performance.md, and writes FOLDER/PART.jsonl for each part.

The parts are listed most important first. A command that runs out of time is stopped, and what it
has measured is kept, as it is after Ctrl-C or SIGTERM. Time that a command leaves unused goes to
the next one.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import machine
import selection

ROOT = Path(__file__).resolve().parents[2]
CASE_SECONDS = "0.15"
INTERRUPTED = "was interrupted"


class Command(NamedTuple):
    seconds: float  # with what earlier commands leave, enough on an H100 with 16 cores
    words: list[str | Path]


def parts(build: Path) -> dict[str, list[Command]]:
    def ndbench(seconds: float, backend: str, *words: str) -> Command:
        chosen = ["--set", f"runtime.backend={backend}"]
        return Command(seconds, [build / "ndbench", "--json", *chosen, *words])

    def script(seconds: float, path: str, *words: str | Path) -> Command:
        return Command(seconds, [sys.executable, ROOT / path, *words])

    def peers(limits: dict[str, float], *words: str) -> list[Command]:
        return [
            script(seconds, "tools/ndbench/peers.py", "--json", "--peer", name, *words)
            for name, seconds in limits.items()
        ]

    briefly = ("--seconds", CASE_SECONDS)
    workloads = (*briefly, *selection.WORKLOADS)
    *shorter_pip_cases, longest_pip_case = selection.PIP
    service = build / "docs/examples/service"
    return {
        "grid": [ndbench(75, "cuda", "--no-baseline", "grid")],
        "grid-peers": peers({"torch": 55, "jax": 65, "cupy": 50}, "grid"),
        "cpu-grid": [ndbench(25, "cpu", "--no-baseline", "cpu-grid")],
        "cpu-grid-peers": peers({"torch-cpu": 40, "jax-cpu": 55, "numpy": 35}, "cpu-grid"),
        "ndblas": [
            script(25, "tools/ndbench/dropin.py", "--json", *shorter_pip_cases),
            ndbench(25, "cuda", *briefly, *selection.PRELOADED, *selection.FORWARDED),
            script(80, "tools/ndbench/dropin.py", "--json", longest_pip_case),
        ],
        "workloads": [
            *peers({"torch": 25, "cupy": 25}, *workloads),
            ndbench(40, "cuda", "--no-baseline", *workloads),
            *peers({"jax": 40}, *workloads),
        ],
        "python": [script(35, "python/benchmarks/targets.py", "--quick", "--device", "cuda")],
        "vendor": [ndbench(55, "cuda", *briefly, *selection.VENDOR, "alloc-trace")],
        "engine": [ndbench(35, "cuda", *briefly, *selection.LIMITS)],
        "cpu": [ndbench(35, "cpu", *briefly, *selection.CPU)],
        "first-calls": [ndbench(35, "cuda", *briefly, *selection.FIRST_CALLS)],
        "service": [script(5, "tools/performance/service.py", service, "cuda", "cpu")],
    }


def run(command: Command, deadline: float, environment: dict[str, str]) -> tuple[list[str], str]:
    """The whole JSON lines that it printed, and what went wrong, if anything."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            command.words, stdout=output, env=environment, start_new_session=True
        )
        try:
            code = process.wait(max(0, deadline - time.monotonic()))
            trouble = f"exited with {code}" if code else ""
        except subprocess.TimeoutExpired:
            trouble = "ran out of time"
        except KeyboardInterrupt:
            trouble = INTERRUPTED
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with the processes that it has started
            process.wait()
        output.seek(0)
        return [line for line in output if line.startswith("{") and line.endswith("}\n")], trouble


@dataclass
class Schedule:
    patience: float = 1
    deadline: float = field(default_factory=time.monotonic)

    def allow(self, seconds: float) -> float:
        self.deadline += seconds * self.patience
        return self.deadline


def record(
    path: Path, commands: list[Command], heading: str, build: Path, schedule: Schedule
) -> bool:
    search_path = filter(None, [str(build / "python"), os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search_path)}
    measured, is_whole = [], True
    for command in commands:
        start = time.monotonic()
        lines, trouble = run(command, schedule.allow(command.seconds), environment)
        measured += lines
        if any(json.loads(line).get("status", "ok") == "ok" for line in measured):
            path.write_text(heading + "".join(measured))
        is_whole &= not trouble
        shown = shlex.join(Path(word).name for word in command.words[:5])
        took = f"{len(lines)} lines in {time.monotonic() - start:.1f} s"
        print(f"{path.stem}: {shown} ...: {took}{trouble and f'; it {trouble}'}", flush=True)
        if trouble == INTERRUPTED:
            sys.exit(1)
    return is_whole


def interrupt_once(*_: object) -> None:
    """timeout(1) sends its signal twice, and the second must not stop the figures being saved."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("parts", nargs="*", metavar="PART", help="the default is all of them")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a release build tree")
    parser.add_argument("--commit", help="of the build, if git cannot tell")
    parser.add_argument("--patience", type=float, default=1, help="a factor on every time limit")
    parser.add_argument("--list", action="store_true", help="show the commands, and run nothing")
    options = parser.parse_intermixed_args()
    build = options.build.resolve()
    known = parts(build)
    if not set(options.parts) <= set(known):
        parser.error(f"the parts are {', '.join(known)}")
    if not 0 < options.patience < math.inf:
        parser.error("--patience needs a positive number")
    chosen = {name: known[name] for name in options.parts or known}
    if options.list:
        for name, commands in chosen.items():
            for seconds, words in commands:
                print(f"{name}: {seconds * options.patience:g} s: {shlex.join(map(str, words))}")
        return 0
    if not (build / "ndbench").is_file():
        parser.error(f"{build} has no ndbench: build it, or give --build")

    signal.signal(signal.SIGTERM, interrupt_once)
    options.folder.mkdir(parents=True, exist_ok=True)
    heading = json.dumps({"machine": machine.describe(build, options.commit)}) + "\n"
    schedule = Schedule(options.patience)
    outcomes = [
        record(options.folder / f"{name}.jsonl", commands, heading, build, schedule)
        for name, commands in chosen.items()
    ]
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
