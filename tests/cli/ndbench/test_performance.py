"""test_performance.py NDBENCH: the scripts of tools/performance, and that their outputs are current."""

import importlib
import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

NDBENCH = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[3]
SCRIPTS = ROOT / "tools/performance"
SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = "<b>&|*x* <!-- machine:end -->\n\x01"

sys.path.insert(0, str(SCRIPTS))
record, selection = map(importlib.import_module, ("record", "selection"))


def cell(name, seconds, **more):
    return {"case": f"grid/{name}", "status": "ok", "seconds": seconds, **more}


LINES = [
    {"machine": {"GPU": HOSTILE}},
    cell("solve/f32/small/8x1024", 1, ratio=7),
    cell("solve/f32/small/8x1024", 30, peer="torch"),
    cell("solve/f32/small/8x1024", 20, peer="jax"),
    cell("solve/f32/single/64x1", 1, ratio=0.5),
    cell("solve/f32/single/64x1", 0.998, peer="torch"),
    cell("inv/f32/small/8x1024", 1, ratio=2500),
    {"case": "grid/inv/f32/single/64x1", "status": "failed", "reason": HOSTILE},
]


class Performance(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_script(self, name, *arguments, code=0):
        command = [sys.executable, SCRIPTS / name, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        return done.stdout + done.stderr

    def write(self, name, lines):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    def drawn(self, source, *options):
        """The picture's texts, and for each cell its text and whether it has an outline."""
        picture = self.folder / "grid.svg"
        self.run_script("heat_map.py", source, "-o", picture, *options)
        elements = list(ElementTree.parse(picture).getroot())
        cells = [
            (text.text, box.get("stroke") != "none")
            for box, text in itertools.pairwise(elements)
            if box.tag == SVG + "rect" and text.tag == SVG + "text" and not text.get("class")
        ]
        return [element.text or "" for element in elements], cells[:-1]

    def test_the_page_the_pictures_and_the_readme_match_the_figures(self):
        self.run_script("publish.py", "--check")

    def test_a_cell_is_the_ratio_to_the_best_peer(self):
        texts, cells = self.drawn(self.write("a.jsonl", LINES), "--machine", HOSTILE)
        self.assertEqual(cells, [("20", False), ("0.99", True), ("–", True), ("fail", True)])
        self.assertIn("ndrt's speed-up over the fastest of PyTorch and JAX", texts)
        self.assertIn("<b>&|*x* <!-- machine:end -->   · slower in 1 of 2 cells", texts)

    def test_without_peers_it_is_the_ratio_to_the_baseline(self):
        source = self.write("a.jsonl", [line for line in LINES if "peer" not in line])
        source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n\r\n"))
        self.assertEqual(
            [text for text, _ in self.drawn(source)[1]], ["7.0", "0.50", "2.5k", "fail"]
        )

    def test_ndbench_alone_makes_a_picture(self):
        names = [f"cpu-grid/{op}/f32/small/8x" for op in ("solve", "inv")]
        source = self.folder / "a.jsonl"
        source.write_bytes(subprocess.check_output([NDBENCH, "--json", "--quick", *names]))
        self.assertEqual([float(text) > 0 for text, _ in self.drawn(source)[1]], [True, True])

    def test_bad_figures_are_refused(self):
        picture = self.folder / "grid.svg"
        for lines, cause in (
            ([LINES[1], "case ndrt spread"], "a.jsonl:2"),
            ([cell("solve/f32/small/8x1024", 0)], "not positive"),
            ([cell("solve/f32/small/8x1024", 1)], "--no-baseline"),
        ):
            source = self.write("a.jsonl", lines)
            self.assertIn(cause, self.run_script("heat_map.py", source, "-o", picture, code=1))
            self.assertFalse(picture.exists())

    def test_publishing_rewrites_only_the_regions(self):
        self.write("docs/figures/grid.jsonl", LINES)
        self.write("docs/figures/cpu.jsonl", [{"machine": {"GPU": "another"}}])
        page = Path(shutil.copy(ROOT / "docs/performance.md", self.folder / "docs"))
        shutil.copy(ROOT / "README.md", self.folder)
        before, there = page.read_text(), ("--root", self.folder)
        self.assertIn("README.md", self.run_script("publish.py", "--check", *there, code=1))
        self.assertEqual(page.read_text(), before)
        self.run_script("publish.py", *there)
        self.run_script("publish.py", "--check", *there)

        after, region = (
            page.read_text(),
            re.compile(r"<!-- (\S+):begin -->.*?\1:end -->", re.DOTALL),
        )
        self.assertEqual(region.sub("", after), region.sub("", before))
        self.assertNotIn("<b>", after)
        self.assertIn(r"| GPU | another (cpu); &lt;b&gt;&amp;\|\*x\* &lt;!-- machine:end", after)
        self.assertIn("`grid/inv/f32/single/64x1` failed", after)
        self.assertIn("slower by less than 5%: `grid/solve/f32/single/64x1`", after)
        self.assertIn(
            "worst ratio is 0.998. In 1 of the cells, not every library was timed. ndrt failed in 1"
            " more. No ratio was measured in 1 more.",
            " ".join((self.folder / "README.md").read_text().split()),
        )

    def test_the_page_names_cases_that_exist(self):
        listed = subprocess.check_output([NDBENCH, "--list"], text=True)
        known = {line.split()[0] for line in listed.splitlines()}
        wanted = selection.CPU | selection.PRELOADED | selection.FORWARDED
        if "gemm-small" in known:
            wanted |= selection.WORKLOADS | selection.VENDOR | selection.LIMITS
            wanted |= selection.FIRST_CALLS
        self.assertEqual(set(wanted) - known, set())

    def test_the_machine_is_described(self):
        facts = record.machine.describe(NDBENCH.parent, "abc")
        self.assertRegex(facts["CPU"], r"^\d+ cores of .")
        self.assertRegex(facts["ndrt"], r"^\d+\.\d+\.\d+$")
        self.assertEqual(facts["commit"], "abc")

    def test_a_command_that_fails_or_overruns_keeps_its_lines(self):
        def shell(seconds, text):
            return record.Command(seconds, ["sh", "-c", text])

        commands = [
            shell(30, """echo '{"case": "a"}'; echo a warning; exit 1"""),
            shell(-28, """echo '{"case": "b"}'; printf '{"case"'; sleep 600"""),
            shell(30, """echo '{"case": "c"}'"""),
        ]
        path = self.folder / "part.jsonl"
        self.assertFalse(
            record.record(path, commands, '{"machine": {}}\n', self.folder, record.Schedule())
        )
        cases = [json.loads(line).get("case") for line in path.read_text().splitlines()]
        self.assertEqual(cases, [None, "a", "b", "c"])

        kept = path.read_text()
        self.assertFalse(
            record.record(path, [shell(30, "exit 1")], "{}\n", self.folder, record.Schedule())
        )
        self.assertEqual(path.read_text(), kept)

        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupt = shell(30, """echo '{"case": "d"}'; sleep 0.5; kill -INT $PPID; sleep 600""")
        with self.assertRaises(SystemExit):
            record.record(path, [interrupt, commands[0]], "", self.folder, record.Schedule())
        self.assertEqual(path.read_text(), '{"case": "d"}\n')


if __name__ == "__main__":
    unittest.main()
