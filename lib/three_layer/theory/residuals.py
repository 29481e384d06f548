"""The residuals of the approximate Stein's lemma, and what they predict for stage 1."""

import math
from dataclasses import dataclass, field

from lib._support import checks


@dataclass(frozen=True, repr=False)
class SteinResiduals:
    """How far the low-degree part of ``h = g(p)`` is from ``E[g'(z)] p``.

    Attributes:
        top: ``|P_k h - slope * p|``.
        low: ``|P_1 h + ... + P_(k-1) h|``.
        mean: ``E[h]``.
        variance: ``Var h``.
        plateau: ``|P_(>k) h|**2``, the least error of any polynomial of degree k.
        alignment: ``E[h p]``, which tends to the slope as d grows.
        slope: ``E[g'(z)]`` for ``z ~ N(0, 1)``.
        errors: The standard error of each estimate above, by name. Empty if all are exact.
    """

    top: float
    low: float
    mean: float
    variance: float
    plateau: float
    alignment: float
    slope: float
    errors: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        parts = [
            f"{name}={getattr(self, name):.4g}"
            + (f" +- {self.errors[name]:.1g}" if self.errors else "")
            for name in ("top", "low", "mean", "variance", "plateau")
        ]
        return f"SteinResiduals({', '.join(parts)})"


def predict_correlation(
    residuals: SteinResiduals, samples: float, dimension: int, *, noise: float = 0.0
) -> float:
    """The feature correlation that stage 1 should reach from ``samples``, at D = ``dimension``.

    Least squares returns the low-degree part of h, plus an error of variance
    ``(plateau + noise**2) * D / (n - D)``. That treats the unfitted part as independent noise,
    which holds for light-tailed labels only: with a polynomial link it is too hopeful.
    ``samples=math.inf`` gives the cap that the residuals set. At ``n <= D`` the answer is 0.

    >>> from lib import features, stein_residuals
    >>> found = stein_residuals(lambda z: z + (z**2 - 1) / 2, features.quadratic(d=16))
    >>> round(predict_correlation(found, math.inf, 153), 2)
    0.94
    """
    dimension = checks.integer("dimension", dimension)
    noise = checks.number("noise", noise, closed=True)
    if samples != math.inf and checks.number("samples", samples) <= dimension:
        return 0.0
    excess = (residuals.plateau + noise**2) * dimension / (samples - dimension)
    fitted = residuals.variance - residuals.plateau + excess
    return min(1.0, abs(residuals.alignment) / math.sqrt(fitted)) if fitted > 0 else 0.0
