"""What stage 1 sees at one input: the target's part up to degree k, and the input's leverage."""

import math

import numpy as np
import torch
from torch import Tensor

from lib import hermite
from lib.cumulants import to_cumulants, to_moments
from lib.features import Dense, Feature, symmetrized

_FLOATS_AT_ONCE = 2**18  # they should fit in the cache


def low_degree_part(link: hermite.Series, feature: Feature, x: Tensor) -> Tensor:
    """``P_(<=k) h`` at each row of x, exactly, where ``h = link(feature)``.

    Blur the input to ``t x + sqrt(1 - t**2) * noise``. The mean of h is then the sum of
    ``t**m P_m h(x)``, a polynomial in t whose first ``k + 1`` coefficients we want. And the mean
    is easy: the feature's terms stay independent under the blur, so their cumulants add.
    """
    k, q, size = feature.degree, link.degree, len(feature.block)
    top = k * q
    t = np.polynomial.chebyshev.chebpts1(top + 1)
    powers = torch.tensor(np.vander(t, increasing=True))  # a row for each t
    first_coefficients = torch.linalg.inv(powers)[: k + 1].sum(0)
    # For each coordinate of a block and each j, the blurred mean of its factor to the power j.
    blurred = [
        [powers * hermite.expand(hermite.basis(b) ** j, top).coefficients for j in range(1, q + 1)]
        for b in feature.block
    ]
    x = x if feature.rotation is None else x @ feature.rotation
    parts = []
    for rows in x[:, : size * len(feature.weights)].split(1 + _FLOATS_AT_ONCE // (top * feature.d)):
        tables = [hermite.table(rows[:, i::size], top) for i in range(size)]
        factors = [[h @ means[j].T for h, means in zip(tables, blurred)] for j in range(q)]
        term = [math.prod(rest, start=first) for first, *rest in factors]  # its blurred moments
        cumulants = [feature.weights ** (j + 1) @ c for j, c in enumerate(to_cumulants(term))]
        mean = sum(g * m for g, m in zip(link.monomials(), [1, *to_moments(cumulants)]))
        parts.append(mean @ first_coefficients)
    return torch.cat(parts)


def low_part_of_square(feature: Dense, x: Tensor) -> Tensor:
    """``P_(<=k) (p**2 - 1)`` at each row of x, exactly, by the product formula for Hermite tensors.

    Summing two copies of the tensor over j indices leaves a part in degree ``2 (k - j)``.
    """
    k, total = feature.degree, x.new_zeros(len(x))
    for j in range((k + 1) // 2, k):
        contraction = symmetrized(torch.tensordot(feature.tensor, feature.tensor, dims=j))
        ways = math.factorial(j) * math.comb(k, j) ** 2 / math.factorial(k)
        total += ways * math.sqrt(math.factorial(contraction.ndim)) * Dense(contraction)(x)
    return total


def leverage(x: Tensor, degree: int) -> Tensor:
    """``|phi(x)|**2``, where phi lists the D orthonormal polynomials up to ``degree``.

    Its mean is D. By Mehler's formula, the sum over degree m alone is the coefficient of ``t**m``
    in ``exp(|x|**2 t / (1 + t)) / (1 - t**2)**(d / 2)``.
    """
    length, d = x.square().sum(1), x.shape[1]
    # A series and its logarithm are related as moments and cumulants are.
    logarithm = [length if m % 2 else d / m - length for m in range(1, degree + 1)]
    series = to_moments([math.factorial(m) * term for m, term in enumerate(logarithm, 1)])
    return sum((term / math.factorial(m) for m, term in enumerate(series, 1)), length.new_ones(1))
