import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tests.checkout import git_url

ROOT = Path(__file__).parent.parent
CHECK = """
import pathlib, sys; sys.path.insert(0, "site")
import lib, lib.display
assert "site" in lib.__file__ and lib.information_exponent(lib.hermite.basis(3)) == 3
assert len(lib.studies.load("reuse_scaling")) > 0
from lib.studies.book.study import Study
lib.studies.STUDIES["toy"] = Study(lambda seed: seed, {}, range(3))
lib.studies.remake("toy")
assert len(lib.studies.load("toy", "tables")) == 3 and not list(pathlib.Path("site").rglob("toy*"))
import os; os.environ["LIB_BOOK_BUILD"] = "1"
lib.display.sliders(lambda k: lib.display.figure(), {"k": [1, 2]}, alt="Axes.")
"""


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installs_and_runs_outside_the_checkout(route, tmp_path):
    pip, offline = (
        [sys.executable, "-m", "pip", "-q"],
        ["--no-deps", "--no-build-isolation", "--no-index"],
    )
    if route == "wheel":
        subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, ROOT], check=True)
        source = next(tmp_path.glob("*.whl"))
    else:
        source = git_url(tmp_path / "repository")
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", source], check=True)
    subprocess.run([sys.executable, "-c", CHECK], cwd=tmp_path, check=True)


# From the bottom up. A part may import itself and the layers below it, and not its neighbours.
LAYERS = [
    ["_support", "reference"],
    ["quadrature"],
    ["hermite", "level_sets"],
    ["exponents", "features", "limits"],
    ["targets"],
    ["multi_index"],
    ["metrics"],
    ["training"],
    ["two_layer", "three_layer"],
    ["baselines", "recipes", "refined"],
    ["tuning"],
    ["studies", "display"],
]
SOURCES = sorted(set((ROOT / "lib").rglob("*.py")) - {ROOT / "lib" / "__init__.py"})


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_run_downward(path):
    imported = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported += [f"{getattr(node, 'module', '')}.{a.name}".lstrip(".") for a in node.names]
    own = path.relative_to(ROOT / "lib").with_suffix("").parts[0]
    level = next(i for i, layer in enumerate(LAYERS) if own in layer)
    allowed = {own, *sum(LAYERS[:level], [])}
    assert "lib" not in imported or "book" in path.parts, "only a study uses lib as a reader does"
    assert {name.split(".")[1] for name in imported if name.startswith("lib.")} <= allowed
    banned = ("dask", "distributed", "sklearn") + ("matplotlib", "ipywidgets") * (own != "display")
    general = not {"theory", "book", "__main__.py", "__init__.py"} & set(path.parts)
    if general and own in ("two_layer", "three_layer", "studies", "display"):
        banned += ("lib.studies.book",) + (f"lib.{own}.theory",)
    assert not [name for name in imported if name.startswith(banned)]


@pytest.mark.parametrize(
    "code",
    [
        "from lib.activations import LogCosh; import lib.rules, lib.solvers",
        "import sys, lib; assert 'matplotlib' not in sys.modules; lib.display.report",
    ],
)
def test_a_public_name_imports_the_way_it_reads(code):
    subprocess.run([sys.executable, "-c", code], check=True)
