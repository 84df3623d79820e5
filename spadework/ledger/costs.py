"""What was spent, and on what: the views' queries, run over the calls that a user selects."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from spadework.errors import InputError
from spadework.ledger.connection import Connection, literal
from spadework.ledger.views import MEASURES, TOTAL, VIEWS

DIMENSIONS = tuple(name.removeprefix("cost_by_") for name in VIEWS if name.startswith("cost_by_"))


@dataclass(frozen=True, slots=True)
class Spend:
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost_usd: Decimal
    uncertain_usd: Decimal
    """The most that calls with no reply seen may have cost on top."""
    name: str | None = None
    note: str = ""
    """A job's description."""

    @property
    def cache_hit_rate(self) -> float | None:
        return self.cached_tokens / self.input_tokens if self.input_tokens else None


@dataclass(frozen=True, slots=True)
class Costs:
    since: datetime | None
    tags: Sequence[str]
    total: Spend
    by: dict[str, list[Spend]]
    extraction_saved_tokens: int
    resume_saved_usd: Decimal


def checked_dimensions(names: Sequence[str]) -> list[str]:
    wanted = [part.strip().lower().replace("effort", "level") for name in names for part in name.split(",")]
    if unknown := [name for name in wanted if name not in DIMENSIONS]:
        raise InputError(f"Costs cannot be grouped by {unknown[0]!r}; choose from {', '.join(DIMENSIONS)}")
    return list(dict.fromkeys(wanted))


def costs_in(ledger: Connection, by: Sequence[str], since: datetime | None, tags: Sequence[str]) -> Costs:
    select_calls(ledger, _selection("started_at", since, tags))
    ledger.execute(f"CREATE TEMP VIEW events AS FROM ledger.main.events WHERE {_events(since, tags)}")
    resumed = (
        f"SELECT run_id FROM runs WHERE saved_usd > 0 AND {_selection('coalesce(finished_at, now())', since, tags)}"
    )
    [(saved_tokens, saved_usd)] = ledger.execute(
        f"SELECT (SELECT coalesce(sum(saved_tokens), 0) FROM ({VIEWS['extraction_savings'].query})), "
        f"(SELECT coalesce(sum(saved_usd), 0) FROM resume_savings WHERE run_id IN ({resumed}))"
    ).fetchall()
    return Costs(since, tags, total(ledger), {name: breakdown(ledger, name) for name in by}, saved_tokens, saved_usd)


def select_calls(ledger: Connection, condition: str) -> None:
    """On this connection, `calls` now means those that meet the condition."""
    ledger.execute(f"CREATE OR REPLACE TEMP VIEW calls AS FROM ledger.main.calls WHERE {condition}")


def total(ledger: Connection) -> Spend:
    return Spend(*ledger.execute(TOTAL).fetchall()[0])


def breakdown(ledger: Connection, dimension: str) -> list[Spend]:
    view = VIEWS[f"cost_by_{dimension}"]
    spends = []
    for name, *values in ledger.execute(view.query).fetchall():
        row = dict(zip(list(view.columns)[1:], values, strict=True))
        measures = {measure: row[measure] for measure in MEASURES}
        spends.append(Spend(**measures, name=name and str(name), note=row.get("question") or ""))
    return spends


def has_tags(tags: Sequence[str]) -> str:
    """A condition on a table with `run_id` and `job_id`: the run, or its job, has one of the tags."""
    if not tags:
        return "true"
    tagged = f"SELECT run_id FROM ledger.main.runs WHERE list_has_any(tags, [{', '.join(map(literal, tags))}])"
    return f"(run_id IN ({tagged}) OR job_id IN ({tagged}))"


def _selection(time: str, since: datetime | None, tags: Sequence[str]) -> str:
    return has_tags(tags) + (f" AND {time} >= to_timestamp({since.timestamp()})" if since else "")


def _events(since: datetime | None, tags: Sequence[str]) -> str:
    of_runs = f" AND run_id IN (SELECT run_id FROM ledger.main.runs WHERE {has_tags(tags)})" if tags else ""
    return _selection('"at"', since, ()) + of_runs
