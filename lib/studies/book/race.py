"""One pass against batch reuse, each tuned for its own good, up to a large d."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import lib
from lib import hermite
from lib._support import checks
from lib.studies.book.one_pass import one_pass
from lib.studies.book.study import TABLES, Result, first_to_pass
from lib.studies.table import read_table
from lib.two_layer.activations import Matched, RandomSigns, SpreadLogCosh

WIDTH, GOAL = 64, 0.1
METHODS = ("paper", "one pass", "log cosh")
_SETTINGS = ("c", "gamma", "final_gamma", "weak", "held_out", "bias_range", "penalty")
# The tuner takes one pass from the largest size down. The race gives it a better recipe still.
_TUNED_FOR_ONE_PASS = {3: (1024, 256, 64), 4: (512, 256, 128, 64)}
# At a small d the polynomials do best with steps whose mean drag beats the signal, since the labels
# that make the drag hardly ever come up. From here on they do come up, and the drift must stay
# positive, as the theorem asks. These are from a search on the overlaps, like that for one pass.
_POSITIVE_DRIFT_FROM = 4096
_POSITIVE_DRIFT = {  # samples / d, the sizes, and the _SETTINGS
    3: (250, (4.14, 0.073, 0.685), (0.0631, 0.0264, 0.00521, 0.113, 0.00371, 4.3, 3.29e-11)),
    4: (3000, (0.0462, 1.56, 0.00221, 0.182), (0.013, 0.0151, 0.00195, 0.332, 0.00188, 12, 2e-11)),
}


def _batch(method: str, d: int, most: int = 128) -> int:
    """For reuse. Large batches make a run quick, and the polynomials' small steps allow more."""
    return min(most, max(32, d // 8) if method == "paper" else d // 8)


def race_tuning(method: str, degree: int, seed: int) -> pd.DataFrame:
    """Tune a method at one d after another, each time from its recipe for the last."""
    link, rows = hermite.basis(degree), []
    told = lib.Recipe(
        reuse=False, activation=Matched(link), bias_range=0, penalty=1e-4, held_out=0.03
    )
    told = told.replace(gamma=0.6, final_gamma=0.2, weak=0.7)
    starts = {"one pass": told, "paper": lib.recipes.paper(degree), "log cosh": lib.Recipe()}
    recipe = untuned = starts[method].replace(width=WIDTH)
    for d in _TUNED_FOR_ONE_PASS[degree] if method == "one pass" else (64, 512, 8192):
        forecast = d > (64 if method == "paper" else 1024)  # where real runs would take hours
        # A recipe from a small d can lean on luck that a large d lacks, so the preset is tried too.
        tried = [recipe, untuned] if method == "paper" and d == 8192 else [recipe]
        search = partial(lib.tune, link, d, GOAL, keep_family=True, trials=250, seed=seed + d)
        once = method == "one pass"
        batch = one_pass(degree, d)[0].batch_size if once else _batch(method, d, most=1024)
        found = [search(recipe=start, forecast=forecast, batch_size=batch) for start in tried]
        advice = min(found, key=lambda each: each.samples)
        recipe, family = advice.recipe, advice.recipe.activation
        numbers = np.hstack([value for name, value in vars(family).items() if name != "link"])
        rows.append(
            {"d": d, "forecast": forecast, "samples": advice.samples}
            | {"family": type(family).__name__, "sizes": " ".join(map(str, numbers))}
            | {name: getattr(recipe, name) for name in _SETTINGS}
        )
    return pd.DataFrame(rows)


def entrant(method: str, degree: int, d: int) -> tuple[lib.Recipe, float]:
    """A method's recipe in the race, and roughly the samples that it needs for an error of 0.1.

    The method is ``"one pass"``, ``"log cosh"`` or ``"paper"``, and the link is h3 or h4.
    """
    checks.choice("method", method, METHODS)
    degree, d = checks.integer("degree", degree, least=3, most=4), checks.integer("d", d, least=8)
    if method == "one pass":
        recipe, samples = one_pass(degree, d)
        return recipe.replace(width=WIDTH), samples
    recipe = lib.Recipe(width=WIDTH, batch_size=_batch(method, d), strong_reuse=method != "paper")
    if method == "paper" and d >= _POSITIVE_DRIFT_FROM:
        ratio, sizes, values = _POSITIVE_DRIFT[degree]
        recipe = recipe.replace(activation=RandomSigns(sizes), standardize=False)
        return recipe.replace(**dict[str, Any](zip(_SETTINGS, values))), ratio * d
    rows = read_table(TABLES / "race_tuning.csv").query("method == @method and degree == @degree")
    if method == "paper":  # their recipe for a smaller d leans on luck that a larger d lacks
        rows = rows[rows.d >= d]
    row = rows.loc[np.log(rows.d / d).abs().idxmin()]
    sizes = tuple(float(size) for size in row.sizes.split())
    activation = RandomSigns(sizes) if method == "paper" else SpreadLogCosh(*sizes)
    recipe = recipe.replace(activation=activation, **row[list(_SETTINGS)].to_dict())
    return recipe, row.samples * d / row.d


def _error(
    degree: int, d: int, samples: float, recipe: lib.Recipe, seed: int, device: str
) -> float:
    link, n = hermite.basis(degree), round(samples)
    return lib.simulate_network(link, d, n, recipe=recipe, seed=seed, device=device).error


def _count(
    degree: int, d: int, recipe: lib.Recipe, expected: float, seed: int, device: str
) -> Result:
    return first_to_pass(
        lambda n: math.log(GOAL / _error(degree, d, n, recipe, seed, device)),
        start=expected / 2,
        most=8 * expected,
    )


def race_samples(method: str, degree: int, d: int, seed: int, device: str = "cpu") -> Result:
    """The samples with which a method first reaches a test error of 0.1."""
    return _count(degree, d, *entrant(method, degree, d), seed, device)


def race_cautious(degree: int, d: int, seed: int, device: str = "cpu") -> Result:
    """That count for the polynomials at a small d, with the constants that a large d needs."""
    recipe, expected = entrant("paper", degree, _POSITIVE_DRIFT_FROM)
    recipe = recipe.replace(batch_size=_batch("paper", d))
    return _count(degree, d, recipe, expected * d / _POSITIVE_DRIFT_FROM, seed, device)


def race_burst(burst: bool, d: int, seed: int, device: str = "cpu") -> Result:
    """That count for one pass on h3, with its opening burst, or without and nothing retuned."""
    recipe, expected = one_pass(3, d, burst)
    return _count(3, d, recipe.replace(width=WIDTH), expected, seed, device)


def race_error(
    method: str, degree: int, ratio: int, d: int, seed: int, device: str = "cpu"
) -> Result:
    """A method's test error from ``ratio * d`` samples."""
    recipe, expected = entrant(method, degree, d)
    short = expected / (ratio * d)
    if short > 1:  # Phase II keeps its samples
        recipe = recipe.replace(held_out=recipe.held_out * short)
    else:  # samples to spare go into a smaller last step
        recipe = recipe.replace(final_gamma=recipe.plan(d).schedule.final_gamma * short)
    return {"error": _error(degree, d, ratio * d, recipe, seed, device)}


def loss_error(method: str, d: int, seed: int, device: str = "cpu") -> Result:
    """The default recipe on h3 from ``200 d`` samples, with reuse, or in one pass of some loss."""
    recipe = lib.Recipe(width=WIDTH, batch_size=_batch(method, d), held_out=0.1)
    recipe = recipe if method == "reuse" else recipe.replace(reuse=False, loss=method)
    return {"error": _error(3, d, 200 * d, recipe, seed, device)}


def absolute_samples(d: int, seed: int, device: str = "cpu") -> Result:
    """The count of :func:`race_samples` on h3, for one pass on the absolute loss, told the link."""
    # The best of sixteen settings, on other seeds. The h1 meets the sign's degree 1.
    recipe = lib.Recipe(
        reuse=False, loss="absolute", activation=hermite.basis(3) - hermite.basis(1)
    )
    recipe = recipe.replace(gamma=0.17, final_gamma=0.01, weak=0.15, bias_range=2)
    recipe = recipe.replace(width=WIDTH, batch_size=_batch("absolute", d), held_out=0.03)
    return first_to_pass(
        lambda n: math.log(GOAL / _error(3, d, n, recipe, seed, device)), 20 * d, most=320 * d
    )
