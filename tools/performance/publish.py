#!/usr/bin/env python3
"""Brings docs/performance.md, its heat maps and the README's figures in line with docs/figures.

Only text between '<!-- NAME:begin -->' and '<!-- NAME:end -->' is rewritten.
"""

import argparse
import sys
import textwrap
from pathlib import Path

import regions
from figures import BadFigures, Figures
from heat_map import Grid, draw

LINE_WIDTH = 110


def wrapped(markdown: str) -> str:
    return "\n\n".join(
        block
        if block.startswith(("|", "!"))
        else textwrap.fill(block, LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
        for block in markdown.split("\n\n")
    )


def filled(path: Path, contents: dict[str, str]) -> str:
    text = path.read_text("utf-8")
    for name, markdown in contents.items():
        begin, end = f"<!-- {name}:begin -->", f"<!-- {name}:end -->"
        before, _, rest = text.partition(begin)
        if end not in rest:
            raise BadFigures(f"{path} lacks {begin} followed by {end}")
        text = f"{before}{begin}\n\n{wrapped(markdown)}\n\n{end}{rest.partition(end)[2]}"
    return text


def outputs(root: Path) -> dict[Path, str]:
    docs = root / "docs"
    paths = sorted((docs / "figures").glob("*.jsonl"), key=lambda path: path.stem)
    if not paths:
        raise BadFigures(f"{docs / 'figures'} has no .jsonl file; record.py writes them")
    figures = Figures(paths)
    page, readme = docs / "performance.md", root / "README.md"
    gpu, cpu = Grid(figures.under("grid")), Grid(figures.under("cpu-grid"))
    return {
        page: filled(page, regions.of_page(figures)),
        readme: filled(readme, regions.of_readme(figures)),
        docs / "performance.svg": draw(gpu, figures.machine("GPU", "grid")),
        docs / "performance-cpu.svg": draw(cpu, figures.machine("CPU", "cpu-grid")),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if any is stale")
    parser.add_argument(
        "--root", type=Path, default=Path(__file__).resolve().parents[2], help="another checkout"
    )
    options = parser.parse_args()
    try:
        stale = {
            path: text
            for path, text in outputs(options.root).items()
            if not path.is_file() or path.read_text("utf-8") != text
        }
        for path, text in stale.items():
            if options.check:
                print(f"{path} does not match docs/figures: run publish.py", file=sys.stderr)
            else:
                path.write_text(text, "utf-8")
                print(f"wrote {path}")
    except (BadFigures, OSError) as error:
        sys.exit(f"publish.py: {error}")
    return int(options.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
