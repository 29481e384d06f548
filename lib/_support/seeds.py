"""One random stream for each seed and purpose, apart from the global generators.

Everything is drawn on the CPU, so that a seed means the same numbers on every device.
"""

import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from lib._support import checks
from lib._support.alerts import warn

_used_seed_zero: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()


def for_a_draw(target: object, seed: int | None) -> int:
    """The seed, or 0 if none is given, with a warning where that repeats an earlier draw."""
    if seed is None and id(target) in _used_seed_zero:
        warn(
            "This draw starts with the same rows as an earlier one from this target, since both "
            "use seed 0. For a test set, pass seed=1. To repeat the rows, pass seed=0."
        )
    if not seed:
        _used_seed_zero[id(target)] = target
    return 0 if seed is None else seed


def numpy_stream(seed: int, purpose: str) -> np.random.Generator:
    entropy = [checks.integer("seed", seed, least=0), zlib.crc32(purpose.encode())]
    return np.random.default_rng(entropy)


def stream(seed: int, purpose: str) -> torch.Generator:
    checks.default_device()
    return torch.Generator().manual_seed(int(numpy_stream(seed, purpose).integers(2**63)))


@contextmanager
def lent_to_torch(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generator for a while, for layers such as dropout that take no other."""
    number, gpus = stream(seed, "layers").initial_seed(), [device] * (device.type == "cuda")
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(number)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(number)
        yield


def normal(generator: torch.Generator, *shape: int) -> torch.Tensor:
    return torch.randn(shape, generator=generator, dtype=torch.float64)


def sphere(generator: torch.Generator, rows: int, d: int) -> torch.Tensor:
    """Rows drawn uniformly from the unit sphere."""
    checks.memory(2 * rows * d, f"Drawing {rows:,} directions in d={d:,}", "Lower d or the width.")
    return torch.nn.functional.normalize(normal(generator, rows, d), dim=1)


def signs(generator: torch.Generator, *shape: int) -> torch.Tensor:
    return 2 * torch.randint(2, shape, generator=generator, dtype=torch.float64) - 1
