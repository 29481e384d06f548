"""A student that is told the form of the feature: a sum of h3 along unknown directions."""

import math

import torch
from torch import Tensor

import lib
from lib import features
from lib._support import seeds
from lib.studies.book.study import Result, first_to_pass
from lib.training.adam import minimise

_LEVEL, _STEPS = 0.05, 1000


def student_error(d: int, samples: int, seed: int) -> float:
    """The test error of 2d units h3, trained by Adam with a fading penalty on their weights."""
    target = lib.Target(features.hermite_sum(d, 3, rotate=True, seed=seed), d)
    x, y = target.sample(samples, seed=seed)
    w = seeds.normal(seeds.stream(seed, "student"), 2 * d, d).float().requires_grad_()
    a, penalties = torch.zeros(2 * d, requires_grad=True), iter(torch.linspace(0.1, 0, _STEPS))

    def student(x: Tensor) -> Tensor:
        z = x.float() @ torch.nn.functional.normalize(w).T
        return (z * (z * z - 3)) @ a / math.sqrt(6 * d)

    def loss() -> Tensor:
        return (student(x) - y).square().mean() + next(penalties) * a.abs().sum() / d

    minimise(loss, [(w, 1), (a, 1)], learning_rate=0.4, steps=_STEPS)
    return lib.relative_error(student, target, tails=False)


def known_form(d: int, seed: int) -> Result:
    """The student's samples to a test error of 0.05."""
    return first_to_pass(
        lambda n: math.log(_LEVEL / student_error(d, round(n), seed)), 2 * d * d, d**3
    )
