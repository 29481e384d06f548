"""The published notebooks, and the Colab buttons that open them.

A published notebook carries its outputs. Where the repository's address is known, it also installs
``lib`` from there, and its links lead to the site. As a Sphinx extension, this turns the buttons
on. As a script, it writes the notebooks.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import execution
import markup
import nbformat

BRANCH = "notebooks"
BLANK = 'LIB_SOURCE = ""'


def repository() -> str | None:
    """The address in BOOK_REPOSITORY, or else the one that GitHub Actions gives."""
    address = os.environ.get("BOOK_REPOSITORY")
    if not address and os.environ.get("GITHUB_REPOSITORY"):
        address = f"{os.environ['GITHUB_SERVER_URL']}/{os.environ['GITHUB_REPOSITORY']}"
    if not address:
        return None
    address = address.rstrip("/").removesuffix(".git")
    if not re.fullmatch(r"https://github\.com/[\w.-]+/[\w.-]+", address):
        raise ValueError(f"Colab needs https://github.com/OWNER/NAME, got {address!r}.")
    return address


def site() -> str | None:
    """The address in BOOK_SITE, or else the one that GitHub Pages gives the repository."""
    if address := os.environ.get("BOOK_SITE"):
        return address.rstrip("/")
    if (address := repository()) is None:
        return None
    owner, name = address.split("/")[-2:]
    host = f"{owner.lower()}.github.io"
    return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"


def stamp(notebook: Any, source: str) -> Any:
    """Set a notebook to install ``lib`` from ``source``, and return it."""
    for cell in notebook.cells:
        cell.source = cell.source.replace(BLANK, f"LIB_SOURCE = {json.dumps(source)}")
    return notebook


def linked_to(site: str, text: str, labels: markup.Labels) -> str:
    """Links to other files lead to their pages on the site, where an equation's label is longer."""

    def address(link: re.Match[str]) -> str:
        page, label = link.groups()
        prefix = "equation-" if labels.get(label, [""])[0] == "Equation" else ""
        return f"]({site}/chapters/{page}.html{f'#{prefix}{label}' if label else ''})"

    return re.sub(r"\]\(([\w/-]+)\.(?:ipynb|md)(?:#(?:cell-id=)?([\w-]+))?\)", address, text)


def _for_colab(cell: Any) -> None:
    """Colab finds an anchor by its name, and names a folded cell by its title."""
    if cell.cell_type == "markdown":
        cell.source = re.sub(r'<a id="([\w-]+)">', r'<a id="\1" name="\1">', cell.source)
    elif {"hide-input", "hide-cell"} & set(cell.metadata.get("tags", ())):
        cell.source = cell.source.replace("# ", "# @title ", 1)


def publish(chapters: list[execution.Chapter], folder: Path) -> None:
    address, revision, pages = repository(), os.environ.get("GITHUB_SHA"), site()
    folder.mkdir(parents=True, exist_ok=True)
    labels = markup.find_labels(execution.CHAPTERS)
    for chapter in chapters:
        notebook = chapter.executed()
        if address:
            stamp(notebook, f"git+{address}" + (f"@{revision}" if revision else ""))
        for cell in notebook.cells:
            cell.metadata.pop("printed", None)
            if cell.cell_type == "markdown" and pages:
                cell.source = linked_to(pages, cell.source, labels)
            _for_colab(cell)
            for data in (output.get("data", {}) for output in cell.get("outputs", ())):
                if "image/png" in data:  # GitHub shows that, and would run no slider's script
                    data.pop("text/html", None)
        nbformat.write(notebook, folder / chapter.path.name)


def _configure(_app: Any, config: Any) -> None:
    options, address = config.html_theme_options, repository()
    options["repository_url"] = address or ""
    options["repository_branch"] = BRANCH
    options["use_repository_button"] = bool(address)
    options["launch_buttons"] = (
        {"colab_url": "https://colab.research.google.com"} if address else {}
    )


def setup(app: Any) -> dict[str, bool]:
    app.connect("config-inited", _configure)
    return {"parallel_read_safe": True}


if __name__ == "__main__":
    if repository() is None:
        sys.exit("Set BOOK_REPOSITORY to the repository's address, https://github.com/OWNER/NAME.")
    execution.bring_up_to_date(everything := execution.chapters())
    publish(everything, Path(sys.argv[1]) / "chapters")
