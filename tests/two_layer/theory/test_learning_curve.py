"""The predicted test error, its inverse, and the advice that the report builds on them."""

import math

import numpy as np
import pytest
import torch

import lib
from lib.display import report
from lib.hermite import basis
from lib.two_layer.theory.learning_curve import LearningCurve
from lib.two_layer.theory.population import Layer


def test_phase_two_matches_a_regression_on_samples():
    target, recipe = (
        lib.SingleIndex(basis(2) + basis(1), 12, standardize=True),
        lib.Recipe(width=16),
    )
    network = lib.fit_two_layer(target, recipe=recipe, samples=400).network
    w = network.w.detach()
    layer = Layer(w @ target.theta, w @ w.T)
    refit = lib.fit_head(network, target, samples=200_000, penalty=recipe.penalty).network
    predicted = LearningCurve(target.link, 12, recipe)._phase_two(layer, 0, 200_000)
    assert predicted == pytest.approx(lib.relative_error(refit, target), rel=0.05)


@pytest.mark.parametrize(("ratio", "noise", "reuse"), [(40, 0.0, True), (60, 0.5, False)])
def test_the_prediction_is_near_the_median_run(ratio, noise, reuse):
    def link(z):
        return torch.tanh(z) ** 2

    def run(seed):
        target = lib.SingleIndex(link, 128, noise=noise * 0.3, seed=seed)
        fit = lib.fit_two_layer(target, samples=ratio * 128, reuse=reuse, seed=seed)
        return lib.relative_error(fit.network, target, samples=5000)

    predicted = lib.predict_error(link, 128, ratio * 128, noise=noise * 0.3, reuse=reuse)
    assert 1 / 1.5 < np.median([run(seed) for seed in range(5)]) / predicted < 1.5


def test_the_budget_inverts_the_prediction_at_a_huge_d():
    small = {"width": 32}
    samples = lib.samples_for(basis(2), 10**7, 0.1, **small)
    assert lib.predict_error(basis(2), 10**7, samples, **small) == pytest.approx(0.1, rel=0.15)


def test_a_goal_out_of_reach_is_said_to_be():
    with pytest.warns(lib.StallWarning, match="No budget"):
        assert lib.samples_for(basis(4), 10**6, 0.1, reuse=False, width=8) == math.inf
    with pytest.raises(ValueError, match="larger error="):
        _ = report(torch.sign, 128, error=1e-4, recipe=lib.Recipe(width=8)).budget


def test_the_stored_forecasts_are_as_good_as_the_reference_says():
    runs = lib.studies.load("error_forecast").query("d >= 128")
    medians = runs.groupby(["link", "d", "ratio", "noise"])[["error", "predicted"]].median()
    judged = medians[medians.error.between(0.02, 0.8)]
    close = (judged.error / judged.predicted).between(1 / 1.5, 1.5)
    assert close.mean() > 0.9


def test_the_default_budget_warns_where_it_falls_short(recwarn):
    target = lib.SingleIndex(lambda z: torch.cos(3 * z), 64)
    with pytest.warns(lib.FitWarning, match="lib.display.report"):
        lib.fit_two_layer(target)
    lib.fit_two_layer(target, samples=20_000)
    lib.fit_two_layer(lib.SingleIndex(torch.tanh, 16, noise=1.0))
    assert not recwarn


def test_a_reports_mistakes_are_named():
    with pytest.raises(ValueError, match="Raise d"):
        report(basis(3), d=4).confirm()
    assert "too short" in repr(report(basis(3), d=256).confirm(budget=100))
    with pytest.raises(TypeError, match="Did you mean 'gamma'"):
        report(basis(3), gama=0.1)
    with pytest.raises((TypeError, ValueError), match="return"):
        report(lambda z: None)


def test_a_forecast_that_hangs_on_luck_says_so():
    wide = lib.activations.SpreadLogCosh(0.1, 1.5)
    recipe = lib.Recipe(activation=wide, gamma=0.1, final_gamma=0.013, reuse=False)
    for seed in (0, 1):  # real runs end anywhere from 0.1 to 1
        with pytest.warns(lib.CloseCallWarning, match="luck decides"):
            lib.predict_error(basis(3), 256, 95_873, recipe=recipe, seed=seed)
