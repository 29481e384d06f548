"""Rules for Gaussian integrals: ``E[f(z)]`` is close to ``weights @ f(nodes)``."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.integrate import quad
from scipy.special import roots_hermitenorm
from torch import Tensor

from lib._support import checks
from lib._support.alerts import warn
from lib._support.functions import Link, as_function

_PROBES = 16  # the degree of the polynomial that is fitted to each panel
_MOST_PANELS = 50_000
_MOST_POINTS = 10**6
# Panels this narrow come only at a kink, a jump or a pole, and only at a pole do they carry weight.
_NARROW = 1e-8


class Rule(NamedTuple):
    """Nodes, and weights that include the Gaussian density."""

    nodes: Tensor
    weights: Tensor


def density(z: Tensor) -> Tensor:
    """The standard Gaussian density."""
    return torch.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def gauss_hermite(points: int, *, device: checks.Device = "cpu") -> Rule:
    """The rule that is exact for polynomials of degree below ``2 * points``.

    >>> z, weights = gauss_hermite(3)
    >>> round(float(weights @ z**4), 12)
    3.0
    """
    nodes, weights = roots_hermitenorm(checks.integer("points", points, most=_MOST_POINTS))
    where = checks.device(device)
    return Rule(torch.tensor(nodes).to(where), torch.tensor(weights / weights.sum()).to(where))


def adapted(
    link: Link,
    *,
    radius: float = 30.0,
    panel: float = 0.125,
    points: int = 12,
    tolerance: float = 1e-15,
) -> Rule:
    """A rule for ``link`` times anything smooth, wherever the link has kinks or jumps.

    The interval ``[-radius, radius]`` is cut into panels of width ``panel``, which are halved
    until the link is a polynomial on each, to ``tolerance``. Each gets ``points`` Gauss-Legendre
    nodes. A spike narrower than a tenth of ``panel`` can fall between the probes.

    >>> z, weights = adapted(lambda z: z > 1)
    >>> round(float(weights @ (z > 1).double()), 10)
    0.1586552539
    """
    checks.default_device()
    function, points = as_function(link), checks.integer("points", points, most=100)
    radius, tolerance = checks.number("radius", radius), checks.number("tolerance", tolerance)
    panel = checks.number("panel", panel, low=radius / _MOST_POINTS)
    # A panel is smooth if the last Chebyshev coefficients of the link on it are negligible.
    # The probes include a panel's ends, so that no jump can hide beside one.
    probes = np.cos(np.pi * np.arange(_PROBES + 1) / _PROBES)
    last_terms = torch.tensor(np.linalg.inv(np.polynomial.chebyshev.chebvander(probes, _PROBES)))
    last_terms, offsets = last_terms[-6:].T, torch.tensor(probes)

    half = panel / 2
    centres = torch.arange(-radius + half, radius, panel, dtype=torch.float64)
    # Shrunk by a hair, so that sin(z)/z is never asked for its value at 0.
    offsets = offsets * (1 - 1e-13)
    centres, scale = _finite_range(function(centres[:, None] + half * offsets), centres, radius)
    legendre_nodes, legendre_weights = map(torch.tensor, np.polynomial.legendre.leggauss(points))
    nodes, weights, narrow, gave_up = [], [], [], False
    while len(centres):
        values = function(centres[:, None] + half * offsets) / scale
        if not values.isfinite().all():
            where = centres[~values.isfinite().all(1)][0]
            raise ValueError(f"The link is NaN or infinite near z = {where:.3g}.")
        roughness = (values @ last_terms).abs().amax(1) - 1e-14 * values.abs().amax(1)
        rough = roughness * half * density(centres).sqrt() > tolerance
        if rough.sum() > _MOST_PANELS:
            rough[:], gave_up = False, True
        rough &= half > 1e-14
        done = (centres[~rough, None] + half * legendre_nodes).flatten()
        nodes.append(done)
        weights.append(half * legendre_weights.repeat(len(done) // points) * density(done))
        narrow.append(torch.full_like(done, half < _NARROW, dtype=torch.bool))
        half /= 2
        centres = torch.cat([centres[rough] - half, centres[rough] + half])
    rule = Rule(torch.cat(nodes), torch.cat(weights))
    _refuse_a_pole(function(rule.nodes) / scale, rule, torch.cat(narrow))
    if gave_up:
        warn("The link is too rough to integrate to full accuracy. Does it round to float32?")
    return rule


def _refuse_a_pole(values: Tensor, rule: Rule, narrow: Tensor) -> None:
    variances = (rule.weights.sqrt() * (values - rule.weights @ values)).square()
    if not variances[narrow].sum() <= 0.05 * variances.sum():
        where = rule.nodes[(variances * narrow).argmax()]
        raise ValueError(
            f"The link has a pole near z = {where:.3g}: its variance is infinite or out of reach."
        )


def _finite_range(values: Tensor, centres: Tensor, radius: float) -> tuple[Tensor, float]:
    """Drop the far panels where the link overflows; return the rest and the link's size."""
    broken = centres[~values.isfinite().all(1)]
    if len(broken):
        nearest = broken[broken.abs().argmin()]
        if nearest.abs() < 7:
            raise ValueError(f"The link is NaN or infinite near z = {nearest:.2g}.")
        inside = centres.abs() < nearest.abs()
        values, centres = values[inside], centres[inside]
    size = values.abs().amax(1) * density(centres).sqrt()
    # A short radius is the caller's own choice to cut the tails.
    if radius >= 30 and size[[0, -1]].max() > 1e-4 * size.max():
        raise ValueError("The link grows too fast: its variance is infinite or out of reach.")
    return centres, float(size.max()) or 1.0


def mean_and_deviation(link: Link) -> tuple[float, float]:
    """The mean and standard deviation of ``link(z)``. A constant link is refused."""
    z, weights = adapted(link)
    values = as_function(link)(z)
    size = float((values.abs() * weights.sqrt()).max()) or 1.0  # keeps the squares in range
    mean = float(weights @ values / weights.sum())
    deviation = size * float((weights.sqrt() * (values - mean) / size).norm())
    if deviation <= 1e-13 * abs(mean):
        raise ValueError(f"The link is constant (it equals {mean:g}): there is nothing to learn.")
    return mean, deviation


def correlated_mean(f: Link, g: Link, overlap: float) -> float:
    """``E[f(u) g(v)]`` for standard Gaussians with ``E[u v] = overlap``, even across jumps.

    It writes ``u = a s + b t`` and ``v = a s - b t`` for independent s and t, and integrates over s
    first. That takes up to seconds, so it serves where a Hermite series converges too slowly.
    """
    first, second = as_function(f), as_function(g)
    size, side = min(1.0, abs(overlap)), math.copysign(1, overlap)
    a, b = math.sqrt((1 + size) / 2), math.sqrt((1 - size) / 2)

    def given(t: float) -> float:
        def pair(s: Tensor) -> Tensor:
            return torch.stack([first(a * s + b * t), second(side * (a * s - b * t))], dim=-1)

        # A mixture of the two is rough wherever either is, even where their product is 0.
        mixture = torch.tensor([1, math.e], dtype=torch.float64)
        s, weights = adapted(lambda s: pair(s) @ mixture, radius=12, tolerance=1e-10)
        return float(weights @ pair(s).prod(1)) * math.exp(-t * t / 2) / math.sqrt(2 * math.pi)

    return quad(given, -9, 9, points=[0], epsabs=1e-7, epsrel=1e-7, limit=200)[0]
