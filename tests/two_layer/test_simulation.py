import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import stats

import lib
from lib.hermite import basis
from lib.two_layer import simulation

LINK, D, SAMPLES, RUNS = basis(1) + basis(2) + basis(3), 160, 1200, 100
SMALL = lib.Recipe(width=6, batch_size=40, gamma=0.4, final_gamma=0.1, weak=0.5, held_out=0.2)
RECIPES = {
    "reuse": SMALL,
    "squared loss, large outputs": SMALL.replace(loss="squared", output_scale=3),
    "averaged, one pass": SMALL.replace(average=0.5, reuse=False, loss="huber"),
    "in turn": SMALL.replace(batch_size=1, rule=lib.rules.single, loss="absolute"),
}


def scores(error, overlaps):
    return [error, float(overlaps.abs().mean()), float(overlaps.square().max())]


def simulated(recipe, d=D):
    settings = {"recipe": recipe, "noise": 0.5, "test_samples": 1000}
    runs = (lib.simulate_network(LINK, d, SAMPLES, seed=seed, **settings) for seed in range(RUNS))
    return np.array([scores(run.error, run.overlap) for run in runs])


def trained(recipe):
    rows = []
    for seed in range(RUNS, 2 * RUNS):
        target = lib.SingleIndex(LINK, D, noise=0.5, seed=seed)
        network = lib.fit_two_layer(target, recipe=recipe, samples=SAMPLES, seed=seed).network
        error = lib.relative_error(network, target, samples=1000, seed=seed)
        rows.append(scores(error, lib.overlap(network, target)))
    return np.array(rows)


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.slow
def test_the_simulation_has_the_law_of_the_trainer(name, monkeypatch):
    monkeypatch.setattr(simulation, "fit_two_layer", None)  # it must not fall back on the trainer
    real = trained(RECIPES[name])
    assert stats.ks_2samp(simulated(RECIPES[name]), real).pvalue.min() > 0.001
    if name == "reuse":  # the same test does notice a wrong dimension
        assert stats.ks_2samp(simulated(SMALL, d=3 * D // 2), real).pvalue.min() < 0.001


def test_real_samples_in_the_simulations_coordinates_give_the_trainers_own_weights(monkeypatch):
    """The law is right because each run is: rotate real inputs into the axes of each block."""
    d, width, block, blocks = 300, 5, 128, 3
    recipe = lib.Recipe(width=width, batch_size=32, gamma=0.5, dtype=torch.float64)
    plan = recipe.plan(d, blocks * block)
    target = lib.Target(lambda x: LINK(x[:, 0]), d)
    source = simulation.as_samples(target, plan.budget, int, seed=0, device="cpu")
    network = lib.TwoLayerNetwork(d, width).requires_grad_(False)
    real, short = (simulation.PhaseOne(network, source, plan, d) for _ in range(2))
    w, theta = network.w.clone(), torch.eye(d).double()[:1]
    vectors = torch.nn.functional.pad(w @ axes(theta, w), (0, block))
    for x, y in source.batches(plan.first, block, torch.float64):
        turned = x @ axes(theta, w, x)
        for rows in torch.arange(block).split(32):
            real.step(w, None, x[rows], y[rows])
            short.step(vectors, None, turned[rows], y[rows])
        simulation._turn_back(vectors, 1 + width)
    torch.testing.assert_close(vectors[:, : 1 + width], w @ axes(theta, w))
    assert (w - network.w).norm() > 1


def axes(*rows):
    """Gram-Schmidt."""
    q, r = torch.linalg.qr(torch.cat(rows).T)
    return q * r.diagonal().sign()


def test_triangles_have_the_inner_products_of_gaussian_vectors():
    draws = simulation._Draws(np.random.default_rng(0), torch.device("cpu"), torch.float32)
    triangles = draws.triangles(4000, 4, 7)
    real = torch.randn(4000, 4, 7, generator=torch.Generator().manual_seed(0))
    ours, theirs = ((each @ each.mT).flatten(1) for each in (triangles, real))
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 0.001
    pairs = torch.cat([ours[:2000], ours[2000:]], 1)  # two triangles come from each square
    assert np.abs(np.corrcoef(pairs.T)[:16, 16:]).max() < 0.09
    assert stats.kstest(draws.normal(200_001), "norm").pvalue > 0.001


def test_the_most_extreme_bits_give_finite_gaussians():
    class Extremes:
        bit_generator = property(lambda self: self)

        def random_raw(self, size):
            return np.array([-(2**31), 2**31 - 1], np.int32).view(np.uint64)

    values = simulation._Draws(Extremes(), torch.device("cpu"), torch.float32).normal(2)
    assert values.tolist() == pytest.approx([-5.42, 5.42], abs=0.01)


def test_a_huge_d_runs_and_starts_at_the_equator():
    run = lib.simulate_network(basis(3), 10**12, 256, batch_size=64, test_samples=1000)
    assert 0.7 < float(run.overlap.square().mean()) * 10**12 < 1.4 and run.error > 0.99


def test_a_small_d_is_the_trainers_own_run():
    target = lib.SingleIndex(basis(2), 16)
    network = lib.fit_two_layer(target, samples=999).network
    assert lib.simulate_network(basis(2), 16, 999).error == lib.relative_error(network, target)


def test_a_run_repeats_from_its_own_recipe_and_can_be_stored():
    run = pickle.loads(pickle.dumps(lib.simulate_network(LINK, 999, 500, width=4, seed=3)))
    assert (
        lib.simulate_network(LINK, 999, run.samples, recipe=run.recipe, seed=3).error == run.error
    )


def test_neurons_that_merge_do_not_break_the_rotation():
    same = lib.activations.Matched(basis(1))
    settings = {"activation": same, "gamma": 5, "weak": 1, "reuse": False, "batch_size": 8}
    run = lib.simulate_network(basis(1), 150, 9000, width=8, **settings)
    assert np.ptp(run.overlap.numpy()) < 1e-4 and run.overlap.isfinite().all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": 10**11}, "too large"),
        ({"samples": 2}, "at least 4"),
        ({"d": 10**9, "batch_size": 10**6, "samples": 10**7}, "GB"),
        ({"activation": basis(7), "c": 1e9}, "diverged"),
        ({"gama": 1}, "Did you mean 'gamma'"),
        ({"link": lambda z: 0 * z}, "constant"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lib.simulate_network(**{"link": basis(3), "d": 999, "samples": 2000} | settings)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in Linux's units")
@pytest.mark.slow
def test_memory_does_not_grow_with_d_or_the_samples():
    code = (
        "import lib, resource; peak = lambda: resource.getrusage(0).ru_maxrss / 1000;"
        "before = peak(); lib.simulate_network(lib.hermite.basis(3), 65_536, 150_000);"
        "print(peak() - before)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", code])) < 200
