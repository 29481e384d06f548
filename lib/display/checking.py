"""Checks that speak to a reader: of an exercise's answer, and of what a chapter's text says."""

import os
import re
from decimal import Decimal
from typing import Any

import numpy as np

from lib._support import checks
from lib._support.progress import building_book
from lib.display.answers import ANSWERS, RETIRED

# Where two functions are compared. A variable with any other name is taken to be positive.
_VALUES = {
    **dict.fromkeys("dkl", (2, 3, 4, 5, 6, 7)),
    **dict.fromkeys("zyt", (0.8, 2.1, -0.3, 0.4, -1.7, -0.9)),
    "kappa": (0.4, 0.8, 0.1, 0.6, 0.9, 0.2),
    "p": (3.1, 4.3, 2.6, 5.9, 3.7, 7.3),  # beyond the data, which end at M
}
_POSITIVE = (0.4, 0.8, 2.1, 0.3, 1.7, 0.9)
_NUMBER = re.compile(r"(?<![\w.^])(?:\d+(?:,\d{3})*\.\d+|(?<![_^]\{)\d+(?:,\d{3})*)")


def numbers_in(text: str) -> list[re.Match[str]]:
    """The numbers of a passage of Markdown, without those in names, indices and whole powers."""
    return list(_NUMBER.finditer(text.replace("{,}", ",")))


def quoted(words: str, *values: Any, within: float = 0.0) -> None:
    """Hold the numbers in these ``words`` of the text against this run, as :func:`expect` does.

    Give a value for each number, which must round to it or be ``within`` this share of it. Or give
    one function that takes the numbers, and says whether they hold.

    >>> quoted("a power of 1.9 from $d = 64$ on", 1.87, 64)
    >>> quoted("between 2.7 and 3.1", lambda low, high: low < 2.9 < high)
    """
    written = [Decimal(number[0].replace(",", "")) for number in numbers_in(words)]
    if len(values) == 1 and callable(values[0]):
        return expect(values[0](*map(float, written)), words)
    for number, value in zip(written, map(float, values), strict=True):
        near = abs(value - float(number)) <= within * float(number)
        expect(
            near or round(value, -int(number.as_tuple().exponent)) == float(number),
            f"{words} (here {value:.4g})",
        )


def expect(holds: Any, claim: str) -> None:
    """Say so if this run does not bear out a ``claim`` of the text.

    In the book's build and under pytest, that is an error. For a reader it is a printed note, since
    they may have changed a setting on purpose.
    """
    if not holds:
        _report(
            f"This run differs from the text, which says: {claim}\n"
            "  That can happen once a link, a size or a seed is changed."
        )


def check(exercise: str, answer: Any) -> None:
    """Compare an answer with the right one, and say what is off without giving it away.

    The answer is a number, a list of numbers or a function, as the exercise asks. ``...`` stands
    for none yet.

    >>> check("which-power", ...)
    No answer yet. Put yours in place of the three dots.
    """
    checks.choice("exercise", exercise, ANSWERS | RETIRED)
    right, tolerance = (ANSWERS | RETIRED)[exercise]
    if answer is ...:
        print("No answer yet. Put yours in place of the three dots.")
    elif fault := _fault(answer, right, tolerance):
        _report(f"Not yet. {fault}")
    else:
        print("Right.")


def _report(message: str) -> None:
    if building_book() or "PYTEST_CURRENT_TEST" in os.environ:
        raise AssertionError(message)
    print(message)


def _fault(answer: Any, right: Any, tolerance: float) -> str | None:
    if callable(right):
        return _fault_in_function(answer, right, tolerance)
    wanted = "one number" if np.ndim(right) == 0 else f"a list of {len(right)} numbers"
    try:
        given = [float(answer)] if np.ndim(right) == 0 else [float(value) for value in answer]
    except (TypeError, ValueError, RuntimeError):
        return f"The answer is {wanted}, and yours is {answer!r}."
    if len(given) != np.size(right):
        return f"The answer is {wanted}, and yours has {len(given)}."
    for place, (value, truth) in enumerate(zip(given, np.ravel(right)), 1):
        if how := _how_far(value, truth, tolerance):
            return f"{'Your number' if np.ndim(right) == 0 else f'Number {place}'} {how}."
    return None


def _fault_in_function(answer: Any, right: Any, tolerance: float) -> str | None:
    names = right.__code__.co_varnames[: right.__code__.co_argcount]
    if not callable(answer):
        return f"The answer is a function, such as lambda {', '.join(names)}: ..."
    for turn in range(len(_POSITIVE)):
        point = [_VALUES.get(name, _POSITIVE)[turn - i] for i, name in enumerate(names)]
        where = ", ".join(f"{name} = {value:g}" for name, value in zip(names, point))
        try:
            value = float(answer(*point))
        except Exception as error:  # the reader's code can fail in any way
            return f"At {where} your function fails: {error}"
        if how := _how_far(value, right(*point), tolerance):
            return f"At {where} your function {how}."
    return None


def _how_far(value: float, right: float, tolerance: float) -> str | None:
    if not np.isfinite(value):
        return f"is {value}"
    if abs(value - right) <= tolerance * abs(right):
        return None
    if abs(value + right) <= tolerance * abs(right):
        return "has the wrong sign"
    for factor, words in ((2, "twice"), (0.5, "half")):
        if abs(value - factor * right) <= factor * tolerance * abs(right):
            return f"is {words} what it should be"
    close = "a little " if abs(value - right) < 0.2 * abs(right) else ""
    return f"is {close}too {'high' if value > right else 'low'}"
