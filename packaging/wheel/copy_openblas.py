"""Copies the library of the scipy-openblas32 package under a new name, with its licences.

Usage: copy_openblas.py PATCHELF LIBRARY LICENCES, where the last two are the files to write.
"""

import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path


def main() -> None:
    patchelf, library, licences = map(Path, sys.argv[1:])
    package = distribution("scipy-openblas32")
    shutil.copy(str(package.locate_file("scipy_openblas32/lib/libscipy_openblas.so")), library)
    subprocess.run([patchelf, "--set-soname", library.name, library], check=True)
    licences.write_text(package.metadata["License"], encoding="utf-8")


if __name__ == "__main__":
    main()
