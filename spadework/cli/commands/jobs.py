"""`bulk`, `screen`, `resume` and `schedule`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from spadework.cli import options

File = Annotated[Path, Argument(help="CSV, TSV, JSON Lines, Parquet, xlsx, or .txt with one value a line.")]


class Job:
    out: Annotated[
        Path | None, Option(help="The table to write: csv, tsv, jsonl, parquet or xlsx.", metavar="FILE")
    ] = None
    max_cost: Annotated[float | None, Option(help=f"The cap for the whole job. {options.USUAL_CAP}", metavar="USD")] = (
        None
    )
    dry_run: Annotated[bool, Option("--dry-run", help="Count rows and tokens and estimate the cost. Needs no key.")] = (
        False
    )
    concurrency: Annotated[int | None, Option(help="Rows at once. Default: 8 for bulk, 32 for screen.")] = None
    requests_per_minute: Annotated[float | None, Option(help="The most model calls a minute.")] = None
    tokens_per_minute: Annotated[float | None, Option(help="The most model tokens a minute.")] = None
    encoding: options.Encoding = None
    shards: Annotated[int, Option(help="Also start this many shards on a Prefect work pool.")] = 0


@options.takes(Job, options.Row, options.Level, options.Research)
def bulk(
    file: File,
    template: Annotated[str | None, Option(help='The question, such as "Who founded {company}?".')] = None,
    question_column: Annotated[str | None, Option(help="The column of questions. Default: question.")] = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Research each row of a table."""
    from spadework.api import jobs

    _run(jobs.bulk, file, as_json, template=template, question_column=question_column, **given)


@options.takes(Job, options.Row)
def screen(
    file: File,
    instruction: Annotated[str, Option(help="What to decide or extract.")],
    schema: Annotated[Path, Option(help="A JSON Schema (JSON or YAML) of the fields to fill.")],
    text_column: Annotated[str | None, Option(help="Read this column. Default: the whole row.")] = None,
    url_column: Annotated[str | None, Option(help="Read the page at this column's URL.")] = None,
    model: Annotated[str | None, Option("--model", "-m", help="Default: the default level's small model.")] = None,
    allow_nulls: Annotated[bool, Option("--allow-nulls", help="Go on even if the first rows are all null.")] = False,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Fill a schema from each row's text or page, with a checked quote for each field."""
    from spadework.api import jobs

    given |= {"text_column": text_column, "url_column": url_column, "model": model, "allow_nulls": allow_nulls}
    _run(jobs.screen, file, as_json, instruction=instruction, schema=schema, **given)


def resume(
    run: Annotated[str, Argument(help="A run's or a job's id, or the start of it.")],
    max_cost: Annotated[float | None, Option(help="A new cap, which counts what was spent.", metavar="USD")] = None,
    as_json: options.Json = False,
) -> None:
    """Carry on with an unfinished run or job, at any age."""
    from spadework.agent.answer import Answer
    from spadework.api import resuming
    from spadework.cli.answers import print_answer
    from spadework.cli.jobs import print_job
    from spadework.cli.progress import job_progress, run_progress
    from spadework.journal.runs import find_run

    with run_progress() if find_run(run.strip()).kind == "ask" else job_progress() as on_progress:
        result = resuming.resume(run, max_cost=max_cost, on_progress=on_progress)
    if isinstance(result, Answer):
        return print_answer(result, as_json=as_json)
    raise Exit(print_job(result, as_json=as_json))


def schedule(
    context: Context,
    job: Annotated[list[str], Argument(help="`bulk` or `screen`, with its own arguments.", metavar="COMMAND...")],
    cron: Annotated[str, Option(help='Five fields: minute, hour, day, month and weekday, such as "0 6 * * MON".')],
    timezone: Annotated[str | None, Option(help="Such as Europe/Berlin. Default: this machine's.")] = None,
    now: Annotated[bool, Option("--now", help="Also run once at the start.")] = False,
) -> None:
    """Run a job on a cron, in the foreground. Each tick researches afresh, and a run that dies is resumed."""
    from spadework.cli.terminal import say
    from spadework.deployments.scheduling import serve_schedule
    from spadework.errors import InputError

    if job[0] not in ("bulk", "screen"):
        raise InputError(f"A schedule runs `bulk` or `screen`, not {job[0]}")
    root: Any = context.find_root()
    given = options.for_api(root.command.commands[job[0]].make_context(job[0], job[1:], parent=root).params)
    _check_out(given)
    del given["as_json"]
    serve_schedule(job[0], given.pop("file"), given, cron=cron, timezone=timezone, now=now, notify=say)


def _check_out(given: dict[str, Any]) -> None:
    from spadework.errors import InputError

    if not (given.get("out") or given["dry_run"]):
        raise InputError("Give --out FILE, the table to write")


def _run(function: Callable[..., Any], file: Path, as_json: bool, **given: Any) -> None:
    from spadework.cli.jobs import print_job
    from spadework.cli.progress import job_progress

    _check_out(given)
    with job_progress() as on_progress:
        result = function(file, on_progress=on_progress, **given)
    raise Exit(print_job(result, as_json=as_json))
