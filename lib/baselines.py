"""Other learners, to set beside the two papers' algorithms."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lib._support import checks, seeds
from lib._support.arrays import as_tensor
from lib._support.functions import Link, as_function
from lib._support.modes import evaluating, own_modes, threads_for
from lib.targets import Data
from lib.training.adam import minimise
from lib.training.fit import Fit, finished
from lib.training.regressor import Regressor, in_pieces
from lib.training.samples import Samples, as_samples
from lib.training.saving import State, described, read_notes

__all__ = ["KernelRidge", "Wrapped", "fit_adam", "fit_kernel", "fit_mlp", "spectral_direction"]

_CHECKPOINTS = 40
_ADAM_SAMPLES, _ADAM_BATCH = 10_000, 256


class KernelRidge(Regressor):
    """``f(x) = sum_i weights_i * exp(sharpness * x . x_i / d)``. It holds every degree."""

    points: Tensor
    weights: Tensor
    sharpness: Tensor

    def __init__(self, points: Tensor, weights: Tensor, sharpness: float) -> None:
        super().__init__(points.shape[1])
        self.register_buffer("points", points)
        self.register_buffer("weights", weights)
        self.register_buffer("sharpness", points.new_tensor(sharpness))

    @classmethod
    def from_state_dict(cls, state: State) -> "KernelRidge":
        """Rebuild a saved network."""
        cls._require(state, "points", "weights", "sharpness")
        points = torch.zeros(state["points"].shape, dtype=torch.float64)
        return cls(points, points.new_zeros(len(points)), 0.0)._filled(state)

    def standardized(self, x: Tensor) -> Tensor:
        def total(rows: Tensor) -> Tensor:
            return _kernel(rows, self.points, self.sharpness) @ self.weights

        return in_pieces(total, x, len(self.points))


def _kernel(x: Tensor, points: Tensor, sharpness: Tensor | float) -> Tensor:
    return ((x * (sharpness / x.shape[1])) @ points.T).exp_()


@own_modes
def fit_kernel(
    data: Data,
    *,
    samples: int | None = None,
    sharpness: Sequence[float] = (0.25, 1.0),
    ridge: Sequence[float] = (1e-3, 1e-2, 1e-1, 1.0, 10.0),
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[KernelRidge]:
    """Kernel ridge regression, tuned over every ``sharpness`` and ``ridge`` on a tenth of the rows.

    The best pair is then fitted on all rows (4,000 by default from a target). ``ridge`` is added
    to the kernel matrix's diagonal, so it is n times a penalty. The history lists ``sharpness``,
    ``ridge`` and ``validation``.
    """
    sharpness = [checks.number("sharpness", s) for s in checks.several("sharpness", sharpness)]
    ridge = [checks.number("ridge", r) for r in checks.several("ridge", ridge)]
    pairs = [(s, r) for s in sharpness for r in ridge]
    source = as_samples(data, samples, lambda d: 4000, seed=seed, device=device)
    matrices = 3 * source.n**2  # the kernel, its factor, and the solver's copy of that
    checks.memory(matrices, f"A kernel on {source.n:,} rows", "Lower samples.", device)
    x, y = source.all(torch.float64)

    def solved(rows: int, sharp: float, diagonal: float) -> KernelRidge:
        matrix = _kernel(x[:rows], x[:rows], sharp)
        matrix.diagonal().add_(diagonal)
        factor, failed = torch.linalg.cholesky_ex(matrix)
        if failed or not factor.diagonal().isfinite().all():
            raise ValueError("The kernel matrix is singular. Raise ridge or lower sharpness.")
        return KernelRidge(x[:rows], torch.cholesky_solve(y[:rows, None], factor)[:, 0], sharp)

    split = source.n * 9 // 10
    errors = [
        (solved(split, *pair).standardized(x[split:]) - y[split:]).square().mean() for pair in pairs
    ]
    validation = torch.stack(errors).cpu()
    network = solved(source.n, *pairs[int(validation.argmin())])
    network.adopt_units(source)
    history = dict(zip(("sharpness", "ridge"), torch.tensor(pairs).T), validation=validation)
    error = _against_a_constant(float(validation.min()), y[split:])
    settings = {"sharpness": sharpness, "ridge": ridge}
    return finished(network, source, history, error, settings, "a larger ridge")


def _against_a_constant(error: float, labels: Tensor) -> float:
    return error / max(1.0, float(labels.square().mean()))


class Wrapped(Regressor):
    """Any torch ``module`` from ``(n, d)`` to ``(n,)`` or ``(n, 1)``, in the labels' units."""

    def __init__(self, module: torch.nn.Module, d: int) -> None:
        super().__init__(d)
        self.module = module

    @classmethod
    def from_state_dict(
        cls, state: State, *, module: torch.nn.Module | None = None, d: int | None = None
    ) -> "Wrapped":
        """Rebuild a saved network. A ``module`` of your own must be given again, with its ``d``."""
        cls._require(state, "label_mean", "label_scale")
        shapes = [value.shape for key, value in state.items() if key.endswith(".weight")]
        if module is None and shapes and all(len(shape) == 2 for shape in shapes):
            widths = [shapes[0][1], *(shape[0] for shape in shapes)]
            perceptron = cls(_perceptron(widths, seed=0), widths[0])
            if read_notes(state).get("code") == perceptron._foreign_code():
                module, d = perceptron.module, perceptron.d
        if module is None or d is None:
            raise ValueError("This state does not say what its module is. Pass module= and d=.")
        network = cls(copy.deepcopy(module), checks.integer("d", d)).double().eval()._filled(state)
        try:
            network(torch.zeros(2, d))
        except RuntimeError as error:
            raise ValueError(f"This module does not take inputs of d={d}: {error}") from error
        return network

    def _foreign_code(self) -> str:
        return f"a module of {described(self.module)}"

    def standardized(self, x: Tensor) -> Tensor:
        def output(rows: Tensor) -> Tensor:
            values = self.module(rows)
            if values.shape not in ((len(rows),), (len(rows), 1)):
                raise ValueError(f"module must give one number a row, got {tuple(values.shape)}.")
            return values.reshape(len(rows))

        # In training a batch must stay whole, for the sake of its statistics.
        return output(x) if self.module.training else in_pieces(output, x, _units(self.module))


def _units(module: torch.nn.Module) -> int:
    """About how many numbers the module computes for one row."""
    return 1 + sum(len(parameter) for parameter in _sized(module) if parameter.ndim)


def _sized(module: torch.nn.Module) -> list[Tensor]:
    """The parameters, without those of lazy layers that have not yet seen an input."""
    return [p for p in module.parameters() if not torch.nn.parameter.is_lazy(p)]


@own_modes
def fit_adam(
    module: torch.nn.Module,
    data: Data,
    *,
    samples: int | None = None,
    steps: int = 4000,
    batch_size: int = _ADAM_BATCH,
    learning_rate: float = 0.003,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[Wrapped]:
    """Train a copy of ``module`` by Adam on the squared loss, with early stopping.

    A tenth of the rows (10,000 in all by default from a target) is held out, and the checkpoint
    that does best on it is kept, in evaluation mode. The history holds ``step``, ``loss`` and
    ``validation``.
    """
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"module must be a torch.nn.Module, got {type(module).__name__}.")
    source = as_samples(data, samples, lambda d: _ADAM_SAMPLES, seed=seed, device=device)
    run = _adam(module, source, steps, batch_size, learning_rate)
    settings: dict[str, Any] = {"module": copy.deepcopy(module), "steps": steps}
    settings |= {"batch_size": batch_size, "learning_rate": learning_rate}
    return finished(run.network, source, run.history, run.error, settings)


class _Run(NamedTuple):
    network: Wrapped
    history: dict[str, Tensor]
    error: float


def _adam(module: torch.nn.Module, source: Samples, steps: int, size: int, rate: float) -> _Run:
    size, steps = checks.integer("batch_size", size), checks.count("steps", steps)
    weights = sum(parameter.numel() for parameter in _sized(module))
    _refuse_if_too_big(weights, size * (source.d + _units(module)), source)
    x, y = source.all(torch.float32)
    network = Wrapped(_ready(copy.deepcopy(module), source).to(x), source.d).train()
    split, generator = source.n * 9 // 10, seeds.stream(source.seed, "minibatches")
    validation: list[float] = []
    best: dict[str, Tensor] = {}

    def loss(rows: Tensor | slice) -> Tensor:
        return (network.standardized(x[rows]) - y[rows]).square().mean()

    def minibatch_loss() -> Tensor:
        return loss(torch.randint(split, (size,), generator=generator).to(x.device))

    def checkpoint(step: int) -> None:
        if (steps - 1 - step) % math.ceil(steps / _CHECKPOINTS) == 0:
            with torch.no_grad(), evaluating(network):
                validation.append(float(loss(slice(split, None))))
            if validation[-1] == min(validation):
                best.update(copy.deepcopy(network.state_dict()))

    groups = [(parameter, 1.0) for parameter in network.parameters()]
    with seeds.lent_to_torch(source.seed, x.device), threads_for(size * weights):
        history = minimise(minibatch_loss, groups, rate, steps, checkpoint)
    network.load_state_dict(best)
    network.double().eval().adopt_units(source)
    error = _against_a_constant(min(validation), y[split:])
    return _Run(network, {**history, "validation": torch.tensor(validation)}, error)


def _ready(module: torch.nn.Module, source: Samples) -> torch.nn.Module:
    """A trained network answers in the labels' own units, and Adam works in standard ones."""
    if isinstance(module, Regressor) and (module.label_mean, module.label_scale) != (0, 1):
        if module.columns and source.columns not in (None, module.columns):
            raise ValueError(f"Give x the network's columns, in its order: {module.columns}.")
        module.label_mean.sub_(source.units[0]).div_(source.units[1])
        module.label_scale.div_(source.units[1])
    return module


def _refuse_if_too_big(weights: int, batch_values: int, source: Samples) -> None:
    # In float32: weights, gradients, two moments and a checkpoint, and a batch's forward and back.
    job = f"Adam on {weights:,} weights"
    checks.memory(4 * weights + batch_values, job, "Lower the widths or batch_size.", source.device)


@own_modes
def fit_mlp(
    data: Data,
    hidden: Sequence[int] = (512,),
    *,
    samples: int | None = None,
    steps: int = 4000,
    learning_rates: Sequence[float] = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1),
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[Wrapped]:
    """A ReLU network with these ``hidden`` widths, by :func:`fit_adam` at the best of the rates.

    One hidden width makes a two-layer network, and two make a three-layer one. The settings keep
    only the rate that won.
    """
    hidden = [checks.integer("hidden", width) for width in checks.several("hidden", hidden, 0)]
    rates = [
        checks.number("learning_rates", r) for r in checks.several("learning_rates", learning_rates)
    ]
    source = as_samples(data, samples, lambda d: _ADAM_SAMPLES, seed=seed, device=device)
    widths = [source.d, *hidden, 1]
    _refuse_if_too_big(sum(m * n for m, n in zip(widths, widths[1:])), 0, source)
    module = _perceptron(widths, seed)
    runs = {rate: _adam(module, source, steps, _ADAM_BATCH, rate) for rate in rates}
    rate, run = min(runs.items(), key=lambda entry: entry[1].error)
    settings = {"hidden": hidden, "steps": steps, "learning_rates": [rate]}
    return finished(run.network, source, run.history, run.error, settings)


def _perceptron(widths: Sequence[int], seed: int) -> torch.nn.Sequential:
    generator, layers = seeds.stream(seed, "perceptron"), []
    for inputs, outputs in zip(widths, widths[1:]):
        layer = torch.nn.utils.skip_init(torch.nn.Linear, inputs, outputs, dtype=torch.float32)
        for parameter in layer.parameters():
            torch.nn.init.uniform_(parameter, -(inputs**-0.5), inputs**-0.5, generator=generator)
        layers += [layer, torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


@own_modes
def spectral_direction(
    data: Data,
    transform: Link,
    *,
    samples: int | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Tensor:
    """The top eigenvector of ``mean(transform(y) * x x^T)``: a statistical-query estimate of theta.

    ``transform`` receives the labels in their own units. A target gives ``10 d`` samples by
    default. The sign of the result is arbitrary.

    >>> import lib
    >>> target = lib.SingleIndex(lambda z: z**2, d=64)
    >>> found = spectral_direction(target, lambda y: 1 - 1 / (y + 0.3))
    >>> float(lib.overlap(found, target).abs()) > 0.9
    True
    """
    function = as_function(transform, "transform")
    source = as_samples(data, samples, lambda d: 10 * d, seed=seed, device=device)
    checks.memory(4 * source.d**2, f"A spectral estimate in d={source.d}", "Lower d.", device)
    matrix = torch.zeros(source.d, source.d, dtype=torch.float64, device=source.device)
    for x, y in source.read(0, source.n):
        x = x.to(matrix)
        matrix.addmm_(x.T * as_tensor("transform(y)", function(y)).to(matrix), x)
    return torch.linalg.eigh(matrix).eigenvectors[:, -1]
