"""A few hundred real rows get a fair fit, or a warning whose advice gives one."""

import warnings

import numpy as np
import pytest
import torch
from sklearn import datasets
from sklearn.linear_model import RidgeCV

import lib
from lib.training.samples import as_samples

pytestmark = pytest.mark.filterwarnings("ignore::lib.InputWarning", "error::lib.FitWarning")


def split(name, seed):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    x, y = (x[:, 1:], x[:, 0]) if name in ("wine", "iris") else (x, y * 1.0)
    seen, unseen = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) * 3 // 4])
    white = lib.Whitener(x[seen])
    return (white(x[seen]), y[seen]), (white(x[unseen]), y[unseen])


def error_of_ridge(seen, unseen):
    line = RidgeCV(np.geomspace(0.1, 1e4, 12)).fit(*seen)
    return 1 - line.score(*unseen)


@pytest.mark.parametrize("name", ["diabetes", "wine", "iris", "breast_cancer"])
def test_two_layers_do_about_as_well_as_ridge_regression(name):
    errors, ratios = [], []
    for seed in range(3):
        seen, unseen = split(name, seed)
        fit = lib.fit_two_layer(seen, seed=seed)
        errors.append(lib.relative_error(fit.network, unseen))
        ratios.append(errors[-1] / error_of_ridge(seen, unseen))
    assert max(errors) < 1 and np.median(ratios) < 1.2
    assert fit.settings["recipe"].penalty > 1e-5


def test_a_penalty_that_was_asked_for_is_kept_and_queried():
    with pytest.warns(lib.FitWarning, match="penalty=0.01"):
        fit = lib.fit_two_layer(split("diabetes", 0)[0], penalty=1e-8)
    assert fit.settings["recipe"].penalty == fit.settings["penalty"] == 1e-8


def test_clean_rows_keep_a_light_penalty():
    target = lib.SingleIndex(torch.tanh, d=4)
    fit = lib.fit_two_layer(target.sample(2000))
    assert fit.settings["recipe"].penalty < 1e-4
    assert lib.relative_error(fit.network, target) < 0.005


@pytest.mark.parametrize("name", ["wine", "breast_cancer"])
def test_three_layers_say_what_to_change_and_that_works(name):
    seen, unseen = split(name, 0)
    with pytest.warns(lib.FitWarning, match=r"held_out=0, weight_decay=\(1, 0.1\)"):
        lib.fit_three_layer(seen, 2)
    network = lib.fit_three_layer(seen, 2, held_out=0, weight_decay=(1, 0.1)).network
    assert lib.relative_error(network, unseen) < 1


def test_white_inputs_are_not_told_to_whiten_nor_clipped_ones_to_clip():
    (x, y), _ = split("breast_cancer", 0)
    for inputs, advice in ((x, "so clip"), (x.clamp(-3, 3), "so score")):
        with warnings.catch_warnings(record=True, action="always") as said:
            lib.baselines.fit_kernel((inputs, y))
        assert advice in str(said[0].message) and "Whitener" not in str(said[0].message)


def test_a_whitener_names_a_column_that_the_others_determine():
    x = datasets.load_iris(as_frame=True).frame
    x = x.assign(**{f"kind {k}": 1.0 * (x.target == k) for k in range(3)}).drop(columns="target")
    with pytest.raises(ValueError, match="'kind .' of x is a combination"):
        lib.Whitener(x)


@pytest.mark.parametrize("n", [20, 23, 104])
def test_each_fold_splits_the_rows_and_none_is_held_out_twice(n):
    x = torch.randn(n, 2, generator=torch.Generator().manual_seed(0))
    source, held_out = as_samples((x, torch.arange(n)), None, int, seed=0, device="cpu"), []
    for rest, held in source.folds(5):
        kept, left = (torch.cat([y for _, y in rows]) for rows in (rest.read(0, rest.n), held))
        assert sorted([*kept.tolist(), *left.tolist()]) == list(range(n))
        assert rest.units == pytest.approx(source.units)
        held_out += left.tolist()
    assert len(set(held_out)) == len(held_out) == 5 * (n // 5)
