"""Gradient descent as papers print it: from a given network, on the labels as they are."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from lib._support import checks, seeds
from lib._support.modes import own_modes, threads_for
from lib._support.progress import progress_bar
from lib.targets import Data
from lib.training.fit import Fit
from lib.training.samples import Chunks, Samples, as_samples, rebatched
from lib.two_layer.activations import Activation
from lib.two_layer.network import TwoLayerNetwork, copy_for

LAYERS = ("w", "a", "b")
_DIVERGED = 1e12  # times the first step's loss


@own_modes
def descend(
    network: TwoLayerNetwork,
    data: Data,
    *,
    learning_rate: float,
    steps: int,
    batch_size: int | None = None,
    samples: int | None = None,
    layers: Iterable[str] = LAYERS,
    look_ahead: float = 0.0,
    watch: Callable[[TwoLayerNetwork], Any] | None = None,
    records: int = 100,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[TwoLayerNetwork]:
    """Train a copy of ``network`` on half the mean squared error, with nothing rescaled.

    Args:
        network: Where to start. Its type is the run's, so ``network.float()`` is faster.
        data: A pair ``(x, y)``, or a target.
        learning_rate: The factor of the gradient. The network is a mean over its neurons, so each
            one's gradient is of order ``1 / width``.
        steps: How many steps to take. When the rows run out, they are shuffled and used again.
        batch_size: The rows in a step. The default is all of them.
        samples: How many rows there are. By default a target gives fresh ones for every step.
        layers: Which of ``"w"``, ``"a"`` and ``"b"`` move, such as ``"w"`` or ``"wb"``.
        look_ahead: Take each gradient where a step at this rate, on the same batch, would lead.
            This is the extragradient method. A negative rate looks uphill.
        watch: A function of the network, such as its test error, to record along the way.
        records: How many times to record after the start, at evenly spaced steps.
        seed: Sets a target's samples, and the order of the rows.

    Returns:
        A fit whose history holds ``step``, what was ``watched`` then, and the mean ``loss`` from
        each record to the next. There is no :class:`FitWarning`: a run may be meant to fail.

    >>> import lib
    >>> target, start = lib.SingleIndex(torch.tanh, d=8), TwoLayerNetwork(d=8, output_scale=1)
    >>> fit = descend(start, target, learning_rate=50, steps=200, batch_size=32)
    >>> lib.relative_error(fit.network, target) < 0.2
    True
    """
    steps, records = checks.count("steps", steps), checks.integer("records", records)
    rate = checks.number("learning_rate", learning_rate)
    ahead = checks.number("look_ahead", look_ahead, low=-math.inf)
    size = None if batch_size is None else checks.integer("batch_size", batch_size)
    layers = _layers(layers)
    source = as_samples(data, samples, lambda _: _fresh_rows(steps, size), seed=seed, device=device)
    network = copy_for(network, source)
    size, width = min(size or source.n, source.n), len(network.a)
    checks.memory(4 * width * (size + source.d), "One step", "Lower batch_size.", device)
    weights = {name: getattr(network, name).data for name in LAYERS}
    # The network computes in units of its own, in which the loss is smaller by this factor.
    units = float(network.label_scale) ** 2
    rate, ahead = rate * units / width, ahead * units / width

    def look() -> list[Tensor]:
        return [torch.as_tensor(watch(network)).detach().to("cpu", copy=True)] if watch else []

    times, watched, losses, total = [0], look(), [], weights["w"].new_zeros(())
    progress = progress_bar(steps, "Descent", "steps")
    with progress as bar, threads_for(size * width * source.d), torch.no_grad():
        for time, (x, y) in zip(range(1, steps + 1), _batches(network, source, size, steps)):
            total += step(weights, network.activation, x, y, rate, layers, ahead) / len(y)
            if time >= len(times) * steps // min(records, steps):
                losses.append(units * float(total) / (time - times[-1]) / 2)
                finite = all(part.isfinite().all() for part in weights.values())
                if not (finite and losses[-1] <= _DIVERGED * losses[0] < math.inf):
                    raise ValueError(
                        f"Descent diverged. Lower learning_rate (now {learning_rate:g})."
                    )
                bar.update(time - times[-1])
                times, watched, total = [*times, time], watched + look(), total.zero_()
    history = {"step": torch.tensor(times), "loss": torch.tensor(losses)}
    settings: dict[str, Any] = {"learning_rate": learning_rate, "steps": steps, "batch_size": size}
    settings |= {"layers": layers, "look_ahead": look_ahead}
    history |= {"watched": torch.stack(watched)} if watch else {}
    return Fit(network, source.n, history, settings | source.settings)


def step(
    weights: dict[str, Tensor],
    activation: Activation,
    x: Tensor,
    y: Tensor,
    rate: float,
    layers: Collection[str] = LAYERS,
    look_ahead: float = 0.0,
    at: dict[str, Tensor] | None = None,
) -> Tensor:
    """Move ``weights`` against the width times the gradient ``at`` a point, by default themselves.

    With the residual ``e = y - f(x)``, the descent directions are ``e * activation(z_j)`` for
    ``a_j``, ``e * a_j * slope(z_j)`` for ``b_j``, and that times x for ``w_j``. Returns the batch's
    summed squared error before the step.
    """
    if look_ahead:
        ahead = {name: part.clone() for name, part in weights.items()}
        error = step(ahead, activation, x, y, look_ahead, layers)
        step(weights, activation, x, y, rate, layers, at=ahead)
        return error
    w, a, b = ((at or weights)[name] for name in LAYERS)
    z = torch.addmm(b, x, w.T)
    hidden = activation(z)
    residual = torch.addmv(y, hidden, a, alpha=-1 / len(a))
    pull, size = activation.slope(z) * residual[:, None], rate / len(y)
    if "w" in layers:
        weights["w"].addcmul_(a[:, None], pull.T @ x, value=size)
    if "b" in layers:
        weights["b"].addcmul_(a, pull.sum(0), value=size)
    if "a" in layers:  # last, since the others read it
        weights["a"].add_(residual @ hidden, alpha=size)
    return residual @ residual


def passes(x: Tensor, y: Tensor, size: int, generator: torch.Generator) -> Iterator[Chunks]:
    """One pass over the rows after another, each in a new order."""
    while size >= len(y):
        yield iter([(x, y)])
    while True:
        order = torch.randperm(len(y), generator=generator).to(x.device)
        yield ((x[rows], y[rows]) for rows in order.split(size))


def _batches(network: TwoLayerNetwork, source: Samples, size: int, steps: int) -> Chunks:
    intercept = network.intercept.detach()
    chunks = ((x, y - intercept) for x, y in network.rows_of(source, 0, source.n))
    if steps * size <= source.n:  # one pass, which need not be held
        return rebatched(chunks, size)
    held = 2 * source.n * source.d * intercept.element_size() // 8
    checks.memory(held, f"Holding {source.n:,} samples", "Lower samples.", source.device)
    x, y = map(torch.cat, zip(*chunks))
    every = passes(x, y, size, seeds.stream(source.seed, "passes"))
    return (batch for one_pass in every for batch in one_pass)


def _fresh_rows(steps: int, size: int | None) -> int:
    if size is None:
        raise TypeError("For a target, give samples=, batch_size= or both.")
    return steps * size


def _layers(layers: Iterable[str]) -> tuple[str, ...]:
    names = tuple(layers if isinstance(layers, str) else checks.several("layers", layers))
    if not names or not set(names) <= set(LAYERS):
        raise ValueError(f"layers must be some of 'w', 'a' and 'b', got {layers!r}.")
    return names
