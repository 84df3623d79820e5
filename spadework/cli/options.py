"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Effort = Annotated[
    str | None, Option("--effort", "-e", help="A level, or NAME@VERSION. Default: low.", metavar="LEVEL")
]
Model = Annotated[
    str | None, Option("--model", "-m", help="Replaces the level's models, as in openai/NAME or local/NAME.")
]
Corpus = Annotated[Path | None, Option(help="A folder of documents, or JSON Lines, to search.")]
Search = Annotated[str | None, Option(help="perplexity, brave, tavily, exa, searxng or wikipedia.", metavar="NAME")]
Schema = Annotated[Path | None, Option(help="A JSON Schema (JSON or YAML) to fill, with evidence for each field.")]
MaxCost = Annotated[float | None, Option(help="The cap, which is never exceeded.", metavar="USD")]
MaxSteps = Annotated[int | None, Option(help="Rounds of tool calls.")]
MaxToolCalls = Annotated[int | None, Option(help="Each query and each URL counts as one.")]
MaxMinutes = Annotated[float | None, Option(help="The time limit.")]
Reasoning = Annotated[str | None, Option(help="none, minimal, low, medium, high or xhigh.")]
Instructions = Annotated[str | None, Option(help="Added to the system prompt.")]
Domains = Annotated[list[str] | None, Option("--domain", help="Search only this site; -SITE excludes one. Repeatable.")]
Recency = Annotated[str | None, Option(help="Only pages of the last hour, day, week, month or year.")]
Overrides = Annotated[list[str] | None, Option("--set", help="Any other field of the level.", metavar="FIELD=VALUE")]
Tags = Annotated[list[str] | None, Option("--tag", help="A label for charge-back. Repeatable.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]

RESEARCH_OPTIONS = (
    *("effort", "model", "corpus", "search", "schema", "max_steps", "max_tool_calls", "max_minutes"),
    *("reasoning", "instructions", "domains", "recency"),
)


def research_options(parameters: dict[str, Any]) -> Any:
    """The `ResearchOptions` among a command's parameters."""
    options = {name: parameters[name] for name in RESEARCH_OPTIONS if parameters.get(name) is not None}
    return options | {"overrides": dict(map(_override, parameters.get("overrides") or ()))}


def _override(text: str) -> tuple[str, object]:
    import yaml

    from spadework.errors import InputError

    name, equals, value = text.partition("=")
    try:
        if equals:
            return name.strip().replace("-", "_"), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise InputError(f"--set takes FIELD=VALUE, such as search_results=5 or 'tools=[web_search]', not {text}")
