"""Adds to a repaired wheel the licences of the Debian libraries that auditwheel copied into it.

Usage: add_licences.py WHEEL FOLDER, which writes the new wheel into the folder.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")
NOTICE = """These libraries are copies of those in the packages named, whose source is theirs too.
They are linked dynamically, and may be replaced.

"""


def dpkg_query(*arguments: str) -> str:
    if not shutil.which("dpkg-query"):
        return ""
    command = ["dpkg-query", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def package_of(library: Path) -> str:
    """auditwheel has put a hash in the library's name."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return dpkg_query("--search", f"*/{name}").partition(": ")[0]


def licence_files(package: str) -> list[Path]:
    """A copyright file only names the common licences."""
    notice = Path("/usr/share/doc", package.partition(":")[0], "copyright")
    if not package or not notice.exists():
        return []
    names = re.findall(r"(?:License: |common-licenses/)([\w.-]*\w)", notice.read_text("utf-8"))
    return [notice, *(path for path in COMMON_LICENCES.iterdir() if path.name in names)]


def add_licences(tree: Path) -> None:
    (licences,) = tree.glob("*.dist-info/licenses")
    lines = [NOTICE]
    for library in sorted(tree.glob("ndrt.libs/*")):
        package = package_of(library)
        if not (files := licence_files(package)):
            print(f"warning: found no licence for {library.name}", file=sys.stderr)
            continue
        folder = licences / package.partition(":")[0]
        folder.mkdir(exist_ok=True)
        for file in files:
            shutil.copy(file, folder)
        version = dpkg_query("--show", "--showformat=${Version}", package)
        lines.append(f"{library.relative_to(tree)}: {folder.name} {version}\n")
    (licences / "LIBRARIES").write_text("".join(lines), "utf-8")


def main() -> None:
    wheel, destination = map(Path, sys.argv[1:])
    destination.mkdir(parents=True, exist_ok=True)
    tool = [sys.executable, "-m", "wheel"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*tool, "unpack", "--dest", scratch, wheel], check=True)
        (tree,) = Path(scratch).iterdir()
        add_licences(tree)
        subprocess.run([*tool, "pack", "--dest-dir", destination, tree], check=True)


if __name__ == "__main__":
    main()
