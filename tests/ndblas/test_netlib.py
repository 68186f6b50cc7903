"""test_netlib.py BACKEND [--whole] [-k PATTERN]...: Netlib's test programs, alone and then through
ndblas, on Debian's inputs. These are trimmed unless --whole is given."""

import os
import re
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import launch

WHOLE = "--whole" in sys.argv
SYSTEM = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
# Packages that are only unpacked are on the library path, as the programs need libtmglib.
FOLDERS = map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
NETLIB = next((folder for folder in FOLDERS if (folder / "blas/xblat3d").exists()), SYSTEM)

# The programs exit with 0 whatever they find.
FAILURE = re.compile(r"FAIL|FATAL|SUSPECT|failed|\*\*\*|returned INFO|test ?\(? *\d+\)? *=")
PASS = re.compile(r"passed the", re.IGNORECASE)
END = re.compile(r"end of tests", re.IGNORECASE)


class Program(NamedTuple):
    """A ? stands for the letter of the type."""

    path: str
    input: str
    routines: list  # the ones that must be offloaded; by default level 3
    values: dict  # for the lines of a trimmed input, by their labels
    paths: tuple = ()  # the only ones that a trimmed input keeps
    section: str = ""  # the only one that it keeps, of an input that has several


# Most calls come from trying several block sizes, which mean nothing to an offloaded routine.
ONE_BLOCK_SIZE = {"NB": "20", "NX": "1"}
PROGRAMS = {
    "blas": Program("blas/xblat3?", "blas/?blat3.in", [], {}),
    "cblas": Program("blas/x?cblat3", "blas/?in3", [], {"N": "2 7"}),
    "linear": Program(
        "lapack/xlintst?",
        "lapack/?test.in",
        [*launch.SOLVERS, "geqrf", "orgqr", "ormqr"],
        ONE_BLOCK_SIZE,
        ("GE", "PO", "TR", "QR"),
    ),
    "fitting": Program(
        "lapack/xlintst?",
        "lapack/?test.in",
        ["gels", "gelsd"],
        ONE_BLOCK_SIZE | {"NRHS": "2"},
        ("LS",),
    ),
    "generalized": Program(
        "lapack/xeigtst?",
        "lapack/?sg.in",
        ["sygvd"],
        ONE_BLOCK_SIZE | {"NBMIN": "2", "N": "1 3 16"},
    ),
    "nonsymmetric": Program("lapack/xeigtst?", "lapack/?ed.in", ["geev"], {}, section="EV"),
    "eigen": Program(
        "lapack/xeigtst?", "lapack/sep.in", ["syevd", "syevr"], ONE_BLOCK_SIZE | {"NBMIN": "2"}
    ),
    "svd": Program(
        "lapack/xeigtst?",
        "lapack/svd.in",
        ["gesvd", "gesdd"],
        ONE_BLOCK_SIZE | {"NBMIN": "2", "NRHS": "2"},
    ),
}

# These send small matrices through fastsolve's routes for one large one. An SVD is then about a
# hundred launches, which sim can emulate only for a few shapes.
LOWERED = {"ND_FASTSOLVE_THRESHOLDS": "lowered", "ND_SIM_LAPACK": "fastsolve, lapacke"}
FEW_SHAPES = {"M": "1 3 10", "N": "1 2 11"} if launch.BACKEND == "sim" else {}
FEW_ORDERS = {"M": "43", "N": "43", "NRHS": "1"} if launch.BACKEND == "sim" else {}
PROGRAMS |= {
    "lowered-linear": PROGRAMS["linear"]._replace(values=ONE_BLOCK_SIZE | FEW_ORDERS),
    "lowered-eigen": PROGRAMS["eigen"],
    "lowered-svd": PROGRAMS["svd"]._replace(values=PROGRAMS["svd"].values | FEW_SHAPES),
}


def trim(text, program):
    if program.section:
        text = re.search(rf"(?ms)^.{program.section} .*^.{program.section} [^\n]*", text)[0]
    lines = text.splitlines()
    for label, values in program.values.items():
        pattern = re.compile(rf"(?<!of )values of {label}\b", re.IGNORECASE)
        (at,) = (i for i, line in enumerate(lines) if pattern.search(line))
        count_at = max(i for i in range(at) if "number of" in lines[i].lower())
        lines[at], lines[count_at] = values, f"{len(values.split())} number of values"
    if program.paths:
        other_path = re.compile(rf"[SDCZ](?!{'|'.join(program.paths)})[A-Z]\w\b")
        lines = [line for line in lines if not other_path.match(line)]
    return "\n".join(lines) + "\n"


class Outcome(NamedTuple):
    passes: Counter  # each line holds the number of tests that ran
    failures: Counter
    ended: bool
    stderr: str

    def faults(self, alone):
        return [
            *(f"new: {line}" for line in self.failures - alone.failures),
            *(f"missing: {line}" for line in alone.passes - self.passes),
            *([] if self.ended else [f"did not reach its end: {self.stderr[-2000:]}"]),
        ]


def without_ratios(line):
    return re.sub(r" *\d*\.\d+([ED]?[-+]\d+)?", " #", line).strip()


class Netlib(launch.Case):
    def need(self, name):
        if not (NETLIB / name).exists():
            reason = f"{NETLIB / name} is absent: install libblas-test, liblapack-test and libblas3"
            if launch.BACKEND == "cuda" and "ND_TEST_REQUIRE_GPU" in os.environ:
                self.fail(reason)
            self.skipTest(reason)
        return NETLIB / name

    def outcome(self, kind, letter, settings):
        program = PROGRAMS[kind]
        executable = self.need(program.path.replace("?", letter))
        text = self.need(program.input.replace("?", letter)).read_text()
        folders = [os.environ.get("LD_LIBRARY_PATH")]
        if kind == "cblas":  # It needs a variable that only the reference library has.
            folders.insert(0, self.need("blas/libblas.so.3").parent)
        settings = settings | {"LD_LIBRARY_PATH": ":".join(map(str, filter(None, folders)))}
        with tempfile.TemporaryDirectory() as folder:
            done = launch.run(
                [executable], settings, cwd=folder, input=text if WHOLE else trim(text, program)
            )
            output = done.stdout + "".join(path.read_text() for path in Path(folder).glob("*.out"))
        lines = output.splitlines()
        return Outcome(
            Counter(line.strip() for line in lines if PASS.search(line)),
            Counter(without_ratios(line) for line in lines if FAILURE.search(line)),
            done.returncode == 0 and bool(END.search(output)),
            done.stderr,
        )

    def judge(self, kind, letter):
        alone = self.outcome(kind, letter, {})
        self.assertTrue(alone.ended, alone.stderr)
        expected = "SG passed" if kind == "generalized" else "(?i)error.exits"  # it tries none
        self.assertRegex("".join(alone.passes), expected)
        changes = LOWERED if kind.startswith("lowered") else {}
        ours = self.outcome(kind, letter, launch.offloading(**changes))
        self.assertEqual(ours.faults(alone)[:40], [])
        routines = launch.typed(letter, PROGRAMS[kind].routines or launch.level3(letter))
        report = self.assert_offloaded(ours.stderr, routines, alone.stderr.splitlines())
        print(
            f"{kind}_{letter}: {ours.passes.total()} passes ({alone.passes.total()} alone), "
            f"{ours.failures.total()} lines of failure ({alone.failures.total()} alone), "
            f"{sum(calls.offloaded for calls in report.values())} calls offloaded",
            flush=True,
        )

    def test_a_wrong_library_is_caught(self):
        wrong = {"LD_PRELOAD": launch.BUILD / "tests/ndblas/libwrong.so"}
        for kind, sign in {
            "blas": "SUSPECT",
            "cblas": "SUSPECT",
            "linear": "DPO.*failed",
            "eigen": "DST.*failed",
            "svd": "DBD.*failed",
        }.items():
            faults = "\n".join(self.outcome(kind, "d", wrong).faults(self.outcome(kind, "d", {})))
            self.assertRegex(faults, f"new: .*{sign}")
            self.assertIn("missing: ", faults)

    def test_a_library_that_only_forwards_is_caught(self):
        ours = self.outcome("blas", "d", launch.offloading(ND_NDBLAS_THRESHOLD=None))
        with self.assertRaisesRegex(AssertionError, "never offloaded"):
            self.assert_offloaded(ours.stderr, ["dgemm"])


for kind in PROGRAMS:
    for letter in "sdcz":
        setattr(Netlib, f"test_{kind}_{letter}", lambda self, k=kind, t=letter: self.judge(k, t))

if __name__ == "__main__":
    sys.argv = [argument for argument in sys.argv if argument != "--whole"]
    launch.main()
