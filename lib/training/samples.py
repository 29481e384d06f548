"""A target or ``(x, y)`` goes in; checked samples with standardised labels come out.

This is all that a trainer sees of its problem.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from lib._support import checks, seeds
from lib._support.arrays import column_names, is_constant
from lib._support.modes import ahead
from lib._support.rows import as_rows
from lib.targets import Data, Target
from lib.training.whitening import warn_if_not_gaussian

Chunks = Iterator[tuple[Tensor, Tensor]]

# How many of a target's first samples set the labels' mean and scale. They are trained on too.
PILOT = 16_384
# Given rows are handed on in chunks of about this many numbers, and of at most this many rows.
_CHUNK_FLOATS, CHUNK_ROWS = 2**20, 4096
# The inputs' distribution is judged on one chunk's worth, and on no fewer rows than this.
_ROWS_TO_JUDGE = 2000
_SMALL_TABLE = 2500


@dataclass(frozen=True, repr=False)
class Samples:
    """``n`` samples in a fixed random order, with labels standardised by the first ``pilot``.

    A table brings the names of its ``columns``. A target can give ``fresh`` samples besides.
    """

    n: int
    d: int
    device: torch.device
    read: Callable[[int, int], Chunks]
    pilot: int
    seed: int
    columns: list[str] | None = None
    fresh: Callable[[int], Chunks] | None = None
    is_fold: bool = False

    @cached_property
    def units(self) -> tuple[float, float]:
        """The labels' mean and scale. They wait until needed, so that a refusal comes at once."""
        labels = torch.cat([y for _, y in self.read(0, self.pilot)])
        if is_constant(labels):
            raise ValueError(f"The labels are constant (all {labels[0]:g}): nothing to learn.")
        size = float(labels.abs().max())  # keeps the squares in range
        return float(labels.mean()), size * float((labels / size).std())

    @property
    def settings(self) -> dict[str, int | str]:
        """The arguments that open the same samples again."""
        return {"samples": self.n, "seed": self.seed, "device": str(self.device)}

    def folds(self, count: int) -> Iterator[tuple["Samples", Chunks]]:
        """Up to five ways to hold out a fifth: each time the rest, and the rows held out."""
        kept = self.n - self.n // 5
        for turn in range(count):
            read = partial(self._turned, turn * (self.n // 5))
            yield replace(self, n=kept, read=read, is_fold=True), read(kept, self.n)

    def _turned(self, by: int, start: int, stop: int) -> Chunks:
        for first, last in ((start + by, stop + by), (start + by - self.n, stop + by - self.n)):
            if (first := max(first, 0)) < (last := min(last, self.n)):
                yield from self.read(first, last)

    @property
    def is_small_table(self) -> bool:
        """Whether these are given rows, few enough to overfit and to train on five times over."""
        return self.fresh is None and not self.is_fold and 20 <= self.n <= _SMALL_TABLE

    def chunks(self, start: int, stop: int, dtype: torch.dtype = torch.float64) -> Chunks:
        """The samples ``start`` to ``stop``, a few megabytes at a time."""
        return self.standardized(self.read(start, stop), dtype)

    def standardized(self, rows: Chunks, dtype: torch.dtype = torch.float64) -> Chunks:
        mean, scale = self.units
        for x, y in rows:
            yield x.to(self.device, dtype), ((y - mean) / scale).to(self.device, dtype)

    def batches(self, stop: int, size: int, dtype: torch.dtype) -> Chunks:
        """The first ``stop`` samples in batches of ``size``. The last may be shorter."""
        yield from rebatched(ahead(self.chunks(0, stop, dtype)), size)

    def all(self, dtype: torch.dtype, stop: int | None = None) -> tuple[Tensor, Tensor]:
        """Every sample at once, or the first ``stop``."""
        n, start = stop or self.n, 0
        size = n * self.d * dtype.itemsize // 8
        checks.memory(size, f"Holding {n:,} samples", "Lower samples.", self.device)
        x, y = (torch.empty(s, dtype=dtype, device=self.device) for s in ((n, self.d), (n,)))
        for rows, labels in self.chunks(0, n, dtype):
            x[start : start + len(rows)], y[start : start + len(rows)] = rows, labels
            start += len(rows)
        return x, y


def rebatched(chunks: Chunks, size: int) -> Chunks:
    """The same rows in batches of ``size``. The last may be shorter."""
    waiting: list[tuple[Tensor, Tensor]] = []
    for chunk in chunks:
        waiting.append(chunk)
        if (rows := sum(len(y) for _, y in waiting)) >= size:
            x, y = chunk if len(waiting) == 1 else map(torch.cat, zip(*waiting))
            whole = rows - rows % size
            yield from zip(x[:whole].split(size), y[:whole].split(size))
            waiting = [(x[whole:], y[whole:])] if whole < rows else []
    if waiting:
        x, y = map(torch.cat, zip(*waiting))
        yield x, y


def as_samples(
    data: Data | Samples,
    samples: int | None,
    default: Callable[[int], int],
    *,
    seed: int,
    device: checks.Device,
) -> Samples:
    """Open ``data``. Without ``samples``, a target gives ``default(d)`` and a pair every row."""
    if isinstance(data, Samples):
        return data
    where, seed = checks.device(device), checks.integer("seed", seed, least=0)
    n = None if samples is None else checks.budget(samples, least=4)
    if isinstance(data, Target):
        n = checks.count("samples", n or default(data.d))
        fresh = partial(data.stream, seed=seed, purpose="check")
        return Samples(
            n, data.d, where, _target_reader(data, seed), min(n, PILOT), seed, fresh=fresh
        )

    x, y = as_rows(data)
    if len(x) < (n or 4):
        raise ValueError(f"Training needs {n or 4} samples, but the data has {len(x)} rows.")
    order, d = _shuffled(x, y, seed)[:n], x.shape[1]
    rows = max(1, _CHUNK_FLOATS // d)
    warn_if_not_gaussian(x[order[: max(_ROWS_TO_JUDGE, rows)]], float(max(x.max(), -x.min())))

    def read(start: int, stop: int) -> Chunks:
        parts = order[start:stop].split(min(rows, CHUNK_ROWS))
        return ((x.index_select(0, part), y[part]) for part in parts)

    return Samples(len(order), d, where, read, len(order), seed, columns=column_names(data[0]))


def _target_reader(target: Target, seed: int) -> Callable[[int, int], Chunks]:
    def read(start: int, stop: int) -> Chunks:
        seen = 0
        for x, y in target.stream(stop, seed=seed, purpose="training"):
            skip, seen = max(0, start - seen), seen + len(x)
            if skip < len(x):
                yield x[skip:], y[skip:]

    return read


def _shuffled(x: Tensor, y: Tensor, seed: int) -> Tensor:
    """A random order of the rows that does not depend on the order they came in."""
    keys = [y.cpu().numpy(), *x[:, :4].T.cpu().numpy()]
    shuffle = seeds.numpy_stream(seed, "row order").permutation(len(x))
    return torch.from_numpy(np.lexsort(keys)[shuffle]).to(x.device)
