"""Activations, each with its slope."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lib import hermite
from lib._support import checks, seeds
from lib._support.alerts import warn
from lib._support.arrays import as_tensor
from lib._support.functions import Link, as_function
from lib.targets import SingleIndex

__all__ = [
    "Activation",
    "Custom",
    "Family",
    "LogCosh",
    "Matched",
    "Polynomial",
    "RandomSigns",
    "ReLU",
    "SpreadLogCosh",
    "random_polynomials",
]


class Activation(torch.nn.Module):
    """An elementwise function. The last axis of its input runs over the neurons."""

    elapsed: float | None = None
    """The share of Phase I that has passed, for a gradient that changes as training goes on."""

    def slope(self, z: Tensor) -> Tensor:
        """The derivative at ``z``."""
        raise NotImplementedError(f"Give {type(self).__name__} a slope(z), or use Custom.")

    def gradient(self, y: Tensor, z: Tensor) -> Tensor:
        """How far a sample with the label ``y`` pulls a neuron along its input."""
        return y * self.slope(z)


class LogCosh(Activation):
    """``log cosh(z + shift)``. Its slope is bounded, and it is neither even nor odd.

    ``shift`` is one number, or one for each neuron.
    """

    shift: Tensor

    def __init__(self, shift: Any = 0.5) -> None:
        super().__init__()
        self.register_buffer("shift", as_tensor("shift", shift).double().clone())

    def forward(self, z: Tensor) -> Tensor:
        z = z + self.shift.to(z)
        return torch.logaddexp(z, -z) - math.log(2)

    def slope(self, z: Tensor) -> Tensor:
        return torch.tanh(z + self.shift.to(z))


class ReLU(Activation):
    """``max(z, 0)``."""

    def forward(self, z: Tensor) -> Tensor:
        return torch.relu(z)

    def slope(self, z: Tensor) -> Tensor:
        return z.detach().sign().relu_()


class Polynomial(Activation):
    """The paper's ``sum_k coefficients[k] * h_k(z)``.

    ``coefficients`` has shape ``(degree + 1,)``, or ``(degree + 1, neurons)`` to give each neuron
    its own.
    """

    coefficients: Tensor

    def __init__(self, coefficients: Any) -> None:
        super().__init__()
        values = as_tensor("coefficients", coefficients).double().clone()
        if values.ndim not in (1, 2) or not values[1:].any():
            raise ValueError("An activation needs coefficients of degree 1 or more, by row.")
        self.register_buffer("coefficients", values)

    def forward(self, z: Tensor) -> Tensor:
        return hermite.evaluate(self.coefficients.to(z), z)

    def slope(self, z: Tensor) -> Tensor:
        rows = self.coefficients.to(z)
        return hermite.evaluate([k**0.5 * rows[k] for k in range(1, len(rows))], z)


class Custom(Activation):
    """Any function. Without ``slope``, autograd supplies it, or differences where that fails."""

    def __init__(self, function: Link, slope: Link | None = None) -> None:
        super().__init__()
        self.function = as_function(function, "activation")
        self.given_slope = None if slope is None else as_function(slope, "slope")
        # Autograd passes over numpy code, and some of torch's own functions, without a word.
        probe = torch.linspace(-7.9, 8.3, 98, dtype=torch.float64)
        quotient = self._by_differences(probe)
        agree = torch.isclose(self._by_autograd(probe), quotient, rtol=1e-3, atol=1e-6)
        # Differences are worth nothing for a function that rounds to float32 on the way.
        steady = torch.isclose(self._by_differences(probe, 1e-4), quotient, rtol=1e-4, atol=1e-8)
        self.autograd_works = bool((agree | ~steady | (quotient.abs() < 1e-9)).all())
        if slope is None and not self.autograd_works:
            warn(
                "Autograd's slope of this activation is not its true one, so differences are used. "
                "If a surrogate is meant, give it as Custom(function, slope=...).",
                RuntimeWarning,
            )

    def forward(self, z: Tensor) -> Tensor:
        return self.function(z)

    def slope(self, z: Tensor) -> Tensor:
        if self.given_slope is not None:
            return self.given_slope(z)
        return self._by_autograd(z) if self.autograd_works else self._by_differences(z)

    def _by_autograd(self, z: Tensor) -> Tensor:
        with torch.inference_mode(False), torch.enable_grad():
            point = z if z.requires_grad else z.clone().requires_grad_()
            values = self.function(point)
            if not values.requires_grad:
                return self._by_differences(z)
            return torch.autograd.grad(values.sum(), point, create_graph=z.requires_grad)[0]

    def _by_differences(self, z: Tensor, step: float = 1e-6) -> Tensor:
        above, below = self.function(z.double() + step), self.function(z.double() - step)
        return ((above - below) / (2 * step)).to(z)


def output_signs(width: int) -> Tensor:
    """The signs of the output weights in Phase I. They alternate, so both are always there."""
    return 1 - 2 * (torch.arange(width, dtype=torch.float64) % 2)


class Family:
    """A way to give each neuron an activation of its own, at any width."""

    def for_neurons(self, neurons: int, seed: int) -> Activation:
        """The activations of this many neurons."""
        raise NotImplementedError


@dataclass(frozen=True)
class SpreadLogCosh(Family):
    """``log cosh(z + shift)``, with the neurons' shifts evenly spaced from ``low`` to ``high``."""

    low: float = 0.1
    high: float = 0.5

    def for_neurons(self, neurons: int, seed: int) -> LogCosh:
        return LogCosh(torch.linspace(self.low, self.high, neurons, dtype=torch.float64))


@dataclass(frozen=True)
class RandomSigns(Family):
    """Lemma 3's ``sum_i +-r_i h_i(z)``, with independent signs for every neuron and degree.

    ``sizes`` is ``(r_1, r_2, ...)``.

    >>> RandomSigns((1, 0.05, 0.1)).for_neurons(8, seed=0).coefficients.abs()[:, 0].tolist()
    [0.0, 1.0, 0.05, 0.1]
    """

    sizes: tuple[float, ...]

    def __post_init__(self) -> None:
        sizes = [
            checks.number("sizes", r, closed=True) for r in checks.several("sizes", self.sizes)
        ]
        object.__setattr__(self, "sizes", tuple(sizes))

    def for_neurons(self, neurons: int, seed: int) -> Polynomial:
        sizes = torch.tensor([0.0, *self.sizes], dtype=torch.float64)[:, None]
        return Polynomial(
            sizes * seeds.signs(seeds.stream(seed, "activations"), len(sizes), neurons)
        )


@dataclass(frozen=True)
class Matched(Family):
    """The link itself, for a learner that is told it. It suits one pass best of these families.

    The link g is standardised, and each neuron takes it with the sign of its output weight, so
    that all of them climb. Phase I quietens the steps in two ways. It damps the slope wherever they
    would be noisiest, and it takes a share of the neuron's own output off the label::

        (y - residual * g) * g' / (1 + damping[0] * g**2 + damping[1] * g'**2 + damping[2] * z**2).

    Here g and g' are taken at the neuron's input z, so a step is still linear in the label.
    """

    link: Link
    damping: tuple[float, ...] = (2.0, 0.15, 0.5)
    residual: float = 0.3

    def __post_init__(self) -> None:
        as_function(self.link)
        given = checks.several("damping", self.damping)
        if len(given) != 3:
            raise ValueError(f"damping must be three numbers, got {self.damping!r}.")
        damping = tuple(checks.number("damping", each, closed=True) for each in given)
        object.__setattr__(self, "damping", damping)
        object.__setattr__(self, "residual", checks.number("residual", self.residual, closed=True))

    def for_neurons(self, neurons: int, seed: int) -> Activation:
        return DampedLink(self, output_signs(neurons))


class DampedLink(Activation):
    """The activations of :class:`Matched`."""

    signs: Tensor

    def __init__(self, family: Matched, signs: Tensor) -> None:
        super().__init__()
        standard = SingleIndex(family.link, 2, standardize=True).link
        series = hermite.as_polynomial(standard, most=8)
        self.link = Custom(standard) if series is None else Polynomial(series.coefficients)
        self.damping, self.residual = family.damping, family.residual
        self.register_buffer("signs", signs)

    def forward(self, z: Tensor) -> Tensor:
        return self.link(z) * self.signs.to(z)

    def slope(self, z: Tensor) -> Tensor:
        return self._value_and_damped_slope(z)[1] * self.signs.to(z)

    def gradient(self, y: Tensor, z: Tensor) -> Tensor:
        value, slope = self._value_and_damped_slope(z)
        return torch.add(y * self.signs.to(z), value, alpha=-self.residual) * slope

    def _value_and_damped_slope(self, z: Tensor) -> tuple[Tensor, Tensor]:
        value, slope, divisor = self.link(z), self.link.slope(z), z.new_ones(())
        for weight, part in zip(self.damping, (value, slope, z)):
            divisor = torch.addcmul(divisor, part, part, value=weight)
        return value, slope / divisor


def random_polynomials(
    neurons: int, degree: int = 5, *, small: float = 0.01, mixed: bool = True, seed: int = 0
) -> Polynomial:
    """One random activation for each neuron, as in the proof of Lemma 3.

    Every coefficient has a random sign and the size ``small``, except that half the neurons have
    ``beta_1 = +-1``, and the others have their two highest coefficients equal to one ``+-1``.
    ``mixed=False`` keeps the first family alone, as in the lemma's statement.

    >>> random_polynomials(neurons=8, degree=5).coefficients.shape
    torch.Size([6, 8])
    """
    neurons, degree = checks.integer("neurons", neurons), checks.degree("degree", degree, 3)
    checks.memory(4 * neurons * degree, f"{neurons:,} activations", "Use fewer neurons.")
    generator = seeds.stream(seed, "activations")
    signs = seeds.signs(generator, degree + 1, neurons)
    second = (seeds.signs(generator, neurons) > 0) & mixed
    coefficients = checks.number("small", small) * signs
    coefficients[1, ~second] = signs[1, ~second]
    coefficients[-2:, second] = signs[-1, second]
    return Polynomial(coefficients)


def as_activation(activation: Link | Family | None, neurons: int, seed: int = 0) -> Activation:
    """The activation of this many neurons. A module is copied, as it may change device."""
    if activation is None or isinstance(activation, Family):
        checks.memory(16 * neurons, f"{neurons:,} neurons", "Lower width.")
        return (activation or SpreadLogCosh()).for_neurons(neurons, seed)
    if activation in (torch.relu, torch.nn.functional.relu):
        return ReLU()
    if isinstance(activation, hermite.Series):
        return Polynomial(activation.coefficients)
    if isinstance(activation, LogCosh | Polynomial):
        own = (
            activation.shift if isinstance(activation, LogCosh) else activation.coefficients[0]
        ).shape
        if own not in ((), (neurons,)):
            raise ValueError(f"The activation is for {own[0]} neurons, but there are {neurons}.")
    return copy.deepcopy(activation) if isinstance(activation, Activation) else Custom(activation)
