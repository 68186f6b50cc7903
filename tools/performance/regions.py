"""The Markdown that publish.py puts between the markers of the page and the README."""

from __future__ import annotations

import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import selection
from figures import PEER_NAMES, Case, Figures, duration, in_words, number, peers_of
from heat_map import CELL_NAME, Grid

Row = Sequence[str]
Targets = Mapping[str, tuple[str, float, float]]

NEAR_TIE = 0.95
ABSENT = "–"


def plain(text: object) -> str:
    """Text from the figures, which is never taken for Markdown or HTML."""
    escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", " ".join(str(text).split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(name: str) -> str:
    return f"`{name}`" if re.fullmatch(r"[\w/.-]+", name) else plain(name)


def table(heading: Row, rows: Iterable[Row]) -> str:
    body = list(rows)
    lines = [f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body]]
    return "\n".join(lines) if body else "These were not measured."


def figure(case: Case, key: str = "seconds", show: Callable[[float], str] = duration) -> str:
    if case.failure:
        return "**failed**" if key == "seconds" else ABSENT
    return show(case.ours[key]) if key in case.ours else ABSENT


def marked(text: str, misses: bool) -> str:
    return f"**{text}**" if misses else text


class Comparison(NamedTuple):
    name: str  # in Markdown, as is the next
    rival: str
    ratio: float | None
    target: float | None = None
    misses: bool = False
    is_contest: bool = True  # the rival does the same work

    def cells(self) -> list[str]:
        ratio = ABSENT if self.ratio is None else marked(number(self.ratio), self.misses)
        return [ratio, f"{round(self.target, 2):,g}" if self.target else ""]


def with_peers(case: Case, target: float | None = None) -> Comparison:
    ratio, peer = case.ratio(to_peers=True), case.best_peer or ""
    misses = ratio is not None and ratio < (target or 0)
    return Comparison(code(case.name), plain(PEER_NAMES.get(peer, peer)), ratio, target, misses)


def with_baseline(case: Case, is_contest: bool = True) -> Comparison:
    line = case.ours
    ratio, target = line.get("ratio"), line.get("target")
    allowed = 1 - line.get("allowance_seconds", 0) / line.get("seconds", 1)
    misses = bool(ratio and target and ratio < target * allowed)
    rival = plain(line.get("baseline", "PyTorch" if line else ""))
    return Comparison(code(case.name), rival, ratio, target, misses, is_contest)


def machine(figures: Figures) -> str:
    """Where the parts disagree, each value names its parts."""

    def values(key: str) -> str:
        parts: dict[str, list[str]] = {}
        for part in figures.machines:
            parts.setdefault(figures.machine(key, part) or "none", []).append(part)
        named = [f"{value} ({', '.join(own)})" for value, own in parts.items()]
        return plain("; ".join(named if len(parts) > 1 else parts))

    keys = dict.fromkeys(key for facts in figures.machines.values() for key in facts)
    users: dict[str, set[str]] = {}
    for case in figures.cases.values():
        ours = "numpy" if case.name in selection.PIP else "ndbench"
        for user, line in {ours: case.ours, **case.peers}.items():
            if "blas_kernels" in line:
                users.setdefault(line["blas_kernels"], set()).add(PEER_NAMES.get(user, user))
    kernels = "; ".join(f"{name} in {in_words(sorted(own))}" for name, own in sorted(users.items()))
    rows = [(plain(key), values(key)) for key in keys]
    return table(
        ("part", "what was used"), rows + [("OpenBLAS's kernels", plain(kernels))] * bool(users)
    )


class Group(NamedTuple):
    size: int
    mean: Comparison
    least: Comparison


def groups(figures: Figures, grid: str, targets: Targets) -> Iterator[tuple[str, Group]]:
    ratios = Grid(figures.under(grid)).ratios()
    place = "on the CPU" if grid == "cpu-grid" else "on the GPU"
    for label, (pattern, *wanted) in targets.items():
        own = [ratio for name, ratio in ratios.items() if re.match(f"{grid}/{pattern}", name)]
        got = (statistics.geometric_mean(own), min(own)) if own else (None, None)
        mean, least = (
            Comparison(
                f"{label}, {place}: the {kind}",
                "the best peer",
                value,
                target,
                (value or target) < target,
                False,
            )
            for kind, value, target in zip(("mean", "worst cell"), got, wanted, strict=True)
        )
        yield label, Group(len(own), mean, least)


def grid_targets(figures: Figures, grid: str, targets: Targets) -> str:
    rows = [
        (label, str(group.size), *group.mean.cells(), *group.least.cells())
        for label, group in groups(figures, grid, targets)
    ]
    return table(("cells", "count", "mean", "target", "worst", "target"), rows)


def grid_times(figures: Figures, name: str, dtype: str, orders: Mapping[str, Sequence[int]]) -> str:
    grid = Grid(figures.under(name))
    columns = [column for column in grid.columns if column.order in orders.get(column.band, ())]
    rows = [
        [
            "eig, on a sixteenth of each batch" if op == "eig" else plain(op),
            *(figure(grid.cells.get((op, dtype, c), Case(""))) for c in columns),
        ]
        for op in grid.ops
    ]
    return table([dtype, *(f"{grid.batches[c]:,} of order {c.order}" for c in columns)], rows)


def grid_peers(figures: Figures, name: str) -> str:
    cases = figures.under(name)

    def row(peer: str) -> Row:
        timed = [case for case in cases if peer in case.peers]
        ops = [{m[1] for c in own if (m := CELL_NAME.fullmatch(c.name))} for own in (cases, timed)]
        return (
            plain(PEER_NAMES.get(peer, peer)),
            f"{len(timed)} of {len(cases)}",
            str(sum(case.lacks(peer) for case in cases)),
            str(sum(case.peers[peer].get("share", 1) < 1 for case in timed)),
            str(sum(case.best_peer == peer for case in timed)),
            plain(", ".join(sorted(ops[0] - ops[1]))),
        )

    counts = ("cells timed", "failed or not reached", "scaled from a share", "the best peer in")
    return table(("peer", *counts, "not timed at all"), map(row, peers_of(cases)))


def workloads(figures: Figures) -> str:
    peers = ("torch", "cupy", "jax")

    def row(case: Case, what: str, target: float | None) -> Row:
        theirs = [duration(case.peers[p]["seconds"]) if p in case.peers else ABSENT for p in peers]
        return [code(case.name), what, figure(case), *theirs, *with_peers(case, target).cells()]

    heading = ["case", "what", "ndrt", *(PEER_NAMES[peer] for peer in peers), "ratio", "target"]
    return table(heading, (row(figures[name], *rest) for name, rest in selection.WORKLOADS.items()))


def baselines(figures: Figures, cases: Mapping[str, str]) -> str:
    def row(case: Case, what: str) -> Row:
        compared = with_baseline(case)
        times = [figure(case), compared.rival or ABSENT, figure(case, "baseline_seconds")]
        return [compared.name, what, *times, *compared.cells()]

    heading = ("case", "what", "ndrt", "baseline", "its time", "ratio", "target")
    return table(heading, (row(figures[name], what) for name, what in cases.items()))


def columns(figures: Figures, cases: Mapping[str, str], **keys: str) -> str:
    """A column for each key of the lines, under the heading given."""

    def row(case: Case, label: str) -> Row:
        return [label, *(figure(case, k, duration if "seconds" in k else number) for k in keys)]

    return table(["case", *keys.values()], (row(figures[n], label) for n, label in cases.items()))


def split_products(figures: Figures) -> str:
    cases = {c.name: plain(", ".join(c.name.split("/")[1:])) for c in figures.under("split")}
    times = {"seconds": "ndrt", "baseline_seconds": "cuBLAS", "ratio": "ratio"}
    return columns(figures, cases, **times, error="ndrt's error", baseline_error="cuBLAS's error")


def overheads(figures: Figures) -> Iterator[tuple[str, float, float, float]]:
    """The least and most that a kind of call adds, and the target."""
    for kind, label in (("ndrt", "ndrt's arrays"), ("torch", "PyTorch's tensors")):
        if lines := [case.ours for case in figures.under(f"overhead/{kind}") if case.ours]:
            added = [line["added"] for line in lines]
            yield f"a call on {label}", min(added), max(added), lines[0]["target"]


MODELS = {
    "solvers": "the grid's solvers in f32, without QR, at orders 3, 32 and 256",
    "shampoo": "a Shampoo step, on blocks of 32 and of 128",
    "gaussian-process": "a Gaussian process's likelihood with its gradient",
}


def python(figures: Figures) -> str:
    calls = [
        (label, marked(f"{duration(least)} to {duration(most)}", most > target), duration(target))
        for label, least, most, target in overheads(figures)
    ]
    models = [
        (label, *with_baseline(figures[name]).cells(), figure(figures[name], "least", number))
        for name, label in MODELS.items()
    ]
    first = table(("case", "added to the call from C", "target"), calls)
    return first + "\n\n" + table(("under `ndrt.torch`", "mean ratio", "target", "worst"), models)


def comparisons(figures: Figures) -> Iterator[Comparison]:
    """Everything on the page that can lose, or miss a target."""
    yield from map(with_peers, figures.under("grid") + figures.under("cpu-grid"))
    for grid, targets in (
        ("grid", selection.GRID_TARGETS),
        ("cpu-grid", selection.CPU_GRID_TARGETS),
    ):
        for _, group in groups(figures, grid, targets):
            yield from (group.mean, group.least)
    yield from (with_peers(figures[n], target) for n, (_, target) in selection.WORKLOADS.items())
    contests = [*selection.VENDOR, *selection.CPU, *selection.PIP, *selection.PRELOADED, *MODELS]
    yield from (with_baseline(figures[name]) for name in contests)
    yield from map(with_baseline, figures.under("split"))
    others = [*selection.LIMITS, *selection.FIRST_CALLS, *selection.FORWARDED]
    yield from (with_baseline(figures[name], is_contest=False) for name in others)


def losses(figures: Figures) -> str:
    rows, near = [], []
    for each in comparisons(figures):
        loses = each.is_contest and each.ratio is not None and each.ratio < 1
        if each.misses or (loses and (each.ratio or 0) < NEAR_TIE):
            rows.append((each.name, each.rival, *each.cells()))
        elif loses:
            near.append(each.name)
    paragraphs = [table(("case", "against", "ratio", "target"), rows)] * bool(rows)
    paragraphs += [f"These are slower by less than 5%: {in_words(near)}."] * bool(near)
    paragraphs += [
        f"From Python, {label} adds up to {duration(most)}, against a target of {duration(target)}."
        for label, _, most, target in overheads(figures)
        if most > target
    ]
    paragraphs += [
        f"{code(case.name)} failed: {plain(case.failure)}."
        for case in figures.cases.values()
        if case.failure
    ]
    return "\n\n".join(paragraphs) or "No case that was measured lost or missed its target."


def verdict(grid: Grid) -> str:
    measured = grid.ratios()
    ratios = list(measured.values())
    if not ratios:
        return "the grid was not measured."
    slower, clearly = (sum(ratio < bound for ratio in ratios) for bound in (1, NEAR_TIE))
    mean, rivals = number(statistics.geometric_mean(ratios)), plain(grid.rivals())
    how_far = (
        f", in {clearly or 'none'} by more than 5%, and its worst ratio is {number(min(ratios))}"
    )
    sentences = [
        f"ndrt is {mean} times as fast as {rivals}, in the geometric mean of {len(ratios)} cells.",
        f"The median is {number(statistics.median(ratios))}.",
        f"ndrt is slower in {slower or 'none'} of the cells{how_far if slower else ''}.",
    ]
    cases = grid.cells.values()
    failed = sum(bool(case.failure) for case in cases)
    gaps = {
        "In {} of the cells, not every library was timed.": sum(
            case.name in measured and any(map(case.lacks, grid.peers)) for case in cases
        ),
        "ndrt failed in {} more.": failed,
        "No ratio was measured in {} more.": len(cases) - len(ratios) - failed,
    }
    return " ".join(sentences + [text.format(count) for text, count in gaps.items() if count])


def headline(figures: Figures, folder: str) -> str:
    gpu, cpu = Grid(figures.under("grid")), Grid(figures.under("cpu-grid"))
    device = plain(figures.machine("GPU", "grid") or "GPU")
    host = plain(figures.machine("CPU", "cpu-grid").split(" of ")[0] or "the cores")
    return (
        f"![A heat map of ndrt's speed over the best peer's, by operation, dtype and size]"
        f"({folder}performance.svg)\n\n"
        f"On one {device}, with inputs on the device, {verdict(gpu)}\n\n"
        f"On [{host} of a CPU]({folder}performance-cpu.svg), for batches of matrices up to order "
        f"128, {verdict(cpu)}"
    )


def of_readme(figures: Figures) -> dict[str, str]:
    return {"grid": headline(figures, "docs/")}


def of_page(figures: Figures) -> dict[str, str]:
    gpu_orders = {"small": (3, 32), "middle": (64, 512), "single": (1024, 4096)}
    cpu_orders = {"small": (3, 16, 32), "middle": (64, 128)}
    first_calls = {name: f"{code(name)}: {what}" for name, what in selection.FIRST_CALLS.items()}
    services = {f"service/{backend}": code(backend) for backend in ("cuda", "cpu")}
    return {
        "headline": headline(figures, ""),
        "machine": machine(figures),
        "losses": losses(figures),
        "grid-peers": grid_peers(figures, "grid"),
        "grid-targets": grid_targets(figures, "grid", selection.GRID_TARGETS),
        "grid-times": grid_times(figures, "grid", "f32", gpu_orders),
        "cpu-grid-peers": grid_peers(figures, "cpu-grid"),
        "cpu-grid-targets": grid_targets(figures, "cpu-grid", selection.CPU_GRID_TARGETS),
        "cpu-grid-times": grid_times(figures, "cpu-grid", "f64", cpu_orders),
        "cpu": baselines(figures, selection.CPU),
        "workloads": workloads(figures),
        "vendor": baselines(figures, selection.VENDOR),
        "trace": columns(
            figures,
            {"alloc-trace": "peak reserved over peak live memory"},
            reserved_over_live="ndrt",
            baseline_reserved_over_live="`cudaMallocAsync`",
            reserved_over_live_target="target",
        ),
        "split-products": split_products(figures),
        "engine": baselines(figures, selection.LIMITS),
        "first-calls": columns(
            figures, first_calls, seconds="slowest first call", baseline_seconds="the same, later"
        ),
        "python": python(figures),
        "ndblas": baselines(figures, selection.PIP | selection.PRELOADED | selection.FORWARDED),
        "service": columns(
            figures,
            services,
            per_second="requests a second",
            seconds="median latency",
            p99_seconds="99th percentile",
        ),
    }
