"""The test error of a run, before it is made: Phase I from the drift, then Phase II exactly."""

import copy
import math
import statistics
from typing import Any

import torch
from scipy.optimize import brentq

from lib import hermite, quadrature
from lib._support import checks
from lib._support.alerts import CloseCallWarning, StallWarning, warn
from lib._support.functions import Link
from lib._support.modes import own_modes, threads_for
from lib.training.budgets import invert
from lib.training.ridge import LeastSquares
from lib.two_layer.network import random_biases
from lib.two_layer.recipe import Recipe
from lib.two_layer.theory.neurons import make_neurons
from lib.two_layer.theory.population import Layer, Population

_DEGREES = 80  # of the Hermite expansions in Phase II
_RUNS = 3
MOST_WIDTH = 1024
LEAST_RATIO, MOST_RATIO = 4, 4**10  # of samples to d, in a search for a budget


class LearningCurve:
    """One link, d and recipe, at any budget."""

    def __init__(
        self,
        link: Link,
        d: int,
        recipe: Recipe,
        *,
        noise: float = 0.0,
        seed: int = 0,
        device: checks.Device = "cpu",
    ) -> None:
        checks.integer("width", recipe.width, most=MOST_WIDTH)
        if recipe.average:
            warn("The predicted error leaves averaging out. lib.simulate_network includes it.")
        neurons = make_neurons(
            link, d, recipe, {}, samples=None, noise=noise, seed=seed, device=device
        )
        self.d, self.recipe, self.noise = neurons.d, recipe, neurons.noise
        self.population = Population(neurons, seed)
        self.link = hermite.expand(neurons.label, _DEGREES).coefficients
        self.variance = quadrature.mean_and_deviation(neurons.label)[1] ** 2
        z, weights = quadrature.gauss_hermite(3 * _DEGREES)
        projection = (weights[:, None] * hermite.table(z, _DEGREES)).T
        biases = (random_biases(recipe.width, recipe.bias_range, seed + i) for i in range(_RUNS))
        self.activations = [
            projection @ neurons.activation((z[:, None] + b).to(neurons.device)).cpu()
            for b in biases
        ]

    def rescheduled(self, final_gamma: float) -> "LearningCurve":
        """The curve for another last step. It shares the averages, which are slow to make."""
        curve = copy.copy(self)
        curve.recipe = self.recipe.replace(final_gamma=final_gamma)
        return curve

    def error(self, samples: int | None, runs: int = _RUNS) -> float:
        """The median over imagined runs."""
        return statistics.median(self.runs(samples, runs))

    def runs(self, samples: int | None, count: int) -> list[float]:
        plan = self.recipe.plan(self.d, samples)
        rows, follow = plan.budget - plan.first or plan.budget, self.population.follow
        with threads_for(0), torch.no_grad():
            return [self._phase_two(follow(plan, i), i % _RUNS, rows) for i in range(count)]

    def _phase_two(self, layer: Layer, run: int, rows: int) -> float:
        """Ridge regression, with every mean from ``E[h_k(w . x) h_k(w' . x)] = (w . w')**k``."""
        gram, cross = torch.zeros_like(layer.gram), torch.zeros_like(layer.overlaps)
        for k in range(_DEGREES, 0, -1):  # Horner's rule. The intercept takes care of degree 0.
            part = self.activations[run][k]
            gram = (gram + part.outer(part)) * layer.gram
            cross = (cross + self.link[k] * part) * layer.overlaps
        problem, penalty = LeastSquares(gram, cross, self.variance, rows), self.recipe.penalty
        penalty = max(penalty, 1e-12 * float(gram.trace()))  # what the means' rounding allows
        missed = max(0.0, problem.loss(problem.solve(penalty)))
        # From finitely many rows, each fitted weight also picks up its share of what is missed.
        freedom = problem.freedom(penalty)
        excess = (missed + self.noise**2) * freedom / max(1.0, rows - freedom)
        return (missed + excess) / self.variance

    def samples_for(self, error: float) -> float:
        ends = LEAST_RATIO * self.d, MOST_RATIO * self.d
        samples = invert(lambda n: self.error(round(n)), error, 4**4 * self.d, ends, brentq)
        return round(samples) if samples < math.inf else samples

    def queried(self, samples: int | None) -> float:
        """The error, with a warning if luck decides it."""
        errors = self.runs(samples, 2 * _RUNS)
        if max(errors) > 4 * min(errors) and max(errors) > 0.5:
            warn(
                f"At this budget luck decides whether the neurons escape: runs end between "
                f"{min(errors):.2g} and {max(errors):.2g}. Allow more samples.",
                CloseCallWarning,
            )
        return statistics.median(errors[:_RUNS])


@own_modes
def predict_error(
    link: Link,
    d: int,
    samples: int | None = None,
    *,
    noise: float = 0.0,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> float:
    """The test error that the median run of :func:`lib.fit_two_layer` will reach.

    ``samples``, ``recipe`` and ``changes`` are the trainer's, with the same defaults, and ``noise``
    is the target's. Like :func:`lib.relative_error`, the error leaves the label noise out. Nothing
    is fitted to measurements, and the cost does not depend on d or on the budget.
    :doc:`performance` says where it is not to be trusted.

    >>> 0.02 < predict_error(hermite.basis(3), d=256) < 0.05
    True
    """
    recipe = Recipe.given(recipe, **changes)
    return LearningCurve(link, d, recipe, noise=noise, seed=seed, device=device).queried(samples)


@own_modes
def samples_for(
    link: Link,
    d: int,
    error: float,
    *,
    noise: float = 0.0,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> float:
    """The budget at which :func:`predict_error` falls to ``error``, as a whole number.

    If none up to a million times d will do, it is infinity, with a :class:`StallWarning`.
    """
    error, recipe = checks.number("error", error, high=1), Recipe.given(recipe, **changes)
    curve = LearningCurve(link, d, recipe, noise=noise, seed=seed, device=device)
    samples = curve.samples_for(error)
    if samples == math.inf:
        warn(
            f"No budget up to a million times d reaches an error of {error:g} with this recipe: "
            f"it stays at {curve.error(MOST_RATIO * curve.d):.2g}. "
            "lib.display.report(link, d) looks for a better one.",
            StallWarning,
        )
    else:
        curve.queried(int(samples))
    return samples
