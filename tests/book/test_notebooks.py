"""The notebooks as they are committed."""

import re
import subprocess
import sys

import execution
import markup
import nbformat
import publishing
import pytest

import lib
from lib.display.answers import ANSWERS
from tests.book.places import NOTEBOOKS, ROOT
from tests.book.prose import prose

CHAPTERS = ROOT / "chapters"
LESSONS = [path for path in NOTEBOOKS if path.stem != "evidence"]


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_shape_of_a_chapter(path):
    notebook, code = nbformat.read(path, 4), code_cells(path)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata and not any(cell.outputs for cell in code)
    assert publishing.BLANK in code[0].source and "hide-cell" in code[0].metadata.tags
    assert not any("assert " in cell.source for cell in code), "use expect, which explains itself"
    for cell in code:
        if {"hide-cell", "hide-input"} & set(cell.metadata.get("tags", ())):
            assert re.match(r"# [A-Z]", cell.source), "a folded cell shows its first line"
            assert cell.metadata.jupyter.source_hidden and cell.metadata.cellView == "form"
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.search(r"^(```|:::)\{|\{\w+\}`", prose, re.M), "MyST shows as raw text on Colab"
    assert not re.search(r"\*\* 1\. ", prose), "a list in a box starts on a line of its own"
    assert path.stem in (ROOT / "_toc.yml").read_text(encoding="utf-8")


def ruff(sources, *arguments):
    command = [sys.executable, "-m", "ruff", *arguments, "-"]
    text = "\n\n\n".join(sources) + "\n"
    run = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_open_cells_can_be_read_without_unfolding_any(path):
    setup, *rest = code_cells(path)
    shown = [setup.source, *(cell.source for cell in rest if not cell.metadata.get("tags"))]
    ruff(shown, "check", "--isolated", "--select=F821")  # unknown names


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_solutions_code_is_linted_with_the_rest(path):
    ruff(execution.Chapter(path, "").code, "check", "--ignore=ANN,E402,E501,I001,B018")
    for code in filter(None, map(markup.solution_code, nbformat.read(path, 4).cells)):
        ruff([code], "format", "--diff", "--line-length=80")


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_an_exercise_has_a_hint_a_place_to_work_and_a_checked_solution(path):
    cells = nbformat.read(path, 4).cells
    places = [i for i, cell in enumerate(cells) if "**Exercise (" in cell.source]
    assert len(places) >= 3
    for statement, work, solution in (cells[i : i + 3] for i in places):
        label = re.match(r'> <a id="(.+?)">', statement.source)[1]
        assert "<summary>Hint</summary>" in statement.source and work.metadata.tags == ["work"]
        assert len(solution.source.partition("```")[0].split()) > 20, "a solution has prose"
        code, call = re.sub(r"\s", "", markup.solution_code(solution)), f'check("{label}",'
        assert (call in work.source) == (call in code) == (label in ANSWERS)
        assert call in code or any(name in code for name in ("expect(", "quoted(", "test("))


def test_every_stored_answer_has_its_exercise():
    labels = markup.find_labels(CHAPTERS)
    assert {labels[label][0] for label in ANSWERS} == {"Exercise"}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_paper_is_named_and_no_retired_word_is_back(path):
    retired = r"the (?:batch-reuse |three-layer )?paper\b|\bcaps?\b|residual (?:top|low)\b"
    assert re.findall(retired, prose(path), re.I) == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_figure_has_a_caption(path):
    cells = nbformat.read(path, 4).cells
    for before, cell, following in zip(cells, cells[1:], cells[2:]):
        if cell.cell_type == "code" and re.search(r"^(show|sliders)\(|^shown$", cell.source, re.M):
            assert re.search(r'<a id="[\w-]+"></a>\Z', before.source)
            assert re.match(r"\*\*Figure\.\*\* .{20}", following.source)


def test_the_address_comes_from_a_setting_or_from_github_and_is_never_invented(monkeypatch):
    for name in ("BOOK_REPOSITORY", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)
    assert publishing.repository() is None
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "OWNER/NAME")
    assert publishing.repository() == "https://github.com/OWNER/NAME"
    monkeypatch.setenv("BOOK_REPOSITORY", "https://github.com/OWNER/OTHER.git")
    assert publishing.repository() == "https://github.com/OWNER/OTHER"
    monkeypatch.setenv("BOOK_REPOSITORY", "OWNER/NAME")
    with pytest.raises(ValueError, match="Colab needs"):
        publishing.repository()


def test_the_reference_covers_the_public_names_and_cites_real_tests():
    api = (CHAPTERS / "reference" / "api.md").read_text(encoding="utf-8")
    assert [name for name in lib.__all__ if not re.search(rf"lib\.{name}\b", api)] == []
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    cited = re.findall(
        r"`(test_\w+)`", (CHAPTERS / "reference" / "paper-map.md").read_text(encoding="utf-8")
    )
    assert cited and [name for name in cited if f"def {name}(" not in tests] == []


def test_a_label_that_a_heading_would_take_is_refused(tmp_path):
    text = '## 2. Weak recovery\n\n> <a id="weak-recovery"></a>**Theorem.** It happens.'
    cells = [nbformat.v4.new_markdown_cell(text)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "one.ipynb")
    with pytest.raises(ValueError, match="a heading has the label weak-recovery"):
        markup.find_labels(tmp_path)


def test_a_link_keeps_its_own_words():
    labels = {"drift": ("Equation", "one.ipynb"), "walk": ("Definition", "one.ipynb")}
    text = "[the equation](#drift), [the speed](#drift), [a fair walk](#walk)"
    equation, speed, walk = markup.references(text, "one.ipynb", labels, pytest.fail).split(", ")
    assert (equation, speed) == ("equation {eq}`drift`", "the speed {eq}`drift`")
    assert walk.replace("\N{WORD JOINER}", "") == "{prf:ref}`a fair walk <walk>`"
    assert walk.count("walk") == 1
