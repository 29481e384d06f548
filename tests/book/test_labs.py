"""The labs' own tests pass the solutions, and name what is wrong with a slip."""

import ast
import functools
import re

import markup
import nbformat
import pytest
import torch

from tests.book.length import CHAPTERS

REUSE, LAYERS = (path for path in CHAPTERS if path.stem.endswith("-lab"))


@pytest.fixture(autouse=True)
def torch_as_it_was():
    """A lab sets torch's seed and precision."""
    with torch.random.fork_rng(devices=[]):
        yield
    torch.set_default_dtype(torch.float32)


@functools.cache
def cells(path):
    return nbformat.read(path, 4).cells


def solutions(path):
    blocks = filter(None, map(markup.solution_code, cells(path)))
    return {ast.parse(code).body[0].name: code for code in blocks}


def opened(path, before):
    """A reader's names, with every function before this one written."""
    names = {}
    for cell in cells(path):
        if cell.id in ("c01", "tests", "data"):
            exec(cell.source, names)
    for name, code in solutions(path).items():
        if name == before:
            return names
        exec(code.removesuffix(f"test({name})"), names)
        names["passed"].add(name)


@pytest.mark.parametrize("path", [REUSE, LAYERS], ids=lambda path: path.stem)
def test_an_empty_lab_runs_from_top_to_bottom(path, capsys):
    names = {}
    for cell in cells(path):
        if cell.cell_type == "code":
            exec(cell.source, names)
    said = capsys.readouterr().out
    assert said.count("Not written yet") == len(solutions(path)) and not names["passed"]
    assert list(solutions(path)) == list(names["TESTS"]) and "Run this cell again" in said


SLIPS = [
    (REUSE, "gradient", " + 0.5", "", "shift"),
    (REUSE, "gradient", ".T @ x\n", ".T @ x / len(y)\n", "averages"),
    (REUSE, "gradient", ".T @ x\n", ".T\n", "shape"),
    (REUSE, "tangent", ".sum(1, keepdim=True)", ".sum()", "nothing else"),
    (REUSE, "update", "gradient(once,", "gradient(w,", "no echo"),
    (REUSE, "update", "(once, x, y), w)", "(once, x, y), once)", "old w"),
    (REUSE, "update", "gamma / c * ", "", "whole move"),
    (REUSE, "update", "c / w.shape[1]", "-c / w.shape[1]", "should add it"),
    (REUSE, "update", "w.shape[1]", "d", "d = 10"),
    (REUSE, "update", "return normalize", "return ", "length 1"),
    (REUSE, "phase_one", "c, gamma)", "c, gammas[0])", "first gamma"),
    (REUSE, "schedule", "1 / 0.01", "1 / 0.2", "floor is high"),
    (REUSE, "schedule", "torch.cat([early, late])", "[0.01] * steps", "too small"),
    (REUSE, "phase_two", " + b + ", " + ", "biases"),
    (REUSE, "phase_two", "cosh(x @ w.T + b + 0.5).log()", "tanh(x @ w.T + b + 0.5)", "log cosh"),
    (REUSE, "phase_two", "torch.ones", "torch.zeros", "column of ones"),
    (REUSE, "forgetful", "(once, other_x, other_y)", "(once, x, y)", "first batch"),
    (LAYERS, "inner_layer", "d)) / 2**0.5", "d)) / 2", "squared length is 0.25"),
    (LAYERS, "units", " + s) ** 2", ") ** 2 + s", "inside the square"),
    (LAYERS, "descend", "2 * F.T", "F.T", "factor 2"),
    (LAYERS, "ridge", "2 * F.T", "F.T", "twice too strong"),
    (LAYERS, "hinges", "torch.relu", "", "ReLU"),
    (LAYERS, "train", "second[1] - p", "second[1]", "y - p"),
    (LAYERS, "train", "return p + ", "return ", "skip connection"),
    (LAYERS, "choose", "2 * D", "100", "too few"),
    (LAYERS, "choose", '"spread": 2', '"spread": 0.01', "spread"),
    (LAYERS, "hard_link", "z**2", "z**3", "slope 0.77"),
    (LAYERS, "hard_link", "z**2", "z**3 - 3 * z", "more samples"),
    (LAYERS, "hard_link", "z**2", "z.abs()", "polynomial"),
]


@pytest.mark.parametrize(("path", "name", "old", "new", "said"), SLIPS, ids=[s[4] for s in SLIPS])
def test_a_slip_is_named(path, name, old, new, said, capsys):
    code, names = solutions(path)[name], opened(path, name)
    assert old in code
    exec(code.replace(old, new), names)
    assert re.search(f"Not yet.*{said}", capsys.readouterr().out) and name not in names["passed"]
