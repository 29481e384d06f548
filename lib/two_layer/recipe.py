"""The settings of a two-layer run. The trainer and the theory read them from here alone."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Self

import torch

from lib._support import checks
from lib._support.functions import Link
from lib._support.settings import Settings
from lib.two_layer import rules
from lib.two_layer.activations import Family, SpreadLogCosh
from lib.two_layer.losses import PULLS


@dataclass(frozen=True)
class Schedule:
    """The step ``gamma`` over Phase I, and whether its iterates are averaged.

    Weak recovery keeps ``gamma`` for the first ``weak`` of the samples. In strong recovery
    ``1 / gamma`` rises linearly, to end at ``final_gamma``. The weights returned are the mean of
    the iterates over the last ``average`` of the samples; 0 keeps the last one, as the paper does.

    >>> Schedule(gamma=0.4, final_gamma=0.1, weak=0.5).at(0.75)
    0.16
    """

    gamma: float = 0.3
    final_gamma: float = 0.005
    weak: float = 0.15
    average: float = 0.0

    @classmethod
    def for_budget(cls, samples_per_dimension: float, gamma: float = 0.3) -> "Schedule":
        """The default: ``18 d + 0.06 n`` weak samples, and a last step of ``0.1 sqrt(d / n)``.

        With a smaller ``gamma``, the ``18 d`` grows in inverse proportion.
        """
        tau = checks.number("samples_per_dimension", samples_per_dimension)
        escape = 18 * max(1.0, 0.3 / checks.number("gamma", gamma))
        return cls(gamma, min(gamma, 0.1 / tau**0.5), weak=min(0.6, escape / tau + 0.06))

    def __post_init__(self) -> None:
        checks.number("gamma", self.gamma)
        checks.number("final_gamma", self.final_gamma)
        checks.number("weak", self.weak, high=1, closed=True)
        checks.number("average", self.average, high=1, closed=True)

    def at(self, elapsed: float) -> float:
        """The step when this fraction of Phase I has passed."""
        if elapsed <= self.weak:
            return self.gamma
        strong = (elapsed - self.weak) / (1 - self.weak)
        return 1 / ((1 - strong) / self.gamma + strong / self.final_gamma)


@dataclass(frozen=True, repr=False, kw_only=True)
class Recipe(Settings):
    """How a two-layer network is trained. A setting left at None is fitted to d and the budget.

    In Phase I each neuron takes two steps of size ``c / d`` on one batch, keeps the fraction
    ``gamma / c`` of the move (the paper's ``1 - xi``) and is normalised. In Phase II the biases
    are drawn at random and the output weights are fitted by ridge regression.

    Args:
        width: The number of neurons.
        activation: A series, a function or one of :mod:`lib.activations`. The default is
            ``log cosh(z + shift)``, with a shift from 0.1 to 0.5 for each neuron.
        c: The size of each of the two steps, times d. A negative one looks uphill.
        gamma: The size of the step that is kept in weak recovery, times d.
        final_gamma: The same at the end of strong recovery. See :meth:`Schedule.for_budget`.
        weak: The share of Phase I that is weak recovery. 1 keeps the step constant.
        average: The share of Phase I, at its end, whose iterates are averaged.
        reuse: False takes both gradients at the starting point and changes nothing else.
        strong_reuse: False takes one gradient a batch in strong recovery, as the proof does.
        rule: An update of your own in place of reuse. See :mod:`lib.rules`.
        batch_size: Gradients are summed over a batch. The default is about ``sqrt(2 d)``.
        loss: ``"squared"``, or its ``"correlation"`` part, which the proof analyses. Or
            ``"absolute"`` or ``"huber"`` (with its knee at 1), which transform the label.
        standardize: False gives Phase I the labels as they are, and not at variance 1.
        output_scale: The size of the output weights in Phase I. The correlation loss ignores it.
        dtype: The precision of Phase I. The ridge regression and the network use float64.
        bias_range: The biases are uniform on ``[-bias_range, bias_range]``.
        penalty: Phase II adds ``penalty * (|a / width|**2 + intercept**2)`` to the mean squared
            error. On a table of at most 2,500 rows, the default gives way to a larger one if
            cross-validation prefers that, unless the trainer is given ``penalty=`` itself.
        held_out: The share of the samples kept for Phase II alone, as in the paper.
            With 0, both phases see every sample.

    >>> Recipe().replace(gamma=0.1, reuse=False)
    Recipe(gamma=0.1, reuse=False)
    """

    width: int = 128
    activation: Link | Family | None = None
    c: float = 2.0
    gamma: float = 0.3
    final_gamma: float | None = None
    weak: float | None = None
    average: float = 0.0
    reuse: bool = True
    strong_reuse: bool = True
    rule: rules.Rule | None = None
    batch_size: int | None = None
    loss: str = "correlation"
    standardize: bool = True
    output_scale: float = 0.1
    dtype: torch.dtype = torch.float32
    bias_range: float = 7.0
    penalty: float = 1e-8
    held_out: float = 0.0

    def __post_init__(self) -> None:
        self._check(checks.integer, "width", "batch_size")
        self._check(checks.number, "c", low=-math.inf)
        self._check(checks.number, "gamma", "final_gamma", "output_scale")
        self._check(checks.number, "bias_range", "penalty", closed=True)
        self._check(checks.number, "weak", "average", "held_out", high=1, closed=True)
        self._check(checks.flag, "reuse", "strong_reuse", "standardize")
        checks.choice("loss", self.loss, PULLS)
        if self.dtype not in (torch.float32, torch.float64):
            raise ValueError(f"dtype must be torch.float32 or torch.float64, got {self.dtype}.")
        rules.choose(self.reuse, self.rule)
        if not (callable(self.activation) or isinstance(self.activation, Family | None)):
            raise TypeError(f"activation must be a function, got {self.activation!r}.")

    def replace(self, *, schedule: Schedule | None = None, **changes: Any) -> Self:
        """A copy with these settings changed.

        A ``schedule`` gives its four settings at once, and ``ridge`` is a name for ``penalty``.
        ``reuse=False`` gives the ablation also of a recipe that has a rule of its own.
        """
        if not isinstance(schedule, Schedule | None):
            raise TypeError(f"schedule must be a lib.Schedule, got {schedule!r}.")
        if changes.get("reuse") is False:
            changes.setdefault("rule", None)
        if "ridge" in changes:
            if "penalty" in changes:
                raise TypeError("Give either penalty= or ridge=: they are one setting.")
            changes["penalty"] = checks.number("ridge", changes.pop("ridge"), closed=True)
        return super().replace(**(dataclasses.asdict(schedule) if schedule else {}) | changes)

    def plan(self, d: int, samples: int | None = None) -> "Plan":
        """The run that this recipe makes in dimension d, from a budget of ``samples``."""
        budget = default_budget(d) if samples is None else checks.budget(samples)
        first = budget - math.ceil(self.held_out * budget)
        if first < 1:
            raise ValueError(f"held_out={self.held_out:g} leaves no samples for Phase I.")
        usual = Schedule.for_budget(first / d, self.gamma)
        schedule = Schedule(
            self.gamma,
            self.final_gamma or usual.final_gamma,
            usual.weak if self.weak is None else self.weak,
            self.average,
        )
        batch = self.batch_size or max(1, min(d // 8, round(math.sqrt(2 * d))))
        activation = SpreadLogCosh() if self.activation is None else self.activation
        complete = self.replace(schedule=schedule, batch_size=batch, activation=activation)
        weak_rule = rules.choose(self.reuse, self.rule)
        strong_rule = weak_rule if self.strong_reuse else rules.single
        return Plan(complete, budget, first, min(batch, first), schedule, (weak_rule, strong_rule))


LONE = Recipe(activation=SpreadLogCosh(0.5, 0.5), weak=1, batch_size=1)  # recipes.lone_neuron


def default_budget(d: int) -> int:
    return max(200 * d, 20_000)


@dataclass(frozen=True)
class Plan:
    """A ``recipe`` with nothing left open. Phase I takes the ``budget``'s ``first`` samples."""

    recipe: Recipe
    budget: int
    first: int
    batch: int
    schedule: Schedule
    phase_rules: tuple[rules.Rule, rules.Rule]

    def step_at(self, seen: float) -> tuple[rules.Rule, float]:
        """The rule, and the step gamma, for the batch that follows ``seen`` samples."""
        elapsed = seen / self.first
        return self.phase_rules[bool(elapsed > self.schedule.weak)], self.schedule.at(elapsed)
