"""Runs and jobs: starting, resuming and finishing them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from uuid import uuid4

import orjson

from spadework.errors import InputError
from spadework.journal.database import journal, next_seq
from spadework.journal.owed import owed_if_it_fails
from spadework.journal.owners import this_process
from spadework.redaction import redact

RESUME_WITHIN_S = 24 * 3600


class RunStatus(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    INTERRUPTED = "interrupted"
    """Its process died or was stopped."""
    INCOMPLETE = "incomplete"
    """A job that ended by itself, with rows that failed or that its cap did not reach."""
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class RunRecord:
    run_id: str
    kind: str
    key: str
    job_id: str | None
    question: str
    effort: str | None
    model: str | None
    status: str
    stop_reason: str | None
    error: str | None
    tags: str
    request: str
    """JSON: all that is needed to resume it."""
    result: str | None
    resumes: int
    owner: str | None
    flow_run_id: str | None
    started_at: float
    finished_at: float | None

    @property
    def tag_list(self) -> list[str]:
        return list(orjson.loads(self.tags))


COLUMNS = ", ".join(field.name for field in fields(RunRecord))


def new_run_id() -> str:
    return uuid4().hex[:16]


def start_run(
    kind: str,
    key: str,
    *,
    question: str,
    request: str,
    effort: str | None = None,
    model: str | None = None,
    job_id: str | None = None,
    tags: Sequence[str] = (),
    run_id: str | None = None,
) -> RunRecord:
    """Take over the run with this id or, with no id, an unfinished recent one with this key. Else start a new one.

    Call `spending.recovery.recover` first, which frees the runs of dead processes.
    """
    owner = this_process()
    with journal().transaction() as database:
        earlier = get_run(run_id) if run_id else _resumable(key)
        if earlier and earlier.owner:
            raise InputError(f"Run {earlier.run_id} is still running in another process")
        run_id = earlier.run_id if earlier else run_id or new_run_id()
        if earlier:
            reset = {"status": RunStatus.RUNNING, "error": None, "finished_at": None, "result": None}
            all_tags = orjson.dumps(list(dict.fromkeys([*earlier.tag_list, *tags]))).decode()
            update_run(run_id, **reset, tags=all_tags, owner=owner, request=request, resumes=earlier.resumes + 1)
        else:
            values = [kind, key, job_id, question, effort, model, orjson.dumps(list(tags)).decode(), request, owner]
            database.execute(
                "INSERT INTO runs (run_id, kind, key, job_id, question, effort, model, tags, request, owner, status, "
                f"started_at, seq) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'running', ?, {next_seq('runs')})",
                [run_id, *values, time.time()],
            )
        return find_run(run_id)


def update_run(run_id: str, **columns: object) -> None:
    assignments = "".join(f"{column} = ?, " for column in columns)
    values = [str(value) if isinstance(value, StrEnum) else value for value in columns.values()]
    with journal().transaction() as database:
        database.execute(f"UPDATE runs SET {assignments}seq = {next_seq('runs')} WHERE run_id = ?", [*values, run_id])


@owed_if_it_fails
def finish_run(run_id: str, status: RunStatus, *, error: str | None = None, **columns: object) -> None:
    update_run(run_id, status=status, error=error and redact(error), owner=None, finished_at=time.time(), **columns)


def get_run(run_id: str) -> RunRecord | None:
    return next(iter(select_runs("run_id = ?", [run_id])), None)


def find_run(prefix: str) -> RunRecord:
    """The run that a user means by an id or the start of one."""
    matches = select_runs("run_id >= ? AND run_id < ? ORDER BY run_id LIMIT 2", [prefix, prefix + "z"])
    if not matches or not prefix:
        raise InputError(f"No run has the id {prefix!r}; `spadework runs` lists them")
    if len(matches) > 1 and matches[0].run_id != prefix:
        raise InputError(f"Several runs have an id that starts with {prefix!r}; give more of it")
    return matches[0]


def select_runs(condition: str, parameters: Sequence[object] = ()) -> list[RunRecord]:
    return [RunRecord(*row) for row in journal().execute(f"SELECT {COLUMNS} FROM runs WHERE {condition}", parameters)]


def _resumable(key: str) -> RunRecord | None:
    matches = select_runs(
        "key = ? AND status IN ('interrupted', 'failed') AND started_at > ? ORDER BY started_at DESC LIMIT 1",
        [key, time.time() - RESUME_WITHIN_S],
    )
    return next(iter(matches), None)
