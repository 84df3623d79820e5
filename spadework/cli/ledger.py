"""The ledger in the terminal: query results, costs and the list of runs."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date, time
from decimal import Decimal
from typing import Any

from spadework.cli.terminal import plain, say, show, show_json, show_table
from spadework.ledger.costs import Costs, Spend
from spadework.ledger.history import RunSummary
from spadework.ledger.views import MEASURES
from spadework.reports.formats import compact, moment, percent
from spadework.spending.money import format_usd

QUESTION_CHARS = 60
MOST_LAID_OUT_ROWS = 1000
MOST_COST_ROWS = 14


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], *, as_json: bool) -> None:
    if as_json:
        for row in rows:
            show_json(for_json(dict(zip(columns, row, strict=True))))
    elif len(rows) > MOST_LAID_OUT_ROWS:  # Measuring every cell would take far longer than the query.
        for row in (columns, *rows):
            print(plain("\t".join(" ".join(_cell(value).split()) for value in row)))
    else:
        numeric = [name for place, name in enumerate(columns) if any(_is_number(row[place]) for row in rows)]
        show_table(columns, ([_cell(value) for value in row] for row in rows), right=numeric)


def print_costs(costs: Costs, dimensions: Sequence[str], *, as_json: bool, with_total: bool) -> None:
    """Without `with_total`, the JSON lines of one dimension add up to what was spent."""
    if as_json:
        if with_total:
            saved = {
                "extraction_saved_tokens": costs.extraction_saved_tokens,
                "resume_saved_usd": costs.resume_saved_usd,
            }
            show_json(for_json({"by": "total"} | spend_fields(costs.total) | saved))
        for dimension in dimensions:
            for spend in costs.by[dimension]:
                show_json(for_json({"by": dimension, dimension: spend.name} | spend_fields(spend)))
        return
    if not costs.total.calls:
        return show("No calls match." if costs.since or costs.tags else "No calls yet.")
    show(describe_spend(costs.total) + (f" since {moment(costs.since)}" if costs.since else ""), "bold")
    savings = f"Extraction saved {compact(costs.extraction_saved_tokens)} tokens"
    show(f"{savings}, and resuming saved {format_usd(costs.resume_saved_usd)}.")
    for dimension in dimensions:
        spends = costs.by[dimension]
        cut = with_total and len(spends) > MOST_COST_ROWS
        print_breakdown(
            dimension, (spends[-MOST_COST_ROWS:] if dimension == "day" else spends[:MOST_COST_ROWS]) if cut else spends
        )
        if cut:
            show(f"--by {dimension} lists all {len(spends):,}.", "dim")


def print_breakdown(dimension: str, spends: Sequence[Spend]) -> None:
    columns = [dimension, "calls", "input", "cached", "output", "cost"]
    rows = (
        (
            f"{spend.name or '(none)'}  {one_line(spend.note)}".rstrip(),
            f"{spend.calls:,}",
            compact(spend.input_tokens),
            percent(spend.cache_hit_rate),
            compact(spend.output_tokens),
            format_usd(spend.cost_usd),
        )
        for spend in spends
    )
    show()
    show_table(columns, rows, right=columns[1:])


def print_runs(runs: Sequence[RunSummary], *, as_json: bool) -> None:
    if as_json:
        for run in runs:
            show_json(for_json(asdict(run)))
    elif not runs:
        say("No runs to list.")
    else:
        rows = (
            (
                r.run_id,
                f"{r.started_at.astimezone():%m-%d %H:%M}",
                r.kind,
                r.status,
                format_usd(r.cost_usd),
                one_line(r.question),
            )
            for r in runs
        )
        show_table(["run", "started", "kind", "status", "cost", "question"], rows, right=["cost"])


def describe_spend(spend: Spend) -> str:
    unsure = (
        f" (and up to {format_usd(spend.uncertain_usd)} for calls with no reply seen)" if spend.uncertain_usd else ""
    )
    return f"{format_usd(spend.cost_usd)}{unsure} in {spend.calls:,} call{'s' * (spend.calls != 1)}"


def spend_fields(spend: Spend) -> dict[str, Any]:
    return {name: getattr(spend, name) for name in (*MEASURES, "cache_hit_rate")}


def one_line(text: str, most: int = QUESTION_CHARS) -> str:
    words = " ".join(text.split())
    return words if len(words) <= most else f"{words[: most - 1]}…"


def for_json(value: Any) -> Any:
    """Money as numbers, times in ISO 8601, and null for the NaN and infinity that JSON lacks."""
    match value:
        case Decimal():
            return float(value)
        case float() if not math.isfinite(value):
            return None
        case date() | time():
            return value.isoformat()
        case dict():
            return {str(key): for_json(inner) for key, inner in value.items()}
        case list() | tuple():
            return [for_json(inner) for inner in value]
    return value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _cell(value: object) -> str:
    return "" if value is None else f"{value:f}" if isinstance(value, Decimal) else str(value)
