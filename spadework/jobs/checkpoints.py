"""Finished rows, failed attempts, and the claims by which processes share a job."""

from collections.abc import Sequence
from typing import NamedTuple

from spadework.jobs.job import Job
from spadework.jobs.spec import Research
from spadework.journal import batches, journal, marks
from spadework.journal.owed import owed_if_it_fails
from spadework.journal.owners import this_process
from spadework.redaction import redact


class Checkpoint(NamedTuple):
    key: str
    value: str
    cost_nanos: int
    run_id: str
    researched_at: float
    job_id: str
    verified: int
    stop_reason: str
    stopped_by: float | None = None
    fetched_at: float | None = None

    def save(self) -> None:
        journal().execute(_SAVE, self)

    def is_recent(self, job: Job) -> bool:
        return self.job_id == job.job_id or self.researched_at >= job.oldest

    def serves(self, job: Job) -> bool:
        work = job.spec.work
        if not isinstance(work, Research):
            return self.is_recent(job) and (not work.pages or (self.fetched_at or 0) >= job.started_at)
        return self.is_recent(job) and (self.stopped_by is None or work.limits[self.stop_reason] <= self.stopped_by)


_COLUMNS = ", ".join(Checkpoint._fields)
_SAVE = (
    f"INSERT INTO checkpoints ({_COLUMNS}) VALUES ({marks(Checkpoint._fields)}) ON CONFLICT (key) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in Checkpoint._fields[1:])
)


class Attempt(NamedTuple):
    key: str
    attempt_id: str
    resumes: int
    cost_nanos: int
    run_id: str
    error: str | None
    """None when it was stopped, or is being redone."""

    def save(self, job: Job) -> None:
        journal().execute(
            "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (job_id, key, attempt_id) DO UPDATE "
            "SET resumes = excluded.resumes, cost_nanos = excluded.cost_nanos, error = excluded.error",
            [job.job_id, *self._replace(error=self.error and redact(self.error))],
        )


class Claim(NamedTuple):
    mine: list[str]
    taken: list[str]
    """Another process is at work on these."""
    done: int
    failed: int


def checkpoints_of(keys: Sequence[str], *, values: bool = True) -> dict[str, Checkpoint]:
    columns = _COLUMNS if values else _COLUMNS.replace("value", "''")
    found = journal().execute(f"SELECT {columns} FROM checkpoints WHERE key IN ({marks(keys)})", keys)
    return {row[0]: Checkpoint(*row) for row in found}


def attempts_of(job: Job, keys: Sequence[str]) -> dict[str, list[Attempt]]:
    """Each row's, oldest first."""
    found: dict[str, list[Attempt]] = {}
    sql = f"SELECT {', '.join(Attempt._fields)} FROM attempts WHERE job_id = ? AND key IN ({marks(keys)})"
    for row in journal().execute(f"{sql} ORDER BY resumes, error IS NOT NULL", [job.job_id, *keys]):
        found.setdefault(row[0], []).append(Attempt(*row))
    return found


def backlog(job: Job, keys: Sequence[str]) -> list[str]:
    """The rows to do: those never done, then the oldest, then those that have failed before."""
    ranks: dict[str, float] = {}
    for batch in batches(keys):
        saved, tried = checkpoints_of(batch, values=False), attempts_of(job, batch)
        for key in batch:
            if key in saved and saved[key].serves(job):
                continue
            last_done_at = (saved[key].fetched_at or saved[key].researched_at) if key in saved else 0
            ranks[key] = float("inf") if key in tried and tried[key][-1].error else last_done_at
    return sorted(ranks, key=ranks.__getitem__)


def claim(job: Job, keys: Sequence[str]) -> Claim:
    """Take the rows that nobody has finished or holds. One that fails waits for the job's next resume."""
    owner = this_process()
    with journal().transaction():
        done = {key for key, saved in checkpoints_of(keys, values=False).items() if saved.serves(job)}
        last = {key: attempts[-1] for key, attempts in attempts_of(job, keys).items() if key not in done}
        failed = {key for key, attempt in last.items() if attempt.error and attempt.resumes >= job.resumes}
        wanted = [key for key in keys if key not in done and key not in failed]
        won = take(wanted, owner) if wanted else set()
    return Claim(
        [key for key in wanted if key in won], [key for key in wanted if key not in won], len(done), len(failed)
    )


def take(keys: Sequence[str], owner: str) -> set[str]:
    sql = f"INSERT INTO claims VALUES {', '.join(['(?, ?)'] * len(keys))} ON CONFLICT DO NOTHING RETURNING key"
    return {key for (key,) in journal().execute(sql, [value for key in keys for value in (key, owner)])}


@owed_if_it_fails
def let_go(keys: Sequence[str]) -> None:
    journal().execute(f"DELETE FROM claims WHERE owner = ? AND key IN ({marks(keys)})", [this_process(), *keys])
