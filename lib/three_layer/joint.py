"""Appendix A of the hierarchical-polynomials paper: all parameters at once, by full-batch Adam."""

import math

import torch
from torch import Tensor

from lib._support import checks, seeds
from lib._support.modes import own_modes, threads_for
from lib.targets import Data
from lib.three_layer import monomials
from lib.three_layer.network import ThreeLayerNetwork
from lib.training.adam import minimise
from lib.training.fit import Fit, finished
from lib.training.samples import as_samples


class FastForward:
    """The network's output on fixed inputs, by two exact shortcuts that autograd can follow.

    With ``r_i = (s_i, v_i)`` and ``X = (1, x)``, the bottleneck ``sum_i u_i (r_i . X)**k`` is the
    symmetric tensor ``sum_i u_i r_i^k`` applied to k copies of X. So the sum over the neurons comes
    before they meet the data, and the products of ``k - 1`` entries of X are computed once, each
    counted as often as its factors can be ordered. The head is piecewise linear.
    """

    def __init__(self, x: Tensor, degree: int) -> None:
        self.degree, self.x = degree, monomials.with_one(x)
        index = monomials.factors(x.shape[1], degree - 1).to(x.device)
        orderings = math.factorial(degree - 1) / monomials.repeats(index).prod(1).to(x)
        self.products = (monomials.products(self.x, degree - 1) * orderings).T.contiguous()

    def __call__(self, network: ThreeLayerNetwork) -> Tensor:
        rows = torch.cat([network.s[:, None], network.v], dim=1)
        tensor = (rows.T * network.u) @ monomials.products(rows, self.degree - 1)
        z = ((tensor @ self.products) * self.x.T).sum(0)
        return z + piecewise_linear(z, network.a, network.b, network.c)


def piecewise_linear(z: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """``relu(z[:, None] * a + b) @ c``, from the sorted knots and two running sums."""
    falling = a.signbit()
    knots, order = (-b / a).detach().nan_to_num().sort()
    lines = torch.stack([c * a, c * b])
    # Far to the left the falling units are on. Each knot turns one unit on or off.
    changes = torch.where(falling, -lines, lines)[:, order]
    running = torch.cat([(lines * falling).sum(1, keepdim=True), changes], dim=1).cumsum(1)
    slope, intercept = running.gather(1, torch.searchsorted(knots, z.detach()).expand(2, -1))
    return slope * z + intercept


@own_modes
def fit_jointly(
    data: Data,
    degree: int,
    *,
    samples: int | None = None,
    width: int | None = None,
    head_width: int = 1000,
    steps: int = 2000,
    learning_rate: float = 0.3,
    head_rate: float = 1.0,
    knee: float | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[ThreeLayerNetwork]:
    """Train every parameter of the three-layer network together, with the activation ``z**degree``.

    The defaults are the paper's: ``width = d**2``, and ``d**degree`` samples from a target, which
    are held in memory. Each layer's rate is ``learning_rate`` times the size of its entries: 1 for
    s, ``1 / sqrt(d)`` for v, one over the width for u and c, and 0.03 for a and b. ``head_rate``
    multiplies c's. The history holds ``step`` and the training ``loss``.

    The paper's loss is the squared error, which a few large labels can dominate. With a ``knee``,
    prediction and label both pass through ``knee * asinh(. / knee)`` first. That is nearly the
    identity up to ``knee`` deviations from the mean label, and a logarithm beyond. For a link like
    ``z**3``, take ``knee=0.5, head_rate=10``. Noisy labels make that fit a biased one.
    """
    degree = checks.degree("degree", degree, least=2)
    head_rate = checks.number("head_rate", head_rate)
    knee = None if knee is None else checks.number("knee", knee, low=1e-6, high=1e6)

    def budget(d: int) -> int:
        _refuse_if_too_big(d, degree, d**degree, device)  # the likelier cause of an absurd budget
        return d**degree

    source = as_samples(data, samples, budget, seed=seed, device=device)
    d, width = source.d, checks.integer("width", source.d**2 if width is None else width)
    _refuse_if_too_big(d, degree, source.n + 2 * width, device)
    network = ThreeLayerNetwork(d, degree, width=width, head_width=head_width, seed=seed)
    generator = seeds.stream(seed, "joint training")
    with torch.no_grad():
        network.s.zero_()
        for parameter, scale in (
            (network.v, d**-0.5),
            (network.u, 1 / width),
            (network.a, 1),
            (network.b, 3),
        ):
            parameter.copy_(scale * seeds.normal(generator, *parameter.shape))
    exact = network.activation_coefficients  # the detour through float32 would round these
    network.to(source.device, torch.float32)
    x, y = source.all(torch.float32)
    forward = FastForward(x, degree)
    scales = {"v": d**-0.5, "s": 1, "u": 1 / width, "a": 0.03, "b": 0.03}
    scales["c"] = head_rate / head_width
    groups = [(network.get_parameter(name), scale) for name, scale in scales.items()]
    with threads_for(forward.products.numel() * d):
        history = minimise(lambda: _loss(forward(network), y, knee), groups, learning_rate, steps)
    error = _loss(forward(network), y, knee=None).item()
    network.double().adopt_units(source)
    network.activation_coefficients.copy_(exact)
    sizes = {"degree": degree, "width": width, "head_width": head_width, "steps": steps}
    training = {"learning_rate": learning_rate, "head_rate": head_rate, "knee": knee}
    retrain = fit_jointly if source.n < 1.5 * monomials.dimension(d, degree) else None
    return finished(network, source, history, error, sizes | training, "fewer steps", retrain)


def _loss(prediction: Tensor, y: Tensor, knee: float | None) -> Tensor:
    if knee is not None:
        prediction, y = knee * (prediction / knee).asinh(), knee * (y / knee).asinh()
    return (prediction - y).square().mean()


def _refuse_if_too_big(d: int, degree: int, rows: int, device: checks.Device) -> None:
    """Each sample and each neuron has a row of products, of which a step holds two or so."""
    floats = 2 * rows * (monomials.dimension(d, degree - 1) + 2 * d)
    checks.memory(floats, "Joint training", "Lower samples, d or degree.", device)
