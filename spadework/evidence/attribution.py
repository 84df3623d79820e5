"""Citations for an answer that has none. Small models read their sources, and then forget to number them."""

from collections.abc import Mapping

from spadework.documents import Document
from spadework.evidence.citations import CheckedAnswer, check_answer
from spadework.text.passages import best_sentences
from spadework.text.sentences import split_sentences

MOST_SENTENCES = 12
MOST_SOURCES = 40
CANDIDATE_CHARS = 1500


def attribute(answer: str, sources: Mapping[int, Document], question: str) -> CheckedAnswer:
    """A sentence gets a source's number only if the citation then passes the check."""
    candidates = {number: sources[number] for number in list(sources)[-MOST_SOURCES:]}
    marked = answer
    for start, end in reversed(split_sentences(answer)[:MOST_SENTENCES] if candidates else []):
        if number := _supporter(answer[start:end], candidates, question):
            marked = f"{marked[:end]} [{number}]{marked[end:]}"
    return check_answer(marked, sources, question=question)


def _supporter(sentence: str, sources: dict[int, Document], question: str) -> int | None:
    numbers = list(sources)
    matches = best_sentences(list(sources.values()), sentence, CANDIDATE_CHARS)
    for number in dict.fromkeys(numbers[index] for index, _ in matches):
        citations = check_answer(f"{sentence} [{number}]", sources, question=question).citations
        if citations and all(citation.verified for citation in citations):
            return number
    return None
