"""Installs wheels in a fresh virtual environment, and uses them as their users would.

Usage: check_wheel.py UNREPAIRED REPAIRED. The first is what `pip install .` installs.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
import venv
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
UNREPAIRED, REPAIRED = (Path(name).resolve() for name in sys.argv[1:3])
CARRIED = re.compile(r"/lib[^/]*(blas|lapack|sleef|inih|jansson|zip|csv|ndrt)[^/]*$")

USE_EVERY_LIBRARY = """
import numpy as np, ndrt
a = np.random.default_rng(0).random((300, 300)) + 300 * np.eye(300)
np.savez("a.npz", a=a)
np.savetxt("a.csv", a, delimiter=",")
with ndrt.Runtime({"runtime.backend": "cpu", "trace.file": "trace.json"}):
    for name in "a.npz:a", "a.csv":
        inverse = ndrt.linalg.inv(ndrt.log(ndrt.exp(ndrt.load(name))))
        np.testing.assert_allclose(np.asarray(inverse), np.linalg.inv(a), atol=1e-14)
print(open("/proc/self/maps").read())
"""


def setUpModule():
    global HOME
    folder = tempfile.TemporaryDirectory(prefix="ndrt wheel ")
    unittest.addModuleCleanup(folder.cleanup)
    HOME = Path(folder.name).resolve()
    venv.create(HOME / "venv", with_pip=True)
    Path(HOME, "a.mtx").write_text("%%MatrixMarket matrix array real general\n2 2\n2\n0\n1\n4\n")


def run(*command, code=0, **variables):
    """With the environment activated. Returns the program's output, stderr included."""
    dropped = ("ND_", "PYTHON", "LD_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
    env |= {"PATH": f"{HOME}/venv/bin:{env['PATH']}", **variables}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, env=env, cwd=HOME, check=False, **output)
    assert done.returncode == code, f"{command} gave {done.returncode}\n{done.stdout}"
    return done.stdout


def value_of(expression):
    return run("python", "-c", f"import ndrt; print({expression})").strip()


def libraries_used():
    lines = run("python", "-c", USE_EVERY_LIBRARY).splitlines()
    return {Path(line[line.index("/") :]) for line in lines if CARRIED.search(line)}


class Installed:
    @classmethod
    def setUpClass(cls):
        run("pip", "install", "--no-compile", cls.wheel)
        cls.addClassCleanup(run, "pip", "uninstall", "--yes", "ndrt")

    def test_it_serves_every_later_python(self):
        self.assertIn("-abi3-", self.wheel.name)

    def test_it_has_every_python_file(self):
        package, source = Path(value_of("ndrt.__path__[0]")), SOURCE / "python/ndrt"
        files = [path for pattern in ("*.py", "*.pyi", "*.typed") for path in source.rglob(pattern)]
        absent = [path for path in files if not (package / path.relative_to(source)).exists()]
        self.assertEqual(absent, [])

    def test_the_example(self):
        output = run("python", SOURCE / "docs/examples/normals.py")
        self.assertEqual(len(re.findall(r"10000 normals, within 0\.\d\d degrees", output)), 2)

    def test_the_readme_examples(self):
        found = {"PKG_CONFIG_PATH": value_of("ndrt.get_library_dir()") + "/pkgconfig"}
        run("python", SOURCE / "tests/install/readme_examples.py", "cpu", "python", "c", **found)

    def test_blas_is_its_own(self):
        blas = [path for path in libraries_used() if re.search("blas|lapack", path.name)]
        self.assertIn("libscipy_openblas_ndrt.so", [path.name for path in blas])
        self.assertEqual([path for path in blas if HOME not in path.parents], [])

    def test_numpy_runs_on_ndblas(self):
        """Beside the package's own work, whose OpenBLAS has the names of SciPy's."""
        code = USE_EVERY_LIBRARY + "a @ a"
        settings = {
            "ND_RUNTIME_BACKEND": "cpu",
            "ND_NDBLAS_THRESHOLD": "0",
            "ND_NDBLAS_REPORT": "1",
        }
        output = run("python", "-m", "ndrt.blas", "-c", code, **settings)
        report = re.findall(r"^(\w+): (\d+) offloaded, (\d+) forwarded$", output, re.MULTILINE)
        self.assertEqual(report, [("dgemm", "1", "0"), ("dgesv", "2", "0")])

    def test_the_tools(self):
        self.assertEqual(json.loads(run("ndprobe", "--json"))["blas.vendor"], "OPENBLAS")
        run("ndprobe", "check")
        self.assertIn("residual: 0,", run("ndrun", "solve", "a.mtx"))
        self.assertIn("absent.npy", run("ndrun", "inv", "absent.npy", code=1))

    def test_a_c_program_links(self):
        include, lib = value_of("ndrt.get_include()"), value_of("ndrt.get_library_dir()")
        found = run("pkg-config", "--cflags", "--libs", "ndrt", PKG_CONFIG_PATH=f"{lib}/pkgconfig")
        by_hand = [f"-I{include}", f"-L{lib}", "-lndrt", f"-Wl,-rpath,{lib}"]
        for flags in by_hand, shlex.split(found):
            run("cc", SOURCE / "docs/examples/solve.c", "-o", "host", *flags)
            self.assertEqual(run("./host", "a.mtx", "a.mtx"), "0\n")


class Unrepaired(Installed, unittest.TestCase):
    wheel = UNREPAIRED


class Repaired(Installed, unittest.TestCase):
    wheel = REPAIRED

    def test_it_takes_no_library_of_the_system(self):
        used = libraries_used()
        self.assertEqual([path for path in used if HOME not in path.parents], [])
        for name in "sleef", "inih", "jansson", "zip", "csv":
            self.assertTrue(any(name in path.name for path in used), name)

    def test_it_has_the_licences_of_what_it_carries(self):
        site = Path(value_of("ndrt.__path__[0]")).parent
        (licences,) = site.glob("ndrt-*.dist-info/licenses")
        listed = re.findall(
            r"^(ndrt\.libs/\S+): (\S+)", (licences / "LIBRARIES").read_text(), re.MULTILINE
        )
        self.assertCountEqual([site / name for name, _ in listed], site.glob("ndrt.libs/*"))
        self.assertTrue(all((licences / package / "copyright").exists() for _, package in listed))
        texts = [path.read_text() for path in licences.glob("*csv*/*")]
        self.assertTrue(any("GNU LESSER GENERAL PUBLIC LICENSE" in text for text in texts))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
