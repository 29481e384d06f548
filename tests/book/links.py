"""The book's pages, and all that they link to."""

import functools
import re
from urllib.parse import urldefrag, urljoin

import markup
import nbformat
import publishing
from bs4 import BeautifulSoup

from tests.book.places import NOTEBOOKS, ROOT, SITE

PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
HOME = "https://book.example"  # never visited


def links(notebook):
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return set(re.findall(r"\]\(([^()\s]+)\)", re.sub(r"```.*?```|\$.*?\$", "", text, flags=re.S)))


@functools.cache
def labels():
    return markup.find_labels(ROOT / "chapters")


@functools.cache
def published(path):
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        cell.source = publishing.linked_to(HOME, cell.source, labels())
    return links(notebook)


@functools.cache
def addresses():
    """All that the site's articles and the published notebooks link to on the site."""
    found = {link for path in NOTEBOOKS for link in published(path)}
    for name in PAGES:
        article = BeautifulSoup((SITE / f"{name}.html").read_bytes(), "html.parser").article
        anchors = article.select("a[href]:not(.headerlink)")
        found |= {urljoin(f"{HOME}/{name}.html", anchor["href"]) for anchor in anchors}
    return {urldefrag(link.removeprefix(f"{HOME}/")) for link in found if link.startswith(HOME)}
