"""Each number in the text is quoted by a check, or is listed in ``given.toml`` as not measured.

``python -m tests.book.prose`` prints what is amiss.
"""

import ast
import re
import tomllib
from pathlib import Path

import nbformat

from lib.display.checking import numbers_in
from tests.book.places import NOTEBOOKS, ROOT

PAGES = [ROOT / "README.md", ROOT / "chapters/index.md", *NOTEBOOKS]
GIVEN = tomllib.loads(Path(__file__).with_name("given.toml").read_text(encoding="utf-8"))

_KINDS = "chapter|section|lemma|theorem|proposition|corollar|assumption|definition|figure|equation"
_NAME = r"\(?\d+(?:\.\d+)?[A-Z]?\)?"
_REFERENCE = re.compile(rf"(?i:{_KINDS})\w* {_NAME}(?:(?:, | and | to ){_NAME})*|\[\d+A?\]|^# \w+")
_TIME = r"\*\*It takes\*\*[^\n]*"  # test_length.py checks these
_NOT_PROSE = re.compile(rf"```.*?```|`[^`\n]*`|(?<=\])\([^)\s]*\)|<a id.*?</a>|{_TIME}", re.S)


def cells(path):
    return [(cell.cell_type, cell.source) for cell in nbformat.read(path, 4).cells]


def plain(text):
    """Without code, cross-references and the marks of links and emphasis."""
    text = _REFERENCE.sub("§", _NOT_PROSE.sub("", text))
    return " ".join(re.sub(r"[\[\]]|\*\*|\\,", "", text).replace("{,}", ",").split())


def prose(path):
    if path.suffix == ".md":
        return plain(path.read_text(encoding="utf-8"))
    return plain("\n".join(text for kind, text in cells(path) if kind == "markdown"))


def quotes(path):
    """The words of each call of ``quoted``, in a notebook's cells and its solutions."""
    blocks = re.compile(r"^```python\n(.+?)\n```$", re.S | re.M)
    for kind, text in cells(path):
        for code in [text] if kind == "code" else blocks.findall(text):
            for node in ast.walk(ast.parse(code)):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "quoted":
                    words, *values = node.args
                    assert len(words.value) >= 10, f"too short to find: {words.value}"
                    typed_in = all(isinstance(value, ast.Constant) for value in values)
                    assert not typed_in, f"nothing is measured for: {words.value}"
                    yield plain(words.value)


def places(words, text):
    """Where the words stand, and not as part of a longer number."""
    pattern = rf"(?<!\d)(?<!\d[.,]){re.escape(words)}(?![.,]?\d)"
    return [range(*found.span()) for found in re.finditer(pattern, text)] if words in text else []


def unquoted(text, every_quote):
    """The numbers that no check quotes. A lone digit is nearly always algebra, and is let be."""
    covered = {i for words in every_quote for place in places(words, text) for i in place}
    return [n for n in numbers_in(text) if len(n[0]) > 1 and n.start() not in covered]


def faults(texts, quoted_by):
    """Both arguments go by the name of a page."""
    every_quote = {words for some in quoted_by.values() for words in some}
    for name, text in texts.items():
        given, left = set(GIVEN.get(name, "").split()), unquoted(text, every_quote)
        for number in (number for number in left if number[0] not in given):
            around = text[max(0, number.start() - 50) : number.end() + 30]
            yield f"{name}: no check quotes {number[0]} in: {around}"
        for value in sorted(given - {number[0] for number in left}):
            yield f"{name}: given.toml lists {value}, which the text does not need"
        for words in quoted_by.get(name, ()):
            if not any(places(words, other) for other in (text, *texts.values())):
                yield f"{name}: the text does not say: {words}"


def book():
    return {p.stem: prose(p) for p in PAGES}, {p.stem: list(quotes(p)) for p in NOTEBOOKS}


if __name__ == "__main__":
    print("\n".join(faults(*book())))
