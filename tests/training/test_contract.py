"""One contract for data, saving and torch's modes, which every trainer keeps."""

import inspect
import io
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import lib
from lib.training import regressor
from lib.training.samples import as_samples

TARGET = lib.SingleIndex(torch.tanh, 6)
X, Y = (part.numpy() for part in TARGET.sample(600, dtype=torch.float64))
ORDER = np.argsort(Y)

FRAME = pd.DataFrame(X, columns=list("abcdef"))
MODULE = torch.nn.Sequential(torch.nn.Linear(6, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
MODULE.load_state_dict(
    {k: torch.tensor(X.flat[: v.numel()]).view_as(v) / 3 for k, v in MODULE.state_dict().items()}
)

START = lib.TwoLayerNetwork(6, 16).replace(b=np.linspace(-3, 3, 16))

TRAINERS = {
    "two layers": partial(lib.fit_two_layer, width=8, batch_size=8),
    "three layers": partial(lib.fit_three_layer, degree=2),
    "wide": partial(lib.fit_three_layer, degree=1, recipe=lib.recipes.wide()),
    "plain": partial(lib.fit_plain, epochs=40, width=8),
    "joint": partial(lib.fit_jointly, degree=2, steps=30, head_width=10, learning_rate=1),
    "head": partial(lib.fit_head, START),
    "descent": partial(lib.descend, START, learning_rate=1.5, steps=300),
    "refined": partial(lib.fit_refined, degree=1),
    "kernel": partial(lib.baselines.fit_kernel, sharpness=[1], ridge=[0.1]),
    "perceptron": partial(lib.baselines.fit_mlp, hidden=[8], steps=30, learning_rates=[0.03]),
    "own module": partial(lib.baselines.fit_adam, MODULE, steps=30, learning_rate=0.03),
}


@pytest.fixture(params=TRAINERS)
def train(request):
    return TRAINERS[request.param]


def test_every_public_trainer_is_held_to_this_contract():
    public = [getattr(m, name) for m in (lib, lib.baselines) for name in m.__all__]
    calls = [each for each in public if inspect.isfunction(each)]
    trainers = {c for c in calls if "Fit[" in str(inspect.signature(c).return_annotation)}
    assert trainers == {trainer.func for trainer in TRAINERS.values()}


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "tensors": (torch.tensor(X, requires_grad=True), torch.tensor(Y)),
    "float32": (X.astype("f4"), Y.astype("f4")),
    "big-endian": (X.astype(">f8"), Y.astype(np.longdouble)),
    "lists": (X.tolist(), Y.tolist()),
    "list of tensors": (list(torch.tensor(X)), list(torch.tensor(Y))),
    "reversed views": (X[::-1], Y[::-1]),
    "sorted by label": (X[ORDER], Y[ORDER]),
    "column-major, read-only": (np.asfortranarray(X), read_only(Y)),
    "label column": (X, Y[:, None]),
    "frames": (pd.DataFrame(X), pd.Series(Y)),
    "list of rows by name": ([row[::-1] if i else row for i, row in FRAME.iterrows()], Y),
    "nullable frames": (pd.DataFrame(X).convert_dtypes(), pd.DataFrame({"y": Y})),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(train, form):
    expected = train((X, Y)).network(X)
    torch.testing.assert_close(train(FORMS[form]).network(X), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("scale", "shift"), [(1e-170, 0), (1e170, 0), (3, 1e8)])
def test_labels_in_any_units(train, scale, shift):
    if train.func is lib.descend:
        pytest.skip("it takes the labels as they are, on purpose")
    found = (train((X, scale * Y + shift)).network(X) - shift) / scale
    torch.testing.assert_close(found, train((X, Y)).network(X), atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64, torch.float16, torch.bfloat16])
def test_narrow_types(train, dtype):
    x, y = torch.tensor(X).round(), (10 * torch.tensor(Y)).round()
    torch.testing.assert_close(
        train((x.to(dtype), y.to(dtype))).network(X), train((x, y)).network(X)
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((np.where(X[3, 2] == X, np.nan, X), Y), r"x holds NaN.*\[3, 2\]"),
        ((X, np.where(Y[0] == Y, np.inf, Y)), "y holds NaN or infinity"),
        ((X, pd.Series([None, *Y[1:]], dtype="Float64")), "missing"),
        ((X, np.ma.masked_less(Y, 0)), "masked"),
        ((X, Y[1:]), "600 rows but y"),
        ((X[:0], Y[:0]), "empty"),
        ((X[:, 0], Y), r"shape \(n, d\)"),
        ((X, 0 * Y), "constant"),
        ((X, np.sin(Y, dtype="f4") ** 2 + np.cos(Y, dtype="f4") ** 2), "constant"),
        (([row for _, row in FRAME[::-1].iterrows()], pd.Series(Y)), "different orders"),
        ((X, np.where(Y > 0, 0.1 + 0.2, 0.3)), "constant"),
        ((list(np.ma.masked_greater(X, 2)), Y), "masked"),
        ((X, [np.ma.masked, *Y[1:]]), "masked"),
        ((X, Y.astype(str)), "real numbers"),
        ((X, Y * 1j), "real numbers"),
        (([[1, 2], [3]], [1, 2]), "rectangular"),
        ((pd.DataFrame(X), pd.Series(Y).sort_values()), "different orders"),
        (X, "a target or a pair"),
    ],
)
def test_bad_data_names_the_cause(train, data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train(data)


@pytest.mark.parametrize(
    ("x", "fault"),
    [
        (X + 2, "means"),
        (3 * X, "variances"),
        ((X + 2 * X[:, :1]) / (X + 2 * X[:, :1]).std(0), "correlated"),
        (np.sign(X), "kurtosis"),
        (3 * X[:30], "variances"),
        (X[:30] * [0, 1, 1, 1, 1, 1], "variances"),
        (np.where(X[3, 2] == X, 13, X), "an entry has size 13.*so clip"),
        (np.tile(X[:200], (3, 1)), "copies of others.*entered twice"),
    ],
)
def test_inputs_far_from_gaussian_get_a_warning(train, x, fault):
    if train.func is lib.fit_refined and len(x) < 40:
        pytest.skip("too few rows for this trainer")
    with pytest.warns(lib.InputWarning, match=fault):
        train((x, Y[: len(x)]))


def test_whitened_inputs_get_no_warning(train):
    x = 5 + X @ np.triu(np.ones((6, 6)))
    white = lib.Whitener(x)(x)
    assert lib.relative_error(train((white, Y)).network, (white, Y)) < 0.3


def test_budget_is_the_whole_budget(train):
    assert train((X, Y)).samples == 600
    assert train((X, Y), samples=100).samples == train(TARGET, samples=100).samples == 100
    with pytest.raises(ValueError, match="600 rows"):
        train((X, Y), samples=601)


@pytest.mark.parametrize(
    ("y", "label"),
    [
        (np.r_[Y[:5], -9999, Y[6:]], "-9999, first in row 5"),
        (np.r_[99, Y[1:]], "99,"),
        (np.r_[-999, Y[1:-1], 999], "999"),
        (np.r_[0, 0, 20 + Y[2:]], "label 0,"),
        (np.r_[-999, -998, Y[2:]], "-999"),
        (np.r_[-9999, Y[1:] > 0], "-9999"),
        (np.r_[1e6, Y[1:]], r"1e\+06"),
    ],
)
def test_a_code_for_a_missing_label_is_queried(train, y, label):
    gently = {"learning_rate": 1e-9} if train.func is lib.descend else {}  # it rescales nothing
    with pytest.warns(lib.InputWarning, match=label):
        train((X, y), **gently)


def test_honest_heavy_tails_and_small_gaussian_samples_are_not_queried():
    target = lib.Hierarchical(lambda z: z**3, lib.features.hermite_sum(16, 3))
    as_samples((X, (X[:, 0] > 0) * (10 + X[:, 0])), None, int, seed=0, device="cpu")  # half are 0
    for seed in range(200):
        rows = target.sample((4, 10, 40, 2000)[seed % 4], seed=seed)
        assert as_samples(rows, None, int, seed=0, device="cpu").n == len(rows[0])


def test_rows_whose_indexes_differ_are_queried(train):
    with pytest.warns(lib.InputWarning, match="paired by position"):
        train((FRAME, pd.Series(Y, index=range(1, 601))))


def reloaded(network):
    file = io.BytesIO()
    torch.save(network.state_dict(), file)
    file.seek(0)
    own = isinstance(network, lib.baselines.Wrapped) and isinstance(
        network.module[1], torch.nn.Tanh
    )
    extra = {"module": MODULE, "d": 6} if own else {}
    return type(network).from_state_dict(torch.load(file, weights_only=True), **extra)


@pytest.mark.parametrize("carry", [lambda n: n, reloaded, lambda n: pickle.loads(pickle.dumps(n))])
def test_predictions_and_column_names_survive_saving(train, carry):
    trained = train((FRAME, 5 * Y + 3)).network
    network, backwards = carry(trained), FRAME.iloc[:, ::-1]
    assert torch.equal(network(X), trained(X)) and torch.equal(network(backwards), trained(X))
    assert lib.relative_error(network, (backwards, Y)) == lib.relative_error(trained, (X, Y))
    assert lib.relative_error(lambda x: network(x), (backwards, Y)) == lib.relative_error(
        trained, (X, Y)
    )
    with pytest.raises(ValueError, match="columns"):
        network(FRAME.rename(columns={"a": "z"}))
    with pytest.warns(lib.InputWarning, match="by position"):
        network(FRAME.rename(columns=str.upper))


def test_a_whitener_keeps_its_columns_too():
    white = reloaded(lib.Whitener(FRAME))
    model = torch.nn.Sequential(white, lib.fit_three_layer((white(FRAME), Y), 1).network)
    assert lib.relative_error(model, (FRAME.iloc[:, ::-1], Y)) == lib.relative_error(model, (X, Y))


@pytest.mark.parametrize("value", [0, 0.1, 1 / 3, 98.6])
def test_a_whitener_names_a_constant_column(value):
    with pytest.raises(ValueError, match="'k' of x is constant"):
        lib.Whitener(FRAME.assign(k=value))


@pytest.mark.parametrize("data", [TARGET, (X, Y)], ids=["target", "rows"])
def test_the_settings_repeat_the_run(train, data):
    fit = pickle.loads(pickle.dumps(train(data, samples=300, seed=3)))
    again = train.func(
        *train.args[: train.func in (lib.fit_head, lib.descend)], data=data, **fit.settings
    )
    assert torch.equal(again.network(X), fit.network(X))
    assert (fit.settings["samples"], fit.settings["seed"]) == (300, 3)
    assert not torch.equal(train(data, samples=300).network(X), fit.network(X))


@pytest.mark.parametrize(
    "mode", [torch.inference_mode, torch.no_grad, lambda: torch.autocast("cpu")]
)
def test_torchs_modes_change_nothing(train, mode):
    expected = train(TARGET, samples=300).network
    with mode():
        network = train(TARGET, samples=300).network
        error = lib.relative_error(network, TARGET, samples=500)
    assert torch.equal(network(X), expected(X))
    assert error == lib.relative_error(expected, TARGET, samples=500)


def test_a_network_works_under_torchs_transforms(train):
    network, x = train((X, Y)).network, torch.tensor(X[:12], requires_grad=True)
    torch.testing.assert_close(torch.vmap(network)(x.view(3, 4, 6)).flatten(), network(x))
    by_row = torch.vmap(torch.func.grad(lambda row: network(row[None])[0]))(x)
    torch.testing.assert_close(by_row, torch.autograd.grad(network(x).sum(), x)[0])


def test_gradients_are_the_same_when_they_are_recomputed(train, monkeypatch):
    network, x = train((X, Y)).network, torch.tensor(X, requires_grad=True)
    kept = torch.autograd.grad(network(x).sum(), [x, *network.parameters()])
    monkeypatch.setattr(regressor, "_MOST_KEPT_FLOATS", 100)
    monkeypatch.setattr(regressor, "_CPU_PIECE_FLOATS", 100)
    again = torch.autograd.grad(network(x).sum(), [x, *network.parameters()])
    torch.testing.assert_close(again, kept)


@pytest.mark.filterwarnings("error::lib.FitWarning")
@pytest.mark.parametrize("data", [TARGET, (X, Y)], ids=["target", "rows"])
def test_a_useful_fit_gets_no_warning(train, data):
    assert lib.relative_error(train(data, samples=600).network, TARGET, samples=2000) < 0.5


HARD = lib.SingleIndex(lambda z: z**2, 200)
SMALL = lib.Hierarchical(torch.tanh, lib.features.quadratic(16), noise=0.5)
LITERAL = partial(lib.fit_two_layer, penalty=1e-8)  # or a small table gets a larger one
OVERFITTED = {
    "two layers": (HARD, 140, LITERAL),
    "three layers": (SMALL, 100, partial(lib.fit_three_layer, degree=2)),
    "two layers, memorising": (lib.SingleIndex(lib.hermite.basis(3), 32), 200, LITERAL),
    "kernel": (SMALL, 165, partial(lib.baselines.fit_kernel, sharpness=[0.01], ridge=[1e-9])),
    "plain": (lib.SingleIndex(lib.hermite.basis(3), 32), 600, lib.fit_plain),
    "joint": (SMALL, 200, partial(lib.fit_jointly, degree=3, steps=200, head_width=50)),
}


@pytest.mark.parametrize("name", OVERFITTED)
@pytest.mark.parametrize("as_rows", [False, True])
def test_a_fit_worse_than_a_constant_says_so(name, as_rows):
    target, n, trainer = OVERFITTED[name]
    with pytest.warns(lib.FitWarning, match="worse than a constant"):
        fit = trainer(target.sample(n, seed=0) if as_rows else target, samples=n)
    assert lib.relative_error(fit.network, target, samples=5000) > 1.2


@pytest.mark.filterwarnings("error::lib.FitWarning")
def test_descent_that_stops_early_is_not_taken_for_an_overfit():
    stage = lib.solvers.Descent(penalty=0, steps=100)
    lib.fit_three_layer((X, Y), 2, stage_one=stage, stage_two=stage)
