"""The samples that halve the kernel's plateau, for features of degree 1, 2 and 3."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import lib
from lib.features import Feature, of_terms
from lib.studies.book.layerwise import FEATURES, LINKS, make_target
from lib.studies.book.study import Result, first_to_pass

GENTLE, CUBE = "z + z^2/4", "z^3"


@lru_cache
def goal(feature: str, link: str, d: int) -> float:
    """Half of the plateau: exactly, or for a dense feature from 200,000 test points."""
    target = make_target(feature, link, d)
    if isinstance(target.feature, Feature):
        exact = lib.stein_residuals(target.link, target.feature)
        return exact.plateau / exact.variance / 2
    return lib.LayerwiseForecast(target, points=200_000).plateau / 2


def kernel_needs(feature: str, d: int) -> float:
    """A kernel's samples to the goal, in theory: one for each dimension that it must learn."""
    exact = lib.variance_by_degree(LINKS[GENTLE], of_terms(FEATURES[feature](d)))
    top = len(exact) - 1
    return math.comb(d + top - 1, top) * float(
        1 - goal(feature, GENTLE, d) * exact.sum() / exact[top]
    )


def _count(train: Callable[..., Any], cell: tuple[str, str, int], start: int, most: int) -> Result:
    target, level = make_target(*cell), goal(*cell)

    def margin(n: float) -> float:
        return math.log(level / lib.relative_error(train(target, samples=round(n)).network, target))

    return {**first_to_pass(margin, start, most), "level": level}


def law_samples(feature: str, link: str, d: int, seed: int, device: str = "cpu") -> Result:
    """Algorithm 1's samples, in both stages together, to half of the plateau."""
    k, wide = FEATURES[feature](d).degree, lib.recipes.wide()
    train = partial(lib.fit_three_layer, degree=k, recipe=wide, seed=seed, device=device)
    size = lib.dimension(d, k)
    return _count(train, (feature, link, d), (8 if link == GENTLE else 16) * size, 2048 * size)


def law_kernel(feature: str, link: str, d: int, seed: int, device: str = "cpu") -> Result:
    """The same count for a tuned kernel, at the sizes where it can be had."""
    tried: dict[str, Any] = {"sharpness": (0.06, 0.25, 1.0), "ridge": (1e-6, 1e-4, 1e-2, 1.0)}
    train = partial(lib.baselines.fit_kernel, seed=seed, device=device, **tried)
    start = lib.dimension(d, 2 * FEATURES[feature](d).degree) // 2
    return _count(train, (feature, link, d), start, 10_000)


def law_predicted(feature: str, link: str, d: int, seed: int) -> Result:
    """The forecast of ``law_samples``."""
    forecast = lib.LayerwiseForecast(
        make_target(feature, link, d), recipe=lib.recipes.wide(), seed=seed
    )
    return {"samples": forecast.samples_for(goal(feature, link, d))}
