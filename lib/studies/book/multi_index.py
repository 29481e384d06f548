"""Two layers on targets with several hidden directions."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import torch
from torch import Tensor

import lib
from lib.hermite import basis
from lib.studies.book.study import Result

Links = dict[str, tuple[int, Callable[..., Tensor]]]  # each with its rank

EASY: Links = {
    "z1 z2 z3": (3, lambda z1, z2, z3: z1 * z2 * z3),
    "z1 + h3(z2)": (2, lambda z1, z2: z1 + basis(3)(z2)),
    "z1 + z1 z2": (2, lambda z1, z2: z1 + z1 * z2),
}
PRODUCTS: Links = {
    "z1 z2 z3": EASY["z1 z2 z3"],
    "sign(z1 z2 z3)": (3, lambda z1, z2, z3: torch.sign(z1 * z2 * z3)),
    "z1 + sign(z1 z2 z3)": (3, lambda z1, z2, z3: z1 + torch.sign(z1 * z2 * z3)),
}


def multi_index(target: str, d: int, reuse: bool, seed: int) -> Result:
    """The default two-layer trainer on a function of a few directions, from 400 d samples."""
    rank, link = EASY[target]
    problem = lib.MultiIndex(link, d, rank, seed=seed)
    network = lib.fit_two_layer(problem, samples=400 * d, reuse=reuse, seed=seed).network
    found = lib.subspace_overlap(network, problem)
    error = lib.relative_error(network, problem, samples=20_000)
    return {"first": float(found[0]), "last": float(found[-1]), "error": error}


def product_search(target: str, d: int, reuse: bool, seed: int) -> pd.DataFrame:
    """How well the worst of three directions is covered, over a run of 400 d samples."""
    problem = lib.MultiIndex(PRODUCTS[target][1], d, 3, seed=seed)
    history = lib.fit_two_layer(problem, samples=400 * d, reuse=reuse, seed=seed).history
    snapshots = [4, 6, 8, 11, 15, 20, 28, 40]
    worst = lib.subspace_overlap(history["weights"][snapshots], problem).amin(1)
    return pd.DataFrame({"samples": history["samples"][snapshots], "overlap": worst.double()})


def _on_axes(rank: int, link: Callable[..., Tensor], x: Tensor) -> Tensor:
    return link(*x[:, :rank].T)


# Released notebooks import these two, which put the hidden directions on the first axes.
MULTI_INDEX = {name: (entry[0], partial(_on_axes, *entry)) for name, entry in EASY.items()}


def directions_found(weights: Tensor, rank: int) -> Tensor:
    return lib.subspace_overlap(weights, torch.eye(rank, weights.shape[-1]))
