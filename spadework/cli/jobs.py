"""A job's summary in the terminal."""

from datetime import UTC, datetime

from spadework.cli.terminal import say, show, show_json
from spadework.jobs.result import JobResult
from spadework.reports.formats import counted, duration
from spadework.spending.money import format_usd


def print_job(result: JobResult, *, as_json: bool) -> int:
    """Returns the exit status."""
    if as_json:
        show_json(result.model_dump(mode="json"))
    elif guess := result.estimate:
        show(f"{counted(result.total, 'row')}, {guess.rows_to_do:,} to do")
        show(f"About {guess.input_tokens:,} input and {guess.output_tokens:,} output tokens")
        show(f"About {format_usd(guess.cost_usd)}, going by {guess.basis}; at most {format_usd(guess.most_usd)}")
        if guess.cost_usd > guess.most_usd:
            show("That is more than the cap, so rows would be left pending. Raise --max-cost.", "yellow")
    else:
        counts = {"ok": result.ok, "unverified": result.unverified, "error": result.errors, "pending": result.pending}
        listed = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
        show(f"{counted(result.total, 'row')}: {listed}. {format_usd(result.cost_usd)}, job {result.job_id}")
        if result.oldest_reused_at:
            age = duration((datetime.now(UTC) - result.oldest_reused_at).total_seconds())
            show(f"{result.reused:,} reused, the oldest from {age} ago. --fresh or --max-age does them again.")
    for note in result.notes:
        say(note, "yellow")
    return int(bool(result.errors or result.pending))
