"""Options that several commands share. Each class is a group, with a panel of its own in `--help`."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

from spadework.limits import DEFAULT_CAP_USD

Command = Callable[..., None]
USUAL_CAP = f"Default: {DEFAULT_CAP_USD:g}."

Model = Annotated[
    str | None, Option("--model", "-m", help="Replaces the level's models, as in openai/NAME or local/NAME.")
]
Corpus = Annotated[Path | None, Option(help="A folder of documents, or JSON Lines, to search.")]
Search = Annotated[str | None, Option(help="perplexity, brave, tavily, exa, searxng or wikipedia.", metavar="NAME")]
Domains = Annotated[list[str] | None, Option("--domain", help="Search only this site; -SITE excludes one. Repeatable.")]
Recency = Annotated[str | None, Option(help="Only pages of the last hour, day, week, month or year.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if it is not UTF-8.")]
Tags = Annotated[list[str] | None, Option("--tag", help="A label for charge-back. Repeatable.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]


class Level:
    effort: Annotated[
        str | None, Option("--effort", "-e", help="A level, or NAME@VERSION. Default: low.", metavar="LEVEL")
    ] = None
    corpus: Corpus = None
    search: Search = None


class Research:
    model: Model = None
    schema: Annotated[
        Path | None, Option(help="A JSON Schema (JSON or YAML) to fill, with evidence for each field.")
    ] = None
    max_steps: Annotated[int | None, Option(help="Rounds of tool calls.")] = None
    max_tool_calls: Annotated[int | None, Option(help="Each query and each URL counts as one.")] = None
    max_minutes: Annotated[float | None, Option(help="The time limit.")] = None
    reasoning: Annotated[str | None, Option(help="none, minimal, low, medium, high or xhigh.")] = None
    instructions: Annotated[str | None, Option(help="Added to the system prompt.")] = None
    domains: Domains = None
    recency: Recency = None
    overrides: Annotated[
        list[str] | None, Option("--set", help="Any other field of the level.", metavar="FIELD=VALUE")
    ] = None


class Row:
    max_cost_per_row: Annotated[float | None, Option(help="The cap for one row.", metavar="USD")] = None
    limit: Annotated[int | None, Option(help="Only the first rows of each file, as a preview.")] = None
    fresh: Annotated[bool, Option("--fresh", help="Reuse no row from an earlier job.")] = False
    max_age: Annotated[str | None, Option(help="Reuse no row older than this, such as 7d.", metavar="AGE")] = None
    tags: Tags = None


def takes(*groups: type) -> Callable[[Command], Command]:
    """Give a command these groups' options, which reach its `**given` as the Python API takes them."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        shared = {parameter.name: parameter for group in groups for parameter in _parameters(group)}

        @functools.wraps(command)
        def call(**values: Any) -> None:
            given = for_api({name: values.pop(name) for name in shared})
            command(**values, **given)

        every = [*own, *shared.values()]
        call.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return call

    return decorate


def for_api(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the options that were not given, and with `--set` and `--vary` parsed."""
    given = {name: value for name, value in values.items() if value not in (None, ())}
    return given | {name: parse(given[name]) for name, parse in (("overrides", _set), ("vary", _vary)) if name in given}


def _parameters(group: type) -> Iterator[inspect.Parameter]:
    for name, hint in inspect.get_annotations(group).items():
        kind, option = get_args(hint)
        option = copy(option)
        option.rich_help_panel = f"{group.__name__} options"
        default, annotation = getattr(group, name), Annotated[kind, option]
        yield inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _set(texts: Sequence[str]) -> dict[str, Any]:
    usage = "--set takes FIELD=VALUE, such as search_results=5 or 'tools=[web_search]'"
    return dict(_assignment(text, "{}", usage) for text in texts)


def _vary(texts: Sequence[str]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for text in texts:
        name, values = _assignment(text, "[{}]", "--vary takes FIELD=A,B, such as max_steps=5,10,20")
        found.setdefault(name, []).extend(values)
    return found


def _assignment(text: str, form: str, usage: str) -> tuple[str, Any]:
    """A field's name, and its value read as YAML once it is put in `form`."""
    import yaml

    from spadework.errors import InputError

    name, equals, value = text.partition("=")
    with suppress(yaml.YAMLError, ValueError):  # The latter is for what only looks like a date.
        if equals:
            return name.strip().replace("-", "_"), yaml.safe_load(form.format(value))
    raise InputError(f"{usage}, not {text}")
