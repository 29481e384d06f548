"""Least squares over the feature and the link together, by Levenberg and Marquardt's method."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lib.refined.network import Shape
from lib.training.ridge import LeastSquares

_EXACT, _FLOAT32 = 1e-24, 1e-9  # losses that rounding alone can leave
_ROUNDS = 30
HIGHEST_POWER, _KNOT_COUNTS = 8, (1, 3, 7, 15, 31, 63)
_FIRST_DAMPING, _MOST_DAMPING = 0.1, 1e3
_PATIENCE = 1e-3  # a round that gains less than this share of the loss is the last


class Guess(NamedTuple):
    """A feature ``w``, the ``head`` of this ``shape`` that fits best on it, and their ``loss``."""

    w: Tensor
    shape: Shape
    head: Tensor
    loss: float


@dataclass(frozen=True, repr=False)
class Rows:
    """Orthonormal ``features`` and labels. Each residual is multiplied by its row's weight."""

    features: Tensor
    y: Tensor
    weights: Tensor

    def __getitem__(self, part: slice) -> "Rows":
        return Rows(self.features[part], self.y[part], self.weights[part])

    @property
    def plain(self) -> "Rows":
        return Rows(self.features, self.y, torch.ones_like(self.y))

    def residuals(self, guess: Guess) -> Tensor:
        return self.weights * (self.y - guess.shape.values(self.features @ guess.w) @ guess.head)

    def _design(self, p: Tensor, shape: Shape) -> tuple[Tensor, Tensor]:
        """An orthonormal basis of the weighted links, and the map from it back to a head."""
        design = self.weights[:, None] * shape.values(p)
        sizes = design.norm(dim=0).clamp(min=1e-100)
        u, s, vh = torch.linalg.svd(design / sizes, full_matrices=False)
        kept = s > 1e-10 * s[0]
        return u[:, kept], vh[kept].T / s[kept] / sizes[:, None]

    def guess(self, w: Tensor, shape: Shape) -> Guess:
        """With the feature fixed, the best link is a linear regression."""
        basis, to_head = self._design(self.features @ w, shape)
        labels = self.weights * self.y
        inside = labels @ basis
        return Guess(w, shape, to_head @ inside, float((labels - basis @ inside).square().mean()))

    def refine(self, guess: Guess, rounds: int) -> list[Guess]:
        """The guess after each round, starting with the one given."""
        path, damping = [self.guess(guess.w, guess.shape)], _FIRST_DAMPING
        for _ in range(rounds):
            now = path[-1]
            if now.loss < _EXACT or (len(path) > 1 and now.loss > (1 - _PATIENCE) * path[-2].loss):
                break
            problem = self._linearised(now)
            curvature = float(problem.gram.diagonal().mean()) + 1e-100
            while damping < _MOST_DAMPING:
                moved = normalize(now.w + problem.solve(damping * curvature), dim=0)
                if (trial := self.guess(moved, now.shape)).loss < now.loss:
                    path.append(trial)
                    damping = max(damping / 5, 1e-9)
                    break
                damping *= 4
            else:
                break
        return path

    def _linearised(self, guess: Guess) -> LeastSquares:
        """A move m of the feature changes a prediction by about ``link'(p) * features @ m``."""
        p = self.features @ guess.w
        changes = (self.weights * (guess.shape.slopes(p) @ guess.head))[:, None] * self.features
        basis = self._design(p, guess.shape)[0]
        # The link is fitted afresh after the move, so what it can do by itself does not count.
        changes -= basis @ (basis.T @ changes)
        return LeastSquares.from_chunks([(changes, self.residuals(guess))])


def settle(rows: Rows, guess: Guess) -> list[Guess]:
    """Choose the link's shape and refine, in turn, until the choice repeats."""
    path, chosen = [guess], set()
    while True:
        guess = _simplest(rows, path[-1].w)
        if (kind := (guess.shape.degree, len(guess.shape.knots))) in chosen:
            return path[1:]
        chosen.add(kind)
        path += rows.refine(guess, _ROUNDS)


def _simplest(rows: Rows, w: Tensor) -> Guess:
    """The polynomial or the broken line with the least Bayesian information criterion."""
    n, p = len(rows.y), rows.features @ w

    def criterion(guess: Guess) -> float:
        # A power is charged double, since a wrong one does great harm beyond the data.
        size = 2 * guess.shape.degree + len(guess.shape.knots)
        return n * math.log(guess.loss + 1e-14) + size * math.log(n)

    powers = [rows.guess(w, Shape(power, p[:0])) for power in range(1, HIGHEST_POWER + 3)]
    polynomial = min(powers[:HIGHEST_POWER], key=criterion)
    # A link that goes on asking for higher powers is no polynomial, unless they chase rounding.
    is_one = polynomial.loss < _FLOAT32 or polynomial is min(powers, key=criterion)
    guesses = [polynomial] if is_one else []
    reach, in_order = float(torch.special.ndtri(torch.tensor(1 - 1 / n))), p.sort().values
    for count in (count for count in _KNOT_COUNTS if 10 * count <= n):
        # The knots would be evenly spaced if p were Gaussian, and no piece is empty.
        shares = torch.special.ndtr(torch.linspace(-reach, reach, count + 2).to(p)[1:-1])
        places = (n * shares).long().clamp(2, n - 3)
        guesses.append(rows.guess(w, Shape(1, in_order[places].unique())))
    return min(guesses, key=criterion)
