"""Runs the README's examples as they stand, on an installed ndrt, and says where each one ran.

Usage: readme_examples.py BACKEND LANGUAGE...

C is built with what `pkg-config` finds, and Python is run by the `python` on PATH. An example fails
unless the last thing that it prints is an error near 0, and that back end did some of its work.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

README = Path(__file__).resolve().parents[2] / "README.md"
PROVIDER = re.compile(r" \w+:\S+$", re.MULTILINE)
MATRIX = "%%MatrixMarket matrix array real general\n3 3\n4\n1\n2\n-1\n5\n1\n3\n2\n7\n"


def run(command, folder, **variables):
    env = os.environ | variables
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command} gave {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def command_for(language, source, folder):
    if language == "python":
        (folder / "example.py").write_text(source)
        return ["python", "example.py"]
    (folder / "host.c").write_text(source)
    (folder / "a.mtx").write_text(MATRIX)
    flags = shlex.split(run(["pkg-config", "--cflags", "--libs", "ndrt"], folder).stdout)
    run(["cc", "host.c", *flags, "-o", "host"], folder)
    return ["./host", "a.mtx", "a.mtx"]


def operations_by_backend(summaries):
    """A Python program has a second runtime, with a summary of its own, for NumPy's arrays."""
    tables = {}
    for summary in summaries.split("ndrt summary: back end ")[1:]:
        backend = summary.partition(",")[0]
        rows = re.findall(r"^operation (?:.+\n)+", summary, re.MULTILINE)
        tables[backend] = tables.get(backend, "") + "".join(rows)
    return tables


def try_example(backend, language, source):
    with tempfile.TemporaryDirectory() as folder:
        command = command_for(language, source, Path(folder))
        plain = run(command, folder)
        traced = run(command, folder, ND_TRACE_SUMMARY="1")
    print(f"The README's {language} example printed:\n{plain.stdout}{plain.stderr}", end="")
    tables = operations_by_backend(traced.stderr)
    for name, table in tables.items():
        print(f"On the back end {name} it ran:\n{table}", end="")
    assert abs(float(plain.stdout.split()[-1])) < 1e-6, "its error is too large"
    assert PROVIDER.search(tables.get(backend, "")), f"nothing was computed on {backend}"


def main(backend, *languages):
    for language in languages:
        block = rf"^```{language}\n(.*?)^```"
        sources = re.findall(block, README.read_text("utf-8"), re.MULTILINE | re.DOTALL)
        assert sources, f"the README has no example in {language}"
        for source in sources:
            try_example(backend, language, source)


if __name__ == "__main__":
    main(*sys.argv[1:])
