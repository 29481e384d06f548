"""The Sphinx extension that turns the plain notebooks into the site's pages.

Every build reads every page again, which is quick, so no number or reference can go stale. Only
running a chapter is saved, by ``execution.py``.
"""

import base64
import gc
import hashlib
import os
import re
from pathlib import Path
from typing import Any

import execution
import markup
import nbformat
import publishing
from sphinx.util import logging

_PICTURE = re.compile(r"data:image/webp;base64,([\w+/=]+)")
_RUN_TIMES = "<!-- the build puts the run times here -->"


class _Book:
    def __init__(self) -> None:
        self.chapters = {f"chapters/{c.path.stem}": c for c in execution.chapters()}
        self.labels = markup.find_labels(execution.CHAPTERS)
        # A preview runs one chapter, and shows the others without outputs unless they are current.
        only = os.environ.get("BOOK_PREVIEW", "")
        wanted = [c for c in self.chapters.values() if c.path.name.startswith(only)]
        execution.bring_up_to_date(wanted)

    def read(self, app: Any, name: str, source: list[str]) -> None:
        def warn(message: str) -> None:
            logging.getLogger(__name__).warning(message, location=name)

        if (chapter := self.chapters.get(name)) is None:
            text = source[0].replace(_RUN_TIMES, self._run_times())
            source[0] = markup.with_glossary(markup.references(text, "", self.labels, warn))
            return
        notebook = chapter.executed() if chapter.record.exists() else chapter.notebook
        markup.to_myst(notebook, chapter.path.name, self.labels, warn)
        for cell in notebook.cells:
            if {"hide-input", "hide-cell"} & set(cell.metadata.get("tags", ())):
                title, _, cell.source = cell.source.partition("\n")
                prompts = {"code_prompt_show": title.lstrip("# "), "code_prompt_hide": "Hide"}
                cell.metadata.setdefault("mystnb", {}).update(prompts)
            if "work" in cell.metadata.get("tags", ()):
                cell.outputs = []
            for data in (output.get("data", {}) for output in cell.get("outputs", ())):
                if "text/html" in data:
                    data.pop("image/png", None)
                    data["text/html"] = _with_picture_files(data["text/html"], Path(app.outdir))
        source[0] = nbformat.writes(notebook)

    def _run_times(self) -> str:
        rows = [
            f"| [](../{c.path.name}) | {c.recorded()['seconds']:.0f} |"
            for c in self.chapters.values()
            if c.record.exists()
        ]
        return "\n".join(["| chapter | seconds |", "|---|---|", *rows])

    def write_downloads(self, app: Any, error: Exception | None) -> None:
        """A page's download is the published notebook, which can install ``lib``."""
        if error is None:
            current = [chapter for chapter in self.chapters.values() if chapter.record.exists()]
            publishing.publish(current, Path(app.outdir, "_sources", "chapters"))


def _with_picture_files(html: str, site: Path) -> str:
    """Move the pictures out of the page, so that a frame is fetched only when it is shown."""
    (site / "_figures").mkdir(parents=True, exist_ok=True)

    def saved(picture: re.Match[str]) -> str:
        name = f"_figures/{hashlib.sha256(picture[1].encode()).hexdigest()[:20]}.webp"
        (site / name).write_bytes(base64.b64decode(picture[1]))
        return f"../{name}"

    return _PICTURE.sub(saved, html)


def _start(app: Any) -> None:
    # Sphinx loads a page's whole tree for each reference to a figure, and at Python's usual
    # threshold the collector then walks every live object again and again.
    gc.set_threshold(100_000)
    book = _Book()
    app.connect("source-read", book.read)
    app.connect("build-finished", book.write_downloads)


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", _start)
    app.connect("env-get-outdated", lambda _app, env, *_: list(env.found_docs))
    return {"parallel_read_safe": True}
