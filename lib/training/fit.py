"""What every trainer returns, and the check that it makes on the way out."""

import pickle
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
    network: Network, source: Samples, history: dict[str, Tensor], error: float, **settings: Any
) -> Fit[Network]:
    """The result of a run, with a warning if it is worse than a constant.

    ``error`` is the trainer's best guess at the test error from its own rows. A target's fresh
    samples, which play no part in training, take its place.
    """
    if source.fresh is None:
        error = max(error, _least_error(network, source))
    else:
        error = _fresh_error(network, source.fresh(_CHECK_SAMPLES), source.units)
    if not error <= _CLEARLY_WORSE:
        warn(
            f"This network seems worse than a constant: its error is some {error:.2g} times "
            f"the labels' variance. {source.n:,} samples in d={source.d} may be too few.",
            FitWarning,
        )
    run = {"samples": source.n, "seed": source.seed, "device": str(source.device)}
    return Fit(network, source.n, history, settings | run)


@torch.no_grad()
def _fresh_error(network: Regressor, samples: Chunks, units: tuple[float, float]) -> float:
    missed, spread = 0.0, 0.0
    for x, labels in samples:
        y = (labels - units[0]) / units[1]
        missed += float((network.standardized(x.to(network.label_mean)).cpu() - y).square().sum())
        spread += float(y.square().sum())
    # A small sample of heavy-tailed labels mostly shows less than their variance, which is 1.
    return missed / max(spread, _CHECK_SAMPLES)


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
