"""The options that several functions share."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from spadework.agent.options import Options, checked_question
from spadework.documents import Recency
from spadework.errors import InputError
from spadework.models.messages import Reasoning

if TYPE_CHECKING:
    from spadework.jobs.shift import JobProgress

OnProgress = Callable[["JobProgress"], None] | None


class LevelOptions(TypedDict, total=False):
    """A level, and where it searches."""

    effort: str | None
    corpus: str | Path | None
    search: str | None


class ResearchOptions(LevelOptions, total=False):
    """The options of `spadework ask`, apart from the cap. Each one given replaces that field of the level alone."""

    model: str | None
    schema: str | Path | Mapping[str, Any] | type | None
    max_steps: int | None
    max_tool_calls: int | None
    max_minutes: float | None
    reasoning: Reasoning | None
    instructions: str | None
    domains: Sequence[str] | None
    recency: Recency | None
    overrides: Mapping[str, Any] | None


class BatchOptions(TypedDict, total=False):
    """For any call that works through many rows or questions."""

    max_cost: float | None
    """For all of them together. $10 unless given."""
    concurrency: int | None
    on_progress: OnProgress


def part(given: Mapping[str, Any], group: type) -> dict[str, Any]:
    """Those options that belong to one of the groups above."""
    return {name: value for name, value in given.items() if name in group.__annotations__}


def check_known(given: Mapping[str, Any], group: type) -> None:
    if unknown := given.keys() - part(given, group).keys():
        raise InputError(f"Bad option: {min(unknown)}: unknown field")


def to_options(given: Mapping[str, Any], **more: object) -> Options:
    values = dict(given) | more
    filters = {name: value for name in ("domains", "recency") if (value := values.pop(name, None))}
    return Options.checked(output_schema=values.pop("schema", None), filters=filters, **values)


def as_list(texts: str | Path | Sequence[str | Path]) -> list[str]:
    """A lone string is one item, and not a sequence of letters."""
    return [str(text) for text in ([texts] if isinstance(texts, str | Path) else texts)]


def checked_tags(tags: str | Sequence[str]) -> list[str]:
    return [checked_question(tag, "tag") for tag in as_list(tags) if tag.strip()]
