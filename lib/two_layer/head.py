"""Phase II by itself: ridge regression on the second layer."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from lib._support import checks
from lib._support.modes import own_modes
from lib.targets import Data
from lib.training.fit import Fit, finished
from lib.training.ridge import LeastSquares
from lib.training.samples import CHUNK_ROWS, as_samples
from lib.two_layer.network import TwoLayerNetwork, copy_for
from lib.two_layer.recipe import default_budget

_PENALTIES = [10 ** (power / 2) for power in range(-22, 3)]  # over the Gram matrix's trace


@own_modes
def fit_head(
    network: TwoLayerNetwork,
    data: Data,
    *,
    penalty: float | None = None,
    validation: float = 0.2,
    samples: int | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[TwoLayerNetwork]:
    """Fit the output weights and the intercept of a copy of ``network``. Its neurons stay put.

    ``penalty`` is a :class:`Recipe`'s. Without one, 25 are scored on a held-out share of the
    rows, ``validation``, and the best is then used on all of them. Give it rows that the first
    layer has not seen, if that layer may have memorised its own.

    Returns:
        A fit whose history holds each ``penalty`` tried, and its ``held_out`` error.

    >>> import lib
    >>> target = lib.SingleIndex(torch.tanh, d=8)
    >>> aimed = TwoLayerNetwork(d=8).replace(w=target.theta, b=torch.linspace(-3, 3, 128))
    >>> lib.relative_error(fit_head(aimed, target).network, target) < 1e-4
    True
    """
    share = checks.number("validation", validation, high=1)
    source = as_samples(data, samples, default_budget, seed=seed, device=device)
    network, history = copy_for(network, source).double(), {}
    width = len(network.a)
    checks.memory(6 * width * (width + CHUNK_ROWS), "This ridge", "Lower the width.", device)
    network.adopt_units(source)

    def problem(start: int, stop: int) -> LeastSquares:
        rows = network.rows_of(source, start, stop)
        return head_problem(network, ((x @ network.w.T, y) for x, y in rows))

    with torch.no_grad():
        if penalty is None:
            cut = min(source.n - 1, math.ceil(share * source.n))
            held, seen = problem(0, cut), problem(cut, source.n)
            tried = [factor * float(seen.gram.trace()) for factor in _PENALTIES]
            errors = [held.loss(seen.solve(each)) for each in tried]
            history = {"penalty": torch.tensor(tried), "held_out": torch.tensor(errors)}
            penalty = tried[errors.index(min(errors))]
        error = solve_head(network, problem(0, source.n), penalty)
    return finished(network, source, history, error, {"penalty": penalty}, "a larger penalty")


def head_problem(network: TwoLayerNetwork, chunks: Iterable[tuple[Tensor, Tensor]]) -> LeastSquares:
    """The regression on the neurons, from chunks of ``x @ w.T`` and of standardised labels."""

    def features(z: Tensor) -> Tensor:
        hidden = network.activation(z + network.b)
        return torch.nn.functional.pad(hidden, (0, 1), value=1.0)  # the 1 is for the intercept

    return LeastSquares.from_chunks((features(z), y) for z, y in chunks)


def solve_head(network: TwoLayerNetwork, problem: LeastSquares, penalty: float) -> float:
    """Write the solution into the network, and return its expected error."""
    solution = problem.solve(penalty)
    network.a.copy_(len(network.a) * solution[:-1])
    network.intercept.copy_(solution[-1])
    return problem.expected_loss(solution, penalty) / max(1.0, problem.energy)
