"""How one neuron's sample count grows with d, with reuse and without."""

import lib
from lib import hermite
from lib.studies.book.study import Result
from lib.two_layer.activations import Custom


def matched_activation(degree: int) -> Custom:
    """Online SGD's best case on a Hermite link: the link's own slope, clipped to +-2."""
    link = hermite.basis(degree)
    slope = link.derivative()
    return Custom(link, lambda z: slope(z).clamp(-2, 2))


def theory_step(degree: int, d: int) -> float:
    """The online step that balances signal and drag at the equator."""
    return {2: 0.25, 3: 2, 4: 4, 5: 8}[degree] * d ** (1 - degree / 2)


def reuse_time(degree: int, d: int, seed: int) -> Result:
    """Samples until half of 64 neurons reach overlap 0.5, with reuse."""
    run = lib.simulate_overlap(
        hermite.basis(degree), d, 60 * d, neurons=64, stop_at=0.5, records=600, seed=seed
    )
    return {"samples": run.samples_to(0.5), "budget": 60 * d}


def online_time(degree: int, d: int, boost: float, seed: int) -> Result:
    """The same count for online SGD, at ``boost`` times the theory's step."""
    budget = 20 * d + round({2: 0, 3: 0.4, 4: 0.03, 5: 0.008}[degree] * d ** (degree - 1))
    run = lib.simulate_overlap(
        hermite.basis(degree),
        d,
        budget,
        neurons=64,
        reuse=False,
        activation=matched_activation(degree),
        gamma=boost * theory_step(degree, d),
        start=(1, 1),
        stop_at=0.5,
        records=600,
        seed=seed,
    )
    return {"samples": run.samples_to(0.5), "budget": budget}
