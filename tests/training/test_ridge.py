import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from lib.training.ridge import LeastSquares


def problem(rows, columns):
    rng = np.random.default_rng(0)
    x, y = torch.tensor(rng.normal(size=(rows, columns))), torch.tensor(rng.normal(size=rows))
    return x, y, LeastSquares.from_chunks(zip(x.split(70), y.split(70)))


def test_closed_form_matches_scikit_learn():
    x, y, squares = problem(400, 300)
    expected = Ridge(alpha=400 * 0.01, fit_intercept=False).fit(x.numpy(), y.numpy()).coef_
    w = squares.solve(0.01)
    np.testing.assert_allclose(w, expected, atol=1e-10)
    assert squares.loss(w) == pytest.approx(float(((x @ w - y) ** 2).mean()))


def test_descent_converges_to_the_closed_form():
    squares = problem(100, 20)[2]
    gaps = [(squares.descend(0.01, steps) - squares.solve(0.01)).norm() for steps in (3, 30, 300)]
    assert gaps[0] > gaps[1] > 1e-9 > gaps[2]


def test_failures_name_the_setting():
    squares = problem(5, 20)[2]
    with pytest.raises(ValueError, match="learning_rate"):
        squares.descend(0.01, 10, learning_rate=5)
    with pytest.raises(ValueError, match="penalty"):
        squares.solve(0)
