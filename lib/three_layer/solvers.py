"""Ways to minimise one stage's ``mean squared error + penalty * |weights|**2``.

The paper's weight decay xi is twice the penalty. Each solver holds the settings that it uses,
and no others.
"""

from dataclasses import dataclass

from torch import Tensor

from lib._support import checks
from lib.training.ridge import LeastSquares

__all__ = ["ConjugateGradient", "Descent", "OneStep", "Ridge"]


@dataclass(frozen=True)
class Ridge:
    """The minimiser in closed form, which is where the paper's gradient descent ends up."""

    penalty: float

    def __post_init__(self) -> None:
        checks.number("penalty", self.penalty, closed=True)

    def __call__(self, problem: LeastSquares, units: Tensor) -> Tensor:
        """The weights of the ``units``, each a row of coefficients on the problem's features."""
        return problem.mapped(units).solve(self.penalty)


@dataclass(frozen=True)
class ConjugateGradient(Ridge):
    """The same minimiser, which stage 1 then finds in a few passes over its samples.

    This is far quicker once D is in the thousands. It needs standard Gaussian inputs, and about
    2D samples or more. Stage 2 is small, and uses the closed form.
    """


@dataclass(frozen=True)
class Descent:
    """The paper's gradient descent from zero.

    ``learning_rate`` multiplies the gradient of the penalised loss, as the paper's eta does.
    None means one over that loss's largest curvature.
    """

    penalty: float
    steps: int = 10_000
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        checks.number("penalty", self.penalty, closed=True)
        checks.count("steps", self.steps, least=0)
        if self.learning_rate is not None:
            checks.number("learning_rate", self.learning_rate)

    def __call__(self, problem: LeastSquares, units: Tensor) -> Tensor:
        return problem.mapped(units).descend(self.penalty, self.steps, self.learning_rate)


@dataclass(frozen=True)
class OneStep:
    """One gradient step from zero, with an exact line search and no penalty."""

    def __call__(self, problem: LeastSquares, units: Tensor) -> Tensor:
        direction = units @ problem.cross
        along = direction @ units
        return direction * (along @ problem.cross) / (along @ problem.gram @ along)


Solver = Ridge | Descent | OneStep
USUAL = Ridge(0.005), Ridge(0.0005)  # for stage 1 and stage 2
