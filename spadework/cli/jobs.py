"""A job in the terminal: its progress bar, then its summary."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from spadework.agent.control import Control
from spadework.api.entry import controlled_by
from spadework.cli.terminal import console, say, show, show_json
from spadework.jobs.result import JobResult
from spadework.jobs.shift import JobProgress
from spadework.reports.formats import duration
from spadework.spending.money import format_usd

LOG_EVERY_S = 10


@contextmanager
def job_progress() -> Iterator[Callable[[JobProgress], None]]:
    """A bar in a terminal, and elsewhere a line now and then."""
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task, said_at = bar.add_task("Starting", total=None), time.monotonic()

    def on_progress(now: JobProgress) -> None:
        nonlocal said_at
        left = f", {duration(now.left_s)} left" if now.left_s else ""
        line = f"{now.done:,} of {now.total:,} rows, {now.failed:,} failed, {format_usd(now.spent_usd)}{left}"
        bar.update(task, total=now.total, completed=now.done, description=line)
        if bar.disable and time.monotonic() - said_at > LOG_EVERY_S:
            said_at = time.monotonic()
            say(line)

    with bar, controlled_by(Control(notify=lambda message: say(message, "dim"))):
        try:
            yield on_progress
        except KeyboardInterrupt:
            say("Interrupted. Repeat the command to resume.")
            raise


def print_job(result: JobResult, *, as_json: bool) -> int:
    """Returns the exit status."""
    if as_json:
        show_json(result.model_dump(mode="json"))
    elif guess := result.estimate:
        show(f"{result.total:,} rows, {guess.rows_to_do:,} to do")
        show(f"About {guess.input_tokens:,} input and {guess.output_tokens:,} output tokens")
        show(f"About {format_usd(guess.cost_usd)}, going by {guess.basis}; at most {format_usd(guess.most_usd)}")
        if guess.cost_usd > guess.most_usd:
            show("That is more than the cap, so rows would be left pending. Raise --max-cost.", "yellow")
    else:
        counts = {"ok": result.ok, "unverified": result.unverified, "error": result.errors, "pending": result.pending}
        listed = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
        show(f"{result.total:,} rows: {listed}. {format_usd(result.cost_usd)}, job {result.job_id}")
        if result.oldest_reused_at:
            age = duration((datetime.now(UTC) - result.oldest_reused_at).total_seconds())
            show(f"{result.reused:,} reused, the oldest from {age} ago. --fresh or --max-age does them again.")
    for note in result.notes:
        say(note, "yellow")
    return int(bool(result.errors or result.pending))
