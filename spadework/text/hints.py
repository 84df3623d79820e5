"""What the answer to a question looks like: a date, an amount or a name."""

import re
from collections.abc import Callable

_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_NUMBERS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|half|dozen|hundred|thousand"
_ASKS_DATE = (
    r"^\W{0,3}when\b|\bwhen\W{0,3}$|\b(?:what|which) (?:year|date|day|month|decade|century)"
    r"|πότε|متى|何时|哪一?年|时候|когда"
)
_ASKS_AMOUNT = (
    r"\bhow (?:many|much|long|old|far|large|big|tall|high|deep|wide|often)\b|\bpercent|\bπόσ|\bكم\b|多少|几|сколько"
)
_ANSWERS = {
    _ASKS_DATE: rf"(?<!\d)(?:\d{{4}}(?!\d)|\d\d?th\b)|\b(?:{_MONTHS})\b",
    _ASKS_AMOUNT: rf"(?i)(?<![\d,.])(?!(?:1\d|20)\d\d\b)\d+|\b(?:{_NUMBERS})\b",
    r"\b(?:who|whom|whose|where|name|named|called)\b": r"(?<=[ \"“(])[A-Z][a-z]+",
}


def answer_test(query: str) -> Callable[[str], bool]:
    """A test of whether a sentence offers something of the kind asked for, which the query does not already say."""
    answer = next((answer for asks, answer in _ANSWERS.items() if re.search(asks, query, re.IGNORECASE)), None)
    return lambda sentence: answer is not None and any(found not in query for found in re.findall(answer, sentence))
