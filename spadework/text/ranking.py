"""How well each sentence answers a query, judged by its own words and those around it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

from spadework.text.hints import answer_test
from spadework.text.outline import PREFIX_CHARS, Outline
from spadework.text.terms import terms

Place = tuple[int, int]  # The number of a page, and of a sentence or paragraph in it.
Scores = dict[Place, float]

MAX_QUERY_TERMS = 64
_CLOSELY_READ = 60
W = dict(
    own=1.0,
    prev=0.4,
    nxt=0.2,
    para=1.0,
    phrase=0.15,
    hint=0.15,
    rank=0.1,
    length=0.1,
    near=0.7,
    k=0.8,
    b=0.4,
    header=0.5,
    page=0.0,
)


def score_sentences(pages: Sequence[Outline], query: str) -> Scores:
    """Positive scores for the sentences in or beside a match. Pages come best first."""
    wanted = terms(query)
    matches = [found for term in list(dict.fromkeys(wanted))[:MAX_QUERY_TERMS] if (found := _matches(pages, term))]
    if not matches:
        return {}
    scores = _sentence_scores(pages, matches)
    for (page, paragraph), score in _paragraph_scores(pages, matches).items():
        for number in pages[page].paragraphs[paragraph]:
            scores[page, number] += W["para"] * score
    for page, number in scores:
        scores[page, number] /= (page + 1) ** W["rank"]
    _read_closely(pages, scores, query, set(pairwise(wanted)))
    return dict(scores)


def _matches(pages: Sequence[Outline], term: str) -> Scores:
    """The sentences that hold a term or, for less, a word that starts alike: stemmers miss many forms."""
    found: Scores = {}
    for position, page in enumerate(pages):
        for other in page.by_prefix.get(term[:PREFIX_CHARS], ()):
            likeness = len(commonprefix([term, other])) / max(len(term), len(other))
            if likeness >= 0.5:
                for number in page.postings[other]:
                    found[position, number] = max(found.get((position, number), 0), W["near"] * likeness)
        found.update(((position, number), 1.0) for number in page.postings.get(term, ()))
    return found


def _shares(counts: Sequence[float], total: int) -> list[float]:
    """Each term's part of the query's weight. Rare terms weigh more."""
    weights = [math.log(1 + (total - count + 0.5) / (count + 0.5)) for count in counts]
    whole = sum(weights)
    return [weight / whole for weight in weights]


def _sentence_scores(pages: Sequence[Outline], matches: Sequence[Scores]) -> Scores:
    """The share of the query that a sentence holds. Its neighbours and its table's header supply what it lacks."""
    scores: Scores = defaultdict(float)
    shares = _shares([sum(found.values()) for found in matches], sum(len(page.spans) for page in pages))
    for found, share in zip(matches, shares, strict=True):
        credit = dict(found)
        for (page, number), strength in found.items():
            paragraph = pages[page].paragraphs[pages[page].paragraph_of[number]]
            for neighbour, part in ((number + 1, W["prev"]), (number - 1, W["nxt"])):
                if neighbour in paragraph and neighbour not in pages[page].headers:
                    credit[page, neighbour] = max(credit.get((page, neighbour), 0), part * strength)
        for (page, number), strength in list(credit.items()):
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
            scores[page, paragraph] += share * n * (1 + W["k"]) / (n + W["k"] * (1 - W["b"] + W["b"] * length))
    return scores


def _read_closely(pages: Sequence[Outline], scores: Scores, query: str, phrases: set[tuple[str, str]]) -> None:
    """Among the leaders, favour those with the query's word order and the kind of answer that it asks for."""
    offers_answer = answer_test(query)
    for page, number in heapq.nlargest(_CLOSELY_READ, scores, key=scores.__getitem__):
        shared = len(phrases.intersection(pairwise(pages[page].terms[number]))) / max(len(phrases), 1)
        scores[page, number] *= 1 + W["phrase"] * shared + W["hint"] * offers_answer(pages[page].sentence(number))
