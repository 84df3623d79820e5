"""Choose a source's quote for a claim, and judge the match. It compares words: it is no check of entailment."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from math import log

from spadework.documents import Document
from spadework.evidence.figures import figures_claimed, figures_stated
from spadework.evidence.markers import BARE_URL, trim_url
from spadework.evidence.names import Vocabulary, names_found, names_in
from spadework.text.sentences import split_sentences
from spadework.text.terms import terms
from spadework.text.verbatim import find_quote, fold

BEARING_SHARE = 0.5
"""How many of a claim's terms its quotes must hold between them."""
QUESTION_SHARE = 0.3
SHORT_ANSWER_TERMS = 3
NEARBY_SENTENCES = 4
QUOTE_CHARS = 700

_YES_OR_NO = re.compile(
    r"\W*(yes|no|true|false|oui|non|ja|nein|s[ií]|sim|não|да|нет|ναι|όχι|نعم|لا|是的?|不是|否|はい|いいえ)\W*",
    re.IGNORECASE,
)
_QUOTATION = re.compile(
    r'"([^"]+)"|[“„]([^“”„]+)[”“]|«([^«»]+)»|「([^「」]+)」|(?<!\w)[\'‘]((?:[^\'‘’]|(?<=\w)[\'’](?=\w))+)[\'’](?!\w)'
)
_DENIAL = re.compile(r"\b(?:not(?! only)|never|cannot)\b|n['’]t\b")
_ANY_DENIAL = re.compile(r"\b(?:no[tnr]?|none|never|neither|cannot|without|un\w+|fail\w*|lack\w*)\b|n['’]t\b", re.I)
_OMISSION = re.compile(r"\.{3}|…|\[[^\[\]]*\]")


@dataclass(frozen=True, slots=True)
class Support:
    quote: str
    verified: bool


class Source:
    """A document, with the indexes that the checks build on first use."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = document.text
        self.vocabulary = Vocabulary(f"{document.title}\n{document.text}")

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        return split_sentences(self.text)

    @cached_property
    def sentence_terms(self) -> list[set[str]]:
        return [set(terms(self.text[start:end])) for start, end in self.spans]

    def states(self, words: str) -> bool:
        return bool(find_quote(words, self.text) or find_quote(words, self.document.title))

    def excerpt(self, sentences: range) -> str:
        return self.text[self.spans[sentences[0]][0] : self.spans[sentences[-1]][1]] if sentences else ""

    def terms_of(self, sentences: range) -> set[str]:
        return set().union(*(self.sentence_terms[index] for index in sentences))

    def best(self, wanted: set[str], context: set[str]) -> range:
        """The sentence or two with most of the rarer `wanted` terms; `context` terms count for less."""
        hits = [held & (wanted | context) for held in self.sentence_terms]
        counts = Counter(term for held in hits for term in held)
        weights = {term: log(1 + len(hits) / n) * (4 if term in wanted else 1) for term, n in counts.items()}
        best, best_score = range(min(1, len(hits))), 0.0
        for index in (index for index, held in enumerate(hits) if held):
            for window in (range(index, index + 1), range(index, min(index + 2, len(hits)))):
                held = hits[window[0]] | hits[window[-1]]
                # A second sentence has to earn its place.
                score = sum(sorted(weights[term] for term in held)) * 0.9 ** len(window)
                if score > best_score and self.spans[window[-1]][1] - self.spans[index][0] <= QUOTE_CHARS:
                    best, best_score = window, score
        return best

    def figures_for(self, wanted: set[str], quoted: range, claimed: set[Decimal]) -> set[Decimal]:
        """The figures in the quote and in sentences on the rest of the claim. A long page has most small numbers."""
        quote = self.excerpt(quoted)
        # A figure in the quote that the claim leaves out may be the true one, so another sentence needs to fit better.
        has_rival = any(figure.isdisjoint(claimed) for figure in figures_claimed(quote))
        others = self._on_rest(wanted, quoted, least=2 if has_rival else 1)
        return figures_stated(" ; ".join([self.document.title, self.document.date or "", quote, *others]))

    def surroundings(self, wanted: set[str], quoted: range) -> Vocabulary:
        """Where a quote's "he" or "it" may be named: nearby, in the page's opening, or on the rest of the claim."""
        nearby = range(len(self.spans))[max(0, quoted.start - NEARBY_SENTENCES) : quoted.stop + 1]
        opening = range(len(self.spans))[:NEARBY_SENTENCES]
        texts = [self.document.title, self.excerpt(opening), self.excerpt(nearby), *self._on_rest(wanted, quoted)]
        return Vocabulary("\n".join(texts))

    def _on_rest(self, wanted: set[str], quoted: range, least: int = 1) -> list[str]:
        rest = {term for term in wanted - self.terms_of(quoted) if not any(map(str.isdigit, term))}
        sentences = zip(self.spans, self.sentence_terms, strict=True)
        return [self.text[start:end] for (start, end), held in sentences if len(held & rest) >= least]


def judge(claim: str, sources: Sequence[Source], question: str = "") -> list[Support]:
    """What each of the sources that one sentence cites offers for it."""
    if _YES_OR_NO.fullmatch(claim):
        claim, question = question, ""
    wanted = set(terms(claim))
    is_short = len(wanted) <= SHORT_ANSWER_TERMS or len(claim.split()) in range(2, 5)
    context = set(terms(question)) - wanted if is_short else set()
    copies = [_copied(claim, source, whole=is_short) for source in sources]
    if all(copies):
        return [Support(copy, True) for copy in copies]
    windows = [source.best(wanted, context) for source in sources]
    quoted = [source.terms_of(window) for source, window in zip(sources, windows, strict=True)]
    titles = {term for source in sources for term in terms(source.document.title)}
    covered = len(wanted & titles.union(*quoted)) >= BEARING_SHARE * len(wanted)
    bearing = [_bears(claim, wanted, held, len(sources)) and _on_topic(context, held, titles) for held in quoted]
    holds = covered and any(bearing) and _details_found(claim, wanted, sources, windows)
    return [
        Support(copy or source.excerpt(window), bool(copy) or (holds and bears))
        for source, window, copy, bears in zip(sources, windows, copies, bearing, strict=True)
    ]


def _copied(claim: str, source: Source, *, whole: bool) -> str:
    """The source's sentences if the claim copies them. A few words count only if they are a whole sentence there."""
    span = find_quote(claim, source.text) if any(map(str.isalnum, claim)) else None
    if span is None or (whole and span not in source.spans):
        return ""
    # The rest of the sentence is shown too, since it may deny the part that was copied.
    touched = [(start, end) for start, end in source.spans if start < span[1] and end > span[0]]
    return source.text[touched[0][0] : touched[-1][1]]


def _bears(claim: str, wanted: set[str], quoted: set[str], cited: int) -> bool:
    shared = wanted & quoted
    if not shared or len(shared) < min(2, len(wanted) / 2) or len(shared) < BEARING_SHARE * len(wanted) / (cited + 1):
        return False
    # A quote that only names the subject says nothing on what is claimed of it.
    said = _besides_names(claim, wanted)
    return bool(said & shared) or not said or (len(said) <= 2 and len(names_in(claim)) > 1 and wanted - said <= shared)


def _on_topic(question: set[str], quoted: set[str], titles: set[str]) -> bool:
    """Whether a short answer's quote is on the question. The page's title may stand in for its subject alone."""
    held = question & (quoted | titles) if (question - titles) & quoted else question & quoted
    return len(held) >= QUESTION_SHARE * len(question) and (held >= question & titles)


def _details_found(claim: str, wanted: set[str], sources: Sequence[Source], windows: Sequence[range]) -> bool:
    for url in map(trim_url, BARE_URL.findall(claim)):
        if not any(url == source.document.url or source.states(url) for source in sources):
            return False
    claim = BARE_URL.sub(" ", claim)
    if not all(any(source.states(words) for source in sources) for words in _quotations(claim)):
        return False
    quotes = [source.excerpt(window) for source, window in zip(sources, windows, strict=True)]
    if _DENIAL.search(claim) and not any(map(_ANY_DENIAL.search, quotes)):
        return False
    if figures := figures_claimed(claim):
        claimed = {value for figure in figures for value in figure}
        stated = set().union(
            *(each.figures_for(wanted, at, claimed) for each, at in zip(sources, windows, strict=True))
        )
        if any(figure.isdisjoint(stated) for figure in figures):
            return False
    said = _besides_names(claim, wanted)
    near = [each.surroundings(said, at) for each, at in zip(sources, windows, strict=True)]
    return names_found(claim, [source.vocabulary for source in sources], near)


def _besides_names(claim: str, wanted: set[str]) -> set[str]:
    return wanted.difference(*(terms(" ".join(name)) for name in names_in(claim)))


def _quotations(claim: str) -> list[str]:
    pieces = (piece for match in _QUOTATION.finditer(claim) for piece in _OMISSION.split(match[match.lastindex or 0]))
    return [words for piece in pieces if fold(words := piece.strip(" ,.;:!?，。"))]
