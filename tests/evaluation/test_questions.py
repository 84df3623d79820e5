import json
import random

import pytest

from spadework.errors import InputError
from spadework.evaluation.question_sets import Source, load_questions
from spadework.evaluation.questions import Format, Question
from spadework.evaluation.tuning import split
from tests.evaluation.sets import browsecomp


def load(tmp_path, name, text, **options):
    (tmp_path / name).write_bytes(text.encode())
    return load_questions(Source((str(tmp_path / name),), **options))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"question": "When?", "answers": [1869.0, "in 1869"]}'),
        ("a.jsonl", '{"Question": "When?", "answers": {"text": ["1869", "in 1869"], "answer_start": [3, 0]}}'),
        ("a.csv", "\ufeffQuestion;Answers\r\n\r\n When? ;1869|in 1869\r\n"),
        ("a.csv", "question,answer\nWhen?,\"['1869', 'in 1869']\"\n"),
        ("a.tsv", 'Our test set\n\nprompt\tGround Truth\nWhen?\t["1869", "in 1869"]\n'),
    ],
)
def test_a_set_reads_the_same_however_it_was_saved(tmp_path, name, text):
    [question] = load(tmp_path, name, text)
    assert (question.text, question.answers, question.suite) == ("When?", ("1869", "in 1869"), "a")


@pytest.mark.parametrize(
    ("name", "text", "format", "is_set"),
    [
        ("s.csv", "metadata,problem,answer\n{'topic': 'x'},When?,1869\n", Format.SIMPLEQA, False),
        ("d.csv", "problem,problem_category,answer,answer_type\nWhen?,x,1869,Set Answer\n", Format.DEEPSEARCHQA, True),
        ("f.tsv", "\tPrompt\tAnswer\treasoning_types\twiki_links\n0\tWhen?\t1869\tx\t[]\n", Format.FRAMES, False),
        ("b.csv", browsecomp({"When?": "1869"}), Format.BROWSECOMP, False),
    ],
)
def test_benchmarks_are_known_by_their_columns(tmp_path, name, text, format, is_set):
    [question] = load(tmp_path, name, text)
    assert (question.text, question.answers, question.format, question.is_set) == ("When?", ("1869",), format, is_set)
    assert "When" not in repr(question)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question,notes\nWhen?,x\n", "no answer column.*'notes'.*--answer-column"),
        ("a.csv", "question,answer\nWhen?,1869\nWhere?,\n", "question 2: it has no answer"),
        ("a.csv", "question,answer\n,1869\n", "question 1: The question is empty"),
        ("a.csv", "problem,answer,canary\nWhen?,1869,x\n", "cannot be decrypted"),
        ("a.jsonl", '{"question": "All?", "key": ["name"], "rows": [{"year": 1}]}', "every row must fill them"),
    ],
)
def test_a_bad_set_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, name, text)


def test_a_sample_is_the_one_that_the_benchmarks_draw(tmp_path):
    text = "\n".join(json.dumps({"question": f"Q{n}?", "answer": n}) for n in range(50))
    drawn = [int(question.answers[0]) for question in load(tmp_path, "a.jsonl", text, sample=5)]
    assert drawn == random.Random(0).sample(range(50), 5)


def test_no_order_copy_or_respelling_brings_a_test_question_into_tuning():
    questions = [Question(str(n), "a", f"When did canal {n} open?", ("x",)) for n in range(60)]
    copies = [Question("0", "b", question.text.upper().rstrip("?"), ("x",)) for question in reversed(questions)]
    test = {question.fingerprint for question in split(questions)[1]}
    assert 20 < len(test) < 40
    assert not test & {question.fingerprint for question in split(copies + questions)[0]}
    with pytest.raises(InputError, match="Too few questions"):
        split(questions[:8])
