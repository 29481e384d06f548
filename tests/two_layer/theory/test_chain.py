import math

import numpy as np
import pytest
import torch
from scipy import stats

import lib
from lib.hermite import basis
from lib.two_layer import sgd
from lib.two_layer.theory import chain
from lib.two_layer.theory.neurons import make_neurons

D, STEPS, RUNS, LINK, NOISE = 6, 8, 2500, basis(2) + basis(3), 0.7


def trained_overlaps(rule):
    """One neuron of the d-dimensional trainer, run after run, with theta as the first axis."""
    x, y = lib.Target(lambda x: LINK(x[:, 0]), D, noise=NOISE).sample(
        RUNS * STEPS, dtype=torch.float64
    )
    y, activation, found = y / math.sqrt(2 + NOISE**2), lib.activations.LogCosh(), []
    for inputs, labels in zip(x.view(RUNS, STEPS, 1, D), y.view(RUNS, STEPS, 1, 1)):
        w = torch.full((1, D), D**-0.5, dtype=torch.float64)
        for batch in zip(inputs, labels):
            sgd.pair_of_steps(w, *batch, a=None, activation=activation, rule=rule, c=2, gamma=1)
        found.append(float(w[0, 0]))
    return found


@pytest.mark.parametrize("reuse", [True, False])
def test_chain_has_the_law_of_the_trainer_and_a_wrong_step_does_not(reuse, monkeypatch):
    trained = trained_overlaps(lib.rules.reuse if reuse else lib.rules.online)

    def p_value(reuse):
        run = lib.simulate_overlap(
            LINK, D, STEPS, neurons=20_000, reuse=reuse, noise=NOISE, gamma=1, start=(1, 1)
        )
        return stats.ks_2samp(trained, run.overlap[-1]).pvalue

    assert p_value(reuse) > 0.01
    assert p_value(not reuse) < 1e-4
    step = chain._step
    monkeypatch.setattr(chain, "_step", lambda *given: step(*given[:-2], 0 * given[-2], given[-1]))
    assert p_value(reuse) < 1e-4


@pytest.mark.parametrize(
    ("link", "noise"),
    [
        (basis(2), 0),
        (basis(3), 0),
        (basis(4), 0),
        (basis(5), 0),
        (basis(3) + basis(4), 0),
        (basis(2) - basis(3), 0),
        (basis(3), 0.5),
        (lambda z: z.abs() > 1, 0),
    ],
)
def test_prediction_is_within_a_tenth_of_simulation(link, noise):
    predicted = lib.predict_samples(link, 1024, noise=noise)
    run = lib.simulate_overlap(
        link, 1024, int(1.3 * predicted), neurons=512, noise=noise, stop_at=0.5
    )
    assert run.samples_to(0.5) == pytest.approx(predicted, rel=0.1)


def test_mirror_images_and_units_get_the_same_answer():
    link = basis(3) + 0.5 * basis(4)
    variants = [lambda z: link(-z), -link, 1e6 * link + 4, lambda z: link(np.asarray(z))]
    expected, run = lib.predict_samples(link, 256), lib.simulate_overlap(link, 256, 50).overlap
    for variant in variants:
        assert lib.predict_samples(variant, 256) == pytest.approx(expected, rel=1e-6)
        torch.testing.assert_close(lib.simulate_overlap(variant, 256, 50).overlap, run)


def test_drift_matches_the_closed_form_without_reuse():
    kappa = torch.tensor([-0.6, 0.001, 0.3, 0.99], dtype=torch.float64)
    found = lib.drift(basis(3), kappa, activation=basis(3), reuse=False, gamma=0.1)
    torch.testing.assert_close(
        found.signal, 0.1 * 2 * 3 * kappa**2 * (1 - kappa**2), rtol=1e-5, atol=0
    )
    # h3^2 = 1 + 3 sqrt(2) h2 + 3 sqrt(6) h4 + ..., and h2^2 = 1 + 2 sqrt(2) h2 + sqrt(6) h4.
    second_moment = 4 * 3 * (1 + 12 * kappa**2 + 18 * kappa**4)
    torch.testing.assert_close(found.drag, 0.1**2 / 2 * kappa * second_moment, rtol=1e-5, atol=0)


def test_powers_of_the_label_add_up_to_the_signal():
    found = lib.drift(
        basis(3), [0.05, 0.4], activation=basis(1) + 0.1 * basis(3), c=0.5, noise=0.4, a=-1
    )
    torch.testing.assert_close(found.by_power.sum(0), found.signal)
    assert found.by_power[:3].abs().min() > 0 == found.by_power[3].abs().max()


def test_prediction_matches_a_solved_equation():
    # With h1 for both link and activation, and no drag, the overlap is tanh(2 gamma tau + const).
    expected = 400 * (math.atanh(0.8) - math.atanh(0.05)) / 2e-6
    found = lib.predict_samples(basis(1), 400, 0.8, activation=basis(1), gamma=1e-6)
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("settings", [{"reuse": False}, {"overlap": 0.99}])
def test_a_stall_is_reported(settings):
    with pytest.warns(lib.StallWarning, match="never reaches"):
        assert lib.predict_samples(basis(3), 4096, **settings) == math.inf


def test_activations_in_numpy_and_torch_agree():
    runs = [
        lib.simulate_overlap(basis(3), 64, 20, activation=activation).overlap
        for activation in (
            None,
            lambda z: np.log(np.cosh(z + 0.5)),
            lambda z: (z + 0.5).cosh().log(),
        )
    ]
    for run in runs[1:]:
        torch.testing.assert_close(run, runs[0], atol=1e-6, rtol=0)


@pytest.mark.parametrize("rate", [1, 4, 6])
def test_the_drag_of_a_heavy_tailed_link(rate):
    """Online with a linear activation C = 2 y, so the drag is gamma**2 / 2 * kappa * 4."""
    found = lib.drift(lambda z: torch.exp(rate * z), [0.5], reuse=False, activation=basis(1))
    assert found.drag.item() == pytest.approx(0.09, rel=1e-3)


def test_powers_that_autograd_cannot_see_are_not_given_as_zero():
    with pytest.warns(UserWarning, match="first power alone"):
        found = lib.drift(basis(3), [0.1], activation=lambda z: np.log(np.cosh(z + 0.5)))
    torch.testing.assert_close(found.by_power, lib.drift(basis(3), [0.1]).by_power[:1])


PARTLY_SEEN = {
    "special function": lambda z: z.tanh() + torch.special.hermite_polynomial_he(z, 3) / 10,
    "detached": lambda z: z.tanh() + (z**3 - 3 * z).detach() / 10,
}


@pytest.mark.parametrize("name", PARTLY_SEEN)
def test_a_slope_that_autograd_sees_in_part(name):
    z = torch.tensor([0.5, 2.0], dtype=torch.float64)
    with pytest.warns(RuntimeWarning, match="surrogate"):
        slope = lib.activations.Custom(PARTLY_SEEN[name]).slope(z)
    torch.testing.assert_close(slope, 1 - z.tanh() ** 2 + (3 * z**2 - 3) / 10)


def test_an_activation_that_rounds_to_float32_keeps_autograds_slope():
    z = torch.linspace(-3, 3, 50, dtype=torch.float64)
    slope = lib.activations.Custom(lambda z: z.float().tanh()).slope(z)
    torch.testing.assert_close(slope, 1 - z.tanh() ** 2, atol=1e-6, rtol=0)


@pytest.mark.parametrize("batch", [3, 9])
def test_a_batchs_step_is_the_trainers_and_its_draws_are_wishart(batch):
    recipe = lib.Recipe(width=1, batch_size=batch)
    model = make_neurons(LINK, D, recipe, {}, samples=4000 * batch, noise=0, seed=0, device="cpu")
    x = torch.tensor(np.random.default_rng(0).normal(size=(batch, D)))
    w, y = torch.tensor([[0.6, 0.8, 0, 0, 0, 0]], dtype=torch.float64), LINK(x[:, :1])
    parts = x[:, :1], x[:, 1:2], x[:, 2:] @ x[:, 2:].T
    found = chain._batch_step(model, lib.rules.reuse, 0.7, w[:, 0], (*parts, y))
    settings = {"activation": model.activation, "rule": lib.rules.reuse, "c": 2, "gamma": 0.7}
    sgd.pair_of_steps(w, x, y, a=None, **settings)
    torch.testing.assert_close(found, w[:, 0])

    rests = torch.stack(
        [draw[2] for draw in chain._batches(model, None, 1, np.random.default_rng(0))]
    )
    identity = torch.eye(batch).double()
    torch.testing.assert_close(rests.mean(0), (D - 2) * identity, atol=0.15, rtol=0)
    torch.testing.assert_close(rests.var(0), (D - 2) * (1 + identity), atol=0, rtol=0.15)
