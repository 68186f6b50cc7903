"""What ndrun writes is what NumPy and SciPy read, and the other way round."""

import contextlib
import gzip
import os
import signal
import subprocess
import tarfile
import time
import unittest
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ndrun_case import BUILD, INI, Case, main, ndrun, np, scipy

needs_libzip = unittest.skipUnless(os.environ["ND_TEST_NPZ"] == "true", "built without libzip")
needs_libcsv = unittest.skipUnless(os.environ["ND_TEST_CSV"] == "true", "built without libcsv")


def samples():
    random = np.random.default_rng(1)
    real = random.standard_normal((4, 3)) * 10.0 ** random.integers(-30, 30, (4, 3))
    real[0] = np.nan, -np.inf, 2
    yield from (real, real.astype("f4").T, (real[1:] + 1j * real[:0:-1]).astype("c8"))
    yield np.array([[-(2**63), 2**63 - 1], [0, 1]])
    yield np.array([[2**64 - 1, 1], [2, 3]], "u8")
    yield np.eye(2, dtype=bool)


def restore_sigint():
    """A job in the background of a script inherits it ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def has_file_open_in(process, folder):
    with contextlib.suppress(FileNotFoundError):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(link.readlink().parent == folder.resolve() for link in links)
    return False


class Formats(Case):
    def convert(self, source, target):
        self.succeeded(ndrun("copy", source, "-o", target))

    def test_numpy_and_scipy_read_the_text_exactly(self):
        for array in samples():
            np.save("a.npy", array)
            wide = {"f": "f8", "c": "c16", "b": "i8"}.get(array.dtype.kind, array.dtype)
            for name, delimiter in ("a.csv", ","), ("a.tsv.gz", "\t"), ("a.mtx.gz", None):
                self.convert("a.npy", name)
                if delimiter:
                    found = np.loadtxt(name, wide, delimiter=delimiter)
                else:
                    found = scipy.io.mmread(name)
                np.testing.assert_array_equal(found, array.astype(wide), strict=True)

    @needs_libcsv
    def test_what_savetxt_writes(self):
        real = np.random.default_rng(1).standard_normal((3, 2))
        for array in real, real + 1j * real[::-1]:
            for name, options in [
                ("a.txt", {"header": "two lines,\nof comment", "footer": "end"}),
                ("a.csv", {"delimiter": ",", "header": "x,y", "comments": ""}),
                ("a.tsv.gz", {"delimiter": "\t", "newline": "\r\n"}),
            ]:
                np.savetxt(name, array, **options)
                np.testing.assert_array_equal(self.result_of("copy", name)[0], array, strict=True)

    def test_a_triangle_or_both(self):
        half = np.arange(16.0).reshape(4, 4)
        for symmetry, matrix in ("symmetric", half + half.T), ("skew-symmetric", half - half.T):
            for store in np.asarray, scipy.sparse.coo_array:
                scipy.io.mmwrite("a.mtx", store(matrix), symmetry="general")
                Path("a.mtx").write_text(Path("a.mtx").read_text().replace("general", symmetry))
                np.testing.assert_array_equal(self.result_of("copy", "a.mtx")[0], matrix)

    def test_gzip(self):
        matrix = np.random.default_rng(1).standard_normal((100, 100))
        scipy.io.mmwrite("a.mtx", matrix)
        text = Path("a.mtx").read_bytes()
        packed = gzip.compress(text[:999]) + gzip.compress(text[999:])
        Path("a.mtx.gz").write_bytes(packed + bytes(7))
        np.testing.assert_array_equal(self.result_of("copy", "a.mtx.gz")[0], matrix)
        self.succeeded(ndrun("copy", "/dev/stdin", input=packed, text=False))
        for content, message in [
            (packed[:-3], "corrupt gzip data: it is truncated"),
            (packed[:-8] + bytes(4) + packed[-4:], "corrupt gzip data: incorrect data check"),
            (gzip.compress(packed), "gzip data inside gzip data"),
        ]:
            Path("a.mtx.gz").write_bytes(content)
            self.assert_fails(1, message, "copy", "a.mtx.gz")
        for name, mode in ("a.tar", "w"), ("a.tar.gz", "w:gz"):
            with tarfile.open(name, mode) as archive:
                archive.add("a.mtx")
            self.assert_fails(1, f"{name}: this is a tar archive", "copy", name)

    def test_two_names_for_one_file_are_a_wrong_call(self):
        np.save("a.npy", np.eye(2))
        self.assert_fails(2, "named twice", "qr", "a.npy", "-o", "./old.npy")

    @needs_libzip
    def test_members_are_added_and_the_rest_kept(self):
        a, large = np.array([[2.0, 0], [0, 4]]), np.arange(1_200_000.0).reshape(3, -1).T
        np.savez_compressed("d.npz", a=a, text=np.array(["é"]))
        np.save("large.npy", large)
        self.assertEqual(ndrun("inv", "d.npz:a", "-o", "d.npz").returncode, 2)
        self.succeeded(ndrun("eigh", "d.npz:a", "-o", "d.npz:a", "-o", "d.npz:é"))
        self.convert("large.npy", "d.npz:large")
        with zipfile.ZipFile("d.npz") as archive:
            self.assertIsNone(archive.testzip())
        with np.load("d.npz") as archive:
            self.assertEqual(list(archive), ["a", "text", "é", "large"])
            self.assertEqual(archive["text"][0], "é")
            np.testing.assert_array_equal(archive["a"], [2, 4])
            np.testing.assert_array_equal(archive["large"], large, strict=True)

    @needs_libzip
    def test_processes_keep_each_others_members(self):
        np.save("a.npy", np.eye(2))
        names = list("abcdef")
        with ThreadPoolExecutor(len(names)) as pool:
            list(pool.map(lambda name: self.convert("a.npy", f"d.npz:{name}"), names))
        with np.load("d.npz") as archive:
            self.assertEqual(sorted(archive), names)

    def test_a_signal_leaves_no_file(self):
        np.save("a.npy", np.full((2000, 2000), 1 / 3, "f4"))
        Path("out").mkdir()
        Path("out/a.csv").write_text("old")
        command = [BUILD / "ndrun", "-c", INI, "copy", "a.npy", "-o", "out/a.csv"]
        for number in signal.SIGINT, signal.SIGTERM:
            with subprocess.Popen(
                command,
                stdout=subprocess.DEVNULL,
                preexec_fn=restore_sigint,  # noqa: PLW1509
            ) as process:
                while process.poll() is None and not has_file_open_in(process, Path("out")):
                    time.sleep(0.005)
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
            self.assertEqual(os.listdir("out"), ["a.csv"])
            self.assertEqual(Path("out/a.csv").read_text(), "old")


if __name__ == "__main__":
    main()
