"""The snippet engine: the parts of a page, or of several, that bear on a query."""

import heapq
from collections.abc import Iterable, Sequence

from spadework.documents import Document
from spadework.text.outline import Outline, outline
from spadework.text.ranking import Place, Scores, W, score_sentences
from spadework.text.selection import Passage, Selection, shorten
from spadework.text.sentences import Span
from spadework.tokens import count_tokens

__all__ = ["Passage", "best_passages", "best_sentences", "narrow", "snippets"]

_MAX_CHARS_PER_TOKEN = 12
_QUOTE_CANDIDATES = 30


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
    scores = score_sentences(pages, query)
    quotes: dict[str, tuple[int, Passage]] = {}
    for page, number in _best_first(pages, scores)[:_QUOTE_CANDIDATES]:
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
    selection = Selection(pages, max_tokens, dict(sorted((i for s in each for i in s.items()), key=lambda i: i[1])))
    # The start of a page says what it is about, and stands in for queries that match nothing.
    opening = [(0, number) for number in range(len(pages[0].spans))]
    rankings = [_best_first(pages, scores) for scores in each if scores]
    _take_turns(selection, [*rankings, opening] if rankings else [])
    selection.fill(rankings[0] if rankings else opening, max_misses=1)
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
    shown = {
        (n, number)
        for n, (page, spans) in enumerate(zip(pages, skip, strict=True))
        for number in page.overlapping(spans)
    }
    scores = {place: score for place, score in score_sentences(pages, query).items() if place not in shown}
    ranked = _best_first(pages, scores)
    leaders = {place[0]: place for place in reversed(ranked)}
    if not shown and _fits(texts, max_tokens):
        return [_whole(text, scores[leaders[n]] if n in leaders else 0.0) for n, text in enumerate(texts)]
    unseen = [[(n, k) for k in range(len(page.spans)) if (n, k) not in shown] for n, page in enumerate(pages)]
    selection = Selection(pages, max_tokens, scores)
    selection.fill(ranked[:1])
    if len(pages) > 1:  # Every hit shows something, while most of the budget is left for the best sentences.
        for n, places in enumerate(unseen):
            if places and selection.tokens_left > max_tokens * 0.6:
                selection.add(leaders.get(n, places[0]))
                selection.add(places[0]) if (n, 0) not in shown and max_tokens > 200 * len(pages) else None
    selection.fill(ranked)
    rest_fits = _fits([pages[n].sentence(k) for places in unseen for n, k in places], max_tokens)
    openings = [places for n, places in enumerate(unseen) if rest_fits or n not in leaders]
    if len(openings) == 1:
        selection.fill(openings[0], max_misses=1)
    else:
        _take_turns(selection, openings)
    return selection.passages()


def _best_first(pages: Sequence[Outline], scores: Scores) -> list[Place]:
    """A long sentence must be a little better to earn its room."""

    def worth(place: Place) -> tuple[float, Place]:
        start, end = pages[place[0]].spans[place[1]]
        return -scores[place] / (end - start + 100) ** W["length"], place

    return sorted(scores, key=worth)


def _fits(texts: Sequence[str], max_tokens: int) -> bool:
    return sum(map(len, texts)) <= max_tokens * _MAX_CHARS_PER_TOKEN and sum(map(count_tokens, texts)) <= max_tokens


def _whole(text: str, score: float) -> list[Passage]:
    return [Passage(0, len(text), text, score)] if text.strip() else []
