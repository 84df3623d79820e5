"""An answer in the terminal."""

import json
import sys
from itertools import groupby
from typing import Any

from spadework.agent.answer import Answer
from spadework.agent.turn import StopReason
from spadework.cli.terminal import say, show, show_json, show_table
from spadework.reports.formats import counted
from spadework.spending.money import format_usd

TABLE_ROWS_SHOWN = 10
CELL_CHARS = 60


def print_answer(answer: Answer, *, as_json: bool) -> None:
    if as_json:
        return show_json(answer.model_dump(mode="json"))
    show(json.dumps(answer.data, indent=2, ensure_ascii=False) if answer.data is not None else answer.answer)
    if answer.table:
        _print_table(answer.table)
    for _, group in groupby(sorted(answer.citations, key=lambda cited: cited.id), key=lambda cited: cited.id):
        citations = list(group)
        show()
        show(f"[{citations[0].id}] {' '.join(citations[0].title.split())}  {citations[0].url}", "bold")
        for quote, verified, field in dict.fromkeys((cited.quote, cited.verified, cited.field) for cited in citations):
            label = ("verified" if verified else "NOT verified") + (f" ({field})" if field else "")
            show(f'    {label}: "{" ".join(quote.split())}"', "green" if verified else "yellow")
    for note in answer.notes:
        show(f"\n{note}", "yellow")
    usage = answer.usage
    stop = "" if answer.stop_reason is StopReason.FINISHED else f", stopped by {answer.stop_reason}"
    counts = f"{counted(usage.steps, 'step')}, {counted(usage.tool_calls, 'tool call')}{stop}"
    sys.stdout.flush()
    say(f"\n{answer.effort}, {answer.model}: {counts}, {format_usd(usage.cost_usd)}, run {answer.run_id}", "dim")


def _print_table(rows: list[dict[str, Any]]) -> None:
    columns = [name for name in rows[0] if name != "excerpts"]
    show()
    cells = ([None if row.get(name) is None else str(row[name])[:CELL_CHARS] for name in columns] for row in rows)
    show_table(columns, list(cells)[:TABLE_ROWS_SHOWN])
    show(f"{counted(len(rows), 'row')} in all; their excerpts are in --json and --out FILE.", "dim")
