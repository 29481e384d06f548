"""The mean motion of a neuron's overlap.

In the time ``tau = n / d`` the overlap follows

    d kappa / d tau = gamma * E[C * (u - kappa * z)] - gamma**2 / 2 * kappa * E[C**2],

where ``u = theta . x`` and ``z = w . x``. The first term is the signal. The second is the drag:
noise lengthens w, and normalising it shrinks the overlap. Terms of relative order
``batch_size / d`` are left out.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lib._support import checks
from lib._support.arrays import as_tensor
from lib._support.functions import Link
from lib._support.modes import own_modes
from lib.two_layer.recipe import Recipe
from lib.two_layer.theory.moments import HIGHEST_OVERLAP, moments, signal_by_power
from lib.two_layer.theory.neurons import Start as Start  # released programs look for it here
from lib.two_layer.theory.neurons import make_neurons
from lib.two_layer.theory.predictions import Path as Path  # and for this


@dataclass(frozen=True, repr=False)
class Drift:
    """``d kappa / d tau`` at each ``overlap``: ``total = signal - drag``. All are on the CPU.

    Row i of ``by_power`` is the part of the signal that comes from ``y**(i + 1)`` in the Taylor
    series of C. With a polynomial activation enough rows add up to the signal. With a bounded
    slope the series diverges for large labels, and describes small c only. Under the absolute
    and Huber losses there is no such series, and ``by_power`` has no rows.
    """

    overlap: Tensor
    signal: Tensor
    drag: Tensor
    by_power: Tensor

    @property
    def total(self) -> Tensor:
        """The signal minus the drag."""
        return self.signal - self.drag

    def __repr__(self) -> str:
        span = f"{self.total.min():.3g} to {self.total.max():.3g}"
        return f"Drift({self.overlap.numel()} overlaps, total {span}, {len(self.by_power)} powers)"


@own_modes
def drift(
    link: Link,
    overlap: Any,
    *,
    recipe: Recipe | None = None,
    a: int | None = None,
    d: int = 10**9,
    noise: float = 0.0,
    powers: int = 4,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> Drift:
    """The drift in weak recovery, at each overlap in [-0.995, 0.995].

    With a ``recipe``, the results have a last axis for its neurons, and allow for the rare large
    steps that polynomial activations take at a finite ``d``. Otherwise d hardly matters.

    ``a`` is the sign of the output weight: by default each neuron's own, and 1 for a lone neuron.
    ``by_power`` gets ``powers`` rows. The other arguments are those of :func:`simulate_overlap`.

    >>> from lib import hermite
    >>> found = drift(hermite.basis(3), [0.0], a=-1)
    >>> (found.by_power[:, 0].abs() > 1e-6).tolist()  # at the equator y**3 is the first to help
    [False, False, True, False]
    """
    if a not in (1, -1, None):
        raise ValueError(f"a must be 1 or -1, got {a!r}.")
    kappa = as_tensor("overlap", overlap).double().cpu()
    if kappa.abs().max() > HIGHEST_OVERLAP + 1e-6:
        raise ValueError(f"overlap must lie in [-{HIGHEST_OVERLAP}, {HIGHEST_OVERLAP}].")
    powers = checks.integer("powers", powers, least=0, most=20)
    neurons = make_neurons(
        link, d, recipe, changes, samples=None, noise=noise, seed=seed, device=device
    )
    signs = neurons.signs if a is None else torch.full_like(neurons.signs, a)
    (rule, gamma), flat = neurons.plan.step_at(0), kappa.flatten()
    found = moments(neurons, rule, signs, flat, 0.0 if neurons.lone else gamma)
    by_power = signal_by_power(neurons, rule, signs, flat, powers)
    shape = kappa.shape if neurons.lone else (*kappa.shape, len(signs))
    return Drift(
        kappa,
        (gamma * found.signal).reshape(shape),
        (gamma**2 / 2 * flat[:, None] * found.power).reshape(shape),
        (gamma * by_power).reshape(len(by_power), *shape),
    )
