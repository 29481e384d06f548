"""Features small enough to integrate by brute force, and the grid that does it."""

import numpy as np
import torch

from lib import features

SMALL_FEATURES = [
    features.quadratic(4),
    features.quadratic(3, weights="random", rotate=True, seed=1),
    features.hermite_sum(3, 3, weights="random", seed=2),
    features.hermite_sum(2, 4),
    features.parity_sum(5, 2, weights="random"),
    features.parity_sum(3, 3, rotate=True),
]


def gaussian_grid(d, points):
    """numpy's Gauss-Hermite rule on each of d axes."""
    nodes, weights = map(torch.tensor, np.polynomial.hermite_e.hermegauss(points))
    weights = weights / weights.sum()
    return torch.cartesian_prod(*[nodes] * d), torch.cartesian_prod(*[weights] * d).prod(1)
