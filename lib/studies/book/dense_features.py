"""The approximate Stein's lemma on features inside and outside the paper's assumption."""

import math

import torch

import lib
from lib import features, hermite
from lib.studies.book.layerwise import make_target
from lib.studies.book.study import Result


def dense_stein(feature: str, link: str, d: int, seed: int, device: str = "cpu") -> Result:
    """Lemma 2's residuals for a dense random cubic, and for the sum of h3 as the control."""
    p = features.dense(d, 3, seed=seed) if feature == "dense" else features.hermite_sum(d, 3)
    g = {"z + z^2/2": lambda z: z + z**2 / 2, "tanh z": torch.tanh}[link]
    found = lib.estimate_residuals(g, p, d, 3, samples=200_000, seed=seed, device=device)
    errors = {f"{name}_error": found.errors[name] for name in ("top", "low")}
    return {"top": found.top, "low": found.low, **errors}


def stein_constant(k: int) -> float:
    """The lemma's C_k, from Chapter 12A. A feature of even degree leaves nothing in odd degrees."""
    f = math.factorial
    return math.hypot(
        *(
            math.sqrt(f(k) * f(m) * f(k + m - 2 * j)) / (m * f(j - 1) * f(k - j) * f(m - j))
            for m in range(1, k + 1)
            for j in range(1, min(m, k - 1) + 1)
            if k % 2 or m % 2 == 0
        )
    )


def stein_bound(feature: str, link: str, d: int, seed: int) -> Result:
    """Both sides of the lemma for any feature. The ``noise`` in the left is 0 if it is exact."""
    target = make_target(feature, link, d)
    p, series = target.feature, hermite.as_polynomial(target.link)
    constant = stein_constant(p.degree) * p.spike
    if isinstance(p, features.Dense) and link == "z + z^2/2":  # by Chapter 12A's exercise
        gram = p.tensor.flatten(1) @ p.tensor.flatten(1).T
        return {"residual": 3 * float(gram.norm()) / 2**0.5, "noise": 0.0, "bound": constant}
    if isinstance(p, features.Feature) and series is not None:
        mean, square = p.expectation(series.derivative()), p.expectation(series.derivative() ** 2)
        found = lib.stein_residuals(series, p)
    else:
        chunks = ((p(x), weights) for x, weights in target.test_points(10**6, seed=seed))
        values, weights = map(torch.cat, zip(*chunks))
        slopes = torch.func.grad(lambda z: target.link(z).sum())(values)
        mean, square = (float(weights @ slopes**j / weights.sum()) for j in (1, 2))
        found = lib.stein_residuals(target.link, p, samples=10**6, seed=seed)
    # The paper's residuals are measured from the Gaussian slope, and the lemma's from E[g'(p)].
    across = max(0.0, found.top**2 - (found.alignment - found.slope) ** 2)
    return {
        "residual": math.sqrt(found.low**2 + across + (found.alignment - mean) ** 2),
        "noise": math.hypot(*(found.errors.get(name, 0.0) for name in ("top", "low"))),
        "bound": constant * math.sqrt(square - mean**2),
    }
