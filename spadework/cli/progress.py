"""What the terminal shows while a run or a job is under way."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from spadework.agent.control import Control, Listener
from spadework.api.entry import controlled_by
from spadework.cli.terminal import console, plain, say
from spadework.journal.events import EventType
from spadework.reports.formats import duration
from spadework.spending.money import format_usd

if TYPE_CHECKING:
    from spadework.jobs.shift import JobProgress

ITEM_CHARS = 100
ERROR_CHARS = 200
LOG_EVERY_S = 10


@contextmanager
def run_progress() -> Iterator[None]:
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

        with _reporting(on_event):
            yield


@contextmanager
def job_progress() -> Iterator[Callable[["JobProgress"], None]]:
    """A bar in a terminal, and elsewhere a line now and then."""
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task, said_at = bar.add_task("Starting", total=None), time.monotonic()

    def on_progress(now: "JobProgress") -> None:
        nonlocal said_at
        left = f", {duration(now.left_s)} left" if now.left_s else ""
        line = f"{now.done:,} of {now.total:,} rows, {now.failed:,} failed, {format_usd(now.spent_usd)}{left}"
        bar.update(task, total=now.total, completed=now.done, description=line)
        if bar.disable and time.monotonic() - said_at > LOG_EVERY_S:
            said_at = time.monotonic()
            say(line)

    with bar, _reporting():
        yield on_progress


@contextmanager
def _reporting(on_event: Listener | None = None) -> Iterator[None]:
    with controlled_by(Control(on_event, lambda message: say(message, "dim"))):
        try:
            yield
        except KeyboardInterrupt:
            say("Interrupted. Repeat the command to resume.")
            raise


def _describe(type: EventType, data: Mapping[str, Any]) -> str | None:
    match type:
        case EventType.TOOL_STARTED:
            items = [" ".join(item.split())[:ITEM_CHARS] for item in data["items"] if item != data["tool"]]
            return f"{data['tool']}  {' | '.join(items)}".rstrip()
        case EventType.TOOL_FINISHED if data["errors"]:
            last_line = data["errors"][0].strip().rpartition("\n")[2]
            return f"{data['tool']} failed: {last_line[:ERROR_CHARS]}"
        case EventType.TOOL_REFUSED:
            return f"{data['tool']} not run: {data['reason']}"
        case EventType.COMPACTION:
            return "history compacted"
    return None
