import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

import lib
from lib import baselines

TARGET = lib.Hierarchical(torch.tanh, lib.features.quadratic(4))


def test_kernel_ridge_matches_scikit_learn():
    x, y = (part.numpy() for part in TARGET.sample(200, seed=0, dtype=torch.float64))
    fit = baselines.fit_kernel((x, y), sharpness=[0.5], ridge=[0.1, 1e6])
    theirs = KernelRidge(alpha=0.1, kernel="precomputed").fit(np.exp(x @ x.T / 8), y - y.mean())
    expected = theirs.predict(np.exp(-x @ x.T / 8)) + y.mean()
    np.testing.assert_allclose(fit.network(-x), expected, atol=1e-8)


def test_perceptron_learns_and_keeps_its_best_checkpoint():
    fit = baselines.fit_mlp(TARGET, (32, 32), samples=2000, steps=500, learning_rates=[1e-5, 0.01])
    assert lib.relative_error(fit.network, TARGET) < 0.1
    x, y = TARGET.sample(100, seed=0)
    noise = baselines.fit_mlp((x, y.roll(1)), (256,), steps=400, learning_rates=[0.01])
    assert noise.history["loss"][-1] < 0.2  # the last iterate memorises, and is not the one kept
    assert lib.relative_error(noise.network, (x, y.roll(1))) > 0.3


@pytest.mark.parametrize(("ratio", "low", "high"), [(0.25, 0, 0.25), (2.0, 0.7, 1)])
def test_spectral_estimate_on_either_side_of_one_half(ratio, low, high):
    target = lib.SingleIndex(lambda z: z**2, 600)
    found = baselines.spectral_direction(target, lambda y: (y - 1) / (y + 0.2), samples=ratio * 600)
    assert low <= lib.overlap(found, target).abs() <= high


def test_dropout_is_seeded_in_training_and_off_afterwards():
    module = torch.nn.Sequential(torch.nn.Linear(4, 64), torch.nn.Dropout(), torch.nn.Linear(64, 1))
    before, x = torch.get_rng_state(), TARGET.sample(20, seed=1)[0]
    first = baselines.fit_adam(module, TARGET, samples=200, steps=20).network
    assert torch.equal(before, torch.get_rng_state())
    torch.rand(1)
    second = baselines.fit_adam(module, TARGET, samples=200, steps=20).network
    assert torch.equal(first(x), second(x))


def test_a_lazy_module_trains():
    fit = baselines.fit_adam(torch.nn.LazyLinear(1), TARGET, samples=100, steps=5)
    assert fit.network.module.weight.shape == (1, 4)
