"""Batch reuse with the paper's own random polynomial activations."""

import dataclasses
from typing import Any

import lib
from lib import hermite
from lib.studies.book.recovery import random_link, scores
from lib.studies.book.study import Result
from lib.two_layer.activations import RandomSigns

_H = hermite.basis
_WEAK_ONLY = lib.recipes.paper(degree=3).replace(weak=1, held_out=0)
LINKS = {
    "h3": _H(3),
    "h4": _H(4),
    "h5": _H(5),
    "h3 + h4": _H(3) + _H(4),
    "0.7 h2 + h4": 0.7 * _H(2) + _H(4),
    "random": random_link(1),  # degrees 2 to 4; the only one that played no part in tuning
}

# From the literal algorithm to the default recipe. Each entry adds its change to those above it.
SWAPS: dict[str, dict[str, Any]] = {
    "literal": {"batch_size": 1, "loss": "squared", "output_scale": 1e-6},
    "correlation loss": {"loss": "correlation", "output_scale": 0.1},
    "batches of 32": {"batch_size": 32},
    "reuse throughout": {"strong_reuse": True},
    "shared samples": {"held_out": 0},
    "log cosh": {"activation": None, "c": 2, "gamma": 0.3, "bias_range": 7},
    "fitted schedule": {"weak": None, "final_gamma": None, "batch_size": None},
}


def swapped(last: str) -> lib.Recipe:
    """The paper's recipe with every swap up to this one."""
    recipe = lib.recipes.paper(degree=3)
    for name in list(SWAPS)[: list(SWAPS).index(last) + 1]:
        recipe = recipe.replace(**SWAPS[name])
    return recipe


def _scores(link: str, d: int, ratio: int, recipe: lib.Recipe, seed: int) -> Result:
    return scores(LINKS[link], d, seed, aligned=True, recipe=recipe, samples=ratio * d)


def paper_fit(link: str, d: int, ratio: int, reuse: bool, seed: int) -> Result:
    """The paper's recipe, or its ablation, from ``ratio * d`` samples."""
    recipe = lib.recipes.paper(LINKS[link].degree).replace(reuse=reuse)
    return _scores(link, d, ratio, recipe, seed)


def larger_top(reuse: bool, seed: int) -> Result:
    """The same on h3 at d = 512, with larger r_2 and r_3, which the ablation gains from."""
    recipe = lib.recipes.paper(degree=3).replace(activation=RandomSigns((1, 0.15, 0.15)), c=0.3)
    return _scores("h3", 512, 1500, recipe.replace(reuse=reuse), seed)


def paper_swap(swap: str, ratio: int, seed: int) -> Result:
    """One stop on the way from the literal algorithm to the default, on h3 at d = 128."""
    return _scores("h3", 128, ratio, swapped(swap), seed)


def paper_escape(d: int, reuse: bool, seed: int) -> Result:
    """Samples until a quarter of the paper's neurons reach overlap 0.5 on h3, on the chain."""
    return _escape(_WEAK_ONLY.replace(reuse=reuse), d, 3000 * d, seed)


def _escape(recipe: lib.Recipe, d: int, budget: int, seed: int) -> Result:
    run = lib.simulate_overlap(
        _H(3), d, budget, recipe=recipe, stop_at=0.5, records=1000, seed=seed
    )
    return {"samples": run.samples_to(0.5), "budget": budget}


# Degree q + 2 for h3, as in the proof. With every sign positive it meets Assumption 2 as well.
PROOFS_SIZES = (1, 0.05, 0.1, 0.002, 0.002)
# With those sizes the highest powers of the label make the drag beat the signal. These do not.
SMALL_ENOUGH_SIZES = (1, 0.05, 0.1, 2e-4, 2e-5)


def theorem_two(d: int, seed: int) -> Result:
    """Weak recovery of h3 on the chain at degree 5, with constants too large for the theorem."""
    return _escape(_WEAK_ONLY.replace(activation=RandomSigns(PROOFS_SIZES)), d, 1000 * d, seed)


def weak_recovery(d: int, seed: int) -> Result:
    """The same inside Theorem 2: of the neurons whose drift stays positive, half reach 0.5."""
    recipe, budget = _WEAK_ONLY.replace(activation=RandomSigns(SMALL_ENOUGH_SIZES)), 100 * d
    run = lib.simulate_overlap(_H(3), d, budget, recipe=recipe, seed=seed)
    sizes = RandomSigns(SMALL_ENOUGH_SIZES).for_neurons(recipe.width, seed).coefficients
    drifting = dataclasses.replace(run, overlap=run.overlap[:, sizes[1] * sizes[3] < 0])
    return {"samples": drifting.samples_to(0.5, share=0.5), "budget": budget}


def theorem_four(d: int, epsilon: float, seed: int) -> Result:
    """From overlap 0.5 to ``1 - epsilon`` on h3, without reuse, at the step ``epsilon / 8``."""
    activation, budget = hermite.Series([0, *PROOFS_SIZES]), round(100 * d / epsilon)
    run = lib.simulate_overlap(
        _H(3),
        d,
        budget,
        activation=activation,
        reuse=False,
        gamma=epsilon / 8,
        start=(1, 1),
        initial=0.5,
        neurons=64,
        seed=seed,
    )
    arrived = run.overlap[-1] > 1 - epsilon
    return {"samples": run.samples_to(1 - epsilon), "stay": float(arrived.double().mean())}
