"""The settings of a layer-wise run of the three-layer network."""

import math
from dataclasses import dataclass
from typing import Any, Self

from lib._support import checks
from lib._support.functions import Link
from lib._support.settings import Settings
from lib.three_layer.shorthand import KEYWORDS, spelled_out
from lib.three_layer.solvers import USUAL, ConjugateGradient, Solver


@dataclass(frozen=True, repr=False, kw_only=True)
class ThreeLayerRecipe(Settings):
    """How a three-layer network is trained, one layer at a time.

    Args:
        width: The inner width m1. The default is 2D, where ``D = C(d + k, k)``. Below D the
            feature is out of reach. ``math.inf`` is the limit of :func:`lib.recipes.wide`.
        head_width: The outer width m2.
        activation: A polynomial of degree k. The default is ``z**k``.
        bias: False drops the inner biases. See :class:`ThreeLayerNetwork`.
        stage_one: The solver for the bottleneck, from :mod:`lib.solvers`.
        stage_two: The solver for the head.
        held_out: The share of the samples kept for stage 2 alone. The paper takes 0.5.
            With 0, both stages see every sample.

    >>> from lib.solvers import OneStep
    >>> ThreeLayerRecipe(stage_one=OneStep()).replace(held_out=0.5)
    ThreeLayerRecipe(stage_one=OneStep(), held_out=0.5)
    """

    width: float | None = None
    head_width: int = 100
    activation: Link | None = None
    bias: bool = True
    stage_one: Solver = USUAL[0]
    stage_two: Solver = USUAL[1]
    held_out: float = 0.1

    def __post_init__(self) -> None:
        self._check(checks.integer, "head_width")
        self._check(checks.flag, "bias")
        self._check(checks.number, "held_out", high=1, closed=True)
        if self.held_out == 1:
            raise ValueError("held_out=1 leaves no samples for stage 1.")
        for name in ("stage_one", "stage_two"):
            if not isinstance(getattr(self, name), Solver):
                raise TypeError(f"{name} must come from lib.solvers, got {getattr(self, name)!r}.")
        if not self.wide:
            self._check(checks.integer, "width")
        elif not self.bias or self.stage_one != ConjugateGradient(0):
            raise ValueError(
                "width=inf is plain least squares, with bias=True and "
                "stage_one=ConjugateGradient(0). For any other, give a finite width."
            )

    @property
    def wide(self) -> bool:
        """Whether the inner layer is infinitely wide."""
        return isinstance(self.width, float) and self.width == math.inf

    def replace(self, **changes: Any) -> Self:
        """A copy with these settings changed.

        Both stages can also be set by ``solver`` (``"ridge"``, ``"descent"``, or ``"one_step"``
        for stage 1), and by the pairs ``weight_decay`` (the paper's xi, which is twice the
        penalty), ``steps`` and ``learning_rate``.
        """
        shorthand = {name: changes.pop(name) for name in KEYWORDS if name in changes}
        recipe = super().replace(**changes)
        if not shorthand:
            return recipe
        one, two = spelled_out((recipe.stage_one, recipe.stage_two), **shorthand)
        return recipe.replace(stage_one=one, stage_two=two)
