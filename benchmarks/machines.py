"""One job over two workers with their own homes, one of which is killed. Needs an empty `BENCHMARK_DATABASE_URL`."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import spadework
from benchmarks.firms import firms_model, right_rows, write_job
from benchmarks.harness import configure, scratch_home
from benchmarks.shared import report
from spadework.journal import journal
from spadework.orchestration.server import running_server
from tests.support.command import start, wait_for
from tests.support.workers import deploy, kill_tree, worker

ROWS, CONCURRENCY, CAP_USD = 20_000, 32, 2


def workers_at_work() -> int:
    return journal().value("SELECT COUNT(DISTINCT owner) FROM claims WHERE key NOT LIKE 'flow run%'") - 1


def main() -> None:
    if not (url := os.environ.get("BENCHMARK_DATABASE_URL")):
        return report("Several machines", "skipped: BENCHMARK_DATABASE_URL is not set")
    with scratch_home(), firms_model(0.2) as model, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        configure(model.variables | running_server().variables | {"SPADEWORK_DATABASE_URL": url})
        deploy()
        arguments = [*write_job(Path(folder), ROWS), "--shards", 2, "--concurrency", CONCURRENCY, "--max-cost", CAP_USD]
        with (
            worker("a", "--limit", "1", SPADEWORK_HOME=f"{folder}/a") as first,
            worker("b", "--limit", "1", SPADEWORK_HOME=f"{folder}/b"),
        ):
            started, job = time.monotonic(), start(*arguments)
            wait_for(lambda: workers_at_work() == 2 and model.requests() > ROWS / 3, job, timeout_s=600)
            kill_tree(first)
            job.communicate()
        took = time.monotonic() - started
        rows = spadework.sql(
            "SELECT status, COUNT(*) AS n, SUM(cost_usd) AS usd FROM calls GROUP BY ALL ORDER BY 1"
        ).rows
        ledger = ", ".join(f"{row['n']:,} {row['status']}" for row in rows)
        figure = (
            f"{right_rows(Path(folder)):,} right rows in {took:.0f} s from {model.requests():,} calls; "
            f"ledger {ledger}; ${sum(row['usd'] for row in rows):.2f} of ${CAP_USD}"
        )
        report("PostgreSQL, two workers, one killed", figure, target="every row once, the cap held")


if __name__ == "__main__":
    main()
