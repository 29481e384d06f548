"""The labels' rare large values: drawing them often enough to score, and refusing wild ones."""

import math

import torch
from torch import Tensor

from lib import hermite
from lib._support.functions import TensorFunction
from lib.features import Dense, Feature, hermite_sum

_WIDE = 3.0  # the deviation of the wide component that is mixed in


def widen(x: Tensor, generator: torch.Generator, size: int = 1) -> tuple[Tensor, Tensor]:
    """Widen about one block of ``size`` columns in each row, with weights that undo it."""
    blocks = x.unflatten(1, (-1, size))
    n, count, _ = blocks.shape
    chance = 1 / (count + 1)
    wide = torch.rand(n, count, 1, generator=generator, dtype=torch.float32) < chance
    blocks = torch.where(wide, _WIDE * blocks, blocks)
    ratio = torch.exp(blocks.square().sum(2) * (1 - _WIDE**-2) / 2) / _WIDE**size
    return blocks.flatten(1), 1 / (1 - chance + chance * ratio).prod(1)


def widen_along(theta: Tensor, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The same for one block: the coordinates along the orthonormal rows of ``theta``."""
    z = x @ theta.T
    wide, weights = widen(z, generator, len(theta))
    return x.addmm_(wide - z, theta), weights


def widen_terms(p: Feature | Dense, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The same for the blocks of a feature's terms."""
    if isinstance(p, Dense):
        return widen(x, generator)
    used = len(p.block) * len(p.weights)
    x[:, :used], weights = widen(x[:, :used], generator, len(p.block))
    return (x if p.rotation is None else x @ p.rotation.T), weights


def refuse_infinite_variance(link: TensorFunction, feature: Feature | Dense) -> None:
    """A feature's tails are heavier than a Gaussian's, so follow them out along one block."""
    feature = hermite_sum(feature.d, feature.degree) if isinstance(feature, Dense) else feature
    radius = torch.linspace(0, 30, 301, dtype=torch.float64)
    size = len(feature.block)
    for sign in (1, -1):
        term = hermite.basis(feature.block[0])(sign * radius / size**0.5)
        term *= math.prod(hermite.basis(k)(radius / size**0.5) for k in feature.block[1:])
        for weight in feature.weights.aminmax():
            share = link(weight * term).abs().log() - radius**2 / 4  # of sqrt(E[link**2])
            share = share[: int((share < math.inf).cumprod(0).sum())]  # as far as float64 goes
            if len(share) > 1 and share[-1] > share[:-1].max():
                raise ValueError(
                    f"The link grows too fast for a feature of degree {feature.degree}: the "
                    "labels' variance is infinite or out of reach. Clamp the link's input."
                )
