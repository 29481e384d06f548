"""The text's measured numbers are those that the chapters' checks bear out."""

import pytest

from tests.book import prose

TEXTS, QUOTED_BY = prose.book()
EVERY_QUOTE = {words for some in QUOTED_BY.values() for words in some}


def test_every_number_is_quoted_by_a_check_or_is_given():
    assert list(prose.faults(TEXTS, QUOTED_BY)) == []


@pytest.mark.parametrize("name", TEXTS)
def test_a_wrong_last_digit_in_any_quoted_number_is_caught(name):
    text, given = TEXTS[name], prose.GIVEN.get(name, "").split()
    here = {words for words in EVERY_QUOTE if prose.places(words, text)}
    covered = {i for words in here for place in prose.places(words, text) for i in place}
    others = [other for page, other in TEXTS.items() if page != name]
    only_here = {w for w in here if not any(prose.places(w, other) for other in others)}
    missed = []
    for number in (n for n in prose.numbers_in(text) if n.start() in covered):
        last = number.end() - 1
        typo = f"{text[:last]}{(int(text[last]) + 1) % 10}{text[last + 1 :]}"
        lost = any(not prose.places(words, typo) for words in only_here)
        if not lost and all(n[0] in given for n in prose.unquoted(typo, here)):
            missed.append(text[last - 40 : last + 20])
    assert missed == []
