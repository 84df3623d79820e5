"""Jobs at size and under duress, through the installed command."""

import csv
import random
import statistics
import tempfile
from pathlib import Path

import spadework
from benchmarks.firms import firms_model, right_rows, write_job
from benchmarks.harness import configure, measure, scratch_home
from benchmarks.shared import ROOT, report
from tests.support.command import COMMAND, kill, start, wait_for
from tests.support.model_server import model_server, search_then_quote

CONCURRENCY = ["--concurrency", "256"]
KILLS, KILLED_ROWS = 20, 10_000


def growth(folder: Path) -> None:
    with firms_model(0) as model:
        configure(model.variables)
        took = {}
        for rows in (10_000, 100_000):
            command = [COMMAND, *write_job(folder, rows), *CONCURRENCY, "--model", "local/firms", "--max-cost", 100]
            took[rows] = measure([*command, "--fresh"] if rows > 10_000 else command)
            assert right_rows(folder) == rows, took[rows].errors
        small, large = took.values()
        figure = f"{large.seconds:.0f} s, {large.seconds / small.seconds:.1f} times; {max(large.memory_mb):.0f} MB"
        report(
            "Screening 100,000 rows", figure, baseline=f"10,000 rows {small.seconds:.1f} s", target="10 times, 400 MB"
        )
        before, again = model.requests(), measure(command)
        figure = f"{again.seconds:.1f} s, {model.requests() - before} calls, {max(again.memory_mb):.0f} MB"
        report("Rerunning that job", figure, target="15 s, no call")


def kills(folder: Path) -> None:
    rng, arguments = random.Random(0), [*write_job(folder, KILLED_ROWS), *CONCURRENCY, "--tag", "killed"]
    with firms_model(0.2) as model:
        configure(model.variables)
        for target in sorted(rng.sample(range(KILLED_ROWS), KILLS)):
            target, process = max(target, model.requests() + 1), start(*arguments)
            wait_for(lambda target=target: model.requests() >= target, process)
            kill(process)
        measure([COMMAND, *arguments])
        counts = spadework.sql("SELECT status, COUNT(*) AS n FROM calls GROUP BY status").rows
        ledger = ", ".join(f"{row['n']:,} {row['status']}" for row in counts)
        figure = (
            f"{right_rows(folder):,} right rows; {model.requests() - KILLED_ROWS:,} calls repeated; ledger {ledger}"
        )
        report(f"{KILLS} random `kill -9`s", figure, target="10,000 rows; only calls in flight repeated")


def cap(folder: Path) -> None:
    with firms_model(0.2) as model:
        configure(model.variables)
        measure([COMMAND, *write_job(folder, 10_000), *CONCURRENCY, "--max-cost", 0.25])
        [spent] = spadework.sql("SELECT SUM(cost_usd) AS usd, COUNT(*) AS n FROM calls").rows
        assert spent["n"] == model.requests()
        report("A $0.25 cap at concurrency 256", f"{float(spent['usd']) / 0.25:.1%} used", target="90% to 100%")


def bulk(folder: Path) -> None:
    with model_server(search_then_quote, keep_prompts=False) as server:
        configure(server.variables())
        for concurrency, rows in ((1, 500), (64, 2000)):
            with (folder / "questions.csv").open("w") as file:
                csv.writer(file).writerows([["question"], *([f"Suez Canal {concurrency} {n}?"] for n in range(rows))])
            options = ["--effort", "fast", "--corpus", ROOT / "data" / "corpus", "--concurrency", concurrency]
            done = measure([COMMAND, "bulk", folder / "questions.csv", "--out", folder / "out.csv", *options])
            assert done.status == 0, done.errors
            size = len(done.memory_mb) // 5
            fifths = ", ".join(f"{statistics.median(done.memory_mb[n * size :][:size]):.0f}" for n in range(5))
            figure = f"{rows / done.seconds:.1f} requests/s; MB by fifth: {fifths}"
            report(f"`bulk` at fast, {rows:,} rows, concurrency {concurrency}", figure, target="5 a second, flat")


def main() -> None:
    for benchmark in (growth, kills, cap, bulk):
        with scratch_home(), tempfile.TemporaryDirectory() as folder:
            benchmark(Path(folder))


if __name__ == "__main__":
    main()
