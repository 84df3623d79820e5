"""`sql`, `costs`, `runs` and `show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spadework.cli import options
from spadework.cli.terminal import say

Html = Annotated[Path | None, Option(help="Also write a self-contained page here.", metavar="FILE")]
TagFilter = Annotated[list[str] | None, Option("--tag", help="Only runs with this tag. Repeat it for any of several.")]
USUAL_DIMENSIONS = ("day", "level", "model")


def runs(
    limit: Annotated[int, Option(help="How many, newest first.")] = 20,
    status: Annotated[
        str | None, Option(help="running, completed, interrupted, incomplete, failed or cancelled.")
    ] = None,
    job: Annotated[str | None, Option(help="List this job's rows.", metavar="RUN")] = None,
    tags: TagFilter = None,
    as_json: options.Json = False,
) -> None:
    """List recent runs and jobs."""
    from spadework.api import ledger
    from spadework.cli.ledger import print_runs

    print_runs(ledger.runs(limit=limit, status=status, job=job, tags=tags or ()), as_json=as_json)


def show(
    run: Annotated[str, Argument(help="A run's or job's id, or the start of it.")],
    html: Html = None,
    as_json: options.Json = False,
) -> None:
    """Show a run: its answer, its citations, and each step's cost and context size."""
    from spadework.api import ledger
    from spadework.cli.run_details import print_details

    details = ledger.show(run)
    if html:
        from spadework.reports.run import run_page

        _write(html, run_page(details))
    print_details(details, as_json=as_json)


def costs(
    by: Annotated[
        list[str] | None, Option(help="day, level, model, tool, job, skill, agent or tag. Repeatable.", metavar="WHAT")
    ] = None,
    since: Annotated[str | None, Option(help="An age such as 7d, or a date in UTC.", metavar="WHEN")] = None,
    tags: TagFilter = None,
    html: Html = None,
    as_json: options.Json = False,
) -> None:
    """Show what was spent, and on what."""
    from spadework.api import ledger
    from spadework.cli.ledger import print_costs
    from spadework.ledger.costs import DIMENSIONS, checked_dimensions

    shown = checked_dimensions(by or USUAL_DIMENSIONS)
    spent = ledger.costs(by=DIMENSIONS if html else shown, since=since, tags=tags or ())
    if html:
        from spadework.reports.costs import costs_page

        _write(html, costs_page(spent))
    print_costs(spent, shown, as_json=as_json, with_total=not by)


def sql(query: Annotated[str, Argument(help="DuckDB SQL. Try: SHOW TABLES")], as_json: options.Json = False) -> None:
    """Query the ledger of runs, calls and costs."""
    from spadework.api.ledger import sql_rows
    from spadework.cli.ledger import print_rows

    print_rows(*sql_rows(query), as_json=as_json)


def _write(path: Path, page: str) -> None:
    from spadework.reports.page import write_page

    write_page(path, page)
    say(f"Wrote {path}")
