"""A run in the terminal: its progress, then its answer."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import groupby
from typing import Any

from spadework.agent.answer import Answer
from spadework.agent.control import Control
from spadework.agent.turn import StopReason
from spadework.api.entry import controlled_by
from spadework.cli.terminal import console, plain, say, show, show_json, show_table
from spadework.journal.events import EventType
from spadework.spending.money import format_usd

TABLE_ROWS_SHOWN = 10
CELL_CHARS = 60
ITEM_CHARS = 100


@contextmanager
def progress() -> Iterator[None]:
    """A line for each tool call and, in a terminal, a live line with the spend so far."""
    from rich.text import Text

    with console(stderr=True).status("Starting") if sys.stderr.isatty() else nullcontext() as status:
        spent = "$0.00"

        def on_event(agent: str, step: int, type: EventType, data: Mapping[str, Any]) -> None:
            nonlocal spent
            spent = format_usd(data["spent_usd"]) if "spent_usd" in data else spent
            who = f"step {step}" if agent == "main" else f"{agent.removeprefix('main/')} step {step}"
            if line := _describe(type, data):
                say(f"{who}  {spent}  {line}", "dim")
            if status:
                status.update(Text(plain(f"{who}, {spent} spent")))

        with controlled_by(Control(on_event, lambda message: say(message, "dim"))):
            try:
                yield
            except KeyboardInterrupt:
                say("Interrupted. Repeat the command to resume.")
                raise


def print_answer(answer: Answer, *, as_json: bool) -> None:
    if as_json:
        return show_json(answer.model_dump(mode="json"))
    show(_indented(answer.data) if answer.data is not None else answer.answer)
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
    counts = f"{_count(usage.steps, 'step')}, {_count(usage.tool_calls, 'tool call')}{stop}"
    sys.stdout.flush()
    say(f"\n{answer.effort}, {answer.model}: {counts}, {format_usd(usage.cost_usd)}, run {answer.run_id}", "dim")


def _describe(type: EventType, data: Mapping[str, Any]) -> str | None:
    match type:
        case EventType.TOOL_STARTED:
            items = [" ".join(item.split())[:ITEM_CHARS] for item in data["items"] if item != data["tool"]]
            return f"{data['tool']}  {' | '.join(items)}".rstrip()
        case EventType.TOOL_FINISHED if data["errors"]:
            return f"{data['tool']} failed: {data['errors'][0].strip().splitlines()[-1][:200]}"
        case EventType.TOOL_REFUSED:
            return f"{data['tool']} not run: {data['reason']}"
        case EventType.COMPACTION:
            return "history compacted"
    return None


def _print_table(rows: list[dict[str, Any]]) -> None:
    columns = [name for name in rows[0] if name != "excerpts"]
    show()
    cells = ([None if row[name] is None else str(row[name])[:CELL_CHARS] for name in columns] for row in rows)
    show_table(columns, list(cells)[:TABLE_ROWS_SHOWN])
    show(f"{_count(len(rows), 'row')} in all. --out FILE writes them, with their excerpts.", "dim")


def _indented(data: dict[str, Any]) -> str:
    import json

    return json.dumps(data, indent=2, ensure_ascii=False)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
