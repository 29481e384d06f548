"""What every trained network shares: checked inputs, and answers in the labels' units."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from lib._support.arrays import in_column_order, named
from lib._support.modes import transforming
from lib.training.samples import Chunks, Samples
from lib.training.saving import Saveable

# How many hidden values are computed at a time. On a CPU they should fit in its cache.
_CPU_PIECE_FLOATS, _GPU_PIECE_FLOATS = 2**17, 2**26
_LEAST_PIECE_ROWS = 32
# Past this many hidden values, autograd recomputes them when asked, and does not keep them.
_MOST_KEPT_FLOATS = 2**23


class Regressor(Saveable):
    """A network from ``(n, d)`` to ``(n,)`` that answers in the units of its training labels.

    Subclasses compute :meth:`standardized`; the labels' mean and scale are saved with them.
    """

    label_mean: Tensor
    label_scale: Tensor

    def __init__(self, d: int) -> None:
        super().__init__()
        self.d = d
        self.register_buffer("label_mean", torch.zeros((), dtype=torch.float64))
        self.register_buffer("label_scale", torch.ones((), dtype=torch.float64))

    def adopt_units(self, samples: Samples) -> None:
        """Take the samples' device and units, and their column names if it has none."""
        self.to(samples.device)
        self.label_mean.fill_(samples.units[0])
        self.label_scale.fill_(samples.units[1])
        self.columns = self.columns or samples.columns

    def rows_of(self, samples: Samples, start: int, stop: int) -> Chunks:
        """These samples in this network's own units, type and order of columns."""
        mean, scale = float(self.label_mean), float(self.label_scale)
        for x, y in samples.read(start, stop):
            x = in_column_order(named(x, samples.columns), self.columns)
            yield x.to(self.label_mean), ((y - mean) / scale).to(self.label_mean)

    def standardized(self, x: Tensor) -> Tensor:
        """The prediction of ``(y - label_mean) / label_scale``."""
        raise NotImplementedError

    def forward(self, x: Any) -> Tensor:
        x = self._inputs(x, self.d, self.label_mean)
        return self.label_mean + self.label_scale * self.standardized(x)


def in_pieces(function: Callable[[Tensor], Tensor], x: Tensor, width: int) -> Tensor:
    """``function(x)``, for a function that holds ``width`` numbers a row, in bounded memory."""
    rows = _LEAST_PIECE_ROWS + (_GPU_PIECE_FLOATS if x.is_cuda else _CPU_PIECE_FLOATS) // width
    if len(x) * width <= _MOST_KEPT_FLOATS or not torch.is_grad_enabled() or transforming():
        return torch.cat([function(piece) for piece in x.split(rows)])
    # Blocks over 32 MB go back to the system. Smaller ones can stay, pinned by autograd's records.
    blocks = x.split(max(rows, 1 + 4 * _MOST_KEPT_FLOATS // (width * x.element_size())))
    return torch.cat([checkpoint(function, block, use_reentrant=False) for block in blocks])
