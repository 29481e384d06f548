"""The predicted test error against trained networks, on links that played no part in its design."""

from functools import cache, partial

import torch

import lib
from lib._support.functions import Link
from lib.hermite import basis
from lib.studies.book.study import Result
from lib.two_layer.theory import tuning
from lib.two_layer.theory.learning_curve import LearningCurve

UNSEEN: dict[str, Link] = {
    "z³": lambda z: z**3,
    "|z|": torch.abs,
    "exp(−z²)": lambda z: torch.exp(-(z**2)),
    "min(z², 2)": lambda z: (z**2).clamp(max=2),
    "cos 1.5z": lambda z: torch.cos(1.5 * z),
    "z sin z": lambda z: z * torch.sin(z),
    "tanh 2z − 0.7z": lambda z: torch.tanh(2 * z) - 0.7 * z,
    "h₃ − h₂/2": basis(3) - basis(2) / 2,
    "h₄ − h₂/2": basis(4) - basis(2) / 2,
    "h₃ + h₅/2": basis(3) + basis(5) / 2,
}
SLOW: dict[str, Link] = {
    "h₅": basis(5),
    "0.7h₂ + h₄": 0.7 * basis(2) + basis(4),
    "sin 2z": lambda z: torch.sin(2 * z),
}
_GOAL = 0.05


def _trained(
    link: Link, d: int, samples: int, seed: int, noise: float, recipe: lib.Recipe
) -> float:
    target = lib.SingleIndex(link, d, noise=noise, seed=seed, standardize=True)
    fit = lib.fit_two_layer(target, recipe=recipe, samples=samples, seed=seed)
    return lib.relative_error(fit.network, target, samples=20_000)


@cache
def _predicted(link: str, d: int, ratio: int, noise: float) -> float:
    standard = lib.SingleIndex(UNSEEN[link], d, standardize=True).link
    return LearningCurve(standard, d, lib.Recipe(), noise=noise).error(ratio * d)


def error_forecast(link: str, d: int, ratio: int, noise: float, seed: int) -> Result:
    """The default trainer's test error on a link of variance 1, beside its prediction."""
    error = _trained(UNSEEN[link], d, ratio * d, seed, noise, lib.Recipe())
    return {"error": error, "predicted": _predicted(link, d, ratio, noise)}


@cache
def _advice(link: str, d: int) -> tuple[float, tuning.Forecast]:
    usual = LearningCurve(SLOW[link], d, lib.Recipe())
    needed = usual.samples_for(_GOAL)
    return needed, tuning.tuned(partial(LearningCurve, SLOW[link], d), (usual, needed), _GOAL)


def tuned_recipe(link: str, d: int, seed: int) -> Result:
    """The report's recipe at the report's budget, against the default recipe at two budgets."""
    needed, (tuned, budget) = _advice(link, d)
    samples = int(budget)
    return {
        "samples": samples,
        "default_needs": needed,
        "error": _trained(SLOW[link], d, samples, seed, 0, tuned.recipe),
        "default": _trained(SLOW[link], d, samples, seed, 0, lib.Recipe()),
        "default_budget": _trained(SLOW[link], d, 200 * d, seed, 0, lib.Recipe()),
    }
