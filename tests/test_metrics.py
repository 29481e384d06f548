import pytest
import torch
from scipy import integrate, stats

import lib
from lib.hermite import basis


def test_error_counts_tails_that_plain_monte_carlo_misses():
    link = basis(5)
    target = lib.SingleIndex(link, 8)
    exact = 2 * integrate.quad(lambda z: link(z) ** 2 * stats.norm.pdf(z), 4.5, 15)[0]

    def blind_in_the_tails(x):
        return target(x) * (target.feature(x).abs() < 4.5)

    assert lib.relative_error(blind_in_the_tails, target) == pytest.approx(exact, rel=0.05)
    naive = [
        lib.relative_error(blind_in_the_tails, target, samples=10_000, tails=False, seed=s)
        for s in range(5)
    ]
    assert sorted(naive)[2] < exact / 10


@pytest.mark.parametrize(
    "feature",
    [
        lib.features.hermite_sum(16, 3, rotate=True),
        lib.features.parity_sum(13, 3),
        lib.features.quadratic(9),
    ],
    ids=repr,
)
def test_weighted_points_give_the_sixth_moment(feature):
    x, weights = map(torch.cat, zip(*lib.Hierarchical(basis(1), feature).test_points(200_000)))
    assert float((weights * feature(x) ** 6).mean()) == pytest.approx(
        feature.moments(6)[6], rel=0.06
    )


def test_feature_correlation_of_a_known_mixture():
    target = lib.Hierarchical(torch.tanh, lib.features.quadratic(8))
    found = lib.feature_correlation(lambda x: 7 - 3 * target.feature(x) + 4 * x[:, 0], target)
    assert found == pytest.approx(0.6, abs=0.02)


def test_error_on_held_out_rows():
    x, y = [[0.0], [1.0], [2.0]], [1, 1, 4]
    assert lib.relative_error(lambda x: x, (x, y)) == pytest.approx(5 / 6)


def test_a_broken_prediction_is_not_scored():
    with pytest.raises(ValueError, match="NaN"):
        lib.relative_error(lambda x: x[:, 0].log(), lib.SingleIndex(basis(1), 4))


def test_a_plain_target_says_when_its_tails_were_not_drawn():
    along_an_axis = lib.Target(lambda x: basis(5)(x[:, 0]), 8)
    assert lib.relative_error(lambda x: along_an_axis(x) / 2, along_an_axis) == pytest.approx(
        0.25, rel=0.01
    )
    slanted = lib.Target(lambda x: basis(5)(x.sum(1) / 8), 64)
    with pytest.warns(UserWarning, match="miss the tails"):
        lib.relative_error(lambda x: x[:, 0], slanted)


def test_a_module_is_scored_in_evaluation_mode_and_left_as_it_was():
    module = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Flatten(0))
    assert lib.relative_error(module, ([[0.0], [1.0], [2.0]], [0, 1, 2])) == 0
    assert module.training and module[0].training
