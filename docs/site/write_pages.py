"""Gathers the manual, and writes the reference's pages and the navigation, for Sphinx to read.

Usage: write_pages.py FOLDER DOXYGEN_OUTPUT

The folder gets the repository's layout, so a relative link means the same in both.
"""

import itertools
import re
import shutil
import sys
from pathlib import Path

from python_pages import public_modules, python_page

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "core/include"
LANGUAGES = {".c": "c", ".h": "c", ".cu": "cuda", ".py": "python", ".ini": "ini", ".sh": "sh"}


def toctree(pages: list[str], *options: str) -> str:
    return "\n".join(["", "```{toctree}", *options, "", *pages, "```", ""])


def names(pattern: str, folder: Path = ROOT) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.glob(pattern) if path.is_file())


def listing(name: str) -> str:
    """A page that shows a file. A link to `pca.c` finds the page `pca.c.md`."""
    path = ROOT / name
    text = path.read_text("utf-8")
    return f"# {path.name}\n\n`````{LANGUAGES.get(path.suffix, 'text')}\n{text}`````\n"


def header_page(header: str) -> str:
    folder, _, name = header.rpartition("/")
    return f"# {header}\n\n```{{doxygenfile}} {name}\n:project: {folder}\n```\n"


def sidebar(readme: str, pages: list[str]) -> str:
    """The groups of the README's last section, and then any page that they leave out."""
    groups: dict[str, list[str]] = {}
    left, caption = dict.fromkeys(pages), "Manual"
    contents = readme[readme.index("\n## Documentation") :]
    for heading, bold, page in re.findall(r"### (.*)|\*\*(.*?)\*\*|\((docs/\S+\.md)\)", contents):
        caption = heading or bold or caption
        if page in left:
            groups.setdefault(caption, []).append(page)
            del left[page]
    groups["More"] = list(left)
    return "".join(toctree(group, ":hidden:", f":caption: {key}") for key, group in groups.items())


def reference_pages() -> dict[str, str]:
    pages = {f"reference/{name}.md": header_page(name) for name in names("**/*.h", HEADERS)}
    for page, title, folder in ("c", "C API", "nd"), ("modules", "C API for modules", "nd/plugin"):
        rows = [
            f"| [{name}]({name}.md) | {summary(name)} |" for name in names(f"{folder}/*.h", HEADERS)
        ]
        table = "\n".join([f"# {title}\n", "| Header | About |", "| --- | --- |", *rows, ""])
        pages[f"reference/{page}.md"] = table + toctree([f"{folder}/*"], ":hidden:", ":glob:")
    for module in public_modules():
        pages[f"reference/python/{module.__name__}.rst"] = python_page(module)
    pages["reference/python.md"] = "# Python API\n" + toctree(
        ["python/*"], ":glob:", ":titlesonly:"
    )
    return pages


def summary(header: str) -> str:
    """The first sentence of its first comment."""
    text = re.sub(r"\s*\n \*\s*", " ", (HEADERS / header).read_text("utf-8"))
    return re.split(r"\. ", text.removeprefix("/* "), maxsplit=1)[0] + "."


def all_pages() -> dict[str, str]:
    manual = [name for name in names("*.md") + names("docs/*.md") if name != "README.md"]
    pages = {name: (ROOT / name).read_text("utf-8") for name in manual}
    sources = [name for name in names("docs/examples/**/*") if Path(name).suffix in LANGUAGES]
    pages |= {f"{name}.md": listing(name) for name in [*sources, *names("config/*"), "LICENSE"]}
    pages["docs/examples.md"] += toctree(["examples/**"], ":hidden:", ":glob:")
    pages["docs/configuration.md"] += toctree(["/config/*"], ":hidden:", ":glob:")

    reference = ["/reference/c", "/reference/python", "/reference/modules", "/genindex"]
    pages["docs/reference.md"] += "\n## All entries\n" + toctree(reference, ":maxdepth: 1")

    # The README is the site's front page.
    readme = (ROOT / "README.md").read_text("utf-8")
    pages["index.md"] = readme + sidebar(readme, [*manual, "LICENSE.md"])
    pages = {
        name: re.sub(r"(\]\((\.\./)?)README\.md", r"\1index.md", pages[name]) for name in pages
    }
    return pages | reference_pages()


def number_anonymous_enums(doxygen_output: Path) -> None:
    """Breathe needs the names that older releases of Doxygen give them."""
    numbers = itertools.count()
    for path in sorted(doxygen_output.rglob("*_8h.xml")):
        text = path.read_text("utf-8")
        text = re.sub(r"<name>(@\d+)?</name>", lambda _: f"<name>@{next(numbers)}</name>", text)
        path.write_text(text, "utf-8")


def main(folder: Path, doxygen_output: Path) -> None:
    number_anonymous_enums(doxygen_output)
    left_out = shutil.ignore_patterns("site", "examples", "*.md")
    shutil.copytree(ROOT / "docs", folder / "docs", ignore=left_out)
    for name, text in all_pages().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
