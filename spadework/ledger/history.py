"""Past runs: the list of them, and one run step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

import orjson

from spadework.journal.events import EventType
from spadework.ledger.connection import Connection
from spadework.ledger.costs import has_tags

MOST_JOB_ERRORS = 5


@dataclass(frozen=True, slots=True)
class RunSummary:
    run_id: str
    kind: str
    job_id: str | None
    status: str
    stop_reason: str | None
    error: str | None
    question: str
    effort: str | None
    model: str | None
    tags: list[str]
    resumes: int
    saved_usd: Decimal
    started_at: datetime
    finished_at: datetime | None
    cost_usd: Decimal
    """For a job, its rows' too."""

    @property
    def is_job(self) -> bool:
        return self.job_id == self.run_id

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at else None


@dataclass(slots=True)
class Action:
    name: str
    items: list[str] = field(default_factory=list)
    problem: bool = False


@dataclass(slots=True)
class Step:
    """One model turn of one agent, with the tool calls that it asked for."""

    agent: str
    step: int
    context_tokens: int | None = None
    output_tokens: int = 0
    cost_usd: Decimal = Decimal(0)
    actions: list[Action] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class JobRows:
    by_status: dict[str, int]
    reused: int
    errors: list[tuple[str, int]]
    """The commonest, with how many rows each befell."""


def summaries(ledger: Connection, condition: str, parameters: Sequence[object], limit: int) -> list[RunSummary]:
    """Newest first."""
    columns = ", ".join(f"chosen.{name}" for name in RunSummary.__slots__ if name != "cost_usd")
    rows = ledger.execute(
        f"""WITH chosen AS (FROM runs WHERE {condition} ORDER BY started_at DESC LIMIT {limit})
        SELECT {columns}, coalesce(job.cost_usd, chosen.cost_usd) FROM chosen LEFT JOIN (
            SELECT job_id, sum(cost_usd) AS cost_usd FROM calls WHERE job_id IN (SELECT run_id FROM chosen) GROUP BY 1
        ) job ON job.job_id = chosen.run_id ORDER BY started_at DESC""",
        parameters,
    ).fetchall()
    return [RunSummary(*row) for row in rows]


def recent(
    ledger: Connection, limit: int, job_id: str | None, status: str | None, tags: Sequence[str]
) -> list[RunSummary]:
    """Requests and jobs or, given a job, its rows."""
    which = "job_id = $1 AND run_id != $1" if job_id else "(job_id IS NOT DISTINCT FROM $1::VARCHAR OR job_id = run_id)"
    condition = f"{which} AND status = coalesce($2::VARCHAR, status) AND {has_tags(tags)}"
    return summaries(ledger, condition, [job_id, status], limit)


def steps_of(ledger: Connection, run_id: str) -> list[Step]:
    steps: dict[tuple[str, int], Step] = {}
    events = "SELECT agent, step, type, data FROM events WHERE run_id = ? ORDER BY seq"
    for agent, number, type, data in ledger.execute(events, [run_id]).fetchall():
        _apply(steps.setdefault((agent, number), Step(agent, number)), type, data)
    spent = (
        "SELECT agent, step, sum(output_tokens), sum(cost_usd) FROM calls "
        "WHERE run_id = ? AND agent IS NOT NULL AND step IS NOT NULL GROUP BY 1, 2 ORDER BY min(seq)"
    )
    for agent, number, output_tokens, cost_usd in ledger.execute(spent, [run_id]).fetchall():
        step = steps.setdefault((agent, number), Step(agent, number))
        step.output_tokens, step.cost_usd = output_tokens, cost_usd
    agents = {agent: place for place, agent in enumerate(dict.fromkeys(agent for agent, _ in steps))}
    return sorted(steps.values(), key=lambda step: (agents[step.agent], step.step))


def job_rows(ledger: Connection, job_id: str) -> JobRows:
    counts = ledger.execute(
        "SELECT status, count(*), count(*) FILTER (reused) FROM items WHERE job_id = ? GROUP BY 1 ORDER BY 2 DESC, 1",
        [job_id],
    ).fetchall()
    errors = ledger.execute(
        "SELECT error, count(*) FROM items WHERE job_id = ? AND error IS NOT NULL "
        "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?",
        [job_id, MOST_JOB_ERRORS],
    ).fetchall()
    return JobRows({status: rows for status, rows, _ in counts}, sum(reused for *_, reused in counts), errors)


def _apply(step: Step, type: str, stored: str) -> None:
    data = orjson.loads(stored)
    match type:
        case EventType.TURN:
            step.context_tokens = data["context_tokens"]
            if data["final"]:
                step.actions.append(Action("answer"))
        case EventType.TOOL_STARTED:
            step.actions.append(Action(data["tool"], [item for item in data["items"] if item != data["tool"]]))
        case EventType.TOOL_FINISHED if data["errors"]:
            step.actions.append(Action(f"{data['tool']} failed", data["errors"], problem=True))
        case EventType.TOOL_REFUSED:
            step.actions.append(Action(f"{data['tool']} not run", [data["reason"]], problem=True))
        case EventType.COMPACTION:
            step.actions.append(Action("history compacted"))
        case EventType.AGENT_FINISHED if data.get("error"):
            step.actions.append(Action("agent failed", [data["error"]], problem=True))
