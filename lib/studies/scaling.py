"""From a sweep's table to ``n*(d)`` and its exponent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import erfcx, stdtrit

from lib._support import checks, seeds
from lib.studies.table import query_versions


@dataclass(frozen=True, repr=False)
class Scaling:
    """The law ``n* = constant * d**exponent``. Call it on d to evaluate it.

    ``interval`` is the exponent's 95% interval, ``censored`` counts the runs that never
    succeeded, and ``by_d`` has the ``median``, ``low`` (least) and ``high`` (greatest) count at
    each d, where a censored run counts as infinite.

    ``interval`` trusts the line to say where a censored run would have ended. ``bounds`` does not:
    it holds the least-squares slope's interval for all counts that those runs could have. So a
    censored run at large d leaves it open above, and one at small d open below.
    """

    exponent: float
    interval: tuple[float, float]
    constant: float
    censored: int
    by_d: pd.DataFrame
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, d: Any) -> Any:
        return self.constant * np.asarray(d, dtype=float) ** self.exponent

    def __repr__(self) -> str:
        low, high = self.interval
        exponent = f"{self.exponent:.2f} [{low:.2f}, {high:.2f}]"
        return f"Scaling(exponent {exponent}, {self.censored} censored)"


def _columns(table: pd.DataFrame, names: Sequence[str]) -> None:
    if missing := [name for name in names if name not in table]:
        raise ValueError(f"The table has no column {missing[0]!r}. It has {list(table.columns)}.")
    if "failure" in table and (failed := table.failure.fillna("").astype(bool)).any():
        first = table.failure[failed].iloc[0]
        raise ValueError(f"{failed.sum()} cells failed ({first}). Run them again, or drop them.")
    query_versions(table)


def fit_exponent(
    table: pd.DataFrame,
    *,
    d: str = "d",
    samples: str = "samples",
    budget: str = "budget",
    interval: str = "bootstrap",
    resamples: int = 1000,
    seed: int = 0,
) -> Scaling:
    """Fit a line to log samples against log d. The string arguments name the table's columns.

    A run whose count is infinite is censored: all that is known is that it needs more than its
    ``budget``. The line is the most likely one under Gaussian scatter (a Tobit fit), which is
    least squares when nothing is censored. The bootstrap redraws the runs at each d, so the
    interval shows the spread over seeds and not the curvature of the true law.

    With a handful of seeds the bootstrap is too narrow. ``interval="t"`` gives Student's interval
    instead, with Welch's allowance for a different spread at each d. It needs two or more runs at
    every d, none of them censored.

    >>> runs = pd.DataFrame({"d": [10, 10, 100, 100], "samples": [300, 300, 30_000, 30_000]})
    >>> fit_exponent(runs)
    Scaling(exponent 2.00 [2.00, 2.00], 0 censored)
    """
    checks.choice("interval", interval, ("bootstrap", "t"))
    _columns(table, [d, samples])
    sizes, counts = (table[name].to_numpy(dtype=float) for name in (d, samples))
    censored = np.isposinf(counts)
    if censored.any():
        _columns(table, [budget])
        counts = np.where(censored, table[budget].to_numpy(dtype=float), counts)
    if not all((np.isfinite(values) & (values > 0)).all() for values in (sizes, counts)):
        raise ValueError(f"{d!r} and {samples!r} must be positive. Mark a censored run with inf.")
    if len(set(sizes[~censored])) < 2:
        raise ValueError("An exponent needs runs that succeeded at two or more values of d.")

    generator = seeds.numpy_stream(seed, "bootstrap")
    resamples = checks.integer("resamples", resamples, most=10**6)
    checks.memory(12 * resamples * len(sizes), "The bootstrap", "Lower resamples.")
    rows = np.tile(np.arange(len(sizes)), (1 + resamples, 1))
    groups = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
    if all(len(group) == 1 for group in groups):
        raise ValueError("An interval needs more than one run at some d. Add seeds.")
    for group in groups:
        rows[1:, group] = generator.choice(group, (len(rows) - 1, len(group)))
    slopes, intercepts = _tobit(np.log(sizes), np.log(counts)[rows], censored[rows])
    low, high = np.quantile(slopes[1:], [0.025, 0.975]).tolist()
    by_d = table.groupby(d)[samples].agg(median=lambda v: np.median(v), low="min", high="max")
    bounds = _slope_bounds(np.log(sizes), np.log(counts)[rows[1:]], censored)
    if interval == "t":
        if censored.any() or min(map(len, groups)) < 2:
            raise ValueError('interval="t" needs two or more runs at every d, and none censored.')
        margin = _t_margin(np.log(sizes), np.log(counts), groups)
        low, high = bounds = float(slopes[0] - margin), float(slopes[0] + margin)
    constant = float(np.exp(intercepts[0]))
    return Scaling(float(slopes[0]), (low, high), constant, int(censored.sum()), by_d, bounds)


def _t_margin(x: np.ndarray, y: np.ndarray, groups: list[np.ndarray]) -> float:
    """The slope is a weighted sum of the runs, so its variance is a sum over the groups."""
    weights = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
    parts = np.array([(weights[group] ** 2).sum() * y[group].var(ddof=1) for group in groups])
    if not parts.any():
        return 0.0
    freedom = parts.sum() ** 2 / (parts**2 / [len(group) - 1 for group in groups]).sum()
    return float(stdtrit(freedom, 0.975) * np.sqrt(parts.sum()))


def _slope_bounds(x: np.ndarray, y: np.ndarray, censored: np.ndarray) -> tuple[float, float]:
    """Each row of y is a resample, in which a censored run stands at its budget."""
    centred = x - x.mean()
    low, high = np.quantile(y @ centred / (centred @ centred), [0.025, 0.975]).tolist()
    pulls = centred[censored].round(12)  # how raising that run would tilt the line
    return -np.inf if (pulls < 0).any() else low, np.inf if (pulls > 0).any() else high


def _tobit(x: np.ndarray, y: np.ndarray, censored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expectation-maximisation for each row of y, whose censored entries are lower bounds."""
    design = np.stack([x, np.ones_like(x)])
    solver, filled, spread = np.linalg.pinv(design), y, np.zeros_like(y)
    for _ in range(400 if censored.any() else 0):
        line = filled @ solver @ design
        scatter = np.sqrt(((filled - line) ** 2 + spread).mean(1, keepdims=True)) + 1e-6
        bound = ((y - line) / scatter).clip(-25, 1e4)
        hazard = np.sqrt(2 / np.pi) / erfcx(bound / np.sqrt(2))
        filled = np.where(censored, np.maximum(y, line + scatter * hazard), y)
        spread = censored * scatter**2 * (1 + bound * hazard - hazard**2).clip(min=0)
    slopes, intercepts = (filled @ solver).T
    return slopes, intercepts


def crossings(
    table: pd.DataFrame,
    score: str,
    level: float,
    *,
    rising: bool = True,
    by: Sequence[str] = ("d", "seed"),
    samples: str = "samples",
) -> pd.DataFrame:
    """Turn learning curves into a table for :func:`fit_exponent`.

    Each group of rows in ``by`` is a curve of ``score`` against ``samples``. Its count is where it
    passes ``level`` for good (upwards if ``rising``), interpolated in log samples, or
    linearly from 0. A curve that ends short of the level is censored. One that starts past it, and
    never comes up to it from the other side, is refused.

    >>> curve = pd.DataFrame({"d": 8, "seed": 0, "samples": [10, 1000], "rho": [0.8, 1.0]})
    >>> crossings(curve, "rho", 0.9).samples.round().tolist()
    [100.0]
    """
    by = [by] if isinstance(by, str) else list(by)
    _columns(table, [*by, score, samples])
    rows = []
    for key, curve in table.sort_values(samples).groupby(by, dropna=False):
        n = curve[samples].to_numpy(dtype=float)
        margin = (curve[score].to_numpy(dtype=float) - level) * (1 if rising else -1)
        if np.isnan(margin).any() or len(set(n)) < len(n):
            raise ValueError(f"The curve {key} has missing scores or repeated counts. Check by=.")
        if margin[0] >= 0 and (margin[-1] < 0 or margin.min() >= 0):
            remedy = f"Pass rising={not rising}" if margin[-1] < 0 else "Add smaller sample counts"
            raise ValueError(f"The curve {key} starts past {level:g}. {remedy}.")
        last, count = np.flatnonzero(margin < 0)[-1], np.inf
        if last + 1 < len(n):
            share, (low, high) = np.interp(0, margin[last : last + 2], [0, 1]), n[last : last + 2]
            count = low * (high / low) ** share if low > 0 else share * high
        rows.append({**dict(zip(by, key)), "samples": count, "budget": n[-1]})
    return pd.DataFrame(rows)
