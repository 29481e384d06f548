"""The three-layer theorem on its own ground: polynomial links and the test error."""

import math
from functools import lru_cache
from typing import Any

import lib
from lib import hermite
from lib.features import of_terms
from lib.studies.book.layerwise import make_target
from lib.studies.book.study import Result
from lib.three_layer.theory.projection import low_degree_part

LEVEL = 0.25  # the test error to which samples are counted: below every target's plateau


def law(feature: str, link: str, d: int, ratio: int, seed: int, device: str = "cpu") -> Result:
    """Algorithm 1 with ``ratio * D`` samples for each stage."""
    target = make_target(feature, link, d)
    k = target.feature.degree
    n, recipe = ratio * lib.dimension(d, k), lib.recipes.algorithm_one(d, k)
    fit = lib.fit_three_layer(target, k, recipe=recipe, samples=2 * n, seed=seed, device=device)
    return {"samples": n, "error": lib.relative_error(fit.network, target, samples=20_000)}


@lru_cache(maxsize=1)  # a curve's cells come one after another
def _forecast(feature: str, link: str, d: int, seed: int) -> lib.LayerwiseForecast:
    target = make_target(feature, link, d)
    recipe = lib.recipes.algorithm_one(d, target.feature.degree)
    return lib.LayerwiseForecast(target, recipe=recipe, seed=seed)


def law_forecast(feature: str, link: str, d: int, ratio: int, seed: int) -> Result:
    """The forecast for each cell of the study ``law``."""
    forecast = _forecast(feature, link, d, seed)
    return {"error": forecast.error(2 * ratio * forecast.dimension)}


def law_far(feature: str, link: str, d: int, seed: int) -> Result:
    """The forecast of the floor, and of each stage's samples to the error ``LEVEL``, at large d."""
    forecast = _forecast(feature, link, d, seed)
    return {"floor": forecast.error(math.inf), "samples": forecast.samples_for(LEVEL) / 2}


def theorem_one(method: str, link: str, d: int, seed: int, device: str = "cpu") -> Result:
    """Theorem 1's own settings at alpha = 1/2 on a quadratic, or the same with our head.

    ``to_projection`` and ``to_feature`` are the left sides of Lemma 1 and of Corollary 2.
    """
    plain = make_target("quadratic", link, d)
    target = lib.Hierarchical(plain.link, plain.feature, standardize=True)
    recipe, ours = lib.recipes.theorem_one(d, 2), lib.ThreeLayerRecipe()
    if method == "our head":
        recipe = recipe.replace(head_width=ours.head_width, stage_two=ours.stage_two)
    network = lib.fit_three_layer(
        target, 2, recipe=recipe, samples=2 * math.ceil(d**3.5), seed=seed, device=device
    ).network.cpu()
    series = hermite.expand(target.link, 3)
    slope = float(series.coefficients[1])  # E[g'(z)]

    def distance(goal: Any) -> float:
        """From stage 1's output. The target has variance 1, so this is a mean squared distance."""

        def shifted(x: Any) -> Any:
            output = network.label_mean + network.label_scale * network.feature(x)
            return target(x) + output - goal(x)

        return lib.relative_error(shifted, target, samples=10_000)

    return {
        "error": lib.relative_error(network, target, samples=20_000),
        "to_projection": distance(lambda x: low_degree_part(series, of_terms(target.feature), x)),
        "to_feature": distance(lambda x: slope * target.feature(x)),
    }
