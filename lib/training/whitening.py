"""Inputs that are not isotropic Gaussian: noticing them, and repairing what can be repaired."""

import math
from typing import Any

import torch
from scipy.special import chdtri
from torch import Tensor

from lib._support import checks, seeds
from lib._support.alerts import InputWarning, warn
from lib._support.arrays import as_tensor, column_names, is_constant
from lib._support.modes import own_modes
from lib.training.saving import Saveable, State

# No Gaussian sample that fits in a computer reaches this size.
_IMPOSSIBLE = 12


def warn_if_not_gaussian(x: Tensor, largest: float) -> None:
    """``x`` is a random part of the inputs, and ``largest`` the size of their largest entry."""
    x = x.double()
    n, d = x.shape
    slack, deviation = 6 / math.sqrt(n), x.std(0)
    least_deviation = 0.8 * math.sqrt(chdtri(n - 1, 1 - 1e-9) / (n - 1))
    standard = (x - x.mean(0)) / deviation.clamp(min=1e-300)
    # Power iteration finds the direction along which the inputs spread most.
    direction = seeds.sphere(seeds.stream(0, "input check"), 1, d)[0].to(x)
    for _ in range(12):
        direction = torch.nn.functional.normalize(standard @ direction @ standard, dim=0)
    spread = float((standard @ direction).square().mean())
    kurtosis = float(standard.square().square().mean())
    repeated = n - len(x.unique(dim=0))
    whiten, clip = "whiten x with lib.Whitener", "clip the whitened x to [-4, 4], now and in use"
    tails = clip if largest > 4 and kurtosis > 3 else "score it on held-out rows"
    # Chance alone spreads the eigenvalues up to the Marchenko-Pastur edge.
    edge, excess = (1 + math.sqrt(d / n)) ** 2, (kurtosis - 3) / (0.7 + 5 * slack / d**0.5)
    clipped = excess > 1 and largest <= 4  # which takes away some variance, and does no harm
    uneven = deviation.max() > 1.2 + slack or (deviation.min() < least_deviation and not clipped)
    faults = [
        (x.mean(0).abs().max() > 0.2 + slack, "their means are not 0", whiten),
        (uneven, "their variances are not 1", whiten),
        (spread > (1.3 + slack) * edge, "their columns are correlated", whiten),
        (abs(excess) > 1, f"their kurtosis is {kurtosis:.1f}, not 3", tails),
        (largest > _IMPOSSIBLE, f"an entry has size {largest:.3g}", clip),
        (repeated > n / 5, "many rows are copies of others", "drop any that were entered twice"),
    ]
    if found := {fault: remedy for present, fault, remedy in faults if present}:
        warn(
            f"The inputs are far from N(0, I): {'; '.join(found)}. The fit may be worse than it "
            f"looks, so {', and '.join(dict.fromkeys(found.values()))}.",
            InputWarning,
        )


class Whitener(Saveable):
    """The affine map that gives the rows ``x`` mean 0 and covariance I.

    >>> x = 5 + 3 * torch.randn(1000, 4, generator=torch.Generator().manual_seed(0))
    >>> torch.allclose(Whitener(x)(x).T.cov(), torch.eye(4).double(), atol=1e-9)
    True
    """

    mean: Tensor
    matrix: Tensor

    @own_modes
    def __init__(self, x: Any) -> None:
        columns, x = column_names(x), as_tensor("x", x)
        if x.ndim != 2 or len(x) <= x.shape[1]:
            raise ValueError(f"x must have more rows than columns, got shape {tuple(x.shape)}.")
        super().__init__()
        self.columns = columns
        checks.memory(
            3 * x.numel() + 4 * x.shape[1] ** 2, "Whitening", "Give it fewer rows.", x.device
        )
        names = columns or range(x.shape[1])
        if (constant := is_constant(x)).any():
            raise ValueError(f"Column {names[constant.nonzero()[0]]!r} of x is constant. Drop it.")
        x = x.double()
        size = x.abs().amax(0)  # keeps the squares in range
        deviation = size * (x / size).std(0)
        standard = (x - x.mean(0)) / deviation
        values, vectors = torch.linalg.eigh(standard.T @ standard / (len(x) - 1))
        if values[0] <= 1e-10 * values[-1]:
            name = names[vectors[:, 0].abs().argmax()]
            raise ValueError(f"Column {name!r} of x is a combination of others. Drop it.")
        self.register_buffer("mean", x.mean(0))
        self.register_buffer("matrix", vectors / values.sqrt() @ vectors.T / deviation[:, None])

    @classmethod
    def from_state_dict(cls, state: State) -> "Whitener":
        """Rebuild a saved whitener."""
        cls._require(state, "mean", "matrix")
        d = len(state["mean"])
        return cls(torch.eye(d + 1, d))._filled(state)

    def forward(self, x: Any) -> Tensor:
        return (self._inputs(x, len(self.mean), self.mean) - self.mean) @ self.matrix
