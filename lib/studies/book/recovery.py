"""The whole two-layer network on single-index links: its error, its ablation, its choices."""

from typing import Any

import lib
from lib import hermite
from lib._support import seeds
from lib.studies.book.study import Result
from lib.two_layer.activations import LogCosh


def scores(
    link: hermite.Series, d: int, seed: int, rows: int = 0, aligned: bool = False, **settings: Any
) -> Result:
    """One fit's error and best overlap, and if asked, the share of neurons that are aligned."""
    target = lib.SingleIndex(link, d, seed=seed)
    fit = lib.fit_two_layer(
        target.sample(rows, seed=seed) if rows else target, seed=seed, **settings
    )
    overlaps = lib.overlap(fit.network, target).abs()
    found = {"error": lib.relative_error(fit.network, target), "overlap": float(overlaps.max())}
    if aligned:
        found["aligned"] = float((overlaps > 0.9).double().mean())
    return {"samples": fit.samples, **found}


def default_fit(degree: int, d: int, reuse: bool, seed: int) -> Result:
    """The default trainer on a Hermite link, with and without reuse."""
    return scores(hermite.basis(degree), d, seed, reuse=reuse)


def online_escape(shift: float, d: int, seed: int) -> Result:
    """The ablation without reuse on h3, with activations that give it a stronger signal."""
    return scores(hermite.basis(3), d, seed, reuse=False, activation=LogCosh(shift))


def learning_curve(degree: int, d: int, ratio: int, seed: int) -> Result:
    """The default trainer on a Hermite link from ``ratio * d`` samples."""
    return scores(hermite.basis(degree), d, seed, samples=ratio * d)


def random_link(index: int) -> hermite.Series:
    """Gaussian coefficients from degree ``1 + index % 4`` to 4, scaled to variance 1."""
    coefficients = seeds.normal(seeds.stream(index, "random link"), 5)
    coefficients[: 1 + index % 4] = 0
    return hermite.Series(coefficients / coefficients.norm())


def random_link_fit(index: int, d: int, rows: int, seed: int) -> Result:
    """The default trainer on given rows from a random link of degree 4."""
    return scores(random_link(index), d, seed, rows)


def recipe(degree: int, rows: int, change: str, seed: int) -> Result:
    """The default trainer at d = 256 with one of its choices undone, or with averaging."""
    usual = lib.Schedule.for_budget(rows / 256)
    changes: dict[str, dict[str, Any]] = {
        "default": {},
        "one shift": {"activation": LogCosh(0.5)},
        "fresh rows": {"held_out": 1 / 6},
        "narrow biases": {"bias_range": 5.0},
        "fixed schedule": {"schedule": lib.Schedule()},
        "averaging": {
            "schedule": lib.Schedule(
                final_gamma=3 * usual.final_gamma, weak=usual.weak, average=0.6
            )
        },
    }
    return scores(hermite.basis(degree), 256, seed, rows, **changes[change])


def simulation_check(method: str, held_out: float, ratio: int, seed: int) -> Result:
    """The trainer's test error on h3 at d = 512, or that of its simulation."""
    link, samples = hermite.basis(3), ratio * 512
    recipe = lib.Recipe(width=64, batch_size=64, held_out=held_out)
    if method == "simulation":
        return {"error": lib.simulate_network(link, 512, samples, recipe=recipe, seed=seed).error}
    target = lib.SingleIndex(link, 512, seed=seed)
    network = lib.fit_two_layer(target, recipe=recipe, samples=samples, seed=seed).network
    return {"error": lib.relative_error(network, target, samples=20_000, seed=seed)}
