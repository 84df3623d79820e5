"""A past run or job in the terminal."""

from dataclasses import asdict

from spadework.cli.answers import print_answer
from spadework.cli.ledger import describe_spend, for_json, one_line, print_breakdown, spend_fields
from spadework.cli.terminal import show, show_json, show_table
from spadework.ledger.details import RunDetails
from spadework.ledger.history import JobRows, Step
from spadework.reports.formats import duration, moment
from spadework.spending.money import format_usd

HEADING_CHARS = 500
ACTION_CHARS = 120


def print_details(details: RunDetails, *, as_json: bool) -> None:
    run = details.run
    if as_json:
        answer = details.answer.model_dump(mode="json") if details.answer else {"answer": None, "citations": []}
        parts = {"steps": [asdict(step) for step in details.steps], "rows": details.rows and asdict(details.rows)}
        return show_json(for_json(asdict(run) | spend_fields(details.total) | answer | parts))
    show(one_line(run.question, HEADING_CHARS), "bold")
    when = f"Started {moment(run.started_at)}" + (f", took {duration(run.seconds)}" if run.finished_at else "")
    show(f"{run.kind} {run.run_id}: {run.status}, {describe_spend(details.total)}. {when}")
    if run.error:
        show(run.error, "red")
    if run.status in ("interrupted", "incomplete", "failed") and run.kind in ("ask", "bulk", "screen"):
        show(f"`spadework resume {run.job_id or run.run_id}` continues it.", "yellow")
    if details.answer:
        show()
        print_answer(details.answer, as_json=False)
    if details.rows:
        _print_rows(details.rows)
    if details.steps:
        _print_steps(details.steps)
    elif details.total.calls:
        print_breakdown("model", details.by["model"])


def _print_rows(rows: JobRows) -> None:
    if counts := ", ".join(f"{count:,} {status}" for status, count in rows.by_status.items()):
        show(f"\nRows: {counts}; {rows.reused:,} reused")
    for error, count in rows.errors:
        show(f"{count:>7,} × {one_line(error, HEADING_CHARS)}", "yellow")


def _print_steps(steps: list[Step]) -> None:
    rows = (
        (
            step.agent,
            step.step,
            None if step.context_tokens is None else f"{step.context_tokens:,}",
            format_usd(step.cost_usd),
            "\n".join(
                one_line(f"{action.name}{':' * action.problem} {' | '.join(action.items)}", ACTION_CHARS)
                for action in step.actions
            ),
        )
        for step in steps
    )
    show()
    show_table(["agent", "step", "context", "cost", "did"], rows, right=["step", "context", "cost"])
