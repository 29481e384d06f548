"""Sweep tables on disk: plain CSV that survives a kill, a spreadsheet and a second writer."""

import csv
import io
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from lib._support.alerts import warn
from lib.studies.rows import BOOKKEEPING, Fields, Row, decode, encode, is_intact


class Table:
    """The verified ``rows`` of a file, and the ``notes`` typed beside them, both by cell."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        # Resolved now, since a cell may change the folder, and so that a link is written through.
        self.path = Path(path).expanduser().resolve()
        self.rows: dict[str, Row] = {}
        self.notes: dict[str, Fields] = {}
        self._header: dict[str, None] = {}  # of the file as this object last wrote it

    def read(self) -> None:
        """Take the rows from the file. A last line that was cut off in writing is left out."""
        # A character may be torn too. Its replacement then fails the row's checksum.
        text = self.path.read_text(encoding="utf-8-sig", errors="replace")
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        first = text.lstrip().partition("\n")[0].replace('"', "")
        delimiter = next((mark for mark in ";\t" if "made_by" in first.split(mark)), ",")
        reader = csv.reader(io.StringIO(text), delimiter=delimiter)
        lines = [(reader.line_num, line) for line in reader if any(map(str.strip, line))]
        names = lines[0][1] if lines else []
        advice = " It is not UTF-8 text: save it as 'CSV UTF-8'." if "\ufffd" in text else ""
        if missing := [name for name in BOOKKEEPING if name not in names]:
            lacks = f"its first line lacks {', '.join(missing)}"
            raise ValueError(f"{self.path} is not a sweep table: {lacks}.{advice}")
        if twice := [name for name, count in Counter(names).items() if name and count > 1]:
            raise ValueError(f"{self.path} has two columns called {twice[0]!r}. Rename yours.")
        beside = names[1 + max(map(names.index, BOOKKEEPING)) :]

        self.rows, self.notes, self._header = {}, {}, {}
        for number, line in lines[1:]:
            fields = {name: value for name, value in zip(names, line) if name or value}
            noted = beside and not (any(fields.get(n) for n in beside) and is_intact(fields))
            notes = {name: fields.pop(name) for name in beside if noted and name in fields}
            try:
                row = decode(fields)
            except ValueError as error:
                if number < lines[-1][0] or text.endswith("\n"):
                    raise ValueError(f"{self.path}, line {number}: {error}{advice}") from None
                warn(f"{self.path}: the last line is cut off or changed, and is left out.")
            else:
                self.rows[row["cell"]], self.notes[row["cell"]] = row, notes

    def read_if_there(self) -> None:
        if self.path.exists() and self.path.stat().st_size:
            self.read()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The system frees the lock if this process dies."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(f"{self.path}.lock", timeout=0).acquire()
        except Timeout:
            raise RuntimeError(
                f"Another sweep is writing to {self.path}. Wait for it, or use another path."
            ) from None
        except (OSError, NotImplementedError) as error:
            raise OSError(f"{self.path} cannot be locked: {error}. Use a local folder.") from None
        with lock:
            yield

    def add(self, rows: list[Row]) -> None:
        """Store a cell: at the end of the file if it fits under the header, or else afresh."""
        self.rows |= {row["cell"]: row for row in rows}
        for wait in (0.1, 0.3, 1, 3, None):  # on Windows, a virus scanner may hold the file
            try:
                fits = self._header.keys() >= rows[0].keys() and self.path.exists()
                return self._write(self.path, "a", rows) if fits else self.save()
            except PermissionError:
                if wait is None:
                    remedy = "Close it in other programs and run again: its rows are kept."
                    raise PermissionError(f"{self.path} cannot be written. {remedy}") from None
                self._header = {}
                time.sleep(wait)

    def save(self) -> None:
        """Replace the file in one step."""
        notes = [name for fields in self.notes.values() for name in fields]
        self._header = dict.fromkeys([*_names(self.rows.values()), *BOOKKEEPING, *notes])
        draft = Path(f"{self.path}.writing")
        self._write(draft, "w", self.rows.values())
        if self.path.exists():
            shutil.copymode(self.path, draft)
        draft.replace(self.path)

    def _write(self, path: Path, mode: str, rows: Iterable[Row]) -> None:
        with path.open(mode, encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(self._header), lineterminator="\n")
            if mode == "w":
                writer.writeheader()
            writer.writerows(self.notes.get(row["cell"], {}) | encode(row) for row in rows)
            file.flush()
            os.fsync(file.fileno())


def keyed(rows: list[Row], made_by: str, key: str) -> list[Row]:
    """A cell's rows under its key. If there are several, each says which it is, as in ``2/5``."""
    places = [f" {i + 1}/{len(rows)}" * (len(rows) > 1) for i in range(len(rows))]
    return [row | {"made_by": made_by, "cell": key + place} for row, place in zip(rows, places)]


def by_cell(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The rows of each cell that has all of them, in their own order."""
    found: dict[tuple[str, int], dict[int, Row]] = {}
    for row in rows:
        key, _, place = row["cell"].partition(" ")
        number, count = map(int, (place or "1/1").split("/"))
        found.setdefault((key, count), {})[number] = row
    return {
        key: [part[i] for i in sorted(part)] for (key, n), part in found.items() if len(part) == n
    }


def _names(rows: Iterable[Row]) -> list[str]:
    return [*dict.fromkeys(name for row in rows for name in row if name not in BOOKKEEPING)]


def as_frame(rows: list[Row]) -> pd.DataFrame:
    """Settings and results, then ``failure`` (empty if the cell ran) and ``made_by``."""
    frame = pd.DataFrame(rows, columns=[*_names(rows), "failure", "made_by"])
    for name in frame.select_dtypes(float):
        values = [row.get(name) for row in rows]
        if any(type(value) is int and abs(value) > 2**53 for value in values):  # a float rounds it
            frame[name] = pd.Series(values, dtype=object)
    return frame.assign(failure=[row["failure"] or "" for row in rows])


def query_versions(frame: pd.DataFrame) -> None:
    """Warn if rows come from more than one version of a function."""
    versions = sorted(map(str, frame["made_by"].dropna().unique())) if "made_by" in frame else []
    if len({version.partition(" ")[0] for version in versions}) < len(versions):
        warn(
            f"This table mixes versions of one function: {', '.join(versions)}. "
            "Choose one, with table[table.made_by == ...], before you pool its rows."
        )


def read_table(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a table that :func:`sweep` wrote, even after a spreadsheet has saved it again.

    A table whose values have changed is refused, with the line and the cause. One that holds
    several versions of a function is returned whole, with a warning.
    """
    table = Table(path)
    table.read()
    frame = as_frame(list(table.rows.values()))
    query_versions(frame)
    return frame
