"""BM25, then one hop: pages that the question names, and pages that its best hits lead to."""

import math
from collections.abc import Iterable, Sequence

import tantivy
from tantivy import Occur

from spadework.corpus.index import schema, site
from spadework.corpus.mentions import outermost, phrases
from spadework.documents import Document, Query
from spadework.text.passages import best_sentences
from spadework.text.ranking import MAX_QUERY_TERMS
from spadework.text.terms import terms, words

Address = tuple[int, int]
Scores = dict[Address, float]

_DIRECT_HITS = 500  # Far above any limit, as many entries may share one URL.
_CANDIDATES = 50
_READ_CHARS = 1500
_SEEDS = 3
# Weights, where the best direct hit scores 1.
_IN_TITLE = 0.2
_NAMED_BY_QUESTION = 0.5
_NAMED_BY_HIT = 0.9
_COMPLETES_HIT = 0.6


class Search:
    """One query against one snapshot of the index."""

    def __init__(self, searcher: tantivy.Searcher, query: Query) -> None:
        self._searcher = searcher
        self._schema = schema()
        self._question = query.query[:_READ_CHARS]
        self._terms = terms(query.query)[: 4 * MAX_QUERY_TERMS]
        self._filters = self._domain_filters(query.domains)
        self._entries: dict[Address, tantivy.Document] = {}

    def ranked(self) -> Iterable[Document]:
        """Entries, best first. Each is read only when it is asked for."""
        matching = self._matching(self._terms)
        direct = self._run(matching, _DIRECT_HITS)
        best = max(direct.values(), default=1.0)
        scores = {address: score / best for address, score in direct.items()}
        for address, weight in self._mentioned(self._question, matching).items():
            scores[address] = scores.get(address, 0) + _NAMED_BY_QUESTION * weight
        seeds = self._in_order(scores)[:_SEEDS]
        hops: Scores = {}
        for seed in seeds:
            trust = (scores[seed] / scores[seeds[0]]) ** 2
            for address, gain in self._second_hop(seed, matching, best).items():
                hops[address] = max(hops.get(address, 0), trust * gain)
        for address, gain in hops.items():
            scores[address] = scores.get(address, 0) + gain
        # The best direct hit stays first: most questions have one hop.
        return map(self._document, dict.fromkeys(seeds[:1] + self._in_order(scores)))

    def _second_hop(self, seed: Address, matching: tantivy.Query, best: float) -> Scores:
        """Pages that a hit mentions, and those that hold the part of the question it lacks."""
        document = self._document(seed)
        text = document.text
        if len(text) > _READ_CHARS:
            text = "\n".join(quote.text for _, quote in best_sentences([document], self._question, _READ_CHARS))
        known = set(terms(f"{document.title} {text}"))
        missing = self._matching([term for term in self._terms if term not in known])
        gains = {address: _COMPLETES_HIT * score / best for address, score in self._run(missing, _CANDIDATES).items()}
        for address, weight in self._mentioned(text, matching).items():
            if self._name(address) != self._name(seed):
                gains[address] = gains.get(address, 0) + _NAMED_BY_HIT * weight
        gains.pop(seed, None)
        return gains

    def _mentioned(self, text: str, matching: tantivy.Query) -> Scores:
        """Pages whose names the text holds. A name counts for less if it is an everyday word or pages share it."""
        wording = words(text)
        named = _flat(tantivy.Query.term_set_query(self._schema, "name", list(phrases(wording))))
        found = self._run(tantivy.Query.boolean_query([(Occur.Must, named), (Occur.Should, matching)]), _CANDIDATES)
        weights: Scores = {}
        for name in outermost({self._name(address) for address in found}, wording):
            pages = {address: score + 1 for address, score in found.items() if self._name(address) == name}
            rarity, best = self._rarity(name), max(pages.values())
            weights |= {address: rarity * (score / best) ** 2 for address, score in pages.items()}
        return weights

    def _rarity(self, name: str) -> float:
        """From 1, for a name that few pages use, down to 0 for one that all do."""
        found = terms(name)
        if not found:
            return 0.0
        uses = self._searcher.search(self._phrase(found), 1).count  # type: ignore[attr-defined]
        return 1 - math.log(max(uses, 1)) / math.log(self._searcher.num_docs + 20)

    def _matching(self, wanted: Sequence[str]) -> tantivy.Query:
        """Built from terms, so nothing in a question is ever read as query syntax."""
        clauses = [self._term("text", term) for term in dict.fromkeys(wanted)]
        clauses += [tantivy.Query.boost_query(self._term("title", term), _IN_TITLE) for term in dict.fromkeys(wanted)]
        return _any(clauses)

    def _term(self, field: str, term: str) -> tantivy.Query:
        return tantivy.Query.term_query(self._schema, field, term)

    def _phrase(self, wanted: Sequence[str]) -> tantivy.Query:
        if len(wanted) == 1:
            return self._term("text", wanted[0])
        return tantivy.Query.phrase_query(self._schema, "text", list(wanted))

    def _domain_filters(self, domains: Sequence[str]) -> list[tuple[Occur, tantivy.Query]]:
        filters = [(Occur.MustNot, self._within(domain[1:])) for domain in domains if domain.startswith("-")]
        allowed = [self._within(domain) for domain in domains if domain and not domain.startswith("-")]
        return [*filters, (Occur.Must, _flat(_any(allowed)))] if allowed else filters

    def _within(self, domain: str) -> tantivy.Query:
        literal = "".join(f"\\x{{{ord(c):x}}}" for c in site(domain.strip()).lstrip("*.").removeprefix("www.")[:200])
        return tantivy.Query.regex_query(self._schema, "site", rf"([^/]*\.)?{literal}(/.*)?")

    def _run(self, query: tantivy.Query, limit: int) -> Scores:
        filtered = tantivy.Query.boolean_query([(Occur.Must, query), *self._filters])
        hits = self._searcher.search(filtered, limit, count=False).hits
        return {(address.segment_ord, address.doc): score for score, address in hits}

    @staticmethod
    def _in_order(scores: Scores) -> list[Address]:
        return sorted(scores, key=lambda address: (-scores[address], address))

    def _entry(self, address: Address) -> tantivy.Document:
        if address not in self._entries:
            self._entries[address] = self._searcher.doc(tantivy.DocAddress(*address))
        return self._entries[address]

    def _name(self, address: Address) -> str:
        return str(self._entry(address)["name"][0])

    def _document(self, address: Address) -> Document:
        return Document.model_validate_json(self._entry(address)["document"][0])


def _any(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Should, query) for query in queries])


def _flat(query: tantivy.Query) -> tantivy.Query:
    """The same matches, adding nothing to the score."""
    return tantivy.Query.const_score_query(query, 0.0)
