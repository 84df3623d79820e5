"""Time and memory to index 100,000 pages, and to open them again, as one JSON Lines file and as a folder.

Each page is real paragraphs drawn at random, plus made-up codes so that the vocabulary grows as a real one does.
"""

import argparse
import json
import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import tantivy

from benchmarks.shared import DATA, read_jsonl, report
from spadework.corpus import Corpus
from spadework.documents import Query

PARAGRAPHS_A_PAGE = 3


def pages(count: int) -> Iterator[dict[str, str]]:
    real = read_jsonl(DATA / "hotpotqa" / "corpus.jsonl")
    chance = random.Random(0)
    for number in range(count):
        drawn = chance.sample(real, PARAGRAPHS_A_PAGE)
        codes = " ".join(f"x{chance.getrandbits(20):x}" for _ in range(5))
        yield {"title": f"{drawn[0]['title']} {number}", "text": "\n\n".join([*(p["text"] for p in drawn), codes])}


def write_corpora(lines: Path, folder: Path, count: int) -> None:
    with lines.open("w", encoding="utf-8") as file:
        for number, page in enumerate(pages(count)):
            print(json.dumps(page), file=file)
            path = folder / str(number // 1000) / f"{number}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# {page['title']}\n\n{page['text']}", encoding="utf-8")


def plain_index(lines: Path) -> None:
    """The baseline: tantivy alone, English only, with no record of what has changed."""
    builder = tantivy.SchemaBuilder()
    for field in ("title", "text"):
        builder.add_text_field(field, stored=True, tokenizer_name="en_stem")
    index = tantivy.Index(builder.build(), tempfile.mkdtemp(dir=lines.parent))
    with index.writer(num_threads=1) as writer, lines.open(encoding="utf-8") as file:
        for line in file:
            writer.add_json(line)


def ask_questions(path: Path) -> None:
    corpus = Corpus.open(path)
    for question in read_jsonl(DATA / "hotpotqa" / "questions.jsonl")[:100]:
        corpus.search(Query(query=question["question"]))


def _measure(work: Callable[[Path], object], path: Path) -> tuple[float, float, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    work(path)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, time.process_time() - cpu_start, peak_bytes / 1e6


def in_new_process(work: Callable[[Path], object], path: Path) -> str:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        wall_s, cpu_s, peak_mb = pool.submit(_measure, work, path).result()
    return f"{wall_s:.2f} s ({cpu_s:.2f} s of CPU), {peak_mb:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    count = parser.parse_args().pages
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPADEWORK_HOME"] = str(Path(scratch, "home"))
        lines, folder = Path(scratch, "corpus.jsonl"), Path(scratch, "folder")
        write_corpora(lines, folder, count)
        baseline = f"tantivy alone {in_new_process(plain_index, lines)}"
        for form, path in (("JSON Lines", lines), ("Markdown files", folder)):
            measure = f"Indexing {count:,} pages ({lines.stat().st_size / 1e6:.0f} MB), {form}"
            report(measure, in_new_process(Corpus.open, path), baseline=baseline, target="60 s, 1 GB")
            report(f"Opening them unchanged, {form}", in_new_process(Corpus.open, path), target="0.5 s")
        report("100 searches of them", in_new_process(ask_questions, lines))


if __name__ == "__main__":
    main()
