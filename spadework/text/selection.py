"""Sentences gathered under a budget, and the passages that they make."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from spadework.text.outline import Outline
from spadework.text.ranking import Place, Scores
from spadework.text.sentences import Span, cut_point
from spadework.tokens import count_tokens

_MAX_GAP_CHARS = 40
_MAX_MISSES = 12


@dataclass(frozen=True)
class Passage:
    """A verbatim part of a page: `text == page[start:end]`."""

    start: int
    end: int
    text: str
    score: float


class Selection:
    def __init__(self, pages: Sequence[Outline], max_tokens: int, scores: Scores, unseen: dict[Place, Span]) -> None:
        self._unseen = unseen
        self._pages = pages
        self._max_tokens = max_tokens
        self._scores = scores
        self._chosen: dict[Place, Span] = {}
        self.tokens_left = max_tokens

    def __contains__(self, place: Place) -> bool:
        return place in self._chosen

    def add(self, place: Place) -> int:
        """Takes a sentence, a table row with its header, if it fits. Returns the tokens spent."""
        page, number = place
        outline = self._pages[page]
        header = {(page, n): outline.spans[n] for n in outline.headers.get(number, ()) if (page, n) not in self}
        new = header | {place: self._unseen[place]}
        cost = sum(_cost(outline.text, span) for span in new.values())
        if place in self or cost > self.tokens_left:
            return 0
        self._chosen.update(new)
        self.tokens_left -= cost
        return cost

    def fill(self, places: Iterable[Place], *, max_misses: int = _MAX_MISSES) -> None:
        """Takes sentences in the order given, until several have not fitted. The first is cut short if it must be."""
        for place in places:
            if place in self._chosen or self.add(place):
                continue
            if not self._chosen:
                self._add_start_of(place)
            max_misses -= 1
            if max_misses <= 0:
                return

    def passages(self) -> list[list[Passage]]:
        """One list for each page. Joined text can count differently, so the last choices go until the total fits."""
        while True:
            merged = self._merge()
            excess = sum(count_tokens(p.text) for found in merged for p in found) - self._max_tokens
            if excess <= 0 or not self._chosen:
                return merged
            while excess > 0 and self._chosen:
                (page, _), span = self._chosen.popitem()
                excess -= _cost(self._pages[page].text, span)

    def _add_start_of(self, place: Place) -> None:
        page = self._pages[place[0]]
        start, end = shorten(page.text, self._unseen[place], self.tokens_left, count_tokens)
        if end > start:
            self._chosen[place] = start, end
            self.tokens_left = 0

    def _merge(self) -> list[list[Passage]]:
        runs: list[list[tuple[int, int, float]]] = [[] for _ in self._pages]
        for (page, number), (start, end) in sorted(self._chosen.items()):
            score = self._scores.get((page, number), 0.0)
            if (page, number - 1) in self._chosen and _adjoin(self._pages[page].text, runs[page][-1][1], start):
                start, _, earlier = runs[page].pop()
                score = max(score, earlier)
            runs[page].append((start, end, score))
        return [
            [Passage(start, end, page.text[start:end], score) for start, end, score in found]
            for page, found in zip(self._pages, runs, strict=True)
        ]


def _cost(text: str, span: Span) -> int:
    """With the space before it, which a joined passage pays for too."""
    start, end = span
    return count_tokens(text[start - text[start - 1 : start].isspace() : end])


def _adjoin(text: str, end: int, start: int) -> bool:
    return start - end <= _MAX_GAP_CHARS and not text[end:start].strip()


def shorten(text: str, span: Span, limit: int, size: Callable[[str], int]) -> Span:
    """The start of a span, within a limit on its size."""
    start, end = span
    while end > start and (actual := size(text[start:end])) > limit:
        end = cut_point(text, start, start + (end - start) * max(limit, 0) // actual)
    return start, end
