"""What the Python tests share. Each is run as `python3 test_NAME.py INI [TEST...]`,
and imports this first, which skips it where it cannot run."""

import importlib.util
import os
import sys
import unittest


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(77)


if not importlib.util.find_spec("numpy"):
    skip_all(f"{sys.executable} lacks numpy; tools/check installs it")

# With the default of 8, two streams may share a queue, which would hide a missing wait.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
os.environ.setdefault("ND_SIM_CONTEXTS", "per-thread")

INI = sys.argv[1]
BACKEND, *VARIANT = os.path.basename(INI).removesuffix(".ini").split("-")
ZERO_COPY = VARIANT == ["zero", "copy"]


def open_or_skip(open_runtime, *arguments, **options):
    try:
        return open_runtime(*arguments, **options)
    except Exception as error:
        if "cuda" not in str(error) or "ND_TEST_REQUIRE_GPU" in os.environ:
            raise
        return skip_all(error)


def main():
    unittest.main(argv=sys.argv[:1] + sys.argv[2:], verbosity=2)
