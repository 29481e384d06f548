import itertools
import math

import pytest
import torch
from scipy.special import eval_hermitenorm

import lib
from lib.features import hermite_sum, parity_sum, quadratic
from lib.hermite import basis
from tests.grids import SMALL_FEATURES, gaussian_grid

Z = basis(1)


@pytest.mark.parametrize("feature", [*SMALL_FEATURES, parity_sum(6, 3, weights=[1, -2])], ids=repr)
def test_exact_residuals_match_a_quadrature_grid(feature):
    link, k = 0.5 + Z - 0.7 * Z**2 + 0.2 * Z**3, feature.degree
    x, weights = gaussian_grid(feature.d, 5 if feature.d == 6 else 3 * k + 1)
    p = feature(x)
    h, parts = link(p), [0] * (k + 1)
    for degrees in itertools.product(range(k + 1), repeat=feature.d):
        if sum(degrees) <= k:
            factors = [
                eval_hermitenorm(j, x[:, i].numpy()) / math.factorial(j) ** 0.5
                for i, j in enumerate(degrees)
            ]
            element = torch.tensor(math.prod(factors))
            parts[sum(degrees)] += weights @ (h * element) * element
    expected = {
        "top": (weights @ (parts[k] - 1.6 * p) ** 2).sqrt(),
        "low": (weights @ sum(parts[1:k]) ** 2).sqrt(),
        "mean": weights @ h,
        "variance": weights @ (h - parts[0]) ** 2,
        "plateau": weights @ (h - sum(parts)) ** 2,
        "alignment": weights @ (h * p),
    }
    found = lib.stein_residuals(link, feature)
    for name, value in expected.items():
        assert getattr(found, name) == pytest.approx(float(value), rel=1e-8, abs=1e-8), name
    spectrum = lib.variance_by_degree(link, feature)
    assert float(spectrum[k + 1 :].sum()) == pytest.approx(found.plateau)


@pytest.mark.parametrize("d", [4, 100, 10**6])
def test_closed_forms_at_any_d(d):
    cube = lib.stein_residuals(lambda z: z**3, hermite_sum(d, 3, weights="signs"))
    expected = [15 + 1350 / d + 52380 / d**2, 90 / d, 9 * 6**0.5 / d]
    assert [cube.variance, cube.top, cube.low] == pytest.approx(expected, rel=1e-6)
    square = lib.stein_residuals(Z + Z**2, hermite_sum(d, 3))
    assert [square.top, square.low] == pytest.approx([0, (18 / d) ** 0.5], rel=1e-6, abs=1e-10)


def test_known_parity_case_and_standardising():
    found = lib.stein_residuals(Z + Z**2 + Z**3, parity_sum(6, 2))
    assert [found.mean, found.variance, found.top, found.low] == pytest.approx(
        [1, 220 / 3, 4 / 3**0.5, 0]
    )
    unit = lib.stein_residuals(Z + Z**2 + Z**3, parity_sum(6, 2), standardize=True)
    assert [unit.mean, unit.variance] == pytest.approx([0, 1], abs=1e-12)


def test_error_bars_are_calibrated():
    link, feature = Z + Z**2 / 2, hermite_sum(5, 3, weights="random", rotate=True)
    link = link + 0.02 * Z**3
    exact = lib.stein_residuals(link, feature)
    estimates = [
        lib.stein_residuals(link, feature, samples=20_000, seed=seed) for seed in range(12)
    ]
    for name in ("top", "low", "mean", "variance", "plateau", "alignment"):
        scores = torch.tensor(
            [(getattr(e, name) - getattr(exact, name)) / e.errors[name] for e in estimates]
        )
        assert 0.4 < scores.square().mean().sqrt() < 2, name


def test_other_links_are_estimated():
    x, weights = gaussian_grid(2, 150)
    h = torch.tanh(quadratic(2)(x))
    found = lib.stein_residuals(torch.tanh, quadratic(2))
    assert abs(found.variance - weights @ h**2) < 4 * found.errors["variance"] < 0.05
    with pytest.raises(ValueError, match="polynomial link"):
        lib.stein_residuals(torch.tanh, quadratic(5000))


@pytest.mark.parametrize("ratio", [3, 8])
def test_prediction_for_stage_one(ratio):
    target = lib.Hierarchical(lambda z: torch.tanh(3 * z), quadratic(24))
    fit = lib.fit_three_layer(target, 2, samples=ratio * 325)
    residuals = lib.stein_residuals(target.link, target.feature, samples=40_000)
    predicted = lib.predict_correlation(residuals, int(fit.history["samples"][0]), 325)
    assert 1 - lib.feature_correlation(fit.network, target) == pytest.approx(
        1 - predicted, rel=0.25
    )
