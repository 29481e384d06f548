"""Both papers' Algorithm 1 in plain autograd, line for line. Start reading here.

Nothing in this file is quick, checks its input, or uses the rest of lib. The names are the papers'
symbols. The tests hold the fast trainers against it, to rounding error.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Generator, Tensor
from torch.nn.functional import normalize

Function = Callable[[Tensor], Tensor]
Rows = tuple[Tensor, Tensor]


# Lee, Oko, Suzuki and Wu: two layers, and each batch used twice.


def two_layers(x: Tensor, w: Tensor, a: Tensor, b: Tensor, sigma: Function) -> Tensor:
    """Equation (3.1): ``f(x) = (1 / N) sum_j a_j sigma(w_j . x + b_j)``."""
    return (a * sigma(x @ w.T + b)).mean(1)


def batch_reuse(
    batches: Iterator[Rows],
    fresh: Rows,
    sigma: Function,
    *,
    N: int,
    eta: Sequence[float],
    xi: Sequence[float],
    r_a: float,
    C_b: float,
    penalty: float,
    generator: Generator,
) -> Function:
    """Algorithm 1 of the batch-reuse paper. Returns the prediction function.

    Phase I draws from ``batches``, and Phase II fits ``fresh``.
    ``penalty`` is the paper's lambda.
    """
    x, y = fresh
    # Initialise w_j uniformly on the sphere, and a_j uniformly on +-r_a.
    w = normalize(torch.randn(N, x.shape[1], generator=generator).to(x), dim=1)
    a = r_a * torch.randn(N, generator=generator).sign().to(x)
    w = phase_one(batches, w, a, sigma, eta, xi)
    # Initialise b_j uniformly on [-C_b, C_b].
    b = C_b * (2 * torch.rand(N, generator=generator).to(x) - 1)
    a = phase_two(x, y, w, b, sigma, penalty)
    return lambda x: two_layers(x, w, a, b, sigma)


def phase_one(
    batches: Iterator[Rows],
    w: Tensor,
    a: Tensor,
    sigma: Function,
    eta: Sequence[float],
    xi: Sequence[float],
) -> Tensor:
    """Normalised SGD. ``eta`` has one rate a step, and ``xi`` one number a pair.

    A batch's squared errors are summed; the paper's batches hold one sample. The paper
    interpolates and normalises before an even step, and this does so after an odd one.
    That is the same sequence, and leaves the last w normalised too.
    """
    for t in range(len(eta)):
        if t % 2 == 0:
            x, y = next(batches)  # draw a sample, which the odd step will use again
            start = w
        # The gradient step: w <- w - eta * (spherical gradient of the squared error).
        w = w.detach().requires_grad_()
        loss = ((two_layers(x, w, a, torch.zeros_like(a), sigma) - y) ** 2).sum()
        (gradient,) = torch.autograd.grad(loss, w)
        # As in the proof, both steps project at the start of their pair.
        spherical = gradient - (gradient * start).sum(1, keepdim=True) * start
        w = w.detach() - eta[t] * spherical
        if t % 2 == 1:
            w = w - xi[t // 2] * (w - start)  # interpolate
            w = w / w.norm(dim=1, keepdim=True)  # normalise
    return w


def phase_two(
    x: Tensor, y: Tensor, w: Tensor, b: Tensor, sigma: Function, penalty: float
) -> Tensor:
    """The a that minimises ``mean((f(x) - y)**2) + penalty * |a|**2``."""
    features = sigma(x @ w.T + b) / len(w)  # f(x) = features @ a
    curvature = features.T @ features / len(y) + penalty * torch.eye(len(w)).to(x)
    return torch.linalg.solve(curvature, features.T @ y / len(y))


# Wang, Nichani and Lee: three layers, trained one layer at a time.


class Theta(NamedTuple):
    """The three-layer network's parameters."""

    a: Tensor
    b: Tensor
    c: Tensor
    u: Tensor
    s: Tensor
    V: Tensor


def three_layers(x: Tensor, theta: Theta, sigma: Function) -> Tensor:
    """Equation (1): ``h = g + c . relu(a g + b)``, with ``g = u . sigma(V x + s)``."""
    g = sigma(x @ theta.V.T + theta.s) @ theta.u
    return g + torch.relu(g[:, None] * theta.a + theta.b) @ theta.c


def three_layers_start(d: int, m1: int, m2: int, generator: Generator) -> Theta:
    """The initialisation. b is Student's t of 10 degrees of freedom (Remark 1)."""

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    return Theta(
        a=normal(m2).sign(),
        b=normal(m2) / normal(m2, 10).square().mean(1).sqrt(),
        c=torch.zeros(m2, dtype=torch.float64),
        u=torch.zeros(m1, dtype=torch.float64),
        s=normal(m1) / 2**0.5,
        V=normalize(normal(m1, d), dim=1) / 2**0.5,
    )


def layerwise(
    D1: Rows,
    D2: Rows,
    theta: Theta,
    sigma: Function,
    *,
    eta: tuple[float, float],
    xi: tuple[float, float],
    T: tuple[int, int],
) -> Theta:
    """Algorithm 1 of the three-layer paper. Each pair gives stage 1, then stage 2."""

    def loss(theta: Theta, D: Rows) -> Tensor:  # the empirical square loss
        x, y = D
        return ((three_layers(x, theta, sigma) - y) ** 2).mean()

    for _ in range(T[0]):  # stage 1: u <- u - eta_1 * (gradient on D1 + xi_1 * u)
        u = theta.u.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(loss(theta._replace(u=u), D1), u)
        theta = theta._replace(u=theta.u - eta[0] * (gradient + xi[0] * theta.u))
    for _ in range(T[1]):  # stage 2: c <- c - eta_2 * (gradient on D2 + xi_2 * c)
        c = theta.c.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(loss(theta._replace(c=c), D2), c)
        theta = theta._replace(c=theta.c - eta[1] * (gradient + xi[1] * theta.c))
    return theta
