"""The build under test, installed and then moved."""

import json
import re
import subprocess
import sys
import unittest
from importlib.util import find_spec
from pathlib import Path

from install_case import (
    BUILD,
    HERE,
    MESON,
    SOURCE,
    VERSION,
    Case,
    install_and_move,
    main,
    needs,
    pkg_config,
    run,
)

needs_markdown = unittest.skipUnless(find_spec("markdown_it"), "markdown-it-py is not installed")


class Tree(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # `ninja uninstall` goes by this log of the user's last installation.
        log = BUILD / "meson-logs/install-log.txt"
        if log.exists():
            cls.addClassCleanup(log.rename(log.with_suffix(".kept")).replace, log)
        cls.addClassCleanup(log.unlink, missing_ok=True)

        listing = subprocess.check_output([*MESON, "introspect", "--buildoptions", BUILD])
        option = {row["name"]: row["value"] for row in json.loads(listing)}
        cls.prefix = option["prefix"]
        cls.root = root = install_and_move(BUILD, cls.folder)
        for name in ("bindir", "libdir", "includedir", "datadir", "mandir"):
            setattr(cls, name, root / Path(cls.prefix, option[name]).relative_to("/"))
        cls.library = cls.libdir / "libndrt.so"

    def test_the_library_is_versioned(self):
        self.assertRegex(run("readelf", "-d", self.library), r"SONAME.*\[libndrt\.so\.0\]")
        for link in (self.library, self.libdir / "libndrt.so.0"):
            self.assertEqual(link.resolve(), self.libdir / f"libndrt.so.{VERSION}")

    def test_it_exports_what_the_headers_declare_each_with_a_version(self):
        headers = "".join(path.read_text() for path in self.includedir.glob("nd/*.h"))
        declared = set(re.findall(r"^ND_API [^(;]*?(\w+)\(", headers, re.MULTILINE))
        symbols = re.findall(r" [^A] (\S+)", run("nm", "-D", "--defined-only", self.library))
        self.assertEqual({re.sub(r"@@NDRT_[\d.]+$", "", name) for name in symbols}, declared)
        self.assertEqual([name for name in symbols if "@@" not in name], [])

    def test_nothing_leads_back_to_the_build(self):
        programs = [*self.bindir.iterdir(), *self.libdir.glob("*.so")]
        paths = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "-d", *programs))
        texts = [*self.libdir.glob("pkgconfig/*"), *self.libdir.glob("cmake/ndrt/*")]
        for text in paths + [path.read_text() for path in texts]:
            self.assertNotIn(str(BUILD), text)
            self.assertNotIn(str(SOURCE / "core"), text)

    def test_tools_and_modules(self):
        self.assert_tools_work(self.bindir, self.libdir)
        listing = run(self.bindir / "ndprobe", "plugins")
        for module in BUILD.glob("ndrt-*.so"):
            self.assertIn(str(self.libdir / module.name), listing)

    def test_sample_configurations(self):
        for sample in SOURCE.glob("config/*.ini"):
            run(self.bindir / "ndprobe", "config", "-c", self.datadir / "ndrt/config" / sample.name)

    @needs_markdown
    def test_the_manual_is_whole_and_has_no_dead_link(self):
        manual = self.datadir / "doc/ndrt"
        pages = [page.relative_to(SOURCE) for page in SOURCE.glob("docs/*.md")]
        self.assertEqual([page for page in pages if not (manual / page).exists()], [])
        run(sys.executable, HERE / "links.py", manual)

    @needs_markdown
    def test_dead_links_are_found(self):
        Path("manual").mkdir()
        good = ["#the-nd_open-call", "page.md#the-nd_open-call-1", "https://example.invalid/"]
        dead = ["absent.md", "page.md#absent", "../a.mtx"]
        links = " ".join(f"[link]({link})" for link in good + dead)
        Path("manual/page.md").write_text(2 * "# The `nd_open` call\n" + links)
        report = run(sys.executable, HERE / "links.py", "manual", code=1)
        self.assertEqual(re.findall(r"page\.md: (\S+)", report), dead)

    def test_the_readme_example(self):
        found = {"PKG_CONFIG_PATH": str(self.libdir / "pkgconfig")}
        if self.prefix == "/usr":
            found["LD_LIBRARY_PATH"] = str(self.libdir)
        run(sys.executable, HERE / "readme_examples.py", "cpu", "c", env=found)

    def test_python_runs_on_ndblas(self):
        launcher = next(self.root.rglob("ndrt/blas.py"), None)
        if not launcher:
            self.skipTest("the Python package was not built")
        # The package looks for libndrt where it was to be installed, and the tree has been moved.
        env = {"PYTHONPATH": str(launcher.parents[1]), "LD_LIBRARY_PATH": str(self.libdir)}
        code = "print(open('/proc/self/maps').read())"
        maps = run("python3", "-B", "-m", "ndrt.blas", "-c", code, env=env)
        self.assertIn(f"{self.libdir}/libndblas.so", maps)

    def test_pkg_config(self):
        self.assert_pkg_config_works(self.libdir, self.prefix)
        self.assertEqual(pkg_config(self.libdir, "--modversion"), [VERSION])
        folder = " ".join(pkg_config(self.libdir, "--variable=moduledir"))
        self.assertEqual(Path(folder).resolve(), self.libdir)

    @needs("cmake")
    def test_cmake_builds_a_host_and_a_module(self):
        self.assert_cmake_works(f"-DCMAKE_PREFIX_PATH={self.libdir}/cmake")
        run("cmake", "--install", "out")
        module = self.libdir / "ndrt-empty.so"
        self.addCleanup(module.unlink)
        self.assertNotIn("libndrt", run("readelf", "-d", module))
        self.assertIn("built by CMake", run(self.bindir / "ndprobe", "plugins"))

    @needs("cmake")
    def test_cmake_checks_the_version(self):
        served = ["", "0.0.1", VERSION, f"{VERSION} EXACT", f"0.0.1...{VERSION}"]
        refused = ["99", f"{VERSION}.1", "0.0.1 EXACT", f"0.0.1...<{VERSION}", "0.0.1...0.0.2"]
        lines = ["cmake_minimum_required(VERSION 3.19)", "project(versions NONE)"]
        for request in served + refused:
            lines.append(f'find_package(ndrt {request} QUIET PATHS "${{AT}}" NO_DEFAULT_PATH)')
            lines.append("message(found=${ndrt_FOUND})")
        Path("CMakeLists.txt").write_text("\n".join(lines))
        output = run("cmake", "-GNinja", "-S.", "-Bout", f"-DAT={self.libdir}/cmake")
        self.assertEqual(
            re.findall("found=(.*)", output), ["1"] * len(served) + ["0"] * len(refused)
        )

    @needs("mandoc")
    def test_each_tool_has_a_clean_man_page_that_holds_its_help(self):
        for tool in self.bindir.iterdir():
            page = self.mandir / f"man1/{tool.name}.1"
            self.assertEqual(run("mandoc", "-Tlint", "-Wwarning", page), "")
            shown = re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=1000", page))
            shown = " ".join(shown.split())
            for line in run(tool, "--help").removeprefix("usage: ").splitlines():
                self.assertIn(" ".join(line.split()) if line[-1:] != ":" else "", shown)


if __name__ == "__main__":
    main()
