"""Other people's compilers: CUDA Toolkits that cannot be used, and the guide's C++."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["ND_TEST_SOURCE"])
HEADERS = ["cuda.h", "cuda_runtime_api.h", "cublas_v2.h", "cufftXt.h", "cusolverDn.h", "nvrtc.h"]
LIBRARIES = ["libcudart.so", "libcublas.so", "libcusolver.so", "libnvrtc.so.12"]
NVCC = """#!/bin/sh
case $1 in
--version) echo 'Cuda compilation tools, release {version}, V{version}.1' ;;
--dryrun) echo '#$ TOP={root}/bin/..' >&2 ;;
*) echo 'unsupported GNU version' >&2; exit 1 ;;
esac
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


class Toolchains(unittest.TestCase):
    def configure(self, version, *options, without=None):
        """Returns Meson's result with a made-up toolkit, and the build's rules."""
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            for part, names in {"bin": ["nvcc"], "include": HEADERS, "lib": LIBRARIES}.items():
                (root / part).mkdir()
                for name in set(names) - {without}:
                    (root / part / name).touch(mode=0o755)
            (root / "bin/nvcc").write_text(NVCC.format(version=version, root=root))
            environment = {**os.environ, "PATH": f"{root}/bin:{os.environ['PATH']}"}
            options += ("-Dtests=disabled", "-Dtools=disabled")
            result = run("meson", "setup", *options, root / "build", SOURCE, env=environment)
            rules = root / "build/build.ninja"
            return result, rules.read_text() if rules.exists() else ""

    def assert_cpu_build(self, reason, version, without=None):
        result, rules = self.configure(version, without=without)
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertIn(reason, result.stdout)
        self.assertIn("build ndrt-cpu.so:", rules)
        self.assertNotIn("build ndrt-cuda.so:", rules)

    def test_an_old_toolkit_gives_a_cpu_build(self):
        self.assert_cpu_build("is version 11.8, and ndrt needs 12.0", "11.8")

    def test_an_incomplete_toolkit_gives_a_cpu_build(self):
        self.assert_cpu_build("lacks cusolverDn.h", "12.0", without="cusolverDn.h")

    def test_an_nvcc_that_refuses_the_host_compiler_gives_a_cpu_build(self):
        self.assert_cpu_build("unsupported GNU version", "12.0")

    def test_a_toolkit_that_is_required_fails_with_the_reason(self):
        result, _ = self.configure("12.4", "-Dcuda=enabled", without="libcublas.so")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stdout, "ERROR.*lacks libcublas.so")

    def test_the_guides_cxx_compiles(self):
        blocks = re.findall(r"```cpp\n(.*?)```", (SOURCE / "docs/guide.md").read_text(), re.DOTALL)
        self.assertTrue(blocks)
        program = f"#include <nd/nd.h>\nvoid example(nd_runtime *rt) {{\n{blocks[0]}}}\n"
        flags = ["-std=c++11", "-pedantic-errors", "-fsyntax-only", f"-I{SOURCE}/core/include"]
        result = run("c++", *flags, "-x", "c++", "-", input=program)
        self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    unittest.main()
