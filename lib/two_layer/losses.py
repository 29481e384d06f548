"""The losses of Phase I, each given by its pull: minus its derivative in the network's output.

A neuron's gradient is ``pull(y - f(x)) * slope(z)``. While the output f is small, that is the
gradient of a correlation with ``pull(y)``. So a pull that is not linear transforms the label.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Pull = Callable[[Tensor], Tensor]


def linear(residual: Tensor) -> Tensor:
    """The pull of ``residual**2 / 2``."""
    return residual


def clipped(residual: Tensor) -> Tensor:
    """The pull of Huber's loss, which is that square up to a residual of 1, and then a line."""
    return residual.clamp(-1, 1)


# The correlation loss is the squared one with f left out of the residual.
PULLS: dict[str, Pull] = {
    "correlation": linear,
    "squared": linear,
    "absolute": torch.sign,
    "huber": clipped,
}
