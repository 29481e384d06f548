"""The plain algorithms learn by themselves. The trainers' tests hold the fast code against them."""

import inspect

import pytest
import torch

import lib
from lib import reference

NAMES = [
    name for name, f in vars(reference).items() if getattr(f, "__module__", "") == "lib.reference"
]


@pytest.mark.parametrize("name", NAMES)
def test_each_part_fits_on_one_screen(name):
    assert len(inspect.getsourcelines(getattr(reference, name))[0]) <= 32


@pytest.mark.parametrize(("second_step", "low", "high"), [(1, 0, 0.15), (0, 0.7, 1.3)])
def test_batch_reuse_learns_h3_and_fails_without_its_second_step(second_step, low, high):
    d, N, r_a, c, pairs = 128, 32, 1e-3, 2, 1200
    target = lib.SingleIndex(lib.hermite.basis(3), d)
    x, y = target.sample(16 * pairs, seed=0, dtype=torch.float64)
    schedule, rate = lib.Schedule(final_gamma=0.01, weak=0.2), c * N / (2 * r_a * d)
    predict = reference.batch_reuse(
        zip(x.split(16), y.split(16)),
        target.sample(20_000, seed=1, dtype=torch.float64),
        lambda z: torch.cosh(z + 0.2).log(),
        N=N,
        eta=[rate, second_step * rate] * pairs,
        xi=[1 - schedule.at(t / pairs) / c for t in range(pairs)],
        r_a=r_a,
        C_b=5,
        penalty=1e-10,
        generator=torch.Generator().manual_seed(0),
    )
    assert low < lib.relative_error(predict, target) < high
