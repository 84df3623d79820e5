"""Does one search find the evidence, and does an answer survive in the passages? No model is used.

The ranker's weights were chosen on the even halves of hotpotqa's questions and of squad's pages.
"Held out" is the rest.
The baseline splits words at spaces, so it has little chance in Chinese.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import tantivy

from benchmarks.shared import DATA, read_jsonl, report
from spadework.corpus import Corpus
from spadework.documents import Document, Query
from spadework.text.outline import outline
from spadework.text.passages import best_passages, best_sentences, snippets
from spadework.tokens import count_tokens, vocabulary_is_cached

Row = dict[str, Any]
PASSAGE_TOKENS = 300
SNIPPET_TOKENS = 4000
QUOTE_CHARS = 560
READER_SAMPLE_STEP = 5


class PlainBm25:
    """The baseline: tantivy's BM25 with its English stemmer."""

    def __init__(self, texts: Sequence[str]) -> None:
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("text", tokenizer_name="plain")
        builder.add_integer_field("number", stored=True)
        self.schema = builder.build()
        analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(tantivy.Filter.lowercase())
        self.analyzer = (
            analyzer.filter(tantivy.Filter.stopword("english")).filter(tantivy.Filter.stemmer("english")).build()
        )
        index = tantivy.Index(self.schema)
        index.register_tokenizer("plain", self.analyzer)
        with index.writer(num_threads=1) as writer:
            for number, text in enumerate(texts):
                writer.add_document(tantivy.Document(text=text, number=number))
        index.reload()
        self.searcher = index.searcher()

    def top(self, question: str, limit: int) -> list[int]:
        terms = [tantivy.Query.term_query(self.schema, "text", term) for term in self.analyzer.analyze(question)]
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        return [self.searcher.doc(address)["number"][0] for _, address in self.searcher.search(query, limit).hits]


def load(name: str) -> tuple[list[Row], list[Row]]:
    return read_jsonl(DATA / name / "corpus.jsonl"), read_jsonl(DATA / name / "questions.jsonl")


def timed(check: Callable[[Row], object], questions: Sequence[Row]) -> tuple[list[Any], float]:
    """Each question's result, and the median milliseconds."""
    results, times = [], []
    for question in questions:
        start = time.perf_counter()
        results.append(check(question))
        times.append(time.perf_counter() - start)
    return results, statistics.median(times) * 1000


def share(results: Sequence[bool]) -> str:
    return f"{statistics.mean(results):.3f}"


def holds_answer(question: Row, texts: Sequence[str]) -> bool:
    return any(answer in text for answer in question["answers"] for text in texts)


def evidence_in_top_five(name: str, target: str) -> None:
    pages, questions = load(name)
    ids = {page["url"]: page["id"] for page in pages}
    corpus = Corpus.open(DATA / name / "corpus.jsonl")
    plain = PlainBm25([f"{page['title']}\n{page['text']}" for page in pages])

    def ours(question: Row) -> bool:
        hits = corpus.search(Query(query=question["question"], limit=5))
        return {ids[hit.url] for hit in hits}.issuperset(question["evidence_ids"])

    found, median_ms = timed(ours, questions)
    baseline = [{pages[n]["id"] for n in plain.top(q["question"], 5)}.issuperset(q["evidence_ids"]) for q in questions]
    held_out = f" (held out {share(found[1::2])})" if name == "hotpotqa" else ""
    figure = f"{share(found)}{held_out}, {median_ms:.0f} ms a query"
    report(f"`{name}`: all evidence in the top 5", figure, baseline=f"BM25 {share(baseline)}", target=target)


@cache
def paragraph_index(text: str) -> tuple[list[tuple[str, int]], PlainBm25]:
    paragraphs = text.split("\n\n")
    return [(paragraph, count_tokens(paragraph)) for paragraph in paragraphs], PlainBm25(paragraphs)


def best_paragraphs(text: str, question: str) -> list[str]:
    """Whole paragraphs by BM25. The last is cut to fit."""
    paragraphs, index = paragraph_index(text)
    chosen, left = [], PASSAGE_TOKENS
    for paragraph, tokens in (paragraphs[number] for number in index.top(question, 10)):
        chosen.append(paragraph[: len(paragraph) * max(left, 0) // tokens])
        left -= tokens
    return chosen


def answer_survives(name: str, target: str) -> None:
    pages, questions = load(name)
    texts = {page["id"]: page["text"] for page in pages}

    def ours(question: Row) -> bool:
        passages = best_passages(texts[question["evidence_ids"][0]], question["question"], PASSAGE_TOKENS)
        return holds_answer(question, [passage.text for passage in passages])

    def first_sight(question: Row) -> bool:
        outline.cache_clear()
        return ours(question)

    found, again_ms = timed(ours, questions)
    _, first_ms = timed(first_sight, questions[:: len(questions) // 50])
    baseline = [holds_answer(q, best_paragraphs(texts[q["evidence_ids"][0]], q["question"])) for q in questions]
    held_out = [ok for ok, q in zip(found, questions, strict=True) if q["evidence_ids"][0] in sorted(texts)[1::2]]
    figure = f"{share(found)} (held out {share(held_out)}), {first_ms:.0f} ms a new page, {again_ms:.1f} ms a known one"
    measure = f"`{name}`: an answer survives in {PASSAGE_TOKENS} tokens"
    report(measure, figure, baseline=f"best paragraphs {share(baseline)}", target=target)


def quotes_hold_answer() -> None:
    """What the keyless reader does: search, take snippets, quote from them."""
    corpus = Corpus.open(DATA / "squad" / "corpus.jsonl")
    found, baseline = [], []
    for question in load("squad")[1][::READER_SAMPLE_STEP]:
        asked = question["question"]
        hits = corpus.search(Query(query=asked))
        shown = [
            Document(url=hit.url, title=hit.title, text="\n\n".join(passage.text for passage in passages))
            for hit, passages in zip(hits, snippets(hits, asked, SNIPPET_TOKENS), strict=True)
        ]
        found.append(holds_answer(question, [quote.text for _, quote in best_sentences(shown, asked, QUOTE_CHARS)]))
        paragraphs = best_paragraphs(hits[0].text, asked) if hits else []
        baseline.append(holds_answer(question, [" ".join(paragraphs)[:QUOTE_CHARS]]))
    measure = f"`squad`: {QUOTE_CHARS} characters quoted from one search hold an answer ({len(found):,} questions)"
    report(measure, share(found), baseline=f"best paragraph {share(baseline)}", target="0.80")


def main() -> None:
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(DATA / "tiktoken"))
    if not vocabulary_is_cached():
        raise SystemExit("Budgets are in real tokens: point TIKTOKEN_CACHE_DIR at the vocabulary")
    with tempfile.TemporaryDirectory() as home:
        os.environ["SPADEWORK_HOME"] = home
        evidence_in_top_five("hotpotqa", "0.85, 50 ms")
        evidence_in_top_five("musique", "")
        answer_survives("squad", "0.95, 200 ms")
        answer_survives("xquad-en", "")
        for language in ("ar", "el", "zh"):
            answer_survives(f"xquad-{language}", "within 0.05 of `xquad-en`")
        quotes_hold_answer()


if __name__ == "__main__":
    main()
