"""The grid's averages, against closed forms. With a linear activation, one pass has C = 2y."""

import pytest
import torch

from lib import rules
from lib.hermite import basis
from lib.two_layer.theory.moments import moments
from lib.two_layer.theory.neurons import make_neurons

KAPPA = torch.tensor([-0.995, -0.3, 0.0, 0.6, 0.995], dtype=torch.float64)


def averages(link, activation, noise=0.0):
    changes = {"activation": activation, "reuse": False, "standardize": False}
    neuron = make_neurons(link, 100, None, changes, samples=None, noise=noise, seed=0, device="cpu")
    return [each[:, 0] for each in moments(neuron, rules.online, neuron.signs, KAPPA)]


@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_each_moment_of_a_linear_link(noise):
    signal, power, jitter = averages(basis(1), basis(1), noise)
    rest = 1 - KAPPA**2  # the variance of t, and its covariance with u
    torch.testing.assert_close(signal, 2 * rest)
    torch.testing.assert_close(power, torch.full_like(rest, 4 * (1 + noise**2)))
    torch.testing.assert_close(jitter, 4 * ((1 + noise**2) * rest + 2 * rest**2))


def test_the_grid_widens_for_a_label_whose_variance_lies_far_out():
    _, power, _ = averages(basis(30), basis(1))  # two fifths of E[h_30**2] is beyond |u| = 9
    torch.testing.assert_close(power, torch.full_like(power, 4), rtol=1e-4, atol=0)


def test_an_infinite_variance_is_refused():
    with pytest.raises(ValueError, match="variance is infinite"):
        averages(basis(1), lambda z: torch.exp(z**2 / 4))
