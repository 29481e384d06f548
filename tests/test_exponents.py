import numpy as np
import pytest
import torch

import lib
from lib.hermite import Series, basis


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (basis(3), [3, 2, 1, 2]),
        (basis(5), [5, 2, 1, 2]),
        (basis(4), [4, 2, 2, 2]),
        (basis(3) + basis(4), [3, 1, 1, 1]),
    ],
)
def test_exponents_of_powers(link, expected):
    assert [lib.information_exponent(link**i) for i in (1, 2, 3, 4)] == expected
    assert [lib.information_exponent(lambda z, i=i: link(z) ** i) for i in (1, 2, 3, 4)] == expected
    assert lib.lowest_power(link) == 1 + [e <= 2 for e in expected].index(True)
    assert lib.lowest_power(link, 1) == (1 + expected.index(1) if 1 in expected else None)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, -1.0, 1e200])
def test_scale_does_not_matter(scale):
    for link in (scale * basis(4), lambda z: scale * (basis(4)(z) + 3)):
        found = (
            lib.information_exponent(link),
            lib.generative_exponent(link),
            lib.lowest_power(link),
        )
        assert found == (4, 2, 2)


@pytest.mark.parametrize(
    ("link", "information", "generative"),
    [
        (torch.sign, 1, 1),
        (np.floor, 1, 1),
        (torch.abs, 2, 2),
        (np.cos, 2, 2),
        (lambda z: z.abs() > 1, 2, 2),
        (lambda z: torch.tanh(20 * z) ** 2, 2, 2),
        (lambda z: z**2 * torch.exp(-(z**2)), 4, 4),
        (lambda z: 7 - 1e3 * z**2 * np.exp(-(z**2)), 4, 4),
        (lambda z: z**2 + 1e-3 * z, 1, 1),
    ],
)
def test_links_that_are_not_series(link, information, generative):
    assert lib.information_exponent(link) == information
    assert lib.generative_exponent(link) == generative


@pytest.mark.parametrize("seed", range(6))
def test_a_polynomial_has_generative_exponent_two_only_if_even(seed):
    coefficients = np.random.default_rng(seed).normal(size=7) * (np.arange(7) > 2)
    assert lib.generative_exponent(Series(coefficients)) == 1
    coefficients[1::2] = 0
    assert lib.generative_exponent(Series(coefficients)) == 2


def test_close_calls_are_reported():
    with pytest.warns(lib.CloseCallWarning, match="degree 1"):
        assert lib.information_exponent(lambda z: z**2 + 1e-10 * z) == 2
    with pytest.warns(lib.CloseCallWarning):
        assert lib.generative_exponent(lambda z: z**2 + 1e-9 * z) == 2


@pytest.mark.filterwarnings("ignore::lib.CloseCallWarning")
@pytest.mark.parametrize(
    ("link", "expected"),
    [(lambda z: torch.cos(7 * z), 2), (lambda z: z > 6, 1), (lambda z: z**2 + 2e-8 * z, 1)],
)
def test_no_transform_is_worse_than_none(link, expected):
    assert lib.generative_exponent(link) == lib.information_exponent(link) == expected


def test_most_holds_for_a_series_too():
    assert lib.information_exponent(basis(5), most=5) == 5
    with pytest.raises(ValueError, match="degree 1 to 4"):
        lib.information_exponent(basis(5), most=4)
    assert lib.hermite.as_polynomial(basis(5), most=4) is None


@pytest.mark.parametrize(
    "function", [lib.information_exponent, lib.generative_exponent, lib.lowest_power]
)
@pytest.mark.parametrize("link", [basis(0), lambda z: 0 * z, lambda z: 2.5])
def test_constant_links_are_refused(function, link):
    with pytest.raises(ValueError, match="constant"):
        function(link)
