"""Judging a trained network. Unlike the trainers, these functions may look at the target."""

import copy
from collections.abc import Callable
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from lib._support import checks
from lib._support.alerts import warn
from lib._support.arrays import as_tensor, column_names, is_constant, named, rescaled
from lib._support.modes import evaluating, own_modes
from lib._support.rows import as_rows
from lib.targets import Data, Hierarchical, SingleIndex, Target

Predictor = Callable[[Tensor], Any]

_ROWS_AT_ONCE = 1024
_FLOATS_PER_TEST_POINT = 8  # its prediction, truth and weight, and what is computed from them


@own_modes
def overlap(weights: Any, target: SingleIndex | Any) -> Tensor:
    """The cosine between each weight vector (the last axis) and ``theta``.

    ``weights`` may be a two-layer network, and ``target`` may be a direction. For a
    :class:`MultiIndex` it is the cosine with the whole hidden subspace.

    >>> overlap([[3.0, 4.0]], [1.0, 0.0])
    tensor([0.6000], dtype=torch.float64)
    """
    w = rescaled(as_tensor("weights", getattr(weights, "w", weights)))
    theta = rescaled(as_tensor("theta", getattr(target, "theta", target))).to(w)
    several = isinstance(target, Target) and theta.ndim == 2
    if (theta.shape[1:] if several else theta.shape) != w.shape[-1:]:
        raise ValueError(f"weights have shape {tuple(w.shape)}, but theta {tuple(theta.shape)}.")
    lengths = w.norm(dim=-1) * theta.norm()
    if not lengths.all():
        raise ValueError("A zero vector has no overlap.")
    if several:
        return (w @ target.theta.to(w).T).norm(dim=-1) / w.norm(dim=-1)
    return w @ theta / lengths


@own_modes
def relative_error(
    network: Predictor,
    data: Data,
    *,
    samples: int = 50_000,
    tails: bool = True,
    seed: int = 0,
    device: checks.Device | None = None,
) -> float:
    """The mean squared error over the variance of the truth: 0 is perfect, 1 is a constant.

    On a target it uses ``samples`` fresh inputs without label noise, drawn so that the tails
    count (see :meth:`Target.test_points`); ``tails=False`` gives plain Monte Carlo. On held-out
    rows ``(x, y)`` it is the plain average, noise included. A module is scored in evaluation mode,
    on its own device, or as a copy on ``device``.

    >>> target = SingleIndex(torch.tanh, d=4)
    >>> round(relative_error(lambda x: target(x) / 2, target), 3)
    0.25
    """
    network = _moved(network, device)
    if isinstance(data, Target):
        prediction, truth, weights = _on_test_points(
            lambda x: _predict(network, x, device), data, data, samples, seed, tails
        )
    else:
        x, y = as_rows(data)
        truth = y.cpu()
        prediction = _predict(network, x, device, column_names(data[0]))
        weights = torch.ones_like(truth)
    if is_constant(truth):
        raise ValueError("The test labels are constant, so a relative error has no meaning.")
    centred = _centred(truth, weights)
    size = centred.abs().max()
    variances = weights * (centred / size) ** 2
    if type(data) is Target:
        first = next(data.test_points(samples, seed=seed, tails=tails))[0][:3]
        if not torch.allclose(data(first).to(truth), truth[:3], atol=1e-4 * float(size)):
            warn("The target's function is random, or mixes its rows as x.std() does.")
    if tails and type(data) is Target:
        _query_unseen_tails(variances)
    return float(weights @ ((prediction - truth) / size) ** 2 / variances.sum())


@own_modes
def feature_correlation(
    network: Predictor,
    target: Hierarchical | SingleIndex,
    *,
    samples: int = 20_000,
    seed: int = 0,
    device: checks.Device | None = None,
) -> float:
    """The size of the correlation between a learned feature and the target's, tails included.

    ``network`` is a three-layer network, whose bottleneck is read, or any function of x.

    >>> from lib import features
    >>> target = Hierarchical(torch.tanh, features.quadratic(d=8))
    >>> round(feature_correlation(lambda x: 1 - 2 * target.feature(x), target), 9)
    1.0
    """
    if not isinstance(target, Hierarchical | SingleIndex):
        raise TypeError(f"target must be Hierarchical or SingleIndex, got {type(target).__name__}.")
    network = _moved(network, device)
    learned = getattr(network, "feature", network)
    found, truth, weights = _on_test_points(
        lambda x: _predict(learned, x, device), target.feature, target, samples, seed, True
    )
    if is_constant(found):
        raise ValueError("The learned feature is constant, so it has no correlation. Train first.")
    found, truth = rescaled(_centred(found, weights)), _centred(truth, weights)
    return float(
        (weights @ (found * truth)).abs() / (weights @ found**2 * (weights @ truth**2)).sqrt()
    )


def _on_test_points(
    predict: Predictor, truth: Predictor, target: Target, samples: int, seed: int, tails: bool
) -> tuple[Tensor, ...]:
    floats = _FLOATS_PER_TEST_POINT * checks.integer("samples", samples)
    checks.memory(floats, f"Scoring on {samples:,} samples", "Lower samples.")
    points = target.test_points(samples, seed=seed, tails=checks.flag("tails", tails))
    return tuple(map(torch.cat, zip(*((predict(x), truth(x), weights) for x, weights in points))))


def _query_unseen_tails(variances: Tensor) -> None:
    """If a few points carry the variance, then the tail beyond them was not drawn at all."""
    effective = float(variances.sum() ** 2 / variances.square().sum())
    if effective < min(300, len(variances) / 150):
        warn(
            f"The labels' variance rests on about {effective:.0f} of {len(variances):,} test "
            "points, so this error may miss the tails. A plain Target widens single coordinates "
            "only. Write it in its own axes, or as a SingleIndex, MultiIndex or Hierarchical."
        )


def _centred(values: Tensor, weights: Tensor) -> Tensor:
    return values - weights @ values / weights.sum()


def _some_tensor(network: Predictor) -> Tensor | None:
    if not isinstance(network, torch.nn.Module):
        return None
    tensors = chain(network.parameters(), network.buffers())
    return next((tensor for tensor in tensors if tensor.is_floating_point()), None)


def _moved(network: Predictor, device: checks.Device | None) -> Predictor:
    if not callable(network):
        raise TypeError(f"Expected a network, got {type(network).__name__}. Pass fit.network.")
    if device is None or not isinstance(network, torch.nn.Module):
        return network
    return copy.deepcopy(network).to(checks.device(device))


@torch.no_grad()
def _predict(
    function: Predictor, x: Tensor, device: checks.Device | None, columns: list[str] | None = None
) -> Tensor:
    network = getattr(function, "__self__", function)  # it may be a method, such as .feature
    if (like := _some_tensor(network)) is not None:
        x = x.to(like)
    elif device is not None:
        x = x.to(checks.device(device))
    with evaluating(network):
        parts = [
            as_tensor("The prediction", function(named(rows, columns)))
            for rows in x.split(_ROWS_AT_ONCE)
        ]
    outputs = torch.cat(parts)
    if outputs.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(f"The network must give one number a row, got {tuple(outputs.shape)}.")
    return outputs.reshape(-1).double().cpu()
