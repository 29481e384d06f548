"""Functions to learn, on Gaussian inputs."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from lib import hermite, quadrature
from lib._support import checks, seeds
from lib._support.alerts import warn
from lib._support.arrays import as_inputs, as_tensor
from lib._support.functions import Link, TensorFunction, as_function
from lib._support.modes import own_modes
from lib._support.settings import name_of
from lib.features import Dense, Feature
from lib.tails import refuse_infinite_variance, widen, widen_along, widen_terms


class Target:
    """Labels ``y = function(x) + noise * N(0, 1)`` for ``x ~ N(0, I_d)``.

    ``function`` maps a tensor of shape ``(n, d)`` to one of shape ``(n,)``. Calling the target
    gives its values without noise.

    >>> x, y = Target(lambda x: x[:, 0] * x[:, 1], d=8).sample(5, seed=0)
    >>> x.shape, y.shape
    (torch.Size([5, 8]), torch.Size([5]))
    """

    channel: Callable[[np.ndarray, np.random.Generator], Any] | None = None
    mixing: Tensor | None = None  # a square root of the inputs' covariance

    def __init__(self, function: Callable[[Tensor], Any], d: int, *, noise: float = 0.0) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, got {function!r}.")
        self.function = function
        self.d = checks.integer("d", d)
        self.noise = checks.number("noise", noise, closed=True)

    @own_modes
    def __call__(self, x: Any) -> Tensor:
        x = as_inputs(x, self.d)
        y = as_tensor("The target's output", self.function(x))
        if y.shape != (len(x),):
            raise ValueError(f"The target must return shape ({len(x)},), got {tuple(y.shape)}.")
        return y.to(x.device)

    def observed(self, *, channel: Any = None, covariance: Any = None) -> Self:
        """A copy whose labels pass through a ``channel``, or whose inputs have a ``covariance``.

        ``channel(values, rng)`` turns an array of the function's values into labels, with a numpy
        generator, after any earlier channel and before any ``noise``. A network is still scored
        against the values, so they should be the labels' mean. ``standardize`` ignores both.

        >>> coin = lambda mean, rng: 2 * rng.binomial(1, (1 + mean) / 2) - 1
        >>> SingleIndex(torch.tanh, d=4).observed(channel=coin).sample(99)[1].unique().tolist()
        [-1.0, 1.0]
        """
        target = copy.copy(self)
        if channel is not None:
            if not callable(channel):
                raise TypeError(f"channel must be a function of (values, rng), got {channel!r}.")
            target.channel = partial(_in_turn, self.channel, channel) if self.channel else channel
        if covariance is not None:
            target.mixing = _square_root(as_tensor("covariance", covariance).double().cpu(), self.d)
        return target

    def _mixed(self, x: Tensor) -> Tensor:
        return x if self.mixing is None else x @ self.mixing.to(x)

    def stream(self, n: int, *, seed: int, purpose: str) -> Iterator[tuple[Tensor, Tensor]]:
        """``n`` samples in chunks: x in float32 and y in float64, on the CPU."""
        generator, rows = seeds.stream(seed, purpose), _rows_per_draw(self.d)
        rng = seeds.numpy_stream(seed, f"channel for {purpose}")
        for start in range(0, n, rows):
            # Whole chunks are drawn, so that a shorter stream is the start of a longer one.
            x = self._mixed(torch.randn(rows, self.d, generator=generator, dtype=torch.float32))
            noise, kept = seeds.normal(generator, rows), slice(n - start)
            if self.channel is None:
                y = self(x[kept].double())
            else:
                y = as_tensor("The channel's output", self.channel(self(x.double()).numpy(), rng))
                if y.shape != (rows,):
                    raise ValueError(f"The channel got {rows} values, and gave {tuple(y.shape)}.")
            yield x[kept], y[kept] + self.noise * noise[kept]

    def sample(
        self,
        n: int,
        *,
        seed: int | None = None,
        dtype: torch.dtype = torch.float32,
        device: checks.Device = "cpu",
    ) -> tuple[Tensor, Tensor]:
        """Inputs ``(n, d)`` and noisy labels ``(n,)``.

        The default seed is 0. Draws with one seed start with the same rows, so give a test set
        another.
        """
        n, where = checks.budget(n), checks.device(device)
        if not dtype.is_floating_point:
            raise ValueError(f"dtype must be a floating type such as torch.float32, got {dtype}.")
        remedy = "Give the target itself to the trainer, which streams."
        checks.memory(n * (self.d + 4) * dtype.itemsize // 8, f"{n:,} samples", remedy, where)
        x = torch.empty(n, self.d, dtype=dtype, device=where)
        y = torch.empty(n, dtype=torch.float64, device=where)
        rows, seed = _rows_per_draw(self.d), seeds.for_a_draw(self, seed)
        for i, chunk in enumerate(self.stream(n, seed=seed, purpose="sample")):
            x[i * rows : (i + 1) * rows], y[i * rows : (i + 1) * rows] = chunk
        return x, _narrowed(y, dtype)

    def test_points(
        self, n: int, *, seed: int = 0, tails: bool = True
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Chunks of inputs and weights, whose weighted means estimate Gaussian expectations.

        With ``tails``, some directions are sometimes drawn three times wider, and the weights undo
        that: theta for a :class:`SingleIndex`, and the feature's blocks for a
        :class:`Hierarchical`. A plain target does not know its directions and widens single
        coordinates, which misses a tail along any other line. Without ``tails``, all weights are 1.
        """
        n, generator = checks.count("samples", n), seeds.stream(seed, "test points")
        rows = _rows_per_draw(self.d)
        for start in range(0, n, rows):
            shape = (min(rows, n - start), self.d)
            x = torch.randn(shape, generator=generator, dtype=torch.float32).double()
            x, weights = self._widen(x, generator) if tails else (x, x.new_ones(len(x)))
            yield self._mixed(x), weights

    def _widen(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        return widen(x, generator)

    def _arguments(self) -> str:
        return f"{name_of(self.function)}, d={self.d}"

    def __repr__(self) -> str:
        changes = ["a channel"] * bool(self.channel) + ["a covariance"] * (self.mixing is not None)
        observed = f" with {' and '.join(changes)}" if changes else ""
        return f"{type(self).__name__}({self._arguments()}, noise={self.noise:g}){observed}"


class SingleIndex(Target):
    """``y = link(theta . x) + noise * N(0, 1)``, for a unit vector ``theta`` drawn from ``seed``.

    ``standardize`` centres the link and scales it to variance 1, before the noise is added.

    >>> SingleIndex(hermite.basis(3), d=512)
    SingleIndex(Series(1 h3), d=512, noise=0)
    """

    def __init__(
        self, link: Link, d: int, *, noise: float = 0.0, seed: int = 0, standardize: bool = False
    ) -> None:
        super().__init__(self._evaluate, checks.integer("d", d, least=2), noise=noise)
        mean, deviation = quadrature.mean_and_deviation(link)
        standardize = checks.flag("standardize", standardize)
        self.link = _standardized(link, mean, deviation) if standardize else link
        self.theta = seeds.sphere(seeds.stream(seed, "theta"), 1, self.d)[0]

    def feature(self, x: Tensor) -> Tensor:
        """The hidden coordinate ``theta . x``."""
        return x @ self.theta.to(x)

    def _evaluate(self, x: Tensor) -> Tensor:
        return as_function(self.link)(self.feature(x))

    def _widen(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        return widen_along(self.theta[None], x, generator)

    def _arguments(self) -> str:
        return f"{name_of(self.link)}, d={self.d}"


class Hierarchical(Target):
    """``y = link(feature(x)) + noise * N(0, 1)``, for a feature from :mod:`lib.features`.

    ``standardize`` centres the labels and scales them to variance 1 at this d: exactly for a
    polynomial link of a sum of terms, and otherwise from 200,000 weighted samples.

    >>> from lib import features
    >>> Hierarchical(torch.tanh, features.quadratic(d=8))
    Hierarchical(tanh, quadratic(d=8, degree=2, 8 terms), noise=0)
    """

    def __init__(
        self, link: Link, feature: Feature | Dense, *, noise: float = 0.0, standardize: bool = False
    ) -> None:
        if not isinstance(feature, Feature | Dense):
            raise TypeError(
                f"feature must come from lib.features, got {feature!r}. "
                "For any other function of x, use lib.Target."
            )
        super().__init__(self._evaluate, feature.d, noise=noise)
        gaussian_units = quadrature.mean_and_deviation(link)
        refuse_infinite_variance(as_function(link), feature)
        self.link, self.feature = link, feature
        if checks.flag("standardize", standardize):
            # Gaussian units first, which keep the squares in range.
            self.link = _standardized(hermite.as_polynomial(link) or link, *gaussian_units)
            self.link = _standardized(self.link, *self._mean_and_deviation())

    def _mean_and_deviation(self) -> tuple[float, float]:
        if isinstance(self.link, hermite.Series) and isinstance(self.feature, Feature):
            mean, variance = self.feature.mean_and_variance(self.link)
            return mean, math.sqrt(variance)
        chunks = [(self(x), weights) for x, weights in self.test_points(200_000)]
        y, weights = map(torch.cat, zip(*chunks))
        mean = float(weights @ y / weights.sum())
        return mean, math.sqrt(weights @ (y - mean) ** 2 / weights.sum())

    def _evaluate(self, x: Tensor) -> Tensor:
        return as_function(self.link)(self.feature(x))

    def _widen(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        return widen_terms(self.feature, x, generator)

    def _arguments(self) -> str:
        return f"{name_of(self.link)}, {self.feature}"


Data = Target | tuple[Any, Any]


def _rows_per_draw(d: int) -> int:
    """How many rows a stream draws at a time: a power of two, of about a million numbers.

    Inputs and noise take turns on one generator, so this is part of what a seed means. It must
    never change, and nothing that is tuned for speed or memory may share it.
    """
    rows = 2 ** max(4, min(12, 20 - math.ceil(math.log2(d))))
    checks.memory(3 * rows * d, f"Drawing samples in d={d:,}", "Lower d.")
    return rows


def _in_turn(first: Any, second: Any, values: np.ndarray, rng: np.random.Generator) -> Any:
    return second(np.asarray(first(values, rng)), rng)


def _square_root(covariance: Tensor, d: int) -> Tensor:
    matrix = covariance.diag() if covariance.ndim == 1 else covariance
    if matrix.shape != (d, d):
        raise ValueError(f"covariance must have shape ({d}, {d}), got {tuple(covariance.shape)}.")
    factor, failed = torch.linalg.cholesky_ex(matrix, upper=True)
    if failed or (matrix - matrix.T).abs().max() > 1e-5 * matrix.max():
        raise ValueError("covariance must be symmetric and positive definite.")
    return factor


def _narrowed(y: Tensor, dtype: torch.dtype) -> Tensor:
    narrow, spread = y.to(dtype), y.max() - y.min()
    if not narrow.isfinite().all():
        raise ValueError(f"The labels overflow {dtype}. Pass dtype=torch.float64.")
    if spread > 0 and (narrow - y).abs().max() > 0.01 * spread:
        warn(f"{dtype} rounds away much of the labels' variation. Pass dtype=torch.float64.")
    return narrow


def _standardized(link: Link, mean: float, deviation: float) -> Link:
    if isinstance(link, hermite.Series):
        return (link - mean) / deviation
    return _Standardized(as_function(link), mean, deviation)


@dataclass(frozen=True, repr=False)
class _Standardized:
    """A class and not a closure, so that a target can be pickled."""

    function: TensorFunction
    mean: float
    deviation: float

    def __call__(self, z: Tensor) -> Tensor:
        return (self.function(z) - self.mean) / self.deviation

    def __repr__(self) -> str:
        return "standardized"
