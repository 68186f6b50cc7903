"""Runs pytest for Meson, which has its own exit status for a file that is skipped whole."""

import sys

import pytest

if __name__ == "__main__":  # Dask's workers import this file
    status = pytest.main(["-q", "-rfEs", "-p", "no:cacheprovider", *sys.argv[1:]])
    sys.exit(77 if status == pytest.ExitCode.NO_TESTS_COLLECTED else status)
