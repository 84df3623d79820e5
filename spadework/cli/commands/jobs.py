"""`bulk`, `screen`, `resume` and `schedule`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from spadework.cli import options

File = Annotated[Path, Argument(help="CSV, TSV, JSON Lines, Parquet, xlsx, or .txt with one value a line.")]
Out = Annotated[Path | None, Option(help="The table to write: csv, tsv, jsonl, parquet or xlsx.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if it is not UTF-8.")]
JobCap = Annotated[float | None, Option(help="The cap for the whole job. Default: 10.", metavar="USD")]
RowCap = Annotated[float | None, Option(help="The cap for one row.", metavar="USD")]
Concurrency = Annotated[int | None, Option(help="Rows at once. Default: 8 for bulk, 32 for screen.")]
RequestRate = Annotated[float | None, Option(help="The most model calls a minute.")]
TokenRate = Annotated[float | None, Option(help="The most model tokens a minute.")]
Limit = Annotated[int | None, Option(help="Only the first rows, as a preview.")]
DryRun = Annotated[bool, Option("--dry-run", help="Count rows and tokens and estimate the cost. Needs no key.")]
Fresh = Annotated[bool, Option("--fresh", help="Reuse no row from an earlier job.")]
MaxAge = Annotated[str | None, Option(help="Reuse no row older than this, such as 7d.", metavar="AGE")]
Shards = Annotated[int, Option(help="Also start this many shards on a Prefect work pool.")]


def bulk(
    file: File,
    out: Out = None,
    template: Annotated[str | None, Option(help='The question, such as "Who founded {company}?".')] = None,
    question_column: Annotated[str | None, Option(help="The column of questions. Default: question.")] = None,
    effort: options.Effort = None,
    model: options.Model = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    schema: options.Schema = None,
    max_cost: JobCap = None,
    max_cost_per_row: RowCap = None,
    max_steps: options.MaxSteps = None,
    max_tool_calls: options.MaxToolCalls = None,
    max_minutes: options.MaxMinutes = None,
    reasoning: options.Reasoning = None,
    instructions: options.Instructions = None,
    domains: options.Domains = None,
    recency: options.Recency = None,
    overrides: options.Overrides = None,
    concurrency: Concurrency = None,
    requests_per_minute: RequestRate = None,
    tokens_per_minute: TokenRate = None,
    limit: Limit = None,
    dry_run: DryRun = False,
    fresh: Fresh = False,
    max_age: MaxAge = None,
    encoding: Encoding = None,
    shards: Shards = 0,
    tags: options.Tags = None,
    as_json: options.Json = False,
) -> None:
    """Research each row of a table."""
    given = _arguments(locals())
    from spadework.api import jobs

    _run(jobs.bulk, file, given, as_json=as_json)


def screen(
    file: File,
    instruction: Annotated[str, Option(help="What to decide or extract.")],
    schema: Annotated[Path, Option(help="A JSON Schema (JSON or YAML) of the fields to fill.")],
    out: Out = None,
    text_column: Annotated[str | None, Option(help="Read this column. Default: the whole row.")] = None,
    url_column: Annotated[str | None, Option(help="Read the page at this column's URL.")] = None,
    model: Annotated[str | None, Option("--model", "-m", help="Default: the default level's small model.")] = None,
    allow_nulls: Annotated[bool, Option("--allow-nulls", help="Go on even if the first rows are all null.")] = False,
    max_cost: JobCap = None,
    max_cost_per_row: RowCap = None,
    concurrency: Concurrency = None,
    requests_per_minute: RequestRate = None,
    tokens_per_minute: TokenRate = None,
    limit: Limit = None,
    dry_run: DryRun = False,
    fresh: Fresh = False,
    max_age: MaxAge = None,
    encoding: Encoding = None,
    shards: Shards = 0,
    tags: options.Tags = None,
    as_json: options.Json = False,
) -> None:
    """Fill a schema from each row's text or page, with a checked quote for each field."""
    given = _arguments(locals())
    from spadework.api import jobs

    _run(jobs.screen, file, given, as_json=as_json)


def resume(
    run: Annotated[str, Argument(help="A run's or a job's id, or the start of it.")],
    max_cost: Annotated[float | None, Option(help="A new cap, which counts what was spent.", metavar="USD")] = None,
    as_json: options.Json = False,
) -> None:
    """Carry on with an unfinished run or job, at any age."""
    from spadework.agent.answer import Answer
    from spadework.api import resuming
    from spadework.cli.answers import print_answer, progress
    from spadework.cli.jobs import job_progress, print_job
    from spadework.journal.runs import find_run

    with progress() if find_run(run).kind == "ask" else job_progress() as on_progress:
        result = resuming.resume(run, max_cost=max_cost, on_progress=on_progress)
    if isinstance(result, Answer):
        return print_answer(result, as_json=as_json)
    raise Exit(print_job(result, as_json=as_json))


def schedule(
    context: Context,
    job: Annotated[list[str], Argument(help="`bulk` or `screen`, with its own arguments.", metavar="COMMAND...")],
    cron: Annotated[str, Option(help='When to run, such as "0 6 * * MON".')],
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
    parsed = root.command.commands[job[0]].make_context(job[0], job[1:], parent=root).params
    serve_schedule(job[0], parsed["file"], _arguments(parsed), cron=cron, timezone=timezone, now=now, notify=say)


def _arguments(parameters: dict[str, Any]) -> dict[str, Any]:
    """A command's options, as its Python function takes them."""
    from spadework.errors import InputError

    if not (parameters["out"] or parameters["dry_run"]):
        raise InputError("Give --out FILE, the table to write")
    given = {
        name: value for name, value in parameters.items() if value not in (None, ()) and name not in ("file", "as_json")
    }
    return given | (options.research_options(parameters) if "effort" in parameters else {})


def _run(function: Callable[..., Any], file: Path, given: dict[str, Any], *, as_json: bool) -> None:
    from spadework.cli.jobs import job_progress, print_job

    with job_progress() as on_progress:
        result = function(file, on_progress=on_progress, **given)
    raise Exit(print_job(result, as_json=as_json))


COMMANDS = {"Jobs": [bulk, screen, resume, schedule]}
CONTEXT = {"schedule": {"allow_interspersed_args": False}}
