"""The one ridge solver: minimise ``mean((features @ w - y)**2) + penalty * |w|**2``."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from lib._support import checks

_GRAM_BLOCK = 256  # rows of the Gram matrix at a time: few enough to skip most of its lower half


@dataclass(frozen=True, repr=False)
class LeastSquares:
    """All that the loss knows of the data: the means of ``f f^T``, ``f y`` and ``y**2``.

    >>> features = torch.eye(2)
    >>> problem = LeastSquares.from_chunks([(features, torch.tensor([2.0, 4.0]))])
    >>> problem.solve(penalty=0.5)
    tensor([1., 2.], dtype=torch.float64)
    """

    gram: Tensor
    cross: Tensor
    energy: float
    rows: int

    @classmethod
    def from_chunks(cls, chunks: Iterable[tuple[Tensor, Tensor]]) -> "LeastSquares":
        """Accumulate pairs of features ``(rows, m)`` and labels ``(rows,)`` in float64."""
        rows, energy = 0, 0.0
        for features, y in chunks:
            features, y = features.double(), y.double()
            m = features.shape[1]
            if rows == 0:
                gram, cross = features.new_zeros(m, m), features.new_zeros(m)
            # The matrix is symmetric, so the blocks above the diagonal are enough.
            block = m if features.is_cuda else _GRAM_BLOCK
            for i in range(0, m, block):
                gram[i : i + block, i:].addmm_(features[:, i : i + block].T, features[:, i:])
            cross += y @ features
            rows, energy = rows + len(y), energy + float(y @ y)
        if rows == 0:
            raise ValueError("Ridge regression needs at least one row.")
        if not gram.diagonal().isfinite().all():
            raise ValueError("The features overflow. Scale the inputs to unit variance.")
        gram = gram.triu_().div_(rows)
        return cls(gram + gram.triu(1).T, cross / rows, energy / rows, rows)

    def mapped(self, matrix: Tensor) -> "LeastSquares":
        """The same problem for the features ``matrix @ f``."""
        return LeastSquares(
            matrix @ self.gram @ matrix.T, matrix @ self.cross, self.energy, self.rows
        )

    def loss(self, w: Tensor) -> float:
        """The mean squared error of ``w``, without the penalty."""
        return float(w @ self.gram @ w - 2 * w @ self.cross) + self.energy

    def freedom(self, penalty: float) -> float:
        """How many weights are in effect free to fit the rows, at this penalty."""
        curvatures = torch.linalg.eigvalsh(self.gram).clamp(min=0)
        return float((curvatures / (curvatures + penalty)).nan_to_num().sum())

    def expected_loss(self, w: Tensor, penalty: float) -> float:
        """The loss on new rows of a ``w`` fitted at this penalty: generalised cross-validation."""
        return self.loss(w) / max(1e-6, 1 - self.freedom(penalty) / self.rows) ** 2

    def solve(self, penalty: float) -> Tensor:
        """The minimiser, in closed form."""
        factor = penalised_factor(self.gram.clone(), penalty)
        return torch.cholesky_solve(self.cross[:, None], factor)[:, 0]

    def descend(self, penalty: float, steps: int, learning_rate: float | None = None) -> Tensor:
        """The iterate after ``steps`` of gradient descent from zero.

        The default rate is one over the largest curvature of the penalised loss.
        """
        penalty = checks.number("penalty", penalty, closed=True)
        curvature = 2 * (float(torch.linalg.eigvalsh(self.gram)[-1]) + penalty)
        rate = 1 / curvature if learning_rate is None else learning_rate
        if checks.number("learning_rate", rate) > 2 / curvature:
            raise ValueError(
                f"Gradient descent diverges at learning_rate={rate:g}. "
                f"Keep it below {2 / curvature:.3g}."
            )
        w = torch.zeros_like(self.cross)
        for _ in range(checks.count("steps", steps, least=0)):
            w = w - 2 * rate * (self.gram @ w - self.cross + penalty * w)
        return w


def penalised_factor(gram: Tensor, penalty: float) -> Tensor:
    """Add the penalty to the diagonal of ``gram``, in place, and return its Cholesky factor."""
    gram.diagonal().add_(checks.number("penalty", penalty, closed=True))
    factor, failed = torch.linalg.cholesky_ex(gram)
    if failed:
        raise ValueError(f"The ridge system is singular at penalty {penalty:g}. Raise it.")
    return factor
