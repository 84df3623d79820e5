"""A job's own record: starting, joining, resuming and closing it."""

import time
from dataclasses import dataclass, field
from enum import StrEnum

from spadework.errors import InputError
from spadework.jobs.spec import JobSpec, Research
from spadework.journal import journal
from spadework.journal.owed import owed_if_it_fails
from spadework.journal.owners import this_process
from spadework.journal.runs import (
    RESUME_WITHIN_S,
    RunRecord,
    RunStatus,
    find_run,
    finish_run,
    new_run_id,
    select_runs,
    start_run,
)
from spadework.keys import digest
from spadework.spending.budget import set_cap
from spadework.spending.money import to_nanos


class JobStop(StrEnum):
    FINISHED = "finished"
    """Every row was tried."""
    MAX_COST = "max_cost"
    MOSTLY_NULL = "mostly_null"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    """By a fault that every row would meet, such as a bad key."""


@dataclass(frozen=True, slots=True)
class Job:
    job_id: str
    spec: JobSpec
    started_at: float
    oldest: float
    """Other jobs' rows from before this time are stale."""
    resumes: int = 0
    owned: bool = False
    """False in a process that joined one which was already at work."""
    last_flow_run_id: str | None = None
    opened_at: float = field(default_factory=time.time)

    @classmethod
    def of(cls, record: RunRecord, spec: JobSpec, *, owned: bool) -> "Job":
        oldest = _oldest(spec, record.started_at)
        return cls(record.run_id, spec, record.started_at, oldest, record.resumes, owned, record.flow_run_id)

    @property
    def scopes(self) -> tuple[str, ...]:
        return (*self.spec.outer_scopes, self.job_id)

    def mark_active(self) -> None:
        journal().execute(
            "INSERT INTO jobs VALUES (?, ?) ON CONFLICT (job_id) DO UPDATE SET active_at = excluded.active_at",
            [self.job_id, time.time()],
        )

    def cost_nanos(self) -> int:
        """Of every attempt, as the ledger has it."""
        sql = "SELECT SUM(cost_nanos) FROM calls WHERE run_id IN (SELECT run_id FROM runs WHERE job_id = ?)"
        return int(journal().value(sql, [self.job_id]) or 0)

    @owed_if_it_fails
    def close(self, status: RunStatus, stop: JobStop, **columns: object) -> None:
        """A process that joined leaves this to the job's owner, unless that is gone."""
        with journal().transaction():
            record = find_run(self.job_id)
            if self.owned or not (record.owner or record.status == RunStatus.COMPLETED):
                finish_run(self.job_id, status, stop_reason=stop, **columns)  # type: ignore[arg-type]


def open_job(spec: JobSpec, fingerprint: str, job_id: str | None = None) -> Job:
    """The job with this id, else the unfinished one with the same configuration and rows, else a new one."""
    key = _key(spec, fingerprint)
    this_process()
    with journal().transaction():
        earlier = find_run(job_id) if job_id else _unfinished(spec, key)
        if earlier and earlier.key != key:
            raise InputError(
                f"The input has changed since job {job_id} began. Repeat its command to reuse what is done"
            )
        if earlier and earlier.owner:
            job = Job.of(earlier, spec, owned=False)
        else:
            job = Job.of(_start(spec, key, earlier.run_id if earlier else new_run_id()), spec, owned=True)
        set_cap(job.job_id, to_nanos(spec.max_cost))
        job.mark_active()
    return job


def preview_job(spec: JobSpec, fingerprint: str) -> Job:
    """The job as `open_job` would give it, with nothing recorded."""
    if earlier := _unfinished(spec, _key(spec, fingerprint)):
        return Job.of(earlier, spec, owned=False)
    return Job("", spec, now := time.time(), _oldest(spec, now))


def stored_spec(record: RunRecord) -> JobSpec:
    if record.job_id != record.run_id:
        raise InputError(f"Run {record.run_id} is not a job")
    if not record.request:
        raise InputError(f"Job {record.run_id} has been pruned; repeat its command")
    return JobSpec.model_validate_json(record.request)


def _start(spec: JobSpec, key: str, job_id: str) -> RunRecord:
    return start_run(
        spec.kind,
        key,
        question=spec.title,
        request=spec.model_dump_json(),
        effort=spec.work.plan.effort if isinstance(spec.work, Research) else None,
        model=spec.work.model,
        job_id=job_id,
        tags=spec.tags,
        run_id=job_id,
    )


def _key(spec: JobSpec, fingerprint: str) -> str:
    return digest(spec.kind, spec.work.key, fingerprint, spec.fresh, spec.max_age_s, spec.since)


def _unfinished(spec: JobSpec, key: str) -> RunRecord | None:
    # A tick's retry is the same job at any age. Otherwise the day counts from its last work, as a job can take days.
    active_since = 0 if spec.since is not None else time.time() - RESUME_WITHIN_S
    found = select_runs(
        "key = ? AND run_id IN (SELECT job_id FROM jobs WHERE active_at > ?) ORDER BY started_at DESC LIMIT 1",
        [key, active_since],
    )
    if not found or found[0].status in (RunStatus.COMPLETED, RunStatus.CANCELLED):
        return None
    # Or else one row that always fails would keep the others from ever being fetched or researched again.
    tried_all = found[0].stop_reason == JobStop.FINISHED and not found[0].owner
    refreshes = spec.since is None and (spec.fresh or spec.max_age_s is not None or spec.reads_pages)
    return None if refreshes and tried_all else found[0]


def _oldest(spec: JobSpec, started_at: float) -> float:
    by_age = 0 if spec.max_age_s is None else started_at - spec.max_age_s
    by_tick = spec.since if isinstance(spec.work, Research) else None  # The same text screens the same at any time.
    return max(started_at if spec.fresh else 0, by_age, by_tick or 0)
