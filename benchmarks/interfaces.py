"""Each command, and its Python function in a warm process, at a usual size and at ten times that."""

import json
import tempfile
from pathlib import Path

import spadework
from benchmarks.firms import INSTRUCTION, SCHEMA, write_job
from benchmarks.harness import configure, measure, scratch_home, seconds
from benchmarks.shared import DATA, read_jsonl, report
from tests.support.command import COMMAND
from tests.support.model_server import model_server, search_then_quote

CORPUS = DATA / "musique" / "corpus.jsonl"
PROSE = "\n\n".join(page["text"] for page in read_jsonl(DATA / "countries" / "corpus.jsonl"))
QUESTIONS = [row["question"] for row in read_jsonl(DATA / "musique" / "questions.jsonl")]


def cases(folder: Path, scale: int):
    """A name, the command's arguments and the same call in Python."""
    question = PROSE[: 9000 * scale] + QUESTIONS[0]
    yield (
        f"`ask`, a question of {len(question):,} characters",
        ["ask", question, "--corpus", CORPUS],
        lambda: spadework.ask(question, corpus=CORPUS),
    )
    queries = [f"{text} {number}" for number in range(scale) for text in QUESTIONS]
    (folder / "queries.txt").write_text("\n".join(queries))
    arguments = ["search", "--queries", folder / "queries.txt", "--corpus", CORPUS, "--json"]
    yield f"`search`, {len(queries)} queries", arguments, lambda: spadework.search_many(queries, corpus=CORPUS)
    page = folder / "page.html"
    page.write_text("<html><body>" + "".join(f"<p>{part}</p>" for part in PROSE[: 200_000 * scale].split("\n\n")))
    arguments = ["fetch", page, "--task", "capital of Albania"]
    yield f"`fetch`, {200 * scale:,} kB of HTML", arguments, lambda: spadework.fetch(page, task="capital of Albania")
    arguments, options = (
        write_job(folder, 10_000 * scale),
        {"instruction": INSTRUCTION, "schema": SCHEMA, "text_column": "text"},
    )
    yield (
        f"`screen --dry-run`, {10_000 * scale:,} rows",
        [*arguments, "--dry-run"],
        lambda: spadework.screen(folder / "in.csv", dry_run=True, **options),
    )
    query = f"SELECT range AS n, range::VARCHAR AS text FROM range({10_000 * scale})"
    yield f"`sql`, {10_000 * scale:,} rows out", ["sql", query, "--json"], lambda: spadework.sql(query).rows


def run(arguments: list[object]) -> str:
    done = measure([COMMAND, *arguments])
    assert done.status == 0, done.errors
    return f"{done.seconds:.2f} s, {max(done.memory_mb, default=0):.0f} MB"


def main() -> None:
    with scratch_home(), model_server(search_then_quote) as server, tempfile.TemporaryDirectory() as folder:
        configure(server.variables())
        run_id = spadework.ask(QUESTIONS[0], corpus=CORPUS).run_id
        for scale in (1, 10):
            for name, arguments, call in cases(Path(folder), scale):
                report(name, f"command {run(arguments)}; Python {seconds(call):.2f} s")
        others = (
            ["levels"],
            ["skills"],
            ["runs"],
            ["show", run_id],
            ["costs"],
            ["resume", run_id],
            ["doctor"],
            ["prune"],
        )
        report(
            "Other commands",
            json.dumps({words[0]: run(words).partition(",")[0] for words in others})[1:-1].replace('"', ""),
        )


if __name__ == "__main__":
    main()
