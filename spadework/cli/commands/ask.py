"""`ask`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spadework.cli import options


def ask(
    question: Annotated[str, Argument(help="What to find out.")],
    effort: options.Effort = None,
    model: options.Model = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    schema: options.Schema = None,
    max_cost: options.MaxCost = None,
    max_steps: options.MaxSteps = None,
    max_tool_calls: options.MaxToolCalls = None,
    max_minutes: options.MaxMinutes = None,
    reasoning: options.Reasoning = None,
    instructions: options.Instructions = None,
    domains: options.Domains = None,
    recency: options.Recency = None,
    overrides: options.Overrides = None,
    tags: options.Tags = None,
    out: Annotated[Path | None, Option(help="Write the run's table here: csv, tsv, jsonl, parquet or xlsx.")] = None,
    as_json: options.Json = False,
) -> None:
    """Research a question, and answer with checked citations."""
    given = options.research_options(locals())
    from spadework.api import research
    from spadework.cli.answers import print_answer, progress

    with progress():
        answer = research.ask(question, max_cost=max_cost, out=out, tags=tags or (), **given)
    print_answer(answer, as_json=as_json)


COMMANDS = {"Research": [ask]}
