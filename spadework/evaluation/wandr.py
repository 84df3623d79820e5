"""Wide results in the row format of the WANDR benchmark, where one malformed row voids a whole submission."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spadework.agent.table import CONFLICTS, EVIDENCE
from spadework.evaluation.questions import Question
from spadework.tables import cell_text, write_table
from spadework.tables.names import folded

COLUMNS = ("item", "url", "excerpts", "answer")


def file_name(question: Question, repeat: int) -> str:
    name = re.sub(r"[^\w-]+", "_", question.id)[:100]
    return f"results_{name}{f'.{repeat + 1}' if repeat else ''}.jsonl"


def export(path: Path, question: Question, table: Sequence[Mapping[str, Any]]) -> int:
    """Returns how many rows were left out, for want of a key, a web address or an excerpt."""
    rows = [row for delivered in table if (row := _row(question.key, delivered))]
    write_table(path, COLUMNS, rows)
    return len(table) - len(rows)


def _row(key: Sequence[str], row: Mapping[str, Any]) -> list[object] | None:
    cells = {folded(name): cell_text(value).strip() for name, value in row.items()}
    item = {name: cells.get(folded(name), "") for name in key}
    if not (all(item.values()) and re.match(r"https?://[^\s/]\S*$", cells.get("url", "")) and row.get("excerpts")):
        return None
    others = {folded(name) for name in (*key, *EVIDENCE, CONFLICTS)}
    answer = {name: value for name, value in row.items() if folded(name) not in others}
    return [item, cells["url"], [str(excerpt) for excerpt in row["excerpts"]], answer]
