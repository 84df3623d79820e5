"""Each command, and its Python function in a warm process, at a usual size and at ten times that.

The cases of one size share a home, so those that read history meet what the earlier ones left.
"""

import contextlib
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import spadework
from benchmarks.firms import INSTRUCTION, write_job
from benchmarks.harness import configure, measure, scratch_home, seconds
from benchmarks.shared import DATA, read_jsonl, report
from spadework.journal import journal
from spadework.settings import home
from tests.jobs.firms import read_firm
from tests.support.command import COMMAND
from tests.support.model_server import model_server, search_then_quote

CORPUS = DATA / "musique" / "corpus.jsonl"
PROSE = "\n\n".join(page["text"] for page in read_jsonl(DATA / "countries" / "corpus.jsonl"))
QUERIES = [row["question"] for row in read_jsonl(DATA / "musique" / "questions.jsonl")]
GOLD = {row["question"].strip(): row["answers"][0] for row in read_jsonl(DATA / "hotpotqa" / "questions.jsonl")}
LEVEL = "versions:\n  2020-01-01.0: {extends: fast, models: local/old, max_cost_usd: 0.5}\n"
PRICES = {"local/old": {"input": 2, "output": 2}, "local/new": {"input": 1, "output": 1}}
Case = tuple[str, list[object], Callable[[], object] | None]
"""A name with the usual size, the command's arguments, and the same call in Python."""


def script(prompt):
    if not prompt.tools:
        names = re.findall(r"^- (f\d+):", prompt.system, re.MULTILINE)
        return json.dumps(dict.fromkeys(names)) if names else read_firm(prompt)
    return GOLD[prompt.question] if prompt.model == "new" and prompt.results else search_then_quote(prompt)


def case(name: str, function: Callable[..., object], *given: object, **options: object) -> Case:
    flags = [part for option, value in options.items() for part in (f"--{option.replace('_', '-')}", value)]
    arguments = [name.split("`")[1].split()[0], *given, *(flag for flag in flags if flag is not True)]
    return name, arguments, partial(function, *given, **options)


def reading(scale: int) -> Iterator[Case]:
    question = PROSE[: 9000 * scale] + QUERIES[0]
    yield case("`ask`, a question of 9,000 characters", spadework.ask, question, corpus=CORPUS, effort="desk")
    queries = [f"{text} {number}" for number in range(scale) for text in QUERIES]
    Path("queries.txt").write_text("\n".join(queries))
    arguments = ["search", "--queries", "queries.txt", "--corpus", CORPUS, "--json"]
    yield f"`search`, {len(QUERIES)} queries", arguments, lambda: spadework.search_many(queries, corpus=CORPUS)
    paragraphs = "".join(f"<p>{part}</p>" for part in PROSE[: 200_000 * scale].split("\n\n"))
    Path("page.html").write_text(f"<html><body>{paragraphs}")
    yield case("`fetch`, 200 kB of HTML", spadework.fetch, "page.html", task="capital of Albania")


def jobs(scale: int) -> Iterator[Case]:
    write_job(Path(), 10_000 * scale)
    work = {"instruction": INSTRUCTION, "schema": "schema.json", "text_column": "text", "model": "local/old"}
    yield case("`screen --dry-run`, 10,000 rows", spadework.screen, "in.csv", dry_run=True, **work)
    yield case("`screen` to xlsx, 1,000 rows", spadework.screen, "in.csv", limit=1000 * scale, out="out.xlsx", **work)
    job_id = journal().value("SELECT run_id FROM runs WHERE kind = 'screen'")
    yield case("`resume` of that finished job", spadework.resume, job_id)
    yield case("`show` of it", spadework.show, job_id)
    yield "`show --html` of it", ["show", job_id, "--html", "job.html"], None
    Path("cell.jsonl").write_text(json.dumps({"text": PROSE[: 200_000 * scale]}))
    yield case("`screen`, one cell of 200 kB", spadework.screen, "cell.jsonl", out="cell.csv", **work)
    fields = {f"f{n}": {"type": "string", "description": QUERIES[n % len(QUERIES)]} for n in range(10 * scale)}
    Path("wide.json").write_text(json.dumps({"properties": fields}))
    wide = work | {"schema": "wide.json", "limit": 100, "allow_nulls": True, "out": "wide.csv"}
    yield case("`screen`, 100 rows of 10 fields", spadework.screen, "in.csv", **wide)
    level = {"effort": "desk", "corpus": CORPUS}
    yield case("`bulk --dry-run`, 10,000 rows", spadework.bulk, "in.csv", template="{text}?", dry_run=True, **level)
    yield case("`bulk`, 20 rows", spadework.bulk, "in.csv", template="{text}?", limit=20 * scale, out="b.csv", **level)


def evaluation(scale: int) -> Iterator[Case]:
    lines = [json.dumps({"question": text, "answer": gold}) for text, gold in list(GOLD.items())[: 20 * scale]]
    Path("set.jsonl").write_text("\n".join(lines))
    level = {"effort": "desk", "corpus": CORPUS}
    yield case("`eval`, 20 questions", spadework.evaluate, "set.jsonl", **level)
    switchable = level | {"effort": "low", "model": "local/old"}
    yield case("`ablate`, the same", spadework.ablate, "set.jsonl", **switchable)
    name, arguments, call = case("`tune`, the same", spadework.tune, "set.jsonl", model="local/new", **level)
    yield name, [*arguments, "--vary", "search_results=3,5"], partial(call, vary={"search_results": [3, 5]})
    yield case("`promote`", spadework.promote)
    yield case("`rollback`", spadework.rollback, "desk")
    yield case("`watch`, no new model", spadework.watch, "set.jsonl", **level)


def history(scale: int) -> Iterator[Case]:
    query = f"SELECT range AS n, range::VARCHAR AS text FROM range({10_000 * scale})"
    yield "`sql`, 10,000 rows out", ["sql", query, "--json"], lambda: spadework.sql(query).rows
    yield case("`runs`", spadework.runs)
    yield case("`costs`", spadework.costs)
    for words in ("costs --html costs.html", "levels", "skills", "doctor", "ui", "prune --older-than 0s", "stop"):
        yield f"`{words}`", list(words.split()), None


def cases(scale: int) -> Iterator[Case]:
    with (
        scratch_home(),
        model_server(script, keep_prompts=False) as server,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        configure(server.variables() | {"SPADEWORK_MODEL": "", "SPADEWORK_PRICES": json.dumps(PRICES)})
        (home() / "levels").mkdir()
        (home() / "levels" / "desk.yaml").write_text(LEVEL)
        spadework.ask(QUERIES[0], corpus=CORPUS, effort="desk")
        for group in (reading, jobs, evaluation, history):
            yield from group(scale)


def main() -> None:
    commands, functions = defaultdict(list), defaultdict(list)
    for scale in (1, 10):
        for name, arguments, _ in cases(scale):
            done = measure([COMMAND, *arguments])
            assert done.status == 0, (name, done.errors)
            commands[name].append(f"{done.seconds:.1f} s, {max(done.memory_mb, default=0):.0f} MB")
        for name, _, call in cases(scale):
            functions[name] += [f"{seconds(call):.2f} s"] if call else []
    for name, figures in commands.items():
        python = f"; Python {' / '.join(functions[name])}" if functions[name] else ""
        report(name, f"command {' / '.join(figures)}{python}", target="at most ten times")


if __name__ == "__main__":
    main()
