"""Filling the journal through the engine's own functions, and an analyst who holds the ledger."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import duckdb

from spadework.cli import run as run_command
from spadework.journal.runs import RunStatus, finish_run, new_run_id, start_run
from spadework.spending.budget import Account, CallStatus, Reservation, Usage, settle

ANALYST = """
import duckdb, sys
ledger = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print(flush=True)
for line in sys.stdin:
    print(ledger.execute(line).fetchall(), flush=True)
"""


def add_run(question="Q?", *, kind="ask", status=RunStatus.COMPLETED, job=False, job_id=None, tags=(), **columns):
    run_id = new_run_id()
    start_run(kind, run_id, question=question, request="{}", run_id=run_id, job_id=run_id if job else job_id, tags=tags)
    if status is not RunStatus.RUNNING:
        finish_run(run_id, status, **columns)
    return run_id


def add_call(run_id, nanos=1000, *, model="local/m", status=CallStatus.OK, usage=None, days_ago=0, **labels):
    reservation = Reservation("", Account(run_id, (), **labels), "model", model, nanos, time.time() - days_ago * 86400)
    settle(reservation, status, usage=usage or Usage(100, 25, 0, 10), cost_nanos=nanos * (status is CallStatus.OK))


def in_file(path, query):
    with duckdb.connect(path) as ledger:
        return ledger.execute(query).fetchall()


@contextmanager
def analyst(path, *, read_only):
    command = [sys.executable, "-c", ANALYST, path, str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(query):
            print(query, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        process.stdout.readline()
        yield run


def printed(capsys, *arguments, status=0):
    """What a command prints, run in this process: its results or, if it fails with none, its error."""
    from spadework.cli.terminal import console

    console.cache_clear()
    capsys.readouterr()
    assert run_command(list(map(str, arguments))) == status, capsys.readouterr().err
    output = capsys.readouterr()
    return output.out or output.err


def lines(capsys, *arguments, status=0):
    return [json.loads(line) for line in printed(capsys, *arguments, "--json", status=status).splitlines()]
