"""Run the chapters under nbval, side by side, and keep their outputs until something changes.

As a script, it runs the chapters whose names start with its arguments, or all of them.
"""

import ast
import functools
import hashlib
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import joblib
import markup
import nbformat

TOOLS = Path(__file__).resolve().parent
CHAPTERS, ROOT = TOOLS.parent, TOOLS.parent.parent
_SOURCES = (".py", ".pyi", ".js", ".csv")
_MOST_AT_ONCE = 8  # a chapter can take a gigabyte or two


@functools.cache  # every chapter's run ends by asking again
def _meaning(contents: bytes, suffix: str) -> bytes:
    """A file's contents, without the comments and docstrings of code, which change no output."""
    if suffix != ".py":
        return contents
    tree = ast.parse(contents)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.dump(tree).encode()


def surroundings() -> str:
    """A digest of all that a chapter's outputs depend on, besides its own code."""
    digest = hashlib.sha256()
    library = [p for p in sorted((ROOT / "lib").rglob("*")) if p.suffix in _SOURCES]
    for path in [*library, TOOLS / "execution.py", TOOLS / "recording.py"]:
        digest.update(path.relative_to(ROOT).as_posix().encode())
        digest.update(hashlib.sha256(_meaning(path.read_bytes(), path.suffix)).digest())
    packages = sorted({f"{p.name} {p.version}" for p in importlib.metadata.distributions()})
    machine = [sys.version, sys.platform, os.environ.get("BOOK_SEED", "0"), *packages]
    digest.update(json.dumps(machine).encode())
    return digest.hexdigest()


class Chapter:
    """A notebook as it was when this was made, and the place for its outputs."""

    def __init__(self, path: Path, surroundings: str) -> None:
        self.path, self.surroundings = path, surroundings
        self.notebook = nbformat.read(path, 4)
        self.code = [code for code in map(_code, self.notebook.cells) if code is not None]
        key = hashlib.sha256(json.dumps([surroundings, self.code]).encode()).hexdigest()[:20]
        self.record = ROOT / "_build" / "executed" / path.stem / f"{key}.json"

    def run(self) -> str | None:
        """Record the outputs, or return what went wrong."""
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as name:
            notebook, saved = Path(name, self.path.name), Path(name, "outputs.json")
            cells = [nbformat.v4.new_code_cell(code) for code in self.code]
            nbformat.write(nbformat.v4.new_notebook(cells=cells), notebook)
            Path(
                name, "matplotlibrc"
            ).touch()  # it is found first, so the builder's own is not read
            nbval = ["-x", "-q", "-p", "recording", "--nbval-lax", "--nbval-current-env"]
            patience = "--nbval-kernel-startup-timeout=600"
            run = subprocess.run(
                [sys.executable, "-m", "pytest", *nbval, patience, notebook.name],
                cwd=name,
                env={**os.environ, **_settings(), "BOOK_RECORDING": str(saved)},
                capture_output=True,
                encoding="utf-8",
            )
            if run.returncode:
                return run.stdout + run.stderr
            outputs = json.loads(saved.read_text(encoding="utf-8"))
        if stderr := [o["text"] for cell in outputs for o in cell if o.get("name") == "stderr"]:
            return f"A cell wrote a warning:\n{stderr[0]}"
        if surroundings() != self.surroundings:
            return "lib or the environment changed while it ran. Build again."
        seconds = time.perf_counter() - start
        self._save({"seconds": seconds, "outputs": outputs})
        print(f"{self.path.name} passed in {seconds:.0f} s", flush=True)
        return None

    def _save(self, record: dict[str, Any]) -> None:
        self.record.parent.mkdir(parents=True, exist_ok=True)
        for old in sorted(self.record.parent.glob("*.json"), key=os.path.getmtime)[:-2]:
            old.unlink(missing_ok=True)  # the last two stay, so that undoing an edit costs nothing
        unfinished = self.record.with_suffix(f".{os.getpid()}")
        unfinished.write_text(json.dumps(record), encoding="utf-8")
        unfinished.replace(self.record)

    def recorded(self) -> dict[str, Any]:
        return json.loads(self.record.read_text(encoding="utf-8"))

    def executed(self) -> Any:
        """A copy of the notebook with its outputs. What a solution prints goes in its metadata."""
        notebook = nbformat.from_dict(json.loads(json.dumps(self.notebook)))
        cells = [cell for cell in notebook.cells if _code(cell) is not None]
        for cell, outputs in zip(cells, self.recorded()["outputs"], strict=True):
            if cell.cell_type == "code":
                cell.outputs = nbformat.from_dict(outputs)
            else:
                cell.metadata["printed"] = "".join(output.get("text", "") for output in outputs)
        return notebook


def _code(cell: Any) -> str | None:
    return cell.source if cell.cell_type == "code" else markup.solution_code(cell)


def _settings() -> dict[str, str]:
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    paths = os.pathsep.join([str(ROOT), str(TOOLS)])  # this checkout's lib, whatever is installed
    return {**threads, "LIB_BOOK_BUILD": "1", "PYTHONPATH": paths, "PYTHONUTF8": "1"}


def chapters() -> list[Chapter]:
    digest = surroundings()
    return [Chapter(path, digest) for path in sorted(CHAPTERS.glob("*.ipynb"))]


def bring_up_to_date(wanted: list[Chapter]) -> None:
    """Run those that have no outputs for today's code, one for each core."""
    stale = [chapter for chapter in wanted if not chapter.record.exists()]
    with ThreadPoolExecutor(min(joblib.cpu_count(), _MOST_AT_ONCE)) as pool:
        faults = list(pool.map(Chapter.run, stale))
    if failed := [f"{c.path.name} failed.\n{fault}" for c, fault in zip(stale, faults) if fault]:
        raise SystemExit("\n".join(failed))


def _as_prefix(number: re.Match[str]) -> str:
    return f"{number[1].zfill(2)}{number[2]}-"  # so that 7 does not take in 7A


def named(starts: list[str]) -> list[Chapter]:
    """The chapters with these numbers, or whose names start so. With none given, all."""
    names = (Path(start).name.lower() for start in starts)
    prefixes = tuple(re.sub(r"^(\d+)([a-z]?)$", _as_prefix, name) for name in names) or ("",)
    found = [chapter for chapter in chapters() if chapter.path.name.startswith(prefixes)]
    if unknown := [p for p in prefixes if not any(c.path.name.startswith(p) for c in found)]:
        raise SystemExit(f"No chapter's name starts with {unknown[0]}.")
    return found


if __name__ == "__main__":
    bring_up_to_date(named(sys.argv[1:]))
