"""One job, one flow. Other processes can take shards of it, each in a flow of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from prefect import flow

from spadework.agent.control import Control
from spadework.errors import InputError
from spadework.flows.agent import NAME_CHARS, Live, task_runner
from spadework.flows.rows import do_rows
from spadework.jobs.checkpoints import backlog
from spadework.jobs.job import Job, JobStop, open_job, stored_spec
from spadework.jobs.outcomes import Outcomes, record_outcomes
from spadework.jobs.rows import Rows, SharedRows
from spadework.jobs.shift import JobProgress, Shift
from spadework.jobs.spec import JobSpec
from spadework.journal import journal
from spadework.journal.runs import RunStatus, find_run, update_run
from spadework.ledger import keep_folding
from spadework.orchestration.artifacts import Progress
from spadework.orchestration.runtime import flow_run_id, log, mark_crashed, run_flow
from spadework.spending.money import format_usd, to_usd


@dataclass(frozen=True, slots=True)
class Report:
    job: Job
    outcomes: Outcomes
    stop: JobStop
    note: str | None
    cost_nanos: int


@dataclass(frozen=True, slots=True)
class Hooks:
    """Each is called inside the job's flow."""

    on_progress: Callable[[JobProgress], None] | None = None
    launch: Callable[[str], object] | None = None
    """Takes the job's id, and has other processes `work_on` it. When it returns, this process does what is left."""
    deliver: Callable[[Report], None] | None = None
    """Called however the job ends, before any error is raised."""


def run_job(spec: JobSpec, rows: Rows, control: Control, hooks: Hooks, job_id: str | None = None) -> Report:
    """Do the rows that have no checkpoint. A fault that ends the job is raised once what is done has been delivered."""
    job = open_job(spec, rows.fingerprint(), job_id)
    try:
        shift = Shift(job, rows, backlog(job, rows.distinct()), len(rows.keys), control)
        _announce(job, f"{len(shift.keys):,} of {len(rows.keys):,} rows", control)
        if journal().shared or hooks.launch:
            SharedRows(job.job_id).store(rows, shift.keys)
        report: Report = _run(job_flow, shift, spec.title, {"rows": len(rows.keys), "table": rows, "hooks": hooks})
    except BaseException as error:
        is_fault = isinstance(error, Exception) and not control.reason
        status, stop = (RunStatus.FAILED, JobStop.FAILED) if is_fault else (RunStatus.INTERRUPTED, JobStop.INTERRUPTED)
        job.close(status, stop, error=str(error) or None)
        raise
    job.close(RunStatus.INCOMPLETE if report.outcomes.rows_left else RunStatus.COMPLETED, report.stop)
    if not report.outcomes.rows_left:
        SharedRows(job.job_id).discard()
    return report


def work_on(job_id: str, shard: int, shards: int, control: Control) -> JobStop:
    """Start on one slice of a job's rows, then take over whatever is unclaimed or abandoned."""
    if not 0 <= shard < shards:
        raise InputError(f"A shard's number runs from 0 to one less than the count of shards, not {shard} of {shards}")
    record = find_run(job_id)
    job, rows = Job.of(record, stored_spec(record), owned=False), SharedRows(record.run_id)
    keys = rows.keys()
    own = keys[shard::shards]  # Interleaved, so that the job's order holds across its shards.
    others = [key for at, key in enumerate(keys) if at % shards != shard]
    shift = Shift(job, rows, own + others[::-1], len(keys), control)

    def follow_owner(_: JobProgress) -> None:
        if find_run(job_id).finished_at:  # It was stopped on purpose. If it was killed, its shards carry on.
            shift.stop_starting(JobStop.INTERRUPTED)

    shift.listeners.append(follow_owner)
    _run(shard_flow, shift, f"shard {shard + 1} of {shards}: {job.spec.title}", {})
    return shift.stop or JobStop.FINISHED


@flow(name="job", task_runner=task_runner(), validate_parameters=False)
def job_flow(
    job_id: str,
    model: str,
    max_cost_usd: float,
    concurrency: int,
    rows: int,
    shift: Live[Shift],
    table: Live[Rows],
    hooks: Live[Hooks],
) -> Report:
    job = shift.job
    if job.owned:
        update_run(job_id, flow_run_id=flow_run_id())
    shift.listeners += [hooks.on_progress] if hooks.on_progress else []
    if hooks.launch and shift.keys:
        try:
            hooks.launch(job_id)
        except BaseException as error:
            shift.fail(error)
    _work(shift, table.keys)
    report = Report(job, record_outcomes(job, table), shift.stop or JobStop.FINISHED, shift.note, job.cost_nanos())
    update_run(job_id, saved_nanos=report.outcomes.saved_nanos)
    log(", ".join(f"{count:,} {status}" for status, count in report.outcomes.counts.items()) or "No rows")
    if hooks.deliver:
        hooks.deliver(report)
    if shift.error:
        raise shift.error
    return report


@flow(name="shard", task_runner=task_runner(), validate_parameters=False)
def shard_flow(job_id: str, model: str, max_cost_usd: float, concurrency: int, shift: Live[Shift]) -> None:
    _work(shift, shift.keys)
    if shift.error:
        raise shift.error


def _work(shift: Shift, all_keys: Sequence[str]) -> None:
    bar, over = Progress("progress"), False

    def show(now: JobProgress) -> None:
        text = f"{now.done:,} of {now.total:,} rows, {now.failed:,} failed, {format_usd(now.spent_usd)}"
        bar.update(now.done, now.total, text, final=over)

    shift.listeners.append(show)
    do_rows(shift, all_keys)
    over = True
    shift.report()


def _run(which: Any, shift: Shift, name: str, more: dict[str, object]) -> Any:
    job, spec = shift.job, shift.job.spec
    shown = {"job_id": job.job_id, "model": spec.work.model, "max_cost_usd": spec.max_cost}
    parameters = shown | {"concurrency": spec.concurrency, "shift": shift} | more
    tags = [spec.kind, f"job {job.job_id}", *spec.tags]
    with keep_folding():
        return run_flow(
            which, parameters, name=" ".join(name.split())[:NAME_CHARS], tags=tags, notify=shift.control.notify
        )


def _announce(job: Job, left: str, control: Control) -> None:
    if not job.owned:
        control.notify(f"Joining job {job.job_id}, which another process is running")
    elif job.resumes:
        spent = format_usd(to_usd(job.cost_nanos()))
        control.notify(f"Resuming job {job.job_id}, with {left} to do. Its cap counts the {spent} spent so far")
        if job.last_flow_run_id:
            mark_crashed(job.last_flow_run_id)
