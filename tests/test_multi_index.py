"""Several directions, dense features, and targets seen through a channel or a covariance."""

import itertools
import math

import numpy as np
import pytest
import torch
from scipy.linalg import subspace_angles

import lib
from lib.hermite import basis

h2, h3, h4 = (basis(k) for k in (2, 3, 4))
LEAPS = [
    (h3, 1, 3),
    (lambda a, b: a + h3(b), 2, 3),
    (lambda a, b: a + a * h2(b), 2, 2),
    (lambda a, b: a + h4(a) * b, 2, 1),
    (lambda a, b: a + b + a * b, 2, 2),  # the linear part shows one direction, not two
    (lambda a, b, c: a * b * c, 3, 3),
    (lambda a, b, c: a + a * b + a * b * c, 3, 1),
    (lambda a, b, c, e: a * b + a * b * c * e, 4, 2),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("link", "rank", "leap"), LEAPS)
def test_the_leap_is_as_by_hand_in_any_axes(link, rank, leap):
    turn = lib.MultiIndex(link, rank, rank, seed=1).theta
    assert lib.leap_exponent(link, rank) == leap
    assert lib.leap_exponent(lambda *z: 5 + link(*(turn @ torch.stack(z))), rank) == leap


@pytest.mark.filterwarnings("error")
def test_the_leap_of_links_with_jumps_and_kinks():
    assert lib.leap_exponent(lambda a, b, c: torch.sign(a * b * c), 3) == 3
    assert lib.leap_exponent(lambda a, b: torch.relu(a) + b.abs(), 2) == 2
    with pytest.raises(ValueError, match="1 of its 2 directions"):
        lib.leap_exponent(lambda a, b: (a + b) ** 2, 2)


def test_a_multi_index_target_and_its_weighted_test_points():
    target = lib.MultiIndex(lambda a, b: a**2 * b**4, 9, 2)
    torch.testing.assert_close(target.theta @ target.theta.T, torch.eye(2).double())
    x, weights = map(torch.cat, zip(*target.test_points(200_000)))
    assert weights @ target(x) / len(x) == pytest.approx(3, rel=0.03)
    with pytest.raises(TypeError, match="3 tensors"):
        lib.MultiIndex(lambda a, b: a * b, 9, 3)


def test_the_overlaps_match_scipys_angles():
    target, w = lib.MultiIndex(torch.mul, 7, 2), np.random.default_rng(0).normal(size=(2, 7))

    def cosine(vector, rows):
        return math.cos(subspace_angles(np.asarray(vector)[:, None], np.asarray(rows).T)[0])

    assert lib.overlap(w, target).tolist() == pytest.approx([cosine(v, target.theta) for v in w])
    found = lib.subspace_overlap(np.stack([w, 2 * w]), target)
    assert found[1].tolist() == pytest.approx([cosine(v, w) for v in target.theta])
    alike = target.theta[0].expand(5, -1)
    assert lib.subspace_overlap(alike, target).tolist() == pytest.approx([1, 0])


@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_a_tensors_feature_is_a_sum_of_hermite_products(k):
    rng = np.random.default_rng(k)
    a, x = rng.normal(size=[3] * k), torch.tensor(rng.normal(size=(6, 3)))
    coefficients = {}
    for index in itertools.product(range(3), repeat=k):
        counts = tuple(index.count(i) for i in range(3))
        size = math.sqrt(math.prod(map(math.factorial, counts)))
        coefficients[counts] = coefficients.get(counts, 0) + size * a[index]
    total = sum(
        c * math.prod(basis(n)(z) for n, z in zip(counts, x.T))
        for counts, c in coefficients.items()
    )
    expected = total / math.hypot(*coefficients.values())
    torch.testing.assert_close(lib.features.from_tensor(a)(x), expected)


def test_a_dense_feature_trains_and_the_exact_theory_refuses_it():
    dense = lib.features.from_tensor(np.random.default_rng(0).normal(size=(5, 5, 5)))
    target = lib.Hierarchical(lambda z: z + z**2, dense, standardize=True)
    assert lib.feature_correlation(lib.fit_refined(target, 3).network, target) > 0.999
    with pytest.raises(TypeError, match="estimate_residuals"):
        lib.variance_by_degree(h2, dense)
    found, matrix = lib.stein_residuals(h2, dense), dense.tensor.flatten(1)
    assert abs(found.low - 3 * (matrix @ matrix.T).norm()) < 4 * found.errors["low"] < 0.2
    for bad, message in [(np.ones((2, 3)), "one length"), ([[0, 1], [-1, 0]], "zero")]:
        with pytest.raises(ValueError, match=message):
            lib.features.from_tensor(bad)


def test_a_channel_and_a_covariance():
    plain, covariance = lib.SingleIndex(torch.tanh, 2), torch.tensor([[4.0, 1], [1, 1]])
    target = plain.observed(
        covariance=covariance, channel=lambda v, rng: v + rng.laplace(size=len(v))
    )
    x, y = target.sample(100_000, seed=0)
    torch.testing.assert_close(x.T.cov(), covariance, rtol=0.03, atol=0)
    assert (y - target(x)).abs().mean() == pytest.approx(1, rel=0.02)
    assert torch.equal(target.sample(50, seed=0)[1], y[:50]) and plain.channel is None
    x, weights = map(torch.cat, zip(*target.test_points(100_000)))
    torch.testing.assert_close((x.T * weights @ x / len(x)).float(), covariance, rtol=0.03, atol=0)
    for bad, message in [([[1, 2], [2, 1]], "positive definite"), (np.eye(3), "shape")]:
        with pytest.raises(ValueError, match=message):
            plain.observed(covariance=bad)
    with pytest.raises(ValueError, match="The channel got"):
        plain.observed(channel=lambda v, rng: 1.0).sample(5)


@pytest.mark.filterwarnings("ignore::lib.CloseCallWarning")
@pytest.mark.parametrize(
    ("link", "rank", "leap"),
    [
        (lambda a, b: (a > 0) & (b > 0), 2, 2),  # even in a - b
        (lambda a, b: (a > 0) | (b > 0), 2, 2),
        (lambda a, b: (a > 0.3) & (b > 0.3), 2, 2),
        (lambda a, b: torch.maximum(a, b), 2, 2),
        (lambda a, b: (a > 1) * b, 2, 1),
        (lambda a, b: (a > 1) & (b > 1), 2, 2),
        (lambda a, b: (a.abs() > 1) * b.sign(), 2, 2),
        (lambda z: z.sign() - (2 / torch.pi) ** 0.5 * z, 1, 3),  # less its lowest coefficient
        (lambda z: z.abs() - z**2 / (2 * torch.pi) ** 0.5, 1, 4),
    ],
)
def test_the_error_of_quadrature_is_not_taken_for_a_signal(link, rank, leap):
    assert lib.leap_exponent(link, rank) == leap
