"""The race's one pass: the link as the activation, and a timetable for the luckiest neuron.

If a neuron on the link h_k has the overlap q, then given its input z the label has the mean
``q**k * h_k(z)`` and a variance V(z). Of all steps that are linear in the label, the one with the
most signal for its noise is that of least squares, weighted by 1 / V. No neuron knows its overlap,
so each takes the q that the luckiest should have reached by now. At first the steps are larger
than that asks, which spreads the neurons out, furthest along theta.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit
from torch import Tensor

import lib
from lib import hermite
from lib.two_layer.activations import Activation, Family, Polynomial, output_signs

TIMES = (0, 0.06, 0.3, 0.6, 0.8, 0.92, 1)  # as shares of the time after any burst
_BURST_STEPS, _BURST_SIZE = 300, 2.2

# A long search on the overlaps of 64 neurons found these, for each degree and d.
_FOUND = pd.read_csv(Path(__file__).with_suffix(".csv"), index_col=["degree", "d"])


@dataclass(frozen=True)
class Timetable(Family):
    """The link ``h_degree`` for every neuron, with its ``overlaps`` and ``steps`` at ``TIMES``.

    For the first share ``burst`` of Phase I, each neuron takes one sample of its own from each
    batch, with the slope -1 and a step that starts at ``burst_step``. On h3, normalising after
    such large steps leaves the overlaps a little way towards theta, by about ``1 / sqrt(d)``.
    """

    degree: int
    overlaps: tuple[float, ...]
    steps: tuple[float, ...]
    burst: float = 0.0
    burst_step: float = 0.0

    def for_neurons(self, neurons: int, seed: int) -> Activation:
        return _OnTimetable(self, output_signs(neurons))


class _OnTimetable(Polynomial):
    signs: Tensor

    def __init__(self, plan: Timetable, signs: Tensor) -> None:
        super().__init__(hermite.basis(plan.degree).coefficients)
        self.register_buffer("signs", signs)
        self.plan, self.log_steps = plan, np.log(plan.steps)
        self.log_odds = logit(np.square(plan.overlaps))

    def gradient(self, y: Tensor, z: Tensor) -> Tensor:
        if self.elapsed is None:
            raise ValueError("Only fit_two_layer and simulate_network can follow a timetable.")
        plan, k, y = self.plan, self.plan.degree, y * self.signs.to(z)  # every neuron climbs
        if self.elapsed < plan.burst:
            step = plan.burst_step / math.sqrt(1 + _BURST_STEPS * self.elapsed / plan.burst)
            return -step * y * torch.eye(*z.shape).to(z)
        time = (self.elapsed - plan.burst) / (1 - plan.burst)
        q = math.sqrt(expit(np.interp(time, TIMES, self.log_odds)))
        h = [torch.ones_like(z), z]  # stacking these, as hermite.table does, slows a run by 30%
        for j in range(1, k):
            h.append(torch.addcmul(-math.sqrt(j) * h[j - 1], z, h[j]) / math.sqrt(j + 1))
        variance = torch.zeros_like(z)
        for j in range(k):  # the addition formula splits h_k(theta . x) into orthogonal parts
            variance.addcmul_(
                h[j], h[j], value=math.comb(k, j) * q ** (2 * j) * (1 - q**2) ** (k - j)
            )
        step = math.exp(np.interp(time, TIMES, self.log_steps))
        size = step * math.sqrt(k) * (1 - q**2) * q ** (k - 2)  # the best one, where step is 1
        return torch.add(y, h[k], alpha=-(q**k)) * h[k - 1] * (size / variance)


def one_pass(degree: int, d: int, may_burst: bool = True) -> tuple[lib.Recipe, float]:
    """The recipe of the nearest size that was searched, and roughly the samples that it needs."""
    size = min(_FOUND.loc[degree].index, key=lambda size: abs(math.log(size / d)))
    ratio, *numbers = _FOUND.loc[degree, size].tolist()
    overlaps, steps = tuple(numbers[: len(TIMES)]), tuple(numbers[len(TIMES) :])
    batch, burst = min(128, max(2, d // 32)), 0.0
    if degree == 3 and d >= 4096:  # at a smaller d, a burst costs more samples than it saves
        batch = min(128, d // 64)
        burst = _BURST_STEPS * batch / (ratio * d) if may_burst else 0.0
    recipe = lib.Recipe(
        activation=Timetable(degree, overlaps, steps, burst, _BURST_SIZE * math.sqrt(d)),
        reuse=False,
        batch_size=batch,
        gamma=0.5,  # one pass counts its gradient twice, so the steps are the timetable's own
        weak=1,
        standardize=False,  # the labels have variance 1, and an estimate of it would be noisy
        bias_range=0,
        penalty=1e-3,
        held_out=10 / (ratio * math.sqrt(size)),  # about 10 sqrt(d) samples
    )
    return recipe, ratio * d
