"""The Gaussian averages of a rule's coefficient C, from which the drift is made.

With ``u = theta . x`` and ``z = w . x``, C is a function of z and of the label, and so of (u, z).
It does not depend on the overlap kappa. That enters only through the law of z given u, which is
``N(kappa u, 1 - kappa**2)``. So C is computed once on a grid, and weighted afresh for each kappa.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lib import quadrature
from lib._support import checks
from lib._support.alerts import warn
from lib._support.modes import threads_for
from lib.two_layer.losses import linear
from lib.two_layer.rules import Rule
from lib.two_layer.theory.neurons import Neurons

# Nearer to 1 than this, the law of z given u is too narrow for the grid.
HIGHEST_OVERLAP = 0.995
# The grid in z is even, because C has sharp steps in z when the label is large.
_Z_SPACING = 0.04
_NOISE_POINTS = 15
# The grid's radius grows through these until its rim holds a negligible share of E[C**2].
_RADII, _NEGLIGIBLE = (9, 18, 30), 1e-4
_BLOCK_FLOATS = 2**18  # values of C, or weights, held at a time


class Moments(NamedTuple):
    """Each has the shape ``(overlaps, neurons)``. Here ``t = u - kappa z``."""

    signal: Tensor
    """``E[C t]``."""
    power: Tensor
    """``E[C**2]``."""
    jitter: Tensor
    """``E[C**2 t**2]``."""


def moments(
    neurons: Neurons, rule: Rule, signs: Tensor, overlaps: Tensor, gamma: float = 0.0
) -> Moments:
    """The moments for neurons whose output weights have these ``signs``.

    A step has the squared length ``s = (gamma C)**2 / d``, and normalising divides by
    ``sqrt(1 + s)``. The plain moments are right for small s. Given ``gamma``, they allow for the
    rare step that is not small, which can do no more than turn a neuron through a right angle.
    """

    def coefficients(z: Tensor, y: Tensor, rim: Tensor) -> Tensor:
        value = neurons.coefficient(
            rule, z.expand(len(y), -1, len(signs)), y * signs, neurons.d - 1
        )
        root = (1 + (gamma * value) ** 2 / neurons.d).sqrt()
        kept = value / root
        # The loss of overlap, 1 - 1 / root, is s / 2 times the factor on value**2 here.
        power = 2 * value * kept / (1 + root)
        return torch.stack([kept, power, kept * kept, power * rim])

    for radius in _RADII:
        means = _averages(neurons, coefficients, (1, 0, 2, 0), overlaps, radius, len(signs))
        if not means.isfinite().all():
            raise ValueError(f"The update overflows. Lower c (now {neurons.plan.recipe.c:g}).")
        signal, power, jitter, power_on_rim = means
        if (power_on_rim <= _NEGLIGIBLE * power).all():
            return Moments(signal, power, jitter)
    raise ValueError("The update's variance is infinite or out of reach. Use a bounded slope.")


def signal_by_power(
    neurons: Neurons, rule: Rule, signs: Tensor, overlaps: Tensor, powers: int
) -> Tensor:
    """``E[C_i y**i t]`` for ``i = 1, ..., powers``, where ``C = sum_i C_i(z) y**i``."""
    if neurons.pull is not linear:  # it has a jump or a kink, and so no series
        powers = 0
    if powers > 1 and not _autograd_sees_it_all(neurons, rule, len(signs)):
        warn(
            "Autograd cannot follow this activation or rule, so by_power holds the first power "
            "alone. Write it with torch, or pass powers=1."
        )
        powers = 1
    if powers == 0:
        return torch.zeros(0, len(overlaps), len(signs), dtype=torch.float64)
    series: list[Tensor] = []

    def terms(z: Tensor, y: Tensor, _rim: Tensor) -> Tensor:
        if not series:  # z is the same in every block
            series.extend(_taylor_series(neurons, rule, z.expand(-1, len(signs)), powers))
        return torch.stack([term * (y * signs) ** i for i, term in enumerate(series, start=1)])

    return _averages(neurons, terms, [1] * powers, overlaps, _RADII[1], len(signs))


@torch.enable_grad()
def _taylor_series(neurons: Neurons, rule: Rule, z: Tensor, powers: int) -> list[Tensor]:
    """``C_i(z)``: the i-th derivative of C in the label at 0, over ``i!``."""
    y = z.new_zeros(z.shape, requires_grad=True)
    value, series = neurons.coefficient(rule, z, y, neurons.d - 1), []
    for i in range(1, powers + 1):
        value = _derivative(value, y) / i
        series.append(value.detach())
    return series


@torch.enable_grad()
def _autograd_sees_it_all(neurons: Neurons, rule: Rule, width: int) -> bool:
    """Hold autograd's ``dC / dy`` against a difference quotient."""
    z = torch.linspace(-2.1, 2.3, 16, dtype=torch.float64, device=neurons.device)
    z = z[:, None].expand(-1, width)
    y, step = z.new_full(z.shape, 0.37, requires_grad=True), 1e-4
    below, at, above = (
        neurons.coefficient(rule, z, y + i * step, neurons.d - 1) for i in (-1, 0, 1)
    )
    quotient = (above - below).detach() / (2 * step)
    agree = (_derivative(at, y) - quotient).abs() <= 1e-3 * quotient.abs().max()
    return bool(agree.double().mean() > 0.8)  # a kink may fall within a step of a point or two


def _derivative(values: Tensor, y: Tensor) -> Tensor:
    if not values.requires_grad:
        return torch.zeros_like(y)
    return torch.autograd.grad(values.sum(), y, create_graph=True, materialize_grads=True)[0]


def _rule_along_theta(neurons: Neurons, radius: float) -> quadrature.Rule:
    """It follows the kinks and jumps of the label, and those that the loss's pull adds."""

    def with_pull(u: Tensor) -> Tensor:
        return neurons.label(u) + neurons.pull(neurons.label(u))

    followed = neurons.label if neurons.pull is linear else with_pull
    return quadrature.adapted(followed, radius=radius, panel=0.5, points=8, tolerance=1e-9)


def _with_noise(neurons: Neurons, labels: Tensor) -> tuple[Tensor, Tensor]:
    """A row of noisy copies for each label in this column, and the weights of the copies."""
    if neurons.pull is linear or not neurons.noise:
        rule = quadrature.gauss_hermite(_NOISE_POINTS if neurons.noise else 1, device=labels.device)
        return labels + neurons.noise * rule.nodes, rule.weights
    # Gauss's rule is poor on a jump. These are the middles of even cells, with an edge at 0.
    cell = 4.5 * neurons.noise / _NOISE_POINTS
    offsets = torch.arange(-_NOISE_POINTS, _NOISE_POINTS, device=labels.device)
    middles = cell * ((labels / cell).round() + offsets + 0.5)
    return middles, quadrature.density((middles - labels) / neurons.noise) * cell / neurons.noise


@torch.no_grad()
def _averages(
    neurons: Neurons,
    functions: Callable[[Tensor, Tensor, Tensor], Tensor],
    exponents: Sequence[int],
    overlaps: Tensor,
    radius: float,
    width: int,
) -> Tensor:
    """``E[f(z, y, rim) t**j]`` for each f and its exponent j, as ``(f, overlaps, neurons)``.

    ``rim`` marks the grid's outermost points. The result is on the CPU.
    """
    where = neurons.device
    rule = _rule_along_theta(neurons, radius)
    edge = math.ceil(radius * 16 / 15 / _Z_SPACING)
    z = _Z_SPACING * torch.arange(-edge, edge + 1, dtype=torch.float64, device=where)
    floats = 8 * len(z) * (width + len(overlaps)) + 16 * width * len(overlaps)
    checks.memory(floats, "This drift", "Use fewer overlaps or neurons.", where)

    kappa = overlaps.to(where)[:, None, None]
    spread = (1 - kappa**2).sqrt()
    rows = 1 + _BLOCK_FLOATS // (len(z) * max(width, len(overlaps)))
    total = z.new_zeros(len(exponents), len(overlaps), width)
    nodes, masses = (part.to(where)[:, None] for part in rule)
    labels, chances = _with_noise(neurons, neurons.label(nodes))
    blocks = (part.split(rows) for part in (nodes, labels, chances * masses))
    with threads_for(_BLOCK_FLOATS):
        for u, ys, shares in zip(*blocks):
            rim = torch.maximum(u.abs(), z.abs())[..., None] > radius - 0.5
            noisy = zip(ys.T[..., None, None], shares.T[..., None, None])
            values: Any = sum(share * functions(z[:, None], y, rim) for y, share in noisy)
            # Far out the density would be a subnormal number, on which arithmetic is very slow.
            weights = [(z - kappa * u).square_().div_(-2 * spread**2).clamp_(min=-200).exp_()]
            t = u - kappa * z
            while len(weights) <= max(exponents):
                weights.append(weights[-1] * t)
            for mean, f, j in zip(total, values, exponents):
                columns = f.flatten(0, 1).T.contiguous().T  # stored by column, which is faster here
                mean += weights[j].flatten(1) @ columns
    return (total * _Z_SPACING / (math.sqrt(2 * math.pi) * spread[..., 0])).cpu()
