"""Turns each name of the API, in the manual and in the reference, into a link to its entry."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

NAME = re.compile(r"(\bnd/[\w/]+\.h\b|\b(?:nd|ND)_\w+(?:\.[a-z_]+)?|\bndrt(?:\.\w+)+)")
LEFT_ALONE = (
    nodes.reference,
    nodes.title,
    nodes.FixedTextElement,
    addnodes.desc_signature,
)


def entries(app: Sphinx) -> dict[str, tuple[str, str]]:
    """The page and the anchor of each name."""
    found = {
        page.removeprefix("reference/"): (page, "")
        for page in app.env.found_docs
        if page.startswith("reference/nd/")
    }
    for domain in app.env.domains.c_domain, app.env.domains.python_domain:
        for name, _, kind, page, anchor, _ in domain.get_objects():
            if kind != "functionParam":
                found[name.split(".")[-1] if kind == "enumerator" else name] = (page, anchor)
    return found


def is_in_prose(node: nodes.Node) -> bool:
    return node is None or (not isinstance(node, LEFT_ALONE) and is_in_prose(node.parent))


def link_names(app: Sphinx, tree: nodes.document, page: str) -> None:
    targets = entries(app)
    for text in list(tree.findall(nodes.Text)):
        if not NAME.search(text) or not is_in_prose(text):
            continue
        parts = []
        for part in NAME.split(text):
            node = nodes.Text(part)
            if part in targets:
                target, anchor = targets[part]
                node = make_refnode(app.builder, page, target, anchor, node)
            parts.append(node)
        text.parent.replace(text, parts)


def name_anonymous_enums(_app: Sphinx, tree: nodes.document) -> None:
    """A page's table of contents would show Doxygen's numbers for them."""
    for signature in tree.findall(addnodes.desc_signature):
        if signature.get("_toc_name", "").startswith("@"):
            signature["_toc_name"] = "enum"


def unlink_bool(_app: Sphinx, tree: nodes.document) -> None:
    """In a signature it is Python's type, and not the dtype ndrt.bool."""
    for link in list(tree.findall(addnodes.pending_xref)):
        if link.get("reftarget") == "bool":
            link.replace_self(nodes.Text("bool"))


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", unlink_bool)
    app.connect("doctree-read", name_anonymous_enums, priority=0)
    app.connect("doctree-resolved", link_names)
