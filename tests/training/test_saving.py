"""A state is never loaded as something that it is not."""

import pickle

import numpy as np
import pytest
import torch

import lib
from lib.baselines import KernelRidge, Wrapped

X = torch.tensor(np.random.default_rng(0).normal(size=(5, 4)))
TARGET = lib.SingleIndex(torch.tanh, 4)
load = lib.TwoLayerNetwork.from_state_dict


class ShiftedRelu(lib.activations.Activation):
    def __init__(self):
        super().__init__()
        self.register_buffer("shift", torch.tensor(0.3).double())

    def forward(self, z):
        return torch.relu(z + self.shift)


class Doubled(lib.activations.LogCosh):
    def forward(self, z):
        return 2 * super().forward(z)


@pytest.mark.parametrize("activation", [ShiftedRelu(), Doubled(), np.tanh, torch.nn.PReLU()])
def test_an_activation_of_your_own_must_be_given_again(activation):
    saved = lib.TwoLayerNetwork(4, 3, activation=activation)
    assert torch.equal(load(saved.state_dict(), activation=activation)(X), saved(X))
    with pytest.raises(ValueError, match="activation="):
        load(saved.state_dict())
    with pytest.raises(ValueError, match="was saved with"):
        load(saved.state_dict(), activation=torch.sin)


def test_a_released_state_of_your_own_class_does_not_become_log_cosh():
    saved = lib.TwoLayerNetwork(4, 3, activation=ShiftedRelu())
    state = {key: value for key, value in saved.state_dict().items() if key != "notes"}
    assert torch.equal(load(state, activation=ShiftedRelu())(X), saved(X))


def test_the_same_activation_may_be_written_another_way():
    saved = lib.TwoLayerNetwork(4, 3, activation=torch.relu)
    assert torch.equal(load(saved.state_dict(), activation=lambda z: np.maximum(z, 0))(X), saved(X))


def perceptron(between):
    return torch.nn.Sequential(torch.nn.Linear(4, 3), between, torch.nn.Linear(3, 1))


def test_a_wrapped_state_is_not_loaded_into_another_module():
    state = Wrapped(perceptron(torch.nn.Tanh()), 4).state_dict()
    with pytest.raises(ValueError, match="module="):
        Wrapped.from_state_dict(state)
    with pytest.raises(ValueError, match="Tanh.*ReLU"):
        Wrapped.from_state_dict(state, module=perceptron(torch.nn.ReLU()), d=4)
    with pytest.warns(UserWarning, match="Tanh.*ReLU"):
        Wrapped(perceptron(torch.nn.ReLU()), 4).load_state_dict(state)


@pytest.mark.parametrize(
    "kind", [lib.TwoLayerNetwork, lib.ThreeLayerNetwork, KernelRidge, lib.Whitener]
)
def test_the_state_of_a_network_inside_another_is_refused(kind):
    inner = lib.TwoLayerNetwork(4, 3)
    for outer in (Wrapped(inner, 4), torch.nn.Sequential(lib.Whitener(X), inner)):
        with pytest.raises(ValueError, match=f"not the state of a {kind.__name__}"):
            kind.from_state_dict(outer.state_dict())


def test_targets_and_fits_can_be_sent_to_a_worker():
    feature = lib.features.quadratic(4)
    for target in (
        lib.SingleIndex(np.tanh, 4, standardize=True),
        lib.Hierarchical(torch.tanh, feature, standardize=True),
    ):
        assert torch.equal(pickle.loads(pickle.dumps(target))(X), target(X))
    fit = lib.fit_two_layer(
        TARGET, samples=400, width=4, activation=torch.nn.PReLU(), rule=lambda s: s.y
    )
    sent = pickle.loads(pickle.dumps(fit))
    assert torch.equal(lib.fit_two_layer(TARGET, **sent.settings).network(X), fit.network(X))


def test_a_number_outside_the_state_tells_modules_apart():
    state = Wrapped(perceptron(torch.nn.LeakyReLU(0.01)), 4).state_dict()
    with pytest.raises(ValueError, match="0.01.*0.9"):
        Wrapped.from_state_dict(state, module=perceptron(torch.nn.LeakyReLU(0.9)), d=4)
    with pytest.raises(ValueError, match="d=5"):
        Wrapped.from_state_dict(state, module=perceptron(torch.nn.LeakyReLU(0.01)), d=5)


def test_states_can_be_averaged():
    states = [
        lib.TwoLayerNetwork(4, 3, activation=torch.relu, seed=s).state_dict() for s in range(3)
    ]
    mean = {key: torch.stack([state[key] for state in states]).mean(0) for key in states[0]}
    assert torch.equal(load(mean).w, mean["w"])
