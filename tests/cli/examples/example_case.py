"""What the tests of the examples share. Each is run as `python3 test_NAME.py BACKEND`."""

import functools
import os
import shlex
import tempfile
from pathlib import Path

from ndrun_case import BUILD, SOURCE, Case, np, run

PROGRAMS = tempfile.TemporaryDirectory()


def compile_program(source, program, *compiler):
    """Builds a program as the README says to."""
    found = {"PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "ndrt", env=found).stdout)
    sanitizers = os.environ["ND_TEST_SANITIZE"]
    if sanitizers not in ("", "none"):
        flags.append(f"-fsanitize={sanitizers}")
    result = run(*compiler, source, *flags, "-o", program)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr


@functools.cache
def built(name, compiler="cc"):
    program = Path(PROGRAMS.name, name)
    compile_program(SOURCE / f"docs/examples/{name}.c", program, compiler)
    return program


def report_of(text):
    return dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)


class Example(Case):
    """Subclasses define `start`, which runs the program. Its last argument is the output file."""

    def setUp(self):
        super().setUp()
        self.rng = np.random.default_rng(7)

    def launch(self, *arguments, **options):
        """Arrays among the arguments are passed as files."""
        words = list(arguments)
        for i, word in enumerate(words):
            if isinstance(word, np.ndarray):
                words[i] = f"in{i}.npy"
                np.save(words[i], word)
        Path("out.npy").unlink(missing_ok=True)
        return self.start(*words, "out.npy", **options)

    def answer(self, *arguments, **options):
        """The output array and the report."""
        text = self.succeeded(self.launch(*arguments, **options))
        return np.load("out.npy"), report_of(text)

    def assert_refused(self, message, *arguments, **options):
        result = self.launch(*arguments, **options)
        self.assertEqual(result.returncode, 2 if message == "usage" else 1, result.stderr)
        self.assertIn(message, result.stderr)
        self.assertFalse(Path("out.npy").exists())

    def assert_close(self, got, want, tolerance):
        self.assertEqual(got.shape, want.shape)
        self.assertLessEqual(np.linalg.norm(got - want), tolerance * np.linalg.norm(want))
