"""The stored tables are complete, and today's code still makes them."""

import dataclasses
import functools
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from lib.studies import STUDIES, load, remake, sweep
from lib.studies.__main__ import main
from lib.studies.book import catalogue
from lib.studies.book.plain_training import ONE_PASS_RATES
from lib.studies.book.study import TABLES, Study, quickest
from lib.studies.sweeps import keyed_cells
from tests.studies.book.probes import PROBES

SLOW = ("appendix_a", "error_parts", "'joint'", "'two layers'", "'perceptron'", "tuned_recipes")
SLOW += ("paper_larger_top", "paper_links", "paper_h3d == 512", "full_batch", "extragradient")
SLOW += ("joint_samples", "law_cubefeature == 'dense'")
EVERY_PROBE = [
    pytest.param(name, probe, marks=[pytest.mark.slow] * any(s in name + probe for s in SLOW))
    for name, (_, probes) in PROBES.items()
    for probe in probes
]
# These approach 1, so it is their distance from 1 that must agree.
LIKENESSES = ("correlation", "overlap", "first", "last")
ARMS = ("method", "reuse", "feature", "width")


@functools.cache
def cells(name):
    return pd.DataFrame(keyed_cells("", *STUDIES[name].cells(name)).values())


def probed(name, probe):
    """The settings and the stored results of a probe's cell."""
    table = load(name).drop(columns=["failure", "made_by"])
    ends = table.drop_duplicates(list(cells(name)), keep="last")  # of cells that are curves
    row = ends.query(probe).to_dict("records")[0]
    return {key: row.pop(key) for key in cells(name)}, row


def agrees(name, found, stored):
    def distances(result):
        return {key: 1 - v if key in LIKENESSES else v for key, v in result.items()}

    return distances(found) == pytest.approx(distances(stored), rel=PROBES[name][0])


def test_every_table_has_a_study():
    assert {path.stem for path in TABLES.glob("*.csv")} == set(STUDIES) == set(PROBES)


@pytest.mark.parametrize("name", STUDIES)
def test_every_setting_has_every_seed_and_a_tuned_one_follows_its_tuning(name):
    table, expected = load(name), cells(name)
    pd.testing.assert_frame_equal(
        table[expected.columns].drop_duplicates(ignore_index=True), expected
    )
    assert not table.failure.any()
    seeds = sorted(set(table.seed))
    first = 100 if "tuning" in name else 10 if name in ("refined_index", "absolute_samples") else 0
    assert seeds == list(range(first, first + len(seeds))), "no seed may be left out"


@pytest.mark.parametrize(("name", "probe"), EVERY_PROBE)
def test_a_probe_recomputes(name, probe):
    settings, stored = probed(name, probe)
    found = STUDIES[name].function(**settings)
    found = found.to_dict("records")[-1] if isinstance(found, pd.DataFrame) else found
    assert agrees(name, found, stored), (found, stored)


@pytest.mark.parametrize("name", STUDIES)
def test_the_probes_can_fail(name):
    if name == "race_far":  # too slow to probe, so it must run the code that race_samples probes
        assert STUDIES[name].made_by == STUDIES["race_samples"].made_by
        return
    table, rows = load(name), [probed(name, probe) for probe in PROBES[name][1]]
    for arm in set(ARMS) & set(table) if "tuning" not in name else ():
        assert {settings[arm] for settings, _ in rows} == set(table[arm]), f"an unprobed {arm}"
    for key in set(table) & {"error", *LIKENESSES}:
        useless = 1.0 if key == "error" else 0.0  # a constant, or a feature found by chance
        assert not all(agrees(name, {**stored, key: useless}, stored) for _, stored in rows), key
    assert PROBES[name][0] <= 0.25


def test_a_table_from_another_version_is_refused(monkeypatch):
    study = STUDIES["bump"]
    monkeypatch.setitem(STUDIES, "bump", dataclasses.replace(study, version=study.version + 1))
    with pytest.raises(ValueError, match="python -m lib.studies bump"):
        load("bump")


@pytest.mark.parametrize(
    ("name", "by", "step"),
    [("online_tuning", ["degree", "d"], "boost"), ("bump_tuning", ["reuse", "d"], "gamma")],
)
def test_no_tuned_step_is_the_largest_tried(name, by, step):
    for key, runs in load(name).groupby(by):
        assert runs.samples.idxmin() != runs[step].idxmax(), key


def test_tuning_goes_by_the_median_and_not_by_a_lucky_seed(tmp_path):
    def run(d, size, seed):
        return {"samples": {1: [1.0, 9.0, float("inf")], 2: [5.0, 6.0, 7.0]}[size][seed]}

    sweep(run, {"d": [8], "size": [1, 2]}, range(3), path=tmp_path / "trial.csv")
    assert quickest("trial", ["d"], "size", tmp_path) == [{"d": 8, "size": 2}]


def test_one_pass_learns_best_inside_its_range_of_rates():
    learning = load("plain_training").query("method == 'online' and error < 0.9")
    chosen = (learning.rate * learning.d).round(6)
    assert len(chosen) and chosen.isin(ONE_PASS_RATES[1:-1]).all()


def test_the_command_lists_remakes_and_refuses(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["studies"])
    main()
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(STUDIES)
    monkeypatch.setitem(STUDIES, "toy", Study(lambda d, seed: 6 / d, {"d": [2]}, (0,)))
    monkeypatch.setattr("sys.argv", ["studies", "toy", "--folder", str(tmp_path)])
    main()
    assert load("toy", tmp_path).value.tolist() == [3]
    monkeypatch.setattr("sys.argv", ["studies", "typo"])
    with pytest.raises(SystemExit):
        main()
    assert "no study is called 'typo'" in capsys.readouterr().err


def test_remake_replaces_a_table_only_when_every_cell_ran(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "TABLES", tmp_path)
    monkeypatch.setitem(STUDIES, "toy", Study(lambda d, seed: 6 / d, {"d": [1, 2]}, (0,)))
    remake("toy")
    monkeypatch.setitem(STUDIES, "toy", Study(lambda d, seed: 6 / d, {"d": [0, 3]}, (0,)))
    with pytest.warns(UserWarning), pytest.raises(RuntimeError, match="unchanged"):
        remake("toy")
    assert load("toy").value.tolist() == [6, 3]


def test_a_shipped_table_is_remade_from_its_own_settings_and_not_from_its_results(
    tmp_path, monkeypatch
):
    def marked(feature, link, d, ratio, seed):
        return {"mark": f"{feature} {link} {d} {ratio} {seed}"}

    shipped = load("error_floor")
    monkeypatch.setitem(STUDIES, "error_floor", Study(marked))
    remade = remake("error_floor", folder=tmp_path)
    settings = shipped[["feature", "link", "d", "ratio", "seed"]].astype(str)
    assert remade.mark.tolist() == settings.agg(" ".join, axis=1).tolist() and "error" not in remade


@pytest.mark.slow
def test_the_command_remakes_a_whole_table_on_two_workers(tmp_path):
    command = ["-m", "lib.studies", "error_floor", "--workers", "2", "--folder", tmp_path]
    subprocess.run([sys.executable, *command], check=True)
    pd.testing.assert_frame_equal(load("error_floor", tmp_path), load("error_floor"), rtol=0.01)


def test_the_reference_quotes_the_tables_of_the_defaults_choices():
    page = Path(__file__).parents[3] / "chapters" / "reference" / "departures.md"
    medians = load("recipe").groupby(["change", "degree"]).error.median().unstack()
    for on_h3, on_h5 in medians.to_numpy():
        assert f"| {on_h3:.3f} | {on_h5:.3f} |" in page.read_text(encoding="utf-8")
    learned = load("random_links").query("error <= 0.05").groupby("seed").size()
    assert learned.tolist() == [19] * 5
