"""The exact Hermite spectrum of ``g(p(x))`` for a polynomial g, at a cost that hardly grows with d.

The terms ``w_i psi_i`` of p are independent. For a product ``H`` of Hermite polynomials, this gives

    E[g(p) H] = sum_j E[j-th derivative of g at p] * (coefficient of t**j in prod_i R_i(w_i t)),

where ``R_i(t) = E[exp(t psi) H_i] / E[exp(t psi)]`` as a formal power series. Squaring and summing
over all H of each degree turns the product into one over terms, and its logarithm depends on the
weights through their power sums alone. Arrays below are series in (y, t, t'): y counts the degree.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import toeplitz
from scipy.signal import convolve2d

from lib import hermite
from lib.features import Feature


def energies(link: hermite.Series, feature: Feature, highest: int) -> np.ndarray:
    """``|P_m link(p)|**2`` for ``m = 0, ..., highest``."""
    q = link.degree
    orders = np.arange(q + 1)
    logarithm = _substitute(_one_term(feature, q, highest), lambda n: (-1) ** (n + 1) / n)
    logarithm *= feature.power_sums(2 * q)[orders[:, None] + orders]
    products = _substitute(logarithm, lambda n: 1 / math.factorial(n))
    products[0, 0, 0] = 1
    moments = feature.moments(q)
    derivatives = [link.derivative(j).monomials().numpy()[: q + 1] for j in range(q + 1)]
    means = np.array([monomials @ moments[: len(monomials)] for monomials in derivatives])
    return (products @ means @ means).clip(min=0)


def _one_term(feature: Feature, q: int, highest: int) -> np.ndarray:
    """The sum of ``y**degree(H) R(t) R(t')`` over the non-constant H of one block."""
    total = np.zeros((highest + 1, q + 1, q + 1))
    total[0] = 1
    generating = np.array([1 / math.factorial(j) for j in range(q + 1)])
    total *= np.outer(generating, generating)
    for k in feature.block:
        powers = [hermite.expand(hermite.basis(k) ** j, highest) for j in range(q + 1)]
        table = np.array([power.coefficients.numpy() for power in powers]).T
        pairs = table[:, :, None] * table[:, None, :]
        total = np.array([(total[: m + 1] * pairs[m::-1]).sum(0) for m in range(highest + 1)])
        generating *= table[0]
    divide = np.tril(np.linalg.inv(np.tril(toeplitz(generating))))
    total[0] = 0
    return divide @ total @ divide.T


def _substitute(series: np.ndarray, coefficient: Callable[[int], float]) -> np.ndarray:
    """``sum_(n >= 1) coefficient(n) * series**n``. Every term has y, t and t', so it is finite."""
    degrees, size, _ = series.shape
    total, power = np.zeros_like(series), series
    for n in range(1, min(degrees, size)):
        total += coefficient(n) * power
        following = np.zeros_like(series)
        for i in range(n, degrees):
            for j in range(1, degrees - i):
                following[i + j] += convolve2d(power[i], series[j])[:size, :size]
        power = following
    return total
