import random
import unicodedata

import pytest

from spadework.text.verbatim import find_quote


@pytest.mark.parametrize(
    ("quote", "text", "found"),
    [
        ("42", "In 1942, 42 came", "42"),
        ("the  MILL\nopened", "Then The mill opened.", "The mill opened"),
        ('"it\'s a 3-4 win"', "So it’s a 3–4 win.", "it’s a 3–4 win"),
        ('“he said "no"”', "and he said “no” twice", "he said “no”"),
        ("café final", "A cafe\u0301 ﬁnal.", "cafe\u0301 ﬁnal"),
        ("STRASSE 5", "Die Straße 5", "Straße 5"),
        ("ΟΔΌΣ", "η οδός μας", "οδός"),
        ("cooperate now", "co\u00adoperate\u00a0now", "co\u00adoperate\u00a0now"),
        ("建于 1869 年", "该校建于1869年。", "建于1869年"),
        ("서울", "서울은 크다", "서울"),
        ("5 km2", "of 5 km² here", "5 km²"),
        ("mill⟦3⟧ ran", "The mill[3] ran", "mill[3] ran"),
    ],
)
def test_forgives_form(quote, text, found):
    assert text[slice(*find_quote(quote, text))] == found


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("42", "in 1942"),
        ("42年", "1942年"),
        ("四十二", "一百四十二"),
        ("5 million", "3.5 million"),
        ("about 1", "about 1,000"),
        ("5 degrees", "at -5 degrees"),
        ("102", "10²"),
        ("1,200", "1, 200"),
        ("legal", "illegal"),
        ("it can", "it can't"),
        ("notable", "not able"),
        ("cafe", "café"),
        ("cafe", "cafe\u0301"),
        ("мир", "мирный"),
        ("the mill closed", "the mill never closed"),
        ("", "text"),
        ('" "', 'a " " b'),
        ("\u200b", "a b"),
    ],
)
def test_forgives_nothing_else(quote, text):
    assert find_quote(quote, text) is None


def test_a_page_of_near_misses_ends():
    assert find_quote("1" * 500, "1" * 300_000) is None


def test_any_restyled_run_of_words_is_found_where_it_is():
    rng = random.Random(1)
    words = ["Straße", "ﬁrst", "Việt", "it’s", "3–4", "οδός", "北京", "مُحَمَّد", "한국", "½", "mill,"]
    for _ in range(200):
        pieces = [f"{rng.choice(words)} n{index}{rng.choice([' ', '  ', chr(10)])}" for index in range(40)]
        first, last = sorted(rng.sample(range(41), 2))
        text, original = "".join(pieces), "".join(pieces[first:last]).strip()
        quote = unicodedata.normalize("NFD", " ".join(original.split()).upper().replace("’", "'"))
        assert text[slice(*find_quote(quote, text))] == original
