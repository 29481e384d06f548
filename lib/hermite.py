"""Hermite polynomials in one convention: ``E[h_j(z) h_k(z)]`` is 1 if j = k and 0 otherwise.

These are the probabilists' polynomials divided by ``sqrt(k!)``, for ``z ~ N(0, 1)``.
"""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np
import torch
from numpy.polynomial import hermite_e
from scipy.special import gammaln
from torch import Tensor

from lib import quadrature
from lib._support import checks
from lib._support.alerts import CloseCallWarning, warn
from lib._support.arrays import as_tensor
from lib._support.functions import Link, as_function

__all__ = ["basis", "table", "expand", "correlation", "tensor", "as_polynomial", "Series"]

# A coefficient this small beside the terms that were added to make it is rounding error.
_ROUNDING = 1e-13
_HIGHEST_EXPANSION = 150
# Up to this degree, the terms of a series cannot cancel enough to matter.
_SAFE_DEGREE = 8


def basis(k: int) -> Series:
    """The polynomial ``h_k``.

    >>> round(float(basis(2)(3.0)), 6)  # (9 - 1) / sqrt(2)
    5.656854
    """
    return Series([0.0] * checks.degree("k", k) + [1.0])


def table(z: Tensor, degree: int) -> Tensor:
    """``h_0(z), ..., h_degree(z)`` along a new last axis."""
    degree = checks.degree("degree", degree)
    checks.memory(2 * (degree + 1) * z.numel(), "This table", "Lower degree.", z.device)
    rows = [torch.ones_like(z), z]
    for k in range(1, degree):
        rows.append((z * rows[k] - math.sqrt(k) * rows[k - 1]) / math.sqrt(k + 1))
    return torch.stack(rows[: degree + 1], dim=-1)


def expand(link: Link, degree: int, *, device: checks.Device = "cpu") -> Series:
    """The coefficients ``E[link(z) h_k(z)]`` for ``k = 0, ..., degree``.

    ``link`` may be written with torch, numpy or plain Python, and may have kinks and jumps.

    >>> expand(torch.relu, degree=3)
    Series(0.3989 h0 + 0.5 h1 + 0.2821 h2)
    """
    degree, where = checks.degree("degree", degree), checks.device(device)
    if isinstance(link, Series):
        return Series(np.pad(link.coefficients.numpy(), (0, degree))[: degree + 1])
    if degree > _HIGHEST_EXPANSION:
        raise ValueError(f"degree must be at most {_HIGHEST_EXPANSION}, got {degree}.")
    z, weights = quadrature.adapted(link)
    weighted, polynomials = (weights * as_function(link)(z)).to(where), table(z.to(where), degree)
    total, size = weighted @ polynomials, weighted.abs() @ polynomials.abs()
    return Series(_denoise(total.cpu().numpy(), size.cpu().numpy()))


def correlation(f: Link, g: Link, overlap: Any, *, degree: int = 100) -> Tensor:
    """``E[f(u.x) g(v.x)] = sum_k f_k g_k overlap**k`` for unit vectors with ``u.v = overlap``.

    The sum stops at ``degree``, which is too soon if f and g both jump and the overlap is near 1.

    >>> round(float(correlation(basis(3), basis(3), 0.5)), 12)
    0.125
    """
    kappa = as_tensor("overlap", overlap).double()
    if kappa.abs().max() > 1 + 1e-6:
        raise ValueError(f"overlap must lie in [-1, 1], got {float(kappa.abs().max()):g} in size.")
    products = (expand(f, degree).coefficients * expand(g, degree).coefficients).to(kappa)
    return kappa[..., None] ** torch.arange(degree + 1, device=kappa.device) @ products


def tensor(x: Any, k: int) -> Tensor:
    """The Hermite tensor ``He_k(x)``, of shape ``(n, d, ..., d)`` for ``x`` of shape ``(n, d)``.

    Contracted with a unit vector ``u`` along each of its k axes, it gives ``h_k(u.x)``.

    >>> tensor([[1.0, 2.0]], 2) * 2**0.5
    tensor([[[0., 2.],
             [2., 3.]]], dtype=torch.float64)
    """
    x, k = as_tensor("x", x), checks.integer("k", k, least=0, most=32)
    if x.ndim != 2:
        raise ValueError(f"x must have shape (n, d), got {tuple(x.shape)}.")
    n, d = x.shape
    checks.memory(3 * n * d**k, "This Hermite tensor", "Lower n, d or k.", x.device)
    identity = torch.eye(d).to(x)
    previous, current = x.new_zeros(n), x.new_ones(n)
    for order in range(k):
        following = current[..., None] * x.reshape(n, *[1] * order, d)
        for axis in range(1, order + 1):
            following = following - (previous[..., None, None] * identity).movedim(-2, axis)
        previous, current = current, following
    return current / math.sqrt(math.factorial(k))


def as_polynomial(link: Link, most: int | None = None) -> Series | None:
    """The link as a series if it is a polynomial of degree at most ``most``, else None.

    Without ``most``, any series passes, and a function is tried up to degree 16.

    >>> as_polynomial(lambda z: z**2), as_polynomial(torch.tanh)
    (Series(1 h0 + 1.414 h2), None)
    """
    if isinstance(link, Series):
        return link if most is None or link.degree <= checks.integer("most", most, 0) else None
    series = expand(link, 16 if most is None else most)
    z = torch.linspace(-40, 40, 1000, dtype=torch.float64)
    values, fitted = as_function(link)(z), evaluate(series.coefficients.tolist(), z)
    allowed = 1e-9 * (values.abs() + series.coefficients.abs().max())
    fits = values.isfinite().all() and ((fitted - values).abs() <= allowed).all()
    return expand(series, series.degree) if fits else None


class Series:
    """The polynomial ``sum_k coefficients[k] * h_k(z)``.

    It is callable on tensors, arrays and numbers, and ``+ - * / **`` work.

    >>> h1 = basis(1)
    >>> h1 * h1
    Series(1 h0 + 1.414 h2)
    """

    __array_ufunc__ = None  # lets a numpy scalar on the left defer to this class

    def __init__(self, coefficients: Any) -> None:
        self.coefficients = as_tensor("coefficients", coefficients).double().cpu().clone()
        if self.coefficients.ndim != 1:
            shape = tuple(self.coefficients.shape)
            raise ValueError(f"coefficients must be one-dimensional, got shape {shape}.")

    @classmethod
    def from_monomials(cls, monomials: Any) -> Series:
        """The series of ``sum_j monomials[j] * z**j``."""
        values = cls(monomials).coefficients.numpy()
        plain = _denoise(hermite_e.poly2herme(values), hermite_e.poly2herme(abs(values)))
        return cls(plain * _root_factorials(len(plain)))

    def monomials(self) -> Tensor:
        """The coefficients of ``1, z, z**2, ...``."""
        plain = self.coefficients.numpy() / _root_factorials(len(self.coefficients))
        return torch.tensor(hermite_e.herme2poly(plain))

    @property
    def degree(self) -> int:
        """The highest index with a coefficient other than zero."""
        return int(max(self.coefficients.nonzero().flatten().tolist(), default=0))

    @property
    def mean(self) -> float:
        """``E[f(z)]``."""
        return float(self.coefficients[0])

    @property
    def variance(self) -> float:
        """``Var f(z)``."""
        return float(self.coefficients[1:].square().sum())

    def derivative(self, order: int = 1) -> Series:
        """The derivative, from ``h_k' = sqrt(k) h_(k-1)``."""
        values = self.coefficients.numpy()
        for _ in range(min(checks.integer("order", order, least=0), len(values))):
            values = (values * np.sqrt(np.arange(len(values))))[1:]
        return Series(values if len(values) else [0.0])

    def __call__(self, z: Any) -> Any:
        if np.ma.is_masked(z):
            return np.ma.array(self(z.filled(0)), mask=z.mask)
        if not isinstance(z, Tensor):
            return self(torch.tensor(np.array(z, dtype=float))).numpy()[()]
        z = z if z.is_floating_point() else z.double()
        coefficients = self.coefficients[: self.degree + 1].tolist()
        if len(coefficients) <= _SAFE_DEGREE + 1:
            return evaluate(coefficients, z)
        values = evaluate(coefficients, z.double())
        self._query_cancellation(values)
        return values.to(z)

    def _query_cancellation(self, values: Tensor) -> None:
        """Near 0 each h_k is of order 1, so huge coefficients must cancel to give a small value."""
        doubtful = 1e4 * np.finfo(float).eps * float(self.coefficients.abs().sum())
        central = evaluate(self.coefficients.tolist(), torch.linspace(-1, 1, 8).double())
        if central.abs().max() < doubtful and (values.abs() < doubtful).any():
            warn(
                f"This series' coefficients reach {self.coefficients.abs().max():.0e} and cancel, "
                f"so its values under {doubtful:.0e} have fewer than four right digits. "
                "Evaluate it in its first form, such as lambda z: z**30.",
                CloseCallWarning,
            )

    def __add__(self, other: Series | float) -> Series:
        terms = [self.coefficients.numpy(), _as_series(other).coefficients.numpy()]
        size = max(map(len, terms))
        left, right = (np.pad(term, (0, size - len(term))) for term in terms)
        return Series(_denoise(left + right, abs(left) + abs(right)))

    def __mul__(self, other: Series | float) -> Series:
        if not isinstance(other, Series):
            return Series(self.coefficients * _as_series(other).mean)
        left, right = self.coefficients.numpy(), other.coefficients.numpy()
        degree = checks.degree("The product's degree", len(left) + len(right) - 2)
        total, size = np.zeros((2, degree + 1))
        for m in left.nonzero()[0].tolist():
            # h_m h_n is a sum over the number r of factors that the two pair off.
            n, r = np.nonzero((right != 0)[:, None] & np.tri(len(right), m + 1, dtype=bool))
            k = m + n - 2 * r
            above = (gammaln(m + 1) + gammaln(n + 1) + gammaln(k + 1)) / 2
            below = gammaln(r + 1) + gammaln(m - r + 1) + gammaln(n - r + 1)
            with np.errstate(over="ignore", invalid="ignore"):  # refused below
                terms = left[m] * right[n] * np.exp(above - below)
                np.add.at(total, k, terms)
                np.add.at(size, k, abs(terms))
        return Series(_denoise(total, size))

    def __pow__(self, power: int) -> Series:
        return math.prod([self] * checks.degree("power", power), start=basis(0))

    def __truediv__(self, divisor: float) -> Series:
        if isinstance(divisor, Series):
            raise TypeError("A series can be divided by a number only.")
        return self * (1 / float(divisor))

    def __neg__(self) -> Series:
        return self * -1

    def __sub__(self, other: Series | float) -> Series:
        return self + -other

    def __rsub__(self, other: float) -> Series:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        terms = [f"{c:.4g} h{k}" for k, c in enumerate(self.coefficients.tolist()) if c]
        shown = terms if len(terms) <= 6 else [*terms[:4], "...", terms[-1]]
        return f"Series({' + '.join(shown).replace('+ -', '- ') or 0})"


def evaluate(coefficients: Any, z: Tensor) -> Tensor:
    """Clenshaw's recurrence. Each coefficient is a number, or broadcasts against ``z``."""
    current, previous = torch.zeros_like(z) + coefficients[-1], None
    for k in reversed(range(len(coefficients) - 1)):
        following = (z * current).div_(math.sqrt(k + 1)).add_(coefficients[k])
        if previous is not None:
            following.sub_(previous, alpha=math.sqrt((k + 1) / (k + 2)))
        current, previous = following, current
    return current


def _as_series(value: Series | float) -> Series:
    if isinstance(value, Series):
        return value
    if isinstance(value, numbers.Real) or (isinstance(value, Tensor) and value.ndim == 0):
        return Series([float(value)])
    raise TypeError(f"A series combines with a series or a number, got {value!r}. Try expand().")


def _denoise(values: np.ndarray, size: np.ndarray) -> np.ndarray:
    if not np.isfinite(size).all():
        raise ValueError("The coefficients overflow float64. Use a lower degree or power.")
    return np.where(abs(values) > _ROUNDING * size, values, 0.0)


def _root_factorials(count: int) -> np.ndarray:
    if count > 300:
        raise ValueError("Monomials overflow float64 from degree 300. Use a lower degree.")
    return np.cumprod(np.sqrt(np.arange(count).clip(min=1)))
