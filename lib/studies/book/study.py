"""What a stored study consists of."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any

from lib.studies.fingerprint import fingerprint
from lib.studies.sweeps import Grid
from lib.studies.table import Table, read_table

TABLES = Path(__file__).parent / "tables"

Result = dict[str, float]


def first_to_pass(margin: Callable[[float], float], start: float, most: float) -> Result:
    """The samples at which ``margin(samples)`` first reaches 0, on a ladder of factors ``sqrt 2``.

    It is interpolated between the last two rungs, and is infinite past the ``budget``.
    """
    samples, last = start, margin(start)
    factor = math.sqrt(2) if last < 0 else math.sqrt(0.5)
    while (samples := samples * factor) <= 1.01 * most:
        if ((now := margin(samples)) < 0) != (last < 0):
            return {"samples": samples * factor ** (now / (last - now)), "budget": most}
        last = now
    return {"samples": math.inf, "budget": most}


def quickest(tuning: str, by: list[str], setting: str, folder: Path) -> Grid:
    """For each group ``by``, the ``setting`` with the least median of samples in ``tuning``."""
    file = f"{tuning}.csv"
    table = read_table(folder / file if (folder / file).exists() else TABLES / file)
    medians = table.groupby([*by, setting], sort=False).samples.median().reset_index()
    return medians.loc[medians.groupby(by).samples.idxmin(), [*by, setting]].to_dict("records")


@dataclass(frozen=True)
class Study:
    """One sweep of the book. Its shipped table says which settings and seeds it runs.

    A ``grid`` or ``seeds`` given here take the table's place, which is how a study is first made,
    or extended.
    """

    function: Callable[..., Any]
    grid: Grid | Callable[[Path], Grid] | None = None  # a function reads a folder's tuning table
    seeds: Sequence[int] | None = None
    version: int = 1

    @property
    def made_by(self) -> str:
        return fingerprint(self.function, self.version)

    def cells(self, name: str, folder: Path = TABLES) -> tuple[Grid, Sequence[int]]:
        """The grid and the seeds of the study that has this name."""
        shipped = Table(TABLES / f"{name}.csv")
        shipped.read_if_there()
        rows, settings = shipped.rows.values(), set(signature(self.function).parameters) - {"seed"}
        grid = self.grid(folder) if callable(self.grid) else self.grid
        if grid is None:
            grid = [
                {k: v for k, v in row.items() if k in settings and v is not None} for row in rows
            ]
        return grid, self.seeds or sorted({row["seed"] for row in rows})
