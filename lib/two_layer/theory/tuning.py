"""The report's quick look for a better recipe: a few changes, tried in the prediction alone."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from lib._support.progress import progress_bar
from lib.two_layer.activations import SpreadLogCosh
from lib.two_layer.recipe import Recipe
from lib.two_layer.theory.learning_curve import LearningCurve

Forecast = tuple[LearningCurve, float]  # with the samples that it needs for the goal
Advice = SimpleNamespace  # reports pickled by a release look for it here, and no longer use it

_LONGEST_TRIAL = 2000  # samples per dimension
# A change must cut the error to this share, and the tuned recipe the budget: less may be chance.
_WORTH_A_CHANGE, _WORTH_A_RECIPE = 0.9, 0.8


def tuned(curve_of: Callable[[Recipe], LearningCurve], given: Forecast, goal: float) -> Forecast:
    """Change one setting at a time, and keep what helps. If nothing does, return ``given``."""
    (curve, needed), recipe = given, given[0].recipe
    changes: list[Any] = [{name: _short(getattr(recipe, name) / 3)} for name in ("gamma", "c")]
    if recipe.activation is None:  # with a bounded slope, a long first step cannot overflow
        changes += [{"c": 3 * recipe.c}, {"activation": SpreadLogCosh(0.1, 1.5)}]
    # Recipes differ most at a budget that is not yet enough.
    trial = round(min(needed / 2, _LONGEST_TRIAL * curve.d))
    least = curve.error(trial, runs=1)
    with progress_bar(len(changes) + 2, "Tuning", "recipes") as bar:
        for change in changes:
            other = curve_of(curve.recipe.replace(**change))
            if (error := other.error(trial, runs=1)) < _WORTH_A_CHANGE * least:
                curve, least = other, error
            bar.update()
        samples = curve.samples_for(goal)
        bar.update()
        # The best last step depends on the budget, so it is chosen once that is roughly known.
        trial = round(min(samples, _LONGEST_TRIAL * curve.d))
        usual = curve.recipe.plan(curve.d, trial).schedule.final_gamma
        steps = [_short(min(factor * usual, curve.recipe.gamma)) for factor in (1 / 3, 3)]
        other = min(map(curve.rescheduled, steps), key=lambda each: each.error(trial, runs=1))
        if (fewer := other.samples_for(goal)) < _WORTH_A_CHANGE * samples:
            curve, samples = other, fewer
    if samples == needed == math.inf:
        return min(given, (curve, samples), key=lambda forecast: forecast[0].error(trial))
    return (curve, samples) if samples < _WORTH_A_RECIPE * needed else given


def _short(value: float) -> float:
    return float(f"{value:.2g}")
