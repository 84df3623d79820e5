"""What the ranker knows of a page before it sees a query."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence

from cachetools import LRUCache, cached

from spadework.text.sentences import Span, split_sentences, starts_paragraph
from spadework.text.terms import terms

PREFIX_CHARS = 4
_CACHED_CHARS = 12_000_000
_MAX_PARAGRAPH_SENTENCES = 12
_TABLE_RULE = re.compile(r"[|:\s-]+")


class Outline:
    """A page's sentences, numbered from 0, and where each term occurs. Read-only once built."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans: list[Span] = split_sentences(text)
        self.terms = [tuple(terms(text[start:end])) for start, end in self.spans]
        self.postings: dict[str, list[int]] = defaultdict(list)
        self.by_prefix: dict[str, list[str]] = defaultdict(list)
        self.paragraphs: list[range] = []
        self.paragraph_of: list[int] = []
        self.headers: dict[int, range] = {}
        self._index_terms()
        self._find_paragraphs()
        self._find_headers()

    def sentence(self, number: int) -> str:
        return self.text[slice(*self.spans[number])]

    def overlapping(self, spans: Sequence[Span]) -> set[int]:
        """The sentences that lie, for the most part, inside these spans."""
        shown = bytearray(len(self.text) if spans else 0)
        for start, end in spans:
            shown[start:end] = b"\1" * len(shown[start:end])
        return {
            n
            for n, (start, end) in enumerate(self.spans if spans else ())
            if shown.count(1, start, end) * 2 > end - start
        }

    def _index_terms(self) -> None:
        for number, found in enumerate(self.terms):
            for term in dict.fromkeys(found):
                self.postings[term].append(number)
        for term in self.postings:
            if len(term) >= PREFIX_CHARS and term.isalpha():
                self.by_prefix[term[:PREFIX_CHARS]].append(term)

    def _find_paragraphs(self) -> None:
        """A heading is part of the paragraph below it."""
        first = 0
        for number in range(1, len(self.spans) + 1):
            if number == len(self.spans) or number - first == _MAX_PARAGRAPH_SENTENCES or self._follows_break(number):
                self.paragraph_of += [len(self.paragraphs)] * (number - first)
                self.paragraphs.append(range(first, number))
                first = number

    def _follows_break(self, number: int) -> bool:
        (previous_start, previous_end), (start, _) = self.spans[number - 1 : number + 1]
        return self.text[previous_start] != "#" and starts_paragraph(self.text, previous_end, start)

    def _find_headers(self) -> None:
        """A table's first row, with the rule under it, explains every later row."""
        header = None
        for number, (start, end) in enumerate(self.spans):
            gap = self.text[self.spans[number - 1][1] : start] if number else "\n\n"
            if "\n" in gap or "\r" in gap:
                row = self.sentence(number)
                if not (row[0] == "|" or " | " in row):
                    header = None
                elif header is None or starts_paragraph(gap, 0, len(gap)):
                    header = range(number, number + 1)
                elif number == header.stop and _TABLE_RULE.fullmatch(self.text, start, end):
                    header = range(header.start, number + 1)
            if header is not None and number not in header:
                self.headers[number] = header


@cached(
    LRUCache(_CACHED_CHARS, getsizeof=lambda page: len(page.text) + 20 * len(page.spans) + 200), lock=threading.Lock()
)
def outline(text: str) -> Outline:
    return Outline(text)
