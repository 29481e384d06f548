"""The run of ``fit_two_layer`` on a single index, without ever holding a vector of length d.

Gaussian inputs look the same from every direction, so only the angles among theta and the N
neurons matter, and these N + 1 vectors fit in N + 1 coordinates. Theta is the first axis.

1. The next M samples have standard Gaussian parts in those coordinates. Their other parts span
   at most M more dimensions, in which they can be written as a random triangle.
2. So the trainer's own step can run in N + 1 + M coordinates. Only its step sizes know of d.
3. A rotation then takes the neurons back to N + 1 coordinates.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from lib._support import checks, seeds
from lib._support.alerts import FitWarning
from lib._support.functions import Link, as_function
from lib._support.modes import own_modes, threads_for
from lib._support.progress import progress_bar
from lib.metrics import overlap, relative_error
from lib.targets import SingleIndex, Target
from lib.training.samples import CHUNK_ROWS, Samples, as_samples
from lib.two_layer.network import TwoLayerNetwork
from lib.two_layer.phases import PhaseOne, phase_two, rows_per_step, untrained
from lib.two_layer.recipe import Plan, Recipe, default_budget
from lib.two_layer.training import fit_two_layer

# A block is the samples between two rotations. Both numbers are part of what a seed means.
_BLOCK_ROWS, _BLOCKS_DRAWN = 128, 8
# Neurons can merge. This, for each of them, outweighs the rounding in their Gram matrix.
_JITTER = 2e-15


@dataclass(frozen=True, repr=False)
class NetworkRun:
    """A run's test ``error``, each neuron's final ``overlap``, and its complete ``recipe``."""

    error: float
    overlap: Tensor
    samples: int
    recipe: Recipe

    def __repr__(self) -> str:
        scores = f"error {self.error:.3g}, best overlap {self.overlap.abs().max():.3f}"
        return f"NetworkRun({self.samples:,} samples, {scores})"


@own_modes
def simulate_network(
    link: Link,
    d: int,
    samples: int | None = None,
    *,
    recipe: Recipe | None = None,
    noise: float = 0.0,
    test_samples: int = 50_000,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> NetworkRun:
    """Train and score a two-layer network on ``SingleIndex(link, d, noise=noise)``, at any d.

    The result has exactly the distribution that :func:`fit_two_layer` and :func:`relative_error`
    give, with one exception. If the recipe holds out nothing, the trainer's Phase II sees the
    inputs of Phase I again, and here it sees new inputs with the same labels. That leaves out
    what the first layer has memorised, and makes the default recipe's error about a tenth too low.

    The cost of a sample depends on the width and the batch size, and not on d. Where d is too
    small for that to save anything, the trainer itself runs.

    Args:
        samples: The budget for both phases, with the trainer's default.
        recipe: A :class:`Recipe`, with any activation, rule and loss.
        test_samples: How many test points score the network.
        seed: Sets the start, the samples, the biases, and activations that are random.
        device: ``"cpu"`` or ``"cuda"``. A GPU pays off from batches of several hundred.

    >>> from lib import hermite
    >>> run = simulate_network(hermite.basis(3), d=1024, samples=100 * 1024, width=32)
    >>> run.error < 0.2, run.overlap.shape
    (True, torch.Size([32]))
    """
    recipe, d = Recipe.given(recipe, **changes), checks.integer("d", d, least=2, most=10**12)
    samples = default_budget(d) if samples is None else checks.budget(samples, least=4)
    plan = recipe.plan(d, checks.count("samples", samples))
    test_samples = checks.count("test_samples", test_samples)
    held, block = _vectors_held(recipe), _block_rows(plan)
    if d <= 1 + held + block:
        target = SingleIndex(link, d, noise=noise, seed=seed)
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # the error will tell
            fit = fit_two_layer(target, recipe=recipe, samples=samples, seed=seed, device=device)
        network = fit.network
    else:
        floats = 3 * _BLOCKS_DRAWN * (held + block) ** 2 + 6 * recipe.width * CHUNK_ROWS
        checks.memory(floats, "This simulation", "Lower width or batch_size.", device)
        target = SingleIndex(link, recipe.width + 1, noise=noise)
        target.theta = torch.eye(target.d, dtype=torch.float64)[0]
        with torch.no_grad(), threads_for(block * held * (held + block)):
            network = _trained(target, d, plan, seed, device)
    with threads_for(0):
        error = relative_error(network, target, samples=test_samples, seed=seed)
    return NetworkRun(error, overlap(network, target).cpu(), plan.budget, plan.recipe)


def _vectors_held(recipe: Recipe) -> int:
    return recipe.width * (2 if recipe.average else 1)


def _block_rows(plan: Plan) -> int:
    rows = rows_per_step(plan)
    return rows * max(1, _BLOCK_ROWS // rows)


def _trained(
    target: SingleIndex, d: int, plan: Plan, seed: int, device: checks.Device
) -> TwoLayerNetwork:
    """The network that a run in dimension d ends with, in the target's N + 1 coordinates."""
    recipe, link = plan.recipe, as_function(target.link)
    # The labels need only the coordinate along theta, so they come from a target with d = 1.
    along = Target(lambda u: link(u[:, 0]), 1, noise=target.noise)
    source = as_samples(along, plan.budget, default_budget, seed=seed, device=device)
    network = untrained(target.d, recipe, source)
    draws = _Draws(seeds.numpy_stream(seed, "simulation"), source.device, recipe.dtype)
    network.w.copy_(_phase_one(PhaseOne(network, source, plan, d), source, draws))
    rows = source.chunks(plan.first if recipe.held_out else 0, source.n, recipe.dtype)
    inputs = ((torch.cat([u, draws.normal(len(u), recipe.width)], 1), y) for u, y in rows)
    phase_two(network, inputs, recipe, seed)
    return network


@dataclass(frozen=True)
class _Draws:
    """Random bits come from the CPU, so that a seed means the same on every device."""

    generator: np.random.Generator
    device: torch.device
    dtype: torch.dtype

    def normal(self, *shape: int) -> Tensor:
        """Gaussians by inverting their distribution, which is quicker than ``torch.randn``."""
        size = math.prod(shape)
        bits = self.generator.bit_generator.random_raw((size + 1) // 2).view(np.int32)[:size]
        uniform = torch.from_numpy(bits).to(self.device).to(self.dtype)
        # Scaled to just inside (-1, 1), at whose ends erfinv is infinite.
        return uniform.mul_((1 - 2**-24) / 2**31).erfinv_().mul_(math.sqrt(2)).view(shape)

    def triangles(self, count: int, rows: int, d: int) -> Tensor:
        """Sets of Gaussian vectors of length d, each in the basis that Gram-Schmidt makes of it.

        A vector has Gaussian coordinates along the axes that those before it gave, and then the
        length that remains, along a new one. This is Bartlett's decomposition.
        """
        squares = self.normal((count + 1) // 2, rows, rows)
        triangles = torch.cat([squares, squares.mT])[:count].tril_()  # a square makes two
        lengths = np.sqrt(self.generator.chisquare(d - np.arange(rows), (count, rows)))
        triangles.diagonal(dim1=1, dim2=2).copy_(torch.from_numpy(lengths))
        return triangles


def _phase_one(phase: PhaseOne, source: Samples, draws: _Draws) -> Tensor:
    """The first layer at the end of Phase I, in N + 1 coordinates."""
    plan, width = phase.plan, phase.plan.recipe.width
    known, block = 1 + _vectors_held(plan.recipe), _block_rows(plan)
    vectors = torch.zeros(known - 1, known + block, dtype=draws.dtype, device=draws.device)
    w, iterates = vectors[:width], vectors[width:]  # a sum of iterates must turn with the neurons
    start = torch.cat([draws.normal(width, 1), draws.triangles(1, width, phase.d - 1)[0]], 1)
    w[:, : 1 + width] = normalize(start, dim=1)

    with progress_bar(plan.first, "Phase I", "samples") as bar, torch.inference_mode():
        for u, y in source.batches(plan.first, _BLOCKS_DRAWN * block, draws.dtype):
            outside = draws.triangles(math.ceil(len(y) / block), block, phase.d - known)
            x = torch.cat([u, draws.normal(len(y), known - 1), outside.flatten(0, 1)[: len(y)]], 1)
            for start_row in range(0, len(y), phase.rows):
                rows = slice(start_row, start_row + phase.rows)
                phase.step(w, iterates, x[rows], y[rows])
                if phase.seen % block == 0 or phase.seen == plan.first:
                    _turn_back(vectors, known)
            phase.check(w)
            bar.update(len(y))
    return w[:, : 1 + width]


def _turn_back(vectors: Tensor, known: int) -> None:
    """Rotate the vectors about theta, in place, so that row i needs only i + 2 coordinates."""
    across = vectors[:, 1:].double()
    gram = across @ across.T
    gram.diagonal().mul_(1 + _JITTER * len(gram)).add_(_JITTER)
    vectors[:, 1:known] = torch.linalg.cholesky_ex(gram).L  # its rows have the same inner products
    vectors[:, known:] = 0
