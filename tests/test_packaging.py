import ast
import subprocess
import sys
from pathlib import Path

import pytest

import lib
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
@pytest.mark.slow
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
    ["_support", "cumulants", "reference"],
    ["quadrature"],
    ["hermite", "level_sets"],
    ["exponents", "features", "limits"],
    ["tails"],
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
        "import lib; lib.two_layer.theory.chain.OverlapRun, lib.tuning.Advice, lib.refined.starts",
        "import lib; lib.two_layer.chain.OverlapRun, lib.studies.part_one.matched_activation",
        "from lib import *; drift, tune; assert 'display' not in dir()",
        "import lib; assert set(lib.__all__) <= set(dir(lib)) and not hasattr(lib, 'nothing')",
    ],
)
def test_a_public_name_imports_the_way_it_reads(code):
    subprocess.run([sys.executable, "-c", code], check=True)


CORE = """
import sys, torch, lib
single = lib.SingleIndex(lib.hermite.basis(2), 8)
nested = lib.Hierarchical(torch.tanh, lib.features.quadratic(6))
two = lib.fit_two_layer(single, recipe=lib.recipes.paper(2)).network
three = lib.fit_three_layer(nested, 2, recipe=lib.recipes.wide()).network
lib.relative_error(two, single), lib.overlap(two, single), lib.feature_correlation(three, nested)
[getattr(lib, name) for name in lib.__all__[:12]]
files = {m.__file__ for name, m in sys.modules.items() if name.split(".")[0] == "lib"}
print(sum(len(open(file, encoding="utf-8").readlines()) for file in files))
"""


def test_the_core_is_as_small_as_the_docs_say():
    run = subprocess.run([sys.executable, "-c", CORE], check=True, capture_output=True)
    assert 3000 < int(run.stdout) < 5000
    for page in ("README.md", "chapters/reference/api.md"):
        text = (ROOT / page).read_text(encoding="utf-8")
        assert "under 5,000 lines" in text and all(f"lib.{n}" in text for n in lib.__all__[:12])


@pytest.mark.slow
def test_mypy_sees_the_type_of_a_name_that_loads_late():
    code = "import lib\nlib.drift(abs, 0.1).total\nlib.tune(abs, 'wrong')\nlib.nothing"
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--ignore-missing-imports",
        "-c",
        code,
    ]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error" in line] == ["3", "4"]
