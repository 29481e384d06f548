"""A ReLU network trained in the usual way, over one pass or many."""

from contextlib import suppress
from typing import Any

import lib
from lib import hermite
from lib.studies.book.study import Result

ONE_PASS_RATES = (0.4, 1.2, 2.4, 4.8, 9.6)


def plain_training(method: str, d: int, ratio: int, seed: int, device: str = "cpu") -> Result:
    """A ReLU network on h3: 1,024 full-batch steps, or one pass of SGD at its best rate."""
    target = lib.SingleIndex(hermite.basis(3), d, seed=seed)

    def score(rate: float, **settings: Any) -> Result:
        fit = lib.fit_plain(target, samples=ratio * d, learning_rate=rate, seed=seed, **settings)
        return {"error": lib.relative_error(fit.network, target, samples=20_000), "rate": rate}

    if method == "full batch":
        return score(0.25, device=device)
    tried = []
    for rate in ONE_PASS_RATES:
        with suppress(ValueError):  # the largest rates diverge
            tried.append(score(rate / d, epochs=1, batch_size=8))
    return min(tried, key=lambda result: result["error"])


def multi_pass(method: str, d: int, ratio: int, seed: int) -> Result:
    """Minibatch SGD on h3: 40 passes, one pass, or one pass over 40 times as many samples."""
    target = lib.SingleIndex(hermite.basis(3), d, seed=seed)
    epochs, more = {"40 passes": (40, 1), "one pass": (1, 1), "40 times the data": (1, 40)}[method]
    fit = lib.fit_plain(
        target,
        samples=more * ratio * d,
        epochs=epochs,
        batch_size=2 * d,
        learning_rate=0.15,
        seed=seed,
    )
    return {"error": lib.relative_error(fit.network, target, samples=20_000)}
