"""Keeps the OpenBLAS of NumPy and SciPy on kernels that suit the processor, as openblas.c does."""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

# From the oldest: the processor's flags, the kernels for them, and others that use no more.
LEVELS = [
    ((), "Nehalem", "Katmai", "Prescott", "Core2", "Barcelona"),
    (("avx",), "Sandybridge"),
    (("avx2", "fma"), "Haswell", "Zen"),
    (("avx512vl", "avx512bw"), "SkylakeX"),
]


def kernels_in_use() -> set[str]:
    """Asks another process, since OpenBLAS chooses once, as it loads. Empty with another BLAS."""
    command = [sys.executable, "-c", "import numpy, scipy.linalg"]
    environment = {**os.environ, "OPENBLAS_VERBOSE": "2"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return set(re.findall(r"^Core: (\w+)", done.stderr, re.MULTILINE))


def better_kernels(in_use: set[str], flags: set[str]) -> str | None:
    best = max(i for i, (needed, *_) in enumerate(LEVELS) if flags.issuperset(needed))
    older = {name for _, *names in LEVELS[:best] for name in names}
    return str(LEVELS[best][1]) if in_use & older else None


@functools.cache
def choose_kernels() -> str:
    """Names the kernels. It is to be called before NumPy is imported. A user's choice stays."""
    in_use = kernels_in_use()
    better = better_kernels(in_use, set(Path("/proc/cpuinfo").read_text().split()))
    if better and "OPENBLAS_CORETYPE" not in os.environ:
        os.environ["OPENBLAS_CORETYPE"] = better
        in_use = kernels_in_use()
    return ", ".join(sorted(in_use))
