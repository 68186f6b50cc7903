"""Sphinx's settings. tools/site runs it on the pages that write_pages.py has written."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

import ndrt
from python_pages import OPTIONAL_IMPORTS

project = "ndrt"
release = ndrt.__version__
extensions = [
    "myst_parser",
    "breathe",
    "sphinx.ext.autodoc",
    "cross_references",
    "completeness",
    "python_pages",
]

# Headings get the anchors that a repository's viewer gives them, and tables need no extension.
myst_heading_anchors = 6
smartquotes = False
default_role = "literal"
highlight_language = "text"

breathe_projects = {
    folder: f"{os.environ['ND_DOXYGEN_OUTPUT']}/{folder}/xml" for folder in ("nd", "nd/plugin")
}
breathe_default_members = ("members", "undoc-members")
breathe_domain_by_extension = {"h": "c"}
breathe_show_include = False
breathe_show_enumvalue_initializer = True
# nd_block has an entry as programs see it, and another as allocators do.
suppress_warnings = ["duplicate_declaration.c"]

autodoc_mock_imports = OPTIONAL_IMPORTS
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
python_use_unqualified_type_names = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"ndrt {release}"
html_static_path = ["static"]
html_css_files = ["ndrt.css"]
html_show_copyright = False
html_copy_source = False
