"""A Sphinx extension that tells the search of the numbered statements, and drops unused scripts."""

import json
from collections.abc import Iterator
from typing import Any

from docutils import nodes


def _statements(env: Any) -> Iterator[tuple[str, str, str, str]]:
    """The page, label, number and title of each statement, exercise and figure."""
    for page, kinds in env.toc_fignumbers.items():
        numbers = {label: number for kind in kinds.values() for label, number in kind.items()}
        for node in env.get_doctree(page).findall(nodes.Element):
            if label := next((each for each in node["ids"] if each in numbers), None):
                kind = node.get("realtype") or node.get("type") or node.tagname
                title = node.next_node(nodes.title) if node.get("realtype") else None
                words = title.astext().strip(" ()") if title else ""
                yield page, label, f"{kind.title()} {'.'.join(map(str, numbers[label]))}", words


def _choose(app: Any, page: str, _template: str, context: dict[str, Any], _tree: Any) -> None:
    # Jupyter Book adds Thebe, for live code, twice over. The second copy stops with an error.
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]
    if page == "search":
        data = json.dumps(list(_statements(app.env))).replace("<", "\\u003c")
        app.add_js_file(None, body=f"const STATEMENTS = {data};")


def setup(app: Any) -> dict[str, bool]:
    app.connect("html-page-context", _choose, priority=900)
    return {"parallel_read_safe": True}
