import csv
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster

from lib.studies import read_table, sweep
from lib.studies.part_one import reuse_time

GRID = {"d": np.array([2, 3]), "rate": [1.0, 1 / 3], "name": ["007", "a, é"], "flag": True}


def cell(d, rate, name, flag, seed):
    return {
        "value": torch.tensor(d * rate + seed).double() * 1e-7 / 7,
        "samples": np.inf if seed else 1234.0,
    }


def test_table_on_disk_is_the_table_returned(tmp_path):
    table = sweep(cell, GRID, 2, path=tmp_path / "t.csv")
    assert len(table) == 16 and table.name[0] == "007"
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table, check_exact=True)


def test_processes_and_dask_give_the_serial_table():
    call = partial(sweep, reuse_time, {"degree": [2, 3], "d": 16}, 2)
    serial = call()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        pd.testing.assert_frame_equal(call(executor=pool), serial)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        pd.testing.assert_frame_equal(call(executor=client.get_executor()), serial)


SCRIPT = """
import os, time
from lib.studies import sweep
def slow(i, seed):
    while i == 3 and not os.path.exists("go"):
        open("stuck", "w").close()
        time.sleep(0.05)
    with open("calls", "a") as log:
        log.write(str(i))
    return i * i
sweep(slow, {"i": range(6)}, path="t.csv")
"""


def test_a_killed_run_resumes_without_loss_or_repeats(tmp_path):
    process = subprocess.Popen([sys.executable, "-c", SCRIPT], cwd=tmp_path)
    while not (tmp_path / "stuck").exists() and process.poll() is None:
        time.sleep(0.05)
    process.kill()
    process.wait()
    assert read_table(tmp_path / "t.csv").value.tolist() == [0, 1, 4]
    with (tmp_path / "t.csv").open("a") as file:
        file.write("3,0,9,,slo")  # as if the power had failed in the middle of a row
    (tmp_path / "go").touch()
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)
    assert (tmp_path / "calls").read_text() == "012345"
    assert read_table(tmp_path / "t.csv").value.tolist() == [0, 1, 4, 9, 16, 25]


def test_a_failed_cell_is_recorded_and_tried_again(tmp_path):
    def fragile(i, seed):
        return float((tmp_path / "number").read_text()) if i == 0 else i

    with pytest.warns(UserWarning, match="1 of 3 cells failed"):
        sweep(fragile, {"i": range(3)}, path=tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv")
    assert table.failure[0].startswith("FileNotFoundError") and table.value[1:].tolist() == [1, 2]
    (tmp_path / "number").write_text("5")
    assert sweep(fragile, {"i": range(3)}, path=tmp_path / "t.csv").value.tolist() == [5, 1, 2]
    assert len(read_table(tmp_path / "t.csv")) == 3


def from_source(source):
    scope = {"__name__": "notebook"}
    exec(source, scope)
    return scope["f"]


@pytest.mark.parametrize(
    "make",
    [
        lambda v: lambda seed: v,
        lambda v: lambda seed, default=v: default,
        lambda v: partial(lambda seed, bound: bound[0], bound=torch.tensor([v])),
        lambda v: from_source(f"def f(seed): return {v}"),
        lambda v: from_source(
            f"S = {{'v': [{v}]}}\ndef g(): return S['v'][0]\ndef f(seed): return g()"
        ),
    ],
)
def test_changed_settings_never_reuse_a_result(make, tmp_path):
    values = [sweep(make(v), {}, path=tmp_path / "t.csv").value.item() for v in (1, 2, 1)]
    assert values == [1, 2, 1]
    assert len(read_table(tmp_path / "t.csv")) == 2


def resave(path, digits=15, delimiter=",", point=".", strip_zeros=False):
    """Write the file as a spreadsheet would."""

    def shown(text):
        if text in ("True", "False"):
            return text.upper()
        if text == "inf" or (text == "007" and not strip_zeros):
            return text
        try:
            return f"{float(text):.{digits}G}".replace(".", point)
        except ValueError:
            return text

    header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        lines = [header, *([shown(text) for text in row] for row in rows), [""] * len(header)]
        csv.writer(file, delimiter=delimiter).writerows(lines)


@pytest.mark.parametrize("style", [{}, {"delimiter": ";", "point": ","}, {"delimiter": "\t"}])
def test_a_resaved_table_reads_the_same_and_resumes(style, tmp_path):
    table = sweep(cell, GRID, 2, path=tmp_path / "t.csv")
    resave(tmp_path / "t.csv", **style)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table, rtol=1e-14, atol=0)
    sweep(cell, GRID, 3, path=tmp_path / "t.csv")
    assert len(read_table(tmp_path / "t.csv")) == 24


@pytest.mark.parametrize("damage", [{"digits": 6}, {"strip_zeros": True}])
def test_a_damaged_table_is_refused_and_left_alone(damage, tmp_path):
    sweep(cell, GRID, path=tmp_path / "t.csv")
    resave(tmp_path / "t.csv", **damage)
    before = (tmp_path / "t.csv").read_bytes()
    with pytest.raises(ValueError, match="line 2.*spreadsheet"):
        sweep(cell, GRID, path=tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == before


def test_other_files_and_formats_are_refused(tmp_path):
    path = tmp_path / "t.csv"
    sweep(cell, GRID, path=path)
    path.write_text(path.read_text().replace("sweep-1", "sweep-9"))
    with pytest.raises(ValueError, match="sweep-9"):
        read_table(path)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a sweep table"):
        sweep(cell, GRID, path=path)
