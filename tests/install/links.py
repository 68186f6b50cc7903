"""Finds the dead links, anchors included, of Markdown and HTML files. It never uses the network.

Usage: links.py PATH... A folder stands for all its pages, whose links must also stay inside it.
"""

import functools
import itertools
import re
import sys
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

PAGES = (".md", ".html")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.loads, self.anchors = [], [], set()
        text = path.read_text("utf-8")
        if path.suffix == ".md":
            markdown = MarkdownIt("commonmark").enable("table")
            self.anchors |= set(heading_anchors(markdown.parse(text)))
            text = markdown.render(text)
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        for name, value in attrs:
            if name == "id":
                self.anchors.add(value)
            elif name in ("href", "src"):
                self.links.append(value)
                if tag != "a":
                    self.loads.append(value)


def heading_anchors(tokens):
    """As GitHub and GitLab make them."""
    seen = Counter()
    for opening, heading in itertools.pairwise(tokens):
        if opening.type == "heading_open":
            words = (part.content for part in heading.children if part.type != "html_inline")
            anchor = re.sub(r"[^\w -]", "", "".join(words).lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def dead_links(path):
    """A line of text for each, in a page or in a folder's pages."""
    path, read = path.resolve(), functools.cache(Page)
    top = path if path.is_dir() else Path(path.anchor)
    pages = sorted(each for each in path.rglob("*") if each.suffix in PAGES) or [path]

    @functools.cache
    def find(folder, name):
        target = (folder / unquote(name)).resolve()
        return target if target.exists() and target.is_relative_to(top) else None

    def fault(page, link):
        url = urlsplit(link)
        if url.scheme or url.netloc:
            return "is loaded from the network" if link in read(page).loads else None
        target = find(page.parent, url.path) if url.path else page
        if not target:
            return "leads to no file"
        if url.fragment and target.suffix in PAGES:
            return None if unquote(url.fragment) in read(target).anchors else "leads to no anchor"
        return None

    faults = ((page, link, fault(page, link)) for page in pages for link in read(page).links)
    return [f"{page}: {link} {text}" for page, link, text in faults if text]


if __name__ == "__main__":
    sys.exit("\n".join(line for name in sys.argv[1:] for line in dead_links(Path(name))) or None)
