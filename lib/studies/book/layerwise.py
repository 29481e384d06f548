"""Layer-wise training of three layers: its learning curves, its floor and its rivals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import lib
from lib import features, hermite
from lib._support.functions import Link
from lib.studies.book.study import Result
from lib.three_layer.solvers import OneStep

_Z = hermite.basis(1)
LINKS: dict[str, Link] = {
    "tanh z": torch.tanh,
    "tanh 2z": lambda z: torch.tanh(2 * z),
    "tanh 3z": lambda z: torch.tanh(3 * z),
    "erf z": torch.erf,
    "clip z": lambda z: z.clamp(-1, 1),
    "z + z^2/4": _Z + _Z**2 / 4,
    "z + z^2/2": _Z + _Z**2 / 2,
    "z^3": _Z**3,
}
FEATURES: dict[str, Callable[..., features.Feature | features.Dense]] = {
    "direction": partial(features.hermite_sum, degree=1),
    "quadratic": features.quadratic,
    "hermite": partial(features.hermite_sum, degree=3),
    "parity": partial(features.parity_sum, degree=3),
    "dense": partial(features.dense, degree=3),
}


def make_target(feature: str, link: str, d: int) -> lib.Hierarchical:
    """The target that a row of a table names."""
    return lib.Hierarchical(LINKS[link], FEATURES[feature](d))


def scores(fit: Any, target: lib.Hierarchical) -> Result:
    return {
        "error": lib.relative_error(fit.network, target, samples=20_000),
        "correlation": lib.feature_correlation(fit.network, target, samples=10_000),
    }


def layerwise(
    feature: str, link: str, d: int, ratio: float, seed: int, device: str = "cpu"
) -> Result:
    """The default layer-wise trainer from ``ratio * D`` samples in all."""
    target = make_target(feature, link, d)
    k = target.feature.degree
    fit = lib.fit_three_layer(
        target, k, samples=round(ratio * lib.dimension(d, k)), seed=seed, device=device
    )
    return {"samples": fit.samples, **scores(fit, target)}


def rivals(method: str, link: str, rows: int, seed: int, device: str = "cpu") -> Result:
    """Three layers, kernel ridge and two layers on the same rows of a quadratic in d = 32."""
    target = make_target("quadratic", link, 32)
    data = target.sample(rows, seed=seed)
    fit: Any
    if method == "three layers":
        fit = lib.fit_three_layer(data, 2, seed=seed, device=device)
    elif method == "kernel":
        fit = lib.baselines.fit_kernel(data, seed=seed, device=device)
    else:
        fit = lib.baselines.fit_mlp(data, (512,), seed=seed, device=device)
    return {"error": lib.relative_error(fit.network, target, samples=20_000)}


def first_stage(method: str, d: int, ratio: float, seed: int, device: str = "cpu") -> Result:
    """Stage 1 by ridge, or by one gradient step at width 100 D, on tanh z of a quadratic."""
    target, size = make_target("quadratic", "tanh z", d), lib.dimension(d, 2)
    one_step = lib.ThreeLayerRecipe(stage_one=OneStep(), width=100 * size)
    recipe = {
        "ridge": lib.ThreeLayerRecipe(),
        "one step": one_step,
        "one step, h2": one_step.replace(activation=hermite.basis(2), bias=False),
    }[method]
    fit = lib.fit_three_layer(
        target, 2, recipe=recipe, samples=round(ratio * size), seed=seed, device=device
    )
    return {
        "samples": fit.samples,
        "correlation": lib.feature_correlation(fit.network, target, samples=4000),
    }
