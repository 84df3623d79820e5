"""What a model has been shown of each page, so that it is not shown twice."""

from collections import defaultdict
from collections.abc import Iterable

from spadework.pages.urls import canonical_url
from spadework.retrieval.library import Stored
from spadework.text.passages import Passage
from spadework.text.sentences import Span, split_sentences

SHORTEST_SENTENCE = 25
"""A shorter one could match by chance."""


class Seen:
    def __init__(self) -> None:
        self._spans: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
        self._passages: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(self, stored: Stored, text: str, spans: Iterable[Span]) -> None:
        url = canonical_url(stored.url)
        for start, end in spans:
            self._spans[url, stored.digest].append((start, end))
            self._passages[url].append((stored.digest, text[start:end]))

    def spans(self, stored: Stored, text: str) -> list[Span]:
        """Also what was shown from another text of the same page, such as a search's excerpt."""
        url = canonical_url(stored.url)
        spans = list(self._spans.get((url, stored.digest), ()))
        for digest, passage in self._passages.get(url, ()):
            for start, end in split_sentences(passage) if digest != stored.digest else ():
                is_telling = end - start >= SHORTEST_SENTENCE or passage[start:end] == text.strip()
                if is_telling and (at := text.find(passage[start:end])) >= 0:
                    spans.append((at, at + end - start))
        return spans

    def unseen(self, stored: Stored, passages: list[Passage]) -> list[Passage]:
        """One search can return the same page under two URLs."""
        shown = {passage for _, passage in self._passages.get(canonical_url(stored.url), ())}
        return [passage for passage in passages if passage.text not in shown]
