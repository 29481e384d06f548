"""One search for a recipe that needs few samples, the same for every method.

Every trial is a run of :func:`lib.simulate_network`. The search is an evolution strategy on the
logarithms of the settings. It nudges them all at random, runs the nudge and its opposite on one
seed, and moves towards the better of the two. Meanwhile it adjusts the budget so that about half
of the trials reach the goal, since that is where two recipes differ most.
"""

import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lib import exponents, hermite, recipes
from lib._support import checks, seeds
from lib._support.alerts import Diverged
from lib._support.functions import Link
from lib._support.modes import own_modes
from lib._support.progress import progress_bar
from lib.two_layer.activations import Matched, RandomSigns, SpreadLogCosh
from lib.two_layer.recipe import Recipe
from lib.two_layer.simulation import simulate_network
from lib.two_layer.theory.learning_curve import MOST_RATIO, LearningCurve

Trial = Callable[[Recipe, int, int], tuple[float, float]]  # to an error and the best overlap

_PAIRS = 5  # of trials between two moves
_FIRST_NUDGE, _LAST_NUDGE = 0.4, 0.2  # in the logarithm of a setting
_STRIDE = 3.0  # a move is this times the nudge's size times the mean of the better nudges
# These settings act only over a long way, so their nudges are this much larger.
_WIDER = {"penalty": 4.0, "damping": 2.0, "weak": 2.0, "held_out": 1.5, "bias_range": 1.5}
_TUNABLE: dict[type, tuple[str, ...]] = {
    RandomSigns: ("sizes",),
    SpreadLogCosh: ("low", "high"),
    Matched: ("damping", "residual"),
}
_HIGHEST = {"weak": 1.0, "held_out": 0.7}
_FIRST_FACTORS = (1, 1 / 2, 1 / 4, 1 / 10, 1 / 30, 3)  # of gamma, before the search proper
_NOTHING = 0.9  # an error from which nothing has been learned
_CHECKS = 15  # runs on new seeds, of which two thirds must reach the goal
_TEST_SAMPLES = 4000
_LONGEST_RUN = 4_000_000  # samples; hundreds of such runs would take hours
_OWN_SEEDS = 10**6  # the trials' seeds start here, far from those that a user will report on


@dataclass(frozen=True, repr=False)
class Advice:
    """A ``recipe``, and the ``samples`` with which most of its runs reach the goal.

    ``errors`` are the test errors, in order, of 15 such runs on new seeds. The budget was raised
    until ten of them passed, which leaves the median run a margin.
    """

    recipe: Recipe
    samples: int
    errors: tuple[float, ...]

    def __repr__(self) -> str:
        spread = f"{self.errors[0]:.2g} to {self.errors[-1]:.2g}"
        median = statistics.median(self.errors)
        return f"{self.recipe}\n{self.samples:,} samples: median error {median:.2g} ({spread})"


@own_modes
def tune(
    link: Link,
    d: int,
    error: float = 0.1,
    *,
    recipe: Recipe | None = None,
    keep_family: bool = False,
    trials: int = 300,
    forecast: bool = False,
    noise: float = 0.0,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> Advice:
    """Search for settings with which a method reaches a test ``error`` from few samples.

    The method is the ``recipe``'s rule, loss, width, batch size and averaging, which stay as they
    are. The search sets the activation, the steps, the schedule and Phase II. It always holds
    samples out for Phase II, so that one pass really sees each sample once.

    It makes about ``1.5 * trials`` runs of about the size that it advises: minutes at d = 1,024.

    Args:
        error: The goal, as :func:`lib.relative_error` scores it.
        recipe: The method, and one place for the search to start.
        keep_family: Tune the recipe's own kind of activation only. Otherwise log cosh, random
            polynomials and :class:`~lib.two_layer.activations.Matched` are tried as well.
        trials: The length of the search.
        forecast: Replace every run by one that :func:`lib.predict_error` imagines, which takes
            about a second at any d. The advice then shares that function's limits.
        seed: Sets the search. Its runs take seeds from a million up.
    """
    recipe, goal = Recipe.given(recipe, **changes), checks.number("error", error, high=1)
    d = checks.integer("d", d, least=3)
    most = MOST_RATIO * d if checks.flag("forecast", forecast) else _LONGEST_RUN
    moves = checks.integer("trials", trials, least=6 * _PAIRS, most=10**6) // (2 * _PAIRS)
    starts = _starts(link, recipe, checks.flag("keep_family", keep_family))
    generator = seeds.numpy_stream(seed, "tuning")

    def trial(recipe: Recipe, samples: int, seed: int) -> tuple[float, float]:
        if samples > most:
            raise ValueError(
                f"No recipe that was tried reaches an error of {goal:g} within {most:,} samples. "
                + ("Raise error." if forecast else "Raise error, or pass forecast=True.")
            )
        where: dict[str, Any] = {"noise": noise, "seed": seed, "device": device}
        bar.update()
        try:
            if forecast:
                return LearningCurve(link, d, recipe, **where).error(samples, runs=1), 0.0
            run = simulate_network(
                link, d, samples, recipe=recipe, test_samples=_TEST_SAMPLES, **where
            )
        except Diverged:
            return math.inf, 0.0
        return run.error, float(run.overlap.abs().max())

    with progress_bar(3 * trials // 2, "Tuning", "runs") as bar:
        search = _Search(trial, goal, generator)
        leads = search.first_guesses(starts, 8 * d)
        if len(leads) > 1:  # a family may start badly and tune well, so each gets a short search
            limit = min(most, 4 * leads[0][1])
            leads = [search.improved(*lead, moves // 5, limit, _FIRST_NUDGE) for lead in leads]
        best = min(leads, key=lambda lead: lead[1])
        return search.checked(*search.improved(*best, moves, most, _LAST_NUDGE))


def _starts(link: Link, recipe: Recipe, keep_family: bool) -> list[Recipe]:
    """The given recipe, then one for each other family of activations."""
    own = recipe.replace(
        activation=recipe.activation or SpreadLogCosh(),
        weak=recipe.weak or 0.4,
        held_out=recipe.held_out or 0.15,
    )
    if keep_family:
        return [own]
    polynomial = hermite.as_polynomial(link, most=6)
    paper = recipes.paper(polynomial.degree if polynomial else exponents.information_exponent(link))
    usual = own.replace(gamma=Recipe.gamma, final_gamma=None, penalty=Recipe.penalty)
    others = [
        usual.replace(activation=SpreadLogCosh(), c=Recipe.c, bias_range=Recipe.bias_range),
        usual.replace(activation=paper.activation, c=paper.c, gamma=paper.gamma, bias_range=4),
        usual.replace(activation=Matched(link), c=0.3, bias_range=0),
    ]
    return [own, *(other for other in others if type(other.activation) is not type(own.activation))]


@dataclass(frozen=True)
class _Search:
    trial: Trial
    goal: float
    generator: np.random.Generator

    def new_seed(self) -> int:
        return int(self.generator.integers(_OWN_SEEDS, 2**31))

    def badness(self, error: float, overlap: float) -> float:
        """It is steepest at the goal. Where nothing is learned yet, the overlap shows the way."""
        missed = max(0.7, min(error, 1) / self.goal)  # to pass by a wide margin is of no use
        return math.atan(2 * math.log(missed)) - min(overlap, 0.8) / 4

    def first_guesses(self, starts: list[Recipe], samples: int) -> list[tuple[Recipe, int]]:
        """Double the budget until a start gets halfway. Keep all that have learned anything."""
        while True:
            seed, found = self.new_seed(), []
            for start in starts:
                tried = [start.replace(gamma=start.gamma * factor) for factor in _FIRST_FACTORS]
                runs = [(self.trial(each, samples, seed), each) for each in tried]
                found.append(min(runs, key=lambda run: self.badness(*run[0])))
            if min(error for (error, _), _ in found) < min(math.sqrt(self.goal), _NOTHING):
                return [(recipe, samples) for (error, _), recipe in found if error < _NOTHING]
            samples *= 2

    def improved(
        self, recipe: Recipe, samples: int, moves: int, limit: int, last_nudge: float
    ) -> tuple[Recipe, int]:
        """The recipe after so many moves, and the budget at which half of its neighbours pass."""
        recipe = recipe.replace(final_gamma=recipe.final_gamma or recipe.gamma / 10)
        count = sum(values.size for values in _settings(recipe).values())
        for size in np.geomspace(_FIRST_NUDGE, last_nudge, moves):
            nudges = size * self.generator.standard_normal((_PAIRS, count))
            gains, errors = [], []
            for nudge in nudges:
                seed = self.new_seed()
                up, down = (self.trial(_nudged(recipe, s * nudge), samples, seed) for s in (1, -1))
                gains.append(self.badness(*down) - self.badness(*up))
                errors += [up[0], down[0]]
            weights = np.array(gains) / (np.abs(gains).sum() + 1e-9)
            recipe = _nudged(recipe, _STRIDE * size * weights @ nudges)
            passed = np.mean(np.array(errors) <= self.goal)
            samples = max(20, min(limit, round(samples * math.exp(2 * size * (0.4 - passed)))))
        return recipe, samples

    def checked(self, recipe: Recipe, samples: int) -> Advice:
        """Raise the budget, from a little below, until it holds on seeds that are new each time."""
        for rung in itertools.count(-1):
            budget = round(samples * 1.12**rung)
            errors: list[float] = []
            while len(errors) < _CHECKS and sum(e > self.goal for e in errors) <= _CHECKS // 3:
                errors.append(self.trial(recipe, budget, self.new_seed())[0])
            if sum(e > self.goal for e in errors) <= _CHECKS // 3:
                break
        return Advice(recipe, budget, tuple(sorted(errors)))


def _settings(recipe: Recipe) -> dict[str, np.ndarray]:
    """The numbers that the search may change. One that is 0 stays 0."""
    names = ["gamma", "final_gamma", "weak", "held_out", "bias_range", "penalty"]
    found = {name: getattr(recipe, name) for name in names + ["c"] * recipe.reuse}
    for name in _TUNABLE.get(type(recipe.activation), ()):
        found[name] = getattr(recipe.activation, name)
    return {name: np.array(value, dtype=float) for name, value in found.items()}


def _nudged(recipe: Recipe, nudge: np.ndarray) -> Recipe:
    """Each number times the exponential of its nudge, to three digits."""
    new, steps = dict[str, Any](), iter(nudge)
    for name, values in _settings(recipe).items():
        moved = (value * math.exp(next(steps) * _WIDER.get(name, 1)) for value in values.flat)
        short = tuple(float(f"{min(value, _HIGHEST.get(name, math.inf)):.3g}") for value in moved)
        new[name] = short if values.ndim else short[0]
    family: Any = recipe.activation
    own = {name: new.pop(name) for name in _TUNABLE.get(type(family), ())}
    return recipe.replace(activation=replace(family, **own) if own else family, **new)
