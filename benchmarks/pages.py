"""How well pages are read: articles, varied web pages and PDFs, each beside plain trafilatura."""

import gzip
import re
import time
from collections import Counter
from collections.abc import Callable
from statistics import mean
from typing import Any

import trafilatura

from benchmarks.shared import DATA, read_jsonl, report
from spadework.errors import CallError
from spadework.pages.parse import parse

Reader = Callable[[bytes, str], str]
Page = dict[str, Any]


def ours(content: bytes, url: str) -> str:
    try:
        return parse(content, url, "text/html").text
    except CallError:
        return ""


def plain(content: bytes, url: str) -> str:
    return trafilatura.extract(content, include_comments=False) or ""


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall)


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, bool(words))))


def shingle_f1(pages: list[Page], texts: list[str]) -> float:
    pairs = [(shingles(page["text"]), shingles(text)) for page, text in zip(pages, texts, strict=True)]
    precision = mean((gold & found).total() / found.total() for gold, found in pairs if found)
    return f1(precision, mean((gold & found).total() / gold.total() for gold, found in pairs if gold))


def hits(snippets: list[str], text: str) -> int:
    text = " ".join(text.split())
    return sum(" ".join(snippet.split()) in text for snippet in snippets)


def snippet_f1(pages: list[Page], texts: list[str]) -> float:
    right = sum(hits(page["must_contain"], text) for page, text in zip(pages, texts, strict=True))
    wrong = sum(hits(page["must_not_contain"], text) for page, text in zip(pages, texts, strict=True))
    return f1(right / (right + wrong), right / sum(len(page["must_contain"]) for page in pages))


def measure(name: str, score: Callable[[list[Page], list[str]], float], reader: Reader) -> str:
    pages = read_jsonl(DATA / name / "pages.jsonl")
    contents = [gzip.decompress((DATA / name / page["file"]).read_bytes()) for page in pages]
    start = time.process_time()
    texts = [reader(content, page["url"]) for content, page in zip(contents, pages, strict=True)]
    cpu_ms = (time.process_time() - start) / len(pages) * 1000
    return f"{score(pages, texts):.4f}, {cpu_ms:.0f} ms of CPU a page"


def read_pdf(pdf: Page) -> str:
    try:
        text = parse((DATA / "pdfs" / pdf["file"]).read_bytes(), "https://pdfs.example/download").text
    except CallError as error:
        return "unreadable" if "unreadable" in str(error) else str(error)
    figure = f"{hits(pdf['must_contain'], text)} of {len(pdf['must_contain'])} snippets"
    if gold := pdf.get("text_file"):
        figure += f", F1 {shingle_f1([{'text': (DATA / 'pdfs' / gold).read_text('utf-8')}], [text]):.3f}"
    return figure


def main() -> None:
    for name, score, target in (("articles", shingle_f1, "0.955"), ("webpages", snippet_f1, "")):
        baseline = f"trafilatura {measure(name, score, plain)}"
        report(f"`{name}`: main-text F1", measure(name, score, ours), baseline=baseline, target=target)
    for pdf in read_jsonl(DATA / "pdfs" / "pdfs.jsonl"):
        report(
            f"`pdfs`: {pdf['layout']}", read_pdf(pdf), target="all snippets" if pdf["must_contain"] else "unreadable"
        )


if __name__ == "__main__":
    main()
