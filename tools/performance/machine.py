"""Describes the machine and the build that figures come from. What is absent is left out."""

import contextlib
import ctypes
import datetime
import importlib.metadata
import json
import os
import platform
import re
import subprocess
from pathlib import Path

PACKAGES = {
    "torch": "PyTorch",
    **dict.fromkeys(("cupy", "cupy-cuda12x", "cupy-cuda13x"), "CuPy"),
    "jax": "JAX",
    "numpy": "NumPy",
    "scipy": "SciPy",
}


def output_of(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()


def first_match(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name = first_match(r"^model name\s*: (.*)", info) or platform.machine()
    widest = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else ""
    return f"{len(os.sched_getaffinity(0))} cores of {name}" + (widest and f", with {widest}")


def host_blas(build: Path) -> str:
    probe = output_of(build / "ndprobe", "--json", "--set", "runtime.backend=cpu")
    properties = json.loads(probe or "{}")
    if properties.get("blas.vendor") != "OPENBLAS":
        return str(properties.get("blas.vendor", ""))
    configuration = ctypes.CDLL(properties["blas.library"]).openblas_get_config
    configuration.restype = ctypes.c_char_p
    return " ".join(configuration().decode().split()[:2])


def python_packages() -> str:
    found = [f"Python {platform.python_version()}"]
    for name, label in PACKAGES.items():
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found.append(f"{label} {importlib.metadata.version(name)}")
    return ", ".join(found)


def build_type(build: Path) -> str:
    path = build / "meson-info/intro-buildoptions.json"
    options = json.loads(path.read_text()) if path.is_file() else []
    return "".join(option["value"] for option in options if option["name"] == "buildtype")


def describe(build: Path, commit: str | None) -> dict[str, str]:
    gpus = output_of("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    version = output_of(build / "ndbench", "--version").removeprefix("ndbench ")
    facts = {
        "GPU": first_match(r"^(.*),", gpus),
        "driver": first_match(r", (.*)$", gpus),
        "CUDA": first_match(r"release ([\d.]+)", output_of("nvcc", "--version")) if gpus else "",
        "CPU": processor(),
        "system": f"{platform.system()} {platform.release()}",
        "host BLAS": host_blas(build),
        "peers": python_packages(),
        "ndrt": version,
        "commit": commit
        or output_of("git", "-C", Path(__file__).parent, "rev-parse", "--short", "HEAD"),
        "build": build_type(build),
        "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
    }
    return {key: value for key, value in facts.items() if value}
