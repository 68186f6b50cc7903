#!/usr/bin/env python3
"""Measures the Python package against its targets, and prints a JSON line for each case.

overhead: a call from Python, less the same call from C.
solvers:  PyTorch code with ndrt.torch.enable() against the same code without.
models:   the same for a Shampoo step and a Gaussian process's likelihood with its gradient.
products: the time and error of large products on a GPU, against cuBLAS through PyTorch.
memory:   growth over a million calls.

A ratio is the baseline's time over ours. The exit status is 1 if a result is wrong.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ndrt
import ndrt.torch
import problems
import products
import torch
from problems import Work, measure, report

PARTS = ["overhead", "solvers", "models", "products", "memory"]
SOLVERS = ["solve", "inv", "cholesky", "eigh", "svd", "lstsq"]
BANDS = {  # order and batch
    "small": [(3, 16384), (8, 16384), (16, 8192), (32, 4096)],
    "middle": [(48, 512), (64, 512), (128, 128), (256, 32), (512, 8)],
}
QUICK_ORDERS = (3, 32, 256)
MODELS = {
    "shampoo": (problems.shampoo, [(32, 1024), (128, 32)]),
    "gaussian-process": (problems.gaussian_process, [(16, 8192), (64, 512), (256, 32)]),
}
# Of the matrices compared. A few of the random ones are ill-conditioned; a wrong result is 1 away.
COMPARED, MOST_MEDIAN_DIFFERENCE, MOST_DIFFERENCE = 32, 1e-3, 0.2
CALLS_IN_A_ROW, ROUNDS = 200, 50


class Cell(NamedTuple):
    case: str
    make: Callable[[str, int, int, str], Work]
    dtype: str
    n: int
    batch: int

    def run(self, device: str, seconds: float) -> tuple[float, torch.Tensor]:
        """The time, and a result that has no choice of signs, from all over the batch."""
        taken, results = measure(self.make(self.dtype, self.n, self.batch, device), device, seconds)
        some = slice(None, None, max(1, self.batch // COMPARED))
        if self.case.startswith("eigh"):
            values, vectors = (x[some] for x in results)
            result = (vectors * values.abs().unsqueeze(-2)) @ vectors.mH
        elif self.case.startswith("svd"):
            u, values, vh = (x[some] for x in results)
            result = (u * values.square().unsqueeze(-2)) @ vh
        else:
            result = (results[0] if isinstance(results, tuple) else results)[some]
        return taken, result.flatten(1).cpu()


def cells(parts: list[str], quick: bool) -> Iterator[Cell]:
    dtypes = ["f32"] if quick else ["f32", "f64", "c64"]
    for name, dtype in itertools.product(MODELS if "models" in parts else [], dtypes[:2]):
        make, shapes = MODELS[name]
        for n, batch in shapes:
            yield Cell(f"{name}/{dtype}/{n}x{batch}", make, dtype, n, batch)
    for dtype, name, band in itertools.product(dtypes, SOLVERS * ("solvers" in parts), BANDS):
        for n, batch in BANDS[band]:
            if not quick or n in QUICK_ORDERS:
                case = f"{name}/{dtype}/{band}/{n}x{batch}"
                yield Cell(case, partial(problems.solver, name), dtype, n, batch)


def compare(chosen: list[Cell], device: str) -> bool:
    seconds = 0.02 if device == "cuda" else 0.04
    ratios: dict[str, list[float]] = {}
    all_right = True
    for cell in chosen:
        with problems.plain_pytorch():
            baseline, wanted = cell.run(device, seconds)
        with ndrt.torch.enable():
            with ndrt.torch.watch() as calls:
                cell.make(cell.dtype, cell.n, cell.batch, device)()
            ours, got = cell.run(device, seconds)
        differences = (got - wanted).norm(dim=1) / wanted.norm(dim=1)
        median, most = float(differences.median()), float(differences.max())
        right = median < MOST_MEDIAN_DIFFERENCE and most < MOST_DIFFERENCE
        all_right &= right
        name = cell.case.split("/")[0]
        ratios.setdefault("solvers" if name in SOLVERS else name, []).append(baseline / ours)
        figures = {"seconds": ours, "baseline": "PyTorch", "baseline_seconds": baseline}
        checks = {"taken": all(call.taken for call in calls), "difference": median, "right": right}
        report(cell.case, **figures, ratio=baseline / ours, **checks)
    for group, each in ratios.items():
        mean, target = statistics.geometric_mean(each), 4 if group == "solvers" else 3
        report(group, device=device, cells=len(each), ratio=mean, least=min(each), target=target)
    return all_right


def least_seconds_a_call(work: Work, wait: Callable[[], object]) -> float:
    """As c_calls.c measures it."""
    best = float("inf")
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(CALLS_IN_A_ROW):
            work()
        best = min(best, (time.perf_counter() - start) / CALLS_IN_A_ROW)
        wait()
    return best


def short_calls(a: Any, **options: Any) -> dict[str, Work]:
    linalg = ndrt.linalg
    return {
        "solve": partial(linalg.solve, a, a, **options),
        "cholesky": partial(linalg.cholesky, a, **options),
        "eigh": partial(linalg.eigh, a, **options),
        "matmul": partial(linalg.matmul, a, a),
    }


def small_batch(device: str) -> tuple[Any, torch.Tensor]:
    """What c_calls.c works on, as an array of ndrt's and a tensor."""
    tensor = torch.eye(4).repeat(8, 1, 1)
    return ndrt.asarray(tensor.numpy(), copy=True), tensor.to(device)


def overhead(device: str, program: Path) -> None:
    environment = {**os.environ, "ND_RUNTIME_BACKEND": device}
    in_c = json.loads(subprocess.check_output([program], env=environment))
    array, tensor = small_batch(device)
    on_arrays: dict[str, Work] = {**short_calls(array), "add": partial(ndrt.add, array, array)}
    kinds: list[tuple[str, dict[str, Work], Work, float]] = [
        ("ndrt", on_arrays, ndrt.sync, 1e-6),
        ("torch", short_calls(tensor, check=False), partial(problems.wait, device), 8e-6),
    ]
    for kind, calls, wait, target in kinds:
        for name, work in calls.items():
            ours = least_seconds_a_call(work, wait)
            figures = {"seconds": ours, "baseline": "C", "baseline_seconds": in_c[name]}
            case = f"overhead/{kind}/{name}"
            report(case, device=device, **figures, added=ours - in_c[name], target=target)


def bytes_in_use(device: str) -> dict[str, int]:
    ndrt.sync()
    problems.wait(device)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    used = {"host_growth": pages * os.sysconf("SC_PAGE_SIZE")}
    if device == "cuda":
        free, total = torch.cuda.mem_get_info()
        used["device_growth"] = total - free
    return used


def memory(device: str, count: int) -> None:
    """The calls take turns among ndrt's arrays, tensors, and PyTorch's own functions."""
    array, tensor = small_batch(device)
    works = [*short_calls(array).values(), *short_calls(tensor, check=False).values()]
    works += [partial(torch.linalg.cholesky_ex, tensor), partial(torch.linalg.inv_ex, tensor)]

    def run(calls: int) -> dict[str, int]:
        for work in itertools.islice(itertools.cycle(works), calls):
            work()
        return bytes_in_use(device)

    with ndrt.torch.enable(always=True):
        before, after = run(20_000), run(count)
    report("memory", device=device, calls=count, **{k: after[k] - before[k] for k in after})


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="the default is all of them")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="the default is a GPU, if any")
    parser.add_argument("--quick", action="store_true", help="f32 at three orders, and fewer calls")
    parser.add_argument(
        "--c-calls",
        type=Path,
        default=Path(ndrt.__file__).parents[1] / "benchmarks/c_calls",
        help="the program of that name in a build tree",
    )
    options = parser.parse_args()
    parts = options.parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if "overhead" in parts and not options.c_calls.is_file():
        parser.error(f"{options.c_calls} does not exist: give --c-calls")
    device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    ndrt.configure({"runtime.backend": device})

    if "overhead" in parts:
        overhead(device, options.c_calls)
    is_right = compare(list(cells(parts, options.quick)), device)
    if "products" in parts and device == "cuda":
        products.compare(device)
    if "memory" in parts:
        memory(device, 50_000 if options.quick else 1_000_000)
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
