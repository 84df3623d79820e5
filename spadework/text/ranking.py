"""How well each sentence answers a query, judged by its own words and those around it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from spadework.text.hints import answer_test
from spadework.text.outline import Outline
from spadework.text.terms import terms

Place = tuple[int, int]  # The number of a page, and of a sentence or paragraph in it.
Scores = dict[Place, float]

MAX_QUERY_TERMS = 64
_CLOSELY_READ = 60
# Weights, where a sentence that holds the whole query scores 1.
_TERM_BEFORE = 0.4
_TERM_AFTER = 0.2
_SIMILAR_TERM = 0.8
_PARAGRAPH = 0.5
_SAME_ORDER = 0.3
_KIND_OF_ANSWER = 0.35
_MIN_LIKENESS = 0.4
_RANK_DECAY = 0.25
_BM25_K = 1.4
_BM25_B = 0.7


def score_sentences(pages: Sequence[Outline], query: str) -> Scores:
    """Positive scores for the sentences in or beside a match. Pages come best first."""
    wanted = terms(query)
    matches = [found for term in list(dict.fromkeys(wanted))[:MAX_QUERY_TERMS] if (found := _matches(pages, term))]
    if not matches:
        return {}
    scores = _sentence_scores(pages, matches)
    for (page, paragraph), score in _paragraph_scores(pages, matches).items():
        for number in pages[page].paragraphs[paragraph]:
            scores[page, number] += _PARAGRAPH * score
    for page, number in scores:
        scores[page, number] /= (page + 1) ** _RANK_DECAY
    _read_closely(pages, scores, query, set(pairwise(wanted)))
    return dict(scores)


def _matches(pages: Sequence[Outline], term: str) -> Scores:
    """The sentences that hold a term or, for less, one spelt like it: a typo or a missed inflection."""
    found: Scores = {}
    for position, page in enumerate(pages):
        for other, likeness in page.spelt_like(term).items():
            if likeness >= _MIN_LIKENESS:
                for number in page.postings[other]:
                    found[position, number] = max(found.get((position, number), 0), _SIMILAR_TERM * likeness)
        found.update(((position, number), 1.0) for number in page.postings.get(term, ()))
    return found


def _shares(counts: Sequence[float], total: int) -> list[float]:
    """Each term's part of the query's weight. Rare terms weigh more, a little less so than in BM25."""
    weights = [math.log(1 + (total - count + 0.5) / (count + 0.5)) ** 0.75 for count in counts]
    whole = sum(weights)
    return [weight / whole for weight in weights]


def _sentence_scores(pages: Sequence[Outline], matches: Sequence[Scores]) -> Scores:
    """The share of the query that a sentence holds. Its neighbours supply what it lacks."""
    scores: Scores = defaultdict(float)
    shares = _shares([sum(found.values()) for found in matches], sum(len(page.spans) for page in pages))
    for found, share in zip(matches, shares, strict=True):
        credit = dict(found)
        for (page, number), strength in found.items():
            paragraph = pages[page].paragraphs[pages[page].paragraph_of[number]]
            for neighbour, part in ((number + 1, _TERM_BEFORE), (number - 1, _TERM_AFTER)):
                if neighbour in paragraph and neighbour not in pages[page].headers:
                    credit[page, neighbour] = max(credit.get((page, neighbour), 0), part * strength)
        for (page, number), strength in credit.items():
            scores[page, number] += share * strength
    return scores


def _paragraph_scores(pages: Sequence[Outline], matches: Sequence[Scores]) -> Scores:
    """BM25, counting sentences in place of words."""
    counts: list[Scores] = [defaultdict(float) for _ in matches]
    for found, count in zip(matches, counts, strict=True):
        for (page, number), strength in found.items():
            count[page, pages[page].paragraph_of[number]] += strength
    total = sum(len(page.paragraphs) for page in pages)
    usual_length = sum(len(page.spans) for page in pages) / total
    shares = _shares([sum(min(1, n) for n in count.values()) for count in counts], total)
    scores: Scores = defaultdict(float)
    for count, share in zip(counts, shares, strict=True):
        for (page, paragraph), n in count.items():
            length = len(pages[page].paragraphs[paragraph]) / usual_length
            scores[page, paragraph] += share * n * (1 + _BM25_K) / (n + _BM25_K * (1 - _BM25_B + _BM25_B * length))
    return scores


def _read_closely(pages: Sequence[Outline], scores: Scores, query: str, phrases: set[tuple[str, str]]) -> None:
    """Among the leaders, favour those with the query's word order and the kind of answer that it asks for."""
    offers_answer = answer_test(query)
    for page, number in heapq.nlargest(_CLOSELY_READ, scores, key=scores.__getitem__):
        shared = len(phrases.intersection(pairwise(terms(pages[page].sentence(number))))) / max(len(phrases), 1)
        scores[page, number] *= 1 + _SAME_ORDER * shared + _KIND_OF_ANSWER * offers_answer(pages[page].sentence(number))
