"""What the ranker knows of a page before it sees a query."""

import re
import threading
import unicodedata
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import itemgetter

from cachetools import LRUCache, cached

from spadework.text.sentences import Span, split_sentences, starts_paragraph
from spadework.text.terms import terms

_CACHE_WEIGHT = 4_000_000
_MAX_PARAGRAPH_SENTENCES = 12
_UNMASKED = re.compile(rb"\0+")
_TRIMMED = re.compile(r"\S(?:.*\S)?", re.DOTALL)
_TABLE_RULE = re.compile(r"[|:\s-]+")


class Outline:
    """A page's sentences, numbered from 0, and where each term occurs. Threads may share it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans: list[Span] = split_sentences(text)
        self.postings: dict[str, list[int]] = defaultdict(list)
        self._trigram_indexes: dict[str, dict[str, list[str]]] = {}
        self.paragraphs: list[range] = []
        self.paragraph_of: list[int] = []
        self.headers: dict[int, range] = {}
        self._index_terms()
        self._find_paragraphs()
        self._find_headers()

    def sentence(self, number: int) -> str:
        return self.text[slice(*self.spans[number])]

    def spelt_like(self, term: str) -> dict[str, float]:
        """The page's terms that share runs of letters with this one, each with a likeness up to 1."""
        if not (trigrams := _trigrams(term)):
            return {}
        # Arabic and Hebrew inflect the front of a word. Elsewhere a shared ending is only a rhyme.
        index = self._trigram_index("" if unicodedata.bidirectional(term[0]) in ("AL", "R") else term[0])
        shared = Counter(other for trigram in trigrams for other in index.get(trigram, ()))
        return {other: 2 * n / (len(term) + len(other)) for other, n in shared.items()}

    def is_label(self, number: int) -> bool:
        """A heading or a table's header: it explains other lines, and says little alone."""
        start, end = self.spans[number]
        heads_table = number in self.headers.get(number + 1, ()) or bool(_TABLE_RULE.fullmatch(self.text, start, end))
        return self.text[start] == "#" or heads_table or number in self.headers.get(number + 2, ())

    def unseen(self, shown: Sequence[Span]) -> dict[int, Span]:
        """The sentences that lie outside these spans. Of one that was shown in part, the longest rest."""
        rests, mask, touched = dict(enumerate(self.spans)), bytearray(len(self.text)), set[int]()
        for start, end in shown:
            mask[start:end] = b"\1" * len(mask[start:end])
            touched.update(range(bisect(self.spans, start, key=itemgetter(1)), bisect(self.spans, (end, 0))))
        for number in touched:
            runs = [run.span() for run in _UNMASKED.finditer(mask, *self.spans[number])]
            if runs and (rest := _TRIMMED.search(self.text, *max(runs, key=lambda run: run[1] - run[0]))):
                rests[number] = rest.span()
            else:
                del rests[number]
        return rests

    def _index_terms(self) -> None:
        for number, (start, end) in enumerate(self.spans):
            for term in dict.fromkeys(terms(self.text[start:end])):
                self.postings[term].append(number)

    def _trigram_index(self, start: str) -> dict[str, list[str]]:
        """Of the terms that begin so. A query needs only a few of these, so each is made when it is first asked for."""
        if start not in self._trigram_indexes:
            index = defaultdict(list)
            for term in [term for term in self.postings if term.startswith(start)]:
                for trigram in _trigrams(term):
                    index[trigram].append(term)
            self._trigram_indexes[start] = index
        return self._trigram_indexes[start]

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


def _trigrams(term: str) -> set[str]:
    """None for figures and codes, where a near miss is another thing."""
    padded = f" {term} "
    return {padded[n : n + 3] for n in range(len(term))} if len(term) > 2 and term.isalpha() else set()


def _weight(page: Outline) -> int:
    """Roughly, tens of bytes."""
    return len(page.text) + 20 * (len(page.spans) + len(page.postings)) + 200


@cached(LRUCache(_CACHE_WEIGHT, getsizeof=_weight), lock=threading.Lock())
def outline(text: str) -> Outline:
    return Outline(text)
