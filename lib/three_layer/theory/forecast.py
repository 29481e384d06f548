"""The test error of Algorithm 1 on a polynomial link, before any network is trained.

Stage 1 returns ``P_(<=k) h`` plus a sampling error. The first is known exactly, Stein residuals
included. The second has the mean square ``E[r**2 |phi|**2] / (n - D)``, where r is the rest of h
and phi lists the orthonormal polynomials up to degree k. We model it as Gaussian noise in two
parts, each spread evenly over its share of phi. One lies along the feature's own terms, which are
large just where r is, and the other along all the rest. Stage 2 is then a problem in one dimension,
and is simply solved.

A polynomial's rare large values decide both stages, and most runs never meet the rarest. So the
forecast is a median: each of several imagined runs meets each test point a random number of times.
"""

import math
import statistics
from functools import partial
from typing import Any

import torch
from numpy.random import Generator
from scipy.optimize import bisect
from torch import Tensor

from lib import hermite
from lib._support import checks, seeds
from lib._support.modes import own_modes
from lib.features import Dense, Feature
from lib.targets import Hierarchical
from lib.three_layer import monomials
from lib.three_layer.joint import piecewise_linear
from lib.three_layer.network import ThreeLayerNetwork
from lib.three_layer.recipe import ThreeLayerRecipe
from lib.three_layer.solvers import Ridge
from lib.three_layer.theory.projection import leverage, low_degree_part, low_part_of_square
from lib.training.budgets import invert
from lib.training.ridge import LeastSquares
from lib.training.samples import PILOT, Chunks

_RUNS = 15
_BIN = 0.02  # stage 2 pools the samples whose bottlenecks are about this close
_PLENTY = 1e15  # more samples than any tail that the test points reach


class LayerwiseForecast:
    """What :func:`lib.fit_three_layer` should reach on ``target``, with no fitted constant.

    The link must be a polynomial, and stage 1 close to plain least squares. Expectations are
    taken over ``points`` weighted test points, and the time grows with ``points * d``, not with D.
    At a small d it is rough below ``16 D`` samples in stage 1. ``plateau`` is the test error of
    the best polynomial of degree k, on those points.

    >>> from lib import features
    >>> target = Hierarchical(lambda z: z + z**2 / 2, features.quadratic(d=16))
    >>> forecast = LayerwiseForecast(target, points=5000)
    >>> forecast.error(1000) > forecast.error(10_000) > forecast.error(math.inf) > 0.05
    True
    """

    @own_modes
    def __init__(
        self,
        target: Hierarchical,
        *,
        recipe: ThreeLayerRecipe | None = None,
        points: int = 50_000,
        seed: int = 0,
        **changes: Any,
    ) -> None:
        if not isinstance(target, Hierarchical):
            raise TypeError(f"target must be Hierarchical, got {type(target).__name__}.")
        if target.channel or target.mixing is not None:
            raise ValueError("The forecast knows of no channel and no covariance.")
        link, feature = hermite.as_polynomial(target.link), target.feature
        if link is None or link.degree * feature.degree > 24:
            raise ValueError("The link must be a polynomial, and its degree times k at most 24.")
        self.target, self.seed = target, seed
        self.recipe = ThreeLayerRecipe.given(recipe, **changes)
        self.dimension = monomials.dimension(target.d, feature.degree)
        _refuse_unless_least_squares(self.recipe, self.dimension, feature.degree)
        checks.memory(20 * checks.count("points", points, least=1000), "This", "Lower points.")
        chunks = target.test_points(points, seed=seed)
        h, low, leverages, weights, deviation = _at_points(link, feature, chunks)
        self._h, self._low, self._noise = h / deviation, low / deviation, target.noise / deviation
        self._weights = weights
        self.plateau = float(self._weights @ (self._h - self._low) ** 2)
        self._unfitted = ((self._h - self._low)[:, None] ** 2 + self._noise**2) * leverages
        self._spread = leverages / (self._weights @ leverages)

    def excess(self, samples: float) -> float:
        """Stage 1's mean squared distance from ``P_(<=k) h``, over ``Var h``, on average.

        Here as below, ``samples`` is the budget for both stages.
        """
        first = self._stages(samples)[0]
        return float(self._weights @ self._unfitted.sum(1)) / (first - self.dimension)

    @own_modes
    def error(self, samples: float) -> float:
        """The median run's relative test error. ``math.inf`` gives the floor at this d."""
        stages = self._stages(samples)
        return statistics.median(self._one_run(*stages, run) for run in range(_RUNS))

    def samples_for(self, error: float) -> float:
        """The budget at which :meth:`error` falls to ``error``, or ``math.inf`` below the floor."""
        error = checks.number("error", error, high=1)
        if self.error(math.inf) >= error:
            return math.inf
        least = (self.dimension + 1) / (1 - self.recipe.held_out)
        return invert(self.error, error, 4 * least, (least, math.inf), bisect)  # the curve is rough

    def _stages(self, samples: float) -> tuple[float, float]:
        plenty = _PLENTY * self.dimension
        n = plenty if samples == math.inf else min(checks.number("samples", samples), plenty)
        second = n * self.recipe.held_out
        if n - second <= self.dimension:
            raise ValueError(
                f"Stage 1 gets {n - second:,.0f} samples, and needs more than D={self.dimension:,}."
            )
        if second < 1:
            raise ValueError("Stage 2 gets no sample. Raise samples or held_out.")
        return n - second, second

    @torch.no_grad()
    def _one_run(self, first: float, second: float, run: int) -> float:
        """The test error of one imagined run, from so many samples in each stage."""
        random = seeds.numpy_stream(self.seed, f"imagined run {run}")
        z, y, scale = self._stage_one(first, first + second, random)
        missed = self._stage_two(z, y, self._noise / scale, second, random, run) - y
        return float(self._weights @ missed**2 / (self._weights @ (self._h / scale) ** 2))

    def _stage_one(self, n: float, both: float, random: Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The bottleneck and the label at each point, in the trainer's units, and their scale."""
        scatter = torch.from_numpy(random.standard_normal(len(self._h)))
        pilot = self._shares(min(both, PILOT), random)  # the trainer takes its units from these
        mean = pilot @ self._h
        scale = (pilot @ (self._h - mean) ** 2 + self._noise**2).sqrt()
        excess = self._shares(n, random) @ self._unfitted / (n - self.dimension)
        z = self._low + scatter * (self._spread @ excess).sqrt()
        return (z - mean) / scale, (self._h - mean) / scale, scale

    def _stage_two(
        self, z: Tensor, y: Tensor, noise: Tensor, n: float, random: Generator, run: int
    ) -> Tensor:
        """The output at each point, of a real head that is fitted to n samples among them."""
        mass, z_seen, y_seen = _pooled(self._shares(n, random), z, y)
        y_seen += noise * torch.from_numpy(random.standard_normal(len(mass))) / (n * mass).sqrt()
        head = ThreeLayerNetwork(1, 1, head_width=self.recipe.head_width, seed=run)
        hinges, rest = head.head_features(z_seen).T, y_seen - z_seen
        problem = LeastSquares(hinges * mass @ hinges.T, hinges @ (mass * rest), 0.0, len(mass))
        c = self.recipe.stage_two(problem, torch.eye(len(hinges)).double())
        return z + piecewise_linear(z, head.a, head.b, c)

    def _shares(self, n: float, random: Generator) -> Tensor:
        """How much of a set of n samples lies at each test point."""
        met = random.multinomial(math.ceil(min(n, _PLENTY)), self._weights.numpy())
        return torch.from_numpy(met / met.sum())

    def __repr__(self) -> str:
        return f"LayerwiseForecast({self.target}, {self.recipe})"


def _at_points(
    link: hermite.Series, feature: Feature | Dense, points: Chunks
) -> tuple[Tensor, Tensor, Tensor, Tensor, float]:
    """At each point the centred h, ``P_(<=k) h``, leverages and weight; then h's deviation."""
    if isinstance(feature, Dense):
        project = partial(low_part_of_square, feature)
    else:
        link = link - feature.expectation(link)
        project = partial(low_degree_part, link, feature)
    columns = ((feature(x), project(x), _leverages(x, feature), weights) for x, weights in points)
    p, low, leverages, weights = map(torch.cat, zip(*columns))
    h, weights = link(p), weights / weights.sum()
    if isinstance(feature, Feature):
        return h, low, leverages, weights, math.sqrt(feature.expectation(link**2))
    # For a link of degree 2, the span of 1, p and the low part of p**2 holds P_(<=k) h. For any
    # other it holds the residuals' leading order.
    h, span = h - weights @ h, torch.stack([torch.ones_like(p), p, low])
    low = torch.linalg.solve(span * weights @ span.T, span @ (weights * h)) @ span
    return h, low, leverages, weights, math.sqrt(weights @ h**2)


def _leverages(x: Tensor, feature: Feature | Dense) -> Tensor:
    """``|phi(x)|**2`` in two columns: from the feature's own terms, and from the rest."""
    own = feature(x) ** 2 if isinstance(feature, Dense) else feature.terms(x).square().sum(1)
    return torch.stack([own, leverage(x, feature.degree) - own], dim=1)


def _pooled(shares: Tensor, z: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mass of each bin of z that has any, and its means of z and y."""
    bins = (z.asinh() / _BIN).floor().long()  # wider far out, where the hinges are sparse
    mass, *sums = (torch.bincount(bins - bins.min(), shares * v) for v in (1, z, y))
    met = mass > 0
    return mass[met], sums[0][met] / mass[met], sums[1][met] / mass[met]


def _refuse_unless_least_squares(recipe: ThreeLayerRecipe, dimension: int, degree: int) -> None:
    width, solver = recipe.width or 2 * dimension, recipe.stage_one
    most = 0.01 * width / dimension
    light = isinstance(solver, Ridge) and solver.penalty <= most
    own = hermite.as_polynomial(recipe.activation or hermite.basis(1) ** degree)
    usual = recipe.wide or own is not None and not (own - hermite.basis(1) ** degree).degree
    for holds, need in (
        (recipe.bias and usual, "the default activation, with its bias"),
        (width > dimension, f"a width above D={dimension:,}, and got {width:,}"),
        (light, f"Ridge at a penalty up to {most:.2g}, and got {solver}"),
    ):
        if not holds:
            raise ValueError(f"The forecast takes stage 1 for least squares. It needs {need}.")
    if not recipe.held_out:
        raise ValueError("The forecast needs separate samples for stage 2. Set held_out above 0.")
