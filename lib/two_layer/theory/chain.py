"""A neuron's overlap as an exact Markov chain, which never holds a vector of length d.

Let ``kappa = w . theta`` and ``r = sqrt(1 - kappa**2)``. In the plane of theta and w, give a sample
x the coordinates u along theta and v across it. Both are standard Gaussians, and

    z = w . x = kappa u + r v,        t = r u - kappa v,

where t is x along the unit tangent at w that points to theta. The part of x outside the plane
enters only through its squared length ``rest``. With P the projection away from w, that gives
``|P x|**2 = t**2 + rest`` and ``theta . P x = r t``. The trainer's update (see ``sgd.py``) adds
``m P x`` to w, where ``m = (gamma / d) C`` and C is the rule's coefficient. By Pythagoras,

    new kappa = (kappa + m r t) / sqrt(1 + m**2 |P x|**2).

For a batch X, each of u, v, z, t and m is a vector, ``rest`` is the matrix of inner products of the
parts outside the plane, and ``X P X^T = t t^T + rest`` takes the place of ``|P x|**2``:

    new kappa = (kappa + r m . t) / sqrt(1 + m . X P X^T m).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lib._support import checks, seeds
from lib._support.alerts import warn
from lib._support.functions import Link
from lib._support.modes import own_modes, threads_for
from lib._support.progress import progress_bar
from lib.two_layer.recipe import Recipe
from lib.two_layer.rules import Rule, Step
from lib.two_layer.theory.neurons import (
    LEADING_SHARE,
    Neurons,
    Start,
    make_neurons,
    placed,
    random_overlaps,
)
from lib.two_layer.theory.predictions import best_path

Draw = tuple[Tensor, Tensor, Tensor, Tensor]  # what one step sees: u, v, rest and the labels

# Single samples are drawn about this many at a time. It is part of what a seed means.
_DRAWN_TOGETHER = 2**16
_WORKING_COPIES = 20  # of a batch's worth of numbers for each neuron


@dataclass(frozen=True, repr=False)
class OverlapRun:
    """``overlap`` ``(T, neurons)`` after ``samples`` ``(T,)``.

    A lone neuron's overlap is multiplied by ``start.side``, so that it always begins positive.
    For a network's neurons, ``start`` is None.
    """

    samples: Tensor
    overlap: Tensor
    start: Start | None

    def samples_to(self, overlap: float = 0.5, share: float | None = None) -> float:
        """The samples until a ``share`` of the neurons has an overlap of this size, or infinity.

        The default share is half for copies of a lone neuron, and a quarter for a network.
        """
        level = checks.number("overlap", overlap, high=1)
        share = _usual_share(self.start) if share is None else checks.number("share", share, high=1)
        leading = np.quantile(self.overlap.abs().numpy(), 1 - share, axis=1)
        reached = np.flatnonzero(leading >= level)
        if len(reached) == 0:
            return math.inf
        pair = slice(max(0, reached[0] - 1), reached[0] + 1)
        return float(np.interp(level, leading[pair], self.samples[pair].numpy()))

    def __repr__(self) -> str:
        size = f"{self.overlap.shape[1]} neurons, {int(self.samples[-1]):,} samples"
        return f"OverlapRun({size}, median final overlap {self.overlap[-1].abs().median():.3f})"


def _usual_share(start: Start | None) -> float:
    return LEADING_SHARE if start is None else 0.5


@own_modes
def simulate_overlap(
    link: Link,
    d: int,
    samples: int,
    *,
    recipe: Recipe | None = None,
    neurons: int | None = None,
    noise: float = 0.0,
    start: tuple[int, int] | None = None,
    initial: float | None = None,
    stop_at: float | None = None,
    records: int = 200,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> OverlapRun:
    """Run Phase I, keeping only each neuron's overlap. Each sees samples of its own.

    With a ``recipe``, neuron j has exactly the law that it has in :func:`fit_two_layer` with that
    recipe, budget and seed: its activation, sign, random start, batches and schedule. Without one,
    the neurons are copies of a lone one, with the settings of :func:`lib.recipes.lone_neuron`.

    Args:
        link: Any function. Its units matter only with ``standardize=False``.
        samples: The budget. The share that a recipe holds out for Phase II is not simulated.
        recipe: A :class:`Recipe`.
        neurons: The default is the recipe's width, or 256 copies of a lone neuron.
        start: A lone neuron's ``(side, a)``, the signs of its first overlap and of its output
            weight. The default is the pair whose drift reaches 0.5 first, so that ``link(z)``,
            ``link(-z)`` and ``-link(z)`` get the same answer.
        initial: The size of a lone neuron's first overlap. The default is ``1 / sqrt(d)``.
        stop_at: End at the first record where ``samples_to`` finds this overlap.
        records: How many evenly spaced times to record, after the start.
        seed: Sets the samples, and activations that are random.
        device: ``"cpu"`` or ``"cuda"``. A GPU pays off only for many thousands of neurons.
        changes: Settings that override the recipe's. A lone neuron takes ``reuse``,
            ``activation``, ``c``, ``gamma``, ``rule``, ``loss`` and ``standardize``.

    >>> from lib import hermite
    >>> run = simulate_overlap(hermite.basis(3), d=256, samples=5000, neurons=64)
    >>> run.overlap.shape, 5 < run.samples_to(0.5) / 256 < 15
    (torch.Size([201, 64]), True)
    """
    goal = None if stop_at is None else checks.number("stop_at", stop_at, high=1)
    samples = checks.budget(samples) if goal else checks.count("samples", checks.budget(samples))
    if recipe is not None and neurons is not None:
        changes["width"] = neurons
    model = make_neurons(
        link, d, recipe, changes, samples=samples, noise=noise, seed=seed, device=device
    )
    plan = model.plan
    count = checks.integer("neurons", 256 if neurons is None else neurons)
    count = count if model.lone else plan.recipe.width
    records = min(checks.integer("records", records), math.ceil(plan.first / plan.batch))
    floats = count * (2 * records + _WORKING_COPIES * plan.batch) + 3 * plan.batch**2
    checks.memory(floats, "This simulation", "Lower neurons, records or batch_size.")
    if plan.recipe.average and goal is None:
        warn("The chain follows the iterates. Their average, which the trainer keeps, does better.")

    generator = seeds.numpy_stream(seed, "chain")
    kappa, start = _beginning(model, count, start, initial, generator)
    draws = (_single_samples if plan.batch == 1 else _batches)(model, start, count, generator)
    step = _step if plan.batch == 1 else _batch_step
    seen, counts, recorded = 0, [0], [kappa]
    progress = progress_bar(plan.first, "Overlap chain", "samples")
    with progress as bar, threads_for(count * plan.batch**2), torch.inference_mode():
        while seen < plan.first:
            kappa = step(model, *plan.step_at(seen), kappa, next(draws))
            seen = min(seen + plan.batch, plan.first)
            if seen >= len(counts) * plan.first // records:
                if not kappa.isfinite().all():
                    raise ValueError(
                        f"The chain diverged. Lower c (now {plan.recipe.c:g}), or bound the slope."
                    )
                bar.update(seen - counts[-1])
                counts.append(seen)
                recorded.append(kappa)
                if goal and kappa.abs().quantile(1 - _usual_share(start)) >= goal:
                    break
    return OverlapRun(torch.tensor(counts), torch.stack(recorded).cpu(), start)


def _beginning(
    model: Neurons, count: int, start: Any, initial: float | None, generator: np.random.Generator
) -> tuple[Tensor, Start | None]:
    """The first overlaps, and a lone neuron's signs."""
    start, first = placed(model, start, initial)
    if not model.lone:
        return torch.tensor(random_overlaps(generator, model.d, count), device=model.device), None
    start = start or best_path(model, max(0.5, 1.5 * model.d**-0.5)).start
    return model.signs.new_full((count,), first), start


def _labels(
    model: Neurons, start: Start | None, u: Tensor, generator: np.random.Generator
) -> Tensor:
    """The labels, times the sign of the output weight. The noise is symmetric and needs none."""
    y = model.signs * model.label(u) if start is None else start.a * model.label(start.side * u)
    if model.noise:
        y += model.noise * torch.from_numpy(generator.standard_normal(u.shape)).to(u)
    return y


def _single_samples(
    model: Neurons, start: Start | None, count: int, generator: np.random.Generator
) -> Iterator[Draw]:
    """No draw depends on the state, so they are made in bulk."""
    shape = (1 + _DRAWN_TOGETHER // count, count)
    while True:
        u, v = torch.from_numpy(generator.standard_normal((2, *shape))).to(model.device)
        rest = torch.from_numpy(generator.chisquare(model.d - 2, shape)).to(model.device)
        yield from zip(u, v, rest, _labels(model, start, u, generator))


def _batches(
    model: Neurons, start: Start | None, count: int, generator: np.random.Generator
) -> Iterator[Draw]:
    """The same for batches. The neurons share ``rest``, which leaves each one's law as it is."""
    plan, outside = model.plan, model.d - 2
    for seen in range(0, plan.first, plan.batch):
        rows = min(plan.batch, plan.first - seen)
        u, v = torch.from_numpy(generator.standard_normal((2, rows, count))).to(model.device)
        # Bartlett: in the basis that Gram-Schmidt gives, Gaussian vectors form a triangle, with
        # Gaussians below the diagonal and on it the lengths that remain.
        rank = min(rows, outside)
        triangle = np.tril(generator.standard_normal((rows, rank)))
        np.fill_diagonal(triangle, np.sqrt(generator.chisquare(outside - np.arange(rank))))
        parts = torch.from_numpy(triangle).to(model.device)
        yield u, v, parts @ parts.T, _labels(model, start, u, generator)


def _coordinates(kappa: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The r, z and t of the module's docstring."""
    r = kappa.clamp(-1, 1).acos_().sin_()  # sqrt(1 - kappa**2), safe from rounding past 1
    return r, torch.addcmul(kappa * u, r, v), torch.addcmul(r * u, kappa, v, value=-1)


def _step(model: Neurons, rule: Rule, gamma: float, kappa: Tensor, draw: Draw) -> Tensor:
    """The first formula of the module's docstring."""
    u, v, rest, y = draw
    r, z, t = _coordinates(kappa, u, v)
    length = torch.addcmul(rest, t, t)  # |P x|**2
    move = gamma / model.d * model.coefficient(rule, z, y, length)
    return torch.addcmul(kappa, move, r * t) * (1 + move * move * length).rsqrt_()


def _batch_step(model: Neurons, rule: Rule, gamma: float, kappa: Tensor, draw: Draw) -> Tensor:
    """The second formula."""
    u, v, rest, y = draw
    r, z, t = _coordinates(kappa, u, v)

    def spread(g: Tensor) -> Tensor:
        """``X P X^T g``: what a step along the samples does to their own pre-activations."""
        return t * (t * g).sum(0) + rest @ g

    rate, gradient = model.plan.recipe.c / model.d, partial(model.gradient, y)
    # The first of the two steps has the size c / d, and moves z by that times X P X^T g.
    coefficient = rule(Step(z, y, gradient, lambda g: z + rate * spread(g)))
    move = gamma / model.d * coefficient
    return (kappa + r * (move * t).sum(0)) * (1 + (move * spread(move)).sum(0)).rsqrt_()
