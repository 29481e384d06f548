"""How one neuron's sample count grows with d, with reuse and without."""

from typing import Any

from lib import hermite
from lib.studies.book.study import FIVE_SEEDS, Quickest, Result, Study
from lib.studies.sweeps import Grid
from lib.two_layer.activations import Custom
from lib.two_layer.theory.chain import simulate_overlap


def matched_activation(degree: int) -> Custom:
    """Online SGD's best case on a Hermite link: the link's own slope, clipped to +-2."""
    link = hermite.basis(degree)
    slope = link.derivative()
    return Custom(link, lambda z: slope(z).clamp(-2, 2))


def theory_step(degree: int, d: int) -> float:
    """The online step that balances signal and drag at the equator."""
    return {2: 0.25, 3: 2, 4: 4, 5: 8}[degree] * d ** (1 - degree / 2)


def reuse_time(degree: int, d: int, seed: int) -> Result:
    """Samples until half of 64 neurons reach overlap 0.5, with reuse."""
    run = simulate_overlap(
        hermite.basis(degree), d, 60 * d, neurons=64, stop_at=0.5, records=600, seed=seed
    )
    return {"samples": run.samples_to(0.5), "budget": 60 * d}


def online_time(degree: int, d: int, boost: float, seed: int) -> Result:
    """The same count for online SGD, at ``boost`` times the theory's step."""
    budget = 20 * d + round({2: 0, 3: 0.4, 4: 0.03, 5: 0.008}[degree] * d ** (degree - 1))
    run = simulate_overlap(
        hermite.basis(degree),
        d,
        budget,
        neurons=64,
        reuse=False,
        activation=matched_activation(degree),
        gamma=boost * theory_step(degree, d),
        start=(1, 1),
        stop_at=0.5,
        records=600,
        seed=seed,
    )
    return {"samples": run.samples_to(0.5), "budget": budget}


_ONLINE = {
    2: (32, 128, 512, 2048),
    3: (32, 64, 128, 256, 512, 1024),
    4: (32, 64, 128, 256),
    5: (16, 24, 32, 48, 64),
}


# Each list runs past the best step at every d, so that the tuned control is not held back.
_BOOSTS = {
    **dict.fromkeys((2, 3), (1.0, 1.5, 2.0, 3.0, 5.0)),
    **dict.fromkeys((4, 5), (1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0)),
}


def _online_grid(boosts: dict[int, Any]) -> Grid:
    return [{"degree": k, "d": sizes, "boost": boosts[k]} for k, sizes in _ONLINE.items()]


STUDIES = {
    "reuse_scaling": Study(
        reuse_time,
        {"degree": (2, 3, 4, 5), "d": (32, 64, 128, 256, 512, 1024, 4096, 16384)},
        ["d == 64 and degree == 3", "d == 1024 and degree == 4"],
        seeds=FIVE_SEEDS,
    ),
    "online_scaling": Study(
        online_time,
        _online_grid(dict.fromkeys(_ONLINE, 1.0)),
        ["d == 64 and degree == 3", "d == 64 and degree == 4"],
        seeds=FIVE_SEEDS,
    ),
    "online_tuning": Study(
        online_time, _online_grid(_BOOSTS), ["d == 32 and boost == 2"], seeds=(100,)
    ),
    "online_tuned": Study(
        online_time,
        Quickest("online_tuning", ["degree", "d"], "boost"),
        ["d == 64 and degree == 4"],
        seeds=FIVE_SEEDS,
    ),
}
