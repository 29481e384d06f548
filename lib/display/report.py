"""Everything that the theory says about one link, as text and a figure."""

import html
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from lib import exponents, hermite, quadrature
from lib._support import checks
from lib._support.functions import Link, as_function
from lib._support.modes import own_modes
from lib._support.settings import name_of
from lib.display.style import COLORS, bundle, figure, legend_above
from lib.two_layer.recipe import Recipe
from lib.two_layer.theory.chain import simulate_overlap
from lib.two_layer.theory.learning_curve import MOST_WIDTH, LearningCurve
from lib.two_layer.theory.neurons import LEADING_SHARE
from lib.two_layer.theory.predictions import Path, predict_path
from lib.two_layer.theory.tuning import Forecast, tuned

_GOAL = 0.5
_DEGREES = 10
_TRUSTED_D = 128  # from here on, the predicted test error has been tested
_SMALLER_STEPS = (0.1, 0.03, 0.01, 0.003)
_MOST_STEPS = 10**7  # of a check that is run without being asked twice


@dataclass(frozen=True)
class _Request:
    """The run that a report is about. ``changes`` override the ``recipe``, or a lone neuron's."""

    link: Link
    d: int
    changes: dict[str, Any]
    recipe: Recipe | None = None
    samples: int | None = None
    share: float | None = None
    start: tuple[int, int] | None = None
    initial: float | None = None
    noise: float = 0.0
    seed: int = 0
    device: checks.Device = "cpu"

    @classmethod
    def of(cls, link: Link, d: int, settings: dict[str, Any]) -> "_Request":
        own = {name: value for name, value in settings.items() if name in cls.__dataclass_fields__}
        return cls(link, d, {name: settings[name] for name in settings if name not in own}, **own)

    def arm(self, reuse: bool, **more: Any) -> dict[str, Any]:
        """The keywords for this run, or its ablation. A rule of the user's counts as reuse."""
        shared = ("link", "d", "recipe", "start", "initial", "noise", "seed", "device")
        ablation = {} if reuse else {"reuse": False, "rule": None}
        return {name: getattr(self, name) for name in shared} | self.changes | ablation | more

    def path(self, reuse: bool, **more: Any) -> Path:
        run = self.arm(reuse, **more)
        return predict_path(overlap=_GOAL, samples=self.samples, share=self.share, **run)

    def curve(self, recipe: Recipe) -> LearningCurve:
        return LearningCurve(
            self.link, self.d, recipe, noise=self.noise, seed=self.seed, device=self.device
        )

    @property
    def network(self) -> Recipe:
        return Recipe.given(self.recipe, **self.changes)


@dataclass(frozen=True, repr=False)
class Confirmation:
    """A report's ``predicted`` count beside the ``simulated`` one (infinite past ``budget``)."""

    predicted: float
    simulated: float
    budget: int

    @property
    def ratio(self) -> float:
        """Simulated over predicted. It is 1 if neither gets there."""
        return 1.0 if self.simulated == self.predicted else self.simulated / self.predicted

    def __repr__(self) -> str:
        found = f"{self.simulated:,.0f}" if self.simulated < math.inf else f"over {self.budget:,}"
        if self.predicted == math.inf:
            verdict = "As predicted" if self.ratio == 1 else "Noise got past the stall; raise d"
            return f"Predicted: never. Simulated: {found} samples. {verdict}."
        counts = f"Predicted {self.predicted:,.0f} samples, simulated {found}"
        if self.simulated == math.inf and self.budget < 1.15 * self.predicted:
            return f"{counts}. The budget was too short to tell: raise it."
        if abs(self.ratio - 1) <= 0.15:
            return f"{counts}. Confirmed: the ratio is {self.ratio:.2f}."
        return (
            f"{counts}. Not confirmed to 15%: noise moves the overlap as much as the drift does. "
            "Raise d or lower gamma."
        )


@dataclass(frozen=True, repr=False)
class LinkReport:
    """What :func:`report` found. In a notebook it shows as text and a figure.

    Attributes:
        spectrum: The share of the link's variance in each degree from 0 to 10.
        case: Which of the paper's cases ``"I"`` to ``"IV"`` holds, or None.
        power: The power of the label that the case relies on, or None.
        paths: The predicted overlap, for ``"reuse"`` and for ``"online"`` (no reuse).
        better_gamma: If reuse stalls, a smaller step with which it arrives; otherwise None.
        error: The test error that :attr:`recipe` and :attr:`budget` aim at.
    """

    link: Link
    d: int
    settings: dict[str, Any]
    spectrum: torch.Tensor
    information_exponent: int
    generative_exponent: int
    case: str | None
    power: int | None
    paths: dict[str, Path]
    better_gamma: float | None
    error: float = 0.05

    @property
    def recipe(self) -> Recipe:
        """The recipe to give the trainer. It is tuned if the given one would be slow.

        Slow means that it misses :attr:`error` within its budget. The tuning tries a few values of
        ``gamma``, ``c``, the shifts and ``final_gamma`` in :func:`lib.predict_error`. That is a
        quick look, made for reuse. :func:`lib.tune` searches far more widely, for any method.
        """
        return self._curves[-1][0].recipe

    @property
    def budget(self) -> int:
        """The samples with which :attr:`recipe` is predicted to reach :attr:`error`."""
        curve, samples = self._curves[-1]
        if samples == math.inf:
            raise ValueError(
                f"No budget is predicted to reach an error of {self.error:g}: it is still "
                f"{curve.error(10**5 * self.d):.2g} at 100,000 d. Give report a larger error=."
            )
        return int(samples)

    @property
    def _request(self) -> _Request:
        return _Request.of(self.link, self.d, self.settings)

    @cached_property
    @own_modes
    def _curves(self) -> list[Forecast]:
        """The given recipe's forecast, and then a tuned one's if that helps. It takes seconds."""
        asked = self._request
        given = (curve := asked.curve(asked.network)), curve.samples_for(self.error)
        if given[1] <= asked.network.plan(self.d, asked.samples).budget:
            return [given]
        better = tuned(asked.curve, given, self.error)
        return [given] if better is given else [given, better]

    @property
    def _forecasts(self) -> dict[str, Forecast]:
        recipe = self._request.network
        names = "default recipe" if recipe == Recipe() else "your recipe", "tuned recipe"
        return dict(zip(names, self._curves)) if recipe.width <= MOST_WIDTH else {}

    def samples(self, reuse: bool = True) -> float:
        """The predicted samples to overlap 0.5; infinity where the drift stalls."""
        path = self.paths["reuse" if reuse else "online"]
        return float(path.samples[-1]) if path.arrives else math.inf

    def confirm(
        self,
        *,
        reuse: bool = True,
        neurons: int | None = None,
        budget: int | None = None,
        seed: int | None = None,
    ) -> Confirmation:
        """Check the prediction on the overlap chain.

        For a lone neuron the default ``budget`` is three times the prediction, or ``100 d`` after a
        stall. A recipe is run at its own width and budget. The result holds the ``predicted`` and
        ``simulated`` counts, and their ``ratio``. The default ``seed`` is the report's.
        """
        predicted, asked = self.samples(reuse), self._request
        if predicted == 0:
            raise ValueError(
                f"At d={self.d} a random start already has overlap {_GOAL}, so there is no count "
                "to confirm. Raise d."
            )
        run = asked.arm(reuse, seed=asked.seed if seed is None else seed, neurons=neurons)
        if asked.recipe is not None:
            if budget is not None:
                raise TypeError("A recipe's schedule depends on its budget. Give report samples=.")
            budget = asked.network.plan(self.d, asked.samples).budget
            run["average"] = 0.0  # it comes after the count
        elif budget is None:
            budget = 100 * self.d if predicted == math.inf else math.ceil(3 * predicted) + 1
            if budget > _MOST_STEPS:
                raise ValueError(
                    f"A check could take {budget:,} steps, which is many minutes. "
                    "Lower d, or pass budget= to go ahead."
                )
        chain = simulate_overlap(samples=budget, stop_at=None if asked.share else _GOAL, **run)
        return Confirmation(predicted, chain.samples_to(_GOAL, asked.share), budget)

    def figure(self) -> Any:
        """The axes of a figure of the link, its spectrum and the two predicted paths."""
        return self._draw(figure(3, height=6.5))

    def learning_curve(self, ax: Any = None) -> Any:
        """The axes of a figure of the network's predicted test error, against its budget."""
        ax = figure() if ax is None else ax
        needed = [samples / self.d for _, samples in self._curves if samples < math.inf]
        ratios = np.geomspace(4, 4 * max(needed, default=2500), 12)
        for (name, (curve, _)), color in zip(self._forecasts.items(), ("reuse", "other")):
            errors = [curve.error(round(r * self.d), runs=1) for r in ratios]
            ax.plot(ratios, errors, color=COLORS[color], label=name)
        ax.axhline(self.error, color=COLORS["neutral"], ls=":", label="goal")
        ax.set(xlabel="samples / $d$", ylabel="predicted test error", xscale="log", yscale="log")
        legend_above(ax, 3)
        return ax

    def _draw(self, axes: Any) -> Any:
        curve, bars, paths = axes[:3]
        z = torch.linspace(-3, 3, 400, dtype=torch.float64)
        curve.plot(z, as_function(self.link)(z), color=COLORS["theory"])
        curve.set(xlabel="$z$", ylabel="link")
        bars.bar(range(1, _DEGREES + 1), self.spectrum[1:].tolist(), color=COLORS["neutral"])
        bars.set(xlabel="Hermite degree", ylabel="share of variance", xticks=range(1, _DEGREES + 1))
        arrivals = [n / self.d for n in (self.samples(True), self.samples(False)) if n < math.inf]
        end = 1.15 * max([*arrivals, 0.1] if arrivals else [50])
        for name, path in self.paths.items():
            tau, overlap = (path.samples / self.d).tolist(), path.overlap.tolist()
            if not path.arrives:  # level from there on, even if the caller widens the axis
                tau, overlap = [*tau, 100 * end + tau[-1]], [*overlap, overlap[-1]]
            paths.plot(
                tau, overlap, color=COLORS[name], label=name + ("" if path.arrives else " (stalls)")
            )
        paths.set(xlabel="samples / $d$", ylabel="predicted overlap", xlim=(0, end), ylim=(0, 0.55))
        legend_above(paths, 2)
        return axes

    def __repr__(self) -> str:
        """What is known already. Printing the report adds the forecast, which takes a search."""
        shown = {k for k in self.spectrum.argsort()[-4:].tolist() if self.spectrum[k] >= 0.005}
        shown |= {self.information_exponent} & set(range(_DEGREES + 1))  # however small it is
        shares = [f"h{k} {100 * self.spectrum[k]:.3g}%" for k in sorted(shown)]
        lowered = 1 if self.case in ("I", "II") else 2
        case = f"{self.case}: y^{self.power} has exponent {lowered}"
        lines = {
            "variance": ", ".join(shares) or f"above degree {_DEGREES}",
            "information exponent": self.information_exponent,
            "generative exponent": self.generative_exponent,
            "case": case if self.case else "none: no power up to 12 helps",
        }
        asked, rule = self._request, self._request.network.rule
        stalls = "stalls within this budget" if asked.recipe else "stalls at this step size"
        own = f"with {name_of(rule)}" if rule else "with reuse"
        for name, n in ((own, self.samples(True)), ("without reuse", self.samples(False))):
            lines[name] = f"{n:,.0f} = {n / self.d:.1f} d" if n < math.inf else stalls
        if self.better_gamma:
            lines[own] = f"stalls; it arrives with gamma={self.better_gamma:g}"
        who = f"a lone neuron at {'this' if asked.start else 'its best'} start"
        who = (
            f"{asked.share or LEADING_SHARE:.0%} of the network's neurons" if asked.recipe else who
        )
        heading = f"Samples to overlap {_GOAL} at d = {self.d:,}, for {who}:"
        rows = [f"{name:21} {value}" for name, value in lines.items()]
        return "\n".join([*rows[:4], "", heading, *rows[4:]])

    def __str__(self) -> str:
        if not self._forecasts:
            return f"{self!r}\n\nThe test error is predicted up to a width of {MOST_WIDTH:,} only."
        rough = f" (rough below d = {_TRUSTED_D})" * (self.d < _TRUSTED_D)
        lines = [f"Samples to a test error of {self.error:g}, for a whole network{rough}:"]
        for name, (_, n) in self._forecasts.items():
            count = f"{n:,.0f} = {n / self.d:,.0f} d" if n < math.inf else "no budget is enough"
            lines.append(f"{name:22}{count}")
        lines += [f"which is {curve.recipe}" for curve, _ in self._curves[1:]]
        return "\n".join([repr(self), "", *lines])

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        alt = "The link, its spectrum, the predicted overlaps and the predicted test error."
        axes = self._draw(figure(4, height=8.8)) if self._forecasts else self.figure()
        if self._forecasts:
            self.learning_curve(axes[3])
        picture = bundle(axes, alt)["text/html"]
        return {
            "text/html": f"<pre>{html.escape(str(self))}</pre>{picture}",
            "text/plain": str(self),
        }


def report(
    link: Link, d: int = 1024, *, recipe: Recipe | None = None, error: float = 0.05, **settings: Any
) -> LinkReport:
    """Analyse any function as a single-index link, and predict the samples that it needs.

    With a ``recipe`` the counts to overlap 0.5 are for the network that the trainer runs with it,
    and without one for a lone neuron; ``confirm()`` checks them. The report's ``recipe`` and
    ``budget`` take a whole network to this test ``error``. They are worked out when first shown,
    printed or asked for. ``settings`` are those of :func:`lib.predict_path`, such as ``noise``.

    >>> found = report(hermite.basis(3), d=1024)
    >>> found.case, found.power, round(found.samples() / 1024), found.samples(reuse=False)
    ('II', 3, 11, inf)
    """
    settings = settings if recipe is None else {"recipe": recipe, **settings}
    error = checks.number("error", error, high=1)
    asked = _Request.of(link, d, settings)
    checks.keywords(settings, [*vars(asked), *vars(Recipe()), "error", "schedule", "ridge"])
    if not asked.network.reuse:
        raise TypeError("A report covers the run without reuse by itself. Leave reuse=False out.")
    deviation = quadrature.mean_and_deviation(link)[1]
    spectrum = (hermite.expand(link, _DEGREES).coefficients / deviation) ** 2
    spectrum[0] = 0
    case, power = None, None
    for exponent, cases in ((1, ("I", "II")), (2, ("III", "IV"))):
        if power := exponents.lowest_power(link, exponent):
            case = cases[power > 1]
            break
    paths = {"reuse": asked.path(reuse=True), "online": asked.path(reuse=False)}
    steps = [g for g in _SMALLER_STEPS if g < asked.network.gamma and not paths["reuse"].arrives]
    better = next((gamma for gamma in steps if asked.path(True, gamma=gamma).arrives), None)
    information = exponents.information_exponent(link)
    generative = exponents.generative_exponent(link)
    return LinkReport(
        link, int(d), settings, spectrum, information, generative, case, power, paths, better, error
    )
