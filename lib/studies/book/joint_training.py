"""Three layers trained all at once, as in the paper's Appendix A."""

from dataclasses import asdict
from typing import Any

import torch

import lib
from lib import features
from lib.studies.book.layerwise import LINKS, make_target, scores
from lib.studies.book.study import Result, first_to_pass

REMEDIES: dict[str, dict[str, Any]] = {
    "paper": {},
    "longer": {"steps": 10_000},
    "faster head": {"head_rate": 10},
    "knee": {"knee": 0.5},
    "both": {"knee": 0.5, "head_rate": 10},
}


def _papers_target(d: int, seed: int) -> lib.Hierarchical:
    feature = features.hermite_sum(d, 3, weights="signs", seed=seed)
    return lib.Hierarchical(LINKS["z^3"], feature, standardize=True)


def appendix_a(d: int, ratio: float, seed: int, device: str = "cpu") -> Result:
    """The paper's Appendix A, from ``ratio * d**3`` samples."""
    target = _papers_target(d, seed)
    fit = lib.fit_jointly(target, 3, samples=round(ratio * d**3), seed=seed, device=device)
    naive = lib.relative_error(fit.network, target, samples=10_000, tails=False, seed=seed)
    return {**scores(fit, target), "naive_error": naive}


def error_parts(method: str, d: int, seed: int, device: str = "cpu") -> Result:
    """Appendix A at ``d**3`` samples, with its error split, as the paper trains and otherwise."""
    target = _papers_target(d, seed)
    network = lib.fit_jointly(target, 3, seed=seed, device=device, **REMEDIES[method]).network
    x = torch.cat([x for x, _ in target.stream(d**3, seed=seed, purpose="training")])
    parts = asdict(lib.split_error(network, target, x))
    return {
        "error": parts.pop("error"),
        **{f"{name}_part": part for name, part in parts.items()},
        "naive_error": lib.relative_error(network, target, samples=10_000, tails=False, seed=seed),
        "correlation": lib.feature_correlation(network, target, samples=10_000),
    }


def transition(method: str, d: int, ratio: float, seed: int, device: str = "cpu") -> Result:
    """Joint training, or a three-layer perceptron, on tanh 3z of the sum of h3."""
    target = make_target("hermite", "tanh 3z", d)
    data = target.sample(round(ratio * lib.dimension(d, 3)), seed=seed)
    fit: Any
    if method == "joint":
        fit = lib.fit_jointly(data, 3, seed=seed, device=device)
    else:
        fit = lib.baselines.fit_mlp(data, (256, 128), seed=seed, device=device)
    return {"error": lib.relative_error(fit.network, target, samples=20_000)}


def joint_samples(feature: str, link: str, d: int, seed: int, device: str = "cpu") -> Result:
    """Joint training's samples to a feature correlation of 0.8, with and without structure."""
    target = make_target(feature, link, d)

    def margin(samples: float) -> float:
        fit = lib.fit_jointly(target, 3, samples=round(samples), seed=seed, device=device)
        return lib.feature_correlation(fit.network, target) - 0.8

    return first_to_pass(margin, lib.dimension(d, 3), 16 * lib.dimension(d, 3))
