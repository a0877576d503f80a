"""Sphinx's settings. The site is built from the top of the repository, so that the same links work in both."""

import re
import shutil

from bugs2c import __version__

project = "bugs2c"
author = project_copyright = "the bugs2c authors"
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/*.rst", "examples/**.md", "benchmarks/**.md", "corpus/**.md"]
myst_heading_anchors = 4
default_role = "code"
highlight_language = "none"
suppress_warnings = ["misc.highlighting_failure"]  # BUGS has a lexer, but not for every dialect.
autodoc_member_order = "bysource"
autodoc_typehints = "none"
html_theme = "furo"
html_title = f"bugs2c {release}"


def add_contents(app, page, text):
    """The README's table of documents gives the order of the site's menu."""
    if page == root_doc:
        listed = re.findall(r"\]\(([\w/-]+)\.(?:md|rst)\)", text[0].partition("## Documents")[2])
        others = sorted(page for page in app.env.found_docs if page.startswith("docs/"))
        text[0] += "\n".join(["", "```{toctree}", ":hidden:", *dict.fromkeys(listed + others), "```"])
    elif page.count("/") > 1 or page == "corpus/FORMAT":  # These are reached by links alone.
        text[0] = "---\norphan: true\n---\n" + text[0]


def add_index(app, error):
    if not error:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("build-finished", add_index)
