"""The neurons that the chain, the drift and the predictions all describe.

With a recipe they are the trainer's own: each has its activation, its sign and a random start.
Without one there is a lone neuron, which is given the best start and keeps a constant step.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lib import quadrature
from lib._support import checks
from lib._support.functions import Elementwise, Link, as_function
from lib.two_layer.activations import Activation, as_activation, output_signs
from lib.two_layer.losses import PULLS, Pull
from lib.two_layer.recipe import LONE, Plan, Recipe
from lib.two_layer.rules import Rule, Step

_LONE_SETTINGS = ("reuse", "activation", "c", "gamma", "rule", "loss", "standardize")

# A count is the time until this share of a network's neurons has arrived. Often only those with
# one sign of output weight can, and this is the median among them.
LEADING_SHARE = 0.25
# Neurons feel each other through the network's output, which the theory leaves out. These are the
# largest output weights that it accepts. A bounded pull cannot pass on the output's rare spikes.
_NEGLIGIBLE_OUTPUT = {"correlation": math.inf, "squared": 0.01, "absolute": 0.1, "huber": 0.1}


class Start(NamedTuple):
    """The sign of a neuron's first overlap, and the sign of its output weight."""

    side: int
    a: int


@dataclass(frozen=True)
class Neurons:
    """Checked settings. The labels are ``label(u) + noise * N(0, 1)``, in the recipe's units."""

    link: Elementwise
    units: tuple[float, float]
    noise: float
    d: int
    plan: Plan
    lone: bool
    activation: Activation
    signs: Tensor
    device: torch.device

    def label(self, u: Tensor) -> Tensor:
        return (self.link(u) - self.units[0]) / self.units[1]

    @property
    def pull(self) -> Pull:
        return PULLS[self.plan.recipe.loss]

    def gradient(self, y: Tensor, z: Tensor) -> Tensor:
        return self.activation.gradient(self.pull(y), z)

    def coefficient(self, rule: Rule, z: Tensor, y: Tensor, length: Tensor | float) -> Tensor:
        """The rule's C for one sample whose ``|P x|**2`` is ``length``.

        A first step ``(c / d) g P x`` moves ``z = w . x`` by ``(c / d) g |P x|**2``.
        """
        reach = length * (self.plan.recipe.c / self.d)
        return rule(Step(z, y, lambda at: self.gradient(y, at), lambda g: z + reach * g))


def _chosen_recipe(recipe: Recipe | None, changes: dict[str, Any]) -> Recipe:
    if recipe is not None:
        return Recipe.given(recipe, **changes)
    lone = LONE.replace(**changes)
    if others := [name for name in changes if name not in _LONE_SETTINGS]:
        raise TypeError(f"{others[0]}= is a setting of a whole network. Add recipe=lib.Recipe().")
    return lone.replace(activation=LONE.activation) if lone.activation is None else lone


def make_neurons(
    link: Link,
    d: int,
    recipe: Recipe | None,
    changes: dict[str, Any],
    *,
    samples: int | None,
    noise: float,
    seed: int,
    device: checks.Device,
) -> Neurons:
    d, where = checks.integer("d", d, least=3), checks.device(device)
    plan = _chosen_recipe(recipe, changes).plan(d, samples)
    loss = plan.recipe.loss
    if recipe is not None and plan.recipe.output_scale > _NEGLIGIBLE_OUTPUT[loss]:
        raise ValueError(
            f"The theory follows each neuron by itself, and under the {loss} loss they interact. "
            f"Use an output_scale of at most {_NEGLIGIBLE_OUTPUT[loss]}, or lib.simulate_network."
        )
    width = 1 if recipe is None else plan.recipe.width
    activation = as_activation(plan.recipe.activation, width, seed).to(where)
    mean, deviation = quadrature.mean_and_deviation(link)
    scale = math.hypot(deviation, noise := checks.number("noise", noise, closed=True))
    mean, scale = (mean, scale) if plan.recipe.standardize else (0.0, 1.0)
    signs, lone = output_signs(width).to(where), recipe is None
    return Neurons(
        as_function(link), (mean, scale), noise / scale, d, plan, lone, activation, signs, where
    )


def placed(neurons: Neurons, start: Any, initial: Any) -> tuple[Start | None, float]:
    """A lone neuron's signs, if they were given, and the size of its first overlap."""
    if not neurons.lone and (start is not None or initial is not None):
        raise TypeError("start= and initial= place a lone neuron. A recipe's start at random.")
    if start is not None and tuple(start) not in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        raise ValueError(f"start must be a pair of signs, such as (1, -1), got {start!r}.")
    initial = neurons.d**-0.5 if initial is None else initial
    size = checks.number("initial", initial, 0, 1, closed=True)
    return None if start is None else Start(*start), size


def random_overlaps(generator: np.random.Generator, d: int, *shape: int) -> np.ndarray:
    """One coordinate of points drawn uniformly from the unit sphere."""
    along = generator.standard_normal(shape)
    return along / np.sqrt(along**2 + generator.chisquare(d - 1, shape))
