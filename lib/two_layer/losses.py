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


# The correlation loss is the squared one with f left out of the residual.
PULLS: dict[str, Pull] = {
    "correlation": linear,
    "squared": linear,
    "absolute": torch.sign,
    "huber": torch.nn.functional.hardtanh,  # the residual, clipped to [-1, 1]
}
