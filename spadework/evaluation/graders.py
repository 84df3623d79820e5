"""Graders that need no model. They compare words, without case, accents, punctuation, articles or citation markers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spadework.evaluation.questions import Question
from spadework.evidence.figures import with_iso_dates
from spadework.evidence.markers import MARKER
from spadework.tables import cell_text
from spadework.tables.names import folded
from spadework.text.terms import words

LEAD_CHARS = 600
"""`match` reads no further, so that pasting whole pages cannot win."""
ARTICLES = ("a", "an", "the")
VERDICTS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
# "No evidence was found" and "No. 1" are not the answer no.
VERDICT = re.compile(r"^\W*yes\b|\b(?:yes|no|true|false)\b(?![-']\w|\.\s*\d)(?=[ \t]*(?:[^\w\s]|$))", re.I | re.M)
SIGN = re.compile(r"(?<![^\s(:])[-−](?=[$€£]?\d)")
FOOTNOTE = re.compile(r"⟦\w+⟧")
ITEM_BREAK = re.compile(r"[\n;|、，]|,(?!\d{3}\b)|\s(?:and|&)\s")
BULLET = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s+|\A[^\n]*?:(?=\s)", re.M)
ISO_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
EXTRA_WORDS_PER_ITEM = 5

Words = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Grade:
    correct: bool
    score: float
    """From 0 to 1. Tuning and the gate compare this."""
    measures: dict[str, float] = field(default_factory=dict)


def without_markers(text: str) -> str:
    return FOOTNOTE.sub("", MARKER.sub("", text))


def normalised(text: str) -> Words:
    first, *negatives = map(words, SIGN.split(text))
    every = [*first, *(word if at else f"-{word}" for part in negatives for at, word in enumerate(part))]
    return tuple([word for word in every if word not in ARTICLES] or every or text.split())


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


def overlap(found: int, given: int, wanted: int, prefix: str = "") -> dict[str, float]:
    precision, recall = found / given if given else 0.0, found / wanted if wanted else 0.0
    return {f"{prefix}precision": precision, f"{prefix}recall": recall, f"{prefix}f1": f1(precision, recall)}


def grade_match(question: Question, answer: str) -> Grade:
    lead = _comparable(question, answer).strip()[:LEAD_CHARS]
    correct = any(_states(lead, accepted) for accepted in question.answers)
    return Grade(correct, float(correct), grade_f1(question, answer).measures)


def grade_f1(question: Question, answer: str) -> Grade:
    given, accepted = normalised(_comparable(question, answer)), [normalised(text) for text in question.answers]
    best = max(
        overlap((Counter(given) & Counter(wanted)).total(), len(given), len(wanted))["f1"] for wanted in accepted
    )
    return Grade(given in accepted, best, {"exact_match": float(given in accepted), "token_f1": best})


def grade_set(question: Question, answer: str) -> Grade:
    wanted = list(dict.fromkeys(map(normalised, question.answers)))
    if len(wanted) == 1:
        wanted = _items(question.answers[0]) or wanted
    given = _items(_comparable(question, answer))
    # A wanted item with a comma or an "and" in it has been split like the answer.
    parts = {normalised(text): _items(text) for text in question.answers}
    used: set[Words] = set()
    found = 0
    for item in sorted(wanted, key=len, reverse=True):
        hits = [_closest(part, [other for other in given if other not in used]) for part in parts.get(item) or [item]]
        if all(hits):
            found += 1
            used.update(hits)
    return set_grade(found, len(given) - len(used), len(wanted))


def set_grade(found: int, extras: int, wanted: int) -> Grade:
    measures = overlap(found, found + extras, wanted)
    return Grade(found == wanted and not extras, measures["f1"], measures)


def grade_table(question: Question, rows: Sequence[Mapping[str, Any]]) -> Grade:
    """A row is found by its key. Cells that the gold table leaves empty are not scored."""
    key = [folded(name) for name in question.key]
    columns = {folded(name) for row in question.rows for name in row} - set(key) or set(key)
    gold, given = _cells(question.rows, key, columns), _cells(rows, key, columns)
    right = claimed = 0
    for identity, cells in given.items():
        for name, values in cells.items():
            if identity not in gold or name in gold[identity]:
                claimed += len(values)
                right += len(values & gold.get(identity, {}).get(name, set()))
    wanted = sum(len(values) for cells in gold.values() for values in cells.values())
    measures = overlap(len(gold.keys() & given.keys()), len(given), len(gold), "row_")
    measures |= overlap(right, claimed, wanted, "cell_")
    return Grade(measures["row_f1"] == measures["cell_f1"] == 1, measures["cell_f1"], measures)


def markdown_rows(answer: str) -> list[dict[str, str]]:
    """The table in an answer's text, for levels that have no tool to deliver one."""
    lines = [line.strip() for line in without_markers(answer).splitlines() if line.strip().startswith("|")]
    cells = [[cell.strip(" *`") for cell in line.strip("|").split("|")] for line in lines if line.strip("|-: ")]
    return [dict(zip(cells[0], row, strict=False)) for row in cells[1:]]


def _comparable(question: Question, answer: str) -> str:
    """A spreadsheet turns a typed date into 1914-08-15, so against such an answer dates are compared as dates."""
    text = without_markers(answer)
    return with_iso_dates(text) if any(map(ISO_DATE.search, question.answers)) else text


def _states(lead: str, accepted: str) -> bool:
    wanted = normalised(accepted)
    if len(wanted) == 1 and wanted[0] in VERDICTS:
        said = VERDICT.search(lead)
        return bool(said and VERDICTS[normalised(said[0])[0]] == VERDICTS[wanted[0]])
    return _holds(normalised(lead), wanted)


def _holds(text: Words, part: Words) -> bool:
    return any(text[at : at + len(part)] == part for at in range(len(text) - len(part) + 1))


def _items(text: str) -> list[Words]:
    return list(dict.fromkeys(normalised(item) for item in ITEM_BREAK.split(BULLET.sub("", text)) if words(item)))


def _closest(wanted: Words, given: Sequence[Words]) -> Words:
    fitting = [item for item in given if len(item) <= len(wanted) + EXTRA_WORDS_PER_ITEM and _holds(item, wanted)]
    return min(fitting, key=len, default=())


def _cells(
    rows: Sequence[Mapping[str, Any]], key: Sequence[str], columns: set[str]
) -> dict[tuple[object, ...], dict[str, set[object]]]:
    """Rows with one key are merged, so that giving several values for a cell costs precision."""
    table: dict[tuple[object, ...], dict[str, set[object]]] = {}
    for row in rows:
        values = {folded(name): _value(cell) for name, cell in row.items() if cell_text(cell).strip()}
        cells = table.setdefault(tuple(values.get(name) for name in key), {})
        for name in columns & values.keys():
            cells.setdefault(name, set()).add(values[name])
    return table


def _value(cell: object) -> object:
    if isinstance(cell, list):
        return _value(cell[0]) if len(cell) == 1 else frozenset(map(_value, cell))
    text = re.sub(r"^(-?\d+)\.0+$", r"\1", with_iso_dates(cell_text(cell).strip()))
    return VERDICTS.get(text.lower()) or normalised(text)
