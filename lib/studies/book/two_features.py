"""Targets with two hidden quadratics."""

import torch
from torch import Tensor

import lib
from lib import features
from lib._support import seeds
from lib.studies.book.study import Result


class Bottleneck(torch.nn.Module):
    """``width`` learned quadratic forms of x, followed by 128 ReLUs."""

    def __init__(self, d: int, width: int, seed: int = 0) -> None:
        super().__init__()
        generator = seeds.stream(seed, "bottleneck")
        self.forms = torch.nn.Parameter(0.1 / d * seeds.normal(generator, d * d, width))
        self.a = torch.nn.Parameter(seeds.normal(generator, width, 128))
        self.b = torch.nn.Parameter(seeds.normal(generator, 128))
        self.c = torch.nn.Parameter(seeds.normal(generator, 128) / 128)

    def features(self, x: Tensor) -> Tensor:
        return (x[:, :, None] * x[:, None, :]).flatten(1) @ self.forms

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.features(x) @ self.a + self.b) @ self.c


def two_feature_target(link: str, d: int, seed: int) -> lib.Target:
    """``g(p1, p2)`` for two quadratics, each on its own half of the coordinates."""
    p = features.quadratic(d // 2, rotate=True, seed=seed)
    g = {
        "tanh 2(p1 + p2)": lambda u, v: torch.tanh(2 * (u + v)),
        "tanh 2p1 + |p2|": lambda u, v: torch.tanh(2 * u) + v.abs(),
        "p1 p2": lambda u, v: u * v,
    }[link]
    return lib.Target(lambda x: g(p(x[:, : d // 2]), p(x[:, d // 2 :])), d)


def two_features(link: str, width: int, d: int, seed: int) -> Result:
    """A bottleneck of width 1 or 2, trained by Adam on 32 D samples of ``g(p1, p2)``."""
    target, rows = two_feature_target(link, d, seed), 32 * lib.dimension(d, 2)
    fit = lib.baselines.fit_adam(
        Bottleneck(d, width, seed), target, samples=rows, steps=2000, seed=seed
    )
    return {"error": lib.relative_error(fit.network, target, samples=20_000)}
