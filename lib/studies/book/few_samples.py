"""The refined estimator: how few rows it needs, with and without label noise."""

import warnings

import torch

import lib
from lib._support.functions import Link
from lib.hermite import basis
from lib.studies.book import layerwise
from lib.studies.book.study import Result

LINKS: dict[str, Link] = {
    **layerwise.LINKS,
    "z^2": basis(1) ** 2,
    **{f"h{k}": basis(k) for k in (2, 3, 4, 5)},
    "relu": torch.relu,
    "abs": torch.abs,
    "sign": torch.sign,
    "cos 3z": lambda z: torch.cos(3 * z),
}
_ROUNDING = 1e-12  # smaller errors differ from one machine to the next


def _target(
    feature: str, link: str, d: int, noise: float, seed: int
) -> tuple[lib.SingleIndex | lib.Hierarchical, int]:
    if feature == "linear":
        return lib.SingleIndex(LINKS[link], d, noise=noise, seed=seed, standardize=True), 1
    p = layerwise.FEATURES[feature](d, rotate=True, seed=seed)
    return lib.Hierarchical(LINKS[link], p, noise=noise, standardize=True), p.degree


def refined(feature: str, link: str, d: int, ratio: float, seed: int, noise: float = 0) -> Result:
    """The refined estimator, on labels of variance 1, from ``ratio`` rows a coefficient."""
    target, degree = _target(feature, link, d, noise, seed)
    samples = round(ratio * (d if degree == 1 else lib.dimension(d, degree)))
    with warnings.catch_warnings(record=True, action="always", category=lib.FitWarning) as caught:
        network = lib.fit_refined(target, degree, samples=samples, seed=seed).network
    return {
        "samples": samples,
        "error": max(_ROUNDING, lib.relative_error(network, target, samples=10_000)),
        "correlation": round(lib.feature_correlation(network, target, samples=10_000), 6),
        "warned": bool(caught),
    }


def layerwise_rival(feature: str, link: str, d: int, ratio: int, seed: int) -> Result:
    """The three-layer trainer on the refined estimator's targets, from as many rows in all."""
    target, degree = _target(feature, link, d, 0, seed)
    fit = lib.fit_three_layer(target, degree, samples=ratio * lib.dimension(d, degree), seed=seed)
    return {
        "samples": fit.samples,
        "error": lib.relative_error(fit.network, target, samples=20_000),
    }
