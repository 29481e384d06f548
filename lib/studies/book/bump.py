"""A link that no label transform makes easy."""

import torch
from torch import Tensor

import lib
from lib.studies.book.study import Result


def bump(z: Tensor) -> Tensor:
    """A link of generative exponent 4."""
    return z**2 * torch.exp(-(z**2))


def bump_time(reuse: bool, d: int, gamma: float, seed: int) -> Result:
    """Samples until half of 64 neurons reach overlap 0.5 on the link of generative exponent 4."""
    budget = 16 * d**3
    run = lib.simulate_overlap(
        bump, d, budget, neurons=64, reuse=reuse, gamma=gamma, stop_at=0.5, seed=seed
    )
    return {"samples": run.samples_to(0.5), "budget": budget}
