"""The model that the refined estimator fits: a curve of one polynomial."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Parameter

from lib import hermite
from lib.three_layer.monomials import dimension, orthonormal
from lib.training.regressor import Regressor, in_pieces
from lib.training.saving import State


def coordinates(x: Tensor, degree: int) -> Tensor:
    """The ``D - 1`` orthonormal polynomials of degrees 1 to ``degree``, in a column each."""
    return x if degree == 1 else orthonormal(x, degree)[:, 1:].contiguous()


class Shape(NamedTuple):
    """A family of links: the polynomials of this ``degree``, plus a hinge at each knot."""

    degree: int
    knots: Tensor

    def values(self, p: Tensor) -> Tensor:
        hinges = (p[:, None] - self.knots).relu()
        return torch.cat([hermite.table(p, self.degree), hinges], dim=1)

    def slopes(self, p: Tensor) -> Tensor:
        """The derivative of each column of :meth:`values`."""
        roots = torch.arange(self.degree + 1).to(p).sqrt()
        lower = roots * hermite.table(p, self.degree).roll(1, dims=1)  # h_k' = sqrt(k) h_(k-1)
        return torch.cat([lower, p[:, None] > self.knots], dim=1)


class RefinedNetwork(Regressor):
    """``f(x) = link(feature(x))``, in float64, as :func:`lib.fit_refined` returns it.

    ``w`` is the unit vector of the feature's coefficients on the orthonormal polynomials. At degree
    1 it is the direction itself. The link is a polynomial, or is piecewise linear.
    """

    knots: Tensor
    degree: Tensor

    def __init__(self, d: int, degree: int, w: Tensor, shape: Shape, head: Tensor) -> None:
        super().__init__(d)
        self.w, self.head = Parameter(w.clone()), Parameter(head.clone())
        self.register_buffer("knots", shape.knots.clone())
        self.register_buffer("degree", w.new_tensor(degree))
        self._degree = degree

    @classmethod
    def from_state_dict(cls, state: State) -> "RefinedNetwork":
        """Rebuild a saved network."""
        cls._require(state, "w", "head", "knots", "degree")
        w, head, knots = (state[key].double().cpu() for key in ("w", "head", "knots"))
        degree, d = round(float(state["degree"])), 1
        while dimension(d, degree) <= len(w):
            d += 1
        return cls(d, degree, w, Shape(len(head) - len(knots) - 1, knots), head)._filled(state)

    def feature(self, x: Tensor) -> Tensor:
        """The learned feature, which has mean 0 and variance 1 on Gaussian inputs."""
        return self._feature(self._inputs(x, self.d, self.w))

    def _feature(self, x: Tensor) -> Tensor:
        return in_pieces(lambda rows: coordinates(rows, self._degree) @ self.w, x, len(self.w))

    def link(self, p: Any) -> Tensor:
        """The learned link, in the units of the labels."""
        z = torch.as_tensor(p, dtype=self.w.dtype, device=self.w.device)
        return self.label_mean + self.label_scale * self._link(z.flatten()).view(z.shape)

    def _link(self, p: Tensor) -> Tensor:
        return Shape(len(self.head) - len(self.knots) - 1, self.knots).values(p) @ self.head

    def standardized(self, x: Tensor) -> Tensor:
        return self._link(self._feature(x))

    def extra_repr(self) -> str:
        return f"d={self.d}, degree={self._degree}, knots={len(self.knots)}"
