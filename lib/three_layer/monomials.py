"""The ``D = C(d + k, k)`` monomials of degree at most k, which span the inner layer."""

import math
from functools import lru_cache
from itertools import combinations, combinations_with_replacement

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lib import hermite
from lib._support import checks
from lib.training.regressor import in_pieces

_BANDS, _LEAST_BAND = 4, 16


def dimension(d: int, degree: int) -> int:
    """D: the number of polynomials of at most this degree in d variables.

    >>> dimension(32, 2)
    561
    """
    return math.comb(checks.integer("d", d) + checks.degree("degree", degree), int(degree))


@lru_cache(maxsize=8)
@torch.inference_mode(False)  # the result is kept, and may later meet autograd
def factors(d: int, degree: int) -> Tensor:
    """Each monomial as a sorted row of ``degree`` indices into ``(1, x_1, ..., x_d)``."""
    rows = list(combinations_with_replacement(range(d + 1), degree))
    return torch.tensor(rows, dtype=torch.long).reshape(len(rows), degree)


def products(rows: Tensor, degree: int) -> Tensor:
    """Every product of ``degree`` entries of each row, in the order of :func:`factors`."""
    columns = rows.T.contiguous()  # whole rows are much quicker to gather than columns
    result = columns.new_ones(1, len(rows))
    for position, index in enumerate(factors(len(columns) - 1, degree).to(rows.device).T):
        picked = columns.index_select(0, index)
        result = picked.mul_(result) if position else picked
    return result.T


def with_one(x: Tensor) -> Tensor:
    """The rows ``(1, x)``."""
    return torch.nn.functional.pad(x, (1, 0), value=1.0)


def repeats(index: Tensor) -> Tensor:
    """For each entry of sorted rows, how often it has come so far in its row, itself included."""
    return (index[:, :, None] == index[:, None, :]).tril().sum(2)


def _factorials(index: Tensor) -> Tensor:
    return torch.where(index > 0, repeats(index), 1).prod(1)


def orthonormal(x: Tensor, degree: int) -> Tensor:
    """The D orthonormal polynomials at each row: products of one h_j for each coordinate.

    They are in the monomials' order. Where a monomial has ``x_i`` j times, its polynomial has
    ``h_j(x_i)`` in the last of those places and ``h_0 = 1`` in the others. For example, at k = 4,

        monomial  index         repeats       orders        polynomial
        x2^2 x5   (0, 2, 2, 5)  (1, 1, 2, 1)  (0, 0, 2, 1)  h_2(x2) h_1(x5)

    where index 0 stands for the constant 1.
    """
    # The table lists h_0, ..., h_k for one coordinate after another.
    table = hermite.table(with_one(x), degree).flatten(1).T.contiguous()
    first, *others = _places(x.shape[1], degree).to(x.device)
    return math.prod((table[row] for row in others), start=table[first]).T


@lru_cache(maxsize=8)
@torch.inference_mode(False)
def _places(d: int, degree: int) -> Tensor:
    index = factors(d, degree)
    last = torch.nn.functional.pad(index.diff() != 0, (0, 1), value=True)
    return (index * (degree + 1) + repeats(index) * (last & (index > 0))).T


def neuron_coefficients(v: Tensor, s: Tensor, activation: hermite.Series) -> Tensor:
    """The matrix M with ``activation(v @ x + s) = M @ monomials(x)``, by Taylor's formula.

    The coefficient of ``x**m`` is ``activation^(|m|)(s) * v**m / m!``, for each multi-index m.
    """
    degree = activation.degree
    index = factors(v.shape[1], degree).to(v.device)
    derivatives = torch.stack([activation.derivative(r)(s) for r in range(degree + 1)], dim=1)
    return derivatives[:, (index > 0).sum(1)] * products(with_one(v), degree) / _factorials(index)


@lru_cache(maxsize=2)
@torch.inference_mode(False)
def hermite_coefficients(d: int, degree: int) -> Tensor:
    """The sparse matrix H with ``orthonormal(x) = H @ monomials(x)``.

    A Hermite polynomial is its monomial, less one term for each pair of equal factors that can be
    struck out, plus one for each two such pairs, and so on: ``He_4 = x**4 - 6 x**2 + 3``.
    """
    index = factors(d, degree)
    digits, size = (d + 1) ** torch.arange(degree).flip(0), len(index)
    strike = sparse.csr_array((size, size))  # takes a monomial to those with one pair struck out
    for i, j in combinations(range(degree), 2):
        rows = ((index[:, i] == index[:, j]) & (index[:, i] > 0)).nonzero()[:, 0]
        lower = index[rows].index_fill(1, torch.tensor([i, j]), 0).sort().values
        places = rows.numpy(), torch.searchsorted(index @ digits, lower @ digits).numpy()
        strike += sparse.csr_array(([1.0] * len(rows), places), (size, size))
    total = term = sparse.diags(_factorials(index).double().rsqrt().numpy())
    for pairs in range(1, degree // 2 + 1):
        term = -term @ strike / pairs  # the order in which the pairs were struck does not count
        total = total + term
    *cells, values = sparse.find(total)
    return torch.sparse_coo_tensor(
        torch.tensor(np.stack(cells)), values, (size, size), check_invariants=True
    )


def in_table(d: int, degree: int) -> Tensor:
    """Which cells of a :class:`Nested` table hold the D monomials, in their usual order."""
    first = torch.nn.functional.pad(factors(d, degree - 1), (0, 1), value=d)[:, 0]
    return torch.arange(d + 1)[:, None] <= first


def as_table(coefficients: Tensor, d: int, degree: int) -> Tensor:
    """D coefficients on the monomials, laid out for :class:`Nested`."""
    cells = in_table(d, degree).to(coefficients.device)
    return coefficients.new_zeros(cells.shape).masked_scatter(cells, coefficients)


class Nested:
    """The monomials of some inputs, as a matrix that can multiply but is never written out.

    Each monomial is an entry of ``(1, x)`` times a shorter monomial in that and later entries. So
    D coefficients fill a table with a row for each entry and a column for each shorter monomial,
    and a sum over the monomials is a matrix product. The table is a staircase, and taking it in
    bands of rows skips most of its zeros.
    """

    def __init__(self, x: Tensor, degree: int) -> None:
        self.first = with_one(x).T.contiguous()
        self.shorter = products(self.first.T, degree - 1).T
        size = len(self.first)
        rows = max(_LEAST_BAND, -(-size // _BANDS))
        self.bands = [
            (slice(i, i + rows), slice(-math.comb(size - i + degree - 2, degree - 1), None))
            for i in range(0, size, rows)
        ]

    def times(self, table: Tensor) -> Tensor:
        """The polynomial with this table of coefficients, at each input."""
        sums = [table[rows, columns] @ self.shorter[columns] for rows, columns in self.bands]
        return (torch.cat(sums) * self.first).sum(0)

    def add_sums(self, table: Tensor, values: Tensor) -> None:
        """Add to each monomial's cell its sum over the inputs, weighted by ``values``."""
        weighted = self.first * values
        for rows, columns in self.bands:
            table[rows, columns].addmm_(weighted[rows], self.shorter[columns].T)


def evaluate(coefficients: Tensor, x: Tensor, degree: int) -> Tensor:
    """The polynomial with these D coefficients on the monomials, at each row of x."""
    table = as_table(coefficients, x.shape[1], degree)
    return in_pieces(lambda rows: Nested(rows, degree).times(table), x, sum(table.shape))
