"""A Sphinx extension that gives a page to each file of code that the text links to.

``[`name`](../../lib/file.py#name)`` leads to the file on GitHub, and on the site to its line.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.util import logging

_LINK = re.compile(r"\[`([^`]+)`\]\(((?:\.\./)+)([\w/]+)\.py(?:#([\w.]+))?\)")


def line_of(name: str, path: Path) -> int | None:
    """Where a function, a class or a method is defined."""
    node: Any = ast.parse(path.read_bytes())
    for part in name.split("."):
        node = next((child for child in node.body if getattr(child, "name", "") == part), None)
        if node is None:
            return None
    return node.lineno


def setup(app: Any) -> dict[str, bool]:
    files: set[str] = set()

    def link(_app: Any, page: str, source: list[str]) -> None:
        def anchor(match: re.Match[str]) -> str:
            words, up, file, name = match.groups()
            path = Path(app.srcdir, f"{file}.py")
            line = path.exists() and (line_of(name, path) if name else 1)
            if not line:
                logging.getLogger(__name__).warning(f"{match[0]} leads nowhere.", location=page)
                return match[0]
            files.add(file)
            return f'<a href="{up}_code/{file}.html#line-{line}">`{words}`</a>'

        source[0] = _LINK.sub(anchor, source[0])

    def pages(_app: Any) -> Iterator[tuple[str, dict[str, str], str]]:
        for file in sorted(files):
            code = Path(app.srcdir, f"{file}.py").read_text(encoding="utf-8")
            listing = highlight(code, PythonLexer(), HtmlFormatter(linespans="line"))
            body = f'<h1>{file}.py</h1><div class="listing notranslate">{listing}</div>'
            yield f"_code/{file}", {"title": f"{file}.py", "body": body}, "page.html"

    app.connect("source-read", link)
    app.connect("html-collect-pages", pages)
    return {"parallel_read_safe": False}
