"""Statistical query oracles for a single-index target."""

import math
from typing import Any

import torch
from torch import Tensor

from lib import hermite, quadrature
from lib._support import checks
from lib._support.functions import Link, as_function
from lib.metrics import overlap
from lib.targets import SingleIndex

_DEGREE, _ACCURACY = 100, 1e-7


class Oracle:
    """Answers ``E[T(y) f(w . x)]`` to within ``tolerance``, as unhelpfully as it can.

    Both f and T(y) are first centred and scaled to variance 1, so the answer would be 0 if y had
    nothing to do with x. The oracle gives the number nearest to 0 that its tolerance allows.
    A ``correlational`` oracle (CSQ) refuses any transform T; a general one (SQ) takes it.
    ``queries`` counts the questions so far.

    >>> target = SingleIndex(hermite.basis(3), d=100)
    >>> oracle = Oracle(target, tolerance=0.01)
    >>> oracle.ask(target.theta, hermite.basis(3)).round(decimals=6)
    tensor(0.9900, dtype=torch.float64)
    """

    def __init__(
        self, target: SingleIndex, tolerance: float, *, correlational: bool = True
    ) -> None:
        if not isinstance(target, SingleIndex):
            raise TypeError(f"target must be a SingleIndex, got {type(target).__name__}.")
        if target.noise or target.channel or target.mixing is not None:
            raise ValueError(
                "The oracle takes a target without label noise, channel or covariance."
            )
        self._target = target
        self.tolerance = checks.number("tolerance", tolerance, closed=True)
        self.correlational = checks.flag("correlational", correlational)
        self.queries = 0

    def ask(self, directions: Any, f: Link, transform: Link | None = None) -> Tensor:
        """One answer for each direction w (the last axis of ``directions``)."""
        if transform is not None and self.correlational:
            raise ValueError("A CSQ oracle takes no label transform. Use correlational=False.")
        link = as_function(self._target.link)
        transformed = as_function(transform or (lambda y: y), "transform")

        def label(z: Tensor) -> Tensor:
            return transformed(link(z))

        label_mean, label_deviation = quadrature.mean_and_deviation(label)
        mean, deviation = quadrature.mean_and_deviation(f)
        function, kappa = as_function(f), overlap(directions, self._target).double()
        truth = _correlation(
            lambda z: (label(z) - label_mean) / label_deviation,
            lambda z: (function(z) - mean) / deviation,
            kappa,
        )
        self.queries += truth.numel()
        return torch.nn.functional.softshrink(truth, self.tolerance)

    def __repr__(self) -> str:
        kind = "CSQ" if self.correlational else "SQ"
        return f"Oracle({kind}, tolerance={self.tolerance:g}, {self.queries:,} queries)"


def _correlation(f: Link, g: Link, overlaps: Tensor) -> Tensor:
    """``E[f(u.x) g(v.x)]`` for functions of mean 0 and variance 1, at each overlap ``u.v``."""
    series = [hermite.expand(function, _DEGREE) for function in (f, g)]
    values = hermite.correlation(series[0], series[1], overlaps, degree=_DEGREE).reshape(-1)
    # By Cauchy-Schwarz, the terms left out come to at most this. Jumps make it large.
    left_out = math.prod(max(0.0, 1 - part.variance) ** 0.5 for part in series)
    for i, kappa in enumerate(overlaps.reshape(-1).tolist()):
        if left_out * abs(kappa) ** (_DEGREE + 1) > _ACCURACY:
            values[i] = quadrature.correlated_mean(f, g, kappa)
    return values.reshape(overlaps.shape)
