"""The progress bar: shown to a person for long work, and never in a log or the built book."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tqdm import tqdm

_one_bar = threading.Lock()  # held by the outermost job, so that the jobs inside it show none


def building_book() -> bool:
    return os.environ.get("LIB_BOOK_BUILD") == "1"


@contextmanager
def progress_bar(total: int, label: str, unit: str) -> Iterator[tqdm]:
    with ExitStack() as stack:
        if outermost := _one_bar.acquire(blocking=False):
            stack.callback(_one_bar.release)
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        shown = outermost and not building_book() and (in_notebook or sys.stderr.isatty())
        place = {"file": stack.enter_context(_NotebookLine()), "ncols": 80} if in_notebook else {}
        style = {"desc": label, "unit": f" {unit}", "delay": 2, "leave": False, **place}
        yield stack.enter_context(tqdm(total=total, disable=not shown, **style))


class _NotebookLine:
    """One line of a cell's output that can be erased. On stderr, an empty pink box would stay."""

    handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display  # a notebook has it loaded already

        if not text.strip():
            return
        if self.handle is None:
            self.handle = display({"text/plain": text.strip()}, raw=True, display_id=True)
        else:
            self.handle.update({"text/plain": text.strip()}, raw=True)

    def __enter__(self) -> "_NotebookLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self.handle is not None:
            self.handle.update({"text/html": "", "text/plain": ""}, raw=True)
