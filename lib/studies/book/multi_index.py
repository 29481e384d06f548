"""Two layers on targets with several hidden directions."""

from collections.abc import Callable

import torch
from torch import Tensor

from lib import hermite
from lib.metrics import relative_error
from lib.studies.book.study import Result, Study
from lib.targets import Target
from lib.two_layer.training import fit_two_layer

MULTI_INDEX: dict[str, tuple[int, Callable[[Tensor], Tensor]]] = {
    "z1 z2 z3": (3, lambda x: x[:, :3].prod(1)),
    "z1 + h3(z2)": (2, lambda x: x[:, 0] + hermite.basis(3)(x[:, 1])),
    "z1 + z1 z2": (2, lambda x: x[:, 0] + x[:, 0] * x[:, 1]),
}


def directions_found(weights: Tensor, rank: int) -> Tensor:
    """How well the neurons cover each of the first ``rank`` axes, from 0 to 1.

    The score is the length of the axis inside the span of the top ``rank`` singular vectors of
    the weights. Chance gives about ``sqrt(rank / d)``.
    """
    return torch.linalg.svd(weights, full_matrices=False).Vh[..., :rank, :rank].norm(dim=-2)


def multi_index(target: str, d: int, reuse: bool, seed: int) -> Result:
    """The default two-layer trainer on a function of a few coordinates, from 400 d samples."""
    rank, function = MULTI_INDEX[target]
    problem = Target(function, d)
    fit = fit_two_layer(problem, samples=400 * d, reuse=reuse, seed=seed)
    found = directions_found(fit.network.w.detach(), rank)
    error = relative_error(fit.network, problem, samples=20_000)
    return {"first": float(found[0]), "last": float(found[-1]), "error": error}


STUDIES = {
    "multi_index": Study(
        multi_index,
        {"target": tuple(MULTI_INDEX), "d": (32, 64, 128, 256), "reuse": (True, False)},
        ["target == 'z1 z2 z3' and reuse", "target == 'z1 z2 z3' and not reuse"],
        tolerance=0.05,
    ),
}
