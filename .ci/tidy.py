"""Runs clang-tidy on every core, once for each C file that the given build directory compiles."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Clang takes an option that it does not know as an error.
GCC_ONLY_FLAGS = ("-mstringop-strategy=libcall", "-fno-tree-loop-distribute-patterns")


def is_clean(database: str, source: Path) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    # Given the whole database, clang-tidy would check a template file once for each of its types.
    commands: dict[Path, object] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["directory"], entry["file"]).resolve()
        if source.suffix == ".c" and build not in source.parents:
            for flag in GCC_ONLY_FLAGS:
                entry["command"] = entry["command"].replace(flag, "")
            commands[source] = entry
    largest_first = sorted(commands, key=lambda source: -source.stat().st_size)
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(cores) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        clean = list(pool.map(lambda source: is_clean(database, source), largest_first))
    print(f"clang-tidy: {clean.count(False)} of {len(clean)} files have findings")
    return int(not all(clean))


if __name__ == "__main__":
    sys.exit(main())
