"""Moments to cumulants, which add over independent terms, and back. Both lists start at order 1."""

import math
from typing import Any


def to_cumulants(moments: list[Any]) -> list[Any]:
    cumulants: list[Any] = []
    for n, moment in enumerate(moments):
        cumulants.append(moment - _lower_terms(cumulants, moments, n))
    return cumulants


def to_moments(cumulants: list[Any]) -> list[Any]:
    moments: list[Any] = []
    for n, cumulant in enumerate(cumulants):
        moments.append(cumulant + _lower_terms(cumulants, moments, n))
    return moments


def _lower_terms(cumulants: list[Any], moments: list[Any], n: int) -> Any:
    return sum(math.comb(n, j) * cumulants[j] * moments[n - 1 - j] for j in range(n))
