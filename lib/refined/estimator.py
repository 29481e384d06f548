"""Try several starts, keep the best on held-out rows, and refine it to the end."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lib._support import checks
from lib._support.alerts import FitWarning, warn
from lib._support.modes import own_modes, threads_for
from lib._support.progress import progress_bar
from lib.refined.network import RefinedNetwork, Shape, coordinates
from lib.refined.refinement import HIGHEST_POWER, Guess, Rows, settle
from lib.refined.starts import STARTS, starts
from lib.targets import Data
from lib.three_layer.monomials import dimension
from lib.training.fit import Fit, finished
from lib.training.samples import as_samples

_LEAST_ROWS = 40
_TRIAL_ROUNDS = 12
# Held-out errors, against a constant's: one ends the search, one is a success and one a failure.
_SOLVED, _SMALL, _NOTHING = 1e-6, 0.05, 0.9
_MEMORISED = 4  # the held-out error over the training error


@own_modes
def fit_refined(
    data: Data,
    degree: int,
    *,
    samples: int | None = None,
    seed: int = 0,
    device: checks.Device = "cpu",
) -> Fit[RefinedNetwork]:
    """Fit ``link(feature(x))``, for an unknown link and a feature of at most this ``degree``.

    It is an estimator, not gradient descent on a network, and it has no theorem. Six starts are
    made from the labels, and each is refined for a few rounds. The one that does best on a
    held-out tenth of the rows is then refined on all of them, with the simplest link that fits.
    If that one did no better than a constant, there is a :class:`FitWarning`.

    Use ``degree=1`` for a single index. A target gives ``8 D`` samples by default, and at least
    500. The rows are held in memory, and a round costs about ``n * D**2`` operations.

    Returns:
        A fit whose history holds ``held_out``, the error of each start that was tried, and
        ``loss``, for each of the last rounds. The starts come in this order: a regression on the
        ranks, sliced inverse regression, the spectral start on both tails of the labels, on the
        upper and on the lower, and a regression on the labels themselves.

    >>> import lib
    >>> target = lib.SingleIndex(lib.hermite.basis(4), d=64)
    >>> lib.relative_error(fit_refined(target, degree=1).network, target) < 1e-6
    True
    """
    degree = checks.integer("degree", degree, most=10)
    source = as_samples(
        data, samples, lambda d: max(500, 8 * dimension(d, degree)), seed=seed, device=device
    )
    n, size = source.n, dimension(source.d, degree)
    job = f"Refining {size:,} coefficients on {n:,} rows"
    checks.memory(5 * (n + size) * (size + 64), job, "Lower samples or degree.", device)
    if n < (least := max(_LEAST_ROWS, size)):
        raise ValueError(
            f"A feature of degree {degree} in d={source.d} has {size:,} coefficients, and needs "
            f"at least {least:,} samples, got {n:,}. Give it several times as many."
        )
    x, y = source.all(torch.float64)
    with torch.no_grad(), threads_for(n * size**2 // 8):
        rows = Rows(coordinates(x, degree), y, _taming(y))
        seen, unseen = rows[n // 10 :], rows[: n // 10]
        guess, held_out = _best_start(seen, unseen, degree)
        guess = min(_endings(seen, guess), key=lambda end: _score(unseen.plain, end))
        scores = [min(_score(r, guess), _score(r.plain, guess, 2)) for r in (seen, unseen)]
        path = settle(rows.plain, guess)
    w, shape, head, loss = path[-1]
    network = RefinedNetwork(source.d, degree, w, shape, head)
    network.adopt_units(source)
    history = {"held_out": torch.tensor(held_out), "loss": torch.tensor([g.loss for g in path])}
    if loss > _SOLVED**2 and (fault := _fault(*scores)):
        warn(f"{fault}. Give it more than {n:,} samples, or try another degree.", FitWarning)
        return Fit(network, n, history, {"degree": degree, **source.settings})
    return finished(network, source, history, loss, {"degree": degree}, "another degree")


def _taming(y: Tensor) -> Tensor:
    """Weights under which a few huge labels cannot take over the loss."""
    distance = (y - y.median()).abs()
    return (1 + distance / distance.median().clamp(min=0.1 * distance.mean())) ** -0.75


def _best_start(rows: Rows, held_out: Rows, degree: int) -> tuple[Guess, list[float]]:
    """The winner, and each start's held-out error."""
    shape, tried, errors = Shape(6 if degree == 1 else 4, rows.y[:0]), [], []
    with progress_bar(STARTS, "Starts", "starts") as bar:
        for w in starts(rows.features, rows.y):
            path = rows.refine(rows.guess(w, shape), _TRIAL_ROUNDS)
            scores = [(_score(held_out, g) + _score(held_out.plain, g)) / 2 for g in path]
            errors.append(min(scores))
            tried.append(path[scores.index(errors[-1])])
            bar.update()
            if errors[-1] < _SOLVED:
                break
    return tried[errors.index(min(errors))], errors


def _endings(rows: Rows, start: Guess) -> Iterator[Guess]:
    """A few ways to refine one start to its end. The held-out rows choose among them."""
    yield (tamed := settle(rows, start)[-1])
    # Weights that depend on the labels bias a fit to noisy ones, so try without them too.
    yield settle(rows.plain, start)[-1]
    yield settle(rows.plain, tamed)[-1]
    if tamed.loss > _SOLVED**2:  # it may be trapped
        yield settle(rows, _shaken(rows, tamed))[-1]


def _shaken(rows: Rows, guess: Guess) -> Guess:
    """A way out of two traps, by a polynomial link and weights that discount the worst rows.

    A broken line can bend to suit a feature that is slightly off. And where the link turns, a few
    rows can settle on the wrong side of the turn, and hold the feature there.
    """
    guess = rows.guess(guess.w, Shape(HIGHEST_POWER, rows.y[:0]))
    for _ in range(_TRIAL_ROUNDS // 2):
        misses = rows.residuals(guess).abs()
        discount = (1 + (misses / (misses.median() + 1e-100)) ** 2) ** -0.5
        guess = Rows(rows.features, rows.y, rows.weights * discount).refine(guess, 2)[-1]
    return rows.refine(guess, 2 * _TRIAL_ROUNDS)[-1]


def _score(rows: Rows, guess: Guess, power: int = 1) -> float:
    """The squared error over a constant's. In the norm of power 1, one wild row counts for less."""
    constant = rows.guess(guess.w, Shape(0, guess.shape.knots[:0]))
    missed, spread = (float(rows.residuals(g).norm(power)) for g in (guess, constant))
    return (missed / (spread + 1e-100)) ** 2


def _fault(seen: float, unseen: float) -> str | None:
    if unseen > _NOTHING:
        return "No feature was found: on held-out rows the fit is hardly better than a constant"
    if unseen > max(_MEMORISED * seen, _SMALL):
        return "The fit may have memorised its rows: it is far worse on held-out ones"
    return None
