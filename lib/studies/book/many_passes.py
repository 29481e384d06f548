"""Ordinary SGD over the same rows, again and again, on h3."""

import itertools
import math
from functools import cache

import numpy as np
import pandas as pd
import torch

import lib
from lib._support import seeds
from lib.hermite import basis
from lib.studies.book.study import Result, first_to_pass
from lib.two_layer.descent import passes, step

FOUND = 0.8  # the best neuron's overlap; one that memorises its rows can pass 0.5 by chance
_MOST_RUNGS = 6


def _leader(d: int, samples: int | None, seed: int) -> pd.DataFrame:
    """The best overlap of 32 ReLUs, over ``100 sqrt(d)`` steps on batches of d rows."""
    target = lib.SingleIndex(basis(3), d, seed=seed)
    start = lib.TwoLayerNetwork(d, 32, activation=torch.relu, output_scale=1, seed=seed)
    history = lib.descend(
        start.replace(b=torch.linspace(-1.5, 1.5, 32)).float(),
        target,
        learning_rate=3.2,
        steps=round(100 * d**0.5),
        batch_size=d,
        samples=samples,
        watch=lambda network: lib.overlap(network, target).abs().max(),
        seed=seed,
    ).history
    return pd.DataFrame({"step": history["step"], "overlap": history["watched"]})


def pass_race(method: str, d: int, seed: int) -> Result:
    """The steps until a neuron finds theta, on reused rows or on fresh ones throughout."""
    # At every d, these rows last for about a sixth of the steps that fresh ones need.
    run = _leader(d, {"reused": round(4 * d**0.5) * d, "fresh": None}[method], seed)
    arrived = run.step[run.overlap >= FOUND]
    return {"steps": float(min(arrived, default=math.inf)), "budget": int(run.step.max())}


def pass_ladder(d: int, seed: int) -> pd.DataFrame:
    """The final overlap from more and more rows, or fewer and fewer, until the verdict changes."""
    samples, finals = 2.0 ** (round(math.log2(16 * d)) / 2) * d, {}
    for _ in range(_MOST_RUNGS):
        finals[round(samples)] = last = _leader(d, round(samples), seed).overlap.iloc[-1]
        if min(finals.values()) < FOUND <= max(finals.values()):
            break
        samples *= 2 ** (0.5 if last < FOUND else -0.5)
    return pd.DataFrame(sorted(finals.items()), columns=["samples", "overlap"])


# From ordinary epochs to Algorithm 1. Each change is added to those before it.
_EPOCHS = ("ordinary epochs", "a tuned step", "normalised")
CHANGES = (*_EPOCHS, "twice in a row", "interpolated", "one pass")
_FIRST_STEP = 1.0  # of an interpolated pair, which then keeps only a step of the usual size
_RESCALED = {"w": 0.17, "a": 7, "b": 0.07}  # a start that was tuned for one pass


def walk(
    change: str, d: int, size: float, seed: int, device: str = "cpu", longer: int = 1
) -> Result:
    """The rows with which 32 ReLUs find theta, at one stop between epochs and Algorithm 1.

    ``size`` is the step that is kept. A ``change`` with commas makes only those that it names,
    which may include a ``"shrinking"`` step and a ``"rescaled"`` start.
    ``longer`` multiplies the number of steps.
    """
    made = set(CHANGES[: CHANGES.index(change) + 1] if change in CHANGES else change.split(", "))
    start = lib.TwoLayerNetwork(d, 32, activation=torch.relu, output_scale=1, seed=seed)
    start = start.replace(b=torch.linspace(-1.5, 1.5, 32)).float().to(device)

    @cache
    def batch(index: int) -> torch.Tensor:
        return torch.randn(d, d, generator=seeds.stream(seed, f"batch {index}")).to(device)

    @torch.no_grad()
    def margin(samples: float) -> float:
        x = torch.cat([batch(i) for i in range(math.ceil(samples / d))])[: round(samples)]
        epochs = passes(x, basis(3)(x[:, 0]), d, seeds.stream(seed, "passes"))  # theta is an axis
        steps = math.ceil(samples / d) if "one pass" in made else longer * round(100 * d**0.5)
        scales = _RESCALED if "rescaled" in made else dict.fromkeys("wab", 1)
        weights = {name: scale * getattr(start, name) for name, scale in scales.items()}
        rate = _FIRST_STEP if "interpolated" in made else size
        for time, rows in zip(range(steps), itertools.chain.from_iterable(epochs)):
            share = np.interp(time / steps, (0.4, 1), (1, 1 / 6)) if "shrinking" in made else 1
            before = {name: part.clone() for name, part in weights.items() if rate != size}
            for _ in range(2 if "twice in a row" in made else 1):
                step(weights, start.activation, *rows, float(share) * rate)
            for name, part in before.items():
                weights[name].lerp_(part, 1 - size / rate)
            if "normalised" in made:
                weights["w"] /= weights["w"].norm(dim=1, keepdim=True)
        overlaps = weights["w"][:, 0] / weights["w"].norm(dim=1)
        return float(overlaps.nan_to_num().abs().max()) - FOUND  # a run may diverge

    return first_to_pass(margin, start=8 * d, most=512 * d)
