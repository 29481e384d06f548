"""Features p of degree k, as in Assumption 4 of the three-layer paper.

Each has mean 0 and variance 1, and lies wholly in Hermite degree k. All but a dense one are
weighted sums of independent terms.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lib import hermite
from lib._support import checks, seeds
from lib._support.arrays import as_inputs, as_tensor, is_constant, rescaled
from lib.cumulants import to_cumulants, to_moments

__all__ = ["Dense", "Feature", "dense", "from_tensor", "hermite_sum", "parity_sum", "quadratic"]


@dataclass(frozen=True, repr=False, eq=False)
class Feature:
    """``p(x) = sum_i weights[i] * psi(block i of x @ rotation)``, from ``(n, d)`` to ``(n,)``.

    ``psi`` is a product of Hermite polynomials, one for each coordinate of a block, and ``block``
    lists their degrees. Build one with :func:`quadratic`, :func:`hermite_sum` or
    :func:`parity_sum`.
    """

    name: str
    d: int
    block: tuple[int, ...]
    weights: Tensor
    rotation: Tensor | None

    @property
    def degree(self) -> int:
        """The degree k."""
        return sum(self.block)

    @property
    def spike(self) -> float:
        """As :attr:`Dense.spike`. The tensor is block diagonal, so the heaviest term decides."""
        if self.degree == 1:
            return 0.0
        return float(self.weights.abs().max()) * math.sqrt(max(self.block) / self.degree)

    def __call__(self, x: Any) -> Tensor:
        terms = self.terms(x)
        return terms @ self.weights.to(terms)

    def terms(self, x: Any) -> Tensor:
        """``psi`` on each block, without the weights: a column for each term."""
        x = as_inputs(x, self.d)
        if self.rotation is not None:
            x = x @ self.rotation.to(x)
        size = len(self.block)
        blocks = x[:, : len(self.weights) * size].unflatten(1, (-1, size))
        factors = [hermite.basis(k)(blocks[..., j]) for j, k in enumerate(self.block)]
        return math.prod(factors[1:], start=factors[0])

    def power_sums(self, order: int) -> np.ndarray:
        """``sum_i weights[i]**j`` for ``j = 0, ..., order``."""
        return np.array([float((self.weights**j).sum()) for j in range(order + 1)])

    def moments(self, order: int) -> np.ndarray:
        """``E[p**j]`` for ``j = 0, ..., order``, exactly, since cumulants add over the terms."""
        orders = range(checks.integer("order", order, least=0, most=300) + 1)
        term = [math.prod((hermite.basis(k) ** j).mean for k in self.block) for j in orders]
        sums = self.power_sums(order).tolist()
        moments = [1.0, *to_moments([c * s for c, s in zip(to_cumulants(term[1:]), sums[1:])])]
        if not np.isfinite(moments).all():
            raise ValueError(f"The feature's moments overflow float64 before order {order}.")
        return np.array(moments)

    def expectation(self, polynomial: hermite.Series) -> float:
        """``E[polynomial(p)]``, exactly."""
        monomials = polynomial.monomials().numpy()
        terms = monomials * self.moments(len(monomials) - 1)
        usual = hermite.evaluate(polynomial.coefficients, torch.linspace(-2, 2, 8).double())
        size = max(abs(terms.sum()), float(usual.abs().max()))
        if not abs(terms).sum() <= 1e11 * size:
            raise ValueError(
                f"At degree {polynomial.degree} the terms of this mean cancel beyond float64's "
                "digits. Use a link of lower degree, or estimate it from samples."
            )
        return float(terms.sum())

    def mean_and_variance(self, link: hermite.Series) -> tuple[float, float]:
        mean = self.expectation(link)
        if (variance := self.expectation((link - mean) ** 2)) < 1e-290:
            raise ValueError("The link's variance underflows float64. Scale the link up.")
        return mean, variance

    def __repr__(self) -> str:
        rotated = "" if self.rotation is None else ", rotated"
        return f"{self.name}(d={self.d}, degree={self.degree}, {len(self.weights)} terms{rotated})"


@dataclass(frozen=True, repr=False, eq=False)
class Dense:
    """A feature from :func:`from_tensor` of degree 3 or more, outside Assumption 4."""

    tensor: Tensor

    @property
    def d(self) -> int:
        return len(self.tensor)

    @property
    def degree(self) -> int:
        return self.tensor.ndim

    @property
    def spike(self) -> float:
        """The largest singular value of the tensor, over every way to write it as a matrix.

        It is at least ``d**-0.5``, and small just when the feature is nearly Gaussian.
        """
        matrices = (self.tensor.reshape(self.d**j, -1) for j in range(1, self.degree // 2 + 1))
        return max((float(torch.linalg.matrix_norm(m, 2)) for m in matrices), default=0.0)

    def __call__(self, x: Any) -> Tensor:
        x = as_inputs(x, self.d)
        rows = max(1, 2**22 // self.tensor[0].numel())
        return torch.cat([self._on(piece) for piece in x.split(rows)])

    def _on(self, x: Tensor) -> Tensor:
        """As in ``He_k(z)``, each pair of factors that is traced out brings a minus sign."""
        k, traced, total = self.degree, self.tensor.to(x), x.new_zeros(len(x))
        for pairs in range(k // 2 + 1):
            term = torch.tensordot(x, traced, dims=1) if traced.ndim else traced
            while term.ndim > 1:
                term = torch.einsum("n...j,nj->n...", term, x)
            ways = math.comb(k, 2 * pairs) * math.prod(range(1, 2 * pairs, 2))
            total = total + (-1) ** pairs * ways * term
            traced = traced.diagonal().sum(-1) if traced.ndim > 1 else traced
        return total / math.sqrt(math.factorial(k))

    def __repr__(self) -> str:
        return f"Dense(d={self.d}, degree={self.degree})"


def from_tensor(tensor: Any) -> Feature | Dense:
    """The feature ``<A, He_k(x)>`` of an array A with k axes, made symmetric and scaled.

    A matrix gives ``x^T A x - trace(A)``. That is a sum of terms along its eigenvectors, so the
    exact theory takes it. With more axes there is only :func:`lib.estimate_residuals`.

    >>> from_tensor([[0, 1], [0, 0]])([[2.0, 3.0]]).round()
    tensor([6.], dtype=torch.float64)
    """
    a = as_tensor("tensor", tensor).double().cpu()
    if not 2 <= a.ndim <= 6 or len(set(a.shape)) > 1:
        raise ValueError(f"tensor must have 2 to 6 axes of one length, got {tuple(a.shape)}.")
    symmetric = symmetrized(rescaled(a.flatten()).view(a.shape))
    if symmetric.norm() < 1e-9 / math.factorial(a.ndim):
        raise ValueError("The tensor's symmetric part is zero.")
    symmetric /= symmetric.norm()
    if a.ndim > 2:
        return Dense(symmetric)
    return Feature("from_tensor", len(a), (2,), *torch.linalg.eigh(symmetric))


def dense(d: int, degree: int, *, seed: int = 0) -> Feature | Dense:
    """A feature drawn uniformly from all those of this degree, so with no structure to exploit.

    >>> dense(d=12, degree=3)
    Dense(d=12, degree=3)
    """
    d, degree = _dimension(d), checks.integer("degree", degree, least=2, most=6)
    checks.memory(4 * d**degree, f"A dense feature in d={d:,}", "Lower d or degree.")
    return from_tensor(seeds.normal(seeds.stream(seed, "dense cubic"), *[d] * degree))


def symmetrized(tensor: Tensor) -> Tensor:
    """The mean of a tensor over every order of its axes."""
    orders = itertools.permutations(range(tensor.ndim))
    return sum(map(tensor.permute, orders), torch.zeros_like(tensor)) / math.factorial(tensor.ndim)


def of_terms(feature: Any) -> Feature:
    """The feature, if the exact theory can take it."""
    if not isinstance(feature, Feature):
        raise TypeError(
            f"This needs a sum of independent terms from lib.features, got {feature!r}. "
            "lib.estimate_residuals takes any feature."
        )
    return feature


def quadratic(d: int, *, weights: Any = None, rotate: bool = False, seed: int = 0) -> Feature:
    """``p(x) = x^T A x`` with a traceless A whose eigenvalues are half positive, half negative.

    ``weights`` and ``rotate`` are as in :func:`hermite_sum`. The weights are the eigenvalues,
    and are centred so that A stays traceless.

    >>> quadratic(d=32)
    quadratic(d=32, degree=2, 32 terms)
    """
    d = _dimension(d, least=2)
    values = _weights(1 - 2 * (torch.arange(d) % 2) if weights is None else weights, d, seed)
    if isinstance(weights, str):
        values = values.abs() * (
            1 - 2 * (torch.randperm(d, generator=seeds.stream(seed, "signs")) % 2)
        )
    if is_constant(values):
        raise ValueError("The weights are all equal, so no traceless part is left.")
    return _build("quadratic", d, (2,), values - values.mean(), rotate, seed)


def hermite_sum(
    d: int, degree: int, *, weights: Any = None, rotate: bool = False, seed: int = 0
) -> Feature:
    """``p(x) = sum_i weights[i] * h_degree(x_i)``.

    ``weights`` is None (all equal), ``"signs"`` (random signs), ``"random"`` (random signs, and
    sizes uniform on [0.5, 1.5]) or one number for each term. They are scaled to give variance 1.
    ``rotate`` replaces the coordinate axes by a random orthonormal basis.

    >>> float(hermite_sum(d=16, degree=3).moments(2)[2].round(12))
    1.0
    """
    d, block = _dimension(d), (checks.degree("degree", degree, 1),)
    return _build("hermite_sum", d, block, _weights(weights, d, seed), rotate, seed)


def parity_sum(
    d: int, degree: int, *, weights: Any = None, rotate: bool = False, seed: int = 0
) -> Feature:
    """A weighted sum of ``d // degree`` products, each of ``degree`` coordinates of its own.

    ``weights`` and ``rotate`` are as in :func:`hermite_sum`.

    >>> parity_sum(d=3, degree=3)([[1.0, 2.0, 3.0]])
    tensor([6.], dtype=torch.float64)
    """
    d, degree = _dimension(d), checks.degree("degree", degree, 1)
    if d < degree:
        raise ValueError(f"A parity of degree {degree} needs d >= {degree}, got d={d}.")
    values = _weights(weights, d // degree, seed)
    return _build("parity_sum", d, (1,) * degree, values, rotate, seed)


def _dimension(d: int, least: int = 1) -> int:
    d = checks.integer("d", d, least)
    checks.memory(4 * d, f"A feature in d={d:,}", "Lower d.")  # the weights, and copies on the way
    return d


def _weights(weights: Any, terms: int, seed: int) -> Tensor:
    if weights is None:
        return torch.ones(terms, dtype=torch.float64)
    if isinstance(weights, str):
        checks.choice("weights", weights, ("signs", "random"))
        generator = seeds.stream(seed, "feature weights")
        signs = seeds.signs(generator, terms)
        sizes = 0.5 + torch.rand(terms, generator=generator, dtype=torch.float64)
        return signs if weights == "signs" else signs * sizes
    values = as_tensor("weights", weights).double().cpu()
    if values.shape != (terms,):
        raise ValueError(f"weights must have shape ({terms},), got {tuple(values.shape)}.")
    return values


def _build(
    name: str, d: int, block: tuple[int, ...], weights: Tensor, rotate: bool, seed: int
) -> Feature:
    if not weights.any():
        raise ValueError("The weights are all zero.")
    rotation = None
    if checks.flag("rotate", rotate):
        checks.memory(4 * d * d, f"A rotation in d={d}", "Use rotate=False.")
        q, r = torch.linalg.qr(seeds.normal(seeds.stream(seed, "feature rotation"), d, d))
        rotation = q * r.diagonal().sign()
    weights = rescaled(weights)
    return Feature(name, d, block, weights / weights.norm(), rotation)
