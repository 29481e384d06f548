"""Where a link takes each value: all that a label says about z."""

import torch
from torch import Tensor

from lib._support.functions import TensorFunction

REACH = 9.0  # a standard Gaussian passes this once in 10**19 draws
_GRID = torch.linspace(-REACH, REACH, 18_000, dtype=torch.float64, device="cpu")


def thresholds(link: TensorFunction, count: int) -> Tensor:
    """About ``count`` levels over the link's values, whose every crossing the grid can see."""
    y = link(_GRID)
    # Off centre, so that an even link does not give each value twice.
    values = link(torch.linspace(-4.97, 5.03, count, dtype=torch.float64))
    values = torch.cat([values, torch.stack(y.aminmax())]).unique()
    # Halfway levels stay clear of the values that a flat stretch takes up to rounding.
    apart = values.diff() > 1e-9 * values[1:].abs()
    levels = (values[:-1] + values.diff() / 2)[apart]

    # At a peak or a trough, the link may pass the grid's extreme value unseen, by no more than it
    # changes over the cells on either side. A level in that margin has hidden crossings: drop it.
    sloped = y.diff().nonzero()[:, 0]  # the cells that are not flat
    slopes = y.diff()[sloped]
    turns = slopes[:-1].sign() != slopes[1:].sign()
    turns &= sloped.diff() <= 2  # a longer flat stretch between them hides nothing
    before, after, extreme = slopes[:-1][turns], slopes[1:][turns], y[sloped[1:][turns]]
    beyond = (levels[:, None] - extreme) * before.sign()
    levels = levels[~((beyond > 0) & (beyond < before.abs() + after.abs())).any(1)]
    if len(levels) == 0:
        raise ValueError("The link varies too little, or too narrowly, to place thresholds on it.")
    return levels


def crossings(link: TensorFunction, levels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each crossing: which level, at what z, and whether the link is on its way up."""
    below = link(_GRID) <= levels[:, None]
    level, cell = (below[:, 1:] != below[:, :-1]).nonzero().T
    left, right, leaving = _GRID[cell], _GRID[cell + 1], below[level, cell]
    for _ in range(45):  # halvings enough to bring a cell down to rounding error
        middle = (left + right) / 2
        same = (link(middle) <= levels[level]) == leaving
        left, right = torch.where(same, middle, left), torch.where(same, right, middle)
    return level, left, leaving
