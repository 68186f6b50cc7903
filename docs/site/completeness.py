"""Warns of a public name that the reference lacks, and of an entry with no description."""

import re

from cross_references import entries
from docutils import nodes
from python_pages import public_modules, public_names
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util import logging
from write_pages import HEADERS

logger = logging.getLogger(__name__)


def c_names() -> set[str]:
    """Read from the headers' text, so that what Doxygen overlooks is missed and not forgotten."""
    code = "".join(path.read_text("utf-8") for path in HEADERS.rglob("*.h"))
    code = re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)
    guards_and_helpers = re.findall(r"^#(?:ifndef|undef) (\w+)", code, re.MULTILINE)
    return set(re.findall(r"\b(?:nd|ND)_\w+\b(?!##)", code)) - set(guards_and_helpers)


def python_names() -> set[str]:
    return {f"{each.__name__}.{name}" for each in public_modules() for name in public_names(each)}


def check_names(app: Sphinx, _environment: object) -> None:
    for name in sorted((c_names() | python_names()) - set(entries(app))):
        logger.warning("%s is public, but the reference has no entry for it", name)


def check_descriptions(_app: Sphinx, tree: nodes.document) -> None:
    for entry in tree.findall(addnodes.desc):
        signature, content = entry[0].get("fullname") or entry[0].astext().strip(), entry[-1]
        text = "".join(
            paragraph.astext()
            for paragraph in content.children
            if isinstance(paragraph, nodes.paragraph) and paragraph.astext() != "Values:"
        )
        # The constants of an enum that has no name describe themselves.
        if not text and "[anonymous]" not in signature:
            logger.warning("%s has no description", signature, location=tree.settings.env.docname)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", check_descriptions)
    app.connect("env-check-consistency", check_names)
