"""The two phases of Algorithm 1, as both the trainer and its simulation at large d run them."""

import copy
from typing import Any

import torch
from torch import Tensor

from lib._support.alerts import Diverged
from lib._support.modes import ahead
from lib.training.ridge import LeastSquares
from lib.training.samples import Chunks, Samples
from lib.two_layer.head import head_problem, solve_head
from lib.two_layer.losses import PULLS
from lib.two_layer.network import TwoLayerNetwork, random_biases
from lib.two_layer.recipe import Plan, Recipe
from lib.two_layer.sgd import pair_of_steps, pairs_in_turn

_SAMPLES_IN_TURN = 16  # at batch size 1, this many are taken before w is written
_SAMPLES_BETWEEN_AVERAGED = 16  # nearby iterates are almost equal, so not all are needed


def rows_per_step(plan: Plan) -> int:
    return _SAMPLES_IN_TURN if plan.batch == 1 else plan.batch


def untrained(d: int, recipe: Recipe, source: Samples) -> TwoLayerNetwork:
    shape: dict[str, Any] = {"activation": recipe.activation, "output_scale": recipe.output_scale}
    network = TwoLayerNetwork(d, recipe.width, seed=source.seed, **shape)
    network.adopt_units(source)
    return network


class PhaseOne:
    """Normalised SGD on a first layer in dimension d, fed ``rows`` samples at a time."""

    def __init__(self, network: TwoLayerNetwork, source: Samples, plan: Plan, d: int) -> None:
        recipe, a = plan.recipe, network.a.to(plan.recipe.dtype)
        self.plan, self.d, self.rows = plan, d, rows_per_step(plan)
        self.signs, self.units = a.sign(), source.units
        self.settings: dict[str, Any] = {
            "a": None if recipe.loss == "correlation" else a,
            "pull": PULLS[recipe.loss],
            "activation": copy.deepcopy(network.activation).to(recipe.dtype),
            "c": recipe.c,
            "d": d,
        }
        self.seen = self.last_averaged = 0

    def step(self, w: Tensor, iterates: Tensor, x: Tensor, y: Tensor) -> None:
        """Move ``w`` in place. With averaging, add it to ``iterates``, and end at their mean."""
        plan, recipe = self.plan, self.plan.recipe
        raw = y if recipe.standardize else self.units[0] + self.units[1] * y
        labels = torch.outer(raw, self.signs)
        self.settings["activation"].elapsed = self.seen / plan.first
        if plan.batch == 1:
            steps = [plan.step_at(self.seen + i) for i in range(len(y))]
            pairs_in_turn(w, x, labels, steps=steps, **self.settings)
        else:
            rule, gamma = plan.step_at(self.seen)
            pair_of_steps(w, x, labels, rule=rule, gamma=gamma, **self.settings)
        self.seen += len(y)

        averaging = self.seen > (1 - recipe.average) * plan.first
        if averaging and self.seen >= self.last_averaged + _SAMPLES_BETWEEN_AVERAGED:
            iterates.add_(w)
            self.last_averaged = self.seen
        if self.seen == plan.first and self.last_averaged:
            w.copy_(torch.nn.functional.normalize(iterates, dim=1))

    def check(self, w: Tensor) -> None:
        """Stop a run whose weights have overflowed."""
        if not (w.norm(dim=1) > 0.5).all():
            raise Diverged(
                f"Phase I diverged within {self.seen:,} samples. Lower c "
                f"(now {self.plan.recipe.c:g}), or use an activation with a bounded slope."
            )


def phase_two(network: TwoLayerNetwork, chunks: Chunks, recipe: Recipe, seed: int) -> float:
    """Random biases, then ridge regression on the second layer. Returns the expected error."""
    return solve_head(network, biased_problem(network, chunks, recipe, seed), recipe.penalty)


def biased_problem(
    network: TwoLayerNetwork, chunks: Chunks, recipe: Recipe, seed: int
) -> LeastSquares:
    network.b.copy_(random_biases(recipe.width, recipe.bias_range, seed))
    # Only the ridge system is ill-conditioned, so the projections may keep Phase I's precision.
    return head_problem(network, ahead((x @ network.w.to(x).T, y) for x, y in chunks))
