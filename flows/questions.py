"""Researching a list of questions as one job, for callers that want each `Answer` instead of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spadework.agent.answer import Answer
from spadework.agent.control import Control
from spadework.agent.plan import Plan
from spadework.flows.jobs import Hooks, run_job
from spadework.jobs.job import JobStop
from spadework.jobs.outcomes import Outcome, RowStatus
from spadework.jobs.rows import Rows
from spadework.jobs.shift import JobProgress
from spadework.jobs.spec import RESEARCH_CONCURRENCY, JobSpec, Research
from spadework.jobs.wording import add_question


@dataclass(frozen=True, slots=True)
class ResearchedRow:
    status: RowStatus
    run_id: str | None
    cost_nanos: int
    """What this job paid for the row. `answer.usage` has what it cost whoever paid."""
    reused: bool
    error: str | None
    answer: Answer | None


@dataclass(frozen=True, slots=True)
class Researched:
    job_id: str
    rows: list[ResearchedRow]
    stop: JobStop
    note: str | None
    cost_nanos: int


def research_questions(
    questions: Sequence[str | tuple[str, int]],
    plan: Plan,
    control: Control,
    *,
    kind: str,
    title: str,
    max_cost: float | None = None,
    outer_scopes: tuple[str, ...] = (),
    concurrency: int | None = None,
    fresh: bool = False,
    since: float | None = None,
    tags: Sequence[str] = (),
    on_progress: Callable[[JobProgress], None] | None = None,
) -> Researched:
    """One row for each question, in order. A question may come with a sample number, to be researched again."""
    spec = JobSpec.checked(
        kind=kind,
        title=title,
        work=Research(plan=plan),
        max_cost=max_cost,
        outer_scopes=outer_scopes,
        concurrency=RESEARCH_CONCURRENCY if concurrency is None else concurrency,
        fresh=fresh,
        since=since,
        tags=tuple(tags),
    )
    rows = Rows()
    for question in questions:
        add_question(rows, spec, *((question, 0) if isinstance(question, str) else question))
    report = run_job(spec, rows, control, Hooks(on_progress))
    return Researched(report.job.job_id, list(map(_row, report.outcomes)), report.stop, report.note, report.cost_nanos)


def _row(outcome: Outcome) -> ResearchedRow:
    answer = Answer.model_validate_json(outcome.value) if outcome.value else None
    status = RowStatus(outcome.status)
    return ResearchedRow(status, outcome.run_id, outcome.cost_nanos, bool(outcome.reused), outcome.error, answer)
