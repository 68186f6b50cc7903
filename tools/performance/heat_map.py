#!/usr/bin/env python3
"""Draws a grid as an SVG heat map, from the JSON lines of ndbench and, if given, of peers.py.

A cell is the fastest peer's time over ndrt's or, without peers, that of ndbench's baseline.
"""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from figures import PEER_NAMES, BadFigures, Case, Figures, in_words, peers_of

WIDTH, MARGIN, BLOCK_GAP, LABEL_WIDTH = 900, 12, 12, 84
ROW_HEIGHT, GROUP_GAP, TOP = 18, 5, 102
PAPER, INK, FAINT = "#ffffff", "#1f2328", "#59636e"
DARK_THEME = (
    "@media (prefers-color-scheme: dark) "
    "{ .paper { fill: #0d1117 } .ink { fill: #f0f6fc } .faint { fill: #9198a1 } }"
)
BAND_TITLES = {
    "small": "many small matrices",
    "middle": "fewer, larger matrices",
    "single": "one matrix",
}
CELL_NAME = re.compile(r"[^/]+/([^/]+)/([^/]+)/([^/]+)/(\d+)x(\d+)")


class Shade(NamedTuple):
    label: str
    fill: str
    ink: str = INK
    outline: str = "none"


# By the least ratio. Blue and orange differ to every eye, and a loss has an outline as well.
SHADES = {
    0.0: Shade("slower", "#f28e2b", outline="#7a3500"),
    0.95: Shade("slower by under 5%", "#fde0bd", outline="#b35806"),
    1.0: Shade("1 to 1.5", "#e6eff8"),
    1.5: Shade("to 3", "#bcd7ee"),
    3.0: Shade("to 10", "#7fb5dd"),
    10.0: Shade("to 100", "#2a6fb0", PAPER),
    100.0: Shade("more", "#0b3470", PAPER),
}
UNMEASURED = Shade("not measured", "none", "#818b98", "#818b98")
FAILED = Shade("failed", "#000000", PAPER, "#f28e2b")


class Column(NamedTuple):
    band: str
    order: int


class Grid:
    """The cells that any library has a line for."""

    def __init__(self, cases: list[Case]) -> None:
        self.cells: dict[tuple[str, str, Column], Case] = {}
        self.batches: dict[Column, int] = {}
        for case in cases:
            if found := CELL_NAME.fullmatch(case.name):
                op, dtype, band, order, batch = found.groups()
                column = Column(band, int(order))
                self.cells[op, dtype, column] = case
                self.batches[column] = max(int(batch), self.batches.get(column, 0))
        self.ops = list(dict.fromkeys(op for op, _, _ in self.cells))
        self.dtypes = list(dict.fromkeys(dtype for _, dtype, _ in self.cells))
        self.bands = list(dict.fromkeys(column.band for column in self.batches))
        self.columns = sorted(self.batches, key=lambda c: (self.bands.index(c.band), c.order))
        self.peers = peers_of(cases)

    def ratios(self) -> dict[str, float]:
        each = {case.name: case.ratio(bool(self.peers)) for case in self.cells.values()}
        return {name: ratio for name, ratio in each.items() if ratio is not None}

    def rivals(self) -> str:
        names = [PEER_NAMES.get(peer, peer) for peer in self.peers]
        if len(names) > 1:
            return f"the fastest of {in_words(names)}"
        return names[0] if names else "the vendor's BLAS and LAPACK"


def short_ratio(ratio: float) -> str:
    """Rounds down, so that no loss reads as 1."""
    if ratio >= 1000:
        return f"{short_ratio(ratio / 1000)}k"
    places = 2 if ratio < 1 else 1 if ratio < 10 else 0
    return f"{math.floor(round(ratio * 10**places, 6)) / 10**places:.{places}f}"


def appearance(grid: Grid, case: Case | None) -> tuple[Shade, str]:
    if case and case.failure:
        return FAILED, "fail"
    ratio = case.ratio(bool(grid.peers)) if case else None
    if ratio is None:
        return UNMEASURED, "–"
    return SHADES[max(least for least in SHADES if ratio >= least)], short_ratio(ratio)


class Picture:
    def __init__(self, title: str, height: int) -> None:
        self.root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self.root.attrib |= {
            "width": str(WIDTH),
            "height": str(height),
            "viewBox": f"0 0 {WIDTH} {height}",
            "font-family": "Helvetica, Arial, 'Liberation Sans', sans-serif",
            "font-size": "11",
            "text-anchor": "middle",
        }
        self.add("title", title)
        self.add("style", DARK_THEME)
        self.add("rect", class_="paper", width=WIDTH, height=height, rx=6, fill=PAPER)

    def add(self, tag: str, text: str = "", **attributes: object) -> None:
        element = ElementTree.SubElement(self.root, tag)
        element.text = "".join(c if c.isprintable() else " " for c in text)
        for name, value in attributes.items():
            shown = f"{value:.1f}" if isinstance(value, float) else str(value)
            element.set(name.rstrip("_").replace("_", "-"), shown)

    def label(self, text: str, x: float, y: float, faint: bool = False, **more: Any) -> None:
        kind, fill = ("faint", FAINT) if faint else ("ink", INK)
        self.add("text", text, x=x, y=y, class_=kind, fill=fill, **more)

    def cell(self, shade: Shade, text: str, x: float, y: float, width: float) -> None:
        inset = 0.5 if shade.outline == "none" else 1.0
        look: dict[str, Any] = {"fill": shade.fill, "stroke": shade.outline}
        if shade is UNMEASURED:
            look["stroke_dasharray"] = 2
        height = ROW_HEIGHT - 2 * inset
        self.add("rect", x=x + inset, y=y + inset, width=width - 2 * inset, height=height, **look)
        if text:
            self.add("text", text, x=x + width / 2, y=y + 13, fill=shade.ink)

    def text(self) -> str:
        ElementTree.indent(self.root, "")
        return ElementTree.tostring(self.root, "unicode") + "\n"


def place_columns(grid: Grid, left: float, width: float) -> Iterator[tuple[Column, float]]:
    for index, column in enumerate(grid.columns):
        yield column, left + index * width + grid.bands.index(column.band) * GROUP_GAP


def draw_block(picture: Picture, grid: Grid, ops: list[str], left: float, right: float) -> None:
    first = left + LABEL_WIDTH
    width = (right - first - GROUP_GAP * (len(grid.bands) - 1)) / len(grid.columns)
    places = dict(place_columns(grid, first, width))
    for band in grid.bands:
        own = [x for column, x in places.items() if column.band == band]
        picture.label(BAND_TITLES.get(band, band), (own[0] + own[-1] + width) / 2, TOP - 34)
    picture.label("order", first - 4, TOP - 19, text_anchor="end", font_weight="bold")
    picture.label("batch", first - 4, TOP - 6, faint=True, text_anchor="end")
    for column, x in places.items():
        batch = grid.batches[column]
        picture.label(str(column.order), x + width / 2, TOP - 19, font_weight="bold", font_size=10)
        count = f"{batch // 1024}Ki" if batch % 1024 == 0 else str(batch)
        picture.label(count, x + width / 2, TOP - 6, faint=True, font_size=10)
    y = TOP
    for op in ops:
        middle = y + ROW_HEIGHT * len(grid.dtypes) / 2 + 4
        picture.label(op, left, middle, text_anchor="start", font_weight="bold", font_size=12)
        for dtype in grid.dtypes:
            picture.label(dtype, first - 4, y + 13, faint=True, text_anchor="end")
            for column, x in places.items():
                picture.cell(*appearance(grid, grid.cells.get((op, dtype, column))), x, y, width)
            y += ROW_HEIGHT
        y += GROUP_GAP


def draw_legend(picture: Picture, grid: Grid, y: float) -> None:
    has_failures = any(case.failure for case in grid.cells.values())
    x: float = MARGIN
    for shade in [*SHADES.values(), UNMEASURED, *[FAILED] * has_failures]:
        picture.cell(shade, "–" if shade is UNMEASURED else "", x, y, 22)
        picture.label(shade.label, x + 27, y + 13, text_anchor="start")
        x += 42 + 5.6 * len(shade.label)


def draw(grid: Grid, machine: str) -> str:
    """The operations are in two blocks side by side, so that the picture is wide and low."""
    ratios = grid.ratios().values()
    title = f"ndrt's speed-up over {grid.rivals()}"
    notes = [machine, f"slower in {sum(r < 1 for r in ratios)} of {len(ratios)} cells"]
    notes += ["eig has a sixteenth of each batch"] * ("eig" in grid.ops)
    half = (len(grid.ops) + 1) // 2
    bottom = TOP + half * (len(grid.dtypes) * ROW_HEIGHT + GROUP_GAP) + 4
    picture = Picture(title, bottom + ROW_HEIGHT + MARGIN)
    picture.label(title, MARGIN, 26, text_anchor="start", font_size=16, font_weight="bold")
    subtitle = " · ".join(filter(None, notes))
    picture.label(subtitle, MARGIN, 44, faint=True, text_anchor="start", font_size=12)
    if grid.ops:
        draw_block(picture, grid, grid.ops[:half], MARGIN, (WIDTH - BLOCK_GAP) / 2)
    if grid.ops[half:]:
        draw_block(picture, grid, grid.ops[half:], (WIDTH + BLOCK_GAP) / 2, WIDTH - MARGIN)
    draw_legend(picture, grid, bottom)
    return picture.text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="JSON lines")
    parser.add_argument("-o", "--output", type=Path, required=True, help="such as grid.svg")
    parser.add_argument("--machine", default="", help="words for the subtitle")
    parser.add_argument(
        "--grid", choices=["grid", "cpu-grid"], help="the default is the first that the files have"
    )
    options = parser.parse_args()
    try:
        figures = Figures(options.files)
        names = [options.grid] if options.grid else ["grid", "cpu-grid"]
        grid = Grid(next(filter(None, map(figures.under, names)), []))
        if not grid.ratios():
            sys.exit(
                "heat_map.py: no cell has both ndrt's time and another; give the output of "
                "'ndbench --json grid' and, if that had --no-baseline, of 'peers.py --json grid'"
            )
        options.output.write_text(draw(grid, options.machine), "utf-8")
    except (BadFigures, OSError, UnicodeError) as error:
        sys.exit(f"heat_map.py: {error}")


if __name__ == "__main__":
    main()
