"""Screening quality on `wiki-entities`, with the configured model: `python -m benchmarks.entities [ROWS]`."""

import random
import re
import sys
from collections import defaultdict

import spadework
from benchmarks.shared import DATA, read_jsonl, report

FIELDS = {
    "birth_date": "Its subject's date of birth, if that is a person",
    "birth_place": "Its subject's place of birth, if that is a person",
    "publication_date": "When its subject was released or published, if that is a work",
    "inception": "When its subject was founded or formed, if that is an organisation or a place",
}


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def matches(value: str, accepted: list[str]) -> bool:
    """One holds all the words of the other: "Kiel" is right for "Kiel, Germany"."""
    return bool(words(value)) and any(words(value) <= words(gold) or words(gold) <= words(value) for gold in accepted)


def main(count: int = 30) -> None:
    pages = random.Random(0).sample(read_jsonl(DATA / "wiki-entities" / "corpus.jsonl"), count)
    gold = defaultdict(list)
    for fact in read_jsonl(DATA / "wiki-entities" / "facts.jsonl"):
        gold[fact["entity_id"], fact["field"]] += fact["answers"]
    properties = {name: {"type": "string", "description": text} for name, text in FIELDS.items()}
    result = spadework.screen(
        [{"id": page["entity_id"], "text": page["text"]} for page in pages],
        instruction="The text is an encyclopedia article. Copy each value as the text writes it.",
        schema={"type": "object", "properties": properties},
        text_column="text",
        concurrency=1,
    )
    cells = [
        (row[name], row[f"{name}_evidence"], gold[row["id"], name])
        for row in result.table.to_pylist()
        for name in FIELDS
    ]
    labelled = sum(bool(accepted) for _, _, accepted in cells)
    for name, kept in (("all values", lambda quote: True), ("values with a quote that was found", bool)):
        given = [matches(value, accepted) for value, quote, accepted in cells if value and kept(quote)]
        figure = f"precision {sum(given)}/{len(given)}, recall {sum(given)}/{labelled}"
        report(f"`wiki-entities`, {count} rows, {name}", figure)
    report(
        "Its rows", f"{result.ok} ok, {result.unverified} unverified, {result.errors} error, {result.pending} pending"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
