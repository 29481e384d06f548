"""Three experiments from other papers, with their authors' constants, over many seeds."""

import pandas as pd
import torch
from torch import Tensor

import lib
from lib._support import seeds
from lib.hermite import basis
from lib.studies.book.study import Result

# In the hidden plane, the direction of the linear part of tanh(z1 + He3(z2)), and the other.
_LINEAR_AND_OTHER = torch.tensor([[0.767832, -0.640651], [0.640651, 0.767832]], dtype=torch.float64)


def one_step(seed: int) -> Result:
    """Damian, Lee and Soltanolkotabi: one large step, then ridge. Its ablation takes no step."""
    target = lib.SingleIndex(basis(2), 100, noise=1, seed=seed)
    x, y = target.sample(10_000, seed=seed, dtype=torch.float64)
    mean, slope = y.mean(), y @ x / len(y)
    rest = x, y - mean - x @ slope
    start = lib.TwoLayerNetwork(100, 1000, activation=torch.relu, output_scale=1, seed=seed)
    b = seeds.normal(seeds.stream(seed, "twins"), 500)
    start = start.replace(w=start.w[::2].repeat_interleave(2, 0), b=b.repeat_interleave(2))
    move = lib.descend(start, rest, learning_rate=1, steps=1, layers="w").network.w - start.w

    def error(network: lib.TwoLayerNetwork) -> float:
        head = lib.fit_head(network, rest, seed=seed).network
        return lib.relative_error(lambda x: head(x) + mean + x @ slope, target, samples=10_000)

    stepped = start.replace(w=move / move.square().sum(1).mean().sqrt())
    return {"error": error(stepped), "control": error(start)}


def _blind_start(target: lib.MultiIndex, width: int, size: float, seed: int) -> lib.TwoLayerNetwork:
    """ReLUs at right angles to every hidden direction."""
    start = lib.TwoLayerNetwork(
        target.d, width, activation=torch.relu, output_scale=size, seed=seed
    )
    return start.replace(w=start.w - start.w @ target.theta.T @ target.theta).float()


def full_batch(reuse: bool, seed: int) -> pd.DataFrame:
    """Dandi and others: six steps on one batch of 3d rows, or each on a fresh one."""
    d = 5000
    target = lib.MultiIndex(lambda z1, z2: torch.tanh(z1 + z2**3 - 3 * z2), d, 2, seed=seed)

    def overlaps(network: lib.TwoLayerNetwork) -> Tensor:
        """The two neurons mirror each other, so this is half their difference."""
        w = network.w.double()
        return _LINEAR_AND_OTHER @ target.theta @ (w[0] - w[1]) / 2

    fit = lib.descend(
        _blind_start(target, 2, 2**0.5, seed),
        target,
        learning_rate=0.2 * 3,
        steps=6,
        batch_size=3 * d,
        samples=3 * d if reuse else None,
        layers="w",
        watch=overlaps,
        seed=seed,
    )
    curves = pd.DataFrame(fit.history["watched"].numpy(), columns=["linear", "other"])
    return curves.assign(step=range(7))[1:]


def extragradient(method: str, d: int, seed: int) -> pd.DataFrame:
    """Arnaboldi and others: 100 d single samples, with and without a look ahead."""
    target = lib.MultiIndex(lambda z1, z2: z1 + z2**3 - 3 * z2, d, 2, seed=seed)
    fit = lib.descend(
        _blind_start(target, 8, 1, seed),
        target,
        learning_rate=0.01 * 8 / d,
        look_ahead={"extragradient": 0.1 * 8 / d, "SGD": 0}[method],
        steps=100 * d,
        batch_size=1,
        layers="w",
        watch=lambda network: [lib.overlap(network, theta).abs().max() for theta in target.theta],
        records=5,
        seed=seed,
    )
    curves = pd.DataFrame(fit.history["watched"].numpy(), columns=["easy", "hard"])
    return curves.assign(ratio=range(0, 101, 20))[1:]
