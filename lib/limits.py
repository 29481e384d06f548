"""What the best known methods reach on a single index, as n and d grow in proportion.

They are told the link. Everything follows from the law of ``z = theta . x`` given its label. To
compute that, the labels are sorted into narrow bins: the z's of one bin form a few intervals,
whose Gaussian integrals have closed forms, whatever kinks and jumps the link has.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from scipy.special import expit
from torch import Tensor
from torch.special import ndtr

from lib import level_sets, quadrature
from lib._support import checks
from lib._support.alerts import CloseCallWarning, warn
from lib._support.arrays import as_tensor
from lib._support.functions import Link, as_function
from lib._support.modes import own_modes

_BINS = 600
_EMPTY = 1e-13  # a bin's chance is a difference of numbers near 1, so under this it is rounding
_NO_SIGNAL = 1e-10
# The squared overlaps q at which the state evolution is computed, as log(q / (1 - q)).
_LOGITS = np.r_[-14:-4:2, -4:7.1:0.5]


class _Labels:
    """The bins of ``link(z) + noise * N(0, 1)``, which ``edges`` divide."""

    def __init__(self, link: Link, noise: float) -> None:
        quadrature.mean_and_deviation(link)  # refuses a link that is no use
        function, noise = as_function(link), checks.number("noise", noise, closed=True)
        self.edges = self.levels = level_sets.thresholds(function, _BINS)
        ends = self.levels.new_tensor([-level_sets.REACH, level_sets.REACH])
        self.cuts = torch.cat([ends, level_sets.crossings(function, self.levels)[1]]).sort().values
        middles = (self.cuts[1:] + self.cuts[:-1]) / 2
        values = function(middles)
        self.bins, self.blur = torch.bucketize(values, self.levels), None
        wide = (self.cuts.diff() > 0.3) & (ndtr(self.cuts).diff() > 0.002)
        if not noise and (wide & (function(self.cuts[:-1] + 0.05) != values)).any():
            warn(
                "The link is so nearly flat in places that its labels there are treated as equal, "
                "which makes it look harder than it is. Pass the noise= that your labels have.",
                CloseCallWarning,
            )
        if noise:
            typical = values.new_zeros(len(self.levels) + 1)
            typical.scatter_reduce_(0, self.bins, values, "mean", include_self=False)
            # Noise carries a label between the link's values, and past them.
            around = typical[:: 1 + len(typical) // 20, None] + noise * torch.linspace(-4, 4, 41)
            self.edges = torch.cat([self.levels, around.flatten()]).unique()
            below = ndtr((self.edges - typical[:, None]) / noise)
            self.blur = below.diff(prepend=below[:, :1] * 0, append=below[:, :1] * 0 + 1)

    def moment(self, power: int, centres: Tensor, spread: float = 1.0) -> Tensor:
        """``E[h(s); the label is in this bin]`` for ``z = centre + spread * s``, by centre and bin.

        Here h is 1, s or ``s**2 - 1``, for the powers 0, 1 and 2.
        """
        s = (self.cuts - centres[:, None]) / spread
        primitive = -(s ** (power - 1)) * quadrature.density(s.clamp(-30, 30)) if power else ndtr(s)
        total = s.new_zeros(len(s), len(self.levels) + 1).index_add_(1, self.bins, primitive.diff())
        return total if self.blur is None else total @ self.blur

    def given_label(
        self, power: int, centres: Tensor, spread: float = 1.0
    ) -> tuple[Tensor, Tensor]:
        """Each bin's chance, and the mean of h(s) in it."""
        chance = self.moment(0, centres, spread)
        return chance, torch.where(chance > _EMPTY, self.moment(power, centres, spread) / chance, 0)

    def ratio_for(self, q: float) -> float:
        """The n / d at which the squared overlap q is a fixed point of message passing.

        An estimate with that overlap puts z at ``N(centre, 1 - q)``. The label then moves our guess
        of s by ``E[s | y]``. With ``gain = E[E[s | y]**2] / (1 - q)``, one round takes q to the q'
        with ``q' / (1 - q') = gain * n / d``.
        """
        spread = math.sqrt(1 - q)
        standard = torch.linspace(-6, 6, 61 + 2 * round(8 * q**0.5 / spread), dtype=torch.float64)
        chance, mean = self.given_label(1, q**0.5 * standard, spread)
        learned = float(torch.softmax(-(standard**2) / 2, 0) @ (chance * mean**2).sum(1))
        return q / max(learned, 1e-100)


@own_modes
def weak_threshold(link: Link, *, noise: float = 0.0) -> float:
    """The n / d from which the best spectral method finds a part of theta, as d grows.

    That method takes the top eigenvector of ``mean(T(y) x x^T)``, with :func:`best_transform` as T.
    The threshold is ``1 / E[(E[z**2 | y] - 1)**2]``, and infinite if the label says nothing about
    ``z**2``. With a generative exponent of 1, a plain average ``mean(T(y) x)`` works at any n / d.

    >>> round(weak_threshold(lambda z: z**2), 3)
    0.5
    """
    chance, excess = _Labels(link, noise).given_label(2, torch.zeros(1).double())
    signal = float((chance * excess**2).sum())
    return 1 / signal if signal > _NO_SIGNAL else math.inf


@own_modes
def best_transform(link: Link, *, noise: float = 0.0) -> Callable[[Any], Tensor]:
    """``T(y) = 1 - 1 / E[z**2 | y]``, which attains :func:`weak_threshold`.

    It is a step function, on labels in the link's own units.

    >>> best_transform(lambda z: z**2)([0.5, 2.0]).round(decimals=1).tolist()
    [-1.0, 0.5]
    """
    labels = _Labels(link, noise)
    chance, excess = (row[0] for row in labels.given_label(2, torch.zeros(1).double()))
    if chance @ excess**2 <= _NO_SIGNAL:
        raise ValueError("These labels say nothing about z**2, so no spectral method works.")
    seen = chance > _EMPTY  # a bin that is all but empty joins its neighbour
    edges, values = labels.edges[seen[:-1]][: int(seen.sum()) - 1], (1 - 1 / (1 + excess))[seen]
    return partial(_step_function, edges, values)


def _step_function(edges: Tensor, values: Tensor, y: Any) -> Tensor:
    y = as_tensor("y", y).double().contiguous()
    return values.to(y)[torch.bucketize(y, edges.to(y))]


@own_modes
def limit_overlap(link: Link, samples_per_dimension: Any, *, noise: float = 0.0) -> Any:
    """The ``|w . theta|`` that approximate message passing reaches, for a unit w, as d grows.

    It is the first fixed point of the state evolution, from a start that knows next to nothing.
    One ratio n / d gives a float, and several give a tensor. It is good to about 0.002.

    >>> round(limit_overlap(lambda z: z, 0.49), 2)  # the projection of theta onto the samples
    0.7
    """
    ratios = as_tensor("samples_per_dimension", samples_per_dimension).double().cpu()
    if ratios.min() < 0:
        raise ValueError(f"samples_per_dimension must not be negative, got {ratios.min():g}.")
    labels = _Labels(link, noise)
    needed = np.log([labels.ratio_for(q) for q in expit(_LOGITS)])
    logits = np.linspace(_LOGITS[0], _LOGITS[-1], 5000)
    curve = CubicSpline(_LOGITS, needed)(logits)
    # Past the last point the curve is a power of 1 - q, and level if recovery can be exact.
    slope = max(0.0, (needed[-1] - needed[-2]) / (_LOGITS[-1] - _LOGITS[-2]))
    beyond = np.linspace(0, 30, 1000)
    logits, curve = np.r_[logits, logits[-1] + beyond], np.r_[curve, curve[-1] + slope * beyond]
    # The overlap grows until it meets one that needs more samples than there are.
    passed = np.searchsorted(np.exp(np.maximum.accumulate(curve)), ratios.numpy())
    overlaps = np.r_[0, np.sqrt(expit(logits))][passed]
    return float(overlaps) if ratios.ndim == 0 else torch.tensor(overlaps)
