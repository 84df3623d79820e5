"""How a job's rows run in Prefect: a flow for each question, or a task for each chunk of texts."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import count
from typing import Any, cast

from spadework.agent.answer import Answer
from spadework.jobs.checkpoints import checkpoints_of
from spadework.jobs.nulls import TRIAL_ROWS, NullGuard
from spadework.jobs.researching import Researcher
from spadework.jobs.screening import CHUNK_ROWS, RowScreener
from spadework.jobs.shift import Shift
from spadework.jobs.spec import JobSpec, Research, Screening
from spadework.models.catalog import model_named
from spadework.orchestration.runtime import in_thread
from spadework.tasks.jobs import screen_chunk

MOST_SUBFLOWS = 100
"""Later rows are flow runs of their own, with the job's tag, so that the job's page stays quick to open."""


def do_rows(shift: Shift, all_keys: Sequence[str]) -> None:
    work = shift.job.spec.work
    with _rate_of(shift.job.spec):
        if isinstance(work, Research):
            _research(shift, work)
        else:
            _screen(shift, work, all_keys)


def _research(shift: Shift, work: Research) -> None:
    from spadework.flows.requests import begin, carry_out

    job, numbers = shift.job, count(1)

    def ask(question: str, run_id: str) -> Answer:
        record = begin(question, work.plan, tags=job.spec.tags, run_id=run_id, job_id=job.job_id)
        return carry_out(record, shift.control, outer_scopes=job.scopes)

    def start(keys: list[str]) -> Future[None]:
        if next(numbers) <= MOST_SUBFLOWS:
            return in_thread(researcher.do, *keys)
        return shift.outside.run(in_thread, _tagged, f"job {job.job_id}", researcher, *keys)

    researcher = Researcher(shift, work, ask)
    shift.work_through(start, 1)


def _tagged(tag: str, researcher: Researcher, key: str) -> None:
    from prefect import tags

    with tags(tag):
        researcher.do(key)


def _screen(shift: Shift, work: Screening, all_keys: Sequence[str]) -> None:
    earlier = checkpoints_of(all_keys[: 25 * TRIAL_ROWS]).values() if all_keys else ()
    guard = NullGuard((saved for saved in earlier if saved.serves(shift.job)), active=not work.allow_nulls)
    screener, numbers = RowScreener(shift, work, guard), count(1)

    def start(keys: list[str]) -> Future[Any]:
        future = screen_chunk.submit(f"chunk {next(numbers)}: {len(keys)} rows", screener.start(keys))
        return cast(Future[Any], cast(Any, future).wrapped_future)

    shift.work_through(start, CHUNK_ROWS)


@contextmanager
def _rate_of(spec: JobSpec) -> Iterator[None]:
    gate = model_named(spec.work.model).gate
    before, gate.rate = gate.rate, spec.rate or gate.rate
    try:
        yield
    finally:
        if spec.rate:
            gate.rate = before
