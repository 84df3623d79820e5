"""How each row of a job stands, in input order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from spadework.jobs.checkpoints import Attempt, Checkpoint, attempts_of, checkpoints_of
from spadework.jobs.job import Job
from spadework.jobs.rows import Rows
from spadework.journal import batches, journal, next_seq
from spadework.tables.spool import Spool


class RowStatus(StrEnum):
    OK = "ok"
    UNVERIFIED = "unverified"
    ERROR = "error"
    PENDING = "pending"


class Outcome(NamedTuple):
    status: str
    stop_reason: str | None = None
    error: str | None = None
    reused: int = 0
    cost_nanos: int = 0
    """What this job paid for the row: nothing for a reused row or a duplicate."""
    run_id: str | None = None
    researched_at: float | None = None
    value: str | None = None


_ITEM_COLUMNS = ("seq", *Outcome._fields[:-1])
_SAVE_ITEM = (
    f"INSERT INTO items (job_id, row_number, {', '.join(_ITEM_COLUMNS)}) VALUES (?, ?{', ?' * len(_ITEM_COLUMNS)}) "
    f"ON CONFLICT (job_id, row_number) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _ITEM_COLUMNS)}"
)


@dataclass
class Outcomes:
    """A snapshot, which later jobs on the same rows do not change."""

    counts: Counter[str] = field(default_factory=Counter)
    unusable: int = 0
    reused: int = 0
    saved_nanos: int = 0
    oldest_reused_at: float | None = None
    first_error: str | None = None
    _spool: Spool = field(default_factory=Spool)

    def __iter__(self) -> Iterator[Outcome]:
        return map(Outcome._make, self._spool)

    @property
    def rows_left(self) -> int:
        """Those that a rerun would try."""
        return self.counts[RowStatus.PENDING] + self.counts[RowStatus.ERROR] - self.unusable

    def add(self, outcome: Outcome, saved: Checkpoint | None, job: Job) -> None:
        self._spool.add(tuple(outcome))
        self.counts[outcome.status] += 1
        self.first_error = self.first_error or outcome.error
        if saved and outcome.reused:
            self.reused += 1
            self.oldest_reused_at = min(self.oldest_reused_at or saved.researched_at, saved.researched_at)
        if saved and (outcome.reused or (job.resumes and saved.researched_at < job.opened_at)):
            self.saved_nanos += saved.cost_nanos


def record_outcomes(job: Job, rows: Rows) -> Outcomes:
    """Read every row's state, and store it in `items`."""
    outcomes = Outcomes(unusable=sum(key in rows.unusable for key in rows.keys))
    seen: set[str] = set()
    row_number = 1
    for keys in batches(rows.keys):
        known = checkpoints_of(keys)
        saved = {key: found for key, found in known.items() if found.serves(job)}
        tried, batch = attempts_of(job, keys), []
        for key in keys:
            if key in rows.unusable:
                outcome = Outcome(RowStatus.ERROR.value, error=rows.unusable[key])
            else:
                outcome = _outcome(job, saved.get(key), tried.get(key, ()))
            if job.spec.is_tick and key not in saved and (last := known.get(key)):
                outcome = outcome._replace(
                    run_id=outcome.run_id or last.run_id, researched_at=last.researched_at, value=last.value
                )
            if key in seen:
                outcome = outcome._replace(cost_nanos=0, reused=int(key in saved))
            seen.add(key)
            batch.append(outcome)
            outcomes.add(outcome, saved.get(key), job)
        _save_items(job, row_number, batch)
        row_number += len(keys)
    return outcomes


def _outcome(job: Job, saved: Checkpoint | None, attempts: Sequence[Attempt]) -> Outcome:
    cost_nanos = sum(tried.cost_nanos for tried in attempts if not (saved and saved.run_id == tried.attempt_id))
    if saved:
        is_own = saved.job_id == job.job_id
        status = RowStatus.OK if saved.verified else RowStatus.UNVERIFIED
        cost_nanos += saved.cost_nanos if is_own else 0
        found = (saved.run_id, saved.researched_at, saved.value)
        return Outcome(status.value, saved.stop_reason, None, int(not is_own), cost_nanos, *found)
    if not attempts:
        return Outcome(RowStatus.PENDING.value)
    status = RowStatus.ERROR if attempts[-1].error else RowStatus.PENDING
    return Outcome(status.value, error=attempts[-1].error, cost_nanos=cost_nanos, run_id=attempts[-1].run_id)


def _save_items(job: Job, first_row: int, batch: Sequence[Outcome]) -> None:
    with journal().transaction() as database:
        seq = database.value(f"SELECT {next_seq('items')}")
        items = [(job.job_id, first_row + at, seq + at, *outcome[:-1]) for at, outcome in enumerate(batch)]
        database.execute_many(_SAVE_ITEM, items)
