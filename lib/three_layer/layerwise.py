"""Algorithm 1 of the hierarchical-polynomials paper: two ridge regressions on separate samples.

``lib.reference.layerwise`` is the same algorithm, slow and plain. Each stage's output is linear in
the weights that it trains, so its loss is a quadratic, and the data is needed only once, to add up
that quadratic's coefficients. Where they are too many, ``conjugate.py`` does without them.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lib._support import checks
from lib._support.alerts import FitWarning, warn
from lib._support.modes import own_modes
from lib._support.progress import progress_bar
from lib.targets import Data
from lib.three_layer import monomials
from lib.three_layer.conjugate import fit_by_passes
from lib.three_layer.network import ThreeLayerNetwork, WideNetwork
from lib.three_layer.recipe import ThreeLayerRecipe
from lib.three_layer.solvers import ConjugateGradient, OneStep, Ridge, Solver
from lib.training.fit import Fit, finished
from lib.training.ridge import LeastSquares
from lib.training.samples import CHUNK_ROWS, Chunks, Samples, as_samples

_GENTLER = "held_out=0, weight_decay=(1, 0.1)"  # what suits a few hundred noisy rows
_ROWS_AT_ONCE = 1024  # of stage 1's features, which are far wider than the inputs
_ROWS_IN_CACHE = 256  # the same, for passes that never write the features out
_MOST_HELD_FLOATS = 10**8  # samples that fit in these 400 MB are not drawn again at every pass


@own_modes
def fit_three_layer(
    data: Data,
    degree: int,
    *,
    recipe: ThreeLayerRecipe | None = None,
    samples: int | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> Fit[ThreeLayerNetwork]:
    """Fit the bottleneck to the labels, then fit the ReLU head to what remains.

    Args:
        data: A target, which is streamed, or a pair ``(x, y)``.
        degree: The degree k of the feature to look for.
        recipe: A :class:`ThreeLayerRecipe`, such as one from :mod:`lib.recipes`.
        samples: The budget for both stages. The default is every row, or ``64 D`` for a target,
            where ``D = C(d + k, k)``.
        seed: Sets the fixed weights, and the samples or their order.
        changes: Settings that override the recipe's, as in :meth:`ThreeLayerRecipe.replace`.

    Returns:
        A fit whose history holds ``samples`` and the training ``loss``, after each stage.

    >>> import lib
    >>> target = lib.Hierarchical(torch.tanh, lib.features.quadratic(d=12))
    >>> lib.relative_error(fit_three_layer(target, degree=2).network, target) < 0.02
    True
    """
    degree, recipe = checks.degree("degree", degree, 1), ThreeLayerRecipe.given(recipe, **changes)

    def budget(d: int) -> int:
        _refuse_if_too_big(d, degree, recipe, device)  # the likelier cause of an absurd budget
        return 64 * monomials.dimension(d, degree)

    source = as_samples(data, samples, budget, seed=seed, device=device)
    _refuse_if_too_big(source.d, degree, recipe, device)
    split = min(max(1, round((1 - recipe.held_out) * source.n)), source.n - 1)
    first, second = (split, split) if recipe.held_out else (source.n, 0)
    size = monomials.dimension(source.d, degree)
    if recipe.wide and first < 2 * size:
        raise ValueError(
            f"With no decay, stage 1 needs 2D={2 * size:,} samples or more, and it gets {first:,}. "
            "Give it more, or use the default recipe."
        )
    _query_reach(source, degree, recipe, first)
    network = _untrained(source.d, degree, recipe, seed)
    network.adopt_units(source)
    with torch.no_grad():
        inner_loss, bottleneck = _stage_one(network, source, first, recipe.stage_one)
        learned = _pieces((bottleneck(x), y) for x, y in source.chunks(second, source.n))
        outer = _stage_two(network, learned, recipe.stage_two)
        error = outer.loss(network.c)
        history = {
            "samples": torch.tensor([first, source.n]),
            "loss": torch.tensor([inner_loss, error]),
        }
        if isinstance(recipe.stage_two, Ridge):
            error = outer.expected_loss(network.c, recipe.stage_two.penalty)
    folds = 5 if source.is_small_table and size < 1000 else int(first < 2 * size)
    used = recipe.replace(width=recipe.width or len(network.u), activation=network.activation)
    settings = {"degree": degree, "recipe": used}
    return finished(network, source, history, error, settings, _GENTLER, fit_three_layer, folds)


def _query_reach(source: Samples, degree: int, recipe: ThreeLayerRecipe, rows: int) -> None:
    """Stage 1 needs a neuron and a row for each coefficient of degree k, at the least."""
    size = math.comb(source.d + degree - 1, degree)
    needs = f"A feature of degree {degree} in d={source.d} has {size:,} coefficients"
    if (recipe.width or size) < size and not source.is_fold:
        warn(f"{needs}, out of reach of width={recipe.width:,}. Pass width=None.", FitWarning)
    if rows < size and source.is_small_table and recipe.stage_one == ThreeLayerRecipe.stage_one:
        warn(f"{needs}, and stage 1 has {rows:,} rows. Try {_GENTLER}.", FitWarning)


def _untrained(d: int, degree: int, recipe: ThreeLayerRecipe, seed: int) -> ThreeLayerNetwork:
    shared: dict[str, Any] = {"head_width": recipe.head_width, "activation": recipe.activation}
    if recipe.wide:
        return WideNetwork(d, degree, seed=seed, **shared)
    width = None if recipe.width is None else int(recipe.width)
    return ThreeLayerNetwork(d, degree, width=width, bias=recipe.bias, seed=seed, **shared)


def _refuse_if_too_big(
    d: int, degree: int, recipe: ThreeLayerRecipe, device: checks.Device
) -> None:
    dimension, head = monomials.dimension(d, degree), recipe.head_width
    job = f"Degree {degree} in d={d:,}"
    if recipe.wide:  # mostly the list of the monomials, as Python's tuples
        floats = 20 * (degree + 1) * dimension + 3 * head * (head + CHUNK_ROWS)
        return checks.memory(floats, job, "Lower d, degree or head_width.", device)
    width = int(recipe.width or 2 * dimension)
    basis = dimension if isinstance(recipe.stage_one, ConjugateGradient) else min(width, dimension)
    systems = (0 if isinstance(recipe.stage_one, OneStep) else width**2) + head**2
    features = basis * (width + basis + _ROWS_AT_ONCE) + head * CHUNK_ROWS
    copies = 3  # a matrix, the same with its penalty added, and that one's factor
    remedy = "Lower d, degree or width, or use lib.recipes.wide()."
    checks.memory(copies * (systems + features), job, remedy, device)


def _stage_one(
    network: ThreeLayerNetwork, source: Samples, stop: int, solver: Solver
) -> tuple[float, Callable[[Tensor], Tensor]]:
    """Fit u, with c at 0. Returns the training loss, and the bottleneck as a quick function."""
    rows = _passes(source, stop, many=isinstance(solver, ConjugateGradient))
    degree = network.activation.degree
    if isinstance(solver, ConjugateGradient):
        coefficients, loss = fit_by_passes(network, rows, solver.penalty)
    elif len(network.u) >= monomials.dimension(source.d, degree):
        coefficients, loss = _fit_on_monomials(network, rows(), solver)
    else:
        return _fit_on_neurons(network, rows(), solver), network.feature
    return loss, lambda x: monomials.evaluate(coefficients, x, degree)


def _fit_on_neurons(network: ThreeLayerNetwork, rows: Chunks, solver: Solver) -> float:
    """Stage 1 as the paper has it: a regression of the labels on the inner neurons."""
    problem = LeastSquares.from_chunks((network.hidden(x), y) for x, y in rows)
    network.u.copy_(solver(problem, torch.eye(len(network.u)).to(network.u)))
    return problem.loss(network.u)


def _fit_on_monomials(
    network: ThreeLayerNetwork, rows: Chunks, solver: Solver
) -> tuple[Tensor, float]:
    """The same u, for a quarter of the work at width 2D: each neuron is a sum of D monomials."""
    units = monomials.neuron_coefficients(network.v, network.s, network.activation)
    products = partial(monomials.products, degree=network.activation.degree)
    problem = LeastSquares.from_chunks((products(monomials.with_one(x)), y) for x, y in rows)
    coefficients = network.u.copy_(solver(problem, units)) @ units
    return coefficients, problem.loss(coefficients)


def _passes(source: Samples, stop: int, many: bool) -> Callable[[], Chunks]:
    """A function that goes once through the first ``stop`` samples, each time that it is called."""
    # Single precision is twice as quick, and many passes stop well short of its limit.
    chunks = partial(source.chunks, 0, stop, torch.float32 if many else torch.float64)
    held = (
        [source.all(torch.float32, stop)] if many and stop * source.d <= _MOST_HELD_FLOATS else []
    )

    def one_pass() -> Chunks:
        with progress_bar(stop, "Stage 1", "samples") as bar:
            for x, y in _pieces(held or chunks(), _ROWS_IN_CACHE if many else _ROWS_AT_ONCE):
                yield x, y
                bar.update(len(y))

    return one_pass


def _stage_two(network: ThreeLayerNetwork, learned: Chunks, solver: Solver) -> LeastSquares:
    """Fit c to what the skip connection leaves of the labels. Returns that problem."""
    problem = LeastSquares.from_chunks((network.head_features(z), y - z) for z, y in learned)
    network.c.copy_(solver(problem, torch.eye(len(network.c)).to(network.c)))
    return problem


def _pieces(chunks: Iterable[tuple[Tensor, Tensor]], rows: int = _ROWS_AT_ONCE) -> Chunks:
    for x, y in chunks:
        yield from zip(x.split(rows), y.split(rows))
