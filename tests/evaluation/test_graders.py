import pytest
from hypothesis import given
from hypothesis import strategies as st

from spadework.evaluation.graders import grade_f1, grade_match, grade_set, grade_table, markdown_rows
from spadework.evaluation.judge import read_verdict
from spadework.evaluation.questions import Question


def asking(*answers, **fields):
    return Question("1", "suite", "?", answers, **fields)


@pytest.mark.parametrize(
    ("accepted", "answer", "correct"),
    [
        ("The Ever Given", "It was EVER GIVEN [1].", True),
        ("Brunsbuttel", "At Brunsbüttel.", True),
        ("2300", "About 2,300 metres", True),
        ("北京", "首都是北京。", True),
        ("3", "It has locks [3], as said [1, 3] in ⟦3⟧.", False),
        ("1914-08-15", "It opened on 15 August 1914 [1].", True),
        ("1914-08-15", "Opened Aug. 15th, 1914", True),
        ("1914-08-05", "On the 5th of August, 1914", True),
        ("1914-08-15", "It opened on 16 August 1914, after 15 years.", False),
        ("August 1914", "It opened on 15 August 1914.", True),
        ("83", "It has 183 locks", False),
        ("57", "57.1 km", False),
        ("5", "It fell to -5 degrees", False),
        ("1869", "word " * 130 + "1869", False),
        ("no", "No, it has none [1].", True),
        ("no", "No evidence was found for this question.", False),
        ("no", "Yes. There is no doubt.", False),
        ("yes", "The answer is **yes**.", True),
        ("A", "It is a canal, of class B", False),
        ("A", "A [2]", True),
    ],
)
def test_match_wants_whole_words_near_the_start(accepted, answer, correct):
    assert grade_match(asking(accepted), answer).correct == correct


@given(st.text(min_size=1).filter(str.strip), st.text())
def test_any_text_gets_a_score_from_zero_to_one(accepted, answer):
    assert all(0 <= grade(asking(accepted), answer).score <= 1 for grade in (grade_match, grade_f1, grade_set))


def test_token_f1_charges_for_length():
    assert grade_f1(asking("chalk marl", "x"), "The chalk marl [1].").correct
    assert grade_f1(asking("chalk marl"), "mostly through chalk marl").score == pytest.approx(2 / 3)


def test_set_f1_charges_for_missing_and_extra_items():
    assert grade_set(asking("Suez, Kiel, Erie"), "They are:\n1. Erie [1]\n2. Kiel\n3. the Suez Canal").correct
    assert grade_set(asking("Trinidad and Tobago", "Peru"), "Peru, Trinidad and Tobago").correct
    hedged = grade_set(asking("Suez", "Kiel"), "Suez, Panama, Erie and Corinth")
    assert (hedged.correct, hedged.measures["precision"], hedged.measures["recall"]) == (False, 0.25, 0.5)


def test_a_table_is_scored_by_rows_and_by_cells():
    gold = ({"canal": "Suez", "opened": 1869, "locks": False}, {"canal": "Kiel", "opened": 1895, "locks": None})
    text = "| Canal | Opened | Locks |\n|---|---|---|\n"
    text += "| **suez** | 1869 [1] | no |\n| Kiel | 1887 | yes |\n| Erie | 1825 | |"
    measures = grade_table(asking(key=("canal",), rows=gold), markdown_rows(text)).measures
    names = ("row_precision", "row_recall", "cell_precision", "cell_recall")
    assert [measures[name] for name in names] == pytest.approx([2 / 3, 1, 2 / 4, 2 / 3])
    assert grade_table(asking(key=("canal",), rows=gold), gold).correct


def test_a_verdict_is_read_whole_or_not_at_all():
    assert read_verdict('```json\n{"verdict": "CORRECT"}\n```', by_parts=False).correct
    assert not read_verdict('{"reason": "not correct", "verdict": "incorrect"}', by_parts=False).correct
    assert read_verdict("It looks correct to me", by_parts=False) is None
    assert read_verdict('{"expected": {"a": true, "b": false}, "extras": ["c"]}', by_parts=True).score == 0.5
