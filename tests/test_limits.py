"""The thresholds and the state evolution, against closed forms, published values and simulation."""

import math

import numpy as np
import pytest
import torch
from scipy.integrate import quad
from scipy.stats import norm

import lib
from lib.hermite import basis


@pytest.mark.parametrize("link", [lambda z: z**2, np.abs, lambda z: 7 - 3 * z**4, lambda z: z])
def test_a_label_that_gives_away_the_size_of_z_has_the_threshold_of_phase_retrieval(link):
    assert lib.weak_threshold(link) == pytest.approx(0.5, rel=2e-3)  # Mondelli and Montanari


@pytest.mark.parametrize("edge", [0.3, 0.6745, 1.5])
def test_a_door_has_its_closed_form(edge):
    inside, moment = 2 * norm.cdf(edge) - 1, 2 * edge * norm.pdf(edge)
    found = lib.weak_threshold(lambda z: 1 if abs(z) > edge else -1)
    assert found == pytest.approx(inside * (1 - inside) / moment**2, rel=1e-6)


@pytest.mark.parametrize("noise", [0.3, 1.0])
def test_a_noisy_line_has_its_closed_forms(noise):
    found = lib.weak_threshold(lambda z: z, noise=noise)
    assert found == pytest.approx((1 + noise**2) ** 2 / 2, rel=0.01)
    for ratio in (0.3, 1, 4):  # q / (1 - q) = ratio / (1 - q + noise**2)
        middle = (1 + noise**2 + ratio) / 2
        q = middle - math.sqrt(middle**2 - ratio)
        assert lib.limit_overlap(lambda z: z, ratio, noise=noise) == pytest.approx(q**0.5, abs=3e-3)


def test_phase_retrieval_matches_the_published_curve():
    # Maillard, Loureiro, Krzakala and Zdeborová (2020), real Gaussian sensing: 1 - overlap**2.
    published = {0.61: 0.9417, 0.745: 0.8369, 0.88: 0.6942, 1.0015: 0.5212, 1.096: 0.3212}
    found = 1 - lib.limit_overlap(torch.abs, list(published)) ** 2
    assert found.tolist() == pytest.approx(list(published.values()), abs=3e-3)
    below, short, exact = lib.limit_overlap(torch.abs, [0.49, 1.12, 1.135])
    assert below == 0 and short < 0.9 and exact > 0.9999


def test_the_sign_matches_its_own_state_evolution():
    def gain(q):
        def term(t):
            s = t * math.sqrt(q / (1 - q))
            return 2 * norm.pdf(t) * math.exp(2 * norm.logpdf(s) - norm.logcdf(s))

        return quad(term, -8, 8)[0] / (1 - q)

    q = 0.0
    for _ in range(40):
        q = 1 - 1 / (1 + 2 * gain(q))
    assert lib.limit_overlap(torch.sign, 2) == pytest.approx(q**0.5, abs=2e-3)


def test_the_best_transform_works_on_samples_and_only_past_the_threshold():
    link, d = basis(4), 600
    transform, threshold = lib.best_transform(link), lib.weak_threshold(link)
    target = lib.SingleIndex(link, d)

    def found(ratio, transform):
        x, y = target.sample(round(ratio * d), seed=0, dtype=torch.float64)
        top = torch.linalg.eigh((x.T * transform(y)) @ x).eigenvectors[:, -1]
        return abs(lib.overlap(top, target))

    def tamed(y):  # the finite sample's version of a transform that is unbounded below
        return transform(y).clamp(min=-5)

    assert found(threshold / 3, tamed) < 0.25 < 0.5 < found(4 * threshold, tamed)
    assert found(4 * threshold, tamed) > found(4 * threshold, lambda y: y) + 0.1


@pytest.mark.parametrize("link", [torch.sign, lambda z: z**2 * torch.exp(-(z**2))])
def test_no_signal_in_degree_two_means_no_threshold(link):
    assert lib.weak_threshold(link) == math.inf
    with pytest.raises(ValueError, match="no spectral method"):
        lib.best_transform(link)


def test_bad_arguments_are_named():
    for call, message in [
        (lambda: lib.limit_overlap(torch.abs, -1), "negative"),
        (lambda: lib.limit_overlap(torch.abs, math.nan), "NaN"),
        (lambda: lib.weak_threshold(torch.abs, noise=-1), "noise"),
        (lambda: lib.weak_threshold(lambda z: 0 * z), "constant"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("steepness", [5, 10, 50])
def test_a_link_that_saturates_is_queried_unless_noise_hides_its_flat_part(steepness):
    with pytest.warns(lib.CloseCallWarning, match="nearly flat"):
        lib.weak_threshold(lambda z: torch.tanh(steepness * z))
    assert lib.weak_threshold(lambda z: torch.tanh(steepness * z), noise=0.1) > 0.5
    assert lib.weak_threshold(lambda z: torch.tanh(2 * z)) == pytest.approx(0.5, abs=0.01)
