"""Stage 1's ridge regression by conjugate gradients, for when D is in the thousands or more.

The closed form adds up a D by D matrix, at ``D**2`` operations a sample. A gradient costs only a
few times D, but plain descent needs thousands of them. The cure is that we know what the loss's
curvature tends to as n grows, since the inputs are Gaussian. Divided by that, the curvature is
within about ``sqrt(D / n)`` of the identity, and a few passes over the samples are enough.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from lib.three_layer.monomials import (
    Nested,
    as_table,
    hermite_coefficients,
    in_table,
    neuron_coefficients,
)
from lib.three_layer.network import ThreeLayerNetwork, WideNetwork
from lib.training.ridge import penalised_factor
from lib.training.samples import Chunks

_MOST_PASSES = 300


def expected_gram(network: ThreeLayerNetwork) -> Tensor:
    """``E[f_i f_j]`` for the inner neurons ``f_i(x) = activation(v_i . x + s_i)``.

    It is the sum over r of ``m_ir m_jr (v_i . v_j)**r / r!``, where ``m_ir`` is the mean of the
    activation's r-th derivative at neuron i.
    """
    sigma, v, s = network.activation, network.v, network.s
    halves, overlaps = v.square().sum(1) / 2, v @ v.T
    gram = torch.zeros_like(overlaps)
    for r in reversed(range(sigma.degree + 1)):  # Horner's rule
        mean = torch.zeros_like(s)
        for pairs in range((sigma.degree - r) // 2 + 1):  # Taylor's formula about s, averaged
            mean += sigma.derivative(r + 2 * pairs)(s) * halves**pairs / math.factorial(pairs)
        gram.mul_(overlaps).addr_(mean, mean / math.factorial(r))
    return gram


def fit_by_passes(
    network: ThreeLayerNetwork, chunks: Callable[[], Chunks], penalty: float
) -> tuple[Tensor, float]:
    """Fit u. Returns the bottleneck's coefficients on the monomials, and its loss.

    Each call of ``chunks`` is one pass over the same samples.
    """
    d, degree, wide = network.d, network.activation.degree, isinstance(network, WideNetwork)
    # A unit is a row of coefficients on the monomials. A wide network may take any basis.
    if wide:
        units = hermite_coefficients(d, degree).to(network.u.device)
    else:
        units = neuron_coefficients(network.v, network.s, network.activation)
    preconditioned, close_enough = _preconditioner(network, penalty)
    cells = in_table(d, degree).to(units.device)

    def correlations(u: Tensor | None) -> tuple[Tensor, float]:
        """Of each unit with the bottleneck at u, or with the labels; and their mean square."""
        table = None if u is None else as_table((u @ units).float(), d, degree)
        total, energy, rows = torch.zeros_like(cells, dtype=torch.float32), 0.0, 0
        for x, y in chunks():
            monomials = Nested(x, degree)
            values = y if table is None else monomials.times(table)
            monomials.add_sums(total, values)
            energy, rows = energy + float(values @ values), rows + len(y)
        return units @ total[cells].double() / rows, energy / rows

    cross, energy = correlations(None)
    u, residual = torch.zeros_like(cross), cross
    direction = preconditioned(residual)
    distance = float(residual @ direction)
    for _ in range(_MOST_PASSES):
        if distance < close_enough:
            network.u.copy_(u @ units if wide else u)
            return u @ units, max(0.0, energy - float(u @ (cross + residual + penalty * u)))
        if not math.isfinite(distance):
            break
        curved = correlations(direction)[0] + penalty * direction
        step = distance / float(direction @ curved)
        u, residual = u + step * direction, residual - step * curved
        downhill, previous = preconditioned(residual), distance
        distance = float(residual @ downhill)
        direction = downhill + distance / previous * direction
    raise ValueError(
        "Conjugate gradients did not converge. They need standard Gaussian inputs, and about 2D "
        "samples or more. Use the default recipe, which has lib.solvers.Ridge."
    )


def _preconditioner(
    network: ThreeLayerNetwork, penalty: float
) -> tuple[Callable[[Tensor], Tensor], float]:
    """Division by the expected curvature, and the squared distance from the fit at which to stop.

    The distance is for labels of variance 1. A wide network's passes are long, so it stops sooner.
    """
    if isinstance(network, WideNetwork):  # its units are orthonormal
        return lambda vector: vector, 1e-6
    factor = penalised_factor(expected_gram(network), penalty)

    def divided(vector: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(factor, vector[:, None], upper=False)
        return torch.linalg.solve_triangular(factor.T, half, upper=True)[:, 0]

    return divided, 1e-8
