import math

import numpy as np
import pytest
import torch

from lib.display import check, expect, quoted


def said(capsys, monkeypatch, call, *arguments):
    """What a reader is told, outside the tests and the build."""
    for name in ("PYTEST_CURRENT_TEST", "LIB_BOOK_BUILD"):
        monkeypatch.delenv(name, raising=False)
    call(*arguments)
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("exercise", "answer", "words"),
    [
        ("cube-plateau", ..., "No answer yet"),
        ("cube-plateau", 6 / 15, "Right"),
        ("cube-plateau", torch.tensor(0.4, requires_grad=False), "Right"),
        ("cube-plateau", "0.4", "Right"),
        ("cube-plateau", -0.4, "wrong sign"),
        ("cube-plateau", 0.8, "twice"),
        ("cube-plateau", 0.6, "is too high"),
        ("cube-plateau", 0.38, "a little too low"),
        ("cube-plateau", math.nan, "is nan"),
        ("cube-plateau", None, "one number"),
        ("quartic", np.array([3, 96]), "Right"),
        ("quartic", (3, 105), "Number 2 is a little too high"),
        ("quartic", [3], "list of 2 numbers, and yours has 1"),
        ("quartic", 3, "list of 2"),
        ("four-exponents", "1214", "Right"),
        ("low-residual", lambda d: 3 * (2 / d) ** 0.5, "Right"),
        ("low-residual", lambda d: 6 / d, "At d = 3 your function is a little too low"),
        ("low-residual", lambda: 1, "your function fails"),
        ("even-rate", lambda c: 6 * c, "At c = 0.4 your function is too low"),
        ("past-the-data", lambda p, M: max(p - M, 0) ** 2 * (p + 2 * M), "Right"),
        ("knee-weight", lambda y: 1 / (1 + 4 * y * abs(y)), "At y = -0.3"),
        ("third-gradient", 2, "lambda z, y, c"),
        ("third-gradient", lambda z, y, c: z * (2 * y + c * y), "Not yet"),
    ],
)
def test_an_answer_is_told_what_is_off(exercise, answer, words, capsys, monkeypatch):
    assert words in said(capsys, monkeypatch, check, exercise, answer)


def test_a_failed_claim_is_a_note_to_a_reader_and_an_error_here(capsys, monkeypatch):
    with pytest.raises(AssertionError, match="it learns"):
        expect(False, "it learns")
    with pytest.raises(AssertionError, match="too high"):
        check("cube-plateau", 1)
    with pytest.raises(ValueError, match="cube-plateau"):
        check("cube plateau", 1)
    assert said(capsys, monkeypatch, expect, True, "it learns") == ""
    assert "which says: it learns" in said(capsys, monkeypatch, expect, False, "it learns")


@pytest.mark.parametrize(
    ("words", "values", "holds"),
    [
        ("a power of 1.9", [1.87], True),
        ("a power of 1.8", [1.87], False),
        ("a power of 1.90", [1.87], False),
        ("$h_3$ at $d^2 = 16{,}384$, by $m_{12}$: 12%", [16384, torch.tensor(12.4)], True),
        ("6,700d", [6712], False),
        ("a power of 1.9", [math.nan], False),
        ("under 0.1", [lambda bound: bound > 0.07], True),
        ("under 0.01", [lambda bound: bound > 0.07], False),
    ],
)
def test_quoted_numbers_are_held_against_the_run(words, values, holds, capsys, monkeypatch):
    assert (words in said(capsys, monkeypatch, quoted, words, *values)) != holds


def test_a_quote_may_be_rough_but_needs_every_value():
    quoted("near 9,000", 9400, within=0.05)
    with pytest.raises(AssertionError, match="here 9600"):
        quoted("near 9,000", 9600, within=0.05)
    with pytest.raises(ValueError):
        quoted("from 1 to 2", 1)
