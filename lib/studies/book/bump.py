"""A link that no label transform makes easy."""

import torch
from torch import Tensor

from lib.studies.book.study import Quickest, Result, Study
from lib.two_layer.theory.chain import simulate_overlap


def bump(z: Tensor) -> Tensor:
    """A link of generative exponent 4."""
    return z**2 * torch.exp(-(z**2))


def bump_time(reuse: bool, d: int, gamma: float, seed: int) -> Result:
    """Samples until half of 64 neurons reach overlap 0.5 on the link of generative exponent 4."""
    budget = 16 * d**3
    run = simulate_overlap(
        bump, d, budget, neurons=64, reuse=reuse, gamma=gamma, stop_at=0.5, seed=seed
    )
    return {"samples": run.samples_to(0.5), "budget": budget}


STUDIES = {
    "bump_tuning": Study(
        bump_time,
        [
            {"reuse": (True, False), "d": d, "gamma": [k / d for k in (0.25, 0.5, 1.0, 2.0)]}
            for d in (8, 12, 16, 24)
        ],
        ["d == 8"],
        seeds=(100,),
    ),
    "bump": Study(
        bump_time,
        Quickest("bump_tuning", ["reuse", "d"], "gamma"),
        ["d == 8 and reuse", "d == 8 and not reuse"],
    ),
}
