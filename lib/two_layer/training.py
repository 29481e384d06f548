"""Algorithm 1 of the batch-reuse paper: SGD on the first layer, then ridge on the second.

``lib.reference.batch_reuse`` is the same algorithm, slow and plain.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from lib._support import checks
from lib._support.alerts import FitWarning, warn
from lib._support.modes import own_modes, threads_for
from lib._support.progress import progress_bar
from lib.targets import Data, Target
from lib.training.fit import Fit, finished
from lib.training.samples import CHUNK_ROWS, Chunks, Samples, as_samples
from lib.two_layer.head import head_problem
from lib.two_layer.network import MEMORISED_PER_DIMENSION, TwoLayerNetwork
from lib.two_layer.phases import PhaseOne, biased_problem, phase_two, untrained
from lib.two_layer.recipe import Plan, Recipe, default_budget
from lib.two_layer.recipe import Schedule as Schedule  # released pickles look for it here

_SNAPSHOTS = 40
_DISAPPOINTING = 0.1


@own_modes
def fit_two_layer(
    data: Data,
    *,
    recipe: Recipe | None = None,
    samples: int | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
    **changes: Any,
) -> Fit[TwoLayerNetwork]:
    """Train a two-layer network by SGD that uses each batch twice, then fit its second layer.

    Args:
        data: A target, which is streamed, or a pair ``(x, y)``.
        recipe: A :class:`Recipe`, such as one from :mod:`lib.recipes`.
        samples: The budget for both phases. The default is every row, or for a target
            ``200 d`` and at least 20,000.
        seed: Sets the initial weights, the biases, and the samples or their order.
        changes: Settings that override the recipe's, as in :meth:`Recipe.replace`.
            ``reuse=False`` gives the ablation: one pass, with the same constants.

    Returns:
        A fit whose history holds ``samples``, ``gamma`` and ``weights``, the last of shape
        ``(snapshots, width, d)``. The last snapshot is the first layer that Phase II used.

    >>> import lib
    >>> target = lib.SingleIndex(lib.hermite.basis(3), d=32)
    >>> lib.relative_error(fit_two_layer(target).network, target) < 0.1
    True
    """
    recipe = Recipe.given(recipe, **changes)
    source = as_samples(data, samples, default_budget, seed=seed, device=device)
    plan, d, width = recipe.plan(source.d, source.n), source.d, recipe.width
    job = f"A network of width {width:,} in d={d:,}"
    layers, ridge = (_SNAPSHOTS + 8) * width * d, 4 * width * (width + CHUNK_ROWS)
    one_batch = plan.batch * (plan.batch + 2 * d + 8 * width)
    checks.memory(layers + ridge + one_batch, job, "Lower width or batch_size.", device)

    asked = {"penalty": recipe.penalty} if {"penalty", "ridge"} & set(changes) else {}
    validating = source.is_small_table and recipe.penalty == Recipe.penalty and not asked
    with torch.no_grad(), threads_for(plan.batch * width * d):
        if validating:
            with suppress(ValueError):  # only the run that was asked for may fail the call
                plan = recipe.replace(penalty=_validated_penalty(source, recipe)).plan(d, source.n)
        network, history = _phase_one(source, plan)
        error = phase_two(network, _rows_for_head(source, plan), plan.recipe, source.seed)
    if samples is None and recipe == Recipe() and isinstance(data, Target) and not data.channel:
        _query_default(error - (data.noise / source.units[1]) ** 2)
    few = source.n < MEMORISED_PER_DIMENSION * d
    folds = 5 if source.is_small_table and not validating else int(few)
    remedy, settings = "a larger penalty, such as penalty=0.01", {"recipe": plan.recipe, **asked}
    return finished(network, source, history, error, settings, remedy, fit_two_layer, folds)


def _rows_for_head(source: Samples, plan: Plan) -> Chunks:
    return source.chunks(plan.first if plan.recipe.held_out else 0, source.n, plan.recipe.dtype)


def _validated_penalty(source: Samples, recipe: Recipe) -> float:
    """The default suits thousands of Gaussian rows. On a small table it must beat larger ones."""
    penalties = [recipe.penalty, *(10 ** (power / 2) for power in range(-12, 3))]
    errors = torch.zeros(len(penalties))
    for rest, held in source.folds(5):
        plan = recipe.plan(rest.d, rest.n)
        network = _phase_one(rest, plan)[0]
        seen = biased_problem(network, _rows_for_head(rest, plan), recipe, rest.seed)
        unseen = head_problem(network, ((x @ network.w.T, y) for x, y in rest.standardized(held)))
        errors += torch.tensor([unseen.loss(seen.solve(penalty)) for penalty in penalties])
    return penalties[errors.argmin() if errors[0] > 1.1 * errors.min() else 0]


def _query_default(error: float) -> None:
    """A caller who chose nothing may take it that the budget was enough."""
    if error > _DISAPPOINTING:
        warn(
            f"The default budget leaves an error of {error:.2g} or more, beyond any label noise. "
            "For a single index, lib.display.report(link, d) gives a recipe and a budget.",
            FitWarning,
        )


def _phase_one(source: Samples, plan: Plan) -> tuple[TwoLayerNetwork, dict[str, Tensor]]:
    """A new network whose first layer has had its samples, and its history."""
    network = untrained(source.d, plan.recipe, source)
    phase, total = PhaseOne(network, source, plan, source.d), plan.first
    w = network.w.to(plan.recipe.dtype, copy=True)
    iterates, counts, snapshots = torch.zeros_like(w), [0], [w.to("cpu", copy=True)]
    with progress_bar(total, "Phase I", "samples") as bar, torch.inference_mode():
        for x, y in source.batches(total, phase.rows, w.dtype):
            phase.step(w, iterates, x, y)
            # Snapshots crowd towards the start, where the neurons move fastest.
            if phase.seen >= total * (len(counts) / _SNAPSHOTS) ** 2 or phase.seen == total:
                phase.check(w)
                bar.update(phase.seen - counts[-1])
                counts.append(phase.seen)
                snapshots.append(w.to("cpu", copy=True))
    network.w.copy_(w)
    return network, {
        "samples": torch.tensor(counts),
        "gamma": torch.tensor([plan.step_at(count)[1] for count in counts]),
        "weights": torch.stack(snapshots),
    }
