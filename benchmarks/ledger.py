"""Folding a million calls, and `spadework costs` over them while a job runs and an analyst holds the file."""

import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

from benchmarks.shared import ROOT, report
from spadework.journal import journal, next_seq
from spadework.ledger import fold_quietly, keep_folding

CALLS = 1_000_000
CALLS_PER_RUN = 10
JOB_CALLS_PER_S = 1000
COMMAND = Path(sys.executable).with_name("spadework")
HOLD = (
    "import duckdb, sys; db = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == 'True'); print(flush=True); input()"
)
FOLD = "import sys; from benchmarks.ledger import measure_folds; measure_folds(*map(int, sys.argv[1:]))"


def add_calls(count: int) -> None:
    """Made up: ten calls a run and a thousand runs a job, a call every eight seconds."""
    with journal().transaction() as database:
        first = database.value(f"SELECT {next_seq('calls')}")
        numbers = f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {first + count - 1})"
        run, job = (f"printf('%016x', i / {size} * {size} * 2654435761)" for size in (CALLS_PER_RUN, 10_000))
        effort = "CASE i / 10 % 7 WHEN 0 THEN 'high' WHEN 1 THEN 'medium' ELSE 'low' END || '@2027-01-02.0'"
        at = f"{time.time() - CALLS * 8} + i * 8"
        database.execute(
            f"{numbers} INSERT INTO calls SELECT i, {run}, {job}, {effort}, 'main', i % 10, 'skill-' || (i % 5), "
            "CASE i % 3 WHEN 0 THEN 'web_search' WHEN 1 THEN 'fetch_url' END, 'turn', 'model', 'local/m' || (i % 4), "
            f"1000 + i % 977, i % 900, 0, i % 311, i % 50, abs(random()) % 900000, 2000000, i % 4001, 'ok', NULL, {at} "
            "FROM n"
        )
        database.execute(
            f"{numbers} INSERT INTO runs (run_id, seq, kind, key, job_id, question, effort, status, tags, request, "
            f"answer, started_at) SELECT {run}, i, 'ask', hex(randomblob(32)), {job}, 'Question ' || i, {effort}, "
            f"'completed', json_array('team-' || (i % 7)), '', hex(randomblob(100)), {at} FROM n "
            f"WHERE i % {CALLS_PER_RUN} = 0"
        )


def measure_folds(folds: int, calls_before_each: int) -> None:
    """Prints their CPU seconds, and the megabytes by which this process grew at its peak."""
    journal()
    process, seconds = psutil.Process(), 0.0
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while True:
            time.sleep(0.02)
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    for _ in range(folds):
        if calls_before_each:
            add_calls(calls_before_each)
        started = time.process_time()
        fold_quietly()
        seconds += time.process_time() - started
    print(seconds, (max(sizes) - sizes[0]) >> 20)


def fold_in_new_process(folds: int = 1, calls_before_each: int = 0) -> tuple[float, int]:
    command = [sys.executable, "-c", FOLD, str(folds), str(calls_before_each)]
    seconds, megabytes = subprocess.check_output(command, cwd=ROOT, text=True).split()
    return float(seconds), int(megabytes)


def time_command(label: str, *arguments: str) -> None:
    walls, cpus = [], []
    for _ in range(3):
        started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        walls.append(time.perf_counter() - started)
        cpus.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    figure = f"{median(walls):.2f} s (slowest {max(walls):.2f} s, CPU {median(cpus):.2f} s)"
    report(label, figure, target="under 1 s" if arguments == ("costs",) else "")


@contextmanager
def analyst(path: Path, *, read_only: bool) -> Iterator[None]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, path, str(read_only)], **pipes) as process:
        process.stdout.readline()
        try:
            yield
        finally:
            process.communicate(b"\n")


@contextmanager
def job() -> Iterator[None]:
    done = threading.Event()

    def work() -> None:
        while not done.wait(0.1):
            add_calls(JOB_CALLS_PER_S // 10)

    thread = threading.Thread(target=work)
    with keep_folding():
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SPADEWORK_HOME"] = folder
        ledger = Path(folder, "ledger.duckdb")
        add_calls(10)
        report("First fold in a new home", f"{fold_in_new_process()[0] * 1000:.0f} ms CPU")
        add_calls(10)
        report("Fold one run into a small ledger", f"{fold_in_new_process()[0] * 1000:.0f} ms CPU")
        add_calls(CALLS)
        seconds, megabytes = fold_in_new_process()
        report(f"Fold {CALLS:,} calls", f"{seconds:.1f} s CPU, +{megabytes} MB, file {ledger.stat().st_size >> 20} MB")
        add_calls(10)
        report("Fold one run on top", f"{fold_in_new_process()[0] * 1000:.0f} ms CPU")
        report("Fold with nothing new", f"{fold_in_new_process()[0] * 1000:.1f} ms CPU")
        seconds, megabytes = fold_in_new_process(25, 4000)
        report("A job's 100,000 calls on top, in 25 folds", f"{seconds:.1f} s CPU, +{megabytes} MB")
        time_command("`costs`", "costs")
        time_command("`costs --html`", "costs", "--html", f"{folder}/costs.html")
        time_command("`runs`", "runs")
        for read_only in (True, False):
            with analyst(ledger, read_only=read_only), job():
                time_command(f"`costs`, a job running, the file held read-{'only' if read_only else 'write'}", "costs")
            fold_quietly()


if __name__ == "__main__":
    main()
