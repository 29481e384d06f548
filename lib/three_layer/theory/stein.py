"""The approximate Stein's lemma (Lemma 2): its residuals, exactly, for a polynomial link.

Let ``h = g(p)``, let ``P_m`` project onto Hermite degree m, and let ``slope = E[g'(z)]``, which is
g's coefficient on ``h_1``. The lemma says that ``P_k h`` is near ``slope * p``, and that the lower
parts of h are near 0. The two residuals are those distances: see :class:`SteinResiduals`.

Write ``h = slope * p + r``. The feature p has variance 1 and lies wholly in degree k, so
``P_k h = slope * p + P_k r``, and ``P_m h = P_m r`` for every other m. The residuals are therefore
the norms of r's own parts, and ``spectrum.energies`` gives each ``|P_m r|**2``.
"""

import torch
from torch import Tensor

from lib import hermite
from lib._support import checks
from lib._support.functions import Link
from lib.features import Dense, Feature, of_terms
from lib.targets import Hierarchical
from lib.three_layer.theory import spectrum
from lib.three_layer.theory.estimates import estimate_residuals
from lib.three_layer.theory.residuals import SteinResiduals


def stein_residuals(
    link: Link,
    feature: Feature | Dense,
    *,
    standardize: bool = False,
    samples: int | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> SteinResiduals:
    """The two residuals of Lemma 2, with the mean, variance and plateau of ``link(feature)``.

    They are exact, at any d, for a polynomial link. For any other link, for a dense feature, or if
    ``samples`` is given, they come from :func:`estimate_residuals`. The link is used as given
    unless ``standardize`` is set.

    >>> from lib import features
    >>> found = stein_residuals(lambda z: z**3, features.hermite_sum(d=90, degree=3))
    >>> round(found.top, 9)  # 90 / d
    1.0
    """
    link = Hierarchical(link, feature, standardize=standardize).link
    series = hermite.as_polynomial(link) if samples is None else None
    if series is None or isinstance(feature, Dense):
        count = 200_000 if samples is None else samples
        return estimate_residuals(
            link, feature, feature.d, feature.degree, samples=count, seed=seed, device=device
        )
    checks.device(device)
    k, z, slope = feature.degree, hermite.basis(1), float(series.coefficients[1])
    mean, variance = feature.mean_and_variance(series)
    # Taking slope * z out of the link first keeps a small residual free of cancellation.
    rest = spectrum.energies(series - slope * z, feature, k)
    top, low = float(rest[k]), float(rest[1:k].sum())
    # E[h p]. As E[p] = 0 a constant adds nothing, and a large one would only cost digits.
    alignment = feature.expectation((series - series.mean) * z)
    # |P_k h|**2 = |P_k r|**2 + 2 slope E[r p] + slope**2, where E[r p] = E[h p] - slope.
    in_degree_k = top + 2 * slope * (alignment - slope) + slope**2
    plateau = max(0.0, variance - low - in_degree_k)
    return SteinResiduals(top**0.5, low**0.5, mean, variance, plateau, alignment, slope)


def variance_by_degree(link: Link, feature: Feature) -> Tensor:
    """``|P_m h|**2`` for ``m = 0, ..., k q``, exactly, for a polynomial link. Entry 0 is 0.

    >>> from lib import features
    >>> variance_by_degree(lambda z: z, features.quadratic(d=8)).round(decimals=9).tolist()
    [0.0, 0.0, 1.0]
    """
    series = hermite.as_polynomial(Hierarchical(link, of_terms(feature)).link)
    if series is None:
        raise ValueError("The link must be a polynomial. lib.hermite.expand gives one near it.")
    feature.mean_and_variance(series)  # refuses a degree or scale that is too much for float64
    values = torch.tensor(spectrum.energies(series, feature, feature.degree * series.degree))
    values[0] = 0
    return values
