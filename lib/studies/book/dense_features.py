"""The approximate Stein's lemma on a feature outside its assumption."""

import itertools
import math
from collections.abc import Callable

import torch
from torch import Tensor

from lib import features
from lib._support import seeds
from lib.studies.book.study import Result, Study
from lib.three_layer.theory.estimates import estimate_residuals


def dense_cubic(d: int, seed: int) -> Callable[[Tensor], Tensor]:
    """``<A, He_3(x)>`` for a symmetric Gaussian tensor A of norm 1."""
    drawn = seeds.normal(seeds.stream(seed, "dense cubic"), d, d, d)
    a = torch.stack([drawn.permute(order) for order in itertools.permutations(range(3))]).sum(0)
    a /= a.norm()

    def feature(x: Tensor) -> Tensor:
        tensor = a.to(x)
        cube = torch.einsum("njk,nj,nk->n", torch.tensordot(x, tensor, dims=1), x, x)
        return (cube - 3 * x @ torch.einsum("ijj->i", tensor)) / math.sqrt(6)

    return feature


def dense_stein(feature: str, link: str, d: int, seed: int, device: str = "cpu") -> Result:
    """Lemma 2's residuals for a dense random cubic, and for the sum of h3 as the control."""
    p = dense_cubic(d, seed) if feature == "dense" else features.hermite_sum(d, 3)
    g = {"z + z^2/2": lambda z: z + z**2 / 2, "tanh z": torch.tanh}[link]
    found = estimate_residuals(g, p, d, 3, samples=200_000, seed=seed, device=device)
    errors = {f"{name}_error": found.errors[name] for name in ("top", "low")}
    return {"top": found.top, "low": found.low, **errors}


STUDIES = {
    "dense_stein": Study(
        dense_stein,
        {
            "feature": ("dense", "hermite"),
            "link": ("z + z^2/2", "tanh z"),
            "d": (6, 9, 12, 16, 24),
        },
        ["feature == 'dense'", "feature == 'hermite' and link == 'tanh z'"],
    ),
}
