from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spadework.documents import Document
from spadework.text.passages import best_passages, best_sentences, narrow, snippets
from spadework.tokens import count_tokens
from tests.text.test_sentences import awkward_text

FILLER = "\n\n".join(f"Barge {n} carried grain downstream. Nothing else happened that day." for n in range(60))


def page(*facts):
    return "\n\n".join([FILLER, *(part for fact in facts for part in (fact, FILLER))])


def documents(*texts):
    return [Document(url=f"corpus://{n}", title="", text=text) for n, text in enumerate(texts)]


def joined(passages):
    return " ".join(passage.text for passage in passages)


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("When did the tunnel open?", "The tunnel opened in 1994."),
        ("运河何时开通？", "苏伊士运河于1869年开通。"),
        ("トンネルの長さは", "青函トンネルの長さは53キロです。"),
        ("متى افتتحت القناة؟", "افتتحت قناة السويس عام 1869."),
        ("Πότε άνοιξε η διώρυγα;", "Η διώρυγα άνοιξε το 1893."),
        ("คลองยาวเท่าไร", "คลองสุเอซยาว 193 กิโลเมตร"),
        ("नहर कब खुली?", "स्वेज़ नहर 1869 में खुली।"),
    ],
)
def test_finds_the_matching_sentence_in_any_script(query, fact):
    assert [passage.text for passage in best_passages(page(fact), query, 60)] == [fact]


def test_a_text_that_fits_comes_back_whole():
    assert [passage.text for passage in best_passages("One.\n\nTwo.", "zebra", 50)] == ["One.\n\nTwo."]


@pytest.mark.parametrize("query", ["", "zebra"])
def test_with_no_match_the_start_is_shown(query):
    (passage,) = best_passages(FILLER, query, 50)
    assert passage.start == 0 and "Barge 1 " in passage.text


def test_a_table_row_keeps_its_header():
    rows = "\n".join(f"| Ditch{n} | {n} |" for n in range(100))
    shown = joined(best_passages(page(f"| Name | Km |\n|---|---|\n{rows}"), "Ditch77", 16))
    assert shown == "| Name | Km |\n|---|---| | Ditch77 | 77 |"


def test_asking_for_more_shows_everything_once():
    text = "The lock " + "is long and " * 30 + "old. " + FILLER[:400]
    shown = []
    while more := best_passages(text, "lock", 25, skip=shown):
        shown += [(passage.start, passage.end) for passage in more]
    assert "".join("".join(text[start:end] for start, end in sorted(shown)).split()) == "".join(text.split())


def test_hits_share_a_budget_and_earlier_ones_get_more():
    first, second, unrelated = snippets(documents(FILLER, FILLER, "Locks lift boats. " * 90), "grain", 400)
    assert len(joined(first)) > len(joined(second)) > 0
    assert unrelated[0].start == 0 and len(joined(unrelated)) < 60


def test_quotes_come_best_first_without_headings_or_repeats():
    text = "# Kiel Canal\n\nThe Kiel Canal opened to applause. The Kiel Canal opened in 1895."
    quotes = best_sentences(documents(FILLER, text, text), "When was the Kiel Canal opened?", 200)
    assert [(n, quote.text[22:]) for n, quote in quotes] == [(1, "in 1895."), (1, "to applause.")]
    assert best_sentences(documents(text), "zebra", 200) == []


def test_a_query_with_many_matches_does_not_crowd_out_the_others():
    text = page("The capital is Bern.", "The currency is the franc.")
    shown = joined(narrow(text, ["barge grain", "capital", "currency", "zebra"], 60))
    assert "Bern" in shown and "franc" in shown and "grain" in shown


@given(st.lists(awkward_text, min_size=1, max_size=3), awkward_text, st.integers(0, 200))
def test_passages_are_verbatim_ordered_and_within_budget(texts, query, budget):
    shared = snippets(documents(*texts), query, budget)
    narrowed = narrow(texts[0], [query, "canal"], budget)
    for text, passages in [*zip(texts, shared, strict=True), (texts[0], narrowed)]:
        assert all(passage.text == text[passage.start : passage.end] != "" for passage in passages)
        assert all(one.end <= other.start for one, other in pairwise(passages))
    assert sum(count_tokens(passage.text) for passages in shared for passage in passages) <= budget
    assert sum(count_tokens(passage.text) for passage in narrowed) <= budget
    assert sum(len(quote.text) for _, quote in best_sentences(documents(*texts), query, budget)) <= budget
