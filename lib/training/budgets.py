"""From a predicted learning curve to the budget that reaches a goal."""

import math
from collections.abc import Callable
from functools import cache


def invert(
    error: Callable[[float], float],
    goal: float,
    start: float,
    ends: tuple[float, float],
    solve: Callable[..., float],
) -> float:
    """The samples, to 2%, at which ``error`` falls to ``goal``: infinity if the ``ends`` are short.

    From ``start`` it moves by factors of 4 until the verdict changes. Then ``solve``, which is one
    of scipy's root finders, closes in.
    """
    gap = cache(lambda log_samples: math.log(error(math.exp(log_samples)) / goal + 1e-12))
    log_samples, step = math.log(start), math.log(4)
    enough = gap(log_samples) <= 0
    while 1.01 * ends[0] < math.exp(log_samples) < 0.99 * ends[1]:
        last, log_samples = log_samples, log_samples + (-step if enough else step)
        if (gap(log_samples) <= 0) != enough:
            return math.exp(solve(gap, last, log_samples, xtol=0.02))
    return ends[0] if enough else math.inf
