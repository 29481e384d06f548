"""The refined estimator: its parts against autograd and scipy, and what it finds."""

import pytest
import torch
from scipy.optimize import least_squares

import lib
from lib.hermite import basis
from lib.refined.network import Shape, coordinates
from lib.refined.refinement import Rows

pytestmark = pytest.mark.filterwarnings("error::lib.FitWarning")


def error(target, degree, samples, seed=0):
    network = lib.fit_refined(target, degree, samples=samples, seed=seed).network
    return lib.relative_error(network, target, samples=5000)


def test_the_coordinates_are_orthonormal():
    z, weights = lib.quadrature.gauss_hermite(5)
    x, mass = torch.cartesian_prod(z, z, z), torch.cartesian_prod(*[weights] * 3).prod(1)
    columns = coordinates(x, 3)
    torch.testing.assert_close((columns.T * mass) @ columns, torch.eye(19).double())
    assert (mass @ columns).abs().max() < 1e-12


def test_the_slopes_match_autograd():
    shape, p = Shape(5, torch.tensor([-0.4, 1.1]).double()), torch.linspace(-2, 2, 9).double()
    expected = torch.autograd.functional.jacobian(lambda p: shape.values(p).sum(0), p).T
    torch.testing.assert_close(shape.slopes(p), expected)


def test_the_refinement_ends_where_scipy_does():
    target = lib.SingleIndex(lambda z: z + z**2 / 2, 5, noise=0.5)
    x, y = target.sample(200, seed=0, dtype=torch.float64)
    rows, start = Rows(x, y, torch.ones_like(y)), target.theta + 0.1
    ours = rows.refine(rows.guess(start / start.norm(), Shape(2, y[:0])), 50)[-1]

    def residuals(v):
        p = x.numpy() @ v[:5]
        return v[5] + p + v[6] * p**2 - y.numpy()

    theirs = least_squares(residuals, [*start.tolist(), 0, 0])
    assert ours.loss == pytest.approx(2 * theirs.cost / 200, rel=1e-4)


@pytest.mark.parametrize("link", [basis(3), basis(4), basis(5)], ids=str)
def test_a_single_index_is_exact_from_a_few_rows_a_dimension(link):
    assert error(lib.SingleIndex(link, 64), 1, 8 * 64) < 1e-9


@pytest.mark.parametrize("link", [lambda z: z**3, lambda z: z**2])
@pytest.mark.parametrize("feature", [lib.features.quadratic(10), lib.features.parity_sum(7, 3)])
def test_a_hierarchical_target_is_exact_also_with_an_even_link(link, feature):
    rows = 8 * lib.dimension(feature.d, feature.degree)
    assert error(lib.Hierarchical(link, feature), feature.degree, rows) < 1e-9


@pytest.mark.parametrize("link", [torch.tanh, torch.relu, torch.abs])
def test_bounded_and_kinked_links(link):
    assert error(lib.SingleIndex(link, 32), 1, 16 * 32) < 2e-3


def test_under_noise_the_excess_is_about_d_over_n():
    target = lib.SingleIndex(lambda z: z + z**2 / 2, 40, noise=0.3, standardize=True)
    excess = sum(error(target, 1, 4000, seed) for seed in range(4)) / 4
    assert excess == pytest.approx(0.09 * 42 / 4000, rel=0.4)


def test_the_feature_and_the_link_come_back():
    target = lib.SingleIndex(lambda z: 5 + z**2, 12)
    network, z = lib.fit_refined(target, 1).network, torch.linspace(-2, 2, 5).double()
    assert abs(lib.overlap(network, target)) == pytest.approx(1)
    assert lib.feature_correlation(network, target) == pytest.approx(1)
    torch.testing.assert_close(network.link(z).detach(), 5 + z**2)


def test_finding_nothing_is_reported():
    x, y = lib.SingleIndex(torch.tanh, 20).sample(600, seed=0)
    cubic = lib.Hierarchical(lambda z: z, lib.features.parity_sum(21, 3))
    for data in ((x, y.flip(0)), cubic):
        with pytest.warns(lib.FitWarning, match="No feature was found"):
            lib.fit_refined(data, 1)


def test_impossible_sizes_are_refused_at_once():
    with pytest.raises(ValueError, match="at least 231 samples"):
        lib.fit_refined(lib.SingleIndex(torch.tanh, 20), 2, samples=100)
    with pytest.raises(ValueError, match="GB"):
        lib.fit_refined(lib.SingleIndex(torch.tanh, 500), 3)


def test_labels_computed_in_float32_keep_their_exact_fit():
    generator, signs = torch.Generator().manual_seed(0), torch.tensor([1.0, -1.0]).repeat(10)

    def rows(n):
        x = torch.randn(n, 20, generator=generator)
        p = x.square() @ (signs / 40**0.5)
        return x, p**4 - 2.2 * p**2

    network = lib.fit_refined(rows(1848), 2).network
    assert len(network.knots) == 0 and lib.relative_error(network, rows(30_000)) < 1e-8
