from concurrent.futures import ThreadPoolExecutor

import pytest

from spadework.text.terms import terms, words


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The canals were OPENED", "canal opening"),
        ("Brunsbüttel’s ﬁrst", "brunsbuttel first"),
        ("2,300 U.S. ships", "2300 US ship"),
        ("tun\u00adnel", "tunnel"),
        ("ΔΙΩΡΥΓΑ", "διώρυγας"),
        ("قَنَاة ١٨٦٩", "قناة 1869"),
        ("туннели", "туннель"),
        ("１９８８", "1988"),
    ],
)
def test_forms_of_a_word_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("part", "whole"),
    [
        ("运河", "苏伊士运河于1869年开通"),
        ("トンネル", "青函トンネルは長い"),
        ("คลอง", "คลองสุเอซยาว"),
        ("운하", "운하는"),
    ],
)
def test_words_are_found_in_scripts_without_spaces(part, whole):
    assert set() < set(terms(part)) <= set(terms(whole))


def test_stop_words_go_but_figures_stay_whole():
    assert terms("What is the 57.1 of it?") == ["57.1"]
    assert words("The Kiel-Canal") == ["the", "kiel", "canal"]


def test_threads_do_not_disturb_each_other():
    texts = [" ".join(f"dig{thread}x{n}boats" for n in range(500)) for thread in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(terms, texts)) == [text.replace("boats", "boat").split() for text in texts]
