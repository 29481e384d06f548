"""Targets with several hidden directions: how hard they are, and how much of them is found."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lib import hermite, quadrature
from lib._support import checks, seeds
from lib._support.alerts import treat_as_zero
from lib._support.arrays import as_tensor, rescaled
from lib._support.modes import own_modes
from lib._support.settings import name_of
from lib.exponents import information_exponent
from lib.tails import widen_along
from lib.targets import Target

_NODES = {1: 160, 2: 120, 3: 56, 4: 24}  # along each axis, by rank
_ROUNDING = 1e-9


class MultiIndex(Target):
    """``y = link(z_1, ..., z_rank) + noise * N(0, 1)``, where ``z_i = theta[i] . x``.

    ``link`` is written with torch. The rows of ``theta`` are orthonormal, and drawn from ``seed``.

    >>> MultiIndex(lambda z1, z2: z1 * z2, d=64, rank=2).theta.shape
    torch.Size([2, 64])
    """

    def __init__(
        self, link: Callable[..., Any], d: int, rank: int, *, noise: float = 0.0, seed: int = 0
    ) -> None:
        super().__init__(self._evaluate, d, noise=noise)
        self.link, self.rank = link, checks.integer("rank", rank, most=self.d)
        drawn = seeds.sphere(seeds.stream(seed, "theta"), self.rank, self.d)
        q, r = torch.linalg.qr(drawn.T)
        self.theta = (q * r.diagonal().sign()).T
        _check(link, self.rank)

    def coordinates(self, x: Tensor) -> Tensor:
        """The hidden coordinates z, in a column each."""
        return x @ self.theta.to(x).T

    def _evaluate(self, x: Tensor) -> Tensor:
        return _values(self.link, self.coordinates(x))

    def _widen(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        return widen_along(self.theta, x, generator)

    def _arguments(self) -> str:
        return f"{name_of(self.link)}, d={self.d}, rank={self.rank}"


def _check(link: Callable[..., Any], rank: int) -> None:
    """Along each axis and the diagonal, the link must pass the checks on a link of one number."""
    points = seeds.normal(seeds.stream(0, "trial"), 8, rank)
    _values(link, points)
    for line in [*torch.eye(rank), torch.full((rank,), rank**-0.5)]:
        quadrature.adapted(partial(_along, link, points[0] / 10, line), tolerance=1e-6)


def _along(link: Callable[..., Any], start: Tensor, line: Tensor, z: Tensor) -> Any:
    return link(*(start + z.detach()[:, None] * line).T)


def _values(link: Callable[..., Any], z: Tensor) -> Tensor:
    try:
        values = link(*z.T)
    except (TypeError, RuntimeError) as error:
        raise TypeError(
            f"The link must be a torch function of {z.shape[1]} tensors, one for each direction: "
            f"{error}"
        ) from error
    y = as_tensor("The link's output", values)
    if y.shape != (len(z),):
        raise ValueError(f"The link must return shape ({len(z)},), got {tuple(y.shape)}.")
    return y


@own_modes
def subspace_overlap(weights: Any, target: MultiIndex | Any) -> Tensor:
    """How well a layer covers each hidden direction, from 0 to 1.

    It is the length of that direction inside the span of the layer's top singular vectors, as many
    as there are directions. Chance gives about ``sqrt(rank / d)``. ``weights`` is a two-layer
    network, or has the shape ``(..., neurons, d)``. ``target`` may be a matrix of directions.

    >>> subspace_overlap([[1.0, 0, 0], [0, 3, 4]], [[1.0, 0, 0], [0, 1, 0]]).round(decimals=3)
    tensor([1.0000, 0.6000], dtype=torch.float64)
    """
    w = as_tensor("weights", getattr(weights, "w", weights))
    theta = torch.atleast_2d(as_tensor("theta", getattr(target, "theta", target))).to(w)
    if w.ndim < 2 or theta.ndim != 2 or theta.shape[1] != w.shape[-1]:
        raise ValueError(f"weights have shape {tuple(w.shape)}, but theta {tuple(theta.shape)}.")
    if not theta.any(1).all():
        raise ValueError("A zero vector has no overlap.")
    _, sizes, axes = torch.linalg.svd(w, full_matrices=False)
    spanned = sizes > 100 * torch.finfo(w.dtype).eps * sizes[..., :1]  # the others are arbitrary
    top = (axes * spanned[..., None])[..., : len(theta), :]
    return (top @ torch.nn.functional.normalize(rescaled(theta), dim=1).T).norm(dim=-2)


@own_modes
def leap_exponent(link: Callable[..., Any], rank: int, *, most: int = 8) -> int:
    """The information exponent of a link of ``rank`` coordinates, up to four of them.

    Given the directions found so far, take the lowest Hermite degree that the link has in the
    others, and add every direction that appears there. The answer is the highest degree that this
    ever needs, up to ``most``. It does not depend on the axes. Where a kink or a jump makes a
    signal too small to tell from the quadrature's error, there is a :class:`CloseCallWarning`.

    >>> [leap_exponent(link, 2) for link in (lambda a, b: a * b, lambda a, b: a + a * b)]
    [2, 1]
    """
    rank, most = checks.integer("rank", rank, most=4), checks.integer("most", most, most=12)
    _check(link, rank)
    if rank == 1:
        return information_exponent(link, most=most)
    axes, found, leap, doubt = torch.eye(rank, dtype=torch.float64), 0, 0, _ROUNDING
    while found < rank:
        fine, coarse = (_expansion(link, axes, found, most, _NODES[rank] - less) for less in (0, 6))
        for degree in range(1, most + 1):
            turn, sizes, _ = torch.linalg.svd(_gradients(fine, degree), full_matrices=False)
            error = float((sizes - torch.linalg.svdvals(_gradients(coarse, degree))).abs().max())
            new = int((sizes > doubt + 5 * error).sum())
            if new:
                break
            if sizes[0] > 1000 * _ROUNDING:
                treat_as_zero(f"degree {degree}", float(sizes[0]))
        else:
            raise ValueError(
                f"The link has no signal up to degree {most} in {rank - found} of its {rank} "
                "directions. Raise most, or lower rank."
            )
        axes[found:] = turn.T @ axes[found:]
        # An axis that is slightly off shows up later as a false signal.
        found, leap, doubt = found + new, max(leap, degree), doubt + 5 * error / sizes[new - 1]
    return leap


def _expansion(link: Callable[..., Any], axes: Tensor, found: int, most: int, nodes: int) -> Tensor:
    """Hermite coefficients along the axes still to find, at each node of the others (the last)."""
    z, weights = quadrature.gauss_hermite(nodes)
    rank = len(axes)
    grid, mass = (torch.cartesian_prod(*[part] * rank).view(-1, rank) for part in (z, weights))
    # Nodes can fall on a jump, where rounding would pick a side and make a false signal.
    above, below = (_values(link, grid @ axes + nudge).double() for nudge in (1e-9, -1e-9))
    y, mass = rescaled(above / 2 + below / 2), mass.prod(1)
    y = y - mass @ y
    if (deviation := math.sqrt(mass @ y**2)) < 1e-14:
        raise ValueError("The link is constant, so it has no leap exponent.")
    result = (y / deviation).view(-1, *[nodes] * (rank - found))
    for _ in range(rank - found):
        result = torch.tensordot(result, weights[:, None] * hermite.table(z, most), ([1], [0]))
    return result.movedim(0, -1) * mass.view(len(result), -1).sum(1).sqrt()


def _gradients(coefficients: Tensor, degree: int) -> Tensor:
    """In row i, the coefficients of the derivative along axis i of the part of this degree."""
    free = coefficients.ndim - 1
    orders = torch.cartesian_prod(*[torch.arange(degree)] * free).view(-1, free)
    lower, rows = orders[orders.sum(1) == degree - 1], []
    for axis, unit in enumerate(torch.eye(free, dtype=torch.long)):
        raised = lower + unit  # h_k' = sqrt(k) h_(k-1)
        rows.append((raised[:, axis, None].double().sqrt() * coefficients[*raised.T]).flatten())
    return torch.nn.functional.pad(torch.stack(rows), (0, free))  # so that the SVD turns every axis
