"""All that is known of one run or job."""

from dataclasses import dataclass, replace

from spadework.agent.answer import Answer
from spadework.agent.run import WITHHELD
from spadework.journal.runs import RunRecord
from spadework.ledger.connection import Connection, literal
from spadework.ledger.costs import Spend, breakdown, select_calls, total
from spadework.ledger.history import JobRows, RunSummary, Step, job_rows, steps_of, summaries


@dataclass(frozen=True, slots=True)
class RunDetails:
    run: RunSummary
    total: Spend
    by: dict[str, list[Spend]]
    answer: Answer | None
    steps: list[Step]
    rows: JobRows | None
    withheld: bool
    """A private run shows its figures, and none of its content."""


def details_of(ledger: Connection, record: RunRecord) -> RunDetails:
    [run] = summaries(ledger, "run_id = ?", [record.run_id], 1)
    select_calls(ledger, f"{literal(run.run_id)} IN (run_id, job_id)")
    withheld = record.question == WITHHELD
    steps = [] if run.is_job else steps_of(ledger, run.run_id)
    if withheld:
        steps = [replace(step, actions=[replace(action, items=[]) for action in step.actions]) for step in steps]
    result = record.result if record.kind == "ask" and not withheld else None
    return RunDetails(
        run=run,
        total=total(ledger),
        by={name: breakdown(ledger, name) for name in ("model", "tool")},
        answer=Answer.model_validate_json(result) if result else None,
        steps=steps,
        rows=job_rows(ledger, run.run_id) if run.is_job else None,
        withheld=withheld,
    )
