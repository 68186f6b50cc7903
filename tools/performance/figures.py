"""The raw figures: JSON lines of ndbench, peers.py and the other benchmarks."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Line = dict[str, Any]

PEER_NAMES = {
    "torch": "PyTorch",
    "cupy": "CuPy",
    "jax": "JAX",
    "torch-cpu": "PyTorch",
    "jax-cpu": "JAX",
    "numpy": "NumPy",
}


class BadFigures(Exception):
    """The message names the file and the line."""


@dataclass
class Case:
    name: str
    ours: Line = field(default_factory=dict)  # empty unless it was measured, and right
    peers: dict[str, Line] = field(default_factory=dict)  # those that were measured
    skipped_by: set[str] = field(default_factory=set)  # the peers that lack the operation
    failure: str | None = None

    def lacks(self, peer: str) -> bool:
        """Whether the peer failed here, or had not got this far when its time ran out."""
        return peer not in self.peers and peer not in self.skipped_by

    @property
    def best_peer(self) -> str | None:
        return min(self.peers, key=lambda peer: self.peers[peer]["seconds"], default=None)

    def ratio(self, to_peers: bool) -> float | None:
        """The best peer's time over ndrt's, or else the baseline's."""
        if not to_peers or not self.ours:
            return self.ours.get("ratio")
        peer = self.best_peer
        return self.peers[peer]["seconds"] / self.ours["seconds"] if peer else None


class Figures:
    def __init__(self, paths: Iterable[Path]) -> None:
        self.cases: dict[str, Case] = {}
        self.machines: dict[str, dict[str, str]] = {}  # by the name of the file
        for path in paths:
            for number, text in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
                try:
                    if text.strip():
                        self.add(path, json.loads(text))
                except (ValueError, KeyError, TypeError) as error:
                    raise BadFigures(
                        f"{path}:{number}: not a line of a benchmark's --json output ({error})"
                    ) from error

    def add(self, path: Path, line: Line) -> None:
        if "case" not in line:
            self.machines[path.stem] = dict(line["machine"])
            return
        case = self.cases.setdefault(line["case"], Case(line["case"]))
        status = line.get("status", "ok" if line.get("right", True) else "failed")
        if status == "ok" and not 0 < line.get("seconds", 1) < math.inf:
            raise ValueError("its time is not positive")
        if "peer" in line:
            if status == "ok":
                case.peers[line["peer"]] = line
            elif status == "skipped":
                case.skipped_by.add(line["peer"])
        elif status == "ok":
            case.ours, case.failure = line, None
        elif status == "failed":
            case.ours, case.failure = {}, line.get("reason", "a wrong result")

    def __getitem__(self, name: str) -> Case:
        return self.cases.get(name, Case(name))

    def under(self, prefix: str) -> list[Case]:
        return [case for name, case in self.cases.items() if name.startswith(prefix + "/")]

    def machine(self, key: str, part: str) -> str:
        return self.machines.get(part, {}).get(key, "")


def peers_of(cases: Iterable[Case]) -> list[str]:
    timed = {peer for case in cases for peer in case.peers}
    return [peer for peer in PEER_NAMES if peer in timed] + sorted(timed - set(PEER_NAMES))


def in_words(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def number(value: float) -> str:
    """Three significant digits. Nothing under 1, such as a loss, reads as 1."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    rounded = float(f"{min(value, 0.999) if value < 1 else value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    scale, unit = next((pair for pair in units if abs(rounded) >= pair[0]), (1e-9, "ns"))
    return f"{number(round(rounded / scale, 9))} {unit}"
