"""What every trainer returns, and the check that it makes on the way out."""

import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import cloudpickle
import torch
from torch import Tensor

from lib._support.alerts import FitWarning, warn
from lib.training.regressor import Regressor
from lib.training.samples import Chunks, Samples

Network = TypeVar("Network", bound=Regressor)

# A network that has learned nothing scores a little over 1, which is no news.
_CLEARLY_WORSE = 1.25
_CHECK_SAMPLES = 1000


@dataclass(frozen=True, repr=False)
class Fit(Generic[Network]):
    """A trained ``network``, the ``samples`` that it used in all phases, and its ``history``.

    Each trainer lists the entries of its history. Losses there are on standardised labels.
    ``settings`` holds every argument but the data, with the defaults worked out, so
    ``trainer(data=data, **fit.settings)`` repeats the run.
    """

    network: Network
    samples: int
    history: dict[str, Tensor]
    settings: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        name = f"{type(self.network).__name__}(d={self.network.d})"
        return f"Fit({name}, samples={self.samples:,}, history: {', '.join(self.history)})"

    def __getstate__(self) -> dict[str, Any]:
        # The settings may hold a notebook's own update rule, which plain pickle cannot carry.
        return {**vars(self), "settings": cloudpickle.dumps(self.settings)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings = pickle.loads(state["settings"]) if "settings" in state else {}
        vars(self).update(state, settings=settings)


def finished(
    network: Network,
    source: Samples,
    history: dict[str, Tensor],
    error: float,
    settings: dict[str, Any],
    remedy: str = "lib.baselines.fit_kernel",
    retrain: Callable[..., Fit[Any]] | None = None,
    folds: int = 1,
) -> Fit[Network]:
    """The result of a run, with a warning that names a ``remedy`` if it is worse than a constant.

    A target is asked for fresh samples, which play no part in training. Given rows have none to
    spare, so ``error`` is the trainer's own estimate. Where they are few enough to be memorised
    that is too hopeful, and the trainer passes itself as ``retrain``, to be tried on so many folds.
    """
    fit = Fit(network, source.n, history, settings | source.settings)
    if source.is_fold:
        return fit
    if source.fresh:
        error = _error([(network, source.fresh(_CHECK_SAMPLES))], source.units)
    else:
        error = max(error, _least_error(network, source))
        trials = []
        for rest, held in source.folds(folds if source.n >= 20 and error <= _CLEARLY_WORSE else 0):
            with suppress(ValueError):  # only the run that was asked for may fail the call
                trials += [(retrain(rest, **settings).network, held)] if retrain else []
        error = _error(trials, source.units) if trials else error
    if not error <= _CLEARLY_WORSE:
        warn(
            f"This network seems worse than a constant: its error is some {error:.2g} times "
            f"the labels' variance. Give it more samples than {source.n:,}, or try {remedy}.",
            FitWarning,
        )
    return fit


def _error(trials: Iterable[tuple[Regressor, Chunks]], units: tuple[float, float]) -> float:
    """Of some networks, each on samples that it has not seen."""
    missed, spread, rows = 0.0, 0.0, 0
    for network, samples in trials:
        for x, labels in samples:
            y = (labels.to(network.label_mean) - units[0]) / units[1]
            missed += float((torch.no_grad()(network.standardized)(x.to(y)) - y).square().sum())
            spread, rows = spread + float(y.square().sum()), rows + len(y)
    # A small sample of heavy-tailed labels mostly shows less than their variance, which is 1.
    return missed / max(spread, rows)


@torch.no_grad()
def _least_error(network: Regressor, source: Samples) -> float:
    """A lower bound that needs no new labels, and shows a network that swings between its rows.

    Two rows add up to a new input of the same covariance. The predictions at such inputs can do no
    better against labels like ours than if both were sorted. The extremes are left out as chance.
    """
    x, y = map(torch.cat, zip(*source.chunks(0, min(source.n, _CHECK_SAMPLES))))
    centred = x - x.mean(0)
    predictions = network.standardized(x.mean(0) + (centred + centred.roll(1, 0)) / 2**0.5)
    gaps, extremes = predictions.sort().values - y.sort().values, 1 + len(y) // 50
    return float(gaps[extremes:-extremes].square().sum()) / len(y)
