"""Checks a build's code against the oldest CUDA Toolkit that ndrt supports.

Usage: oldest_cuda.py BUILD FOLDER, where FOLDER holds NVIDIA's wheels of that toolkit.
Each C file that includes a header of the toolkit must compile with the old headers, and each
function that it will look up at run time must be in the old libraries. If FOLDER also has
conda/bin/nvcc, each .cu file must compile with that.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOLKIT_HEADER = re.compile(r"/(cuda|cuda_runtime_api|nvrtc|nvToolsExt)\.h$")
OPTIONAL_TABLE = re.compile(r"nd_cuda_symbol optional_\w+\[\].*?};", re.DOTALL)
LOOKED_UP = re.compile(r'\{\s*((?:"\w*"\s*)+),\s*__builtin_offsetof')


def output_of(command: list[str], folder: Path) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def objects_that_use_cuda(build: Path) -> set[str]:
    records = (part.split() for part in output_of(["ninja", "-t", "deps"], build).split("\n\n"))
    return {words[0].rstrip(":") for words in records if any(map(TOOLKIT_HEADER.search, words))}


def with_headers(command: str, folders: list[Path]) -> list[str]:
    """The command without its outputs, and with only `folders` for a toolkit's headers."""
    words = shlex.split(command)
    kept = [word for word in words[: words.index("-MD")] if not is_toolkit_option(word)]
    return [*kept, *(f"-isystem{folder}" for folder in folders), words[-1]]


def is_toolkit_option(word: str) -> bool:
    return word.startswith("-isystem") and Path(word.removeprefix("-isystem"), "cuda.h").exists()


def functions_looked_up(command: list[str], build: Path) -> set[str]:
    """Raises CalledProcessError if the file does not compile."""
    output_of([*command, "-fsyntax-only"], build)
    text = OPTIONAL_TABLE.sub("", output_of([*command, "-E", "-P"], build))
    names = (re.sub(r'["\s]', "", pieces) for pieces in LOOKED_UP.findall(text))
    return {name for name in names if name.startswith(("cublas", "cusolver", "nvrtc"))}


def device_commands(build: Path, nvcc: Path, headers: list[Path]) -> list[list[str]]:
    """Unoptimised PTX takes a moment, and nvcc checks the host half of a file on the way."""
    commands = []
    for line in output_of(["ninja", "-t", "commands"], build).splitlines():
        words = shlex.split(line) if ".cu " in line else [""]
        if Path(words[0]).name == "nvcc":
            kept = [w for w in words if w.startswith(("-I", "-D", "-std")) or w.endswith(".cu")]
            kept += [f"-isystem={folder}" for folder in headers]
            quick = ["-arch=compute_75", "-ptx", "-Xcicc=-O0", "-o", os.devnull]
            commands.append([str(nvcc), *kept, *quick])
    return commands


def main() -> int:
    build, toolkit = (Path(argument).resolve() for argument in sys.argv[1:3])
    objects = objects_that_use_cuda(build)
    headers, nvcc = sorted(toolkit.glob("nvidia/*/include")), toolkit / "conda/bin/nvcc"
    compilations = device_commands(build, nvcc, headers) if nvcc.exists() else []
    commands = [
        with_headers(entry["command"], headers)
        for entry in json.loads((build / "compile_commands.json").read_text())
        if entry["output"] in objects and entry["file"].endswith(".c")
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        tables = pool.map(lambda command: functions_looked_up(command, build), commands)
        wanted = {name for table in tables for name in table}
        list(pool.map(lambda command: output_of(command, build), compilations))
    libraries = [str(path) for path in toolkit.glob("nvidia/*/lib/*.so*")]
    exported = output_of(["nm", "--dynamic", "--defined-only", *libraries], build)
    missing = wanted - set(re.split(r"[\s@]+", exported))
    print(
        f"{len(commands)} C and {len(compilations)} CUDA files compile, and use {len(wanted)} functions"
    )
    for name in sorted(missing):
        print(f"the toolkit has no {name}")
    return int(not wanted or bool(missing))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"failed: {shlex.join(error.cmd)}")
