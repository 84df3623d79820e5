"""Bulk research and screening."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from spadework.agent.control import Control
from spadework.agent.options import checked_question
from spadework.agent.planning import make_plan, screening_model
from spadework.ages import parse_age
from spadework.api.entry import async_form, entered
from spadework.api.options import BatchOptions, ResearchOptions, check_known, checked_tags, part, to_options
from spadework.errors import InputError
from spadework.evidence.schema import load_schema
from spadework.jobs.estimate import estimate
from spadework.jobs.nulls import came_back_null
from spadework.jobs.outcomes import RowStatus
from spadework.jobs.output import Output
from spadework.jobs.result import JobResult
from spadework.jobs.spec import RESEARCH_CONCURRENCY, SCREENING_CONCURRENCY, JobSpec, Research
from spadework.jobs.wording import read_input, rows_of
from spadework.orchestration.runtime import start_early
from spadework.settings import user_path
from spadework.spending.money import to_usd
from spadework.tables import Table, check_output
from spadework.tables.names import listed

if TYPE_CHECKING:
    from spadework.flows.jobs import Report

ARTIFACT_ROWS = 100


class JobOptions(BatchOptions, total=False):
    out: str | Path | None
    encoding: str | None
    max_cost_per_row: float | None
    requests_per_minute: float | None
    tokens_per_minute: float | None
    limit: int | None
    dry_run: bool
    fresh: bool
    max_age: str | timedelta | None
    since: float | None
    """A schedule's tick, as a Unix time: research from before it is stale, and a retry of it resumes."""
    shards: int
    """Also start this many runs of the `shard` deployment on the job."""
    tags: Sequence[str]


class BulkOptions(JobOptions, ResearchOptions, total=False):
    pass


def bulk(
    rows: Any, *, template: str | None = None, question_column: str | None = None, **options: Unpack[BulkOptions]
) -> JobResult:
    """Research each row of a file, a list or a data frame. Rows that are done already are never paid for again."""
    with entered() as control:
        check_known(options, BulkOptions)
        if template is not None and question_column:
            raise InputError("Give either a template or a question column, not both")
        research = to_options(part(options, ResearchOptions), max_cost=options.get("max_cost_per_row"))
        work = Research(plan=make_plan(research, dry_run=bool(options.get("dry_run"))))
        layout = {"template": template and checked_question(template, "template"), "column": question_column}
        return _start("bulk", template or "questions", work, rows, layout, options, control)


def screen(
    rows: Any,
    *,
    instruction: str,
    schema: str | Path | Mapping[str, Any] | type,
    text_column: str | None = None,
    url_column: str | None = None,
    model: str | None = None,
    allow_nulls: bool = False,
    **options: Unpack[JobOptions],
) -> JobResult:
    """Fill a schema from each row, one of its columns, or the page at its URL, with a checked quote for each field."""
    with entered() as control:
        check_known(options, JobOptions)
        if text_column and url_column:
            raise InputError("Give either a text column or a URL column, not both")
        work = {
            "type": "screening",
            "instruction": checked_question(instruction, "instruction"),
            "output_schema": load_schema(schema),
            "model": screening_model(model, dry_run=bool(options.get("dry_run"))),
            "pages": bool(url_column),
            "max_cost_per_row": options.get("max_cost_per_row"),
            "allow_nulls": allow_nulls,
        }
        return _start("screen", instruction, work, rows, {"column": text_column or url_column}, options, control)


def carry_on(
    spec: JobSpec, source: Any, control: Control, options: Mapping[str, Any], job_id: str | None = None
) -> JobResult:
    """Read and check the whole input, then estimate the job or run it."""
    table = read_input(source, spec.layout, questions=isinstance(spec.work, Research))
    if spec.layout.out:
        check_output(Path(spec.layout.out), table)
    if not (isinstance(spec.work, Research) or spec.layout.column):
        control.notify(f"Reading whole rows, under the header {listed(table.columns)}")
    if not options.get("dry_run"):
        start_early(control.notify)
    rows = rows_of(table, spec)
    if not rows.keys:
        raise InputError(f"{table.path or 'The input'} has no rows")
    if options.get("dry_run"):
        return JobResult(total=len(rows.keys), estimate=estimate(spec, rows))
    from spadework.flows.jobs import Hooks, run_job
    from spadework.flows.shards import launcher

    launch = launcher(shards, control) if (shards := options.get("shards")) else None
    hooks = Hooks(options.get("on_progress"), launch, lambda report: _deliver(table, report, control))
    return _result(table, run_job(spec, rows, control, hooks, job_id))


def _start(
    kind: str,
    title: str,
    work: object,
    source: Any,
    layout: dict[str, Any],
    options: Mapping[str, Any],
    control: Control,
) -> JobResult:
    path = _absolute(source) if isinstance(source, str | Path) else None
    layout |= {"source": path, "out": _absolute(options.get("out"))}
    rate = {
        name: value for name in ("requests_per_minute", "tokens_per_minute") if (value := options.get(name)) is not None
    }
    usual = RESEARCH_CONCURRENCY if kind == "bulk" else SCREENING_CONCURRENCY
    spec = JobSpec.checked(
        kind=kind,
        title=f"{Path(path).name}: {title}"[:300] if path else title[:300],
        work=work,
        layout=layout | {name: options.get(name) for name in ("encoding", "limit")},
        concurrency=usual if options.get("concurrency") is None else options["concurrency"],
        rate=rate or None,
        max_age_s=None if options.get("max_age") is None else parse_age(options["max_age"]).total_seconds(),
        tags=checked_tags(options.get("tags") or ()),
        **{name: options.get(name) for name in ("max_cost", "fresh", "since")},
    )
    return carry_on(spec, user_path(source) if path else source, control, options)


def _absolute(path: str | Path | None) -> str | None:
    return str(user_path(path).absolute()) if path else None


def _deliver(table: Table, report: "Report", control: Control) -> None:
    from spadework.orchestration.artifacts import publish_table

    spec, counts = report.job.spec, report.outcomes.counts
    output = Output(table, spec, report.outcomes)
    done = counts[RowStatus.OK] + counts[RowStatus.UNVERIFIED]
    if spec.layout.out and (done or not Path(spec.layout.out).exists()):
        output.write(Path(spec.layout.out))
        if report.stop in ("failed", "interrupted"):
            control.notify(f"Wrote {spec.layout.out} with {done:,} of {counts.total():,} rows done")
    elif spec.layout.out:
        control.notify(f"No row is done, so {spec.layout.out} is left as it was")
    publish_table(
        "table", [dict(zip(output.columns, row, strict=True)) for row in islice(output.rows(), ARTIFACT_ROWS)]
    )


def _result(table: Table, report: "Report") -> JobResult:
    outcomes, counts = report.outcomes, report.outcomes.counts
    result = JobResult(
        job_id=report.job.job_id,
        stop_reason=report.stop,
        total=counts.total(),
        ok=counts[RowStatus.OK],
        unverified=counts[RowStatus.UNVERIFIED],
        errors=counts[RowStatus.ERROR],
        pending=counts[RowStatus.PENDING],
        reused=outcomes.reused,
        oldest_reused_at=datetime.fromtimestamp(outcomes.oldest_reused_at, UTC) if outcomes.oldest_reused_at else None,
        cost_usd=to_usd(report.cost_nanos),
        saved_usd=to_usd(outcomes.saved_nanos),
        out=report.job.spec.layout.out,
        notes=[note for note in (report.note, outcomes.first_error and f"First error: {outcomes.first_error}") if note],
    )
    work = report.job.spec.work
    if not (isinstance(work, Research) or work.allow_nulls or report.note):
        result.notes += came_back_null(outcome.value for outcome in outcomes)
    result._output = Output(table, report.job.spec, outcomes)
    return result


bulk_async = async_form(bulk)
screen_async = async_form(screen)
