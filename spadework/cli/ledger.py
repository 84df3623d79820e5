"""The ledger in the terminal: query results."""

import math
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from spadework.cli.terminal import show_json, show_table


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], *, as_json: bool) -> None:
    if as_json:
        for row in rows:
            show_json(for_json(dict(zip(columns, row, strict=True))))
        return
    numeric = [name for place, name in enumerate(columns) if any(_is_number(row[place]) for row in rows[:100])]
    show_table(columns, ([_cell(value) for value in row] for row in rows), right=numeric)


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


def _cell(value: object) -> object:
    return f"{value:f}" if isinstance(value, Decimal) else value
