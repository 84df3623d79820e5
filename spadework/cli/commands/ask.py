"""`ask`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spadework.cli import options


@options.takes(options.Level, options.Research)
def ask(
    question: Annotated[str, Argument(help="What to find out.")],
    max_cost: Annotated[
        float | None, Option(help="The cap, which is never exceeded. Default: the level's.", metavar="USD")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write the run's table here: csv, tsv, jsonl, parquet or xlsx.", metavar="FILE")
    ] = None,
    tags: options.Tags = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Research a question, and answer with checked citations."""
    from spadework.api import research
    from spadework.cli.answers import print_answer
    from spadework.cli.progress import run_progress

    with run_progress():
        answer = research.ask(question, max_cost=max_cost, out=out, tags=tags or (), **given)
    print_answer(answer, as_json=as_json)
