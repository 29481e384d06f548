"""The three-layer network, equation (1) of the hierarchical-polynomials paper."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

from lib import hermite
from lib._support import checks, seeds
from lib._support.functions import Link
from lib.three_layer import monomials
from lib.training.regressor import Regressor, in_pieces
from lib.training.saving import State


class ThreeLayerNetwork(Regressor):
    """``h(x) = g + c . relu(a * g + b)``, around the bottleneck ``g = u . activation(V x + s)``.

    It starts as in the paper: the rows of ``v`` uniform on the sphere of radius ``1 / sqrt(2)``,
    ``s ~ N(0, 1/2)``, ``a = +-1``, ``b ~ Student-t(10)`` and ``u = c = 0``. ``width`` is the
    paper's m1 (2D by default) and ``head_width`` its m2. The ``activation`` is a polynomial of
    the given ``degree``, by default ``z**degree``. ``bias=False`` sets ``s = 0`` and puts the
    rows of ``v`` on the unit sphere. Parameters are in float64.

    >>> ThreeLayerNetwork(d=8, degree=2)
    ThreeLayerNetwork(d=8, degree=2, width=90, head_width=100)
    """

    activation_coefficients: Tensor

    def __init__(
        self,
        d: int,
        degree: int,
        *,
        width: int | None = None,
        head_width: int = 100,
        activation: Link | None = None,
        bias: bool = True,
        seed: int = 0,
    ) -> None:
        super().__init__(checks.integer("d", d))
        degree, bias = checks.degree("degree", degree, 1), checks.flag("bias", bias)
        head_width = checks.integer("head_width", head_width)
        width = (
            2 * monomials.dimension(d, degree) if width is None else checks.integer("width", width)
        )
        floats = 3 * width * self.d + 6 * head_width
        checks.memory(floats, "This three-layer network", "Lower d, degree or the widths.")
        series = hermite.as_polynomial(
            hermite.basis(1) ** degree if activation is None else activation
        )
        if series is None or series.degree != degree:
            raise ValueError(f"activation must be a polynomial of degree {degree} (Assumption 6).")
        self.register_buffer("activation_coefficients", series.coefficients[: degree + 1].clone())
        generator = seeds.stream(seed, "three layers")
        self.v = Parameter(seeds.sphere(generator, width, self.d) / (2**0.5 if bias else 1))
        self.s = Parameter(seeds.normal(generator, width) / 2**0.5 * bias)
        self.u = Parameter(torch.zeros_like(self.s))
        self.a = Parameter(seeds.signs(generator, head_width))
        self.b = Parameter(
            torch.tensor(seeds.numpy_stream(seed, "head").standard_t(10, head_width))
        )
        self.c = Parameter(torch.zeros_like(self.a))

    @classmethod
    def from_state_dict(cls, state: State) -> "ThreeLayerNetwork":
        """Rebuild a saved network, which may be a :class:`WideNetwork`."""
        if isinstance(state, Mapping) and "input_size" in state:
            return WideNetwork.from_state_dict(state)
        cls._require(state, "v", "a", "activation_coefficients")
        (width, d), degree = state["v"].shape, len(state["activation_coefficients"]) - 1
        return cls(d, degree, width=width, head_width=len(state["a"]))._filled(state)

    @property
    def activation(self) -> hermite.Series:
        """The inner layer's polynomial."""
        return hermite.Series(self.activation_coefficients)

    def hidden(self, x: Tensor) -> Tensor:
        """The inner neurons' outputs, of shape ``(n, width)``."""
        return hermite.evaluate(self.activation_coefficients, torch.addmm(self.s, x, self.v.T))

    def feature(self, x: Any) -> Tensor:
        """The bottleneck: the network's estimate of the feature p, up to scale."""
        x = self._inputs(x, self.d, self.u)
        return in_pieces(lambda rows: self.hidden(rows) @ self.u, x, len(self.u))

    def head_features(self, feature: Tensor) -> Tensor:
        """The outer ReLUs at given values of the bottleneck, of shape ``(n, head_width)``."""
        return torch.relu(feature[:, None] * self.a + self.b)

    def head(self, feature: Tensor) -> Tensor:
        """The standardised prediction at given values of the bottleneck."""
        return feature + in_pieces(lambda z: self.head_features(z) @ self.c, feature, len(self.c))

    def standardized(self, x: Tensor) -> Tensor:
        return self.head(self.feature(x))

    def extra_repr(self) -> str:
        widths = f"width={len(self.u)}, head_width={len(self.c)}"
        return f"d={self.d}, degree={self.activation.degree}, {widths}"


class WideNetwork(ThreeLayerNetwork):
    """The limit of a wide inner layer, whose bottleneck can be any polynomial of the ``degree``.

    Any D neurons or more span those polynomials, whatever their activation, so it keeps no ``v``
    or ``s``. Its ``u`` holds the bottleneck's D coefficients on the monomials.
    :func:`lib.recipes.wide` trains one.

    >>> WideNetwork(d=384, degree=2)
    WideNetwork(d=384, degree=2, head_width=100)
    """

    def __init__(
        self,
        d: int,
        degree: int,
        *,
        head_width: int = 100,
        activation: Link | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(
            d, degree, width=1, head_width=head_width, activation=activation, seed=seed
        )
        del self.v, self.s
        size = monomials.dimension(d, degree)
        checks.memory(size, "This wide network", "Lower d or degree.")
        self.u = Parameter(self.u.new_zeros(size))
        self.register_buffer("input_size", self.u.new_tensor(self.d))  # no weight's shape shows it

    @classmethod
    def from_state_dict(cls, state: State) -> "WideNetwork":
        """Rebuild a saved network."""
        cls._require(state, "input_size", "a", "activation_coefficients")
        d, degree = round(float(state["input_size"])), len(state["activation_coefficients"]) - 1
        return cls(d, degree, head_width=len(state["a"]))._filled(state)

    def hidden(self, x: Tensor) -> Tensor:
        """The monomials, of shape ``(n, D)``."""
        return monomials.products(monomials.with_one(x), self.activation.degree)

    def feature(self, x: Any) -> Tensor:
        return monomials.evaluate(self.u, self._inputs(x, self.d, self.u), self.activation.degree)

    def extra_repr(self) -> str:
        return f"d={self.d}, degree={self.activation.degree}, head_width={len(self.c)}"
