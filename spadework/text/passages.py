"""The snippet engine: the parts of a page, or of several, that bear on a query."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from spadework.documents import Document
from spadework.text.outline import Outline, outline
from spadework.text.ranking import Place, Scores, score_sentences
from spadework.text.selection import Passage, Selection, shorten
from spadework.text.sentences import Span
from spadework.text.terms import terms
from spadework.tokens import count_tokens

__all__ = ["Passage", "best_passages", "best_sentences", "narrow", "snippets"]

_MAX_CHARS_PER_TOKEN = 12
_QUOTE_CANDIDATES = 30
_WORTH_QUOTING = 0.4  # Of the best sentence's score.
_KEPT_FOR_BEST = 0.6  # The part of a budget that goes by score alone.


def best_passages(text: str, query: str, max_tokens: int, *, skip: Sequence[Span] = ()) -> list[Passage]:
    """Passages in page order: all of a text that fits, else what matches, else its start. `skip` was already shown."""
    return _select([text], query, max_tokens, [skip])[0]


def snippets(
    documents: Sequence[Document], query: str, max_tokens: int, *, skip: Sequence[Sequence[Span]] | None = None
) -> list[list[Passage]]:
    """Passages for each ranked hit, from one budget. Better and earlier hits get more."""
    return _select([document.text for document in documents], query, max_tokens, skip or [()] * len(documents))


def best_sentences(documents: Sequence[Document], query: str, max_chars: int) -> list[tuple[int, Passage]]:
    """Single sentences, best first, each with the position of its document. Empty when nothing matches."""
    pages = [outline(document.text) for document in documents]
    if not any(term in page.postings for term in set(terms(query)) for page in pages):
        return []  # A likeness in spelling is too little to quote on.
    scores = score_sentences(pages, query)
    quotes: dict[str, tuple[int, Passage]] = {}
    leaders = _best_first(pages, scores)[:_QUOTE_CANDIDATES]
    leaders = [(page, number) for page, number in leaders if not pages[page].is_label(number)] or leaders
    for page, number in leaders:
        if scores[page, number] < _WORTH_QUOTING * scores[leaders[0]]:
            continue
        text, span = pages[page].text, pages[page].spans[number]
        start, end = span if quotes else shorten(text, span, max_chars, len)
        if 0 < end - start <= max_chars and text[start:end] not in quotes:
            quotes[text[start:end]] = page, Passage(start, end, text[start:end], scores[page, number])
            max_chars -= end - start
    return list(quotes.values())


def narrow(text: str, queries: Sequence[str], max_tokens: int) -> list[Passage]:
    """Passages for several queries at once. Whichever has spent least chooses next."""
    if _fits([text], max_tokens):
        return _whole(text, 0.0)
    pages = [outline(text)]
    each = [score_sentences(pages, query) for query in queries]
    unseen = _unseen(pages, [()])
    highest = dict(sorted((item for scores in each for item in scores.items()), key=itemgetter(1)))
    selection = Selection(pages, max_tokens, highest, unseen)
    rankings = [_best_first(pages, scores) for scores in each if scores]
    # The start of a page says what it is about, and stands in for queries that match nothing.
    _take_turns(selection, [*rankings, unseen])
    selection.fill(_best_first(pages, highest) or unseen, max_misses=1)
    return selection.passages()[0]


def _take_turns(selection: Selection, rankings: Sequence[Iterable[Place]]) -> None:
    turns = [(0, position, iter(ranking)) for position, ranking in enumerate(rankings)]
    while turns:
        spent, position, ranking = heapq.heappop(turns)
        place = next((place for place in ranking if place not in selection), None)
        if place is not None and (cost := selection.add(place)):
            heapq.heappush(turns, (spent + cost, position, ranking))


def _select(texts: Sequence[str], query: str, max_tokens: int, skip: Sequence[Sequence[Span]]) -> list[list[Passage]]:
    pages = [outline(text) for text in texts]
    unseen = _unseen(pages, skip)
    scores = {place: score for place, score in score_sentences(pages, query).items() if place in unseen}
    ranked = _best_first(pages, scores)
    leaders = {place[0]: place for place in reversed(ranked)}
    if not any(skip) and _fits(texts, max_tokens):
        return [_whole(text, scores[leaders[n]] if n in leaders else 0.0) for n, text in enumerate(texts)]
    in_order = {page: list(places) for page, places in groupby(unseen, key=itemgetter(0))}
    selection = Selection(pages, max_tokens, scores, unseen)
    selection.fill(ranked[:1])
    if len(pages) > 1:
        for place in _introductions(pages, leaders, in_order):
            if selection.tokens_left > max_tokens * _KEPT_FOR_BEST:
                selection.add(place)
    selection.fill(ranked)
    rest_fits = _fits([texts[page][start:end] for (page, _), (start, end) in unseen.items()], max_tokens)
    openings = [places for page, places in in_order.items() if rest_fits or page not in leaders]
    _take_turns(selection, openings)
    selection.fill(openings[0] if openings else (), max_misses=1)
    return selection.passages()


def _unseen(pages: Sequence[Outline], skip: Sequence[Sequence[Span]]) -> dict[Place, Span]:
    rests = [page.unseen(shown) for page, shown in zip(pages, skip, strict=True)]
    return {(page, number): span for page, spans in enumerate(rests) for number, span in spans.items()}


def _introductions(
    pages: Sequence[Outline], leaders: dict[int, Place], in_order: dict[int, list[Place]]
) -> list[Place]:
    """Each hit's best sentence, then each one's first: a second hop's answer often shares no word with the query."""
    best = [leaders.get(page, places[0]) for page, places in in_order.items()]
    first = [
        [(page, n) for page, n in places[:2] if n < 2 and not pages[page].is_label(n)] for places in in_order.values()
    ]
    return best + [places[0] for places in first if places]


def _best_first(pages: Sequence[Outline], scores: Scores) -> list[Place]:
    """A long sentence must be a little better to earn its room."""

    def worth(place: Place) -> tuple[float, Place]:
        start, end = pages[place[0]].spans[place[1]]
        return -scores[place] / (end - start + 100) ** 0.1, place

    return sorted(scores, key=worth)


def _fits(texts: Sequence[str], max_tokens: int) -> bool:
    return sum(map(len, texts)) <= max_tokens * _MAX_CHARS_PER_TOKEN and sum(map(count_tokens, texts)) <= max_tokens


def _whole(text: str, score: float) -> list[Passage]:
    return [Passage(0, len(text), text, score)] if text.strip() else []
