"""How often true claims are verified, and how often corrupted ones are too.

A true claim is a person's question with its gold answer, so its wording is not the page's. A corrupted one has
another answer, or cites another page.
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from benchmarks.shared import DATA, read_jsonl, report
from spadework.documents import Document
from spadework.evidence.citations import check_answer
from spadework.evidence.fields import FieldSet
from spadework.evidence.schema import load_schema
from spadework.text.sentences import split_sentences

Row = dict[str, Any]
Case = tuple[str, str, Document, str]
"""The kind of case, the claim, the cited page and the question."""

DATASETS = ("squad", "xquad-en", "xquad-el", "xquad-ar", "xquad-zh")


def cases(name: str, sample: int, seed: int) -> Iterator[Case]:
    pages = {row["id"]: Document(**row) for row in read_jsonl(DATA / name / "corpus.jsonl")}
    rows = read_jsonl(DATA / name / "questions.jsonl")
    # Not every script has capitals, so the English answer says which answers are names.
    english = rows if name == "squad" else read_jsonl(DATA / "xquad-en" / "questions.jsonl")
    named = {row["id"] for row in english if re.fullmatch(r"([A-Z][a-z]+ ?)+", row["answers"][0])}
    names = [row for row in rows if row["id"] in named]
    rng = random.Random(seed)
    for row in rng.sample(rows, min(sample, len(rows))):
        page, answer, question = pages[row["evidence_ids"][0]], row["answers"][0], row["question"]
        other = rng.choice([each for each in pages.values() if each is not page])
        paragraph = page.text[slice(*row["evidence_span"])]
        sentences = [paragraph[start:end] for start, end in split_sentences(paragraph)]
        yield "true, copied sentence", " ".join(rng.choice(sentences).split()), page, question
        yield "true, reworded", claim(row, answer), page, question
        yield "true, bare answer", answer, page, question
        yield "wrong page", claim(row, answer), other, question
        yield "wrong page, bare answer", answer, other, question
        for kind, wrong in corruptions(row, page, names, rng):
            yield kind, claim(row, wrong), page, question


def claim(row: Row, answer: str) -> str:
    """One sentence: the question without its marks, then the answer."""
    return f"{re.sub(r'[?؟？;]', '', row['question']).strip(' .')}, {answer.rstrip('.。')}."


def corruptions(row: Row, page: Document, names: list[Row], rng: random.Random) -> Iterator[tuple[str, str]]:
    answer = row["answers"][0]
    if figure := re.search(r"\d+", answer):
        yield "changed figure", answer.replace(figure[0], str(int(figure[0]) + rng.randint(1, 9)), 1)
        if others := sorted(set(re.findall(r"\d+", page.text)) - set(re.findall(r"\d+", answer + row["question"]))):
            yield "changed figure, to another on the page", answer.replace(figure[0], rng.choice(others), 1)
    if row in names:
        others = [each["answers"][0] for each in names if each["answers"][0] not in answer]
        yield "changed name", rng.choice([name for name in others if name not in page.text])
        if on_page := [name for name in others if name in page.text and answer not in name]:
            yield "changed name, to another on the page", rng.choice(on_page)


def read_ms() -> float:
    """CPU time to read a screening reply of four fields, each time against a new text."""
    types = {"is_journal": "boolean", "founded": "integer", "city": "string", "readers": "number"}
    fields = FieldSet(load_schema({"properties": {name: {"type": kind} for name, kind in types.items()}}))
    text = "It is a weekly journal. It was founded in 1869, and is based in Port Ellen. It has 1.2 million readers."
    quotes = ["It is a weekly journal.", "It was founded in 1869", "based in Port Ellen", "It has 1.2 million readers."]
    entries = zip(types, quotes, [True, 1869, "Port Ellen", 1_200_000], strict=True)
    reply = json.dumps({name: {"quote": quote, "value": value} for name, quote, value in entries})
    pages = [
        Document(url="", title="", text=f"Row {row}. {'Other words come first. ' * 60}{text}") for row in range(2000)
    ]
    start = time.process_time()
    for page in pages:
        assert all(field.verified for field in fields.read(reply, {1: page}).values())
    return (time.process_time() - start) / len(pages) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=600, help="questions from each data set")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in DATASETS:
        results = defaultdict(list)
        for kind, sentence, page, question in cases(name, options.sample, options.seed):
            citations = check_answer(f"{sentence} [1]", {1: page}, question=question).citations
            results[kind].append(any(citation.verified for citation in citations))
        for kind, verdicts in sorted(results.items()):
            report(
                f"{name}: verified, {kind}",
                f"{sum(verdicts) / len(verdicts):.1%} of {len(verdicts)}",
                baseline="100% (trusting any retrieved id)",
                target="high" if kind.startswith("true") else "low",
            )
    report("Reading a four-field reply", f"{read_ms():.3f} ms", target="under 0.15 ms")


if __name__ == "__main__":
    main()
