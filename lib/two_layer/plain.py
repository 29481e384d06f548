"""Plain training: a ReLU network, all parameters at once, no schedule and no normalisation."""

import torch

from lib._support import checks, seeds
from lib._support.modes import own_modes, threads_for
from lib._support.progress import progress_bar
from lib.targets import Data
from lib.training.fit import Fit, finished
from lib.training.samples import as_samples
from lib.two_layer.descent import passes, step
from lib.two_layer.network import MEMORISED_PER_DIMENSION, TwoLayerNetwork


@own_modes
def fit_plain(
    data: Data,
    *,
    samples: int | None = None,
    epochs: int = 1024,
    batch_size: int | None = None,
    learning_rate: float = 0.25,
    width: int = 64,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[TwoLayerNetwork]:
    """Gradient descent on half the mean squared error, with the gradients times the width.

    Without ``batch_size`` each epoch is one full-batch step. With it, each epoch is a pass of
    SGD in a new order, so ``epochs=1`` is online SGD. The samples (``128 d`` by default for a
    target) are held in memory. The history holds ``epoch`` and the mean ``loss`` of each.
    :func:`descend` takes the same steps from a network of your own, on the raw labels.
    """
    epochs, width = checks.count("epochs", epochs), checks.integer("width", width)
    rate = checks.number("learning_rate", learning_rate)
    source = as_samples(data, samples, lambda d: 128 * d, seed=seed, device=device)
    size = source.n if batch_size is None else checks.integer("batch_size", batch_size)
    hidden, remedy = width * min(size, source.n), "Lower batch_size or width."
    checks.memory(2 * hidden + 4 * width * source.d, "One step", remedy, device)
    x, y = source.all(torch.float32)
    network = TwoLayerNetwork(source.d, width, activation=torch.relu, output_scale=1, seed=seed)
    network.adopt_units(source)
    generator = seeds.stream(seed, "plain training")
    w, a = network.w.detach().float(), network.a.detach().float()
    b = seeds.normal(generator, width).to(w)
    weights, losses = {"w": w, "a": a, "b": b}, []
    progress = progress_bar(epochs, "Plain training", "epochs")
    with progress as bar, threads_for(hidden * source.d), torch.no_grad():
        for _, batches in zip(range(epochs), passes(x, y, size, generator)):
            total = sum(step(weights, network.activation, *batch, rate) for batch in batches)
            losses.append(float(total) / source.n)
            if not (losses[-1] < 1e6 and w.isfinite().all()):
                raise ValueError(f"Training diverged. Lower learning_rate (now {rate:g}).")
            bar.update()
        for parameter, value in ((network.w, w), (network.a, a), (network.b, b)):
            parameter.copy_(value)
    history = {"epoch": torch.arange(epochs), "loss": torch.tensor(losses)}
    settings = {"epochs": epochs, "batch_size": size, "learning_rate": rate, "width": width}
    retrain = fit_plain if source.n < MEMORISED_PER_DIMENSION * source.d else None
    return finished(network, source, history, losses[-1], settings, "fewer epochs", retrain)
