"""Load and remake the book's studies, which ship with the package as tables."""

import inspect
import itertools
import os
import pkgutil
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import pandas as pd

from lib._support import checks
from lib.studies import book
from lib.studies.book.study import TABLES, Study, quickest
from lib.studies.sweeps import keyed_cells, sweep
from lib.studies.table import Table, by_cell, keyed, read_table

# By function. Raise one when a change alters the results: its tables are refused until remade.
_VERSIONS = {
    "weak_recovery": 2,
    "race_samples": 2,
    "race_error": 2,
    "pass_race": 2,
    "multi_index": 2,
}
_TUNED = {
    "online_tuned": partial(quickest, "online_tuning", ["degree", "d"], "boost"),
    "bump": partial(quickest, "bump_tuning", ["reuse", "d"], "gamma"),
    "walk": partial(quickest, "walk_tuning", ["change", "d"], "size"),
}


def _shipped() -> Iterator[tuple[str, Study]]:
    """A study for each table, whose rows name the function that made them."""
    topics = [
        topic.name for topic in pkgutil.iter_modules(book.__path__) if topic.name != "catalogue"
    ]
    members = (inspect.getmembers(getattr(book, topic), inspect.isfunction) for topic in topics)
    functions = dict(itertools.chain(*members))
    for path in sorted(set(TABLES.glob("[a-z]*.csv")) - set(TABLES.glob("*.partial.csv"))):
        name = pd.read_csv(path, sep=None, engine="python", nrows=1).made_by[0].split()[0]
        yield path.stem, Study(functions[name], _TUNED.get(path.stem), None, _VERSIONS.get(name, 1))


STUDIES = dict(_shipped())

Folder = str | os.PathLike[str]


def load(name: str, folder: Folder | None = None) -> pd.DataFrame:
    """The table of a study: the shipped one, or one remade in ``folder``.

    ``STUDIES`` lists the names. A table from another version of its study is refused.
    """
    checks.choice("name", name, STUDIES)
    table = read_table(Path(folder or TABLES) / f"{name}.csv")
    if stale := set(table.made_by) - {STUDIES[name].made_by}:
        raise ValueError(
            f"The table {name} was made by {stale.pop()!r}, and its study is now "
            f"{STUDIES[name].made_by!r}. Remake it with: python -m lib.studies {name}"
        )
    return table


def default_folder() -> Path:
    """In a clone, the shipped tables. An installed package is never written to."""
    in_a_clone = (Path(__file__).parents[3] / "_toc.yml").exists()
    return TABLES if in_a_clone else Path("tables").resolve()


def remake(
    name: str,
    *,
    folder: Folder | None = None,
    executor: Executor | None = None,
    device: str = "cpu",
) -> pd.DataFrame:
    """Compute a study afresh, and once every cell has run, write ``folder / name.csv``.

    The default folder is that of the shipped tables in a clone, and ``tables`` in the working
    folder when lib is installed. An interrupted run resumes. ``device`` goes to the studies that
    can use a GPU.
    """
    checks.choice("name", name, STUDIES)
    checks.device(device)
    study, table = STUDIES[name], Table(Path(folder or default_folder()) / f"{name}.csv")
    takes_device = "device" in inspect.signature(study.function).parameters
    function = partial(study.function, device=device) if takes_device else study.function
    grid, seeds = study.cells(name, table.path.parent)
    unfinished = Table(table.path.with_suffix(".partial.csv"))
    # Unfinished rows go by their fingerprint, so that none survives an edit in between.
    frame = sweep(function, grid, seeds, path=unfinished.path, executor=executor)
    if frame.failure.any():
        raise RuntimeError(
            f"Cells of {name} failed, so its table is unchanged. See {unfinished.path}."
        )
    unfinished.read()
    rows, computed = by_cell(unfinished.rows.values()), keyed_cells(frame.made_by[0], grid, seeds)
    for old, new in zip(computed, keyed_cells(study.made_by, grid, seeds)):
        table.rows |= {row["cell"]: row for row in keyed(rows[old], study.made_by, new)}
    table.save()
    for leftover in (unfinished.path, Path(f"{unfinished.path}.lock")):
        leftover.unlink(missing_ok=True)
    return frame.assign(made_by=study.made_by)
