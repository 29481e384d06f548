import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from lib.studies import crossings, fit_exponent


def runs(seed, budget=np.inf):
    d = np.repeat([10, 20, 40, 80], 10)
    samples = 3 * d**2 * np.exp(0.4 * np.random.default_rng(seed).normal(size=40))
    return pd.DataFrame(
        {"d": d, "samples": np.where(samples < budget, samples, np.inf), "budget": budget}
    )


def test_without_censoring_it_is_least_squares_and_the_interval_covers():
    fits = [fit_exponent(runs(seed), resamples=300) for seed in range(60)]
    assert fits[0].exponent == pytest.approx(
        np.polyfit(np.log(runs(0).d), np.log(runs(0).samples), 1)[0]
    )
    assert 50 <= sum(low < 2 < high for low, high in (fit.interval for fit in fits)) < 60


def test_censored_fit_is_the_most_likely_line():
    table = runs(0, budget=12_000)
    x, y, censored = (
        np.log(table.d),
        np.log(table.samples.clip(upper=12_000)),
        np.isinf(table.samples),
    )

    def cost(p):
        law = stats.norm(p[0] * x + p[1], np.exp(p[2]))
        return -np.where(censored, law.logsf(y), law.logpdf(y)).sum()

    fit = fit_exponent(table, resamples=50)
    assert fit.censored == censored.sum() > 5
    assert fit.exponent == pytest.approx(optimize.minimize(cost, [2, 1, 0]).x[0], abs=1e-4)
    assert fit.exponent > fit_exponent(table[~censored]).exponent


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (runs(0, budget=250), "two or more"),
        (runs(0, budget=5000).drop(columns="budget"), "budget"),
        (runs(0).assign(failure="ValueError: no"), "cells failed"),
        (runs(0).assign(samples=np.nan), "positive"),
        (runs(0)[::10], "Add seeds"),
    ],
)
def test_tables_that_cannot_be_fitted(table, message):
    with pytest.raises(ValueError, match=message):
        fit_exponent(table)


def test_crossings_ignore_a_lucky_dip_and_censor_failures():
    curves = pd.DataFrame({"d": 8, "seed": [0] * 4 + [1] * 4, "samples": [1, 10, 100, 10_000] * 2})
    curves["error"] = [1, 0.1, 0.8, 0.2, 1, 1, 1, 0.6]
    found = crossings(curves, "error", 0.5, rising=False)
    assert found.samples.tolist() == pytest.approx([1000, np.inf])
    with pytest.raises(ValueError, match="starts past"):
        crossings(curves, "error", 2, rising=False)


def test_bounds_are_open_on_the_side_that_a_censored_run_could_move():
    whole = fit_exponent(runs(0))
    assert whole.bounds == pytest.approx(whole.interval)
    late = fit_exponent(runs(0, budget=12_000))
    assert 1.5 < late.bounds[0] < whole.bounds[0] and late.bounds[1] == np.inf
    early = runs(0).assign(budget=runs(0).samples / 2)
    early.loc[0, "samples"] = np.inf
    low, high = fit_exponent(early).bounds
    assert low == -np.inf and whole.bounds[1] <= high < whole.bounds[1] + 0.1


def test_the_t_interval_is_welchs_for_two_sizes():
    small, large = np.array([90.0, 100, 130]), np.array([800.0, 1500, 1000, 2100])
    table = pd.DataFrame({"d": [1] * 3 + [np.e] * 4, "samples": [*small, *large]})
    welch = stats.ttest_ind(np.log(large), np.log(small), equal_var=False).confidence_interval()
    assert fit_exponent(table, interval="t").interval == pytest.approx(tuple(welch))
    with pytest.raises(ValueError, match="two or more runs"):
        fit_exponent(table[2:], interval="t")


def test_with_three_seeds_the_t_interval_covers_and_the_bootstrap_does_not():
    rng, sizes = np.random.default_rng(0), np.repeat([64, 256, 1024], 3)
    covered = {"t": 0, "bootstrap": 0}
    for _ in range(200):
        table = pd.DataFrame({"d": sizes, "samples": sizes**2 * rng.lognormal(0, sizes / 2000)})
        for kind in covered:
            low, high = fit_exponent(table, interval=kind, resamples=200).interval
            covered[kind] += low < 2 < high
    assert covered["t"] >= 180 > 170 > covered["bootstrap"]


def test_a_curve_may_start_from_no_samples_and_must_say_if_it_falls():
    curve = pd.DataFrame({"d": 8, "seed": 0, "samples": [0, 100, 1000], "rho": [0.1, 0.9, 0.95]})
    assert crossings(curve, "rho", 0.5).samples[0] == pytest.approx(50)
    falling = curve.assign(error=[1, 0.3, 0.1])
    with pytest.raises(ValueError, match="rising=False"):
        crossings(falling, "error", 0.2)
    assert crossings(falling, "error", 0.2, rising=False).samples[0] == pytest.approx(1e5**0.5)
