import pytest
import torch

import lib
from lib import features
from lib.hermite import basis
from tests.grids import SMALL_FEATURES, gaussian_grid


@pytest.mark.parametrize("feature", SMALL_FEATURES, ids=repr)
def test_feature_moments_match_a_quadrature_grid(feature):
    x, weights = gaussian_grid(feature.d, 2 * feature.degree + 1)
    p = feature(x)
    expected = [float(weights @ p**j) for j in range(5)]
    assert expected[:3] == pytest.approx([1, 0, 1], abs=1e-12)
    assert feature.moments(4) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("d", [2, 5, 8])
@pytest.mark.parametrize("weights", [None, "signs", "random"])
def test_quadratic_is_traceless(d, weights):
    feature = features.quadratic(d, weights=weights, rotate=True)
    assert float(feature(torch.eye(d).double()).sum()) == pytest.approx(0, abs=1e-12)


def test_standardising_a_polynomial_link_is_exact():
    target = lib.Hierarchical(lambda z: z**2 + z**3, features.hermite_sum(3, 2), standardize=True)
    x, weights = gaussian_grid(3, 7)
    assert [float(weights @ target(x) ** j) for j in (1, 2)] == pytest.approx([0, 1], abs=1e-11)


@pytest.mark.parametrize(
    "target",
    [
        lib.Hierarchical(torch.exp2, features.quadratic(30), standardize=True),
        lib.SingleIndex(torch.abs, 8, standardize=True),
    ],
    ids=repr,
)
def test_standardising_other_links(target):
    _, y = target.sample(200_000)
    assert [float(y.mean()), float(y.std())] == pytest.approx([0, 1], abs=0.04)


def test_labels_carry_the_stated_noise():
    target = lib.SingleIndex(basis(3), 16, noise=0.5)
    x, y = target.sample(50_000)
    assert float((y - basis(3)(x.double() @ target.theta)).std()) == pytest.approx(0.5, rel=0.02)


def test_one_seed_gives_independent_streams_and_leaves_the_global_one_alone():
    before = torch.get_rng_state()
    target = lib.SingleIndex(basis(3), 2000, seed=0)
    trained_on = next(target.stream(1, seed=0, purpose="training"))[0][0]
    vectors = [target.theta, lib.TwoLayerNetwork(2000).w[0], target.sample(1)[0][0], trained_on]
    cosines = torch.stack([v.detach().double() for v in vectors]).corrcoef() - torch.eye(4)
    assert cosines.abs().max() < 0.1
    nested = lib.Hierarchical(torch.tanh, features.quadratic(4, rotate=True))
    lib.fit_three_layer(nested, 2)
    lib.baselines.fit_mlp(nested, steps=2, samples=50)
    lib.fit_two_layer(nested, samples=50)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: features.parity_sum(2, 3), "d >= 3"),
        (lambda: features.quadratic(1), "at least 2"),
        (lambda: features.quadratic(3, weights=[0.1, 0.1, 0.1]), "all equal"),
        (lambda: features.hermite_sum(4, 2.5), "degree"),
        (lambda: features.quadratic(10**6, rotate=True), "GB"),
        (lambda: lib.SingleIndex(basis(0), 4), "constant"),
        (lambda: lib.SingleIndex(basis(1), 4, noise=-1), "noise"),
        (lambda: lib.SingleIndex(basis(1), 1000).sample(10**10), "GB"),
        (lambda: lib.Hierarchical(torch.exp, features.hermite_sum(30, 3)), "infinite"),
        (lambda: lib.Hierarchical(torch.exp, features.quadratic(4)), "infinite"),
        (lambda: lib.SingleIndex(1e200 * basis(1), 4).sample(5), "overflow"),
        (lambda: lib.SingleIndex(basis(1), 4).sample(5, dtype=torch.int64), "floating"),
        (lambda: features.quadratic(10**4).expectation(basis(30) ** 2), "cancel"),
        (lambda: features.hermite_sum(4, 5).moments(100), "overflow"),
        (lambda: lib.Target(lambda x: x, 4).sample(5), "must return shape"),
    ],
)
def test_impossible_targets(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_second_draw_without_a_seed_says_that_it_repeats_the_first():
    target = lib.SingleIndex(basis(3), 8)
    first = target.sample(50)[0]
    with pytest.warns(UserWarning, match="seed=1"):
        assert torch.equal(target.sample(10)[0], first[:10])
    assert torch.equal(target.sample(50, seed=0)[0], first)


@pytest.mark.parametrize("link", [lambda z: 1e9 + z, lambda z: 1e-60 * z])
def test_labels_lost_in_float32_are_reported(link):
    with pytest.warns(UserWarning, match="float64"):
        lib.SingleIndex(link, 8).sample(100)
    assert len(lib.SingleIndex(link, 8).sample(100, dtype=torch.float64)[1].unique()) == 100


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales_cancel(scale):
    x, weights = gaussian_grid(3, 2)[0], torch.tensor([1.0, -2, 4], dtype=torch.float64)
    feature = features.hermite_sum(3, 3, weights=weights)
    torch.testing.assert_close(features.hermite_sum(3, 3, weights=scale * weights)(x), feature(x))
    for link in (basis(3), torch.tanh):
        scaled = lib.Hierarchical(lambda z, g=link: scale * g(z), feature, standardize=True)
        torch.testing.assert_close(scaled(x), lib.Hierarchical(link, feature, standardize=True)(x))
    target = lib.Hierarchical(torch.tanh, feature)
    assert lib.feature_correlation(lambda x: scale * feature(x), target) == pytest.approx(1)
    assert float(lib.overlap(scale * weights, scale * weights)) == pytest.approx(1)
    torch.testing.assert_close(lib.Whitener(scale * x)(scale * x), lib.Whitener(x)(x))
