"""How hard a link is: its information exponent, its generative exponent, the power that helps."""

import torch
from torch import Tensor

from lib import hermite, level_sets, quadrature
from lib._support import checks
from lib._support.alerts import CloseCallWarning, treat_as_zero, warn
from lib._support.functions import Link, TensorFunction, as_function

# A Hermite coefficient counts from this share of the link's deviation.
_CLEAR = 1e-9
# A threshold's signal is found by bisection, which leaves more rounding than quadrature does.
_CLEAR_THRESHOLD = 1e-7
# Within this factor below either, a number may or may not be rounding error.
_DOUBTFUL = 1e-3


def _first_clear(sizes: Tensor, noise: float, clear: float, what: str) -> int | None:
    """The first index, from 1, whose size is clearly not zero. Doubtful ones are reported."""
    for index, size in enumerate(sizes.tolist(), start=1):
        if size > clear:
            return index
        if size > noise:
            treat_as_zero(f"{what} {index}", size)
    return None


def _coefficient_sizes(link: Link, most: int) -> Tensor:
    """``|E[link h_k]|`` over the link's deviation, for k from 1 to ``most``."""
    mean, deviation = quadrature.mean_and_deviation(link)
    if abs(mean) > 1e7 * deviation:
        warn(
            f"The link's mean of {mean:.3g} hides small coefficients. Subtract it.",
            CloseCallWarning,
        )
    return hermite.expand(link, checks.degree("most", most, 1)).coefficients[1:].abs() / deviation


def information_exponent(link: Link, *, most: int | None = None) -> int:
    """The lowest degree k > 0, up to ``most``, with ``E[link(z) h_k(z)]`` other than zero.

    A coefficient under 1e-9 of the link's deviation counts as zero, with a
    :class:`CloseCallWarning` unless it is plainly rounding error. Without ``most``, a series is
    read to its end, and any other link to degree 100.

    >>> h3 = hermite.basis(3)
    >>> [information_exponent(h3**i) for i in (1, 2, 3)]
    [3, 2, 1]
    """
    if isinstance(link, hermite.Series):
        sizes, noise = link.coefficients[1:].abs(), 0.0
        if link.degree == 0:
            raise ValueError("The link is constant, so it has no information exponent.")
        sizes = (sizes / sizes.max())[: None if most is None else checks.integer("most", most)]
    else:
        sizes, noise = _coefficient_sizes(link, 100 if most is None else most), _DOUBTFUL * _CLEAR
    exponent = _first_clear(sizes, noise, _CLEAR, "degree")
    if exponent is None:
        raise ValueError(f"The link has no Hermite coefficient of degree 1 to {len(sizes)}.")
    return exponent


def generative_exponent(link: Link, *, most: int = 12) -> int:
    """The lowest information exponent, up to ``most``, of ``T(link)`` over all transforms T.

    Thresholds ``T(y) = 1{y <= t}`` span all transforms, so some hundreds of them are tried.
    A signal under 1e-7 counts as zero, with a :class:`CloseCallWarning` above 1e-10.
    The link itself is tried too, so the answer never exceeds its information exponent.

    >>> generative_exponent(hermite.basis(3)), generative_exponent(hermite.basis(4))
    (1, 2)
    >>> generative_exponent(lambda z: z**2 * torch.exp(-(z**2)))
    4
    """
    plain = _coefficient_sizes(link, most) > _CLEAR
    # Where the link has a coefficient of its own, that degree counts whatever the thresholds say.
    sizes = torch.where(plain, 1.0, _threshold_signals(as_function(link), len(plain)))
    exponent = _first_clear(sizes, _DOUBTFUL * _CLEAR_THRESHOLD, _CLEAR_THRESHOLD, "degree")
    if exponent is None:
        raise ValueError(f"No transform of the link has a signal up to degree {most}. Raise most.")
    return exponent


def _threshold_signals(link: TensorFunction, most: int) -> Tensor:
    """For each degree k, the largest ``|E[1{y <= t} h_k(z)]|`` over thresholds t.

    The set ``link(z) <= t`` is a union of intervals. With phi the Gaussian density,

        integral of h_k phi from a to b = (h_(k-1) phi)(a) / sqrt(k) - (h_(k-1) phi)(b) / sqrt(k),

    so the expectation is a signed sum over the points where the link crosses t.
    """
    levels = level_sets.thresholds(link, 300)
    level, z, leaving = level_sets.crossings(link, levels)
    ends = hermite.table(z, most - 1) * quadrature.density(z)[:, None]
    ends = torch.where(leaving[:, None], -ends, ends) / torch.arange(1, most + 1).sqrt()
    return ends.new_zeros(len(levels), most).index_add_(0, level, ends).abs().amax(0)


def lowest_power(link: Link, exponent: int = 2, *, most: int = 12) -> int | None:
    """The lowest power i, up to ``most``, that gives ``link**i`` at most this information exponent.

    This is the power of Proposition 6. The answer is None if there is none, as for an even
    link and ``exponent=1``. Shifting or scaling the link does not change it.

    >>> h3 = hermite.basis(3)
    >>> lowest_power(h3), lowest_power(h3, exponent=1)
    (2, 3)
    """
    mean, deviation = quadrature.mean_and_deviation(link)
    z, weights = quadrature.adapted(link)
    y = (as_function(link)(z) - mean) / deviation
    powers = torch.arange(1, checks.integer("most", most, most=100) + 1)
    # In logarithms, since high powers overflow where the weights vanish.
    weighted = y.sign() ** powers[:, None] * (powers[:, None] * y.abs().log() + weights.log()).exp()
    polynomials = hermite.table(z, checks.integer("exponent", exponent))[:, 1:]
    # Each coefficient E[y**i h_k], beside the size of the terms that cancelled to make it.
    sizes = ((weighted @ polynomials).abs() / (weighted.abs() @ polynomials.abs())).amax(1)
    # Subtracting a mean of m deviations multiplies the rounding error in y by m.
    noise = _DOUBTFUL * _CLEAR * max(1.0, abs(mean) / deviation)
    return _first_clear(sizes, noise, max(noise, _CLEAR), "power")
