"""The race's one pass: the link as the activation, and a timetable for the luckiest neuron.

If a neuron on the link h_k has the overlap q, then given its input z the label has the mean
``q**k * h_k(z)`` and a variance V(z). Of all steps that are linear in the label, the one with the
most signal for its noise is that of least squares, weighted by 1 / V. No neuron knows its overlap,
so each takes the q that the luckiest should have reached by now. At first the steps are larger
than that asks, which spreads the neurons out, furthest along theta.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

import lib
from lib import hermite
from lib.two_layer.activations import Activation, Family, Polynomial, output_signs

TIMES = (0, 0.06, 0.3, 0.6, 0.8, 0.92, 1)  # as shares of the time after any burst
_BURST_STEPS, _BURST_SIZE = 300, 2.2

# A long search on the overlaps of 64 neurons found these, for each degree and d.
_SAMPLES_OVER_D = {
    3: {64: 7.5, 256: 8.9, 1024: 16, 4096: 38, 16384: 93, 65536: 310},
    4: {64: 9.5, 128: 11, 256: 15, 512: 26, 1024: 63, 2048: 180, 4096: 540, 16384: 5500},
}
_OVERLAPS = {
    (3, 64): (0.61, 0.76, 0.8, 0.93, 0.97, 0.98, 0.98),
    (3, 256): (0.65, 0.68, 0.65, 0.89, 0.96, 0.98, 0.993),
    (3, 1024): (0.68, 0.53, 0.41, 0.63, 0.94, 0.97, 0.995),
    (3, 4096): (0.14, 0.17, 0.19, 0.28, 0.56, 0.94, 0.995),
    (3, 16384): (0.062, 0.09, 0.11, 0.1, 0.22, 0.6, 0.992),
    (3, 65536): (0.032, 0.049, 0.055, 0.072, 0.088, 0.24, 0.992),
    (4, 64): (0.75, 0.78, 0.8, 0.91, 0.97, 0.98, 0.998),
    (4, 128): (0.48, 0.77, 0.75, 0.88, 0.96, 0.98, 0.997),
    (4, 256): (0.41, 0.6, 0.68, 0.7, 0.94, 0.97, 0.99),
    (4, 512): (0.28, 0.45, 0.5, 0.62, 0.81, 0.96, 0.991),
    (4, 1024): (0.22, 0.46, 0.38, 0.45, 0.66, 0.96, 0.991),
    (4, 2048): (0.28, 0.34, 0.22, 0.25, 0.39, 0.5, 0.98),
    (4, 4096): (0.18, 0.2, 0.21, 0.24, 0.25, 0.36, 0.98),
    (4, 16384): (0.196, 0.115, 0.105, 0.106, 0.137, 0.124, 0.79),
}
_STEPS = {
    (3, 64): (9.3, 2.5, 1.2, 0.98, 0.93, 0.87, 0.96),
    (3, 256): (11, 2.5, 1.2, 0.96, 0.92, 1, 0.86),
    (3, 1024): (11, 1.6, 1.2, 1, 0.92, 0.69, 0.91),
    (3, 4096): (2.4, 1.8, 1.1, 1.1, 0.89, 0.87, 0.72),
    (3, 16384): (2.7, 1.7, 1.1, 1.2, 0.99, 0.72, 0.73),
    (3, 65536): (3.4, 1.7, 1, 0.9, 1.1, 0.71, 0.4),
    (4, 64): (7.1, 2.5, 1.2, 1, 0.92, 0.97, 0.95),
    (4, 128): (16, 2.1, 1.3, 0.99, 1, 0.96, 0.84),
    (4, 256): (24, 3.1, 1.1, 1.1, 0.9, 0.88, 0.78),
    (4, 512): (37, 3.8, 1.7, 0.98, 0.68, 1.1, 0.67),
    (4, 1024): (38, 2.5, 1.3, 0.95, 0.52, 0.55, 0.71),
    (4, 2048): (15, 3.5, 1.3, 1.2, 0.97, 0.62, 0.47),
    (4, 4096): (24, 3.2, 1.2, 0.84, 0.96, 0.71, 0.36),
    (4, 16384): (6.77, 1.83, 1.27, 1.22, 0.992, 1.63, 0.139),
}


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


def one_pass(degree: int, d: int) -> tuple[lib.Recipe, float]:
    """The recipe of the nearest size that was searched, and roughly the samples that it needs."""
    size = min(_SAMPLES_OVER_D[degree], key=lambda size: abs(math.log(size / d)))
    ratio = _SAMPLES_OVER_D[degree][size]
    overlaps, steps = _OVERLAPS[degree, size], _STEPS[degree, size]
    batch, burst = min(128, max(2, d // 32)), 0.0
    if degree == 3 and d >= 4096:  # at a smaller d, a burst costs more samples than it saves
        batch = min(128, d // 64)
        burst = _BURST_STEPS * batch / (ratio * d)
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
