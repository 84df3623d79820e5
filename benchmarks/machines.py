"""PostgreSQL: one job over two workers of which one is killed, and the most calls a second that the journal allows.

`BENCHMARK_DATABASE_URL` names a server on this machine, on which databases are made and dropped.
"""

import contextlib
import os
import socket
import socketserver
import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from yarl import URL

import spadework
from benchmarks.firms import firms_model, right_rows, write_job
from benchmarks.harness import configure, scratch_home
from benchmarks.shared import report
from spadework.journal import journal
from spadework.orchestration.server import running_server
from tests.support.command import start, wait_for
from tests.support.postgres import new_database
from tests.support.workers import deploy, kill_tree, worker

ROWS, CONCURRENCY, CAP_USD = 20_000, 32, 2
CEILING_ROWS = 3000


def workers_at_work() -> int:
    return journal().value("SELECT COUNT(DISTINCT owner) FROM claims WHERE key NOT LIKE 'flow run%'") - 1


def two_workers(url: str) -> None:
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


def ceiling(url: str, round_trip_ms: int, processes: int) -> None:
    """Processes that share one job with an instant model, timed by the ledger from the first call to the last."""
    with scratch_home(), firms_model(0) as model, tempfile.TemporaryDirectory() as folder:
        configure(model.variables | {"SPADEWORK_DATABASE_URL": url})
        arguments = write_job(Path(folder), CEILING_ROWS)
        with delayed(url, round_trip_ms / 1000) as far_url:
            configure({"SPADEWORK_DATABASE_URL": far_url})
            for job in [start(*arguments) for _ in range(processes)]:
                _, errors = job.communicate()
                assert job.returncode == 0, errors
        configure({"SPADEWORK_DATABASE_URL": url})
        assert right_rows(Path(folder)) == model.requests() == CEILING_ROWS
        seconds = journal().value("SELECT MAX(started_at) - MIN(started_at) FROM calls")
    name = f"PostgreSQL {round_trip_ms} ms further away, {processes} at work"
    report(name, f"{CEILING_ROWS / seconds:.0f} calls/s")


@contextlib.contextmanager
def delayed(url: str, round_trip_s: float) -> Iterator[str]:
    """The same database, through a relay that holds back each of its replies."""
    target = URL(url)

    def pump(source: socket.socket, sink: socket.socket, delay_s: float) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                time.sleep(delay_s)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((target.host, target.port or 5432)) as server:
                threading.Thread(target=pump, args=(self.request, server, 0), daemon=True).start()
                pump(server, self.request, round_trip_s)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield str(target.with_host("127.0.0.1").with_port(relay.server_address[1])) if round_trip_s else url
        relay.shutdown()


def main() -> None:
    if not (server := os.environ.get("BENCHMARK_DATABASE_URL")):
        return report("Several machines", "skipped: BENCHMARK_DATABASE_URL is not set")
    with new_database(server) as url:
        two_workers(url)
    for round_trip_ms, processes in product((0, 1), (1, 2)):
        with new_database(server) as url:
            ceiling(url, round_trip_ms, processes)


if __name__ == "__main__":
    main()
